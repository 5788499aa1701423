//! The program under test, and how a session remembers it.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use unflip_target::exec::{Engine, FuzzerSettings, TargetOptions};
use unflip_target::process::shell;
use unflip_target::util::private;

use super::{DriveError, Identity, Mismatch, ModuleRecord};
use crate::store::{FUZZER_FILE, Session, SessionError, Store, arguments, read_json};

const SIGNATURE_FLAGS: [&str; 7] = [
    "--reference",
    "--frames",
    "--signature",
    "--ignore-frame",
    "--fault-address",
    "--fail-on-",
    "--script",
];

/// An engine, with the arguments that it was started by. One target can serve many sessions.
pub struct Target {
    pub engine: Arc<Engine>,
    pub repair: Option<PathBuf>,
    arguments: Vec<OsString>,
}

impl Target {
    pub fn start(options: &TargetOptions) -> Result<Arc<Self>, DriveError> {
        Ok(Self::with(Engine::start(options)?))
    }

    fn with(engine: Arc<Engine>) -> Arc<Self> {
        Arc::new(Self {
            repair: engine.options().repair_program(),
            arguments: engine.options().to_args(),
            engine,
        })
    }

    /// The same command with other options, if `change` changes any.
    pub fn vary(
        self: &Arc<Self>,
        change: impl FnOnce(&mut TargetOptions),
    ) -> Result<Arc<Self>, DriveError> {
        let mut options = self.engine.options().clone();
        change(&mut options);
        match options == *self.engine.options() {
            true => Ok(self.clone()),
            false => Ok(Self::with(self.engine.start_variant(&options)?)),
        }
    }

    /// The target for an existing session: the one `given` on the command line, else the one that it
    /// began with. A command that came from anywhere but this user's own store is never run.
    pub fn of(
        session: &Session,
        given: Option<&Arc<Self>>,
        store: &Store,
    ) -> Result<Arc<Self>, DriveError> {
        let fuzzer = Self::fuzzer_of(session.folder())?;
        let target = match given {
            Some(target) => target.vary(|options| {
                // A triage adds this flag itself, for the files that a fuzzer found to hang.
                let is_hang = session
                    .header()
                    .signature_flags
                    .iter()
                    .any(|it| it == "--fail-on-hang");
                options.fail_on_hang |=
                    is_hang && options.expects_crashes() && !store.owns(session.folder());
                options.run_as_fuzzed(&fuzzer);
            })?,
            None if Self::is_remembered(session, store) => {
                let mut options = arguments::read(session.folder())?;
                options.run_as_fuzzed(&fuzzer);
                Self::start(&options)?
            }
            None => return Err(DriveError::NoTarget),
        };
        target.check(session, session.folder())?;
        Ok(target)
    }

    /// The target that one of the user's own sessions began with. If its program has changed since,
    /// the store's copy takes its place.
    pub fn as_it_crashed(session: &Session, store: &Store) -> Option<Arc<Self>> {
        Self::of(session, None, store).ok().or_else(|| {
            Self::is_remembered(session, store).then_some(())?;
            let mut options = arguments::read(session.folder()).ok()?;
            options.command[0] = store.kept_build(&session.header().program_digest)?.into();
            Self::of(session, Some(&Self::start(&options).ok()?), store).ok()
        })
    }

    /// Refuses a session, kept at `place`, whose hashes this target would not give.
    pub fn check(&self, session: &Session, place: &Path) -> Result<(), DriveError> {
        let header = session.header();
        let stored = Identity {
            program_digest: &header.program_digest,
            setup: &header.signature_flags,
            modules: ModuleRecord::in_folder(session.folder()).read()?,
        };
        let program =
            match Identity::of(&self.engine, &self.signature_flags(), &stored).mismatch(&stored) {
                None => return Ok(()),
                Some(Mismatch::Program) => self.engine.program().to_owned(),
                Some(Mismatch::Module(module)) => module.into(),
                Some(Mismatch::Setup) => {
                    return Err(DriveError::OtherSignature(match stored.setup {
                        [] => "no such flags".to_owned(),
                        flags => shell::join(flags),
                    }));
                }
            };
        let place = place.to_owned();
        Err(DriveError::TargetChanged { program, place })
    }

    /// Those of its flags that change what a failure is called.
    pub fn signature_flags(&self) -> Vec<String> {
        let mut flags: Vec<_> = (self.engine.options().unusual_flags().iter())
            .map(|flag| flag.to_string_lossy().into_owned())
            .filter(|flag| SIGNATURE_FLAGS.iter().any(|name| flag.starts_with(name)))
            // Another machine has the reference in another folder. Its digest is among the modules'.
            .map(|flag| {
                match flag
                    .rsplit_once('/')
                    .filter(|_| flag.starts_with("--reference"))
                {
                    Some((_, name)) => format!("--reference={name}"),
                    None => flag,
                }
            })
            .collect();
        flags.sort();
        flags
    }

    /// Whether [`of`](Self::of) can do without a given target.
    pub fn is_remembered(session: &Session, store: &Store) -> bool {
        store.owns(session.folder()) && session.folder().join(arguments::FILE_NAME).is_file()
    }

    /// Lets the session in `folder` be resumed without its command being given again.
    pub fn remember(&self, folder: &Path) -> Result<(), SessionError> {
        arguments::write(folder, &self.arguments)?;
        let (fuzzer, path) = (&self.engine.options().fuzzer, folder.join(FUZZER_FILE));
        let write = || private::create(&path)?.write_all(&serde_json::to_vec(fuzzer)?);
        match fuzzer.is_empty() {
            true => Ok(()),
            false => write().map_err(SessionError::writing(&path)),
        }
    }

    /// The settings of the fuzzer that found the crash of the session in `folder`.
    pub fn fuzzer_of(folder: &Path) -> Result<FuzzerSettings, SessionError> {
        Ok(read_json(&folder.join(FUZZER_FILE))?.unwrap_or_default())
    }
}
