//! Why two files cannot be compared.

use std::io;
use std::path::PathBuf;

use unflip_core::changes::{MAX_EDITS, MAX_LENGTH};

/// Each message names the file, the cause and the next step.
#[derive(Debug, thiserror::Error)]
pub enum PairError {
    #[error("cannot read the {role} {path:?}: {cause}; check the path and its permissions")]
    Unreadable {
        role: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("the crash file {0:?} is a folder; name one file in it, or run `unflip triage` on it")]
    CrashIsFolder(PathBuf),
    #[error("the {role} {path:?} is not a regular file; save its contents to one, and name that")]
    NotAFile { role: &'static str, path: PathBuf },
    #[error(
        "the crash file {0:?} is empty, so there is nothing to minimize; check that it was copied whole"
    )]
    EmptyCrash(PathBuf),
    #[error("the seed {0:?} is empty; to shrink the crash file, leave out --seed")]
    EmptySeed(PathBuf),
    #[error(
        "the {role} {path:?} has {size} bytes, and the limit is {} GiB; \
         cut the file down by other means first", MAX_LENGTH >> 30
    )]
    TooLarge {
        role: &'static str,
        path: PathBuf,
        size: u64,
    },
    #[error(
        "{0:?} unpacks to more than the limit of {limit} GiB; \
         use --no-unpack to compare the files as they are", limit = MAX_LENGTH >> 30
    )]
    UnpacksTooLarge(PathBuf),
    #[error(
        "there is not enough memory to hold {0:?}; unflip needs about three times its size, unpacked"
    )]
    NoMemory(PathBuf),
    #[error(
        "the seed {seed:?} and the crash file {crash:?} are identical, so there is nothing to \
         revert; name the file that the fuzzer started from, or leave out --seed"
    )]
    Identical { seed: PathBuf, crash: PathBuf },
    #[error("the crash file {0:?} is blank already; try --toward empty, or another fill byte")]
    AlreadyBlank(PathBuf),
    #[error(
        "the crash file {0:?} has more than the limit of {limit} million changes; \
         use a closer seed, a coarser --unit, or --toward empty", limit = MAX_EDITS / 1_000_000
    )]
    TooManyChanges(PathBuf),
    #[error(
        "the seed folder {0:?} has no readable file that differs from the crash file; \
         name another folder, or leave out --seed"
    )]
    NoSeeds(PathBuf),
    #[error(
        "every file of {folder:?} that was tried as the seed ({tried} in all, the nearest to the \
         crash file) gives the same crash or hangs; name a seed that the program survives, or leave out --seed"
    )]
    NoHarmlessSeed { folder: PathBuf, tried: usize },
    #[error("stopped before a seed had been chosen, so there is no result yet")]
    Stopped,
    #[error("{0}")]
    Rebuild(io::Error),
    #[error(
        "the crash file does not give the same crash once the --repair program has mended it; \
         if the crash needs a wrong checksum or length, leave out --repair"
    )]
    RepairLosesCrash,
    #[error(transparent)]
    Probe(Box<dyn std::error::Error + Send + Sync>),
    #[error(
        "cannot write {path:?}: {cause}; {}",
        unflip_target::util::disk::advice(cause)
    )]
    Store { path: PathBuf, cause: io::Error },
    #[error("the session's file {path:?} is damaged: {cause}; start a new session")]
    Damaged { path: PathBuf, cause: String },
}
