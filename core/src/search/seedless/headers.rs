//! Whether a length leads to a header like its own, which needs no byte to have been blanked.

use std::ops::Range;

use super::editor::BestFile;
use crate::number::Encoding;

/// How many bytes before a length, and after it, are compared.
const BEFORE: usize = 3;
const AFTER: usize = 5;
/// How far from the end of what a length measures the next length may stand.
const GAPS: Range<isize> = -8..17;
/// How many places on each side show how alike the bytes are by chance.
const CONTROLS: usize = 64;
/// By what factor a byte that differs speaks for two headers being alike.
const UNLIKE: f64 = 0.6;
/// Headers that are less alike than this are not looked at further.
const LEAST_LIKENESS: f64 = 6.0;

pub(super) struct Headers {
    /// What the crash file has at each offset of the best file. Blanking would make all headers alike.
    original: Vec<u8>,
    /// By what factor it speaks for two headers being alike that both have this byte in one place.
    rarity: [f64; 256],
}

/// The offset of a number that stays the same when its value takes more bytes.
pub(super) fn anchor(encoding: Encoding, at: &Range<usize>) -> usize {
    match encoding {
        Encoding::Big(_) => at.end - 1,
        _ => at.start,
    }
}

impl Headers {
    pub fn new(crash_file: &[u8], file: &BestFile) -> Self {
        let mut counts = [1.0; 256];
        let original = Vec::from_iter(file.places.iter().map(|&it| crash_file[it as usize]));
        let sample = original.iter().step_by(original.len() / 65_536 + 1);
        sample.for_each(|&byte| counts[usize::from(byte)] += 1.0);
        let total: f64 = counts.iter().sum();
        let rarity = counts.map(|count| (0.5 + 0.5 * total / count).min(30.0));
        Self { original, rarity }
    }

    pub fn rarity_of_zero(&self) -> f64 {
        self.rarity[0]
    }

    /// By what factor the bytes where the number `at` leads speak for its being a length, and how far
    /// on the next length then stands.
    pub fn weigh(
        &self,
        file: &BestFile,
        encoding: Encoding,
        at: &Range<usize>,
        value: usize,
    ) -> (f64, Option<usize>) {
        let own = anchor(encoding, at);
        let read = |at: usize| encoding.read(file.bytes.get(at..)?);
        let after = |anchor: usize| match encoding {
            Encoding::Big(_) | Encoding::Little(_) => anchor + 1,
            _ => anchor + read(anchor).map_or(1, |(_, width)| width),
        };
        let around = |anchor: usize| -> [Option<u8>; BEFORE + AFTER] {
            let next = after(anchor);
            std::array::from_fn(|index| {
                let at = match index.checked_sub(BEFORE) {
                    Some(on) => next + on,
                    None => anchor.wrapping_sub(index + 1),
                };
                self.original.get(at).copied()
            })
        };
        let (own_after, own_bytes) = (after(own), around(own));
        let if_alike = own_bytes.map(|it| it.map_or(UNLIKE, |it| self.rarity[usize::from(it)]));
        let likeness = |other: usize| {
            let bytes = around(other);
            let factor =
                |at: usize| [UNLIKE, if_alike[at]][usize::from(bytes[at] == own_bytes[at])];
            (0..BEFORE + AFTER).map(factor).product::<f64>()
        };
        let reach = own_after.max(at.end) + value;
        let share = |gap: isize| match gap {
            0..=2 | 4 => 0.12,
            -4..=8 => 0.04,
            _ => 0.015,
        };
        let others = GAPS.filter_map(|gap| Some((gap, reach.checked_add_signed(gap)?)));
        let others = others.filter(|&(_, other)| at.end < other && other < file.bytes.len());
        let weighed = others.map(|(gap, other)| (share(gap) * likeness(other), gap, other));
        let best = weighed.max_by(|one, other| one.0.total_cmp(&other.0));
        let Some((weight, gap, next)) = best.filter(|it| it.0 > LEAST_LIKENESS * share(it.1))
        else {
            return (0.4, None);
        };

        // Data that repeats is alike in many places, which the places around this one show.
        let controls = next.saturating_sub(CONTROLS)..next + CONTROLS;
        let controls = controls.filter(|&it| it != own && it != next);
        let usual = controls.map(likeness).sum::<f64>() / (2 * CONTROLS) as f64;
        let usual = usual.max(1.0).max(weight / share(gap) / 2000.0);
        // A third header at the same distance has no gap to be chosen.
        let start = next - (own - at.start).min(next);
        let third = read(start).and_then(|(value, width)| {
            (start + width)
                .checked_add(value.try_into().ok()?)?
                .checked_add_signed(gap)
        });
        let third = third.filter(|&it| next < it && it < file.bytes.len());
        let again = third.map_or(1.0, |it| (0.3 * likeness(it) / usual).clamp(0.7, 30.0));
        let factor = 0.4 + weight / usual * again;
        (factor, (factor > 2.0).then_some(next - own))
    }
}
