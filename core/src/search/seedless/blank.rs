//! Blanks the file a part at a time, so that data which must all be there cannot use up the runs.
//!
//! Compressed data is the usual case. No byte of it can be blanked until a number in some header
//! has fallen, and then all of them can.

use std::cmp::Reverse;

use super::editor::Editor;
use crate::Mask;
use crate::search::auto;

/// How many bytes are tried one by one in a round.
const BATCH: u32 = 256;
/// Into how many blocks more bytes than that are split.
const BLOCKS: u32 = 32;
/// The fewest bytes that are blanked together when blocks have failed.
const SHORTEST_WINDOW: u32 = 16;
/// How many neighbouring bytes are judged together to be header or data.
const WINDOW: usize = 32;

#[derive(Default)]
pub(super) struct Blanker {
    /// The places that have missed when they were blanked alone.
    pub needed: Mask,
    /// The best mask when blocks were last tried.
    tried_blocks_of: Mask,
    tried_in_windows: Mask,
}

impl Blanker {
    /// The places that have values, and have not been tried alone.
    pub fn open(&self, editor: &Editor) -> Mask {
        (editor.changes().unblanked(&editor.best())).without(&self.needed)
    }

    /// Blanks blocks while that pays, and then one batch of single bytes.
    pub async fn round(&mut self, editor: &Editor<'_>) {
        self.blocks(editor).await;
        // Between blocks and bytes lies the data of small records.
        let (open, size) = (self.open(editor), self.open(editor).len());
        let untried = open.without(&self.tried_in_windows);
        if size > 4 * BATCH && !untried.is_empty() {
            let window = (size / (2 * BATCH)).max(SHORTEST_WINDOW);
            let batch = untried.by_rank(0..window * BATCH);
            blank(editor, &batch, window).await;
            self.tried_in_windows = self.tried_in_windows.union(&batch);
            if self.open(editor).len() + batch.len() / 4 < size {
                return;
            }
        }
        let batch = likeliest_headers(editor, self.open(editor));
        blank(editor, &batch, 1).await;
        let left = editor.changes().unblanked(&editor.best());
        self.needed = self.needed.union(&batch).intersection(&left);
    }

    pub async fn blocks(&mut self, editor: &Editor<'_>) {
        let mut open = self.open(editor);
        if self.tried_blocks_of == editor.best() {
            return;
        }
        // Bytes that are blank as they are, and those that are recomputed, cost only one run.
        if let Some(contents) = editor.changes().contents() {
            let (best, changes) = (editor.best(), editor.changes());
            let is_free = |&place: &u32| changes.byte(&best, place) == editor.fill();
            let free = Mask::from_iter(open.iter().filter(is_free)).union(&contents.derived);
            if open.len() <= BATCH || free.ranges().count() < open.len() as usize / 512 {
                blank_at_once(editor, &free.intersection(&open)).await;
                open = self.open(editor);
            }
        }
        while open.len() > BATCH {
            blank(editor, &open, open.len().div_ceil(BLOCKS)).await;
            let before = std::mem::replace(&mut open, self.open(editor));
            if 4 * open.len() > 3 * before.len() {
                break;
            }
        }
        self.tried_blocks_of = editor.best();
    }
}

pub(super) async fn blank_at_once(editor: &Editor<'_>, places: &Mask) -> bool {
    let candidate = editor.best().without(&editor.changes().values_of(places));
    let hits = places.is_empty() || auto::hits(editor.lab, &candidate, |_| Vec::new()).await;
    if hits {
        editor.accept(candidate);
    }
    hits
}

/// Blanks what it can of `places`, in blocks of this `size`.
async fn blank(editor: &Editor<'_>, places: &Mask, size: u32) {
    if !blank_at_once(editor, places).await && places.len() > size {
        let changes = editor.changes();
        let units = changes.blanking(changes.block_units(places, size), &editor.best());
        auto::minimize(editor.lab, &units, false).await;
    }
}

/// A batch of the `open` places. Headers have small numbers, and most stand at an end of the file.
fn likeliest_headers(editor: &Editor, open: Mask) -> Mask {
    let Some(contents) = editor.changes().contents().filter(|_| open.len() > BATCH) else {
        return open.by_rank(0..BATCH);
    };
    let places = Vec::from_iter(open.iter());
    let mut windows = Vec::from_iter(places.chunks(WINDOW).enumerate());
    let last = windows.len() - 1;
    windows.sort_by_cached_key(|&(index, window)| {
        let is_small = |place: &&u32| contents.bytes[**place as usize] < 16;
        let small = window.iter().filter(is_small).count();
        let at_end = if index < 2 || index == last {
            WINDOW
        } else {
            0
        };
        Reverse(small + at_end)
    });
    let batch = windows.into_iter().flat_map(|(_, window)| window);
    batch.copied().take(BATCH as usize).collect()
}
