//! Compares files a line at a time.

use similar::{Algorithm, DiffOp};

use super::{Builder, ChangeError, align, text};

/// A file with more lines would take too much memory to diff as lines, so its bytes are aligned.
const MOST_LINES: usize = 1 << 20;

pub(super) fn compare(builder: &mut Builder, seed: &[u8], crash: &[u8]) -> Result<(), ChangeError> {
    let terminator = text::terminator(if seed.is_empty() { crash } else { seed });
    let split = |file| {
        text::lines(file, terminator)
            .take(MOST_LINES + 1)
            .collect::<Vec<_>>()
    };
    let (old_lines, new_lines) = (split(seed), split(crash));
    if old_lines.len().max(new_lines.len()) > MOST_LINES {
        return pair_by_likeness(builder, seed, crash, terminator);
    }
    let length = |lines: &[&[u8]]| lines.iter().map(|line| line.len()).sum();
    let (mut seed, mut crash) = (seed, crash);
    for step in similar::capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines) {
        let (old, new);
        (old, seed) = seed.split_at(length(&old_lines[step.old_range()]));
        (new, crash) = crash.split_at(length(&new_lines[step.new_range()]));
        match step {
            DiffOp::Equal { .. } => builder.skip(old.len())?,
            _ => pair_by_likeness(builder, old, new, terminator)?,
        }
    }
    Ok(())
}

/// Where every line differs, cuts both files at the line ends that their bytes' alignment matches.
fn pair_by_likeness(
    builder: &mut Builder,
    seed: &[u8],
    crash: &[u8],
    terminator: u8,
) -> Result<(), ChangeError> {
    let (mut cut, mut start) = ((0, 0), (0, 0));
    for (old, new, shift) in align::stretches(seed, crash, &align::shifts(seed, crash)) {
        for at in (0..old.len()).filter(|&at| old[at] == terminator && new[at] == terminator) {
            let end = (start.0 + at + 1, start.1 + at + 1);
            pair(
                builder,
                &seed[cut.0..end.0],
                &crash[cut.1..end.1],
                terminator,
            )?;
            cut = end;
        }
        start = (shift.seed + shift.deleted, shift.crash + shift.inserted);
    }
    pair(builder, &seed[cut.0..], &crash[cut.1..], terminator)
}

/// Pairs lines in order from the start, except that lines which end both files are paired from the end.
pub(super) fn pair(
    builder: &mut Builder,
    old: &[u8],
    new: &[u8],
    terminator: u8,
) -> Result<(), ChangeError> {
    let (mut old, mut new) = (text::lines(old, terminator), text::lines(new, terminator));
    let mut same_tail = 0;
    while let Some(line) = old.clone().next_back()
        && new.clone().next_back() == Some(line)
    {
        same_tail += line.len();
        old.next_back();
        new.next_back();
    }
    loop {
        match (
            old.next().unwrap_or_default(),
            new.next().unwrap_or_default(),
        ) {
            ([], []) => return builder.skip(same_tail),
            (old, new) if old == new => builder.skip(old.len())?,
            (old, new) => builder.replace(old.len(), new.len())?,
        }
    }
}
