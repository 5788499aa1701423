//! Small pieces of wording that every form of a report shares.

use std::fmt::Write;

use unflip_core::signature::{Frame, Signature};

/// `text` with whatever a terminal would obey written as an escape, except newlines and tabs.
pub fn printable(text: &str) -> String {
    escape(text, &['\n', '\t'])
}

/// Like [`printable`], for text that must stay on one line.
pub fn printable_line(text: &str) -> String {
    escape(text, &[])
}

fn escape(text: &str, kept: &[char]) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let code = u32::from(character);
        let _ = match character {
            _ if kept.contains(&character) => shown.write_char(character),
            '\n' | '\r' | '\t' => write!(shown, "{}", character.escape_default()),
            _ if character.is_control() => write!(shown, "\\x{code:02x}"),
            // These reorder the text around them, or break its line.
            '\u{61c}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' => {
                write!(shown, "\\u{{{code:x}}}")
            }
            _ => shown.write_char(character),
        };
    }
    shown
}

/// With commas between the thousands.
pub fn number(value: impl Into<u64>) -> String {
    let mut digits = value.into().to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// "1 bit", "1,400 bits".
pub fn counted(count: impl Into<u64>, noun: &str) -> String {
    match count.into() {
        1 => format!("1 {noun}"),
        count => format!("{} {noun}s", number(count)),
    }
}

/// "a", "a and b", "a, b and c".
pub fn listed(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

/// The headline of `other`, with what tells it from `own` if they would read alike.
pub fn headline_beside(other: &Signature, own: Option<&Signature>) -> String {
    let name = other.headline();
    let Some(own) = own.filter(|own| own.headline() == name) else {
        return name;
    };
    match (first_difference(&other.frames, &own.frames), &other.detail) {
        (Some(caller), _) => format!("{name}, from {caller}"),
        (None, Some(detail)) if other.detail != own.detail => format!("{name} ({detail})"),
        _ => format!("{name}, but not the same"),
    }
}

/// The first of `frames` that `others` does not have in its place.
pub fn first_difference<'a>(frames: &'a [String], others: &[String]) -> Option<&'a String> {
    let differs = |&(at, frame): &(usize, &String)| others.get(at) != Some(frame);
    frames
        .iter()
        .enumerate()
        .find(differs)
        .map(|(_, frame)| frame)
}

pub(super) fn frame(frame: &Frame) -> String {
    let function = frame.function.as_deref().unwrap_or("??");
    match (&frame.file, frame.line, &frame.module, &frame.offset) {
        (Some(file), Some(line), ..) => format!("{function} at {file}:{line}"),
        (.., Some(module), Some(offset)) => format!("{function} in {module}+{offset}"),
        _ => function.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_a_terminal_obeys_is_left() {
        let text = "é\x1b[2J\u{9b}\r\u{202e}\t\n";
        assert_eq!(printable(text), "é\\x1b[2J\\x9b\\r\\u{202e}\t\n");
        assert_eq!(printable_line(text), "é\\x1b[2J\\x9b\\r\\u{202e}\\t\\n");
    }

    #[test]
    fn a_crash_that_would_read_like_the_sessions_own_says_how_it_differs() {
        let via =
            |caller: &str| Signature::without_stack("SIGSEGV", vec!["get".into(), caller.into()]);
        let name = |other: Signature| headline_beside(&other, Some(&via("left")));
        assert_eq!(name(via("right")), "SIGSEGV in get, from right");
        assert_eq!(
            name(via("left").refined_by("", "READ")),
            "SIGSEGV in get (READ)"
        );
        assert_eq!(name(Signature::without_stack("hang", Vec::new())), "hang");
    }

    #[test]
    fn thousands_are_set_apart() {
        let shown = [0u32, 999, 1000, 123_456, 1_234_567].map(number);
        assert_eq!(shown, ["0", "999", "1,000", "123,456", "1,234,567"]);
    }
}
