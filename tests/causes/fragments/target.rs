//! Puts a message together from its fragments, and prints its checksum.
use std::{env, fs, process};

struct Fragment<'a> {
    offset: u16,
    data: &'a [u8],
}

fn number(input: &mut &[u8]) -> Option<u16> {
    let (bytes, rest) = input.split_first_chunk()?;
    *input = rest;
    Some(u16::from_le_bytes(*bytes))
}

fn read_fragment<'a>(input: &mut &'a [u8], total: u16) -> Option<Fragment<'a>> {
    let offset = number(input)?;
    let length = number(input)?;
    let end = offset + length;
    if end > total {
        return None;
    }
    let (data, rest) = input.split_at_checked(length.into())?;
    *input = rest;
    Some(Fragment { offset, data })
}

fn assemble(fragments: &[Fragment], total: u16) -> Vec<u8> {
    let mut message = vec![0; total.into()];
    for fragment in fragments {
        let start = usize::from(fragment.offset);
        message[start..start + fragment.data.len()].copy_from_slice(fragment.data);
    }
    message
}

fn checksum(mut input: &[u8]) -> Option<u32> {
    let total = number(&mut input)?;
    let count = number(&mut input)?;
    let mut fragments = Vec::new();
    for _ in 0..count {
        fragments.push(read_fragment(&mut input, total)?);
    }
    fragments.sort_by_key(|fragment| fragment.offset);
    Some(assemble(&fragments, total).into_iter().map(u32::from).sum())
}

fn main() {
    let data = env::args().nth(1).and_then(|path| fs::read(path).ok());
    match data.and_then(|data| checksum(&data)) {
        Some(sum) => println!("checksum {sum}"),
        None => process::exit(1),
    }
}
