//! Hands the changes to the chosen strategy, in coarse units first and then in finer ones.

use super::{Finding, Lab, StopReason, Strategy, auto, cert, shrink};
use crate::Mask;
use crate::changes::{Toward, Unit, Units};

/// A level with more units would take too much memory.
const MOST_UNITS: u32 = 1 << 20;
/// How many blocks a level has where single changes would be too many.
const BLOCKS: u32 = 1024;
/// Each such level has blocks at least this many times smaller than the last.
const REFINEMENT: u32 = 16;

pub(super) async fn minimize(lab: &Lab) -> StopReason {
    let mut levels = Levels { lab, begun: false };
    let changes = lab.changes();
    if changes.may_revert_all() && levels.hits(&Mask::default()).await {
        return StopReason::Exhausted;
    }
    match (changes.toward(), lab.settings().strategy) {
        (Toward::Seed | Toward::Fill(_), _) => levels.revert().await,
        (Toward::Empty, Strategy::Auto) => match shrink::shrink(lab).await {
            StopReason::Stalled => StopReason::Stalled,
            _ => auto::close(lab, &changes.units(&levels.best())).await,
        },
        (Toward::Empty, Strategy::Cert) => levels.shrink().await,
        (Toward::EmptyThenFill(_), Strategy::Auto) => levels.shrink_and_blank_in_turns().await,
        (Toward::EmptyThenFill(_), Strategy::Cert) => {
            let reason = levels.shrink().await;
            levels.blank().await;
            reason
        }
    }
}

struct Levels<'a> {
    lab: &'a Lab,
    begun: bool,
}

impl Levels<'_> {
    /// Whole edits, then their bytes, then the bits of replaced bytes.
    async fn revert(&mut self) -> StopReason {
        let changes = self.lab.changes();
        let all = Mask::full(changes.len());
        if changes.keeps_length() && changes.len() <= MOST_UNITS {
            return self.run(&changes.units(&all), true).await;
        }
        loop {
            let is_aligned = !changes.keeps_length() && changes.unit() != Unit::Line;
            if is_aligned {
                self.coarse(&changes.edit_units(&self.best())).await;
            }
            self.in_blocks(Mask::clone, |units, _| units).await;
            if is_aligned {
                self.coarse(&changes.byte_units(&self.best())).await;
            }
            // What has been reverted comes along in coarse units, as another cause may lie there.
            let (kept, reverted) = (self.best(), all.without(&self.best()));
            let mut others = changes.edit_units(&reverted);
            if others.count() > MOST_UNITS {
                others = changes.block_units(&reverted, reverted.len() / BLOCKS);
            }
            let units = changes.interleave(&changes.units(&kept), &others);
            let reason = self.run(&units, true).await;
            if self.best().is_subset(&kept) {
                return reason;
            }
        }
    }

    /// Shrinks by the strategy alone: lines of text, then bytes.
    async fn shrink(&mut self) -> StopReason {
        let changes = self.lab.changes();
        self.coarse(&changes.line_units(&self.best())).await;
        self.in_blocks(Mask::clone, |units, _| units).await;
        self.run(&changes.units(&self.best()), true).await
    }

    /// A blank byte may free its neighbours to go, and the other way round.
    async fn shrink_and_blank_in_turns(&mut self) -> StopReason {
        loop {
            let reason = shrink::shrink(self.lab).await;
            let shrunk = self.best();
            self.blank().await;
            if self.best() == shrunk || reason == StopReason::Stalled {
                let blanked = self.best();
                auto::close(self.lab, &self.unblanked_units()).await;
                if self.best() == blanked {
                    return reason;
                }
            }
        }
    }

    async fn blank(&mut self) {
        let changes = self.lab.changes();
        if self.hits(&changes.placed(&self.best())).await {
            return;
        }
        let blanking = |units, best: &Mask| changes.blanking(units, best);
        self.in_blocks(|best| changes.unblanked(best), blanking)
            .await;
        self.run(&self.unblanked_units(), false).await;
    }

    fn unblanked_units(&self) -> Units {
        let (changes, best) = (self.lab.changes(), self.best());
        changes.blanking(changes.units(&changes.unblanked(&best)), &best)
    }

    /// Reverts ever smaller blocks of the changes that `open` picks from the best mask, until few
    /// enough are left to be units themselves.
    async fn in_blocks(
        &mut self,
        open: impl Fn(&Mask) -> Mask,
        adapt: impl Fn(Units, &Mask) -> Units,
    ) {
        let changes = self.lab.changes();
        let mut size = u32::MAX;
        loop {
            let best = self.best();
            let count = changes.size(&open(&best));
            size = (count / BLOCKS).min(size / REFINEMENT);
            if count <= MOST_UNITS || size <= 1 {
                return;
            }
            let units = adapt(changes.block_units(&open(&best), size), &best);
            self.run(&units, false).await;
        }
    }

    /// Runs a level unless it has nothing to choose, or is no coarser than single changes.
    async fn coarse(&mut self, units: &Units) {
        let singles = self.lab.changes().size(&self.best());
        if (2..singles.min(MOST_UNITS)).contains(&units.count()) {
            self.run(units, false).await;
        }
    }

    async fn run(&mut self, units: &Units, last: bool) -> StopReason {
        let lab = self.lab;
        let follows_another = std::mem::replace(&mut self.begun, true);
        match lab.settings().strategy {
            Strategy::Auto => auto::minimize(lab, units, last).await,
            Strategy::Cert => {
                if follows_another {
                    lab.report(Finding::Guess { size: 1 });
                }
                let reason = cert::minimize(lab, units).await;
                if last {
                    auto::record_survivors(lab, units);
                }
                reason
            }
        }
    }

    async fn hits(&self, mask: &Mask) -> bool {
        self.lab.test(mask, |_| Vec::new()).await.is_hit()
    }

    fn best(&self) -> Mask {
        self.lab.progress().best.clone()
    }
}
