//! Sums up what one case's runs showed.

use std::path::PathBuf;
use std::sync::OnceLock;

use unflip_core::reproduce::MOST_RUNS;
use unflip_core::signature::Crash;
use unflip_core::verification::{Verdict, Verification};
use unflip_session::report::words::{counted, number};
use unflip_target::util::sync::lock;

use super::bench::Tested;
use super::bypass::{LEAST_VARIATIONS, Varied};
use super::case::{Case, CrashSample, STILL};
use super::doubts::Doubts;
use super::owners::Owners;
use crate::TriageError;

pub struct CaseRuns<'a> {
    pub index: usize,
    owners: &'a Owners<'a>,
    files: Vec<(&'a CrashSample, Tested)>,
    pub varied: OnceLock<Varied>,
}

impl<'a> CaseRuns<'a> {
    pub fn new(
        index: usize,
        files: Vec<(&'a CrashSample, Tested)>,
        owners: &'a Owners<'a>,
    ) -> Self {
        Self {
            index,
            owners,
            files,
            varied: OnceLock::new(),
        }
    }

    /// Other values are worth trying once no file gives the crash.
    pub fn needs_other_values(&self) -> bool {
        self.crashes(true).is_empty()
    }

    pub fn conclude(&self, doubts: &Doubts, command: String) -> Result<Verification, TriageError> {
        let (case, none) = (self.case(), Varied::default());
        let varied = self.varied.get().unwrap_or(&none);
        let (same, other) = (self.crashes(true), self.crashes(false));
        let has_passed = self.files.iter().any(|it| matches!(it.1, Tested::Passed));
        let moved_on = (other.first()).map(|it| {
            format!(
                "{} {}.",
                self.share(other.len(), "now "),
                self.describe(it.1)
            )
        });
        let (verdict, mut reason) = if let Some((_, crash)) = same.first() {
            let share = self.share(same.len(), "still ");
            let reason = format!("{share} {}.", crash.signature.headline());
            match has_passed {
                true => (Verdict::PartlyFixed, reason),
                false => (Verdict::NotFixed, reason),
            }
        } else if let Some((_, crash)) = &varied.bypass {
            let crash = crash.signature.headline();
            let reason =
                format!("No file gives the crash any more, but a variation of them gives {crash}.");
            (Verdict::PartlyFixed, reason)
        } else if let Some(reason) = moved_on.clone() {
            (Verdict::OtherCrash, reason)
        } else if let Some((_, crash)) = &varied.akin {
            let crash = crash.signature.headline();
            let reason = format!(
                "No file crashes any more, but a variation of them gives {crash}, which may be the same mistake."
            );
            (Verdict::OtherCrash, reason)
        } else {
            let gap = self.gap().or_else(|| doubts.about(case));
            match gap.or_else(|| too_few(varied)) {
                Some(gap) if has_passed => {
                    (Verdict::Untested, format!("No run crashed, but {gap}."))
                }
                Some(gap) => (Verdict::Untested, format!("No file has passed: {gap}.")),
                None => (Verdict::Fixed, self.all_clear(varied)),
            }
        };
        if let Some(moved_on) = moved_on.filter(|_| verdict != Verdict::OtherCrash) {
            reason += &format!(" {moved_on}");
        }
        for (path, crash) in &varied.others {
            let headline = crash.signature.headline();
            reason += &format!(
                " A variation gives a crash that no bug has, {headline}: {}.",
                path.display()
            );
        }
        let mut still = Vec::from_iter(
            varied
                .bypass
                .iter()
                .chain(&varied.akin)
                .map(|it| it.0.clone()),
        );
        for (sample, _) in same.iter().chain(&other) {
            still.extend(self.paths(sample)?);
        }
        let mut seen = std::collections::HashSet::new();
        still.retain(|path| seen.insert(path.clone()));
        Ok(Verification {
            hash: case.hashes[0].clone(),
            hashes: case.hashes.clone(),
            crash: case.headline(),
            verdict,
            reason,
            still: still.iter().map(|it| it.to_string_lossy().into()).collect(),
            time: unflip_session::store::now(),
            command,
            ..Verification::default()
        })
    }

    fn case(&self) -> &'a Case {
        &self.owners.cases[self.index]
    }

