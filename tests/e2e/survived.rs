//! Errors that do not stop the program: Valgrind's, and those that the seed has too.

use serde_json::{Value, json};

use crate::planted::{Outcomes, build, hash, minimize, script};
use crate::support::{Sandbox, assert_contains};
use crate::triage::columns;

fn survivor(flags: &str) -> String {
    let program = build("survivor.c", &format!("{flags} -g -w -pthread"));
    program.display().to_string()
}

/// Minimizes `word` against a seed that differs in its first letter and in a digit that does not matter.
#[track_caller]
fn minimize_word(word: &str, rest: &[&str]) -> Value {
    let sandbox = Sandbox::new();
    let seed = format!("{}{} 0", char::from(word.as_bytes()[0] ^ 1), &word[1..]);
    let report = minimize(&sandbox, seed, format!("{word} 1"), rest)
        .exited(0)
        .json();
    assert_eq!(sandbox.read("out"), format!("{word} 0").as_bytes());
    report
}

#[test]
fn a_bug_after_a_harmless_error_is_minimized_under_the_hash_that_it_has_alone() {
    for (flags, word, kind) in [
        (
            "clang -fsanitize=undefined",
            "shift",
            "invalid-shift-exponent",
        ),
        (
            "gcc -fsanitize=address,undefined",
            "shift",
            "invalid-shift-exponent",
        ),
        ("gcc -fsanitize=undefined", "check", "SIGABRT"),
        ("gcc -fsanitize=thread", "race", "data-race"),
    ] {
        let (program, alone) = (survivor(flags), format!("{word}!"));
        let report = minimize_word(word, &["--", &program, "@@"]);
        assert_eq!(report["signature"]["kind"], kind, "{flags}");
        let seen = hash(program.as_ref(), &[], &[&alone]);
        assert_eq!(report["signature"], seen.of(&alone)["signature"], "{flags}");
        assert_contains(&report["notices"].to_string(), "is set aside");
    }
}

#[test]
fn a_pattern_sees_the_reports_of_a_sanitizer_that_goes_on() {
    let program = survivor("clang -fsanitize=undefined");
    for variable in ["--env=UBSAN_OPTIONS=halt_on_error=0", "--env=UNUSED=1"] {
        let pattern = "--fail-on-output=runtime error: shift";
        minimize_word("shift", &[variable, pattern, "--", &program, "@@"]);
    }
}

#[test]
fn a_triage_looks_past_the_error_of_the_fuzzers_corpus_but_hides_no_file_that_has_only_that() {
    let (sandbox, program) = (Sandbox::new(), survivor("gcc -fsanitize=undefined"));
    sandbox.write("out/queue/id:000000,orig:seed", "rhift 0");
    for (id, text) in ["shift 1", "shift 2", "nothing"].iter().enumerate() {
        sandbox.write(format!("out/crashes/id:00000{id},src:000000"), text);
    }
    let run = |words: &str| sandbox.run(words.split(' ').chain(["--json", "--", &program, "@@"]));
    let results = run("triage out -o bugs").exited(0).json();
    assert_eq!(
        columns(&results["buckets"], &["kind", "count"]),
        json!([
            ["invalid-shift-exponent", 2],
            ["signed-integer-overflow", 1]
        ])
    );
    assert_eq!(results["buckets"][0]["bits"], 1);

    let mended = survivor("gcc -fsanitize=undefined -DSHIFT_MASK=7");
    let verdicts = sandbox
        .run([
            "verify",
            "bugs",
            "--json",
            "--max-runs=20",
            "--",
            &mended,
            "@@",
        ])
        .json();
    assert_eq!(
        columns(&verdicts["bugs"], &["verdict"]),
        json!([["fixed"], ["not_fixed"]])
    );
}

#[test]
fn valgrinds_errors_and_signals_are_crashes_wherever_it_is_told_to_print_them() {
    let (sandbox, program) = (Sandbox::new(), survivor("gcc"));
    let command = ["--", "valgrind", "-q", "--log-file=log", &program, "@@"];
    let inputs = ["read!", "null!", "check!", "fine!"];
    inputs.iter().for_each(|it| drop(sandbox.write(it, it)));
    let seen = Outcomes::parse(sandbox.run([&["hash", "--json"], &inputs[..], &command].concat()));
    assert_eq!(
        ["read!", "null!", "check!"].map(|it| (seen.kind(it), seen.functions(it)[0])),
        [
            ("invalid read", "read_label"),
            ("invalid write", "set_width"),
            ("SIGABRT", "main")
        ]
    );
    assert_eq!(seen.exit_status("fine!"), Some(0));
}

#[test]
fn an_error_of_valgrinds_is_not_called_fixed_without_it_and_fails_its_exported_test() {
    let (sandbox, program) = (Sandbox::new(), survivor("gcc"));
    sandbox.write("in/read", "read!");
    script(
        &sandbox,
        "checked",
        &format!("exec valgrind -q {program} \"$1\""),
    );
    script(&sandbox, "later/checked", &format!("exec {program} \"$1\""));
    let run = |words: &str| sandbox.run(words.split(' '));
    run("triage in -o bugs --per-bucket 0 -- ./checked @@").exited(0);
    let verdicts = run("verify bugs --json --max-runs=0 -- later/checked @@").json();
    assert_eq!(verdicts["bugs"][0]["verdict"], "untested");
    assert_contains(&verdicts.to_string(), "only Valgrind reports invalid read");

    run("export bugs -o tests").exited(0);
    let test = sandbox
        .program("tests/run.sh")
        .arg("./checked")
        .output()
        .unwrap();
    assert_contains(&String::from_utf8_lossy(&test.stdout), "FAIL");
}
