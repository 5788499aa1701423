//! What the sanitizers print as they end a program.

use super::MEMORY_LEAK;
use super::printed_stack::{PrintedFrame, stacks};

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
            "WARNING: ThreadSanitizer",
            "WARNING: MemorySanitizer",
            ": runtime error: ",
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
