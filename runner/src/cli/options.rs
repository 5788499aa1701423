//! Options that several commands share.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::{Args, ValueEnum};
use unflip_core::{Effort, Settings, Strategy};
use unflip_session::drive::{Inputs, MAX_JOBS, RunSettings, Target, check_output};
use unflip_session::pair::PairOptions;
use unflip_session::store::{SessionError, Store};
use unflip_target::exec::{TargetOptions, parse_duration};
use unflip_target::process::shell::quote;
use unflip_target::util::random;

use super::Failure;

const SEARCH: &str = "The search";

#[derive(Clone, Copy, Debug, ValueEnum)]
enum StrategyChoice {
    /// Choose each candidate for what it will teach (the default)
    Auto,
    /// The method of CERT's technical note CMU/SEI-2012-TN-012
    Cert,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum EffortChoice {
    /// The default
    Normal,
    /// Spend more runs on escaping local minima
    Thorough,
}

// Each is optional, so that a reopened session can keep what it had.
#[derive(Args, Clone, Debug, Default)]
pub struct SearchOptions {
    /// How candidates are chosen
    #[arg(long, value_enum, help_heading = SEARCH)]
    strategy: Option<StrategyChoice>,

    /// How hard to look for a smaller result
    #[arg(long, value_enum, help_heading = SEARCH)]
    effort: Option<EffortChoice>,

    /// How sure a verdict drawn from misses must be [default: 0.999]
    #[arg(long, value_name = "CHANCE", value_parser = parse_confidence, help_heading = SEARCH)]
    confidence: Option<f64>,

    /// Repeat an earlier search exactly [default: random]
    #[arg(long, value_name = "N", help_heading = SEARCH)]
    rng_seed: Option<u64>,

    /// Runs at once; changes the time, never the result [default: 1, or up to 4 for a slow target; in a triage, every core]
    #[arg(long, short, value_name = "N", help_heading = SEARCH,
          value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_JOBS)))]
    pub jobs: Option<u32>,

    /// Stop with the best result so far after this long, such as 30 or 5m
    #[arg(long, value_name = "TIME", value_parser = parse_duration, help_heading = SEARCH)]
    pub max_time: Option<Duration>,

    /// Stop with the best result so far after this many runs
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), help_heading = SEARCH)]
    max_runs: Option<u32>,
}

impl SearchOptions {
    /// What was given, and otherwise the `earlier` settings of a reopened session or the defaults.
    pub fn settings(&self, earlier: Option<Settings>) -> Settings {
        let mut settings = earlier.unwrap_or_else(|| {
            let mut fresh = Settings::default();
            // The RNG seed has only 32 bits, so that it is short enough to type again.
            fresh.rng_seed = u32::from_le_bytes(random::bytes()).into();
            fresh
        });
        settings.strategy = self
            .strategy
            .map_or(settings.strategy, |choice| match choice {
                StrategyChoice::Auto => Strategy::Auto,
                StrategyChoice::Cert => Strategy::Cert,
            });
        settings.effort = self.effort.map_or(settings.effort, |choice| match choice {
            EffortChoice::Normal => Effort::Normal,
            EffortChoice::Thorough => Effort::Thorough,
        });
        settings.confidence = self.confidence.unwrap_or(settings.confidence);
        settings.rng_seed = self.rng_seed.unwrap_or(settings.rng_seed);
        settings.max_runs = self.max_runs;
        settings
    }

    /// Whether these ask for another search than the one that a session has had.
    pub fn has_settings(&self) -> bool {
        self.strategy.is_some()
            || self.effort.is_some()
            || self.confidence.is_some()
            || self.rng_seed.is_some()
    }

    /// The method of CERT's note works on plain bytes, so `--strategy cert` turns the search for
    /// structure off.
    pub fn adapt(&self, options: &PairOptions) -> PairOptions {
        let mut options = options.clone();
        options.no_structure |= matches!(self.strategy, Some(StrategyChoice::Cert));
        options
    }

    pub fn run_settings(&self, out: Option<PathBuf>) -> RunSettings {
        RunSettings {
            jobs: self.jobs,
            max_time: self.max_time,
            out,
            tests_steering: true,
        }
    }
}

pub fn parse_confidence(text: &str) -> Result<f64, &'static str> {
    let mut settings = Settings::default();
    settings.confidence = text.parse().unwrap_or(f64::NAN);
    settings.check().map(|()| settings.confidence)
}

#[derive(Args, Clone, Debug, Default)]
pub struct StateOptions {
    /// Keep sessions here [default: $XDG_STATE_HOME/unflip, or ~/.local/state/unflip]
    #[arg(long, value_name = "DIR", global = true)]
    state_dir: Option<PathBuf>,
}

