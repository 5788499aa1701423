//! Takes down the [`Conditions`] that a target runs under.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::Path;
use std::time::SystemTime;

use memchr::memmem::find_iter;
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use object::{Object, ObjectSection};
use unflip_core::verification::{Conditions, Variable};

use super::{Digests, Engine, TargetOptions, Traits, lookup, sources};
use crate::process::compiled::ubsan_handlers;
use crate::process::mapped::map;
use crate::util::digest;
use crate::util::sync::lock;

const FLAGS: [&str; 5] = [
    "--timeout=",
    "--memory-limit=",
    "--input-name=",
    "--input-path=",
    "--aslr",
];
/// How the names of variables begin that describe a login, and differ from one shell to the next.
const LOGIN: [&str; 24] = [
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "SHLVL",
    "TERM",
    "COLOR",
    "NO_COLOR",
    "COLUMNS",
    "LINES",
    "PWD",
    "OLDPWD",
    "HOSTNAME",
    "LANG",
    "LC_",
    "XDG_",
    "SSH_",
    "SSL_",
    "DISPLAY",
    "TMP",
    "TEMP",
    "RUST_BACKTRACE",
    "CARGO",
    "MAIL",
];
/// How the names of variables end that say where a build or its tools are.
const PLACES: [&str; 6] = ["PATH", "_HOME", "ROOT", "DIR", "_PREFIX", "_PROXY"];
/// How the names of variables begin that the C library reads for every program.
const LIBC: [&str; 3] = ["LD_PRELOAD", "MALLOC_", "GLIBC_TUNABLES"];
/// The same for what interpreters read.
const INTERPRETERS: [&str; 9] = [
    "PYTHONOPTIMIZE",
    "PYTHONDEVMODE",
    "PYTHONMALLOC",
    "PYTHONWARNINGS",
    "PYTHONHASHSEED",
    "NODE_OPTIONS",
    "JAVA_TOOL_OPTIONS",
    "JDK_JAVA_OPTIONS",
    "_JAVA_OPTIONS",
];
/// A program names its own sources in its messages, and does not open them.
const SOURCES: [&str; 11] = [
    "c", "cc", "cpp", "cxx", "h", "hpp", "rs", "go", "java", "so", "out",
];
const MOST_ENTRIES: usize = 256;

impl TargetOptions {
    /// As much as the options show, which is all that older work has kept.
    pub fn conditions(&self) -> Conditions {
        let flags = self.to_args().into_iter().take_while(|it| it != "--");
        let flags = flags.filter_map(|it| it.into_string().ok());
        let given = self.env.iter().filter_map(|(name, value)| {
            let value = self.fuzzer.without_defaults(name, value.clone())?;
            // A fuzzer's settings turn an inherited value into one of the options.
            let is_given =
                std::env::var_os(name).as_ref() != Some(&value) || !name.ends_with("SAN_OPTIONS");
            Some((name.clone(), variable(name, &value, is_given)))
        });
        Conditions {
            flags: flags
                .filter(|flag| FLAGS.iter().any(|it| flag.starts_with(it)))
                .collect(),
            directory: self.cwd.as_ref().map(|it| it.to_string_lossy().into()),
            variables: given.collect(),
            ..Conditions::default()
        }
    }
}

impl Engine {
    /// Whether a crash has been seen that the target's exit status may not show.
    pub fn hides_crashes(&self) -> bool {
        lock(&self.reproducer).hides_crashes
    }

