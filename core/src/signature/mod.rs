//! Crash signatures, and the parsers of the reports that they are made from.

mod advice;
mod callers;
mod colours;
mod disagreement;
mod libfuzzer;
mod messages;
mod printed_stack;
mod recursion;
mod rules;
mod runtime;
mod samples;
mod sanitizer;
#[cfg(test)]
mod tests;
mod trace;
mod valgrind;

pub use callers::ENTRY_POINTS;
pub use colours::without_colours;
pub use disagreement::{Disagreement, ProgramAnswer};
pub use libfuzzer::{LibFuzzerError, LibFuzzerReport};
pub use messages::{
    MessagePlace, heap_complaint, is_double_free, panic_location, uncaught_exception,
};
pub use printed_stack::PrintedFrame;
pub use rules::{DEEP_STACK, DEFAULT_FRAMES, Rules, StopCause};
pub use runtime::{is_resumed_panic, is_rethrown_exception, is_runtime, is_runtime_module};
pub use samples::shared_frames;
pub use sanitizer::{SanitizerReport, exceeds_rss_limit, leaks, split_survivable};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
pub use trace::{Exception, RuntimeTrace};
pub use valgrind::ValgrindReport;

pub const HANG: &str = "hang";
pub const MEMORY_LEAK: &str = "memory-leak";
pub const OUT_OF_MEMORY: &str = "out-of-memory";
/// Appended to a frame that did not begin the failure, but caught it and raised it again.
pub const PASSED_ON: &str = " (passed on)";

/// The detail of a signature that covers more callers than usual.
pub const WITH_CALLERS: &str = "with its callers";

/// Which rules signed a hash. Only the latest can sign, so older work is signed again when it goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RulesVersion(pub u32);

impl RulesVersion {
    pub const LATEST: Self = Self(3);

    /// The version of work that was stored before the rules had a version.
    pub fn first() -> Self {
        Self(1)
    }

    /// Whether a signature of these rules can be compared with today's by its kind and functions,
    /// even where its hash has changed.
    pub fn is_comparable(self) -> bool {
        self > Self::first()
    }
}

impl Default for RulesVersion {
    fn default() -> Self {
        Self::LATEST
    }
}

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
            .extend(later.frames.into_iter().map(|frame| frame + PASSED_ON));
        self
    }

    /// The signature of a failure that takes this stack and `other`'s, which is listed with `role`.
    pub fn together_with(mut self, other: Self, role: &str) -> Self {
        self.frames.extend(
            other
                .culprit_frame()
                .map(|frame| format!("{frame} ({role})")),
        );
        self.hash = hash(role, &[self.hash, other.hash]);
        self
    }

    /// Whether older rules may have signed this same crash with the frames `older`, when no file is
    /// left to run. Rules have only ever added to the target's own frames, so the first must be here.
    pub fn may_have_been(&self, older: &[String]) -> bool {
        fn function(label: &str) -> Option<&str> {
            let label = label
                .strip_suffix(')')
                .and_then(|it| it.rsplit_once(" ("))
                .map_or(label, |it| it.0);
            let (function, place) = label.rsplit_once(' ')?;
            place
                .rsplit_once(':')?
                .1
                .parse::<u32>()
                .ok()
                .map(|_| function)
        }
        let first = older.iter().find_map(|it| function(it));
        first.is_none() || self.frames.iter().any(|it| function(it) == first)
    }

    /// The frame that raised the failure again, if one did.
    pub fn passed_on_by(&self) -> Option<&str> {
        self.frames.iter().find_map(|it| it.strip_suffix(PASSED_ON))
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
    /// The module of a frame in a managed language's standard library, or in a fuzzer's harness.
    pub const STANDARD_LIBRARY: &str = "<standard library>";
    /// GDB's name for the frame between a signal handler and the code that it interrupted.
    pub const SIGNAL_TRAMPOLINE: &str = "<signal handler called>";

    /// The function's name without any parameter list.
    pub fn bare_function(&self) -> Option<&str> {
        let function = self.function.as_deref()?;
        let parameters = function.match_indices('(').find(|&(at, _)| {
            // Go names a method `package.(*Type).method`.
            let is_in_name = function[..at].ends_with("operator") || function[..at].ends_with('.');
            // A template's argument may be a cast or a function's type, as in `Reader<(char)44>::next`.
            let path = function[..at]
                .split("::operator")
                .next()
                .unwrap_or_default();
            let closed = path.matches('>').count() - path.matches("->").count();
            let is_in_template =
                path.matches('<').count() > closed && !path.starts_with("operator");
            !function[at..].starts_with("(anonymous") && !is_in_name && !is_in_template
        });
        Some(parameters.map_or(function, |(at, _)| &function[..at]))
    }

    /// Whether the runtime made up its name, such as `<lambda>`.
    pub fn is_anonymous(&self) -> bool {
        (self.function.as_ref()).is_some_and(|it| it.starts_with('<') && it.ends_with('>'))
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
    /// Whether the fault lay just past the end of the stack.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(test, ts(as = "Option<bool>", optional))]
    pub stack_exhausted: bool,
    pub instruction: Option<String>,
    pub registers: Vec<Register>,
    pub backtrace: Vec<Frame>,
    pub sanitizer_report: Option<String>,
    /// The end of what the target printed.
    pub output: String,
    /// How the run differs from that of the `--reference` build.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub disagreement: Option<Disagreement>,
}
