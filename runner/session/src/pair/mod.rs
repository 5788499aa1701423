//! A session's seed and crash file, and the candidates between them.

mod attempt;
mod create;
mod describe;
mod error;
mod inference;
mod input;
mod nearest;
mod options;
mod patcher;
mod real_file;
mod referee;
mod repair;
mod shortlist;
mod stored;
mod trials;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use describe::Bystanders;
pub use error::PairError;
pub use nearest::nearest;
pub use options::PairOptions;
pub use patcher::Patcher;
pub use repair::{Repair, RepairError};
pub use shortlist::Shortlister;
use unflip_core::changes::{Candidate, MAX_LENGTH};
use unflip_core::{ChangeList, Ending, Mask};
pub use unflip_format::container::Part;
use unflip_format::container::{Container, Piece, Unpacked};
use unflip_format::structure::{Stored, Structure};

/// Runs the target once on these bytes.
pub type Probe<'a> =
    dyn FnMut(&[u8]) -> Result<Ending, Box<dyn std::error::Error + Send + Sync>> + 'a;

pub struct Pair {
    seed: Vec<u8>,
    crash: Vec<u8>,
    changes: Arc<ChangeList>,
    container: Option<Container>,
    structure: Option<Structure>,
    /// With a structure, `crash` is no longer the user's file. This is.
    crash_file: Vec<u8>,
    /// Whether each candidate must pass through `repair`, which only a command line can name.
    needs_repair: bool,
    repair: OnceLock<Repair>,
    /// A result that has been repaired before.
    kept_result: Option<(Mask, Piece)>,
    seed_path: Option<PathBuf>,
}

impl Pair {
    pub const MAX_FILE_SIZE: u64 = MAX_LENGTH as u64;

    fn plain(seed: Option<Vec<u8>>, crash: Vec<u8>, changes: Arc<ChangeList>) -> Self {
        Self {
            seed: seed.unwrap_or_else(|| changes.toward().stand_in(&crash, changes.unit())),
            crash,
            changes,
            container: None,
            structure: None,
            crash_file: Vec::new(),
            needs_repair: false,
            repair: OnceLock::new(),
            kept_result: None,
            seed_path: None,
        }
    }

    /// `None` unless `changes` keeps the members apart.
    fn of_members(members: Unpacked, changes: Arc<ChangeList>) -> Option<Self> {
        Some(Self {
            container: Some(members.container.placed_in(&changes)?),
            ..Self::plain(Some(members.seed), members.crash, changes)
        })
    }

    /// `None` unless `structure` fits the rest. Its first sections are the members of `container`.
    fn structured(
        [seed, crash]: [Vec<u8>; 2],
        changes: Arc<ChangeList>,
        structure: Stored,
        mut container: Option<Container>,
    ) -> Option<Self> {
        let structure = Structure::new(structure, &changes)?;
        let members = container
            .iter_mut()
            .flat_map(|container| &mut container.members);
        for (index, member) in members.enumerate() {
            member.columns = structure.columns.get(index)?.clone();
        }
        Some(Self {
            container,
            structure: Some(structure),
            ..Self::plain(Some(seed), crash, changes)
        })
    }

    /// Has each candidate mended by `repair`, unless another has been named already.
    pub fn mend_with(&self, repair: Repair) {
        _ = self.repair.set(repair);
    }

    /// Whether the session was made with `--repair`.
    pub fn needs_repair(&self) -> bool {
        self.needs_repair
    }

    /// Whether a candidate has anything recomputed that a what-if could leave as it is.
    pub fn recomputes(&self) -> bool {
        self.structure.is_some() || self.needs_repair
    }

    pub fn changes(&self) -> &Arc<ChangeList> {
        &self.changes
    }

    /// The user's seed file, which only [`create`](Self::create) knows.
    pub fn seed_path(&self) -> Option<&Path> {
        self.seed_path.as_deref()
    }

    /// The first of the two byte strings that the change list compares; unpacked, for a container.
    pub fn seed(&self) -> &[u8] {
        &self.seed
    }

    pub fn crash(&self) -> &[u8] {
        &self.crash
    }

    pub fn parts(&self) -> Vec<Part> {
        if let Some(structure) = &self.structure {
            let sections = structure.stored.sections.iter();
            return sections
                .map(|it| Part {
                    member: it.member.clone(),
                    seed: it.seed.clone(),
                    crash: it.crash.clone(),
                })
                .collect();
        }
        match &self.container {
            Some(container) => container.parts(),
            None => vec![Part {
                member: None,
                seed: 0..self.seed.len(),
                crash: 0..self.crash.len(),
            }],
        }
    }

    /// How many bytes the candidate has; unpacked, for a container.
    pub fn length(&self, mask: &Mask) -> u32 {
        self.candidate(mask).length()
    }

    fn candidate<'a>(&'a self, mask: &'a Mask) -> Candidate<'a> {
        self.changes.candidate(&self.seed, &self.crash, mask)
    }
}
