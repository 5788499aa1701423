//! Makes the file that the target sees: fields recomputed, members packed, and then repaired.

use std::io::{self, BufWriter, Write};

use unflip_core::Mask;
use unflip_format::container::{Packer, Piece};
use unflip_format::structure::{Packings, Rendered, Tweaks};

use super::{Pair, RepairError};

/// What making one candidate leaves for the next. It changes the cost, never the result.
#[derive(Default)]
pub struct Leftovers {
    packer: Packer,
    packings: Packings,
}

impl Pair {
    /// Writes the candidate as the target sees it.
    pub fn write_to(&self, mask: &Mask, out: &mut dyn Write) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        if self.is_rebuilt() {
            let pieces = self.real_file(mask, Tweaks::default(), &mut Leftovers::default())?;
            pieces.iter().try_for_each(|piece| out.write_all(piece))?;
        } else {
            let candidate = self.candidate(mask);
            candidate.write(0..candidate.length(), |bytes| out.write_all(bytes))?;
        }
        out.flush()
    }

    /// Whether the real file is more than the bytes that the mask picks.
    pub(super) fn is_rebuilt(&self) -> bool {
        self.container.is_some() || self.recomputes() || self.repair.get().is_some()
    }

    /// The user's own files are given as they are.
    pub(super) fn real_file(
        &self,
        mask: &Mask,
        tweaks: Tweaks,
        leftovers: &mut Leftovers,
    ) -> io::Result<Vec<Piece>> {
        let is_plain =
            tweaks.overrides.is_empty() && tweaks.frozen.is_none() && tweaks.spoiled.is_none();
        let is_crash_file = is_plain && mask.len() == self.changes.len();
        if is_crash_file && self.structure.is_some() {
            return Ok(vec![self.crash_file[..].into()]);
        }
        if let Some((result, file)) = &self.kept_result
            && is_plain
            && result == mask
            && self.repair.get().is_none()
        {
            return Ok(vec![file.clone()]);
        }
        let pieces = self.rebuild(mask, tweaks, leftovers)?;
        if is_crash_file || is_plain && mask.is_empty() || tweaks.frozen.is_some() {
            return Ok(pieces);
        }
        self.repaired(pieces)
    }

    pub(super) fn repaired(&self, pieces: Vec<Piece>) -> io::Result<Vec<Piece>> {
        match self.repair.get() {
            Some(repair) => Ok(vec![repair.mend(&pieces.concat())?.into()]),
            None if self.needs_repair => Err(io::Error::other(RepairError::NotNamed)),
            None => Ok(pieces),
        }
    }

    pub(super) fn rebuild(
        &self,
        mask: &Mask,
        tweaks: Tweaks,
        leftovers: &mut Leftovers,
    ) -> io::Result<Vec<Piece>> {
        let rendered = self.render(mask, tweaks, &mut leftovers.packings)?;
        let candidate = self.candidate(mask);
        if let Some(container) = &self.container {
            let mended = &|member: usize| rendered.section(member);
            return leftovers.packer.pack(
                container,
                &self.changes,
                (candidate, mask),
                tweaks.overrides,
                mended,
            );
        }
        if let Some((bytes, _)) = rendered.section(0) {
            return Ok(vec![bytes.into()]);
        }
        let mut bytes = candidate.read(0..candidate.length());
        tweaks
            .overrides
            .iter()
            .for_each(|edit| bytes[edit.result_offset as usize] = edit.value);
        Ok(vec![bytes.into()])
    }

    pub(super) fn render(
        &self,
        mask: &Mask,
        tweaks: Tweaks,
        packings: &mut Packings,
    ) -> io::Result<Rendered> {
        let Some(structure) = &self.structure else {
            return Ok(Rendered::default());
        };
        structure.render(
            (&self.changes, &self.seed),
            (&self.candidate(mask), mask),
            tweaks,
            packings,
        )
    }
}
