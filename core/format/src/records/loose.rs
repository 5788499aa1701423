//! Finds lengths that follow no one shape: of mixed widths, and between headers of any size.
//!
//! What ties them down is where they lead: the last of a list to the end of what holds the list, and
//! each other to just before the next. So a stretch is read backwards, keeping for each place the best
//! list that starts there. What a body holds is only estimated then, and read once the list is chosen.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::evidence::EntropyModel;
use super::fields::add_counts;
use super::kinds;
use crate::field::Rule;
use crate::layout::{Guesses, Layout, Record, STRONG, cost};
use unflip_core::number::Encoding;

/// Every byte is weighed as a length, once for each depth.
const LARGEST_FILE: usize = 256 << 10;
const MOST_DEPTH: usize = 16;
const MOST_FOLLOWED: usize = 256;
/// The most bytes between two records, or after the last: if the length before has up to three bytes,
/// which any number could pass for, and if it has more.
const NARROW_GAP: usize = 4;
const WIDE_GAP: usize = 48;
/// What it costs to name an encoding that the next record does not have, and a place at any distance.
const NEW_ENCODING: f64 = 3.0;
const ANYWHERE: f64 = 13.0;
/// There are so many readings that the best of random bytes has half this much evidence for each.
const NOISE: f64 = 0.05;
/// No file has been seen to give more.
const MOST_PER_BYTE: f64 = 0.2;
const SAMPLE: usize = 512;
/// By what factor loose lengths must explain a file better than its shapes do.
const FAR_MORE: f64 = 4.0;
/// The most bytes before its length that the first record of a list is taken to start with.
const MOST_LEAD: usize = 24;

/// A number, and what it would measure.
#[derive(Clone, Copy)]
struct Length {
    at: usize,
    width: usize,
    end: usize,
    encoding: Encoding,
    counts_itself: bool,
}

/// A record, as the first of the best list that starts with it.
#[derive(Clone, Copy)]
struct ListHead {
    length: Length,
    /// The place of the next record's length.
    next: Option<usize>,
    evidence: f64,
}

struct LooseList {
    lengths: Vec<Length>,
    /// With an estimate of that of all descendants.
    evidence: f64,
}

struct Sweep<'a> {
    entropy: &'a EntropyModel<'a>,
    range: Range<usize>,
    /// For each place in the range.
    links: Vec<Option<ListHead>>,
    /// For each place, the best list that starts anywhere from there on, and its evidence.
    best: Vec<(f64, Option<usize>)>,
}

impl Length {
    fn all_at(bytes: &[u8], at: usize) -> impl Iterator<Item = Self> {
        use Encoding::{Ber, Big, Ebml, Leb128, Little};
        let marked = Ebml(bytes[at].leading_zeros().min(7) as u8 + 1);
        let plain = [
            Little(1),
            Little(2),
            Big(2),
            Big(3),
            Little(4),
            Big(4),
            Leb128,
            Ber,
            marked,
        ];
        let choices =
            (plain.map(|it| (it, false)).into_iter()).chain([(Little(4), true), (Big(4), true)]);
        choices.filter_map(move |(encoding, counts_itself)| {
            let (value, width) = encoding.read(&bytes[at..])?;
            let start = if counts_itself { at } else { at + width };
            let end = start.checked_add(value.try_into().ok()?)?;
            // A varint of one byte is that byte, and one that is longer than need be would be rewritten.
            let is_distinct =
                encoding.width().is_some() || width > 1 && encoding.write(value).len() == width;
            ((at + width + 1..=bytes.len()).contains(&end) && is_distinct).then_some(Self {
                at,
                width,
                end,
                encoding,
                counts_itself,
            })
        })
    }

    fn body(&self) -> Range<usize> {
        self.at + self.width..self.end
    }

    /// Varints of any width are of one family.
    fn family(&self) -> (Encoding, bool) {
        let encoding = match self.encoding {
            Encoding::Ebml(_) => Encoding::Ebml(1),
            Encoding::Leb128 | Encoding::Ber => Encoding::Little(1),
            other => other,
        };
        (encoding, self.counts_itself)
    }
}

