//! How bytes change a checksum's state.
//!
//! All are linear: the state after some bytes is what the bytes give from zero, plus the first
//! state shifted past them. So one pass over a file gives the sum of any of its ranges.

use crate::polynomial::Polynomial;

pub type Register = [u32; 4];

/// What several checksums share: how bytes change the state.
pub enum Family {
    Crc(Box<Polynomial>),
    /// Two running sums with this modulus.
    Fletcher(u32),
    /// Four totals, by a byte's distance from the end, modulo 4.
    Add,
    Xor,
}

impl Family {
    pub fn update(&self, mut state: Register, bytes: &[u8]) -> Register {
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
    pub fn shift(&self, mut state: Register, count: usize) -> Register {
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
    pub fn plus(&self, [a, b, c, d]: Register, [e, f, g, h]: Register) -> Register {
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

    pub fn minus(&self, state: Register, other: Register) -> Register {
        let negated = match self {
            Self::Crc(_) | Self::Xor => other,
            Self::Fletcher(modulus) => other.map(|sum| modulus - sum),
            Self::Add => other.map(u32::wrapping_neg),
        };
        self.plus(state, negated)
    }
}
