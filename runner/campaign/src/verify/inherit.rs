//! What is known of the build that crashed, and which of its options hold for the later one.

use std::path::Path;
use std::time::SystemTime;

use unflip_session::drive::{DriveError, EarlierRun, ModuleRecord, Target, read_conditions};
use unflip_session::store::{Session, Store, arguments};
use unflip_target::exec::TargetOptions;
use unflip_target::process::shell::join;

use crate::findings::Findings;
use crate::ledger::Folder;
use crate::record::LedgerHeader;

pub struct OldBuild {
    pub run: EarlierRun,
    /// When it crashed, in milliseconds since 1970.
    pub time: u64,
    /// Whether this user typed its options. Otherwise they may name no variable, path or program.
    is_own: bool,
}

/// How a triage ran its target.
pub fn earlier_run(
    header: &LedgerHeader,
    findings: &Findings,
    folder: &Folder,
) -> Result<EarlierRun, DriveError> {
    // The setup is unflip's flags and then the program's arguments, which the command counts.
    let command = shlex::split(&header.command).unwrap_or_default();
    let count = (header.setup.len() + 1).saturating_sub(command.len().max(1));
    let (flags, arguments) = header.setup.split_at(count);
    let command = join(command.iter().take(1).chain(arguments));
    let (variables, flags): (Vec<_>, Vec<_>) =
        (flags.iter().cloned()).partition(|it| it.starts_with("--env="));
    let mut conditions = read_conditions(&folder.0)?;
    if conditions.is_none() {
        // In a triage of an earlier release, only the sessions know the rest.
        let attempts = findings.attempts.iter().rev();
        let mut sessions =
            attempts.filter_map(|it| Session::read(&folder.session(&it.session)).ok());
        conditions = sessions.find_map(|it| Some(EarlierRun::of_session(&it).ok()?.conditions));
    }
    let has_names = conditions
        .iter()
        .flat_map(|it| it.variables.values())
        .any(|it| it.is_given);
    Ok(EarlierRun {
        program_digest: header.program_digest.clone(),
        modules: ModuleRecord::in_folder(&folder.0).read()?,
        unnamed_variables: if has_names { Vec::new() } else { variables },
        ..EarlierRun::described(&flags, &command, findings.settings.clone(), conditions)
    })
}

impl OldBuild {
    pub fn of_triage(
        header: &LedgerHeader,
        findings: &Findings,
        folder: &Folder,
    ) -> Result<Self, DriveError> {
        let written = folder.ledger().metadata().and_then(|it| it.modified());
        let run = earlier_run(header, findings, folder)?;
        Ok(Self::new(run, written.ok(), false))
    }

    pub fn of_session(session: &Session, store: &Store) -> Result<Self, DriveError> {
        let (header, folder) = (session.header(), session.folder());
        let is_own = Target::is_remembered(session, store);
        if is_own {
            arguments::read(folder)?;
        }
        let created = humantime::parse_rfc3339(&header.created).ok();
        Ok(Self::new(EarlierRun::of_session(session)?, created, is_own))
    }

    /// Older work has no record of when it ran, so the time that it was `written` stands in.
    fn new(run: EarlierRun, written: Option<SystemTime>, is_own: bool) -> Self {
        let written = written.and_then(|it| it.duration_since(SystemTime::UNIX_EPOCH).ok());
        let written = written.map_or(0, |it| it.as_millis() as u64);
        Self {
            time: run.conditions.time.unwrap_or(written),
            run,
            is_own,
        }
    }

    /// The memory limit that the user set. A fuzzer's is applied anew, in the way that suits the build.
    pub fn memory_limit(&self) -> Option<u64> {
        let options = &self.run.options;
        let fuzzers = options.fuzzer.memory_limit_mb.map(|it| u64::from(it) << 20);
        options.memory_limit.filter(|&it| Some(it) != fuzzers)
    }

    /// The `given` options, with the earlier ones wherever the user has left the default.
    pub fn pass_on_to(&self, given: &TargetOptions) -> TargetOptions {
        let (mut new, old) = (given.clone(), self.run.options.clone());
        let default = TargetOptions::for_command(Vec::new());
        new.timeout = new.timeout.or(old.timeout);
        new.memory_limit = new.memory_limit.or(self.memory_limit());
        new.aslr |= old.aslr;
        new.fault_address |= old.fault_address;
        if new.frames == default.frames {
            new.frames = old.frames;
        }
        if new.signature == default.signature {
            new.signature = old.signature;
        }
        if new.ignore_frame.is_empty() {
            new.ignore_frame = old.ignore_frame;
        }
        if new.expects_crashes() {
            (new.fail_on_exit, new.fail_on_output) = (old.fail_on_exit, old.fail_on_output);
            (new.fail_on_hang, new.script) = (old.fail_on_hang, old.script);
            new.reference = old.reference.filter(|_| self.is_own);
        }
        if new.input_path.is_none() && new.input_name.is_none() {
            let is_fuzzers =
                |name: &_| (old.fuzzer.input_files.iter()).any(|it| Path::new(it).ends_with(name));
            new.input_name = old.input_name.filter(|it| !is_fuzzers(it));
            new.input_path = old.input_path.filter(|_| self.is_own);
        }
        if self.is_own {
            let users = (old.env.into_iter()).filter_map(|(name, value)| {
                let value = old.fuzzer.without_defaults(&name, value)?;
                Some((name, value))
            });
            new.env = users.chain(new.env).collect();
            new.repair = new.repair.or(old.repair);
        }
        new
    }
}
