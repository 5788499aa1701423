//! Everything that goes into starting one worker's copy of the target.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use nix::sys::personality::{self, Persona};
use nix::sys::resource::{Resource, setrlimit};

use super::ExecError;

#[derive(Clone)]
pub struct Launch {
    /// The program's path, then its arguments.
    pub command: Vec<OsString>,
    /// What is set on top of unflip's own environment.
    pub variables: Vec<(String, OsString)>,
    pub cwd: PathBuf,
    pub input: PathBuf,
    pub stdin: PathBuf,
    pub address_space_limit: Option<u64>,
    pub aslr: bool,
}

/// A launch in the form that the kernel takes.
pub struct RawLaunch {
    pub command: Vec<CString>,
    pub environment: Vec<CString>,
    pub cwd: CString,
}

impl Launch {
    pub fn raw(&self) -> Result<RawLaunch, ExecError> {
        let mut environment: BTreeMap<OsString, OsString> = std::env::vars_os().collect();
        environment
            .extend((self.variables.iter()).map(|(name, value)| (name.into(), value.clone())));
        let assign = |(name, value): (OsString, _)| c_string(&[name, value].join(OsStr::new("=")));
        Ok(RawLaunch {
            command: (self.command.iter().map(|word| c_string(word))).collect::<Result<_, _>>()?,
            environment: environment
                .into_iter()
                .map(assign)
                .collect::<Result<_, _>>()?,
            cwd: c_string(self.cwd.as_os_str())?,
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
pub fn set_limits(address_space_limit: Option<u64>, aslr: bool) -> nix::Result<()> {
    if !aslr {
        // Containers often refuse this, and signatures do not depend on it.
        let _ =
            personality::get().and_then(|now| personality::set(now | Persona::ADDR_NO_RANDOMIZE));
    }
    setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
    if let Some(bytes) = address_space_limit {
        setrlimit(Resource::RLIMIT_AS, bytes, bytes)?;
    }
    Ok(())
}

fn c_string(text: &OsStr) -> Result<CString, ExecError> {
    CString::new(text.as_bytes()).map_err(|_| ExecError::ZeroByte)
}
