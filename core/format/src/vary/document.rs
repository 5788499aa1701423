//! A file that is opened for editing: its streams are unpacked, and its derived fields are known.

use std::ops::Range;

use crate::{Codec, DerivedField, Draft, Inflater, Mender, Surveyor, overlap, without_conflicts};

/// How many parts are opened, and how many of those are searched for lengths and sums.
const MOST_PARTS: usize = 256;
const MOST_SEARCHED: usize = 8;
const MOST_UNPACKED: usize = 16 << 20;

/// New bytes for a range of a part. They may be of another length.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Splice {
    pub range: Range<usize>,
    pub bytes: Vec<u8>,
}

impl Splice {
    pub fn new(range: Range<usize>, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        Self { range, bytes }
    }
}

pub struct Document {
    /// The file itself is the first, and each part comes after the one that holds it.
    pub parts: Vec<DocumentPart>,
    /// Whether some field rests on weak evidence, so that recomputing it may be a mistake.
    pub has_weak_guess: bool,
}

/// The file, or what one of its streams holds.
#[derive(Default)]
pub struct DocumentPart {
    pub bytes: Vec<u8>,
    /// Where its records begin.
    pub starts: Vec<usize>,
    mender: Option<Mender>,
    /// For each stream in it: how that is packed, and the number of its part, if it has one.
    streams: Vec<(Codec, usize)>,
}

impl Document {
    /// A `seed` helps to find weak checksums, which one file alone does not show.
    pub fn open(bytes: &[u8], seed: Option<&[u8]>) -> Self {
        let (mut surveyor, mut inflater) = (Surveyor::default(), Inflater::new(MOST_UNPACKED));
        let part = |bytes| DocumentPart {
            bytes,
            ..DocumentPart::default()
        };
        let (mut parts, mut found) = (vec![part(bytes.to_vec())], Vec::new());
        while let Some(DocumentPart { bytes, .. }) = parts.get(found.len()) {
            surveyor.forget();
            let paired = seed.filter(|_| found.is_empty()).map(|seed| {
                surveyor.survey(seed, Some(bytes), None, false);
                surveyor.survey(bytes, Some(seed), Some(&mut inflater), false)
            });
            let layout = paired
                .filter(|it| !it.fields.is_empty())
                .unwrap_or_else(|| {
                    let inflater = (parts.len() < MOST_PARTS).then_some(&mut inflater);
                    surveyor.survey(bytes, None, inflater, found.len() >= MOST_SEARCHED)
                });
            let index = found.len();
            parts[index].starts = layout.records.iter().map(|it| it.range.start).collect();
            for stream in layout.streams {
                let inner = (stream.codec, parts.len());
                parts[index].streams.push(inner);
                parts.push(part(stream.contents));
            }
            found.push(without_conflicts(layout.fields, &surveyor.guesses));
        }
        let is_weak = |field: &DerivedField| !surveyor.guesses.all[field.guess].is_strong();
        let mut document = Self {
            has_weak_guess: found.iter().flatten().any(is_weak),
            parts,
        };
        for (index, fields) in found.into_iter().enumerate() {
            document.parts[index].mender = document.mender_of_right_fields(index, fields);
        }
        document
    }

    /// A field that is wrong in the file is left as it is, since the crash may need that.
    fn mender_of_right_fields(&self, index: usize, fields: Vec<DerivedField>) -> Option<Mender> {
        let (part, mender, mut right) = (&self.parts[index], Mender::new(fields)?, Vec::new());
        mender.mend(Draft {
            bytes: &part.bytes,
            offset: &|column| column,
            stream: &|stream| (&self.parts[part.streams[stream].1].bytes, None),
            adjust: &mut |number, place, value| {
                if *value == part.bytes[place.clone()] {
                    right.push(mender.fields()[number].clone());
                }
                *value = part.bytes[place].into();
            },
        });
        let packed =
            (mender.fields().iter()).filter(|it| matches!(it.rule, crate::Rule::Packed { .. }));
        Mender::new(right.into_iter().chain(packed.cloned()).collect())
    }

    /// The file with `edits`, each with the number of its part, in order and apart. Streams are
    /// packed again and fields recomputed, except that an edit of a field stands.
    pub fn write(&self, edits: &[(usize, Splice)]) -> Vec<u8> {
        self.write_part(0, edits)
            .unwrap_or_else(|| self.parts[0].bytes.clone())
    }

    /// `None` if nothing in it is edited.
    fn write_part(&self, index: usize, all: &[(usize, Splice)]) -> Option<Vec<u8>> {
        let part = &self.parts[index];
        let edits = Vec::from_iter(all.iter().filter(|it| it.0 == index).map(|it| &it.1));
        let repack = |&(codec, inner): &(Codec, usize)| {
            let contents = self.write_part(inner, all)?;
            Some((codec.pack(&contents), contents))
        };
        let streams: Vec<_> = part.streams.iter().map(repack).collect();
        if edits.is_empty() && streams.iter().all(Option::is_none) {
            return None;
        }
        let bytes = apply(&part.bytes, edits.iter().copied());
        let Some(mender) = &part.mender else {
            return Some(bytes);
        };
        let mended = mender.mend(Draft {
            bytes: &bytes,
            offset: &|column| moved(column, &edits),
            stream: &|stream| match &streams[stream] {
                Some((packed, contents)) => (contents, Some(packed)),
                None => (&self.parts[part.streams[stream].1].bytes, None),
            },
            adjust: &mut |number, place, value| {
                let field = &mender.fields()[number].place;
                if edits.iter().any(|it| overlap(&it.range, field)) {
                    *value = bytes[place].into();
                }
            },
        });
        Some(mended.bytes)
    }
}

impl DocumentPart {
    /// Whether the byte at `offset` belongs to a checksum or to packed data, where another value
    /// would only spoil the file.
    pub fn is_opaque(&self, offset: usize) -> bool {
        let fields = self.mender.as_ref().map_or(&[][..], Mender::fields);
        let next = fields.get(fields.partition_point(|it| it.place.end <= offset));
        next.is_some_and(|it| {
            it.place.start <= offset && (it.rule.is_sum() || it.rule.stream().is_some())
        })
    }
}

pub fn apply<'a>(bytes: &[u8], edits: impl DoubleEndedIterator<Item = &'a Splice>) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for edit in edits.rev() {
        bytes.splice(edit.range.clone(), edit.bytes.iter().copied());
    }
    bytes
}

/// Where the byte at `offset` lies after `edits`. Inserted bytes join the byte before them.
fn moved(offset: usize, edits: &[&Splice]) -> usize {
    let shift = |Splice { range, bytes }: &&Splice| match offset.checked_sub(range.start) {
        None => 0,
        Some(_) if offset >= range.end => bytes.len() as isize - range.len() as isize,
        Some(within) => -(within.saturating_sub(bytes.len()) as isize),
    };
    offset.saturating_add_signed(edits.iter().map(shift).sum())
}
