//! A report for a bug tracker.
//!
//! Whatever came from a file, the target or a person stands in a code span or block, where
//! trackers follow no markup, link or mention.

use unflip_core::class::CrashClass;
use unflip_core::report::Report;
use unflip_core::session::{Anchor, Note, Place};
use unflip_core::signature::{Crash, Signature};

use super::sentence;
use super::summary::{self, block};
use super::trail;
use super::words::{self, counted, printable, printable_line};
use crate::pair::Pair;

const BACKTRACE: &str = "Backtrace (\\* is in the signature)";
const FRAMES: usize = 30;
/// How many frames, and how many lines of any other block, the short report shows.
const BRIEF_FRAMES: usize = 8;
const BRIEF_LINES: usize = 20;

pub(super) fn render(report: &Report, pair: &Pair) -> String {
    let mut parts = opening(report);
    let mut section = |title: &str, text: &str| parts.extend(section(title, text));
    section("What went wrong", &block(&summary::failure_details(report)));
    if report.failure.is_none() {
        section("Changes", &block(&summary::survivors(report)));
        section("Derived fields", &block(&summary::recomputed(report)));
    }
    let suspects = trail::suspects(report.explanation.as_ref());
    section("Trail", &block(&trail::trail(report)));
    section("Suspects", &block(&suspects));
    section("Reproduce", &reproduce(report));
    if let Some(crash) = &report.crash {
        section(BACKTRACE, &backtrace(crash, FRAMES));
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

/// What a developer needs to start on a fix, without the notes and the search's other finds.
pub(super) fn brief(report: &Report) -> String {
    let head = |text: &str| {
        let mut lines: Vec<_> = text.lines().take(BRIEF_LINES + 1).collect();
        lines
            .iter_mut()
            .skip(BRIEF_LINES)
            .for_each(|it| *it = "...");
        lines.join("\n")
    };
    let suspects = trail::suspects(report.explanation.as_ref());
    let mut parts = opening(report);
    parts.extend(section("Reproduce", &reproduce(report)));
    parts.extend(section(
        "Changes",
        &head(&block(&summary::survivors(report))),
    ));
    parts.extend(section("Suspects", &head(&block(&suspects))));
    if let Some(crash) = &report.crash {
        parts.extend(section(BACKTRACE, &backtrace(crash, BRIEF_FRAMES)));
        let said = crash.sanitizer_report.as_deref().unwrap_or_default();
        parts.extend(section("Sanitizer report", &head(said)));
    }
    parts.join("\n\n") + "\n"
}

/// For a crash file that has no session.
pub fn unminimized(signature: &Signature, class: Option<&CrashClass>, command: &str) -> String {
    let mut facts = Vec::from_iter(class.map(class_fact));
    facts.push(format!("- Signature: {}", span(&signature.hash)));
    let mut parts = vec![
        format!("# {}", span(&signature.headline())),
        "The file is as the fuzzer left it: it was not minimized.".into(),
        facts.join("\n"),
    ];
    parts.extend(section("Reproduce", command));
    parts.extend(section("Backtrace", &block(&signature.frames)));
    parts.join("\n\n") + "\n"
}

fn opening(report: &Report) -> Vec<String> {
    let signature = report.signature.as_ref();
    let title = signature.map_or(report.name.clone(), Signature::headline);
    vec![
        format!("# {}", span(&title)),
        sentence::answer(report, &span),
        facts(report),
    ]
}

fn section(title: &str, text: &str) -> Option<String> {
    (!text.trim().is_empty()).then(|| format!("## {title}\n\n{}", fenced(text)))
}

fn reproduce(report: &Report) -> String {
    let file = report.reproduce_file.as_ref();
    let hint = file.map(|name| {
        format!("# In the folder that the program is run from, with {name} saved there:\n")
    });
    hint.unwrap_or_default() + report.reproduce.as_deref().unwrap_or_default()
}

fn backtrace(crash: &Crash, most: usize) -> String {
    let frames = crash.backtrace.iter().take(most).enumerate();
    let lines = frames.map(|(index, frame)| {
        let mark = if frame.hashed { '*' } else { ' ' };
        format!("{mark} #{index} {}", words::frame(frame))
    });
    block(&lines.collect::<Vec<_>>())
}

fn class_fact(class: &CrashClass) -> String {
    format!("- Class: {} {}", span(&class.label), span(&class.evidence))
}

fn facts(report: &Report) -> String {
    let crash = report.crash.as_ref();
    let rng_seed = report
        .settings
        .as_ref()
        .map(|settings| settings.rng_seed.to_string());
    let status = format!("{:?}", report.status).to_lowercase();
    let facts = [
        (
            "Name",
            Some(&report.name).filter(|&it| *it != report.crash_name),
        ),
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
            // That of an abort is the C library's, also after a sanitizer has caught a bad access.
            (crash.filter(|crash| crash.signal.as_deref() != Some("SIGABRT")))
                .and_then(|crash| crash.instruction.as_ref()),
        ),
        ("Status", Some(&status)),
        ("RNG seed", rng_seed.as_ref()),
    ];
    let known = facts
        .iter()
        .filter_map(|&(name, value)| Some(format!("- {name}: {}", span(value?))));
    let mut lines: Vec<_> = report.class.iter().map(class_fact).chain(known).collect();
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
    let author = match (&*note.author.name, &*note.author.id) {
        ("", "owner") => "the owner".into(),
        ("", _) => "a guest".into(),
        (name, _) => span(name),
    };
    let time = span(&note.time);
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
