//! How one record leads to the next.

use std::ops::Range;

use crate::layout::cost;
use unflip_core::number::{Encoding, Width};

/// These read a small number alike.
pub const NARROW: [Encoding; 4] = {
    use Encoding::{Ber, Leb128, Little, Vlq};
    [Leb128, Little(1), Ber, Vlq]
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub encoding: Encoding,
    /// The bytes from one length field to the next that the length does not count. It is negative
    /// where a length counts itself.
    pub extra: isize,
    /// The length plus the second number is padded to a multiple of the first.
    pub padding: (usize, usize),
    /// Whether a key in the same encoding comes first. The low three bits of one in LEB128 say whether
    /// there is a length at all, as in protobuf.
    pub is_keyed: bool,
}

/// One record, as far as its length shows it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RecordSpan {
    /// Where the record before has led.
    pub at: usize,
    /// Empty in a record that has no length.
    pub length: Range<usize>,
    pub value: usize,
    pub padding: usize,
    pub next: usize,
}

impl Shape {
    pub fn keyed(encoding: Encoding) -> Self {
        let mut shape = Self::new(encoding, 0, (1, 0));
        shape.is_keyed = true;
        shape
    }

    pub fn new(encoding: Encoding, extra: isize, padding: (usize, usize)) -> Self {
        Self {
            encoding,
            extra,
            padding,
            is_keyed: false,
        }
    }

    /// Whether any byte passes for its length.
    pub fn is_narrow(&self) -> bool {
        !self.is_keyed && NARROW.contains(&self.encoding)
    }

    /// The bits that it takes to say which shape this is.
    pub fn cost(&self) -> f64 {
        let extra = match self.extra.unsigned_abs() {
            even @ (4 | 8 | 12 | 16) => 1 + even / 4,
            other => other,
        };
        let oddities = [self.padding.0 > 1, self.padding.1 > 0, self.is_keyed];
        let encoding = match self.encoding {
            Encoding::Little(3) | Encoding::Big(3) | Encoding::Vlq => 5.0,
            _ => 3.0,
        };
        encoding + cost(extra) + 4.0 * f64::from(oddities.map(u8::from).iter().sum::<u8>())
    }

    /// The first byte of each EBML number gives its width.
    pub fn encoding_at(&self, bytes: &[u8], at: usize) -> Encoding {
        let mut encoding = self.encoding;
        if let (Encoding::Ebml(width), Some(first)) = (&mut encoding, bytes.get(at)) {
            *width = first.leading_zeros().min(7) as u8 + 1;
        }
        encoding
    }

    /// The record at `at`, if its length fits into `bytes`. It may lead past their end.
    pub fn step(&self, bytes: &[u8], at: usize) -> Option<RecordSpan> {
        let read = |at: usize| {
            let (value, width) = self.encoding_at(bytes, at).read(bytes.get(at..)?)?;
            (value <= bytes.len() as u64).then_some((at..at + width, value as usize))
        };
        let (length, value) = match self.encoding {
            Encoding::Ebml(_) => {
                read(at + self.encoding_at(bytes, at).width().filter(|&it| it <= 4)?)?
            }
            _ if self.is_keyed => {
                let (key, width) = self.encoding.read(bytes.get(at..)?)?;
                let (after, mut varint) = (at + width, bytes[at + width..].iter().take(10));
                match key & 7 {
                    _ if !(8..8 << 10).contains(&key) => return None,
                    0 => (after..after, varint.position(|&byte| byte < 0x80)? + 1),
                    1 => (after..after, 8),
                    2 => read(after)?,
                    5 => (after..after, 4),
                    _ => return None,
                }
            }
            // The last digits of a number are no number of their own.
            Encoding::Digits(it) if it.width == Width::AsNeeded && at > 0 => {
                read(at).filter(|_| !bytes[at - 1].is_ascii_digit())?
            }
            _ => read(at)?,
        };
        let (block, phase) = self.padding;
        let padding = (value + phase).next_multiple_of(block) - (value + phase);
        Some(RecordSpan {
            next: length.end + value.checked_add_signed(self.extra)? + padding,
            at,
            length,
            value,
            padding,
        })
    }
}
