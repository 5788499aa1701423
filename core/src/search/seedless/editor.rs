//! Tries moves on the best file, and keeps the numbers that runs have tied to its size in step.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use crate::Mask;
use crate::changes::{ChangeList, Toward};
use crate::number::Encoding;
use crate::search::{Effort, Finding, Lab, auto};

/// No number takes more bytes.
const LONGEST_NUMBER: usize = 20;
/// How many times as long each pass goes on with `--effort thorough`.
const THOROUGH_FACTOR: u32 = 16;

/// Whether what runs showed of a file of size `then` may no longer hold, since it has this `size`.
pub(super) fn is_outdated(then: u32, size: u32) -> bool {
    size < then - then / 5
}

/// A number that starts at `place`, and goes on in whichever places are left after that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::search) struct Number {
    pub place: u32,
    pub encoding: Encoding,
}

/// A number that falls by one for every `unit` bytes that are cut from the places of `extent`. The
/// extent of a length is what it measures, and that of an offset is all before its target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::search) struct Relation {
    pub number: Number,
    pub extent: Range<u32>,
    pub unit: u32,
}

impl Relation {
    pub fn is_length(&self) -> bool {
        self.extent.start > self.number.place
    }
}

/// A step from the best file to a simpler one.
#[derive(Clone, Debug, Default)]
pub(in crate::search) struct Move {
    pub cut: Mask,
    /// New values, by place.
    pub writes: Vec<(u32, u8)>,
    /// These follow the cut.
    pub relations: Vec<Relation>,
    /// These numbers fall by so much, or rise if that is negative.
    pub lowered: Vec<(Number, i64)>,
}

impl Move {
    /// It names places and no values of numbers, so it stays the same while other moves are made.
    fn key(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let numbers = Vec::from_iter(self.relations.iter().map(|it| it.number));
        (&self.cut, &self.writes, numbers, &self.lowered).hash(&mut hasher);
        hasher.finish()
    }
}

/// The best file at one moment. Its *offsets* move with every cut, while places stay.
pub(in crate::search) struct BestFile {
    pub bytes: Vec<u8>,
    /// For each offset.
    pub places: Vec<u32>,
}

impl BestFile {
    /// The place at `offset`, or else the one after the last.
    pub fn place(&self, offset: usize) -> u32 {
        let end = || self.places.last().map_or(0, |last| last + 1);
        self.places.get(offset).copied().unwrap_or_else(end)
    }

    pub fn offset(&self, place: u32) -> usize {
        self.places.partition_point(|&other| other < place)
    }

    /// The places from the first of `offsets` to the last, with any that are gone between them.
    pub fn span(&self, offsets: &Range<usize>) -> Range<u32> {
        let start = self.place(offsets.start);
        match offsets.is_empty() {
            true => start..start,
            false => start..self.place(offsets.end - 1) + 1,
        }
    }
}

pub(in crate::search) struct Editor<'a> {
    pub lab: &'a Lab,
    /// Those that a hit has borne out.
    pub relations: RefCell<Vec<Relation>>,
    /// The keys of moves that have missed, each with the file's size at that time. A pass that starts
    /// again goes past them at no cost, until the file has shrunk much.
    missed: RefCell<BTreeMap<u64, u32>>,
    /// How many more runs may miss before the pass under way gives up.
    patience: Cell<u32>,
    granted: Cell<u32>,
}

impl<'a> Editor<'a> {
    pub fn new(lab: &'a Lab) -> Self {
        Self {
            lab,
            relations: RefCell::default(),
            missed: RefCell::default(),
            patience: Cell::new(u32::MAX),
            granted: Cell::new(u32::MAX),
        }
    }

