//! Markdown in which any text stays text.
//!
//! Whatever came from a file, the target or a person stands in a code span or block, where
//! trackers follow no markup, link or mention.

use super::words::{printable, printable_line};

pub(super) fn span(text: &str) -> String {
    let text = printable_line(text);
    let ticks = "`".repeat(longest_ticks(&text) + 1);
    let pad = if ticks.len() > 1 || text.is_empty() {
        " "
    } else {
        ""
    };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

pub(super) fn fenced(language: &str, text: &str) -> String {
    let text = printable(&text.replace("\r\n", "\n"));
    let fence = "`".repeat(longest_ticks(&text).max(2) + 1);
    format!(
        "{fence}{language}\n{}\n{fence}",
        text.trim_end_matches('\n')
    )
}

/// A block of text, or nothing if there is no text.
pub(super) fn listing(text: &str) -> Option<String> {
    (!text.trim().is_empty()).then(|| fenced("text", text))
}

/// A heading above its paragraphs, or nothing if it has none.
pub(super) fn section(title: &str, paragraphs: impl IntoIterator<Item = String>) -> Option<String> {
    let body = Vec::from_iter(paragraphs).join("\n\n");
    (!body.is_empty()).then(|| format!("## {title}\n\n{body}"))
}

fn longest_ticks(text: &str) -> usize {
    text.split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0)
}
