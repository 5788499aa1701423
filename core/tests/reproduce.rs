//! The policy for whether a file gives a crash, on simulated targets.

use std::cell::Cell;
use std::convert::Infallible;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use unflip_core::changes::Override;
use unflip_core::class::Steering;
use unflip_core::class::steering::{self, SurvivingByte};
use unflip_core::reproduce::reliable::{self, Judge, Measured};
use unflip_core::reproduce::{CONFIDENCE, RUNS_WITHOUT_CRASH, Rate, Referee, Reproduction};
use unflip_core::{Ending, Mask};

fn rate(hits: u32, runs: u32) -> Rate {
    Rate { hits, runs }
}

fn ending(crashes: bool) -> Result<Ending, Infallible> {
    Ok(match crashes {
        true => Ending::Crash { hash: "a".into() },
        false => Ending::Exit { code: 0 },
    })
}

#[test]
fn a_well_measured_rate_needs_what_equation_17_says_and_a_vague_one_more() {
    let runs = |hits, runs| rate(hits, runs).runs_to_clear(0.999);
    // ln 0.001 / ln 0.9 is 65.6, and after one hit n misses have the chance 2 / (n+1)(n+2).
    assert_eq!((runs(100_000, 1_000_000), runs(1, 1)), (66, 44));
    assert!(runs(1, 10) > 300);
}

#[test]
fn a_file_of_unknown_rate_is_run_often_enough_for_one_crash_in_five() {
    assert!(0.8_f64.powi(RUNS_WITHOUT_CRASH as i32) <= 1.0 - CONFIDENCE);
    assert_eq!(rate(0, 0).patience(), RUNS_WITHOUT_CRASH);
    assert_eq!(rate(500, 500).patience(), RUNS_WITHOUT_CRASH);
    assert!(rate(5, 150).patience() > 200);
}

#[test]
fn the_referee_runs_a_stable_crash_once_and_a_harmless_file_as_the_search_would() {
    for (crashes, expected) in [(true, 1), (false, RUNS_WITHOUT_CRASH)] {
        let runs = Cell::new(0);
        let run = |_: &[u8]| {
            runs.set(runs.get() + 1);
            ending(crashes)
        };
        let mut referee = Referee::new(run, b"crash");
        assert_eq!(referee.crash_file_crashes(), Ok(crashes));
        assert_eq!(referee.crash_file_crashes(), Ok(crashes));
        assert_eq!(runs.get(), expected);
    }
}

#[test]
fn the_referee_finds_a_flaky_crash_in_another_file_and_never_in_a_harmless_one() {
    let mut found = 0;
    for seed in 0..200 {
        let mut dice = ChaCha8Rng::seed_from_u64(seed);
        let run = |file: &[u8]| ending(file != b"harmless" && dice.random_bool(0.25));
        let mut referee = Referee::new(run, b"crash");
        found += u32::from(referee.test(b"repacked", 3) == Ok(Reproduction::SameCrash));
        assert_eq!(referee.test(b"harmless", 3), Ok(Reproduction::Other));
    }
    assert!(found >= 180, "{found}");
}

/// Change 0 is needed. Without `helpers` as well, the crash comes on three runs in ten.
struct Rarer {
    helpers: Mask,
    dice: ChaCha8Rng,
    runs_left: u32,
}

impl Judge for Rarer {
    type Error = Infallible;

    fn hits(&mut self, mask: &Mask) -> Result<bool, Infallible> {
        self.runs_left -= 1;
        let is_helped = self.helpers.without(mask).is_empty();
        Ok(mask.contains(0) && (is_helped || self.dice.random_bool(0.3)))
    }

    fn has_room(&self) -> bool {
        self.runs_left > 0
    }
}

fn reliable_file(helpers: &[u32], crash_file: Rate, runs_left: u32) -> Option<Measured> {
    let mut judge = Rarer {
        helpers: helpers.iter().copied().collect(),
        dice: ChaCha8Rng::seed_from_u64(1),
        runs_left,
    };
    let measured = |mask, rate| Measured { mask, rate };
    let result = measured(Mask::full(1), rate(30, 100));
    let Ok(found) = reliable::find(
        &mut judge,
        &mut measured(Mask::full(64), crash_file),
        &result,
    );
    found
}

#[test]
fn a_reliable_file_keeps_just_the_changes_that_make_the_crash_likely() {
    let found = reliable_file(&[9, 40], rate(2, 2), u32::MAX).unwrap();
    assert_eq!(Vec::from_iter(found.mask.iter()), [0, 9, 40]);
    assert_eq!(found.rate.misses(), 0);
}

#[test]
fn there_is_no_reliable_file_if_the_crash_file_was_only_lucky_or_the_runs_are_spent() {
    assert!(reliable_file(&[64], rate(2, 2), u32::MAX).is_none());
    assert!(reliable_file(&[9], rate(2, 2), 110).is_none());
}

#[test]
fn an_address_is_steered_only_if_it_follows_the_byte_every_time() {
    let byte = SurvivingByte {
        member: None,
        result_offset: 3,
        now: Override {
            result_offset: 3,
            value: 0x40,
        },
        seed: Some(0x41),
    };
    let own = 0x40 << 20;
    let test = |address: &mut dyn FnMut(u8) -> u64| {
        let run = |edits: &[Override]| {
            Ok::<_, Infallible>(Some(address(edits.first().map_or(0x40, |it| it.value))))
        };
        steering::test(own, std::slice::from_ref(&byte), &|| true, run).unwrap()
    };
    let moved = test(&mut |value| u64::from(value) << 20);
    assert!(matches!(moved, Some(Steering::Moved { value: 0x42, .. })));
    assert_eq!(
        test(&mut |_| own),
        Some(Steering::Fixed { tries: 2, hits: 2 })
    );
    let mut wandering = own;
    let mut wander = |_| {
        wandering += 4096;
        wandering
    };
    assert_eq!(test(&mut wander), Some(Steering::Unstable));
}
