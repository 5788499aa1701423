//! Simplifies text in ways that no single cut can: things that only go together, and shorter
//! spellings. Each pass lists rewrites of the text as it now is, and makes those that keep the crash.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use crate::changes::{NodeRole, Outline};
use crate::search::seedless::{BestFile, Editor, Move};
use crate::{Mask, syntax};

/// Longer text has too many rewrites to list.
const LONGEST_TEXT: usize = 8 << 10;
/// How many runs each pass may miss.
const PATIENCE: u32 = 200;
const UNLIKELY_PATIENCE: u32 = 120;
/// The most neighbouring parts of a phrase that are taken for one value.
const LONGEST_VALUE: usize = 7;
/// The most neighbouring tokens that are cut at once in the usual pass.
const SHORT_RUN: usize = 4;
/// With more tokens than this, their pairs are too many.
const MOST_PAIRED: usize = 48;
/// How many of the crash file's names may stand in for a definition.
const MOST_BORROWED: usize = 40;

/// Ranges of the text, each with what takes its place. They do not overlap.
type Rewrite = Vec<(Range<usize>, Vec<u8>)>;
/// The item that defines a name, where the name stands in it, and where it stands outside it.
type Definition = (Range<usize>, Range<usize>, Vec<Range<usize>>);
type Pass = fn(&SourceText) -> Vec<Rewrite>;

struct SourceText<'a> {
    bytes: &'a [u8],
    /// Its ranges are offsets in `bytes`.
    tree: Outline,
    /// Where each word stands.
    words: BTreeMap<&'a [u8], Vec<Range<usize>>>,
    crash_file: &'a [u8],
}

pub(super) async fn simplify(editor: &Editor<'_>, region: &Range<u32>) {
    let passes: [Pass; 6] = [
        delete_with_uses,
        shorten_words,
        inline_definitions,
        replace_values,
        cut_short_runs,
        lift_values,
    ];
    for pass in passes {
        run(editor, region, pass, PATIENCE).await;
    }
}

/// For when nothing else helps. Returns whether one of these did.
pub(super) async fn try_unlikely(editor: &Editor<'_>, region: &Range<u32>) -> bool {
    for pass in [
        move_values,
        borrow_names,
        borrow_values,
        cut_two_runs,
        merge_names,
        cut_long_runs,
    ] {
        if run(editor, region, pass, UNLIKELY_PATIENCE).await {
            return true;
        }
    }
    false
}

