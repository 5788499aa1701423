//! Signatures that hold nothing of the target's own code, and so may stand for several bugs.

use super::runtime::is_library;
use super::{Crash, Frame, HANG, OUT_OF_MEMORY};

const INTERPRETERS: [&str; 11] = [
    "python",
    "libpython",
    "node",
    "libnode",
    "java",
    "libjvm",
    "ruby",
    "libruby",
    "perl",
    "bash",
    "dash",
];

const BY_OUTPUT: &str = "use --fail-on-output with a line that only this failure prints";

impl Crash {
    /// Whether it is no crash, but a run that ends or prints otherwise than the reference's.
    pub fn is_wrong_answer(&self) -> bool {
        (self.disagreement.as_ref()).is_some_and(|it| it.status.is_some())
    }

    /// What would put the target's own code in the signature, if none of it is there.
    pub fn advice(&self) -> Option<&'static str> {
        let kind = self.signature.kind.as_str();
        let hashed: Vec<_> = self.backtrace.iter().filter(|frame| frame.hashed).collect();
        let is_named = |frame: &&Frame, name| frame.function.as_deref() == Some(name);
        // An interpreter that was built with its sources may be what is being fuzzed.
        let is_interpreter = |frame: &&Frame| {
            let module = frame.module.as_deref().unwrap_or_default();
            let stem = module
                .split(|c: char| c == '.' || c.is_ascii_digit())
                .next();
            INTERPRETERS.contains(&stem.unwrap_or_default())
                && (frame.file.is_none() || [HANG, OUT_OF_MEMORY].contains(&kind))
        };
        let is_emulator = |frame: &&Frame| {
            frame
                .module
                .as_ref()
                .is_some_and(|it| it.starts_with("qemu-"))
        };
        let is_own = |it: &&Frame| {
            let is_nowhere = is_named(it, Frame::WILD) || is_named(it, Frame::JIT);
            !(is_library(it) || is_interpreter(it) || is_emulator(it) || is_nowhere)
        };
        // The user has said what the failure is, or the message of a panic says where it is.
        let is_defined = ["interesting", "output matches ", "panic"]
            .iter()
            .any(|it| kind.starts_with(it))
            || self.is_wrong_answer();
        Some(match kind {
            _ if is_defined && hashed.is_empty() || hashed.iter().any(is_own) => return None,
            _ if hashed.iter().any(|it| is_named(it, Frame::WILD)) => {
                "build with -fsanitize=address or -fstack-protector-all, which stop the run before its stack is lost"
            }
            _ if hashed.iter().any(is_emulator) && kind != HANG => {
                "name the emulator itself after `--`, with no wrapper, and install gdb-multiarch"
            }
            _ if kind.starts_with("uncaught java.") && hashed.is_empty() => {
                "run Java with -XX:-OmitStackTraceInFastThrow"
            }
            HANG => {
                "have the program end itself after a time, by an exception or an abort, in place of --fail-on-hang"
            }
            _ if hashed.is_empty() || hashed.iter().any(is_interpreter) => BY_OUTPUT,
            _ if kind.starts_with("uncaught") => BY_OUTPUT,
            _ => "build with -g -fsanitize=address, or raise --frames",
        })
    }
}
