//! A ticket's stacks and source, with paths as the repository has them.

use unflip_core::signature::{Frame, PrintedFrame};

use super::{Ticket, shortened};
use crate::report::markdown::{fenced, listing, section, span};
use crate::report::summary::block;
use crate::report::words::{self, counted};

/// Of each stack.
const MOST_FRAMES: usize = 30;

impl Ticket<'_> {
    /// From the target's own first frame, and the source around the first frame that has any.
    pub(super) fn stack(&self) -> Vec<String> {
        let is_own = |frame: &Frame| !frame.is_language_code();
        let first = self.backtrace.iter().position(is_own).unwrap_or(0);
        let last = self.backtrace.iter().rposition(is_own);
        let end = last.map_or(self.backtrace.len(), |it| it + 1);
        let frames = (first..end).map(|index| {
            let frame = &self.backtrace[index];
            let mark = if frame.hashed { '*' } else { ' ' };
            format!("{mark} #{index} {}", words::frame(frame))
        });
        let mut lines = Vec::from_iter(frames.take(MOST_FRAMES));
        let more = end - first - lines.len();
        lines.extend(
            (more > 0).then(|| format!("  ... and {}", counted(more as u64, "more frame"))),
        );
        let Some(frames) = listing(&self.relative(&block(&lines))) else {
            return Vec::new();
        };
        let mut introduction = "A \\* marks the frames of the signature.".to_owned();
        if let Some(called) = self.backtrace[..first].last() {
            let (skipped, name) = (counted(first as u64, "frame"), called.bare_function());
            introduction += &format!(" The runtime has {skipped} above these");
            introduction +=
                &name.map_or(".".into(), |it| format!(", from a call of {}.", span(it)));
        }
        let mut own = self.backtrace.iter().filter(|it| is_own(it));
        let source = own.find_map(|it| self.source(it.file.as_deref(), it.line));
        [introduction, frames].into_iter().chain(source).collect()
    }

    /// The sanitizer's report with each of its stacks, or without one, the end of the output.
    pub(super) fn said(&self) -> Option<String> {
        let crash = self.report?.crash.as_ref()?;
        let (title, text) = match &crash.sanitizer_report {
            Some(report) => ("Sanitizer report", shortened(&with_short_stacks(report))),
            None => ("Output", self.output.to_owned()),
        };
        section(title, listing(&self.relative(&text)))
    }

    pub(super) fn suspects(&self) -> Vec<String> {
        let Some(explanation) = self.report.and_then(|it| it.explanation.as_ref()) else {
            return Vec::new();
        };
        let suspects = (1..)
            .zip(&explanation.suspects)
            .flat_map(|(rank, suspect)| {
                let site = &suspect.site;
                let place = match (&site.file, site.line) {
                    (Some(file), Some(line)) => self.relative(&format!("{file}:{line}")),
                    _ => site.place(),
                };
                let function = site.function.as_ref().map(|it| format!(" in {}", span(it)));
                let (place, reason) = (
                    span(&place) + &function.unwrap_or_default(),
                    span(&suspect.reason),
                );
                // A session that is older or came from elsewhere has only the line itself.
                let line = || {
                    listing(
                        explanation
                            .trail
                            .get(suspect.step as usize)?
                            .source
                            .as_ref()?,
                    )
                };
                let source = self.source(site.file.as_deref(), site.line).or_else(line);
                [format!("**{rank}.** {place}: {reason}")]
                    .into_iter()
                    .chain(source)
            });
        suspects.collect()
    }

    fn source(&self, file: Option<&str>, line: Option<u32>) -> Option<String> {
        let excerpt = self.provenance.excerpt(file, line)?;
        let heading = self.relative(&excerpt.file);
        if excerpt.is_newer {
            return Some(format!(
                "{} has been edited since the build, so its lines may have moved.",
                span(&heading)
            ));
        }
        let width = excerpt.line.to_string().len() + 1;
        let lines = (excerpt.first_line..)
            .zip(&excerpt.lines)
            .map(|(number, text)| {
                let mark = if number == excerpt.line { '>' } else { ' ' };
                format!("{mark}{number:width$}  {text}")
                    .trim_end()
                    .to_owned()
            });
        Some(fenced(
            "text",
            &Vec::from_iter([heading].into_iter().chain(lines)).join("\n"),
        ))
    }

    fn relative(&self, text: &str) -> String {
        without_root(text, &self.provenance.root)
    }
}

/// Takes the folder `root` off each path in `text` that starts with it.
fn without_root(text: &str, root: &str) -> String {
    let root = format!("{}/", root.trim_end_matches('/'));
    let mut pieces = text.split(&root);
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_inside_a_path =
            kept.ends_with(|it: char| it.is_alphanumeric() || "._-".contains(it));
        if is_inside_a_path || root == "/" {
            kept += &root;
        }
        kept += piece;
    }
    kept
}

/// Cuts each deep stack, so that it leaves room for the stacks after it.
fn with_short_stacks(report: &str) -> String {
    let mut depth = 0;
    let lines = report.lines().filter_map(|line| {
        depth = PrintedFrame::parse(line).map_or(0, |_| depth + 1);
        match depth {
            ..=MOST_FRAMES => Some(line),
            _ => (depth == MOST_FRAMES + 1).then_some("    ..."),
        }
    });
    Vec::from_iter(lines).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_that_start_at_the_root_lose_it() {
        let text = "/src/a.c File \"/src/b.py\" (/src/reader+0x1) /usr/src/c.c /srcs/d.c";
        let relative = "a.c File \"b.py\" (reader+0x1) /usr/src/c.c /srcs/d.c";
        assert_eq!(without_root(text, "/src"), relative);
        for unknown in ["", "/"] {
            assert_eq!(without_root(text, unknown), text);
        }
    }

    #[test]
    fn a_deep_stack_does_not_crowd_out_the_next() {
        let deep: String = (0..250)
            .map(|it| format!("    #{it} 0x10 in walk a.c:3\n"))
            .collect();
        let report = format!("READ\n{deep}\nfreed by thread T0 here:\n    #0 0x20 in drop a.c:9\n");
        let shown = shortened(&with_short_stacks(&report));
        assert_eq!(shown.matches("in walk").count(), MOST_FRAMES);
        assert!(shown.ends_with("freed by thread T0 here:\n    #0 0x20 in drop a.c:9"));
    }
}
