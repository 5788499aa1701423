//! Stored sessions lose nothing, whatever happens to the runner or the disk.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use unflip_core::search::Finding;
use unflip_core::session::{Anchor, Event};
use unflip_core::wire::ToRunner;

use crate::planted::assert_no_process_is_left;
use crate::support::{Case, Running, Sandbox, Served, assert_contains};

/// An unfinished session of the case `typical`: its id and its journal.
pub fn interrupted(sandbox: &Sandbox, arguments: Vec<String>) -> (String, PathBuf) {
    let report = sandbox.run(arguments).exited(3).json();
    let id = report["session"].as_str().unwrap().to_owned();
    let journal = sandbox
        .path("state/unflip/sessions")
        .join(&id)
        .join("journal.jsonl");
    (id, journal)
}

pub fn halfway() -> Vec<String> {
    let flags = [
        "-o",
        "early",
        "--json",
        "--strategy",
        "cert",
        "--rng-seed",
        "1",
        "--max-runs",
        "150",
    ];
    Case::named("typical").arguments("minimize", &flags)
}

fn resume(sandbox: &Sandbox, id: &str) -> Value {
    let report = sandbox
        .run(["minimize", id, "-o", "out", "--json"])
        .exited(0)
        .json();
    assert_eq!(
        sandbox.read("out"),
        fs::read(Case::named("typical").best).unwrap()
    );
    report
}

fn append(path: &Path, bytes: &str) {
    fs::write(path, [&fs::read(path).unwrap(), bytes.as_bytes()].concat()).unwrap();
}

#[test]
fn a_session_is_private_listed_and_deleted() {
    let sandbox = Sandbox::new();
    let (id, journal) = interrupted(&sandbox, halfway());
    let folder = journal.parent().unwrap();
    for path in sandbox
        .list(folder)
        .iter()
        .map(PathBuf::as_path)
        .chain([folder])
    {
        assert_eq!(
            path.metadata().unwrap().permissions().mode() & 0o077,
            0,
            "{path:?}"
        );
    }
    assert_contains(
        &sandbox.run(["sessions"]).exited(0).stdout,
        "crash.sndb: SIGSEGV in voice_bytes",
    );
    let row = &sandbox.run(["sessions", "--json"]).json()["sessions"][0];
    assert_eq!(
        (&row["id"], &row["finished"], &row["start_bits"]),
        (&json!(id), &json!(false), &json!(2769))
    );

    sandbox
        .run(["sessions", "delete", &id, "slip"])
        .exited(1)
        .said(&["no session \"slip\""]);
    assert!(journal.exists());
    sandbox.run(["sessions", "delete", &id[..4]]).exited(0);
    assert!(sandbox.sessions().is_empty());
}

#[test]
fn a_search_goes_on_from_its_best_without_the_original_files() {
    let (sandbox, case) = (Sandbox::new(), Case::named("typical"));
    let mut arguments = halfway();
    for (place, original) in [(2, &case.seed), (4, &case.crash)] {
        arguments[place] = sandbox
            .write(format!("inputs/{place}"), fs::read(original).unwrap())
            .to_str()
            .unwrap()
            .into();
    }
    let (id, journal) = interrupted(&sandbox, arguments);
    fs::remove_dir_all(sandbox.path("inputs")).unwrap();
    let before = sandbox.run(["sessions", "show", &id, "--json"]).json();
    let lines_before = fs::read_to_string(&journal).unwrap().lines().count();

    let report = resume(&sandbox, &id);
    assert_eq!(report["settings"]["strategy"], "cert");
    assert!(report["runs"].as_u64() > before["runs"].as_u64());
    let text = fs::read_to_string(&journal).unwrap();
    let later = text
        .lines()
        .skip(lines_before)
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let sizes: Vec<_> = later
        .filter(|event| event["type"] == "tried")
        .map(|event| event["size"].as_u64())
        .collect();
    assert!(!sizes.is_empty() && sizes.iter().all(|&size| size < before["bits"].as_u64()));
}

