//! `--reference`: a wrong answer as the failure.

use serde_json::json;

use crate::support::{Finished, Sandbox, assert_contains, compile_with, tests_path};

fn build(variant: &str) -> String {
    let command = ["gcc", "-g", &format!("-D{variant}"), "-o", "{out}", "{src}"];
    let program = compile_with(&tests_path("targets/summer.c"), &command);
    program.to_str().unwrap().into()
}

fn run(sandbox: &Sandbox, words: &str, [target, reference]: [&str; 2]) -> Finished {
    let end = ["--reference", &build(reference), "--", &build(target), "@@"];
    sandbox.run(words.split(' ').chain(end))
}

#[test]
fn a_wrong_answer_shrinks_without_becoming_a_refusal() {
    let sandbox = Sandbox::new();
    sandbox.write("crash", "S:12934;rest");
    let minimized = run(
        &sandbox,
        "minimize --crash crash -o out --explain --json",
        ["WRONG", "SOUND"],
    );
    let report = minimized.exited(0).json();
    assert_eq!(sandbox.read("out"), b"S:9;");
    let row = json!({ "place": "2", "target": "sum 0", "reference": "sum 9", "differs": true });
    assert_eq!(report["crash"]["disagreement"]["rows"][1], row);
    let first = &report["explanation"]["suspects"][0];
    assert_eq!(
        (&first["function"], &first["line"]),
        (&json!("digit"), &json!(12)),
        "{report:#}"
    );

    let id = report["session"].as_str().unwrap();
    for command in [vec!["sessions", "show", id], vec!["ticket", id]] {
        assert_contains(
            &sandbox.run(command).exited(0).stdout,
            "> 2  sum 0  | sum 9",
        );
    }
    let verify =
        |variant| sandbox.run(["verify", id, "--max-runs", "0", "--", &build(variant), "@@"]);
    assert_contains(&verify("WRONG").exited(4).stdout, "not fixed");
    verify("FIXED").exited(0);
}

#[test]
fn it_says_why_two_builds_cannot_be_compared() {
    let sandbox = Sandbox::new();
    sandbox.write("crash", "S:9;");
    sandbox.write("refused", "X");
    for (file, builds, cause) in [
        (
            "crash",
            ["UNSTEADY", "SOUND"],
            "the program differs from itself",
        ),
        (
            "crash",
            ["WRONG", "UNSTEADY"],
            "the reference differs from itself",
        ),
        // Each prints its own path, which is no difference.
        ("refused", ["WRONG", "SOUND"], "do not differ on this file"),
    ] {
        run(&sandbox, &format!("minimize --crash {file} -o out"), builds)
            .exited(1)
            .said(&[cause]);
    }
}

#[test]
fn a_triage_sorts_files_by_their_kind_of_difference() {
    let sandbox = Sandbox::new();
    for (name, text) in [("a", "S:19;"), ("b", "S:99;"), ("c", "S:1"), ("d", "S:1;")] {
        sandbox.write(format!("in/{name}"), text);
    }
    let triage = run(
        &sandbox,
        "triage in -o bugs --per-bucket 0 --json",
        ["WRONG", "SOUND"],
    );
    let results = triage.exited(0).json();
    let counts = Vec::from_iter(
        results["bugs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["count"]),
    );
    assert_eq!(
        (counts, &results["counts"]["not_reproduced"]),
        (vec![&json!(2), &json!(1)], &json!(1))
    );
    let verify = sandbox.run(["verify", "bugs", "--", &build("SOUND"), "@@"]);
    verify.exited(1).said(&["--reference"]);
}
