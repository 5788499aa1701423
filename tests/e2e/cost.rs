//! Space and work grow no faster than the job.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use unflip_core::search::Finding;
use unflip_core::session::{Event, State};
use unflip_core::view::Timeline;
use unflip_session::store::Session;

use crate::support::{Running, Sandbox, assert_contains, compile};

/// A sandbox with `needy.c` as `reader`, and files for it with this many survivors.
pub fn needy(survivors: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("seed", [0, 0, 0, 0].repeat(survivors));
    sandbox.write("crash", [1, 0, 1, 0].repeat(survivors));
    fs::copy(compile("needy.c"), sandbox.path("reader")).unwrap();
    sandbox
}

pub fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap()
}

fn minimize(sandbox: &Sandbox) -> Value {
    let line = "minimize --seed seed --crash crash -o min --json --no-structure -- ./reader @@";
    sandbox.run(words(line)).exited(0).json()
}

#[test]
fn the_journal_grows_with_the_survivors_and_tells_the_same_story() {
    let sandbox = needy(400);
    assert_eq!(minimize(&sandbox)["bits"], 400);
    let session = Session::read(&sandbox.sessions()[0]).unwrap();
    let (changes, events) = (session.pair().changes(), session.events().unwrap());
    let length = |event: &Event| serde_json::to_string(event).unwrap().len();
    let is_relative = |event: &&Event| matches!(event, Event::Relative { .. });
    let is_mask =
        |it: &&Event| is_relative(it) || matches!(it, Event::Found(Finding::Accepted { .. }));
    // Written whole, these take a thousand bytes for each survivor here, and more in a larger job.
    let masks: usize = events.iter().filter(is_mask).map(length).sum();
    assert!(masks < 400 * 250, "{masks}");

    let timeline = || Timeline::new(session.header().clone(), changes.clone());
    let (mut short, mut whole) = (timeline(), timeline());
    let mut skipping = State::new(session.header(), changes.len());
    for event in &events {
        whole.apply(&match event {
            Event::Relative { finding } => {
                Event::Found(finding.against(&whole.state().progress.best))
            }
            event => event.clone(),
        });
        short.apply(event);
        if !is_relative(&event) {
            skipping.apply(event);
        }
    }
    for tries in (0..session.peek().progress.tries).step_by(37) {
        assert!(short.map_at(tries) == whole.map_at(tries), "{tries}");
    }
    assert_eq!(
        skipping,
        session.state(),
        "a reader that skips relative lines ends with the same result"
    );
}

#[test]
fn a_corpus_is_read_once_however_many_files_are_minimized() {
    let sandbox = Sandbox::new();
    let file = |word: &str, number: u64| {
        let body = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        format!("{word:8} 1 {body:016x}{body:022o}")
    };
    for number in 0..1000 {
        sandbox.write(format!("seeds/{number}"), file("nothing", number));
    }
    let faults = ["left", "right", "width", "height", "title", "name"];
    for fault in faults {
        sandbox.write(format!("in/{fault}"), file(fault, 777));
    }
    let mut command = sandbox.program("strace");
    // Without -f, so that the target is unflip's to trace. One job does its work on the first thread.
    command
        .args(words("-o calls -e trace=openat"))
        .arg(env!("CARGO_BIN_EXE_unflip"));
    command
        .args(words("triage in --jobs 1 --json --max-runs 5 --"))
        .arg(compile("faults.c"))
        .arg("@@");
    let results = Running::new(&mut command).wait().exited(0).json();
    for bucket in results["buckets"].as_array().unwrap() {
        assert!(
            bucket["seed"].as_str().unwrap().ends_with("/777"),
            "{bucket:#}"
        );
    }
    let reads = String::from_utf8_lossy(&sandbox.read("calls"))
        .matches("/seeds/")
        .count();
    assert!(
        (1000..1000 + 100 * faults.len()).contains(&reads),
        "{reads}"
    );
}

