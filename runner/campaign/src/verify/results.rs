//! The verdicts as they are printed and stored. `docs/verify.md` lists the fields.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Serialize;
use unflip_bug::verdicts::combine;
use unflip_core::verification::{Verdict, Verification};
use unflip_session::report::sectioned;
use unflip_session::report::words::{counted, number};
use unflip_session::store::{StoredVerdicts, VERIFY_FILE};

use super::case::{Case, write_here};
use crate::TriageError;
use crate::ledger::Folder;
use crate::results;

const SHOWN_FILES: usize = 3;

#[derive(Serialize)]
pub struct Verdicts {
    /// In the order of the triage.
    pub bugs: Vec<Verification>,
    /// The ids of the bugs that this build is the first to cure, if there are several.
    pub cured_together: Vec<String>,
    /// The same verdicts, summed up by bucket.
    pub buckets: Vec<Verification>,
    /// Executions of the later build.
    pub runs: u64,
    /// By id, the [`Case::label`] of each bug's first case.
    #[serde(skip)]
    labels: BTreeMap<String, String>,
}

/// Refuses a folder that cannot be written before anything is run.
pub fn check_outdir(outdir: &Path) -> Result<(), TriageError> {
    let created = fs::create_dir_all(outdir).and_then(|()| tempfile::tempfile_in(outdir));
    created.map(drop).map_err(TriageError::writing(outdir))
}

/// Combines the verdicts that have the same key, in the order of their first ones.
fn combine_by(parts: &[Verification], key: fn(&Verification) -> &String) -> Vec<Verification> {
    let (mut places, mut groups) = (BTreeMap::new(), Vec::<Vec<_>>::new());
    for part in parts {
        let place = *places.entry(key(part)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(part);
    }
    groups.iter().filter_map(|it| combine(it)).collect()
}

impl Verdicts {
    /// Sums up the verdict on each of the `cases`. Any earlier verdicts are in `outdir`.
    pub(super) fn new(
        cases: &[Case],
        mut parts: Vec<Verification>,
        build: &str,
        runs: u64,
        outdir: &Path,
    ) -> Self {
        for (part, case) in parts.iter_mut().zip(cases) {
            (part.id, part.tested, part.build) =
                (case.bug.clone(), case.files.clone(), build.into());
        }
        let (bugs, earlier) = (
            combine_by(&parts, |it| &it.id),
            StoredVerdicts::read(outdir),
        );
        let was_cured_before = |bug: &Verification| {
            let mut fixed = earlier
                .on_bugs()
                .iter()
                .filter(|it| it.verdict == Verdict::Fixed);
            fixed.any(|it| {
                it.id == bug.id && (it.build != build || !earlier.cured_together.contains(&it.id))
            })
        };
        let cured = bugs
            .iter()
            .filter(|it| it.verdict == Verdict::Fixed && !was_cured_before(it));
        let cured: Vec<_> = cured.map(|it| it.id.clone()).collect();
        let labels = cases
            .iter()
            .rev()
            .filter_map(|it| Some((it.bug.clone(), it.label.clone()?)));
        Self {
            labels: labels.collect(),
            cured_together: if cured.len() > 1 { cured } else { Vec::new() },
            buckets: combine_by(&parts, |it| &it.hash),
            bugs,
            runs,
        }
    }

    pub fn are_all_fixed(&self) -> bool {
        self.bugs.iter().all(|it| it.verdict == Verdict::Fixed)
    }

    pub(super) fn store(&self, folder: &Path) -> Result<(), TriageError> {
        let path = folder.join(VERIFY_FILE);
        let json = serde_json::to_string_pretty(self)
            .map_err(|it| TriageError::writing(&path)(it.into()))?;
        write_here(&path, (json + "\n").as_bytes())?;
        results::rewrite(&Folder(folder.into()))
    }

    /// For a terminal.
    pub fn table(&self) -> String {
        let mut counts = BTreeMap::<Verdict, u64>::new();
        self.bugs
            .iter()
            .for_each(|it| *counts.entry(it.verdict).or_default() += 1);
        let parts: Vec<_> = counts
            .iter()
            .map(|(it, &count)| format!("{} {}", number(count), it.label()))
            .collect();
        let mut sections = vec![vec![match self.bugs.len() as u64 {
            0 => "There is no bug to verify.".into(),
            count => format!("{}: {}.", counted(count, "bug"), parts.join(", ")),
        }]];
        for bug in &self.bugs {
            let label = (self.labels.get(&bug.id)).map_or(String::new(), |it| format!(" ({it})"));
            let (id, verdict, crash) = (&bug.id, bug.verdict.label(), &bug.crash);
            let more = bug.still.len().saturating_sub(SHOWN_FILES) as u64;
            let more = (more > 0).then(|| format!("and {} more, in {VERIFY_FILE}", number(more)));
            let files = bug.still.iter().take(SHOWN_FILES).chain(&more);
            let mut lines = vec![format!("{id}  {verdict:12}  {crash}{label}")];
            lines.extend(
                [&bug.reason]
                    .into_iter()
                    .chain(files)
                    .map(|it| format!("    {it}")),
            );
            sections.push(lines);
        }
        sectioned(sections)
    }
}
