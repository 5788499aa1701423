//! What a fuzzer recorded of how it ran the target.
//!
//! It comes from a folder that may be anyone's, so it holds only what limits a run or names the
//! candidate inside our scratch folder: nothing that loads code or leads elsewhere.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Each hit in the search of a hang takes the whole limit, and libFuzzer's default is 20 minutes.
const LONGEST_HANG: Duration = Duration::from_secs(10);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(1200);
const LONGEST_FILE_NAME: usize = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fuzzer {
    Afl,
    Aflnet,
    Honggfuzz,
    CargoFuzz,
    Libfuzzer,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FuzzerSettings {
    pub fuzzer: Option<Fuzzer>,
    /// Of the address space.
    pub memory_limit_mb: Option<u32>,
    pub timeout_ms: Option<u32>,
    /// How long a run had to last to be kept as a hang.
    pub hang_timeout_ms: Option<u32>,
    /// Without its dot.
    pub extension: Option<String>,
    /// AFL's `-f`, of each instance. Only their last parts are ever used as names.
    pub input_files: Vec<String>,
    pub rss_limit_mb: Option<u32>,
    pub malloc_limit_mb: Option<u32>,
}

impl Fuzzer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Afl => "AFL++",
            Self::Aflnet => "AFLNet",
            Self::Honggfuzz => "honggfuzz",
            Self::CargoFuzz => "cargo-fuzz",
            Self::Libfuzzer => "libFuzzer",
        }
    }

    /// Those of its default sanitizer options that decide whether a run fails, by their variable.
    pub(super) fn sanitizer_options(self) -> [(&'static str, &'static str); 3] {
        let [address, memory, thread] = match self {
            Self::Afl | Self::Aflnet | Self::Honggfuzz => [
                "allocator_may_return_null=1:detect_odr_violation=0",
                "allocator_may_return_null=1",
                "",
            ],
            Self::CargoFuzz => ["detect_odr_violation=0", "", "report_signal_unsafe=0"],
            Self::Libfuzzer => [""; 3],
        };
        [
            ("ASAN_OPTIONS", address),
            ("MSAN_OPTIONS", memory),
            ("TSAN_OPTIONS", thread),
        ]
    }
}

impl FuzzerSettings {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The sanitizer options that the fuzzer ran with, in the variable `name`.
    pub fn sanitizer_defaults(&self, name: &str) -> &'static str {
        let mut all = self.fuzzer.into_iter().flat_map(Fuzzer::sanitizer_options);
        all.find(|it| it.0 == name).map_or("", |it| it.1)
    }

    /// The user's part of a variable's `value`, or `None` if all of it came from these settings.
    pub fn without_defaults(&self, name: &str, value: OsString) -> Option<OsString> {
        let defaults = self.sanitizer_defaults(name);
        let rest = value.to_str().and_then(|it| it.strip_prefix(defaults));
        let Some(rest) = rest.filter(|_| !defaults.is_empty()) else {
            return Some(value);
        };
        let limit = format!(
            ":max_allocation_size_mb={}",
            self.memory_limit_mb.unwrap_or(0)
        );
        Some(
            rest.strip_prefix(&limit)
                .unwrap_or(rest)
                .strip_prefix(':')?
                .into(),
        )
    }

    /// No first run is cut short before this.
    pub(super) fn timeout(&self) -> Option<Duration> {
        Some(Duration::from_millis(self.timeout_ms?.into()).min(LONGEST_TIMEOUT))
    }

    pub(super) fn hang_timeout(&self) -> Option<Duration> {
        Some(Duration::from_millis(self.hang_timeout_ms?.into()).min(LONGEST_HANG))
    }

    /// The extension that the fuzzer's own input file had.
    pub(super) fn extension(&self) -> Option<&str> {
        let of_file = |path| Path::new(path).extension()?.to_str();
        let extension = match self.input_files.first() {
            Some(path) => of_file(path),
            None => self.extension.as_deref(),
        };
        extension.filter(|it| (1..100).contains(&it.len()) && !it.contains(['/', '\0']))
    }

    /// `name`, ending as the fuzzer's own input file did.
    pub fn with_extension(&self, name: &OsStr) -> OsString {
        let ending = self.extension().map(|extension| format!(".{extension}"));
        let lacks = |ending: &String| !name.as_encoded_bytes().ends_with(ending.as_bytes());
        match ending.filter(lacks) {
            None => name.to_owned(),
            Some(ending) if name.len() + ending.len() > LONGEST_FILE_NAME => {
                format!("input{ending}").into()
            }
            Some(ending) => [name, ending.as_ref()].into_iter().collect(),
        }
    }
}
