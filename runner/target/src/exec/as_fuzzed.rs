//! Turns a fuzzer's recorded settings into options of the target, wherever the user gave none.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path};
use std::time::Duration;

use super::{Fuzzer, FuzzerSettings, TargetOptions, Traits};
use crate::process::shell::quote;

/// Below this no program starts, and AFL refuses it too.
const LEAST_MEMORY_MB: u32 = 5;

/// What became of the settings, as people read it.
#[derive(Default)]
pub struct Applied {
    pub applied: Vec<String>,
    /// Each says what the user can do about a setting that was left out.
    pub left_out: Vec<String>,
}

impl TargetOptions {
    /// Doing it again with the same settings changes nothing.
    pub fn run_as_fuzzed(&mut self, settings: &FuzzerSettings) -> Applied {
        let mut said = Applied::default();
        let is_due = self.fuzzer != *settings && !self.script && !self.command.is_empty();
        let Some(fuzzer) = settings.fuzzer.filter(|_| is_due) else {
            return said;
        };
        self.fuzzer = settings.clone();
        let traits = Traits::of(self);
        self.limit_memory(fuzzer, &traits, &mut said);
        self.name_input(&mut said);
        self.pass_libfuzzer_limits(&traits, &mut said);
        if fuzzer == Fuzzer::Afl && traits.is_afl_driver && give_driver_a_path(&mut self.command) {
            let words = "@@ for its libFuzzer driver, which outside afl-fuzz needs a path";
            said.applied.push(words.into());
        }
        let shown = |time: Duration| humantime::format_duration(time).to_string();
        if let Some(time) = settings.timeout().filter(|_| self.timeout.is_none()) {
            let flag = if fuzzer == Fuzzer::Afl {
                "-t"
            } else {
                "a timeout of"
            };
            let hang = settings.hang_timeout().unwrap_or(time);
            said.applied.push(format!(
                "{flag} {} (no file gets less, and a hang is a run of {})",
                shown(time),
                shown(hang)
            ));
        }
        said
    }

    /// A sanitizer cannot start in a limited address space, and takes much memory for itself. So
    /// there the limit is on each allocation, along with the fuzzer's other sanitizer options.
    fn limit_memory(&mut self, fuzzer: Fuzzer, traits: &Traits, said: &mut Applied) {
        let limit = self.fuzzer.memory_limit_mb;
        let limit = limit.filter(|&it| it >= LEAST_MEMORY_MB && self.memory_limit.is_none());
        if let Some(megabytes) = limit {
            let flag = if fuzzer == Fuzzer::Afl {
                "-m"
            } else {
                "--rlimit_as"
            };
            said.applied.push(match traits.has_shadow_memory {
                true => format!("{flag} {megabytes} (as the most MiB in one allocation)"),
                false => format!("{flag} {megabytes} (as --memory-limit {megabytes}M)"),
            });
            self.memory_limit = (!traits.has_shadow_memory).then(|| u64::from(megabytes) << 20);
        }
        if !traits.has_shadow_memory && !traits.is_opaque {
            return;
        }
        let most = limit.filter(|_| traits.has_shadow_memory);
        let most = most.map(|megabytes| format!("max_allocation_size_mb={megabytes}"));
        let defaults = fuzzer.sanitizer_options();
        for (name, options) in defaults.into_iter().filter(|(_, it)| !it.is_empty()) {
            // Of two settings of one option a sanitizer takes the later, which is the user's.
            let users = self.variable(name).filter(|it| !it.is_empty());
            let parts = [Some(options.into()), most.clone().map(Into::into), users];
            let parts: Vec<OsString> = parts.into_iter().flatten().collect();
            self.env.retain(|(given, _)| given != name);
            self.env.push((name.into(), parts.join(OsStr::new(":"))));
        }
        let [(_, options), ..] = defaults;
        if !options.is_empty() {
            said.applied
                .push(format!("its sanitizer defaults ({options})"));
        }
    }

