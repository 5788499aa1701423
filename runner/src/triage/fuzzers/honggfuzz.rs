//! honggfuzz: `SIGSEGV.PC.….fuzz`, and a report that pairs each crash with a corpus file's name.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use super::{lines_of, name_of};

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

pub fn command(crash: &Path) -> Option<Vec<OsString>> {
    let report = report_for(crash.parent()?);
    let line = report
        .iter()
        .rev()
        .find_map(|line| value(line, "fuzzTarget"))?;
    Some(
        line.split_whitespace()
            .map(|word| word.replace("___FILE___", "@@").into())
            .collect(),
    )
}
