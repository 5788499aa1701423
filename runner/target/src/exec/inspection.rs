//! What the files of a later build show: whether it is new, and whether it could show an old bug.

use std::collections::BTreeSet;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use regex::bytes::RegexBuilder;
use unflip_core::signature::Frame;
use unflip_core::verification::{Checker, UbsanCheck, has_plain_assert, program_mark, unqualified};

use super::build::is_in_system_folder;
use super::{Digests, Engine, lookup, sources, valgrind};
use crate::process::compiled::{is_built_from, ubsan_handlers};
use crate::process::mapped::map;
use crate::process::symbols::Symbols;
use crate::util::digest;

/// Make it after some runs, which show the build's files.
pub struct Inspection<'a> {
    engine: &'a Engine,
    earlier: &'a Digests,
    files: Vec<PathBuf>,
}

/// A source file of one of the build's modules.
struct SourceText<'a> {
    module: &'a Path,
    path: PathBuf,
    text: String,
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
            let is_marked = || matches(checker.mark(), bytes);
            let Some(check) = UbsanCheck::of(kind) else {
                return is_marked();
            };
            // A fix may remove the last operation of a kind. Recorded flags still vouch for its check.
            let names_it = |flag| matches(&format!("{flag}{}", check.in_flags()), bytes);
            let is_called = || ubsan_handlers(bytes).iter().any(|it| reports(check, it));
            names_it("-fsanitize") && !names_it("-fno-sanitize")
                || !(check.shares_handlers() && has_flags(bytes)) && is_marked() && is_called()
        })
    }

    /// Whether a build that has no check for errors of this `kind` has only lost the code to check. It
    /// must call all the other handlers that the `earlier` build did, and have no code from a line of
    /// `source` that `has_failed`. That counts only where no recorded flags say better.
    pub fn lost_its_operations(
        &self,
        kind: &str,
        earlier: &BTreeSet<String>,
        source: &str,
        has_failed: &dyn Fn(&str) -> bool,
    ) -> bool {
        let modules = Vec::from_iter(self.files.iter().filter_map(|it| map(it)));
        let called = BTreeSet::from_iter(modules.iter().flat_map(|it| ubsan_handlers(it)));
        let is_other = |name: &&String| UbsanCheck::of(kind).is_some_and(|it| !reports(it, name));
        let others = BTreeSet::from_iter(earlier.iter().filter(is_other).cloned());
        let is_alike = !others.is_empty()
            && others.is_subset(&called)
            && !modules.iter().any(|it| has_flags(it));
        let lacks_line = |file: &SourceText| {
            let compiled = Symbols::read(file.module, true).lines_with_code(source);
            let mut lines = (1..).zip(file.text.lines());
            !lines.any(|(number, line)| compiled.contains(&number) && has_failed(line))
        };
        is_alike && self.all_sources(|path| path.ends_with(source), |_| true, lacks_line)
    }

    /// Whether the build needs no `assert`, since none is left in the source file of the crash. If there
    /// is no file of that name, the files that have the crash's function stand in.
    pub fn lost_its_asserts(&self, crash: &Frame, has_failed: &dyn Fn(&str) -> bool) -> bool {
        let lacks_assert = |file: &SourceText| {
            let is_header = (file.path.extension()).is_some_and(|it| it == "h" || it == "hpp");
            !has_plain_assert(&file.text, is_header, has_failed)
        };
        let is_named = |path: &Path| crash.file_name().is_some_and(|it| path.ends_with(it));
        let mut paths = (self.files.iter()).flat_map(|it| Symbols::read(it, true).sources());
        let has_name = paths.any(|it| is_named(&it));
        let function = crash.bare_function().map(unqualified);
        self.all_sources(
            |path| is_named(path) || !has_name && !path.starts_with("/usr"),
            |text| has_name || function.is_some_and(|it| text.contains(it)),
            lacks_assert,
        )
    }

    /// Whether some of the build's source files are wanted for their path and their text, and each of those
    /// is as it was built and passes `test`. One that has moved is looked for beside its module, and in the
    /// working directory.
    fn all_sources(
        &self,
        wants_path: impl Fn(&Path) -> bool,
        wants_text: impl Fn(&str) -> bool,
        test: impl Fn(&SourceText) -> bool,
    ) -> bool {
        let mut results = Vec::new();
        for module in &self.files {
            let paths = Symbols::read(module, true).sources();
            for path in paths.into_iter().filter(|it| wants_path(it)) {
                let name = path.file_name().unwrap_or_default();
                let moved = [
                    module.with_file_name(name),
                    self.engine.program.cwd.join(name),
                ];
                let mut places = path.is_absolute().then_some(path).into_iter().chain(moved);
                if let Some(path) = places.find(|it| it.is_file())
                    && let Ok(bytes) = std::fs::read(&path)
                    && let text = String::from_utf8_lossy(&bytes).into_owned()
                    && wants_text(&text)
                {
                    let is_built = is_built_from(module, &path, &bytes);
                    results.push(is_built && test(&SourceText { module, path, text }));
                }
            }
        }
        !results.is_empty() && !results.contains(&false)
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

/// Whether a module records the sanitizer flags that it was compiled with.
fn has_flags(bytes: &[u8]) -> bool {
    matches(" -fsanitize=", bytes)
}

fn reports(check: UbsanCheck, handler: &str) -> bool {
    matches(&format!("^{}", check.handlers), handler.as_bytes())
}
