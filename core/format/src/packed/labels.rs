//! What a zip or gzip file says about its members: their names, comments and times.
//!
//! These are no part of the members' contents, so no search blanks them.

use std::ops::Range;

use unflip_core::changes::MAX_LENGTH;

use super::inflater::Inflater;
use super::listing::ListedMember;
use super::zip::CentralDirectory;
use super::{ArchiveFormat, gzip};
use crate::{CrashCheck, RunError};

const MOST_RUNS: usize = 256;
const ZIP64_EXTRA: usize = 1;

/// The edits that blank one label, each with its offset. A zip has most labels twice.
type Label = Vec<(usize, Vec<u8>)>;

/// The archive with all labels blanked that the crash does not need. `None` if there are none.
pub fn blank_labels(
    archive: &[u8],
    target: &mut dyn CrashCheck,
) -> Result<Option<Vec<u8>>, RunError> {
    blank(
        archive,
        find(archive).unwrap_or_default(),
        &<[u8]>::to_vec,
        target,
    )
}

/// Likewise for the gzip headers anywhere in `contents`, of which `pack` makes a file. Their texts
/// end at a NUL, so a search that blanks with NULs would find each of their bytes needed.
pub fn blank_gzip_headers(
    contents: &[u8],
    pack: &dyn Fn(&[u8]) -> Vec<u8>,
    target: &mut dyn CrashCheck,
) -> Result<Option<Vec<u8>>, RunError> {
    blank(contents, gzip_labels(contents).collect(), pack, target)
}

/// Whether [`blank_gzip_headers`] would have anything to try.
pub fn has_gzip_labels(contents: &[u8]) -> bool {
    let is_new = |(at, blank): &(usize, Vec<u8>)| {
        contents
            .get(*at..at + blank.len())
            .is_some_and(|it| it != blank)
    };
    gzip_labels(contents).any(|label| label.iter().any(is_new))
}

fn gzip_labels(contents: &[u8]) -> impl Iterator<Item = Label> {
    let starts = memchr::memmem::find_iter(contents, gzip::MAGIC).take(MOST_RUNS);
    starts
        .filter_map(|start| of_gzip_header(contents, start))
        .flatten()
}

fn blank(
    archive: &[u8],
    mut labels: Vec<Label>,
    pack: &dyn Fn(&[u8]) -> Vec<u8>,
    target: &mut dyn CrashCheck,
) -> Result<Option<Vec<u8>>, RunError> {
    labels.retain(|it| edited(archive, std::slice::from_ref(it)).is_some());
    if labels.is_empty() || !target.crash_file_crashes()? {
        return Ok(None);
    }
    let (mut blanked, mut due) = (None::<Vec<u8>>, vec![&labels[..]]);
    for _ in 0..MOST_RUNS {
        let Some(group) = due.pop() else { break };
        match edited(blanked.as_deref().unwrap_or(archive), group) {
            Some(candidate) if target.gives_crash(&pack(&candidate), 1)? => {
                blanked = Some(candidate)
            }
            _ if group.len() > 1 => due.extend(<[_; 2]>::from(group.split_at(group.len() / 2))),
            _ => {}
        }
    }
    Ok(blanked.as_deref().map(pack))
}

/// `None` if the edits change nothing, or do not fit.
fn edited(archive: &[u8], labels: &[Label]) -> Option<Vec<u8>> {
    let mut changes_any = false;
    for (at, bytes) in labels.iter().flatten() {
        changes_any |= archive.get(*at..at + bytes.len())? != bytes;
    }
    let mut result = changes_any.then(|| archive.to_vec())?;
    for (at, bytes) in labels.iter().flatten() {
        result[*at..][..bytes.len()].copy_from_slice(bytes);
    }
    Some(result)
}

