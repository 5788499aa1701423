//! Real formats, written and read by other code than that under test.

use std::io::{Cursor, Read, Write};

use flate2::read::{MultiGzDecoder, ZlibDecoder};
use flate2::write::{DeflateEncoder, ZlibEncoder};
use flate2::{Compression, GzBuilder};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

pub type Files<'a> = &'a [(&'a str, &'a [u8])];

#[derive(Clone, Copy, Debug, Default)]
pub struct ZipStyle {
    pub is_stored: bool,
    /// The CRC and the sizes follow the data.
    pub is_streamed: bool,
    pub is_zip64: bool,
}

impl ZipStyle {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..8).map(|bits| Self {
            is_stored: bits & 1 != 0,
            is_streamed: bits & 2 != 0,
            is_zip64: bits & 4 != 0,
        })
    }
}

pub fn zip(style: ZipStyle, files: Files) -> Vec<u8> {
    let method = match style.is_stored {
        true => CompressionMethod::Stored,
        false => CompressionMethod::Deflated,
    };
    let options = SimpleFileOptions::DEFAULT.compression_method(method);
    let options = options.large_file(style.is_zip64);
    let mut bytes = Vec::new();
    macro_rules! fill {
        ($writer:expr) => {{
            let mut writer = $writer;
            for (name, contents) in files {
                writer.start_file(*name, options).unwrap();
                writer.write_all(contents).unwrap();
            }
            writer.finish().unwrap();
        }};
    }
    match style.is_streamed {
        true => fill!(ZipWriter::new_stream(&mut bytes)),
        false => fill!(ZipWriter::new(Cursor::new(&mut bytes))),
    }
    bytes
}

/// `None` unless the directory, every header and every data descriptor agree with the contents.
pub fn unzip(bytes: &[u8]) -> Option<Vec<(String, Vec<u8>)>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).ok()?;
    let member = |index| {
        let (mut member, mut contents) = (archive.by_index(index).ok()?, Vec::new());
        member.read_to_end(&mut contents).ok()?;
        let (header, start) = (
            member.header_start() as usize,
            member.data_start()? as usize,
        );
        let (packed_size, size) = (member.compressed_size(), contents.len() as u64);
        let has = |bytes: &[u8], parts: &[&[u8]]| bytes.starts_with(&parts.concat());
        let crc = member.crc32().to_le_bytes();
        let narrow = [packed_size, size].map(|it| (it as u32).to_le_bytes());
        let wide = [packed_size, size].map(u64::to_le_bytes);
        let agrees = if bytes[header + 6] & 8 != 0 {
            let descriptor = bytes.get(start + packed_size as usize + 4..)?;
            has(descriptor, &[&crc, &wide[0], &wide[1]])
                || has(descriptor, &[&crc, &narrow[0], &narrow[1]])
        } else {
            has(&bytes[header + 14..], &[&crc, &narrow[0], &narrow[1]])
                || has(&bytes[header + 14..], &[&crc, &[0xff; 8]])
                    && has(&bytes[start - 16..], &[&wide[1], &wide[0]])
        };
        (agrees && member.size() == size).then_some((member.name().ok()?.into(), contents))
    };
    (0..ZipArchive::new(Cursor::new(bytes)).ok()?.len())
        .map(member)
        .collect()
}

pub fn zip_member(bytes: &[u8], name: &str) -> Option<Vec<u8>> {
    Some(unzip(bytes)?.into_iter().find(|it| it.0 == name)?.1)
}

pub fn gzip(name: Option<&str>, contents: &[u8]) -> Vec<u8> {
    let builder = name.map_or_else(GzBuilder::new, |name| GzBuilder::new().filename(name));
    let mut encoder = builder.write(Vec::new(), Compression::default());
    encoder.write_all(contents).unwrap();
    encoder.finish().unwrap()
}

pub fn gunzip(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut contents = Vec::new();
    MultiGzDecoder::new(bytes).read_to_end(&mut contents).ok()?;
    Some(contents)
}

