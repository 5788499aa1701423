//! Blanks the file a part at a time, so that data which must all be there cannot use up the runs.
//!
//! Compressed data is the usual case. No byte of it can be blanked until a number in some header
//! has fallen, and then all of them can.

use std::cmp::Reverse;

use super::editor::{Editor, is_outdated};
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
    /// Those of them that are to be tried again, since the file has changed much.
    doubted: Mask,
    size_when_doubted: u32,
    tried_in_windows: Mask,
}

impl Blanker {
    /// The places that have values, and have not been tried alone.
    fn untried(&self, editor: &Editor) -> Mask {
        (editor.changes().unblanked(&editor.best())).without(&self.needed)
    }

    pub fn take_all_as_needed(&mut self, editor: &Editor) {
        self.needed = editor.changes().unblanked(&editor.best());
        self.size_when_doubted = editor.size();
    }

    pub fn doubt_all(&mut self) {
        self.doubted = self.needed.clone();
    }

    /// Blanks what it can of one batch of bytes. Returns whether there was none left.
    pub async fn batch(&mut self, editor: &Editor<'_>) -> bool {
        // Between blocks and bytes lies the data of small records.
        let mut open = self.untried(editor);
        let fresh = open.without(&self.tried_in_windows);
        if open.len() > 4 * BATCH && !fresh.is_empty() && !self.needed.is_empty() {
            let window = (open.len() / (2 * BATCH)).max(SHORTEST_WINDOW);
            let batch = fresh.by_rank(0..window * BATCH);
            blank(editor, &batch, window).await;
            self.tried_in_windows = self.tried_in_windows.union(&batch);
            if self.untried(editor).len() + batch.len() / 4 < open.len() {
                return false;
            }
            open = self.untried(editor);
        }
        if self.needed.is_empty() || is_outdated(self.size_when_doubted, editor.size()) {
            self.size_when_doubted = editor.size();
            self.doubt_all();
        }
        let valued = || editor.changes().unblanked(&editor.best());
        if open.is_empty() {
            open = self.doubted.intersection(&valued());
        }
        let batch = likeliest_headers(editor, open);
        blank(editor, &batch, 1).await;
        self.needed = self.needed.union(&batch).intersection(&valued());
        self.doubted = self.doubted.without(&batch);
        batch.is_empty()
    }

    /// Blanks ever smaller blocks for as long as that pays. It always finishes.
    pub async fn blocks(&mut self, editor: &Editor<'_>) -> bool {
        let mut open = self.untried(editor);
        // Bytes that are blank as they are, and those that are recomputed, cost only one run.
        if let Some(contents) = editor.changes().contents() {
            let (best, changes) = (editor.best(), editor.changes());
            let is_free = |&place: &u32| changes.byte(&best, place) == editor.fill();
            let free = Mask::from_iter(open.iter().filter(is_free)).union(&contents.derived);
            if open.len() <= BATCH || free.ranges().count() < open.len() as usize / 512 {
                blank_at_once(editor, &free.intersection(&open)).await;
                open = self.untried(editor);
            }
        }
        while open.len() > BATCH {
            blank(editor, &open, open.len().div_ceil(BLOCKS)).await;
            let before = std::mem::replace(&mut open, self.untried(editor));
            if 4 * open.len() > 3 * before.len() {
                break;
            }
        }
        true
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
