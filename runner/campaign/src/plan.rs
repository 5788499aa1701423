//! What a triage is asked to do.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use unflip_core::Settings;
use unflip_core::signature::RulesVersion;
use unflip_session::drive::Target;
use unflip_session::pair::PairOptions;
use unflip_target::exec::{FuzzerSettings, TargetOptions};
use unflip_target::process::shell;

use super::campaign_setup::CampaignSetup;
use super::fuzzers::libfuzzer;
use super::ledger::Folder;
use super::record::{FORMAT, LedgerHeader};
use super::scan::Filter;
use super::{Shard, TriageError};

pub struct Plan {
    /// A fuzzer's folders, or single files.
    pub inputs: Vec<PathBuf>,
    pub outdir: PathBuf,
    pub seeds: Vec<PathBuf>,
    /// libFuzzer's.
    pub logs: Vec<PathBuf>,
    pub shard: Option<Shard>,
    pub per_bucket: u32,
    /// The least number of runs for each file.
    pub runs: u32,
    pub jobs: usize,
    /// These three hold for each minimization.
    pub settings: Settings,
    pub max_time: Option<Duration>,
    /// With `--explain`, the time for each explanation.
    pub explain: Option<Duration>,
    pub pair: PairOptions,
    /// As the user gave it. The fuzzer's settings are applied to a copy.
    pub target: TargetOptions,
    pub ignores_fuzzer: bool,
}

impl Plan {
    /// For running only a baseline's files.
    pub fn without_inputs(outdir: &Path, target: TargetOptions) -> Self {
        Self {
            inputs: Vec::new(),
            outdir: outdir.into(),
            seeds: Vec::new(),
            logs: Vec::new(),
            shard: None,
            per_bucket: 0,
            runs: 1,
            jobs: std::thread::available_parallelism().map_or(1, Into::into),
            settings: Settings::default(),
            max_time: None,
            explain: None,
            pair: PairOptions::default(),
            target,
            ignores_fuzzer: false,
        }
    }

    /// Refuses what cannot work before anything is written, and makes the inputs' paths real.
    pub(super) fn check(&mut self) -> Result<(), TriageError> {
        resolve(&mut self.inputs)?;
        resolve(&mut self.seeds)?;
        if let Some(log) =
            (self.logs.iter()).find(|it| it.exists() && !it.is_file() && !it.is_dir())
        {
            return Err(TriageError::LogNotAFile(log.clone()));
        }
        let outdir = self.outdir.canonicalize().ok();
        if let Some(both) = self
            .inputs
            .iter()
            .chain(&self.seeds)
            .find(|&it| Some(it) == outdir.as_ref())
        {
            return Err(TriageError::OutputIsInput(both.clone()));
        }
        if let Some(input) = self.inputs.iter().find(|input| Folder::is_at(input)) {
            return Err(TriageError::InputIsOutput(input.clone()));
        }
        let Some(Shard { count: wanted, .. }) = self.shard else {
            return Ok(());
        };
        match Shard::all_in(&self.outdir)
            .iter()
            .find(|other| other.count != wanted)
        {
            Some(other) => Err(TriageError::OtherSplit {
                folder: self.outdir.clone(),
                found: other.count,
                wanted,
            }),
            None => Ok(()),
        }
    }

    /// Also gives the logs that name no crash.
    pub(super) fn read_logs(&self) -> Result<(libfuzzer::Logs, Vec<&Path>), TriageError> {
        let (mut logs, mut silent) = (libfuzzer::Logs::default(), Vec::new());
        for path in &self.logs {
            if logs.read(path).map_err(TriageError::reading(path))? == 0 {
                silent.push(path.as_path());
            }
        }
        Ok((logs, silent))
    }

    /// The folder that this triage writes.
    pub(super) fn folder(&self) -> PathBuf {
        self.shard
            .map_or(self.outdir.clone(), |shard| shard.folder_in(&self.outdir))
    }