/// Loose lengths take the place of shapes that explain far less of the file, or else go on in their leaves.
pub fn find(entropy: &EntropyModel, guesses: &mut Guesses, layout: &mut Layout) {
    let (file, evidence) = (0..entropy.bytes.len(), |it: &Record| {
        guesses.all[it.guess].evidence
    });
    if file.len() > LARGEST_FILE {
        return;
    }
    let least = (FAR_MORE * layout.records.first().map_or(0.0, evidence)).max(3.0 * STRONG);
    if least < MOST_PER_BYTE * file.len() as f64
        && let Some(list) = read_if_likely(entropy, file.clone()).filter(|it| it.evidence > least)
    {
        layout.records.clear();
        layout
            .fields
            .retain(|field| guesses.all[field.guess].is_certain());
        return list.add(entropy, (file, 0), list.evidence, guesses, layout);
    }
    let starts: BTreeSet<_> = layout.records.iter().map(|it| it.range.start).collect();
    let bodies = layout.records.iter().map(|it| it.body.clone());
    let leaves = (bodies.zip(kinds::of(entropy.bytes, guesses, layout)))
        .filter(|(body, kind)| kind.is_some() && starts.range(body.clone()).next().is_none());
    // The bytes of each kind of leaf that have been read in vain since the last list.
    let mut wasted = HashMap::new();
    for (body, kind) in Vec::from_iter(leaves) {
        let wasted = wasted.entry(kind).or_insert(0);
        if *wasted < 2 * SAMPLE {
            *wasted += body.len();
            if let Some(list) =
                read_if_likely(entropy, body.clone()).filter(|it| it.evidence >= 2.0 * STRONG)
            {
                list.add(entropy, (body, 1), list.evidence, guesses, layout);
                *wasted = 0;
            }
        }
    }
}

/// Most files have no such lengths, which a sample from either end shows.
fn read_if_likely(entropy: &EntropyModel, range: Range<usize>) -> Option<LooseList> {
    let samples = || {
        [
            range.start..range.start + SAMPLE,
            range.end - SAMPLE..range.end,
        ]
    };
    let is_likely =
        range.len() <= 2 * SAMPLE || samples().into_iter().any(|it| read(entropy, it).is_some());
    is_likely.then(|| read(entropy, range))?
}

/// The likeliest list in `range`, unless noise would read as well.
fn read(entropy: &EntropyModel, range: Range<usize>) -> Option<LooseList> {
    let (links, best) = (
        vec![None; range.len() + 1],
        vec![(0.0, None); range.len() + 1],
    );
    let mut sweep = Sweep {
        entropy,
        range: range.clone(),
        links,
        best,
    };
    for at in range.clone().rev() {
        let links = Length::all_at(&entropy.bytes[..range.end], at).map(|it| sweep.link_for(it));
        let link = links.reduce(|best, it| {
            if it.evidence > best.evidence {
                it
            } else {
                best
            }
        });
        let (own, later) = (
            link.map_or(0.0, |it| it.evidence - ANYWHERE),
            sweep.best_from(at + 1),
        );
        sweep.best[at - range.start] = if own > later.0 {
            (own, Some(at))
        } else {
            later
        };
        // A list that is much worse than another is of no use to what comes before.
        sweep.links[at - range.start] = link.filter(|it| it.evidence > later.0 - ANYWHERE / 2.0);
    }
    let starting = |link: &ListHead| {
        (
            link.evidence - cost(link.length.at - range.start).min(ANYWHERE),
            *link,
        )
    };
    let starts = sweep.links.iter().flatten().map(starting);
    let (evidence, first) = starts.max_by(|one, other| one.0.total_cmp(&other.0))?;
    let links = std::iter::successors(Some(first), |link| sweep.link(link.next?));
    let evidence = evidence - NOISE * range.len() as f64;
    (evidence > 0.0).then(|| LooseList {
        lengths: links.map(|it| it.length).collect(),
        evidence,
    })
}

