//! Searches one frame for every sum that it could hold.

use std::ops::Range;

use super::FilePair;
use super::pattern::{FrameEdge, Pattern, SumFrame};
use crate::budget::Budget;
use crate::checksum::{Checksum, Family, Register};
use crate::field::{Sum, contains, overlap};
use crate::layout::cost;
use unflip_core::changes::is_text;
use unflip_core::number::{Encoding, Width, spellings};

/// How far from the start and from the end of a frame a sum or its range may start or end: if the
/// frame is the only one of its kind, and if it is not.
const LONE_REACH: (usize, usize) = (72, 24);
const REACH: (usize, usize) = (32, 16);
/// How far before its frame a range may start, to take in the sum before it.
const LEAD_IN: usize = 8;
/// Past this size only the quickest sums are tried, and past the next only one.
const LARGE: usize = 1 << 20;
const HUGE: usize = 32 << 20;
const SIEVE: usize = 1 << 14;

/// The value of a number that may be a sum, its place and its encoding.
type StoredSum = (u32, Range<usize>, Encoding);

struct FrameSearch<'a> {
    bytes: &'a [u8],
    frame: &'a SumFrame,
    /// Where ranges may start, and a header's sum may end; and where other ranges may end.
    head: Range<usize>,
    tail: Range<usize>,
    /// In order of value.
    words: Vec<StoredSum>,
    /// For each remainder, whether the value of any word leaves it.
    sieve: Vec<bool>,
    found: Vec<(f64, Pattern)>,
    /// By how many bits a pattern's cost may exceed the evidence of this one frame.
    credit: f64,
}

/// The patterns that hold in `frame`, each with the bits that it takes to name it.
pub fn patterns(
    files: FilePair,
    frame: &SumFrame,
    is_lone: bool,
    budget: &mut Budget,
) -> Vec<(f64, Pattern)> {
    let (bytes, SumFrame { range, body }) = (files.bytes, frame);
    let (reach, is_entry) = (
        if is_lone { LONE_REACH } else { REACH },
        !contains(range, body),
    );
    let mut head = range.start.saturating_sub(LEAD_IN)..range.end.min(range.start + reach.0) + 1;
    let mut tail = range.end.saturating_sub(reach.1).max(range.start)..range.end + 1;
    let places = (range.start..head.end - 1).chain(tail.start.max(head.end - 1)..range.end);
    let mut words = Vec::from_iter(places.flat_map(|at| words_at(&bytes[..range.end], at)));
    if is_entry {
        (head, tail) = (body.start..body.start + 1, body.end..body.end + 1);
    }
    // The sum of what has changed has changed too, and most of its bytes with it.
    let is_changed = files.twin().is_none() || files.differing(range.clone()) > 0;
    let is_in_text = is_text(&bytes[..bytes.len().min(4096)]);
    words.retain(|(value, place, encoding)| {
        let is_prose = is_in_text && !encoding.is_text() && bytes[place.clone()].is_ascii();
        let has_changed = 2 * files.differing(place.clone()) >= place.len().min(3);
        *value != 0 && !is_prose && (has_changed || !is_changed && place.len() == 4)
    });
    words.sort_by_key(|word| word.0);
    let mut sieve = vec![false; SIEVE];
    words
        .iter()
        .for_each(|it| sieve[it.0 as usize % SIEVE] = true);
    let size = tail.end - head.start;
    let mut search = FrameSearch {
        bytes,
        frame,
        head,
        tail,
        words,
        sieve,
        found: Vec::new(),
        credit: if is_lone {
            files.other.map_or(3.0, |_| 6.0)
        } else {
            8.0
        },
    };
    for (family, mut checksums) in Family::all() {
        checksums.retain(|&it| search.words.iter().any(|word| search.may_hold(word, it)));
        let most = match family {
            Family::Crc(polynomial) if polynomial.is_fast() => usize::MAX,
            Family::Crc(polynomial) if polynomial.width() == 32 => HUGE / 4,
            Family::Crc(_) => LARGE,
            _ => HUGE,
        };
        if size <= most && !checksums.is_empty() && budget.spend(size) {
            search.search(family, &checksums);
        }
    }
    search.found.sort_by(|one, other| one.0.total_cmp(&other.0));
    search.found
}

