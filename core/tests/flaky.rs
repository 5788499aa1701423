//! The default search on simulated targets that do not always end alike.

use std::sync::Arc;

use unflip_core::changes::{Builder, Toward, Unit};
use unflip_core::search::{Progress, Rate, Refusal};
use unflip_core::{ChangeList, Ending, Mask, Search, Strategy};

use crate::simulation::families::{File, family};
use crate::simulation::*;

fn auto(count: u32, rng_seed: u64, target: impl FnMut(&Mask) -> Ending) -> Trial {
    drive(
        Search::new(spread(count), &settings(Strategy::Auto, rng_seed)),
        1,
        target,
    )
}

fn share(rate: Option<Rate>) -> f64 {
    rate.map(|rate| f64::from(rate.hits) / f64::from(rate.runs))
        .unwrap()
}

#[test]
fn a_flaky_crash_is_minimized_exactly_in_twice_the_runs_over_its_rate() {
    const TRIALS: u64 = 100;
    let runs_at = |rate| {
        let mut wrong = 0;
        let runs = mean((0..TRIALS).map(|seed| {
            let needed = scattered(2000, 10, seed);
            let trial = auto(
                2000,
                seed,
                flaky(rate, seed, |mask| crash_if(needed.is_subset(mask))),
            );
            assert!(needed.is_subset(&trial.progress.best));
            wrong += u64::from(trial.progress.best != needed);
            trial.executions()
        }));
        assert!(wrong <= TRIALS / 100, "{rate}: {wrong} wrong");
        runs
    };
    let stable = runs_at(1.0);
    for rate in [0.9, 0.6, 0.2] {
        let runs = runs_at(rate);
        assert!(
            runs <= 2.0 / rate * stable,
            "{rate}: {runs} against {stable}"
        );
    }
}

#[test]
fn flakiness_shows_even_among_a_handful_of_changes() {
    let needed = Mask::from(1..4);
    let exact = mean((0..200).map(|seed| {
        let trial = auto(
            6,
            seed,
            flaky(0.7, seed, |mask| crash_if(needed.is_subset(mask))),
        );
        assert!(trial.executions() < 300.0);
        f64::from(trial.progress.best == needed)
    }));
    assert!(exact >= 0.98, "{exact}");
}

#[test]
fn a_higher_confidence_repeats_more() {
    let needed = scattered(500, 4, 1);
    let runs = |confidence| {
        let mut settings = settings(Strategy::Auto, 1);
        settings.confidence = confidence;
        let target = flaky(0.5, 1, |mask| crash_if(needed.is_subset(mask)));
        drive(Search::new(spread(500), &settings), 1, target)
            .runs
            .len()
    };
    // Each of the four survivors owes about ten more misses for each factor of a thousand.
    assert!(runs(0.999_999) >= runs(0.999) + 4 * 8);
}

#[test]
fn a_crash_that_reverting_makes_rarer_is_reported_with_both_rates() {
    let trials = (0..20).map(|seed| {
        let needed = scattered(600, 5, seed);
        let helper = (300..).find(|&change| !needed.contains(change)).unwrap();
        let mut rare = flaky(0.3, seed, |_| crash("planted"));
        let trial = auto(600, seed, |mask| match needed.is_subset(mask) {
            true if mask.contains(helper) => crash("planted"),
            true => rare(mask),
            false => CLEAN,
        });
        assert!(trial.executions() < 1500.0);
        // A search that never sees a hit without the helper has no reason to doubt it.
        let best = trial.progress.best.without(&Mask::from_iter([helper]));
        assert_eq!(best, needed);
        (trial.progress.best == needed).then_some(trial.progress)
    });
    let rarer: Vec<_> = trials.flatten().collect();
    assert!(rarer.len() >= 10, "{}", rarer.len());
    assert!(
        rarer
            .iter()
            .all(|progress| share(progress.rate_before) == 1.0)
    );
    let after = mean(rarer.iter().map(|progress| share(progress.rate_after)));
    assert!((0.2..0.4).contains(&after), "{after}");
}

