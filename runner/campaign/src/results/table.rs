//! Results for a terminal.

use std::collections::{BTreeMap, HashMap};

use unflip_core::session::Status;
use unflip_session::report::words::{counted, listed, number};
use unflip_session::report::{bisection_lines, printable_line, sectioned};

use unflip_core::signature::RulesVersion;

use super::{BucketRow, BugRow, FileRow, FileStatus, ResultRow, Results};
use crate::record::SeedSource;

const SHOWN_PLACES: usize = 3;
const SHOWN_REASONS: usize = 6;

pub fn table(results: &Results) -> String {
    let mut sections = vec![vec![overview(results)], rows(results)];
    sections.extend(results.bugs.iter().map(|it| cause(it, results)));
    sections.extend([
        remarks(results),
        outdated(results),
        comparison(results),
        others(results),
    ]);
    sectioned(sections)
}

fn overview(results: &Results) -> String {
    let counts = &results.counts;
    let all = [
        (counts.crashed, "crashed"),
        (counts.flaky, "flaky"),
        (counts.not_reproduced, "did not reproduce"),
        (counts.timed_out, "timed out"),
        (counts.skipped, "skipped"),
    ];
    let some = all.iter().filter(|(count, _)| *count > 0);
    let parts: Vec<_> = some
        .map(|&(count, what)| format!("{} {what}", number(count as u64)))
        .collect();
    if parts.is_empty() {
        return "No crash files were found.".into();
    }
    let (buckets, files) = (
        counted(results.buckets.len() as u64, "bucket"),
        counted(counts.files as u64, "file"),
    );
    let is_explained = results.bugs.iter().any(|it| it.explanation.is_some());
    let bugs = match results.bugs.len() {
        count if count == results.buckets.len() && !is_explained => String::new(),
        count => counted(count as u64, "bug") + " in ",
    };
    format!("{bugs}{buckets} from {files}: {}.", parts.join(", "))
}

/// A line for each bug, and one more for each further bucket of it.
fn rows(results: &Results) -> Vec<String> {
    const HEADINGS: [&str; 13] = [
        "BUG",
        "STATUS",
        "NAME",
        "VERDICT",
        "COMMIT",
        "BUCKET",
        "FILES",
        "BITS",
        "SEED",
        "CLASS",
        "CRASH",
        "WHERE",
        "TOLD APART BY",
    ];
    let buckets: HashMap<_, _> = results.buckets.iter().map(|it| (&it.hash, it)).collect();
    let has_status = results
        .bugs
        .iter()
        .any(|it| it.writing.status != Status::New);
    let mut rows = Vec::new();
    for bug in &results.bugs {
        let status = has_status.then(|| format!("{:?}", bug.writing.status).to_lowercase());
        let verdict = bug.verification.as_ref().map(|it| it.state().into());
        let mut own = [
            Some(bug.id.clone()),
            status,
            bug.writing.name.clone(),
            verdict,
            Some(Vec::from_iter(bug.bisections.iter().map(|it| it.label())).join(", ")),
        ];
        let others = bug.other_parts.iter().map(|it| (&it.0, &it.1));
        let parts = [(&bug.result, &bug.distinction)].into_iter().chain(others);
        for ((hash, &count), (result, distinction)) in
            bug.buckets.iter().zip(&bug.counts).zip(parts)
        {
            let own = std::mem::take(&mut own).map(Option::unwrap_or_default);
            let rest = row(bug, buckets[hash], count, result);
            let cells = own
                .into_iter()
                .chain(rest)
                .chain([distinction.clone().unwrap_or_default()]);
            rows.push(Vec::from_iter(cells.map(|it| printable_line(&it))));
        }
    }
    let mut lines = vec![String::new(); rows.len() + 1];
    for (column, heading) in HEADINGS.into_iter().enumerate() {
        let cells = || rows.iter().map(|row| &*row[column]);
        // One long C++ name must not push every row's last column off the screen.
        let width = cells()
            .map(|it| it.chars().count())
            .max()
            .unwrap_or(0)
            .min(60);
        if width == 0 {
            continue;
        }
        let width = width.max(heading.len());
        for (line, cell) in lines.iter_mut().zip([heading].into_iter().chain(cells())) {
            *line += &match heading {
                "FILES" | "BITS" => format!("{cell:>width$}  "),
                _ => format!("{cell:width$}  "),
            };
        }
    }
    lines.retain(|it| !it.is_empty());
    lines.iter().map(|it| it.trim_end().into()).collect()
}

