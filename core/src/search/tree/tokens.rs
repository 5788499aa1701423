//! The fine passes: on spaces, empty elements and strings.

use super::cutter::Cutter;
use crate::Mask;
use crate::changes::NodeRole;

/// The misses in a row, for each halving of a string, after which it is left to the passes over bytes.
const MISSES_PER_HALVING: u32 = 2;

fn places_of(cutter: &Cutter, nodes: &[usize]) -> Mask {
    Mask::from_ranges(nodes.iter().map(|&node| cutter.node(node).places.clone()))
}

pub(super) async fn drop_spaces(cutter: &Cutter<'_>) {
    cutter.begin_pass();
    let spaces = cutter.alive(&[NodeRole::Space]);
    cutter
        .halve(spaces.len(), |run| places_of(cutter, &spaces[run]))
        .await;
}

/// Takes as much as it can from the indentation of each list's lines, which must stay aligned.
pub(super) async fn dedent(cutter: &Cutter<'_>) {
    cutter.begin_pass();
    for list in cutter.alive(&[NodeRole::List]) {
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
    for element in cutter.alive(&[NodeRole::Element]) {
        if let [open, close] = cutter.children(element)[..] {
            let [open, close] =
                [open, close].map(|it| cutter.left_of(cutter.node(it).places.clone()));
            let (last, size) = (open.len() - 1, close.len());
            let cut = (open.by_rank(last..last + 1))
                .union(&close.by_rank(0..1))
                .union(&close.by_rank(2..size.max(3) - 1));
            cutter.cut_first(&[cut]).await;
        }
    }
}

/// Halves what the nodes with these roles hold, such as strings and the data of records.
pub(super) async fn shorten_bytes(cutter: &Cutter<'_>, roles: &[NodeRole]) {
    cutter.begin_pass();
    for node in cutter.alive(roles) {
        let left = cutter.left_of(cutter.node(node).places.clone());
        let patience = MISSES_PER_HALVING * (left.len().max(1).ilog2() + 1);
        cutter
            .halve_within(patience, left.len() as usize, |run| {
                left.by_rank(run.start as u32..run.end as u32)
            })
            .await;
    }
}
