//! Finds the counted rows that fill a record, and the offsets in them.
//!
//! A few rows show no regularity. But records of one kind have the same layout, so a count that
//! gives the size of each of them exactly is no accident.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::kinds::Kind;
use crate::field::{Rule, contains, overlap};
use crate::layout::{Guesses, Layout, STRONG, cost};
use unflip_core::number::Encoding;

/// How far into a record its count may stand, and how far from that its rows may start.
const COUNT_REACH: usize = 16;
const MOST_GAP: usize = 6;
const SIZES: Range<usize> = 2..257;
const COUNTS: [Encoding; 3] = [Encoding::Little(2), Encoding::Big(2), Encoding::Little(1)];
const OFFSETS: [Encoding; 2] = [Encoding::Little(4), Encoding::Big(4)];
/// How many records of a kind are asked about a layout.
const WITNESSES: usize = 32;
const LEAST_EVIDENCE: f64 = 2.0;
/// Fewer numbers could rise and lie within one record by chance.
const LEAST_OFFSETS: usize = 4;

/// The layout of the bodies of one kind of record.
#[derive(Clone, Copy, Debug)]
struct Table {
    encoding: Encoding,
    count_at: usize,
    rows_at: usize,
    size: usize,
}

pub fn find(bytes: &[u8], kinds: &[Option<Kind>], guesses: &mut Guesses, layout: &mut Layout) {
    let mut bodies: BTreeMap<Kind, Vec<Range<usize>>> = BTreeMap::new();
    for (record, kind) in layout.records.iter().zip(kinds) {
        if let Some(kind) = *kind {
            bodies.entry(kind).or_default().push(record.body.clone());
        }
    }
    let sizes: BTreeMap<_, _> = (layout.records.iter())
        .map(|it| (it.range.start, it.range.len()))
        .collect();
    let outermost = layout.records.iter().take_while(|it| it.list == 0);
    let outermost: Vec<_> = outermost.map(|record| record.body.clone()).collect();
    let mut tables = Vec::new();
    for mut bodies in bodies.into_values() {
        if let Some((evidence, table)) = Table::best(bytes, &bodies[..bodies.len().min(WITNESSES)])
        {
            // Rows of numbers often pass for records. Real ones would each be a row.
            let may_fill = |body: &Range<usize>| {
                let child = sizes.range(body.clone()).next();
                child.is_none_or(|(_, &size)| evidence >= STRONG && size != table.size)
            };
            bodies.retain(|body| table.count(bytes, body).is_some() && may_fill(body));
            tables.push((evidence, table, bodies));
        }
    }
    let filled = tables.iter().flat_map(|(.., bodies)| bodies);
    let filled: BTreeMap<_, _> = filled.map(|body| (body.start, body.end)).collect();
    let is_filled = |at: usize| {
        filled
            .range(..=at)
            .next_back()
            .is_some_and(|(_, &end)| at < end)
    };
    layout.records.retain(|it| !is_filled(it.range.start));
    layout
        .fields
        .retain(|it| it.place.is_empty() || !is_filled(it.place.start));
    for (evidence, table, bodies) in tables {
        let (guess, first) = (
            guesses.number(format!("{table:?}"), evidence),
            layout.records.len(),
        );
        bodies
            .iter()
            .for_each(|body| table.add(body, guess, layout));
        add_offsets(bytes, first, &outermost, guesses, layout);
    }
}

impl Table {
    fn best(bytes: &[u8], bodies: &[Range<usize>]) -> Option<(f64, Self)> {
        let largest = bodies.iter().max_by_key(|body| body.len())?;
        let places = (0..COUNT_REACH.min(largest.len())).flat_map(|at| COUNTS.map(|it| (at, it)));
        let tables = places.flat_map(|(count_at, encoding)| {
            (0..=MOST_GAP).filter_map(move |gap| {
                let (count, width) =
                    encoding.read(&bytes[largest.start + count_at..largest.end])?;
                let rows_at = count_at + width + gap;
                let size = (largest.len().checked_sub(rows_at)?).checked_div(count as usize)?;
                let table = Self {
                    encoding,
                    count_at,
                    rows_at,
                    size,
                };
                let fits =
                    count > 1 && SIZES.contains(&size) && table.count(bytes, largest).is_some();
                fits.then(|| {
                    (
                        table.evidence(bytes, bodies) - cost(count_at) - cost(gap),
                        table,
                    )
                })
            })
        });
        tables
            .filter(|(evidence, _)| *evidence >= LEAST_EVIDENCE)
            .max_by(|one, other| one.0.total_cmp(&other.0))
    }

