//! Deletes children, from the top of the tree down.

use std::ops::Range;

use super::cutter::Cutter;
use crate::Mask;
use crate::changes::NodeRole;

/// The longest run of neighbours in a short phrase that is tried, such as `else { }` or `, x = 1`.
const LONGEST_RUN: usize = 3;
/// A phrase with more parts is more likely a list, and is halved.
const LONGEST_PHRASE: usize = 10;

/// Deletes what can go of each list, and the data of each record.
pub(super) async fn delete(cutter: &Cutter<'_>) {
    cutter.begin_pass();
    let mut next = 0;
    while let Some(index) = cutter.next_alive(next) {
        let (role, children) = (cutter.node(index).role, cutter.children(index));
        if role == NodeRole::List
            || role == NodeRole::Phrase && parts(cutter, &children).len() > LONGEST_PHRASE
        {
            halve_list(cutter, &children).await;
        }
        next = index + 1;
    }
}

/// A separator goes with the item before it, and with the one after it if that was the last.
async fn halve_list(cutter: &Cutter<'_>, children: &[usize]) {
    let is_separator = |child: &usize| cutter.node(*child).role == NodeRole::Separator;
    let items: Vec<_> = children.split_inclusive(is_separator).collect();
    let items = match children.iter().any(is_separator) {
        true => items,
        false => children.chunks(1).collect(),
    };
    let ends_bare = children.last().is_some_and(|last| !is_separator(last));
    let cut_of = |run: Range<usize>| {
        let nodes = items[run.clone()].iter().copied().flatten();
        let is_last = items[run.end..]
            .iter()
            .all(|item| !cutter.is_alive(item[0]));
        let before = items[..run.start]
            .iter()
            .rfind(|item| ends_bare && is_last && cutter.is_alive(item[0]));
        let separator = before
            .and_then(|item| item.last())
            .filter(|last| is_separator(last));
        Mask::from_ranges(
            separator
                .into_iter()
                .chain(nodes)
                .map(|&node| cutter.node(node).places.clone()),
        )
    };
    cutter.halve(items.len(), cut_of).await;
}

fn parts(cutter: &Cutter, children: &[usize]) -> Vec<usize> {
    let parts = children
        .iter()
        .filter(|&&child| cutter.node(child).role != NodeRole::Space);
    parts.copied().collect()
}

/// Deletes neighbours in short lists that can only go together, as `try` and `except` do.
pub(super) async fn delete_pairs(cutter: &Cutter<'_>) {
    cutter.begin_pass();
    for list in cutter.alive(&[NodeRole::List]) {
        let children = cutter.children(list);
        let is_statement = |&child: &usize| cutter.node(child).role == NodeRole::Phrase;
        if (3..=LONGEST_PHRASE).contains(&children.len()) && children.iter().all(is_statement) {
            let pair = |&[one, next]: &[usize; 2]| {
                Mask::from(cutter.node(one).places.start..cutter.node(next).places.end)
            };
            cutter
                .cut_first(&Vec::from_iter(children.array_windows().map(pair)))
                .await;
        }
    }
}

/// Deletes runs of a phrase's parts that hold a group, or that end or start it. Other tokens are
/// left to a later pass, when there are fewer.
pub(super) async fn shorten_phrases(cutter: &Cutter<'_>) {
    cutter.begin_pass();
    let mut next = 0;
    while let Some(index) = cutter.next_alive(next) {
        while cutter.node(index).role == NodeRole::Phrase {
            let parts = parts(cutter, &cutter.children(index));
            let sizes = (1..parts.len().min(LONGEST_RUN + 2))
                .rev()
                .filter(|_| parts.len() <= LONGEST_PHRASE);
            let runs = sizes.flat_map(|size| parts.windows(size).rev());
            let is_group = |part: &usize| {
                matches!(cutter.node(*part).role, NodeRole::Group | NodeRole::Element)
            };
            let runs = runs.filter(|run| {
                run.len() % 2 == 0 || run.len() <= LONGEST_RUN && run.iter().any(is_group)
            });
            let places = |run: &[usize]| {
                cutter.node(run[0]).places.start..cutter.node(run[run.len() - 1]).places.end
            };
            let cuts: Vec<_> = runs.map(places).map(Mask::from).collect();
            if cutter.cut_first(&cuts).await.is_none() {
                break;
            }
        }
        next = index + 1;
    }
}
