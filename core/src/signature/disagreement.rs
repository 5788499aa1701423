//! How a target's run differs from that of a reference build on the same file.

use serde::{Deserialize, Serialize};

use super::Signature;

/// How many rows are shown on each side of the first difference.
const CONTEXT: usize = 2;
/// How many bytes of a line are shown, and how many of those before the difference.
const SHOWN: usize = 60;
const LEAD: usize = 24;
const BYTES_PER_ROW: usize = 16;

/// The words with which programs refuse a file.
const REFUSALS: &str = "err error fail failed failure invalid bad cannot corrupt malformed \
    unsupported unexpected refused rejected truncated";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Disagreement {
    /// `None` if the target crashed.
    pub status: Option<i32>,
    /// 128 plus the signal's number if the reference crashed.
    pub reference_status: i32,
    /// Both outputs around their first difference. It is empty if they have none.
    pub rows: Vec<OutputRow>,
}

/// One line of both outputs, or in hex sixteen bytes of binary ones.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct OutputRow {
    /// The number of the line, or the offset of the bytes.
    pub place: String,
    /// `None` past the end of the output.
    pub target: Option<String>,
    pub reference: Option<String>,
    pub differs: bool,
}

/// A run that has ended by itself.
#[derive(PartialEq, Eq)]
pub struct ProgramAnswer {
    pub status: i32,
    pub output: Vec<u8>,
}

impl Disagreement {
    /// `None` if the two agree. The signature holds both statuses, and if those are equal, the kind
    /// of difference in the output. So a search cannot drift to a file that one build merely refuses.
    pub fn find(target: &ProgramAnswer, reference: &ProgramAnswer) -> Option<(Signature, Self)> {
        let (status, outputs) = (target.status, [&target.output[..], &reference.output]);
        let difference = first_difference(outputs);
        let signature = match &difference {
            _ if status != reference.status => {
                let kind = format!(
                    "status {status} where the reference exits with {}",
                    reference.status
                );
                Signature::without_stack(kind, Vec::new())
            }
            None => return None,
            Some((how, _)) => {
                let detail = format!("{how}, with status {status}");
                Signature::without_stack("other output than the reference's", Vec::new())
                    .refined_by(&detail, &detail)
            }
        };
        let disagreement = Self {
            status: Some(status),
            reference_status: reference.status,
            rows: difference.map_or(Vec::new(), |it| it.1),
        };
        Some((signature, disagreement))
    }

    /// Such as "The target exits with status 0, and the reference with 1."
    pub fn endings(&self) -> String {
        match (self.status, self.reference_status) {
            (None, 129..) => "The reference crashes too.".into(),
            (None, status) => {
                format!("The reference does not crash, and exits with status {status}.")
            }
            (Some(own), status) if own == status => format!("Both exit with status {status}."),
            (Some(own), status) => {
                format!("The target exits with status {own}, and the reference with {status}.")
            }
        }
    }
}

/// The kind of the first difference, and the rows around it.
fn first_difference(outputs: [&[u8]; 2]) -> Option<(&'static str, Vec<OutputRow>)> {
    let [own, other] = outputs;
    let at = own.iter().zip(other).take_while(|(a, b)| a == b).count();
    if at == own.len().max(other.len()) {
        return None;
    }
    let is_binary = outputs
        .iter()
        .any(|it| it.contains(&0) || str::from_utf8(it).is_err());
    let pieces = outputs.map(|it| match is_binary {
        true => Vec::from_iter(it.chunks(BYTES_PER_ROW)),
        false => Vec::from_iter(it.split_inclusive(|&byte| byte == b'\n')),
    });
    let first = pieces[0]
        .iter()
        .zip(&pieces[1])
        .take_while(|(a, b)| a == b)
        .count();
    let column = at - pieces[0][..first].iter().map(|it| it.len()).sum::<usize>();
    let row = |index: usize| {
        let both = pieces.each_ref().map(|it| it.get(index).copied());
        let skipped = if index == first && column >= SHOWN {
            column - LEAD
        } else {
            0
        };
        let show = |bytes: &[u8]| match is_binary {
            true => Vec::from_iter(bytes.iter().map(|it| format!("{it:02x}"))).join(" "),
            false => excerpt(&String::from_utf8_lossy(bytes), skipped),
        };
        let [target, reference] = both.map(|it| it.map(show));
        (both != [None; 2]).then(|| OutputRow {
            place: match is_binary {
                true => format!("{:#x}", index * BYTES_PER_ROW),
                false => (index + 1).to_string(),
            },
            differs: both[0] != both[1],
            target,
            reference,
        })
    };
    let lines =
        (pieces.each_ref()).map(|it| String::from_utf8_lossy(it.get(first).unwrap_or(&&[][..])));
    let how = match lines.each_ref().map(|it| is_complaint(it)) {
        _ if own.is_empty() => "only the reference prints",
        _ if other.is_empty() => "only the target prints",
        _ if is_binary => "other bytes",
        [true, false] => "only the target complains",
        [false, true] => "only the reference complains",
        _ if without_numbers(&lines[0]).eq(without_numbers(&lines[1])) => "other numbers",
        _ => "other text",
    };
    let rows = (first.saturating_sub(CONTEXT)..=first + CONTEXT).filter_map(row);
    Some((how, rows.collect()))
}

