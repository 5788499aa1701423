//! Pairs of bugs that are easy to confuse. `scripts/bench twins` scores the slower ones too.

use std::path::Path;
use std::process::Command;

use crate::planted::{Outcomes, build, installed};
use crate::support::{Running, Sandbox, tests_path};

fn score(cases: &str) {
    let built = Path::new(env!("CARGO_TARGET_TMPDIR")).join("twins");
    let mut score = Command::new(tests_path("twins/score"));
    Running::new(
        score
            .arg(env!("CARGO_BIN_EXE_unflip"))
            .arg(built)
            .args(cases.split(' ')),
    )
    .wait()
    .exited(0);
}

#[test]
fn calls_that_the_compiler_merged_are_told_apart() {
    score("assert-merged rust-merged rust-merged-inlined assert-gcc-inlined assert-nodebug");
}

#[test]
fn c_libraries_and_helpers_that_abort_are_seen_through() {
    score(
        "heap-messages fortify musl-assert musl-dynamic-assert musl-static-free check-helper check-deep-o2 check-no-place check-shared-lib cxx-static-at",
    );
}

#[test]
fn a_logger_that_aborts_on_one_level_is_seen_through() {
    score("check-log-level check-log-level-o2");
}

#[test]
fn the_callers_of_helpers_of_unknown_depth_are_told_apart() {
    score("check-callback check-stripped-lib rust-panic-helper leak-pool python-helper go-logger");
}

#[test]
#[ignore = "slow; scripts/test --all runs it"]
fn what_sanitizers_and_libfuzzer_report_is_told_apart() {
    score("msan-origins libfuzzer-exit rss-limit malloc-limit-libfuzzer tsan-other-side");
}

#[test]
#[ignore = "slow; scripts/test --all runs it"]
fn a_guest_of_qemu_has_its_own_backtrace() {
    score("qemu qemu-dynamic-segv qemu-die qemu-die-hook");
}

#[test]
fn a_guests_stack_is_recognized_again_only_if_its_callers_are_the_same() {
    let (sandbox, guest) = (
        Sandbox::new(),
        build("guest.c", "aarch64-linux-gnu-gcc -g -O2 -static -pthread"),
    );
    // A longer name would move the guest's stack.
    let inputs = [
        "left 0", "right 0", "thread 0", "handled", "left 1", "right 1", "thread 1",
    ];
    inputs
        .iter()
        .for_each(|input| drop(sandbox.write(input, input)));
    let command = ["--", "qemu-aarch64", guest.to_str().unwrap(), "@@"];
    let seen = Outcomes::parse(sandbox.run([&["hash", "--json"], &inputs[..], &command].concat()));
    seen.assert_distinct(&inputs[..3]);
    for input in &inputs[..3] {
        let again = input.replace('0', "1");
        seen.assert_same(&[input, &again]);
        // Only GDB lists the registers, so it was not asked again.
        assert_eq!(seen.of(&again)["registers"], serde_json::json!([]));
    }
    assert_eq!(seen.functions("thread 0")[..2], ["store", "from_right"]);
    assert_eq!(seen.exit_status("handled"), Some(3));
}

#[test]
fn qemu_without_gdb_multiarch_is_refused() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(["hash", "/dev/null", "--"]);
    command
        .args([installed("qemu-aarch64"), installed("true")])
        .env("PATH", "/nowhere");
    Running::new(&mut command)
        .wait()
        .exited(1)
        .said(&["gdb-multiarch was not found"]);
}
