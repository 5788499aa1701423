//! A report for a bug tracker.
//!
//! Whatever came from a file, the target or a person stands in a code span or block, where
//! trackers follow no markup, link or mention.

use unflip_core::report::Report;
use unflip_core::session::{Anchor, Note, Place};

use super::sentence;
use super::summary::{self, block};
use super::trail;
use super::words::{self, counted, printable, printable_line};
use crate::pair::Pair;

const FRAMES: usize = 30;

pub(super) fn render(report: &Report, pair: &Pair) -> String {
    let title = report
        .signature
        .as_ref()
        .map_or(report.name.clone(), |it| it.headline());
    let mut parts = vec![
        format!("# {}", span(&title)),
        sentence::answer(report, &span),
        facts(report),
    ];
    let mut section = |title: &str, text: &str| {
        if !text.trim().is_empty() {
            parts.push(format!("## {title}\n\n{}", fenced(text)));
        }
    };
    if report.failure.is_none() {
        section("Changes", &block(&summary::survivors(report)));
        section("Derived fields", &block(&summary::recomputed(report)));
    }
    let suspects = trail::suspects(report.explanation.as_ref());
    section("Trail", &block(&trail::trail(report)));
    section("Suspects", &block(&suspects));
    section("Reproduce", report.reproduce.as_deref().unwrap_or_default());
    if let Some(crash) = &report.crash {
        let frames = crash
            .backtrace
            .iter()
            .take(FRAMES)
            .enumerate()
            .map(|(index, frame)| {
                format!(
                    "{} #{index} {}",
                    if frame.hashed { '*' } else { ' ' },
                    words::frame(frame)
                )
            });
        section(
            "Backtrace (\\* is in the signature)",
            &block(&frames.collect::<Vec<_>>()),
        );
        section(
            "Sanitizer report",
            crash.sanitizer_report.as_deref().unwrap_or_default(),
        );
        if crash.sanitizer_report.is_none() {
            section("Output", &crash.output);
        }
    }
    let mut others: Vec<_> = summary::causes(report).flatten().collect();
    others.extend(summary::other_crashes(report));
    section("Also found", &block(&others));
    section("Notices", &report.notices.join("\n"));
    if !report.notes.is_empty() {
        parts.push("## Notes".into());
        parts.extend(report.notes.iter().map(|it| note(it, pair)));
    }
    parts.join("\n\n") + "\n"
}

fn facts(report: &Report) -> String {
    let crash = report.crash.as_ref();
    let rng_seed = report
        .settings
        .as_ref()
        .map(|settings| settings.rng_seed.to_string());
    let status = format!("{:?}", report.status).to_lowercase();
    let facts = [
        ("Command", Some(&report.command)),
        ("Seed", report.seed_name.as_ref()),
        ("Crash file", Some(&report.crash_name)),
        ("Signature", crash.map(|crash| &crash.signature.hash)),
        (
            "Fault address",
            crash.and_then(|crash| crash.fault_address.as_ref()),
        ),
        (
            "Instruction",
            crash.and_then(|crash| crash.instruction.as_ref()),
        ),
        ("Status", Some(&status)),
        ("RNG seed", rng_seed.as_ref()),
    ];
    let known = facts
        .iter()
        .filter_map(|&(name, value)| Some(format!("- {name}: {}", span(value?))));
    let mut lines: Vec<_> = known.collect();
    lines.push(format!(
        "- Found by unflip in {}",
        counted(report.runs, "run")
    ));
    lines.extend(summary::rates(report).map(|rates| format!("- {rates}")));
    lines.join("\n")
}

fn note(note: &Note, pair: &Pair) -> String {
    let about = match &note.anchor {
        Anchor::Session => String::new(),
        Anchor::Bytes { start, end } => {
            let [first, last] =
                [*start, end.saturating_sub(1)].map(|column| place(pair.place(column)));
            format!(" on bytes {first} to {last}")
        }
        Anchor::Frame { hash, index } => format!(" on frame {index} of {}", span(hash)),
    };
    let (author, time) = (span(&note.author.name), span(&note.time));
    format!("From {author}{about}, {time}:\n\n{}", fenced(&note.text))
}

fn place(Place { offset, member }: Place) -> String {
    match member {
        Some(member) => format!("{offset:#x} of {}", span(&member)),
        None => format!("{offset:#x}"),
    }
}

fn span(text: &str) -> String {
    let text = printable_line(text);
    let ticks = "`".repeat(longest_ticks(&text) + 1);
    let pad = if ticks.len() > 1 || text.is_empty() {
        " "
    } else {
        ""
    };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

fn fenced(text: &str) -> String {
    let text = printable(&text.replace("\r\n", "\n"));
    let fence = "`".repeat(longest_ticks(&text).max(2) + 1);
    format!("{fence}text\n{}\n{fence}", text.trim_end_matches('\n'))
}

fn longest_ticks(text: &str) -> usize {
    text.split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0)
}
