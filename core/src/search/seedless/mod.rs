//! Shrinks a file that has no seed by asking the target what its bytes mean.
//!
//! Blanking leaves few bytes, and most of those are tags, lengths and counts. So there are few enough
//! to try each as a number that must fall with a cut. The passes take turns. Each round starts with
//! the likeliest moves, and less likely ones are tried only when those gain nothing.

mod blank;
mod editor;
mod headers;
mod lower;
mod numbers;
mod resize;
mod stretches;

use blank::Blanker;
pub(super) use editor::{BestFile, Editor, Move};
use numbers::Numbers;
use resize::Resizer;
use stretches::Stretch;

use super::{Finding, Phase, tree};
use crate::Mask;
use crate::changes::is_text;

/// The least that a move must be worth to be tried, in each depth of round.
const LEAST_WORTH: [f64; 7] = [0.45, 0.12, 0.04, 0.013, 0.004, 0.0013, 0.0004];
/// How many runs may miss with nothing gained: for each byte that matters, and in all.
const PATIENCE_PER_BYTE: u32 = 25;
const MOST_PATIENCE: u32 = 1800;
/// How many may miss in one pass before the others have their turn.
const PATIENCE_PER_TURN: u32 = 400;
/// With more bytes than this yet to be blanked, the likeliest cuts come first.
const MANY_BYTES: u32 = 800;
/// How often all starts afresh for no other reason than that numbers have fallen.
const MOST_LOWERINGS: u32 = 2;
/// Text has few numbers that size anything, and its tree has had the likelier cuts.
const TEXT_DEPTHS: usize = 2;
const TEXT_PATIENCE: u32 = 120;

pub(super) struct Shrinker<'a> {
    editor: &'a Editor<'a>,
    blanker: Blanker,
    resizer: Resizer<'a>,
    is_text: bool,
    /// The size of the file when the passes over text last ended.
    size_after_text: u32,
}

impl<'a> Shrinker<'a> {
    pub fn new(editor: &'a Editor<'a>) -> Self {
        Self {
            editor,
            blanker: Blanker::default(),
            resizer: Resizer::new(editor),
            is_text: editor.fill() != 0,
            size_after_text: u32::MAX,
        }
    }

    pub fn has_tried_each_byte(&self) -> bool {
        self.blanker.open(self.editor).is_empty()
    }

    /// For after every byte has been tried by other means.
    pub fn take_all_as_needed(&mut self) {
        self.blanker.needed = self.editor.changes().unblanked(&self.editor.best());
    }

    pub async fn run(&mut self, has_fixed_offsets: bool) {
        if has_fixed_offsets {
            self.blanker.blocks(self.editor).await;
        }
        let depths = if self.is_text {
            TEXT_DEPTHS
        } else {
            LEAST_WORTH.len()
        };
        if self
            .editor
            .changes()
            .contents()
            .is_some_and(|it| !it.guesses.is_empty())
        {
            // A guess that runs proved for one field can still be wrong for another, and block a cut.
            self.rounds(2).await;
            let (before, size) = (self.editor.best(), self.editor.size());
            if self.turn_off_guesses().await {
                self.rounds(1).await;
                if self.editor.size() == size {
                    self.editor.accept(before);
                }
            }
        }
        self.rounds(depths).await;
    }

    async fn rounds(&mut self, depths: usize) {
        let (editor, mut depth, mut futile) = (self.editor, 0, 0u32);
        let (mut size_when_fresh, mut has_lowered, mut lowerings) = (editor.size(), false, 0);
        loop {
            let (size, unblanked) = (editor.size(), self.unblanked());
            self.prepare(depth > 0 || futile > 0).await;
            let (needed, patience) = (self.blanker.needed.clone(), self.patience());
            editor.begin_pass(patience.saturating_sub(futile).clamp(1, PATIENCE_PER_TURN));
            (self
                .resizer
                .sweep(&needed, self.is_text, LEAST_WORTH[depth]))
            .await;
            let is_swept = !editor.is_tired();
            futile += editor.patience_spent() / editor.with_effort(1);

            let gain = size - editor.size();
            if gain > 0 {
                // Cutting an eighth of the file earns back all patience.
                let earned = 8 * u64::from(patience) * u64::from(gain) / u64::from(size);
                (depth, futile) = (0, futile.saturating_sub(earned as u32 + patience / 16));
            } else if depth > usize::from(!self.is_text) || !is_swept {
                has_lowered |= self.lower(&needed).await && lowerings < MOST_LOWERINGS;
            }
            depth += usize::from(gain == 0 && is_swept);
            if self.unblanked() + 32 + unblanked / 64 < unblanked {
                (depth, futile) = (depth.min(1), futile / 2);
            }
            let is_stale = has_lowered || editor.size() < size_when_fresh - size_when_fresh / 8;
            let is_stuck = gain == 0 && (depth >= 3 || futile >= patience / 2);
            if is_stale && is_stuck && self.has_tried_each_byte() || is_stale && futile >= patience
            {
                // What was needed, and what missed, in a larger file or with larger numbers may be
                // otherwise now.
                editor.forget_misses();
                self.blanker.needed = Mask::default();
                lowerings += u32::from(std::mem::take(&mut has_lowered));
                (depth, futile, size_when_fresh) = (0, 0, editor.size());
            } else if depth == depths || futile >= patience {
                return;
            }
        }
    }

