//! Attacks a fix as a fuzzer would, with variations of the files that gave the crash.
//!
//! Five families of variations take turns:
//!
//! - [`values`]: other values of the survivors and of the bytes around them.
//! - Probes: a few values for every other byte, headers first.
//! - Follow-ups: a probe that the program accepts where it refuses most others has selected another
//!   mode. It is tried in every file of the bug, and with the survivors written as wider integers.
//! - Sizes: the file and what its streams hold, grown and shrunk.
//! - [`havoc`]: several random edits at once, which also cross the files and the seeds.

mod document;
mod havoc;
mod nearby;
#[cfg(test)]
mod tests;
mod values;

use std::cell::OnceCell;
use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use document::{Document, Splice};
use havoc::Havoc;
pub use nearby::{Cuts, NearbyInput, Neighbourhood, SurvivorProbe};
use unflip_core::Mask;

use crate::Comparison;

/// Of a result with more surviving bytes, only the first are varied one by one.
const MOST_SURVIVORS: usize = 512;
const MOST_PROBED: usize = 4096;
const MOST_WIDENED: usize = 8;
/// By how many bytes a part grows. The larger steps pass the usual sizes of buffers.
const GROWTH: [usize; 8] = [4200, 1, 260, 66_000, 16, 2, 1030, 1_050_000];
/// The variations have run out after this many in a row that were tried before.
const MOST_REPEATS: usize = 1000;

/// A file to make variations of.
#[derive(Default)]
pub struct Original {
    pub bytes: Vec<u8>,
    /// These two are for a minimized result.
    pub seed: Option<Vec<u8>>,
    survivors: Vec<NeededBytes>,
    document: OnceCell<Document>,
}

/// Bytes that the crash needs. A deletion has none.
pub struct NeededBytes {
    /// Whether `offset` counts in what a stream holds, and not in the file.
    pub is_packed: bool,
    pub offset: usize,
    /// The bytes, in hex.
    pub hex: String,
}

impl NeededBytes {
    /// Those of the changes of `result` that are `needed`.
    pub fn of(comparison: &Comparison, result: &Mask, needed: &Mask) -> Vec<Self> {
        let survivors = comparison
            .survivors(result, needed, MOST_PROBED)
            .into_iter();
        Vec::from_iter(survivors.map(|it| Self {
            is_packed: it.member.is_some(),
            offset: it.result_offset as usize,
            hex: it.new,
        }))
    }
}

impl Original {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self {
            bytes,
            ..Self::default()
        }
    }

    pub fn minimized(bytes: Vec<u8>, seed: Option<Vec<u8>>, survivors: Vec<NeededBytes>) -> Self {
        Self {
            seed,
            survivors,
            ..Self::new(bytes)
        }
    }

    fn document(&self) -> &Document {
        (self.document).get_or_init(|| Document::open(&self.bytes, self.seed.as_deref()))
    }

    /// The survivors' places in the part with this number.
    fn places(&self, part: usize) -> Vec<Range<usize>> {
        let (bytes, mut room) = (&self.document().parts[part].bytes, MOST_SURVIVORS);
        let place = |it: &NeededBytes| {
            let there = bytes.get(it.offset..it.offset + it.hex.len() / 2)?;
            let is_same = |(at, byte): (usize, &u8)| {
                it.hex
                    .get(2 * at..2 * at + 2)
                    .and_then(|it| u8::from_str_radix(it, 16).ok())
                    == Some(*byte)
            };
            // Of several streams, it lies in one that has its bytes there.
            let is_here =
                it.is_packed == (part > 0) && (part == 0 || there.iter().enumerate().all(is_same));
            let length = there.len().min(room);
            (is_here && room > 0).then(|| {
                room -= length.max(1);
                it.offset..it.offset + length
            })
        };
        self.survivors.iter().filter_map(place).collect()
    }
}

/// Edits of one original, each with the number of its part.
#[derive(Clone)]
struct Mutation {
    original: usize,
    edits: Vec<(usize, Splice)>,
}

/// One byte with another value.
#[derive(Clone, Copy)]
struct ByteProbe {
    original: usize,
    part: usize,
    offset: usize,
    value: u8,
}

type Mutations<'a> = Box<dyn Iterator<Item = Mutation> + 'a>;

#[derive(Clone, Copy)]
enum Mutator {
    Values,
    Probes,
    FollowUps,
    Sizes,
    Havoc,
}

const TURNS: [Mutator; 10] = {
    use Mutator::*;
    [
        Values, Sizes, Values, Probes, FollowUps, Values, Havoc, Probes, Values, FollowUps,
    ]
};

