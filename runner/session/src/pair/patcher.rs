//! Turns a scratch file from one candidate into the next.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use unflip_core::Mask;
use unflip_core::changes::Override;

use super::Pair;
use unflip_format::{Adjustments, Chunk, Packer};

/// Writing this many unchanged bytes costs about as much as another system call.
const SLACK: u32 = 4096;
/// Writing a file of up to this size whole costs less than finding what has changed in it.
const SMALL_FILE: u32 = 4 * SLACK;
const BUFFER: usize = 64 << 10;

pub struct Patcher {
    pair: Arc<Pair>,
    last: Option<Written>,
    packer: Packer,
    /// What the file holds at each offset, if it is rebuilt for each candidate.
    chunks: HashMap<u64, Chunk>,
}

struct Written {
    mask: Mask,
    length: u32,
    overrides: Vec<Override>,
}

impl Pair {
    pub fn patcher(self: &Arc<Self>) -> Patcher {
        Patcher {
            pair: self.clone(),
            last: None,
            packer: Packer::default(),
            chunks: HashMap::new(),
        }
    }
}

impl Patcher {
    /// `intact` says that `file` still holds the last candidate; otherwise it must be empty.
    pub fn write(
        &mut self,
        file: &File,
        intact: bool,
        mask: &Mask,
        overrides: &[Override],
    ) -> io::Result<()> {
        self.write_beside(file, intact, mask, overrides, None)
    }

    /// The same, but with a `result`, sums and lengths keep the values that they have in that.
    pub fn write_beside(
        &mut self,
        file: &File,
        intact: bool,
        mask: &Mask,
        overrides: &[Override],
        result: Option<&Mask>,
    ) -> io::Result<()> {
        let last = self.last.take().filter(|_| intact);
        let mut present = std::mem::take(&mut self.chunks);
        present.retain(|_, _| intact);
        let candidate = self.pair.candidate(mask);
        let length = candidate.length();
        if overrides.iter().any(|edit| edit.result_offset >= length) {
            let problem = "a changed byte lies past the end of the file";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        if self.pair.is_written_whole() {
            let frozen = result.map(|result| self.pair.field_values(result, &mut self.packer));
            let adjustments = Adjustments {
                overrides,
                frozen: frozen.as_ref(),
                ..Adjustments::default()
            };
            let chunks = self
                .pair
                .repaired_file(mask, adjustments, &mut self.packer)?;
            self.chunks = write_chunks(file, chunks, &present)?;
            return Ok(());
        }

        let mut stale = Vec::new();
        match last.as_ref().filter(|_| length > SMALL_FILE) {
            None => stale.push(0..length),
            Some(last) => {
                stale = candidate.stale(&last.mask, SLACK);
                let undone = last.overrides.iter().map(|edit| edit.result_offset);
                stale.extend(undone.filter(|&at| at < length).map(|at| at..at + 1));
            }
        }
        for offsets in stale {
            let mut out = writer(file, offsets.start.into(), offsets.len());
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

/// Writes the chunks that are not `present` in their places already, and returns all by offset.
fn write_chunks(
    file: &File,
    chunks: Vec<Chunk>,
    present: &HashMap<u64, Chunk>,
) -> io::Result<HashMap<u64, Chunk>> {
    let (mut out, mut offset, mut placed) = (writer(file, 0, BUFFER), 0, HashMap::new());
    for chunk in chunks {
        let end = offset + chunk.len() as u64;
        if (present.get(&offset)).is_some_and(|old| Arc::ptr_eq(old, &chunk)) {
            out.flush()?;
            out.get_mut().offset = end;
        } else {
            out.write_all(&chunk)?;
        }
        placed.insert(offset, chunk);
        offset = end;
    }
    out.flush()?;
    file.set_len(offset)?;
    Ok(placed)
}

fn writer(file: &File, offset: u64, length: usize) -> BufWriter<At<'_>> {
    BufWriter::with_capacity(length.min(BUFFER), At { file, offset })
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