fn row(bug: &BugRow, bucket: &BucketRow, count: usize, result: &ResultRow) -> [String; 7] {
    let seed = match result.seed_source {
        Some(SeedSource::Parent) => "parent",
        Some(SeedSource::Ancestor) => "ancestor",
        Some(SeedSource::Nearest) => "nearest",
        Some(SeedSource::None) => "none",
        None => "-",
    };
    let class = if bug.buckets.len() == 1 {
        &bug.class
    } else {
        &bucket.class
    };
    [
        bucket.hash.clone(),
        number(count as u64),
        result.bits.map_or("-".into(), number),
        (result.original_seed.as_ref()).map_or(seed.into(), |name| format!("{seed}, from {name}")),
        class.as_ref().map_or("-".into(), |it| it.label.clone()),
        bucket.crash.clone()
            + if bug.new == Some(true) { " (new)" } else { "" }
            + if bucket.flaky { " (flaky)" } else { "" },
        abridged(&result.places),
    ]
}

/// What is known of a bug that is more than a plain bucket.
fn cause(bug: &BugRow, results: &Results) -> Vec<String> {
    let is_plain =
        || (results.buckets.iter()).any(|it| bug.buckets == [&*it.hash] && it.bugs.len() == 1);
    if bug.suspects.is_empty()
        && bug.bisections.is_empty()
        && bug.other_names.is_empty()
        && is_plain()
    {
        return Vec::new();
    }
    let files = counted(bug.count as u64, "file");
    let mut lines = vec![format!("Bug {}, {files}: {}", bug.id, bug.title)];
    if let Some(suspect) = bug.suspects.first() {
        if !bug.sure {
            lines.push(format!("  A guess: {}", suspect.site));
        }
        let source = (bug.trail.get(suspect.step as usize)).and_then(|it| it.source.as_ref());
        lines.extend(source.map(|source| format!("    {source}")));
        let label = if bug.sure { "First suspect:" } else { " " };
        lines.push(format!("  {label} {}", suspect.reason));
    }
    lines.extend(
        bug.bisections
            .iter()
            .flat_map(bisection_lines)
            .map(|it| format!("  {it}")),
    );
    lines.extend(
        bug.other_names
            .iter()
            .map(|it| format!("  Also named: {it}")),
    );
    lines.extend((bug.class.iter()).map(|it| format!("  Class: {}. {}", it.label, it.evidence)));
    lines.push(format!("  Evidence: {}", bug.evidence));
    lines
}

fn abridged(places: &[String]) -> String {
    match places.split_at_checked(SHOWN_PLACES) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => places.join(", "),
    }
}

fn remarks(results: &Results) -> Vec<String> {
    let mut lines = Vec::new();
    let mut sharing = BTreeMap::<&String, Vec<String>>::new();
    for bug in &results.bugs {
        let (id, result) = (&bug.id, &bug.result);
        if let Some(problem) = &result.problem {
            lines.push(format!(
                "{id} was not minimized: {}",
                problem.lines().next().unwrap_or_default()
            ));
        } else if result.bits.is_some_and(|bits| bits > 1) && !result.finished {
            lines.push(format!("{id} may get smaller: its search was cut short."));
        }
        // A sure explanation says more than a shared place does.
        for place in result.places.iter().filter(|_| !bug.sure) {
            sharing.entry(place).or_default().push(id.clone());
        }
    }
    let mut groups = BTreeMap::<Vec<String>, Vec<String>>::new();
    for (place, ids) in sharing.into_iter().filter(|(_, ids)| ids.len() > 1) {
        groups.entry(ids).or_default().push(place.clone());
    }
    lines.extend(groups.iter().map(|(ids, places)| {
        format!(
            "{} may be one bug: each has survivors in {}.",
            listed(ids),
            abridged(places)
        )
    }));
    lines
}

