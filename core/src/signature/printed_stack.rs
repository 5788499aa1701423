//! The stacks that the sanitizers and libFuzzer print, with or without names.

use super::Frame;

/// A line such as `#1 0x55d0 in parse /src/a.c:7:3` or `#1 0x55d0  (/bin/a+0x15d0)`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PrintedFrame<'a> {
    /// The address in the process. It lies inside the call instruction, not after it.
    pub address: Option<u64>,
    /// A module's path or file name, and the address in that file.
    pub place: Option<(&'a str, u64)>,
    /// The function, file and line, as far as they were printed.
    pub named: Frame,
}

impl<'a> PrintedFrame<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let (number, rest) = line.trim_start().strip_prefix('#')?.split_once(' ')?;
        number.parse::<u32>().ok()?;
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let rest = rest.split(" (BuildId: ").next()?.trim_end();
        let (address, rest) = match rest.strip_prefix("0x") {
            Some(rest) => rest
                .split_once(' ')
                .map(|(digits, rest)| (hex(digits), rest))?,
            None => (None, rest),
        };
        let placed = rest.strip_suffix(')').and_then(|rest| {
            let (rest, offset) = rest.rsplit_once("+0x")?;
            let start = rest.find(" (/").or_else(|| rest.rfind(" ("))?;
            Some((&rest[..start], (&rest[start + 2..], hex(offset)?)))
        });
        let (names, place) = placed.map_or((rest, None), |(names, place)| (names, Some(place)));
        let names = names.trim().trim_start_matches("in ");
        let source =
            (names.split_once(" /").map(|(function, _)| function.len())).or(names.rfind(' '));
        let source = source.and_then(|at| Some((&names[..at], source_place(&names[at + 1..])?)));
        let function = source.map_or(names, |(function, _)| function);
        let named = Frame {
            function: (!function.is_empty() && !function.starts_with("<null>"))
                .then(|| function.into()),
            file: source.map(|(_, (file, ..))| file.into()),
            line: source.map(|(_, (_, line, _))| line),
            ..Frame::default()
        };
        Some(Self {
            address,
            place,
            named,
        })
    }
}

/// Splits `file:line` or `file:line:column`.
pub(super) fn source_place(text: &str) -> Option<(&str, u32, Option<u32>)> {
    fn split(text: &str) -> Option<(&str, u32)> {
        let (rest, digits) = text.rsplit_once(':')?;
        Some((rest, digits.parse().ok()?))
    }
    let (rest, last) = split(text)?;
    Some(split(rest).map_or((rest, last, None), |(file, line)| (file, line, Some(last))))
}

/// Splits `==1234== text` into the process and the text. Valgrind may put a time before the process.
pub(super) fn without_process_mark(line: &str) -> Option<(u32, &str)> {
    // The target may have left its own last line unfinished.
    line.match_indices("==").find_map(|(at, _)| {
        let rest = &line[at + 2..];
        let end = rest.find(|c: char| !c.is_ascii_digit() && !":. ".contains(c))?;
        let text = rest[end..].strip_prefix("==")?;
        let process = rest[..end].rsplit(' ').next()?.parse().ok()?;
        Some((process, text.strip_prefix(' ').unwrap_or(text)))
    })
}

/// Each stack in a report, with the line that stands before it.
pub(super) fn stacks(report: &str) -> Vec<(&str, Vec<PrintedFrame<'_>>)> {
    let (mut stacks, mut heading) = (Vec::<(_, Vec<_>)>::new(), Some(""));
    for line in report.lines().filter(|line| !line.trim().is_empty()) {
        let Some(frame) = PrintedFrame::parse(line) else {
            heading = Some(line.trim());
            continue;
        };
        stacks.extend(heading.take().map(|heading| (heading, Vec::new())));
        stacks
            .last_mut()
            .into_iter()
            .for_each(|(_, frames)| frames.push(frame.clone()));
    }
    stacks
}
