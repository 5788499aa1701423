//! The lines of a ledger. Every later release must read them: add fields, with defaults, and
//! change none.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use unflip_bug::Sighting;
use unflip_core::StopReason;
use unflip_core::class::CrashClass;
use unflip_core::explanation::Explanation;
use unflip_core::search::Rate;
use unflip_core::signature::{Crash, Frame, RulesVersion, Signature};
use unflip_core::verification::Checker;
use unflip_session::drive::CrashLine;
use unflip_session::explain::Repairs;
use unflip_target::exec::FuzzerSettings;

use super::Shard;
use super::baseline::EarlierBug;

pub const FORMAT: u32 = 3;

/// The first line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LedgerHeader {
    pub format: u32,
    /// For people to read. It is never run.
    pub command: String,
    pub program_digest: String,
    /// The program's arguments, and the options that bear on signatures.
    pub setup: Vec<String>,
    pub shard: Option<Shard>,
    #[serde(default = "RulesVersion::first")]
    pub rules: RulesVersion,
}

/// Any later line. One about the same file, content or session replaces the one before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum LedgerRecord {
    /// There is work to do.
    Began,
    /// All of it is done.
    Finished,
    /// The target is run so from here on. It comes before any crash, so all verdicts start afresh.
    Settings(FuzzerSettings),
    Sequence(Box<Sequence>),
    File(Entry),
    /// The file has moved, or was skipped and is no longer there.
    Gone {
        #[serde(with = "any_path")]
        path: PathBuf,
    },
    /// What the target does on the content with this SHA-256.
    Judged {
        digest: String,
        verdict: Verdict,
    },
    /// Its verdict is withdrawn.
    Doubted {
        digest: String,
    },
    Crash(Stack),
    /// Every verdict so far is outdated, and these rules sign from here on.
    Rules {
        rules: RulesVersion,
    },
    /// Older rules gave this content's verdict, in a folder that was merged into this one.
    Outdated {
        digest: String,
    },
    /// Release 0.2.0 wrote these lines. Nothing is done with them.
    Former {},
    /// The file with this id gives a bug its id. Of several in one bug, the first recorded does.
    Bug {
        id: String,
    },
    /// A bug of the baseline, with what each of its files does on this build.
    Inherited(EarlierBug),
    /// Before format 3: no file here gives this crash, but files of the baseline still do.
    Carried {
        hash: String,
    },
    Attempt(Box<Attempt>),
    Explained(Box<Example>),
    /// For each of these explained contents, which of its repairs stop this content's crash.
    Tried {
        digest: String,
        stops: BTreeMap<String, Vec<bool>>,
    },
    /// Format 2 grouped files by their survivors, which no longer counts as evidence.
    Placed {},
}

/// The inputs that a fuzzer recorded before a content that does not crash by itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sequence {
    pub digest: String,
    /// In order; the last has that content.
    pub files: Vec<String>,
    /// Replays them. It is for people to read.
    pub command: String,
    /// The crash that replaying them gave, if any.
    pub stack: Option<Stack>,
}

/// A file that was minimized and explained.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Example {
    pub digest: String,
    pub hash: String,
    /// The name of its folder in `sessions`, unless it could not be explained.
    pub session: Option<String>,
    /// `None` in format 2, which had no experiments.
    #[serde(default)]
    pub repairs: Option<Repairs>,
    pub explanation: Explanation,
    #[serde(default)]
    pub class: Option<CrashClass>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub size: u64,
    /// In seconds and nanoseconds. With `size`, it tells whether the file must be read again.
    pub modified: (i64, i64),
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Digest(String),
    /// Why it was not run.
    Skipped(String),
}

