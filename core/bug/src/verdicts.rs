//! A verdict belongs to the files that it tested.

use std::collections::BTreeSet;

use unflip_core::verification::{Verdict, Verification};

/// One verdict for all of the files that `parts` tested. It has the id and crash of the first.
pub fn combine(parts: &[&Verification]) -> Option<Verification> {
    let mut whole = (*parts.first()?).clone();
    if parts.len() == 1 {
        return Some(whole);
    }
    let has = |verdict| parts.iter().any(|it| it.verdict == verdict);
    let worst_first = [
        Verdict::PartlyFixed,
        Verdict::NotFixed,
        Verdict::OtherCrash,
        Verdict::Untested,
    ];
    whole.verdict = match worst_first.into_iter().find(|&it| has(it)) {
        Some(Verdict::NotFixed) if has(Verdict::Fixed) => Verdict::PartlyFixed,
        worst => worst.unwrap_or(Verdict::Fixed),
    };
    let is_one_bug = parts.iter().all(|it| it.id == whole.id);
    let reason = |it: &&Verification| match is_one_bug {
        true => format!("Bucket {}: {}", it.hash, it.reason),
        false => format!("Bug {}: {}", it.id, it.reason),
    };
    whole.reason = parts.iter().map(reason).collect::<Vec<_>>().join(" ");
    for part in &parts[1..] {
        let hashes = part.hashes.iter().filter(|it| !whole.hashes.contains(it));
        whole.hashes.extend(hashes.cloned().collect::<Vec<_>>());
        whole.still.extend_from_slice(&part.still);
        whole.tested.extend_from_slice(&part.tested);
    }
    Some(whole)
}

/// The verdict on the bug that has the files with these ids today, from the verdicts that tested
/// any of them. It is out of date unless one verdict tested exactly those files.
pub fn on(files: &BTreeSet<&str>, verdicts: &[&Verification]) -> Option<Verification> {
    let mut whole = combine(verdicts)?;
    let tested: BTreeSet<_> = whole.tested.iter().map(String::as_str).collect();
    whole.outdated = match files.difference(&tested).count() {
        _ if tested.is_empty() => Some("it does not record which files it tested".into()),
        0 if verdicts.len() > 1 => Some("the bug has been joined with another since".into()),
        0 if tested != *files => Some("it also tested files that are another bug now".into()),
        0 => None,
        1 => Some("it did not test 1 file that the bug has now".into()),
        count => Some(format!(
            "it did not test {count} files that the bug has now"
        )),
    };
    Some(whole)
}
