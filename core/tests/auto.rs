//! The default search on stable simulated targets. Each test asserts a result and a budget of runs.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use unflip_core::search::{Finding, Outcome};
use unflip_core::{Effort, Ending, Mask, Search, StopReason, Strategy};

use crate::simulation::families::{FAMILIES, File, family};
use crate::simulation::*;

const TRIALS: u64 = 20;

fn auto(count: u32, rng_seed: u64) -> Search {
    Search::new(spread(count), &settings(Strategy::Auto, rng_seed))
}

fn find(count: u32, needed: &Mask, rng_seed: u64) -> Trial {
    drive(auto(count, rng_seed), 1, |mask| {
        crash_if(needed.is_subset(mask))
    })
}

/// The mean runs over members of a family, and the share of results that are the smallest there is.
fn score(name: &str, effort: Effort, trials: u64) -> (f64, f64) {
    let trial = |seed| {
        let target = family(name)(File::new(seed));
        let mut settings = settings(Strategy::Auto, seed);
        settings.effort = effort;
        let trial = drive(Search::new(target.changes, &settings), 1, &target.run);
        assert_eq!(
            (target.run)(&trial.progress.best),
            crash("planted"),
            "{name}"
        );
        (
            trial.executions(),
            f64::from(trial.progress.best.len() == target.fewest),
        )
    };
    let (runs, at_best): (Vec<_>, Vec<_>) = (0..trials).map(trial).unzip();
    (mean(runs), mean(at_best))
}

#[test]
fn scattered_changes_take_little_more_than_the_information_bound() {
    for (count, size) in [
        (1383, 49),
        (1383, 10),
        (4000, 5),
        (4000, 20),
        (10_000, 1),
        (1_000_000, 20),
    ] {
        let trials = if count < 100_000 { TRIALS } else { 2 };
        let runs = mean((0..trials).map(|seed| {
            let needed = scattered(count, size, seed);
            let trial = find(count, &needed, seed);
            assert_eq!(trial.progress.best, needed);
            trial.executions()
        }));
        assert!(runs <= run_budget(count, size), "{count}, {size}: {runs}");
    }
}

#[test]
fn clustered_changes_take_fewer_runs_than_scattered_ones_could() {
    let needed = Mask::from_ranges([500..506, 1700..1706, 3300..3306]);
    let trial = find(4000, &needed, 1);
    assert_eq!(trial.progress.best, needed);
    assert!(trial.executions() < 0.7 * information_bound(4000, 18));
}

#[test]
fn every_family_of_difficulty_is_solved_within_its_budget() {
    let goals: [_; FAMILIES.len()] = [
        ("scattered", 95.0, 1.0),
        ("fields", 55.0, 1.0),
        ("dense", 225.0, 1.0),
        ("neighbouring crashes", 60.0, 1.0),
        ("parity", 200.0, 1.0),
        ("silent parity", 220.0, 0.9),
        ("parity of each record", 270.0, 1.0),
        ("checksum of two bits", 310.0, 0.45),
        ("sealed record", 140.0, 1.0),
        ("fields that must agree", 180.0, 1.0),
        ("masking bits", 160.0, 1.0),
        ("separate causes", 130.0, 1.0),
        ("overlapping causes", 190.0, 0.95),
        ("threshold", 60.0, 1.0),
        ("sum", 240.0, 0.9),
        ("any few of many", 200.0, 1.0),
        ("many local minima", 270.0, 0.8),
        ("derailed stream", 340.0, 0.6),
    ];
    for (name, budget, share) in goals {
        let (runs, at_best) = score(name, Effort::Normal, TRIALS);
        assert!(
            runs <= budget && at_best >= share,
            "{name}: {runs} runs, {at_best} at best"
        );
    }
}

/// Changes can only go four at a time here, and normal effort often stops one or two such steps short.
#[test]
fn a_checksum_of_two_bits_leaves_at_most_eight_spare_changes_and_each_is_needed() {
    for seed in 0..TRIALS {
        let target = family("checksum of two bits")(File::new(seed));
        let search = Search::new(target.changes, &settings(Strategy::Auto, seed));
        let progress = drive(search, 1, &target.run).progress;
        assert!(progress.best.len() <= target.fewest + 8, "seed {seed}");
        // It must not call a local minimum the minimum.
        assert_eq!(progress.stop_reason, Some(StopReason::EachNeeded));
        for change in progress.best.iter() {
            let rest = progress.best.without(&Mask::from(change..change + 1));
            assert_ne!((target.run)(&rest), crash("planted"), "seed {seed}");
        }
    }
}