async fn run(editor: &Editor<'_>, region: &Range<u32>, pass: Pass, patience: u32) -> bool {
    let before = editor.best();
    editor.begin_pass(patience);
    while let Some((file, contents)) = editor.file().zip(editor.changes().contents()) {
        let offsets = file.offset(region.start)..file.offset(region.end);
        if offsets.len() > LONGEST_TEXT {
            break;
        }
        let rewrites = pass(&SourceText::new(
            &file.bytes[offsets.clone()],
            &contents.bytes,
        ));
        let moves = rewrites.into_iter();
        let moves = moves.filter_map(|it| to_move(editor, &file, offsets.start, it));
        if editor.make_first(&Vec::from_iter(moves)).await.is_none() {
            break;
        }
    }
    editor.best() != before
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

fn is_name(word: &[u8]) -> bool {
    !word[0].is_ascii_digit()
}

fn replaced(ranges: &[Range<usize>], new: &[u8]) -> Rewrite {
    ranges.iter().map(|it| (it.clone(), new.into())).collect()
}

/// The rewrites that gain most come first.
fn by_gain(mut rewrites: Vec<Rewrite>) -> Vec<Rewrite> {
    let gain = |(old, new): &(Range<usize>, Vec<u8>)| old.len() as isize - new.len() as isize;
    rewrites.sort_by_cached_key(|it| Reverse(it.iter().map(gain).sum::<isize>()));
    rewrites
}

impl<'a> SourceText<'a> {
    fn new(bytes: &'a [u8], crash_file: &'a [u8]) -> Self {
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

    fn range(&self, node: usize) -> Range<usize> {
        let places = &self.tree.nodes[node].places;
        places.start as usize..places.end as usize
    }

    fn with_role(&self, roles: &[NodeRole]) -> Vec<usize> {
        let has_role = |&node: &usize| roles.contains(&self.tree.nodes[node].role);
        (0..self.tree.nodes.len()).filter(has_role).collect()
    }

    /// The tokens but for spaces. A string or a tag is one.
    fn tokens(&self) -> Vec<Range<usize>> {
        let tokens = self.with_role(&[NodeRole::Word, NodeRole::Mark, NodeRole::Separator]);
        let mut tokens = Vec::from_iter(tokens.into_iter().map(|node| self.range(node)));
        tokens.dedup_by(|inner, outer| inner.start < outer.end);
        tokens
    }

    /// The groups and strings, and the runs of a phrase's parts that start and end with one or a word.
    fn values(&self) -> Vec<Range<usize>> {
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
    fn definitions(&self) -> Vec<Definition> {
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
fn delete_with_uses(text: &SourceText) -> Vec<Rewrite> {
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
fn inline_definitions(text: &SourceText) -> Vec<Rewrite> {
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
fn shorten_words(text: &SourceText) -> Vec<Rewrite> {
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
fn merge_names(text: &SourceText) -> Vec<Rewrite> {
    let names = || text.words.iter().filter(|(word, _)| is_name(word));
    let mut all = Vec::new();
    for (word, places) in names() {
        let shorter = names().filter(|(other, _)| (other.len(), *other) < (word.len(), word));
        let shorter = shorter.filter(|(other, own)| other.len() == 1 && own.len() > 1);
        all.extend(shorter.take(3).map(|(other, _)| replaced(places, other)));
    }
    all
}

/// Puts `0`, one of its own tokens or the commonest name in the place of each value.
fn replace_values(text: &SourceText) -> Vec<Rewrite> {
    let short = text
        .words
        .iter()
        .filter(|(it, _)| it.len() == 1 && is_name(it));
    let commonest = short.max_by_key(|(_, places)| places.len()).map(|it| *it.0);
    let (mut all, tokens) = (Vec::new(), text.tokens());
    for value in text.values() {
        let own = tokens.iter().filter(|it| value.contains(&it.start));
        let own = own.map(|it| &text.bytes[it.clone()]);
        let own = own.filter(|it| it.len() > 1 || it[0].is_ascii_alphanumeric());
        let own = own
            .min_by_key(|it| it.len())
            .filter(|it| it.len() < value.len());
        let choices = [
            Some(&b"0"[..]),
            own.filter(|it| it.len() > 1).or(commonest).or(own),
        ];
        all.extend(
            choices
                .into_iter()
                .flatten()
                .map(|it| vec![(value.clone(), it.into())]),
        );
    }
    by_gain(all)
}

/// Puts each value in the place of one that holds it, as `b()` for `a ? b() : 0`.
fn lift_values(text: &SourceText) -> Vec<Rewrite> {
    let values = Vec::from_iter(text.values().into_iter().take(4 * MOST_PAIRED));
    let mut all = Vec::new();
    for outer in &values {
        let inner = values
            .iter()
            .filter(|it| outer.start < it.start && it.end < outer.end);
        all.extend(inner.map(|it| replaced(&[outer.start..it.start, it.end..outer.end], b"")));
    }
    // A small step is likelier to hit, and the next may go on from it.
    all = by_gain(all);
    all.reverse();
    all
}

/// Moves an argument to where a name stands for it, and leaves `0` in its place.
fn move_values(text: &SourceText) -> Vec<Rewrite> {
    let is_argument = |it: &Range<usize>| {
        let is_mark =
            |at: usize, marks: &[u8]| text.bytes.get(at).is_some_and(|it| marks.contains(it));
        is_mark(it.start.wrapping_sub(1), b"(,=[ ") && is_mark(it.end, b"),;] \n")
    };
    let mut all = Vec::new();
    for value in text
        .values()
        .into_iter()
        .filter(is_argument)
        .take(MOST_PAIRED)
    {
        let names = text
            .words
            .iter()
            .filter(|(it, places)| it.len() == 1 && is_name(it) && places.len() > 1);
        for name in names.flat_map(|(_, places)| places.iter().skip(1).take(4)) {
            let moved = (name.clone(), text.bytes[value.clone()].into());
            all.push(vec![moved, (value.clone(), b"0".into())]);
        }
    }
    all
}

/// Runs of these many tokens, whatever nodes they lie in, which finds what the tree has wrong.
fn runs(text: &SourceText, sizes: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let tokens = text.tokens();
    let runs = sizes.flat_map(|size| tokens.windows(size));
    runs.map(|run| run[0].start..run[run.len() - 1].end)
        .collect()
}

/// Whether as many brackets open in `bytes` as close.
fn is_balanced<'b>(bytes: impl Iterator<Item = &'b u8> + Clone) -> bool {
    let count = |mark: u8| bytes.clone().filter(|&&it| it == mark).count();
    [b"()", b"[]", b"{}"]
        .iter()
        .all(|it| count(it[0]) == count(it[1]))
}

fn cut_short_runs(text: &SourceText) -> Vec<Rewrite> {
    let mut runs = runs(text, 1..=SHORT_RUN);
    // Most readers reject a stray bracket, but one at the very end is often never reached.
    let is_likely = |it: &Range<usize>| {
        it.len() == 1 || it.end == text.bytes.len() || is_balanced(text.bytes[it.clone()].iter())
    };
    runs.retain(is_likely);
    runs.into_iter().map(|it| vec![(it, Vec::new())]).collect()
}

fn cut_long_runs(text: &SourceText) -> Vec<Rewrite> {
    let mut runs = runs(text, 2..=MOST_PAIRED);
    runs.sort_by_cached_key(|it| !is_balanced(text.bytes[it.clone()].iter()));
    runs.into_iter().map(|it| vec![(it, Vec::new())]).collect()
}

/// Two runs that only go together, such as what opens something and what closes it.
fn cut_two_runs(text: &SourceText) -> Vec<Rewrite> {
    let runs = runs(text, (1..=3).filter(|_| text.tokens().len() <= MOST_PAIRED));
    let pairs = runs
        .iter()
        .flat_map(|one| runs.iter().map(move |other| [one, other]));
    let mut pairs = Vec::from_iter(pairs.filter(|[one, other]| one.end < other.start));
    let bytes = |range: &Range<usize>| &text.bytes[range.clone()];
    pairs.retain(|[one, other]| is_balanced(bytes(one).iter().chain(bytes(other))));
    pairs.sort_by_cached_key(|[one, other]| {
        let belong_together = bytes(one) == bytes(other) || !is_balanced(bytes(one).iter());
        (!belong_together, one.len() + other.len())
    });
    let both = |pair: [&Range<usize>; 2]| replaced(&pair.map(Clone::clone), b"");
    pairs.into_iter().map(both).collect()
}

/// Deletes a definition, and uses a name in its place that the crash file calls. Some of those are
/// the language's own, and need no definition.
fn borrow_names(text: &SourceText) -> Vec<Rewrite> {
    let crash_file = &text.crash_file[..text.crash_file.len().min(8 * LONGEST_TEXT)];
    let mut counts: BTreeMap<&[u8], usize> = BTreeMap::new();
    for piece in crash_file.split_inclusive(|it| !it.is_ascii_alphanumeric()) {
        if let [word @ .., b'(' | b'.'] = piece
            && word.len() > 1
            && is_name(word)
        {
            *counts.entry(word).or_default() += 1;
        }
    }
    let mut names = Vec::from_iter(counts);
    names.sort_by_key(|&(word, count)| (word.len() > 6, Reverse(count)));
    let mut definitions = text.definitions();
    definitions.retain(|(item, _, uses)| uses.iter().all(|it| it.start >= item.end));
    let mut all = Vec::new();
    for (item, _, uses) in definitions.iter().take(3) {
        let borrowed = |(name, _): &(&[u8], usize)| {
            [replaced(uses, name), vec![(item.clone(), Vec::new())]].concat()
        };
        all.extend(names.iter().take(MOST_BORROWED).map(borrowed));
    }
    all
}

/// Puts each of the crash file's commonest values of two characters, such as `[]` or `\d`, in the
/// place of the largest values.
fn borrow_values(text: &SourceText) -> Vec<Rewrite> {
    let mut counts: BTreeMap<&[u8], usize> = BTreeMap::new();
    for pair in text.crash_file.windows(2).take(8 * LONGEST_TEXT) {
        let is_escape = b"\\$%@&".contains(&pair[0]) && pair[1].is_ascii_alphanumeric();
        if is_escape
            || [b"[]", b"{}", b"()", b"\"\"", b"''"]
                .iter()
                .any(|it| *it == pair)
        {
            *counts.entry(pair).or_default() += 1;
        }
    }
    let mut pairs = Vec::from_iter(counts);
    pairs.sort_by_key(|&(_, count)| Reverse(count));
    let mut values = text.values();
    values.sort_by_key(|it| Reverse(it.len()));
    let values = values.iter().filter(|it| it.len() > 2).take(6);
    let each = |value: &Range<usize>| {
        Vec::from_iter(
            pairs
                .iter()
                .take(6)
                .map(|it| vec![(value.clone(), it.0.into())]),
        )
    };
    values.flat_map(each).collect()
}