    /// The files that give the bug's own crash, or else those that give another.
    fn crashes(&self, own: bool) -> Vec<(&CrashSample, &Crash)> {
        let crashes = self
            .files
            .iter()
            .filter_map(|(sample, tested)| match tested {
                Tested::Crashed(crash) => Some((*sample, &**crash)),
                _ => None,
            });
        crashes
            .filter(|it| self.owners.owns(self.index, it.1) == own)
            .collect()
    }

    /// Such as "2 of 5 files still give".
    fn share(&self, count: usize, adverb: &str) -> String {
        let ending = if count == 1 { "s" } else { "" };
        let all = counted(self.files.len() as u64, "file");
        format!("{} of {all} {adverb}give{ending}", number(count as u64))
    }

    fn describe(&self, crash: &Crash) -> String {
        match self.owners.of(crash).first() {
            Some(&owner) => format!(
                "{}, the crash of bug {}",
                crash.signature.headline(),
                self.owners.cases[owner].bug
            ),
            None => crash.signature.headline(),
        }
    }

    /// What kept some of the bug from being tested.
    fn gap(&self) -> Option<String> {
        let case = self.case();
        let of_file = |(sample, tested): &(&CrashSample, Tested)| {
            let name = sample
                .paths
                .first()
                .map_or("its result".into(), |it| it.display().to_string());
            match tested {
                Tested::NotRun(cause) => Some(format!("{name} could not be run: {cause}")),
                Tested::TimedOut(time) => Some(format!(
                    "{name} was still running after {:.1} s; it may hang now, or need a longer --timeout",
                    time.as_secs_f64()
                )),
                Tested::Ended(status @ 129..) => Some(format!(
                    "the program was killed by signal {} on {name}",
                    status - 128
                )),
                Tested::Ended(status) => Some(format!(
                    "{name} gave status {status}, which says that the program did not start or did not finish ({:.200})",
                    lock(&case.seen).last_line
                )),
                _ if sample.runs == MOST_RUNS => Some(format!(
                    "{name} crashed too rarely for {} to give the confidence asked",
                    counted(MOST_RUNS, "run")
                )),
                _ => None,
            }
        };
        let missing = format!(
            "{} of the bug could not be found unchanged",
            counted(case.missing as u64, "file")
        );
        (self.files.iter().find_map(of_file)).or((case.missing > 0).then_some(missing))
    }

    fn all_clear(&self, varied: &Varied) -> String {
        let (case, files) = (self.case(), counted(self.files.len() as u64, "file"));
        let runs: u64 = self.files.iter().map(|it| u64::from(it.0.runs)).sum();
        let flaky = if case.is_flaky {
            ", as the crash was flaky"
        } else {
            ""
        };
        let start = format!("{files} passed in {}{flaky}", counted(runs, "run"));
        if varied.tried == 0 {
            return format!("{start}. No variations were tried.");
        }
        let mut words = format!(
            "{start}, and none of {} variations of them gives the crash",
            number(varied.tried)
        );
        if varied.timed_out > 0 {
            words += &format!(", though {} ran out of time", number(varied.timed_out));
        }
        words + "."
    }

    /// A candidate that is in no file is saved, so that it can be named.
    fn paths(&self, sample: &CrashSample) -> Result<Vec<PathBuf>, TriageError> {
        match &sample.paths[..] {
            [] => (sample.read(None).iter())
                .map(|bytes| self.case().save(STILL, sample.name.as_ref(), bytes))
                .collect(),
            paths => Ok(paths.to_vec()),
        }
    }
}

/// Why the variations that were tried say too little.
fn too_few(varied: &Varied) -> Option<String> {
    let tried = counted(varied.tried, "variation");
    if varied.lacks_repair {
        Some("variations cannot be made without the --repair program; name it again".into())
    } else if varied.is_cut_short {
        Some(format!(
            "--max-time ran out after {tried}, and a verdict takes {LEAST_VARIATIONS}"
        ))
    } else {
        let late = number(varied.timed_out);
        (2 * varied.timed_out > varied.tried)
            .then(|| format!("{late} of {tried} ran out of time; try a longer --timeout"))
    }
}