fn words_at(bytes: &[u8], at: usize) -> impl Iterator<Item = StoredSum> {
    use Encoding::{Big, Little};
    let starts_number =
        move |it: &Encoding| at == 0 || Encoding::read(*it, &bytes[at - 1..]).is_none();
    // A sum's digits may follow others with nothing between them.
    let hex = [8, 4, 2].map(|width| Encoding::digits(16, Width::ZerosBefore(width)));
    let fixed = [Little(4), Big(4), Little(2), Big(2), Little(1)]
        .into_iter()
        .chain(hex);
    let all = fixed.chain(spellings(&bytes[at..]).filter(starts_number));
    all.filter_map(move |encoding| {
        let (value, width) = encoding.read(&bytes[at..])?;
        Some((value.try_into().ok()?, at..at + width, encoding))
    })
}

/// For digits, whether they are hex, and whether they have no fixed width.
fn digits(encoding: Encoding) -> Option<(bool, bool)> {
    let Encoding::Digits(digits) = encoding else {
        return None;
    };
    Some((digits.radix == 16, encoding.width().is_none()))
}

impl FrameSearch<'_> {
    fn may_hold(&self, (value, place, encoding): &StoredSum, checksum: Checksum) -> bool {
        let bits = place.len() as u32 * if encoding.is_text() { 4 } else { 8 };
        let is_free = digits(*encoding).is_some_and(|(is_hex, is_bare)| !is_hex || is_bare);
        let evidence = checksum.evidence(*value).min(bits.into());
        (is_free || bits == checksum.bits()) && checksum.cost() + 3.0 <= evidence + self.credit
    }

    /// The register of any range follows from those of the two prefixes that end at its ends.
    fn search(&mut self, family: &Family, checksums: &[Checksum]) {
        let (SumFrame { range, body }, mut prefixes) = (self.frame, Vec::new());
        let (mut register, mut from) = ([0; 4], self.head.start);
        for at in self
            .head
            .clone()
            .chain(self.tail.start.max(self.head.end)..self.tail.end)
        {
            register = family.update(register, &self.bytes[std::mem::replace(&mut from, at)..at]);
            prefixes.push((at, register));
        }
        for (index, &(start, before)) in prefixes.iter().enumerate().take(self.head.len()) {
            // A range starts near the frame's start, at its body, or after a sum.
            let is_early = start <= range.start + LEAD_IN;
            let follows_word = self
                .words
                .iter()
                .any(|it| (it.1.end..=it.1.end + 4).contains(&start));
            if !is_early && start.abs_diff(body.start) > 4 && !follows_word {
                continue;
            }
            // A header's own sum covers it from about its start.
            let is_header = is_early && start >= range.start;
            let ends_header = |end| is_header && self.words.iter().any(|it| it.1.start == end);
            let ends = prefixes[index + 1..].iter();
            let ends =
                Vec::from_iter(ends.filter(|it| it.0 >= self.tail.start || ends_header(it.0)));
            for &checksum in checksums {
                let (mut carried, mut at) = (family.minus(checksum.start(None), before), start);
                for &&(end, whole) in &ends {
                    carried = family.shift(carried, end - std::mem::replace(&mut at, end));
                    let value = checksum.finish(family.plus(whole, carried), end - start);
                    if !self.sieve[value as usize % SIEVE] {
                        continue;
                    }
                    let first = self.words.partition_point(|word| word.0 < value);
                    let equal = self.words[first..]
                        .iter()
                        .take_while(|it| it.0 == value)
                        .count();
                    (first..first + equal)
                        .for_each(|word| self.note(checksum, None, word, start..end));
                }
            }
        }
        let headers = (8..LONE_REACH.0)
            .step_by(4)
            .map(|size| range.start..range.start + size);
        let past_magic = range.end.min(range.start + 4)..range.end;
        for range in [range.clone(), body.clone(), past_magic]
            .into_iter()
            .chain(headers)
        {
            let prefix = |at| prefixes.iter().find(|it| it.0 == at).map(|it| it.1);
            if let Some((before, whole)) = prefix(range.start).zip(prefix(range.end)) {
                let register = family.minus(whole, family.shift(before, range.len()));
                self.try_inside(family, checksums, register, &range);
            }
        }
    }

    /// Tries each word within `range` as a sum for which it was blank. `register` is that of `range`.
    fn try_inside(
        &mut self,
        family: &Family,
        checksums: &[Checksum],
        register: Register,
        range: &Range<usize>,
    ) {
        let first = |it: &Checksum| family.shift(it.start(None), range.len());
        let firsts = Vec::from_iter(checksums.iter().map(first));
        for (index, word) in self.words.clone().iter().enumerate() {
            let (value, place, encoding) = word;
            let fits = contains(range, place)
                && encoding.width().is_some()
                && checksums.iter().any(|&it| self.may_hold(word, it));
            let fills = if encoding.is_text() { &b" 0"[..] } else { &[0] };
            for &fill in fills.iter().filter(|_| fits) {
                let blank = family.update([0; 4], &[fill; 32][..place.len()]);
                let change = family.minus(blank, family.update([0; 4], &self.bytes[place.clone()]));
                let blanked = family.plus(register, family.shift(change, range.end - place.end));
                for (&checksum, &first) in checksums.iter().zip(&firsts) {
                    if checksum.finish(family.plus(blanked, first), range.len()) == *value {
                        self.note(
                            checksum,
                            Some((place.len() as u8, fill)),
                            index,
                            range.clone(),
                        );
                    }
                }
            }
        }
    }

    /// Adds each way to say where this sum and its range lie, unless it is too far-fetched.
    fn note(
        &mut self,
        checksum: Checksum,
        blanked: Option<(u8, u8)>,
        word: usize,
        range: Range<usize>,
    ) {
        use FrameEdge::{BodyEnd, BodyStart, End, Start, SumEnd, SumStart};
        let (frame, word @ (value, place, encoding)) = (self.frame, &self.words[word]);
        // The sum of a word or two is little more than a copy of them.
        let is_long = range.len() > checksum.bits() as usize / 4;
        if !is_long || blanked.is_none() && overlap(place, &range) || !self.may_hold(word, checksum)
        {
            return;
        }
        let position = |edge: FrameEdge, at: usize| {
            let by = at as isize - edge.of(frame, place) as isize;
            let (inward, least) = (if edge < End { by } else { -by }, -(LEAD_IN as isize));
            let fits =
                (least * isize::from(edge == Start)..=LONE_REACH.0 as isize).contains(&inward);
            let is_twin = frame.body == frame.range && matches!(edge, BodyStart | BodyEnd);
            let cost = cost(by.unsigned_abs()) + 2.0 * f64::from(inward < 0);
            (fits && !is_twin).then_some((cost, (edge, by)))
        };
        let is_odd = digits(*encoding).is_some_and(|(is_hex, is_bare)| is_hex == is_bare);
        // If the bytes of a frame add up to nothing, any one of them is the sum of the others.
        let inside = blanked.map_or(0.0, |(width, _)| if width == 1 { 8.0 } else { 1.0 });
        // Where either end of a frame would do, the sum more often stands last.
        let own =
            checksum.cost() + f64::from(is_odd) + inside + f64::from(place.end <= range.start);
        let (credit, mut sum) = (
            checksum.evidence(*value) + self.credit,
            Sum::plain(checksum, *encoding),
        );
        sum.blanked = blanked;
        let places = [BodyStart, Start, BodyEnd, End]
            .map(|it| position(it, if it < End { place.start } else { place.end }));
        let starts = [SumEnd, Start, BodyStart].map(|it| position(it, range.start));
        let ends = [SumStart, BodyEnd, End, Start].map(|it| position(it, range.end));
        for (at_cost, place) in places.into_iter().flatten() {
            for (start_cost, start) in starts.into_iter().flatten() {
                // A sum that ends a header may stand anywhere in it.
                let at_cost = at_cost.min(if start == (SumEnd, 0) { 4.0 } else { f64::MAX });
                for (end_cost, end) in ends.into_iter().flatten() {
                    let (cost, range) = (own + at_cost + start_cost + end_cost, [start, end]);
                    self.found
                        .extend((cost <= credit).then_some((cost, Pattern { sum, place, range })));
                }
            }
        }
    }
}
