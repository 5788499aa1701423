//! The history of a session's best mask, stored as differences so that it is no larger than the
//! journal.

use crate::Mask;

pub(super) struct Bests(Vec<Best>);

struct Best {
    /// The number of tries that led to it.
    tries: u32,
    mask: Mask,
    /// Whether `mask` is only its difference from the one before.
    is_relative: bool,
}

impl Bests {
    pub fn new(start: Mask) -> Self {
        let mut bests = Self(Vec::new());
        bests.push(0, start, false);
        bests
    }

    pub fn push(&mut self, tries: u32, mask: Mask, is_relative: bool) {
        self.0.push(Best {
            tries,
            mask,
            is_relative,
        });
    }

    pub fn count(&self) -> u32 {
        self.0.len() as u32
    }

    /// The best mask after this many tries.
    pub fn at(&self, tries: u32) -> Mask {
        let known = &self.0[..self.0.partition_point(|it| it.tries <= tries)];
        let whole = known.iter().rposition(|it| !it.is_relative);
        combine(&known[whole.expect("the first best precedes every try")..])
    }
}

/// Combines the masks as a balanced tree. One at a time, each small difference would sweep the
/// whole mask.
fn combine(bests: &[Best]) -> Mask {
    if let [only] = bests {
        return only.mask.clone();
    }
    let (earlier, later) = bests.split_at(bests.len() / 2);
    combine(earlier).symmetric_difference(&combine(later))
}
