//! Results for a terminal.

use std::collections::BTreeMap;

use unflip_core::session::Status;
use unflip_session::report::printable_line;
use unflip_session::report::words::{counted, first_difference, listed, number};

use unflip_core::signature::RulesVersion;

use super::{BucketRow, FileRow, FileStatus, Results};
use crate::record::SeedSource;

const SHOWN_PLACES: usize = 3;
const SHOWN_REASONS: usize = 6;

pub fn table(results: &Results) -> String {
    let crash = |hash: &str| {
        let bucket = results.buckets.iter().find(|it| it.hash == hash);
        bucket.map_or(String::new(), |it| row(it, &results.buckets)[5].clone())
    };
    let mut sections = vec![vec![overview(results)]];
    let bugs = (1..).zip(results.bugs.iter().flatten());
    sections.extend(bugs.map(|(number, bug)| bug.lines(number, crash)));
    sections.extend([
        rows(results),
        remarks(results),
        outdated(results),
        comparison(results),
        others(results),
    ]);
    let block = |lines: &Vec<String>| {
        lines
            .iter()
            .map(|line| printable_line(line.trim_end()) + "\n")
            .collect()
    };
    let blocks: Vec<String> = sections
        .iter()
        .filter(|lines| !lines.is_empty())
        .map(block)
        .collect();
    blocks.join("\n")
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
    let bugs = results
        .bugs
        .as_ref()
        .map(|it| counted(it.len() as u64, "bug") + " in ");
    format!(
        "{}{buckets} from {files}: {}.",
        bugs.unwrap_or_default(),
        parts.join(", ")
    )
}

fn rows(results: &Results) -> Vec<String> {
    if results.buckets.is_empty() {
        return Vec::new();
    }
    let heading = ["BUCKET", "FILES", "BITS", "SEED", "CLASS", "CRASH", "WHERE"].map(String::from);
    let rows: Vec<_> = std::iter::once(heading)
        .chain(results.buckets.iter().map(|it| row(it, &results.buckets)))
        .collect();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(width);
    // One long C++ name must not push every row's last column off the screen.
    let f = width(5).min(60);
    let line = |[hash, files, bits, seed, class, crash, places]: &[String; 7]| {
        format!("{hash:a$}  {files:>b$}  {bits:>c$}  {seed:d$}  {class:e$}  {crash:f$}  {places}")
    };
    let written = written(&results.buckets);
    let with_written = |(row, written): (&[String; 7], String)| {
        let line = line(row);
        let (hash, rest) = line.split_at(a.min(line.len()));
        format!("{hash}{written}{rest}")
    };
    rows.iter().zip(written).map(with_written).collect()
}

/// The columns for statuses and names, headings first. Each is left out while it would be empty.
fn written(buckets: &[BucketRow]) -> Vec<String> {
    let status = |it: &BucketRow| format!("{:?}", it.written.status).to_lowercase();
    let name = |it: &BucketRow| printable_line(it.written.name.as_deref().unwrap_or("-"));
    let mut lines = vec![String::new(); buckets.len() + 1];
    let mut add = |heading: &str, cells: Vec<String>| {
        let cells = [vec![heading.to_owned()], cells].concat();
        let width = cells.iter().map(|it| it.chars().count()).max();
        let width = width.unwrap_or(0).min(40);
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line += &format!("  {cell:width$}");
        }
    };
    if buckets.iter().any(|it| it.written.status != Status::New) {
        add("STATUS", buckets.iter().map(status).collect());
    }
    if buckets.iter().any(|it| it.written.name.is_some()) {
        add("NAME", buckets.iter().map(name).collect());
    }
    lines
}

fn row(bucket: &BucketRow, all: &[BucketRow]) -> [String; 7] {
    let seed = match bucket.seed_source {
        Some(SeedSource::Parent) => "parent",
        Some(SeedSource::Ancestor) => "ancestor",
        Some(SeedSource::Nearest) => "nearest",
        Some(SeedSource::None) => "none",
        None => "-",
    };
    let marks = [
        (bucket.new == Some(true), " (new)"),
        (bucket.flaky, " (flaky)"),
    ];
    let marks: String = marks
        .iter()
        .filter_map(|&(holds, mark)| holds.then_some(mark))
        .collect();
    let mut alike = all.iter().filter(|other| other.crash == bucket.crash);
    let caller = alike.find_map(|other| first_difference(&bucket.frames, &other.frames));
    let caller = caller.map_or(String::new(), |frame| format!(", from {frame}"));
    [
        bucket.hash.clone(),
        number(bucket.count as u64),
        bucket.bits.map_or("-".into(), number),
        bucket
            .original_seed
            .as_ref()
            .map_or(seed.into(), |name| format!("{seed}, from {name}")),
        (bucket.class.as_ref()).map_or("-".into(), |it| it.label.clone()),
        bucket.crash.clone() + &caller + &marks,
        abridged(&bucket.places),
    ]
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
    for bucket in &results.buckets {
        let hash = &bucket.hash;
        if let Some(problem) = &bucket.problem {
            lines.push(format!(
                "{hash} was not minimized: {}",
                problem.lines().next().unwrap_or_default()
            ));
        } else if bucket.bits.is_some_and(|bits| bits > 1) && !bucket.finished {
            lines.push(format!("{hash} may go lower: its search was cut short."));
        }
        bucket
            .places
            .iter()
            .for_each(|place| sharing.entry(place).or_default().push(hash.clone()));
    }
    let mut groups = BTreeMap::<Vec<String>, Vec<String>>::new();
    for (place, hashes) in sharing
        .into_iter()
        .filter(|(_, hashes)| hashes.len() > 1 && results.bugs.is_none())
    {
        groups.entry(hashes).or_default().push(place.clone());
    }
    lines.extend(groups.iter().map(|(hashes, places)| {
        format!(
            "{} may be one bug: each has survivors in {}.",
            listed(hashes),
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
        counted(baseline.new.len() as u64, "new bucket")
    )];
    lines.extend(baseline.undecided.iter().map(|hash| {
        format!("Perhaps not new: {hash}; older rules signed a bucket like it in the baseline, whose files could not be run")
    }));
    for (buckets, state) in [
        (&baseline.no_longer_reproduce, "No longer reproduces"),
        (
            &baseline.still_reproduce,
            "Not found this time, but its own file still crashes",
        ),
        (
            &baseline.untested,
            "Not found this time, and its own file could not be tried",
        ),
    ] {
        for bucket in buckets {
            let is_partly = baseline
                .partly_fixed
                .iter()
                .any(|it| it.hash == bucket.hash);
            let state = if is_partly {
                "Only partly fixed"
            } else {
                state
            };
            let mut line = format!("{state}: {}  {}", bucket.hash, bucket.crash);
            if is_partly {
                line += &format!("; it still comes from {}", abridged(&bucket.still));
            } else if bucket.missing > 0 && bucket.still.is_empty() {
                line += &format!(
                    "; {} of it could not be found",
                    counted(bucket.missing as u64, "file")
                );
            }
            lines.push(line);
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