impl Sweep<'_> {
    fn link(&self, at: usize) -> Option<ListHead> {
        *self.links.get(at - self.range.start)?
    }

    fn best_from(&self, at: usize) -> (f64, Option<usize>) {
        self.best[at - self.range.start]
    }

    /// Evidence is how much shorter the length, and the gap after it, can be told than as any bytes.
    fn link_for(&self, length: Length) -> ListHead {
        let (entropy, body, end) = (self.entropy, length.body(), self.range.end);
        let surprise: f64 = (length.at..body.start).map(|at| entropy.surprise(at)).sum();
        let told = ((end - length.at).min(4 * body.len() + 8) as f64).log2();
        let (later, far) = self.best_from(body.end);
        let reach = if length.width < 4 {
            NARROW_GAP
        } else {
            WIDE_GAP
        };

        let mut best = (later - told - NEW_ENCODING, far);
        let mut offer = |evidence: f64, next| {
            if evidence > best.0 {
                best = (evidence, next);
            }
        };
        if end - body.end <= reach {
            offer(-NEW_ENCODING - 2.0 * cost(end - body.end), None);
        }
        for next in (body.end..=body.end + reach).filter_map(|at| self.link(at)) {
            let (at, gap) = (next.length.at, next.length.at - body.end);
            let is_even = next
                .next
                .is_some_and(|third| third - next.length.end == gap);
            let is_tagged =
                gap > 0 && length.at > 0 && entropy.bytes[length.at - 1] == entropy.bytes[at - 1];
            let tag = if is_tagged {
                entropy.surprise(at - 1) - 1.0
            } else {
                0.0
            };
            let encoding = if length.family() == next.length.family() {
                0.0
            } else {
                NEW_ENCODING
            };
            let gap = if is_even { 0.5 } else { cost(gap) };
            offer(next.evidence + tag - told - encoding - gap, Some(at));
        }
        let own = best.0 + surprise;
        let within = if own > later - ANYWHERE / 2.0 {
            self.within(&body)
        } else {
            0.0
        };
        ListHead {
            length,
            next: best.1,
            evidence: own + within,
        }
    }

    /// The evidence of the records that `body` holds whole.
    fn within(&self, body: &Range<usize>) -> f64 {
        let near = body.start..body.end.min(body.start + MOST_LEAD);
        let starting = |link: &ListHead| link.evidence - cost(link.length.at - body.start);
        let near = near
            .filter_map(|at| self.link(at))
            .filter(|it| it.length.end <= body.end);
        let near = near.max_by(|one, other| starting(one).total_cmp(&starting(other)));
        let starts = near
            .into_iter()
            .chain(self.best_from(body.start).1.and_then(|at| self.link(at)));
        let evidence = |first: ListHead| {
            let links = std::iter::successors(Some(first), |link| self.link(link.next?));
            let last = links
                .take(MOST_FOLLOWED)
                .take_while(|it| it.length.end <= body.end)
                .last()?;
            let beyond = last.next.and_then(|at| self.link(at));
            // The last length need not be told if it leads to the end of the body.
            let foretold = ((4 * last.length.body().len() + 8) as f64).log2()
                - 2.0 * cost(body.end - last.length.end);
            let rest = beyond.map_or(0.0, |it| it.evidence - foretold.max(0.0));
            Some(first.evidence - rest - cost(first.length.at - body.start).min(ANYWHERE))
        };
        starts.filter_map(evidence).fold(0.0, f64::max)
    }
}

impl LooseList {
    /// Adds its records, and those within them. A record starts where the one before it ends.
    fn add(
        &self,
        entropy: &EntropyModel,
        (parent, depth): (Range<usize>, usize),
        evidence: f64,
        guesses: &mut Guesses,
        layout: &mut Layout,
    ) {
        let (first, list) = (self.lengths[0].at, layout.next_list());
        let gaps: Vec<_> = (self.lengths.array_windows())
            .map(|[one, next]| next.at - one.end)
            .collect();
        let room = first - parent.start;
        let lead = match gaps.first() {
            Some(&gap) if room > MOST_LEAD || gaps.iter().all(|&it| it == gap) => gap.min(room),
            None if room > MOST_LEAD => 0,
            _ => room,
        };
        let guess = guesses.number(format!("loose {}", depth.min(8)), evidence);
        let (mut start, mut items) = (first - lead, Vec::new());
        for length in &self.lengths {
            let bias = if length.counts_itself {
                length.width as i64
            } else {
                0
            };
            let rule = Rule::Length {
                encoding: length.encoding,
                bias,
                unit: 1,
            };
            layout.add(
                guess,
                length.at..length.at + length.width,
                length.body(),
                rule,
            );
            items.push(start);
            let range = std::mem::replace(&mut start, length.end)..length.end;
            layout.records.push(Record {
                range,
                body: length.body(),
                list,
                guess,
                tied: None,
            });
        }
        if items.len() > 1 {
            let key = format!("loose {depth}");
            add_counts(
                entropy.bytes,
                items[0]..start,
                parent,
                items,
                (&key, 0.0),
                guesses,
                layout,
            );
        }
        for body in self
            .lengths
            .iter()
            .map(Length::body)
            .filter(|_| depth < MOST_DEPTH)
        {
            if let Some(children) = read(entropy, body.clone()) {
                children.add(entropy, (body, depth + 1), evidence, guesses, layout);
            }
        }
    }
}
