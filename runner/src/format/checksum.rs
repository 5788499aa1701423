//! The checksums that can be recognized.
//!
//! All are linear: the state after some bytes is what the bytes give from zero, plus the first
//! state shifted past them. So one pass over a file gives the sum of any of its ranges.

use std::sync::LazyLock;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::polynomial::Polynomial;

pub type State = [u32; 4];

/// What several checksums share: how bytes change the state.
pub enum Family {
    Crc(Box<Polynomial>),
    /// Two running sums with this modulus.
    Fletcher(u32),
    /// Four totals, by a byte's distance from the end, modulo 4.
    Add,
    Xor,
}

/// How the state becomes the number in the file.
#[derive(Clone, Copy)]
enum Finish {
    Crc {
        xor: u32,
    },
    Fletcher,
    /// Words of 1, 2 or 4 bytes.
    Words {
        size: usize,
        is_big: bool,
        sign: Sign,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Plain,
    Negated,
    Inverted,
    /// With carries added back in, and then inverted, as in RFC 1071.
    Internet,
}

struct Entry {
    name: String,
    family: usize,
    bits: u32,
    first: State,
    finish: Finish,
    cost: f64,
}

#[derive(Default)]
struct Catalogue {
    families: Vec<Family>,
    entries: Vec<Entry>,
}

const COMMON: [&str; 12] = [
    "CRC-32C",
    "Adler-32",
    "CRC-16/ARC",
    "CRC-16/MODBUS",
    "CRC-16/XMODEM",
    "CRC-16/IBM-3740",
    "CRC-16/KERMIT",
    "sum of bytes in 8 bits",
    "sum of bytes in 16 bits",
    "sum of bytes in 32 bits",
    "negated sum of bytes in 8 bits",
    "XOR of bytes in 8 bits",
];

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(Catalogue::new);

/// One checksum. It is stored by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Checksum(usize);

impl Catalogue {
    fn new() -> Self {
        let mut this = Self::default();
        this.add_crcs(&[
            ("CRC-32", crc::CRC_32_ISO_HDLC),
            ("CRC-32/JAMCRC", crc::CRC_32_JAMCRC),
        ]);
        this.add_crcs(&[("CRC-32C", crc::CRC_32_ISCSI)]);
        this.add_crcs(&[
            ("CRC-32/BZIP2", crc::CRC_32_BZIP2),
            ("CRC-32/MPEG-2", crc::CRC_32_MPEG_2),
            ("CRC-32/CKSUM", crc::CRC_32_CKSUM),
            (
                "CRC-32/OGG",
                crc::Algorithm {
                    xorout: 0,
                    ..crc::CRC_32_CKSUM
                },
            ),
        ]);
        this.add_crcs(&[
            ("CRC-16/ARC", crc::CRC_16_ARC),
            ("CRC-16/MODBUS", crc::CRC_16_MODBUS),
            ("CRC-16/USB", crc::CRC_16_USB),
            ("CRC-16/MAXIM-DOW", crc::CRC_16_MAXIM_DOW),
        ]);
        this.add_crcs(&[
            ("CRC-16/XMODEM", crc::CRC_16_XMODEM),
            ("CRC-16/IBM-3740", crc::CRC_16_IBM_3740),
            ("CRC-16/GENIBUS", crc::CRC_16_GENIBUS),
            ("CRC-16/SPI-FUJITSU", crc::CRC_16_SPI_FUJITSU),
        ]);
        this.add_crcs(&[
            ("CRC-16/KERMIT", crc::CRC_16_KERMIT),
            ("CRC-16/IBM-SDLC", crc::CRC_16_IBM_SDLC),
            ("CRC-16/MCRF4XX", crc::CRC_16_MCRF4XX),
        ]);
        this.add_crcs(&[
            ("CRC-16/UMTS", crc::CRC_16_UMTS),
            ("CRC-16/CMS", crc::CRC_16_CMS),
        ]);
        this.add_crcs(&[("CRC-16/DNP", crc::CRC_16_DNP)]);
        this.add_crcs(&[("CRC-8/SMBUS", crc::CRC_8_SMBUS)]);
        this.add_crcs(&[("CRC-8/MAXIM-DOW", crc::CRC_8_MAXIM_DOW)]);
        this.families.push(Family::Fletcher(65521));
        this.add("Adler-32".into(), 32, [1, 0, 0, 0], Finish::Fletcher);
        this.families.push(Family::Fletcher(255));
        this.add("Fletcher-16".into(), 16, [0; 4], Finish::Fletcher);

        let signs = [
            ("", Sign::Plain),
            ("negated ", Sign::Negated),
            ("inverted ", Sign::Inverted),
        ];
        this.families.push(Family::Add);
        for (prefix, sign) in signs {
            this.add_words(&format!("{prefix}sum"), &[8, 16, 32], sign);
        }
        let internet = Finish::Words {
            size: 2,
            is_big: true,
            sign: Sign::Internet,
        };
        this.add("Internet checksum".into(), 16, [0; 4], internet);
        this.families.push(Family::Xor);
        this.add_words("XOR", &[8], Sign::Plain);
        this.add_words("inverted XOR", &[8], Sign::Inverted);
        this
    }

