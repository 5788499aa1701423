//! The verdicts as they are printed and stored. `docs/verify.md` lists the fields.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Serialize;
use unflip_core::verification::{Verdict, Verification};
use unflip_session::report::printable_line;
use unflip_session::report::words::{counted, number};
use unflip_session::store::VERIFY_FILE;

use super::case::write_here;
use crate::TriageError;

const SHOWN_FILES: usize = 3;

#[derive(Serialize)]
pub struct Verdicts {
    /// In the order of the triage.
    pub buckets: Vec<Verification>,
    /// Executions of the later build.
    pub runs: u64,
}

/// Refuses a folder that cannot be written before anything is run.
pub fn check_outdir(outdir: &Path) -> Result<(), TriageError> {
    let created = fs::create_dir_all(outdir).and_then(|()| tempfile::tempfile_in(outdir));
    created.map(drop).map_err(TriageError::writing(outdir))
}

impl Verdicts {
    pub fn are_all_fixed(&self) -> bool {
        self.buckets.iter().all(|it| it.verdict == Verdict::Fixed)
    }

    pub(super) fn store(&self, folder: &Path) -> Result<(), TriageError> {
        let path = folder.join(VERIFY_FILE);
        let json = serde_json::to_string_pretty(self)
            .map_err(|it| TriageError::writing(&path)(it.into()))?;
        write_here(&path, (json + "\n").as_bytes())
    }

    /// For a terminal.
    pub fn table(&self) -> String {
        let mut counts = BTreeMap::<Verdict, u64>::new();
        self.buckets
            .iter()
            .for_each(|it| *counts.entry(it.verdict).or_default() += 1);
        let parts: Vec<_> = counts
            .iter()
            .map(|(it, &count)| format!("{} {}", number(count), it.label()))
            .collect();
        let mut lines = vec![match self.buckets.len() as u64 {
            0 => "There is no bucket to verify.".into(),
            count => format!("{}: {}.", counted(count, "bucket"), parts.join(", ")),
        }];
        for bucket in &self.buckets {
            let Verification {
                hash,
                crash,
                reason,
                still,
                ..
            } = bucket;
            lines.extend([
                String::new(),
                format!("{hash}  {:12}  {crash}", bucket.verdict.label()),
                format!("    {reason}"),
            ]);
            lines.extend(
                still
                    .iter()
                    .take(SHOWN_FILES)
                    .map(|path| format!("    {path}")),
            );
            if still.len() > SHOWN_FILES {
                lines.push(format!(
                    "    and {} more, in {VERIFY_FILE}",
                    number((still.len() - SHOWN_FILES) as u64)
                ));
            }
        }
        lines
            .iter()
            .map(|line| printable_line(line) + "\n")
            .collect()
    }
}
