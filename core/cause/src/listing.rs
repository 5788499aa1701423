//! The code that a log's records refer to.

use crate::Operation;

/// The number of the block, and of its one operation, that stands for a system call that reads.
pub const INPUT: u32 = 0;

/// All the code that the runs have executed.
pub struct Listing {
    /// One for each address.
    pub operations: Vec<Operation>,
    pub blocks: Vec<Block>,
}

pub struct Block {
    /// Positions in [`Listing::operations`].
    pub operations: Vec<u32>,
    /// The length of its record.
    pub words: usize,
    /// Where each operation's copy starts.
    pub starts: Vec<u64>,
}
