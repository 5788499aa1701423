//! Turns a mask into the bytes of each part, with streams packed and fields recomputed.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use unflip_core::changes::{Candidate, Override};
use unflip_core::{ChangeList, Mask};

use super::sections::Structure;
use super::splice::Splices;
use crate::mend::{Draft, Mended};
use crate::packed::{BLOCK_SIZE, Codec, Packed, Packer};

/// The value of each field, by its section and its number there.
pub type FieldValues = HashMap<(usize, usize), Vec<u8>>;

/// Departures from the candidate that a mask describes.
#[derive(Clone, Copy, Default)]
pub struct Adjustments<'a> {
    pub overrides: &'a [Override],
    /// Fields keep these values.
    pub frozen: Option<&'a FieldValues>,
    /// Only the fields of these guesses are recomputed.
    pub only: Option<&'a BTreeSet<usize>>,
    /// The fields of this guess are made wrong.
    pub spoiled: Option<usize>,
}

impl Adjustments<'_> {
    pub fn is_none(&self) -> bool {
        let changes_fields = self.frozen.is_some() || self.only.is_some() || self.spoiled.is_some();
        self.overrides.is_empty() && !changes_fields
    }
}

/// Each section that has fields or is packed.
#[derive(Default)]
pub struct Rendered(Vec<Option<RenderedSection>>);

pub struct RenderedSection {
    pub bytes: Vec<u8>,
    /// For each field that is present: its number, and where it lies before and after recomputing.
    places: Vec<(usize, Range<usize>, Range<usize>)>,
    /// Whether it differs from what its packed bytes hold. The seed's contents keep the seed's own.
    pub is_changed: bool,
    /// If it is what a stream holds, and has changed.
    packed: Option<Vec<u8>>,
}

/// The offsets in `candidate` at which `columns` are cut into blocks for packing. The cuts are made
/// by column, so that an insertion or a deletion changes only its own block.
pub fn block_borders(candidate: &Candidate, columns: &Range<u32>) -> Vec<usize> {
    let starts = columns.clone().step_by(BLOCK_SIZE as usize);
    let borders = starts.chain([columns.end]);
    borders.map(|it| candidate.offset(it) as usize).collect()
}

impl Structure {
    pub fn render(
        &self,
        (changes, seed): (&ChangeList, &[u8]),
        (candidate, mask): (&Candidate, &Mask),
        adjustments: Adjustments,
        packer: &mut Packer,
    ) -> Rendered {
        let sections = &self.stored.sections;
        let mut done: Vec<Option<RenderedSection>> = sections.iter().map(|_| None).collect();
        for (index, section) in sections.iter().enumerate().rev() {
            if section.fields.is_empty() && section.codec.is_none() {
                continue;
            }
            let start = candidate.offset(self.columns[index].start);
            let mut bytes = candidate.read(start..candidate.offset(self.columns[index].end));
            let typed = (adjustments.overrides.iter())
                .filter_map(|it| Some((it.result_offset.checked_sub(start)? as usize, it.value)));
            let typed: Vec<_> = typed.filter(|&(at, _)| at < bytes.len()).collect();
            typed.iter().for_each(|&(at, value)| bytes[at] = value);

            let adjust = &mut |number: usize, place: Range<usize>, value: &mut Vec<u8>| {
                let field = self.field(index, number);
                let is_off = (adjustments.only).is_some_and(|only| !only.contains(&field.guess));
                let frozen = adjustments.frozen.and_then(|it| it.get(&(index, number)));
                let is_spoiled = adjustments.spoiled == Some(field.guess);
                if is_off || !self.recomputes(field, changes, mask) {
                    *value = bytes[place.clone()].into();
                } else if let Some(frozen) = frozen {
                    value.clone_from(frozen);
                } else if let Some(encoding) = field.rule.encoding().filter(|_| is_spoiled) {
                    *value = encoding.write(encoding.read(value).map_or(0, |(right, _)| right ^ 1));
                }
                for &(at, byte) in typed.iter().filter(|(at, _)| place.contains(at)) {
                    if let Some(own) = value.get_mut(at - place.start) {
                        *own = byte;
                    }
                }
            };
            let stream = &|inner: usize| match &done[inner] {
                Some(inner) => (&inner.bytes[..], inner.packed.as_deref()),
                None => (&[][..], None),
            };
            let offset = &|column: usize| (candidate.offset(column as u32) - start) as usize;
            let Mended { bytes, places } = self.mender(index).mend(Draft {
                bytes: &bytes,
                offset,
                stream,
                adjust,
            });

            let mut rendered = RenderedSection {
                is_changed: !changes.has_seed() || bytes != seed[section.seed.clone()],
                bytes,
                places,
                packed: None,
            };
            if let Some(codec) = section.codec.filter(|_| rendered.is_changed) {
                let borders = block_borders(candidate, &self.columns[index]);
                let packed = rendered.pack((index, codec), borders, packer);
                rendered.packed = Some(packed.chunks.concat());
            }
            done[index] = Some(rendered);
        }
        Rendered(done)
    }
}

impl RenderedSection {
    /// `borders` are from [`block_borders`].
    pub fn pack(&self, stream: (usize, Codec), borders: Vec<usize>, packer: &mut Packer) -> Packed {
        let splices = self.splices();
        let inner = borders.iter().skip(1).take(borders.len().saturating_sub(2));
        let inner = inner.map(|border| splices.start(border - borders[0]).min(self.bytes.len()));
        let borders = [0].into_iter().chain(inner).chain([self.bytes.len()]);
        packer.pack(stream, borders.collect(), |from, to| &self.bytes[from..to])
    }

    /// What leads from an offset in the candidate's section to that in the real file or member.
    pub fn splices(&self) -> Splices {
        let moving = (self.places.iter()).filter(|(_, draft, real)| draft.len() != real.len());
        Splices::of(moving.map(|(_, draft, real)| (draft.clone(), real.clone())))
    }
}

impl Rendered {
    pub fn section(&self, index: usize) -> Option<&RenderedSection> {
        self.0.get(index)?.as_ref()
    }

    /// Each field that is present: its section and number, its offset there, and its value.
    pub fn fields(&self) -> impl Iterator<Item = ((usize, usize), usize, &[u8])> {
        let sections = (0..self.0.len()).filter_map(|index| Some((index, self.section(index)?)));
        sections.flat_map(|(section, RenderedSection { bytes, places, .. })| {
            places.iter().map(move |(index, _, place)| {
                ((section, *index), place.start, &bytes[place.clone()])
            })
        })
    }

    pub fn values(&self) -> FieldValues {
        self.fields()
            .map(|(key, _, value)| (key, value.into()))
            .collect()
    }
}