    /// They must share a polynomial.
    fn add_crcs<W: crc::Width + Copy + Into<u32>>(&mut self, crcs: &[(&str, crc::Algorithm<W>)]) {
        let (_, shared) = &crcs[0];
        let polynomial = Polynomial::new(shared.width, shared.poly.into(), shared.refin);
        self.families.push(Family::Crc(polynomial.into()));
        for (name, crc) in crcs {
            let bits = u32::from(crc.width);
            let first = [crc.init.into().reverse_bits() >> (32 - bits), 0, 0, 0];
            self.add(
                (*name).into(),
                bits,
                first,
                Finish::Crc {
                    xor: crc.xorout.into(),
                },
            );
        }
    }

    fn add_words(&mut self, name: &str, bits_of_byte_sums: &[u32], sign: Sign) {
        for &bits in bits_of_byte_sums {
            let finish = Finish::Words {
                size: 1,
                is_big: false,
                sign,
            };
            self.add(
                format!("{name} of bytes in {bits} bits"),
                bits,
                [0; 4],
                finish,
            );
        }
        for (size, is_big) in [(2, false), (2, true), (4, false), (4, true)] {
            let (bits, order) = (8 * size as u32, if is_big { "big" } else { "little" });
            let name = format!("{name} of {order}-endian {bits}-bit words");
            self.add(name, bits, [0; 4], Finish::Words { size, is_big, sign });
        }
    }

    fn add(&mut self, name: String, bits: u32, first: State, finish: Finish) {
        let family = self.families.len() - 1;
        let cost = match &*name {
            "CRC-32" => 2.0,
            name if COMMON.contains(&name) => 4.0,
            _ => 8.0,
        };
        self.entries.push(Entry {
            name,
            family,
            bits,
            first,
            finish,
            cost,
        });
    }
}

impl Family {
    /// Each with its checksums.
    pub fn all() -> impl Iterator<Item = (&'static Self, Vec<Checksum>)> {
        CATALOGUE
            .families
            .iter()
            .enumerate()
            .map(|(index, family)| {
                let members = Checksum::all().filter(|it| it.entry().family == index);
                (family, members.collect())
            })
    }

    pub fn update(&self, mut state: State, bytes: &[u8]) -> State {
        match self {
            Self::Crc(polynomial) => state[0] = polynomial.update(state[0], bytes),
            Self::Fletcher(modulus) => {
                // Neither sum can overflow within so many bytes.
                for chunk in bytes.chunks(4096) {
                    for &byte in chunk {
                        state[0] += u32::from(byte);
                        state[1] += state[0];
                    }
                    state = [state[0] % modulus, state[1] % modulus, 0, 0];
                }
            }
            Self::Add | Self::Xor => {
                let (words, rest) = bytes.as_chunks();
                for &[a, b, c, d] in words {
                    state = self.plus(state, [d.into(), c.into(), b.into(), a.into()]);
                }
                for &byte in rest {
                    state = self.plus(self.shift(state, 1), [byte.into(), 0, 0, 0]);
                }
            }
        }
        state
    }

    /// The state after `count` zero bytes.
    #[inline]
    pub fn shift(&self, mut state: State, count: usize) -> State {
        match self {
            Self::Crc(polynomial) => state[0] = polynomial.shift(state[0], count),
            Self::Fletcher(modulus) => {
                let total = u64::from(state[1]) + u64::from(state[0]) * count as u64;
                state[1] = (total % u64::from(*modulus)) as u32;
            }
            Self::Add | Self::Xor => {
                state = std::array::from_fn(|lane| state[(lane + 4 - count % 4) % 4])
            }
        }
        state
    }

    #[inline]
    pub fn plus(&self, [a, b, c, d]: State, [e, f, g, h]: State) -> State {
        match self {
            Self::Crc(_) | Self::Xor => [a ^ e, b ^ f, c ^ g, d ^ h],
            Self::Fletcher(modulus) => [(a + e) % modulus, (b + f) % modulus, 0, 0],
            Self::Add => [
                a.wrapping_add(e),
                b.wrapping_add(f),
                c.wrapping_add(g),
                d.wrapping_add(h),
            ],
        }
    }

    pub fn minus(&self, state: State, other: State) -> State {
        let negated = match self {
            Self::Crc(_) | Self::Xor => other,
            Self::Fletcher(modulus) => other.map(|sum| modulus - sum),
            Self::Add => other.map(u32::wrapping_neg),
        };
        self.plus(state, negated)
    }
}

impl Checksum {
    pub const CRC_32: Self = Self(0);

    pub fn all() -> impl Iterator<Item = Self> {
        (0..CATALOGUE.entries.len()).map(Self)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|checksum| checksum.name() == name)
    }

