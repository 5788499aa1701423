//! libFuzzer and cargo-fuzz: `crash-<sha1>`, whose parent only the log names.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use unflip_target::exec::{Fuzzer, FuzzerSettings};

use super::{Recorded, children, name_of, read_log};

/// The default of both memory limits.
const DEFAULT_LIMIT_MB: u32 = 2048;

const KINDS: [&str; 6] = [
    "crash",
    "leak",
    "oom",
    "timeout",
    "slow-unit",
    "minimized-from",
];

pub fn is_sha1(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// One of [`KINDS`]. `-artifact_prefix` can put anything before it.
pub fn artifact_kind(name: &str) -> Option<&'static str> {
    let (start, _) = name.rsplit_once('-').filter(|(_, end)| is_sha1(end))?;
    KINDS.into_iter().find(|kind| start.ends_with(kind))
}

/// Whether `folder` is the `fuzz` folder of a crate.
pub fn is_cargo_fuzz(folder: &Path) -> bool {
    let has = |name| folder.join(name).is_dir();
    has("artifacts") && (has("corpus") || has("fuzz_targets"))
}

/// The `fuzz` folder and the target's name, for a file in `fuzz/artifacts/<target>/`.
fn cargo_fuzz_target(crash: &Path) -> Option<(&Path, &std::ffi::OsStr)> {
    let fuzz = crash
        .ancestors()
        .nth(3)
        .filter(|folder| is_cargo_fuzz(folder))?;
    Some((fuzz, crash.parent()?.file_name()?))
}

pub fn corpus(crash: &Path) -> Option<PathBuf> {
    cargo_fuzz_target(crash).map(|(fuzz, target)| fuzz.join("corpus").join(target))
}

/// Only cargo-fuzz leaves its program in a known place.
fn command(crash: &Path) -> Option<Vec<OsString>> {
    let (fuzz, target) = cargo_fuzz_target(crash)?;
    let platforms = fuzz
        .ancestors()
        .take(2)
        .flat_map(|folder| children(&folder.join("target")));
    let mut builds =
        platforms.flat_map(|it| ["release", "debug"].map(|profile| it.join(profile).join(target)));
    Some(vec![
        builds.find(|path| path.is_file())?.into(),
        "@@".into(),
    ])
}

/// For a crash whose `logs` have been read.
pub fn recorded(crash: &Path, logs: &Logs) -> Recorded {
    let mut settings = logs.limits.settings();
    if cargo_fuzz_target(crash).is_some() {
        settings.fuzzer = Some(Fuzzer::CargoFuzz);
    }
    Recorded {
        settings,
        command: command(crash).unwrap_or_default(),
        ..Recorded::default()
    }
}

/// A log names a limit when a run breaks it, or where it repeats the command line, as those of
/// `-jobs` and cargo-fuzz do. The latest counts.
#[derive(Clone, Default)]
pub struct Limits {
    rss_mb: Option<u32>,
    malloc_mb: Option<u32>,
    /// The smallest allocation that was refused. The limit is no higher, but is not printed.
    refused_mb: Option<u32>,
    timeout_seconds: Option<u32>,
}

impl Limits {
    fn read(&mut self, line: &str) {
        if !line.contains("limit") && !line.contains("timeout") && !line.contains("malloc(") {
            return;
        }
        let after = |marker: &str| {
            let rest = line.rsplit_once(marker)?.1;
            rest.split(|it: char| !it.is_ascii_digit())
                .next()?
                .parse::<u64>()
                .ok()
        };
        let number = |marker| u32::try_from(after(marker)?).ok();
        let broken = number("Mb; limit: ").filter(|_| line.contains("libFuzzer: out-of-memory"));
        self.rss_mb = broken.or(number(" -rss_limit_mb=")).or(self.rss_mb);
        self.malloc_mb = number(" -malloc_limit_mb=").or(self.malloc_mb);
        let timeout = number("and the timeout value is ").or(number(" -timeout="));
        self.timeout_seconds = timeout.or(self.timeout_seconds);
        let refused = after("libFuzzer: out-of-memory (malloc(");
        let refused = refused.and_then(|bytes| u32::try_from(bytes >> 20).ok());
        self.refused_mb = refused.into_iter().chain(self.refused_mb).min();
    }

    /// Empty if the logs name no limit.
    pub fn settings(&self) -> FuzzerSettings {
        // 0 means no limit, except that for one allocation it means the same as for the process.
        let whole = self.rss_mb.unwrap_or(DEFAULT_LIMIT_MB);
        let implied = self
            .refused_mb
            .filter(|&it| it > 0 && (it < whole || whole == 0));
        let timeout_ms = self
            .timeout_seconds
            .filter(|&it| it > 0)
            .map(|it| it.saturating_mul(1000));
        let settings = FuzzerSettings {
            rss_limit_mb: self.rss_mb.filter(|&it| it != DEFAULT_LIMIT_MB),
            malloc_limit_mb: self.malloc_mb.filter(|&it| it > 0).or(implied),
            timeout_ms,
            hang_timeout_ms: timeout_ms,
            ..FuzzerSettings::default()
        };
        FuzzerSettings {
            fuzzer: (!settings.is_empty()).then_some(Fuzzer::Libfuzzer),
            ..settings
        }
    }
}

/// What any number of logs say.
#[derive(Clone, Default)]
pub struct Logs {
    /// The SHA-1 of the parent's content, by the artifact's file name.
    base_units: HashMap<String, String>,
    pub corpora: Vec<PathBuf>,
    pub limits: Limits,
}

impl Logs {
    /// Says how many crashes the log names.
    pub fn read(&mut self, path: &Path) -> io::Result<usize> {
        let (mut base, mut crashes) = (None, 0);
        read_log(path, |line| {
            self.limits.read(line);
            let after = |marker| Some(line.split_once(marker)?.1.trim());
            if let Some(unit) = after("base unit: ") {
                base = Some(unit.to_owned());
            } else if let Some(artifact) = after("Test unit written to ") {
                let name = artifact.rsplit(['/', '\\']).next().unwrap_or(artifact);
                self.base_units
                    .extend(base.take().map(|base| (name.to_owned(), base)));
                crashes += 1;
            } else if let Some(folder) = after(" files found in ") {
                let places = [path.with_file_name("").join(folder), folder.into()];
                let found = places.into_iter().find(|place| place.is_dir());
                self.corpora
                    .extend(found.filter(|found| !self.corpora.contains(found)));
            }
        })?;
        Ok(crashes)
    }

    /// Adds the logs that `-jobs` writes beside the artifacts.
    pub fn read_jobs(&mut self, folder: &Path) {
        for path in children(folder) {
            let name = name_of(&path);
            if name.starts_with("fuzz") && name.ends_with(".log") && path.is_file() {
                drop(self.read(&path));
            }
        }
    }

    /// All zeros in a log mean that the crash had no parent.
    pub fn base_unit(&self, crash: &Path) -> Option<&str> {
        let unit = self.base_units.get(&*name_of(crash))?;
        (is_sha1(unit) && unit.contains(|digit| digit != '0')).then_some(unit)
    }
}
