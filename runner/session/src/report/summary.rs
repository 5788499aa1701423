//! A report for a terminal.

use std::collections::BTreeMap;

use unflip_core::Mask;
use unflip_core::changes::{ChangeKind, Difference};
use unflip_core::report::{Report, Survivor};
use unflip_core::search::Outcome;

use super::fq::Unnamed;
use super::survivors::unhex;
use super::words::{counted, headline_beside, listed, printable_line};
use super::{trail, whole};

/// How many survivors to show where most of them may not matter.
const PREVIEW: usize = 20;
const SHOWN_BYTES: usize = 12;
const SHOWN_CHARACTERS: usize = 48;
const SHOWN_OFFSETS: usize = 6;
const SHOWN_CRASHES: usize = 10;
const SHOWN_OUTPUT: usize = 200;

/// The answer, each survivor under its field, and the crash. It ends with a newline.
pub fn summary(report: &Report) -> String {
    let mut sections = vec![vec![report.answer.clone()], failure_details(report)];
    if report.failure.is_none() {
        sections.push(super::disagreement::side_by_side(report));
        sections.push(survivors(report));
        sections.push(recomputed(report));
        // A guess goes below the stack, which is a fact.
        let explained = [
            trail::trail(report),
            trail::suspects(report.explanation.as_ref()),
        ];
        let is_sure = report.explanation.as_ref().is_some_and(|it| it.sure);
        sections.extend(explained.iter().filter(|_| is_sure).cloned());
        sections.push(crash(report));
        sections.extend(explained.into_iter().filter(|_| !is_sure));
        sections.extend(report.bisections.iter().map(super::bisection_lines));
        sections.extend(causes(report));
        sections.push(other_crashes(report));
        sections.push(closing(report));
        sections.extend(report.verification.iter().map(|it| {
            let verdict = format!("Verified {}: {}.", it.time, it.state());
            vec![
                verdict,
                format!("  {}", it.command),
                format!("  {}", it.summary()),
            ]
        }));
    }
    sectioned(sections)
}

/// Each section that has lines, with an empty line between two.
pub fn sectioned(mut sections: Vec<Vec<String>>) -> String {
    sections.retain(|lines| !lines.is_empty());
    let sections: Vec<_> = sections.iter().map(|lines| block(lines)).collect();
    sections.join("\n")
}

/// The lines of a failure after the first, which the answer has.
pub(super) fn failure_details(report: &Report) -> Vec<String> {
    let lines = report.failure.iter().flat_map(|it| it.lines().skip(1));
    lines.map(|it| it.replace('\t', "    ")).collect()
}

/// The lines, made safe for a terminal, each with its newline.
pub(super) fn block(lines: &[String]) -> String {
    lines
        .iter()
        .map(|line| printable_line(line) + "\n")
        .collect()
}

pub(super) fn survivors(report: &Report) -> Vec<String> {
    let shown = if report.finished { usize::MAX } else { PREVIEW };
    if !report.whole.is_empty() {
        return report
            .whole
            .iter()
            .flat_map(|it| whole::lines(it, shown))
            .collect();
    }
    table(
        report,
        &report.survivors,
        report.changes_that_matter(),
        report.unlisted,
        shown,
    )
}

/// The derived fields that were written anew, by member and kind.
pub(super) fn recomputed(report: &Report) -> Vec<String> {
    let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for field in &report.recomputed {
        kinds
            .entry((&field.member, &field.name))
            .or_default()
            .push(format!("{:#x}", field.result_offset));
    }
    let line = |((member, name), mut offsets): ((&Option<String>, &String), Vec<String>)| {
        if offsets.len() > SHOWN_OFFSETS {
            let more = offsets.drain(SHOWN_OFFSETS - 1..).count();
            offsets.push(format!("{more} more"));
        }
        let member = member
            .as_ref()
            .map_or(String::new(), |it| format!(" of {it}"));
        format!("  {name} at {}{member}", listed(&offsets))
    };
    let heading = (!kinds.is_empty()).then(|| "Recomputed in the result:".to_owned());
    heading
        .into_iter()
        .chain(kinds.into_iter().map(line).take(PREVIEW))
        .collect()
}

/// One section for each other cause.
pub(super) fn causes(report: &Report) -> impl Iterator<Item = Vec<String>> {
    report.causes.iter().map(|cause| {
        // With no seed, a byte has a second change for its value.
        let changes = cause
            .mask
            .intersection(&Mask::full(report.start_changes))
            .len();
        let size = counted(changes, &report.unit);
        let mut lines = vec![format!("Another cause of the same crash, {size}:")];
        lines.extend(table(
            report,
            &cause.survivors,
            changes,
            cause.unlisted,
            PREVIEW,
        ));
        lines
    })
}

