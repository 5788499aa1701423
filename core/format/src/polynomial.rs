//! The arithmetic of a CRC's register, which is a polynomial over two elements.
//!
//! Every register is kept reflected, with x^0 in its top bit. A CRC that is not reflected is the
//! same arithmetic on bytes whose bits are reversed.

pub struct Polynomial {
    width: u32,
    reflected: u32,
    reverses_bytes: bool,
    forward: [u32; 256],
    backward: [u32; 256],
    /// What 1, 2, 4 and so on zero bytes multiply the register by.
    powers: [u32; usize::BITS as usize],
}

const CRC_32: u32 = 0xedb8_8320;

impl Polynomial {
    pub fn new(width: u8, polynomial: u32, is_reflected: bool) -> Self {
        let width = u32::from(width);
        let mut this = Self {
            width,
            reflected: polynomial.reverse_bits() >> (32 - width),
            reverses_bytes: !is_reflected,
            forward: [0; 256],
            backward: [0; 256],
            powers: [0; _],
        };
        for byte in 0..256 {
            let shifted = (0..8).fold(byte, |register, _| this.times_x(register));
            this.forward[byte as usize] = shifted;
            this.backward[(shifted >> (width - 8)) as usize] = byte;
        }
        let mut power = this.update(this.one(), &[0]);
        for index in 0..this.powers.len() {
            this.powers[index] = power;
            power = this.multiply(power, power);
        }
        this
    }

    pub fn width(&self) -> u32 {
        self.width
    }

    /// Whether the processor has instructions for it.
    pub fn is_fast(&self) -> bool {
        self.reflected == CRC_32 && !self.reverses_bytes
    }

    pub fn one(&self) -> u32 {
        1 << (self.width - 1)
    }

    /// Turns a register into the number that a file holds, and back.
    pub fn oriented(&self, register: u32) -> u32 {
        match self.reverses_bytes {
            true => register.reverse_bits() >> (32 - self.width),
            false => register,
        }
    }

    pub fn input(&self, byte: u8) -> u32 {
        match self.reverses_bytes {
            true => byte.reverse_bits().into(),
            false => byte.into(),
        }
    }

    pub fn update(&self, mut register: u32, bytes: &[u8]) -> u32 {
        if self.is_fast() && bytes.len() > 64 {
            let mut hasher = crc32fast::Hasher::new_with_initial(!register);
            hasher.update(bytes);
            return !hasher.finalize();
        }
        for &byte in bytes {
            register =
                self.forward[((register ^ self.input(byte)) & 0xff) as usize] ^ register >> 8;
        }
        register
    }

    /// The register before one zero byte.
    pub fn unshift(&self, register: u32) -> u32 {
        let low = self.backward[(register >> (self.width - 8)) as usize];
        (register ^ self.forward[low as usize]) << 8 | low
    }

    /// The register after `count` zero bytes.
    #[inline]
    pub fn shift(&self, mut register: u32, count: usize) -> u32 {
        // A few bytes are quicker one by one.
        for _ in 0..count % 16 {
            register = self.forward[(register & 0xff) as usize] ^ register >> 8;
        }
        let mut rest = count - count % 16;
        while rest != 0 {
            register = self.multiply(register, self.powers[rest.trailing_zeros() as usize]);
            rest &= rest - 1;
        }
        register
    }

    /// It is quick if `factor` has only low powers.
    pub fn multiply(&self, factor: u32, mut other: u32) -> u32 {
        let (mut rest, mut product) = (factor << (32 - self.width), 0);
        while rest != 0 {
            product ^= other & (rest >> 31).wrapping_neg();
            (rest, other) = (rest << 1, self.times_x(other));
        }
        product
    }

    fn times_x(&self, register: u32) -> u32 {
        register >> 1 ^ self.reflected & (register & 1).wrapping_neg()
    }
}
