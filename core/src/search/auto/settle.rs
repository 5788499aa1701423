//! Takes a hit down to a local minimum.
//!
//! Invariant: no single unit of the result can be reverted, nor any set that untangling tries.

use super::judge::Judge;
use super::line::Direction;
use super::narrow::{Start, narrow};
use super::survivors::prune;
use super::untangle::untangle;
use crate::Mask;

/// Up to this many units, pairs are cheaper to try than another scan.
const FEW: u32 = 16;

/// Only prunes a hit that does not then beat `smallest`: untangling it would seldom pay.
pub(super) async fn settle_if_smallest(judge: Judge<'_>, hit: Mask, smallest: u32) -> Mask {
    if judge.lab.habits().tangled {
        return settle(judge, hit).await;
    }
    match prune(judge, hit).await {
        pruned if pruned.len() < smallest => settle(judge, pruned).await,
        pruned => pruned,
    }
}

/// `hit` is what a scan has left.
pub(super) async fn settle(judge: Judge<'_>, mut hit: Mask) -> Mask {
    let mut direction = Direction::Forwards;
    loop {
        // A tangled scan keeps some units through bad luck, and another has fresh luck.
        while hit.len() > FEW && judge.lab.habits().tangled {
            direction = direction.reversed();
            let start = Start {
                direction,
                ..Start::at(hit.clone())
            };
            match narrow(judge, start).await {
                Some(smaller) if smaller != hit => hit = smaller,
                _ => break,
            }
        }
        hit = prune(judge, hit).await;
        let Some(smaller) = untangle(judge, &hit).await else {
            return hit;
        };
        judge.lab.habits().tangled = true;
        hit = smaller;
    }
}
