//! A bug's files in one bucket, with all that there is to run for it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use unflip_core::Mask;
use unflip_core::search::{Finding, Outcome, Rate};
use unflip_core::session::Event;
use unflip_core::signature::{Frame, HANG, MEMORY_LEAK};
use unflip_core::verification::Checker;
use unflip_session::drive::replace_file;
use unflip_session::pair::{Pair, Repair};
use unflip_session::store::Session;
use unflip_target::exec::LeakCheck;
use unflip_target::util::digest;

use crate::TriageError;
use crate::fuzzers::{children, name_of};
use crate::prober::extension;
use crate::record::Stack;

/// How the names of saved files begin: those that give the bug's crash, and those that do not.
pub const STILL: &str = "still";
pub const OTHER: &str = "other";

#[derive(Default)]
pub struct Case {
    /// The id of its bug, and those of its crash files.
    pub bug: String,
    pub files: Vec<String>,
    /// Its bug's name, or else what tells it from other bugs with the same crash.
    pub label: Option<String>,
    /// Whether another bug has files in its bucket too.
    pub is_split: bool,
    /// What the matcher knows it by. The first names it.
    pub stacks: Vec<Stack>,
    pub hashes: Vec<String>,
    /// The statuses that the earlier build exited with on the candidates of its sessions.
    pub statuses: BTreeSet<i32>,
    /// How its runs on the later build have ended.
    pub seen: Mutex<Seen>,
    /// Runs its files past the errors that its seed has too.
    pub no_leaks: OnceLock<LeakCheck>,
    pub samples: Vec<CrashSample>,
    /// How many of its files are gone or have changed.
    pub missing: usize,
    /// The folders of its sessions that can be read, the best first.
    pub sessions: Vec<PathBuf>,
    pub is_flaky: bool,
    /// The recorded inputs that it needs, if one is not enough.
    pub sequence: Vec<PathBuf>,
    /// Where files are saved for it.
    pub folder: PathBuf,
}

#[derive(Default)]
pub struct Seen {
    pub statuses: BTreeSet<i32>,
    /// What the run that first gave the latest of those statuses printed last.
    pub last_line: String,
    pub has_read: bool,
    /// Why no run is known to have read its file.
    pub unread: Option<&'static str>,
    /// Whether files were run that the program should accept: a seed, or very many variations.
    pub has_control: bool,
}

/// One content that gave the crash.
pub struct CrashSample {
    pub source: SampleOrigin,
    /// The files that have it, which for a candidate of a session may be none.
    pub paths: Vec<PathBuf>,
    /// What the target sees it called.
    pub name: OsString,
    pub rate: Rate,
    /// How often it must pass.
    pub runs: u32,
}

pub enum SampleOrigin {
    File(PathBuf),
    Candidate { session: PathBuf, mask: Mask },
}

impl CrashSample {
    /// `like` has the extension that the target may go by.
    pub fn of_file(path: PathBuf, like: &Path, rate: Rate) -> Self {
        Self {
            paths: vec![path.clone()],
            source: SampleOrigin::File(path),
            name: format!("input{}", extension(like)).into(),
            rate,
            runs: 1,
        }
    }

    pub fn read(&self, repair: Option<&Path>) -> Result<Vec<u8>, String> {
        let (session, mask) = match &self.source {
            SampleOrigin::File(path) => return fs::read(path).map_err(|cause| cause.to_string()),
            SampleOrigin::Candidate { session, mask } => (session, mask),
        };
        let (pair, mut bytes) = (
            Pair::open(session).map_err(|it| it.to_string())?,
            Vec::new(),
        );
        if let Some(program) = repair {
            pair.mend_with(Repair::new(program, self.name.as_ref()));
        }
        pair.write_to(mask, &mut bytes)
            .map_err(|cause| cause.to_string())?;
        Ok(bytes)
    }
}

impl Case {
    pub fn kind(&self) -> &str {
        self.stacks.first().map_or("", |it| &it.signature.kind)
    }

    /// The frame at fault.
    pub fn culprit(&self) -> Option<&Frame> {
        self.stacks.first()?.culprit()
    }

    pub fn is_hang(&self) -> bool {
        self.kind() == HANG
    }

    pub fn is_leak(&self) -> bool {
        self.kind() == MEMORY_LEAK
    }

    pub fn headline(&self) -> String {
        let first = self.stacks.first();
        first.map_or(String::new(), |it| it.signature.headline())
    }

