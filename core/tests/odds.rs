//! The note's formulas against published values and exact arithmetic.

use num_bigint::BigUint;
use unflip_core::search::odds::{allowed_misses, changes_to_revert, hit_chance};

/// `top` times each of the `count - 1` numbers below it.
fn falling(top: u32, count: u32) -> BigUint {
    (0..count).map(|step| BigUint::from(top - step)).product()
}

#[test]
fn four_aces_in_five_cards_match_bff() {
    let chance = hit_chance(52, 4, 5);
    assert!((chance * 54145.0 - 1.0).abs() < 1e-10);
    assert_eq!(allowed_misses(chance, 0.5), 37531);
}

#[test]
fn the_first_ten_guesses_of_figure_1_take_about_135_tries() {
    let misses = |guess| {
        let kept = 1383 - changes_to_revert(1383, guess);
        allowed_misses(hit_chance(1383, guess, kept), 0.999)
    };
    let total: u32 = (1..=10).map(misses).sum();
    assert!((133..=137).contains(&total), "{total}");
}

#[test]
fn the_closed_form_maximizes_the_exact_expected_reduction() {
    for distance in 2..120 {
        for needed in 1..distance {
            // Equation 13 without its constant denominator.
            let gain = |reverted: u32| falling(distance - reverted, needed) * reverted;
            let best = (1..=distance - needed).map(gain).max().unwrap();
            assert_eq!(
                gain(changes_to_revert(distance, needed)),
                best,
                "{distance} {needed}"
            );
        }
    }
}

#[test]
fn log_gamma_agrees_with_exact_arithmetic_up_to_a_million_changes() {
    const SCALE: u64 = 1 << 60;
    for (distance, needed) in [(2, 1), (52, 4), (1383, 49), (40_000, 700), (1_000_000, 20)] {
        let kept = distance - changes_to_revert(distance, needed);
        let scaled = falling(kept, needed) * SCALE / falling(distance, needed);
        let exact = u64::try_from(scaled).unwrap() as f64 / SCALE as f64;
        let error = hit_chance(distance, needed, kept) / exact - 1.0;
        assert!(error.abs() < 1e-7, "{distance} {needed}: {error}");
    }
}

#[test]
fn a_draw_smaller_than_the_need_never_hits() {
    assert_eq!(hit_chance(10, 4, 3), 0.0);
}

#[test]
fn allowed_misses_round_up_but_not_past_a_whole_number() {
    assert_eq!(allowed_misses(0.5, 0.999), 10);
    assert_eq!(allowed_misses(0.5, 0.875), 3);
    assert_eq!(allowed_misses(1.0, 0.999), 1);
}