#[test]
fn thorough_effort_escapes_the_minima_that_normal_effort_may_not() {
    for name in [
        "sum",
        "many local minima",
        "derailed stream",
        "checksum of two bits",
    ] {
        let (runs, at_best) = score(name, Effort::Thorough, 8);
        assert!(
            runs <= 6000.0 && at_best == 1.0,
            "{name}: {runs} runs, {at_best} at best"
        );
    }
}

#[test]
fn the_smaller_of_two_causes_is_the_result_and_the_other_is_reported() {
    let small = Mask::from_iter([30, 870]);
    for large in [
        Mask::from(5..17),
        Mask::from(400..412),
        Mask::from(900..912),
    ] {
        let trial = drive(auto(1000, 1), 1, |mask| {
            crash_if(small.is_subset(mask) || large.is_subset(mask))
        });
        assert!(trial.executions() <= 90.0);
        assert_eq!(trial.progress.best, small);
        assert_eq!(trial.progress.causes, [large]);
    }
    assert_eq!(find(1000, &small, 1).progress.causes, []);
}

#[test]
fn each_survivor_is_run_alone_and_what_happens_is_recorded() {
    let needed = Mask::from_iter([10, 90, 170]);
    let trial = drive(auto(200, 1), 1, |mask| {
        match [10, 90, 170].map(|change| mask.contains(change)) {
            [true, true, true] => crash("planted"),
            [true, false, true] => Ending::Timeout,
            [true, true, false] => crash("other"),
            _ => CLEAN,
        }
    });
    let other = Outcome::OtherCrash {
        hash: "other".into(),
    };
    let expected = [
        (10, Outcome::CleanExit { code: 0 }),
        (90, Outcome::Timeout),
        (170, other),
    ];
    let expected = expected.map(|(change, without)| (Mask::from_iter([change]), without));
    assert_eq!(trial.progress.survivors, expected);
    assert!(
        expected
            .iter()
            .all(|(change, _)| trial.runs.contains(&needed.without(change)))
    );
    assert_eq!(trial.progress.stop_reason, Some(StopReason::EachNeeded));
    assert_eq!(trial.progress.best, needed);
    assert_eq!(
        trial.progress.other_crashes["other"],
        Mask::from_iter([10, 90])
    );
}

#[test]
fn a_miss_that_is_a_timeout_is_provoked_less_often() {
    let needed = scattered(2000, 6, 1);
    let misses = |miss: Ending| {
        let target = |mask: &Mask| {
            if needed.is_subset(mask) {
                crash("planted")
            } else {
                miss.clone()
            }
        };
        let trial = drive(auto(2000, 1), 1, target);
        assert_eq!(trial.progress.best, needed);
        trial
            .runs
            .iter()
            .filter(|mask| !needed.is_subset(mask))
            .count()
    };
    assert!(misses(Ending::Timeout) < misses(CLEAN));
}

#[test]
fn thorough_effort_does_not_sit_through_hundreds_of_timeouts() {
    let needed = Mask::from_iter([100, 400]);
    let target = |mask: &Mask| {
        let disagree = |first: u32| mask.contains(first) != mask.contains(first + 150);
        match [20, 130, 300].into_iter().any(disagree) {
            true => Ending::Timeout,
            false => crash_if(needed.is_subset(mask)),
        }
    };
    let mut settings = settings(Strategy::Auto, 1);
    settings.effort = Effort::Thorough;
    let trial = drive(Search::new(spread(600), &settings), 1, target);
    assert_eq!(trial.progress.best, needed);
    let timeouts = trial
        .runs
        .iter()
        .filter(|mask| target(mask) == Ending::Timeout)
        .count();
    assert!(timeouts < 100, "{timeouts}");
}

#[test]
fn the_belief_is_honest_and_narrows_to_the_result() {
    let (mut covered, mut foreseen) = (Vec::new(), Vec::new());
    for seed in 0..60 {
        let size = [1, 2, 3, 5, 8, 13, 21, 34][seed as usize % 8];
        let needed = scattered(3000, size, seed);
        let trial = find(3000, &needed, seed);
        let mut own = Vec::new();
        for finding in &trial.findings {
            let Finding::Belief { belief } = finding else {
                continue;
            };
            assert!(finding.fits(3000) && belief.needed.is_subset(&needed));
            assert!(belief.low as f32 <= belief.mean && belief.mean <= belief.high as f32);
            own.push(f64::from((belief.low..=belief.high).contains(&size)));
            for region in &belief.regions {
                let holds = !needed
                    .intersection(&(region.start..region.end).into())
                    .is_empty();
                foreseen.push((f64::from(region.chance), f64::from(holds)));
            }
        }
        covered.push(mean(own));
        let last = trial.progress.belief.unwrap();
        assert_eq!(
            (last.low, last.high, last.needed, last.regions),
            (size, size, needed, vec![])
        );
    }
    let covered = mean(covered);
    assert!((0.85..0.99).contains(&covered), "{covered}");
    for chances in [0.0..0.3, 0.3..0.7, 0.7..1.1] {
        let alike = foreseen
            .iter()
            .filter(|(chance, _)| chances.contains(chance));
        let error = mean(alike.map(|(chance, held)| chance - held));
        assert!(error.abs() < 0.1, "{chances:?}: {error}");
    }
}

