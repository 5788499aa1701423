//! Cuts along the tree that the runner has found in a file.
//!
//! The cheap passes that cut much come first: siblings from the top down, then lifting a child over
//! its parent. The finer ones wait until little is left. No pass promises anything, since the tree
//! is a guess; what a result claims rests on the passes over plain bytes that follow.

mod cutter;
mod lift;
mod siblings;
mod tokens;

use cutter::Cutter;

use super::{Finding, Lab, Phase};
use crate::changes::Outline;

pub(super) async fn prune(lab: &Lab, outline: &Outline) {
    if outline.nodes.is_empty() {
        return;
    }
    lab.report(Finding::Phase {
        phase: Phase::Shrinking,
    });
    let cutter = &Cutter::new(lab, outline);
    if lab.changes().has_seed() {
        return siblings::delete(cutter).await;
    }
    loop {
        let before = cutter.size();
        siblings::delete(cutter).await;
        lift::lift(cutter).await;
        siblings::shorten_phrases(cutter).await;
        if cutter.size() < before {
            continue;
        }
        siblings::delete_pairs(cutter).await;
        if cutter.size() < before {
            continue;
        }
        tokens::collapse_groups(cutter).await;
        tokens::drop_spaces(cutter).await;
        tokens::dedent(cutter).await;
        tokens::close_empty_elements(cutter).await;
        tokens::shorten_words(cutter).await;
        tokens::shorten_bytes(cutter).await;
        tokens::cut_runs(cutter).await;
        if cutter.size() == before {
            return;
        }
    }
}

/// Blanking the uses of a name may let its declaration go.
pub(super) async fn cut_tokens(lab: &Lab) {
    if let Some(outline) = lab.changes().outline().filter(|it| !it.nodes.is_empty()) {
        tokens::cut_runs(&Cutter::new(lab, outline)).await;
    }
}