#[test]
fn a_flaky_crash_still_shows_its_smaller_cause() {
    let at_best = mean((0..20).map(|seed| {
        let target = family("separate causes")(File::new(seed));
        let search = Search::new(target.changes, &settings(Strategy::Auto, seed));
        let trial = drive(search, 1, flaky(0.6, seed, target.run));
        assert!(trial.executions() < 1200.0);
        f64::from(trial.progress.best.len() == target.fewest)
    }));
    assert!(at_best >= 0.9, "{at_best}");
}

#[test]
fn stacks_that_the_crash_file_alternates_between_count_as_one_and_no_others_do() {
    for second_share in [0.5, 0.15] {
        let mut exact = 0;
        for seed in 0..50 {
            let needed = scattered(600, 4, seed);
            let decoy = needed.iter().next().unwrap();
            let mut coin = flaky(second_share, seed, |_| crash("second"));
            let trial = auto(600, seed, |mask| match coin(mask) {
                CLEAN if needed.is_subset(mask) => crash("first"),
                second if needed.is_subset(mask) => second,
                _ if mask.contains(decoy) => crash("neighbour"),
                _ => CLEAN,
            });
            assert!(trial.executions() < 250.0);
            let progress = trial.progress;
            assert!(needed.is_subset(&progress.best));
            assert!(!progress.hashes.contains(&"neighbour".into()));
            assert!(
                progress
                    .hashes
                    .iter()
                    .all(|hash| !progress.other_crashes.contains_key(hash))
            );
            exact += u32::from(
                progress.best == needed && (progress.hashes.len() == 2 || second_share < 0.5),
            );
        }
        assert!(exact >= 49, "{second_share}: {exact}");
    }
}

#[test]
fn a_stack_that_only_candidates_give_is_never_accepted() {
    for seed in 0..20 {
        let needed = scattered(600, 4, seed);
        let mut coin = flaky(0.4, seed, |_| crash("other"));
        let trial = auto(600, seed, |mask| match coin(mask) {
            other if other != CLEAN && (1..600).contains(&mask.len()) => other,
            _ => crash_if(needed.is_subset(mask)),
        });
        assert_eq!(trial.progress.hashes, ["planted"]);
        assert_eq!(trial.progress.best, needed);
    }
}

#[test]
fn a_stack_that_the_seed_gives_too_is_never_accepted() {
    let needed = scattered(300, 3, 1);
    let mut coin = flaky(0.5, 1, |mask| crash_if(needed.is_subset(mask)));
    let trial = auto(300, 1, |mask| match coin(mask) {
        CLEAN => crash("at exit"),
        planted => planted,
    });
    assert_eq!(trial.progress.hashes, ["planted"]);
    assert_eq!(trial.progress.best, needed);
}

#[test]
fn what_cannot_be_minimized_is_refused_with_counts() {
    let refusal = |ending: &dyn Fn(u32) -> Ending| {
        let mut runs = 0;
        let trial = auto(50, 1, |_| {
            runs += 1;
            ending(runs)
        });
        trial.progress.refusal.unwrap()
    };
    assert_eq!(
        refusal(&|_| CLEAN),
        Refusal::NoCrash {
            runs: 32,
            last: CLEAN
        }
    );
    assert_eq!(
        refusal(&|_| Ending::Timeout),
        Refusal::NoCrash {
            runs: 3,
            last: Ending::Timeout
        }
    );
    assert_eq!(refusal(&|_| crash("planted")), Refusal::SeedCrashes);
    let rare = refusal(&|run| crash_if(run % 70 == 5)).to_string();
    assert!(
        rare.contains("too rare") && rare.contains("3 of 150 runs"),
        "{rare}"
    );
    let varied = refusal(&|run| crash(&(run % 9).to_string())).to_string();
    assert!(
        varied.contains("9 different signatures in 16 crashes"),
        "{varied}"
    );
}

