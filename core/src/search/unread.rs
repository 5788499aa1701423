//! The first candidates of a search with no seed: the crash file without what the target never reads.

use crate::changes::Toward;
use crate::{ChangeList, Mask};

/// Given the offsets that the target `read`, cuts the end that it does not reach and blanks what it
/// skips. A program may ask for the file's size without reading that far, so the next only blanks.
pub fn candidates(changes: &ChangeList, read: &Mask) -> Vec<Mask> {
    let Some(end) = read.ranges().last().map(|it| it.end) else {
        return Vec::new();
    };
    let all = Mask::full(changes.len());
    let skipped = Mask::full(changes.columns()).without(read);
    let skipped = (skipped.ranges()).flat_map(|it| Vec::from_iter(changes.within(it).ranges()));
    let skipped = Mask::from_ranges(skipped);
    let blanked = match changes.toward() {
        Toward::Fill(_) => all.without(&skipped),
        _ => all.without(&skipped.without(&changes.placed(&skipped))),
    };
    let cut = blanked.without(&changes.within(end..changes.columns()));
    let mut candidates = vec![cut, blanked];
    candidates.dedup();
    candidates.retain(|it| *it != all);
    candidates
}
