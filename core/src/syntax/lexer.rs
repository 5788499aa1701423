//! Cuts text into tokens, in a language that it has not been told.

use std::ops::Range;

use memchr::memmem;

/// How much of a text decides which comments and quotes it has.
const SAMPLE: usize = 128 << 10;
/// How far the end of a string, a tag or a block comment is looked for.
const REACH: usize = 64 << 10;
/// After this many that have no end, no more are looked for.
const MOST_UNENDED: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Space,
    Word,
    /// A string, with this many bytes at either end that are not its contents.
    Quoted(usize, usize),
    Comment(usize, usize),
    Mark(u8),
    /// From `<` to `>`.
    Tag,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub range: Range<usize>,
    pub kind: TokenKind,
}

/// A way to write a comment or a string. One that is not `usual` must prove itself.
struct Style {
    open: &'static [u8],
    /// A line feed ends a comment without being part of it.
    close: &'static [u8],
    is_comment: bool,
    is_usual: bool,
}

const fn style(
    open: &'static [u8],
    close: &'static [u8],
    is_comment: bool,
    is_usual: bool,
) -> Style {
    Style {
        open,
        close,
        is_comment,
        is_usual,
    }
}

/// The first two are all that markup has between its tags.
const STYLES: [Style; 15] = [
    style(b"<!--", b"-->", true, true),
    style(b"<![CDATA[", b"]]>", false, true),
    style(b"\"\"\"", b"\"\"\"", false, true),
    style(b"'''", b"'''", false, true),
    style(b"\"", b"\"", false, true),
    style(b"'", b"'", false, true),
    style(b"`", b"`", false, false),
    style(b"/*", b"*/", true, true),
    style(b"(*", b"*)", true, false),
    style(b"//", b"\n", true, true),
    style(b"#", b"\n", true, true),
    style(b"--", b"\n", true, false),
    style(b";", b"\n", true, false),
    style(b"%", b"\n", true, false),
    style(b"!", b"\n", true, false),
];

#[derive(Clone, Copy)]
struct Dialect {
    styles: [bool; STYLES.len()],
    has_tags: bool,
}

/// The styles are those with which the brackets match best.
pub fn tokens(text: &[u8]) -> Vec<Token> {
    let sample = &text[..text.len().min(SAMPLE)];
    let has_tags = memmem::find_iter(sample, b"</")
        .any(|at| sample.get(at + 2).is_some_and(u8::is_ascii_alphabetic));
    let is_markup = has_tags
        && sample
            .strip_prefix(b"\xef\xbb\xbf")
            .unwrap_or(sample)
            .trim_ascii_start()
            .starts_with(b"<");
    let mut dialect = Dialect {
        styles: STYLES.each_ref().map(|style| style.is_usual),
        has_tags,
    };
    if is_markup {
        dialect.styles[2..].fill(false);
        return lex(text, dialect);
    }
    let mut fewest = unmatched(&lex(sample, dialect));
    let is_used = |index: &usize| memmem::find(sample, STYLES[*index].open).is_some();
    let mut open = Vec::from_iter((0..STYLES.len()).filter(is_used));
    // The greatest gain is taken first, as a smaller one may only make up for the lack of it.
    while fewest > 0 {
        let toggled = |(nth, &index): (usize, &usize)| {
            let mut other = dialect;
            other.styles[index] ^= true;
            (unmatched(&lex(sample, other)), nth, other)
        };
        let best = open.iter().enumerate().map(toggled).min_by_key(|it| it.0);
        let Some((count, nth, other)) = best.filter(|it| it.0 < fewest) else {
            break;
        };
        (dialect, fewest) = (other, count);
        open.remove(nth);
    }
    lex(text, dialect)
}

/// The tokens within a tag.
pub fn in_tag(text: &[u8], range: Range<usize>) -> Vec<Token> {
    let styles = STYLES
        .each_ref()
        .map(|style| style.open.len() == 1 && !style.is_comment);
    let mut tokens = lex(
        &text[range.clone()],
        Dialect {
            styles,
            has_tags: false,
        },
    );
    for token in &mut tokens {
        token.range = token.range.start + range.start..token.range.end + range.start;
    }
    tokens
}

pub fn closer_of(mark: u8) -> Option<u8> {
    b"([{"
        .iter()
        .position(|&open| open == mark)
        .map(|index| b")]}"[index])
}

