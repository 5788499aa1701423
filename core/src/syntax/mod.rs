//! Gives text a tree, with no grammar: from brackets, quotes, comments, tags, separators,
//! indentation and pairs of keywords. Any bytes have one, so a malformed file does too.

mod keywords;
mod lexer;
mod nest;

use std::ops::Range;

use crate::changes::NodeRole;
use lexer::{Token, TokenKind};
use nest::Item;

/// Indentation that goes deeper is not followed.
const MOST_INDENTS: usize = 64;

/// Each range with its role. One comes before those that it holds.
pub fn tree(text: &[u8]) -> Vec<(Range<usize>, NodeRole)> {
    let mut builder = TreeBuilder {
        text,
        nodes: Vec::new(),
    };
    builder.statements(&nest::nest(text, lexer::tokens(text)));
    builder.nodes
}

struct TreeBuilder<'a> {
    text: &'a [u8],
    nodes: Vec<(Range<usize>, NodeRole)>,
}

fn span(items: &[Item]) -> Range<usize> {
    items[0].range().start..items[items.len() - 1].range().end
}

fn kind(item: &Item) -> Option<TokenKind> {
    match item {
        Item::Token(token) => Some(token.kind),
        Item::Pair { .. } => None,
    }
}

fn is_comma(item: &Item) -> bool {
    kind(item) == Some(TokenKind::Mark(b','))
}

fn is_blank(item: &Item) -> bool {
    matches!(kind(item), Some(TokenKind::Space | TokenKind::Comment(..)))
}

impl TreeBuilder<'_> {
    fn ends_line(&self, item: &Item) -> bool {
        kind(item) == Some(TokenKind::Space) && self.text[item.range().end - 1] == b'\n'
    }

    /// Whether these are values with commas between them, however they are spread over lines.
    fn is_comma_list(&self, items: &[Item]) -> bool {
        let (mut breaks, mut at_commas, mut last, mut is_broken) = (0, 0, None, false);
        for item in items {
            is_broken |= self.ends_line(item);
            if kind(item) == Some(TokenKind::Mark(b';')) {
                return false;
            } else if !is_blank(item) {
                if let Some(last) = last.replace(item).filter(|_| is_broken) {
                    breaks += 1;
                    at_commas += usize::from(is_comma(last) || is_comma(item));
                }
                is_broken = false;
            }
        }
        items.iter().any(is_comma) && 2 * at_commas >= breaks
    }

    /// A statement ends with a semicolon, a block, an element or its line.
    fn split<'i>(&self, items: &'i [Item]) -> Vec<&'i [Item]> {
        let (mut statements, mut start) = (Vec::new(), 0);
        for (index, item) in items.iter().enumerate() {
            let next = items[index + 1..]
                .iter()
                .take(4)
                .find(|next| !is_blank(next));
            let next_starts = |marks: &[u8]| {
                next.is_some_and(|next| marks.contains(&self.text[next.range().start]))
            };
            let is_tag = |item: &Item| matches!(item, Item::Token(tag) | Item::Pair { open: tag, .. } if tag.kind == TokenKind::Tag);
            let ends = match item {
                _ if self.ends_line(item) => {
                    !next_starts(b"{") || index == start || is_closed(&items[start..index])
                }
                _ if items
                    .get(index + 1)
                    .is_some_and(|next| self.ends_line(next)) =>
                {
                    false
                }
                Item::Pair { open, .. } if open.kind == TokenKind::Mark(b'{') => {
                    !next_starts(b";,.:=)")
                }
                Item::Token(Token {
                    kind: TokenKind::Mark(b';'),
                    ..
                }) => true,
                _ => {
                    is_tag(item)
                        || kind(item) != Some(TokenKind::Space)
                            && items.get(index + 1).is_some_and(is_tag)
                }
            };
            if ends || index + 1 == items.len() {
                statements.push(&items[std::mem::replace(&mut start, index + 1)..=index]);
            }
        }
        statements
    }

    /// How far a statement is indented, if it starts a line.
    fn indentation(&self, statement: &[Item]) -> Option<usize> {
        let first = statement[0].range();
        let starts_line = first.start == 0 || self.text[first.start - 1] == b'\n';
        let width = if kind(&statement[0]) == Some(TokenKind::Space) {
            first.len()
        } else {
            0
        };
        (starts_line && !self.ends_line(&statement[0])).then_some(width)
    }

    fn statements(&mut self, items: &[Item]) {
        if items.is_empty() {
        } else if self.is_comma_list(items) {
            self.phrase(items);
        } else {
            self.indented(&self.split(items), 0);
        }
    }

    /// A statement holds those after it that are indented further.
    fn indented(&mut self, mut statements: &[&[Item]], depth: usize) {
        let span_of = |all: &[&[Item]]| span(all[0]).start..span(all[all.len() - 1]).end;
        self.nodes.push((span_of(statements), NodeRole::List));
        while let [first, rest @ ..] = statements {
            let own = self.indentation(first).filter(|_| depth < MOST_INDENTS);
            let is_deeper = |other: &&[Item]| {
                own.is_some_and(|own| self.indentation(other).is_none_or(|other| other > own))
            };
            let starts_body = rest
                .first()
                .is_some_and(|next| self.indentation(next) > own && is_deeper(next));
            let count = if starts_body {
                rest.iter().take_while(|it| is_deeper(it)).count()
            } else {
                0
            };
            if count > 0 {
                self.nodes
                    .push((span_of(&statements[..=count]), NodeRole::Phrase));
            }
            self.phrase(first);
            if count > 0 {
                self.indented(&rest[..count], depth + 1);
            }
            statements = &rest[count..];
        }
    }

    fn phrase(&mut self, items: &[Item]) {
        if !items.iter().any(is_comma) {
            return self.tokens(items);
        }
        // What ends a statement is not part of its last value.
        let is_ending = |item: &&Item| is_blank(item) || kind(item) == Some(TokenKind::Mark(b';'));
        let (values, ending) =
            items.split_at(items.len() - items.iter().rev().take_while(is_ending).count());
        self.nodes.push((span(items), NodeRole::Phrase));
        self.nodes.push((span(values), NodeRole::List));
        for value in values.split_inclusive(is_comma) {
            let (value, comma) =
                value.split_at(value.len() - usize::from(is_comma(&value[value.len() - 1])));
            self.tokens(value);
            self.nodes.extend(
                comma
                    .iter()
                    .map(|comma| (comma.range(), NodeRole::Separator)),
            );
        }
        ending.iter().for_each(|item| self.item(item));
    }

    fn tokens(&mut self, items: &[Item]) {
        if items.len() > 1 {
            self.nodes.push((span(items), NodeRole::Phrase));
        }
        items.iter().for_each(|item| self.item(item));
    }

    fn item(&mut self, item: &Item) {
        match item {
            Item::Token(token) => self.token(token),
            Item::Pair { open, items, close } => {
                let role = if open.kind == TokenKind::Tag {
                    NodeRole::Element
                } else {
                    NodeRole::Group
                };
                self.nodes.push((item.range(), role));
                self.token(open);
                self.statements(items);
                self.token(close);
            }
        }
    }

    fn token(&mut self, Token { range, kind }: &Token) {
        let role = match *kind {
            TokenKind::Space => NodeRole::Space,
            TokenKind::Word => NodeRole::Word,
            TokenKind::Mark(_) => NodeRole::Mark,
            TokenKind::Tag => return self.tag(range.clone()),
            TokenKind::Quoted(open, close) | TokenKind::Comment(open, close) => {
                let inner = range.start + open..range.end - close;
                let is_word = self.text[inner.clone()]
                    .iter()
                    .all(|&byte| byte.is_ascii_alphanumeric());
                let role = if matches!(kind, TokenKind::Comment(..)) {
                    NodeRole::Space
                } else {
                    NodeRole::Mark
                };
                self.nodes.push((range.clone(), role));
                let inner = (!inner.is_empty()).then_some((
                    inner,
                    if is_word {
                        NodeRole::Word
                    } else {
                        NodeRole::Bytes
                    },
                ));
                return self.nodes.extend(inner);
            }
        };
        self.nodes.push((range.clone(), role));
    }

    /// A tag's attributes are a list. Each starts with the space before it.
    fn tag(&mut self, range: Range<usize>) {
        self.nodes.push((range.clone(), NodeRole::Mark));
        let end = range.end
            - if self.text[range.end - 2] == b'/' && range.len() > 3 {
                2
            } else {
                1
            };
        let items: Vec<_> = lexer::in_tag(self.text, range.start + 1..end)
            .into_iter()
            .map(Item::Token)
            .collect();
        let is_space = |item: &Item| kind(item) == Some(TokenKind::Space);
        let (name, attributes) =
            items.split_at(items.iter().position(is_space).unwrap_or(items.len()));
        name.iter()
            .filter(|item| kind(item) == Some(TokenKind::Word))
            .for_each(|word| self.item(word));
        if !attributes.is_empty() {
            self.nodes.push((span(attributes), NodeRole::List));
            attributes
                .chunk_by(|one, next| is_space(one) || !is_space(next))
                .for_each(|it| self.tokens(it));
        }
    }
}