#[test]
fn findings_stay_small_among_a_million_changes() {
    let trial = find(1_000_000, &scattered(1_000_000, 20, 1), 1);
    let lengths = trial
        .findings
        .iter()
        .map(|finding| serde_json::to_vec(finding).unwrap().len());
    assert!(lengths.max().unwrap() < 1200);
}

#[test]
fn a_search_that_is_stopped_again_and_again_loses_little() {
    let needed = scattered(1383, 49, 1);
    let target = |mask: &Mask| crash_if(needed.is_subset(mask));
    let mut limited = settings(Strategy::Auto, 1);
    limited.max_runs = Some(100);
    let mut trial = drive(Search::new(spread(1383), &limited), 1, target);
    let mut runs = trial.executions();
    while trial.progress.stop_reason == Some(StopReason::MaxRuns) {
        assert_eq!(trial.executions(), 100.0);
        assert!(needed.is_subset(&trial.progress.best) && runs < 500.0);
        trial = resume(spread(1383), &limited, trial.progress, target);
        runs += trial.executions();
    }
    assert_eq!(trial.progress.best, needed);
    assert_eq!(trial.progress.survivors.len(), 49);
}

#[test]
fn two_jobs_take_much_fewer_rounds() {
    for name in ["scattered", "fields", "sum", "parity"] {
        let total = |jobs| {
            mean((0..10).map(|seed| {
                let target = family(name)(File::new(seed));
                let search = Search::new(target.changes, &settings(Strategy::Auto, seed));
                f64::from(rounds(search, jobs, target.run))
            }))
        };
        let speed_up = total(1) / total(2);
        assert!(speed_up >= 1.4, "{name}: {speed_up}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 72, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn jobs_do_not_change_the_findings(kind in 0..FAMILIES.len(), jobs in 2..7u32, seed: u64) {
        let target = FAMILIES[kind].1(File::new(seed));
        let findings = |jobs| {
            let search = Search::new(target.changes.clone(), &settings(Strategy::Auto, seed));
            drive(search, jobs, &target.run).findings
        };
        prop_assert_eq!(findings(jobs), findings(1));
    }

    #[test]
    fn a_plain_target_never_sees_a_miss_twice(count in 1..300u32, share in 0.0..1.0f64, seed: u64) {
        let needed = scattered(count, 1 + (share.powi(3) * f64::from(count)) as u32, seed);
        let trial = find(count, &needed, seed);
        prop_assert_eq!(&trial.progress.best, &needed);
        let mut seen = HashSet::new();
        prop_assert!(trial.runs.iter().all(|mask| seen.insert(mask) || needed.is_subset(mask)));
    }

    /// No assumption of the search holds for a target that is a table of random answers.
    #[test]
    fn whatever_the_target_the_result_hits_and_needs_each_survivor(
        answers in proptest::collection::vec(0..5u8, 256),
        thorough: bool,
        seed: u64,
    ) {
        let target = |mask: &Mask| match mask.iter().map(|change| 1 << change).sum::<usize>() {
            0 => CLEAN,
            255 => crash("planted"),
            row => [crash("planted"), crash("other"), CLEAN, Ending::Exit { code: 1 }, Ending::Timeout][usize::from(answers[row])].clone(),
        };
        let mut settings = settings(Strategy::Auto, seed);
        settings.effort = if thorough { Effort::Thorough } else { Effort::Normal };
        let progress = drive(Search::new(spread(8), &settings), 1, target).progress;
        prop_assert_eq!(target(&progress.best), crash("planted"));
        prop_assert_eq!(&progress.hashes, &["planted"]);
        prop_assert_eq!(progress.survivors.len() as u32, progress.best.len());
        for (change, without) in progress.survivors {
            prop_assert!(!without.is_hit());
            prop_assert_eq!(without, Outcome::of(target(&progress.best.without(&change)), &progress.hashes));
        }
    }
}
