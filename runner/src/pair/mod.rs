//! A session's seed and crash file, and the candidates between them.

mod container;
mod create;
mod error;
mod input;
mod nearest;
mod options;
mod patcher;
mod referee;
mod stored;

use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use container::Part;
use container::{Container, Packer, Unpacked};
pub use error::PairError;
pub use nearest::nearest;
pub use options::PairOptions;
pub use patcher::Patcher;
use unflip_core::changes::{Candidate, Cell, Difference, MAX_LENGTH};
use unflip_core::session::Place;
use unflip_core::{ChangeList, Ending, Mask};

/// Runs the target once on these bytes.
pub type Probe<'a> =
    dyn FnMut(&[u8]) -> Result<Ending, Box<dyn std::error::Error + Send + Sync>> + 'a;

pub struct Pair {
    seed: Vec<u8>,
    crash: Vec<u8>,
    changes: Arc<ChangeList>,
    container: Option<Container>,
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
        match &self.container {
            Some(container) => container.parts(),
            None => vec![Part {
                member: None,
                seed: 0..self.seed.len(),
                crash: 0..self.crash.len(),
            }],
        }
    }

    pub fn differences(&self, mask: &Mask, limit: usize) -> Vec<Difference> {
        let mut differences = self
            .changes
            .differences(&self.seed, &self.crash, mask, limit);
        let candidate = self.container.as_ref().map(|_| self.candidate(mask));
        for difference in &mut differences {
            if let Some(candidate) = &candidate
                && let Some((name, start)) = self.member_at(difference.column)
            {
                let (seed_start, crash_start) = self.changes.offsets(start);
                difference.member = Some(name);
                difference.offset -= seed_start;
                difference.crash_offset -= crash_start;
                difference.result_offset -= candidate.offset(start);
            }
        }
        differences
    }

    pub fn cells(&self, mask: &Mask, columns: Range<u32>) -> Vec<Cell> {
        let mut cells = self
            .changes
            .cells(&self.seed, &self.crash, mask, columns.clone());
        for (cell, column) in cells.iter_mut().zip(columns) {
            if let Some((name, start)) = self.member_at(column) {
                cell.member = Some(name);
                cell.seed_offset -= self.changes.offsets(start).0;
            }
        }
        cells
    }

    pub fn place(&self, column: u32) -> Place {
        let (member, start) = self.member_at(column).unzip();
        let offset = |column| match (self.changes.has_seed(), self.changes.offsets(column)) {
            (true, (seed, _)) => seed,
            (false, (_, crash)) => crash,
        };
        Place {
            offset: offset(column) - offset(start.unwrap_or(0)),
            member,
        }
    }

    /// The name and first column of the member that `column` lies in.
    fn member_at(&self, column: u32) -> Option<(String, u32)> {
        self.container.as_ref()?.member_at(column)
    }

    /// How many bytes the candidate has; unpacked, for a container.
    pub fn length(&self, mask: &Mask) -> u32 {
        self.candidate(mask).length()
    }

    /// Writes the candidate as the target sees it.
    pub fn write_to(&self, mask: &Mask, out: &mut dyn Write) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        let candidate = self.candidate(mask);
        if let Some(container) = &self.container {
            let pieces = Packer::default().pack(container, &self.changes, candidate, mask, &[])?;
            pieces.iter().try_for_each(|piece| out.write_all(piece))?;
        } else {
            candidate.write(0..candidate.length(), |bytes| out.write_all(bytes))?;
        }
        out.flush()
    }

    fn candidate<'a>(&'a self, mask: &'a Mask) -> Candidate<'a> {
        self.changes.candidate(&self.seed, &self.crash, mask)
    }
}

fn alignment_deadline() -> Instant {
    Instant::now() + Duration::from_secs(5)
}
