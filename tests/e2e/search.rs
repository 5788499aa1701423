//! The default search against real programs.

use std::fs;

use serde_json::Value;

use crate::support::{Case, Finished, Sandbox, compile};

fn minimize(name: &str) -> Value {
    let (sandbox, case) = (Sandbox::new(), Case::named(name));
    // On a busy machine a snapshot would pay, and its checks count as runs.
    let flags = "-o out --json --rng-seed 1 --jobs 1 --no-snapshot";
    let flags: Vec<_> = flags.split(' ').collect();
    let report = sandbox
        .run(case.arguments("minimize", &flags))
        .exited(0)
        .json();
    assert_eq!(sandbox.read("out"), fs::read(&case.best).unwrap(), "{name}");
    report
}

fn count(list: &Value) -> usize {
    list.as_array().unwrap().len()
}

#[test]
fn the_proven_best_is_found_within_a_budget_of_runs() {
    for (name, budget) in [
        ("figure1", 416),
        ("typical", 60),
        ("parity", 220),
        ("threshold", 100),
    ] {
        let runs = minimize(name)["runs"].as_u64().unwrap();
        assert!(runs <= budget, "{name}: {runs}");
    }
}

#[test]
fn every_kind_of_crash_ends_at_its_best_size_with_the_same_crash() {
    for name in [
        "asan-overflow",
        "recursion",
        "smashed-return",
        "thread",
        "shell-wrapper",
        "hang-and-flood",
        "rust-panic",
        "flaky-stacks",
    ] {
        let (sandbox, case) = (Sandbox::new(), Case::named(name));
        let flags = ["-o", "out", "--rng-seed", "1"];
        sandbox.run(case.arguments("minimize", &flags)).exited(0);
        let verdict = case.referee(&sandbox.path("out"));
        assert_eq!(verdict["same_crash"], true, "{name}");
        assert_eq!(verdict["bits"], case.facts["best_bits"], "{name}");
    }
}

#[test]
fn the_larger_of_two_causes_is_reported_beside_the_result() {
    let report = minimize("two-causes");
    assert_eq!(count(&report["causes"]), 1);
    assert_eq!(report["causes"][0]["bits"], 12);
}

#[test]
fn neighbouring_crashes_are_kept_and_never_accepted() {
    let report = minimize("neighbours");
    assert_eq!(count(&report["hashes"]), 1);
    assert!(count(&report["other_crashes"]) >= 2);
    assert_eq!(report["survivors"][0]["without"]["kind"], "other_crash");
}

fn run_varying(mode: &str) -> Finished {
    let (sandbox, program) = (Sandbox::new(), compile("varying.c"));
    sandbox.write("seed", [b'a'; 64]);
    sandbox.write("crash", [b'c'; 64]);
    // The target varies by the number of the run, so no run may go to a guess at structure.
    let command =
        "minimize --seed seed --crash crash -o out --json --rng-seed 1 --jobs 1 --no-structure --";
    sandbox.run(command.split(' ').chain([program.to_str().unwrap(), mode]))
}

#[test]
fn flakiness_that_the_first_runs_hide_is_noticed_and_measured() {
    let report = run_varying("flaky").exited(0).json();
    assert_eq!(report["bits"], 2);
    for rate in [&report["rate_before"], &report["rate_after"]] {
        let share = rate["hits"].as_f64().unwrap() / rate["runs"].as_f64().unwrap();
        assert!((0.55..0.8).contains(&share), "{rate}");
    }
}

#[test]
fn a_second_stack_of_the_crash_file_is_accepted_when_it_shows() {
    let report = run_varying("stacks").exited(0).json();
    assert_eq!(report["bits"], 2);
    assert_eq!(
        (count(&report["hashes"]), count(&report["other_crashes"])),
        (2, 0)
    );
}

#[test]
fn a_crash_that_is_too_rare_is_refused_with_counts() {
    run_varying("rare")
        .exited(1)
        .said(&["too rare", "1 of 150 runs"]);
}

#[test]
fn a_seed_that_crashes_in_another_way_is_pointed_out() {
    let (sandbox, program) = (Sandbox::new(), crate::planted::faults());
    let target = ["--", program.to_str().unwrap(), "@@"];
    crate::planted::minimize(&sandbox, "left ", "right", &target)
        .exited(0)
        .said(&[
            "The seed is not harmless: it gives SIGSEGV in store",
            ", from from_left",
        ]);
}