    pub fn changes(&self) -> &'a ChangeList {
        self.lab.changes()
    }

    pub fn best(&self) -> Mask {
        self.lab.progress().best.clone()
    }

    pub fn kept(&self) -> Mask {
        self.changes().placed(&self.lab.progress().best)
    }

    pub fn size(&self) -> u32 {
        self.kept().len()
    }

    /// How many of its bytes are not blank.
    pub fn unblanked(&self) -> u32 {
        self.changes().unblanked(&self.lab.progress().best).len()
    }

    /// Only text is blanked with something other than zeros.
    pub fn is_text(&self) -> bool {
        self.fill() != 0
    }

    /// What a blank byte holds.
    pub fn fill(&self) -> u8 {
        match self.changes().toward() {
            Toward::EmptyThenFill(fill) => fill,
            _ => 0,
        }
    }

    /// `None` if the search has not been shown the file's contents.
    pub fn file(&self) -> Option<BestFile> {
        let (contents, best) = (self.changes().contents()?, self.best());
        let places = Vec::from_iter(self.kept().iter());
        // A derived field is blank only in name, so it is read as the crash file has it.
        let byte = |&place: &u32| match contents.derived.contains(place) {
            true => contents.bytes[place as usize],
            false => self.changes().byte(&best, place),
        };
        let bytes = places.iter().map(byte).collect();
        Some(BestFile { bytes, places })
    }

    /// The value of `number` and its places, unless it is gone or no longer reads as one.
    pub fn read(&self, number: Number) -> Option<(u64, Vec<u32>)> {
        let (changes, best) = (self.changes(), &self.lab.progress().best);
        let later = best.iter_from(number.place);
        let longest = number.encoding.width().unwrap_or(LONGEST_NUMBER);
        let later = later.take_while(|&place| place < changes.places());
        let mut places = Vec::from_iter(later.take(longest));
        let bytes = Vec::from_iter(places.iter().map(|&place| changes.byte(best, place)));
        let (value, width) = number.encoding.read(&bytes)?;
        places.truncate(width);
        (places[0] == number.place).then_some((value, places))
    }

    /// Cuts these places, and lowers every number that is known to follow them.
    pub fn cutting(&self, cut: Mask) -> Move {
        let cut = cut.intersection(&self.lab.progress().best);
        let known = self.relations.borrow();
        let relations = (known.iter()).filter(|it| Mask::from(it.extent.clone()).meets(&cut));
        Move {
            relations: relations.cloned().collect(),
            cut,
            ..Move::default()
        }
    }

    /// Begins a pass with as much `patience` as the user's effort allows.
    pub fn begin_pass(&self, patience: u32) {
        self.allow_misses(self.with_effort(patience));
    }

    /// The editor gets tired after this many more misses than hits have earned back.
    pub fn allow_misses(&self, misses: u32) {
        self.patience.set(misses);
        self.granted.set(misses);
    }

    /// As many runs as the user's effort allows where the normal one allows `runs`.
    pub fn with_effort(&self, runs: u32) -> u32 {
        match self.lab.settings().effort {
            Effort::Normal => runs,
            Effort::Thorough => runs.saturating_mul(THOROUGH_FACTOR),
        }
    }

    pub fn is_tired(&self) -> bool {
        self.patience.get() == 0
    }

    /// Lets the moves that have missed be tried again, since the file has changed much.
    pub fn forget_misses(&self) {
        self.missed.borrow_mut().clear();
    }

    /// Makes the first of `moves` that keeps the crash and has not missed before, and says which.
    pub async fn make_first(&self, moves: &[Move]) -> Option<usize> {
        let size = self.size();
        let is_open = |step: &&Move| {
            let missed = self.missed.borrow().get(&step.key()).copied();
            missed.is_none_or(|then| is_outdated(then, size))
        };
        for (index, step) in moves.iter().enumerate().filter(|(_, it)| is_open(it)) {
            if self.is_tired() {
                break;
            }
            let later = moves[index + 1..].iter().filter(is_open);
            if self.make(step, later).await {
                return Some(index);
            }
            self.missed.borrow_mut().insert(step.key(), size);
        }
        None
    }

    pub async fn make_one(&self, step: Move) -> bool {
        self.make_first(&[step]).await.is_some()
    }

    /// Makes `step` if it keeps the crash. `later` are the moves that are wanted if it does not.
    pub async fn make<'m>(
        &self,
        step: &Move,
        later: impl Iterator<Item = &'m Move> + Clone,
    ) -> bool {
        let (Some(candidate), before) = (self.candidate(step), self.size()) else {
            return false;
        };
        let known = self.lab.recall(&candidate);
        let weight = |it: &Mask| self.changes().weight(it);
        let is_new = known.is_none();
        // Moves that cut nothing could lead round in a circle.
        if known.is_some_and(|it| it.is_hit()) && weight(&candidate) >= weight(&self.best()) {
            return false;
        }
        let guesses = |count| {
            let later = later
                .clone()
                .take(count)
                .filter_map(|it| self.candidate(it));
            later.filter(|it| self.lab.recall(it).is_none()).collect()
        };
        if !auto::hits(self.lab, &candidate, guesses).await {
            (self.patience).update(|left| left.saturating_sub(is_new.into()));
            return false;
        }
        self.accept(candidate);
        // Cutting an eighth of the file earns back all patience, and any hit earns a sixteenth.
        let (granted, gain) = (u64::from(self.granted.get()), before - self.size());
        let earned = granted * 8 * u64::from(gain) / u64::from(before) + granted / 16;
        (self.patience).update(|left| (u64::from(left) + earned).min(granted) as u32);
        true
    }

    /// `mask` must have hit. The lab itself accepts only what has fewer changes than its best.
    pub fn accept(&self, mask: Mask) {
        if self.lab.progress().best != mask {
            self.lab.report(Finding::Accepted { mask });
        }
    }

    /// `None` if the move changes nothing, leaves nothing, or takes a count out of its range.
    pub fn candidate(&self, step: &Move) -> Option<Mask> {
        let best = self.best();
        let mut cut = step.cut.intersection(&best);
        // A varint that gets shorter is one more cut for the numbers around it.
        let writes = loop {
            let (mut writes, mut freed) = (step.writes.clone(), Vec::new());
            let following = step.relations.iter().map(|it| {
                let within = Mask::from(it.extent.clone()).intersection(&cut).len();
                (it.number, i64::from(within / it.unit), true)
            });
            let lowered = step.lowered.iter().map(|&(number, by)| (number, by, false));
            for (number, by, is_optional) in following.chain(lowered) {
                let written = self.read(number).and_then(|(value, places)| {
                    let value = value.checked_sub_signed(by).filter(|_| by != 0)?;
                    let bytes = number.encoding.write(value);
                    let fits =
                        bytes.len() <= places.len() && number.encoding.read(&bytes)?.0 == value;
                    let is_left = !places.iter().any(|&it| step.cut.contains(it));
                    (fits && is_left).then_some((bytes, places))
                });
                let Some((bytes, places)) = written else {
                    is_optional.then_some(())?;
                    continue;
                };
                freed.extend(places.iter().skip(bytes.len()));
                writes.retain(|(place, _)| !places.contains(place));
                writes.extend(places.into_iter().zip(bytes));
            }
            let freed = Mask::from_iter(freed);
            if freed.is_subset(&cut) {
                break writes;
            }
            cut = cut.union(&freed);
        };
        let candidate = self.changes().edited(&best, &cut, &writes);
        (candidate != best && self.changes().size(&candidate) > 0).then_some(candidate)
    }
}
