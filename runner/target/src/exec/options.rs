//! The command-line options that say how to run the target and what counts as its failure.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, ValueEnum};
use unflip_core::signature::DEFAULT_FRAMES;

use super::{FuzzerSettings, lookup};
use crate::process::ExecError;

const RUNNING: &str = "Running the target";
const SAME_CRASH: &str = "What counts as the same crash";
const OTHER_FAILURES: &str = "Failures other than crashes";

const LONGEST_DURATION: Duration = Duration::from_secs(365 * 24 * 3600);

/// What watches each run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum EngineChoice {
    /// Trace the target directly, and ask GDB once about each new stack
    #[default]
    Auto,
    /// Launch every run under GDB
    Gdb,
    /// Start a new GDB for every run, as a baseline for benchmarks
    #[value(hide = true)]
    GdbPerRun,
}

/// Which frames make up a signature.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum SignatureChoice {
    /// The target's own frames, past those of abort, assert and the runtime
    #[default]
    Default,
    /// The top frames just as they are, as in the CERT note
    Cert,
}

/// The exit statuses that count as the failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitStatus {
    Exactly(u8),
    Nonzero,
}

// How to run the target, and what counts as its failure. Not a doc comment, since clap would make
// that the description of every command that includes these options.
#[derive(Args, Clone, Debug, Default, PartialEq, Eq)]
pub struct TargetOptions {
    /// What watches each run
    #[arg(long, value_enum, default_value_t, help_heading = RUNNING)]
    pub engine: EngineChoice,

    /// Time limit for one run, such as 2, 500ms or 1m [default: derived from the first runs]
    #[arg(long, value_name = "TIME", value_parser = parse_duration, help_heading = RUNNING)]
    pub timeout: Option<Duration>,

    /// Run the target in this folder
    #[arg(long, value_name = "DIR", help_heading = RUNNING)]
    pub cwd: Option<PathBuf>,

    /// Set a variable for the target (repeatable)
    #[arg(long, value_name = "NAME=VALUE", help_heading = RUNNING,
          value_parser = OsStringValueParser::new().try_map(parse_variable))]
    pub env: Vec<(String, OsString)>,

    /// Put each candidate here, for a target that reads a fixed path; allows only one job
    #[arg(long, value_name = "PATH", help_heading = RUNNING)]
    pub input_path: Option<PathBuf>,

    /// Give each candidate this file name; without @@, the target runs in the candidate's folder
    #[arg(long, value_name = "NAME", conflicts_with = "input_path", help_heading = RUNNING,
          value_parser = OsStringValueParser::new().try_map(parse_file_name))]
    pub input_name: Option<OsString>,

    /// Limit the target's memory, such as 512M or 2G; a bare number is in MiB
    #[arg(long, value_name = "SIZE", value_parser = parse_size, help_heading = RUNNING)]
    pub memory_limit: Option<u64>,

    /// Leave address space randomization on; by default it is turned off, as GDB does
    #[arg(long, help_heading = RUNNING)]
    pub aslr: bool,

    /// Always fork each run from just before the target first touches its input [default: where it pays]
    #[arg(long, conflicts_with = "script", help_heading = RUNNING)]
    pub snapshot: bool,

    /// Start the target afresh for every run
    #[arg(long, conflicts_with = "snapshot", help_heading = RUNNING)]
    pub no_snapshot: bool,

    /// Run `PROGRAM FILE` on each candidate first, to mend a checksum that cannot be inferred
    #[arg(long, value_name = "PROGRAM", help_heading = RUNNING)]
    pub repair: Option<PathBuf>,

    /// How many stack frames the signature covers
    #[arg(long, value_name = "N", default_value_t = DEFAULT_FRAMES, help_heading = SAME_CRASH,
          value_parser = clap::value_parser!(u8).range(1..=200))]
    pub frames: u8,

    /// Which frames make up the signature
    #[arg(long, value_enum, default_value_t, help_heading = SAME_CRASH)]
    pub signature: SignatureChoice,

    /// Leave out frames whose whole function, source file or module name matches (repeatable)
    #[arg(long, value_name = "REGEX", value_parser = parse_pattern, help_heading = SAME_CRASH)]
    pub ignore_frame: Vec<String>,

    /// Also require the same fault address
    #[arg(long, help_heading = SAME_CRASH)]
    pub fault_address: bool,

    /// The failure is this exit status; `nonzero` holds on to whichever the crash file gives
    #[arg(long, value_name = "STATUS", value_parser = parse_status, group = "failure",
          help_heading = OTHER_FAILURES)]
    pub fail_on_exit: Option<ExitStatus>,

    /// The failure is output that matches; text captured in (groups) must stay the same too
    #[arg(long, value_name = "REGEX", value_parser = parse_pattern, group = "failure",
          allow_hyphen_values = true, help_heading = OTHER_FAILURES)]
    pub fail_on_output: Option<String>,

    /// The failure is running past --timeout, which is 1 second here unless you set it
    #[arg(long, group = "failure", help_heading = OTHER_FAILURES)]
    pub fail_on_hang: bool,

    /// The failure is other output or another exit status than this build gives with the same ARGS
    #[arg(long, value_name = "PROGRAM", group = "failure", help_heading = OTHER_FAILURES)]
    pub reference: Option<PathBuf>,

    /// PROGRAM is an interestingness script: it exits 0 for a candidate that shows the failure
    #[arg(long, group = "failure", help_heading = OTHER_FAILURES)]
    pub script: bool,

    /// Those that [`run_as_fuzzed`](Self::run_as_fuzzed) has applied.
    #[arg(skip)]
    pub fuzzer: FuzzerSettings,

    /// The target and its arguments. `@@` is the candidate's path; without it the candidate is
    /// standard input
    #[arg(last = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
}