fn find(bytes: &[u8]) -> Option<Vec<Label>> {
    let (inflater, mut labels) = (&mut Inflater::new(MAX_LENGTH as usize), Vec::new());
    if ArchiveFormat::of(bytes)? == ArchiveFormat::Gzip {
        let mut at = 0;
        while let Some(member) = gzip::member(bytes, at, inflater) {
            labels.extend(of_gzip_header(bytes, at).unwrap_or_default());
            at = member.span.end;
        }
        return Some(labels);
    }
    let directory = CentralDirectory::read(bytes)?;
    for (number, member) in directory.members(bytes, inflater).flatten().enumerate() {
        labels.extend(of_zip_member(bytes, &member, number).unwrap_or_default());
    }
    let end = memchr::memmem::find(&bytes[directory.range.end..], b"PK\x05\x06")?;
    labels.push(vec![filled(
        directory.range.end + end + 22..bytes.len(),
        b'0',
    )]);
    Some(labels)
}

fn filled(range: Range<usize>, byte: u8) -> (usize, Vec<u8>) {
    (range.start, vec![byte; range.len()])
}

fn short(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?).into())
}

/// RFC 1952, 2.3.1.
fn of_gzip_header(bytes: &[u8], start: usize) -> Option<Vec<Label>> {
    let flags = *bytes
        .get(start + 3)
        .filter(|&it| it & gzip::RESERVED == 0)?;
    let (mut labels, mut at) = (vec![vec![filled(start + 4..start + 8, 0)]], start + 10);
    if flags & gzip::HAS_EXTRA != 0 {
        let extra = at + 2..at + 2 + short(bytes, at)?;
        at = extra.end;
        // BGZF keeps the size of each block there.
        labels.extend((!gzip::is_bgzf(&bytes[start..])).then(|| vec![filled(extra, 0)]));
    }
    for _ in 0..(flags & (gzip::HAS_NAME | gzip::HAS_COMMENT)).count_ones() {
        let end = at + memchr::memchr(0, bytes.get(at..)?)?;
        labels.push(vec![filled(at..end, b'0')]);
        at = end + 1;
    }
    Some(labels)
}

/// APPNOTE.TXT 4.3.7 and 4.3.12.
fn of_zip_member(bytes: &[u8], member: &ListedMember, number: usize) -> Option<Vec<Label>> {
    let (header, entry, name) = (
        member.span.start,
        member.entry.clone()?,
        member.name.as_ref()?,
    );
    let names = [header + 30, entry.start + 46];
    let extras = [
        names[0] + short(bytes, header + 26)?..member.data.start,
        names[1] + name.len()..names[1] + name.len() + short(bytes, entry.start + 30)?,
    ];
    // The first of January 1980, at midnight.
    let times = [header + 10, entry.start + 12].map(|at| (at, vec![0, 0, 0x21, 0]));
    let mut labels = vec![times.into(), vec![filled(extras[1].end..entry.end, b'0')]];
    labels.push(
        extras
            .into_iter()
            .flat_map(|it| blank_extra_fields(bytes, it))
            .collect(),
    );

    // A name that is needed may be so only for its extension. Numbers keep the names apart.
    let dot = name
        .iter()
        .rposition(|&it| it == b'.')
        .filter(|&at| at > 0 && name.len() - at <= 6);
    let stem = dot.unwrap_or(name.len() - usize::from(name.ends_with(b"/")));
    let digits = format!("{number:0stem$}").into_bytes();
    if digits.len() == stem && short(bytes, header + 26)? == name.len() {
        labels.push(names.map(|at| (at, digits.clone())).into());
    }
    Some(labels)
}

/// They hold times, owners, and the name again in another encoding.
fn blank_extra_fields(bytes: &[u8], mut extra: Range<usize>) -> Label {
    let mut edits = Vec::new();
    while let Some((id, size)) = short(bytes, extra.start).zip(short(bytes, extra.start + 2))
        && extra.start + 4 + size <= extra.end
    {
        let data = extra.start + 4..extra.start + 4 + size;
        if id != ZIP64_EXTRA {
            edits.extend([
                filled(extra.start..extra.start + 2, 0),
                filled(data.clone(), 0),
            ]);
        }
        extra.start = data.end;
    }
    edits
}
