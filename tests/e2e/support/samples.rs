//! Generated inputs for the planted targets of the same names.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

/// A fixed stream of numbers, so that a sample is the same on every machine and in every release.
pub struct Noise(pub u64);

impl Noise {
    fn next(&mut self) -> u64 {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        self.0 ^ self.0 >> 32
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.next() % limit as u64) as usize
    }

    pub fn bytes(&mut self, length: usize) -> Vec<u8> {
        (0..length).map(|_| self.next() as u8).collect()
    }
}

/// `count` chunks of many sizes. With a `scale` above 200 they crash.
pub fn chunks(noise: &mut Noise, count: usize, scale: u8) -> Vec<u8> {
    let mut file = b"CHNK".to_vec();
    for index in 0..count {
        let (kind, payload) = match index {
            _ if index == count / 3 => (b'S', vec![scale, 0]),
            _ if index == 2 * count / 3 => (b'D', noise.bytes(26)),
            _ => {
                let length = 1 + noise.below(40);
                (b"ABC"[noise.below(3)], noise.bytes(length))
            }
        };
        file.extend([kind, payload.len() as u8]);
        file.extend(payload);
    }
    [&file[..], b"E\0"].concat()
}

/// `count` rows, of which two crash.
pub fn rows(noise: &mut Noise, count: usize) -> Vec<u8> {
    let row = |index| {
        let verb = match index {
            _ if index == count / 4 => b"RFREE",
            _ if index == count * 4 / 5 => b"RUSE!",
            _ => b"RNOOP",
        };
        [&verb[..], &noise.bytes(7)].concat()
    };
    b"TABLE"
        .iter()
        .copied()
        .chain((0..count).flat_map(row))
        .collect()
}

/// One long expression that crashes.
pub fn nesting(noise: &mut Noise) -> Vec<u8> {
    let mut terms = || -> String {
        let term = |_| format!("({}+{})*", 1 + noise.below(999), 1 + noise.below(999));
        (0..20).map(term).collect()
    };
    let wrap = |inner, _| format!("{}({inner})+{}1", terms(), terms());
    (0..6).fold("7/0".to_owned(), wrap).into_bytes()
}

/// Writes a seed of even bytes and a copy with `flips` bits flipped, without holding either in
/// memory. Returns five offsets that the flips have made odd.
pub fn spots(seed: &Path, crash: &Path, size: usize, flips: usize) -> Vec<usize> {
    let mut noise = Noise(1);
    let stride = size / flips;
    let pool: Vec<u8> = noise
        .bytes((1 << 20) + stride + flips)
        .iter()
        .map(|byte| byte & !1)
        .collect();
    let [mut seed, mut crash] =
        [seed, crash].map(|path| BufWriter::new(File::create(path).unwrap()));
    let mut odd = Vec::new();
    for flip in 0..flips {
        let length = if flip + 1 < flips {
            stride
        } else {
            size - flip * stride
        };
        let mut block = pool[noise.below(1 << 20)..][..length].to_vec();
        seed.write_all(&block).unwrap();
        let at = noise.below(length);
        if flip % (flips / 5) == flips / 7 {
            odd.push(flip * stride + at);
            block[at] ^= 1;
        } else {
            block[at] ^= 1 << noise.below(8);
        }
        crash.write_all(&block).unwrap();
    }
    seed.flush().and(crash.flush()).unwrap();
    odd
}
