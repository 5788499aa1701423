//! What a result's survivors do on their way to the crash, and which lines may need fixing.

use serde::{Deserialize, Serialize};

use crate::Mask;

/// What many runs around the result, and experiments on the program, say about a crash.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Explanation {
    /// In the order of the run.
    pub trail: Vec<TrailStep>,
    /// The best lines of up to three functions, the likeliest function first.
    pub suspects: Vec<Suspect>,
    /// Whether the first suspect's function is more than a guess.
    #[serde(default)]
    pub sure: bool,
    /// Why there is no trail.
    pub failure: Option<String>,
    /// Why the evidence may be incomplete.
    pub caveats: Vec<String>,
    /// Whether another attempt would give no more than this one, since neither chance nor time
    /// caused its failure or its caveats.
    #[serde(default)]
    pub is_final: bool,
    pub seconds: f64,
}

/// A source line, or without debug information an instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Site {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub function: Option<String>,
    /// The file name of the program or library that holds the code.
    pub module: String,
    /// The distance from the start of the module, in hex, where there is no line.
    pub offset: Option<String>,
}

/// What a line does with a survivor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum StepRole {
    Reads,
    Computes,
    /// A check that both runs get through, with different values.
    Passes,
    /// The runs go different ways.
    Branches,
    /// Only the crashing run comes here.
    Enters,
    /// Only the clean run comes here.
    Skips,
    Sizes,
    Frees,
    Stores,
    Crashes,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TrailStep {
    #[serde(flatten)]
    pub site: Site,
    pub role: StepRole,
    /// The text of the line.
    pub source: Option<String>,
    /// The value in a passing run, and in the crashing one.
    pub clean: Option<String>,
    pub crashing: Option<String>,
    /// What happens here, as a sentence.
    pub detail: String,
    /// The survivors whose values reach this line, or decide its branch.
    pub changes: Mask,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Suspect {
    #[serde(flatten)]
    pub site: Site,
    pub role: StepRole,
    pub reason: String,
    /// Its position in the trail, from 0.
    pub step: u32,
}

impl Explanation {
    pub fn failed(why: impl ToString) -> Self {
        Self {
            failure: Some(why.to_string()),
            ..Self::default()
        }
    }

    /// Whether it makes sense for a list of `count` changes.
    pub fn fits(&self, count: u32) -> bool {
        self.trail.iter().all(|step| step.changes.fits(count))
            && (self.suspects.iter()).all(|it| (it.step as usize) < self.trail.len())
    }
}

impl Site {
    /// Such as `sheet.c:61`, or `reader+0x1a2b`.
    pub fn place(&self) -> String {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => {
                format!("{}:{line}", file.rsplit('/').next().unwrap_or(file))
            }
            _ => format!("{}+{}", self.module, self.offset.as_deref().unwrap_or("?")),
        }
    }
}

impl std::fmt::Display for Site {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.function {
            Some(function) => write!(out, "{function} at {}", self.place()),
            None => out.write_str(&self.place()),
        }
    }
}

impl StepRole {
    pub fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl TrailStep {
    /// Such as `64 -> 16448`, with a dash for a run that has no value here.
    pub fn values(&self) -> Option<String> {
        let (clean, crashing) = (self.clean.as_deref(), self.crashing.as_deref());
        if clean == crashing {
            return crashing.map(|value| format!("{value} in both"));
        }
        Some(format!(
            "{} -> {}",
            clean.unwrap_or("-"),
            crashing.unwrap_or("-")
        ))
    }
}
