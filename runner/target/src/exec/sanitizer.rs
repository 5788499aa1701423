//! The options that make a sanitizer's finding a crash, and the file that its report goes to.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::TargetOptions;

const LSAN: &str = "LSAN_OPTIONS";
const HALT: &str = "halt_on_error=1";
const HALT_AND_EXPLAIN: &str = "halt_on_error=1:report_error_type=1:print_stacktrace=1";

/// Each one's name in its reports, its variable, and the defaults that the user's options override.
const SANITIZERS: [(&str, &str, &str); 5] = [
    ("AddressSanitizer", "ASAN_OPTIONS", HALT),
    ("HWAddressSanitizer", "HWASAN_OPTIONS", HALT),
    ("MemorySanitizer", "MSAN_OPTIONS", HALT),
    ("ThreadSanitizer", "TSAN_OPTIONS", HALT),
    (
        "UndefinedBehaviorSanitizer",
        "UBSAN_OPTIONS",
        HALT_AND_EXPLAIN,
    ),
];

/// What the sanitizers are asked to do in one run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Checks {
    /// Abort at the first error.
    FirstError,
    /// The same in the copies of a snapshot, whose reports only have to give the signature.
    FirstErrorBriefly,
    /// Go on after the errors that a program can survive.
    AllErrors,
    /// Abort at the first error, and look for leaks at the end.
    Leaks,
}

impl Checks {
    /// Adapts the `defaults` of the sanitizer with this `variable`.
    fn defaults(self, variable: &str, defaults: &str) -> String {
        match (self, variable) {
            (Self::AllErrors, "UBSAN_OPTIONS") => defaults.replace(HALT, "halt_on_error=0"),
            // With another exit code, it would abort at the end of a run that had a race.
            (Self::AllErrors, "TSAN_OPTIONS") => "halt_on_error=0:exitcode=0".into(),
            _ => defaults.into(),
        }
    }
}

/// The sanitizers that have reported an error.
#[derive(Clone, Copy, Default)]
pub(super) struct Reporters([bool; SANITIZERS.len()]);

impl Reporters {
    pub fn note(&mut self, report: &str) {
        for (reported, (name, ..)) in self.0.iter_mut().zip(&SANITIZERS) {
            *reported |= report.contains(name);
        }
    }

    pub fn any(self) -> bool {
        self.0.contains(&true)
    }

    /// Whether any of them has more to name in its reports than stacks, as all but the first have.
    pub fn need_symbolizer(self) -> bool {
        self.0[1..].contains(&true)
    }

    /// The variables for a user who reproduces their reports under GDB.
    pub fn variables(
        self,
        options: &TargetOptions,
        checks: Checks,
    ) -> impl Iterator<Item = (String, OsString)> {
        let reported = SANITIZERS
            .iter()
            .zip(self.0)
            .filter(|&(_, reported)| reported);
        reported.map(move |((_, name, defaults), _)| {
            combine(
                options,
                name,
                &checks.defaults(name, defaults),
                REQUIRED.as_ref(),
            )
        })
    }
}

/// Without an abort there is no signal to stop at, and the leak checker cannot run under ptrace.
const REQUIRED: &str = "abort_on_error=1:detect_leaks=0";

/// For a check for leaks. The exit status stays the program's, so that a leak hides nothing.
const LEAK_CHECK: &str = ":detect_leaks=1:exitcode=0";
/// The quick way follows frame pointers, which optimized code and the C library do not keep.
const EXACT_STACKS: &str = "fast_unwind_on_malloc=0";

/// A signature takes only the call that freed a block. Storing thirty frames for each allocation can cause
/// half of a run's page faults.
const SHORT_STACKS: &str = "malloc_context_size=3";

const REPORT: &str = "report";
const RUNS_PER_SWEEP: u64 = 128;

/// Where one worker's sanitizer reports go. A file survives a wrapper's `2>/dev/null`.
pub(super) struct ReportFile {
    stem: PathBuf,
    runs: u64,
}

impl ReportFile {
    pub fn in_folder(folder: &Path) -> Self {
        Self {
            stem: folder.join(REPORT),
            runs: 0,
        }
    }

    /// Call after each run. Now and then removes the reports of errors that a target ran past.
    pub fn sweep(&mut self) {
        self.runs += 1;
        if self.runs.is_multiple_of(RUNS_PER_SWEEP) {
            self.take_all();
        }
    }

