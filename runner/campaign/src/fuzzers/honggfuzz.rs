//! honggfuzz: `SIGSEGV.PC.….fuzz`, and a report that pairs each crash with a corpus file's name.

use std::collections::HashMap;
use std::path::Path;

use unflip_target::exec::{Fuzzer, FuzzerSettings};

use super::{Recorded, lines_of, name_of};

pub const REPORT: &str = "HONGGFUZZ.REPORT.TXT";

pub fn is_crash_name(name: &str) -> bool {
    name.starts_with("SIG") && name.contains(".PC.") && name.contains(".STACK.")
}

/// The report is in the workspace, which `--crashdir` is most often a subfolder of.
fn report_for(folder: &Path) -> Vec<String> {
    let mut reports = folder.ancestors().take(2).map(|folder| folder.join(REPORT));
    reports
        .find(|path| path.is_file())
        .map(|path| lines_of(&path))
        .unwrap_or_default()
}

fn value<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    Some(
        line.trim_start()
            .strip_prefix(key)?
            .trim_start()
            .strip_prefix(':')?
            .trim(),
    )
}

/// The name of each crash's parent, by the crash's own name, for the crashes in `folder`.
pub fn parents(folder: &Path) -> HashMap<String, String> {
    let (mut parents, mut original) = (HashMap::new(), None);
    for line in report_for(folder) {
        let name = |key| value(&line, key).map(|path| name_of(Path::new(path)).into_owned());
        if let Some(crash) = name("FUZZ_FNAME") {
            parents.extend(original.take().map(|original| (crash, original)));
        }
        original = name("ORIG_FNAME").or(original);
    }
    parents
}

/// For the crashes in `folder`, by the report's latest entry.
pub fn recorded(folder: &Path) -> Recorded {
    let report = report_for(folder);
    let latest = |key| report.iter().rev().find_map(|line| value(line, key));
    // Such as `timeout : 10 (sec)`, where 0 means no limit.
    let limit = |key| {
        latest(key)?
            .split(' ')
            .next()?
            .parse()
            .ok()
            .filter(|&it: &u32| it > 0)
    };
    let timeout_ms = limit("timeout").map(|seconds| seconds.saturating_mul(1000));
    let words = latest("fuzzTarget").unwrap_or_default().split_whitespace();
    Recorded {
        settings: FuzzerSettings {
            fuzzer: Some(Fuzzer::Honggfuzz),
            memory_limit_mb: limit("ASLimit"),
            timeout_ms,
            hang_timeout_ms: timeout_ms,
            ..FuzzerSettings::default()
        },
        command: words
            .map(|word| word.replace("___FILE___", "@@").into())
            .collect(),
        ..Recorded::default()
    }
}
