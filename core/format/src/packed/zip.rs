//! Zip archives as fields, so that they can lie within others or behind a program. The offsets are
//! those of APPNOTE.TXT 4.3.7, 4.3.9, 4.3.12 and 4.3.16.

use std::ops::Range;

use super::codec::{Codec, Inflater};
use super::stream::{MOST_STREAMS, Stream};
use crate::checksum::Checksum;
use crate::field::{Field, Rule};
use crate::layout::{Guesses, Layout, Record};
use crate::number::Encoding;

const WORD: Encoding = Encoding::Little(4);
const END_RECORD: usize = 22;
const MOST_COMMENT: usize = u16::MAX as usize;
const HAS_DESCRIPTOR: usize = 8;

struct Reader<'a> {
    bytes: &'a [u8],
    guess: usize,
    /// Where offsets count from.
    base: usize,
    layout: Layout,
}

/// Returns whether the file ends with a zip archive whose directory is sound.
pub fn find(
    bytes: &[u8],
    inflater: &mut Inflater,
    guesses: &mut Guesses,
    layout: &mut Layout,
) -> bool {
    let mut reader = Reader {
        bytes,
        guess: guesses.certain(),
        base: 0,
        layout: Layout::default(),
    };
    let is_zip = reader.read(inflater).is_some();
    if is_zip {
        *layout = reader.layout;
    }
    is_zip
}

impl Reader<'_> {
    fn number(&self, at: usize, width: u8) -> Option<usize> {
        Some(Encoding::Little(width).read(self.bytes.get(at..)?)?.0 as usize)
    }

    fn add(&mut self, at: usize, range: Range<usize>, rule: Rule) {
        let place = at..at + rule.encoding().and_then(Encoding::width).unwrap_or(0);
        let field = Field {
            place,
            range,
            rule,
            guess: self.guess,
        };
        self.layout
            .fields
            .extend(field.holds(self.bytes).then_some(field));
    }

    fn read(&mut self, inflater: &mut Inflater) -> Option<()> {
        let from = self.bytes.len().saturating_sub(END_RECORD + MOST_COMMENT);
        let end = from + memchr::memmem::rfind(&self.bytes[from..], b"PK\x05\x06")?;
        let directory = end.checked_sub(self.number(end + 12, 4)?)?..end;
        self.base = directory.start.checked_sub(self.number(end + 16, 4)?)?;
        let (mut at, mut items) = (directory.start, Vec::new());
        while at < end {
            self.bytes[at..].starts_with(b"PK\x01\x02").then_some(())?;
            let sizes = [28, 30, 32].map(|field| self.number(at + field, 2));
            let record = at..at + 46 + sizes.into_iter().sum::<Option<usize>>()?;
            (record.end <= end).then_some(())?;
            self.read_member(&record, directory.start, inflater);
            items.push(at);
            at = record.end;
        }
        for at in [end + 8, end + 10] {
            self.add(
                at,
                directory.clone(),
                Rule::Count {
                    encoding: Encoding::Little(2),
                    items: items.clone(),
                },
            );
        }
        self.add(
            end + 12,
            directory.clone(),
            Rule::Length {
                encoding: WORD,
                bias: 0,
                unit: 1,
            },
        );
        self.add(
            end + 16,
            self.base..directory.start,
            Rule::Offset { encoding: WORD },
        );
        (!items.is_empty()).then_some(())
    }

    /// A member that is damaged stays as it is.
    fn read_member(
        &mut self,
        record: &Range<usize>,
        directory: usize,
        inflater: &mut Inflater,
    ) -> Option<()> {
        let (bytes, at) = (self.bytes, record.start);
        let header = self.base + self.number(at + 42, 4)?;
        let is_in_order = self
            .layout
            .records
            .last()
            .is_none_or(|last| last.range.end <= header);
        (is_in_order && bytes.get(header..directory)?.starts_with(b"PK\x03\x04")).then_some(())?;
        self.add(at + 42, self.base..header, Rule::Offset { encoding: WORD });
        let start = header + 30 + self.number(header + 26, 2)? + self.number(header + 28, 2)?;
        let data = start..start + self.number(at + 20, 4)?;
        let (mut sizes_at, mut end) = (header + 14, data.end);
        if self.number(header + 6, 2)? & HAS_DESCRIPTOR != 0 {
            sizes_at = end
                + if bytes.get(end..)?.starts_with(b"PK\x07\x08") {
                    4
                } else {
                    0
                };
            end = sizes_at + 12;
        }
        (end <= directory).then_some(())?;
        let (guess, tied) = (self.guess, Some(record.clone()));
        self.layout.records.push(Record {
            range: header..end,
            body: data.clone(),
            list: 0,
            guess,
            tied,
        });

        let (codec, contents) = match self.number(at + 10, 2)? {
            _ if self.layout.streams.len() >= MOST_STREAMS => return None,
            0 if inflater.admits(data.len()) => (Codec::Stored, bytes[data.clone()].to_vec()),
            8 => (
                Codec::Deflate,
                inflater.inflate(&[&bytes[data.clone()]], false)?.contents,
            ),
            _ => return None,
        };
        (!contents.is_empty()).then_some(())?;
        let values = [
            (
                0,
                Some(Checksum::CRC_32),
                crc32fast::hash(&contents) as usize,
            ),
            (8, None, contents.len()),
        ];
        let name = &bytes[at + 46..at + 46 + self.number(at + 28, 2)?];
        let stream = self
            .layout
            .add_stream(Stream::member(name, codec, data.clone(), contents), guess);
        for copy in [sizes_at, at + 16] {
            self.add(
                copy + 4,
                data.clone(),
                Rule::Length {
                    encoding: WORD,
                    bias: 0,
                    unit: 1,
                },
            );
            for (offset, checksum, value) in values {
                if self.number(copy + offset, 4) == Some(value) {
                    let rule = Rule::Unpacked {
                        stream,
                        encoding: WORD,
                        checksum,
                    };
                    self.layout.add(
                        guess,
                        copy + offset..copy + offset + 4,
                        data.end..data.end,
                        rule,
                    );
                }
            }
        }
        Some(())
    }
}
