//! Pairs up brackets, tags and keywords. What has no partner is a token like any other.

use std::ops::Range;

use super::keywords::{self, Duty};
use super::lexer::{Token, TokenKind, closer_of};

/// What lies deeper is left flat.
const MOST_DEPTH: usize = 128;
/// How many openers a closer may show to have no partner.
const MOST_UNCLOSED: usize = 8;

pub enum Item {
    Token(Token),
    Pair {
        open: Token,
        items: Vec<Item>,
        close: Token,
    },
}

impl Item {
    pub fn range(&self) -> Range<usize> {
        match self {
            Self::Token(token) => token.range.clone(),
            Self::Pair { open, close, .. } => open.range.start..close.range.end,
        }
    }
}

#[derive(PartialEq)]
enum Partner<'a> {
    Mark(u8),
    Tag(&'a [u8]),
    Keyword(usize),
}

pub fn nest(text: &[u8], tokens: Vec<Token>) -> Vec<Item> {
    let duties = keywords::duties(text, &tokens);
    let mut items = Vec::new();
    // Each opener, with its place among the items.
    let mut open: Vec<(Partner, usize)> = Vec::new();
    for (index, token) in tokens.into_iter().enumerate() {
        let written = &text[token.range.clone()];
        let (partner, opens) = match (token.kind, duties.get(&index)) {
            (TokenKind::Mark(mark @ (b')' | b']' | b'}')), _) => (Some(Partner::Mark(mark)), false),
            (TokenKind::Mark(mark), _) => (closer_of(mark).map(Partner::Mark), true),
            (TokenKind::Tag, _) if written[1] == b'/' => {
                (Some(Partner::Tag(name(&written[2..]))), false)
            }
            (TokenKind::Tag, _) if !written.ends_with(b"/>") && !b"?!".contains(&written[1]) => {
                (Some(Partner::Tag(name(&written[1..]))), true)
            }
            (_, Some(&Duty::Opens(kind))) => (Some(Partner::Keyword(kind)), true),
            (_, Some(&Duty::Closes(kind))) => (Some(Partner::Keyword(kind)), false),
            _ => (None, false),
        };
        match partner {
            Some(partner) if opens => open.push((partner, items.len())),
            Some(partner) => {
                if let Some(depth) = opener(&open, &partner) {
                    let at = open[depth].1;
                    open.truncate(depth);
                    if depth < MOST_DEPTH {
                        let inner = items.split_off(at + 1);
                        if let Some(Item::Token(first)) = items.pop() {
                            items.push(Item::Pair {
                                open: first,
                                items: inner,
                                close: token,
                            });
                        }
                        continue;
                    }
                }
            }
            None => {}
        }
        items.push(Item::Token(token));
    }
    items
}

/// Tags outrank brackets, and brackets keywords: the lesser never closes across the greater.
fn opener(open: &[(Partner, usize)], closer: &Partner) -> Option<usize> {
    let rank = |partner: &Partner| match partner {
        Partner::Keyword(_) => 0,
        Partner::Mark(b'}') => 2,
        Partner::Mark(_) => 1,
        Partner::Tag(_) => 3,
    };
    let reach = if rank(closer) == 3 {
        MOST_DEPTH
    } else {
        MOST_UNCLOSED
    };
    let near = open.iter().enumerate().rev().take(reach);
    let mut within = near.take_while(|(_, (other, _))| rank(other) <= rank(closer));
    within
        .find(|(_, (other, _))| other == closer)
        .map(|(depth, _)| depth)
}

fn name(tag: &[u8]) -> &[u8] {
    let ends = |byte: &u8| byte.is_ascii_whitespace() || b"/>".contains(byte);
    tag.split(ends).next().unwrap_or_default()
}
