//! What a command's programs were built with, as far as their files show.

use std::path::{Path, PathBuf};

use super::{TargetOptions, lookup};
use crate::process::module::Modules;

#[derive(Default)]
pub struct Traits {
    /// These two describe the program itself.
    pub is_libfuzzer: bool,
    pub is_afl_driver: bool,
    /// These are of the program, or of one that an argument names, as after `timeout 5`.
    pub has_shadow_memory: bool,
    pub has_leak_checker: bool,
    pub has_ubsan: bool,
    /// A script or a preloaded library may bring in anything.
    pub is_opaque: bool,
}

impl Traits {
    pub fn of(options: &TargetOptions) -> Self {
        let Ok(program) = options.find_program() else {
            return Self::default();
        };
        let mut traits = Self::of_file(&program);
        traits.is_opaque |= options.variable("LD_PRELOAD").is_some();
        let cwd = options.cwd.clone().unwrap_or_default();
        let named = options.command[1..].iter().map(|word| cwd.join(word));
        for path in named.filter(|path| lookup::is_executable(path)) {
            let other = Self::of_file(&path);
            traits.has_shadow_memory |= other.has_shadow_memory;
            traits.has_leak_checker |= other.has_leak_checker;
            traits.has_ubsan |= other.has_ubsan;
            traits.is_opaque |= other.is_opaque;
        }
        traits
    }

    /// The names of the sanitizers, unless something may bring in others.
    pub fn checkers(&self) -> Option<Vec<String>> {
        let all = [
            (self.has_shadow_memory, "memory"),
            (self.has_leak_checker, "leak"),
            (self.has_ubsan, "undefined"),
        ];
        let names = all.into_iter().filter(|it| it.0).map(|it| it.1.into());
        (!self.is_opaque).then(|| names.collect())
    }

    pub fn of_file(path: &Path) -> Self {
        let path: PathBuf = std::path::absolute(path).unwrap_or_default();
        match &Modules::default().of_file(&path).elf {
            Some(elf) => Self {
                is_libfuzzer: elf.has_libfuzzer,
                is_afl_driver: elf.has_afl_driver,
                has_shadow_memory: elf.has_shadow_memory,
                has_leak_checker: elf.has_leak_checker,
                has_ubsan: elf.has_ubsan,
                is_opaque: false,
            },
            None => Self {
                is_opaque: true,
                ..Self::default()
            },
        }
    }
}
