//! Each test is a half fix, as a function that says whether a file still gets past it.

use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::decompress_to_vec_zlib;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;

/// As many as a verdict takes at least.
const FEW: usize = 500;

fn result(bytes: &[u8], needed: Range<usize>) -> Original {
    let survivor = NeededBytes {
        is_packed: false,
        offset: needed.start,
        hex: String::from_iter(bytes[needed].iter().map(|it| format!("{it:02x}"))),
    };
    Original::minimized(bytes.into(), None, vec![survivor])
}

/// `program` gives its exit status, or `None` if it crashes.
fn is_bypassed(
    originals: &[Original],
    most: usize,
    program: impl Fn(&[u8]) -> Option<i32>,
) -> bool {
    assert!(originals.iter().all(|it| program(&it.bytes).is_some()));
    let mut variations = Variations::of(originals);
    (0..most).any(|_| {
        let status = program(&variations.next().unwrap());
        status.inspect(|&it| variations.tell(it, "")).is_none()
    })
}

fn finds(originals: &[Original], most: usize, crashes: impl Fn(&[u8]) -> bool) -> bool {
    is_bypassed(originals, most, |it| (!crashes(it)).then_some(0))
}

#[test]
fn a_survivor_gets_every_value_and_its_neighbours_come_among_the_likeliest() {
    let originals = [result(b"header \x10 and the rest", 7..8)];
    let all = Vec::from_iter(Variations::of(&originals).take(3000));
    for value in (0..=255).filter(|&it| it != 0x10) {
        let file = [b"header ", &[value][..], b" and the rest"].concat();
        let rank = all.iter().position(|it| *it == file).unwrap() as u32;
        assert!(value.abs_diff(0x10) > 1 || rank < Variations::LIKELIEST);
    }
}

#[test]
fn a_survivor_is_taken_for_part_of_an_integer_of_a_number_in_text_and_of_a_run() {
    let integer = [result(b"size\x07\x12\0\0 rest", 5..6)];
    assert!(finds(&integer, FEW, |it| it == b"size\0\0\0\x80 rest"));
    let text = [result(b"width=900;", 6..7)];
    assert!(finds(&text, FEW, |it| it == b"width=2147483648;"));
    assert!(finds(&text, FEW, |it| it == b"width=-900;"));
    let run = [result(b"<aaaa>", 1..5)];
    assert!(finds(&run, FEW, |it| it == b"<aaaaaaaaaaaa>"));
}

#[test]
fn a_field_far_from_the_survivors_selects_a_mode_in_which_they_are_wider() {
    // Byte 3 is the width of the index at 40, in bits. The patch checks only a narrow index.
    let mut file = [9; 64];
    (file[3], file[40]) = (8, 200);
    let program = |file: &[u8]| match (file.get(3), file.get(40..42)) {
        (Some(16), Some([200, 0])) => None,
        (Some(8 | 16), Some(_)) => Some(0),
        _ => Some(1),
    };
    assert!(is_bypassed(&[result(&file, 40..41)], FEW, program));
}

#[test]
fn what_a_stream_holds_grows_and_shrinks_behind_its_length_and_checksum() {
    let chunk = |contents: &[u8]| {
        let body = [b"DATA", &compress_to_vec_zlib(contents, 6)[..]].concat();
        let (length, sum) = (body.len() as u32 - 4, crc32fast::hash(&body));
        [&length.to_be_bytes()[..], &body, &sum.to_be_bytes()].concat()
    };
    let contents = Vec::from_iter((0..600u32).map(|it| (it * it / 7) as u8));
    let chunks = [
        chunk(b"a first chunk"),
        chunk(b"another one"),
        chunk(&contents),
    ];
    let start = 4 + chunks[0].len() + chunks[1].len();
    let size_of_last = |file: &[u8]| {
        let (length, rest) = file.get(start..)?.split_first_chunk()?;
        let (body, sum) = rest.split_at_checked(u32::from_be_bytes(*length) as usize + 4)?;
        let packed = (sum == crc32fast::hash(body).to_be_bytes()).then(|| &body[4..])?;
        Some(decompress_to_vec_zlib(packed).ok()?.len())
    };
    let originals = [Original::new([b"HEAD", &chunks.concat()[..]].concat())];
    assert!(finds(&originals, FEW, |it| size_of_last(it) > Some(600 + 4096)));
    assert!(finds(&originals, FEW, |it| size_of_last(it)
        .is_some_and(|it| it < 400)));
}

#[test]
fn files_are_crossed() {
    let files = ["ALPHA-----------------", "-----------------OMEGA"];
    let originals = files.map(|it| Original::new(it.into()));
    let has_both = |file: &[u8]| file.starts_with(b"ALPHA") && file.ends_with(b"OMEGA");
    assert!(finds(&originals, FEW, has_both));
}

#[test]
fn any_files_give_the_same_variations_each_time_and_none_twice() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for longest in [0, 1, 2, 3, 9, 40, 200] {
        let mut original = || {
            let length = rng.random_range(0..=longest);
            let bytes = Vec::from_iter((0..length).map(|_| b"\0-19\xff"[rng.random_range(0..5)]));
            let start = rng.random_range(0..=length);
            result(&bytes, start..rng.random_range(start..=length))
        };
        let originals = [original(), original(), original()];
        let hashes = || Vec::from_iter(Variations::of(&originals).take(200).map(hash));
        let first = hashes();
        assert_eq!(first, hashes());
        assert_eq!(HashSet::<_>::from_iter(&first).len(), first.len());
    }
    assert_eq!(Variations::of(&[]).next(), None);
}