impl Entry {
    pub fn digest(&self) -> Option<&str> {
        match &self.content {
            Content::Digest(digest) => Some(digest),
            Content::Skipped(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Verdict {
    Crashed { hash: String, rate: Rate },
    Exited { code: i32, runs: u32 },
    TimedOut { seconds: f64 },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stack {
    pub signature: Signature,
    /// Those that the signature covers.
    pub frames: Vec<Frame>,
    /// The worst that any file with this signature has shown.
    #[serde(default)]
    pub class: Option<CrashClass>,
    /// The source line of the frame at fault, if that was at hand.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<CrashLine>,
    /// The sanitizers in the build, where they are known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkers: Option<Vec<String>>,
    /// For a baseline's crash, whether older rules signed it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_outdated: bool,
    /// The checker that saw the crash, where its messages name one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checker: Option<Checker>,
}

impl Stack {
    pub fn of(crash: &Crash) -> Self {
        Self {
            signature: crash.signature.clone(),
            checker: Checker::of(&crash.signature.kind, &crash.output),
            frames: (crash.backtrace.iter().filter(|it| it.hashed).cloned()).collect(),
            class: Some(unflip_core::class::of(crash, None)),
            ..Self::default()
        }
    }

    /// Adds what helps to know the crash again on a later build than `program`.
    pub fn in_build(self, program: &Path, checkers: Option<&[String]>) -> Self {
        Self {
            line: self.culprit().and_then(|it| CrashLine::of(it, program)),
            checkers: checkers.map(Into::into),
            ..self
        }
    }

    /// The frame at fault.
    pub fn culprit(&self) -> Option<&Frame> {
        self.frames
            .get(self.signature.culprit.unwrap_or(0) as usize)
    }

    pub fn sighting(&self) -> Sighting {
        let mut sighting = Sighting::of(&self.signature);
        sighting.line = self.line.as_ref().map(|it| it.digest.clone());
        (sighting.checkers, sighting.is_outdated) = (self.checkers.clone(), self.is_outdated);
        sighting
    }

    /// Whether the lines of all the `earlier` crashes are still in `program`, and this one is on another.
    pub fn is_elsewhere(&self, earlier: &[Self], program: &Path) -> bool {
        let is_elsewhere = |it: &Self| {
            (it.line.as_ref().zip(self.culprit()))
                .is_some_and(|(line, frame)| line.is_elsewhere(frame, program))
        };
        earlier.iter().all(is_elsewhere)
    }
}

/// The minimization of one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// The name of its folder in `sessions`.
    pub session: String,
    pub hash: String,
    #[serde(with = "any_path")]
    pub file: PathBuf,
    pub digest: String,
    pub seed: Seed,
    pub state: AttemptState,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttemptState {
    Started,
    Failed(String),
    Ended(Minimized),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seed {
    pub source: SeedSource,
    #[serde(with = "any_path::optional")]
    pub path: Option<PathBuf>,
    /// How many folders of seeds and logs the user had given to find it by.
    #[serde(default)]
    pub leads: usize,
    /// The name of the fuzzer's first seed that the crash file descends from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub original: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SeedSource {
    /// The file that the fuzzer says it mutated.
    Parent,
    /// Further up that line.
    Ancestor,
    Nearest,
    None,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Minimized {
    pub start_bits: u64,
    pub bits: u64,
    pub stop_reason: Option<StopReason>,
    /// Every hash that the file gave.
    pub hashes: Vec<String>,
    pub rate: Option<Rate>,
    /// `None` if a result as small was known already, and this one was not kept.
    pub kept: Option<Kept>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kept {
    /// Of the minimized file, in the bucket's folder.
    pub name: String,
    pub answer: String,
    /// The fields that hold survivors, or without names their lines or bytes.
    pub places: Vec<String>,
    #[serde(default)]
    pub class: Option<CrashClass>,
}

impl Attempt {
    pub fn minimized(&self) -> Option<&Minimized> {
        match &self.state {
            AttemptState::Ended(minimized) => Some(minimized),
            _ => None,
        }
    }

    /// `--max-time` or `--max-runs`, if one of them cut it short.
    pub fn limit_reached(&self) -> Option<StopReason> {
        let reason = self.minimized()?.stop_reason;
        reason.filter(|it| matches!(it, StopReason::MaxTime | StopReason::MaxRuns))
    }

    /// Whether a triage with the same limits has nothing to add to it.
    pub fn is_over(&self) -> bool {
        match &self.state {
            AttemptState::Started => false,
            AttemptState::Failed(_) => true,
            AttemptState::Ended(it) => it.stop_reason != Some(StopReason::Interrupted),
        }
    }

    /// Lower is better. A result against a seed names a cause, so it beats any without one.
    pub fn rank(&self) -> Option<(bool, u64)> {
        Some(self.rank_with(self.minimized()?.bits))
    }

    pub fn rank_with(&self, bits: u64) -> (bool, u64) {
        (self.seed.source == SeedSource::None, bits)
    }
}

impl LedgerRecord {
    /// Whether the names that become paths stay inside the folder, whoever wrote the ledger.
    pub fn is_sound(&self) -> bool {
        let is_plain =
            |name: &String| name.starts_with(char::is_alphanumeric) && !name.contains('/');
        let attempt = match self {
            Self::Attempt(attempt) => attempt,
            Self::Explained(example) => return example.session.iter().all(is_plain),
            Self::Inherited(bug) => return bug.is_sound(),
            _ => return true,
        };
        let kept = attempt.minimized().and_then(|it| it.kept.as_ref());
        let mut names = [&attempt.session, &attempt.hash]
            .into_iter()
            .chain(kept.map(|it| &it.name));
        names.all(is_plain)
    }
}

/// A path as text, or as a list of bytes where it is not UTF-8.
pub(crate) mod any_path {
    use std::ffi::OsString;
    use std::os::unix::ffi::OsStringExt;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serializer};

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Text(String),
        Bytes(Vec<u8>),
    }

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) => serializer.serialize_str(text),
            None => serializer.collect_seq(path.as_os_str().as_encoded_bytes()),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Ok(match Stored::deserialize(deserializer)? {
            Stored::Text(text) => text.into(),
            Stored::Bytes(bytes) => OsString::from_vec(bytes).into(),
        })
    }

    pub mod optional {
        use serde::Serialize;

        use super::*;

        #[derive(Serialize, Deserialize)]
        struct Present(#[serde(with = "super")] PathBuf);

        pub fn serialize<S: Serializer>(
            path: &Option<PathBuf>,
            serializer: S,
        ) -> Result<S::Ok, S::Error> {
            path.clone().map(Present).serialize(serializer)
        }

        pub fn deserialize<'de, D: Deserializer<'de>>(
            deserializer: D,
        ) -> Result<Option<PathBuf>, D::Error> {
            Ok(Option::<Present>::deserialize(deserializer)?.map(|path| path.0))
        }
    }
}
