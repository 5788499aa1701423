//! Turns a scratch file from one candidate into the next.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use unflip_core::Mask;
use unflip_core::changes::Override;

use super::Pair;

/// Writing this many unchanged bytes costs about as much as another system call.
const SLACK: u32 = 4096;
const BUFFER: usize = 64 << 10;

pub struct Patcher {
    pair: Arc<Pair>,
    last: Option<Written>,
}

struct Written {
    mask: Mask,
    length: u32,
    overrides: Vec<Override>,
}

impl Patcher {
    pub(super) fn new(pair: Arc<Pair>) -> Self {
        Self { pair, last: None }
    }

    /// `intact` says that `file` still holds the last candidate; otherwise it must be empty.
    pub fn write(
        &mut self,
        file: &File,
        intact: bool,
        mask: &Mask,
        overrides: &[Override],
    ) -> io::Result<()> {
        let last = self.last.take().filter(|_| intact);
        let candidate = self.pair.candidate(mask);
        let length = candidate.length();
        if overrides.iter().any(|edit| edit.result_offset >= length) {
            let problem = "a changed byte lies past the end of the file";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        let writer = |offset| BufWriter::with_capacity(BUFFER, At { file, offset });

        if let Some(container) = &self.pair.container {
            let mut out = writer(0);
            container.repack(&self.pair, mask, overrides, &mut out)?;
            out.flush()?;
            return file.set_len(out.get_ref().offset);
        }

        let mut stale = Vec::new();
        match &last {
            None => stale.push(0..length),
            Some(last) => {
                stale = candidate.stale(&last.mask, SLACK);
                let undone = last.overrides.iter().map(|edit| edit.result_offset);
                stale.extend(undone.filter(|&at| at < length).map(|at| at..at + 1));
            }
        }
        for offsets in stale {
            let mut out = writer(offsets.start.into());
            candidate.write(offsets, |bytes| out.write_all(bytes))?;
            out.flush()?;
        }
        for edit in overrides {
            file.write_all_at(&[edit.value], edit.result_offset.into())?;
        }
        if last.map_or(intact, |last| last.length > length) {
            file.set_len(length.into())?;
        }
        self.last = Some(Written {
            mask: mask.clone(),
            length,
            overrides: overrides.to_vec(),
        });
        Ok(())
    }
}

/// Leaves the file's own position alone, which the target's standard input may share.
struct At<'a> {
    file: &'a File,
    offset: u64,
}

impl Write for At<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write_at(bytes, self.offset)?;
        self.offset += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
