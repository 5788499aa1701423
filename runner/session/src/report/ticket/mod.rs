//! A ticket: one Markdown text that is enough to fix a bug with only the repository.

mod commands;
mod evidence;
mod notes;

pub(super) use notes::notes;
use unflip_core::bisection::Bisection;
use unflip_core::class::CrashClass;
use unflip_core::report::{BugSummary, Report};
use unflip_core::signature::{Frame, Signature};

use super::markdown::{listing, section, span};
use super::summary::{self, block};
use super::words::counted;
use super::{sentence, trail};
use crate::drive::Provenance;

/// Trackers take some 65,000 characters, so each long list is cut after this many lines.
const MOST_LINES: usize = 120;

pub struct Ticket<'a> {
    /// `None` for a crash file that has no session.
    pub report: Option<&'a Report>,
    pub bug: Option<&'a BugSummary>,
    pub bisections: &'a [Bisection],
    pub signature: Option<&'a Signature>,
    pub class: Option<&'a CrashClass>,
    pub backtrace: &'a [Frame],
    pub program_digest: &'a str,
    pub provenance: &'a Provenance,
    /// A shell command that gives the crash, and the name that it expects the file under.
    pub reproduce: Option<(&'a str, &'a str)>,
    pub file: TicketFile<'a>,
    /// What the target printed as it crashed on that file.
    pub output: &'a str,
}