/// Whether a block on the next line would be a statement of its own.
fn is_closed(statement: &[Item]) -> bool {
    statement
        .iter()
        .rfind(|item| !is_blank(item))
        .is_none_or(|last| match last {
            Item::Token(token) => token.kind == TokenKind::Mark(b';'),
            Item::Pair { open, .. } => open.kind == TokenKind::Mark(b'{'),
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_role(text: &str, role: NodeRole) -> Vec<&str> {
        let nodes = tree(text.as_bytes())
            .into_iter()
            .filter(|node| node.1 == role);
        nodes.map(|(range, _)| &text[range]).collect()
    }

    #[test]
    fn brackets_in_strings_and_comments_and_stray_ones_do_not_pair() {
        let text = "f(\"a)\", /* ] */ b) { x[1]; ) // {\n}";
        assert_eq!(
            with_role(text, NodeRole::Group),
            ["(\"a)\", /* ] */ b)", "{ x[1]; ) // {\n}", "[1]"]
        );
        assert_eq!(with_role("(a ; b)\n c)", NodeRole::Group), ["(a ; b)\n c)"]);
        assert_eq!(with_role("g(7 // 2)", NodeRole::Group), ["(7 // 2)"]);
    }

    #[test]
    fn tags_and_keywords_pair() {
        let page = "<a x='>'><br><b>it's (</b></a>";
        assert_eq!(with_role(page, NodeRole::Element), [page, "<b>it's (</b>"]);
        assert_eq!(
            with_role("BEGIN a BEGIN b END END", NodeRole::Group)[1],
            "BEGIN b END"
        );
        let own = "OPEN a\nOPEN b\nSHUT\nOPEN c\nSHUT\nSHUT\n";
        assert_eq!(
            with_role(own, NodeRole::Group)[1..],
            ["OPEN b\nSHUT", "OPEN c\nSHUT"]
        );
    }

    #[test]
    fn a_line_holds_those_that_are_indented_further() {
        let phrases = with_role("a:\n  b:\n    c\n  d\ne\n", NodeRole::Phrase);
        assert!(phrases.contains(&"a:\n  b:\n    c\n  d\n") && phrases.contains(&"  b:\n    c\n"));
    }
}
