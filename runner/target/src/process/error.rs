//! Why a target could not be run.

use std::io;
use std::path::PathBuf;

use crate::util::disk::{RAISE_SIZE_LIMIT, lack_of_room};

/// A failure of unflip's own, or of its set-up. It never counts as a miss.
#[derive(Debug, thiserror::Error)]
pub enum ExecError {
    #[error("the run was cancelled")]
    Cancelled,

    #[error("no program was given; put it after `--`, as in `-- ./reader @@`")]
    NoProgram,

    #[error("the program {0:?} does not exist; check its path")]
    ProgramMissing(PathBuf),

    #[error(
        "the program {0:?} was not found on PATH; give its path, starting with ./ if it is here"
    )]
    ProgramNotOnPath(PathBuf),

    #[error(
        "the program {0:?} is not executable; name a program file, or allow it with `chmod +x`"
    )]
    NotExecutable(PathBuf),

    #[error(
        "the program {0:?} is on a file system that is mounted noexec; copy it to another, \
         or for the demo give a --state-dir on another"
    )]
    NoExec(PathBuf),

    #[error(
        "{0:?} is neither a Linux program nor a script; if it is a script, start it with a `#!` line"
    )]
    NotAProgram(PathBuf),

    #[error(
        "the script {script:?} needs the interpreter {interpreter:?}, which does not exist; install it or correct the `#!` line"
    )]
    InterpreterMissing {
        script: PathBuf,
        interpreter: PathBuf,
    },

    #[error("could not start {program:?}: {cause}; check that it runs by hand on this machine")]
    Spawn { program: PathBuf, cause: io::Error },

    #[error("cannot work in {path:?}: {cause}; give --cwd a folder that exists")]
    WorkingDirectory { path: PathBuf, cause: io::Error },

    #[error(
        "an argument or variable of the target contains a zero byte, which no program can receive"
    )]
    ZeroByte,

    #[error(
        "{0:?} is a libFuzzer harness, which would start fuzzing instead of reading standard input; add @@ after it"
    )]
    WouldFuzz(PathBuf),

    #[error("a pattern cannot be used: {0}")]
    Pattern(#[from] regex::Error),

    #[error("GDB was not found on PATH; install it, for example with `apt-get install gdb`")]
    NoGdb,

    #[error("GDB {found} is too old; put GDB {oldest} or later first on PATH")]
    OldGdb { found: u32, oldest: u32 },

    #[error(
        "gdb-multiarch was not found on PATH, and a crash under QEMU cannot be named without it; \
         install it, for example with `apt-get install gdb-multiarch`"
    )]
    NoMultiarchGdb,

    #[error("QEMU's GDB stub failed: {0}; check that the command runs by hand, and has no -g")]
    Stub(io::Error),

    #[error("GDB failed: {0}; check that `gdb --version` works and that memory is not short")]
    Gdb(String),

    #[error(
        "ptrace is denied, so neither unflip nor GDB can watch the target; in a container add \
         `--cap-add=SYS_PTRACE`, otherwise set kernel.yama.ptrace_scope to 0 or 1, and do not run \
         unflip itself under a debugger or `strace -f`"
    )]
    PtraceDenied,

    #[error(
        "could not watch the target: {0}; a set-user-ID or undumpable program can only be watched by root, and otherwise `--engine gdb` may work"
    )]
    Trace(io::Error),

    #[error("the tracer can only follow x86-64 code; use `--engine gdb`")]
    ForeignCode,

    #[error(
        "could not write the candidate to {path:?}: {cause}; {}",
        scratch_advice(cause)
    )]
    Scratch { path: PathBuf, cause: io::Error },

    #[error("{0:?} is in use by another run of unflip; wait for that to end")]
    InputPathBusy(PathBuf),

    #[error(
        "{0:?} exists but is not a regular file; give --input-path the file that the program reads"
    )]
    InputPathNotAFile(PathBuf),

    #[error(
        "an interrupted run left your own {path:?} saved as {saved:?}; move it back, or delete it"
    )]
    InputPathSaved { path: PathBuf, saved: PathBuf },

    #[error(
        "{0:?} was rebuilt or replaced while unflip was running it, so its crashes cannot be \
         compared with earlier ones; start again, with a new session or another -o"
    )]
    Rebuilt(PathBuf),

    #[error(
        "{program} differs from itself: on one file it {how}; --reference needs the same output and \
         status on every run, so leave out times, addresses and random numbers"
    )]
    DiffersFromItself { program: &'static str, how: String },

    #[error("cannot read the program {path:?}: {cause}; GDB needs to read it too")]
    Unreadable { path: PathBuf, cause: io::Error },

    #[error("{}", shortage(.0))]
    Resources(io::Error),
}

fn scratch_advice(cause: &io::Error) -> String {
    if cause.kind() == io::ErrorKind::FileTooLarge {
        return RAISE_SIZE_LIMIT.into();
    }
    let advice = lack_of_room(cause).unwrap_or("check that its folder is writable");
    format!("{advice}, or set TMPDIR to another folder")
}

fn shortage(cause: &io::Error) -> String {
    match lack_of_room(cause) {
        Some(advice) => format!("cannot write a temporary file for GDB: {cause}; {advice}"),
        None => format!("the system is short of threads or descriptors: {cause}; try fewer --jobs"),
    }
}
