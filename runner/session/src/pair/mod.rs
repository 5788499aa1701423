//! A session's seed and crash file: reading and storing them, and writing the candidates between them.

mod create;
mod error;
mod input;
mod nearest;
mod options;
mod patcher;
mod referee;
mod repair;
mod shortlist;
mod stored;

use std::io::{self, BufWriter, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub use error::PairError;
pub use nearest::{files_in, nearest};
pub use options::PairOptions;
pub use patcher::Patcher;
pub use repair::{Repair, RepairError};
pub use shortlist::Shortlister;
use unflip_core::changes::MAX_LENGTH;
use unflip_core::{Ending, Mask};
use unflip_format::{Adjustments, Chunk, Comparison, Packer};
pub use unflip_format::{Bystanders, Part};

/// Runs the target once on these bytes.
pub type Probe<'a> =
    dyn FnMut(&[u8]) -> Result<Ending, Box<dyn std::error::Error + Send + Sync>> + 'a;

/// A [`Comparison`], and the user's `--repair` program, which is run on each of its candidates.
pub struct Pair {
    comparison: Comparison,
    /// Whether each candidate must pass through `repair`, which only a command line can name.
    needs_repair: bool,
    repair: OnceLock<Repair>,
    /// A result that has been repaired before.
    kept_result: Option<(Mask, Chunk)>,
    seed_path: Option<PathBuf>,
}

impl Deref for Pair {
    type Target = Comparison;

    fn deref(&self) -> &Comparison {
        &self.comparison
    }
}

impl Pair {
    pub const MAX_FILE_SIZE: u64 = MAX_LENGTH as u64;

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
        self.has_derived_fields() || self.needs_repair
    }

    /// The user's seed file, which only [`create`](Self::create) knows.
    pub fn seed_path(&self) -> Option<&Path> {
        self.seed_path.as_deref()
    }

    /// Writes the candidate as the target sees it.
    pub fn write_to(&self, mask: &Mask, out: &mut dyn Write) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        if self.is_written_whole() {
            let chunks =
                self.repaired_file(mask, Adjustments::default(), &mut Packer::default())?;
            chunks.iter().try_for_each(|chunk| out.write_all(chunk))?;
        } else {
            let candidate = self.candidate(mask);
            candidate.write(0..candidate.length(), |bytes| out.write_all(bytes))?;
        }
        out.flush()
    }

    /// Whether the real file is more than the bytes that the mask picks.
    pub fn is_written_whole(&self) -> bool {
        self.is_rebuilt() || self.needs_repair || self.repair.get().is_some()
    }

    /// The user's own files are not repaired, and nor is a candidate whose fields are frozen.
    fn repaired_file(
        &self,
        mask: &Mask,
        adjustments: Adjustments,
        packer: &mut Packer,
    ) -> io::Result<Vec<Chunk>> {
        let chunks = self.file(mask, adjustments, packer);
        let is_given = mask.is_empty() || self.changes().is_crash_file(mask);
        if adjustments.is_none() && is_given || adjustments.frozen.is_some() {
            return Ok(chunks);
        }
        let kept = self.kept_result.as_ref();
        let kept = kept.filter(|(result, _)| adjustments.is_none() && result == mask);
        match (self.repair.get(), kept) {
            (Some(repair), _) => Ok(vec![repair.mend(&chunks.concat())?.into()]),
            (None, Some((_, file))) => Ok(vec![file.clone()]),
            (None, None) if self.needs_repair => Err(io::Error::other(RepairError::NotNamed)),
            (None, None) => Ok(chunks),
        }
    }
}