    /// Adds a session's result, which `copy` holds if it is there, and the other files that its
    /// search found to give the crash.
    pub fn add_session(&mut self, session: &Session, copy: Option<PathBuf>) {
        let (state, pair) = (session.peek(), session.pair());
        let (progress, before) = (&state.progress, state.rate_before().unwrap_or(ONCE));
        let rate = progress.rate_after.or(progress.flaky).unwrap_or(before);
        self.is_flaky |= progress.flaky.is_some() || rate.misses() > 0 || before.misses() > 0;
        let mut candidates = vec![(&progress.best, rate, copy.filter(|it| it.is_file()))];
        // Without its repair program only a session's result can be made.
        if !pair.needs_repair() {
            let causes = progress.causes.iter().filter(|&it| *it != progress.best);
            candidates.extend(causes.map(|mask| (mask, rate, None)));
            candidates.extend(state.reliable().map(|it| (&it.mask, it.rate, None)));
        }
        let is_new = |mask: &Mask| !pair.changes().is_crash_file(mask);
        for (mask, rate, path) in candidates.into_iter().filter(|it| is_new(it.0)) {
            let (folder, mask) = (session.folder().to_owned(), mask.clone());
            self.samples.push(CrashSample {
                source: SampleOrigin::Candidate {
                    session: folder,
                    mask,
                },
                paths: Vec::from_iter(path),
                name: session.header().crash_name.clone().into(),
                rate,
                runs: 1,
            });
        }
        // An older ledger does not name the checker, but the session has the crash's output.
        if let Some((stack, crash)) = self.stacks.first_mut().zip(state.crash()) {
            stack.checker = (stack.checker).or(Checker::of(&crash.signature.kind, &crash.output));
        }
        drop(state);
        let status = |event| match event {
            Event::Found(
                Finding::Tried {
                    outcome: Outcome::CleanExit { code },
                    ..
                }
                | Finding::Survivor {
                    without: Outcome::CleanExit { code },
                    ..
                },
            ) => Some(code),
            _ => None,
        };
        (self.statuses).extend(session.events().into_iter().flatten().filter_map(status));
        self.sessions.push(session.folder().to_owned());
    }

    /// Adds the files that got past an earlier patch, and settles how often each file is run.
    pub fn finish(mut self, outdir: &Path, confidence: f64) -> Self {
        let bug = if self.is_split {
            format!("-{}", self.bug)
        } else {
            String::new()
        };
        let name = self.hashes[0].replace(|it: char| !it.is_ascii_alphanumeric(), "_") + &bug;
        self.folder = outdir.join("verified").join(name);
        let rates = self.samples.iter().map(|it| it.rate);
        let pooled = rates.fold(Rate::default(), Rate::pooled_with);
        let is_saved = |path: &PathBuf| name_of(path).starts_with(STILL) && path.is_file();
        for path in children(&self.folder).into_iter().filter(is_saved) {
            // A session's result is saved when it still fails, and is not a further file.
            let bytes = fs::read(&path).ok();
            let is_same = |it: &CrashSample| it.paths.is_empty() && it.read(None).ok() == bytes;
            if self.samples.iter().any(is_same) {
                continue;
            }
            self.samples
                .push(CrashSample::of_file(path.clone(), &path, pooled));
        }
        // Files that have never missed vouch for one another, and one of them for the bucket.
        for (index, sample) in self.samples.iter_mut().enumerate() {
            let own = if sample.rate.misses() == 0 && sample.rate.runs == 1 {
                pooled
            } else {
                sample.rate
            };
            sample.runs = match (self.is_flaky, index) {
                (true, _) => own.runs_to_clear(confidence),
                (false, 0) => pooled.runs_to_clear(confidence),
                (false, _) => 1,
            };
        }
        self
    }

    /// One content is saved once, however often it is found.
    pub fn save(&self, kind: &str, like: &Path, bytes: &[u8]) -> Result<PathBuf, TriageError> {
        fs::create_dir_all(&self.folder).map_err(TriageError::writing(&self.folder))?;
        let name = format!("{kind}-{}{}", &digest::of(bytes)[..8], extension(like));
        let path = self.folder.join(name);
        write_here(&path, bytes)?;
        Ok(path)
    }
}

/// The rate of a file that was run once, and crashed.
pub const ONCE: Rate = Rate { hits: 1, runs: 1 };

/// The folder may come from anyone, so a link in it is replaced and not followed.
pub fn write_here(path: &Path, bytes: &[u8]) -> Result<(), TriageError> {
    if path.symlink_metadata().is_ok_and(|it| !it.is_file()) {
        fs::remove_file(path).map_err(TriageError::writing(path))?;
    }
    Ok(replace_file(path, |out| out.write_all(bytes))?)
}
