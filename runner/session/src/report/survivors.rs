//! Gives each surviving change its field or its line, and its values.

use std::collections::HashMap;
use std::ops::Range;

use unflip_core::Mask;
use unflip_core::changes::{ChangeKind, Difference};
use unflip_core::report::{Field, Survivor, TextPlace};
use unflip_core::search::Outcome;

use super::fq::{FqFields, Leaf, MEMBERS, Unnamed};
use super::names::FieldNames;
use super::{text, value};
use crate::pair::Bystanders;
use crate::store::Session;

/// A report lists no more survivors than this; the patch list has them all.
pub(super) const LISTED: usize = 1000;
/// More survivors are looked at than are listed, since the next few can still alter the last line or
/// field shown.
const LOOKED_AT: usize = LISTED + 4096;

pub(super) struct DescribedChanges {
    pub survivors: Vec<Survivor>,
    pub unlisted: u32,
    pub placeholders: u32,
    pub derived: u32,
    pub format: Option<String>,
    pub unnamed: Option<Unnamed>,
}

pub(super) fn explain(
    session: &Session,
    names: &FieldNames,
    mask: &Mask,
    tried_blanks: &Mask,
    may_wait: bool,
) -> DescribedChanges {
    let pair = session.pair();
    let Bystanders {
        derived,
        placeholders,
    } = pair.bystanders(mask, tried_blanks);
    let shown = mask.without(&derived).without(&placeholders);
    let differences = pair.survivors(mask, &shown, LOOKED_AT);
    let bare = |difference: &Difference| Survivor {
        difference: difference.clone(),
        field: None,
        text: None,
        wrong: pair.wrong_field(mask, difference.column).map(Into::into),
        without: None,
    };
    let mut survivors: Vec<_> = differences.iter().take(LISTED).map(bare).collect();
    let listed = differences
        .iter()
        .take(LISTED)
        .flat_map(|it| it.changes.ranges());
    let unlisted = pair
        .changes()
        .size(&shown.without(&Mask::from_ranges(listed)));
    let (mut format, mut unnamed) = (None, None);

    let parts = pair.parts();
    let mut decoded = 0;
    for group in survivors.chunk_by_mut(|a, b| a.difference.member == b.difference.member) {
        let member = group[0].difference.member.clone();
        let part = parts.iter().find(|part| part.member == member);
        let Some(part) = part.filter(|_| session.header().seed_name.is_some()) else {
            unnamed = Some(Unnamed::NoSeed);
            continue;
        };
        let versions = Versions {
            seed: &pair.seed()[part.seed.clone()],
            differences: differences
                .iter()
                .filter(|it| it.member == member)
                .collect(),
        };
        if let Some(reader) = text::LineReader::new(versions.seed) {
            unnamed.get_or_insert_with(|| match reader.is_malformed() {
                true => Unnamed::MalformedText,
                false => Unnamed::Text,
            });
            place_in_text(group, &versions, reader);
            continue;
        }
        decoded += 1;
        let offsets: Vec<_> = group.iter().map(|it| it.difference.offset).collect();
        match names.layout(&part.seed, &offsets, may_wait && decoded <= MEMBERS) {
            Ok(layout) => {
                name_fields(group, &versions, &layout);
                format.get_or_insert(layout.format.clone());
            }
            Err(Unnamed::NotYet) if may_wait => unnamed = Some(Unnamed::TooManyMembers),
            Err(Unnamed::Unfamiliar | Unnamed::UnknownFormat) if member.is_some() => {
                unnamed = member.map(Unnamed::UnknownMember);
            }
            Err(reason) => unnamed = Some(reason),
        }
    }
    DescribedChanges {
        survivors,
        unlisted,
        placeholders: placeholders.len(),
        derived: pair.changes().size(&derived),
        format,
        unnamed,
    }
}

/// Records what reverting each survivor did, where just that was `tried`.
pub(super) fn add_outcomes(survivors: &mut [Survivor], tried: &[(Mask, Outcome)]) {
    let by_first: HashMap<_, _> = tried.iter().map(|it| (it.0.iter().next(), it)).collect();
    for survivor in survivors {
        let changes = &survivor.difference.changes;
        let own = by_first
            .get(&changes.iter().next())
            .filter(|it| it.0 == *changes);
        survivor.without = own.map(|it| it.1.clone());
    }
}