pub(super) fn other_crashes(report: &Report) -> Vec<String> {
    let others = &report.other_crashes;
    let mut lines = Vec::from_iter((!others.is_empty()).then(|| "Other crashes met:".to_owned()));
    lines.extend(others.iter().take(SHOWN_CRASHES).map(|other| {
        let (crash, size) = (
            headline_beside(&other.signature, report.signature.as_ref()),
            counted(other.changes, &report.unit),
        );
        format!("  {}  {crash}, with {size}", other.signature.hash)
    }));
    if others.len() > SHOWN_CRASHES {
        lines.push(format!("  and {} more", others.len() - SHOWN_CRASHES));
    }
    lines
}

fn table(
    report: &Report,
    survivors: &[Survivor],
    changes: u32,
    unlisted: u32,
    limit: usize,
) -> Vec<String> {
    let shown = &survivors[..survivors.len().min(limit)];
    // Without a seed, only a place in the result means anything.
    let place = |survivor: &Survivor| match report.seed_name {
        Some(_) => survivor.difference.offset,
        None => survivor.difference.result_offset,
    };
    let digits = shown.iter().map(|it| format!("{:x}", place(it)).len());
    let digits = digits.max().unwrap_or(0).max(4);
    let (has_seed, undone) = match report.seed_name {
        Some(_) => (true, "reverted"),
        None => (false, "without it"),
    };
    let row = |survivor: &Survivor| {
        let change = if has_seed {
            change(survivor)
        } else {
            kept(&survivor.difference)
        };
        let wrong = survivor
            .wrong
            .as_ref()
            .map(|name| format!(", a wrong {name}"));
        format!(
            "0x{:0digits$x}  {change}{}",
            place(survivor),
            wrong.unwrap_or_default()
        )
    };
    let rows: Vec<_> = shown.iter().map(row).collect();
    let width = rows
        .iter()
        .map(|row| row.chars().count())
        .max()
        .unwrap_or(0);
    let mut lines = Vec::new();
    let mut current = Vec::new();
    for (survivor, row) in shown.iter().zip(rows) {
        let heading = heading(survivor);
        if heading != current {
            lines.extend(heading.iter().cloned());
            if heading.is_empty() {
                lines.push("outside any field".into());
            }
            current = heading;
        }
        lines.push(match &survivor.without {
            Some(outcome) => format!("  {row:width$}   {undone}: {}", ending(report, outcome)),
            None => format!("  {row}"),
        });
    }
    if unlisted > 0 || shown.len() < survivors.len() {
        lines.push(format!(
            "  and more, {} in all",
            counted(changes, &report.unit)
        ));
    }
    lines
}

fn heading(survivor: &Survivor) -> Vec<String> {
    let member = survivor.difference.member.as_ref();
    let prefix = member.map_or(String::new(), |member| format!("{member}: "));
    match (&survivor.field, &survivor.text) {
        (Some(field), _) => vec![match field.before.as_ref().zip(field.after.as_ref()) {
            Some((before, after)) => format!("{prefix}{}: {before} -> {after}", field.name),
            None => format!("{prefix}{}", field.name),
        }],
        (_, Some(text)) if text.before.is_empty() && text.after.is_empty() => {
            vec![format!("{prefix}line {}", text.line)]
        }
        (_, Some(text)) => vec![
            format!("{prefix}line {}", text.line),
            format!("  - {}", text.before),
            format!("  + {}", text.after),
        ],
        _ => Vec::from_iter(member.cloned()),
    }
}

fn change(survivor: &Survivor) -> String {
    let Difference {
        kind,
        bit,
        old,
        new,
        ..
    } = &survivor.difference;
    let as_text = survivor.text.is_some() && bit.is_none();
    let [old, new] = [old, new].map(|hex| if as_text { quoted(hex) } else { abridged(hex) });
    let change = match (kind, bit) {
        (_, Some(bit)) => format!("bit {bit}  {old} -> {new}"),
        (ChangeKind::Insert, _) => format!("insert {new}"),
        (ChangeKind::Delete, _) => format!("delete {old}"),
        _ => format!("change {old} -> {new}"),
    };
    let column = survivor
        .text
        .as_ref()
        .map(|text| format!("column {:<3} ", text.column));
    column.unwrap_or_default() + &change
}

/// Without a seed, a survivor is a piece of the crash file.
fn kept(difference: &Difference) -> String {
    match difference.bit {
        Some(bit) => format!("keep bit {bit} of {}", difference.new),
        None => format!("keep {}", quoted(&difference.new)),
    }
}

