//! Finds the words that open and close blocks, such as `BEGIN` and `END`.

use std::collections::BTreeMap;

use super::lexer::{Token, TokenKind};

/// Words that are known to close a block, each with the sets of words that may open it.
const KNOWN: [(&str, &[&str]); 6] = [
    (
        "end",
        &[
            "begin",
            "begin case record",
            "do if function",
            "begin do if def class module case while unless for",
        ],
    ),
    ("fi", &["if"]),
    ("done", &["do"]),
    ("esac", &["case"]),
    ("od", &["do"]),
    ("until", &["repeat"]),
];
/// How many of the words that most often start a line are tried as pairs.
const TRIED: usize = 24;
/// Fewer blocks than this could nest by chance.
const LEAST_BLOCKS: usize = 3;

/// What a token does: it opens or closes a block of the kind with this number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    Opens(usize),
    Closes(usize),
}

/// By the token's index.
pub fn duties(text: &[u8], tokens: &[Token]) -> BTreeMap<usize, Duty> {
    let (mut anywhere, mut leading) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    let (mut starts_line, mut follows_end) = (true, false);
    for (index, token) in tokens.iter().enumerate() {
        let written = &text[token.range.clone()];
        match token.kind {
            TokenKind::Space if written.contains(&b'\n') => {
                (starts_line, follows_end) = (true, false)
            }
            TokenKind::Word => {
                let word = written.to_ascii_lowercase();
                // The `if` of `end if` opens nothing.
                if !std::mem::replace(&mut follows_end, word == b"end") || word == b"end" {
                    anywhere.entry(word.clone()).or_default().push(index);
                }
                if std::mem::take(&mut starts_line) {
                    leading.entry(word).or_default().push(index);
                }
            }
            TokenKind::Mark(b';') => follows_end = false,
            _ => {}
        }
    }

    // Words that nest by chance do not stand under one another, and closers have little after them.
    let ends_line = |&index: &usize| {
        let line = tokens[index + 1..]
            .iter()
            .take_while(|it| !text[it.range.clone()].ends_with(b"\n"));
        line.filter(|it| !matches!(it.kind, TokenKind::Space | TokenKind::Comment(..)))
            .nth(1)
            .is_none()
    };
    let columns = |words: &[usize]| {
        let indentation = |&index: &usize| {
            let before = text[..tokens[index].range.start].iter().rev();
            before
                .take_while(|&&byte| byte == b' ' || byte == b'\t')
                .count()
        };
        let mut columns = Vec::from_iter(words.iter().map(indentation));
        columns.sort_unstable();
        columns
    };
    let mut duties = BTreeMap::new();
    let mut adopt = |mut openers: Vec<usize>, closers: &[usize], least_depth: usize| {
        openers.sort_unstable();
        let is_free = openers
            .iter()
            .chain(closers)
            .all(|index| !duties.contains_key(index));
        let fits = is_free
            && depth(&openers, closers).is_some_and(|depth| depth >= least_depth)
            && (least_depth == 1
                || closers.iter().all(ends_line) && columns(&openers) == columns(closers));
        if fits {
            let kind = duties.len();
            duties.extend(openers.iter().map(|&index| (index, Duty::Opens(kind))));
            duties.extend(closers.iter().map(|&index| (index, Duty::Closes(kind))));
        }
        fits
    };
    for words in [&anywhere, &leading] {
        let all = |set: &str| {
            set.split(' ')
                .filter_map(|word| words.get(word.as_bytes()))
                .flatten()
                .copied()
                .collect()
        };
        for (closer, sets) in KNOWN {
            if let Some(closers) = words.get(closer.as_bytes()) {
                sets.iter().any(|set| adopt(all(set), closers, 1));
            }
        }
        for (word, closers) in words {
            let stem = word
                .strip_prefix(b"end")
                .or_else(|| word.strip_suffix(b"end"));
            let stem = stem.map(|stem| stem.strip_prefix(b"_").unwrap_or(stem));
            if let Some(openers) = stem.and_then(|stem| words.get(stem)) {
                adopt(openers.clone(), closers, 1);
            }
        }
    }
    let mut common: Vec<_> = leading
        .values()
        .filter(|uses| uses.len() >= LEAST_BLOCKS)
        .collect();
    common.sort_by_key(|uses| std::cmp::Reverse(uses.len()));
    common.truncate(TRIED);
    for (index, closers) in common.iter().enumerate() {
        for (other, openers) in common
            .iter()
            .enumerate()
            .filter(|&(other, _)| other != index)
        {
            if openers.len() == closers.len() {
                adopt(openers.to_vec(), closers, 2);
            }
            // One word may close what two open.
            for more in common[other + 1..]
                .iter()
                .filter(|more| more.len() + openers.len() == closers.len())
            {
                adopt([&openers[..], more].concat(), closers, 2);
            }
        }
    }
    duties
}

/// How deep the blocks nest, if they do. A few may be left open, as a crash may need that.
fn depth(openers: &[usize], closers: &[usize]) -> Option<usize> {
    let spare = openers.len().abs_diff(closers.len());
    let is_ordered = openers
        .iter()
        .zip(
            closers
                .iter()
                .skip(closers.len().saturating_sub(openers.len())),
        )
        .all(|(open, close)| open < close);
    let open_at = |(closed, close): (usize, &usize)| {
        openers
            .partition_point(|open| open < close)
            .saturating_sub(closed)
    };
    let deepest = closers.iter().enumerate().map(open_at).max()?;
    (is_ordered && spare <= closers.len() / 8 && !openers.is_empty()).then_some(deepest)
}