    /// The fuzzer's settings of the work that is there, in this shard or another, if that has found a crash.
    pub(super) fn earlier_settings(&self) -> Result<Option<FuzzerSettings>, TriageError> {
        let others = Shard::all_in(&self.outdir)
            .into_iter()
            .filter(|_| self.shard.is_some());
        for folder in [self.folder()]
            .into_iter()
            .chain(others.map(|it| it.folder_in(&self.outdir)))
        {
            if let Some((_, findings)) = Folder(folder).read()? {
                return Ok((!findings.stacks.is_empty()).then_some(findings.settings));
            }
        }
        Ok(None)
    }

    pub(super) fn campaign_setup(&self, logs: libfuzzer::Logs) -> CampaignSetup {
        let program = self.target.command.first().map_or(Path::new(""), Path::new);
        CampaignSetup::read(&self.inputs, &self.filter(program), logs, false)
    }

    /// Whether the files that a fuzzer found to hang are run as with `--fail-on-hang`.
    pub(super) fn adds_hangs(&self) -> bool {
        self.target.expects_crashes()
    }

    pub(super) fn filter<'a>(&self, program: &'a Path) -> Filter<'a> {
        let given = self.seeds.iter().chain(&self.logs).map(PathBuf::as_path);
        let excluded = given
            .chain([&self.outdir, program])
            .filter_map(|path| path.canonicalize().ok());
        Filter {
            excluded: excluded.collect(),
            program_name: program.file_name(),
            wants_slow_files: self.target.fail_on_hang,
            wants_hangs: self.target.fail_on_hang || self.adds_hangs(),
        }
    }

    pub(super) fn header(&self, target: &Target) -> LedgerHeader {
        // These options change no signature, so they may differ between runs on one folder.
        const FREE: [&str; 6] = [
            "--repair=",
            "--engine=",
            "--timeout=",
            "--cwd=",
            "--snapshot",
            "--no-snapshot",
        ];
        let flags = self
            .target
            .to_args()
            .into_iter()
            .take_while(|word| word != "--");
        let flags = flags.filter(|flag| {
            !FREE
                .iter()
                .any(|it| flag.as_encoded_bytes().starts_with(it.as_bytes()))
        });
        // The ledger need only tell one setup from another, and a value may be a secret.
        let word = |word: OsString| match word.as_encoded_bytes() {
            bytes if bytes.starts_with(b"--env=") => {
                format!("--env={}", unflip_target::util::digest::of(bytes))
            }
            _ => word.to_string_lossy().into_owned(),
        };
        let arguments = self.target.command.iter().skip(1).map(|it| &**it);
        LedgerHeader {
            format: FORMAT,
            command: shell::join(
                [target.engine.program().as_os_str()]
                    .into_iter()
                    .chain(arguments),
            ),
            program_digest: target.engine.build.program_digest.clone(),
            setup: flags
                .chain(self.target.command.iter().skip(1).cloned())
                .map(word)
                .collect(),
            shard: self.shard,
            rules: RulesVersion::LATEST,
        }
    }
}

/// The ends of command lines, from any options to the target's arguments, that would run the target
/// as the fuzzers in `inputs` did. None is run.
pub fn recorded_commands(inputs: &[PathBuf]) -> Result<Vec<Vec<OsString>>, TriageError> {
    let mut inputs = inputs.to_vec();
    resolve(&mut inputs)?;
    let logs = libfuzzer::Logs::default();
    Ok(CampaignSetup::read(&inputs, &Filter::default(), logs, true).suggestions())
}

fn resolve(paths: &mut [PathBuf]) -> Result<(), TriageError> {
    for path in paths {
        let real = path.canonicalize().map_err(TriageError::reading(path))?;
        if real.is_dir() {
            real.read_dir().map_err(TriageError::reading(path))?;
        }
        *path = real;
    }
    Ok(())
}
