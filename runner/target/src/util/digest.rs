//! SHA-256, in hex.

use std::io::{self, Read};

use sha2::{Digest, Sha256};

use super::random::hex;

pub fn of(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

pub fn of_reader(mut reader: impl Read) -> io::Result<String> {
    let (mut hasher, mut chunk) = (Sha256::new(), vec![0; 1 << 16]);
    while let count @ 1.. = reader.read(&mut chunk)? {
        hasher.update(&chunk[..count]);
    }
    Ok(hex(&hasher.finalize()))
}
