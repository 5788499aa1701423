//! Tries the shapes that the records of a stretch could have, each as a chain with no nesting.

use std::collections::HashSet;

use super::evidence::EntropyModel;
use super::shape::{NARROW, RecordSpan, Shape};
use super::tree::ListPlace;
use crate::budget::Budget;
use crate::layout::{STRONG, cost};
use unflip_core::number::Encoding::{Big, Ebml, Leb128, Little};
use unflip_core::number::spellings;

/// Wider ones come first. Where two read alike, the wider has room for any value of the other.
const WIDTHS: [u8; 4] = [4, 2, 8, 3];
const PADDINGS: [(usize, usize); 8] = [
    (1, 0),
    (2, 0),
    (4, 0),
    (2, 1),
    (4, 1),
    (4, 2),
    (4, 3),
    (8, 0),
];
/// How far from the start the first of a chain of narrow lengths may lie.
const NARROW_REACH: usize = 40;
/// How many records are followed. More would change no choice.
const FOLLOWED: usize = 24;
/// How many chains get a closer look, and how many of those that reach the end get it in any case.
const SHORTLIST: usize = 6;
const WHOLE: usize = 2;

pub struct Prospect {
    pub shape: Shape,
    pub steps: Vec<RecordSpan>,
    /// The cost of naming the shape has been taken off.
    pub evidence: f64,
    /// Whether it leads to the end of the stretch.
    is_whole: bool,
    /// Whether one of its records ends with a CRC-32. That outweighs any chain in data that repeats.
    pub is_sealed: bool,
}

/// The chains that are worth reading as trees, the best first.
pub fn prospects(
    entropy: &EntropyModel,
    place: &ListPlace,
    is_text: bool,
    budget: &mut Budget,
) -> Vec<Prospect> {
    let mut all = Vec::new();
    for (distance, at) in place.range.clone().take(place.reach).enumerate() {
        let shapes = shapes_at(&entropy.bytes[at..place.range.end], distance, is_text);
        all.extend(
            shapes
                .iter()
                .filter_map(|&it| follow(entropy, place, it, at, budget)),
        );
        if all.iter().any(|it| it.is_sealed) {
            return Vec::from_iter(all.into_iter().find(|it| it.is_sealed));
        }
    }
    all.sort_by(|one, other| other.evidence.total_cmp(&one.evidence));
    let (mut shapes, mut chains, mut kept, mut whole) = (HashSet::new(), HashSet::new(), 0, 0);
    all.retain(|it| {
        let is_kept = (kept < SHORTLIST || it.is_whole && whole < WHOLE)
            && !shapes.contains(&it.shape)
            && chains.insert(it.steps.clone())
            && shapes.insert(it.shape);
        kept += usize::from(is_kept);
        whole += usize::from(is_kept && it.is_whole);
        is_kept
    });
    all
}

/// The shapes whose first length could start `bytes`, which lie at this `distance` into the stretch.
fn shapes_at(bytes: &[u8], distance: usize, is_text: bool) -> Vec<Shape> {
    let wide = WIDTHS.into_iter().flat_map(|it| [Little(it), Big(it)]);
    let narrow = NARROW.into_iter().filter(|_| distance <= NARROW_REACH);
    let binary = wide.chain(narrow).filter(|_| !is_text);
    let keyed = [Leb128, Ebml(1)].into_iter().filter(|_| !is_text);
    let mut shapes = Vec::from_iter(keyed.map(Shape::keyed));
    for encoding in binary.chain(spellings(bytes)) {
        let fits = |it: &(u64, usize)| (1..=(bytes.len() + distance + 16) as u64).contains(&it.0);
        let Some((_, width)) = encoding.read(bytes).filter(fits) else {
            continue;
        };
        // Narrow lengths fit anywhere, so each further choice would only breed chance matches.
        let (most, paddings) = match encoding {
            _ if encoding.is_text() => (64, &PADDINGS[..1]),
            _ if NARROW.contains(&encoding) => (10, &PADDINGS[..1]),
            _ => (24, &PADDINGS[..]),
        };
        // A length may count itself, or the whole header that it stands in.
        let (own, header) = (-(width as isize), -((distance + width) as isize));
        for extra in (own..=most).chain((header < own && width > 1).then_some(header)) {
            shapes.extend(paddings.iter().map(|&it| Shape::new(encoding, extra, it)));
        }
    }
    shapes
}

fn follow(
    entropy: &EntropyModel,
    place: &ListPlace,
    shape: Shape,
    start: usize,
    budget: &mut Budget,
) -> Option<Prospect> {
    let (bytes, end, mut idle) = (entropy.bytes, place.range.end, 0);
    let goes_on = |step: &RecordSpan| {
        idle += usize::from(entropy.is_idle(step));
        idle <= 2 && budget.spend(1)
    };
    let steps = place.chain(bytes, shape, start).take(FOLLOWED);
    let steps = Vec::from_iter(steps.take_while(goes_on));
    let last = steps.last()?.next;
    let is_whole = last + place.slack >= end;
    (is_whole || steps.len() >= 3).then_some(())?;
    budget.spend(8 * steps.len());
    let of_length =
        |it: &RecordSpan| entropy.of_length(&shape, it, end, is_whole && it.next == last);
    let tags = entropy.learn_tags(&shape, &steps).into_iter();
    let all = steps
        .iter()
        .map(of_length)
        .chain(tags.map(|it| it.evidence));
    let ending = if is_whole {
        cost(last.abs_diff(end))
    } else {
        6.0
    };
    let evidence = all.sum::<f64>() - ending - cost(start - place.range.start) - shape.cost();
    let may_be_sealed = shape.encoding.width() == Some(4) && shape.padding.0 == 1;
    let is_sealed = may_be_sealed
        && steps.len() > 1
        && steps.iter().take(4).any(|it| is_sealed(bytes, it, budget));
    (is_sealed || evidence > -2.0 * STRONG).then_some(Prospect {
        shape,
        steps,
        evidence,
        is_whole,
        is_sealed,
    })
}

/// Whether the record ends with the CRC-32 of all of it, or of what follows a word of its header.
fn is_sealed(bytes: &[u8], step: &RecordSpan, budget: &mut Budget) -> bool {
    let holds = |skipped: usize| {
        let (covered, stored) = bytes
            .get(step.at + skipped..step.next)?
            .split_last_chunk()?;
        let crc = (budget.spend(covered.len() / 256) && covered.len() > 4)
            .then(|| crc32fast::hash(covered))?;
        Some([crc.to_be_bytes(), crc.to_le_bytes()].contains(stored))
    };
    [4, 0, 8].into_iter().filter_map(holds).any(|holds| holds)
}
