//! Zeller and Hildebrandt's delta debugging, as a baseline.

use std::collections::HashMap;

use unflip_core::Mask;

/// The changes left of `count`, and how many different candidates were tried.
pub fn ddmin(count: u32, hits: impl Fn(&Mask) -> bool) -> (Mask, usize) {
    let mut tried = HashMap::new();
    let mut test = |mask: &Mask| *tried.entry(mask.clone()).or_insert_with(|| hits(mask));
    let (mut current, mut parts) = (Mask::full(count), 2);
    while current.len() > 1 {
        let changes = Vec::from_iter(current.iter());
        let edge = |part: usize| part * changes.len() / parts;
        let subset = |part| Mask::from_iter(changes[edge(part)..edge(part + 1)].iter().copied());
        let complement = |part| current.without(&subset(part));
        if let Some(hit) = (0..parts).map(subset).find(&mut test) {
            (current, parts) = (hit, 2);
        } else if let Some(hit) = (0..parts).map(complement).find(&mut test) {
            (current, parts) = (hit, 2.max(parts - 1));
        } else if parts < changes.len() {
            parts = changes.len().min(2 * parts);
        } else {
            break;
        }
    }
    (current, tried.len())
}