impl TargetOptions {
    /// The defaults for a command.
    pub fn for_command(command: Vec<OsString>) -> Self {
        Self {
            command,
            frames: DEFAULT_FRAMES,
            ..Self::default()
        }
    }

    /// Whether an argument holds `@@`.
    pub fn names_input(&self) -> bool {
        let has_place = |word: &OsString| memchr::memmem::find(word.as_bytes(), b"@@").is_some();
        self.command.iter().skip(1).any(has_place)
    }

    /// Whether the target expects the candidate in its working directory, and was given no other.
    pub fn runs_beside_input(&self) -> bool {
        self.cwd.is_none() && (self.script || self.input_name.is_some() && !self.names_input())
    }

    /// What the target sees a candidate called, which would otherwise be `name`.
    pub(super) fn scratch_name(&self, name: &std::ffi::OsStr) -> OsString {
        (self.input_name.clone()).unwrap_or_else(|| self.fuzzer.with_extension(name))
    }

    /// The value that the target gets for a variable.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let given = self.env.iter().rfind(|(variable, _)| variable == name);
        (given.map(|(_, value)| value.clone())).or_else(|| std::env::var_os(name))
    }

    pub(super) fn find_program(&self) -> Result<PathBuf, ExecError> {
        let name = self.command.first().ok_or(ExecError::NoProgram)?;
        lookup::program(name.into(), self.cwd.as_deref(), self.variable("PATH"))
    }

    pub(super) fn find_reference(&self) -> Result<Option<PathBuf>, ExecError> {
        let find = |name| lookup::program(name, self.cwd.as_deref(), self.variable("PATH"));
        self.reference.clone().map(find).transpose()
    }

    /// A bare name is left for PATH to find, unless the current folder has it.
    pub fn repair_program(&self) -> Option<PathBuf> {
        let program = self.repair.as_ref()?;
        let is_path = program.components().count() > 1 || program.is_file();
        let absolute = is_path.then(|| std::path::absolute(program).ok()).flatten();
        absolute.or_else(|| Some(program.clone()))
    }

    /// Whether the failure is a crash, rather than one of the other choices.
    pub fn expects_crashes(&self) -> bool {
        !(self.script
            || self.fail_on_hang
            || self.reference.is_some()
            || self.fail_on_exit.is_some()
            || self.fail_on_output.is_some())
    }

    /// Arguments that parse back to these options, and mean the same from any folder.
    pub fn to_args(&self) -> Vec<OsString> {
        let mut args = Vec::new();
        let mut set = |flag: &str, value: Option<OsString>| {
            args.extend(value.map(|value| join(&format!("--{flag}="), value)));
        };
        let absolute = |path: &PathBuf| std::path::absolute(path).unwrap_or_else(|_| path.clone());
        let cwd = self
            .cwd
            .clone()
            .or_else(|| (!self.runs_beside_input()).then(|| ".".into()));

        set("engine", value_name(self.engine));
        set(
            "timeout",
            self.timeout
                .map(|time| format!("{}ns", time.as_nanos()).into()),
        );
        set("cwd", cwd.map(|cwd| absolute(&cwd).into()));
        for (name, value) in &self.env {
            set("env", Some(join(&format!("{name}="), value.clone())));
        }
        set("input-path", self.input_path.clone().map(Into::into));
        set("input-name", self.input_name.clone());
        set(
            "memory-limit",
            self.memory_limit
                .map(|bytes| format!("{}K", bytes >> 10).into()),
        );
        set("repair", self.repair_program().map(Into::into));
        let reference = self.find_reference().unwrap_or(self.reference.clone());
        set("reference", reference.map(Into::into));
        set("frames", Some(self.frames.to_string().into()));
        set("signature", value_name(self.signature));
        for pattern in &self.ignore_frame {
            set("ignore-frame", Some(pattern.into()));
        }
        set(
            "fail-on-output",
            self.fail_on_output.clone().map(Into::into),
        );
        set(
            "fail-on-exit",
            self.fail_on_exit.map(|status| match status {
                ExitStatus::Exactly(status) => status.to_string().into(),
                ExitStatus::Nonzero => "nonzero".into(),
            }),
        );

        let switches = [
            ("--aslr", self.aslr),
            ("--snapshot", self.snapshot),
            ("--no-snapshot", self.no_snapshot),
            ("--fault-address", self.fault_address),
            ("--fail-on-hang", self.fail_on_hang),
            ("--script", self.script),
        ];
        args.extend(
            switches
                .into_iter()
                .filter(|&(_, on)| on)
                .map(|(flag, _)| flag.into()),
        );

        args.push("--".into());
        if let Some((name, arguments)) = self.command.split_first() {
            args.push(
                self.find_program()
                    .map_or_else(|_| name.clone(), Into::into),
            );
            args.extend_from_slice(arguments);
        }
        args
    }

    /// The flags of [`Self::to_args`] that a command in the current folder would have to give.
    pub fn unusual_flags(&self) -> Vec<OsString> {
        let defaults = Self::for_command(Vec::new()).to_args();
        let flags = self.to_args().into_iter().take_while(|it| it != "--");
        flags.filter(|it| !defaults.contains(it)).collect()
    }
}

