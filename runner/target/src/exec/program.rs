//! The command as the user gave it, checked and with every path made absolute.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf, absolute};

use memchr::memmem::find;

use super::lookup::{is_executable, read_head};
use super::reference::Reference;
use super::{TargetOptions, guest};
use crate::backend::stub::Guest;
use crate::process::ExecError;

const PLACEHOLDER: &[u8] = b"@@";

#[derive(Clone)]
pub(super) struct Program {
    pub options: TargetOptions,
    pub path: PathBuf,
    /// What the kernel starts in place of a program that is a script.
    pub interpreter: Option<Interpreter>,
    pub guest: Option<Guest>,
    pub reference: Option<Reference>,
    pub cwd: PathBuf,
    pub input_path: Option<PathBuf>,
}

/// The `#!` line of a script.
#[derive(Clone)]
pub(super) struct Interpreter {
    pub path: PathBuf,
    pub argument: Option<OsString>,
}

impl Program {
    pub fn check(options: &TargetOptions) -> Result<Self, ExecError> {
        let given = options.cwd.clone().unwrap_or_else(|| ".".into());
        let cwd = (given.join(".").metadata().and_then(|_| absolute(&given)))
            .map_err(|cause| ExecError::WorkingDirectory { path: given, cause })?;
        let program = options.find_program()?;
        let reference = options.find_reference()?;
        Ok(Self {
            reference: reference
                .map(|it| Reference::new(it, &program))
                .transpose()?,
            interpreter: interpreter_of(&program, &cwd)?,
            guest: guest::find(&program, options, &cwd).filter(|_| !options.script),
            input_path: options.input_path.as_ref().map(|path| cwd.join(path)),
            options: options.clone(),
            path: program,
            cwd,
        })
    }

    /// This command and the path of an input called `name`, with every path below the current
    /// folder made relative. If the target works outside that folder, its own stands in.
    pub fn portable(&self, name: &str, unshared: &Path) -> (Self, PathBuf) {
        let here = std::env::current_dir()
            .ok()
            .filter(|it| self.cwd.starts_with(it));
        let base = here.as_ref().unwrap_or(&self.cwd);
        let cwd = self.cwd.strip_prefix(base).unwrap_or(&self.cwd);
        let up: PathBuf = match cwd.components().count() {
            0 => ".".into(),
            depth => std::iter::repeat_n("..", depth).collect(),
        };
        let relative = |path: &Path| match path.strip_prefix(unshared).or(path.strip_prefix(base)) {
            Ok(rest) => up.join(rest),
            Err(_) => path.to_owned(),
        };
        let mut program = Self {
            path: relative(&self.path),
            input_path: self.input_path.as_deref().map(relative),
            cwd: Path::new(".").join(cwd),
            ..self.clone()
        };
        // GDB would hand a script's path to its interpreter, which does not look on PATH.
        if let Some(name) = self
            .name_on_path()
            .filter(|_| self.interpreter.is_none() && program.path.is_absolute())
        {
            program.path = name.into();
        }
        if let Some(guest) = &mut program.guest {
            guest.path = relative(&guest.path);
        }
        if let Some(reference) = &mut program.reference {
            reference.path = relative(&reference.path);
        }
        (program, up.join(name))
    }

    /// The program's bare name, if the user left it to PATH to find. Another machine may have it elsewhere.
    pub fn name_on_path(&self) -> Option<&Path> {
        let name = Path::new(self.options.command.first()?);
        let is_bare = !name.as_os_str().as_encoded_bytes().contains(&b'/');
        let has_own_path = self.options.env.iter().any(|(name, _)| name == "PATH");
        (is_bare && !has_own_path).then_some(name)
    }

    /// The machine-code file that a run starts in.
    pub fn executable(&self) -> &Path {
        self.interpreter
            .as_ref()
            .map_or(&self.path, |interpreter| &interpreter.path)
    }

    /// The arguments after the program's name, for a candidate at `input`.
    pub fn arguments(&self, input: &Path) -> Vec<OsString> {
        let given = self.options.arguments();
        let mut arguments: Vec<_> = given.iter().map(|arg| substitute(arg, input)).collect();
        if self.options.script && !self.options.names_input() {
            arguments.push(input.into());
        }
        arguments
    }

    /// Whether the candidate is the target's standard input.
    pub fn reads_stdin(&self) -> bool {
        self.options.script || !(self.options.names_input() || self.input_path.is_some())
    }

    /// The folder to run in. Some targets expect to find the candidate there.
    pub fn cwd_for<'a>(&'a self, input: &'a Path) -> &'a Path {
        match input.parent() {
            Some(folder) if self.options.runs_beside_input() => folder,
            _ => &self.cwd,
        }
    }
}

fn substitute(argument: &OsStr, input: &Path) -> OsString {
    let (mut done, mut rest) = (Vec::new(), argument.as_bytes());
    while let Some(at) = find(rest, PLACEHOLDER) {
        done.extend_from_slice(&rest[..at]);
        done.extend_from_slice(input.as_os_str().as_bytes());
        rest = &rest[at + PLACEHOLDER.len()..];
    }
    done.extend_from_slice(rest);
    OsString::from_vec(done)
}

fn interpreter_of(program: &Path, cwd: &Path) -> Result<Option<Interpreter>, ExecError> {
    let head = read_head(program).map_err(|cause| ExecError::Spawn {
        program: program.into(),
        cause,
    })?;
    if head.starts_with(b"\x7fELF") {
        return Ok(None);
    }
    let line = head
        .strip_prefix(b"#!")
        .ok_or_else(|| ExecError::NotAProgram(program.into()))?;
    let line = line
        .split(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default()
        .trim_ascii_start();
    let mut words = line.splitn(2, |byte| matches!(byte, b' ' | b'\t'));
    let path = cwd.join(OsStr::from_bytes(words.next().unwrap_or_default()));
    if !is_executable(&path) {
        return Err(ExecError::InterpreterMissing {
            script: program.into(),
            interpreter: path,
        });
    }
    let argument = words
        .next()
        .map(<[u8]>::trim_ascii)
        .filter(|word| !word.is_empty());
    Ok(Some(Interpreter {
        path,
        argument: argument.map(|word| OsStr::from_bytes(word).into()),
    }))
}
