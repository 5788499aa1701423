//! Derived fields: bytes whose value follows from other bytes.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use unflip_core::number::Encoding;

/// Its positions are offsets in a file as it is found, and columns once two files are compared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DerivedField {
    /// Where it stands. Only padding can be empty.
    pub place: Range<usize>,
    /// What it is derived from.
    pub range: Range<usize>,
    pub rule: Rule,
    /// The guess that it belongs to, with the fields that play its part in other records.
    pub guess: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// The size of the range plus `bias`, in units of `unit` bytes.
    Length {
        encoding: Encoding,
        bias: i64,
        unit: u8,
    },
    /// The size of the range, which ends at what is pointed to.
    Offset {
        encoding: Encoding,
    },
    /// How many of the bytes at `items` are present.
    Count {
        encoding: Encoding,
        items: Vec<usize>,
    },
    /// As many bytes as make the size of the range, plus `phase`, a multiple of `block`.
    Padding {
        block: u16,
        phase: u16,
        fill: u8,
    },
    Sum(Sum),
    /// A piece of a stream.
    Packed {
        stream: usize,
    },
    /// The checksum of what a stream holds, or else its size.
    Unpacked {
        stream: usize,
        encoding: Encoding,
        checksum: Option<Checksum>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sum {
    pub checksum: Checksum,
    pub encoding: Encoding,
    /// If it lies inside its range: how many bytes from its start on are read as which byte.
    pub blanked: Option<(u8, u8)>,
    /// Whether it goes on from the sum of the same guess before it.
    pub is_chained: bool,
    /// Whether it is of the bytes that its range spells in hex.
    #[serde(default)]
    pub is_of_hex: bool,
}

impl Sum {
    pub fn plain(checksum: Checksum, encoding: Encoding) -> Self {
        Self {
            checksum,
            encoding,
            blanked: None,
            is_chained: false,
            is_of_hex: false,
        }
    }

    /// The sum of `bytes`, among which its own place starts at `own`, if it is blanked.
    pub fn of(&self, bytes: &[u8], own: usize, previous: Option<u32>) -> u32 {
        let spelled = self.is_of_hex.then(|| from_hex(bytes));
        let (bytes, family) = (spelled.as_deref().unwrap_or(bytes), self.checksum.family());
        let start = self.checksum.start(previous.filter(|_| self.is_chained));
        let (count, fill) = self.blanked.unwrap_or_default();
        let (before, rest) = bytes.split_at(own.min(bytes.len()));
        let (own, after) = rest.split_at(rest.len().min(count.into()));
        let pieces = [before, &[fill; 256][..own.len()], after];
        let state = pieces
            .iter()
            .fold(start, |state, piece| family.update(state, piece));
        self.checksum.finish(state, bytes.len())
    }
}

/// A candidate may have anything in place of a digit, which counts as zero.
fn from_hex(text: &[u8]) -> Vec<u8> {
    let digit = |byte: u8| char::from(byte).to_digit(16).unwrap_or(0) as u8;
    let pairs = text.as_chunks().0.iter();
    pairs
        .map(|&[high, low]| digit(high) << 4 | digit(low))
        .collect()
}

impl Rule {
    /// The size of the range in bytes.
    pub fn length(encoding: Encoding) -> Self {
        Self::biased_length(encoding, 0)
    }

    pub fn biased_length(encoding: Encoding, bias: i64) -> Self {
        Self::Length {
            encoding,
            bias,
            unit: 1,
        }
    }

    pub fn encoding(&self) -> Option<Encoding> {
        match *self {
            Self::Length { encoding, .. }
            | Self::Offset { encoding }
            | Self::Count { encoding, .. }
            | Self::Sum(Sum { encoding, .. })
            | Self::Unpacked { encoding, .. } => Some(encoding),
            Self::Padding { .. } | Self::Packed { .. } => None,
        }
    }

    pub fn stream(&self) -> Option<usize> {
        match *self {
            Self::Packed { stream } | Self::Unpacked { stream, .. } => Some(stream),
            _ => None,
        }
    }

    pub fn stream_mut(&mut self) -> Option<&mut usize> {
        match self {
            Self::Packed { stream } | Self::Unpacked { stream, .. } => Some(stream),
            _ => None,
        }
    }

    pub fn is_sum(&self) -> bool {
        matches!(self, Self::Sum(_))
    }

    /// What people call it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Length { .. } => "length",
            Self::Offset { .. } => "offset",
            Self::Count { .. } => "count",
            Self::Padding { .. } => "padding",
            Self::Sum(Sum { checksum, .. })
            | Self::Unpacked {
                checksum: Some(checksum),
                ..
            } => checksum.name(),
            Self::Packed { .. } => "packed data",
            Self::Unpacked { .. } => "unpacked size",
        }
    }

    /// Whether it can be computed. A stored rule may be damaged.
    pub fn is_sound(&self) -> bool {
        let divides_by_zero = matches!(
            self,
            Self::Length { unit: 0, .. } | Self::Padding { block: 0, .. }
        );
        !divides_by_zero && self.encoding().is_none_or(Encoding::is_sound)
    }

    /// The bytes of a field that depends only on the `size` of its range.
    pub fn measure(&self, size: usize) -> Option<Vec<u8>> {
        match *self {
            Self::Length {
                encoding,
                bias,
                unit,
            } => {
                let size = (size as u64).saturating_add_signed(bias);
                Some(encoding.write(size / u64::from(unit)))
            }
            Self::Offset { encoding } => Some(encoding.write(size as u64)),
            Self::Padding { block, phase, fill } => {
                let size = size + usize::from(phase);
                Some(vec![fill; size.next_multiple_of(block.into()) - size])
            }
            _ => None,
        }
    }
}

impl DerivedField {
    /// Whether it is the sum of its range or of what a stream holds.
    pub fn is_checksum(&self) -> bool {
        let is_of_stream =
            matches!(self.rule, Rule::Unpacked { checksum, .. } if checksum.is_some());
        self.rule.is_sum() || is_of_stream
    }

    /// Whether `bytes` bear it out. What needs more than they show, such as a stream, does not.
    pub fn holds(&self, bytes: &[u8]) -> bool {
        let (Some(place), Some(range)) =
            (bytes.get(self.place.clone()), bytes.get(self.range.clone()))
        else {
            return false;
        };
        match &self.rule {
            Rule::Sum(sum) => {
                let own = self.place.start.saturating_sub(self.range.start);
                sum.encoding.write(sum.of(range, own, None).into()) == place
            }
            Rule::Count { encoding, items } => encoding.write(items.len() as u64) == place,
            rule => rule
                .measure(range.len())
                .is_some_and(|value| value == place),
        }
    }

    /// With each start and end moved. An empty range follows the byte before it.
    pub fn moved(&self, start: impl Fn(usize) -> usize, end: impl Fn(usize) -> usize) -> Self {
        let moved = |range: &Range<usize>| start(range.start).min(end(range.end))..end(range.end);
        let emptied = |range: &Range<usize>| match range.is_empty() {
            true => end(range.end)..end(range.end),
            false => moved(range),
        };
        let mut rule = self.rule.clone();
        if let Rule::Count { items, .. } = &mut rule {
            items.iter_mut().for_each(|item| *item = start(*item));
        }
        Self {
            place: emptied(&self.place),
            range: emptied(&self.range),
            rule,
            guess: self.guess,
        }
    }
}

/// A range of a field, once that counts in columns.
pub fn columns(range: &Range<usize>) -> Range<u32> {
    range.start as u32..range.end as u32
}

pub fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

pub fn contains(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