    fn unblanked(&self) -> u32 {
        self.editor.changes().unblanked(&self.editor.best()).len()
    }

    fn patience(&self) -> u32 {
        let most = if self.is_text {
            TEXT_PATIENCE
        } else {
            MOST_PATIENCE
        };
        (PATIENCE_PER_BYTE * self.unblanked().clamp(1, most)).min(most)
    }

    /// Shrinks text, and blanks what it can for a few runs, or for more if cuts `are_stuck`.
    async fn prepare(&mut self, are_stuck: bool) {
        let editor = self.editor;
        if !self.is_text {
            self.blanker.blocks(editor).await;
        }
        // Passes over text are costly, and other passes seldom open the way for them.
        if editor.size() < self.size_after_text - self.size_after_text / 16 {
            self.shrink_text().await;
            self.size_after_text = editor.size();
        }
        if are_stuck || self.blanker.open(editor).len() <= MANY_BYTES {
            self.blanker.round(editor).await;
        }
        let phase = Phase::Shrinking;
        editor.lab.report(Finding::Phase { phase });
    }

    /// Returns whether a number has fallen that may size something.
    async fn lower(&self, needed: &Mask) -> bool {
        let (editor, before) = (self.editor, self.editor.best());
        editor.begin_pass(PATIENCE_PER_TURN);
        lower::lower_all(editor, needed, self.is_text).await;
        if !self.is_text {
            lower::borrow_all(editor, needed).await;
        }
        !self.is_text && editor.best() != before
    }

    /// Text within a binary file has a length that is not yet known. So what can go of it is first
    /// turned into spaces, which are then cut like any other gap.
    async fn shrink_text(&mut self) {
        let editor = self.editor;
        let Some(file) = editor.file() else { return };
        if is_text(&file.bytes) && self.is_text {
            return tree::shrink_text(editor, 0..editor.changes().places()).await;
        }
        for region in tree::text_regions(&file) {
            let places = Mask::from(region.clone()).intersection(&editor.kept());
            if blank::blank_at_once(editor, &places).await {
                continue;
            }
            let spaces = tree::space_out(editor, region.clone()).await;
            let size = editor.size();
            if let Some(file) = editor.file().filter(|_| !spaces.is_empty()) {
                let numbers = Numbers::of(editor, &file, &self.blanker.needed, false);
                editor.begin_pass(PATIENCE_PER_TURN);
                (self
                    .resizer
                    .cut(Stretch::gap(spaces.clone()), &numbers, LEAST_WORTH[1]))
                .await;
            }
            if editor.size() < size || spaces.is_empty() {
                tree::shrink_text(editor, region).await;
            }
        }
    }

    /// Turns off each guess whose fields the crash can do with as the crash file has them.
    async fn turn_off_guesses(&mut self) -> bool {
        let (editor, changes) = (self.editor, self.editor.changes());
        let Some(contents) = changes.contents() else {
            return false;
        };
        let before = editor.best();
        for (guess, places) in &contents.guesses {
            let places = places.intersection(&editor.kept());
            let Some(switch) = changes.switch(*guess).filter(|_| !places.is_empty()) else {
                continue;
            };
            let own = Vec::from_iter(places.iter().map(|it| (it, contents.bytes[it as usize])));
            let candidate = changes.edited(&editor.best(), &Mask::default(), &own);
            let candidate = candidate.union(&switch);
            if super::auto::hits(editor.lab, &candidate, |_| Vec::new()).await {
                editor.accept(candidate);
            }
        }
        editor.best() != before
    }
}
