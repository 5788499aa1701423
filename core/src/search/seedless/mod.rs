//! Shrinks a file that has no seed by asking the target what its bytes mean.
//!
//! Blanking leaves few bytes, and most of those are tags, lengths and counts. So there are few enough
//! to try each as a number that must fall with a cut. The passes take turns, as `schedule` decides.

mod blank;
mod counts;
mod editor;
mod headers;
mod lower;
mod numbers;
mod readings;
mod relations;
mod resize;
mod rows;
mod schedule;
mod stretches;

use blank::Blanker;
pub(super) use editor::{BestFile, Editor, Move};
use numbers::Numbers;
use resize::Resizer;
pub(super) use schedule::{Pass, take_turns};
use stretches::Stretch;

use super::{Finding, Phase, auto, shrink, tree};
use crate::Mask;
use crate::changes::is_text;

/// The least that a move must be worth to be tried, in each sweep after one that gained nothing.
const LEAST_WORTH: [f64; 7] = [0.45, 0.12, 0.04, 0.013, 0.004, 0.0013, 0.0004];
/// Text has few numbers that size anything, and its tree has had the likelier cuts.
const TEXT_SWEEPS: usize = 2;
const TEXT_PATIENCE: u32 = 60;
/// The most runs that a pass may spend in vain, however large the file is.
const MOST_PATIENCE: u32 = 1800;
/// How many runs may miss in a step that is part of another pass's turn.
const STEP_PATIENCE: u32 = 200;

#[derive(Clone, Copy)]
enum BytePass {
    BlankBlocks,
    Text,
    Resize,
    BlankBytes,
    Lower,
    Truncate,
    DropGuesses,
}

const PASSES: [BytePass; 7] = [
    BytePass::BlankBlocks,
    BytePass::Text,
    BytePass::Resize,
    BytePass::BlankBytes,
    BytePass::Lower,
    BytePass::Truncate,
    BytePass::DropGuesses,
];

impl Pass for BytePass {
    fn promise(self) -> f64 {
        match self {
            Self::BlankBlocks | Self::Text => 0.15,
            Self::BlankBytes | Self::Resize => 0.1,
            Self::Lower => 0.03,
            Self::Truncate | Self::DropGuesses => 0.02,
        }
    }

    fn patience(self, editor: &Editor) -> u32 {
        match self {
            Self::Resize if editor.is_text() => TEXT_PATIENCE,
            // A move joins a stretch with a number, so a file with few of either has few moves.
            Self::Resize => {
                let [values, size] =
                    [editor.unblanked(), editor.size()].map(|it| it.min(MOST_PATIENCE));
                let moves = (values * (15 + 5 * values)).min(200 + 25 * values);
                moves
                    .min(150 + 8 * size)
                    .clamp(TEXT_PATIENCE, MOST_PATIENCE)
            }
            Self::Text => MOST_PATIENCE,
            Self::Lower => 2 * STEP_PATIENCE,
            // A result claims that each of its bytes has been tried.
            Self::BlankBytes => u32::MAX,
            Self::BlankBlocks | Self::Truncate | Self::DropGuesses => STEP_PATIENCE,
        }
    }
}

pub(super) struct Shrinker<'a> {
    editor: &'a Editor<'a>,
    blanker: Blanker,
    resizer: Resizer<'a>,
    /// How many sweeps in a row have cut nothing, and the size of the file at that time.
    futile_sweeps: (usize, u32),
    /// The size of the file when the passes over text last ended.
    size_after_text: u32,
    has_dropped_guesses: bool,
}

impl<'a> Shrinker<'a> {
    pub fn new(editor: &'a Editor<'a>) -> Self {
        Self {
            editor,
            blanker: Blanker::default(),
            resizer: Resizer::new(editor),
            futile_sweeps: (0, 0),
            size_after_text: u32::MAX,

            has_dropped_guesses: false,
        }
    }

    /// For after every byte has been tried by other means.
    pub fn take_all_as_needed(&mut self) {
        self.blanker.take_all_as_needed(self.editor);
    }

    pub async fn run(&mut self, has_fixed_offsets: bool) {
        let editor = self.editor;
        let turn = async |pass| {
            let is_finished = match pass {
                BytePass::BlankBlocks if editor.is_text() && !has_fixed_offsets => true,
                BytePass::BlankBlocks => self.blanker.blocks(editor).await,
                BytePass::Text => self.shrink_text().await,
                BytePass::Resize => self.resize(LEAST_WORTH.len()).await,
                BytePass::BlankBytes => self.blanker.batch(editor).await,
                BytePass::Lower => self.lower().await,
                BytePass::Truncate => {
                    shrink::truncate(editor.lab).await;
                    true
                }
                BytePass::DropGuesses => self.drop_guesses().await,
            };
            let phase = Phase::Shrinking;
            if editor.lab.progress().phase != Some(phase) {
                editor.lab.report(Finding::Phase { phase });
            }
            is_finished
        };
        take_turns(editor, &PASSES, turn).await;
    }

