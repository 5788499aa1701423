//! What is left of the tree, and the ways to try a cut.

use std::cell::RefCell;
use std::ops::Range;

use crate::Mask;
use crate::changes::{Node, NodeRole, Outline};
use crate::search::seedless::{Editor, Move};

/// A pass ends after this many misses in a row, since the tree may be wrong or all be needed.
const PATIENCE: u32 = 300;

pub(super) struct Cutter<'a> {
    editor: &'a Editor<'a>,
    pub outline: &'a Outline,
    /// The places of the best mask, less those that have been turned into spaces.
    kept: RefCell<Mask>,
    leaves_spaces: bool,
}

impl<'a> Cutter<'a> {
    pub fn new(editor: &'a Editor<'a>, outline: &'a Outline) -> Self {
        Self {
            editor,
            outline,
            kept: editor.kept().into(),
            leaves_spaces: false,
        }
    }

    /// It writes spaces over what it would cut.
    pub fn leaving_spaces(self) -> Self {
        Self {
            leaves_spaces: true,
            ..self
        }
    }

    pub fn node(&self, index: usize) -> &'a Node {
        &self.outline.nodes[index]
    }

    pub fn size(&self) -> u32 {
        self.kept.borrow().len()
    }

    /// What is left of these places.
    pub fn left_of(&self, places: Range<u32>) -> Mask {
        Mask::from(places).intersection(&self.kept.borrow())
    }

    pub fn is_alive(&self, index: usize) -> bool {
        Mask::from(self.node(index).places.clone()).meets(&self.kept.borrow())
    }

    pub fn children(&self, parent: usize) -> Vec<usize> {
        let children = self.outline.children(Some(parent));
        children.filter(|&child| self.is_alive(child)).collect()
    }

    /// The first node from `index` on that is alive. Those within a dead one are passed over.
    pub fn next_alive(&self, mut index: usize) -> Option<usize> {
        while index < self.outline.nodes.len() && !self.is_alive(index) {
            index = self.node(index).end;
        }
        (index < self.outline.nodes.len() && !self.is_tired()).then_some(index)
    }

    /// The living nodes with one of these roles, in file order.
    pub fn alive(&self, roles: &[NodeRole]) -> Vec<usize> {
        let all = std::iter::successors(self.next_alive(0), |&index| self.next_alive(index + 1));
        all.filter(|&index| roles.contains(&self.node(index).role))
            .collect()
    }

    /// The space that a node starts with.
    pub fn indentation(&self, mut index: usize) -> Option<Range<u32>> {
        while matches!(self.node(index).role, NodeRole::Phrase | NodeRole::List) {
            index = self
                .outline
                .children(Some(index))
                .find(|&child| self.is_alive(child))?;
        }
        (self.node(index).role == NodeRole::Space).then(|| self.node(index).places.clone())
    }

    pub fn begin_pass(&self) {
        self.editor.begin_pass(PATIENCE);
    }

    pub fn is_tired(&self) -> bool {
        self.editor.is_tired()
    }

    /// Makes the first of `cuts` that the crash can do without, and says which it was.
    pub async fn cut_first(&self, cuts: &[Mask]) -> Option<usize> {
        for (index, cut) in cuts.iter().enumerate() {
            if self.cut(cut, &cuts[index + 1..]).await {
                return Some(index);
            }
        }
        None
    }

    /// Cuts all of `count` things that can go: all at once, or else each half in the same way.
    /// The later half is first, since what is declared early can go only after its uses.
    pub async fn halve(&self, count: usize, cut_of: impl Fn(Range<usize>) -> Mask) {
        self.halve_within(u32::MAX, count, cut_of).await;
    }

    /// The same, but it gives up after `patience` misses in a row.
    pub async fn halve_within(
        &self,
        patience: u32,
        count: usize,
        cut_of: impl Fn(Range<usize>) -> Mask,
    ) {
        let mut misses = 0;
        let mut due = Vec::from_iter((count > 0).then_some(0..count));
        while let Some(run) = due.pop().filter(|_| misses < patience && !self.is_tired()) {
            let (middle, before) = (run.start.midpoint(run.end), due.len());
            if run.len() > 1 {
                due.extend([run.start..middle, middle..run.end]);
            }
            let later: Vec<_> = due
                .iter()
                .rev()
                .take(self.spare_jobs())
                .cloned()
                .map(&cut_of)
                .collect();
            misses += 1;
            if self.cut(&cut_of(run), &later).await {
                misses = 0;
                due.truncate(before);
            }
        }
    }

    /// `later` are the cuts that will be wanted if this one misses.
    async fn cut(&self, cut: &Mask, later: &[Mask]) -> bool {
        let Some((step, rest)) = self.step(cut).filter(|_| !self.is_tired()) else {
            return false;
        };
        let later = later.iter().take(self.spare_jobs());
        let later = Vec::from_iter(later.filter_map(|cut| Some(self.step(cut)?.0)));
        let hits = self.editor.make(&step, later.iter()).await;
        if hits {
            self.kept.replace(rest.intersection(&self.editor.kept()));
            self.begin_pass();
        }
        hits
    }

    fn spare_jobs(&self) -> usize {
        self.editor.lab.runs().spare_jobs()
    }

    /// The move for `cut` and for what is tied to it, and the places that it leaves. `None` if it
    /// would cut nothing.
    fn step(&self, cut: &Mask) -> Option<(Move, Mask)> {
        let kept = self.kept.borrow();
        let mut rest = kept.without(cut);
        if rest == *kept {
            return None;
        }
        loop {
            let is_left = |range: &Range<u32>| Mask::from(range.clone()).meets(&rest);
            let ties = self.outline.ties.iter();
            let loose = ties.filter(|(holder, tied)| !is_left(holder) && is_left(tied));
            let loose = Mask::from_ranges(loose.map(|(_, tied)| tied.clone()));
            if loose.is_empty() {
                break;
            }
            rest = rest.without(&loose);
        }
        let step = match self.leaves_spaces {
            true => Move {
                writes: kept.without(&rest).iter().map(|it| (it, b' ')).collect(),
                ..Move::default()
            },
            false => self.editor.cutting(kept.without(&rest)),
        };
        Some((step, rest))
    }
}
