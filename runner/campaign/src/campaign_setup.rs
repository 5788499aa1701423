//! What the fuzzers behind a triage's inputs recorded, taken together.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use unflip_target::exec::{Applied, FuzzerSettings, TargetOptions};
use unflip_target::process::shell;

use super::fuzzers::libfuzzer::Logs;
use super::fuzzers::{Recorded, afl, afl_setup, bff, children, honggfuzz, libfuzzer, name_of};
use super::scan::{Filter, scan};

/// One record for each folder of crash files.
pub struct CampaignSetup(Vec<Recorded>);

impl CampaignSetup {
    /// `inputs` are real paths. An instance of AFL that has no crash yet counts if `every_instance`
    /// is set, or if nothing else has one.
    pub fn read(inputs: &[PathBuf], filter: &Filter, mut logs: Logs, every_instance: bool) -> Self {
        let found = scan(inputs, filter).into_iter();
        let mut files: Vec<_> = (found.filter(|it| it.skipped.is_none() || every_instance))
            .map(|it| it.path)
            .collect();
        // The file that speaks for a folder is one that a fuzzer named, if it has any.
        files.sort_by_cached_key(|it| (it.parent().map(Path::to_owned), !is_named(it)));
        files.dedup_by(|a, b| a.parent() == b.parent());
        if every_instance || files.is_empty() {
            let near = inputs
                .iter()
                .flat_map(|it| [vec![it.clone()], children(it)].concat());
            files.extend(
                near.filter(|it| afl::is_instance(it))
                    .map(|it| it.join("crashes/any")),
            );
        }
        for file in files
            .iter()
            .filter(|it| libfuzzer::artifact_kind(&name_of(it)).is_some())
        {
            logs.read_jobs(file.parent().unwrap_or(file));
        }
        let mut all: Vec<_> = files.iter().map(|file| recorded_for(file, &logs)).collect();
        if all.is_empty() {
            all.push(libfuzzer::recorded(Path::new(""), &logs));
        }
        Self(all)
    }

    /// The `given` options with the fuzzer's settings, and what to tell the user of them. Crashes
    /// that were found with `earlier` settings might not recur with others, so those stay. A
    /// baseline's settings stand in where the inputs record none.
    pub fn options(
        &self,
        given: &TargetOptions,
        ignores_fuzzer: bool,
        earlier: Option<FuzzerSettings>,
        baseline: Option<&FuzzerSettings>,
    ) -> (TargetOptions, Vec<String>) {
        let apply = |settings: &FuzzerSettings| {
            let mut options = given.clone();
            let applied = options.run_as_fuzzed(settings);
            (options, notices(settings, applied))
        };
        let today = match self.settings() {
            _ if ignores_fuzzer => FuzzerSettings::default(),
            own if own.is_empty() => baseline.cloned().unwrap_or(own),
            own => own,
        };
        let (options, mut notices) = apply(earlier.as_ref().unwrap_or(&today));
        let is_news = ignores_fuzzer || !today.is_empty();
        if options.fuzzer != today && is_news && apply(&today).1 != notices {
            notices.push(
                "these results go on with the fuzzer's settings that they began with; triage into another -o to use today's".into(),
            );
        }
        notices.extend(self.warnings(given).into_iter().filter(|_| !ignores_fuzzer));
        (options, notices)
    }

    /// One target runs all the files. So where limits differ the widest holds, under which no file
    /// fails that would not have failed for its own fuzzer.
    fn settings(&self) -> FuzzerSettings {
        let all = || {
            self.0
                .iter()
                .map(|it| &it.settings)
                .filter(|it| !it.is_empty())
        };
        let most = |field: fn(&FuzzerSettings) -> Option<u32>| all().filter_map(field).max();
        let mut input_files: Vec<_> = all().flat_map(|it| it.input_files.clone()).collect();
        input_files.dedup();
        FuzzerSettings {
            fuzzer: all().filter_map(|it| it.fuzzer).min(),
            memory_limit_mb: most(|it| it.memory_limit_mb)
                .filter(|_| all().all(|it| it.memory_limit_mb.is_some())),
            timeout_ms: most(|it| it.timeout_ms),
            hang_timeout_ms: most(|it| it.hang_timeout_ms),
            extension: all().find_map(|it| it.extension.clone()),
            input_files,
            rss_limit_mb: most(|it| it.rss_limit_mb),
            malloc_limit_mb: most(|it| it.malloc_limit_mb),
        }
    }

    /// What the user should know that the settings leave out, given these `options`.
    fn warnings(&self, options: &TargetOptions) -> Vec<String> {
        let (mut warnings, joined) = (Vec::new(), self.settings());
        let differs = |it: &Recorded| {
            let own = &it.settings;
            own.memory_limit_mb.is_some() && own.memory_limit_mb != joined.memory_limit_mb
                || own.extension.is_some() && own.extension != joined.extension
        };
        if self.0.iter().any(differs) {
            warnings.push(
                "the fuzzers differ in their memory limit or file extension, and one setting holds for all files; \
                 triage each one's folder by itself to run it exactly as it did".into(),
            );
        }
        for (flag, value) in self.0.iter().flat_map(|it| &it.flags) {
            let name = value.split('=').next().unwrap_or_default();
            let is_missing = match *flag {
                "--env" => options.variable(name).is_none(),
                "--fail-on-exit" => options.expects_crashes(),
                _ => false,
            };
            let warning = format!(
                "the fuzzer ran with a setting that only you can apply; if crashes are missing, check it and add {flag} {}",
                shell::quote(value)
            );
            if is_missing && !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        warnings
    }

    pub fn is_persistent(&self) -> bool {
        self.0.iter().any(|it| it.is_persistent)
    }

    /// The ends of command lines that run the target as the fuzzers did: options, `--` and program.
    pub fn suggestions(&self) -> Vec<Vec<OsString>> {
        let mut suggestions = Vec::new();
        for recorded in self.0.iter().filter(|it| !it.command.is_empty()) {
            let flags = recorded
                .flags
                .iter()
                .map(|(flag, value)| format!("{flag}={value}"));
            let mut words: Vec<OsString> = flags.chain(["--".into()]).map(Into::into).collect();
            words.extend_from_slice(&recorded.command);
            if !suggestions.contains(&words) {
                suggestions.push(words);
            }
        }
        suggestions
    }
}

/// Says what was applied of `settings`, and what was not.
pub fn notices(settings: &FuzzerSettings, Applied { applied, left_out }: Applied) -> Vec<String> {
    let fuzzer = settings.fuzzer.filter(|_| !applied.is_empty());
    let said = fuzzer.map(|fuzzer| {
        format!(
            "running it as {} did, with {}; your own flags override these, and --no-fuzzer-settings drops them",
            fuzzer.name(),
            unflip_session::report::words::listed(&applied)
        )
    });
    said.into_iter().chain(left_out).collect()
}

fn is_named(file: &Path) -> bool {
    super::scan::is_crash_name(&name_of(file))
}

fn recorded_for(crash: &Path, logs: &Logs) -> Recorded {
    let (name, folder) = (name_of(crash), crash.parent().unwrap_or(crash));
    if afl::is_its_file(crash) {
        return afl_setup::AflSetup::read(folder).recorded();
    }
    let honggfuzz = honggfuzz::recorded(folder);
    if honggfuzz::is_crash_name(&name) || !honggfuzz.command.is_empty() {
        return honggfuzz;
    }
    let mut recorded = libfuzzer::recorded(crash, logs);
    recorded.command = bff::command(crash).unwrap_or(recorded.command);
    recorded
}
