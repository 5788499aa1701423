//! A session explained. `minimize --json` prints it, and the page and every export show it.

use serde::{Deserialize, Serialize};

use crate::bisection::Bisection;
use crate::changes::Difference;
use crate::class::CrashClass;
use crate::explanation::Explanation;
use crate::search::{Outcome, Rate};
use crate::session::{Note, Reliable, Status};
use crate::signature::{Crash, Signature};
use crate::verification::Verification;
use crate::{Mask, Settings, StopReason};

/// What is known of a session at one moment, which may be in the middle of a search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Report {
    /// How many changes of how many, in which fields, which crash, and how sure.
    pub answer: String,
    /// The session's id.
    pub session: String,
    pub name: String,
    pub status: Status,
    /// Only for a session of a triage.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub bug: Option<BugSummary>,
    pub command: String,
    pub seed_name: Option<String>,
    pub crash_name: String,

    /// Whether the search ran to its own end and its result was confirmed.
    pub finished: bool,
    pub stop_reason: Option<StopReason>,
    /// Why there is no result.
    pub failure: Option<String>,
    /// Every execution of the target, checks included.
    pub runs: u32,
    pub seconds: f64,

    /// What one change is: "bit", "byte", "line" or "change".
    pub unit: String,
    pub start_changes: u32,
    pub changes: u32,
    /// An inserted, deleted or replaced byte counts as eight.
    #[cfg_attr(test, ts(type = "number"))]
    pub start_bits: u64,
    #[cfg_attr(test, ts(type = "number"))]
    pub bits: u64,

    /// In file order.
    pub survivors: Vec<Survivor>,
    /// With no seed: the result as a whole, and then each member or stream that it holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, ts(as = "Option<Vec<WholeFile>>", optional))]
    pub whole: Vec<WholeFile>,
    /// How many surviving changes a capped `survivors` leaves out.
    pub unlisted: u32,
    /// With no seed: how many of `changes` are bytes that must be there, but whose values do not
    /// matter. They are not among the survivors.
    #[serde(default)]
    pub placeholders: u32,
    /// How many of `changes` are bytes of derived fields. They are not among the survivors either.
    #[serde(default)]
    pub derived: u32,
    /// The derived fields of the result, but for those that have the seed's value. It is capped.
    #[serde(default)]
    pub recomputed: Vec<Recomputed>,
    /// Whether each candidate has derived fields recomputed, or passes through `--repair`.
    #[serde(default)]
    pub recomputes: bool,
    /// The seed's format, as fq calls it.
    pub format: Option<String>,
    /// Why the survivors have no field names, if they have none.
    pub names_missing: Option<String>,

    /// `None` until the crash file has been run.
    pub signature: Option<Signature>,
    /// Every hash that counts as this crash; several where one file alternates between stacks.
    pub hashes: Vec<String>,
    pub crash: Option<Crash>,
    #[serde(default)]
    pub class: Option<CrashClass>,
    /// What would put the target's own code in the signature, if it has none.
    pub signature_advice: Option<String>,
    /// A shell command that gives the crash under GDB.
    pub reproduce: Option<String>,
    /// The name under which `reproduce` looks for the result in the current folder, if it does.
    #[serde(default)]
    pub reproduce_file: Option<String>,
    /// How often the crash file gave the crash.
    pub rate_before: Option<Rate>,
    /// How often the result gave it.
    pub rate_after: Option<Rate>,
    pub reliable: Option<Reliable>,
    /// Other sets of changes that give the same crash, smallest first.
    pub causes: Vec<Cause>,
    /// Smallest first.
    pub other_crashes: Vec<OtherCrash>,
    /// The trail and the suspects, once they have been looked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub explanation: Option<Explanation>,
    /// The latest verdict of `unflip verify`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub verification: Option<Verification>,
    /// What `unflip bisect` found: where the bug came in, and where it was fixed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, ts(as = "Option<Vec<Bisection>>", optional))]
    pub bisections: Vec<Bisection>,

    pub settings: Option<Settings>,
    pub notices: Vec<String>,
    pub notes: Vec<Note>,
}

impl Report {
    /// `changes`, without the placeholders and the bytes of recomputed fields.
    pub fn changes_that_matter(&self) -> u32 {
        self.changes
            .saturating_sub(self.placeholders + self.derived)
    }
}

/// The bug that a session's crash file belongs to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct BugSummary {
    pub id: String,
    /// The hash and the crash of each bucket that it has files in.
    pub buckets: Vec<(String, String)>,
}

/// The result, or one of its members, as people would read it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct WholeFile {
    pub member: Option<String>,
    pub length: u32,
    pub is_text: bool,
    /// In file order, from its start. Those of a long file end before it does.
    pub runs: Vec<ByteRun>,
}

/// Neighbouring bytes of a result that play one part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ByteRun {
    pub role: ByteRole,
    pub length: u32,
    /// The characters of a text, and otherwise hex. `None` for a long run that is no survivor.
    pub shown: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum ByteRole {
    Survivor,
    Placeholder,
    Derived,
}

/// A change that the result keeps, and what it means.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Survivor {
    #[serde(flatten)]
    pub difference: Difference,
    pub field: Option<Field>,
    /// Its line and column, if the file is text.
    pub text: Option<TextPlace>,
    /// What it is part of, if that is a derived field that the crash needs to be wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub wrong: Option<String>,
    /// What happens when it alone is reverted; `None` if that was not tried.
    pub without: Option<Outcome>,
}

/// A checksum, length, count, offset, padding or compressed stream that follows from other bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Recomputed {
    /// Such as "length" or "CRC-32".
    pub name: String,
    pub member: Option<String>,
    /// In the seed, or without one in the crash file; from the start of `member` where there is one.
    #[serde(default)]
    pub offset: u32,
    /// The same in the result.
    pub result_offset: u32,
    pub length: u32,
    pub column: u32,
}

/// The field of the seed that a change lies in. Neighbours in one field have equal `Field`s.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Field {
    /// Its path as fq writes it, such as `.chunks[0].width`.
    pub name: String,
    /// The bytes that it touches, in the seed or its member.
    pub offset: u32,
    pub length: u32,
    /// Its value in the seed and in the result; `None` for a long run of raw bytes.
    pub before: Option<String>,
    pub after: Option<String>,
}

/// Where a change lies in a text file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TextPlace {
    /// In the seed, from 1.
    pub line: u32,
    /// In characters, from 1.
    pub column: u32,
    /// The line in the seed and in the result. A long one is cut around the change, with `…`.
    pub before: String,
    pub after: String,
    /// If the line has other survivors too, the line with only this one applied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub alone: Option<String>,
}

/// Another set of changes that gives the same crash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Cause {
    pub mask: Mask,
    #[cfg_attr(test, ts(type = "number"))]
    pub bits: u64,
    pub survivors: Vec<Survivor>,
    pub unlisted: u32,
}

/// A different crash that some candidate gave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct OtherCrash {
    pub signature: Signature,
    /// The size of the smallest candidate seen to give it, which was not minimized.
    pub changes: u32,
    #[cfg_attr(test, ts(type = "number"))]
    pub bits: u64,
}

impl Signature {
    /// The crash's kind and its top frame, as reports and lists show it.
    pub fn headline(&self) -> String {
        match self.culprit_frame() {
            Some(frame) => format!("{} in {frame}", self.kind),
            None => self.kind.clone(),
        }
    }
}