/// Gives one file after another, and never the same twice. After each run that exits, call
/// [`tell`](Self::tell). The same originals and answers give the same files.
pub struct Variations<'a> {
    originals: &'a [Original],
    turn: usize,
    values: VecDeque<Mutations<'a>>,
    probes: Box<dyn Iterator<Item = ByteProbe> + 'a>,
    follow_ups: VecDeque<Mutations<'a>>,
    sizes: VecDeque<Mutations<'a>>,
    havoc: Havoc<'a>,
    /// The probe that was given out last, if the last file was one.
    asked: Option<ByteProbe>,
    /// The probes of one byte so far, each with its exit status and a hash of how it ended.
    answers: Vec<(ByteProbe, i32, u64)>,
    /// The last variation again, with no field recomputed.
    unmended: Option<Vec<u8>>,
    seen: HashSet<u64>,
}

impl<'a> Variations<'a> {
    /// The first so many are the likeliest of each family to get past a patch.
    pub const LIKELIEST: u32 = TURNS.len() as u32;

    /// The first originals get the most attention, so minimized results and their seeds should lead.
    pub fn of(originals: &'a [Original]) -> Self {
        let numbered = || originals.iter().enumerate();
        let results = numbered().filter(|it| !it.1.survivors.is_empty());
        Self {
            originals,
            turn: 0,
            values: results.flat_map(values_of).collect(),
            probes: Box::new(numbered().flat_map(probes_of)),
            follow_ups: VecDeque::new(),
            sizes: numbered().take(4).map(sizes_of).collect(),
            havoc: Havoc::new(originals),
            asked: None,
            answers: Vec::new(),
            unmended: None,
            seen: originals.iter().map(|it| hash(&it.bytes)).collect(),
        }
    }

    /// Whether the later files depend on how the last one ends. If not, they need not wait for its run.
    pub fn needs_answer(&self) -> bool {
        self.asked.is_some()
    }

    /// Says how the program ended on the last file.
    pub fn tell(&mut self, status: i32, output: &str) {
        // Numbers in a message vary with the input, but its words say which path was taken.
        let line = output.trim_end().rsplit('\n').next().unwrap_or_default();
        let words = line.split(|it: char| !it.is_alphanumeric());
        let words = Vec::from_iter(words.filter(|it| it.chars().all(char::is_alphabetic)));
        let answer = |probe| (probe, status, hash((status, words)));
        self.answers.extend(self.asked.take().map(answer));
    }

    /// Follows up the probes of one byte that ended unlike most, unless they were plainly refused.
    fn learn(&mut self) {
        let answers = std::mem::take(&mut self.answers);
        let any_passed = answers.iter().any(|it| it.1 == 0);
        for &(probe, status, ending) in &answers {
            let alike = answers.iter().filter(|it| it.2 == ending).count();
            if 2 * alike <= answers.len() && (status == 0 || !any_passed) {
                self.follow_ups
                    .push_back(follow_ups_of(self.originals, probe));
                self.havoc.modes.push(probe);
            }
        }
    }

    fn mutation(&mut self) -> Option<Mutation> {
        self.turn += 1;
        self.asked = None;
        match TURNS[(self.turn - 1) % TURNS.len()] {
            Mutator::Values => in_turn(&mut self.values),
            Mutator::FollowUps => in_turn(&mut self.follow_ups),
            Mutator::Sizes => in_turn(&mut self.sizes),
            Mutator::Havoc => self.havoc.mutation(),
            Mutator::Probes => {
                self.asked = self.probes.next();
                let place = |it: ByteProbe| (it.original, it.part, it.offset);
                if self.answers.last().map(|it| place(it.0)) != self.asked.map(place) {
                    self.learn();
                }
                self.asked.map(|it| it.mutation(it.original, None))
            }
        }
    }
}

impl Iterator for Variations<'_> {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        self.asked = None;
        if let Some(bytes) = self.unmended.take().filter(|it| self.seen.insert(hash(it))) {
            return Some(bytes);
        }
        (0..MOST_REPEATS).find_map(|_| {
            let Mutation { original, edits } = self.mutation()?;
            let document = self.originals[original].document();
            let bytes = Some(document.write(&edits)).filter(|it| self.seen.insert(hash(it)))?;
            if document.has_weak_guess && edits.iter().all(|it| it.0 == 0) {
                let edits = edits.iter().map(|it| &it.1);
                self.unmended = Some(document::apply(&document.parts[0].bytes, edits));
            }
            Some(bytes)
        })
    }
}

impl Mutation {
    /// Puts the edits in order, and of any that overlap keeps the first.
    fn new(original: usize, edits: impl IntoIterator<Item = (usize, Splice)>) -> Self {
        let mut edits = Vec::from_iter(edits);
        edits.sort_by_key(|(part, edit)| (*part, edit.range.start));
        edits.dedup_by(|next, kept| next.0 == kept.0 && next.1.range.start < kept.1.range.end);
        Self { original, edits }
    }
}

impl ByteProbe {
    fn edit(self) -> (usize, Splice) {
        let range = self.offset..self.offset + 1;
        (self.part, Splice::new(range, [self.value]))
    }

