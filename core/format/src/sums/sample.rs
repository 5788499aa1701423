//! Searches one frame for every sum that it could hold.

use std::collections::BTreeSet;
use std::ops::Range;

use super::files::Files;
use super::pattern::{Frame, Mark, Pattern};
use crate::budget::Budget;
use crate::checksum::{Checksum, Family, State};
use crate::field::{Sum, contains, overlap};
use crate::layout::cost;
use unflip_core::number::{Digits, Encoding, Width, spellings};

/// How far from the start of a frame, and from its end, a sum or its range may start or end.
#[derive(Clone, Copy)]
pub struct Reach {
    pub head: usize,
    pub tail: usize,
}

impl Reach {
    const LONE: Self = Self {
        head: LONE_HEAD,
        tail: 24,
    };
    pub const RECORD: Self = Self { head: 32, tail: 16 };
    /// Pages of every size are tried in any file that has no records, so this must be cheap.
    pub const PAGE: Self = Self { head: 16, tail: 8 };
}

const LONE_HEAD: usize = 72;
/// How far before its frame a range may start, to take in the sum before it.
const LEAD_IN: usize = 8;
/// By how many bits a pattern's cost may exceed the evidence of one frame.
const CREDIT: f64 = 8.0;
const CREDIT_WITH_OTHER: f64 = 6.0;
const CREDIT_ALONE: f64 = 3.0;
/// Past this size only the quickest sums are tried, and past the next only one.
const LARGE: usize = 1 << 20;
const HUGE: usize = 32 << 20;

/// A number that may be a sum.
struct Word {
    value: u32,
    place: Range<usize>,
    encoding: Encoding,
}

struct SumSample<'a> {
    bytes: &'a [u8],
    frame: &'a Frame,
    /// Where ranges may start, and a header's sum may end.
    head: Range<usize>,
    /// Where other ranges may end.
    tail: Range<usize>,
    /// In order of value.
    words: Vec<Word>,
    word_starts: BTreeSet<usize>,
    word_ends: BTreeSet<usize>,
    /// Whether any word has these low 14 bits.
    sieve: Vec<bool>,
    found: Vec<(f64, Pattern)>,
    credit: f64,
}

/// The patterns that hold in `frame`, each with the bits that it takes to name it.
pub fn patterns(
    files: Files,
    frame: &Frame,
    is_lone: bool,
    reach: Reach,
    budget: &mut Budget,
) -> Vec<(f64, Pattern)> {
    let (bytes, range) = (files.bytes, &frame.range);
    let reach = if is_lone { Reach::LONE } else { reach };
    let (head, tail, places) = if contains(range, &frame.body) {
        let head = range.start.saturating_sub(LEAD_IN)..range.end.min(range.start + reach.head) + 1;
        let tail = range.end.saturating_sub(reach.tail).max(range.start)..range.end + 1;
        let places = (range.start..head.end - 1).chain(tail.start.max(head.end - 1)..range.end);
        (head, tail, places.collect::<Vec<_>>())
    } else {
        let (start, end) = (frame.body.start, frame.body.end);
        (start..start + 1, end..end + 1, range.clone().collect())
    };
    let mut words: Vec<_> = places
        .into_iter()
        .flat_map(|at| words_at(&bytes[..range.end], at))
        .collect();
    // The sum of what has changed has changed too, and most of its bytes with it.
    let is_changed = files.may_differ(range.clone());
    let may_be_sum = |place: &Range<usize>| match is_changed {
        true => {
            2 * place
                .clone()
                .filter(|&at| files.may_differ(at..at + 1))
                .count()
                > place.len().min(3) - 1
        }
        false => place.len() == 4,
    };
    words.retain(|word| word.value != 0 && may_be_sum(&word.place));
    words.sort_by_key(|word| word.value);
    let mut sieve = vec![false; 1 << 14];
    words
        .iter()
        .for_each(|word| sieve[word.value as usize & 0x3fff] = true);

    let size = tail.end - head.start;
    let credit = match (is_lone, files.other) {
        (true, None) => CREDIT_ALONE,
        (true, Some(_)) => CREDIT_WITH_OTHER,
        _ => CREDIT,
    };
    let mut sample = SumSample {
        bytes,
        frame,
        head,
        tail,
        word_starts: words.iter().map(|word| word.place.start).collect(),
        word_ends: words.iter().map(|word| word.place.end).collect(),
        words,
        sieve,
        found: Vec::new(),
        credit,
    };
    for (family, mut checksums) in Family::all() {
        checksums.retain(|&it| sample.words.iter().any(|word| sample.may_hold(word, it)));
        let is_affordable = match family {
            Family::Crc(polynomial) => {
                polynomial.is_fast()
                    || size <= LARGE
                    || polynomial.width() == 32 && size <= HUGE / 4
            }
            _ => size <= HUGE,
        };
        if is_affordable && !checksums.is_empty() && budget.spend(size) {
            sample.search(family, &checksums);
        }
    }
    sample
        .found
        .sort_by(|(one, _), (other, _)| one.total_cmp(other));
    sample.found
}

