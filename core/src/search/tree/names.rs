//! Rewrites of names: a definition goes with its uses, or takes their place.

use std::ops::Range;

use super::source_text::{Rewrite, SourceText, by_gain, is_name, replaced};
use crate::Mask;
use crate::changes::NodeRole;

/// The most copies of a call that are put in the place of what makes it again and again.
const MOST_COPIES: usize = 4;

/// The item that defines a name, where the name stands in it, and where it stands outside it.
type Definition = (Range<usize>, Range<usize>, Vec<Range<usize>>);

impl<'a> SourceText<'a> {
    /// The statements or other items of lists that hold `range`, the innermost first.
    fn items_around(&self, range: &Range<usize>) -> Vec<Range<usize>> {
        let holds = |it: &Range<usize>| it.start <= range.start && range.end <= it.end;
        let lists = self.with_role(&[NodeRole::List]).into_iter().rev();
        let lists = lists.filter(|&list| holds(&self.range(list)));
        let items = lists.flat_map(|list| self.tree.children(Some(list)));
        let mut items = Vec::from_iter(items.map(|it| self.range(it)).filter(holds));
        items.dedup();
        items
    }

    /// The group that starts at `offset`.
    fn group_at(&self, offset: usize) -> Option<Range<usize>> {
        let groups = self.with_role(&[NodeRole::Group]).into_iter();
        groups
            .map(|it| self.range(it))
            .find(|it| it.start == offset)
    }

    /// A use of a name, as far as it may reach: alone, with its arguments, and with its owners.
    fn use_of(&self, name: &Range<usize>, reach: usize) -> Range<usize> {
        let arguments = self.group_at(name.end).filter(|_| reach & 1 == 1);
        let is_path = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._".contains(byte);
        let owners = self.bytes[..name.start].iter().rev().take_while(is_path);
        let owners = if reach & 2 == 2 { owners.count() } else { 0 };
        name.start - owners..arguments.map_or(name.end, |it| it.end)
    }

    /// Each way to take one place of a name for its definition.
    pub fn definitions(&self) -> Vec<Definition> {
        let mut all = Vec::new();
        let names = self.words.iter().filter(|(word, _)| is_name(word));
        for places in names.map(|it| it.1).filter(|it| it.len() > 1) {
            for name in places.iter().take(2) {
                let mut items = self.items_around(name).into_iter();
                let Some(item) = items.find(|it| it.len() > name.len() + 1) else {
                    continue;
                };
                let uses = places.iter().filter(|it| !item.contains(&it.start));
                let uses = Vec::from_iter(uses.cloned());
                all.extend((!uses.is_empty()).then(|| (item, name.clone(), uses)));
            }
        }
        all
    }

    /// What the `name` that `item` defines may stand for: what follows its mark, as in `a = 1`, or
    /// the body in the last brackets, or that less its first word, as in `{return 1}`.
    fn meanings(&self, item: &Range<usize>, name: &Range<usize>) -> Vec<&'a [u8]> {
        let trimmed = |range: Range<usize>| {
            let bytes: &'a [u8] = self.bytes[range].trim_ascii();
            bytes.strip_suffix(b";").unwrap_or(bytes)
        };
        let groups = self
            .with_role(&[NodeRole::Group, NodeRole::Element])
            .into_iter();
        let groups = groups.filter(|&it| item.contains(&self.range(it).start));
        let last = groups.max_by_key(|&it| self.range(it).end);
        let body = last.and_then(|it| self.tree.children(Some(it)).nth(1));
        let body = body.map(|it| trimmed(self.range(it))).unwrap_or_default();
        let word = body.iter().take_while(|it| it.is_ascii_alphabetic());
        let rest = trimmed(self.use_of(name, 1).end.min(item.end)..item.end);
        let value = rest.strip_prefix(b"=").or(rest.strip_prefix(b":"));
        let mut all = vec![value.unwrap_or(rest), body, &body[word.count()..]];
        all.iter_mut().for_each(|it| *it = it.trim_ascii());
        all.dedup();
        all.retain(|it| !it.is_empty());
        all
    }
}