pub fn bgzf(contents: &[u8]) -> Vec<u8> {
    let block = |block: &[u8]| {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(block).unwrap();
        let packed = encoder.finish().unwrap();
        let trailer = [crc32fast::hash(block), block.len() as u32].map(u32::to_le_bytes);
        let header = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0";
        let size = (packed.len() as u16 + 25).to_le_bytes();
        [header, &size[..], &packed, trailer.as_flattened()].concat()
    };
    contents
        .chunks(700)
        .chain([&[][..]])
        .flat_map(block)
        .collect()
}

fn tar_sum(header: &[u8]) -> String {
    let bytes = header[..148].iter().chain(&[b' '; 8]).chain(&header[156..]);
    format!("{:06o}\0 ", bytes.map(|&byte| u32::from(byte)).sum::<u32>())
}

pub fn tar(files: Files) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (name, contents) in files {
        let mut header = [0; 512];
        header[..name.len()].copy_from_slice(name.as_bytes());
        header[124..135].copy_from_slice(format!("{:011o}", contents.len()).as_bytes());
        header[257..265].copy_from_slice(b"ustar\x0000");
        let sum = tar_sum(&header);
        header[148..156].copy_from_slice(sum.as_bytes());
        bytes.extend([&header[..], contents].concat());
        bytes.resize(bytes.len().next_multiple_of(512), 0);
    }
    [bytes, vec![0; 1024]].concat()
}

/// What the last member holds.
pub fn untar(mut bytes: &[u8]) -> Option<Vec<u8>> {
    let mut last = None;
    while let Some(header) = bytes.split_off(..512).filter(|it| it[148] != 0) {
        (header[148..156] == *tar_sum(header).as_bytes()).then_some(())?;
        let size = usize::from_str_radix(str::from_utf8(&header[124..135]).ok()?, 8).ok()?;
        last = Some(bytes.split_off(..size.next_multiple_of(512))?[..size].to_vec());
    }
    last
}

/// A PNG whose pixels are packed at this `level` into chunks of `chunk_size` bytes.
pub fn png(pixels: &[u8], level: u32, chunk_size: usize) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(level));
    encoder.write_all(pixels).unwrap();
    let packed = encoder.finish().unwrap();
    let mut chunks = vec![(b"IHDR", &b"\0\0\0\x20\0\0\0\x20\x08\x02\0\0\0"[..])];
    chunks.extend(packed.chunks(chunk_size).map(|data| (b"IDAT", data)));
    chunks.push((b"IEND", b""));
    let mut bytes = b"\x89PNG\r\n\x1a\n".to_vec();
    for (tag, data) in chunks {
        let (length, body) = (data.len() as u32, [tag, data].concat());
        let crc = crc32fast::hash(&body);
        bytes.extend([&length.to_be_bytes(), &body[..], &crc.to_be_bytes()].concat());
    }
    bytes
}

/// What the `IDAT` chunks hold. `None` unless every length and every CRC is right.
pub fn png_stream(bytes: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut packed) = (bytes.strip_prefix(b"\x89PNG\r\n\x1a\n")?, Vec::new());
    let word = |rest: &mut &[u8]| Some(u32::from_be_bytes(*rest.split_off(..4)?.first_chunk()?));
    while !rest.is_empty() {
        let length = word(&mut rest)? as usize;
        let body = rest.split_off(..length + 4)?;
        (word(&mut rest)? == crc32fast::hash(body)).then_some(())?;
        packed.extend(body.strip_prefix(b"IDAT").unwrap_or_default());
    }
    Some(packed)
}

pub fn png_pixels(bytes: &[u8]) -> Option<Vec<u8>> {
    let packed = png_stream(bytes)?;
    let (mut decoder, mut pixels) = (ZlibDecoder::new(&packed[..]), Vec::new());
    decoder.read_to_end(&mut pixels).ok()?;
    Some(pixels)
}