#[test]
fn sessions_are_listed_with_their_sizes_and_without_being_opened() {
    let sandbox = needy(2);
    minimize(&sandbox);
    let folder = &sandbox.sessions()[0];
    let list = || sandbox.run(["sessions", "--json"]).json()["sessions"][0].clone();
    let files = sandbox.list(folder).into_iter().filter(|it| it.is_file());
    assert_eq!(
        list()["bytes"],
        files.map(|it| it.metadata().unwrap().len()).sum::<u64>()
    );
    assert_contains(&sandbox.run(["sessions"]).stdout, " KiB  crash: SIGABRT");

    // Opening it would find this damage, which leaves the size as it was.
    let changes = sandbox.read(folder.join("changes.json"));
    sandbox.write(folder.join("changes.json"), vec![b' '; changes.len()]);
    assert_eq!(
        (&list()["bits"], &list()["problem"]),
        (&json!(2), &json!(null))
    );
    sandbox.write(folder.join("changes.json"), changes);
    mark_reported(folder);
    assert_eq!(list()["status"], "reported");
}

/// As another release would, which keeps no summary.
fn mark_reported(session: &Path) {
    let path = session.join("journal.jsonl");
    let line = "{\"type\":\"marked\",\"status\":\"reported\"}\n";
    fs::write(&path, fs::read_to_string(&path).unwrap() + line).unwrap();
}

#[test]
fn pruning_takes_old_sessions_and_spares_what_people_wrote() {
    let sandbox = needy(2);
    let [old, marked, new] =
        [(); 3].map(|()| minimize(&sandbox)["session"].as_str().unwrap().to_owned());
    let folder = |id: &str| sandbox.path("state/unflip/sessions").join(id);
    mark_reported(&folder(&marked));
    for id in [&old, &marked] {
        let journal = fs::File::open(folder(id).join("journal.jsonl")).unwrap();
        journal
            .set_modified(SystemTime::now() - Duration::from_secs(40 * 24 * 3600))
            .unwrap();
    }
    let prune = |flags: &str| sandbox.run(words(&format!("sessions prune --json {flags}")));
    prune("--older-than 30").exited(2);
    assert_eq!(prune("").json()["pruned"], json!([]));
    assert_eq!(
        prune("--older-than 30d --dry-run").json()["pruned"],
        json!([old])
    );
    assert_eq!(sandbox.sessions().len(), 3);
    let pruned = prune("--older-than 30d").json();
    assert_eq!(
        (&pruned["pruned"], &pruned["spared"]),
        (&json!([old]), &json!([marked]))
    );
    prune("--older-than 30d --force").exited(0);
    assert_eq!(sandbox.sessions(), [folder(&new)]);
}

#[test]
fn a_refused_command_leaves_no_session() {
    let sandbox = needy(2);
    sandbox.write("other", [1; 8]);
    for files in ["--seed crash --crash seed", "--seed other --crash crash"] {
        sandbox
            .run(words(&format!("minimize {files} -- ./reader @@")))
            .exited(1);
        assert!(sandbox.sessions().is_empty());
    }
}

#[test]
fn a_report_on_a_finished_session_runs_nothing() {
    let sandbox = needy(2);
    let line =
        "minimize --seed seed --crash crash --json -- sh -c 'echo >>runs; exec ./reader $0' @@";
    let first = sandbox.run(words(line)).exited(0).json();
    let (id, runs) = (first["session"].as_str().unwrap(), sandbox.read("runs"));
    sandbox
        .run(["sessions", "export", id, "-o", "shared"])
        .exited(0);
    for (name, page) in [(id, "own.html"), ("shared", "shared.html")] {
        sandbox
            .run(["minimize", name, "--report", page, "-o", "again"])
            .exited(0);
        assert_contains(&String::from_utf8_lossy(&sandbox.read(page)), "2 of 4 bits");
        assert_eq!(sandbox.read("again"), sandbox.read("crash.min"));
    }
    assert_eq!(sandbox.read("runs"), runs);
}
