//! A result as a whole, for a terminal: text as text, and other files as rows of hex.

use unflip_core::report::{ByteRole, WholeFile};

use super::survivors::unhex;
use super::words::counted;

const ROW: usize = 16;

/// A heading, and at most `limit` lines of the file.
pub(super) fn lines(file: &WholeFile, limit: usize) -> Vec<String> {
    let has = |role| file.runs.iter().any(|run| run.role == role);
    let mut heading = format!(
        "{}, {}",
        file.member.as_deref().unwrap_or("The result"),
        counted(file.length, "byte")
    );
    let has_others = has(ByteRole::Placeholder) || has(ByteRole::Derived);
    let legend = [
        (file.is_text && has_others, "^ marks what matters"),
        (
            !file.is_text && has(ByteRole::Placeholder),
            ".. only fills space",
        ),
        (!file.is_text && has(ByteRole::Derived), "~~ is recomputed"),
    ];
    heading.extend(
        legend
            .iter()
            .filter(|it| it.0)
            .map(|it| format!("; {}", it.1)),
    );
    let mut lines = match file.is_text {
        true => text(file, has_others),
        false => rows(file),
    };
    let shown: u32 = file.runs.iter().map(|run| run.length).sum();
    if lines.len() > limit || shown < file.length {
        lines.truncate(limit);
        lines.push("and more".into());
    }
    let lines = lines.iter().map(|line| format!("  {line}"));
    [heading + ":"].into_iter().chain(lines).collect()
}

fn text(file: &WholeFile, is_marked: bool) -> Vec<String> {
    let mut lines = vec![(String::new(), String::new())];
    for run in &file.runs {
        let gap = || format!("[{}]", counted(run.length, "byte"));
        for character in run.shown.clone().unwrap_or_else(gap).chars() {
            let last = lines.len() - 1;
            let (line, marks) = &mut lines[last];
            let written = match character {
                '\n' => {
                    lines.push(Default::default());
                    continue;
                }
                _ if character.is_control() => character.escape_debug().to_string(),
                _ => character.into(),
            };
            let mark = if run.role == ByteRole::Survivor {
                '^'
            } else {
                ' '
            };
            marks.extend(written.chars().map(|_| mark));
            *line += &written;
        }
    }
    lines.pop_if(|(line, _)| line.is_empty());
    let with_marks = |(line, marks): (String, String)| {
        let marks = Some(marks.trim_end().to_owned()).filter(|it| is_marked && !it.is_empty());
        [line].into_iter().chain(marks)
    };
    lines.into_iter().flat_map(with_marks).collect()
}

/// A row with no survivor is left out, so the offsets show the gaps.
fn rows(file: &WholeFile) -> Vec<String> {
    let (mut starts, mut survivors, mut end) = (Vec::new(), Vec::new(), 0);
    for run in &file.runs {
        let bytes = run
            .shown
            .as_deref()
            .filter(|_| run.role == ByteRole::Survivor);
        survivors.extend((end..).zip(unhex(bytes.unwrap_or_default())));
        starts.push(end);
        end += run.length as usize;
    }
    let digits = format!("{:x}", end.saturating_sub(1)).len().max(4);
    let row = |own: &[(usize, u8)]| {
        let first = own[0].0 / ROW * ROW;
        let cell = |offset: usize| match own.iter().find(|it| it.0 == offset) {
            Some(&(_, byte)) if byte.is_ascii_graphic() => (format!("{byte:02x} "), byte.into()),
            Some(&(_, byte)) => (format!("{byte:02x} "), '.'),
            None => match file.runs[starts.partition_point(|&it| it <= offset) - 1].role {
                ByteRole::Derived => ("~~ ".into(), ' '),
                _ => (".. ".into(), ' '),
            },
        };
        let (hex, text): (String, String) = (first..end.min(first + ROW)).map(cell).unzip();
        format!("0x{first:0digits$x}  {hex:48} {}", text.trim_end())
    };
    let rows = survivors.chunk_by(|one, next| one.0 / ROW == next.0 / ROW);
    rows.map(row).collect()
}

#[cfg(test)]
mod tests {
    use unflip_core::report::ByteRun;

    use super::*;

    fn shown(is_text: bool, runs: &[(ByteRole, u32, Option<&str>)]) -> String {
        let run = |&(role, length, shown): &(_, _, Option<&str>)| ByteRun {
            role,
            length,
            shown: shown.map(Into::into),
        };
        let file = WholeFile {
            member: None,
            length: runs.iter().map(|it| it.1).sum(),
            is_text,
            runs: runs.iter().map(run).collect(),
        };
        lines(&file, 9).join("\n")
    }

    #[test]
    fn text_is_printed_as_text_with_marks_under_what_matters() {
        use ByteRole::{Placeholder, Survivor};
        let runs = [
            (Survivor, 4, Some("a\tb(")),
            (Placeholder, 2, Some("00")),
            (Survivor, 4, Some(")\nc\n")),
        ];
        assert_eq!(
            shown(true, &runs),
            "The result, 10 bytes; ^ marks what matters:\n  a\\tb(00)\n  ^^^^^  ^\n  c\n  ^"
        );
        assert_eq!(shown(true, &runs[2..]), "The result, 4 bytes:\n  )\n  c");
    }

    #[test]
    fn rows_of_a_binary_file_that_hold_no_survivor_are_left_out() {
        let runs = [
            (ByteRole::Survivor, 2, Some("4100")),
            (ByteRole::Derived, 1, Some("07")),
            (ByteRole::Placeholder, 1022, None),
            (ByteRole::Survivor, 1, Some("80")),
        ];
        let text = shown(false, &runs);
        let words = Vec::from_iter(
            text.lines()
                .skip(1)
                .map(|it| it.split_whitespace().collect::<String>()),
        );
        assert_eq!(
            words,
            [
                format!("0x00004100~~{}A.", "..".repeat(13)),
                "0x0400..80.".into()
            ]
        );
    }
}
