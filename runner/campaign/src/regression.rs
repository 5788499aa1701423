//! A triage's bugs as regression tests.

use std::fs;
use std::io;
use std::path::Path;
use std::sync::Arc;

use unflip_session::report::regression::{Case, Sink};
use unflip_session::report::{self, Explainer};
use unflip_session::store::{Session, arguments};
use unflip_target::exec::TargetOptions;
use unflip_target::process::shell::join;

use super::TriageError;
use super::bugs::bugs;
use super::findings::{Bucket, Findings};
use super::fuzzers::name_of;
use super::ledger::Folder;
use super::record::{Entry, Header};

/// How many of a file's hash digits tell two bugs of one bucket apart.
const SUFFIX: usize = 6;

/// What an export of a triage came to.
#[derive(Default)]
pub struct Exported {
    pub tests: usize,
    /// How many of those have a crash file as it was found.
    pub unminimized: usize,
    /// The buckets that have no file left to test with.
    pub missing: Vec<String>,
}

pub struct Regression {
    folder: Folder,
    header: Header,
    findings: Findings,
}

impl Regression {
    /// `None` if the triage in `outdir` has not begun.
    pub fn of(outdir: &Path) -> Result<Option<Self>, TriageError> {
        let folder = Folder(outdir.to_owned());
        Ok(folder.read()?.map(|(header, findings)| Self {
            folder,
            header,
            findings,
        }))
    }

    /// Writes a test for each bucket, and another for each further bug that a bucket holds.
    pub fn write(&self, sink: &mut Sink) -> io::Result<Exported> {
        let (buckets, mut exported) = (self.findings.buckets(), Exported::default());
        let options = self.options();
        for bucket in &buckets {
            let best = bucket.best().map(|it| it.session.as_str());
            if self.write_result(best, bucket.hash(), sink)? {
                exported.tests += 1;
            } else if self.write_crash_file(bucket, options.as_ref(), sink)? {
                exported.tests += 1;
                exported.unminimized += 1;
            } else {
                exported.missing.push(bucket.hash().to_owned());
            }
        }
        let bugs = bugs(&self.findings, &buckets);
        for part in bugs
            .iter()
            .flat_map(|it| &it.parts)
            .filter(|it| it.is_split)
        {
            let best = buckets
                .iter()
                .find(|it| it.hash() == part.hash)
                .and_then(Bucket::best);
            let is_best = |entry: &Entry| best.is_some_and(|it| entry.digest() == Some(&it.digest));
            if !part.files.iter().any(|(entry, _)| is_best(entry))
                && let Some(own) = part.examples.iter().find(|it| it.session.is_some())
            {
                let id = format!("{}-{:.SUFFIX$}", part.hash, own.digest);
                exported.tests +=
                    usize::from(self.write_result(own.session.as_deref(), &id, sink)?);
            }
        }
        Ok(exported)
    }

    /// Returns false if there is no such session with a confirmed result.
    fn write_result(&self, session: Option<&str>, id: &str, sink: &mut Sink) -> io::Result<bool> {
        let session = session.and_then(|it| Session::read(&self.folder.session(it)).ok());
        let Some(session) = session.filter(|it| it.peek().confirmation.is_some()) else {
            return Ok(false);
        };
        let explainer = Explainer::new(Arc::new(session), false);
        explainer
            .write_test(Some(id), sink)
            .map_err(io::Error::from)?;
        Ok(true)
    }

    /// Takes the smallest file that is still as it was, of those that crash most surely.
    fn write_crash_file(
        &self,
        bucket: &Bucket,
        options: Option<&TargetOptions>,
        sink: &mut Sink,
    ) -> io::Result<bool> {
        let mut files = bucket.files.clone();
        files.sort_by_key(|(entry, rate)| (rate.hits < rate.runs, entry.size));
        let found = files.iter().find_map(|&(entry, rate)| {
            let path = self.folder.find_content(entry.digest()?, [&*entry.path])?;
            Some((entry, rate, fs::read(path).ok()?))
        });
        let stack = bucket
            .hashes
            .iter()
            .find_map(|&it| self.findings.stacks.get(it));
        let (Some((entry, rate, bytes)), Some(stack), Some(options)) = (found, stack, options)
        else {
            return Ok(false);
        };
        let name =
            (self.findings.settings).with_extension(entry.path.file_name().unwrap_or_default());
        let name = name.to_string_lossy();
        let program = name_of(options.command[0].as_ref());
        let command = join(["sh", "../run.sh", &format!("PATH/TO/{program}")]);
        let case = Case {
            id: bucket.hash(),
            signature: &stack.signature,
            options,
            input_name: &Case::file_name("input", &name),
            rate: Some(rate).filter(|_| bucket.is_flaky()),
            file_name: &Case::file_name("crash", &name),
            file: &|out| out.write_all(&bytes),
            report: &report::unminimized(&stack.signature, bucket.class.as_ref(), &command),
        };
        case.write(sink).map(|()| true)
    }

    /// The ledger has only digests of the target's variables, which any session has in full.
    fn options(&self) -> Option<TargetOptions> {
        let Header { setup, command, .. } = &self.header;
        let mut sessions = self.findings.attempts.iter();
        let stored =
            sessions.find_map(|it| arguments::read(&self.folder.session(&it.session)).ok());
        stored.or_else(|| {
            let count = shlex::split(command)?.len().checked_sub(1)?;
            let mut flags = setup[..setup.len().checked_sub(count)?].to_vec();
            flags.retain(|it| !it.starts_with("--env="));
            let mut options = arguments::described(&flags, command)?;
            options.run_as_fuzzed(&self.findings.settings);
            Some(options)
        })
    }
}
