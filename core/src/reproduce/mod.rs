//! The one policy for "does this file give the crash, and how often".
//!
//! One hit proves that a file can crash. Misses only make it unlikely, and how many of them that
//! takes depends on what is known:
//!
//! | What is known | Runs without a hit before the answer is no |
//! |---|---|
//! | Nothing | [`RUNS_WITHOUT_CRASH`] |
//! | The rate of a file like it | [`Rate::runs_to_clear`] |
//! | The file's own rate, and a wrong no would lose work | [`Rate::patience`], the larger of the two |

mod rate;
mod referee;
pub mod reliable;
mod sample;
mod streak;

pub use rate::Rate;
pub use referee::{Referee, Reproduction};
pub use sample::Sample;
pub use streak::MissStreak;

/// The confidence of a "no" for which the user has not named one.
pub const CONFIDENCE: f64 = 0.999;

/// At [`CONFIDENCE`], this many misses rule out a crash that comes on one run in five.
pub const RUNS_WITHOUT_CRASH: u32 = 32;
/// Timeouts are slow, so fewer of them settle that a file does not crash.
pub const TIMEOUTS_WITHOUT_CRASH: u32 = 3;

/// A crash is not taken to be stable on fewer hits than this.
pub const STABLE_HITS: u32 = 13;

/// How many observations make a first estimate of a flaky crash's rate.
pub const FIRST_ESTIMATE: u32 = 5;

/// No file is run more often than this to rule out its crash.
pub const MOST_RUNS: u32 = 20_000;