fn join(head: &str, tail: OsString) -> OsString {
    let mut joined = OsString::from(head);
    joined.push(tail);
    joined
}

fn value_name(choice: impl ValueEnum) -> Option<OsString> {
    choice
        .to_possible_value()
        .map(|value| value.get_name().into())
}

/// Reads seconds (`2`, `0.5`) or a time with units (`500ms`, `5m`).
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    duration
        .filter(|duration| !duration.is_zero() && *duration <= LONGEST_DURATION)
        .ok_or_else(|| {
            "expected a time above zero and up to a year, such as 2, 0.5, 500ms or 5m".into()
        })
}

fn parse_size(text: &str) -> Result<u64, String> {
    let (digits, unit) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    let scale = match unit.to_ascii_uppercase().as_str() {
        "K" | "KB" | "KIB" => Some(1 << 10),
        "" | "M" | "MB" | "MIB" => Some(1 << 20),
        "G" | "GB" | "GIB" => Some(1 << 30),
        _ => None,
    };
    (digits.parse::<u64>().ok().zip(scale))
        .and_then(|(count, scale)| count.checked_mul(scale))
        .filter(|&bytes| bytes >= 4 << 20)
        .ok_or_else(|| "expected a size of at least 4M, such as 512M or 2G".into())
}

fn parse_variable(text: OsString) -> Result<(String, OsString), &'static str> {
    let bytes = text.as_bytes();
    let length = bytes
        .iter()
        .take_while(|b| b.is_ascii_alphanumeric() || **b == b'_')
        .count();
    match bytes.split_at(length) {
        (name @ [first, ..], [b'=', value @ ..]) if !first.is_ascii_digit() => Ok((
            String::from_utf8_lossy(name).into_owned(),
            std::ffi::OsStr::from_bytes(value).to_owned(),
        )),
        _ => Err("expected NAME=VALUE, with a name of letters, digits and underscores"),
    }
}

fn parse_file_name(name: OsString) -> Result<OsString, &'static str> {
    match std::path::Path::new(&name).file_name() == Some(&name) {
        true => Ok(name),
        false => {
            Err("expected a name with no folder, such as input.png; --input-path takes a path")
        }
    }
}

fn parse_pattern(text: &str) -> Result<String, regex::Error> {
    regex::Regex::new(text).map(|_| text.to_owned())
}

fn parse_status(text: &str) -> Result<ExitStatus, &'static str> {
    match text {
        "nonzero" => Ok(ExitStatus::Nonzero),
        _ => text
            .parse()
            .map(ExitStatus::Exactly)
            .map_err(|_| "expected 0 to 255, or `nonzero`"),
    }
}