fn words_at(bytes: &[u8], at: usize) -> impl Iterator<Item = Word> {
    let binary = [
        Encoding::Little(4),
        Encoding::Big(4),
        Encoding::Little(2),
        Encoding::Big(2),
        Encoding::Little(1),
    ];
    let text = spellings(&bytes[at..]).filter(move |encoding| {
        let Encoding::Digits(Digits { radix, .. }) = *encoding else {
            return false;
        };
        at == 0 || !char::from(bytes[at - 1]).is_digit(radix.into())
    });
    // A sum's digits may follow others with nothing between them.
    let hex = [8, 4, 2].map(|width| Encoding::digits(16, Width::ZerosBefore(width)));
    binary
        .into_iter()
        .chain(text)
        .chain(hex)
        .filter_map(move |encoding| {
            let (value, width) = encoding.read(&bytes[at..])?;
            Some(Word {
                value: value.try_into().ok()?,
                place: at..at + width,
                encoding,
            })
        })
}

fn can_hold(encoding: Encoding, checksum: Checksum) -> bool {
    match encoding {
        Encoding::Little(width) | Encoding::Big(width) => 8 * u32::from(width) == checksum.bits(),
        Encoding::Digits(Digits {
            radix: 16,
            width: Width::ZerosBefore(width),
            ..
        }) => 4 * u32::from(width) == checksum.bits(),
        _ => true,
    }
}

