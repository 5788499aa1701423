//! Looks into the files, and into the streams that they hold, before anything is compared.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::{Codec, Guesses, Inflater, Layout, Stream, Surveyor, without_conflicts};

/// How many archives and streams deep a file is opened.
pub const MOST_DEPTH: usize = 8;
/// How much the streams within one file may hold in all.
pub const MOST_UNPACKED: usize = 128 << 20;
/// How many files and members are searched for lengths and sums. In the others, only archives and
/// streams are found.
const MOST_SEARCHED: usize = 16;
/// Streams without names are matched by likeness only if there are no more than this.
const MOST_COMPARED: usize = 64;

/// A file, a member of the outermost archive, or what a stream holds.
pub struct SurveyedPart<'a> {
    pub member: Option<String>,
    pub codec: Option<Codec>,
    pub seed: Option<Cow<'a, [u8]>>,
    pub crash: Cow<'a, [u8]>,
    /// Their streams have lost their contents, and their fields do not contradict each other.
    pub in_seed: Layout,
    pub in_crash: Layout,
    /// In file order.
    pub opened: Vec<Opened>,
    depth: usize,
}

/// A stream that is compared by its contents.
pub struct Opened {
    /// Its numbers in the two layouts.
    pub seed: usize,
    pub crash: usize,
    /// The number of what it holds, among all that is found.
    pub part: usize,
}

pub struct Survey<'a> {
    /// The outermost come first, and each comes after the one that holds it.
    pub parts: Vec<SurveyedPart<'a>>,
    pub guesses: Guesses,
    /// Whether a limit has kept a stream closed.
    pub is_limited: bool,
}

impl<'a> SurveyedPart<'a> {
    pub fn new(member: Option<String>, seed: Option<Cow<'a, [u8]>>, crash: Cow<'a, [u8]>) -> Self {
        let (in_seed, in_crash) = Default::default();
        Self {
            member,
            codec: None,
            seed,
            crash,
            in_seed,
            in_crash,
            opened: Vec::new(),
            depth: 0,
        }
    }
}

impl<'a> Survey<'a> {
    /// For a file that is blanked, whose reports must not give away the names that it held.
    pub fn hide_inner_names(&mut self) {
        let inner = self.parts.iter_mut().filter(|it| it.depth > 0);
        for (part, number) in inner.zip(1..) {
            part.member = Some(format!("stream {number}"));
        }
    }

    pub fn of(mut parts: Vec<SurveyedPart<'a>>, may_unpack: bool) -> Self {
        let mut surveyor = Surveyor::default();
        let [mut for_seed, mut for_crash] = [(); 2].map(|()| Inflater::new(MOST_UNPACKED));
        let mut names: HashSet<_> = parts
            .iter()
            .filter_map(|part| part.member.clone())
            .collect();
        let (mut searched, mut is_too_deep) = (0, false);
        for index in 0.. {
            let count = parts.len();
            let Some(part) = parts.get_mut(index) else {
                break;
            };
            if part.seed.as_ref() == Some(&part.crash) {
                continue;
            }
            searched += 1;
            surveyor.forget();
            let mut survey = |bytes: &[u8], other, inflater| {
                let mut layout = surveyor.survey(
                    bytes,
                    other,
                    may_unpack.then_some(inflater),
                    searched > MOST_SEARCHED,
                );
                layout.fields = without_conflicts(layout.fields, &surveyor.guesses);
                layout
            };
            if let Some(seed) = &part.seed {
                part.in_seed = survey(seed, Some(&part.crash), &mut for_seed);
                if part.in_seed.fields.is_empty() {
                    continue;
                }
            }
            part.in_crash = survey(&part.crash, part.seed.as_deref(), &mut for_crash);
            let pairs = part.streams_to_open();
            if part.depth == MOST_DEPTH {
                is_too_deep |= !pairs.is_empty();
                continue;
            }
            let inner = pairs
                .into_iter()
                .zip(count..)
                .map(|((seed, crash), number)| {
                    part.opened.push(Opened {
                        seed,
                        crash,
                        part: number,
                    });
                    part.take_stream(seed, crash, &mut names)
                });
            let inner: Vec<_> = inner.collect();
            parts.extend(inner);
        }
        let is_limited =
            may_unpack && (is_too_deep || for_seed.has_refused || for_crash.has_refused);
        Self {
            parts,
            guesses: surveyor.guesses,
            is_limited,
        }
    }
}

