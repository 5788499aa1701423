//! The note's method on simulated targets.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use unflip_core::search::{Finding, Outcome, Rate, Refusal};
use unflip_core::{Ending, Mask, Search, StopReason, Strategy};

use crate::simulation::{CLEAN, Trial, crash, crash_if, drive, scattered, settings, spread};

fn cert(count: u32, rng_seed: u64) -> Search {
    Search::new(spread(count), &settings(Strategy::Cert, rng_seed))
}

fn find(count: u32, needed: &Mask, rng_seed: u64, jobs: u32) -> Trial {
    drive(cert(count, rng_seed), jobs, |mask| {
        crash_if(needed.is_subset(mask))
    })
}

#[test]
fn run_counts_match_independent_implementations_of_the_note() {
    const TRIALS: u64 = 20;
    for (count, size, expected) in [(1383, 49, 1607.0), (1383, 10, 301.0), (4000, 5, 147.0)] {
        let mut total = 0;
        for seed in 0..TRIALS {
            let needed = scattered(count, size, seed);
            let trial = find(count, &needed, seed, 1);
            assert_eq!(trial.progress.best, needed);
            total += trial.runs.len();
        }
        let ratio = total as f64 / TRIALS as f64 / expected;
        assert!((0.9..1.1).contains(&ratio), "{count}, {size}: {ratio}");
    }
}

#[test]
fn what_its_draws_showed_of_each_survivor_is_reported() {
    let needed = scattered(500, 4, 1);
    let survivors = find(500, &needed, 1, 1).progress.survivors;
    let alone = |change| (Mask::from_iter([change]), Outcome::of(CLEAN, &[]));
    assert_eq!(survivors, needed.iter().map(alone).collect::<Vec<_>>());
}

#[test]
fn each_stopping_rule_ends_the_search_that_it_fits() {
    let reason = |size| {
        find(500, &scattered(500, size, 1), 1, 1)
            .progress
            .stop_reason
    };
    assert_eq!(reason(1), Some(StopReason::OneChange));
    assert_eq!(reason(2), Some(StopReason::Exhausted));
    assert_eq!(reason(12), Some(StopReason::Confidence));
}

#[test]
fn the_guess_rises_by_one_and_only_after_a_miss() {
    let findings = find(1383, &scattered(1383, 49, 1), 1, 1).findings;
    let mut guesses = Vec::new();
    for pair in findings.windows(2) {
        if let Finding::Guess { size } = pair[1] {
            let missed = matches!(
                pair[0],
                Finding::Tried {
                    outcome: Outcome::CleanExit { .. },
                    ..
                }
            );
            assert!(missed || size == 1);
            guesses.push(size);
        }
    }
    assert_eq!(guesses, Vec::from_iter(1..=49));
}

#[test]
fn a_smaller_other_crash_is_kept_but_never_accepted() {
    let needed = Mask::from_iter([3, 70, 150]);
    let trial = drive(cert(200, 5), 1, |mask| match needed.is_subset(mask) {
        true => crash("planted"),
        false if mask.contains(70) => crash("other"),
        false => CLEAN,
    });
    assert_eq!(trial.progress.best, needed);
    let others = trial
        .runs
        .iter()
        .filter(|mask| mask.contains(70) && !needed.is_subset(mask));
    assert_eq!(
        Some(&trial.progress.other_crashes["other"]),
        others.min_by_key(|mask| mask.len())
    );
}

#[test]
fn the_checks_before_the_loop_name_what_is_wrong() {
    let refusal =
        |target: &mut dyn FnMut(&Mask) -> Ending| drive(cert(9, 1), 1, target).progress.refusal;
    assert_eq!(
        refusal(&mut |_| CLEAN),
        Some(Refusal::NoCrash {
            runs: 3,
            last: CLEAN
        })
    );
    assert_eq!(
        refusal(&mut |_| crash("planted")),
        Some(Refusal::SeedCrashes)
    );
    let mut stacks = ["left", "right"].into_iter().cycle();
    let rate = Rate { hits: 2, runs: 3 };
    assert_eq!(
        refusal(&mut |_| crash(stacks.next().unwrap())),
        Some(Refusal::Unstable { rate })
    );
}

#[test]
fn a_resumed_search_goes_on_from_its_best_mask_and_guess() {
    let needed = scattered(1383, 49, 2);
    let target = |mask: &Mask| crash_if(needed.is_subset(mask));
    let mut limited = settings(Strategy::Cert, 2);
    limited.max_runs = Some(1000);
    let first = drive(Search::new(spread(1383), &limited), 1, target);
    assert_eq!(first.progress.stop_reason, Some(StopReason::MaxRuns));
    assert_eq!(first.runs.len(), 999);

    let second = drive(
        Search::resume(spread(1383), &limited, first.progress),
        1,
        target,
    );
    assert_eq!(second.progress.stop_reason, Some(StopReason::Confidence));
    assert_eq!(second.progress.best, needed);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn candidates_are_new_and_lie_between_the_seed_and_the_current_file(count in 8..400u32, size in 1..8u32, seed: u64) {
        let needed = scattered(count, size, seed);
        let trial = find(count, &needed, seed, 1);
        let (mut current, mut seen) = (Mask::full(count), HashSet::new());
        // The first four runs are the checks.
        for mask in &trial.runs[4..] {
            prop_assert!(seen.insert(mask));
            prop_assert!(!mask.is_empty() && mask.is_subset(&current) && *mask != current);
            if needed.is_subset(mask) {
                current = mask.clone();
            }
        }
        prop_assert_eq!(trial.progress.best, current);
    }

    #[test]
    fn jobs_do_not_change_the_findings(count in 8..400u32, size in 1..8u32, jobs in 2..9u32, seed: u64) {
        let needed = scattered(count, size, seed);
        prop_assert_eq!(find(count, &needed, seed, jobs).findings, find(count, &needed, seed, 1).findings);
    }
}
