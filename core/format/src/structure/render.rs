//! Turns a mask into the bytes of each part, with streams packed and fields recomputed.

use std::collections::HashMap;
use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use unflip_core::changes::{Candidate, Override};
use unflip_core::{ChangeList, Mask};

use super::splice::Splices;
use crate::{Codec, Draft, Field, Mended, Mender, Rule, contains};

/// Sums may cover the file this many times over, or this many bytes.
const MOST_COVERAGE: usize = 16;
const MOST_SUMMED: usize = 256 << 20;

/// As a session keeps it, so that a later release need not find the same structure.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stored {
    pub sections: Vec<Section>,
    /// The guesses whose fields are wrong in the crash file. Such a field is recomputed only where
    /// all its changes are reverted.
    pub wrong: Vec<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Section {
    pub member: Option<String>,
    /// How it is packed, if it is what a stream holds.
    pub codec: Option<Codec>,
    /// In the two contents.
    pub seed: Range<usize>,
    pub crash: Range<usize>,
    /// In columns. The number of a stream is that of its section.
    pub fields: Vec<Field>,
    /// Applied in turn, they lead from its place in the crash contents to the crash file's own.
    pub to_crash_file: Vec<Splices>,
}

pub struct Structure {
    pub stored: Stored,
    /// For each section.
    pub columns: Vec<Range<u32>>,
    menders: Vec<Mender>,
}

/// The value of each field, by its section and its number there.
pub type Values = HashMap<(usize, usize), Vec<u8>>;

/// Departures from the candidate that a mask describes.
#[derive(Clone, Copy, Default)]
pub struct Tweaks<'a> {
    pub overrides: &'a [Override],
    /// Fields keep these values.
    pub frozen: Option<&'a Values>,
    /// The fields of this guess are made wrong.
    pub spoiled: Option<usize>,
}

/// The last contents of each stream and their packed bytes, which are slow to make.
#[derive(Default)]
pub struct Packings(HashMap<usize, (Vec<u8>, Vec<u8>)>);

/// For each section that has fields or is packed.
#[derive(Default)]
pub struct Rendered {
    sections: Vec<Option<Mended>>,
    /// Whether each differs from what its packed bytes hold.
    is_changed: Vec<bool>,
}

impl Structure {
    /// `None` unless it fits `changes`. It may come from a stranger's folder.
    pub fn new(stored: Stored, changes: &ChangeList) -> Option<Self> {
        let (mut columns, mut menders, mut summed) = (Vec::new(), Vec::new(), 0);
        let (mut ends, mut holders) = ((0, 0), HashMap::new());
        let at = |seed: usize, crash: usize| {
            changes.column_at(seed.try_into().ok()?, crash.try_into().ok()?)
        };
        for (
            index,
            Section {
                seed,
                crash,
                fields,
                ..
            },
        ) in stored.sections.iter().enumerate()
        {
            let follows =
                std::mem::replace(&mut ends, (seed.end, crash.end)) == (seed.start, crash.start);
            let own = at(seed.start, crash.start)?..at(seed.end, crash.end)?;
            let within = own.start as usize..own.end as usize;
            let mut is_sound = |field: &Field| {
                let is_inner = |stream: usize| {
                    stream > index
                        && stored
                            .sections
                            .get(stream)
                            .is_some_and(|it| it.codec.is_some())
                };
                let has_items = match &field.rule {
                    Rule::Count { items, .. } => items.iter().all(|item| within.contains(item)),
                    _ => true,
                };
                summed += if field.rule.is_sum() {
                    field.range.len()
                } else {
                    0
                };
                [&field.place, &field.range]
                    .iter()
                    .all(|it| it.start <= it.end && contains(&within, it))
                    && field.rule.stream().is_none_or(|stream| {
                        is_inner(stream) && *holders.entry(stream).or_insert(index) == index
                    })
                    && field.rule.is_sound()
                    && has_items
            };
            (follows && own.start <= own.end && fields.iter().all(&mut is_sound)).then_some(())?;
            menders.push(Mender::new(fields.clone())?);
            columns.push(own);
        }
        let is_cheap = summed <= MOST_SUMMED.max(MOST_COVERAGE * changes.columns() as usize);
        let is_whole = columns.last()?.end == changes.columns();
        (is_cheap && is_whole).then_some(Self {
            stored,
            columns,
            menders,
        })
    }

    /// Each field, with its section and its number there.
    pub fn fields(&self) -> impl Iterator<Item = ((usize, usize), &Field)> {
        let menders = self.menders.iter().enumerate();
        menders.flat_map(|(section, mender)| {
            mender
                .fields()
                .iter()
                .enumerate()
                .map(move |(index, field)| ((section, index), field))
        })
    }

    pub fn field(&self, section: usize, index: usize) -> &Field {
        &self.menders[section].fields()[index]
    }

    pub fn section_at(&self, column: u32) -> usize {
        self.columns
            .partition_point(|columns| columns.end <= column)
            .min(self.columns.len() - 1)
    }

