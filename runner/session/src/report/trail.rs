//! The trail and the suspects as lines of text.

use unflip_core::explanation::{Explanation, StepRole, TrailStep};
use unflip_core::report::Report;

const SHOWN_FUNCTION: usize = 28;
const SHOWN_SOURCE: usize = 56;

/// Each step on a line, with `>` before a sure first suspect, or why there is no trail.
pub(super) fn trail(report: &Report) -> Vec<String> {
    let Some(explanation) = &report.explanation else {
        return Vec::new();
    };
    if let Some(why) = &explanation.failure {
        return vec![format!("No trail: {why}.")];
    }
    let rows: Vec<_> = explanation
        .trail
        .iter()
        .map(|it| cells(it, report))
        .collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths = [0, 1, 2, 3].map(|column| width(column).unwrap_or(0));
    let first = explanation
        .suspects
        .first()
        .filter(|_| explanation.sure)
        .map(|it| it.step as usize);
    let mut lines = vec!["Trail, with each value in a passing run -> in the crashing one:".into()];
    lines.extend(rows.iter().enumerate().map(|(at, row)| {
        let padded = (row.iter().zip(widths).filter(|&(_, width)| width > 0))
            .map(|(cell, width)| format!("{cell:width$}  "));
        let mark = if first == Some(at) { '>' } else { ' ' };
        let line = format!("{mark} {}{}", padded.collect::<String>(), row[4]);
        line.trim_end().to_owned()
    }));
    lines.extend(explanation.caveats.iter().cloned());
    lines
}

fn cells(step: &TrailStep, report: &Report) -> [String; 5] {
    let kind = report
        .signature
        .as_ref()
        .filter(|_| step.role == StepRole::Crashes);
    let outcome = [kind.map(|it| it.kind.clone()), step.values()];
    [
        step.role.word(),
        shortened(step.site.function.as_deref(), SHOWN_FUNCTION),
        step.site.place(),
        shortened(step.source.as_deref(), SHOWN_SOURCE),
        outcome.into_iter().flatten().collect::<Vec<_>>().join(", "),
    ]
}

fn shortened(text: Option<&str>, most: usize) -> String {
    let text = text.unwrap_or_default();
    match text.chars().count() > most {
        true => text.chars().take(most - 1).chain(['…']).collect(),
        false => text.into(),
    }
}

/// Each function, and below it its lines with their evidence.
pub(super) fn suspects(explanation: Option<&Explanation>) -> Vec<String> {
    let Some(explanation) = explanation.filter(|it| !it.suspects.is_empty()) else {
        return Vec::new();
    };
    let mut lines = vec![match explanation.sure {
        true => "Suspects, likeliest first:".to_owned(),
        false => {
            "Guesses, likeliest first; the evidence does not single out a function:".to_owned()
        }
    }];
    let functions = explanation
        .suspects
        .chunk_by(|a, b| a.site.function == b.site.function);
    for (rank, suspects) in (1..).zip(functions) {
        lines.push(format!(
            "  {rank}. {}: {}",
            suspects[0].site, suspects[0].reason
        ));
        let others = suspects[1..].iter();
        lines.extend(others.map(|it| format!("     {}: {}", it.site.place(), it.reason)));
    }
    lines
}
