//! How one record leads to the next.

use std::ops::Range;

use crate::layout::cost;
use unflip_core::number::{Encoding, Width, spellings, starts_number};

/// How far a length in text may lie from the start of its record.
const TEXT_REACH: usize = 256;

/// Wider ones come first. Where two read alike, the wider has room for any value of the other.
pub const BINARY: [Encoding; 12] = [
    Encoding::Little(4),
    Encoding::Big(4),
    Encoding::Little(2),
    Encoding::Big(2),
    Encoding::Leb128,
    Encoding::Little(1),
    Encoding::Ber,
    Encoding::Vlq,
    Encoding::Little(8),
    Encoding::Big(8),
    Encoding::Little(3),
    Encoding::Big(3),
];

/// These read a small number alike.
pub const NARROW: [Encoding; 4] = [
    Encoding::Leb128,
    Encoding::Little(1),
    Encoding::Ber,
    Encoding::Vlq,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub seek: Seek,
    pub encoding: Encoding,
    /// How many bytes the length counts as one.
    pub unit: u8,
    pub second: Option<Second>,
    /// The bytes from one length field to the next that no length counts. It is negative where a
    /// length counts itself.
    pub extra: isize,
    pub padding: Padding,
}

/// Where the length field is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Seek {
    /// Where the last record leads.
    Here,
    /// At the first digit from there on.
    NextNumber,
    /// At the end of a line. What it counts starts on the next line.
    EndOfLine,
    /// The same, but what it counts starts after an empty line.
    InHeaders,
    /// After a key whose low three bits say whether there is a length at all, as in protobuf.
    AfterKey,
}

/// Another length in the same record, as of a value that follows a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Second {
    pub encoding: Encoding,
    /// The bytes before it that the first length does not count.
    pub gap: usize,
    /// Whether it follows what the first length counts, or else the first length itself.
    pub follows_body: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Padding {
    None,
    /// The length plus the second number is padded to a multiple of the first.
    Body(u16, u8),
    /// The whole record is.
    Record(u16),
}

/// One record, as far as its lengths show it.
#[derive(Clone, Debug)]
pub struct RecordSpan {
    /// Where the record before has led.
    pub at: usize,
    /// Empty in a record that has no length.
    pub length: Range<usize>,
    pub value: usize,
    pub second: Option<(Range<usize>, usize)>,
    pub padding: usize,
    pub next: usize,
}

impl Shape {
    pub fn plain(encoding: Encoding) -> Self {
        Self {
            seek: Seek::Here,
            encoding,
            unit: 1,
            second: None,
            extra: 0,
            padding: Padding::None,
        }
    }

    /// Whether any byte passes for its length.
    pub fn is_narrow(&self) -> bool {
        self.seek == Seek::Here && self.second.is_none() && NARROW.contains(&self.encoding)
    }

    /// The bits that it takes to say which shape this is.
    pub fn cost(&self) -> f64 {
        let second = |second: Second| 7.0 + cost(second.gap);
        let extra = match self.extra.unsigned_abs() {
            even @ (4 | 8 | 12 | 16) => 1 + even / 4,
            other => other,
        };
        let oddities = [
            self.padding != Padding::None,
            matches!(self.padding, Padding::Body(_, 1..)),
            self.unit > 1,
            self.seek != Seek::Here,
        ];
        let oddities = oddities.into_iter().filter(|&is_odd| is_odd).count();
        let encoding = match self.encoding {
            Encoding::Little(3) | Encoding::Big(3) | Encoding::Vlq => 5.0,
            Encoding::Digits(digits) if digits.radix != 10 => 4.0,
            _ => 3.0,
        };
        encoding + cost(extra) + 4.0 * oddities as f64 + self.second.map_or(0.0, second)
    }