fn outdated(results: &Results) -> Vec<String> {
    let remedy = match results.rules < RulesVersion::LATEST {
        true => "run `unflip triage` on this folder to sign them again",
        false => "their files are gone, so they cannot be signed again",
    };
    let line = format!(
        "Signed by older rules: {}; {remedy}.",
        abridged(&results.outdated)
    );
    Vec::from_iter((!results.outdated.is_empty()).then_some(line))
}

fn comparison(results: &Results) -> Vec<String> {
    let Some(baseline) = &results.baseline else {
        return Vec::new();
    };
    let mut lines = vec![format!(
        "{} since the baseline.",
        counted(baseline.new_bugs.len() as u64, "new bug")
    )];
    lines.extend(baseline.undecided.iter().map(|hash| {
        format!(
            "Perhaps not new: {hash}; the baseline has a bug like it, whose files could not be run"
        )
    }));
    for (bugs, state) in [
        (&baseline.no_longer_reproduce, "No longer reproduces"),
        (
            &baseline.still_reproduce,
            "Not found this time, but its own file still crashes",
        ),
        (
            &baseline.untested,
            "Not found this time, and its own files could not all be tested",
        ),
    ] {
        for bug in bugs {
            let is_partly = baseline.partly_fixed.iter().any(|it| it.id == bug.id);
            let state = if is_partly {
                "Only partly fixed"
            } else {
                state
            };
            let mut line = format!("{state}: {}  {}  {}", bug.id, bug.hash, bug.crash);
            if is_partly {
                line += &format!("; it still comes from {}", abridged(&bug.still));
            } else if bug.missing > 0 && bug.still.is_empty() {
                line += &format!(
                    "; {} of it could not be run",
                    counted(bug.missing as u64, "file")
                );
            }
            lines.push(
                line + &bug
                    .remark
                    .as_ref()
                    .map_or(String::new(), |it| format!("; {it}")),
            );
        }
    }
    lines
}

/// Why files are in no bucket, the commonest reasons first.
fn others(results: &Results) -> Vec<String> {
    let mut reasons = BTreeMap::<_, (u64, &String)>::new();
    for file in results.files.iter().filter(|file| file.hash.is_none()) {
        let what = match file.status {
            FileStatus::Skipped => "skipped",
            FileStatus::TimedOut => "timed out",
            _ => "did not reproduce",
        };
        reasons
            .entry((what, file.reason.as_deref().unwrap_or_default()))
            .or_insert((0, &file.path))
            .0 += 1;
    }
    let mut reasons = Vec::from_iter(reasons);
    reasons.sort_by_key(|&(_, (count, _))| std::cmp::Reverse(count));
    let line = |&((what, reason), (count, path)): &((&str, &str), (u64, &String))| match count {
        1 => format!(
            "{} {what}: {reason}",
            path.rsplit('/').next().unwrap_or(path)
        ),
        _ => format!("{} {what}: {reason}", counted(count, "file")),
    };
    let mut lines: Vec<_> = reasons.iter().take(SHOWN_REASONS).map(line).collect();
    if reasons.len() > SHOWN_REASONS {
        lines.push("The rest are in files.csv.".into());
    }
    let is_unexplained =
        |file: &FileRow| file.status == FileStatus::NotReproduced && file.sequence.is_none();
    if results.buckets.is_empty() && results.files.iter().any(is_unexplained) {
        lines.push(format!(
            "If these should crash, check the build and the place of @@ in: {}",
            results.command
        ));
    }
    lines
}
