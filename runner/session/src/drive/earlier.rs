//! How the build that crashed was run. Verifying a fix and writing a test both go by it.

use std::path::Path;

use unflip_core::verification::{Conditions, Variable};
use unflip_target::exec::{Digests, FuzzerSettings, TargetOptions};

use super::output::replace_json;
use super::{DriveError, ModuleRecord, Target};
use crate::store::{CONDITIONS_FILE, Session, SessionError, arguments, read_json};

/// It may come from anyone's folder, so it is compared and written out, and never run as it is.
pub struct EarlierRun {
    pub options: TargetOptions,
    pub conditions: Conditions,
    pub program_digest: String,
    pub modules: Digests,
    /// The digests of `--env=NAME=VALUE` words, where an older triage has kept nothing else of them.
    pub unnamed_variables: Vec<String>,
}

impl EarlierRun {
    pub fn of_session(session: &Session) -> Result<Self, DriveError> {
        let (header, folder) = (session.header(), session.folder());
        let (recorded, fuzzer) = (read_conditions(folder)?, Target::fuzzer_of(folder)?);
        let confirmation = session.peek().confirmation.clone();
        let (reproduce, portable) = confirmation.map(|it| (it.reproduce, it.portable)).unzip();
        let words = nested_words(&reproduce.unwrap_or_default());
        let stored = arguments::read(folder).ok();
        let is_export = stored.is_none();
        let mut earlier = match stored {
            Some(options) => Self::of_options(options, fuzzer, recorded),
            None => Self::described(&header.signature_flags, &header.command, fuzzer, recorded),
        };
        earlier.program_digest = header.program_digest.clone();
        earlier.modules = ModuleRecord::in_folder(folder).read()?;
        if earlier.conditions.time.is_some() {
            return Ok(earlier);
        }
        // Of older work, the line that reproduces the crash shows what the options do not.
        let Self {
            options,
            conditions,
            ..
        } = &mut earlier;
        let directory =
            |words: &[String]| Some(words.get(1).filter(|_| words[0] == "(cd")?.clone());
        if options.input_name.is_none() || options.cwd.is_some() {
            let relative = directory(&nested_words(&portable.flatten().unwrap_or_default()));
            conditions.given_directory = directory(&words).map(|it| relative.unwrap_or(it));
            conditions.directory = conditions.directory.take().or(directory(&words));
        }
        if is_export {
            let limit = words
                .array_windows()
                .find(|[command, flag, _]| command.ends_with("ulimit") && flag == "-v");
            options.memory_limit = limit.and_then(|[.., kib]| {
                kib.trim_end_matches(';')
                    .parse::<u64>()
                    .ok()?
                    .checked_mul(1024)
            });
            let assignments = words.iter().filter(|it| !header.command.contains(*it));
            let names = assignments.filter_map(|it| Some(it.split_once('=')?.0));
            let is_name = |name: &&str| is_variable_name(name) && !name.ends_with("SAN_OPTIONS");
            let given = || Variable {
                is_given: true,
                digest: None,
            };
            conditions.variables = names
                .filter(is_name)
                .map(|it| (it.into(), given()))
                .collect();
        }
        Ok(earlier)
    }

    /// From the `flags` and the `command` that a header has for people. Flags that cannot be read
    /// count as none. The caller fills in the digests.
    pub fn described(
        flags: &[String],
        command: &str,
        fuzzer: FuzzerSettings,
        recorded: Option<Conditions>,
    ) -> Self {
        let name = |flag: &String| flag.split('=').next().map(str::to_owned);
        let more = recorded.iter().flat_map(|it| &it.flags);
        let more = more.filter(|flag| flags.iter().all(|it| name(it) != name(flag)));
        let options = arguments::described(&Vec::from_iter(more.chain(flags).cloned()), command);
        let options = options.or_else(|| arguments::described(&[], command));
        let options = options.unwrap_or_else(|| TargetOptions::for_command(vec![command.into()]));
        Self::of_options(options, fuzzer, recorded)
    }

    fn of_options(
        mut options: TargetOptions,
        fuzzer: FuzzerSettings,
        recorded: Option<Conditions>,
    ) -> Self {
        options.fuzzer = fuzzer;
        Self {
            conditions: recorded.unwrap_or_else(|| options.conditions()),
            options,
            program_digest: String::new(),
            modules: Digests::new(),
            unnamed_variables: Vec::new(),
        }
    }
}

pub fn is_variable_name(name: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || it == '_';
    name.starts_with(|it: char| !it.is_ascii_digit()) && name.chars().all(is_plain)
}

/// The words of a shell command, and those of the commands that it quotes. An assignment stays whole.
fn nested_words(command: &str) -> Vec<String> {
    let inner = |word: String| {
        let is_assignment = word
            .split_once('=')
            .is_some_and(|it| is_variable_name(it.0));
        match word.starts_with("set exec-wrapper") || word.contains("exec \"$@\"") {
            true if !is_assignment && word != command => nested_words(&word),
            _ => vec![word],
        }
    };
    shlex::Shlex::new(command).flat_map(inner).collect()
}

/// `None` for a session or triage of an earlier release.
pub fn read_conditions(folder: &Path) -> Result<Option<Conditions>, SessionError> {
    read_json(&folder.join(CONDITIONS_FILE))
}

/// Adds `conditions` to the record in `folder`.
pub fn record_conditions(folder: &Path, conditions: Conditions) -> Result<(), DriveError> {
    let stored = read_conditions(folder)?;
    let all = stored
        .iter()
        .cloned()
        .fold(conditions, Conditions::including);
    match stored.as_ref() == Some(&all) {
        true => Ok(()),
        false => replace_json(&folder.join(CONDITIONS_FILE), &all),
    }
}