impl SurveyedPart<'_> {
    fn take_stream(
        &mut self,
        seed: usize,
        crash: usize,
        names: &mut HashSet<String>,
    ) -> SurveyedPart<'static> {
        let take = |stream: &mut Stream| Cow::Owned(std::mem::take(&mut stream.contents));
        let contents = take(&mut self.in_crash.streams[crash]);
        let own = self.in_seed.streams.get_mut(seed);
        let old = own.map(take);
        let stream = self
            .in_seed
            .streams
            .get(seed)
            .unwrap_or(&self.in_crash.streams[crash]);
        let mut name = self
            .member
            .iter()
            .map(|outer| format!("{outer}/"))
            .collect::<String>()
            + &stream.name;
        // Reports tell members apart by name.
        while !names.insert(name.clone()) {
            name += &format!(" (member {})", names.len() + 1);
        }
        SurveyedPart {
            codec: Some(stream.codec),
            depth: self.depth + 1,
            ..SurveyedPart::new(Some(name), old, contents)
        }
    }

    /// The numbers of the streams in the seed and in the crash file, in file order in both.
    fn streams_to_open(&self) -> Vec<(usize, usize)> {
        let (old, new) = (&self.in_seed.streams, &self.in_crash.streams);
        let mut pairs = match &self.seed {
            None => (0..new.len()).map(|index| (index, index)).collect(),
            Some(seed) => {
                let mut pairs = match_streams(old, new);
                pairs.retain(|&(one, other)| {
                    is_repacked((&old[one], seed), (&new[other], &self.crash))
                });
                pairs
            }
        };
        pairs.sort_by_key(|&(_, crash)| new[crash].span().start);
        let mut ends = (0, 0);
        pairs.retain(|&(seed, crash)| {
            let spans = (
                old.get(seed).unwrap_or(&new[crash]).span(),
                new[crash].span(),
            );
            let is_in_order = spans.0.start >= ends.0 && spans.1.start >= ends.1;
            if is_in_order {
                ends = (spans.0.end, spans.1.end);
            }
            is_in_order
        });
        pairs
    }
}

/// Members are matched by name, and other streams by their order or else by their likeness.
fn match_streams(old: &[Stream], new: &[Stream]) -> Vec<(usize, usize)> {
    let of_kind = |streams: &[Stream], is_member: bool| {
        Vec::from_iter((0..streams.len()).filter(|&index| streams[index].is_member == is_member))
    };
    let mut named: HashMap<_, _> = of_kind(new, true)
        .into_iter()
        .map(|index| (&new[index].name, index))
        .collect();
    let by_name = of_kind(old, true)
        .into_iter()
        .filter_map(|index| Some((index, named.remove(&old[index].name)?)));
    let mut pairs: Vec<_> = by_name.collect();
    let (ours, mut theirs) = (of_kind(old, false), of_kind(new, false));
    if ours.len() == theirs.len() {
        pairs.extend(ours.into_iter().zip(theirs));
    } else if ours.len().max(theirs.len()) <= MOST_COMPARED {
        for index in ours {
            let contents = &old[index].contents;
            let likeness = |other: usize| equal_bytes(contents, &new[other].contents, 4096);
            let best = (0..theirs.len()).max_by_key(|&nth| likeness(theirs[nth]));
            let best = best.filter(|&nth| 2 * likeness(theirs[nth]) >= contents.len().min(4096));
            pairs.extend(best.map(|nth| (index, theirs.remove(nth))));
        }
    }
    pairs
}

/// How many of the first and of the last `reach` bytes are equal.
fn equal_bytes(one: &[u8], other: &[u8], reach: usize) -> usize {
    let is_equal = |(one, other): &(&u8, &u8)| one == other;
    let from_start = one.iter().zip(other).take(reach).filter(is_equal).count();
    from_start
        + one
            .iter()
            .rev()
            .zip(other.iter().rev())
            .take(reach)
            .filter(is_equal)
            .count()
}

/// Whether the contents were changed and then packed again. A raw stream has no sum, so a fuzzer
/// may have flipped its packed bytes, and then those are the smaller change.
fn is_repacked((old, seed): (&Stream, &[u8]), (new, crash): (&Stream, &[u8])) -> bool {
    let differing =
        |one: &[u8], other: &[u8]| one.iter().zip(other).filter(|(a, b)| a != b).count();
    let packed = |file: &'_ [u8], span: Range<usize>| file[span].to_vec();
    let (before, after) = (packed(seed, old.span()), packed(crash, new.span()));
    let is_flipped = old.codec == Codec::Deflate
        && !old.is_member
        && before.len() == after.len()
        && (old.contents.len() != new.contents.len()
            || differing(&before, &after) < differing(&old.contents, &new.contents));
    before != after && !is_flipped
}
