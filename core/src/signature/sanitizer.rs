//! What the sanitizers print as they end a program.

use std::collections::HashMap;

use super::printed_stack::{PrintedFrame, stacks};
use super::{Crash, MEMORY_LEAK};

const TSAN_HEADLINE: &str = "WARNING: ThreadSanitizer";
const UBSAN_HEADLINE: &str = ": runtime error: ";
const SURVIVABLE_SUMMARIES: [&str; 2] = [
    "SUMMARY: UndefinedBehaviorSanitizer: ",
    "SUMMARY: ThreadSanitizer: ",
];

/// The last report that a sanitizer printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SanitizerReport<'a> {
    /// The error, such as `heap-buffer-overflow`; none if the report only relays a signal.
    pub kind: Option<&'a str>,
    /// The address whose use was the error.
    pub address: Option<u64>,
    /// `READ` or `WRITE`, for a bad access.
    pub access: Option<&'a str>,
    /// The report from its first line to its summary.
    pub text: &'a str,
}

impl<'a> SanitizerReport<'a> {
    /// Looks through a target's output.
    pub fn find(output: &'a str) -> Option<Self> {
        let (summary_at, summary) = (output.rmatch_indices("SUMMARY: "))
            .map(|(at, _)| (at, first_line(&output[at..])))
            .find(|(_, line)| {
                line.split(' ')
                    .nth(1)
                    .is_some_and(|w| w.ends_with("Sanitizer:"))
            })?;
        let kind = match summary.split_whitespace().nth(2)? {
            "SEGV" | "BUS" | "FPE" | "ILL" | "ABRT" | "TRAP" => None,
            "data" => Some("data-race"),
            // A leak's summary starts with a number of bytes.
            word if word.starts_with(|c: char| c.is_ascii_digit()) => Some(MEMORY_LEAK),
            word => Some(word.trim_end_matches(':')),
        };

        let before = &output[..summary_at];
        let headline = [
            "==ERROR: ",
            TSAN_HEADLINE,
            "WARNING: MemorySanitizer",
            UBSAN_HEADLINE,
        ]
        .into_iter()
        .filter_map(|mark| before.rfind(mark))
        .max()
        .unwrap_or(summary_at);
        let start = before[..headline]
            .rfind('\n')
            .map_or(0, |newline| newline + 1);
        let text = &output[start..summary_at + summary.len()];
        Some(Self {
            kind,
            address: address_in(first_line(text)),
            access: (text.lines().nth(1))
                .and_then(|line| line.split_once(" of size "))
                .map(|(access, _)| access.trim_start())
                .filter(|access| ["READ", "WRITE"].contains(access)),
            text,
        })
    }

    /// Whether it is UBSan's or TSan's. Unless they are told to halt, these two let the program go on.
    pub fn is_survivable(&self) -> bool {
        let is_tsans = first_line(self.text).contains(TSAN_HEADLINE);
        self.kind.is_some() && (is_tsans || self.undefined_behaviour_at().is_some())
    }

    /// The file's name, line and column that UBSan gives.
    pub fn undefined_behaviour_at(&self) -> Option<&'a str> {
        let (place, _) = first_line(self.text).split_once(UBSAN_HEADLINE)?;
        // The target may have left its own last line unfinished, so the summary's copy is preferred.
        let summary = self.text.rsplit_once("Sanitizer: ")?.1;
        summary_place(summary).or(Some(without_folder(place)))
    }

    /// The stack on which the error happened.
    pub fn stack(&self) -> Vec<PrintedFrame<'a>> {
        stacks(self.text).into_iter().next().unwrap_or_default().1
    }

    /// The stack whose heading has these words, such as `freed by`.
    pub fn stack_under(&self, words: &str) -> Option<Vec<PrintedFrame<'a>>> {
        let mut all = stacks(self.text).into_iter();
        all.find(|it| it.0.contains(words)).map(|it| it.1)
    }

    /// HWASan calls every error a tag mismatch, and then gives the likeliest cause.
    pub fn hwasan_cause(&self) -> Option<&'a str> {
        let is_hwasan = first_line(self.text).contains("HWAddressSanitizer");
        let cause = self.text.lines().find_map(|it| it.strip_prefix("Cause: "));
        cause.or(self.kind).filter(|_| is_hwasan)
    }

    /// Where an uninitialized value came from, if MemorySanitizer tracks origins. A variable on
    /// the stack is named too, since all of a function's have one place.
    pub fn origin(&self) -> Option<(Option<&'a str>, Vec<PrintedFrame<'a>>)> {
        let is_origin =
            |(heading, _): &(&str, _)| heading.starts_with("Uninitialized value was created");
        let (heading, frames) = stacks(self.text).into_iter().find(is_origin)?;
        Some((heading.split('\'').nth(1), frames))
    }

    /// The stacks that ThreadSanitizer found in conflict. Which of them came last is chance.
    pub fn conflict(&self) -> Vec<Vec<PrintedFrame<'a>>> {
        let is_party = |heading: &str| {
            heading.contains(" of size ") && !heading.starts_with("Location")
                || heading.contains("acquired here while holding")
        };
        let is_tsan = first_line(self.text).contains("ThreadSanitizer");
        let parties = stacks(self.text)
            .into_iter()
            .filter(|(heading, _)| is_tsan && is_party(heading));
        parties.map(|(_, frames)| frames).collect()
    }

    /// The call that had freed the memory: its address's offset in the page, which is the same with
    /// or without names and wherever the code is loaded, and its function or else its module.
    pub fn freed_by(&self) -> Option<(u64, &'a str)> {
        let (_, stack) = self.text.split_once("\nfreed by thread ")?;
        let mut frames = stack.lines().skip(1).map_while(|line| {
            let (_, frame) = line.trim_start().strip_prefix('#')?.split_once(" 0x")?;
            let (address, place) = frame.split_once(' ')?;
            Some((u64::from_str_radix(address, 16).ok()?, place.trim_start()))
        });
        // Later callers are found by frame pointers, which optimized code fills with anything.
        let (interceptor, _) = frames.next()?;
        let call = frames.find(|&(address, _)| address != interceptor)?;
        // Inlined functions share the address, and the outermost is likeliest to be the target's.
        let inlined = frames.take_while(|&(address, _)| address == call.0);
        let (address, place) = inlined.last().unwrap_or(call);
        let name = match place.strip_prefix("in ") {
            // A template's name comes after its return type.
            Some(function) => match function.split('(').next()?.split_once('<') {
                Some((template, _)) => template.rsplit(' ').next()?,
                None => function.split([' ', '(']).next()?,
            },
            None => place.split(')').next()?.rsplit(['/', '(']).next()?,
        };
        Some((address & 0xfff, name))
    }
}