    pub fn field_at(&self, column: u32) -> Option<&Field> {
        let fields = self.menders[self.section_at(column)].fields();
        let next = fields.partition_point(|field| field.place.end <= column as usize);
        fields
            .get(next)
            .filter(|field| field.place.start <= column as usize)
    }

    /// Whether `field` is wrong in the crash file, and `mask` keeps it so.
    pub fn stays_wrong(&self, field: &Field, changes: &ChangeList, mask: &Mask) -> bool {
        let columns = field.place.start as u32..field.place.end as u32;
        self.stored.wrong.contains(&field.guess) && changes.within(columns).meets(mask)
    }

    pub fn render(
        &self,
        (changes, seed): (&ChangeList, &[u8]),
        (candidate, mask): (&Candidate, &Mask),
        tweaks: Tweaks,
        packings: &mut Packings,
    ) -> io::Result<Rendered> {
        let sections = &self.stored.sections;
        let mut done: Vec<Option<Mended>> = sections.iter().map(|_| None).collect();
        let mut is_changed = vec![false; sections.len()];
        for (index, section) in sections.iter().enumerate().rev() {
            if section.fields.is_empty() && section.codec.is_none() {
                continue;
            }
            let start = candidate.offset(self.columns[index].start);
            let mut bytes = candidate.read(start..candidate.offset(self.columns[index].end));
            let typed = tweaks
                .overrides
                .iter()
                .filter_map(|it| Some((it.result_offset.checked_sub(start)? as usize, it.value)));
            let typed: Vec<_> = typed.filter(|&(at, _)| at < bytes.len()).collect();
            typed.iter().for_each(|&(at, value)| bytes[at] = value);

            let adjust = &mut |number: usize, place: Range<usize>, value: &mut Vec<u8>| {
                let field = self.field(index, number);
                if self.stays_wrong(field, changes, mask) {
                    *value = bytes[place.clone()].into();
                } else if let Some(frozen) = tweaks
                    .frozen
                    .and_then(|values| values.get(&(index, number)))
                {
                    value.clone_from(frozen);
                } else if let Some(encoding) = field
                    .rule
                    .encoding()
                    .filter(|_| tweaks.spoiled == Some(field.guess))
                {
                    *value = encoding.write(encoding.read(value).map_or(0, |(right, _)| right ^ 1));
                }
                for &(at, byte) in typed.iter().filter(|(at, _)| place.contains(at)) {
                    value
                        .get_mut(at - place.start)
                        .into_iter()
                        .for_each(|own| *own = byte);
                }
            };
            let stream = &|inner: usize| {
                let contents = done[inner].as_ref().map_or(&[][..], |it| &it.bytes);
                (
                    contents,
                    packings
                        .0
                        .get(&inner)
                        .filter(|_| is_changed[inner])
                        .map(|(_, packed)| &packed[..]),
                )
            };
            let offset = &|column: usize| (candidate.offset(column as u32) - start) as usize;
            let mended = self.menders[index].mend(Draft {
                bytes: &bytes,
                offset,
                stream,
                adjust,
            });

            // Contents that are the seed's keep the seed's own packed bytes.
            is_changed[index] = !changes.has_seed() || mended.bytes != seed[section.seed.clone()];
            if let Some(codec) = section.codec.filter(|_| is_changed[index])
                && packings
                    .0
                    .get(&index)
                    .is_none_or(|(last, _)| *last != mended.bytes)
            {
                packings
                    .0
                    .insert(index, (mended.bytes.clone(), codec.pack(&mended.bytes)?));
            }
            done[index] = Some(mended);
        }
        Ok(Rendered {
            sections: done,
            is_changed,
        })
    }
}

impl Rendered {
    /// Its bytes, and whether they differ from what is packed already.
    pub fn section(&self, index: usize) -> Option<(&[u8], bool)> {
        Some((
            &self.sections.get(index)?.as_ref()?.bytes,
            self.is_changed[index],
        ))
    }
    /// Each field that is present: its section and number, its offset there, and its value.
    pub fn fields(&self) -> impl Iterator<Item = ((usize, usize), usize, &[u8])> {
        let sections = self
            .sections
            .iter()
            .enumerate()
            .filter_map(|(section, it)| Some((section, it.as_ref()?)));
        sections.flat_map(|(section, Mended { bytes, places })| {
            places.iter().map(move |(index, _, place)| {
                ((section, *index), place.start, &bytes[place.clone()])
            })
        })
    }

    pub fn values(&self) -> Values {
        self.fields()
            .map(|(key, _, value)| (key, value.into()))
            .collect()
    }

    /// What leads from an offset in a section of the candidate to that in the real file or member.
    pub fn splices(&self, section: usize) -> Splices {
        let places = self.sections[section]
            .iter()
            .flat_map(|mended| &mended.places);
        let moving = places.filter(|(_, draft, real)| draft.len() != real.len());
        Splices::of(moving.map(|(_, draft, real)| (draft.clone(), real.clone())))
    }
}
