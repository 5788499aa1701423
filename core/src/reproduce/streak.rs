//! When to check that the target still works. One that has lost its database or its licence server
//! rejects every file alike, and a search would take each of those runs for a miss.

use crate::Ending;

/// The length of the first streak that is checked. It doubles with each check, up to the longest.
const FIRST_LIMIT: u32 = 16;
const LONGEST: u32 = 256;

/// The latest misses in a row that all ended in one way.
#[derive(Default)]
pub struct MissStreak {
    ending: Option<Ending>,
    length: u32,
    checks: u32,
}

impl MissStreak {
    /// Takes in a run, and returns whether the crash file should now be run as a control.
    pub fn add(&mut self, ending: &Ending, is_hit: bool) -> bool {
        if is_hit || self.ending.as_ref() != Some(ending) {
            (self.ending, self.length) = (Some(ending.clone()), 0);
        }
        self.length += u32::from(!is_hit);
        let is_due = self.length >= FIRST_LIMIT << self.checks;
        if is_due {
            self.length = 0;
            self.checks += u32::from(FIRST_LIMIT << self.checks < LONGEST);
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_become_rarer_but_never_stop() {
        let (mut streak, rejected) = (MissStreak::default(), Ending::Exit { code: 1 });
        let due = Vec::from_iter((1..1100).filter(|_| streak.add(&rejected, false)));
        assert_eq!(due, [16, 48, 112, 240, 496, 752, 1008]);
    }

    #[test]
    fn a_hit_or_another_ending_shows_that_the_target_works() {
        let mut streak = MissStreak::default();
        assert!((0..200).all(|run| !streak.add(&Ending::Exit { code: run / 15 }, false)));
        let mut streak = MissStreak::default();
        assert!((0..200).all(|run| !streak.add(&Ending::Exit { code: 3 }, run % 15 == 0)));
    }
}