fn unmatched(tokens: &[Token]) -> usize {
    let (mut open, mut stray) = (Vec::new(), 0);
    for token in tokens {
        match token.kind {
            TokenKind::Mark(mark @ (b')' | b']' | b'}')) => {
                stray += usize::from(open.pop_if(|due| *due == mark).is_none())
            }
            TokenKind::Mark(mark) => open.extend(closer_of(mark)),
            _ => {}
        }
    }
    stray + open.len()
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

fn lex(text: &[u8], dialect: Dialect) -> Vec<Token> {
    let (mut tokens, mut at, mut unended) = (Vec::new(), 0, [0; STYLES.len() + 1]);
    while let Some(&byte) = text.get(at) {
        let rest = &text[at..];
        let run = |is: fn(u8) -> bool| rest.iter().take_while(|&&byte| is(byte)).count();
        let (size, kind) = if is_letter(byte) {
            (run(is_letter), TokenKind::Word)
        } else if byte.is_ascii_whitespace() {
            // The end of a line and the indentation of the next belong to different statements.
            let space = &rest[..run(|byte| byte.is_ascii_whitespace())];
            (
                space
                    .iter()
                    .rposition(|&byte| byte == b'\n')
                    .map_or(space.len(), |last| last + 1),
                TokenKind::Space,
            )
        } else {
            let before = at.checked_sub(1).map_or(b' ', |before| text[before]);
            let mut attempt = |slot: usize, find: &dyn Fn() -> Option<(usize, TokenKind)>| {
                let found = (unended[slot] < MOST_UNENDED).then(find).flatten();
                unended[slot] +=
                    usize::from(found.is_none() && !rest.iter().take(256).any(|&it| it == b'\n'));
                found
            };
            let mut styles = STYLES.iter().enumerate().filter(|&(index, style)| {
                style.open[0] == byte
                    && dialect.styles[index]
                    && rest.starts_with(style.open)
                    && may_follow(style, before)
            });
            let styled =
                styles.find_map(|(index, style)| attempt(index, &|| enclosed(rest, style)));
            let tag = || {
                (dialect.has_tags && byte == b'<')
                    .then(|| attempt(STYLES.len(), &|| tag(rest)))
                    .flatten()
            };
            styled.or_else(tag).unwrap_or((1, TokenKind::Mark(byte)))
        };
        tokens.push(Token {
            range: at..at + size,
            kind,
        });
        at += size;
    }
    tokens
}

/// An apostrophe within a word, and the slashes of a URL, start nothing.
fn may_follow(style: &Style, before: u8) -> bool {
    match style.open {
        b"'" => !is_letter(before),
        b"//" => before != b':',
        b"#" => before.is_ascii_whitespace(),
        _ => true,
    }
}

fn enclosed(text: &[u8], style: &Style) -> Option<(usize, TokenKind)> {
    let (open, close) = (style.open.len(), style.close.len());
    let rest = &text[open..text.len().min(open + REACH)];
    if style.close == b"\n" {
        let line = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
        return Some((
            open + line.trim_ascii_end().len(),
            TokenKind::Comment(open, 0),
        ));
    }
    let size = match style.close {
        &[quote] => {
            let mut is_escaped = false;
            let ends = |&byte: &u8| {
                !std::mem::replace(&mut is_escaped, false) && {
                    is_escaped = byte == b'\\';
                    byte == quote || byte == b'\n'
                }
            };
            rest.iter()
                .position(ends)
                .filter(|&end| rest[end] == quote)?
        }
        close => memmem::find(rest, close)?,
    };
    let kind = if style.is_comment {
        TokenKind::Comment
    } else {
        TokenKind::Quoted
    };
    Some((open + size + close, kind(open, close)))
}

fn tag(text: &[u8]) -> Option<(usize, TokenKind)> {
    text.get(1)
        .filter(|&&next| is_letter(next) || b"/?!".contains(&next))?;
    let mut quote = None;
    for (at, &byte) in text.iter().enumerate().take(REACH).skip(1) {
        match (quote, byte) {
            (None, b'>') => return Some((at + 1, TokenKind::Tag)),
            (None, b'<') => return None,
            (None, b'"' | b'\'') if text[at - 1] == b'=' => quote = Some(byte),
            _ => drop(quote.take_if(|quote| *quote == byte)),
        }
    }
    None
}
