//! The list of checksums, with the parameters of each.

use std::sync::LazyLock;

use super::family::{Family, Register};
use crate::polynomial::Polynomial;

/// How the state becomes the number in the file.
#[derive(Clone, Copy)]
pub(super) enum Finish {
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
pub(super) enum Sign {
    Plain,
    Negated,
    Inverted,
    /// With carries added back in, and then inverted, as in RFC 1071.
    Internet,
}

pub(super) struct CatalogueEntry {
    pub name: String,
    pub family: usize,
    pub bits: u32,
    pub first: Register,
    pub finish: Finish,
    pub cost: f64,
}

#[derive(Default)]
pub(super) struct Catalogue {
    pub families: Vec<Family>,
    pub entries: Vec<CatalogueEntry>,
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

pub(super) static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(Catalogue::new);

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

    fn add(&mut self, name: String, bits: u32, first: Register, finish: Finish) {
        let family = self.families.len() - 1;
        let cost = match &*name {
            "CRC-32" => 2.0,
            name if COMMON.contains(&name) => 4.0,
            _ => 8.0,
        };
        self.entries.push(CatalogueEntry {
            name,
            family,
            bits,
            first,
            finish,
            cost,
        });
    }
}
