//! Made-up languages. Their readers are free about white space, as those of real ones are.

use super::model::{Format, Node};

/// Each with the smallest text that crashes its reader.
pub fn all() -> Vec<(Format, &'static str)> {
    vec![
        (
            worded("lists", ("(node", ")"), ("", ""), ";"),
            r#"(node(node(node"%n""~~")))"#,
        ),
        (
            worded("blocks", ("zone {", "}"), ("item", ";"), "#"),
            r#"zone{zone{zone{item"%n";item"~~";}}}"#,
        ),
        (
            worded("BEGIN and END", ("BEGIN", "END"), ("say", ";"), "--"),
            r#"BEGIN BEGIN BEGIN say"%n";say"~~";END END END"#,
        ),
        (
            worded("keywords of its own", ("push", "pop"), ("text", ""), "//"),
            r#"push push push text"%n"text"~~"pop pop pop"#,
        ),
        (indented(), "g:\n g:\n  g:\n   -%n\n   -~~"),
    ]
}

fn language(format: Format) -> Format {
    Format {
        is_text: true,
        is_canonical: false,
        ..format
    }
}

fn tokens<'a>(mut text: &'a str, comment: &str) -> Option<Vec<&'a str>> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let size = match first {
            _ if text.starts_with(comment) => text.find('\n').unwrap_or(text.len()),
            '"' => text[1..].find('"')? + 2,
            _ => text
                .find(|it: char| !it.is_ascii_alphanumeric())
                .unwrap_or(text.len())
                .max(first.len_utf8()),
        };
        tokens
            .extend((!first.is_whitespace() && !text.starts_with(comment)).then(|| &text[..size]));
        text = &text[size..];
    }
    Some(tokens)
}

type Words = (&'static str, &'static str);

/// Groups and strings that each stand between the given words, on lines that are not indented.
/// Strings and comments have stray brackets.
fn worded(name: &str, group: Words, leaf: Words, comment: &'static str) -> Format {
    fn write(nodes: &[Node], (group, leaf, comment): (Words, Words, &str)) -> String {
        let line = |node: &Node| match node {
            Node::Leaf(text) if text.len() % 3 == 0 => format!(
                "{comment} not this :) {{\n{} \"{})\"{}\n",
                leaf.0,
                text.escape_ascii(),
                leaf.1
            ),
            Node::Leaf(text) => format!("{} \"{}\"{}\n", leaf.0, text.escape_ascii(), leaf.1),
            Node::Group(inner) => format!(
                "{}\n{}{}\n",
                group.0,
                write(inner, (group, leaf, comment)),
                group.1
            ),
        };
        nodes.iter().map(line).collect()
    }
    fn read<'a>(rest: &mut &[&'a str], words: &[Vec<&'a str>; 4]) -> Option<Vec<Node>> {
        let mut nodes = Vec::new();
        while !rest.is_empty() && !rest.starts_with(&words[1]) {
            if let Some(inside) = rest.strip_prefix(&words[0][..]) {
                *rest = inside;
                nodes.push(Node::Group(read(rest, words)?));
                *rest = rest.strip_prefix(&words[1][..])?;
            } else {
                let (text, after) = rest.strip_prefix(&words[2][..])?.split_first()?;
                nodes.push(Node::Leaf(text.strip_prefix('"')?.into()));
                *rest = after.strip_prefix(&words[3][..])?;
            }
        }
        Some(nodes)
    }
    let words = [group.0, group.1, leaf.0, leaf.1].map(|words| tokens(words, comment).unwrap());
    language(Format::new(
        name,
        3,
        move |nodes| write(nodes, (group, leaf, comment)).into(),
        move |bytes| {
            let rest = &mut &tokens(str::from_utf8(bytes).ok()?, comment)?[..];
            read(rest, &words).filter(|_| rest.is_empty())
        },
    ))
}

fn indented() -> Format {
    fn write(nodes: &[Node], indent: &str) -> String {
        let lines = |node: &Node| match node {
            Node::Leaf(text) => format!("{indent}- {}\n", text.escape_ascii()),
            Node::Group(inner) => {
                format!("{indent}group:\n{}", write(inner, &format!("{indent}    ")))
            }
        };
        nodes.iter().map(lines).collect()
    }
    fn read(mut lines: &[&str]) -> Option<Vec<Node>> {
        let depth = |line: &str| line.len() - line.trim_start().len();
        let (own, mut nodes) = (depth(lines.first()?), Vec::new());
        while let Some(line) = lines.split_off_first() {
            let inner = lines.split_off(..lines.iter().take_while(|it| depth(it) > own).count())?;
            nodes.push(
                match line
                    .trim_start()
                    .strip_prefix('-')
                    .filter(|_| inner.is_empty())
                {
                    _ if depth(line) != own => return None,
                    Some(text) => Node::Leaf(text.into()),
                    None => Node::Group(
                        read(inner).filter(|_| line.ends_with(':') && line.trim().len() > 1)?,
                    ),
                },
            );
        }
        Some(nodes)
    }
    language(Format::new(
        "indentation",
        3,
        |nodes| write(nodes, "").into(),
        |bytes| read(&Vec::from_iter(str::from_utf8(bytes).ok()?.lines())),
    ))
}