    /// The record at `at`, if its lengths fit into `bytes`. It may lead a little past their end.
    pub fn step(&self, bytes: &[u8], at: usize) -> Option<RecordSpan> {
        let start = match self.seek {
            Seek::Here => at,
            Seek::AfterKey => return keyed(bytes, at),
            _ => self.find_number(bytes, at)?,
        };
        let read = |encoding: Encoding, at: usize| {
            let (value, width) = encoding.read(bytes.get(at..)?)?;
            (value <= bytes.len() as u64).then_some((at..at + width, value as usize))
        };
        let (length, value) = read(self.encoding, start)?;
        let mut value = value * usize::from(self.unit);
        let mut end = self.body_start(bytes, length.end)? + value;
        let first_value = value;
        let mut second = None;
        if let Some(shape) = self.second {
            let after = if shape.follows_body { end } else { length.end };
            let (place, more) = read(shape.encoding, after + shape.gap)?;
            end += shape.gap + place.len() + more;
            (value, second) = (more, Some((place, more)));
        }
        let unpadded = end
            .checked_add_signed(self.extra)
            .filter(|&it| it >= length.end)?;
        let to_block = |size: usize, block: u16| size.next_multiple_of(block.into()) - size;
        let padding = match self.padding {
            Padding::None => 0,
            Padding::Body(block, phase) => to_block(value + usize::from(phase), block),
            Padding::Record(block) => to_block(unpadded - at, block),
        };
        let next = unpadded + padding;
        // A length that counts what precedes it seems to reach further than it does.
        let fits = end <= bytes.len() + TEXT_REACH;
        fits.then_some(RecordSpan {
            at,
            length,
            value: first_value,
            second,
            padding,
            next,
        })
    }

    fn find_number(&self, bytes: &[u8], at: usize) -> Option<usize> {
        let near = bytes.get(at..)?;
        let near = &near[..near.len().min(TEXT_REACH)];
        if self.seek == Seek::NextNumber {
            return Some(at + near.iter().take(32).position(u8::is_ascii_digit)?);
        }
        let ends_line = |pair: &[u8]| pair[0].is_ascii_digit() && matches!(pair[1], b'\r' | b'\n');
        let last = near.windows(2).position(ends_line)?;
        let before = near[..last].iter().rposition(|byte| !byte.is_ascii_digit());
        Some(at + before.map_or(0, |before| before + 1))
    }

    fn body_start(&self, bytes: &[u8], after: usize) -> Option<usize> {
        let near = &bytes[after..bytes.len().min(after + TEXT_REACH)];
        let ends_empty_line =
            |&at: &usize| near[..at].ends_with(b"\n\n") || near[..at].ends_with(b"\n\r\n");
        match self.seek {
            Seek::EndOfLine => Some(after + near.iter().position(|&byte| byte == b'\n')? + 1),
            Seek::InHeaders => Some(after + (0..=near.len()).find(ends_empty_line)?),
            _ => Some(after),
        }
    }
}

fn keyed(bytes: &[u8], at: usize) -> Option<RecordSpan> {
    let (key, width) = Encoding::Leb128.read(bytes.get(at..)?)?;
    let after = at + width;
    let rest = &bytes[after..];
    let (width, value) = match key & 7 {
        _ if !(8..8 << 10).contains(&key) => return None,
        0 => (0, rest.iter().take(10).position(|&byte| byte < 0x80)? + 1),
        1 => (0, 8),
        2 => Encoding::Leb128
            .read(rest)
            .map(|(value, width)| (width, value as usize))?,
        5 => (0, 4),
        _ => return None,
    };
    let (length, next) = (after..after + width, after + width + value);
    (next <= bytes.len()).then_some(RecordSpan {
        at,
        length,
        value,
        second: None,
        padding: 0,
        next,
    })
}

/// The encodings that a number in text at `at` could have, padded with spaces or not.
pub fn in_text(bytes: &[u8], at: usize) -> Vec<Encoding> {
    let rest = &bytes[at..bytes.len().min(at + 24)];
    let count =
        |from: usize, is: fn(&u8) -> bool| rest[from..].iter().take_while(|it| is(it)).count();
    let is_space: fn(&u8) -> bool = |&byte| byte == b' ';
    let mut encodings = Vec::new();
    if starts_number(bytes, at) {
        encodings.extend(spellings(rest));
        let digits = count(0, u8::is_ascii_digit);
        let spaces = count(digits, is_space);
        if digits > 0 && spaces > 1 {
            encodings.push(Encoding::digits(
                10,
                Width::SpacesAfter((digits + spaces) as u8),
            ));
        }
    } else if rest[0] == b' ' && (at == 0 || bytes[at - 1] != b' ') {
        let spaces = count(0, is_space);
        let digits = count(spaces, u8::is_ascii_digit);
        if digits > 0 && spaces > 1 {
            encodings.push(Encoding::digits(
                10,
                Width::SpacesBefore((digits + spaces) as u8),
            ));
        }
    }
    encodings
}
