//! A bisection as lines of text.

use unflip_core::bisection::{Bisection, ChangedLine};

const SHOWN_LINES: usize = 5;

/// The answer, and below it the commits and the changed lines.
pub fn bisection_lines(bisection: &Bisection) -> Vec<String> {
    let more = |count: usize| (count > 0).then(|| format!("  and {count} more"));
    let mut lines = vec![bisection.answer.clone()];
    lines.extend(bisection.commits.iter().map(|it| format!("  {it}")));
    lines.extend(more(
        (bisection.candidates.len()).saturating_sub(bisection.commits.len()),
    ));
    let (heading, changed) = match bisection.lines.is_empty() {
        false => (
            "Its changed lines that the failing run executes:",
            &bisection.lines,
        ),
        true => (
            "The failing run executes these lines next to its changes:",
            &bisection.nearby,
        ),
    };
    lines.extend(changed.first().map(|_| heading.into()));
    let line = |it: &ChangedLine| format!("  {}: {:.120}", it.site, it.source);
    lines.extend(changed.iter().take(SHOWN_LINES).map(line));
    lines.extend(more(changed.len().saturating_sub(SHOWN_LINES)));
    lines
}
