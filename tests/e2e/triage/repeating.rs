//! Resuming, watching, and comparing with an earlier result.

use std::fs;
use std::io::Write;

use nix::sys::signal::Signal;
use serde_json::json;

use super::*;
use crate::support::{compile_with, tests_path, wait_for};

#[test]
fn a_repeated_triage_runs_only_what_is_new() {
    let sandbox = Sandbox::new();
    sandbox.write("in/one", "crash 1");
    let runs = || {
        fs::write(sandbox.path("runs"), "").unwrap();
        let results = sandbox
            .run(arguments("in --per-bucket 1 --no-snapshot", &moods()))
            .exited(0)
            .json();
        assert_eq!(results["runs"], sandbox.read("runs").len());
        (
            sandbox.read("runs").len(),
            results["buckets"][0]["count"].as_u64().unwrap(),
        )
    };
    assert!(runs().0 > 1);
    assert_eq!(runs(), (0, 1));
    sandbox.write("in/two", "crash, but longer");
    assert_eq!(runs(), (1, 2));
    sandbox.write("in/copy", "crash 1");
    fs::rename(sandbox.path("in/two"), sandbox.path("in/moved")).unwrap();
    assert_eq!(runs(), (0, 3));
}

#[test]
fn seeds_that_are_given_later_are_used_once() {
    let sandbox = plain_campaign();
    fs::rename(sandbox.path("seeds"), sandbox.path("later")).unwrap();
    let sources = |results: &Value| columns(&results["buckets"], &["seed_source"]).to_string();
    assert!(!sources(&triage(&sandbox, "in -o out").exited(0).json()).contains("nearest"));
    let with_seeds = || triage(&sandbox, "in --seeds later -o out").exited(0).json();
    assert!(!sources(&with_seeds()).contains("none"));
    assert_eq!(with_seeds()["runs"], 0);
}

#[test]
fn a_triage_that_is_stopped_while_it_minimizes_goes_on_in_the_same_session() {
    for (signal, status) in [(Signal::SIGINT, 3), (Signal::SIGKILL, 137)] {
        let sandbox = Sandbox::new();
        // Reverting one of the two bits in the first byte gives `g`, which waits at the gate.
        sandbox.write("in/crash", "c and noise");
        sandbox.write("seeds/seed", "e or others");
        sandbox.write("gate", "");
        let arguments = arguments("in --seeds seeds -o out --timeout 100", &moods());
        let running = sandbox.start(&arguments);
        wait_for("a candidate to wait", || {
            sandbox.path("waiting").exists().then_some(())
        });
        sandbox
            .run(&arguments)
            .exited(1)
            .said(&["another unflip is working in"]);
        running.signal(signal);
        running.wait().exited(status);
        let sessions = sandbox.list("out/sessions");

        fs::remove_file(sandbox.path("gate")).unwrap();
        let results = sandbox.run(&arguments).exited(0).json();
        assert_eq!(
            columns(&results["buckets"], &["bits", "finished"]),
            json!([[2, true]])
        );
        assert_eq!(sandbox.list("out/sessions"), sessions);
    }
}

#[test]
fn ctrl_c_does_not_wait_for_a_slow_file_and_keeps_the_verdicts_so_far() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a", "crash");
    sandbox.write("in/b", "wait");
    sandbox.write("gate", "");
    let arguments = arguments("in --jobs 1 --per-bucket 0 --timeout 1h", &moods());
    let running = sandbox.start(&arguments);
    wait_for("the second file to wait", || {
        sandbox.path("waiting").exists().then_some(())
    });
    assert_eq!(running.interrupt().exited(3).json()["counts"]["crashed"], 1);
    assert!(sandbox.list("tmp").is_empty());

    fs::remove_file(sandbox.path("gate")).unwrap();
    let results = sandbox.run(&arguments).exited(0).json();
    assert_eq!(
        (&results["counts"]["crashed"], &results["runs"]),
        (&json!(2), &json!(1))
    );
}

#[test]
fn a_watch_takes_up_files_as_they_come() {
    let sandbox = Sandbox::new();
    sandbox.write("seeds/one", seed(1));
    fs::create_dir(sandbox.path("in")).unwrap();
    let running = sandbox.start(arguments(
        "in --seeds seeds -o in/out --watch",
        &compile("three_bugs.c"),
    ));
    let wait_until_said =
        |phrase| wait_for(phrase, || running.stderr().contains(phrase).then_some(()));
    wait_until_said("0 bugs from 0 files");
    sandbox.write("in/first", crash(&seed(1), NULL_GAIN, 1));
    wait_until_said("1 bug from 1 file");
    sandbox.write("in/second", crash(&seed(1), BAD_FLAG, 1));
    wait_until_said("2 bugs from 2 files");
    assert_cause(
        bucket(&running.interrupt().exited(0).json(), "apply_flags"),
        "nearest",
        "one",
        BAD_FLAG,
    );
}

