//! The arithmetic of CMU/SEI-2012-TN-012, section 2.
//!
//! `distance` is the note's N, the changes still in the file; `needed` is its M, the guess at how
//! many of them the crash needs; `kept` is its n, the size of a candidate.

use statrs::function::gamma::ln_gamma;

/// Equation 7: the chance that `kept` changes drawn from `distance` include all `needed` ones.
pub fn hit_chance(distance: u32, needed: u32, kept: u32) -> f64 {
    if kept < needed || kept > distance {
        return 0.0;
    }
    let ln_factorial = |value: u32| ln_gamma(f64::from(value) + 1.0);
    let ln_falling = |value: u32| ln_factorial(value) - ln_factorial(value - needed);
    (ln_falling(kept) - ln_falling(distance)).exp()
}

/// Equations 9 to 13: how many changes to revert for the largest expected reduction. Divided by
/// `distance`, this is the note's discard chance.
///
/// Reverting one more multiplies the expected reduction by (r+1)(N-M-r) / (r(N-r)), which stays at
/// or above 1 while r+1 <= (N+1)/(M+1). So no scan is needed, and no rounding can break a tie.
pub fn changes_to_revert(distance: u32, needed: u32) -> u32 {
    let best = (u64::from(distance) + 1) / (u64::from(needed) + 1);
    (best as u32).min(distance.saturating_sub(needed)).max(1)
}

/// Equation 17, rounded up: how many misses in a row refute `hit_chance` with `confidence`.
pub fn allowed_misses(hit_chance: f64, confidence: f64) -> u32 {
    // Hosts differ in a logarithm's last digit, which must not tip a whole quotient over.
    const ROUNDING_SLACK: f64 = 1e-7;
    let misses = (-confidence).ln_1p() / (-hit_chance.min(1.0)).ln_1p();
    ((misses - ROUNDING_SLACK).ceil() as u32).max(1)
}
