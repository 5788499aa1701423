//! A warm GDB that names the stacks in core files.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::backtrace::{self, Backtrace, StackContext};
use super::index;
use super::process::{Gdb, Installation, memory_file, path_of};
use crate::process::{Cancel, ExecError};

/// How many GDBs may die on one core file before that is an error.
const ATTEMPTS: usize = 3;
/// The version that is known to list such names as they are. 10 and 11 shorten them, which would
/// change hashes.
const LEAVES_NAMES_MANGLED: u32 = 13;

pub struct PostMortem {
    installation: Installation,
    /// GDB, and the program whose symbols it holds.
    warm: Option<(Gdb, PathBuf)>,
}

impl PostMortem {
    pub fn new(installation: Installation) -> Self {
        Self {
            installation,
            warm: None,
        }
    }

    pub fn warm_up(&mut self, executable: &Path) -> Result<(), ExecError> {
        let executable = executable
            .canonicalize()
            .unwrap_or_else(|_| executable.into());
        self.warm = Some((self.take_gdb_for(&executable)?, executable));
        Ok(())
    }

    /// Reads a core file's stack. A GDB that fails is replaced, and asked the same again.
    pub fn examine(&mut self, core: &[u8], reading: StackContext) -> Result<Backtrace, ExecError> {
        let (executable, cancel) = (&reading.space.executable, reading.cancel);
        let mut file = memory_file()?;
        file.write_all(core).map_err(ExecError::Resources)?;

        let mut attempt = || {
            let mut gdb = self.take_gdb_for(executable)?;
            gdb.hide_debug_files(cancel)?;
            gdb.ask(&format!("core-file {}", path_of(&file)), cancel)?;
            let (backtrace, _) = backtrace::read(&mut gdb, reading)?;
            gdb.send("core-file");
            gdb.forget_events();
            self.warm = Some((gdb, executable.into()));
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

    fn take_gdb_for(&mut self, executable: &Path) -> Result<Gdb, ExecError> {
        let mut gdb = match self.warm.take() {
            Some((gdb, loaded)) if loaded == executable => return Ok(gdb),
            Some((gdb, _)) => gdb,
            None => {
                let mut command = self.installation.command()?;
                // Most of GDB's start-up goes on Python scripts of its own, which a backtrace never needs.
                command
                    .arg("--data-directory=/dev/null")
                    .env_remove("DEBUGINFOD_URLS");
                Gdb::start(command)?
            }
        };
        // Demangling every symbol takes longer than reading an index, so a backtrace does its own few.
        // With the language set, GDB reads no source file's names meanwhile to find that of `main`.
        let skips_demangling = index::large_size(executable).is_some()
            && gdb.version(&Cancel::default())? == Some(LEAVES_NAMES_MANGLED);
        if skips_demangling {
            gdb.set_all(&["demangle-style none", "language c"]);
        }
        gdb.load(executable)?;
        if skips_demangling {
            gdb.set_all(&["demangle-style auto", "language auto"]);
        }
        gdb.has_mangled_names = skips_demangling;
        Ok(gdb)
    }
}
