//! What a result's survivors do on their way to the crash, and which lines may need fixing.

use serde::{Deserialize, Serialize};

use crate::Mask;
use crate::bisection::Bisection;

const MOST_SUSPECTS: usize = 5;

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
    /// The commit that brought the bug in changed it, or the lines next to it.
    Changed,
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

/// A line that a bisection or a reference build points to. That is better evidence than any other.
#[derive(Clone, Debug)]
pub struct Lead {
    pub site: Site,
    pub role: StepRole,
    pub reason: String,
    /// The text of the line.
    pub source: Option<String>,
    /// Whether its function is more than a guess.
    pub is_sure: bool,
    /// The lowest is the likeliest. Several may share one.
    pub rank: usize,
}

impl Explanation {
    /// The `stored` one, if any, with the lines that the `bisections` have found as its first suspects.
    pub fn after(stored: Option<&Self>, bisections: &[Bisection]) -> Option<Self> {
        let leads = Vec::from_iter(bisections.iter().flat_map(Bisection::leads));
        let explanation = stored
            .cloned()
            .or((!leads.is_empty()).then(Self::default))?;
        Some(explanation.led_by(&leads))
    }

    /// Makes the `leads` the first suspects. Those that the trail lacks go at its start.
    pub fn led_by(mut self, leads: &[Lead]) -> Self {
        let is_same = |one: &Site, other: &Site| one.place() == other.place();
        // Among the leads that are equally good, the other evidence decides.
        let mut leads = Vec::from_iter(leads);
        let rank = |lead: &Lead| {
            self.suspects
                .iter()
                .position(|it| is_same(&it.site, &lead.site))
        };
        leads.sort_by_key(|it| (it.rank, rank(it).unwrap_or(usize::MAX)));
        if let Some(lead) = leads.first() {
            let agrees =
                (self.suspects.first()).is_some_and(|it| it.site.function == lead.site.function);
            self.sure = lead.is_sure || self.sure && agrees;
        }
        for lead in leads.iter().take(MOST_SUSPECTS).rev() {
            let known = self
                .trail
                .iter()
                .position(|it| is_same(&it.site, &lead.site));
            if known.is_none() {
                self.suspects.iter_mut().for_each(|it| it.step += 1);
                let step = TrailStep {
                    site: lead.site.clone(),
                    role: lead.role,
                    source: lead.source.clone(),
                    clean: None,
                    crashing: None,
                    detail: lead.reason.clone(),
                    changes: Mask::default(),
                };
                self.trail.insert(0, step);
            }
            let earlier = self
                .suspects
                .extract_if(.., |it| is_same(&it.site, &lead.site))
                .last();
            let suspect = Suspect {
                site: lead.site.clone(),
                role: lead.role,
                reason: lead.reason.clone()
                    + &earlier.map_or(String::new(), |it| format!(" {}", it.reason)),
                step: known.unwrap_or(0) as u32,
            };
            self.suspects.insert(0, suspect);
            let failure = self.failure.take();
            (self.caveats)
                .extend(failure.map(|why| format!("There is no other evidence, since {why}.")));
        }
        self.suspects.truncate(MOST_SUSPECTS);
        self
    }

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

#[cfg(test)]
mod tests {
    use super::*;

    fn lead(line: u32, rank: usize) -> Lead {
        Lead {
            site: Site {
                file: Some("a.c".into()),
                line: Some(line),
                ..Site::default()
            },
            role: StepRole::Changed,
            reason: format!("Line {line}."),
            source: None,
            is_sure: false,
            rank,
        }
    }

    #[test]
    fn leads_come_first_and_the_other_evidence_breaks_their_ties() {
        let earlier = Explanation::failed("why").led_by(&[lead(7, 0), lead(2, 1), lead(4, 2)]);
        let led = earlier.led_by(&[lead(1, 0), lead(2, 0), lead(4, 1)]);
        let lines = Vec::from_iter(led.suspects.iter().filter_map(|it| it.site.line));
        assert_eq!(
            (lines, led.trail.len(), led.failure),
            (vec![2, 1, 4, 7], 4, None)
        );
        assert!(
            led.suspects
                .iter()
                .all(|it| led.trail[it.step as usize].site == it.site)
        );
    }
}