/// As a string where the bytes are UTF-8 text.
fn quoted(hex: &str) -> String {
    let bytes: Vec<u8> = unhex(hex).collect();
    let is_printable = |text: &&str| {
        text.chars()
            .all(|it| !it.is_control() || it.is_whitespace())
    };
    let Some(text) = str::from_utf8(&bytes).ok().filter(is_printable) else {
        return abridged(hex);
    };
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!(
            "\"{}…\" ({} bytes)",
            text[..end].escape_debug(),
            bytes.len()
        ),
        None => format!("\"{}\"", text.escape_debug()),
    }
}

fn abridged(hex: &str) -> String {
    match hex.get(..2 * SHOWN_BYTES) {
        Some(start) if start != hex => format!("{start}… ({} bytes)", hex.len() / 2),
        _ => hex.to_owned(),
    }
}

fn ending(report: &Report, outcome: &Outcome) -> String {
    match outcome {
        Outcome::SameCrash => "the same crash".into(),
        Outcome::CleanExit { code } => format!("exit status {code}"),
        Outcome::Timeout => "a timeout".into(),
        Outcome::OtherCrash { hash } => {
            let other = report
                .other_crashes
                .iter()
                .find(|it| it.signature.hash == *hash);
            other.map_or(format!("another crash, {hash}"), |it| {
                headline_beside(&it.signature, report.signature.as_ref())
            })
        }
    }
}

fn crash(report: &Report) -> Vec<String> {
    let Some(crash) = &report.crash else {
        return Vec::new();
    };
    let signature = &crash.signature;
    let address = crash
        .fault_address
        .as_ref()
        .map(|at| format!(" at address {at}"));
    let (hash, kind) = (&signature.hash, &signature.kind);
    let detail = signature.detail.as_ref().map(|it| format!(" ({it})"));
    let mut lines = vec![format!(
        "Crash {hash}: {kind}{}{}",
        detail.unwrap_or_default(),
        address.unwrap_or_default()
    )];
    lines.extend(signature.frames.iter().map(|frame| format!("  {frame}")));
    // An assertion, the allocator and a panic all give their reason just before they abort.
    let last_words = crash
        .output
        .trim_end()
        .lines()
        .last()
        .filter(|_| kind == "SIGABRT");
    lines.extend(last_words.map(|line| {
        format!(
            "  Its last output: {}",
            line.chars().take(SHOWN_OUTPUT).collect::<String>()
        )
    }));
    lines.extend((report.class.iter()).map(|it| format!("  Class: {}. {}", it.label, it.evidence)));
    let others = report.hashes.iter().filter(|other| *other != hash);
    lines.extend(
        others.map(|other| format!("  The same file also gives {other}, which counts too.")),
    );
    lines
}

/// What minimizing has done to how often, or how soon, the crash comes.
pub(super) fn rates(report: &Report) -> Option<String> {
    if let Some((file, time)) = report
        .reliable
        .as_ref()
        .and_then(|it| Some((it, it.slowdown?)))
    {
        return Some(format!(
            "The result is slow: it takes {:.1} ms to crash, and the crash file {:.1} ms. A larger file, with {}, is about as quick as the crash file.",
            1000.0 * time.after,
            1000.0 * time.before,
            counted(file.changes, &report.unit)
        ));
    }
    let before = report
        .rate_before
        .filter(|rate| rate.hits < rate.runs || report.rate_after.is_some())?;
    let has_missed = before.misses() > 0 || report.rate_after.is_some_and(|it| it.misses() > 0);
    let finding = match has_missed {
        true => "The crash is flaky",
        false => "Some runs of the search disagreed, so it repeated them",
    };
    let mut text = format!(
        "{finding}: the crash file gave it on {} of {} runs",
        before.hits, before.runs
    );
    text.extend(
        (report.rate_after).map(|rate| format!(", the result on {} of {}", rate.hits, rate.runs)),
    );
    text.extend(report.reliable.as_ref().map(|it| {
        let (size, rate) = (counted(it.changes, &report.unit), it.rate);
        format!(
            ". A larger file, with {size}, gave it on {} of {}",
            rate.hits, rate.runs
        )
    }));
    Some(text + ".")
}

fn closing(report: &Report) -> Vec<String> {
    let mut lines = Vec::from_iter(rates(report));
    let has_lines = report.survivors.iter().any(|it| it.text.is_some());
    let is_news = |why: &&String| !has_lines || **why == Unnamed::MalformedText.to_string();
    let why =
        (report.names_missing.as_ref()).filter(|why| is_news(why) && report.seed_name.is_some());
    lines.extend(why.map(|why| format!("No field names: {why}.")));
    lines.push(format!(
        "{} in {:.1} s.",
        counted(report.runs, "run"),
        report.seconds
    ));
    lines.extend((report.reproduce.iter()).map(|command| format!("Reproduce: {command}")));
    let file = report.reproduce_file.iter();
    lines.extend(file.map(|name| format!("  with the minimized file saved as {name}")));
    lines
}
