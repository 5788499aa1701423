//! What the files of a later build show: whether it is new, and whether it could show an old bug.

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection, ObjectSymbol};
use regex::bytes::RegexBuilder;
use unflip_core::signature::Frame;
use unflip_core::verification::{
    ALL_UBSAN_CHECKS, Checker, has_plain_assert, program_mark, unqualified,
};

use super::build::is_in_system_folder;
use super::{Digests, Engine, lookup, sources, valgrind};
use crate::process::mapped::map;
use crate::process::symbols::Symbols;
use crate::util::digest;

/// Make it after some runs, which show the build's files.
pub struct Inspection<'a> {
    engine: &'a Engine,
    earlier: &'a Digests,
    files: Vec<PathBuf>,
}

impl<'a> Inspection<'a> {
    /// `earlier` are the modules of the earlier build.
    pub fn new(engine: &'a Engine, earlier: &'a Digests) -> Self {
        let (mut files, program) = (engine.build.paths(earlier), &engine.program);
        files.extend(sources::paths(program).filter(|it| lookup::is_executable(it)));
        let preloaded = program.options.variable("LD_PRELOAD").unwrap_or_default();
        let preloaded = preloaded.to_string_lossy();
        let preloaded = preloaded.split([':', ' ']).map(|it| program.cwd.join(it));
        files.extend(preloaded.filter(|it| it.is_file()));
        Self {
            engine,
            earlier,
            files,
        }
    }

    /// Whether anything shows that this is not the build with that `program_digest`, which crashed
    /// at `time`, in milliseconds since 1970.
    pub fn is_another_build(&self, program_digest: &str, time: u64) -> bool {
        let (build, earlier) = (&self.engine.build, self.earlier);
        let is_unknown = |digest: &String| !earlier.values().any(|it| it == digest);
        let is_newer = |path: &Path| {
            let mut stamps = path.metadata().into_iter().chain(path.symlink_metadata());
            let digest = || File::open(path).and_then(digest::of_reader);
            stamps.any(|it| it.ctime() * 1000 + it.ctime_nsec() / 1_000_000 > time as i64)
                && digest().is_ok_and(|it| it != program_digest && is_unknown(&it))
        };
        // Release 0.1.0 kept no digests of modules, and no release has those of the scripts that a
        // crash's trace does not name, or of what an interestingness script runs.
        build.program_digest != program_digest
            || match earlier.is_empty() {
                true => self.files[1..].iter().any(|it| is_newer(it)),
                false => build.modules(earlier).values().any(is_unknown),
            }
            || (self.engine.is_interpreted() || self.engine.options().script)
                && sources::code_nearby(&self.engine.program).any(|it| is_newer(&it))
    }

    /// Whether it has the name of the `earlier` program, or a function or source file of a crash's
    /// `frames`. If those have no names, it must at least be more than one of the system's tools.
    pub fn is_same_program(&self, earlier: &Path, frames: &[Frame]) -> bool {
        earlier.file_name() == self.engine.program().file_name()
            || match program_mark(frames) {
                Some(mark) => self.any(None, |it| matches(&mark, it)),
                None => !self.files.iter().all(|it| is_in_system_folder(it)),
            }
    }

    /// Whether `checker` could report an error of this `kind`. If the build has a file called
    /// `module`, then that one must have it.
    pub fn has_checker(&self, checker: Checker, kind: &str, module: Option<&str>) -> bool {
        // Valgrind's files are still where the earlier runs found them, whether or not these use it.
        if checker == Checker::Valgrind {
            let is_its_library = |it: &PathBuf| it.to_string_lossy().contains("/vgpreload_");
            return valgrind::variable(&self.engine.program).is_some()
                || (self.engine.build.paths(&Digests::default()).iter()).any(is_its_library);
        }
        self.any(module, |bytes| {
            matches(checker.mark(), bytes)
                && Checker::handlers(kind).is_none_or(|it| calls_handler(bytes, it))
        })
    }

    /// Whether the build was compiled from a source file of this name with no `assert` left in it.
    pub fn lost_its_asserts(&self, source: &str) -> bool {
        let mut paths = self
            .files
            .iter()
            .filter_map(|it| Symbols::read(it, true).path_of(source));
        let text = paths.find_map(|it| it.is_file().then(|| std::fs::read(it))?.ok());
        let is_header = source.ends_with(".h") || source.ends_with(".hpp");
        text.is_some_and(|it| !has_plain_assert(&String::from_utf8_lossy(&it), is_header))
    }

    pub fn program(&self) -> &Path {
        self.engine.program()
    }

    /// Whether its symbols or its scripts have the last part of this function's name, as a whole word.
    pub fn has_function(&self, function: &str) -> bool {
        let name = regex::escape(unqualified(function));
        self.any(None, |bytes| {
            matches(&format!("(^|[^A-Za-z_]){name}[^a-z_]"), bytes)
        })
    }

    /// Whether the argument `new` names code, or is a moved copy of what `old` named.
    pub fn is_part_of_build(&self, old: &str, new: &str) -> bool {
        let path = self.engine.program.cwd.join(new);
        let holds_code = || {
            sources::walk(path.clone())
                .take(sources::MOST_VISITED)
                .any(|it| sources::is_code(&it))
        };
        let is_namesake = Path::new(old).file_name() == Path::new(new).file_name();
        !new.is_empty()
            && path.exists()
            && (is_namesake || lookup::is_executable(&path) || holds_code())
    }

    fn any(&self, module: Option<&str>, test: impl Fn(&[u8]) -> bool) -> bool {
        let is_module = |path: &PathBuf| module.is_some_and(|it| path.ends_with(it));
        let has_module = self.files.iter().any(is_module);
        let files = self.files.iter().filter(|it| !has_module || is_module(it));
        files.filter_map(|it| map(it)).any(|it| test(&it))
    }
}

fn matches(pattern: &str, bytes: &[u8]) -> bool {
    let regex = RegexBuilder::new(pattern).unicode(false).build();
    regex.is_ok_and(|it| it.is_match(bytes))
}

/// Whether a program has UBSan's checks that report through these `handlers`. GCC imports only the
/// handlers that are called. Clang links them all, so there a call must be found.
fn calls_handler(bytes: &[u8], handlers: &str) -> bool {
    // A fix may remove the last operation of a kind. Then only the recorded flags can vouch for it.
    if matches(ALL_UBSAN_CHECKS, bytes) && !matches("-fno-sanitize=", bytes) {
        return true;
    }
    let (Ok(elf), Ok(name)) = (
        object::File::parse(bytes),
        regex::Regex::new(&format!("^__ubsan_handle_{handlers}")),
    ) else {
        return false;
    };
    let symbols = elf.symbols().chain(elf.dynamic_symbols());
    let symbols = Vec::from_iter(symbols.filter(|it| it.name().is_ok_and(|it| name.is_match(it))));
    let addresses = HashSet::<u64>::from_iter(symbols.iter().map(ObjectSymbol::address));
    let is_called = |text: object::Section| {
        let code = text.data().unwrap_or_default();
        memchr::memchr_iter(0xe8, code).any(|at| {
            let distance = code[at + 1..]
                .first_chunk()
                .map(|it| i32::from_le_bytes(*it).into());
            distance.is_some_and(|it| {
                addresses.contains(&(text.address() + at as u64 + 5).wrapping_add_signed(it))
            })
        })
    };
    let can_decode = elf.architecture() == object::Architecture::X86_64;
    symbols.iter().any(|it| it.is_undefined() || !can_decode)
        || elf.section_by_name(".text").is_some_and(is_called)
}
