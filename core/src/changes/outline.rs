//! A tree of ranges over the changes, which tells a search what belongs together.

use std::cmp::Reverse;
use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// If a tree has more nodes than this, the smallest are dropped.
const MOST_NODES: usize = 400_000;

/// What a node is, and so what may be done to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeRole {
    /// Its children are likely to be independent, as statements, values and records are.
    List,
    /// Its children are the parts of one statement or value.
    Phrase,
    /// Its first and last child are brackets or keywords that go together.
    Group,
    /// A group whose brackets are tags.
    Element,
    /// A record or an archive's member. Its header is not one of its children.
    Record,
    /// A comma or the like, which is removed together with the list item before it.
    Separator,
    /// White space or a comment.
    Space,
    /// Any other token.
    Mark,
    /// A token that may be a name, and so must be spelt alike wherever it occurs.
    Word,
    /// Raw bytes, any of which may be removed.
    Bytes,
}

const ROLES: [NodeRole; 10] = [
    NodeRole::List,
    NodeRole::Phrase,
    NodeRole::Group,
    NodeRole::Element,
    NodeRole::Record,
    NodeRole::Separator,
    NodeRole::Space,
    NodeRole::Mark,
    NodeRole::Word,
    NodeRole::Bytes,
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    pub places: Range<u32>,
    pub role: NodeRole,
    /// The index of the first later node that is not its descendant.
    pub end: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    /// In preorder: each node comes before its descendants.
    pub(crate) nodes: Vec<Node>,
    /// Pairs of ranges. When the first is removed, the second is removed too.
    pub(crate) ties: Vec<(Range<u32>, Range<u32>)>,
    /// Whether the file is made of records, which can be removed whole even where other cuts break it.
    pub(crate) has_records: bool,
}

impl Outline {
    /// Of two equal ranges, the earlier is the parent. A range that partly overlaps another is left
    /// out.
    pub fn new(
        mut ranges: Vec<(Range<u32>, NodeRole)>,
        ties: Vec<(Range<u32>, Range<u32>)>,
        has_records: bool,
    ) -> Self {
        let mut least = 1;
        ranges.retain(|(range, _)| !range.is_empty());
        while ranges.len() > MOST_NODES {
            least *= 2;
            ranges.retain(|(range, _)| range.len() >= least);
        }
        ranges.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));
        Self {
            nodes: link(ranges.into_iter()),
            ties,
            has_records,
        }
    }

    pub(crate) fn fits(&self, places: u32) -> bool {
        let ties = self.ties.iter().flat_map(|(one, other)| [one, other]);
        let mut ranges = self.nodes.iter().map(|node| &node.places).chain(ties);
        ranges.all(|range| range.start < range.end && range.end <= places)
    }

    /// The children of `parent`, or the roots.
    pub(crate) fn children(&self, parent: Option<usize>) -> impl Iterator<Item = usize> {
        let all = parent.map_or(0..self.nodes.len(), |parent| {
            parent + 1..self.nodes[parent].end
        });
        let next = move |&child: &usize| self.nodes.get(child).map(|node| node.end);
        std::iter::successors(Some(all.start), next).take_while(move |&child| child < all.end)
    }
}

/// Finds where each node's descendants end. The ranges come in order of their starts.
fn link(ranges: impl Iterator<Item = (Range<u32>, NodeRole)>) -> Vec<Node> {
    let (mut nodes, mut open) = (Vec::<Node>::new(), Vec::<usize>::new());
    for (places, role) in ranges {
        while let Some(done) = open.pop_if(|last| nodes[*last].places.end <= places.start) {
            nodes[done].end = nodes.len();
        }
        if open
            .last()
            .is_none_or(|&parent| places.end <= nodes[parent].places.end)
        {
            open.push(nodes.len());
            nodes.push(Node {
                places,
                role,
                end: 0,
            });
        }
    }
    let count = nodes.len();
    open.into_iter().for_each(|node| nodes[node].end = count);
    nodes
}

/// `nodes` has three numbers for each: how far it starts after the one before, its length, and
/// its role in the low four bits.
#[derive(Serialize, Deserialize)]
struct StoredOutline {
    nodes: Vec<u32>,
    ties: Vec<[u32; 4]>,
    has_records: bool,
}

impl Serialize for Outline {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut last = 0;
        let numbers = |node: &Node| {
            let Range { start, end } = node.places;
            [
                start - std::mem::replace(&mut last, start),
                end - start,
                node.role as u32,
            ]
        };
        let tie =
            |(one, other): &(Range<u32>, Range<u32>)| [one.start, one.end, other.start, other.end];
        let stored = StoredOutline {
            nodes: self.nodes.iter().flat_map(numbers).collect(),
            ties: self.ties.iter().map(tie).collect(),
            has_records: self.has_records,
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredOutline {
            nodes,
            ties,
            has_records,
        } = StoredOutline::deserialize(deserializer)?;
        let mut start = 0u32;
        let node = |&[gap, length, kind]: &[u32; 3]| {
            start = start.checked_add(gap)?;
            Some((
                start..start.checked_add(length)?,
                *ROLES.get(kind as usize % 16)?,
            ))
        };
        let ranges: Option<Vec<_>> = nodes.as_chunks().0.iter().map(node).collect();
        let ranges =
            ranges.ok_or_else(|| de::Error::custom("these nodes cannot be those of any tree"))?;
        let ties = ties.into_iter().map(|[a, b, c, d]| (a..b, c..d)).collect();
        Ok(Self {
            nodes: link(ranges.into_iter()),
            ties,
            has_records,
        })
    }
}