    /// The number of rows, if they fill the body.
    fn count(&self, bytes: &[u8], body: &Range<usize>) -> Option<usize> {
        let (count, _) = self
            .encoding
            .read(bytes[body.clone()].get(self.count_at..)?)?;
        Some(count as usize).filter(|count| self.rows_at + count * self.size == body.len())
    }

    /// The first count pays for the choice of a row's size, and one that repeats says nothing new.
    fn evidence(&self, bytes: &[u8], bodies: &[Range<usize>]) -> f64 {
        let counts: Vec<_> = bodies
            .iter()
            .filter_map(|body| self.count(bytes, body))
            .collect();
        let (misses, distinct) = (
            bodies.len() - counts.len(),
            BTreeSet::from_iter(counts).len(),
        );
        let first = if self.encoding.width() == Some(1) {
            3.0
        } else {
            10.0
        };
        first + 6.0 * (distinct - 1) as f64 - 4.0 * misses as f64
    }

    fn add(&self, body: &Range<usize>, guess: usize, layout: &mut Layout) {
        let (rows, at) = (
            body.start + self.rows_at..body.end,
            body.start + self.count_at,
        );
        let items: Vec<_> = rows.clone().step_by(self.size).collect();
        layout.add_list(guess, items.iter().map(|&at| at..at + self.size));
        let (encoding, width) = (self.encoding, self.encoding.width().unwrap_or(0));
        layout.add(guess, at..at + width, rows, Rule::Count { encoding, items });
    }
}

/// The records from `first` on are rows. A column of theirs holds offsets if it rises in each table,
/// and all of it points into one other of the `outermost` records. What a row points to goes with it.
fn add_offsets(
    bytes: &[u8],
    first: usize,
    outermost: &[Range<usize>],
    guesses: &mut Guesses,
    layout: &mut Layout,
) {
    let rows = &layout.records[first..];
    let size = rows
        .first()
        .filter(|_| rows.len() >= LEAST_OFFSETS)
        .map_or(0, |it| it.range.len());
    let columns = (0..size.saturating_sub(3)).flat_map(|column| OFFSETS.map(|it| (column, it)));
    let pointers = |(column, encoding): (usize, Encoding)| {
        let read = |at: usize| {
            Some(encoding.read(&bytes[at..])?.0 as usize).filter(|&it| it < bytes.len())
        };
        let targets: Vec<_> = (rows.iter())
            .map(|it| read(it.range.start + column))
            .collect::<Option<_>>()?;
        let rises = (1..rows.len())
            .all(|at| rows[at - 1].list != rows[at].list || targets[at - 1] < targets[at]);
        let span = *targets.iter().min()?..*targets.iter().max()?;
        let holder = outermost.iter().find(|body| contains(body, &span))?;
        let is_elsewhere = rows.iter().all(|row| !overlap(holder, &row.range));
        (rises && is_elsewhere && 2 * span.len() >= holder.len())
            .then_some((column, encoding, targets, holder.end))
    };
    let Some((column, encoding, targets, end)) = columns.into_iter().find_map(pointers) else {
        return;
    };
    let guess = guesses.number(format!("offsets {first}"), STRONG);
    let bounds = BTreeSet::from_iter(targets.iter().copied());
    for (row, &target) in (first..).zip(&targets) {
        let next = bounds.range(target + 1..).next().map_or(end, |&it| it);
        let at = layout.records[row].range.start + column;
        // Of rows that share a target, none can take it along.
        layout.records[row].tied = (bounds.len() == targets.len()).then_some(target..next);
        layout.add(guess, at..at + 4, 0..target, Rule::Offset { encoding });
    }
}
