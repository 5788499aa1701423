//! A triage's bugs as regression tests.

use std::fs;
use std::io;
use std::path::Path;
use std::sync::Arc;

use unflip_bug::Annotations;
use unflip_session::drive::{EarlierRun, Provenance};
use unflip_session::report::regression::{TestCase, TestSink};
use unflip_session::report::{Reporter, Ticket, TicketFile};
use unflip_session::store::Session;
use unflip_target::process::shell::{join, quote};

use super::bugs::{FilesInBucket, bugs};
use super::findings::Findings;
use super::ledger::Folder;
use super::rows::BugList;
use super::verify::earlier_run;
use super::{TriageError, annotations};

/// What an export of a triage came to.
#[derive(Default)]
pub struct Exported {
    pub tests: usize,
    /// How many of those have a crash file as it was found.
    pub unminimized: usize,
    /// How many files still hold the contents of their seeds.
    pub unblanked: usize,
    /// The bugs that have no file left to test with.
    pub missing: Vec<String>,
}

fn confirmed_session(folder: &Folder, part: &FilesInBucket) -> Option<Session> {
    let mut sessions = part
        .results()
        .filter_map(|it| Session::read(&folder.session(it.0)).ok());
    sessions.find(|it| it.peek().confirmation.is_some())
}

pub struct Regression {
    folder: Folder,
    earlier: EarlierRun,
    findings: Findings,
    annotations: Annotations,
}

impl Regression {
    /// `None` if the triage in `outdir` has not begun.
    pub fn of(outdir: &Path) -> Result<Option<Self>, TriageError> {
        let folder = Folder(outdir.to_owned());
        let Some((header, findings)) = folder.read()? else {
            return Ok(None);
        };
        let mut earlier = earlier_run(&header, &findings, &folder)?;
        let settings = std::mem::take(&mut earlier.options.fuzzer);
        // An older triage's flags are those that the user gave, before the fuzzer's were applied.
        if earlier.conditions.time.is_none() {
            earlier.options.run_as_fuzzed(&settings);
        }
        earlier.options.fuzzer = settings;
        Ok(Some(Self {
            annotations: annotations::read(&folder, &findings)?,
            folder,
            earlier,
            findings,
        }))
    }

    /// Writes a test for each bug, named by its id. A patch may cure a bug in only one of its
    /// buckets, so each further bucket gets a test too.
    pub fn write(&self, sink: &mut TestSink) -> io::Result<Exported> {
        let mut exported = Exported::default();
        let rows = BugList::new(&self.folder, &self.findings, &self.annotations);
        for mut bug in bugs(&self.findings, &self.annotations) {
            bug.parts.sort_by_key(|it| it.files[0].rank);
            for (index, part) in bug.parts.iter().enumerate() {
                let id = match index {
                    0 => bug.id().to_owned(),
                    _ => format!("{}-{}", bug.id(), part.files[0].id),
                };
                if let Some(session) = confirmed_session(&self.folder, part) {
                    rows.show_in(&session);
                    let reporter = Reporter::new(Arc::new(session), false);
                    exported.unblanked += usize::from(reporter.write_test(Some(&id), sink)?);
                    exported.tests += 1;
                } else if self.write_crash_file(part, &rows, &id, sink)? {
                    exported.tests += 1;
                    exported.unminimized += 1;
                    exported.unblanked += 1;
                } else {
                    exported.missing.push(id);
                }
            }
        }
        Ok(exported)
    }

    /// Takes the smallest file that is still as it was, of those that crash most surely.
    fn write_crash_file(
        &self,
        part: &FilesInBucket,
        rows: &BugList,
        id: &str,
        sink: &mut TestSink,
    ) -> io::Result<bool> {
        let found = part.files.iter().filter_map(|file| {
            let path = self.folder.find_content(file.digest, [file.path()])?;
            Some((file, file.crash?.1, path.metadata().ok()?.len(), path))
        });
        let found = found.min_by_key(|(_, rate, size, _)| (rate.misses() > 0, *size));
        let found =
            found.and_then(|(file, rate, _, path)| Some((file, rate, fs::read(path).ok()?)));
        let (Some((file, rate, bytes)), Some(stack)) = (found, part.stacks.first()) else {
            return Ok(false);
        };
        let name =
            (self.findings.settings).with_extension(file.path().file_name().unwrap_or_default());
        let name = name.to_string_lossy();
        let file_name = &TestCase::file_name("crash", &name);
        let flags = (self.earlier.options)
            .unusual_flags()
            .into_iter()
            .filter_map(|it| it.into_string().ok());
        let flags = flags.filter(|it| !it.starts_with("--env=") && !it.starts_with("--cwd="));
        let provenance =
            &Provenance::described(&Vec::from_iter(flags), &join(&self.earlier.options.command));
        let row = rows.of_file(&file.id);
        let bug = row.map(|it| it.summary());
        let command = format!("unflip hash {} {}", quote(file_name), provenance.arguments);
        let ticket = Ticket {
            report: None,
            bug: bug.as_ref(),
            bisections: row.map_or(&[], |it| &it.written.bisections),
            signature: Some(&stack.signature),
            class: part.class.as_ref(),
            backtrace: &stack.frames,
            program_digest: &self.earlier.program_digest,
            provenance,
            reproduce: Some((&command, file_name)),
            file: TicketFile::Withheld,
            output: "",
        };
        let case = TestCase {
            id,
            signature: &stack.signature,
            checker: stack.checker,
            frames: &stack.frames,
            earlier: &self.earlier,
            input_name: &TestCase::file_name("input", &name),
            rate,
            file_name,
            file: &|out| out.write_all(&bytes),
            is_unblanked: true,
            line: stack.line.as_ref(),
            report: &ticket.render(),
        };
        case.write(sink).map(|()| true)
    }
}
