//! The ways in which a file writes a number.

use serde::{Deserialize, Serialize};

/// No number that a file of ours could need has more digits.
const MOST_DIGITS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    /// In this many bytes.
    Little(u8),
    Big(u8),
    /// Seven bits to a byte, lowest first, as in protobuf.
    Leb128,
    /// Seven bits to a byte, highest first, as in MIDI.
    Vlq,
    /// One byte below 128, or else a count of the bytes that follow, as in ASN.1.
    Ber,
    /// In this many bytes, which the place of the first set bit tells, as in Matroska.
    Ebml(u8),
    /// The low `bits` of `width` bytes, highest first. The bits above them hold `tag`, as a type
    /// does in MessagePack and CBOR.
    Tagged {
        width: u8,
        bits: u8,
        tag: u8,
    },
    Digits(Digits),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digits {
    pub radix: u8,
    pub is_upper: bool,
    pub width: Width,
}

/// How digits fill their field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Width {
    AsNeeded,
    ZerosBefore(u8),
    SpacesBefore(u8),
    SpacesAfter(u8),
}

impl Encoding {
    pub const fn digits(radix: u8, width: Width) -> Self {
        Self::Digits(Digits {
            radix,
            is_upper: false,
            width,
        })
    }

    fn marked(width: u8) -> Self {
        let (bits, tag) = (7 * width, 1);
        Self::Tagged { width, bits, tag }
    }

    /// How many bytes it takes, unless that depends on the value.
    pub fn width(self) -> Option<usize> {
        match self {
            Self::Little(width) | Self::Big(width) | Self::Ebml(width) => Some(width.into()),
            Self::Tagged { width, .. } => Some(width.into()),
            Self::Leb128 | Self::Vlq | Self::Ber => None,
            Self::Digits(digits) => digits.fixed_width(),
        }
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Digits(_))
    }

    /// Whether the other methods can work with it. A stored one may be damaged.
    pub fn is_sound(self) -> bool {
        match self {
            Self::Little(width) | Self::Big(width) | Self::Ebml(width) => (1..=8).contains(&width),
            Self::Tagged { width, bits, .. } => (1..8).contains(&width) && bits < 8 * width,
            Self::Digits(digits) => [8, 10, 16].contains(&digits.radix),
            _ => true,
        }
    }

    /// The number that `bytes` start with, and how many of them it takes.
    pub fn read(self, bytes: &[u8]) -> Option<(u64, usize)> {
        let big = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
        let seven = |value: u64, byte: &u8| value << 7 | u64::from(byte & 0x7f);
        let groups = || Some(&bytes[..=bytes.iter().take(5).position(|&byte| byte < 0x80)?]);
        match self {
            Self::Little(width) => {
                let bytes = bytes.get(..width.into())?;
                Some((bytes.iter().rev().fold(0, big), bytes.len()))
            }
            Self::Big(width) => {
                let bytes = bytes.get(..width.into())?;
                Some((bytes.iter().fold(0, big), bytes.len()))
            }
            Self::Leb128 => groups().map(|it| (it.iter().rev().fold(0, seven), it.len())),
            Self::Vlq => groups().map(|it| (it.iter().fold(0, seven), it.len())),
            Self::Ber => match *bytes.first()? {
                short @ ..=0x7f => Some((short.into(), 1)),
                long @ 0x81..=0x84 => {
                    let (value, width) = Self::Big(long - 0x80).read(&bytes[1..])?;
                    Some((value, width + 1))
                }
                _ => None,
            },
            Self::Ebml(width) => Self::marked(width).read(bytes),
            Self::Tagged { width, bits, tag } => {
                let (tagged, count) = Self::Big(width).read(bytes)?;
                (tagged >> bits == tag.into()).then(|| (tagged & ((1 << bits) - 1), count))
            }
            Self::Digits(digits) => digits.read(bytes),
        }
    }

    /// A value that is too large for a fixed width loses its high digits.
    pub fn write(self, value: u64) -> Vec<u8> {
        let groups = || {
            let count = value.max(1).ilog2() / 7 + 1;
            (0..count).map(move |index| (value >> (7 * index)) as u8 | 0x80)
        };
        let ended = |mut bytes: Vec<u8>| {
            bytes.last_mut().into_iter().for_each(|last| *last &= 0x7f);
            bytes
        };
        match self {
            Self::Little(width) => value.to_le_bytes()[..width.into()].into(),
            Self::Big(width) => value.to_be_bytes()[8 - usize::from(width)..].into(),
            Self::Leb128 => ended(groups().collect()),
            Self::Vlq => ended(groups().rev().collect()),
            Self::Ber if value < 0x80 => vec![value as u8],
            Self::Ber => {
                let width = (value.ilog2() / 8 + 1) as u8;
                [vec![0x80 + width], Self::Big(width).write(value)].concat()
            }
            Self::Ebml(width) => Self::marked(width).write(value),
            Self::Tagged { width, bits, tag } => {
                Self::Big(width).write(u64::from(tag) << bits | value & ((1 << bits) - 1))
            }
            Self::Digits(digits) => digits.write(value),
        }
    }
}

