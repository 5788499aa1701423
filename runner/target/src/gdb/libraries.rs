//! Has GDB read the symbols of only those libraries that a stack passes through.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use unflip_core::signature::{DEEP_STACK, is_runtime_module};

use super::backtrace::StackContext;
use super::mi::MiValue;
use super::process::{Gdb, path_of};
use crate::process::ExecError;
use crate::process::address_space::CodeLocation;
use crate::process::module::Module;

/// A library whose symbols GDB has been given by its file and its address.
pub struct AddedLibrary {
    placement: Placement,
    /// GDB opens the library through this descriptor.
    _file: File,
}

struct Placement {
    module: Arc<Module>,
    /// Any address in the module's code.
    address: u64,
    /// How far the module lies from the addresses in its file.
    bias: u64,
}

/// Lists the frames, loading the symbols of each library that the stack turns out to pass through.
pub fn list_frames(gdb: &mut Gdb, reading: StackContext) -> Result<Vec<MiValue>, ExecError> {
    remove(gdb, |it| !it.holds(reading));
    let mut loaded: HashSet<PathBuf> = (gdb.libraries.iter())
        .map(|it| it.placement.module.path.clone())
        .collect();
    loop {
        let command = format!("-stack-list-frames 0 {}", DEEP_STACK - 1);
        let answer = gdb.ask(&command, reading.cancel)?;
        let frames = Vec::from_iter(answer.get("stack").into_iter().flat_map(MiValue::items));
        // Only the first can be trusted: without its unwind tables, the frames below are guesses.
        let unread = frames.iter().find_map(|frame| {
            let listed = frame.text("from").map(Path::new);
            // A crash can damage the dynamic linker's list of libraries, and a program that was
            // started through the linker is not on it.
            let is_unlisted = listed.is_none() && frame.text("func") == Some("??");
            let placement = (frame.number("addr"))
                .filter(|_| is_unlisted || gdb.keeps_libraries)
                .and_then(|address| Placement::at(address, reading));
            let path = placement.as_ref().map(|it| &*it.module.path).or(listed)?;
            (loaded.insert(path.into())).then_some((path.to_owned(), placement))
        });
        let Some((path, placement)) = unread else {
            if !gdb.keeps_libraries {
                remove_all(gdb);
            }
            return Ok(frames.into_iter().cloned().collect());
        };
        let command = match placement {
            None => format!("sharedlibrary ^{}$", pattern_for(&path.to_string_lossy())),
            Some(placement) => {
                let _file = File::open(&path).map_err(ExecError::Trace)?;
                let (name, bias) = (path_of(&_file), placement.bias);
                gdb.libraries.push(AddedLibrary { placement, _file });
                format!("add-symbol-file {name} -o {bias:#x}")
            }
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match is_runtime_module(&name) {
            true => gdb.without_demangling(|gdb| gdb.send(&command)),
            false => gdb.send_with_debug_files(&command),
        }
    }
}

pub fn remove_all(gdb: &mut Gdb) {
    remove(gdb, |_| true);
}

fn remove(gdb: &mut Gdb, is_stale: impl Fn(&Placement) -> bool) {
    let stale = gdb.libraries.extract_if(.., |it| is_stale(&it.placement));
    for address in Vec::from_iter(stale.map(|it| it.placement.address)) {
        gdb.send(&format!("remove-symbol-file -a {address:#x}"));
    }
}

impl Placement {
    /// `None` unless `address` is in the code of a library.
    fn at(address: u64, reading: StackContext) -> Option<Self> {
        let CodeLocation::Code(module, offset) = reading.space.locate(address, reading.modules)
        else {
            return None;
        };
        let bias = (address.wrapping_sub(offset)).wrapping_sub(module.elf.as_ref()?.base);
        (module.path != reading.space.executable).then_some(Self {
            module,
            address,
            bias,
        })
    }

    /// Whether this process has the same file at the same place.
    fn holds(&self, reading: StackContext) -> bool {
        Self::at(self.address, reading)
            .is_some_and(|now| (now.module.id, now.bias) == (self.module.id, self.bias))
    }
}

/// A regular expression that matches `path`, with nothing in it that GDB could take for a command.
fn pattern_for(path: &str) -> String {
    let is_odd = |c: char| !(c.is_ascii_alphanumeric() || "/._-".contains(c));
    path.split(is_odd).collect::<Vec<_>>().join(".*")
}
