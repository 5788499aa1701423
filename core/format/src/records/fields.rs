//! The records and derived fields that a chain stands for.

use std::ops::Range;

use super::chain::Chain;
use super::shape::{BINARY, Padding, RecordSpan};
use crate::field::{DerivedField, Rule, overlap};
use crate::layout::{Guesses, Layout, Record, STRONG};
use unflip_core::number::{Digits, Encoding, spellings, starts_number};

/// How far from its list a count may stand.
const COUNT_REACH: usize = 64;
/// How many numbers that equal the count are taken for it, until runs tell them apart.
const MOST_COUNTS: usize = 3;
/// The most bytes that may follow a record's padding.
const MOST_TRAILER: usize = 8;

/// `parent` holds the chain and any count of its records.
pub fn add(
    bytes: &[u8],
    chain: &Chain,
    parent: Range<usize>,
    depth: usize,
    guesses: &mut Guesses,
    layout: &mut Layout,
) {
    let guess = guesses.number(
        format!("{:?} {}", chain.shape, depth.min(4)),
        chain.evidence,
    );
    let (list, pad) = (layout.next_list(), find_padding(bytes, chain));
    for step in chain.steps {
        let (record, mut body) = (chain.record(step), chain.body(step));
        if let Some((trailer, fill)) = pad {
            body.end = (body.end - trailer).max(body.start);
            add_padding(chain, step, body.end, fill, guess, layout);
        }
        let mut add_length =
            |place: &Range<usize>, range: Range<usize>, value: usize, encoding, unit| {
                let encoding = as_written(encoding, &bytes[place.clone()]);
                let rule = Rule::Length {
                    encoding,
                    bias: value as i64 - range.len() as i64,
                    unit,
                };
                let field = DerivedField {
                    place: place.clone(),
                    range,
                    rule,
                    guess,
                };
                layout.fields.extend(field.holds(bytes).then_some(field));
            };
        let (encoding, unit) = (chain.shape.encoding, chain.shape.unit);
        match (&step.second, chain.shape.second) {
            (Some((place, value)), Some(second)) => {
                let first = match second.follows_body {
                    true => step.length.end..place.start,
                    false => {
                        let end = body
                            .end
                            .saturating_sub(*value + trailer(chain))
                            .max(body.start);
                        std::mem::replace(&mut body.start, end)..end
                    }
                };
                add_length(&step.length, first, step.value, encoding, unit);
                add_length(place, body.clone(), *value, second.encoding, 1);
            }
            _ if step.length.is_empty() => {}
            _ => add_length(&step.length, body.clone(), step.value, encoding, unit),
        }
        layout.records.push(Record {
            range: record,
            body,
            list,
            guess,
            tied: None,
        });
    }
    let items: Vec<_> = chain
        .steps
        .iter()
        .map(|step| chain.record(step).start)
        .collect();
    add_counts(
        bytes,
        chain.range(),
        parent,
        items,
        (&format!("{guess} {depth}"), chain.evidence),
        guesses,
        layout,
    );
}

/// Where two lengths lead a record, what they do not count is taken to follow them only if it
/// is too long for a checksum.
fn trailer(chain: &Chain) -> usize {
    let own = (chain.shape.extra - chain.lead as isize).max(0) as usize;
    if own <= 4 { own } else { 0 }
}

/// The first record need not show the case of the others' digits.
fn as_written(encoding: Encoding, written: &[u8]) -> Encoding {
    match encoding {
        Encoding::Digits(digits) if written.iter().any(u8::is_ascii_alphabetic) => {
            let is_upper = written.iter().any(u8::is_ascii_uppercase);
            Encoding::Digits(Digits { is_upper, ..digits })
        }
        _ => encoding,
    }
}

