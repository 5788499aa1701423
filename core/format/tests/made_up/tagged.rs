//! A family of formats of tagged records, each drawn by dice.

use crc::Crc;

use super::model::{Dice, Format, Node};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Little(usize),
    Big(usize),
    Varint,
    Der,
}

impl Number {
    pub fn write(self, value: usize) -> Vec<u8> {
        match self {
            Self::Little(width) => value.to_le_bytes()[..width].into(),
            Self::Big(width) => value.to_be_bytes()[8 - width..].into(),
            _ if value < 128 => vec![value as u8],
            Self::Varint => [vec![value as u8 | 128], self.write(value >> 7)].concat(),
            Self::Der if value < 256 => vec![0x81, value as u8],
            Self::Der => vec![0x82, (value >> 8) as u8, value as u8],
        }
    }

    pub fn read(self, bytes: &mut &[u8]) -> Option<usize> {
        let push = |value: usize, byte: &u8| value << 8 | usize::from(*byte);
        match self {
            Self::Little(width) => Some(bytes.split_off(..width)?.iter().rev().fold(0, push)),
            Self::Big(width) => Some(bytes.split_off(..width)?.iter().fold(0, push)),
            _ => match usize::from(*bytes.split_off_first()?) {
                short @ 0..128 => Some(short),
                low if self == Self::Varint => Some(low & 127 | self.read(bytes)? << 7),
                long => Self::Big((long & 127).min(4)).read(bytes),
            },
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Sum {
    Crc32,
    Crc32c,
    Bzip2,
    Modbus,
    Xmodem,
    Adler,
    Add8,
    Add16,
    Negated8,
    Xor8,
}

impl Sum {
    const ALL: [Self; 10] = [
        Self::Crc32,
        Self::Crc32c,
        Self::Bzip2,
        Self::Modbus,
        Self::Xmodem,
        Self::Adler,
        Self::Add8,
        Self::Add16,
        Self::Negated8,
        Self::Xor8,
    ];

    pub fn width(self) -> usize {
        match self {
            Self::Crc32 | Self::Crc32c | Self::Bzip2 | Self::Adler => 4,
            Self::Modbus | Self::Xmodem | Self::Add16 => 2,
            _ => 1,
        }
    }

    pub fn of(self, bytes: &[u8]) -> usize {
        static WIDE: [Crc<u32>; 3] = [
            Crc::<u32>::new(&crc::CRC_32_ISO_HDLC),
            Crc::<u32>::new(&crc::CRC_32_ISCSI),
            Crc::<u32>::new(&crc::CRC_32_BZIP2),
        ];
        static NARROW: [Crc<u16>; 2] = [
            Crc::<u16>::new(&crc::CRC_16_MODBUS),
            Crc::<u16>::new(&crc::CRC_16_XMODEM),
        ];
        let values = bytes.iter().map(|&byte| usize::from(byte));
        match self {
            Self::Crc32 | Self::Crc32c | Self::Bzip2 => {
                WIDE[self as usize].checksum(bytes) as usize
            }
            Self::Modbus | Self::Xmodem => NARROW[self as usize - 3].checksum(bytes).into(),
            Self::Adler => {
                let (a, b) = values.fold((1, 0), |(a, b), byte| {
                    ((a + byte) % 65521, (b + a + byte) % 65521)
                });
                b << 16 | a
            }
            Self::Add8 | Self::Add16 => values.sum(),
            Self::Negated8 => values.sum::<usize>().wrapping_neg(),
            Self::Xor8 => values.fold(0, |all, byte| all ^ byte),
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Place {
    BeforeBody,
    AfterBody,
    /// It covers the header too.
    AfterRecord,
}

#[derive(Clone, Copy, Debug)]
struct Design {
    is_big: bool,
    tag_width: usize,
    tag_is_first: bool,
    length: Number,
    counts_header: bool,
    count_width: usize,
    align: usize,
    sum: Option<(Sum, Place)>,
    file_sum: Option<(Sum, bool)>,
    depth: usize,
}

const MAGIC: &[u8] = b"\x89FMT\x03\0";

impl Design {
    fn fixed(&self, width: usize) -> Number {
        if self.is_big {
            Number::Big(width)
        } else {
            Number::Little(width)
        }
    }

    fn sum_bytes(&self, sum: Sum, bytes: &[u8]) -> Vec<u8> {
        self.fixed(sum.width()).write(sum.of(bytes))
    }

    fn uncounted(&self) -> usize {
        if self.counts_header {
            self.tag_width + self.length.write(0).len()
        } else {
            0
        }
    }

    fn list(&self, nodes: &[Node]) -> Vec<u8> {
        let mut bytes = self.fixed(self.count_width).write(nodes.len());
        for node in nodes {
            let (tag, body) = match node {
                Node::Leaf(bytes) => (b"dt\x30a", bytes.clone()),
                Node::Group(inner) => (b"Grup", self.list(inner)),
            };
            let mut header = [
                tag[..self.tag_width].to_vec(),
                self.length.write(body.len() + self.uncounted()),
            ];
            header.rotate_left(usize::from(!self.tag_is_first));
            let mut record = header.concat();
            if let Some((sum, Place::BeforeBody)) = self.sum {
                record.extend(self.sum_bytes(sum, &body));
            }
            record.extend(&body);
            match self.sum {
                Some((sum, Place::AfterBody)) => record.extend(self.sum_bytes(sum, &body)),
                Some((sum, Place::AfterRecord)) => record.extend(self.sum_bytes(sum, &record)),
                _ => {}
            }
            record.resize(
                record.len() + body.len().next_multiple_of(self.align) - body.len(),
                0,
            );
            bytes.extend(record);
        }
        bytes
    }

    fn read_list(&self, mut bytes: &[u8]) -> Option<Vec<Node>> {
        let (bytes, mut nodes) = (&mut bytes, Vec::new());
        bytes.split_off(..self.count_width)?;
        while !bytes.is_empty() {
            let early = bytes.split_off(..if self.tag_is_first { self.tag_width } else { 0 })?;
            let size = self.length.read(bytes)?.checked_sub(self.uncounted())?;
            let tag = [early, bytes.split_off(..self.tag_width - early.len())?].concat();
            let (before, after) = match self.sum {
                Some((sum, Place::BeforeBody)) => (sum.width(), 0),
                other => (0, other.map_or(0, |(sum, _)| sum.width())),
            };
            bytes.split_off(..before)?;
            let body = bytes.split_off(..size)?;
            bytes.split_off(..after + size.next_multiple_of(self.align) - size)?;
            nodes.push(if tag[0] == b'G' {
                Node::Group(self.read_list(body)?)
            } else {
                Node::Leaf(body.into())
            });
        }
        Some(nodes)
    }

    fn write(&self, nodes: &[Node]) -> Vec<u8> {
        let list = self.list(nodes);
        match self.file_sum {
            None => [MAGIC, &list].concat(),
            Some((sum, true)) => [MAGIC, &self.sum_bytes(sum, &list), &list].concat(),
            Some((sum, false)) => {
                [MAGIC, &list, &self.sum_bytes(sum, &[MAGIC, &list].concat())].concat()
            }
        }
    }

    fn read(&self, bytes: &[u8]) -> Option<Vec<Node>> {
        let (width, is_first) = self
            .file_sum
            .map_or((0, true), |(sum, is_first)| (sum.width(), is_first));
        let (before, after) = if is_first { (width, 0) } else { (0, width) };
        self.read_list(bytes.get(MAGIC.len() + before..bytes.len().checked_sub(after)?)?)
    }
}

pub fn drawn(number: u64) -> Format {
    let dice = &mut Dice(number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let (is_big, depth) = (dice.below(2) == 0, dice.below(4));
    let fixed = |width| {
        if is_big {
            Number::Big(width)
        } else {
            Number::Little(width)
        }
    };
    let narrow = if depth == 0 { fixed(1) } else { fixed(3) };
    let length = [
        fixed(2),
        fixed(4),
        fixed(4),
        fixed(8),
        narrow,
        Number::Varint,
        Number::Der,
    ][dice.below(7)];
    let is_fixed = !matches!(length, Number::Varint | Number::Der);
    let place = [Place::BeforeBody, Place::AfterBody, Place::AfterRecord][dice.below(3)];
    let design = Design {
        is_big,
        tag_width: [1, 1, 2, 4][dice.below(4)],
        tag_is_first: dice.below(4) > 0,
        length,
        counts_header: is_fixed && dice.below(3) == 0,
        count_width: [0, 0, 1, 2, 4][dice.below(5)],
        align: if is_fixed && length != fixed(1) {
            [1, 1, 1, 2, 4][dice.below(5)]
        } else {
            1
        },
        sum: Sum::ALL.get(dice.below(18)).map(|&sum| (sum, place)),
        file_sum: Sum::ALL
            .get(dice.below(20))
            .map(|&sum| (sum, dice.below(2) == 0)),
        depth,
    };
    Format::new(
        &format!("drawn {number}: {design:?}"),
        design.depth,
        move |nodes| design.write(nodes),
        move |bytes| design.read(bytes),
    )
}
