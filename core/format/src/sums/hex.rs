//! Proposes sums of the bytes that a line of hex digits spells, as Intel HEX has.

use super::pattern::{FrameEdge, Pattern, SumFrame};
use crate::checksum::Checksum;
use crate::field::Sum;
use crate::layout::cost;
use unflip_core::number::{Encoding, Width};

/// How many characters may come before the digits, and how many bytes the sum may then leave out.
const MOST_SKIPPED: usize = 4;

/// The patterns that may hold in `line`, each with the bits that it takes to name it.
pub fn patterns(bytes: &[u8], line: &SumFrame) -> Vec<(f64, Pattern)> {
    let text = bytes[line.range.clone()].trim_ascii_end();
    let digits = text.iter().rev().take_while(|it| it.is_ascii_hexdigit());
    let (prefix, mut found) = (text.len() - digits.count() / 2 * 2, Vec::new());
    let is_hex = (12..2048).contains(&text.len()) && prefix <= MOST_SKIPPED;
    for checksum in Checksum::all().filter(|_| is_hex) {
        let encoding = Encoding::digits(16, Width::ZerosBefore(checksum.bits() as u8 / 4));
        let mut sum = Sum::plain(checksum, encoding);
        sum.is_of_hex = true;
        let place = (
            FrameEdge::End,
            text.len() as isize - line.range.len() as isize,
        );
        for skipped in 0..=MOST_SKIPPED {
            let start = (FrameEdge::Start, (prefix + 2 * skipped) as isize);
            let range = [start, (FrameEdge::SumStart, 0)];
            let cost = checksum.cost() + cost(skipped);
            found.push((cost, Pattern { sum, place, range }));
        }
    }
    found
}
