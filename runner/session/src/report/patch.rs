//! The patch list: every edit that turns the seed into a candidate, one to a line.

use std::io::{self, Write};

use unflip_core::Mask;
use unflip_core::changes::Toward;

use super::words::printable_line;
use crate::pair::Pair;

/// Changes are described this many at a time, so that a million need little memory.
const BATCH: usize = 4096;

pub(super) fn write(pair: &Pair, mask: &Mask, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "# offset in the seed, old bytes, new bytes; in hex, with - for none"
    )?;
    match pair.changes().toward() {
        Toward::Seed => {}
        Toward::Fill(byte) => writeln!(
            out,
            "# the seed is a file of the same length, all {byte:02x}"
        )?,
        Toward::Empty | Toward::EmptyThenFill(_) => writeln!(out, "# the seed is an empty file")?,
    }
    if pair.recomputes() {
        writeln!(
            out,
            "# checksums, lengths and packed data must be recomputed after these edits"
        )?;
    }
    let column = |change| pair.changes().column(change);
    let places = pair.changes().places();
    let mut changes = mask.iter().take_while(|&change| change < places).peekable();
    let mut member = None;
    loop {
        let mut batch: Vec<u32> = changes.by_ref().take(BATCH).collect();
        let Some(&last) = batch.last() else {
            return Ok(());
        };
        // The flips of one byte stay together.
        while let Some(change) = changes.next_if(|&change| column(change) == column(last)) {
            batch.push(change);
        }
        let values = batch
            .iter()
            .map(|change| change + places)
            .filter(|&value| mask.contains(value));
        let mut edits =
            pair.differences(&batch.iter().copied().chain(values).collect(), usize::MAX);
        edits.dedup_by(|a, b| a.bit.is_some() && a.column == b.column);
        for edit in edits {
            if edit.member != member {
                member = edit.member;
                writeln!(
                    out,
                    "member {}",
                    printable_line(member.as_deref().unwrap_or("-"))
                )?;
            }
            let [old, new] =
                [&edit.old, &edit.new].map(|hex| if hex.is_empty() { "-" } else { hex });
            writeln!(out, "{:08x} {old} {new}", edit.offset)?;
        }
    }
}
