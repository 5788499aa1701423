//! What is searched.

use std::ops::Range;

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

    pub fn may_differ(&self, range: Range<usize>) -> bool {
        self.twin()
            .is_none_or(|twin| twin[range.clone()] != self.bytes[range])
    }
}
