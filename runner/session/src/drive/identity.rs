//! Whether stored work was made with the target that is at hand.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use unflip_target::exec::{Digests, Engine, ExecError};
use unflip_target::util::sync::lock;

use super::DriveError;
use super::output::replace_json;
use crate::store::{MODULES_FILE, read_json};

/// What must be the same for two targets' hashes to be compared.
pub struct Identity<'a> {
    pub program_digest: &'a str,
    /// The options and arguments that change what a crash is called.
    pub setup: &'a [String],
    pub modules: Digests,
}

pub enum Mismatch {
    Program,
    /// A module has changed. This is its path, as the record has it.
    Module(String),
    Setup,
}

impl<'a> Identity<'a> {
    /// Today's identity of a target, with all that it takes to compare it with `stored`.
    pub fn of(engine: &'a Engine, setup: &'a [String], stored: &Identity) -> Self {
        Self {
            program_digest: &engine.build.program_digest,
            setup,
            modules: engine.build.modules(&stored.modules),
        }
    }

    /// The first difference, if any. A module that only one of the two has a record of does not count.
    pub fn mismatch(&self, other: &Identity) -> Option<Mismatch> {
        if self.program_digest != other.program_digest {
            return Some(Mismatch::Program);
        }
        let module = changed_module(&self.modules, &other.modules).map(Mismatch::Module);
        module.or((self.setup != other.setup).then_some(Mismatch::Setup))
    }
}

fn changed_module(one: &Digests, other: &Digests) -> Option<String> {
    let has_changed =
        |(place, digest): &(&String, _)| other.get(*place).is_some_and(|it| it != *digest);
    one.iter().find(has_changed).map(|(place, _)| place.clone())
}

/// The file in a session's or a triage's folder that lists the target's own modules.
pub struct ModuleRecord {
    path: PathBuf,
    /// How many files the engine knew at the last update, and whether the target hid crashes.
    recorded: Mutex<(usize, bool)>,
}

impl ModuleRecord {
    pub fn in_folder(folder: &Path) -> Self {
        Self {
            path: folder.join(MODULES_FILE),
            recorded: Mutex::default(),
        }
    }

    /// There is no file if the target has no such modules, or if release 0.1.0 stored the work.
    pub fn read(&self) -> Result<Digests, DriveError> {
        Ok(read_json(&self.path)?.unwrap_or_default())
    }

    /// Adds what the engine's runs have loaded, and the conditions that they ran under. Call it
    /// before anything that they showed is stored.
    pub fn update(&self, engine: &Engine) -> Result<(), DriveError> {
        let known = (engine.build.file_count(), engine.hides_crashes());
        let mut recorded = lock(&self.recorded);
        if *recorded != known {
            self.extend(engine.build.modules(&self.read()?))?;
            let conditions = engine.conditions(&Default::default());
            super::record_conditions(&self.path.with_file_name(""), conditions)?;
            *recorded = known;
        }
        Ok(())
    }

    pub fn extend(&self, mut modules: Digests) -> Result<(), DriveError> {
        let stored = self.read()?;
        if let Some(place) = changed_module(&stored, &modules) {
            return Err(ExecError::Rebuilt(place.into()).into());
        }
        modules.extend(stored.clone());
        if modules == stored {
            Ok(())
        } else {
            replace_json(&self.path, &modules)
        }
    }

    /// Keeps only the modules' names, since an imported session may not choose a path to be read.
    pub fn forget_places(&self) -> Result<(), DriveError> {
        let name = |(place, digest): (String, _)| Some((place.rsplit('/').next()?.into(), digest));
        let names = Digests::from_iter(self.read()?.into_iter().filter_map(name));
        replace_json(&self.path, &names)
    }
}
