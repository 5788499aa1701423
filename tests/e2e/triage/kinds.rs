//! Leaks and hangs beside crashes, and work that was stored under the first signature rules.

use super::*;
use crate::leaks::leaky;
use crate::planted::build;

#[test]
fn leaks_and_hangs_are_taken_up_in_the_same_command_as_crashes() {
    let sandbox = Sandbox::new();
    sandbox.write("seeds/seed", [0, 0]);
    for (kind, digit, bytes) in [
        ("crash", "1", [0x14, 0]),
        ("leak", "2", [0x11, 0]),
        ("leak", "3", [2, 1]),
        ("timeout", "4", [0x18, 0]),
    ] {
        sandbox.write(format!("in/{kind}-{}", digit.repeat(40)), bytes);
    }
    let arguments = arguments("in --seeds seeds -o out --timeout 1.5", &leaky());
    let results = sandbox.run(&arguments).exited(0).json();
    let mut rows = columns(&results["buckets"], &["kind", "bits"])
        .as_array()
        .unwrap()
        .clone();
    rows.sort_by_key(Value::to_string);
    assert_eq!(
        json!(rows),
        json!([
            ["SIGSEGV", 1],
            ["hang", 1],
            ["memory-leak", 1],
            ["memory-leak", 1]
        ])
    );
    assert_eq!(sandbox.run(&arguments).exited(0).json()["runs"], 0);
    let session = bucket(&results, "hang")["session"].as_str().unwrap();
    sandbox
        .run(["minimize", session, "--", leaky().to_str().unwrap(), "@@"])
        .exited(0);
}

#[test]
fn sarif_points_at_the_check_that_failed_and_not_at_its_machinery() {
    let sandbox = Sandbox::new();
    sandbox.write("in/file", [0xff; 64]);
    let program = build("../twins/check-helper/target.cc", "g++ -g");
    sandbox
        .run(arguments("in -o out --per-bucket 0", &program))
        .exited(0);
    let log: Value = serde_json::from_slice(&sandbox.read("out/triage.sarif")).unwrap();
    let place = &log["runs"][0]["results"][0]["locations"][0];
    assert_eq!(place["logicalLocations"][0]["name"], "ReadTable");
}

/// As release 0.1.0 begins a ledger or a journal.
fn under_first_rules(path: PathBuf) {
    let text = std::fs::read_to_string(&path).unwrap();
    let mut header: Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
    header.as_object_mut().unwrap().remove("rules");
    header["format"] = 1.into();
    std::fs::write(path, format!("{header}\n")).unwrap();
}

/// Two failures with one hash under the first rules.
fn merged_asserts() -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::new();
    let mut file = [0; 64];
    sandbox.write("seed", file);
    for (name, offset) in [("in/b", 9), ("in/a", 40)] {
        file[offset] = 1;
        sandbox.write(name, file);
    }
    (
        sandbox,
        build("../twins/assert-merged/target.c", "gcc -g -Os"),
    )
}

#[test]
fn an_old_triage_goes_on_under_its_own_rules_and_as_a_baseline_calls_no_old_bug_new() {
    let (sandbox, program) = merged_asserts();
    let run = |words: &str| sandbox.run(arguments(words, &program)).exited(0).json();
    run("in -o old --per-bucket 0");
    under_first_rules(sandbox.path("old/ledger.jsonl"));
    let mut old = run("in -o old");
    assert_eq!(
        (&old["rules"], columns(&old["buckets"], &["count"])),
        (&json!(1), json!([[2]]))
    );
    old.as_object_mut().unwrap().remove("rules");
    sandbox.write("old/triage.json", old.to_string());

    let new = run("in -o new --baseline old");
    assert_eq!(
        columns(&new["buckets"], &["count", "new"]),
        json!([[1, false], [1, false]])
    );
    run("in -o shards --shard 1/1");
    let merged = sandbox
        .run(["merge", "shards", "--baseline", "old", "--json"])
        .exited(0)
        .json();
    assert_eq!(merged["baseline"]["new"], json!([]));
    sandbox
        .run(["merge", "old", "new", "-o", "both"])
        .exited(1)
        .said(&["signature rules"]);
}

#[test]
fn an_old_session_resumes_under_its_own_rules() {
    let (sandbox, program) = merged_asserts();
    let target = ["--", program.to_str().unwrap(), "@@"];
    let first = ["minimize", "--seed=seed", "--crash=in/a", "--json"];
    let report = sandbox.run([&first[..], &target].concat()).exited(0).json();
    assert_eq!(report["bits"], 2);
    for command in [&[][..], &target] {
        under_first_rules(sandbox.sessions()[0].join("journal.jsonl"));
        let again = ["minimize", report["session"].as_str().unwrap(), "--json"];
        assert_eq!(
            sandbox.run([&again[..], command].concat()).exited(0).json()["bits"],
            1
        );
    }
}
