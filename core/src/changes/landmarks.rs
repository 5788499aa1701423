//! Aligns large files coarsely, in linear time, at offsets that a rolling hash of their content
//! selects.

use std::collections::BTreeMap;

use similar::{Algorithm, DiffOp};

/// About how many landmarks a large file gets.
const LANDMARKS: usize = 1 << 15;
const CLOSEST_SPACING: usize = 64;

/// Offsets in the seed and in the crash file that follow the same 32 bytes, rising in both.
pub(super) fn shared(seed: &[u8], crash: &[u8]) -> Vec<(usize, usize)> {
    let spacing = (seed.len().max(crash.len()) / LANDMARKS).max(CLOSEST_SPACING);
    let (old, new) = (landmarks(seed, spacing), landmarks(crash, spacing));

    // A landmark that occurs twice in a file could be matched with the wrong copy, so it is not used.
    let mut counts = BTreeMap::<u64, [u32; 2]>::new();
    for (side, marks) in [&old, &new].into_iter().enumerate() {
        for &(hash, _) in marks {
            counts.entry(hash).or_default()[side] += 1;
        }
    }
    let unique = |marks: Vec<(u64, usize)>| -> (Vec<u64>, Vec<usize>) {
        let marks = marks.into_iter();
        marks.filter(|(hash, _)| counts[hash] == [1, 1]).unzip()
    };
    let ((old_hashes, old), (new_hashes, new)) = (unique(old), unique(new));

    let script = similar::capture_diff_slices(Algorithm::Myers, &old_hashes, &new_hashes);
    let equal = script
        .iter()
        .filter(|step| matches!(step, DiffOp::Equal { .. }));
    let pairs = equal.flat_map(|step| step.old_range().zip(step.new_range()));
    pairs
        .map(|(ours, theirs)| (old[ours], new[theirs]))
        .collect()
}

/// The places where a rolling hash is small, each with that hash.
fn landmarks(bytes: &[u8], spacing: usize) -> Vec<(u64, usize)> {
    let threshold = u64::MAX / spacing as u64;
    let (mut marks, mut hash, mut earliest) = (Vec::new(), 0u64, 0);
    for (offset, &byte) in bytes.iter().enumerate() {
        // Each step shifts by two bits, so the hash depends only on the last 32 bytes.
        hash = (hash << 2).wrapping_add(SCRAMBLED[usize::from(byte)]);
        if hash <= threshold && offset >= earliest {
            marks.push((hash, offset + 1));
            earliest = offset + spacing / 4;
        }
    }
    marks
}

/// An arbitrary number for each byte.
static SCRAMBLED: [u64; 256] = {
    let mut table = [0; 256];
    let (mut byte, mut state) = (0, 1u64);
    while byte < table.len() {
        state = (state ^ state >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        table[byte] = state;
        byte += 1;
    }
    table
};