impl Digits {
    fn fixed_width(self) -> Option<usize> {
        match self.width {
            Width::AsNeeded => None,
            Width::ZerosBefore(width) | Width::SpacesBefore(width) | Width::SpacesAfter(width) => {
                Some(width.into())
            }
        }
    }

    fn read(self, bytes: &[u8]) -> Option<(u64, usize)> {
        let digit = |&byte: &u8| char::from(byte).to_digit(self.radix.into());
        let width = self.fixed_width().unwrap_or_else(|| {
            let digits = bytes.iter().take(MOST_DIGITS).map_while(digit);
            digits.count()
        });
        let field = bytes.get(..width)?;
        let digits = match self.width {
            Width::SpacesBefore(_) => field.trim_ascii_start(),
            Width::SpacesAfter(_) => field.trim_ascii_end(),
            _ => field,
        };
        let add = |value: u64, byte| {
            let shifted = value.checked_mul(self.radix.into())?;
            shifted.checked_add(digit(byte)?.into())
        };
        let value = digits.iter().try_fold(0, add)?;
        (!digits.is_empty()).then_some((value, width))
    }

    fn write(self, value: u64) -> Vec<u8> {
        let digits = match (self.radix, self.is_upper) {
            (8, _) => format!("{value:o}"),
            (16, false) => format!("{value:x}"),
            (16, true) => format!("{value:X}"),
            _ => value.to_string(),
        };
        let width = self.fixed_width().unwrap_or(digits.len());
        let digits = &digits[digits.len().saturating_sub(width)..];
        match self.width {
            Width::SpacesBefore(_) => format!("{digits:>width$}").into(),
            Width::SpacesAfter(_) => format!("{digits:<width$}").into(),
            _ => format!("{digits:0>width$}").into(),
        }
    }
}

/// The encodings of the digits that start `bytes`, with the case and the width that they show.
pub fn spellings(bytes: &[u8]) -> impl Iterator<Item = Encoding> {
    [10, 16, 8].into_iter().flat_map(move |radix| {
        let read = Encoding::digits(radix, Width::AsNeeded).read(bytes);
        let count = read.map_or(0, |(_, count)| count);
        let is_upper = bytes[..count].iter().any(u8::is_ascii_uppercase);
        let is_plain = count == 1 || bytes.first() != Some(&b'0');
        let widths = [
            is_plain.then_some(Width::AsNeeded),
            (count > 1).then_some(Width::ZerosBefore(count as u8)),
        ];
        let widths = widths.into_iter().flatten().filter(move |_| count > 0);
        widths.map(move |width| {
            Encoding::Digits(Digits {
                radix,
                is_upper,
                width,
            })
        })
    })
}

/// Whether a number in text may start at `at`: it does not go on from another.
pub fn starts_number(bytes: &[u8], at: usize) -> bool {
    bytes[at].is_ascii_hexdigit() && (at == 0 || !bytes[at - 1].is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_encoding_writes_what_its_standard_says_and_reads_it_back() {
        let cases: [(Encoding, &[u8]); 11] = [
            (Encoding::Little(3), b"\x2c\x01\0"),
            (Encoding::Big(2), b"\x01\x2c"),
            (Encoding::Leb128, b"\xac\x02"),
            (Encoding::Vlq, b"\x82\x2c"),
            (Encoding::Ebml(2), b"\x41\x2c"),
            (
                Encoding::Tagged {
                    width: 2,
                    bits: 14,
                    tag: 3,
                },
                b"\xc1\x2c",
            ),
            (Encoding::Ber, b"\x82\x01\x2c"),
            (Encoding::digits(16, Width::AsNeeded), b"12c"),
            (Encoding::digits(8, Width::ZerosBefore(5)), b"00454"),
            (Encoding::digits(10, Width::SpacesAfter(5)), b"300  "),
            (Encoding::digits(10, Width::SpacesBefore(4)), b" 300"),
        ];
        for (encoding, bytes) in cases {
            assert_eq!(encoding.write(300), bytes);
            assert_eq!(encoding.read(bytes), Some((300, bytes.len())));
            for value in [0, 1, 127, 128, 9999] {
                let written = encoding.write(value);
                assert_eq!(encoding.read(&written), Some((value, written.len())));
            }
        }
    }
}
