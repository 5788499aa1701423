//! Formats that are each of a kind of their own.

use std::io::{Read, Write};

use super::model::{Format, Node, leaves};
use super::tagged::{Number, Sum};

const WORD: Number = Number::Little(4);
const SHORT: Number = Number::Big(2);

pub fn all() -> Vec<Format> {
    let text = |format| Format {
        is_text: true,
        ..format
    };
    let sized = |size, format| Format {
        leaf_size: Some(size),
        ..format
    };
    let packed = |format| Format {
        is_canonical: false,
        ..format
    };
    vec![
        directory("directory first", true),
        directory("directory last", false),
        indexed(),
        names_and_values(),
        protobuf(),
        chained(),
        sized(24, table()),
        sized(248, pages()),
        sized(45, unframed()),
        text(netstrings()),
        text(chunked()),
        text(messages()),
        text(sentences()),
        text(sealed_text()),
        packed(compressed("zlib with sizes", true)),
        packed(compressed("raw deflate", false)),
        packed(cut_stream()),
    ]
}

fn flat(
    name: &str,
    write: impl Fn(Vec<&[u8]>) -> Vec<u8> + 'static,
    read: impl Fn(&[u8]) -> Option<Vec<Vec<u8>>> + 'static,
) -> Format {
    Format::new(
        name,
        0,
        move |nodes| write(leaves(nodes)),
        move |bytes| Some(read(bytes)?.into_iter().map(Node::Leaf).collect()),
    )
}

/// Applies `next` until no bytes are left.
fn each<T>(mut bytes: &[u8], mut next: impl FnMut(&mut &[u8]) -> Option<T>) -> Option<Vec<T>> {
    std::iter::from_fn(|| (!bytes.is_empty()).then(|| next(&mut bytes))).collect()
}

fn until<'a>(bytes: &mut &'a [u8], end: &[u8]) -> Option<&'a [u8]> {
    let size = bytes.windows(end.len()).position(|it| it == end)?;
    Some(&bytes.split_off(..size + end.len())?[..size])
}

