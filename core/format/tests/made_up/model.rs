//! What a made-up format holds, and the crash that is planted in its reader.

/// The crash needs these in two leaves of one innermost group.
pub const MARKS: [&[u8]; 2] = [b"%n", b"~~"];

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Leaf(Vec<u8>),
    Group(Vec<Node>),
}

type Writer = Box<dyn Fn(&[Node]) -> Vec<u8>>;
type Reader = Box<dyn Fn(&[u8]) -> Option<Vec<Node>>>;

pub struct Format {
    pub name: String,
    /// How many groups lie around the leaves that matter.
    pub depth: usize,
    /// The size of every leaf, if they have one.
    pub leaf_size: Option<usize>,
    pub is_text: bool,
    pub write: Writer,
    /// It may be lax, since a file counts only if writing what was read gives it back.
    pub read: Reader,
    /// Whether that is so. It is not where the same contents can be packed in several ways.
    pub is_canonical: bool,
}

pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }
}

impl Format {
    pub fn new(
        name: &str,
        depth: usize,
        write: impl Fn(&[Node]) -> Vec<u8> + 'static,
        read: impl Fn(&[u8]) -> Option<Vec<Node>> + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            depth,
            leaf_size: None,
            is_text: false,
            write: Box::new(write),
            read: Box::new(read),
            is_canonical: true,
        }
    }

    pub fn parse(&self, bytes: &[u8]) -> Option<Vec<Node>> {
        (self.read)(bytes).filter(|nodes| !self.is_canonical || (self.write)(nodes) == bytes)
    }

    pub fn crashes(&self, nodes: &[Node]) -> bool {
        crashes(nodes, self.depth)
    }

    fn byte(&self, dice: &mut Dice, is_text: bool) -> u8 {
        let byte = if is_text {
            b"etaoin shrdlu cmfw"[dice.below(18)]
        } else {
            dice.below(256) as u8
        };
        if b"%~".contains(&byte) { b'x' } else { byte }
    }

    fn leaf(&self, dice: &mut Dice) -> Node {
        let longest = if dice.below(4) == 0 { 150 } else { 40 };
        let size = self.leaf_size.unwrap_or_else(|| 6 + dice.below(longest));
        let is_text = self.is_text || dice.below(2) == 0;
        Node::Leaf((0..size).map(|_| self.byte(dice, is_text)).collect())
    }

    /// Contents that are harmless.
    pub fn sample(&self, dice: &mut Dice) -> Vec<Node> {
        self.group(dice, self.depth)
    }

    fn group(&self, dice: &mut Dice, depth: usize) -> Vec<Node> {
        let count = if self.depth == 0 {
            20 + dice.below(20)
        } else {
            3 + dice.below(4)
        };
        let sure = dice.below(count);
        let node = |index| match depth > 0 && (index == sure || dice.below(3) == 0) {
            true => Node::Group(self.group(dice, depth - 1)),
            false => self.leaf(dice),
        };
        (0..count).map(node).collect()
    }

    /// Changes bytes all over, and with `resizes`, inserts and deletes bytes and leaves.
    pub fn fuzz(&self, nodes: &mut Vec<Node>, dice: &mut Dice, resizes: bool) {
        for node in nodes.iter_mut() {
            match node {
                Node::Group(inner) => self.fuzz(inner, dice, resizes),
                Node::Leaf(bytes) => {
                    for _ in 0..dice.below(4) {
                        let at = dice.below(bytes.len());
                        match dice.below(if resizes && self.leaf_size.is_none() {
                            6
                        } else {
                            1
                        }) {
                            4 => bytes.insert(at, self.byte(dice, true)),
                            5 if bytes.len() > 6 => drop(bytes.remove(at)),
                            _ => bytes[at] = self.byte(dice, self.is_text),
                        }
                    }
                }
            }
        }
        if resizes && dice.below(if self.depth == 0 { 1 } else { 3 }) == 0 {
            nodes.insert(dice.below(nodes.len()), self.leaf(dice));
        }
    }

    /// The smallest contents that crash.
    pub fn best(&self) -> Vec<Node> {
        let leaf = |mark: &[u8]| {
            let mut bytes = mark.to_vec();
            bytes.resize(self.leaf_size.unwrap_or(mark.len()), 0);
            Node::Leaf(bytes)
        };
        (0..self.depth).fold(MARKS.map(leaf).into(), |inner, _| vec![Node::Group(inner)])
    }
}

/// Writes the marks into the first and the last leaf of an innermost group.
pub fn plant(nodes: &mut [Node], dice: &mut Dice) {
    let groups = nodes
        .iter()
        .filter(|node| matches!(node, Node::Group(_)))
        .count();
    let chosen = (groups > 0).then(|| dice.below(groups));
    let mut inner = nodes
        .iter_mut()
        .filter(|node| matches!(node, Node::Group(_)));
    if let Some(Node::Group(inner)) = chosen.and_then(|chosen| inner.nth(chosen)) {
        return plant(inner, dice);
    }
    for (index, mark) in [nodes.len() / 4, nodes.len() - 1 - nodes.len() / 4]
        .into_iter()
        .zip(MARKS)
    {
        if let Node::Leaf(bytes) = &mut nodes[index] {
            bytes[2..4].copy_from_slice(mark);
        }
    }
}

fn crashes(nodes: &[Node], depth: usize) -> bool {
    let has = |node: &Node, mark: &[u8]| matches!(node, Node::Leaf(bytes) if bytes.windows(2).any(|it| it == mark));
    match depth {
        0 => (0..nodes.len()).any(|at| {
            has(&nodes[at], MARKS[0]) && nodes[at + 1..].iter().any(|it| has(it, MARKS[1]))
        }),
        _ => nodes
            .iter()
            .any(|node| matches!(node, Node::Group(inner) if crashes(inner, depth - 1))),
    }
}

pub fn leaves(nodes: &[Node]) -> Vec<&[u8]> {
    fn of(node: &Node) -> Vec<&[u8]> {
        match node {
            Node::Leaf(bytes) => vec![bytes],
            Node::Group(inner) => leaves(inner),
        }
    }
    nodes.iter().flat_map(of).collect()
}
