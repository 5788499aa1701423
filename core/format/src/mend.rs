//! Recomputes the derived fields of a candidate.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::field::{DerivedField, Rule};

/// The fields of one file, in the order of their places, and what depends on what.
pub struct Mender {
    fields: Vec<DerivedField>,
    /// For each field, the fields that lie in its range.
    inner: Vec<Range<usize>>,
    /// Inner before outer.
    order: Vec<usize>,
}

/// A stream's contents, and its packed bytes unless those in place will do.
type StreamBytes<'a> = (&'a [u8], Option<&'a [u8]>);

/// Given a field's number and place, may alter its value before outer fields take it in.
type Adjust<'a> = dyn FnMut(usize, Range<usize>, &mut Vec<u8>) + 'a;

/// A candidate before its fields are recomputed.
pub struct Draft<'a> {
    pub bytes: &'a [u8],
    /// Where a column starts in `bytes`.
    pub offset: &'a dyn Fn(usize) -> usize,

    pub stream: &'a dyn Fn(usize) -> StreamBytes<'a>,

    pub adjust: &'a mut Adjust<'a>,
}

pub struct Mended {
    pub bytes: Vec<u8>,
    /// For each field that is present: its number, and where it lies in the draft and in `bytes`.
    pub places: Vec<(usize, Range<usize>, Range<usize>)>,
}

impl Mender {
    /// `None` if two fields share a place.
    pub fn new(mut fields: Vec<DerivedField>) -> Option<Self> {
        fields.sort_by_key(|field| {
            (
                field.place.start,
                field.place.end,
                Reverse(field.range.start),
            )
        });
        if fields
            .array_windows()
            .any(|[one, next]| one.place.end > next.place.start)
        {
            return None;
        }
        let inner = (0..fields.len())
            .map(|index| inner_fields(&fields, index))
            .collect();
        let mut this = Self {
            fields,
            inner,
            order: Vec::new(),
        };
        this.order = this.inner_first();
        Some(this)
    }

    pub fn fields(&self) -> &[DerivedField] {
        &self.fields
    }

    /// A sum waits for every field in its range, and a size only for those that can change it.
    fn inner_first(&self) -> Vec<usize> {
        let is_elastic = |&index: &usize| {
            self.fields[index]
                .rule
                .encoding()
                .is_none_or(|it| it.width().is_none())
        };
        let mut due: BTreeSet<_> = (0..self.fields.len()).collect();
        let mut elastic: BTreeSet<_> = (0..self.fields.len()).filter(is_elastic).collect();
        let (mut order, mut waiting) = (Vec::new(), Vec::<usize>::new());
        loop {
            let next = match waiting.last() {
                Some(&outer) if self.fields[outer].rule.is_sum() => {
                    due.range(self.inner[outer].clone()).next()
                }
                Some(&outer) => elastic.range(self.inner[outer].clone()).next(),
                None if due.is_empty() => return order,
                None => due.first(),
            };
            match next.copied() {
                Some(next) => {
                    due.remove(&next);
                    elastic.remove(&next);
                    waiting.push(next);
                }
                None => order.extend(waiting.pop()),
            }
        }
    }

