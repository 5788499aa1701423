//! The choices of what counts as the failure, and as the same one.

use crate::planted::{ENGINES, build, faults, hash, hash_in_both, minimize, script};
use crate::support::{Sandbox, assert_contains};

#[test]
fn ignored_frames_are_matched_by_their_whole_name() {
    let inputs = ["left", "right", "free-node"];
    let seen = hash_in_both(
        &faults(),
        &[
            "--ignore-frame=from_.*",
            "--ignore-frame=main",
            "--ignore-frame=free",
        ],
        &inputs,
    );
    seen.assert_same(&["left", "right"]);
    assert_eq!(seen.functions("left"), ["store"]);
    assert_eq!(seen.functions("free-node"), ["free_node"]);
    assert_eq!(
        hash(&faults(), &["--ignore-frame=libc.*"], &["title"]).functions("title"),
        ["measure_title", "main"]
    );
}

#[test]
fn the_fault_address_counts_only_when_asked() {
    let inputs = ["at 8", "at 16"];
    hash(&faults(), &[], &inputs).assert_same(&inputs);
    let seen = hash_in_both(&faults(), &["--fault-address"], &inputs);
    seen.assert_distinct(&inputs);
    assert_eq!(seen.kind("at 16"), "SIGSEGV at 0x10");

    let (sandbox, program) = (Sandbox::new(), faults());
    minimize(
        &sandbox,
        "au 00 00",
        "at 33 77",
        &["--fault-address", "--", program.to_str().unwrap(), "@@"],
    )
    .exited(0);
    assert_eq!(sandbox.read("out"), b"at 33 00");
}

/// Rejects an input with a 1 in its first place, and more firmly with a 1 in its second too.
const DECODER: &str = r#"read -r text < "$1"
case $text in 11*) echo "error: bad table" >&2; exit 4;; 1*) echo "error: bad header" >&2; exit 3;; esac"#;

#[test]
fn an_exit_status_or_a_message_can_be_the_failure() {
    let choices = [
        ("--fail-on-exit=4", "exit status 4", "1100"),
        ("--fail-on-exit=nonzero", "exit status 4", "1100"),
        ("--fail-on-output=^error", "output matches ^error", "1000"),
        (
            "--fail-on-output=^error: (.*)$",
            "output matches ^error: (.*)$",
            "1100",
        ),
    ];
    for engine in ENGINES {
        for (flag, kind, expected) in choices {
            let sandbox = Sandbox::new();
            script(&sandbox, "decoder", DECODER);
            let result = minimize(
                &sandbox,
                "0000",
                "1111",
                &[engine, flag, "--", "./decoder", "@@"],
            )
            .exited(0);
            assert_eq!(result.json()["signature"]["kind"], kind);
            assert_eq!(sandbox.read("out"), expected.as_bytes(), "{flag}");
        }
    }
}

#[test]
fn an_installed_program_shows_which_bits_make_it_reject_a_file() {
    let sandbox = Sandbox::new();
    let rest = ["--fail-on-exit=nonzero", "--", "sort", "--check", "@@"];
    let result = minimize(&sandbox, "b00\nc00\nd00\n", "b77\nc77\n`77\n", &rest).exited(0);
    assert_eq!(result.json()["survivors"].as_array().unwrap().len(), 1);
    assert_eq!(sandbox.read("out"), b"b00\nc00\n`00\n");
}

#[test]
fn a_pattern_is_found_anywhere_in_a_long_output() {
    let seen = hash(
        &build("unruly.c", "gcc -g"),
        &["--fail-on-output=^first (\\w+)$"],
        &["chatter", "crash", "fine"],
    );
    assert_eq!(seen.frames("chatter"), ["words"]);
    assert_eq!(seen.kind("crash"), "SIGSEGV");
    assert_eq!(seen.exit_status("fine"), Some(0));
}

#[test]
fn a_hang_can_be_the_failure() {
    let program = build("unruly.c", "gcc -g");
    let check = |engine| {
        let sandbox = Sandbox::new();
        let target = ["--", program.to_str().unwrap(), "@@"];
        let rest = [[engine, "--fail-on-hang", "--jobs=4"], target].concat();
        let result = minimize(&sandbox, "rleep 0", "sleep 1", &rest).exited(0);
        assert_eq!(result.json()["signature"]["kind"], "hang");
        assert_contains(
            &result.json()["answer"].to_string(),
            "causes a hang in main unruly.c:",
        );
        assert_eq!(sandbox.read("out"), b"sleep 0");
    };
    // Both mostly wait, so they do that side by side.
    std::thread::scope(|scope| {
        for engine in ENGINES {
            scope.spawn(move || check(engine));
        }
    });
}

#[test]
fn a_script_finds_the_candidate_wherever_its_convention_looks() {
    for test in [
        "grep -q '^.1'",
        "grep -q '^.1' crash.txt </dev/null",
        "grep -q '^.1' \"$1\" </dev/null",
    ] {
        let sandbox = Sandbox::new();
        script(
            &sandbox,
            "interesting",
            &format!("mkdir leftover && {test}"),
        );
        let result = minimize(
            &sandbox,
            "0000",
            "1111",
            &["--script", "--", "./interesting"],
        )
        .exited(0);
        assert_eq!(result.json()["signature"]["kind"], "interesting");
        let answer = result.json()["answer"].to_string();
        assert_contains(&answer, "causes the script to find the file interesting;");
        assert_eq!(sandbox.read("out"), b"0100", "{test}");
    }
}

#[test]
fn a_script_may_use_gdb_itself() {
    let sandbox = Sandbox::new();
    let body = format!(
        "gdb -nx -batch -ex run -ex bt --args {} \"$1\" | grep from_left",
        faults().display()
    );
    let seen = hash(
        &script(&sandbox, "interesting", &body),
        &["--script"],
        &["left", "right"],
    );
    assert_contains(seen.of("left")["output"].as_str().unwrap(), "from_left");
    assert_eq!(seen.exit_status("right"), Some(1));
}
