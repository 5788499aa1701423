//! Hands the changes to the chosen strategy, in coarse units first and then in finer ones.

use super::seedless::{Editor, Shrinker};
use super::shrink::SMALL;
use super::{Effort, Finding, Lab, StopReason, Strategy, auto, cert, offsets, shrink, tree};
use crate::Mask;
use crate::changes::{Outline, Toward, Unit, Units, is_text};

/// A level with more units would take too much memory.
const MOST_UNITS: u32 = 1 << 20;
/// How many blocks a level has where single changes would be too many.
const BLOCKS: u32 = 1024;
/// Each such level has blocks at least this many times smaller than the last.
const REFINEMENT: u32 = 16;

/// Up to this size, the cuts that know nothing of offsets are tried in any case.
const AFFORDABLE: u32 = 1024;

/// In a larger file with fixed offsets, blocks are not even tried for cuts.
const LARGE: u32 = 64 << 10;
/// How many runs the passes that know nothing of numbers get, for each sixteenth that they cut.
const PLAIN_PATIENCE: u32 = 250;

pub(super) async fn minimize(lab: &Lab) -> StopReason {
    let mut levels = Levels { lab, begun: false };
    let changes = lab.changes();
    if changes.may_revert_all() && levels.hits(&Mask::default()).await {
        return StopReason::Exhausted;
    }
    match (changes.toward(), lab.settings().strategy) {
        (Toward::Seed, Strategy::Auto) if let Some(outline) = changes.outline() => {
            tree::prune(&Editor::new(lab), outline).await;
            levels.revert().await
        }
        (Toward::EmptyThenFill(_), Strategy::Auto) if let Some(outline) = changes.outline() => {
            let reason = levels.follow_outline(outline).await;
            offsets::find_placeholders(lab).await;
            reason
        }
        (Toward::Seed | Toward::Fill(_), _) => levels.revert().await,
        (Toward::Empty, Strategy::Auto) => match levels.cut().await {
            StopReason::Stalled => StopReason::Stalled,
            _ => auto::close(lab, &changes.units(&levels.best())).await,
        },
        (Toward::Empty, Strategy::Cert) => levels.shrink().await,
        (Toward::EmptyThenFill(_), Strategy::Auto) => levels.shrink_and_blank_in_turns(false).await,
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

    /// Cuts along the tree and in blocks, unless the offsets are fixed, and then asks the target what
    /// the remaining bytes mean.
    async fn follow_outline(&mut self, outline: &Outline) -> StopReason {
        let (lab, editor) = (self.lab, &Editor::new(self.lab));
        let has_tree = !outline.nodes.is_empty();
        if !has_tree {
            shrink::truncate(lab).await;
        }
        let are_fixed = async || self.size() > SMALL && offsets::are_fixed(lab).await;
        let mut is_fixed = !outline.has_records && are_fixed().await;
        if !is_fixed && has_tree {
            tree::prune(editor, outline).await;
            is_fixed = are_fixed().await;
        }
        let mut shrinker = Shrinker::new(editor);
        if is_fixed && (has_tree || self.size() > LARGE) || has_tree && self.size() <= SMALL {
        } else if has_tree {
            shrink::cut_coarsely(lab, false).await;
        } else if (lab.while_gaining(PLAIN_PATIENCE, self.shrink_and_blank_in_turns(true))).await {
            // This is the very result of a search with no outline, so what follows can only beat that.
            shrinker.take_all_as_needed();
        }
        shrinker.run(is_fixed).await;
        if is_fixed && self.size() > AFFORDABLE && lab.settings().effort == Effort::Normal {
            auto::close(lab, &self.unblanked_units()).await;
            return StopReason::EachNeeded;
        }
        self.try_each_byte().await
    }

    /// For a file that is not to be blanked.
    async fn cut(&self) -> StopReason {
        let (editor, changes) = (&Editor::new(self.lab), self.lab.changes());
        if let Some(outline) = changes.outline() {
            tree::prune(editor, outline).await;
        }
        if editor.file().is_some_and(|it| is_text(&it.bytes)) {
            tree::shrink_text(editor, 0..changes.places()).await;
        }
        shrink::shrink(self.lab, false).await
    }

    /// For a file with no outline. A blank byte may free its neighbours to go, and the other way round.
    async fn shrink_and_blank_in_turns(&mut self, is_truncated: bool) -> StopReason {
        let (lab, changes) = (self.lab, self.lab.changes());
        shrink::cut_coarsely(lab, is_truncated).await;
        loop {
            let before = self.best();
            self.blank().await;
            let blanked = before.len() - self.best().len();
            if blanked > 0 {
                offsets::cut_blanked_records(lab).await;
            }
            if 16 * blanked > self.size() {
                shrink::cut_coarsely(lab, false).await;
            }
            if 8 * self.size() > 7 * changes.size(&before) {
                return self.try_each_byte().await;
            }
        }
    }

    /// Tries to cut each byte and to blank each, which is what a result claims.
    async fn try_each_byte(&self) -> StopReason {
        let (lab, changes) = (self.lab, self.lab.changes());
        let mut untried = changes.placed(&self.best());
        loop {
            let mut reason = StopReason::EachNeeded;
            match lab.settings().effort {
                Effort::Normal => shrink::trim(lab, &untried).await,
                Effort::Thorough => reason = self.cut().await,
            }
            let shrunk = self.best();
            auto::close(lab, &self.unblanked_units()).await;
            if self.best() == shrunk {
                return reason;
            }
            untried = changes.blank(&self.best()).without(&changes.blank(&shrunk));
        }
    }

    async fn blank(&mut self) {
        let changes = self.lab.changes();
        let values = changes.values_of(&changes.placed(&self.best()));
        if self.hits(&self.best().without(&values)).await {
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

    fn size(&self) -> u32 {
        self.lab.changes().size(&self.best())
    }

    fn best(&self) -> Mask {
        self.lab.progress().best.clone()
    }
}