/// Separates the reports that a program can survive, in their order, from the rest of `output`.
///
/// With gcc's ASan and UBSan together, UBSan's summaries go to another file than its reports, and so
/// come after all of them. Each is put back with the report that has its place.
pub fn split_survivable(output: &str) -> (Vec<String>, String) {
    struct Collected {
        lines: Vec<usize>,
        is_tsans: bool,
        has_summary: bool,
    }
    let lines = Vec::from_iter(output.split_inclusive('\n'));
    let (mut reports, mut open) = (Vec::<Collected>::new(), None::<usize>);
    let mut by_place = HashMap::new();
    for (at, line) in lines.iter().enumerate() {
        let is_tsans = line.contains(TSAN_HEADLINE);
        let place = line
            .split_once(UBSAN_HEADLINE)
            .map(|it| without_folder(it.0));
        let summary = SURVIVABLE_SUMMARIES
            .iter()
            .find_map(|it| line.strip_prefix(it));
        if is_tsans || place.is_some() {
            open = Some(reports.len());
            by_place.extend(place.map(|place| (place, reports.len())));
            reports.push(Collected {
                lines: vec![at],
                is_tsans,
                has_summary: false,
            });
        } else if let Some(summary) = summary {
            let named = summary_place(summary).and_then(|it| by_place.remove(it));
            if let Some(report) = named.or(open).map(|it| &mut reports[it]) {
                report.lines.push(at);
                report.has_summary = true;
            }
            open = None;
        } else if let Some(report) = open.map(|it| &mut reports[it]) {
            match report.is_tsans || line.starts_with([' ', '\n']) || line.contains(": note: ") {
                true => report.lines.push(at),
                false => open = None,
            }
        }
    }
    let mut rest = Vec::from_iter(lines.iter().copied().map(Some));
    let whole = reports.iter().filter(|it| it.has_summary);
    let texts = whole.map(|it| it.lines.iter().filter_map(|&at| rest[at].take()).collect());
    (texts.collect(), rest.into_iter().flatten().collect())
}

/// Reads the place in `signed-integer-overflow /src/a.c:7:3 in parse`, without its folder.
fn summary_place(summary: &str) -> Option<&str> {
    let (_, rest) = summary.split_once(' ')?;
    Some(without_folder(
        rest.rsplit_once(" in ").map_or(rest, |it| it.0),
    ))
}

fn without_folder(place: &str) -> &str {
    let place = place.trim_end().trim_end_matches(" in");
    place.rsplit('/').next().unwrap_or(place)
}

impl Crash {
    /// Whether the run went past an error of UBSan or TSan before it ended in this crash.
    pub fn comes_after_error(&self) -> bool {
        let own = self
            .sanitizer_report
            .as_deref()
            .and_then(SanitizerReport::find);
        !own.is_some_and(|it| it.is_survivable()) && !split_survivable(&self.output).0.is_empty()
    }
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

fn address_in(headline: &str) -> Option<u64> {
    let (_, rest) = headline
        .split_once(" address 0x")
        .or_else(|| headline.split_once(" on 0x"))?;
    let digits = rest.split(|c: char| !c.is_ascii_hexdigit()).next()?;
    u64::from_str_radix(digits, 16).ok()
}

/// Where each leaked block was allocated. Blocks that only other leaks point to are left out,
/// unless there are no others, as when the leak is a ring.
pub fn leaks(report: &str) -> Vec<Vec<PrintedFrame<'_>>> {
    let (direct, others): (Vec<_>, Vec<_>) = (stacks(report).into_iter())
        .partition(|(heading, _)| heading.starts_with("Direct leak of"));
    let is_ring = direct.is_empty();
    let indirect = others
        .into_iter()
        .filter(|(heading, _)| is_ring && heading.starts_with("Indirect leak of"));
    direct
        .into_iter()
        .chain(indirect)
        .map(|(_, frames)| frames)
        .collect()
}

/// Whether a sanitizer's own thread has found the process above `hard_rss_limit_mb`.
pub fn exceeds_rss_limit(output: &str) -> bool {
    output.contains("Sanitizer: hard rss limit exhausted")
}
