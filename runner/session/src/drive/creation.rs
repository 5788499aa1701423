//! Making a session from the user's files.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use unflip_core::session::{Event, FORMAT, Header};
use unflip_core::signature::{MEMORY_LEAK, RulesVersion};
use unflip_target::exec::{
    Background, Cancel, End, ExecError, LeakCheck, Mode, Trial, Worker, first_input, whole_file,
};

use super::{DriveError, Intake, Runner};
use crate::pair::{Pair, PairOptions};
use crate::store::{self, Session, Store};

/// The files to minimize. `seed` may be a file or a folder.
#[derive(Clone, Debug)]
pub struct Inputs {
    pub seed: Option<PathBuf>,
    pub crash: PathBuf,
    pub options: PairOptions,
}

impl Intake {
    /// A new session among the user's own.
    pub fn store(&self, store: &Store, inputs: &Inputs) -> Result<Runner, DriveError> {
        let id = store::new_id();
        let (runner, engine) = (
            self.create(&store.folder(&id), id, inputs)?,
            &self.target.engine,
        );
        if inputs.seed.is_some() && !engine.program().starts_with("/usr") {
            // Without the copy, a test or a ticket withholds the result once the program has changed.
            drop(store.keep_build(engine.program(), &engine.build.program_digest));
        }
        Ok(runner)
    }

    /// A new session in `folder`, which must not exist yet, and is not left behind on an error.
    pub fn create(&self, folder: &Path, id: String, inputs: &Inputs) -> Result<Runner, DriveError> {
        store::create_private_folder(folder)?;
        self.fill(folder, id, inputs)
            .inspect_err(|_| drop(fs::remove_dir_all(folder)))
    }

    /// A runner for a session that exists, and that `Target::of` has matched with this target.
    pub fn resume(&self, session: Arc<Session>) -> Runner {
        let input_name = session.header().crash_name.clone();
        Runner::new(session, self.clone(), OsStr::new(&input_name), 0)
    }

    fn fill(&self, folder: &Path, id: String, inputs: &Inputs) -> Result<Runner, DriveError> {
        let engine = &self.target.engine;
        let input_name = inputs.crash.file_name().unwrap_or(OsStr::new("input"));
        let input_name = &*engine.options().fuzzer.with_extension(input_name);
        let (mut worker, timer) = (None, engine.timer());
        let (mut probes, cancel) = (0, Cancel::on([&self.stop]));
        let seed = inputs.seed.as_deref().and_then(first_input);
        let background = Background::of_pair(seed, first_input(&inputs.crash));
        let (leaks, mut may_leak) = (LeakCheck::against_empty_file().with(background), true);
        // Probes are only compared with one another, so they need not wait for GDB.
        let is_provisional = engine.is_gdb_cold();
        let mut probe = |bytes: &[u8]| {
            // The worker is made only at the first probe. With --input-path it moves the file at that
            // path aside, and that may be the crash file, which must be read first.
            let worker = match &mut worker {
                Some(worker) => worker,
                none => none.insert(Worker::new(engine, input_name)?),
            };
            worker.set_provisional(is_provisional);
            let trial = &mut Trial {
                worker,
                write: &mut whole_file(bytes),
                timer: &timer,
                mode: Mode::Calibrate,
                cancel: &cancel,
            };
            let run = match may_leak {
                true => leaks.run_file(trial),
                false => leaks.run_candidate(trial, false),
            };
            let run = match run {
                Err(ExecError::Cancelled) => return Err(DriveError::StoppedEarly.into()),
                run => run?,
            };
            may_leak &= !matches!(&run.end, End::Crash(it) if it.signature.kind != MEMORY_LEAK);
            probes += run.executions;
            Ok(run.ending())
        };
        let Inputs {
            seed,
            crash,
            options,
        } = inputs;
        let mut options = options.clone();
        options.repair.clone_from(&self.target.repair);
        let (pair, notices) = Pair::create(folder, seed.as_deref(), crash, &options, &mut probe)?;

        self.target.remember(folder)?;
        let seed_name = pair.seed_path().and_then(Path::file_name);
        let header = Header {
            format: FORMAT,
            id,
            created: store::now(),
            seed_name: seed_name.map(|name| name.to_string_lossy().into_owned()),
            crash_name: input_name.to_string_lossy().into_owned(),
            command: engine.command(),
            program_digest: engine.build.program_digest.clone(),
            signature_flags: self.target.signature_flags(),
            rules: RulesVersion::LATEST,
        };
        let session = Session::create(folder, header, pair)?;
        session.record(notices.into_iter().map(|message| Event::Notice { message }))?;
        Ok(Runner::new(
            Arc::new(session),
            self.clone(),
            input_name,
            probes,
        ))
    }
}
