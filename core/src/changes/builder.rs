//! Compares files to make a change list.

use super::align::{self, Shift};
use super::{
    ChangeError, ChangeList, Edit, Grain, MAX_EDITS, MAX_LENGTH, Toward, Unit, lines, text,
};

/// Files of one length are aligned only if that leaves this many times fewer bits to revert.
const FAR_SHORTER: u64 = 4;
/// A text with more lines than this is shrunk as plain bytes.
const MOST_LINES_TO_MARK: usize = 100_000;

/// Makes one list from one or more pairs of byte strings, as if they were joined end to end.
pub struct Builder {
    list: ChangeList,
    crash_length: u32,
    columns: u32,
    /// The flipped bits, changed lines and runs of bytes so far, which [`MAX_EDITS`] limits.
    weight: u32,
}

impl Builder {
    pub fn new(unit: Unit, toward: Toward) -> Self {
        let unit = match (toward, unit) {
            (Toward::Empty | Toward::EmptyThenFill(_), Unit::Bit) => Unit::Byte,
            _ => unit,
        };
        Self {
            list: ChangeList {
                unit,
                toward,
                edits: Vec::new(),
                seed_length: 0,
                only_flips: true,
                keeps_length: true,
                outline: None,
                contents: None,
            },
            crash_length: 0,
            columns: 0,
            weight: 0,
        }
    }

    /// Adds the changes between `seed` and `crash`.
    pub fn add(&mut self, seed: &[u8], crash: &[u8]) -> Result<(), ChangeError> {
        if seed.len().max(crash.len()) > MAX_LENGTH as usize {
            return Err(ChangeError::TooLong);
        }
        match (self.list.toward, self.list.unit) {
            (Toward::Empty | Toward::EmptyThenFill(_), _) if seed.is_empty() => {
                self.add_inserted(crash)
            }
            (Toward::Fill(_), Unit::Line) => {
                lines::pair(self, seed, crash, text::terminator(crash))
            }
            (Toward::Fill(_), _) if seed.len() == crash.len() => self.add_shifted(seed, crash, &[]),
            (_, Unit::Line) => lines::compare(self, seed, crash),
            _ => self.add_shifted(seed, crash, &useful_shifts(seed, crash)),
        }
    }

    pub fn finish(mut self) -> Result<ChangeList, ChangeError> {
        if self.list.edits.is_empty() {
            return Err(ChangeError::Identical);
        }
        self.list.edits.shrink_to_fit();
        Ok(self.list)
    }

    /// Adds `crash` as inserted bytes. Text gets an edit for each line, so that whole lines are
    /// tried first.
    fn add_inserted(&mut self, crash: &[u8]) -> Result<(), ChangeError> {
        let mut lines = text::lines(crash, text::terminator(crash));
        let is_short_text = text::is_text(crash) && lines.clone().nth(MOST_LINES_TO_MARK).is_none();
        if self.list.unit == Unit::Line || is_short_text {
            lines.try_for_each(|line| self.replace(0, line.len()))
        } else {
            self.replace(0, crash.len())
        }
    }

    pub(super) fn add_shifted(
        &mut self,
        seed: &[u8],
        crash: &[u8],
        shifts: &[Shift],
    ) -> Result<(), ChangeError> {
        let stretches = || align::stretches(seed, crash, shifts);
        // Count the flips first, so that a pair with too many is refused before memory is allocated.
        let flips = stretches().map(|(old, new, _)| flipped_bits(old, new));
        if self.list.unit == Unit::Bit && flips.sum::<u64>() > MAX_EDITS.into() {
            return Err(ChangeError::TooMany);
        }
        for (old, new, shift) in stretches() {
            self.add_in_place(old, new)?;
            self.replace(shift.deleted, shift.inserted)?;
        }
        Ok(())
    }

    fn add_in_place(&mut self, mut old: &[u8], mut new: &[u8]) -> Result<(), ChangeError> {
        while !old.is_empty() {
            let same = align::common_prefix(old, new);
            self.skip(same)?;
            let rest = old[same..].iter().zip(&new[same..]);
            let mut flips = rest
                .map(|(old, new)| old ^ new)
                .take_while(|&bits| bits != 0);
            let changed = flips.clone().count();
            match self.list.unit {
                Unit::Bit => flips.try_for_each(|bits| self.flip(bits))?,
                _ => self.replace(changed, changed)?,
            }
            (old, new) = (&old[same + changed..], &new[same + changed..]);
        }
        Ok(())
    }

    /// Passes over bytes that both files have.
    pub(super) fn skip(&mut self, length: usize) -> Result<(), ChangeError> {
        self.advance(length, length)
    }

    pub(super) fn flip(&mut self, bits: u8) -> Result<(), ChangeError> {
        self.push(1, 1, Grain::Bits(bits))
    }

    /// Unless the unit is the line, `old` and `new` must be equal or one of them 0.
    pub(super) fn replace(&mut self, old: usize, new: usize) -> Result<(), ChangeError> {
        match self.list.unit {
            _ if (old, new) == (0, 0) => Ok(()),
            Unit::Line => self.push(old, new, Grain::Whole),
            _ => self.push(old, new, Grain::Bytes),
        }
    }

    fn push(&mut self, old: usize, new: usize, grain: Grain) -> Result<(), ChangeError> {
        let edit = Edit {
            column: self.columns,
            seed: self.list.seed_length,
            crash: self.crash_length,
            old: old as u32,
            new: new as u32,
            first: self.list.edits.last().map_or(0, |last| last.changes().end),
            grain,
        };
        self.advance(old, new)?;
        self.weight += match grain {
            Grain::Bits(bits) => bits.count_ones(),
            _ => 1,
        };
        if self.weight > MAX_EDITS {
            return Err(ChangeError::TooMany);
        }
        self.list.only_flips &= matches!(grain, Grain::Bits(_));
        self.list.keeps_length &= old == new;
        self.list.edits.push(edit);
        Ok(())
    }

    fn advance(&mut self, old: usize, new: usize) -> Result<(), ChangeError> {
        let room = |used: u32| (MAX_LENGTH - used) as usize;
        if old > room(self.list.seed_length) || new > room(self.crash_length) {
            return Err(ChangeError::TooLong);
        }
        self.list.seed_length += old as u32;
        self.crash_length += new as u32;
        self.columns += old.max(new) as u32;
        Ok(())
    }
}

/// The Hamming distance, over the length of the shorter string.
pub fn flipped_bits(old: &[u8], new: &[u8]) -> u64 {
    align::mismatches(old, new).bits
}

/// The alignment of two files, unless they are better compared in place.
fn useful_shifts(seed: &[u8], crash: &[u8]) -> Vec<Shift> {
    let shifts = align::shifts(seed, crash);
    if shifts.is_empty() || seed.len() != crash.len() {
        return shifts;
    }
    let bits = |(old, new, shift): (_, _, Shift)| {
        flipped_bits(old, new) + 8 * (shift.deleted + shift.inserted) as u64
    };
    let aligned: u64 = align::stretches(seed, crash, &shifts).map(bits).sum();
    if aligned * FAR_SHORTER <= flipped_bits(seed, crash) {
        shifts
    } else {
        Vec::new()
    }
}