/// Deletes a definition with every item that uses it, or with a constant in the place of each use.
pub(super) fn delete_with_uses(text: &SourceText) -> Vec<Rewrite> {
    let mut all = Vec::new();
    for (item, _, uses) in text.definitions() {
        let deleted = (item.clone(), Vec::new());
        let around = Vec::from_iter(uses.iter().map(|it| text.items_around(it)));
        for depth in 0..3 {
            let users = around.iter().filter_map(|it| it.get(depth).or(it.last()));
            let users = users
                .chain([&item])
                .map(|it| it.start as u32..it.end as u32);
            let cut = Mask::from_ranges(users);
            let cut = cut.ranges().map(|it| it.start as usize..it.end as usize);
            all.push(replaced(&Vec::from_iter(cut), b""));
        }
        for reach in 0..2 {
            let uses = Vec::from_iter(uses.iter().map(|it| text.use_of(it, reach)));
            all.push([replaced(&uses, b"0"), vec![deleted.clone()]].concat());
        }
    }
    by_gain(all)
}

/// Puts a value or a body in the place of its name or its call, and deletes the definition.
pub(super) fn inline_definitions(text: &SourceText) -> Vec<Rewrite> {
    let mut all = Vec::new();
    for (item, name, uses) in text.definitions() {
        let meanings = text.meanings(&item, &name);
        let enclosed = (meanings.iter().take(1)).map(|it| [b"(", *it, b")"].concat());
        let meanings = meanings.iter().map(|it| it.to_vec()).chain(enclosed);
        for (meaning, reach) in meanings.flat_map(|it| (0..4).map(move |n| (it.clone(), n))) {
            let uses = Vec::from_iter(uses.iter().map(|it| text.use_of(it, reach)));
            all.push([replaced(&uses, &meaning), vec![(item.clone(), Vec::new())]].concat());
        }
    }
    by_gain(all)
}

/// Spells each word with one letter, the same wherever it stands.
pub(super) fn shorten_words(text: &SourceText) -> Vec<Rewrite> {
    let is_free = |letter: &u8| !text.words.contains_key(&[*letter][..]);
    let mut all = Vec::new();
    for (word, places) in text.words.iter().filter(|(word, _)| word.len() > 1) {
        let own = word.iter().copied().filter(u8::is_ascii_alphabetic);
        let mut letters = vec![
            own.chain(b'a'..=b'z')
                .find(is_free)
                .filter(|_| is_name(word)),
        ];
        letters.push(Some(word[0]));
        letters.dedup();
        all.extend(
            letters
                .into_iter()
                .flatten()
                .map(|it| replaced(places, &[it])),
        );
    }
    by_gain(all)
}

/// Spells one name like another, after which one of their definitions may go.
pub(super) fn merge_names(text: &SourceText) -> Vec<Rewrite> {
    let names = || text.words.iter().filter(|(word, _)| is_name(word));
    let mut all = Vec::new();
    for (word, places) in names() {
        let shorter = names().filter(|(other, _)| (other.len(), *other) < (word.len(), word));
        let shorter = shorter.filter(|(other, own)| other.len() == 1 && own.len() > 1);
        all.extend(shorter.take(3).map(|(other, _)| replaced(places, other)));
    }
    all
}

/// Puts a few copies of a call in the place of all that follows a definition, as if a loop, a
/// callback or another function that made the call had been unrolled.
pub(super) fn repeat_calls(text: &SourceText) -> Vec<Rewrite> {
    let mut all = Vec::new();
    for (item, _, uses) in text.definitions() {
        let calls = uses.iter().filter(|it| it.start >= item.end);
        let Some(name) = calls.clone().find(|it| text.group_at(it.end).is_some()) else {
            continue;
        };
        let call = &text.bytes[text.use_of(name, 1)];
        // A tree may take what follows a body for a part of the same statement.
        let body = text
            .with_role(&[NodeRole::Group])
            .into_iter()
            .map(|it| text.range(it).end);
        for start in body
            .filter(|&end| item.start < end && end <= item.end)
            .max()
            .into_iter()
            .chain([item.end])
        {
            for (count, separator) in (2..=MOST_COPIES).flat_map(|it| [(it, b';'), (it, b'\n')]) {
                all.push(vec![(
                    start..text.bytes.len(),
                    vec![call; count].join(&separator),
                )]);
            }
        }
    }
    all.retain(|it| it[0].1.len() < it[0].0.len());
    by_gain(all)
}