    /// Makes up to this many `sweeps`, each with less likely moves, until one cuts something.
    async fn resize(&mut self, sweeps: usize) -> bool {
        let (editor, size) = (self.editor, self.editor.size());
        let sweeps = if editor.is_text() {
            TEXT_SWEEPS
        } else {
            sweeps
        };
        // New blanks make new moves, so the last sweep is made again.
        let first = match self.futile_sweeps {
            (count, then) if then == size => count.min(sweeps - 1),
            _ => 0,
        };
        for (count, &least) in LEAST_WORTH.iter().enumerate().take(sweeps).skip(first) {
            self.futile_sweeps = (count, size);
            self.resizer.sweep(&self.blanker.needed, least).await;
            if editor.is_tired() || editor.size() < size {
                return false;
            }
        }
        true
    }

    /// Lowers numbers. What was needed with the larger ones, and what missed, may be otherwise then.
    async fn lower(&mut self) -> bool {
        let (editor, before) = (self.editor, self.editor.best());
        editor.begin_pass(STEP_PATIENCE);
        lower::lower_all(editor, &self.blanker.needed).await;
        if !editor.is_text() {
            lower::borrow_all(editor, &self.blanker.needed).await;
        }
        let is_finished = !editor.is_tired();
        if editor.best() != before && !editor.is_text() {
            self.blanker.doubt_all();
            self.futile_sweeps = (0, 0);
            editor.forget_misses();
        }
        is_finished
    }

    /// Text within a binary file has a length that is not yet known. So what can go of it is first
    /// turned into spaces, which are then cut like any other gap.
    async fn shrink_text(&mut self) -> bool {
        let editor = self.editor;
        // These passes are costly, and others seldom open the way for them.
        let is_due = editor.size() < self.size_after_text - self.size_after_text / 16;
        let Some(file) = editor.file().filter(|_| is_due) else {
            return true;
        };
        if editor.is_text() && is_text(&file.bytes) {
            tree::shrink_text(editor, 0..editor.changes().places()).await;
        } else {
            let mut tried_at_gain = editor.lab.candidates_tried();
            for region in tree::text_regions(&file) {
                let before = editor.best();
                self.shrink_region(region).await;
                let tried = editor.lab.candidates_tried();
                if editor.best() != before {
                    tried_at_gain = tried;
                } else if tried.saturating_sub(tried_at_gain) > editor.with_effort(STEP_PATIENCE) {
                    break;
                }
            }
        }
        self.size_after_text = editor.size();
        true
    }

    async fn shrink_region(&mut self, region: std::ops::Range<u32>) {
        let editor = self.editor;
        let places = Mask::from(region.clone()).intersection(&editor.kept());
        if blank::blank_at_once(editor, &places).await {
            return;
        }
        let spaces = tree::space_out(editor, region.clone()).await;
        if let Some(file) = editor.file().filter(|_| !spaces.is_empty()) {
            let numbers = Numbers::of(editor, &file, &self.blanker.needed);
            editor.begin_pass(STEP_PATIENCE);
            let gap = Stretch::gap(spaces.clone());
            self.resizer.cut(gap, &numbers, LEAST_WORTH[1]).await;
        }
        // Text whose spaces could not all go has a length that is unknown, or must stay aligned.
        let is_free = !spaces.is_empty() && !spaces.meets(&editor.best());
        let patience = if is_free {
            MOST_PATIENCE
        } else {
            TEXT_PATIENCE / 2
        };
        let passes = tree::shrink_text(editor, region);
        editor.lab.while_gaining(patience, passes).await;
    }

    /// A guess that runs proved for one field can still be wrong for another, and block a cut. So
    /// each is turned off if the crash allows, and they stay off if the file then shrinks.
    async fn drop_guesses(&mut self) -> bool {
        let (editor, changes) = (self.editor, self.editor.changes());
        let is_due = !std::mem::replace(&mut self.has_dropped_guesses, true);
        let Some(contents) = changes.contents().filter(|_| is_due) else {
            return true;
        };
        let (before, size) = (editor.best(), editor.size());
        for (guess, places) in &contents.guesses {
            let places = places.intersection(&editor.kept());
            let Some(switch) = changes.switch(*guess).filter(|_| !places.is_empty()) else {
                continue;
            };
            let own = Vec::from_iter(places.iter().map(|it| (it, contents.bytes[it as usize])));
            let candidate = changes.edited(&editor.best(), &Mask::default(), &own);
            let candidate = candidate.union(&switch);
            if auto::hits(editor.lab, &candidate, |_| Vec::new()).await {
                editor.accept(candidate);
            }
        }
        if editor.best() != before {
            editor.forget_misses();
            self.resize(1).await;
            if editor.size() == size {
                editor.accept(before);
            }
        }
        true
    }
}