#[test]
fn a_seed_whose_crash_the_baseline_missed_is_still_refused() {
    let mut runs = 0;
    let trial = auto(50, 1, |mask| {
        runs += 1;
        crash_if(runs % 3 != 0 && (runs > 20 || !mask.is_empty()))
    });
    assert_eq!(trial.progress.refusal, Some(Refusal::SeedCrashes));
}

#[test]
fn a_resumed_search_remembers_the_flakiness_and_holds_on_to_the_signature() {
    let needed = scattered(800, 6, 1);
    let mut limited = settings(Strategy::Auto, 1);
    limited.max_runs = Some(120);
    let target = |seed| flaky(0.5, seed, |mask| crash_if(needed.is_subset(mask)));
    let stopped: Progress = drive(Search::new(spread(800), &limited), 1, target(1)).progress;
    assert!(stopped.flaky.is_some() && stopped.best != needed);

    let unlimited = settings(Strategy::Auto, 1);
    for seed in 2..12 {
        let trial = resume(spread(800), &unlimited, stopped.clone(), target(seed));
        assert_eq!(trial.progress.best, needed);
        assert!(trial.progress.rate_after.is_some());
    }
    let rebuilt = resume(spread(800), &unlimited, stopped, |_| crash("another bug")).progress;
    assert_eq!(rebuilt.refusal, Some(Refusal::CrashChanged { crashes: 16 }));
    assert_eq!(rebuilt.hashes, ["planted"]);
}

#[test]
fn a_flaky_bug_in_front_of_a_stable_one_is_not_lost_to_it() {
    let needed = Mask::from_iter([20, 21, 22]);
    let mut exact = 0;
    for seed in 0..30 {
        let target = |seed| {
            let mut front = flaky(0.8, seed, |mask| crash_if(needed.is_subset(mask)));
            move |mask: &Mask| match front(mask) {
                CLEAN if mask.contains(20) => crash("behind"),
                ending => ending,
            }
        };
        let (mut rest, mut runs) = (target(seed), 0);
        // In every other trial, the first two runs both show the rarer bug.
        let trial = auto(200, seed, |mask| {
            runs += 1;
            match runs <= 2 && seed % 2 == 0 {
                true => crash("behind"),
                false => rest(mask),
            }
        });

        assert!(trial.executions() < 350.0);
        assert!(needed.is_subset(&trial.progress.best));
        // A search this short may end before the flakiness shows, and keep a spare change.
        exact += u32::from(trial.progress.best == needed);

        let settings = settings(Strategy::Auto, seed);
        let resumed = resume(spread(200), &settings, trial.progress, target(seed + 100));
        assert!(needed.is_subset(&resumed.progress.best));
    }
    assert!(exact >= 26, "{exact}");
}

#[test]
fn with_no_seed_a_program_that_crashes_at_random_on_anything_is_refused() {
    let mut caught_late = 0;
    for seed in 0..20 {
        let mut target = flaky(0.4, seed, |_| crash("planted"));
        let mut runs = 0;
        let search = Search::new(
            seedless(b"any file at all"),
            &settings(Strategy::Auto, seed),
        );
        let trial = drive(search, 1, |mask| {
            runs += 1;
            match runs == 1 || (runs < 20 && mask.is_empty()) {
                true => CLEAN,
                false => target(mask),
            }
        });
        match trial.progress.refusal {
            Some(Refusal::SeedCrashes) => {}
            Some(Refusal::InputIgnored { .. }) => caught_late += 1,
            other => panic!("{seed}: {other:?}"),
        }
    }
    assert!(caught_late > 0);
}

fn seedless(crash: &[u8]) -> Arc<ChangeList> {
    let mut builder = Builder::new(Unit::Byte, Toward::EmptyThenFill(b'0'));
    builder.add(&[], crash).unwrap();
    Arc::new(builder.finish().unwrap())
}
