//! `--snapshot` is faster where it can be trusted, and steps aside where it cannot.

use crate::planted::{build, minimize, processes_of};
use crate::support::{Finished, Sandbox};

const SEED: [u8; 64] = [b'@'; 64];

/// Minimizes a crash of `slow_start`, asserts the right result, and counts the real starts.
#[track_caller]
fn minimize_after(start_up: &str, flags: &[&str], input: &[&str]) -> (Finished, usize) {
    let (sandbox, program) = (Sandbox::new(), build("slow_start.c", "gcc -g -pthread"));
    let (mut crash, mut best) = ([b'^'; 64], SEED);
    for file in [&mut crash, &mut best] {
        (file[10], file[20]) = (b'A', b'C');
    }
    let starts = format!("--env=STARTS={}", sandbox.path("starts").display());
    let rest = [
        flags,
        &[&starts, "--", program.to_str().unwrap(), start_up],
        input,
    ]
    .concat();
    let finished = minimize(&sandbox, SEED, crash, &rest).exited(0);
    assert_eq!(sandbox.read("out"), best, "{start_up}: {}", finished.stderr);
    assert_eq!(processes_of(&sandbox), []);
    (finished, sandbox.read("starts").len())
}

#[test]
fn most_runs_skip_the_start_up_yet_see_fresh_offsets_and_thread_ids() {
    let (_, without) = minimize_after("plain", &["--strategy=cert"], &["@@"]);
    for (start_up, input) in [("plain", &["@@"][..]), ("plain", &[]), ("helper", &["@@"])] {
        let (finished, starts) =
            minimize_after(start_up, &["--snapshot", "--strategy=cert"], input);
        assert!(
            !finished.stderr.contains("--snapshot"),
            "{}",
            finished.stderr
        );
        assert!(starts < without / 2, "{starts} starts against {without}");
    }
}

#[test]
fn what_copies_would_share_turns_it_off_with_the_reason() {
    let reasons = [
        ("thread", "other threads"),
        ("shared", "shared memory"),
        ("pipe", "a pipe"),
        ("knows", "ended differently"),
    ];
    for (start_up, reason) in reasons {
        minimize_after(start_up, &["--snapshot"], &["@@"])
            .0
            .said(&["--snapshot is off", reason]);
    }
    minimize_after("plain", &["--snapshot", "--engine=gdb"], &["@@"])
        .0
        .said(&["runs under GDB cannot be forked"]);
}

#[test]
fn copies_that_go_wrong_only_near_the_end_do_not_spoil_the_result() {
    for start_up in ["lenient", "strict"] {
        minimize_after(start_up, &["--snapshot"], &["@@"])
            .0
            .said(&["--snapshot is off"]);
    }
}

#[test]
fn output_from_before_the_snapshot_belongs_to_every_run() {
    let sandbox = Sandbox::new();
    crate::planted::script(
        &sandbox,
        "decoder",
        r#"printf 'got '; read -r text < "$1"; echo "$text""#,
    );
    let rest = [
        "--snapshot",
        "--fail-on-output=got .1",
        "--",
        "./decoder",
        "@@",
    ];
    let finished = minimize(&sandbox, "0".repeat(40), "1".repeat(40), &rest).exited(0);
    assert!(
        !finished.stderr.contains("--snapshot"),
        "{}",
        finished.stderr
    );
    assert_eq!(finished.json()["bits"], 1);
}

#[test]
fn it_is_suggested_when_start_up_dominates() {
    let (sandbox, program) = (Sandbox::new(), build("slow_start.c", "gcc -g -pthread"));
    sandbox.write("input", SEED);
    let target = ["--", program.to_str().unwrap(), "slow", "@@"];
    sandbox
        .run([&["hash", "input", "--env=STARTS=/dev/null"], &target[..]].concat())
        .exited(0)
        .said(&["--snapshot skips that"]);
}
