//! The heap blocks of a run, so that an address can be shown as an offset in its block.

use std::ops::Range;

use crate::attribution::Attribution;
use crate::trace::Value;
use crate::{RunTrace, register_number};

/// `rdi`, `rsi` and `rdx`.
pub const ARGUMENTS: [usize; 3] = [7, 6, 2];

/// Each block, with the step that began to allocate it, in the order of those steps.
pub struct HeapBlocks(Vec<(u32, Range<u64>)>);

impl HeapBlocks {
    pub fn of(trace: &RunTrace, attribution: &Attribution) -> Self {
        let mut blocks = Vec::new();
        for thread in &trace.threads {
            let (mut registers, mut open) = ([0; 16], None);
            for &step in thread {
                let call = attribution.heap_call(step);
                if let Some((entry, size)) = open.take_if(|_| call.is_none()) {
                    blocks.push((entry, registers[0]..u64::saturating_add(registers[0], size)));
                }
                if let Some((_, heap)) = call.filter(|it| it.0 == step) {
                    let factor = |&at: &u8| registers[ARGUMENTS[usize::from(at)]];
                    let size = heap
                        .size()
                        .map(|it| it.iter().map(factor).fold(1, u64::saturating_mul));
                    open = size.map(|size| (step, size));
                }
                if trace.operation(step).is_some_and(|it| !it.is_comparison()) {
                    for (register, value) in trace.results(step) {
                        registers[register_number(register).unwrap_or(0)] = value.bits;
                    }
                }
            }
        }
        blocks.sort_by_key(|it| it.0);
        Self(blocks)
    }

    /// The size of the block that the call at `entry` allocates.
    pub fn size(&self, entry: u32) -> Option<u64> {
        let (_, block) = &self.0[self.0.binary_search_by_key(&entry, |it| it.0).ok()?];
        Some(block.end - block.start)
    }

    /// `value` in words, as it is at `step`.
    pub fn show(&self, value: Value, step: u32) -> String {
        let earlier = &self.0[..self.0.partition_point(|it| it.0 <= step)];
        let holds = |it: &&Range<u64>| it.start != 0 && (it.start..=it.end).contains(&value.bits);
        match earlier
            .iter()
            .rev()
            .map(|it| &it.1)
            .filter(|_| value.width == 64)
            .find(holds)
        {
            Some(block) => {
                format!(
                    "byte {} of {} on the heap",
                    value.bits - block.start,
                    block.end - block.start
                )
            }
            None => value.to_string(),
        }
    }
}