impl StateOptions {
    pub fn store(&self) -> Result<Store, SessionError> {
        Store::new(self.state_dir.as_deref())
    }

    /// The `--state-dir` flag with a space in front, or nothing. A suggested command needs it to find
    /// the same sessions from any folder.
    pub fn flag(&self) -> String {
        let folder = self.state_dir.as_deref().map(std::path::absolute);
        let flag = folder
            .and_then(Result::ok)
            .map(|it| format!(" --state-dir {}", quote(it)));
        flag.unwrap_or_default()
    }
}

// What `minimize` and `open` work on.
#[derive(Args, Clone, Debug)]
pub struct Job {
    /// A session to go on with: its id, its folder, or an exported file
    #[arg(conflicts_with_all = ["seed", "crash", "PairOptions"])]
    pub session: Option<PathBuf>,

    /// A file that the program survives, or a folder to take the nearest one from
    #[arg(
        long,
        value_name = "FILE",
        requires = "crash",
        conflicts_with = "toward"
    )]
    pub seed: Option<PathBuf>,

    /// The file that crashes the program
    #[arg(long, value_name = "FILE")]
    pub crash: Option<PathBuf>,

    /// Write the result here
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,

    #[command(flatten)]
    pub state: StateOptions,

    #[command(flatten)]
    pub search: SearchOptions,

    #[command(flatten)]
    pub pair: PairOptions,

    #[command(flatten, next_help_heading = None)]
    pub target: TargetOptions,
}

impl Job {
    pub fn inputs(&self) -> Option<Inputs> {
        Some(Inputs {
            seed: self.seed.clone(),
            crash: self.crash.clone()?,
            options: self.search.adapt(&self.pair),
        })
    }

    /// The target after `--`, if there is one.
    pub fn given_target(&self) -> Result<Option<Arc<Target>>, Failure> {
        if let Some(argument) = self.input_in_place_of_candidate() {
            return Err(Failure::usage(format!(
                "the program would read {argument:?} on every run, and never the candidate; put @@ in its place"
            )));
        }
        given_target(&self.target, self.session.is_some())
    }

    /// An argument that names the crash file, in a command that has no `@@`.
    fn input_in_place_of_candidate(&self) -> Option<&OsString> {
        let crash = self.crash.as_ref()?.canonicalize().ok()?;
        let arguments = self.target.command.get(1..)?;
        let has_place = |argument: &OsString| argument.to_string_lossy().contains("@@");
        if self.target.input_path.is_some() || self.target.script || arguments.iter().any(has_place)
        {
            return None;
        }
        arguments.iter().find(|argument| {
            Path::new(argument)
                .canonicalize()
                .is_ok_and(|path| path == crash)
        })
    }

    /// Refuses an output that would overwrite an input, or that cannot be written.
    pub fn check_output(&self, out: &Path, target: &Target) -> Result<(), Failure> {
        let cwd = self.target.cwd.clone().unwrap_or_default();
        let absolute = |path: &Path| std::path::absolute(path).ok();
        if self
            .target
            .input_path
            .as_ref()
            .is_some_and(|path| absolute(&cwd.join(path)) == absolute(out))
        {
            return Err(Failure::usage(
                "-o is the --input-path, which every run overwrites; choose another",
            ));
        }
        let inputs = [
            ("seed", self.seed.as_deref()),
            ("crash file", self.crash.as_deref()),
            ("session", self.session.as_deref()),
            ("program", Some(target.engine.program())),
        ];
        let inputs: Vec<_> = inputs
            .into_iter()
            .filter_map(|(role, path)| Some((role, path?)))
            .collect();
        Ok(check_output(out, &inputs)?)
    }
}

/// Starts the target after `--`, if there is one.
pub fn given_target(
    options: &TargetOptions,
    has_session: bool,
) -> Result<Option<Arc<Target>>, Failure> {
    if !options.command.is_empty() {
        let target = Target::start(options)?;
        (target.engine.reason_to_wait()).inspect(|it| super::console::say(it));
        return Ok(Some(target));
    }
    if has_session && *options != TargetOptions::for_command(Vec::new()) {
        return Err(Failure::usage(
            "a session keeps the options of its target; to change them, give the command again after `--`",
        ));
    }
    Ok(None)
}

/// For a command that uses every core unless `--jobs` is given.
pub fn jobs_or_cores(jobs: Option<u32>) -> usize {
    let cores = || std::thread::available_parallelism().map_or(1, Into::into);
    jobs.map_or_else(cores, |jobs| jobs as usize)
}

pub fn missing_program() -> Failure {
    Failure::usage(unflip_target::exec::ExecError::NoProgram.to_string())
}