    pub fn mend(&self, draft: Draft) -> Mended {
        let offsets =
            |columns: &Range<usize>| (draft.offset)(columns.start)..(draft.offset)(columns.end);
        let places: Vec<_> = self
            .fields
            .iter()
            .map(|field| offsets(&field.place))
            .collect();
        let is_present = |index: usize| match &self.fields[index] {
            DerivedField {
                rule: Rule::Padding { .. },
                range,
                ..
            } => !offsets(range).is_empty(),
            field => places[index].len() == field.place.len(),
        };
        let mut work = Mending {
            bytes: draft.bytes,
            places: &places,
            values: vec![None; places.len()],
            growth: Growth(vec![0; places.len() + 1]),
        };
        let mut pieces_left: HashMap<usize, (usize, usize)> = HashMap::new();
        let pieces = self
            .fields
            .iter()
            .enumerate()
            .filter(|&(index, _)| is_present(index));
        let mut shares = HashMap::new();
        for (index, field) in pieces.clone() {
            if let Rule::Packed { stream } = field.rule {
                pieces_left.entry(stream).or_default().0 += 1;
                shares.insert(index, stream);
            }
        }
        for (index, field) in pieces {
            if let Some(stream) = shares.get(&index)
                && let (Some(packed), Some((left, done))) =
                    ((draft.stream)(*stream).1, pieces_left.get_mut(stream))
            {
                *left -= 1;
                let rest = &packed[*done..];
                let size = share(rest.len(), field.place.len(), *left);
                *done += size;
                work.set(index, rest[..size].into());
            }
        }

        let mut last_sums = HashMap::new();
        for &index in self.order.iter().filter(|&&index| is_present(index)) {
            let (field, inner) = (&self.fields[index], self.inner[index].clone());
            let range = offsets(&field.range);
            let mut value = match &field.rule {
                Rule::Packed { .. } => continue,
                Rule::Sum(sum) => {
                    let (bytes, spans) = work.assemble(range, inner.clone());
                    let own = index
                        .checked_sub(inner.start)
                        .and_then(|nth| spans.get(nth));
                    let value = sum.of(
                        &bytes,
                        own.map_or(0, |own| own.start),
                        last_sums.get(&field.guess).copied(),
                    );
                    last_sums.insert(field.guess, value);
                    sum.encoding.write(value.into())
                }
                Rule::Count { encoding, items } => {
                    let present = items
                        .iter()
                        .filter(|&&item| !offsets(&(item..item + 1)).is_empty());
                    encoding.write(present.count() as u64)
                }
                Rule::Unpacked {
                    stream,
                    encoding,
                    checksum,
                } => {
                    let (contents, _) = (draft.stream)(*stream);
                    encoding.write(
                        checksum.map_or(contents.len() as u64, |sum| sum.of(contents).into()),
                    )
                }
                rule => {
                    let size = range.len().saturating_add_signed(work.growth.within(inner));
                    rule.measure(size).unwrap_or_default()
                }
            };
            (draft.adjust)(index, places[index].clone(), &mut value);
            work.set(index, value);
        }
        let (bytes, spans) = work.assemble(0..draft.bytes.len(), 0..places.len());
        let moved = spans
            .into_iter()
            .enumerate()
            .filter(|&(index, _)| is_present(index));
        Mended {
            bytes,
            places: moved
                .map(|(index, span)| (index, places[index].clone(), span))
                .collect(),
        }
    }
}

/// How many of `rest` packed bytes go into a piece that had `size`, with more pieces `left`.
/// A piece of one byte only marks the place, and those share evenly.
fn share(rest: usize, size: usize, left: usize) -> usize {
    match (left, size) {
        (0, _) => rest,
        (_, 1) => rest.div_ceil(left + 1),
        _ => size.min(rest.saturating_sub(left)),
    }
}

/// Padding that is empty has no bytes to place it by. It belongs to a range that holds its own.
fn inner_fields(fields: &[DerivedField], index: usize) -> Range<usize> {
    let range = &fields[index].range;
    let first = fields
        .partition_point(|other| other.place.start < range.start || other.place.end <= range.start);
    let mut end = fields
        .partition_point(|other| other.place.end <= range.end)
        .max(first);
    let is_beyond =
        |other: &DerivedField| other.place.start == range.end && other.range.start < range.start;
    while end > first
        && (is_beyond(&fields[end - 1]) || end > index && fields[index].place.start >= range.end)
    {
        end -= 1;
    }
    first..end
}

struct Mending<'a> {
    bytes: &'a [u8],
    places: &'a [Range<usize>],
    values: Vec<Option<Vec<u8>>>,
    growth: Growth,
}

impl Mending<'_> {
    fn set(&mut self, index: usize, value: Vec<u8>) {
        self.growth.add(
            index,
            value.len() as isize - self.places[index].len() as isize,
        );
        self.values[index] = Some(value);
    }

    /// A range of the draft with the values so far of its `fields`, and where those then lie.
    fn assemble(&self, range: Range<usize>, fields: Range<usize>) -> (Vec<u8>, Vec<Range<usize>>) {
        let (mut bytes, mut spans, mut copied) =
            (Vec::with_capacity(range.len()), Vec::new(), range.start);
        for index in fields {
            let place = self.places[index].clone();
            bytes.extend_from_slice(&self.bytes[copied..place.start]);
            let start = bytes.len();
            copied = place.end;
            bytes.extend_from_slice(self.values[index].as_deref().unwrap_or(&self.bytes[place]));
            spans.push(start..bytes.len());
        }
        bytes.extend_from_slice(&self.bytes[copied..range.end]);
        (bytes, spans)
    }
}

/// By how much each field has grown, as a Fenwick tree.
struct Growth(Vec<isize>);

impl Growth {
    fn add(&mut self, index: usize, growth: isize) {
        let mut node = index + 1;
        while growth != 0 && node < self.0.len() {
            self.0[node] += growth;
            node += node & node.wrapping_neg();
        }
    }

    fn within(&self, fields: Range<usize>) -> isize {
        let before = |end: usize| {
            let nodes =
                std::iter::successors(Some(end), |&node| (node > 0).then(|| node & (node - 1)));
            nodes.map(|node| self.0[node]).sum::<isize>()
        };
        before(fields.end) - before(fields.start)
    }
}
