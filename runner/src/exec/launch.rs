//! Everything that goes into starting one worker's copy of the target.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::sys::resource::{Resource, setrlimit};

use super::ExecError;
use super::sanitizer::{self, ReportFile};
use super::target::Target;

const RUST_BACKTRACE: &str = "RUST_BACKTRACE";

/// The ways in which the launches of one worker differ.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    /// Sanitizers put names in their reports.
    pub symbolize: bool,
    /// A sanitizer enforces the memory limit, since it cannot start under the kernel's.
    pub sanitizer_limits_memory: bool,
}

pub(crate) struct Launch {
    /// The program's path, then its arguments.
    pub command: Vec<OsString>,
    /// What is set on top of unflip's own environment.
    pub variables: Vec<(String, OsString)>,
    pub cwd: PathBuf,
    #[cfg_attr(not(tracer), allow(dead_code))]
    pub input: PathBuf,
    pub stdin: PathBuf,
    pub address_space_limit: Option<u64>,
    pub aslr: bool,
    #[cfg_attr(not(tracer), allow(dead_code))]
    pub(super) variant: Variant,
    /// The same again, ready for the kernel.
    #[cfg_attr(not(tracer), allow(dead_code))]
    pub raw: RawLaunch,
}

#[cfg_attr(not(tracer), allow(dead_code))]
pub(crate) struct RawLaunch {
    pub command: Vec<CString>,
    pub environment: Vec<CString>,
    pub cwd: CString,
}

impl Launch {
    pub(super) fn new(
        target: &Target,
        input: &Path,
        report: &ReportFile,
        variant: Variant,
    ) -> Result<Self, ExecError> {
        let options = &target.options;
        let cwd = target.cwd_for(input).to_owned();
        let (address_space_limit, sanitizer_limit) = match variant.sanitizer_limits_memory {
            true => (None, options.memory_limit),
            false => (options.memory_limit, None),
        };
        let mut command = target.arguments(input);
        command.insert(0, target.program.clone().into());
        let mut variables = vec![("PWD".to_owned(), cwd.clone().into())];
        // Many shells export this, and it makes each panic a hundred times slower. GDB has the stack.
        if options.expects_crashes() && std::env::var_os(RUST_BACKTRACE).is_some() {
            variables.push((RUST_BACKTRACE.into(), "0".into()));
        }
        variables.extend_from_slice(&options.env);
        // A script is its own judge, and may well expect the sanitizers' usual ways.
        if !options.script {
            variables.extend(sanitizer::variables(
                options,
                report,
                variant.symbolize,
                sanitizer_limit,
            ));
        }

        let mut environment: BTreeMap<OsString, OsString> = std::env::vars_os().collect();
        environment.extend(
            variables
                .iter()
                .map(|(name, value)| (name.into(), value.clone())),
        );
        let raw = RawLaunch {
            command: command
                .iter()
                .map(|word| c_string(word))
                .collect::<Result<_, _>>()?,
            environment: (environment.into_iter())
                .map(|(name, value)| c_string(&[name, value].join("=".as_ref())))
                .collect::<Result<_, _>>()?,
            cwd: c_string(cwd.as_os_str())?,
        };
        let stdin = if target.reads_stdin() {
            input
        } else {
            Path::new("/dev/null")
        }
        .into();
        Ok(Self {
            command,
            variables,
            cwd,
            input: input.into(),
            stdin,
            address_space_limit,
            aslr: options.aslr,
            variant,
            raw,
        })
    }

    pub fn failed(&self, cause: std::io::Error) -> ExecError {
        ExecError::Spawn {
            program: self.command[0].clone().into(),
            cause,
        }
    }
}

/// For the child, before it becomes the target. It only makes system calls.
pub(super) fn set_limits(address_space_limit: Option<u64>) -> nix::Result<()> {
    setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
    if let Some(bytes) = address_space_limit {
        setrlimit(Resource::RLIMIT_AS, bytes, bytes)?;
    }
    Ok(())
}

fn c_string(text: &OsStr) -> Result<CString, ExecError> {
    CString::new(text.as_bytes()).map_err(|_| ExecError::ZeroByte)
}
