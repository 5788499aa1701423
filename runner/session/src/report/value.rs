//! A field's value in the result, which fq may be unable to parse.
//!
//! fq gives the seed's value but not its encoding. The encoding is taken to be one that turns the
//! seed's bytes into that value, and is then applied to the result's bytes.

use super::fq::{FqFields, Leaf};

const LONGEST_TEXT: usize = 80;
const LONGEST_HEX: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ByteOrder {
    Big,
    Little,
}

#[derive(Clone, Copy)]
enum NumberKind {
    Unsigned,
    Signed,
    Float,
    Flag,
}

/// The byte order of most of the file's numbers. It decides for a number that reads alike in both
/// orders.
pub(super) fn usual_order(layout: &FqFields, seed: &[u8]) -> Option<ByteOrder> {
    let mut lead = 0i64;
    for leaf in layout.leaves.iter().filter(|leaf| leaf.value.is_some()) {
        let fits = |order| kind_in(order, leaf, &seed[leaf.bytes()]).is_some();
        lead += i64::from(fits(ByteOrder::Big)) - i64::from(fits(ByteOrder::Little));
    }
    match lead {
        0 => None,
        1.. => Some(ByteOrder::Big),
        _ => Some(ByteOrder::Little),
    }
}

/// Whether the field is short enough to have its value shown.
pub(super) fn is_shown(leaf: &Leaf) -> bool {
    leaf.bytes().len() <= LONGEST_TEXT
}

/// The values of `leaf`, given the bytes that it touches in the seed and in the result.
pub(super) fn before_and_after(
    leaf: &Leaf,
    usual: Option<ByteOrder>,
    old: &[u8],
    new: &[u8],
) -> Option<(String, String)> {
    if let Some((before, after)) = leaf.value.clone().zip(number(leaf, usual, old, new)) {
        return Some(match &leaf.symbol {
            Some(symbol) => (format!("{before} ({symbol})"), after),
            None => (before, after),
        });
    }
    let letters = old
        .iter()
        .take_while(|byte| (b' '..=b'~').contains(byte))
        .count();
    let is_padded_string = letters > 0 && old[letters..].iter().all(|&byte| byte == 0);
    if leaf.value.is_none() && is_padded_string && new.len() <= 2 * LONGEST_TEXT {
        let quoted = |bytes: &[u8]| format!("\"{}\"", bytes.escape_ascii());
        return Some((quoted(old), quoted(new)));
    }
    let spaced = |bytes: &[u8]| {
        let pairs: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        format!("[{}]", pairs.join(" "))
    };
    (old.len().max(new.len()) <= LONGEST_HEX).then(|| (spaced(old), spaced(new)))
}

/// `None` unless every encoding that fits the seed reads `new` alike.
fn number(leaf: &Leaf, usual: Option<ByteOrder>, old: &[u8], new: &[u8]) -> Option<String> {
    let reading = |order| read(kind_in(order, leaf, old)?, order, leaf, new);
    match (reading(ByteOrder::Big), reading(ByteOrder::Little)) {
        (Some(big), Some(little)) if big != little => match usual? {
            ByteOrder::Big => Some(big),
            ByteOrder::Little => Some(little),
        },
        (big, little) => big.or(little),
    }
}

fn kind_in(order: ByteOrder, leaf: &Leaf, old: &[u8]) -> Option<NumberKind> {
    let value = leaf.value.as_deref()?;
    let fits = |&kind: &NumberKind| match (kind, read(kind, order, leaf, old)) {
        (_, None) => false,
        // fq widens a float before it prints it.
        (NumberKind::Float, Some(text)) => match (text.parse::<f64>(), value.parse::<f64>()) {
            (Ok(ours), Ok(theirs)) => ours as f32 == theirs as f32,
            _ => false,
        },
        (_, Some(text)) => text == value,
    };
    [
        NumberKind::Unsigned,
        NumberKind::Signed,
        NumberKind::Flag,
        NumberKind::Float,
    ]
    .into_iter()
    .find(fits)
}

fn read(kind: NumberKind, order: ByteOrder, leaf: &Leaf, bytes: &[u8]) -> Option<String> {
    let width = leaf.stop - leaf.start;
    if width > 64 || bytes.len() != leaf.bytes().len() {
        return None;
    }
    let append = |bits: u128, &byte: &u8| bits << 8 | u128::from(byte);
    let bits = match order {
        ByteOrder::Big => {
            bytes.iter().fold(0, append) >> (leaf.stop.next_multiple_of(8) - leaf.stop)
        }
        ByteOrder::Little if width == 8 * bytes.len() as u64 => bytes.iter().rev().fold(0, append),
        // Packed bits say nothing about byte order.
        ByteOrder::Little => return read(kind, ByteOrder::Big, leaf, bytes),
    };
    let bits = (bits as u64) << (64 - width);
    let unsigned = bits >> (64 - width);
    match (kind, width) {
        (NumberKind::Unsigned, _) => Some(unsigned.to_string()),
        (NumberKind::Signed, _) => Some((bits.cast_signed() >> (64 - width)).to_string()),
        (NumberKind::Flag, _) => Some((unsigned != 0).to_string()),
        (NumberKind::Float, 32) => Some(format!("{:?}", f32::from_bits(unsigned as u32))),
        (NumberKind::Float, 64) => Some(format!("{:?}", f64::from_bits(unsigned))),
        (NumberKind::Float, _) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(
        bits: (u64, u64),
        value: &str,
        usual: Option<ByteOrder>,
        old: &[u8],
        new: &[u8],
    ) -> String {
        let leaf = Leaf {
            start: bits.0,
            stop: bits.1,
            value: Some(value.to_owned()).filter(|value| !value.is_empty()),
            ..Leaf::default()
        };
        before_and_after(&leaf, usual, old, new).unwrap().1
    }

    #[test]
    fn the_result_is_read_as_the_seed_was() {
        assert_eq!(after((0, 16), "2", None, &[2, 0], &[2, 1]), "258");
        assert_eq!(after((0, 16), "2", None, &[0, 2], &[2, 1]), "513");
        assert_eq!(after((0, 8), "-2", None, &[0xfe], &[0xfc]), "-4");
        assert_eq!(
            after((4, 12), "35", None, &[0x12, 0x34], &[0x1a, 0x34]),
            "163"
        );
        assert_eq!(after((3, 4), "false", None, &[0], &[0x10]), "true");
        let (old, new) = (0.1f32.to_le_bytes(), (-0.1f32).to_le_bytes());
        assert_eq!(
            after((0, 32), "0.10000000149011612", None, &old, &new),
            "-0.1"
        );
        assert_eq!(
            after((0, 32), "", None, b"IHDR", b"IH\x04R"),
            r#""IH\x04R""#
        );
    }

    #[test]
    fn a_zero_takes_the_files_byte_order_or_stays_bytes() {
        assert_eq!(
            after((0, 16), "0", Some(ByteOrder::Little), &[0, 0], &[1, 0]),
            "1"
        );
        assert_eq!(
            after((0, 16), "0", Some(ByteOrder::Big), &[0, 0], &[1, 0]),
            "256"
        );
        assert_eq!(after((0, 16), "0", None, &[0, 0], &[1, 0]), "[01 00]");
    }

    #[test]
    fn an_unknown_encoding_is_not_guessed_at() {
        assert_eq!(
            after((0, 16), "300", None, &[0xac, 2], &[0xac, 3]),
            "[ac 03]"
        );
    }
}