fn place_in_text(survivors: &mut [Survivor], versions: &Versions, mut reader: text::LineReader) {
    for survivor in survivors {
        let bytes = replaced(&survivor.difference);
        let (line, column) = reader.place(bytes.start);
        let lines = reader.lines_around(bytes.clone());
        let own = Versions {
            seed: versions.seed,
            differences: vec![&survivor.difference],
        };
        let [before, after, alone] = [
            &versions.seed[lines.clone()],
            &versions.result(&lines, true),
            &own.result(&lines, true),
        ]
        .map(|version| reader.excerpt(&lines, first_changed(&survivor.difference), version));
        survivor.text = Some(TextPlace {
            line,
            column,
            before,
            alone: (alone != after).then_some(alone),
            after,
        });
    }
}

fn name_fields(survivors: &mut [Survivor], versions: &Versions, layout: &FqFields) {
    let order = value::usual_order(layout, versions.seed);
    for survivor in survivors {
        survivor.field = narrowest(layout, &survivor.difference).map(|leaf| {
            let bytes = leaf.bytes();
            let values = value::is_shown(leaf).then(|| {
                let new = versions.result(&bytes, false);
                value::before_and_after(leaf, order, &versions.seed[bytes.clone()], &new)
            });
            let (before, after) = values.flatten().unzip();
            Field {
                name: leaf.name.clone(),
                offset: bytes.start as u32,
                length: bytes.len() as u32,
                before,
                after,
            }
        });
    }
}

/// Fields can overlap, as a flag does with the letter that carries it.
fn narrowest<'a>(layout: &'a FqFields, difference: &Difference) -> Option<&'a Leaf> {
    let byte = u64::from(difference.offset) * 8;
    let (first, last) = match difference.bit.map(u64::from) {
        Some(bit) => (byte + 7 - bit, byte + 7 - bit),
        None => (byte, byte + 7),
    };
    let touching = layout
        .leaves
        .iter()
        .filter(|leaf| leaf.start <= last && first < leaf.stop);
    touching.min_by_key(|leaf| {
        (
            leaf.start > first || leaf.stop <= last,
            leaf.stop - leaf.start,
        )
    })
}

/// The seed's bytes that a difference takes away; none for an insertion.
fn replaced(difference: &Difference) -> Range<usize> {
    let start = difference.offset as usize;
    start..start + difference.old.len() / 2
}

/// A whole line may be replaced for the sake of a byte far into it.
fn first_changed(difference: &Difference) -> usize {
    let digits = difference.old.bytes().zip(difference.new.bytes());
    difference.offset as usize + digits.take_while(|(old, new)| old == new).count() / 2
}

/// A plain file or one member, in the seed and in the result.
struct Versions<'a> {
    seed: &'a [u8],
    differences: Vec<&'a Difference>,
}

impl Versions<'_> {
    /// What became of the seed's `bytes`. An insertion at their end counts if `open_ended`.
    fn result(&self, bytes: &Range<usize>, open_ended: bool) -> Vec<u8> {
        let first = self
            .differences
            .partition_point(|it| replaced(it).end < bytes.start);
        let mut result = Vec::new();
        let mut copied = bytes.start;
        for difference in &self.differences[first..] {
            let old = replaced(difference);
            let is_insertion = difference.kind == ChangeKind::Insert;
            if old.start >= bytes.end + usize::from(open_ended && is_insertion) {
                break;
            }
            // Each flip of one byte carries the whole new byte.
            if old.end <= copied && !is_insertion {
                continue;
            }
            let start = old.start.max(copied);
            result.extend(&self.seed[copied.min(bytes.end)..start.min(bytes.end)]);
            let new = unhex(&difference.new).skip(start - old.start);
            result.extend(new.take(if old.end > bytes.end {
                bytes.end - start
            } else {
                usize::MAX
            }));
            copied = old.end.max(copied);
        }
        result.extend(&self.seed[copied.min(bytes.end)..bytes.end]);
        result
    }
}

pub(super) fn unhex(hex: &str) -> impl Iterator<Item = u8> {
    let pairs = (0..hex.len())
        .step_by(2)
        .filter_map(|at| hex.get(at..at + 2));
    pairs.filter_map(|pair| u8::from_str_radix(pair, 16).ok())
}