    fn name_input(&mut self, said: &mut Applied) {
        if self.input_path.is_some() || self.input_name.is_some() {
            return;
        }
        let files = self.fuzzer.input_files.clone();
        let is_named = |file: &&String| {
            self.command[1..]
                .iter()
                .any(|it| before_path(it, file).is_some())
        };
        let Some(file) = files.iter().find(is_named).or(files.first()) else {
            let extension = self.fuzzer.extension();
            return said
                .applied
                .extend(extension.map(|it| format!("-e {}", quote(it))));
        };
        for argument in &mut self.command[1..] {
            if let Some(start) = before_path(argument, file) {
                *argument = format!("{start}@@").into();
            }
        }
        // A program that opens a bare name by itself finds it if it runs in the scratch folder,
        // but any other relative path would then be lost.
        let is_relative_path = |word: &OsString| {
            let word = word.to_string_lossy();
            let path = Path::new(word.rsplit('=').next().unwrap_or_default());
            path.is_relative() && path.exists()
        };
        let can_move = parts(file).len() == 1
            && self.cwd.is_none()
            && !self.command[1..].iter().any(is_relative_path);
        let name = Path::new(file).file_name();
        match name.filter(|_| self.names_input() || can_move) {
            Some(name) => {
                self.input_name = Some(name.into());
                said.applied
                    .push(format!("-f {} (in a scratch folder)", quote(file)));
            }
            None => said.left_out.push(format!(
                "-f {0} was not applied, since it would write outside the scratch folder; \
                 if the program reads that path, add --input-path {0}",
                quote(file)
            )),
        }
    }

    fn pass_libfuzzer_limits(&mut self, traits: &Traits, said: &mut Applied) {
        let limits = [
            ("-rss_limit_mb=", self.fuzzer.rss_limit_mb),
            ("-malloc_limit_mb=", self.fuzzer.malloc_limit_mb),
        ];
        let is_given = |flag: &str| {
            (self.command.iter()).any(|word| word.as_encoded_bytes().starts_with(flag.as_bytes()))
        };
        // libFuzzer's limit for one allocation follows that for the whole process.
        let is_overridden =
            |flag| is_given(flag) || is_given("-rss_limit_mb=") || self.memory_limit.is_some();
        let words: Vec<_> = (limits.into_iter().filter(|&(flag, _)| !is_overridden(flag)))
            .filter_map(|(flag, limit)| Some(format!("{flag}{}", limit?)))
            .collect();
        for word in words.into_iter().rev() {
            if traits.is_libfuzzer {
                self.command.insert(1, word.clone().into());
                said.applied.push(word);
            } else {
                said.left_out.push(format!(
                    "{word} was not applied, since the program is not libFuzzer itself; if it starts libFuzzer, pass that on"
                ));
            }
        }
    }
}

/// What comes before `file` in an argument that names it, such as `--in=`.
pub fn before_path<'a>(argument: &'a OsStr, file: &str) -> Option<&'a str> {
    let argument = argument.to_str()?;
    let starts = [0, argument.find('=').map_or(0, |at| at + 1)];
    let start = (starts.into_iter()).find(|&at| parts(&argument[at..]) == parts(file))?;
    (!parts(file).is_empty()).then(|| &argument[..start])
}

fn parts(path: &str) -> Vec<Component<'_>> {
    let all = Path::new(path).components();
    all.filter(|it| *it != Component::CurDir).collect()
}

/// Under afl-fuzz the driver gets its input in shared memory, and takes a lone number for the length
/// of its loop. Says whether it changed the command.
pub fn give_driver_a_path(command: &mut Vec<OsString>) -> bool {
    let is_count = |word: &OsString| word.to_str().is_some_and(|it| it.parse::<i64>().is_ok());
    match &command[..] {
        [_, only] if only == "-" => return false,
        all if all.iter().any(|it| it.to_string_lossy().contains("@@")) => return false,
        [_, only] if is_count(only) => drop(command.pop()),
        _ => {}
    }
    command.push("@@".into());
    true
}
