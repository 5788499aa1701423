//! Results for a spreadsheet.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;
use unflip_session::report::printable_line;

use super::Results;

pub fn bugs(results: &Results, out: &mut dyn Write) -> io::Result<()> {
    #[rustfmt::skip]
    let columns = [
        "id", "count", "crash", "distinction", "title", "new", "status", "name", "other_names", "notes",
        "verdict", "buckets", "bits", "places", "example", "minimized", "evidence",
        "class/kind", "class/steered", "class/rank", "commit",
    ];
    write(&columns, &results.bugs, out)
}

pub fn buckets(results: &Results, out: &mut dyn Write) -> io::Result<()> {
    #[rustfmt::skip]
    let columns = [
        "hash", "count", "crash", "flaky", "new", "bits", "start_bits", "places", "related",
        "seed_source", "seed", "example", "minimized", "answer", "problem",
        "status", "name", "notes",
        "class/kind", "class/steered", "class/rank", "original_seed", "bugs",
    ];
    write(&columns, &results.buckets, out)
}

pub fn files(results: &Results, out: &mut dyn Write) -> io::Result<()> {
    write(
        &["path", "status", "hash", "reason", "bug"],
        &results.files,
        out,
    )
}

/// The columns are fields of the JSON, so that both use the same words. `class/kind` is
/// a field of a field, and is headed `class_kind`.
fn write(columns: &[&str], rows: &[impl Serialize], out: &mut dyn Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(columns.iter().map(|column| column.replace('/', "_")))?;
    for row in rows {
        let row = serde_json::to_value(row)?;
        let field = |column: &&str| column.split('/').fold(&row, |value, name| &value[name]);
        writer.write_record(columns.iter().map(|it| as_text(&cell(field(it)))))?;
    }
    writer.flush()
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(" | "),
        // A note, or a related bucket.
        Value::Object(_) => cell(value.get("text").unwrap_or(&value["hash"])),
        other => other.to_string(),
    }
}

/// Puts an apostrophe before what a spreadsheet would take for a formula. Some split on semicolons,
/// so what follows one counts too.
fn as_text(cell: &str) -> String {
    let guard = |piece: &str| match piece
        .trim_start_matches([' ', '"'])
        .starts_with(['=', '+', '-', '@'])
    {
        true => format!("'{piece}"),
        false => piece.to_owned(),
    };
    printable_line(cell)
        .split_inclusive(';')
        .map(guard)
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_looks_like_a_formula_stays_text() {
        let cells = [
            "=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "a;=1", "a=1",
        ]
        .map(super::as_text);
        assert_eq!(
            cells,
            [
                "'=1+1",
                "'+1",
                "'-1",
                "'@SUM(A1)",
                "' =1",
                "\\t=1",
                "\\r=1",
                "a;'=1",
                "a=1"
            ]
        );
    }
}