#[test]
fn a_search_that_fails_leaves_an_earlier_result_standing() {
    let (sandbox, case) = (Sandbox::new(), Case::named("typical"));
    let mut arguments = case.arguments("minimize", &["--json"]);
    let program = arguments.len() - 2;
    arguments.splice(
        program..program,
        ["sh", "-c", r#"[ -e broken ] || exec "$@""#, "sh"].map(String::from),
    );
    let before = sandbox.run(arguments).exited(0).json();
    let id = before["session"].as_str().unwrap();

    sandbox.write("broken", "");
    sandbox
        .run(["minimize", id, "--confidence", "0.5"])
        .exited(1)
        .said(&["does not crash"]);
    let after = sandbox.run(["sessions", "show", id, "--json"]).json();
    for field in ["answer", "finished", "survivors", "reproduce", "settings"] {
        assert_eq!(after[field], before[field]);
    }
    assert_contains(&after["notices"].to_string(), "a later search failed");
}

#[test]
fn a_torn_last_line_is_dropped() {
    let sandbox = Sandbox::new();
    let (id, journal) = interrupted(&sandbox, halfway());
    let whole = fs::read(&journal).unwrap();
    append(
        &journal,
        &format!(r#"{{"type":"notice","message":"{}"#, "torn ".repeat(50_000)),
    );
    resume(&sandbox, &id);
    let after = fs::read_to_string(&journal).unwrap();
    assert!(after.as_bytes().starts_with(&whole) && !after.contains("torn"));
}

#[test]
fn other_damage_and_a_newer_format_are_named_and_left_alone() {
    let sandbox = Sandbox::new();
    let (id, journal) = interrupted(&sandbox, halfway());
    let good = fs::read_to_string(&journal).unwrap();
    let end = format!("line {} is damaged", good.lines().count() + 1);
    for (text, expected) in [
        (good.replacen("\n{", "\n\0", 1), "line 2 is damaged"),
        (
            good.clone() + "{\"type\":\"accepted\",\"mask\":[0,999999]}\n",
            &end,
        ),
        (good.clone() + "{\"type\":\"unheard_of\"}\n", &end),
        (
            good.replacen("\"format\":3", "\"format\":4", 1),
            "use a newer unflip",
        ),
        (String::new(), "no header"),
    ] {
        fs::write(&journal, &text).unwrap();
        sandbox.run(["minimize", &id]).exited(1).said(&[expected]);
        sandbox
            .run(["open", "--no-browser", &id])
            .exited(1)
            .said(&[expected]);
        assert_contains(&sandbox.run(["sessions"]).exited(0).stdout, expected);
        assert_eq!(fs::read_to_string(&journal).unwrap(), text);
    }
}

#[test]
fn a_second_runner_is_turned_away() {
    let sandbox = Sandbox::new();
    let (id, _) = interrupted(&sandbox, halfway());
    let served = Served::start(&sandbox, ["open", &id]);
    for command in [
        &["minimize"][..],
        &["open", "--no-browser"],
        &["sessions", "delete"],
    ] {
        sandbox
            .run(command.iter().chain([&id.as_str()]))
            .exited(1)
            .said(&["open in another unflip"]);
    }
    served.owner().finish_on_runner();
}

#[test]
fn a_changed_program_is_not_run_but_the_session_still_opens() {
    let sandbox = Sandbox::new();
    let script = sandbox.write(
        "reader",
        format!(
            "#!/bin/sh\nexec {:?} \"$1\"\n",
            Case::named("typical").program
        ),
    );
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    let mut arguments = halfway();
    let program = arguments.len() - 2;
    arguments[program] = "./reader".into();
    let (id, journal) = interrupted(&sandbox, arguments);
    let before = fs::read(&journal).unwrap();

    append(&script, "# rebuilt\n");
    sandbox
        .run(["minimize", &id])
        .exited(1)
        .said(&["reader", "has changed"]);
    let served = Served::start(&sandbox, ["open", &id]);
    assert_contains(
        &served.owner().activity.unwrap().cannot_run.unwrap(),
        "has changed",
    );
    assert_eq!(fs::read(&journal).unwrap(), before);
}

#[test]
fn a_full_disk_stops_the_search_with_the_last_good_state_intact() {
    let sandbox = Sandbox::new();
    // A small file system that only these processes see, with room for the files and half the journal.
    let script = r#"mkdir disk && mount -t tmpfs -o size=1m none disk || exit
        "$@"
        id=$(ls disk/sessions); cat /dev/zero >disk/ballast 2>/dev/null
        "$1" minimize --state-dir disk $id -o out; status=$?
        mkdir -p state/unflip; cp -a disk/sessions state/unflip; exit $status"#;
    let mut arguments = halfway();
    arguments.insert(1, "--state-dir=disk".into());
    let mut command = sandbox.program("unshare");
    command
        .args([
            "-rm",
            "sh",
            "-c",
            script,
            "sh",
            env!("CARGO_BIN_EXE_unflip"),
        ])
        .args(arguments);
    let before = Running::new(&mut command)
        .wait()
        .exited(1)
        .said(&["No space left", "intact"])
        .json();

    let id = before["session"].as_str().unwrap();
    assert!(
        sandbox
            .read(sandbox.sessions()[0].join("journal.jsonl"))
            .ends_with(b"}\n")
    );
    assert!(
        sandbox.run(["sessions", "show", id, "--json"]).json()["bits"].as_u64()
            <= before["bits"].as_u64()
    );
    resume(&sandbox, id);
}

#[test]
#[ignore = "slow; scripts/test --all runs it"]
fn a_hundred_kills_lose_nothing_that_was_acknowledged() {
    let (sandbox, case) = (Sandbox::new(), Case::named("figure1"));
    let mut arguments = case.arguments("open", &["--strategy", "cert", "--rng-seed", "1"]);
    let mut acknowledged: Vec<Event> = Vec::new();
    let mut random = 1u32;
    for round in 0..100 {
        let served = Served::start(&sandbox, &arguments);
        let mut owner = served.owner();
        assert!(
            owner.events.starts_with(&acknowledged),
            "round {round} lost something"
        );
        arguments = vec!["open".into(), owner.session.clone().unwrap()];

        random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        // On a busy machine GDB may need longer than the usual delay to name the first crash.
        let is_accepted = |event: &Event| matches!(event, Event::Found(Finding::Accepted { .. }));
        let is_behind = round >= 80 && !acknowledged.iter().any(is_accepted);
        let (delay, pid) = (
            Duration::from_micros(u64::from(random >> 8) % 250_000)
                + Duration::from_secs(is_behind.into()),
            served.process.id(),
        );
        let killer = std::thread::spawn(move || {
            std::thread::sleep(delay);
            kill(Pid::from_raw(pid as i32), Signal::SIGKILL).unwrap();
        });
        owner.send(&ToRunner::ContinueOnRunner);
        for number in 0.. {
            owner.send(&ToRunner::AddNote {
                anchor: Anchor::Session,
                text: format!("{round}.{number}"),
            });
            if owner.listen().is_err() {
                break;
            }
        }
        killer.join().unwrap();
        acknowledged = owner.events;
    }
    assert_no_process_is_left(&sandbox);
    let has = |wanted: fn(&Event) -> bool| acknowledged.iter().any(wanted);
    assert!(has(|event| matches!(event, Event::Noted { .. })));
    assert!(has(|event| matches!(
        event,
        Event::Found(Finding::Accepted { .. })
    )));
    let report = sandbox
        .run(["minimize", &arguments[1], "--json"])
        .exited(0)
        .json();
    assert_eq!(report["bits"], 49);
    let notes = acknowledged
        .iter()
        .filter(|event| matches!(event, Event::Noted { .. }))
        .count();
    assert!(report["notes"].as_array().unwrap().len() >= notes);
}
