//! What a crash is called, and the evidence behind the name.

mod report;
mod rules;
mod runtime;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use report::{SanitizerReport, is_double_free, panic_location, uncaught_exception};
pub use rules::{Cause, DEEP_STACK, Rules};
pub use runtime::{is_resumed_panic, is_rethrown_exception, is_runtime_module};

/// The identity of a crash: two crashes are the same when their hashes are equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Signature {
    /// Sixteen hex digits.
    pub hash: String,
    /// The signal, the sanitizer's error, or whatever else counts as the failure.
    pub kind: String,
    /// The hashed frames, innermost first, as people read them.
    pub frames: Vec<String>,
    /// The position in `frames` of the target's own code at fault, if that is not the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub culprit: Option<u32>,
    /// What else the hash covers, as people read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub detail: Option<String>,
}

impl Signature {
    /// The signature of a failure that has no stack, only a kind and perhaps some details.
    pub fn without_stack(kind: impl Into<String>, details: Vec<String>) -> Self {
        let kind = kind.into();
        let hash = hash(&kind, &details);
        Self {
            hash,
            kind,
            frames: details,
            culprit: None,
            detail: None,
        }
    }

    /// The frame to name the crash after.
    pub fn culprit_frame(&self) -> Option<&String> {
        self.frames.get(self.culprit.unwrap_or(0) as usize)
    }

    /// The same signature with one more `fact` in its hash, which people read as `words`.
    pub fn refined_by(mut self, fact: &str, words: &str) -> Self {
        self.hash = hash(fact, &[self.hash]);
        self.detail = Some(match self.detail {
            Some(earlier) => format!("{earlier}, {words}"),
            None => words.to_owned(),
        });
        self
    }

    /// The signature of a failure that began here and was passed on to end as `later`.
    pub fn followed_by(mut self, later: Self) -> Self {
        self.hash = hash(&later.kind, &[self.hash, later.hash]);
        self.kind = later.kind;
        self.frames
            .extend(later.frames.into_iter().map(|frame| frame + " (passed on)"));
        self
    }
}

fn hash(kind: &str, parts: &[String]) -> String {
    let mut digest = Sha256::new();
    for part in std::iter::once(kind).chain(parts.iter().map(String::as_str)) {
        digest.update((part.len() as u64).to_le_bytes());
        digest.update(part);
    }
    let digest = digest.finalize();
    let leading = digest[..8]
        .iter()
        .fold(0, |all, &byte| all << 8 | u64::from(byte));
    format!("{leading:016x}")
}

/// One line of GDB's backtrace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct Frame {
    pub function: Option<String>,
    /// The source file's full path, where GDB knows it.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The file name of the program or library that holds the code.
    pub module: Option<String>,
    /// The distance from the start of the module, in hex.
    pub offset: Option<String>,
    /// Whether the signature covers this frame.
    pub hashed: bool,
}

impl Frame {
    /// The function name of a frame whose address lies outside all code.
    pub const WILD: &str = "<wild>";
    /// The function name of a frame in code that the target generated while it ran.
    pub const JIT: &str = "<jit>";
    /// GDB's name for the frame between a signal handler and the code that it interrupted.
    pub const SIGNAL_TRAMPOLINE: &str = "<signal handler called>";

    /// The function's name without any parameter list.
    pub fn bare_function(&self) -> Option<&str> {
        let function = self.function.as_deref()?;
        let parameters = function.match_indices('(').find(|&(at, _)| {
            !function[at..].starts_with("(anonymous") && !function[..at].ends_with("operator")
        });
        Some(parameters.map_or(function, |(at, _)| &function[..at]))
    }

    /// The source file's name without its folder, which differs from one build to the next.
    pub fn file_name(&self) -> Option<&str> {
        self.file.as_deref()?.rsplit('/').next()
    }
}

/// A register at the moment of the crash, its value in hex.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Register {
    pub name: String,
    pub value: String,
}

/// All that is known about one crashing run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct Crash {
    pub signature: Signature,
    pub signal: Option<String>,
    pub fault_address: Option<String>,
    pub instruction: Option<String>,
    pub registers: Vec<Register>,
    pub backtrace: Vec<Frame>,
    pub sanitizer_report: Option<String>,
    /// The end of what the target printed.
    pub output: String,
}
