//! Cuts runs of tokens, whatever nodes they lie in, which finds what the tree has wrong.

use std::ops::Range;

use super::source_text::{Rewrite, SourceText, replaced};

/// The most neighbouring tokens that are cut at once in the usual pass.
const SHORT_RUN: usize = 4;
/// With more tokens than this, their pairs are too many.
const MOST_PAIRED: usize = 48;

/// The runs of each of these numbers of tokens.
fn runs(tokens: &[Range<usize>], sizes: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let runs = sizes.flat_map(|size| tokens.windows(size));
    runs.map(|run| run[0].start..run[run.len() - 1].end)
        .collect()
}

/// Whether as many brackets open in `bytes` as close.
fn is_balanced<'b>(bytes: impl Iterator<Item = &'b u8> + Clone) -> bool {
    let count = |mark: u8| bytes.clone().filter(|&&it| it == mark).count();
    [b"()", b"[]", b"{}"]
        .iter()
        .all(|it| count(it[0]) == count(it[1]))
}

pub(super) fn cut_short_runs(text: &SourceText) -> Vec<Rewrite> {
    let mut runs = runs(&pieces(text), 1..=SHORT_RUN);
    // Most readers reject a stray bracket, but one at the very end is often never reached.
    let is_likely = |it: &Range<usize>| {
        it.len() == 1 || it.end == text.bytes.len() || is_balanced(text.bytes[it.clone()].iter())
    };
    runs.retain(is_likely);
    runs.into_iter().map(|it| vec![(it, Vec::new())]).collect()
}

/// The tokens, with each word parted where letters and digits meet. The target may read two there.
fn pieces(text: &SourceText) -> Vec<Range<usize>> {
    let is_one = |one: &u8, next: &u8| {
        let both = [one, next];
        !(both.iter().any(|it| it.is_ascii_digit())
            && both.iter().any(|it| it.is_ascii_alphabetic()))
    };
    let mut pieces = Vec::new();
    for token in text.tokens() {
        let mut start = token.start;
        for piece in text.bytes[token].chunk_by(is_one) {
            pieces.push(start..start + piece.len());
            start += piece.len();
        }
    }
    pieces
}

pub(super) fn cut_long_runs(text: &SourceText) -> Vec<Rewrite> {
    let mut runs = runs(&pieces(text), 2..=MOST_PAIRED);
    runs.sort_by_cached_key(|it| !is_balanced(text.bytes[it.clone()].iter()));
    runs.into_iter().map(|it| vec![(it, Vec::new())]).collect()
}

/// Two runs that only go together, such as what opens something and what closes it.
pub(super) fn cut_two_runs(text: &SourceText) -> Vec<Rewrite> {
    let tokens = text.tokens();
    let runs = runs(&tokens, (1..=3).filter(|_| tokens.len() <= MOST_PAIRED));
    let pairs = runs
        .iter()
        .flat_map(|one| runs.iter().map(move |other| [one, other]));
    let mut pairs = Vec::from_iter(pairs.filter(|[one, other]| one.end < other.start));
    let bytes = |range: &Range<usize>| &text.bytes[range.clone()];
    pairs.retain(|[one, other]| is_balanced(bytes(one).iter().chain(bytes(other))));
    pairs.sort_by_cached_key(|[one, other]| {
        let belong_together = bytes(one) == bytes(other) || !is_balanced(bytes(one).iter());
        (!belong_together, one.len() + other.len())
    });
    let both = |pair: [&Range<usize>; 2]| replaced(&pair.map(Clone::clone), b"");
    pairs.into_iter().map(both).collect()
}
