//! Uncaught exceptions and panics in Python, Go, Java and Node.

use crate::planted::{Outcomes, minimize};
use crate::support::{Sandbox, assert_contains, compile_with, tests_path};

fn source(name: &str) -> String {
    tests_path("targets").join(name).display().to_string()
}

fn go() -> String {
    let command = ["go", "build", "-o", "{out}", "{src}"];
    compile_with(source("traces.go").as_ref(), &command)
        .display()
        .to_string()
}

fn hash(command: &[&str], inputs: &[&str]) -> Outcomes {
    let sandbox = Sandbox::new();
    inputs
        .iter()
        .for_each(|input| drop(sandbox.write(input, input)));
    Outcomes::parse(sandbox.run([&["hash", "--json"], inputs, &["--"], command, &["@@"]].concat()))
}

/// The four programs plant the same failures.
fn assert_tells_failures_apart(command: &[&str]) {
    let bugs = [
        "plain",
        "plain-right",
        "wrapped",
        "wrapped-right",
        "recursion",
        "library",
    ];
    let others = [
        "plain 7",
        "wrapped 7",
        "recursion 7",
        "library 7",
        "after-report",
        "survived",
        "rejected",
    ];
    let outcomes = hash(command, &[&bugs[..], &others].concat());
    outcomes.assert_distinct(&bugs);
    for bug in ["plain", "wrapped", "recursion", "library"] {
        outcomes.assert_same(&[bug, &format!("{bug} 7")]);
    }
    for (input, function) in [
        ("wrapped", "left"),
        ("wrapped-right", "right"),
        ("after-report", "left"),
    ] {
        assert_contains(outcomes.culprit(input), function);
    }
    assert_contains(&outcomes.culprit("library").to_lowercase(), " traces.");
    assert_eq!(outcomes.exit_status("survived"), Some(0));
    assert!(outcomes.exit_status("rejected") > Some(0));
}

#[test]
fn python_failures_are_told_apart() {
    let command = ["/usr/bin/python3", &source("traces.py")];
    assert_tells_failures_apart(&command);
    let outcomes = hash(&command, &["thread", "grouped", "grouped-right"]);
    assert_eq!(outcomes.exit_status("thread"), Some(0));
    outcomes.assert_distinct(&["grouped", "grouped-right"]);
}

#[test]
fn go_failures_are_told_apart_however_many_faults_were_recovered_first() {
    assert_tells_failures_apart(&[&go()]);
    hash(&[&go()], &["nil", "nil 5000"]).assert_same(&["nil", "nil 5000"]);
}

#[test]
fn java_failures_are_told_apart() {
    let classes = compile_with(
        source("Traces.java").as_ref(),
        &["javac", "-g", "-d", "{out}", "{src}"],
    );
    assert_tells_failures_apart(&[
        "java",
        "-XX:TieredStopAtLevel=1",
        "-cp",
        classes.to_str().unwrap(),
        "Traces",
    ]);
}

#[test]
fn node_failures_are_told_apart() {
    assert_tells_failures_apart(&["node", &source("traces.mjs")]);
}

#[test]
fn a_trace_is_in_the_reports_with_its_source_and_a_changed_script_is_noticed() {
    let sandbox = Sandbox::new();
    let script = std::fs::read_to_string(source("traces.py")).unwrap();
    sandbox.write("reader.py", &script);
    let rest = [
        "--report",
        "report.html",
        "--",
        "/usr/bin/python3",
        "reader.py",
        "@@",
    ];
    let report = minimize(&sandbox, "vrapped 1", "wrapped 7", &rest)
        .exited(0)
        .json();
    assert_contains(
        report["answer"].as_str().unwrap(),
        "uncaught ValueError in left reader.py:13, passed on by wrapped reader.py:24",
    );
    assert!(!report["reproduce"].as_str().unwrap().contains("gdb"));
    assert_contains(
        &String::from_utf8_lossy(&sandbox.read("report.html")),
        "return TABLE[number]",
    );
    sandbox.write("reader.py", script + "# mended\n");
    sandbox
        .run(["minimize", report["session"].as_str().unwrap()])
        .exited(1)
        .said(&["reader.py", "has changed"]);
}

#[test]
fn a_go_corpus_folder_holds_nothing_but_the_candidate() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("corpus")).unwrap();
    let command = format!(
        "[ \"$(ls -A corpus)\" = case ] && exec {} corpus/case",
        go()
    );
    minimize(
        &sandbox,
        "qlain",
        "plain",
        &["--input-path=corpus/case", "--", "sh", "-c", &command],
    )
    .exited(0);
    assert!(sandbox.list("corpus").is_empty());
}

#[test]
fn an_unknown_failure_gets_a_pattern_that_works() {
    let sandbox = Sandbox::new();
    let script = "echo start; grep -q x \"$0\" || exit 0; echo \"bad tag at $$\"; exit 3";
    let command = ["--", "sh", "-c", script, "@@"];
    let refused = minimize(&sandbox, "ab", "xy", &command).exited(1);
    let (_, advice) = refused.stderr.split_once("add --fail-on-output '").unwrap();
    let flag = format!("--fail-on-output={}", advice.split('\'').next().unwrap());
    minimize(&sandbox, "ab", "xy", &[&[&*flag], &command[..]].concat()).exited(0);
    assert_contains(&String::from_utf8_lossy(&sandbox.read("out")), "x");
}
