//! The checksums that can be recognized.

mod catalogue;
mod family;

use catalogue::{CATALOGUE, CatalogueEntry, Finish, Sign};
pub use family::{Family, Register};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// One checksum. It is stored by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Checksum(usize);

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
}

impl Checksum {
    pub const CRC_32: Self = Self(0);

    pub fn adler_32() -> Self {
        Self::named("Adler-32").expect("the catalogue has Adler-32")
    }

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
    pub fn start(self, previous: Option<u32>) -> Register {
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
    pub fn finish(self, state: Register, length: usize) -> u32 {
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
        self.after(None, bytes)
    }

    /// The sum that goes on from `previous`, which is that of the bytes before these.
    pub fn after(self, previous: Option<u32>, bytes: &[u8]) -> u32 {
        self.finish(
            self.family().update(self.start(previous), bytes),
            bytes.len(),
        )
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
    fn entry(self) -> &'static CatalogueEntry {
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
