//! Searches a line of hex digits for a sum of the bytes that they spell, as Intel HEX has.

use super::pattern::{Frame, Mark, Pattern};
use crate::checksum::Checksum;
use crate::field::Sum;
use crate::layout::cost;
use unflip_core::number::{Encoding, Width};

/// How many characters may come before the digits, and how many bytes the sum may then leave out.
const MOST_PREFIX: usize = 4;
const MOST_SKIPPED: usize = 4;
const SIZES: std::ops::Range<usize> = 8..2048;

/// The patterns that hold in `line`, each with the bits that it takes to name it.
pub fn patterns(bytes: &[u8], line: &Frame) -> Vec<(f64, Pattern)> {
    let whole = &bytes[line.range.clone()];
    let text = whole.trim_ascii_end();
    let digits = text
        .iter()
        .rev()
        .take_while(|it| it.is_ascii_hexdigit())
        .count()
        / 2
        * 2;
    let (prefix, mut found) = (text.len() - digits, Vec::new());
    if !SIZES.contains(&digits) || prefix > MOST_PREFIX {
        return found;
    }
    for checksum in Checksum::all() {
        let width = checksum.bits() as usize / 4;
        let encoding = Encoding::digits(16, Width::ZerosBefore(width as u8));
        let sum = Sum {
            is_of_hex: true,
            ..Sum::plain(checksum, encoding)
        };
        let (data, stored) = text[prefix..].split_at(digits - width);
        for skipped in (0..=MOST_SKIPPED).filter(|skipped| 2 * skipped + width < data.len()) {
            let value = sum.of(&data[2 * skipped..], 0, None);
            if encoding.read(stored) == Some((value.into(), width)) {
                let pattern = Pattern {
                    sum,
                    place: Mark::BeforeEnd(whole.len() - text.len()),
                    start: Mark::FromStart((prefix + 2 * skipped) as isize),
                    end: Mark::BeforeSum(0),
                };
                found.push((checksum.cost() + cost(skipped), pattern));
            }
        }
    }
    found
}