    fn mutation(self, original: usize, with: Option<(usize, Splice)>) -> Mutation {
        Mutation::new(original, [self.edit()].into_iter().chain(with))
    }

    fn fits(self, original: &Original) -> bool {
        let part = original.document().parts.get(self.part);
        part.is_some_and(|it| self.offset < it.bytes.len())
    }
}

fn hash(value: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// The next item of the first iterator that has one, which then goes to the back.
fn in_turn<I: Iterator>(queue: &mut VecDeque<I>) -> Option<I::Item> {
    loop {
        let mut first = queue.pop_front()?;
        if let Some(item) = first.next() {
            queue.push_back(first);
            return Some(item);
        }
    }
}

fn values_of((number, original): (usize, &Original)) -> impl Iterator<Item = Mutations<'_>> {
    let parts = original.document().parts.iter().enumerate();
    parts.map(move |(index, part)| -> Mutations {
        let mutation = move |edits: Vec<Splice>| {
            Mutation::new(number, edits.into_iter().map(|it| (index, it)))
        };
        Box::new(values::variations(&part.bytes, &original.places(index)).map(mutation))
    })
}

/// Fields that steer a reader lie at the start of a file or a record, or near the survivors.
fn probes_of((number, original): (usize, &Original)) -> impl Iterator<Item = ByteProbe> {
    let (parts, mut bytes) = (&original.document().parts, Vec::new());
    for (index, part) in parts.iter().enumerate() {
        let after = |start: usize, weight| (0..).map(move |it| (it * weight, start + it));
        bytes.extend(after(0, 1).take(MOST_PROBED).map(|it| (it, index)));
        let records = part
            .starts
            .iter()
            .take(64)
            .flat_map(|&it| after(it, 2).take(32));
        let survivors = original.places(index).into_iter().take(MOST_WIDENED);
        let around = survivors.flat_map(|place| {
            let sides = move |it: usize| {
                [place.start.saturating_sub(it), place.end + it].map(|at| (4 * it, at))
            };
            (0..32).flat_map(sides)
        });
        bytes.extend(records.chain(around).map(|it| (it, index)));
    }
    bytes.sort_unstable();
    let mut seen = HashSet::new();
    let probes = move |((_, offset), part): ((usize, usize), usize)| {
        let is_new = seen.insert((part, offset)) && !parts[part].is_opaque(offset);
        let old = *parts[part].bytes.get(offset).filter(|_| is_new)?;
        let values = [
            old << 1,
            old >> 1,
            old.wrapping_add(1),
            old.wrapping_sub(1),
            0,
            2,
            0xff,
        ];
        Some(values.map(|value| ByteProbe {
            original: number,
            part,
            offset,
            value,
        }))
    };
    bytes.into_iter().filter_map(probes).flatten()
}

/// A mode often sets the width of other fields, so a survivor must be as wide to keep its value.
fn follow_ups_of(originals: &[Original], mode: ByteProbe) -> Mutations<'_> {
    let (original, mut widened) = (&originals[mode.original], Vec::new());
    for width in [2, 4] {
        for (index, part) in original.document().parts.iter().enumerate() {
            for at in original
                .places(index)
                .into_iter()
                .flatten()
                .take(MOST_WIDENED)
            {
                let starts = at.saturating_sub(width - 1)..=at;
                let starts = starts.filter(|start| start + width <= part.bytes.len());
                for (start, low) in starts.flat_map(|it| [(it, 0), (it, width - 1)]) {
                    let mut bytes = vec![0; width];
                    bytes[low] = part.bytes[at];
                    let edit = Splice::new(start..start + width, bytes);
                    widened.push(mode.mutation(mode.original, Some((index, edit))));
                }
            }
        }
    }
    let others = (0..originals.len()).filter(move |&it| mode.fits(&originals[it]));
    Box::new((widened.into_iter()).chain(others.map(move |it| mode.mutation(it, None))))
}

/// Each part with its last byte repeated, with all of it repeated, and cut short. What streams hold
/// comes first, since a reader has allocated for the size that a header gives.
fn sizes_of((number, original): (usize, &Original)) -> Mutations<'_> {
    let step = move |count: usize| {
        let parts = original.document().parts.iter().enumerate().take(8).rev();
        parts.flat_map(move |(index, part)| {
            let (bytes, end) = (&part.bytes, part.bytes.len());
            let grown = |with: &[u8]| {
                Splice::new(
                    end..end,
                    Vec::from_iter(with.iter().copied().cycle().take(count)),
                )
            };
            let cut = Splice::new(end - count.min(end / 2)..end, []);
            let edits = [grown(&bytes[end.saturating_sub(1)..]), grown(bytes), cut];
            edits.map(|edit| Mutation::new(number, [(index, edit)]))
        })
    };
    Box::new(GROWTH.into_iter().flat_map(step))
}
