//! The outputs of the target and of its reference, side by side.

use unflip_core::report::Report;

use super::printable_line;

/// How both ended, and then their outputs, with `>` before each row that differs.
pub(super) fn side_by_side(report: &Report) -> Vec<String> {
    let Some(disagreement) = report
        .crash
        .as_ref()
        .and_then(|it| it.disagreement.as_ref())
    else {
        return Vec::new();
    };
    if disagreement.rows.is_empty() {
        return vec![disagreement.endings()];
    }
    let cell = |text: &Option<String>| text.as_deref().map_or("(ended)".into(), printable_line);
    let rows = disagreement.rows.iter().map(|row| {
        let mark = if row.differs { '>' } else { ' ' };
        (
            mark,
            printable_line(&row.place),
            cell(&row.target),
            cell(&row.reference),
        )
    });
    let heading = (' ', String::new(), "TARGET".into(), "REFERENCE".into());
    let rows = Vec::from_iter([heading].into_iter().chain(rows));
    let digits = rows.iter().map(|it| it.1.len()).max().unwrap_or(0);
    let width = rows
        .iter()
        .map(|it| it.2.chars().count())
        .max()
        .unwrap_or(0);
    let lines = (rows.into_iter()).map(|(mark, place, target, reference)| {
        format!("{mark} {place:>digits$}  {target:width$} | {reference}")
    });
    let introduction = format!(
        "{} Their outputs first differ here:",
        disagreement.endings()
    );
    [introduction].into_iter().chain(lines).collect()
}
