//! Leaks, which need no flag.

use std::path::PathBuf;

use serde_json::json;

use crate::planted::{build, minimize};
use crate::support::{Sandbox, assert_contains};

pub fn leaky() -> PathBuf {
    build("leaky.c", "gcc -g -O2 -w -fsanitize=address")
}

#[test]
fn a_leak_is_minimized_past_one_that_the_seed_has_too() {
    for program in [leaky(), build("leaky.c", "clang -g -w -fsanitize=leak")] {
        let sandbox = Sandbox::new();
        let report = minimize(
            &sandbox,
            [0, 0],
            [0xf1, 0xff],
            &["--", program.to_str().unwrap(), "@@"],
        )
        .exited(0)
        .json();
        assert_eq!(sandbox.read("out"), [1, 0]);
        assert_eq!(report["signature"]["kind"], "memory-leak");
        assert_contains(
            &report["signature"]["frames"].to_string(),
            "read_name leaky.c:",
        );
        assert_contains(
            report["crash"]["sanitizer_report"].as_str().unwrap(),
            " in read_name /",
        );
        let again = sandbox
            .run(["minimize", report["session"].as_str().unwrap(), "--json"])
            .exited(0)
            .json();
        assert_eq!(again["hashes"], report["hashes"]);
    }
}

#[test]
fn of_two_leaks_the_search_keeps_the_one_that_it_names() {
    let (sandbox, program) = (Sandbox::new(), leaky());
    let report = minimize(
        &sandbox,
        [0, 0],
        [3, 0xff],
        &["--", program.to_str().unwrap(), "@@"],
    )
    .exited(0)
    .json();
    let is_name = report["signature"]["frames"]
        .to_string()
        .contains("read_name");
    assert_eq!(sandbox.read("out"), [if is_name { 1 } else { 2 }, 0]);
}

#[test]
fn a_file_with_only_the_leak_of_an_empty_one_is_no_failure() {
    let (sandbox, program) = (Sandbox::new(), leaky());
    sandbox.write("file", [0x10, 9]);
    let line = sandbox
        .run([
            "hash",
            "--json",
            "file",
            "--",
            program.to_str().unwrap(),
            "@@",
        ])
        .exited(0)
        .json();
    assert_eq!(
        (&line["outcome"], &line["code"]),
        (&json!("clean_exit"), &json!(0))
    );
}

#[test]
fn a_search_for_a_crash_checks_for_no_leak() {
    let (sandbox, program) = (Sandbox::new(), leaky());
    minimize(
        &sandbox,
        [0, 0],
        [0xf7, 0xff],
        &["--env=RUNS=runs", "--", program.to_str().unwrap(), "@@"],
    )
    .exited(0);
    let runs = String::from_utf8(sandbox.read("runs")).unwrap();
    assert_eq!(sandbox.read("out"), [4, 0]);
    assert!(
        runs.contains("plain") && !runs.contains("checked"),
        "{runs}"
    );
}
