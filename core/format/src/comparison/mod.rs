//! A seed and a crash file as one list of changes, and the file that each mask stands for.

mod create;
mod describe;
mod experiments;
mod inference;
mod rebuild;
mod stored;
mod trials;
mod whole;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use unflip_core::changes::{Candidate, Contents};
use unflip_core::{ChangeList, Mask};

pub use create::{CompareError, CompareOptions, InputFile, Prepared, SeedlessGoal};
pub use describe::Bystanders;
pub use stored::{RestoreError, StoredComparison, StoredFiles};
pub use trials::{CrashCheck, REPACKED_TRIES, RunError};

use crate::field::{Rule, columns};
use crate::packed::{MatchedArchives, Members};
use crate::structure::{StoredStructure, Structure};

pub struct Comparison {
    seed: Vec<u8>,
    crash: Vec<u8>,
    changes: Arc<ChangeList>,
    /// If the files are archives, whose members are compared.
    members: Option<Members>,
    structure: Option<Structure>,
    /// With a structure, `crash` is no longer the user's file. This is.
    crash_file: Vec<u8>,
}

/// A plain file, a member or what a stream holds, within the two byte strings that are compared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub member: Option<String>,
    pub seed: Range<usize>,
    pub crash: Range<usize>,
}

impl Comparison {
    /// `None` unless all of it fits together. The first sections of `structure` are the `members`.
    fn new(
        [seed, crash]: [Vec<u8>; 2],
        changes: Arc<ChangeList>,
        mut members: Option<Members>,
        structure: Option<StoredStructure>,
    ) -> Option<Self> {
        let structure = match structure {
            Some(stored) => Some(Structure::new(stored, &changes)?),
            None => None,
        };
        match (&mut members, &structure) {
            (Some(members), Some(structure)) => {
                for (index, member) in members.all.iter_mut().enumerate() {
                    member.columns = structure.columns.get(index)?.clone();
                }
            }
            (Some(members), None) => members.place_in(&changes)?,
            (None, _) => {}
        }
        let comparison = Self {
            seed,
            crash,
            changes,
            members,
            structure,
            crash_file: Vec::new(),
        };
        Some(comparison.showing_contents())
    }

    /// Gives the list of changes what a search with no seed needs to choose new values.
    fn showing_contents(mut self) -> Self {
        if !self.changes.takes_contents() {
            return self;
        }
        let mut guesses: BTreeMap<u32, (Vec<_>, bool)> = BTreeMap::new();
        for (_, field) in self.structure.iter().flat_map(Structure::fields) {
            let (places, has_stream) = guesses.entry(field.guess as u32).or_default();
            places.push(columns(&field.place));
            *has_stream |= matches!(field.rule, Rule::Packed { .. });
        }
        let derived = Mask::from_ranges(guesses.values().flat_map(|it| it.0.clone()));
        // Only a marker stands in the place of a stream, so it cannot be left as plain bytes.
        guesses.retain(|_, (_, has_stream)| !*has_stream);
        let guesses = guesses.into_iter();
        let contents = Contents {
            bytes: self.crash.clone(),
            derived,
            borders: self
                .parts()
                .iter()
                .map(|it| it.crash.start as u32)
                .collect(),
            guesses: guesses
                .map(|(number, it)| (number, Mask::from_ranges(it.0)))
                .collect(),
        };
        self.changes = Arc::new(Arc::unwrap_or_clone(self.changes).with_contents(Some(contents)));
        self
    }

    fn of_archives(archives: MatchedArchives, changes: Arc<ChangeList>) -> Option<Self> {
        let contents = [archives.seed, archives.crash];
        Self::new(contents, changes, Some(archives.members), None)
    }

    fn plain(seed: Option<Vec<u8>>, crash: Vec<u8>, changes: Arc<ChangeList>) -> Self {
        Self {
            seed: seed.unwrap_or_else(|| changes.toward().stand_in(&crash, changes.unit())),
            crash,
            changes,
            members: None,
            structure: None,
            crash_file: Vec::new(),
        }
        .showing_contents()
    }

    pub fn changes(&self) -> &Arc<ChangeList> {
        &self.changes
    }

    /// The first of the two byte strings that the change list compares; unpacked, for an archive.
    pub fn seed(&self) -> &[u8] {
        &self.seed
    }

    pub fn crash(&self) -> &[u8] {
        &self.crash
    }

    /// Whether the files are archives, whose members are compared.
    pub fn is_unpacked(&self) -> bool {
        self.members.is_some()
    }

    pub fn has_derived_fields(&self) -> bool {
        self.structure.is_some()
    }

    pub fn parts(&self) -> Vec<Part> {
        let part = |member, seed: &Range<usize>, crash: &Range<usize>| Part {
            member,
            seed: seed.clone(),
            crash: crash.clone(),
        };
        match (&self.structure, &self.members) {
            (Some(structure), _) => (structure.stored.sections.iter())
                .map(|it| part(it.member.clone(), &it.seed, &it.crash))
                .collect(),
            (None, Some(members)) => (members.all.iter())
                .map(|it| part(Some(it.original.name.clone()), &it.seed, &it.crash))
                .collect(),
            (None, None) => vec![part(None, &(0..self.seed.len()), &(0..self.crash.len()))],
        }
    }

    /// How many bytes the candidate has; unpacked, for an archive.
    pub fn length(&self, mask: &Mask) -> u32 {
        self.candidate(mask).length()
    }

    /// The bytes that `mask` picks, before anything is recomputed or packed.
    pub fn candidate<'a>(&'a self, mask: &'a Mask) -> Candidate<'a> {
        self.changes.candidate(&self.seed, &self.crash, mask)
    }
}