fn number(digits: &[u8], radix: u32) -> Option<usize> {
    usize::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

/// A count, the directory's offset, and entries of a kind, an offset and a size.
fn directory(name: &str, is_first: bool) -> Format {
    let write = move |blobs: Vec<&[u8]>| {
        let data = blobs.concat();
        let mut offset = 12 + if is_first { 12 * blobs.len() } else { 0 };
        let entry = |blob: &&[u8]| {
            offset += blob.len();
            [
                b"LUMP".to_vec(),
                WORD.write(offset - blob.len()),
                WORD.write(blob.len()),
            ]
            .concat()
        };
        let entries = blobs.iter().flat_map(entry).collect();
        let start = 12 + if is_first { 0 } else { data.len() };
        let rest = if is_first {
            [entries, data]
        } else {
            [data, entries]
        };
        [
            b"PACK".to_vec(),
            WORD.write(blobs.len()),
            WORD.write(start),
            rest.concat(),
        ]
        .concat()
    };
    flat(name, write, |bytes| {
        let header = &mut bytes.get(4..)?;
        let (count, start) = (WORD.read(header)?, WORD.read(header)?);
        each(bytes.get(start..start + 12 * count)?, |entry| {
            let (_, offset, size) = (WORD.read(entry)?, WORD.read(entry)?, WORD.read(entry)?);
            Some(bytes.get(offset..offset + size)?.into())
        })
    })
}

/// Records, then the offset of each, then their count.
fn indexed() -> Format {
    let write = |records: Vec<&[u8]>| {
        let (mut bytes, mut index) = (b"IDX1".to_vec(), Vec::new());
        for record in &records {
            index.extend(WORD.write(bytes.len()));
            bytes.extend([&[7][..], &SHORT.write(record.len()), record].concat());
        }
        [bytes, index, WORD.write(records.len())].concat()
    };
    flat("index of offsets", write, |bytes| {
        let count = WORD.read(&mut bytes.get(bytes.len().checked_sub(4)?..)?)?;
        each(
            bytes.get(4..bytes.len().checked_sub(4 + 4 * count)?)?,
            |rest| {
                let size = rest.split_off(..1).and_then(|_| SHORT.read(rest))?;
                Some(rest.split_off(..size)?.into())
            },
        )
    })
}

/// Each leaf is cut into a name of one to five bytes and a value, which the reader joins again.
fn names_and_values() -> Format {
    let entry = |leaf: &[u8]| {
        let (value, name) =
            leaf.split_at(leaf.len() - leaf.len() % 5 * usize::from(leaf.len() > 8));
        [&[name.len() as u8], name, &WORD.write(value.len()), value].concat()
    };
    let write = move |all: Vec<&[u8]>| {
        [
            b"KV\x01".to_vec(),
            all.into_iter().flat_map(entry).collect(),
        ]
        .concat()
    };
    let read = |bytes: &[u8]| {
        each(bytes.strip_prefix(b"KV\x01")?, |rest| {
            let name = Number::Big(1)
                .read(rest)
                .and_then(|size| rest.split_off(..size))?;
            Some(
                [
                    WORD.read(rest).and_then(|size| rest.split_off(..size))?,
                    name,
                ]
                .concat(),
            )
        })
    };
    Format {
        is_canonical: false,
        ..flat("names and values", write, read)
    }
}

fn protobuf() -> Format {
    fn write(nodes: &[Node]) -> Vec<u8> {
        let field = |node: &Node| {
            let (key, body) = match node {
                Node::Leaf(bytes) => (0x12, bytes.clone()),
                Node::Group(inner) => (0x1a, write(inner)),
            };
            [vec![key], Number::Varint.write(body.len()), body].concat()
        };
        [
            vec![0x08, 0xac, 0x02],
            nodes.iter().flat_map(field).collect(),
        ]
        .concat()
    }
    fn read(bytes: &[u8]) -> Option<Vec<Node>> {
        each(bytes.get(3..)?, |rest| {
            let key = *rest.split_off_first()?;
            let body = Number::Varint
                .read(rest)
                .and_then(|size| rest.split_off(..size))?;
            Some(if key == 0x12 {
                Node::Leaf(body.into())
            } else {
                Node::Group(read(body)?)
            })
        })
    }
    Format::new("protobuf", 3, write, read)
}

/// Each CRC goes on from the one before.
fn chained() -> Format {
    let write = |records: Vec<&[u8]>| {
        let record = |(index, record): (usize, &&[u8])| {
            [
                &SHORT.write(record.len()),
                *record,
                &WORD.write(Sum::Crc32.of(&records[..=index].concat())),
            ]
            .concat()
        };
        [
            b"WAL0".to_vec(),
            records.iter().enumerate().flat_map(record).collect(),
        ]
        .concat()
    };
    flat("chained CRC", write, |bytes| {
        each(bytes.get(4..)?, |rest| {
            let size = SHORT.read(rest)?;
            Some(rest.split_off(..size + 4)?[..size].into())
        })
    })
}

fn table() -> Format {
    let row = |row: &[u8]| [b"R\x01", row, &SHORT.write(Sum::Xmodem.of(row))].concat();
    let write = move |rows: Vec<&[u8]>| {
        [
            b"TBL\0".to_vec(),
            SHORT.write(rows.len()),
            rows.into_iter().flat_map(row).collect(),
        ]
        .concat()
    };
    flat("counted rows", write, |bytes| {
        each(bytes.get(6..)?, |rest| {
            Some(rest.split_off(..28)?[2..26].into())
        })
    })
}

/// The sum lies inside its page, and counts as zeros.
fn pages() -> Format {
    let page = |data: &[u8]| {
        [
            b"PAGE",
            &WORD.write(Sum::Crc32c.of(&[b"PAGE\0\0\0\0", data].concat()))[..],
            data,
        ]
        .concat()
    };
    let write = move |pages: Vec<&[u8]>| pages.into_iter().flat_map(page).collect();
    flat("pages", write, |bytes| {
        each(bytes, |rest| Some(rest.split_off(..256)?[8..].into()))
    })
}

/// Nothing but the sums shows where a block ends.
fn unframed() -> Format {
    let block = |data: &[u8]| [data, &Number::Big(4).write(Sum::Crc32.of(data))].concat();
    let write = move |blocks: Vec<&[u8]>| blocks.into_iter().flat_map(block).collect();
    flat("bare blocks", write, |bytes| {
        each(bytes, |rest| Some(rest.split_off(..49)?[..45].into()))
    })
}

fn netstrings() -> Format {
    fn write(nodes: &[Node]) -> Vec<u8> {
        let one = |node: &Node| {
            let (body, end) = match node {
                Node::Leaf(bytes) => (bytes.clone(), b","),
                Node::Group(inner) => (write(inner), b"]"),
            };
            [format!("{}:", body.len()).as_bytes(), &body, end].concat()
        };
        nodes.iter().flat_map(one).collect()
    }
    fn read(bytes: &[u8]) -> Option<Vec<Node>> {
        each(bytes, |rest| {
            let body = number(until(rest, b":")?, 10).and_then(|size| rest.split_off(..size))?;
            Some(if *rest.split_off_first()? == b',' {
                Node::Leaf(body.into())
            } else {
                Node::Group(read(body)?)
            })
        })
    }
    Format::new("nested netstrings", 3, write, read)
}

fn chunked() -> Format {
    let chunk = |data: &[u8]| [format!("{:x}\r\n", data.len()).as_bytes(), data, b"\r\n"].concat();
    flat(
        "hex chunks",
        move |all| all.into_iter().flat_map(chunk).collect(),
        |bytes| {
            each(bytes, |rest| {
                let size = number(until(rest, b"\r\n")?, 16)?;
                Some(rest.split_off(..size.checked_add(2)?)?[..size].into())
            })
        },
    )
}

fn messages() -> Format {
    let message = |data: &[u8]| {
        [
            format!("Size: {}\nKind: note\n\n", data.len()).as_bytes(),
            data,
        ]
        .concat()
    };
    flat(
        "headers",
        move |all| all.into_iter().flat_map(message).collect(),
        |bytes| {
            each(bytes, |rest| {
                let size = number(until(rest, b"\n")?.get(6..)?, 10)?;
                until(rest, b"\n\n")?;
                Some(rest.split_off(..size)?.into())
            })
        },
    )
}

fn sentences() -> Format {
    let line = |data: &[u8]| {
        [
            b"$",
            data,
            format!("*{:02X}\r\n", Sum::Xor8.of(data)).as_bytes(),
        ]
        .concat()
    };
    flat(
        "XOR on each line",
        move |all| all.into_iter().flat_map(line).collect(),
        |bytes| {
            each(bytes, |rest| {
                let line = until(rest, b"\r\n")?;
                Some(line.get(1..line.len().checked_sub(3)?)?.into())
            })
        },
    )
}

fn sealed_text() -> Format {
    let write = |lines: Vec<&[u8]>| {
        let body: Vec<u8> = lines
            .into_iter()
            .flat_map(|line| [line, b"\n"].concat())
            .collect();
        [
            format!("adler {}\n", Sum::Adler.of(&body)).into_bytes(),
            body,
        ]
        .concat()
    };
    flat("decimal Adler-32", write, |mut bytes| {
        until(&mut bytes, b"\n")?;
        each(bytes, |rest| Some(until(rest, b"\n")?.into()))
    })
}

fn plain(records: Vec<&[u8]>) -> Vec<u8> {
    records
        .into_iter()
        .flat_map(|record| [&SHORT.write(record.len()), record].concat())
        .collect()
}

fn read_plain(bytes: &[u8]) -> Option<Vec<Vec<u8>>> {
    each(bytes, |rest| {
        Some(
            SHORT
                .read(rest)
                .and_then(|size| rest.split_off(..size))?
                .into(),
        )
    })
}

fn deflate(contents: &[u8], is_zlib: bool) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(contents).unwrap();
    let packed = encoder.finish().unwrap();
    if is_zlib {
        packed
    } else {
        packed[2..packed.len() - 4].into()
    }
}

