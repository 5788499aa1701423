//! The passes over text, and how a rewrite of text becomes a move.
//!
//! Some things only go together, and some have a shorter spelling, which no single cut can find. A
//! pass of that kind lists rewrites of the text as it now is, and those that keep the crash are made.

use std::ops::Range;

use super::cutter::Cutter;
use super::source_text::{Rewrite, SourceText};
use super::{cut_nodes, names, parse, token_runs, tokens, values};
use crate::Mask;
use crate::changes::NodeRole;
use crate::search::seedless::{BestFile, Editor, Move, Pass, take_turns};

/// Longer text has too many rewrites to list.
const LONGEST_TEXT: usize = 8 << 10;
/// How many runs a pass may spend in vain: any pass, and for each unit of its promise.
const LEAST_PATIENCE: f64 = 100.0;
const PATIENCE_PER_PROMISE: f64 = 1000.0;

type Rewriter = fn(&SourceText) -> Vec<Rewrite>;

#[derive(Clone, Copy)]
enum TextPass {
    Nodes,
    Spaces,
    /// With its promise.
    Rewriting(f64, Rewriter),
}

/// Of passes that promise the same, the earlier goes first.
const PASSES: [TextPass; 15] = [
    TextPass::Nodes,
    TextPass::Spaces,
    TextPass::Rewriting(0.15, names::delete_with_uses),
    TextPass::Rewriting(0.15, names::shorten_words),
    TextPass::Rewriting(0.1, names::inline_definitions),
    TextPass::Rewriting(0.1, values::replace_values),
    TextPass::Rewriting(0.1, token_runs::cut_short_runs),
    TextPass::Rewriting(0.05, values::lift_values),
    TextPass::Rewriting(0.01, names::repeat_calls),
    TextPass::Rewriting(0.01, values::move_values),
    TextPass::Rewriting(0.02, values::borrow_names),
    TextPass::Rewriting(0.01, values::borrow_values),
    TextPass::Rewriting(0.01, token_runs::cut_two_runs),
    TextPass::Rewriting(0.01, names::merge_names),
    TextPass::Rewriting(0.01, token_runs::cut_long_runs),
];

impl Pass for TextPass {
    fn promise(self) -> f64 {
        match self {
            Self::Nodes | Self::Spaces => 0.16,
            Self::Rewriting(promise, _) => promise,
        }
    }

    fn patience(self, _: &Editor) -> u32 {
        match self {
            // They end by themselves, and whatever the others gain may open the way for them.
            Self::Nodes | Self::Spaces => u32::MAX,
            Self::Rewriting(promise, _) => (LEAST_PATIENCE + PATIENCE_PER_PROMISE * promise) as u32,
        }
    }
}

/// Shrinks the text in `region`. It is parsed again for each turn, since cuts join and part tokens.
pub(in crate::search) async fn shrink_text(editor: &Editor<'_>, region: Range<u32>) {
    let turn = async |pass| {
        if let TextPass::Rewriting(_, rewriter) = pass {
            return rewrite(editor, &region, rewriter).await;
        }
        let outline = parse(editor, &region);
        let cutter = &Cutter::new(editor, &outline);
        if let TextPass::Nodes = pass {
            cut_nodes(cutter).await;
        } else {
            tokens::drop_spaces(cutter).await;
            tokens::dedent(cutter).await;
            tokens::close_empty_elements(cutter).await;
            tokens::shorten_bytes(cutter, &[NodeRole::Bytes]).await;
        }
        true
    };
    take_turns(editor, &PASSES, turn).await;
}

/// Returns whether it ran out of rewrites.
async fn rewrite(editor: &Editor<'_>, region: &Range<u32>, rewriter: Rewriter) -> bool {
    while let Some((file, contents)) = editor.file().zip(editor.changes().contents()) {
        let offsets = file.offset(region.start)..file.offset(region.end);
        if offsets.len() > LONGEST_TEXT {
            break;
        }
        let text = SourceText::new(&file.bytes[offsets.clone()], &contents.bytes);
        let moves = rewriter(&text).into_iter();
        let moves = moves.filter_map(|it| to_move(editor, &file, offsets.start, it));
        if editor.make_first(&Vec::from_iter(moves)).await.is_none() {
            return !editor.is_tired();
        }
    }
    true
}

/// `None` unless the text gets no longer, and the search may write what the rewrite needs.
fn to_move(editor: &Editor, file: &BestFile, base: usize, mut rewrite: Rewrite) -> Option<Move> {
    let bytes = &file.bytes[base..];
    rewrite.sort_by_key(|(range, _)| range.start);
    let are_apart = (rewrite.array_windows()).all(|[one, next]| one.0.end <= next.0.start);
    let span = rewrite.first().filter(|_| are_apart)?.0.start..rewrite.last()?.0.end;
    // What grows must take its room from what shrinks, so all between them is written anew.
    if rewrite.iter().any(|(old, new)| new.len() > old.len()) {
        let (mut joined, mut copied) = (Vec::new(), span.start);
        for (old, new) in rewrite {
            joined.extend(&bytes[std::mem::replace(&mut copied, old.end)..old.start]);
            joined.extend(new);
        }
        (joined.len() <= span.len()).then_some(())?;
        rewrite = vec![(span, joined)];
    }
    let (mut cut, mut writes) = (Vec::new(), Vec::new());
    for (old, new) in rewrite {
        let within = |at: &usize| bytes[*at..old.end].starts_with(&new);
        let start = old.clone().find(within).unwrap_or(old.start);
        let differing = (start..).zip(&new).filter(|&(at, &byte)| bytes[at] != byte);
        writes.extend(differing.map(|(at, &byte)| (file.places[base + at], byte)));
        let lost = [old.start..start, start + new.len()..old.end];
        cut.extend(lost.map(|it| file.span(&(base + it.start..base + it.end))));
    }
    let step = editor.cutting(Mask::from_ranges(cut));
    (writes.is_empty() || editor.changes().can_rewrite()).then_some(Move { writes, ..step })
}
