//! A warm GDB that names the stacks in core files.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::backtrace::{self, Backtrace, StackContext};
use super::libraries;
use super::process::{Gdb, Installation, memory_file, path_of};
use crate::process::{Cancel, ExecError};

/// How many GDBs may die on one core file before that is an error.
const ATTEMPTS: usize = 3;
/// The version that is known to list mangled names as they are. 10 and 11 shorten them, which would
/// change hashes.
const LEAVES_NAMES_MANGLED: u32 = 13;

pub struct PostMortem {
    installation: Installation,
    /// GDB, and the program whose symbols it holds, if any.
    warm: Option<(Gdb, Option<PathBuf>)>,
}

impl PostMortem {
    pub fn new(installation: Installation) -> Self {
        Self {
            installation,
            warm: None,
        }
    }

    /// Starts GDB without waiting for it.
    pub fn start(&mut self) -> Result<(), ExecError> {
        self.warm = Some((self.new_gdb()?, None));
        Ok(())
    }

    /// Has GDB begin to read the program's symbols, unless it has read any already.
    pub fn warm_up(&mut self, executable: &Path, cancel: &Cancel) -> Result<(), ExecError> {
        if let Some((_, None)) = self.warm {
            let gdb = self.take_gdb_for(executable, cancel)?;
            self.warm = Some((gdb, Some(executable.into())));
        }
        Ok(())
    }

    /// Reads a core file's stack. A GDB that fails is replaced, and asked the same again.
    pub fn examine(&mut self, core: &[u8], reading: StackContext) -> Result<Backtrace, ExecError> {
        let (executable, cancel) = (&reading.space.executable, reading.cancel);
        let mut file = memory_file()?;
        file.write_all(core).map_err(ExecError::Resources)?;

        let mut attempt = || {
            let mut gdb = self.take_gdb_for(executable, cancel)?;
            gdb.hide_debug_files(cancel)?;
            gdb.ask(&format!("core-file {}", path_of(&file)), cancel)?;
            let (backtrace, _) = backtrace::read(&mut gdb, reading)?;
            gdb.send("core-file");
            gdb.forget_events();
            self.warm = Some((gdb, Some(executable.into())));
            Ok(backtrace)
        };
        for _ in 1..ATTEMPTS {
            match attempt() {
                Err(ExecError::Gdb(_)) => {}
                result => return result,
            }
        }
        attempt()
    }

    fn take_gdb_for(&mut self, executable: &Path, cancel: &Cancel) -> Result<Gdb, ExecError> {
        let mut gdb = match self.warm.take() {
            Some((gdb, Some(loaded))) if loaded == executable => return Ok(gdb),
            Some((gdb, _)) => gdb,
            None => self.new_gdb()?,
        };
        libraries::remove_all(&mut gdb);
        gdb.has_mangled_names = gdb.version(cancel)? == Some(LEAVES_NAMES_MANGLED);
        gdb.load(executable)?;
        Ok(gdb)
    }

    fn new_gdb(&self) -> Result<Gdb, ExecError> {
        let mut command = self.installation.command()?;
        // Most of GDB's start-up goes on Python scripts of its own, which a backtrace never needs.
        command
            .arg("--data-directory=/dev/null")
            .env_remove("DEBUGINFOD_URLS");
        let mut gdb = Gdb::start(command)?;
        gdb.keeps_libraries = true;
        Ok(gdb)
    }
}