/// How many bytes of each record follow its padding, and what it is made of.
fn find_padding(bytes: &[u8], chain: &Chain) -> Option<(usize, u8)> {
    let padded = || chain.steps.iter().filter(|step| step.padding > 0);
    let fill_before = |trailer: usize| {
        let mut fill = None;
        for step in padded() {
            let start = chain.body(step).end.checked_sub(trailer)?;
            let padding = bytes.get(start..start + step.padding)?;
            let fill = *fill.get_or_insert(padding[0]);
            (matches!(fill, 0 | b' ' | b'\n' | 0xff) && padding.iter().all(|&byte| byte == fill))
                .then_some(())?;
        }
        Some((trailer, fill?))
    };
    let room = chain
        .steps
        .iter()
        .map(|step| chain.body(step).len())
        .min()?;
    (0..=room.min(MOST_TRAILER)).find_map(fill_before)
}

fn add_padding(
    chain: &Chain,
    step: &RecordSpan,
    start: usize,
    fill: u8,
    guess: usize,
    layout: &mut Layout,
) {
    let (Padding::Body(block, _) | Padding::Record(block)) = chain.shape.padding else {
        return;
    };
    let range = chain.record(step).start..start;
    let padded = range.len() + step.padding;
    let phase = (padded.next_multiple_of(block.into()) - padded) as u16;
    layout.add(
        guess,
        start..start + step.padding,
        range,
        Rule::Padding { block, phase, fill },
    );
}

/// Guesses that numbers before or after `list`, within `parent`, count its `items`. They are no
/// surer than the list is, by its `evidence`.
pub fn add_counts(
    bytes: &[u8],
    list: Range<usize>,
    parent: Range<usize>,
    items: Vec<usize>,
    (key, evidence): (&str, f64),
    guesses: &mut Guesses,
    layout: &mut Layout,
) {
    let before = parent.start.max(list.start.saturating_sub(COUNT_REACH))..list.start;
    let after = list.end..parent.end.min(list.end + COUNT_REACH / 4);
    let mut found: Vec<Range<usize>> = Vec::new();
    let taken = layout
        .fields
        .iter()
        .rev()
        .take(2 * items.len() + COUNT_REACH);
    let taken: Vec<_> = taken.map(|field| field.place.clone()).collect();
    let places = before
        .clone()
        .rev()
        .map(|at| (at, before.end))
        .chain(after.clone().map(|at| (at, after.end)));
    for (at, end) in places {
        // A count only falls, or rises a little, so its lowest bytes will do for all of it.
        let narrow = [BINARY[5], BINARY[2], BINARY[3], BINARY[4]];
        // No test can tell the count of one record from the 1 that ends a magic word.
        let ends_word = items.len() == 1 && at > 0 && bytes[at - 1].is_ascii_alphabetic();
        let text = spellings(&bytes[at..end]).filter(|_| starts_number(bytes, at) && !ends_word);
        let mut encodings = narrow.into_iter().chain(text);
        let counts = |&encoding: &Encoding| {
            let written = encoding.write(items.len() as u64);
            let is_exact =
                encoding.read(&bytes[at..end]) == Some((items.len() as u64, written.len()));
            is_exact && bytes[at..].starts_with(&written)
        };
        let Some(encoding) = encodings.find(counts) else {
            continue;
        };
        let place = at..at + encoding.write(items.len() as u64).len();
        if found.len() < MOST_COUNTS
            && !found
                .iter()
                .chain(&taken)
                .any(|other| overlap(other, &place))
        {
            // The nearest is the likeliest, and one record could be counted by any 1.
            let evidence = if found.is_empty() && at < list.start {
                evidence.min(STRONG)
            } else {
                0.0
            };
            let offset =
                at as isize - list.start.max(if at < list.start { 0 } else { list.end }) as isize;
            let guess = guesses.number(format!("count {key} {offset}"), evidence);
            found.push(place.clone());
            layout.add(
                guess,
                place,
                list.clone(),
                Rule::Count {
                    encoding,
                    items: items.clone(),
                },
            );
        }
    }
}