fn is_complaint(line: &str) -> bool {
    let mut words = line.split(|it: char| !it.is_alphanumeric());
    words.any(|word| REFUSALS.split(' ').any(|it| it.eq_ignore_ascii_case(word)))
}

/// The pieces of a line around its decimal and hex numbers, also those within a word such as `64x48`.
fn without_numbers(line: &str) -> impl Iterator<Item = &[u8]> {
    let may_be_digit = |byte: &u8| byte.is_ascii_hexdigit() || b"-.".contains(byte);
    let pieces = (line.as_bytes()).chunk_by(move |a, b| may_be_digit(a) == may_be_digit(b));
    pieces.filter(|it| !it.iter().any(u8::is_ascii_digit))
}

/// A line from byte `skipped` on. A missing line end is marked, since it may be the whole difference.
fn excerpt(line: &str, skipped: usize) -> String {
    let (line, end) = line.strip_suffix('\n').map_or((line, "␄"), |it| (it, ""));
    let [start, stop] = [skipped, skipped + SHOWN].map(|it| line.floor_char_boundary(it));
    let dots = if start > 0 { "…" } else { "" };
    format!(
        "{dots}{}{}",
        &line[start..stop],
        if stop < line.len() { "…" } else { end }
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(own: (i32, &[u8]), other: (i32, &[u8])) -> Option<(Signature, Disagreement)> {
        let [own, other] = [own, other].map(|(status, output)| ProgramAnswer {
            status,
            output: output.into(),
        });
        Disagreement::find(&own, &other)
    }

    fn hash(own: (i32, &[u8]), other: (i32, &[u8])) -> String {
        find(own, other).unwrap().0.hash
    }

    #[test]
    fn a_wrong_number_keeps_its_signature_whatever_the_numbers_are() {
        assert_eq!(find((3, b"a\n"), (3, b"a\n")), None);
        assert_eq!(
            hash((0, b"ok\n64x48 9fe1\n"), (0, b"ok\n64x48 1234\n")),
            hash((0, b"1x1 -7.5\n"), (0, b"1x1 0\n"))
        );
    }

    #[test]
    fn no_kind_of_refusal_has_the_signature_of_a_wrong_answer() {
        let hashes = [
            hash((0, b"sum 5\n"), (0, b"sum 6\n")),
            hash((0, b"a b\n"), (0, b"a c\n")),
            hash((1, b"sum 5\n"), (1, b"sum 6\n")),
            hash((1, b""), (0, b"sum 6\n")),
            hash((0, b"sum 5\n"), (1, b"sum 6\n")),
            hash((0, b""), (0, b"a c\n")),
            hash((0, b"a b\n"), (0, b"")),
            hash((0, b"Error: too short\n"), (0, b"a c\n")),
            hash((0, b"a b\n"), (0, b"bad header\n")),
        ];
        assert_eq!(
            std::collections::BTreeSet::from_iter(&hashes).len(),
            hashes.len()
        );
    }

    #[test]
    fn the_rows_show_the_first_difference_however_far_in_it_lies() {
        let shown = |own: &[u8], other: &[u8]| {
            let rows = find((0, own), (0, other)).unwrap().1.rows;
            let row = rows.into_iter().find(|it| it.differs).unwrap();
            (row.place, row.target, row.reference)
        };
        let long = |end: &str| format!("{}{}{end}\n", "same\n".repeat(99), "é".repeat(500));
        let cut = |end: &str| Some(format!("…{}{end}", "é".repeat(LEAD / 2)));
        assert_eq!(
            shown(long("1").as_bytes(), long("2").as_bytes()),
            ("100".into(), cut("1"), cut("2"))
        );
        assert_eq!(
            shown(b"a\n", b"a\nb"),
            ("2".into(), None, Some("b␄".into()))
        );
        assert_eq!(
            shown(&[0; 17], &[0; 18]),
            ("0x10".into(), Some("00".into()), Some("00 00".into()))
        );
    }
}