#[test]
fn a_baseline_tells_new_from_mended_from_merely_moved() {
    let sandbox = plain_campaign();
    let earlier = triage(&sandbox, "in/4-0.rec in/8-0.rec --seeds seeds -o earlier")
        .exited(0)
        .json();
    let compile = ["gcc", "-g", "-O0", "-DREPAIRED", "-o", "{out}", "{src}"];
    let repaired = compile_with(&tests_path("targets/three_bugs.c"), &compile);
    let compare =
        |words: &str| sandbox.run(arguments(&format!("{words} --per-bucket 0"), &repaired));
    compare("in -o earlier")
        .exited(1)
        .said(&["another build of the program", "--baseline"]);

    // The folder may have come from another machine.
    fs::rename(sandbox.path("earlier"), sandbox.path("fetched")).unwrap();
    fs::remove_file(sandbox.path("in/4-0.rec")).unwrap();
    let results = compare("in -o today --baseline fetched").exited(4).json();
    let hash = |results, function| bucket(results, function)["hash"].clone();
    assert_ne!(hash(&results, "apply_scale"), hash(&earlier, "apply_scale"));
    assert_eq!(
        results["baseline"]["new"],
        json!([hash(&results, "apply_flags")])
    );
    let absent = |results: &Value, list| columns(&results["baseline"][list], &["hash"]);
    assert_eq!(
        absent(&results, "no_longer_reproduce"),
        json!([[hash(&earlier, "apply_gain")]])
    );

    // With only the JSON, as PowerShell saves it, one of the two files is still to be had.
    let json = format!("\u{feff}{earlier}");
    sandbox.write(
        "earlier.json",
        json.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    let results = compare("seeds -o quiet --baseline earlier.json")
        .exited(0)
        .json();
    assert_eq!(
        absent(&results, "still_reproduce"),
        json!([[hash(&earlier, "apply_scale")]])
    );
    assert_eq!(
        absent(&results, "untested"),
        json!([[hash(&earlier, "apply_gain")]])
    );

    let unmarked = sandbox.read("earlier.json").split_off(2);
    sandbox.write("unmarked.json", unmarked);
    compare("seeds -o quiet --baseline unmarked.json")
        .exited(1)
        .said(&["UTF-16 with a byte-order mark"]);
}

#[test]
fn a_known_bug_outlasts_campaigns_that_have_no_file_for_it() {
    let sandbox = plain_campaign();
    let first = triage(&sandbox, "in/8-0.rec --seeds seeds -o first").exited(0);
    let first = first.json();
    let hash = bucket(&first, "apply_scale")["hash"].as_str().unwrap();
    let mark = ["mark", "first", hash, "--status", "reported"];
    sandbox.run(mark).exited(0);
    for nights in ["second --baseline first", "third --baseline second"] {
        let results = triage(&sandbox, &format!("seeds -o {nights}")).exited(0);
        let still = &results.json()["baseline"]["still_reproduce"];
        assert_eq!(columns(still, &["hash"]), json!([[hash]]));
    }
    fs::remove_dir_all(sandbox.path("first")).unwrap();
    fs::remove_dir_all(sandbox.path("second")).unwrap();

    let source = tests_path("targets/three_bugs.c");
    let moved = compile_with(
        &source,
        &["gcc", "-g", "-O0", "-DREPAIRED", "-o", "{out}", "{src}"],
    );
    let verify = [
        "verify",
        "third",
        "--json",
        "--",
        moved.to_str().unwrap(),
        "@@",
    ];
    let verdicts = sandbox.run(verify).exited(4).json();
    assert_eq!(
        columns(&verdicts["buckets"], &["hash", "verdict"]),
        json!([[hash, "not_fixed"]])
    );
    let back = arguments(
        "in/8-0.rec -o fourth --baseline third --per-bucket 0",
        &moved,
    );
    let back = sandbox.run(back).exited(0).json();
    assert_ne!(back["buckets"][0]["hash"], hash);
    assert_eq!(
        columns(&back["buckets"], &["new", "status"]),
        json!([[false, "reported"]])
    );
}

#[test]
fn a_torn_last_line_is_dropped_and_other_damage_is_left_alone() {
    let sandbox = plain_campaign();
    let run = || triage(&sandbox, "in -o out --per-bucket 0");
    run().exited(0);
    let ledger = sandbox.path("out/ledger.jsonl");
    fs::File::options()
        .append(true)
        .open(&ledger)
        .unwrap()
        .write_all(b"{\"type\":\"fi")
        .unwrap();
    assert_eq!(run().exited(0).json()["runs"], 0);

    let sound = fs::read_to_string(&ledger).unwrap();
    for (damaged, message) in [
        (sound.replacen("\"began\"", "\"beg", 1), "line 2 of"),
        (
            sound.replacen("\"format\":3", "\"format\":4", 1),
            "upgrade unflip",
        ),
    ] {
        fs::write(&ledger, &damaged).unwrap();
        run().exited(1).said(&[message]);
        assert_eq!(fs::read_to_string(&ledger).unwrap(), damaged);
    }
}

#[test]
fn the_first_format_of_a_triage_still_opens() {
    let (sandbox, fixture) = (Sandbox::new(), tests_path("fixtures/triage-v1"));
    let results = sandbox
        .run(["merge", fixture.to_str().unwrap(), "-o", "out", "--json"])
        .exited(0)
        .json();
    let expected = json!({ "files": 6, "crashed": 3, "flaky": 0, "not_reproduced": 1, "timed_out": 1, "skipped": 1 });
    assert_eq!(results["counts"], expected);
    assert_eq!(
        columns(&results["buckets"], &["count", "bits", "seed_source"]),
        json!([[3, 2, "nearest"]])
    );
    assert_eq!(listed(&fixture), [(3, 2)]);
}
