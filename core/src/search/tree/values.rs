//! Rewrites that put a simpler value in the place of another.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use super::source_text::{Rewrite, SourceText, by_gain, is_name, replaced};
use crate::changes::NodeRole;

/// How many values are tried in the place of each other.
const MOST_VALUES: usize = 48;
/// How much of the crash file is searched for names and values, and how many of its names are tried.
const MOST_SEARCHED: usize = 64 << 10;
const MOST_BORROWED: usize = 24;

/// Puts `0`, one of its own tokens or the commonest name in the place of each value.
pub(super) fn replace_values(text: &SourceText) -> Vec<Rewrite> {
    let short = text
        .words
        .iter()
        .filter(|(it, _)| it.len() == 1 && is_name(it));
    let commonest = short.max_by_key(|(_, places)| places.len()).map(|it| *it.0);
    let (mut all, tokens) = (Vec::new(), text.tokens());
    for value in text.values() {
        let own = tokens.iter().filter(|it| value.contains(&it.start));
        let own = own.map(|it| &text.bytes[it.clone()]);
        let own = own.filter(|it| it.len() > 1 || it[0].is_ascii_alphanumeric());
        let own = own
            .min_by_key(|it| it.len())
            .filter(|it| it.len() < value.len());
        let choices = [
            Some(&b"0"[..]),
            own.filter(|it| it.len() > 1).or(commonest).or(own),
        ];
        all.extend(
            choices
                .into_iter()
                .flatten()
                .map(|it| vec![(value.clone(), it.into())]),
        );
    }
    by_gain(all)
}

/// Puts each value in the place of one that holds it, as `b()` for `a ? b() : 0`.
pub(super) fn lift_values(text: &SourceText) -> Vec<Rewrite> {
    let values = Vec::from_iter(text.values().into_iter().take(4 * MOST_VALUES));
    let mut all = Vec::new();
    let phrases = text
        .with_role(&[NodeRole::Phrase])
        .into_iter()
        .take(MOST_VALUES);
    let phrases = Vec::from_iter(phrases.map(|it| text.range(it)));
    for outer in values.iter().chain(&phrases) {
        let inner = values
            .iter()
            .filter(|it| outer.start < it.start && it.end < outer.end);
        all.extend(inner.map(|it| replaced(&[outer.start..it.start, it.end..outer.end], b"")));
    }
    // A small step is likelier to hit, and the next may go on from it.
    all = by_gain(all);
    all.reverse();
    all
}

/// Moves an argument to where a name stands for it, and leaves `0` in its place.
pub(super) fn move_values(text: &SourceText) -> Vec<Rewrite> {
    let is_argument = |it: &Range<usize>| {
        let is_mark =
            |at: usize, marks: &[u8]| text.bytes.get(at).is_some_and(|it| marks.contains(it));
        is_mark(it.start.wrapping_sub(1), b"(,=[ ") && is_mark(it.end, b"),;] \n")
    };
    let mut all = Vec::new();
    for value in text
        .values()
        .into_iter()
        .filter(is_argument)
        .take(MOST_VALUES)
    {
        let names = text
            .words
            .iter()
            .filter(|(it, places)| it.len() == 1 && is_name(it) && places.len() > 1);
        for name in names.flat_map(|(_, places)| places.iter().skip(1).take(4)) {
            let moved = (name.clone(), text.bytes[value.clone()].into());
            all.push(vec![moved, (value.clone(), b"0".into())]);
        }
    }
    all
}

/// Puts a name that the crash file calls in the place of a definition's uses, or of a value that is
/// called or has members. Some of those names are the language's own, and need no definition.
pub(super) fn borrow_names(text: &SourceText) -> Vec<Rewrite> {
    let crash_file = &text.crash_file[..text.crash_file.len().min(MOST_SEARCHED)];
    // For each word, whether it is first seen as the start of a call or a path. A definition would come before that.
    let (mut is_given, mut before) = (BTreeMap::new(), b' ');
    for piece in crash_file.split_inclusive(|it| !it.is_ascii_alphanumeric()) {
        if let [word @ .., after] = piece {
            if word.len() > 1 && is_name(word) {
                is_given
                    .entry(word)
                    .or_insert((b"(.".contains(after), before != b'.'));
            }
            before = *after;
        }
    }
    let mut names = Vec::from_iter(is_given.into_iter().filter(|it| it.1.0));
    names.sort_by_key(|&(word, (_, is_first))| (!is_first, word.len()));

    let is_used = |it: &Range<usize>| text.bytes.get(it.end).is_some_and(|it| b"(.".contains(it));
    let mut values = Vec::from_iter(text.values().into_iter().filter(is_used));
    values.sort_by_key(Range::len);
    let mut definitions = text.definitions();
    definitions.retain(|(item, _, uses)| uses.iter().all(|it| it.start >= item.end));
    let mut all = Vec::new();
    for (name, _) in names.into_iter().take(MOST_BORROWED) {
        for (item, _, uses) in definitions.iter().take(3) {
            all.push([replaced(uses, name), vec![(item.clone(), Vec::new())]].concat());
        }
        let longer = values.iter().filter(|it| it.len() > name.len()).take(4);
        all.extend(longer.map(|it| vec![(it.clone(), name.into())]));
    }
    all
}

/// Puts each of the crash file's commonest values of two characters, such as `[]` or `\d`, in the
/// place of the largest values.
pub(super) fn borrow_values(text: &SourceText) -> Vec<Rewrite> {
    let mut counts: BTreeMap<&[u8], usize> = BTreeMap::new();
    for pair in text.crash_file.windows(2).take(MOST_SEARCHED) {
        let is_escape = b"\\$%@&".contains(&pair[0]) && pair[1].is_ascii_alphanumeric();
        if is_escape
            || [b"[]", b"{}", b"()", b"\"\"", b"''"]
                .iter()
                .any(|it| *it == pair)
        {
            *counts.entry(pair).or_default() += 1;
        }
    }
    let mut pairs = Vec::from_iter(counts);
    pairs.sort_by_key(|&(_, count)| Reverse(count));
    let mut values = text.values();
    values.sort_by_key(|it| Reverse(it.len()));
    let values = values.iter().filter(|it| it.len() > 2).take(6);
    let each = |value: &Range<usize>| {
        Vec::from_iter(
            pairs
                .iter()
                .take(6)
                .map(|it| vec![(value.clone(), it.0.into())]),
        )
    };
    values.flat_map(each).collect()
}
