//! Text with its tree, from which the passes that rewrite it take their choices.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use crate::changes::{NodeRole, Outline};
use crate::syntax;

/// The most neighbouring parts of a phrase that are taken for one value.
const LONGEST_VALUE: usize = 7;

/// Ranges of the text, each with what takes its place. They do not overlap.
pub(super) type Rewrite = Vec<(Range<usize>, Vec<u8>)>;
pub(super) struct SourceText<'a> {
    pub bytes: &'a [u8],
    /// Its ranges are offsets in `bytes`.
    pub tree: Outline,
    /// Where each word stands.
    pub words: BTreeMap<&'a [u8], Vec<Range<usize>>>,
    pub crash_file: &'a [u8],
}

pub(super) fn is_name(word: &[u8]) -> bool {
    !word[0].is_ascii_digit()
}

pub(super) fn replaced(ranges: &[Range<usize>], new: &[u8]) -> Rewrite {
    ranges.iter().map(|it| (it.clone(), new.into())).collect()
}

/// The rewrites that gain most come first.
pub(super) fn by_gain(mut rewrites: Vec<Rewrite>) -> Vec<Rewrite> {
    let gain = |(old, new): &(Range<usize>, Vec<u8>)| old.len() as isize - new.len() as isize;
    rewrites.sort_by_cached_key(|it| Reverse(it.iter().map(gain).sum::<isize>()));
    rewrites
}

impl<'a> SourceText<'a> {
    pub fn new(bytes: &'a [u8], crash_file: &'a [u8]) -> Self {
        let (nodes, mut words) = (syntax::tree(bytes), BTreeMap::<_, Vec<_>>::new());
        for (range, _) in nodes.iter().filter(|(_, role)| *role == NodeRole::Word) {
            (words.entry(&bytes[range.clone()]).or_default()).push(range.clone());
        }
        let nodes = nodes.into_iter();
        let nodes = nodes.map(|(it, role)| (it.start as u32..it.end as u32, role));
        Self {
            bytes,
            tree: Outline::new(nodes.collect(), Vec::new(), false),
            words,
            crash_file,
        }
    }

    pub fn range(&self, node: usize) -> Range<usize> {
        let places = &self.tree.nodes[node].places;
        places.start as usize..places.end as usize
    }

    pub fn with_role(&self, roles: &[NodeRole]) -> Vec<usize> {
        let has_role = |&node: &usize| roles.contains(&self.tree.nodes[node].role);
        (0..self.tree.nodes.len()).filter(has_role).collect()
    }

    /// The tokens but for spaces. A string or a tag is one.
    pub fn tokens(&self) -> Vec<Range<usize>> {
        let tokens = self.with_role(&[NodeRole::Word, NodeRole::Mark, NodeRole::Separator]);
        let mut tokens = Vec::from_iter(tokens.into_iter().map(|node| self.range(node)));
        tokens.dedup_by(|inner, outer| inner.start < outer.end);
        tokens
    }

    /// The groups and strings, and the runs of a phrase's parts that start and end with one or a word.
    pub fn values(&self) -> Vec<Range<usize>> {
        let is_value = |node: usize| match self.tree.nodes[node].role {
            NodeRole::Mark => self.range(node).len() > 1,
            role => matches!(role, NodeRole::Word | NodeRole::Group | NodeRole::Element),
        };
        let mut values = Vec::from_iter((0..self.tree.nodes.len()).filter(|&it| is_value(it)));
        values.retain(|&it| self.tree.nodes[it].role != NodeRole::Word);
        let mut values = Vec::from_iter(values.into_iter().map(|it| self.range(it)));
        for phrase in self.with_role(&[NodeRole::Phrase]) {
            let parts = Vec::from_iter(self.tree.children(Some(phrase)));
            for (index, &first) in parts.iter().enumerate().filter(|(_, it)| is_value(**it)) {
                let lasts = parts[index + 1..].iter().take(LONGEST_VALUE - 1);
                let lasts = lasts.filter(|&&it| is_value(it));
                values.extend(lasts.map(|&last| self.range(first).start..self.range(last).end));
            }
        }
        values
    }
}
