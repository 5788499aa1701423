//! Where the paths from each branch meet again: its immediate post-dominator, among the paths that
//! the runs took.

use super::trace::{NONE, RunTrace};

/// For each operation, the first that every path from it passes through. [`NONE`] if they only meet
/// when the function returns. The algorithm is Cooper, Harvey and Kennedy's.
pub fn post_dominators(traces: [&RunTrace; 2]) -> Vec<u32> {
    let end = traces[0].successors.len();
    let node = |operation: u32| (operation as usize).min(end);
    let successors = |at: usize| (traces.iter()).flat_map(move |it| &it.successors[at]);
    let mut predecessors = vec![Vec::new(); end + 1];
    for at in 0..end {
        successors(at).for_each(|&next| predecessors[node(next)].push(at));
    }
    let order = postorder(predecessors, end);
    let mut rank = vec![0; end + 1];
    (order.iter().enumerate()).for_each(|(at, &node)| rank[node] = at);

    let mut post_dominator = vec![None; end + 1];
    post_dominator[end] = Some(end);
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &at in order.iter().rev().skip(1) {
            let known = successors(at).map(|&it| node(it));
            let common = known
                .filter(|&it| post_dominator[it].is_some())
                .reduce(|mut a, mut b| {
                    while a != b {
                        let lower = if rank[a] < rank[b] { &mut a } else { &mut b };
                        *lower = post_dominator[*lower].unwrap_or(end);
                    }
                    a
                });
            has_changed |= std::mem::replace(&mut post_dominator[at], common) != common;
        }
    }
    let number = |post_dominator: Option<usize>| {
        post_dominator
            .filter(|&it| it != end)
            .map_or(NONE, |it| it as u32)
    };
    post_dominator.into_iter().map(number).collect()
}

fn postorder(mut edges: Vec<Vec<usize>>, root: usize) -> Vec<usize> {
    let mut is_seen = vec![false; edges.len()];
    let (mut order, mut path) = (Vec::new(), vec![root]);
    while let Some(&at) = path.last() {
        match edges[at].pop() {
            Some(next) if !std::mem::replace(&mut is_seen[next], true) => path.push(next),
            Some(_) => {}
            None => order.extend(path.pop()),
        }
    }
    order
}
