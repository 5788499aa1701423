//! What is searched.

use std::ops::Range;

const BLOCK: usize = 16;

/// A file, and the one that it is compared with.
#[derive(Clone, Copy)]
pub struct Files<'a> {
    pub bytes: &'a [u8],
    pub other: Option<&'a [u8]>,
}

impl<'a> Files<'a> {
    /// The other file, if its bytes may lie where this one's do.
    pub fn twin(&self) -> Option<&'a [u8]> {
        self.other.filter(|other| other.len() == self.bytes.len())
    }

    /// Whether the other file differs only here and there, and not as if bytes had moved.
    pub fn is_in_place(&self) -> bool {
        self.twin().is_some_and(|twin| {
            let mut blocks = twin.chunks_exact(BLOCK).zip(self.bytes.chunks_exact(BLOCK));
            let differing =
                |one: &[u8], other| one.iter().zip(other).filter(|(a, b)| a != b).count();
            blocks.all(|(one, other)| one == other || differing(one, other) <= BLOCK * 3 / 4)
        })
    }

    pub fn may_differ(&self, range: Range<usize>) -> bool {
        self.twin()
            .is_none_or(|twin| twin[range.clone()] != self.bytes[range])
    }
}
