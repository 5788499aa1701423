//! The patch list: every edit that turns the seed into a candidate, one to a line.

use std::io::{self, Write};

use unflip_core::changes::{Builder, Difference, Toward, Unit};
use unflip_core::{ChangeList, Mask};

use super::words::printable_line;
use crate::store::Session;

/// Changes are described this many at a time, so that a million need little memory.
const BATCH: usize = 4096;

pub(super) fn write(session: &Session, mask: &Mask, out: &mut dyn Write) -> io::Result<()> {
    let (pair, changes) = (session.pair(), session.pair().changes());
    writeln!(
        out,
        "# offset in the seed, old bytes, new bytes; in hex, with - for none"
    )?;
    let own = |batch: &Mask| pair.differences(batch, usize::MAX);
    if changes.has_seed() && !pair.is_written_whole() {
        return write_edits(changes, mask, own, "", out);
    }

    // The list of changes lies between contents, so the real files are compared anew.
    let mut result = Vec::new();
    pair.write_to(mask, &mut result)?;
    let (seed, toward) = match changes.toward() {
        Toward::Seed => (pair.stored_seed(session.folder())?, Toward::Seed),
        toward @ Toward::Fill(byte) => {
            writeln!(
                out,
                "# the seed is a file of the same length, all {byte:02x}"
            )?;
            (vec![byte; result.len()], toward)
        }
        Toward::Empty | Toward::EmptyThenFill(_) => {
            writeln!(out, "# the seed is an empty file")?;
            (Vec::new(), Toward::Empty)
        }
    };
    if seed != result {
        let mut builder = Builder::new(Unit::Byte, toward);
        let real = builder.add(&seed, &result).and_then(|()| builder.finish());
        let real = real.map_err(io::Error::other)?;
        let edits = |batch: &Mask| real.differences(&seed, &result, batch, usize::MAX);
        write_edits(&real, &Mask::full(real.len()), edits, "", out)?;
    }
    if changes.has_seed() {
        writeln!(
            out,
            "# those follow from these edits, once the file is packed and its fields are recomputed:"
        )?;
        write_edits(changes, mask, own, "# ", out)?;
    }
    Ok(())
}

fn write_edits(
    list: &ChangeList,
    mask: &Mask,
    differences: impl Fn(&Mask) -> Vec<Difference>,
    prefix: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (mut changes, mut member) = (mask.iter().peekable(), None);
    loop {
        let mut batch: Vec<u32> = changes.by_ref().take(BATCH).collect();
        let Some(&last) = batch.last() else {
            return Ok(());
        };
        // The flips of one byte stay together.
        while let Some(change) = changes.next_if(|&it| list.column(it) == list.column(last)) {
            batch.push(change);
        }
        let mut edits = differences(&Mask::from_iter(batch));
        edits.dedup_by(|a, b| a.bit.is_some() && a.column == b.column);
        for edit in edits {
            if edit.member != member {
                member = edit.member;
                let name = printable_line(member.as_deref().unwrap_or("-"));
                writeln!(out, "{prefix}member {name}")?;
            }
            let [old, new] =
                [&edit.old, &edit.new].map(|hex| if hex.is_empty() { "-" } else { hex });
            writeln!(out, "{prefix}{:08x} {old} {new}", edit.offset)?;
        }
    }
}