#[derive(Clone, Copy)]
pub enum TicketFile<'a> {
    /// There is no result, or it is over [`Ticket::LARGEST_FILE`].
    Absent,
    /// It has not been blanked, so it may hold whatever its seed or the crash file did.
    Withheld,
    /// The result of a search that blanks as it goes.
    Result(&'a [u8]),
    /// The result once shrunk and blanked.
    Blanked(&'a [u8]),
}

impl Ticket<'_> {
    /// A larger file is not worth making, since it would not fit even when compressed.
    pub const LARGEST_FILE: usize = 4 << 20;

    pub fn render(&self) -> String {
        let report = self.report;
        let name = report.map_or("", |it| &it.name);
        let title = self.signature.map_or(name.into(), Signature::headline);
        let unminimized = "The file is as the fuzzer left it: it was not minimized.";
        let mut parts = vec![
            format!("# {}", span(&title)),
            report.map_or(unminimized.into(), |it| sentence::answer(it, &span)),
            self.facts().join("\n"),
        ];
        let lines = |title: &str, of: &dyn Fn(&Report) -> Vec<String>| {
            section(title, listing(&shortened(&block(&of(report?)))))
        };
        let if_result = |lines: fn(&Report) -> Vec<String>| {
            move |it: &Report| {
                if it.failure.is_none() {
                    lines(it)
                } else {
                    Vec::new()
                }
            }
        };
        // With no seed, the changes are the result itself, as it was before any blanking.
        let hides_changes = report.is_some_and(|it| it.seed_name.is_none())
            && matches!(self.file, TicketFile::Withheld | TicketFile::Blanked(_));
        let others = |it: &Report| -> Vec<String> {
            let causes = summary::causes(it).flatten().filter(|_| !hides_changes);
            causes.chain(summary::other_crashes(it)).collect()
        };
        let is_sure = report
            .and_then(|it| it.explanation.as_ref())
            .is_some_and(|it| it.sure);
        let sections = [
            lines("What went wrong", &summary::failure_details),
            lines("Beside the reference", &super::disagreement::side_by_side),
            section("Stack", self.stack()),
            self.said(),
            section("History", self.history()),
            section(
                if is_sure { "Suspects" } else { "Guesses" },
                self.suspects(),
            ),
            lines("Trail", &trail::trail),
            lines("Changes", &if_result(summary::survivors)).filter(|_| !hides_changes),
            lines("Derived fields", &if_result(summary::recomputed)),
            section("The file", self.contents()),
            section("Reproduce", self.reproducing()),
            section("Check a fix", self.checking()),
            section("The bug's crashes", self.buckets()),
            lines("Also found", &others),
            section(
                "Notices",
                report.and_then(|it| listing(&it.notices.join("\n"))),
            ),
        ];
        parts.extend(sections.into_iter().flatten());
        parts.join("\n\n") + "\n"
    }

    fn facts(&self) -> Vec<String> {
        let (report, provenance) = (self.report, self.provenance);
        let crash = report.and_then(|it| it.crash.as_ref());
        // The instruction of an abort is the C library's, also after a sanitizer has caught a bad access.
        let faulted = crash.filter(|it| it.signal.as_deref() != Some("SIGABRT"));
        let quoted = |text: Option<&String>| text.map(|it| span(it));
        let class = |it: &CrashClass| format!("{} {}", span(&it.label), span(&it.evidence));
        let verdict = |it: &Report| {
            let verification = it.verification.as_ref()?;
            Some(format!(
                "{}, on {}",
                span(verification.state()),
                span(&verification.time)
            ))
        };
        let facts = [
            ("Bug", quoted(self.bug.map(|it| &it.id))),
            (
                "Name",
                quoted(
                    report
                        .filter(|it| it.name != it.crash_name)
                        .map(|it| &it.name),
                ),
            ),
            (
                "Status",
                report.map(|it| span(&format!("{:?}", it.status).to_lowercase())),
            ),
            ("Latest check of a fix", report.and_then(verdict)),
            ("Class", self.class.map(class)),
            ("Signature", quoted(self.signature.map(|it| &it.hash))),
            (
                "Fault address",
                quoted(crash.and_then(|it| it.fault_address.as_ref())),
            ),
            (
                "Instruction",
                quoted(faulted.and_then(|it| it.instruction.as_ref())),
            ),
            ("Command", quoted(report.map(|it| &it.command))),
            ("Commit", self.commit()),
            ("Compiler", quoted(provenance.compiler.as_ref())),
            ("Program's SHA-256", Some(span(self.program_digest))),
            ("Build id", quoted(provenance.build_id.as_ref())),
            ("Seed", quoted(report.and_then(|it| it.seed_name.as_ref()))),
            ("Crash file", quoted(report.map(|it| &it.crash_name))),
            (
                "RNG seed",
                report.and_then(|it| Some(span(&it.settings.as_ref()?.rng_seed.to_string()))),
            ),
        ];
        let known = facts
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name}: {}", value?)));
        let runs = report.map(|it| format!("Found by unflip in {}", counted(it.runs, "run")));
        let all = known.chain(runs).chain(report.and_then(summary::rates));
        all.map(|it| format!("- {it}")).collect()
    }

    fn history(&self) -> Vec<String> {
        let lines = |it| listing(&block(&super::bisection_lines(it)));
        self.bisections.iter().filter_map(lines).collect()
    }

    /// Where it has several, a fix must cure them all.
    fn buckets(&self) -> Option<String> {
        let buckets = &self.bug.filter(|it| it.buckets.len() > 1)?.buckets;
        let lines = buckets
            .iter()
            .map(|(hash, crash)| format!("{hash}  {crash}"));
        listing(&shortened(&block(&Vec::from_iter(lines))))
    }

    fn commit(&self) -> Option<String> {
        let checkout = self.provenance.checkout.as_ref()?;
        let mut words = span(&checkout.commit);
        if checkout.has_changes {
            words += ", with uncommitted changes";
        }
        if checkout.is_newer {
            words +=
                ". Some of its files were newer than the build, which may be of another commit";
        }
        Some(words)
    }
}

fn shortened(text: &str) -> String {
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    if lines.len() > MOST_LINES + 1 {
        let more = lines.drain(MOST_LINES..).count();
        lines.push(format!("... and {}", counted(more as u64, "more line")));
    }
    lines.join("\n")
}
