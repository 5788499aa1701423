//! Takes a hit down to a local minimum.
//!
//! Invariant: no single unit of the result can be reverted, nor any set that untangling tries.

use super::line::Direction;
use super::narrow::{Start, narrow};
use super::oracle::Oracle;
use super::survivors::prune;
use super::untangle::untangle;
use crate::Mask;

/// Up to this many units, pairs are cheaper to try than another scan.
const FEW: u32 = 16;

/// Only prunes a hit that does not then beat `smallest`: untangling it would seldom pay.
pub(super) async fn settle_if_smallest(oracle: Oracle<'_>, hit: Mask, smallest: u32) -> Mask {
    if oracle.lab.behaviour().tangled {
        return settle(oracle, hit).await;
    }
    match prune(oracle, hit).await {
        pruned if pruned.len() < smallest => settle(oracle, pruned).await,
        pruned => pruned,
    }
}

/// `hit` is what a scan has left.
pub(super) async fn settle(oracle: Oracle<'_>, mut hit: Mask) -> Mask {
    let mut direction = Direction::Forwards;
    loop {
        // A tangled scan keeps some units through bad luck, and another has fresh luck.
        while hit.len() > FEW && oracle.lab.behaviour().tangled {
            direction = direction.reversed();
            let start = Start {
                direction,
                ..Start::at(hit.clone())
            };
            match narrow(oracle, start).await {
                Some(smaller) if smaller != hit => hit = smaller,
                _ => break,
            }
        }
        hit = prune(oracle, hit).await;
        let Some(smaller) = untangle(oracle, &hit).await else {
            return hit;
        };
        oracle.lab.behaviour().tangled = true;
        hit = smaller;
    }
}