    /// Ask after some runs, which show the target's files. The variables of an `earlier` record
    /// are included if they are set, whether or not this build names them.
    pub fn conditions(&self, earlier: &Conditions) -> Conditions {
        let (options, files) = (self.options(), self.build.paths(&Digests::new()));
        let (mut conditions, text) = (options.conditions(), self.text(&Digests::new()));
        let traits = Vec::from_iter(files.iter().map(|it| Traits::of_file(it)));
        let has_sanitizer = traits
            .iter()
            .any(|it| it.has_shadow_memory || it.has_ubsan || it.has_leak_checker);
        let is_read = |name: &str| {
            let begins = |list: &[&str]| list.iter().any(|it| name.starts_with(it));
            let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
            match name.ends_with("SAN_OPTIONS") {
                true => has_sanitizer,
                false if begins(&LOGIN) || says_where(name) || name.len() < 3 => false,
                false if begins(&LIBC) => true,
                false if begins(&INTERPRETERS) => self.is_interpreted(),
                // Go and Rust keep their strings end to end, so a long name counts anywhere.
                false => mentions(&text, name).any(|(before, rest)| {
                    name.len() >= 6
                        || !is_word(before) && !rest.first().is_some_and(|&it| is_word(it))
                }),
            }
        };
        let inherited = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.into_string().ok()?;
            (earlier.variables.contains_key(&name) || is_read(&name))
                .then(|| (name.clone(), variable(&name, &value, false)))
        });
        conditions.variables = inherited
            .chain(conditions.variables)
            .collect::<BTreeMap<_, _>>();

        let directory = self
            .program
            .cwd
            .canonicalize()
            .ok()
            .filter(|_| !options.runs_beside_input());
        let here = std::env::current_dir().ok();
        let given = directory
            .as_deref()
            .filter(|&it| Some(it) != here.as_deref());
        let given = given.map(|path| {
            here.and_then(|it| path.strip_prefix(it).ok())
                .unwrap_or(path)
        });
        let limit = |resource| Some(getrlimit(resource).ok()?.0).filter(|&it| it != RLIM_INFINITY);
        let sanitized = files
            .iter()
            .zip(&traits)
            .filter(|it| it.1.has_shadow_memory);
        let checked = files.iter().zip(&traits).filter(|it| it.1.has_ubsan);
        Conditions {
            ubsan_handlers: (checked.filter_map(|it| map(it.0)))
                .flat_map(|it| ubsan_handlers(&it))
                .collect(),
            time: SystemTime::UNIX_EPOCH
                .elapsed()
                .ok()
                .map(|it| it.as_millis() as u64),
            files: directory
                .iter()
                .flat_map(|it| self.files_in(it, &text))
                .collect(),
            given_directory: given.map(|it| it.to_string_lossy().into()),
            directory: directory.as_ref().map(|it| it.to_string_lossy().into()),
            sanitized: sanitized
                .filter_map(|it| Some(it.0.file_name()?.to_str()?.into()))
                .collect(),
            hides_crashes: self.hides_crashes(),
            stack_limit: limit(Resource::RLIMIT_STACK).map(|it| it >> 10),
            address_space_limit: limit(Resource::RLIMIT_AS).map(|it| it >> 10),
            ..conditions
        }
    }

    /// What `directory` holds that this build, with the `earlier` build's modules, names.
    pub fn named_files(&self, directory: &Path, earlier: &Digests) -> BTreeSet<String> {
        self.files_in(directory, &self.text(earlier))
    }

    /// The named files that the target may need. The input is none, and nor is what a run wrote.
    fn files_in(&self, directory: &Path, text: &[u8]) -> BTreeSet<String> {
        let input = self
            .options()
            .input_path
            .as_deref()
            .and_then(Path::file_name);
        let mut files = named_files(directory, text);
        files.retain(|name| {
            let path = directory.join(name);
            let modified = path.metadata().and_then(|it| it.modified());
            let is_written = path.is_file() && modified.is_ok_and(|it| it > self.began);
            !is_written && path.file_name() != input
        });
        files
    }

    /// The target's scripts, and the constants of its programs. An interpreter's own are left out,
    /// since it names far more than any one script uses.
    fn text(&self, earlier: &Digests) -> Vec<u8> {
        let (mut text, is_interpreted) = (Vec::new(), self.is_interpreted());
        for path in self.build.paths(earlier) {
            let bytes = map(&path);
            let bytes = bytes.as_deref().unwrap_or_default();
            let constants =
                |elf: object::File<'_>| Some(elf.section_by_name(".rodata")?.data().ok()?.to_vec());
            match object::File::parse(bytes) {
                Ok(_) if is_interpreted && sources::is_interpreters(&path) => {}
                Ok(elf) => text.extend(constants(elf).unwrap_or_default()),
                Err(_) => text.extend(bytes),
            }
            text.push(0);
        }
        text
    }
}

fn says_where(name: &str) -> bool {
    PLACES
        .iter()
        .any(|it| name.to_ascii_uppercase().ends_with(it))
}

fn variable(name: &str, value: &OsStr, is_given: bool) -> Variable {
    let digest =
        || digest::of(&[name.as_bytes(), value.as_encoded_bytes()].join(&b'='))[..8].to_owned();
    let digest = (!says_where(name)).then(digest);
    Variable { is_given, digest }
}

/// The byte before each occurrence of `name` in `text`, and all that follows it.
fn mentions<'a>(text: &'a [u8], name: &'a str) -> impl Iterator<Item = (u8, &'a [u8])> {
    find_iter(text, name).map(move |at| {
        (
            text[..at].last().copied().unwrap_or(0),
            &text[at + name.len()..],
        )
    })
}

/// The data files that `text` names by a path relative to `directory`. A plain word such as `seed`
/// is too common to count, so a path must have a dot or a slash.
fn named_files(directory: &Path, text: &[u8]) -> BTreeSet<String> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    let names = entries
        .take(MOST_ENTRIES)
        .filter_map(|it| it.file_name().into_string().ok());
    let is_path = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-+/".contains(byte);
    let mut files = BTreeSet::new();
    for name in names.filter(|it| it.len() > 2) {
        for (before, rest) in mentions(text, &name).take(MOST_ENTRIES) {
            let tail = rest.iter().take_while(|it| rest[0] == b'/' && is_path(it));
            let path = name.clone() + &String::from_iter(tail.map(|&it| char::from(it)));
            let is_whole = !is_path(&before) || name.contains('.') && name.len() >= 6;
            let is_source = SOURCES
                .iter()
                .any(|it| Path::new(&path).extension() == Some(it.as_ref()));
            let real = directory.join(&path);
            let is_data = || {
                path.ends_with('/') && real.is_dir()
                    || real.is_file() && !sources::is_code(&real) && !lookup::is_executable(&real)
            };
            if is_whole && !is_source && path.contains(['.', '/']) && is_data() {
                files.insert(path);
            }
        }
    }
    files
}