impl SumSample<'_> {
    fn may_hold(&self, word: &Word, checksum: Checksum) -> bool {
        can_hold(word.encoding, checksum)
            && checksum.cost() + 3.0
                <= checksum.evidence(word.value).min(
                    4.0 * word.place.len() as f64 * if word.encoding.is_text() { 1.0 } else { 2.0 },
                ) + self.credit
    }

    fn search(&mut self, family: &Family, checksums: &[Checksum]) {
        let (mut state, mut from) = ([0; 4], self.head.start);
        let positions = self
            .head
            .clone()
            .chain(self.tail.start.max(self.head.end)..self.tail.end);
        let prefix_at = |at: usize| {
            state = family.update(state, &self.bytes[std::mem::replace(&mut from, at)..at]);
            (at, state)
        };
        let prefixes: Vec<(usize, State)> = positions.map(prefix_at).collect();

        for (index, &(start, before)) in prefixes.iter().enumerate().take(self.head.len()) {
            // A header's own sum covers it from about its start.
            let is_early = start <= self.frame.range.start + LEAD_IN;
            // A range starts near the frame's start, at its body, or after a sum.
            let mut just_before = self.word_ends.range(start.saturating_sub(4)..=start);
            if !is_early
                && start.abs_diff(self.frame.body.start) > 4
                && just_before.next().is_none()
            {
                continue;
            }
            let tail_start = self.tail.start;
            let ends_header = |end: usize| {
                is_early && start >= self.frame.range.start && self.word_starts.contains(&end)
            };
            let ends: Vec<_> = prefixes[index + 1..]
                .iter()
                .filter(|(end, _)| *end >= tail_start || ends_header(*end))
                .collect();
            for &checksum in checksums {
                let (mut carried, mut at) = (family.minus(checksum.start(None), before), start);
                for &&(end, whole) in &ends {
                    carried = family.shift(carried, end - std::mem::replace(&mut at, end));
                    let value = checksum.finish(family.plus(whole, carried), end - start);
                    if self.sieve[value as usize & 0x3fff] {
                        self.try_outside(checksum, value, start..end);
                    }
                }
            }
        }
        let (range, body) = (self.frame.range.clone(), self.frame.body.clone());
        let headers = (8..LONE_HEAD)
            .step_by(4)
            .map(|size| range.start..range.start + size);
        let past_magic = (range.start + 4..range.end)
            .take(1)
            .map(|start| start..range.end);
        for range in [range.clone(), body]
            .into_iter()
            .chain(past_magic)
            .chain(headers)
        {
            let prefix = |at| {
                prefixes
                    .iter()
                    .find(|(other, _)| *other == at)
                    .map(|(_, state)| *state)
            };
            if let Some((before, whole)) = prefix(range.start).zip(prefix(range.end)) {
                let state = family.minus(whole, family.shift(before, range.len()));
                self.try_inside(family, checksums, state, &range);
            }
        }
    }

    fn try_outside(&mut self, checksum: Checksum, value: u32, range: Range<usize>) {
        let first = self.words.partition_point(|word| word.value < value);
        let equal = self.words[first..]
            .iter()
            .take_while(|word| word.value == value)
            .count();
        for index in first..first + equal {
            let word = &self.words[index];
            if can_hold(word.encoding, checksum) && !overlap(&word.place, &range) {
                self.note(Sum::plain(checksum, word.encoding), index, &range);
            }
        }
    }

    /// `state` is that of `range`, from zero.
    fn try_inside(
        &mut self,
        family: &Family,
        checksums: &[Checksum],
        state: State,
        range: &Range<usize>,
    ) {
        let firsts: Vec<_> = checksums
            .iter()
            .map(|it| family.shift(it.start(None), range.len()))
            .collect();
        for index in 0..self.words.len() {
            let Word {
                value,
                ref place,
                encoding,
            } = self.words[index];
            let place = place.clone();
            if !contains(range, &place)
                || encoding.width().is_none()
                || !checksums.iter().any(|&it| can_hold(encoding, it))
            {
                continue;
            }
            for &fill in if encoding.is_text() { &b" 0"[..] } else { &[0] } {
                let blank = family.update([0; 4], &[fill; 32][..place.len()]);
                let change = family.minus(blank, family.update([0; 4], &self.bytes[place.clone()]));
                let blanked = family.plus(state, family.shift(change, range.end - place.end));
                for (&checksum, &first) in checksums.iter().zip(&firsts) {
                    if can_hold(encoding, checksum)
                        && checksum.finish(family.plus(blanked, first), range.len()) == value
                    {
                        let blanked = Some((place.len() as u8, fill));
                        self.note(
                            Sum {
                                blanked,
                                ..Sum::plain(checksum, encoding)
                            },
                            index,
                            range,
                        );
                    }
                }
            }
        }
    }

    /// Adds each way to say where this sum and its range lie, unless it is too far-fetched.
    fn note(&mut self, sum: Sum, word: usize, range: &Range<usize>) {
        let (Word { value, place, .. }, Frame { range: frame, body }) =
            (&self.words[word], self.frame);
        let near = |from: usize, to: usize, mark: fn(usize) -> Mark| {
            to.checked_sub(from)
                .filter(|&by| by <= LONE_HEAD)
                .map(|by| (cost(by), mark(by)))
        };
        let from_start = |at: usize| {
            let by = at as isize - frame.start as isize;
            (by <= LONE_HEAD as isize && by >= -(LEAD_IN as isize)).then(|| {
                (
                    cost(by.unsigned_abs()) + if by < 0 { 2.0 } else { 0.0 },
                    Mark::FromStart(by),
                )
            })
        };
        let is_record = body != frame;
        let from_body = |at| near(body.start, at, Mark::FromBody).filter(|_| is_record);
        let before_body_end = |at| near(at, body.end, Mark::BeforeBodyEnd).filter(|_| is_record);
        let before_end = |at| near(at, frame.end, Mark::BeforeEnd);
        let places = [
            from_body(place.start),
            from_start(place.start),
            before_body_end(place.end),
            before_end(place.end),
        ];
        let starts = [
            near(place.end, range.start, Mark::AfterSum),
            from_start(range.start),
            from_body(range.start),
            (frame.start > 0 && frame.start <= LONE_HEAD)
                .then_some((8.0, Mark::InFile(range.start))),
        ];
        let ends = [
            near(range.end, place.start, Mark::BeforeSum),
            before_body_end(range.end),
            before_end(range.end),
            from_start(range.end),
        ];

        let is_padded = matches!(
            sum.encoding,
            Encoding::Digits(Digits {
                radix: 8 | 10,
                width: Width::ZerosBefore(_),
                ..
            })
        );
        let is_bare_hex = matches!(
            sum.encoding,
            Encoding::Digits(Digits {
                radix: 16,
                width: Width::AsNeeded,
                ..
            })
        );
        let own = sum.checksum.cost() + f64::from(u8::from(is_padded || is_bare_hex));
        // If the bytes of a frame add up to nothing, any one of them is the sum of the others.
        let own = own
            + sum
                .blanked
                .map_or(0.0, |(width, _)| if width == 1 { 8.0 } else { 1.0 });
        // Where either end of a frame would do, the sum more often stands last.
        let own = own + f64::from(u8::from(place.end <= range.start));
        let credit = sum.checksum.evidence(*value) + self.credit;
        // The sum of a word or two is little more than a copy of them.
        let is_long = range.len() > sum.checksum.bits() as usize / 4;
        for (at_cost, place) in places.into_iter().flatten().filter(|_| is_long) {
            for (start_cost, start) in starts.into_iter().flatten() {
                for (end_cost, end) in ends.into_iter().flatten() {
                    // A sum that ends a header may stand anywhere in it.
                    let at_cost = if start == Mark::AfterSum(0) {
                        at_cost.min(4.0)
                    } else {
                        at_cost
                    };
                    let cost = own + at_cost + start_cost + end_cost;
                    if cost <= credit {
                        self.found.push((
                            cost,
                            Pattern {
                                sum,
                                place,
                                start,
                                end,
                            },
                        ));
                    }
                }
            }
        }
    }
}