    pub fn name(self) -> &'static str {
        &self.entry().name
    }

    #[inline]
    pub fn bits(self) -> u32 {
        self.entry().bits
    }

    #[inline]
    pub fn family(self) -> &'static Family {
        &CATALOGUE.families[self.entry().family]
    }

    /// The state before any byte, or that which goes on from the sum `previous`.
    pub fn start(self, previous: Option<u32>) -> State {
        let Some(previous) = previous else {
            return self.entry().first;
        };
        match (self.family(), self.entry().finish) {
            (Family::Crc(polynomial), Finish::Crc { xor }) => {
                [polynomial.oriented(previous ^ xor), 0, 0, 0]
            }
            (Family::Fletcher(modulus), _) => {
                let half = self.bits() / 2;
                [
                    (previous & ((1 << half) - 1)) % modulus,
                    (previous >> half) % modulus,
                    0,
                    0,
                ]
            }
            _ => [previous, 0, 0, 0],
        }
    }

    /// Whether [`start`](Self::start) can go on from a sum.
    pub fn can_chain(self) -> bool {
        match self.entry().finish {
            Finish::Words { size, sign, .. } => size == 1 && sign == Sign::Plain,
            _ => true,
        }
    }

    /// The sum of `length` bytes that have led to `state`.
    #[inline]
    pub fn finish(self, state: State, length: usize) -> u32 {
        let (entry, family) = (self.entry(), self.family());
        let value = match (family, entry.finish) {
            (Family::Crc(polynomial), Finish::Crc { xor }) => polynomial.oriented(state[0]) ^ xor,
            (_, Finish::Words { size, is_big, sign }) => {
                let mut total = 0u64;
                for (distance, lane) in state.into_iter().enumerate() {
                    let index = (length + 3 - distance) & (size - 1);
                    let byte = if is_big { size - 1 - index } else { index };
                    let lane = u64::from(lane) << (8 * byte);
                    total = if matches!(family, Family::Xor) {
                        total ^ lane
                    } else {
                        total + lane
                    };
                }
                match sign {
                    Sign::Plain => total as u32,
                    Sign::Negated => total.wrapping_neg() as u32,
                    Sign::Inverted => !total as u32,
                    Sign::Internet => {
                        !(total.checked_sub(1).map_or(0, |it| it % 0xffff + 1) as u32)
                    }
                }
            }
            _ => state[1] << (entry.bits / 2) | state[0],
        };
        value & u32::MAX >> (32 - entry.bits)
    }

    pub fn of(self, bytes: &[u8]) -> u32 {
        self.finish(self.family().update(self.start(None), bytes), bytes.len())
    }

    /// The bits that it takes to name it, which are fewer for those that formats often use.
    pub fn cost(self) -> f64 {
        self.entry().cost
    }
    /// How unlikely it is, in bits, that a field holds this sum by chance. Plain sums of a few
    /// bytes are small numbers, and files are full of those.
    pub fn evidence(self, value: u32) -> f64 {
        let inverse = !value & u32::MAX >> (32 - self.bits());
        match value.min(inverse) {
            0 => 0.0,
            least => self.bits().min(least.ilog2() + 3).into(),
        }
    }

    #[inline]
    fn entry(self) -> &'static Entry {
        &CATALOGUE.entries[self.0]
    }
}

impl Serialize for Checksum {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Checksum {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::named(&String::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom("it names a checksum that this release lacks"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_values_are_the_published_ones() {
        for (name, check) in [
            ("CRC-32", crc::CRC_32_ISO_HDLC.check),
            ("CRC-32C", crc::CRC_32_ISCSI.check),
            ("CRC-32/BZIP2", crc::CRC_32_BZIP2.check),
            ("CRC-16/MODBUS", crc::CRC_16_MODBUS.check.into()),
            ("CRC-16/SPI-FUJITSU", crc::CRC_16_SPI_FUJITSU.check.into()),
            ("CRC-16/IBM-SDLC", crc::CRC_16_IBM_SDLC.check.into()),
            ("CRC-8/SMBUS", crc::CRC_8_SMBUS.check.into()),
            ("Adler-32", 0x091e_01de),
            ("negated sum of bytes in 8 bits", 0x23),
            ("sum of big-endian 16-bit words", 0x09d4),
            ("XOR of little-endian 32-bit words", 0x0c04_043d),
            ("Internet checksum", 0xf62a),
        ] {
            assert_eq!(
                Checksum::named(name).unwrap().of(b"123456789"),
                check,
                "{name}"
            );
        }
    }

    #[test]
    fn the_sum_of_a_range_follows_from_two_prefixes() {
        let bytes: Vec<u8> = (0..999u32).map(|at| ((at * at) >> 3) as u8).collect();
        for checksum in Checksum::all() {
            let family = checksum.family();
            let [before, whole] = [&bytes[..37], &bytes].map(|it| family.update([0; 4], it));
            let start = family.minus(checksum.start(None), before);
            let state = family.plus(whole, family.shift(start, 962));
            assert_eq!(checksum.finish(state, 962), checksum.of(&bytes[37..]));
            if checksum.can_chain() {
                let start = checksum.start(Some(checksum.of(&bytes[..37])));
                let state = family.update(start, &bytes[37..]);
                assert_eq!(checksum.finish(state, 962), checksum.of(&bytes));
            }
        }
    }
}
