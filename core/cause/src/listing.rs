//! The code that a log's records refer to.

use std::collections::HashMap;

use crate::Operation;

/// The number of the block, and of its one operation, that stands for a system call that reads.
pub const INPUT: u32 = 0;

/// All the code that the runs have executed.
pub struct CodeListing {
    /// One for each instruction. An address has several if its code has changed.
    pub operations: Vec<Operation>,
    pub blocks: Vec<ListedBlock>,
    /// The blocks that stand for a block's operations up to a fault.
    prefixes: HashMap<(u32, usize), u32>,
}

pub struct ListedBlock {
    /// Positions in [`CodeListing::operations`].
    pub operations: Vec<u32>,
    /// The length of its record: a header, and then the slots of each operation.
    pub words: usize,
    /// Whether its last operation has faulted, and so has no results.
    pub ends_in_fault: bool,
}

impl Default for CodeListing {
    fn default() -> Self {
        let mut listing = Self {
            operations: vec![Operation::input()],
            blocks: Vec::new(),
            prefixes: HashMap::new(),
        };
        listing.add_block(vec![INPUT]);
        listing
    }
}

impl CodeListing {
    /// Returns its number.
    pub fn add_block(&mut self, operations: Vec<u32>) -> u32 {
        let slots = (operations.iter()).map(|&it| self.operations[it as usize].slots);
        let words = 1 + slots.sum::<usize>();
        self.blocks.push(ListedBlock {
            operations,
            words,
            ends_in_fault: false,
        });
        self.blocks.len() as u32 - 1
    }

    pub fn operation_in(&self, block: u32, position: usize) -> &Operation {
        &self.operations[self.blocks[block as usize].operations[position] as usize]
    }

    /// Rewrites the last record in `words`, which is of `block`, to end with the operation at
    /// `position`. That one has faulted, so it has logged its addresses and no results.
    pub fn cut_short(&mut self, words: &mut Vec<u64>, block: u32, position: usize) {
        let Some(start) = words.len().checked_sub(self.blocks[block as usize].words) else {
            return;
        };
        let prefix = match self.prefixes.get(&(block, position)) {
            Some(&known) => known,
            None => self.add_block(self.blocks[block as usize].operations[..=position].to_vec()),
        };
        self.prefixes.insert((block, position), prefix);
        self.blocks[prefix as usize].ends_in_fault = true;
        words[start] = words[start] >> 32 << 32 | u64::from(prefix);
        words.truncate(start + self.blocks[prefix as usize].words);

        let faulted = self.operation_in(block, position);
        let first_slot = words.len() - faulted.slots;
        let content = faulted.content.filter(|_| !faulted.is_indirect());
        for slot in faulted.results.iter().map(|it| it.1).chain(content) {
            words[first_slot + slot] = 0;
        }
    }
}