    /// Reads and removes the reports of every process.
    pub fn take_all(&self) -> String {
        let entries = self
            .stem
            .with_file_name("")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        let process = |entry: fs::DirEntry| {
            entry
                .file_name()
                .to_str()?
                .strip_prefix(REPORT)?
                .strip_prefix('.')?
                .parse()
                .ok()
        };
        entries
            .filter_map(process)
            .filter_map(|it| self.take(it))
            .collect()
    }

    /// Reads and removes the report of one process, if it left any.
    pub fn take(&self, process: i32) -> Option<String> {
        let path = self.stem.with_extension(process.to_string());
        let report = fs::read(&path).ok()?;
        let _ = fs::remove_file(path);
        Some(String::from_utf8_lossy(&report).into_owned())
    }
}

/// The variables for a run. Their length is the same with `symbolize` and in a snapshot, and so is the stack.
pub(super) fn variables(
    options: &TargetOptions,
    report: &ReportFile,
    symbolize: bool,
    checks: Checks,
    memory_limit: Option<u64>,
) -> Vec<(String, OsString)> {
    let user_sets = |option| user_sets(options, option);
    // Symbols make a report twenty times slower, but suppressions are matched against them.
    let symbolize = (symbolize || user_sets("suppressions=")) && !user_sets("symbolize=0");
    let mut required = OsString::from(format!(
        "{REQUIRED}:print_summary=1:color=never:symbolize={}:log_exe_name=0:log_suffix=:log_path=",
        u8::from(symbolize)
    ));
    let mark = if report.stem.as_os_str().as_bytes().contains(&b'\'') {
        "\""
    } else {
        "'"
    };
    required.extend([mark.as_ref(), report.stem.as_os_str(), mark.as_ref()]);
    if let Some(mebibytes) = memory_limit.map(|bytes| bytes >> 20) {
        required.push(format!(
            ":hard_rss_limit_mb={mebibytes}:max_allocation_size_mb={mebibytes}"
        ));
    }
    let leak_checker = match checks == Checks::Leaks {
        true => {
            required.push(LEAK_CHECK);
            combine(options, LSAN, EXACT_STACKS, &required)
        }
        false => combine(options, LSAN, "", "detect_leaks=0".as_ref()),
    };
    let others = SANITIZERS.iter().map(|(_, name, defaults)| {
        let mut defaults = checks.defaults(name, defaults);
        defaults += &match (*name, checks) {
            ("ASAN_OPTIONS", Checks::FirstErrorBriefly) => format!(":{SHORT_STACKS}"),
            ("ASAN_OPTIONS", _) => ":".repeat(SHORT_STACKS.len() + 1),
            _ => String::new(),
        };
        combine(options, name, &defaults, &required)
    });
    others.chain([leak_checker]).collect()
}

/// Whether unflip puts the names in this report. AddressSanitizer's own symbolizer takes as long as GDB.
pub(super) fn is_named_by_unflip(options: &TargetOptions, report: &str) -> bool {
    report.contains("ERROR: AddressSanitizer") && !user_sets(options, "symbolize=0")
}

/// Whether two runs whose first errors are alike are sure to have one signature.
pub(super) fn first_error_decides(options: &TargetOptions) -> bool {
    let may_go_on =
        user_sets(options, "halt_on_error=0") || user_sets(options, "halt_on_error=false");
    !may_go_on && options.fail_on_output.is_none() && !options.fault_address
}

pub(super) fn user_sets(options: &TargetOptions, option: &str) -> bool {
    let names = SANITIZERS.iter().map(|(_, name, _)| *name).chain([LSAN]);
    (names.filter_map(|name| options.variable(name)))
        .any(|value| value.to_string_lossy().contains(option))
}

/// Of two settings of one option, a sanitizer takes the later.
fn combine(
    options: &TargetOptions,
    variable: &str,
    defaults: &str,
    required: &OsStr,
) -> (String, OsString) {
    let users = options.variable(variable).unwrap_or_default();
    let mut parts = vec![defaults.as_ref(), users.as_os_str(), required];
    parts.retain(|part| !part.is_empty());
    (variable.into(), parts.join(":".as_ref()))
}

/// Whether a sanitizer says that it could not reserve its terabytes of address space.
pub(super) fn was_denied_address_space(output: &str) -> bool {
    [
        "Perhaps you're using ulimit -v",
        "run with limited virtual address space",
        "can not mmap the shadow memory",
    ]
    .iter()
    .any(|complaint| output.contains(complaint))
}
