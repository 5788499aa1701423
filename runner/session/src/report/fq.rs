//! Asks fq where a file's fields lie, under limits on time and memory.

use std::io::{self, Read, Seek, Write};
use std::ops::Range;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde::Deserialize;

const SECONDS: u64 = 10;
const MEMORY_KIB: u64 = 2 << 20;
/// Trying every format on a file costs fq several times the file's size in memory.
const MOST_BYTES_TO_GUESS: usize = 16 << 20;
/// fq is started once for each member of a container, and for no more than these in one report.
pub const MEMBERS: usize = 8;
const SHELL_FOUND_NO_PROGRAM: i32 = 127;
const FQ_CANNOT_DECODE: i32 = 4;

/// A field that holds no others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Leaf {
    pub name: String,
    /// In bits, counted from the top bit of the first byte.
    pub start: u64,
    pub stop: u64,
    /// Where it is a number or a flag.
    pub value: Option<String>,
    /// What the format calls that value.
    pub symbol: Option<String>,
}

impl Leaf {
    pub fn bytes(&self) -> Range<usize> {
        (self.start / 8) as usize..self.stop.div_ceil(8) as usize
    }
}

#[derive(Clone, Debug)]
pub struct FqFields {
    pub format: String,
    pub leaves: Vec<Leaf>,
}

/// Why there are no field names.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unnamed {
    #[error("fq is not installed; with it (`apt install fq`) fields get their names")]
    NoFq,
    #[error("fq did not recognize the seed's format")]
    UnknownFormat,
    #[error("the seed does not start like a format that fq knows")]
    Unfamiliar,
    #[error("the changes lie inside {0}, and fq knows no format for what that holds")]
    UnknownMember(String),
    #[error("fq reads no more than {MEMBERS} members for one report")]
    TooManyMembers,
    #[error("fq could not read the seed within {SECONDS} seconds and {} GiB", MEMORY_KIB >> 20)]
    OverLimit,
    #[error("fq could not be run: {0}")]
    Failed(String),
    #[error("names are looked up when the search ends")]
    NotYet,
    #[error("the seed is text, so each change has a line and a column")]
    Text,
    #[error(
        "the seed is text, so each change has a line and a column; it is not valid UTF-8, so \
         some characters show as � and columns after them may be off"
    )]
    MalformedText,
    #[error("there is no seed to take them from")]
    NoSeed,
}

/// Up to `limit` fields of `file`: those at the `wanted` offsets, or else the first.
pub fn decode(
    file: &[u8],
    wanted: Option<&[u32]>,
    limit: usize,
    cancelled: &AtomicBool,
) -> Result<FqFields, Unnamed> {
    if file.len() > MOST_BYTES_TO_GUESS && !looks_known(file) {
        return Err(Unnamed::Unfamiliar);
    }
    let (code, output) =
        run(file, wanted, limit, cancelled).map_err(|error| Unnamed::Failed(error.to_string()))?;
    let mut lines = output.split(|&byte| byte == b'\n');
    let format = lines
        .next()
        .and_then(|line| serde_json::from_slice(line).ok());
    match (code, format) {
        (Some(0), Some(format)) => {
            let leaves = lines.filter_map(|line| serde_json::from_slice::<Leaf>(line).ok());
            let fits = |leaf: &Leaf| leaf.start < leaf.stop && leaf.bytes().end <= file.len();
            let leaves = leaves.filter(fits).collect();
            Ok(FqFields { format, leaves })
        }
        (Some(SHELL_FOUND_NO_PROGRAM), _) => Err(Unnamed::NoFq),
        (Some(0 | FQ_CANNOT_DECODE), _) => Err(Unnamed::UnknownFormat),
        // Go exits with 2 when it runs out of memory.
        (None | Some(2), _) => Err(Unnamed::OverLimit),
        (Some(code), _) => Err(Unnamed::Failed(format!("it exited with status {code}"))),
    }
}

/// fq's exit code, unless it was killed, and its output.
fn run(
    file: &[u8],
    wanted: Option<&[u32]>,
    limit: usize,
    cancelled: &AtomicBool,
) -> io::Result<(Option<i32>, Vec<u8>)> {
    // Files and not pipes, so that fq can seek, and neither side waits for the other.
    let (mut input, mut output) = (tempfile::tempfile()?, tempfile::tempfile()?);
    input.write_all(file)?;
    input.rewind()?;
    // The limit on processor time also ends an fq that outlives a killed runner.
    let script = format!(r#"ulimit -d {MEMORY_KIB}; ulimit -t {SECONDS}; exec fq "$@""#);
    let mut fq = Command::new("/bin/sh")
        .args(["-c", &script, "sh", "--raw-output", "--monochrome-output"])
        .args(["--argjson", "wanted", &serde_json::to_string(&wanted)?])
        .args(["--argjson", "limit", &limit.to_string()])
        .arg(include_str!("fields.jq"))
        .stdin(input)
        .stdout(output.try_clone()?)
        .stderr(Stdio::null())
        // Ctrl-C ends the search, whose result should still get names.
        .process_group(0)
        .spawn()?;
    let deadline = Instant::now() + Duration::from_secs(SECONDS);
    let status = loop {
        match fq.try_wait()? {
            Some(status) => break status,
            None if cancelled.load(Ordering::Relaxed) || Instant::now() > deadline => {
                fq.kill()?;
                break fq.wait()?;
            }
            None => thread::sleep(Duration::from_millis(3)),
        }
    };
    let mut printed = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut printed)?;
    Ok((status.code(), printed))
}

/// Whether `file` starts like a format that fq knows, so that its answer is worth waiting for.
pub fn looks_known(file: &[u8]) -> bool {
    #[rustfmt::skip]
    const MAGIC: &[(usize, &[u8])] = &[
        (0, b"\x89PNG"), (0, b"\xff\xd8\xff"), (0, b"GIF8"), (0, b"II*\0"), (0, b"MM\0*"),
        (0, b"RIFF"), (0, b"FORM"), (0, b"fLaC"), (0, b"OggS"), (0, b"ID3"), (0, b"MThd"),
        (0, b"\xff\xfb"), (0, b"\xff\xf3"), (0, b"\xff\xf1"), (0, b"\xff\xf9"), (0, b"G@"),
        (0, b"\x1a\x45\xdf\xa3"), (4, b"ftyp"), (4, b"styp"), (4, b"moov"),
        (0, b"\x7fELF"), (0, b"\0asm"), (0, b"\x1bLJ"), (1, b"\xfa\xed\xfe"), (0, b"\xca\xfe\xba\xbe"),
        (0, b"PK\x03\x04"), (0, b"\x1f\x8b"), (0, b"BZh"), (0, b"!<arch>"), (257, b"ustar"),
        (0, b"\xd4\xc3\xb2\xa1"), (0, b"\xa1\xb2"), (0, b"\x4d\x3c\xb2\xa1"), (0, b"\n\r\r\n"),
        (0, b"bplist"), (0, b"book"), (0, b"Obj\x01"), (0, b"TZif"), (0, b"\xf9\xbe\xb4\xd9"),
    ];
    let starts = |&(at, magic): &(usize, &[u8])| file.get(at..at + magic.len()) == Some(magic);
    MAGIC.iter().any(starts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_file_of_no_known_format_is_not_shown_to_fq() {
        let file = vec![0; MOST_BYTES_TO_GUESS + 1];
        let layout = decode(&file, None, 1, &AtomicBool::new(false));
        assert_eq!(layout.err(), Some(Unnamed::Unfamiliar));
    }
}
