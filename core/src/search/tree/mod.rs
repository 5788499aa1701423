//! Cuts along a tree: of a file's records, or of the syntax of its text.
//!
//! The cheap passes that cut much come first: siblings from the top down, then lifting a child over
//! its parent. The finer ones wait until little is left. No pass promises anything, since the tree
//! is a guess; what a result claims rests on the passes over plain bytes that follow.

mod cutter;
mod lift;
mod names;
mod rewrite;
mod siblings;
mod source_text;
mod token_runs;
mod tokens;
mod values;

use std::cmp::Reverse;
use std::ops::Range;

use cutter::Cutter;
pub(super) use rewrite::shrink_text;

use super::seedless::{BestFile, Editor};
use super::{Finding, Phase};
use crate::changes::{NodeRole, Outline, is_text};
use crate::{Mask, syntax};

/// Shorter text within a binary file is shrunk as plain bytes.
const SHORTEST_REGION: usize = 24;
/// How many stretches of text in a binary file get a tree in one round, the longest first.
const MOST_REGIONS: usize = 12;

/// Cuts along the tree that came with the list of changes.
pub(super) async fn prune(editor: &Editor<'_>, outline: &Outline) {
    if outline.nodes.is_empty() {
        return;
    }
    let (phase, cutter) = (Phase::Shrinking, &Cutter::new(editor, outline));
    editor.lab.report(Finding::Phase { phase });
    if editor.changes().has_seed() {
        return siblings::delete(cutter).await;
    }
    cut_nodes(cutter).await;
    // Text within a binary file may be too short to be parsed again, and to have its words renamed.
    let is_binary = editor
        .changes()
        .contents()
        .is_none_or(|it| !is_text(&it.bytes));
    let roles = if is_binary {
        &[NodeRole::Bytes, NodeRole::Word][..]
    } else {
        &[NodeRole::Bytes]
    };
    tokens::shorten_bytes(cutter, roles).await;
}

async fn cut_nodes(cutter: &Cutter<'_>) {
    loop {
        let before = cutter.size();
        siblings::delete(cutter).await;
        lift::lift(cutter).await;
        siblings::shorten_phrases(cutter).await;
        if cutter.size() == before {
            siblings::delete_pairs(cutter).await;
            lift::lift_over_neighbours(cutter).await;
        }
        if cutter.size() == before {
            return;
        }
    }
}

/// The tree of the text that is left of the places in `region`.
fn parse(editor: &Editor, region: &Range<u32>) -> Outline {
    let Some(file) = editor.file() else {
        return Outline::default();
    };
    let start = file.offset(region.start);
    let nodes = syntax::tree(&file.bytes[start..file.offset(region.end)]).into_iter();
    let nodes = nodes.map(|(it, role)| (file.span(&(start + it.start..start + it.end)), role));
    Outline::new(nodes.collect(), Vec::new(), false)
}

/// Turns what can go of the text in `region` into spaces, so that nothing moves. Returns the places
/// of those spaces, but for one of each run, which may have to part two words.
pub(super) async fn space_out(editor: &Editor<'_>, region: Range<u32>) -> Mask {
    let outline = parse(editor, &region);
    let cutter = &Cutter::new(editor, &outline).leaving_spaces();
    cut_nodes(cutter).await;
    let spaces = Mask::from(region.clone()).intersection(&editor.kept());
    let spaces = spaces.without(&cutter.left_of(region));
    Mask::from_ranges(spaces.ranges().map(|run| run.start + 1..run.end))
}

/// The places of each stretch of a binary file that looks like text with a syntax.
pub(super) fn text_regions(file: &BestFile) -> Vec<Range<u32>> {
    let is_printable = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let is_text = |at: usize| {
        // A lone stray byte, or a character of UTF-8, does not end the text.
        let around = file.bytes[at.saturating_sub(8)..].iter().take(17);
        is_printable(&file.bytes[at])
            || file.bytes[at] != 0 && around.filter(|it| is_printable(it)).count() >= 14
    };
    let (mut regions, mut start) = (Vec::new(), 0);
    for end in (0..=file.bytes.len()).filter(|&at| at == file.bytes.len() || !is_text(at)) {
        let offsets = std::mem::replace(&mut start, end + 1)..end;
        let marks = file.bytes[offsets.clone()].iter();
        let marks = marks.filter(|it| b"()[]{}<>\",;=\n".contains(it));
        if offsets.len() >= SHORTEST_REGION && marks.count() >= 2 {
            regions.push(offsets);
        }
    }
    regions.sort_by_key(|it| Reverse(it.len()));
    let longest = regions.iter().take(MOST_REGIONS);
    longest.map(|it| file.span(it)).collect()
}
