//! Endless loops, deadlocks, and kills by seccomp.

use crate::planted::{build, hash, hash_in_both, minimize};
use crate::support::{Sandbox, assert_contains};

const FLAGS: [&str; 2] = ["--fail-on-hang", "--timeout=200ms"];

#[test]
fn each_loop_has_one_hash_wherever_it_is_stopped() {
    for compiler in ["gcc -g -pthread", "clang -g -O2 -pthread"] {
        let inputs = ["upper", "upper 3", "lower", "lower 3", "clock", "clock 1"];
        let outcomes = hash(&build("stuck.c", compiler), &FLAGS, &inputs);
        outcomes.assert_distinct(&["upper", "lower", "clock"]);
        inputs.chunks(2).for_each(|pair| outcomes.assert_same(pair));
        assert_eq!(outcomes.functions("upper"), ["loops", "main"]);
        assert_eq!(outcomes.functions("clock"), ["watch_clock", "main"]);
    }
}

#[test]
fn a_deadlock_is_signed_by_where_its_threads_wait_in_any_order() {
    let inputs = ["deadlock", "deadlock 1", "self-deadlock"];
    let outcomes = hash_in_both(&build("stuck.c", "gcc -g -pthread"), &FLAGS, &inputs);
    outcomes.assert_same(&inputs[..2]);
    outcomes.assert_distinct(&inputs[1..]);
    let frames = outcomes.frames("deadlock").join(", ");
    assert!(
        frames.starts_with("lock_backward") && frames.contains("lock_forward"),
        "{frames}"
    );
}

#[test]
fn a_kill_by_seccomp_is_a_crash_at_the_call() {
    let program = build("stuck.c", "gcc -g -pthread");
    let outcomes = hash_in_both(&program, &[], &["parent", "again"]);
    outcomes.assert_distinct(&["parent", "again"]);
    assert_eq!(outcomes.kind("parent"), "SIGSYS");
    let sandbox = Sandbox::new();
    let report = minimize(
        &sandbox,
        "qarent 0",
        "parent 7",
        &["--", program.to_str().unwrap(), "@@"],
    )
    .exited(0)
    .json();
    assert_contains(report["answer"].as_str().unwrap(), "SIGSYS in ask_parent");
    assert_eq!(sandbox.read("out"), b"parent 0");
}

#[test]
fn a_signature_with_none_of_the_targets_code_says_so_and_claims_no_minimum() {
    let sandbox = Sandbox::new();
    let rest = ["--fail-on-exit=1", "--", "cmp", "-s", "seed.txt", "@@"];
    let report = minimize(&sandbox, "ab", "xy", &rest).exited(0).json();
    let answer = report["answer"].as_str().unwrap();
    assert!(
        report["bits"] == 1 && !answer.contains("minimum"),
        "{answer}"
    );
    assert_contains(answer, "none of the target's own code");
    assert_contains(answer, "--fail-on-output");
}
