//! The fine passes: on spaces, words, strings and runs of tokens.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use super::cutter::Cutter;
use crate::Mask;
use crate::changes::Role;

/// The most neighbouring tokens that are cut at once, whatever nodes they lie in.
const LONGEST_RUN: usize = 4;
/// With more tokens left than this, that would cost too much.
const MOST_TOKENS: usize = 200;
/// The most tokens in a group that one of them may replace, and how many of the shortest are tried.
const SMALL_GROUP: usize = 8;
const TRIED_VALUES: usize = 2;

/// The misses in a row, for each halving of a string, after which it is left to the passes over bytes.
const MISSES_PER_HALVING: u32 = 2;

fn places_of(cutter: &Cutter, nodes: &[usize]) -> Mask {
    Mask::from_ranges(nodes.iter().map(|&node| cutter.node(node).places.clone()))
}

pub(super) async fn drop_spaces(cutter: &Cutter<'_>) {
    cutter.begin_pass();
    let spaces = cutter.alive(&[Role::Space]);
    cutter
        .halve(spaces.len(), |run| places_of(cutter, &spaces[run]))
        .await;
}

/// Takes as much as it can from the indentation of each list's lines, which must stay aligned.
pub(super) async fn dedent(cutter: &Cutter<'_>) {
    cutter.begin_pass();
    for list in cutter.alive(&[Role::List]) {
        let spaces: Vec<_> = cutter
            .children(list)
            .into_iter()
            .filter_map(|line| cutter.indentation(line))
            .collect();
        let left = || spaces.iter().map(|space| cutter.left_of(space.clone()));
        let narrowest = left().map(|space| space.len()).min().unwrap_or(0);
        for size in (0..narrowest.max(1).ilog2() + u32::from(narrowest > 1))
            .rev()
            .map(|power| 1 << power)
        {
            let cut = left().fold(Mask::default(), |cut, space| {
                cut.union(&space.by_rank(0..size))
            });
            cutter.cut_first(&[cut]).await;
        }
    }
}

/// Turns `<a></a>` into `<a/>`.
pub(super) async fn close_empty_elements(cutter: &Cutter<'_>) {
    cutter.begin_pass();
    for element in cutter.alive(&[Role::Element]) {
        if let [open, close] = cutter.children(element)[..] {
            let (open, close) = (&cutter.node(open).places, &cutter.node(close).places);
            let cut = Mask::from_ranges([
                open.end - 1..close.start + 1,
                close.start + 2..close.end - 1,
            ]);
            cutter.cut_first(&[cut]).await;
        }
    }
}

/// Puts one of its own words or strings in the place of each small group, as `1` for `(1 + 2)`.
pub(super) async fn collapse_groups(cutter: &Cutter<'_>) {
    cutter.begin_pass();
    let tokens = cutter.alive(&[Role::Word, Role::Mark]);
    for group in cutter.alive(&[Role::Group]) {
        let [first, end] =
            [group, cutter.node(group).end].map(|it| tokens.partition_point(|&token| token < it));
        let whole = cutter.left_of(cutter.node(group).places.clone());
        let inner = tokens
            .get(first + 1..end.saturating_sub(1))
            .filter(|it| it.len() <= SMALL_GROUP);
        let values = inner.into_iter().flatten().map(|&token| cutter.node(token));
        let values = values.filter(|it| it.role == Role::Word || it.places.len() > 1);
        let mut cuts = Vec::from_iter(values.map(|it| whole.without(&it.places.clone().into())));
        cuts.sort_by_key(|cut| Reverse(cut.len()));
        cutter
            .cut_first(&cuts[..cuts.len().min(TRIED_VALUES)])
            .await;
    }
}

/// Cuts each word down to one letter, the same wherever it stands. Two names that end up alike may
/// let a declaration go, so a letter that other words have is tried first, and then one they lack.
pub(super) async fn shorten_words(cutter: &Cutter<'_>) {
    cutter.begin_pass();
    let spellings = &cutter.outline.spellings;
    let mut uses: BTreeMap<usize, Vec<Range<u32>>> = BTreeMap::new();
    for word in cutter
        .alive(&[Role::Word])
        .into_iter()
        .map(|index| cutter.node(index))
    {
        uses.entry(word.word).or_default().push(word.places.clone());
    }
    let letters_left = |word: usize| {
        let places = &uses[&word][0];
        let left = cutter.left_of(places.clone());
        Vec::from_iter(left.iter().map(|place| {
            (
                place - places.start,
                spellings[word][(place - places.start) as usize],
            )
        }))
    };
    let mut open: Vec<usize> = uses.keys().copied().take(MOST_TOKENS).collect();
    open.sort_by_key(|&word| spellings[word].len());
    for word in open.clone() {
        let mut letters = letters_left(word);
        if letters.len() < 2 {
            continue;
        }
        let others: Vec<_> = open
            .iter()
            .filter(|&&other| other != word)
            .map(|&other| letters_left(other))
            .collect();
        let having = |letter: u8, is_short: bool| {
            let others = others.iter().filter(|other| !is_short || other.len() == 1);
            others
                .filter(|other| other.iter().any(|(_, own)| *own == letter))
                .count()
        };
        letters.sort_by_key(|&(_, letter)| Reverse((having(letter, true), having(letter, false))));
        let mut own = letters
            .iter()
            .filter(|(_, letter)| having(*letter, true) == 0);
        let choices = [
            letters.first(),
            own.next(),
            letters.iter().find(|(at, _)| *at == 0),
        ];
        let keeping = |&(at, _): &(u32, u8)| {
            let around = |it: &Range<u32>| [it.start..it.start + at, it.start + at + 1..it.end];
            Mask::from_ranges(uses[&word].iter().flat_map(around))
        };
        let cuts: Vec<_> = choices.into_iter().flatten().map(keeping).collect();
        if cutter.cut_first(&cuts).await.is_none() {
            open.retain(|&other| other != word);
        }
    }
}

/// Halves the contents of strings and comments, and the data of records.
pub(super) async fn shorten_bytes(cutter: &Cutter<'_>) {
    cutter.begin_pass();
    for node in cutter.alive(&[Role::Bytes]) {
        let left = cutter.left_of(cutter.node(node).places.clone());
        let patience = MISSES_PER_HALVING * (left.len().max(1).ilog2() + 1);
        cutter
            .halve_within(patience, left.len() as usize, |run| {
                left.by_rank(run.start as u32..run.end as u32)
            })
            .await;
    }
}

/// Cuts runs of tokens with no regard for the tree, which finds what the tree has wrong.
pub(super) async fn cut_runs(cutter: &Cutter<'_>) {
    cutter.begin_pass();
    let tokens = || {
        let mut end = 0;
        let all = cutter
            .alive(&[Role::Word, Role::Mark, Role::Separator])
            .into_iter();
        let outermost = all
            .map(|index| cutter.node(index).places.clone())
            .filter(|token| {
                let is_outermost = token.start >= end;
                end = end.max(token.end);
                is_outermost
            });
        outermost.collect::<Vec<_>>()
    };
    for size in 1..=LONGEST_RUN {
        let mut from = 0;
        loop {
            let tokens = tokens();
            let runs = tokens
                .windows(size)
                .skip(from)
                .filter(|_| tokens.len() <= MOST_TOKENS);
            let cuts: Vec<_> = runs
                .map(|run| Mask::from(run[0].start..run[size - 1].end))
                .collect();
            match cutter.cut_first(&cuts).await {
                Some(index) => from += index,
                None => break,
            }
        }
    }
}
