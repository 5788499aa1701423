//! Puts a descendant in the place of a node.

use std::collections::VecDeque;
use std::ops::Range;

use super::cutter::Cutter;
use crate::Mask;
use crate::changes::NodeRole;

/// How many descendants are tried for one node, the nearest first.
const TRIED: usize = 6;
/// A list with more statements is left until it is shorter.
const MOST_STATEMENTS: usize = 10;

pub(super) async fn lift(cutter: &Cutter<'_>) {
    cutter.begin_pass();
    let mut next = 0;
    while let Some(index) = cutter.next_alive(next) {
        while cutter.cut_first(&lifts(cutter, index)).await.is_some() {}
        next = index + 1;
    }
}

/// Puts what one statement holds in the place of it and its neighbours, as the body of a `try`
/// takes the place of that and of its `except`.
pub(super) async fn lift_over_neighbours(cutter: &Cutter<'_>) {
    cutter.begin_pass();
    for list in cutter.alive(&[NodeRole::List]) {
        let mut statements = cutter.children(list);
        statements.retain(|&it| cutter.node(it).role == NodeRole::Phrase);
        let mut cuts = Vec::new();
        let sizes = (2..=3).filter(|_| statements.len() <= MOST_STATEMENTS);
        for run in sizes.flat_map(|size| statements.windows(size)) {
            let end = cutter.node(run[run.len() - 1]).places.end;
            let whole = cutter.left_of(unindented(cutter, run[0]).start..end);
            for &statement in run {
                let rest = |kept: Range<u32>| whole.without(&kept.into());
                let within = statement + 1..cutter.node(statement).end;
                let is_body =
                    |&it: &usize| cutter.node(it).role == NodeRole::List && cutter.is_alive(it);
                // A header may have a list of its own, so the last of the outermost is the body.
                let body = within
                    .filter(is_body)
                    .rev()
                    .max_by_key(|&it| cutter.node(it).end);
                if let Some(body) = body {
                    let spare = spare_indentation(cutter, body, run[0]);
                    cuts.push(rest(unindented(cutter, body)).union(&spare));
                }
                // A body on the line of its header follows the first mark.
                let mut parts = cutter
                    .children(statement)
                    .into_iter()
                    .map(|it| cutter.node(it));
                let mark = parts.find(|it| {
                    it.role == NodeRole::Mark && body.is_none_or(|_| statement == run[0])
                });
                cuts.extend(mark.map(|it| rest(it.places.end..cutter.node(statement).places.end)));
            }
        }
        cutter.cut_first(&cuts).await;
    }
}

/// Whether a node with the role `inner` is likely to be allowed where one with `outer` stands.
fn may_replace(inner: NodeRole, outer: NodeRole) -> bool {
    match outer {
        NodeRole::Phrase => matches!(inner, NodeRole::Phrase | NodeRole::List),
        NodeRole::Group => matches!(inner, NodeRole::Group | NodeRole::List | NodeRole::Phrase),
        NodeRole::Element => matches!(inner, NodeRole::Element | NodeRole::List),
        NodeRole::Record => inner == NodeRole::Record,
        _ => false,
    }
}

fn lifts(cutter: &Cutter, outer: usize) -> Vec<Mask> {
    let role = cutter.node(outer).role;
    let mut cuts: Vec<Mask> = Vec::new();
    if !matches!(
        role,
        NodeRole::Phrase | NodeRole::Group | NodeRole::Element | NodeRole::Record
    ) {
        return cuts;
    }
    let whole = unindented(cutter, outer);
    // What is lifted out of brackets over a statement lacks the mark that ends one.
    let mut parts = cutter
        .children(outer)
        .into_iter()
        .map(|child| cutter.node(child));
    let last = parts.rfind(|part| part.role != NodeRole::Space);
    let ending = last
        .filter(|it| role == NodeRole::Phrase && it.role == NodeRole::Mark && it.places.len() == 1);
    let mut due = VecDeque::from_iter(cutter.children(outer).into_iter().map(|child| (child, 0)));
    while let Some((inner, depth)) = due.pop_front().filter(|_| cuts.len() < TRIED) {
        let own = cutter.node(inner).role;
        // What a group holds can stand for it, but what lies deeper only if it is a group too.
        let is_fit =
            may_replace(own, role) && (role == NodeRole::Phrase || own == role || depth == 0);
        if is_fit {
            let cut = cutter
                .left_of(whole.clone())
                .without(&unindented(cutter, inner).into())
                .union(&spare_indentation(cutter, inner, outer));
            let ended = ending.map(|it| cut.without(&it.places.clone().into()));
            for cut in [cut].into_iter().chain(ended) {
                if !cut.is_empty() && !cuts.contains(&cut) {
                    cuts.push(cut);
                }
            }
        }
        if own != NodeRole::Mark {
            due.extend(
                cutter
                    .children(inner)
                    .into_iter()
                    .take(4 * TRIED)
                    .map(|child| (child, depth + 1)),
            );
        }
    }
    cuts
}

/// A node less the space that it starts with, so that what is lifted takes its parent's indentation.
fn unindented(cutter: &Cutter, index: usize) -> Range<u32> {
    let places = &cutter.node(index).places;
    cutter
        .indentation(index)
        .map_or(places.start, |space| space.end)..places.end
}

/// What the lines of `inner` must lose of their indentation to stand where `outer` does.
fn spare_indentation(cutter: &Cutter, inner: usize, outer: usize) -> Mask {
    let space = |index| Some(cutter.left_of(cutter.indentation(index)?));
    let [deeper, own] = [inner, outer].map(|index| space(index).map_or(0, |it| it.len()));
    let nodes = std::iter::successors(Some(inner), |&index| cutter.next_alive(index + 1));
    let lists = nodes
        .take_while(|&index| deeper > own && index < cutter.node(inner).end)
        .filter(|&index| cutter.node(index).role == NodeRole::List);
    let first = cutter.indentation(inner);
    let lines = lists.flat_map(|list| cutter.children(list));
    let spaces = lines
        .filter(|&line| cutter.indentation(line) != first)
        .filter_map(space);
    let spare =
        spaces.flat_map(|it| Vec::from_iter(it.by_rank(0..it.len().min(deeper - own)).ranges()));
    Mask::from_ranges(spare)
}
