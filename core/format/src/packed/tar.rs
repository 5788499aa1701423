//! Tar archives, as POSIX describes their headers.

use std::ops::Range;

use super::inflater::Inflater;
use super::packer::Codec;
use super::stream::{MOST_STREAMS, Stream};
use crate::checksum::Checksum;
use crate::field::{DerivedField, Rule, Sum};
use crate::layout::{Guesses, Layout, Record};
use unflip_core::number::{Encoding, Width};

const BLOCK: usize = 512;
const NAME: Range<usize> = 0..100;
const SIZE: Range<usize> = 124..136;
const SUM: Range<usize> = 148..156;
const MAGIC: usize = 257;
/// Blocks after the last member that are records of their own.
const MOST_SPARE_BLOCKS: usize = 4096;

/// Returns whether the file is a tar archive.
pub fn find(
    bytes: &[u8],
    inflater: &mut Inflater,
    guesses: &mut Guesses,
    layout: &mut Layout,
) -> bool {
    let (guess, list, mut at) = (guesses.certain(), layout.next_list(), 0);
    while let Some(header) = bytes.get(at..at + BLOCK) {
        let sum = sum_field(bytes, at, guess);
        if sum.is_none() && !header[MAGIC..].starts_with(b"ustar") {
            break;
        }
        layout.fields.extend(sum);
        let size = octal(bytes, at, SIZE)
            .filter(|(.., size)| size.next_multiple_of(BLOCK) <= bytes.len() - at - BLOCK);
        // After a size that is wrong, the next header is wherever one is.
        let Some((place, encoding, size)) =
            size.filter(|(.., size)| leads_on(bytes, at + BLOCK + size.next_multiple_of(BLOCK)))
        else {
            let next = (at + BLOCK..bytes.len())
                .step_by(BLOCK)
                .find(|&next| leads_on(bytes, next));
            let end = next.unwrap_or(bytes.len());
            layout.records.push(Record {
                range: at..end,
                body: at + BLOCK..end,
                list,
                guess,
                tied: None,
            });
            at = end;
            continue;
        };
        let data = at + BLOCK..at + BLOCK + size;
        let end = data.start + size.next_multiple_of(BLOCK);
        layout.add(guess, place, data.clone(), Rule::length(encoding));
        let rule = Rule::Padding {
            block: BLOCK as u16,
            phase: 0,
            fill: 0,
        };
        let padding = DerivedField {
            place: data.end..end,
            range: at..data.end,
            rule,
            guess,
        };
        layout
            .fields
            .extend(padding.holds(bytes).then_some(padding));
        if size > 0 && layout.streams.len() < MOST_STREAMS && inflater.admits(size) {
            let name = header[NAME]
                .split(|&byte| byte == 0)
                .next()
                .unwrap_or_default();
            layout.add_stream(
                Stream::member(
                    name,
                    Codec::Stored,
                    data.clone(),
                    bytes[data.clone()].into(),
                ),
                guess,
            );
        }
        layout.records.push(Record {
            range: at..end,
            body: data,
            list,
            guess,
            tied: None,
        });
        at = end;
    }
    let spare = (at..bytes.len())
        .step_by(BLOCK)
        .take(if at > 0 { MOST_SPARE_BLOCKS } else { 0 });
    for end in spare
        .map(|start| start + BLOCK)
        .filter(|&end| end <= bytes.len())
    {
        layout.records.push(Record {
            range: end - BLOCK..end,
            body: end..end,
            list,
            guess,
            tied: None,
        });
    }
    at > 0
}

/// Whether a member can end at `at`: before another, before an empty block, or with the file.
fn leads_on(bytes: &[u8], at: usize) -> bool {
    bytes.get(at..at + BLOCK).is_none_or(|block| {
        block.iter().all(|&byte| byte == 0)
            || block[MAGIC..].starts_with(b"ustar")
            || sum_field(bytes, at, 0).is_some()
    })
}

/// The digits of a field of the header at `header`.
fn octal(
    bytes: &[u8],
    header: usize,
    field: Range<usize>,
) -> Option<(Range<usize>, Encoding, usize)> {
    let (start, field) = (header + field.start, &bytes[header..][field]);
    let spaces = field.iter().take_while(|&&byte| byte == b' ').count();
    let width = spaces
        + field[spaces..]
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
    let padded = if spaces > 0 {
        Width::SpacesBefore
    } else {
        Width::ZerosBefore
    };
    let encoding = Encoding::digits(8, padded(width as u8));
    Some((
        start..start + width,
        encoding,
        encoding.read(field)?.0 as usize,
    ))
}

fn sum_field(bytes: &[u8], header: usize, guess: usize) -> Option<DerivedField> {
    let (place, encoding, _) = octal(bytes, header, SUM)?;
    let plain = Sum::plain(Checksum::named("sum of bytes in 32 bits")?, encoding);
    let rule = Rule::Sum(Sum {
        blanked: Some((SUM.len() as u8, b' ')),
        ..plain
    });
    Some(DerivedField {
        place,
        range: header..header + BLOCK,
        rule,
        guess,
    })
    .filter(|field| field.place.len() >= 5 && field.holds(bytes))
}
