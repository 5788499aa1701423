//! A ticket's file, and the commands that make it, reproduce the crash and check a fix.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use unflip_target::process::shell::quote;
use unflip_target::util::digest;

use super::{Ticket, TicketFile};
use crate::report::markdown::{fenced, span};
use crate::report::text;
use crate::report::words::counted;

/// Together they leave a third of a tracker's 65,000 characters for the rest of the ticket.
const MOST_TEXT_BYTES: usize = 24 << 10;
const MOST_PACKED_BYTES: usize = 12 << 10;
const BASE64_LINE_BYTES: usize = 57;
const BLANKED: &str =
    "This is the result once shrunk and blanked, so the offsets above do not count in it. ";
const WITHHELD: &str =
    "It is left out, since it has not been blanked and may hold private content.";

impl Ticket<'_> {
    pub(super) fn contents(&self) -> Vec<String> {
        let (file, origin) = match self.file {
            TicketFile::Absent => return Vec::new(),
            TicketFile::Withheld => return vec![WITHHELD.into()],
            TicketFile::Result(file) => (file, ""),
            TicketFile::Blanked(file) => (file, BLANKED),
        };
        let size = counted(file.len() as u64, "byte");
        let facts = format!(
            "{origin}It has {size}, and the SHA-256 {}.",
            span(&digest::of(file))
        );
        let is_shown = file.len() <= MOST_TEXT_BYTES && text::LineReader::new(file).is_some();
        let text = is_shown.then(|| fenced("text", &encoding_rs::UTF_8.decode(file).0));
        [facts].into_iter().chain(text).collect()
    }

    /// A tracker may change the white space of a text, so the commands make the file from base64.
    pub(super) fn reproducing(&self) -> Vec<String> {
        let Some((command, name)) = self.reproduce else {
            return Vec::new();
        };
        let place = "With the faulty build, in the folder that the program is run from";
        let packed = match self.file {
            TicketFile::Result(file) | TicketFile::Blanked(file) => packed(file),
            TicketFile::Absent | TicketFile::Withheld => None,
        };
        match packed {
            Some(packed) => {
                let write = format!(
                    "base64 -d <<'END.' | gzip -d > {}\n{packed}\nEND.",
                    quote(name)
                );
                vec![
                    format!("{place}:"),
                    fenced("sh", &format!("{write}\n{command}")),
                ]
            }
            None => vec![
                format!(
                    "The file is not here, so it must come with this ticket. {place}, and the file saved there as {}:",
                    span(name)
                ),
                fenced("sh", command),
            ],
        }
    }

    pub(super) fn checking(&self) -> Vec<String> {
        let (Some((_, name)), Some(signature)) = (self.reproduce, self.signature) else {
            return Vec::new();
        };
        let id = self.bug.map_or(&signature.hash, |it| &it.id);
        let folder = format!(
            "unflip-{}",
            id.replace(|it: char| !it.is_ascii_alphanumeric(), "")
        );
        let (file, arguments) = (quote(format!("./{name}")), &self.provenance.arguments);
        let commands = format!(
            "# Once, with the faulty build:\nunflip triage {file} -o {folder} {arguments}\n\
             # After each rebuild:\nunflip verify {folder} {arguments}"
        );
        let introduction = "With the fix, the command above must no longer fail. A fix may also cure only this one \
            file, so `unflip verify` tries files like it too. It exits with 0 only if the bug is fixed.";
        let others = "Whoever has the triage's folder can give that to `unflip verify`, which then runs \
            every file of this bug.";
        let mut paragraphs = vec![introduction.into(), fenced("sh", &commands)];
        paragraphs.extend(self.bug.map(|_| others.into()));
        paragraphs
    }
}

/// The file in gzip and base64, if that fits in a ticket.
fn packed(file: &[u8]) -> Option<String> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    for piece in file.chunks(MOST_PACKED_BYTES) {
        encoder.write_all(piece).ok()?;
        (encoder.get_ref().len() <= MOST_PACKED_BYTES).then_some(())?;
    }
    let bytes = encoder
        .finish()
        .ok()
        .filter(|it| it.len() <= MOST_PACKED_BYTES)?;
    let lines = bytes
        .chunks(BASE64_LINE_BYTES)
        .map(|it| BASE64_STANDARD.encode(it));
    Some(Vec::from_iter(lines).join("\n"))
}