fn inflate(packed: &[u8], is_zlib: bool) -> Option<Vec<u8>> {
    let mut contents = Vec::new();
    let read = match is_zlib {
        true => flate2::read::ZlibDecoder::new(packed).read_to_end(&mut contents),
        false => flate2::read::DeflateDecoder::new(packed).read_to_end(&mut contents),
    };
    read.ok().map(|_| contents)
}

/// The sizes and the sum of the contents stand before the stream.
fn compressed(name: &str, is_zlib: bool) -> Format {
    let write = move |records: Vec<&[u8]>| {
        let contents = plain(records);
        let packed = deflate(&contents, is_zlib);
        let numbers =
            [contents.len(), packed.len(), Sum::Crc32.of(&contents)].map(|it| WORD.write(it));
        [b"SAVE".to_vec(), numbers.concat(), packed].concat()
    };
    flat(name, write, move |bytes| {
        let rest = &mut bytes.strip_prefix(b"SAVE")?;
        let numbers = [WORD.read(rest)?, WORD.read(rest)?, WORD.read(rest)?];
        let contents = inflate(rest, is_zlib)?;
        (numbers == [contents.len(), rest.len(), Sum::Crc32.of(&contents)])
            .then(|| read_plain(&contents))?
    })
}

/// One zlib stream in packets that each have a CRC.
fn cut_stream() -> Format {
    let packet = |data: &[u8]| {
        [
            b"D",
            &SHORT.write(data.len())[..],
            data,
            &SHORT.write(Sum::Modbus.of(data)),
        ]
        .concat()
    };
    let write = move |records: Vec<&[u8]>| {
        deflate(&plain(records), true)
            .chunks(200)
            .flat_map(packet)
            .collect()
    };
    flat("zlib in packets", write, move |bytes| {
        let pieces = each(bytes, |rest| {
            let size = SHORT.read(&mut rest.get(1..)?)?;
            let whole = rest.split_off(..size + 5)?;
            (packet(&whole[3..3 + size]) == whole).then(|| whole[3..3 + size].to_vec())
        })?;
        read_plain(&inflate(&pieces.concat(), true)?)
    })
}
