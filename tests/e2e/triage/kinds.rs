//! Leaks and hangs beside crashes.

use super::*;
use crate::leaks::leaky;
use crate::planted::build;

#[test]
#[ignore = "slow; scripts/test --all runs it"]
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
fn sarif_points_at_the_check_that_failed_and_not_at_its_helpers() {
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

#[test]
fn stacks_that_are_exhausted_through_one_function_are_one_bucket() {
    let sandbox = Sandbox::new();
    for text in ["[", "{", "[{", "#"] {
        sandbox.write(format!("in/{text}"), text);
    }
    let results = sandbox
        .run(arguments("in --per-bucket 0", &compile("brackets.c")))
        .exited(0)
        .json();
    assert_eq!(
        columns(&results["buckets"], &["count", "flaky"]),
        json!([[3, false], [1, false]])
    );
}
