//! What the bytes suggest is kept only if runs prove it, and size does not hide it.

use unflip_format::CompareOptions;

use crate::made_up::model::Dice;
use crate::made_up::trial::{OPTIONS, compare, minimize, minimize_with};
use crate::writers::{png, png_pixels};

#[test]
fn one_pixel_of_a_smooth_or_a_large_png_is_one_bit() {
    let dice = &mut Dice(1);
    for (row, rows, slope, level, chunk_size) in [
        (32, 32, 3, 6, 8192),
        (96, 32, 1, 6, 8192),
        (96, 32, 5, 0, 8192),
        (96, 32, 2, 6, 1),
        (128, 32, 7, 6, 8192),
        (192, 32, 4, 9, 8192),
        (1024, 1024, 0, 6, 1 << 21),
    ] {
        // Each row starts with its filter. With no slope, the pixels are noise.
        let mut pixel = |at: usize| match at % (row + 1) {
            0 => 1,
            1 => (at / row * 8) as u8,
            _ if slope == 0 => dice.below(256) as u8,
            _ => slope,
        };
        let mut pixels = Vec::from_iter((0..rows * (row + 1)).map(&mut pixel));
        let seed = png(&pixels, level, chunk_size);
        pixels[1] = 0x10;
        for _ in 0..60 {
            let at = row + 1 + dice.below(pixels.len() - row - 1);
            pixels[at] ^= u8::from(!at.is_multiple_of(row + 1)) << dice.below(8);
        }
        let run = |bytes: &[u8]| {
            let pixels = png_pixels(bytes).filter(|it| it.len() == rows * (row + 1))?;
            let has_filters = pixels.iter().step_by(row + 1).all(|&filter| filter < 5);
            has_filters.then_some(pixels[1] == 0x10)
        };
        let done = minimize(Some(&seed), &png(&pixels, 6, chunk_size), 300, run);
        let bits = done.comparison.changes().bits(&done.best);
        assert_eq!(bits, 1, "{row} by {rows}: {:?}", done.notices);
    }
}

#[test]
fn a_stream_stays_packed_if_its_rebuilt_file_misses_and_the_notice_says_only_that() {
    let seed = png(&[7; 600], 6, 8192);
    let mut pixels = [7; 600];
    pixels[9] = 8;
    let crash = png(&pixels, 1, 8192);
    let (_, notices) = compare(OPTIONS, Some(&seed), &crash, |_| Some(false));
    let said = "left as it is, because the file that unflip rebuilt from its contents did not give";
    assert!(notices.iter().any(|it| it.contains(said)), "{notices:?}");
}

#[test]
fn a_large_png_is_opened_with_no_seed() {
    let dice = &mut Dice(2);
    for (size, range) in [(100_000, 256), (480_000, 16)] {
        let mut pixels = Vec::from_iter((0..size).map(|at| (at / 3 + dice.below(range)) as u8));
        pixels[size / 2..][..4].copy_from_slice(b"BOOM");
        let run = |bytes: &[u8]| Some(png_pixels(bytes)?.windows(4).any(|it| it == b"BOOM"));
        let done = minimize(None, &png(&pixels, 1, 8192), 1000, run);
        assert!(
            png_pixels(&done.result).unwrap() == b"BOOM",
            "{:?}",
            done.notices
        );
    }
}

#[test]
fn a_stream_that_the_crash_does_not_need_is_cut_like_any_other_bytes() {
    // The reader wants a whole header, and never looks at the chunks behind it.
    let run = |bytes: &[u8]| (bytes.len() >= 29).then(|| bytes[1..4] == *b"PNG");
    let done = minimize(None, &png(&[7; 600], 6, 8192), 1000, run);
    assert_eq!((done.result.len(), done.comparison.parts().len()), (29, 1));
    assert!(
        !done.notices.concat().contains("packed"),
        "{:?}",
        done.notices
    );
}

#[test]
fn numbers_in_plain_text_are_not_taken_for_lengths() {
    for number in 0..8 {
        let dice = &mut Dice(number);
        let mut line = |_| {
            format!(
                "{} {} + {} + print\n",
                dice.below(999),
                9 + dice.below(90),
                dice.below(50)
            )
        };
        let mut lines = Vec::from_iter((0..40).map(&mut line));
        lines.insert(22, "17 412 ~ 5 3 + * 90 + print\n".into());
        // A stack calculator, which goes wrong when it multiplies a negative number by 8.
        let run = |bytes: &[u8]| {
            let mut stack: Vec<i64> = Vec::new();
            for word in str::from_utf8(bytes).ok()?.split_ascii_whitespace() {
                let value = match word {
                    "print" => stack.pop().map(|_| None)?,
                    "+" => Some(stack.pop()?.wrapping_add(stack.pop()?)),
                    "~" => Some(stack.pop()?.wrapping_neg().wrapping_add(stack.pop()?)),
                    "*" => return Some(stack.pop()? == 8 && stack.pop()? < 0),
                    _ => Some(word.parse().ok()?),
                };
                stack.extend(value);
            }
            Some(false)
        };
        let crash = lines.concat().into_bytes();
        let plain = CompareOptions {
            seeks_structure: false,
            ..OPTIONS
        };
        let [with, without] = [OPTIONS, plain].map(|it| minimize_with(it, None, &crash, 5000, run));
        assert!(!with.comparison.has_derived_fields(), "{:?}", with.notices);
        assert!(with.result.len() <= without.result.len());
    }
}

#[test]
fn the_numbers_of_a_mesh_in_text_are_not_taken_for_lengths() {
    let [seed, crash] = [
        &include_bytes!("../../../tests/real/tinyobj-vertex-colors/seed.obj")[..],
        include_bytes!("../../../tests/real/tinyobj-vertex-colors/crash.obj"),
    ];
    // A reader that objects to most edits would make any guess look needed.
    let run = |bytes: &[u8]| {
        Some(
            bytes.iter().fold(0, |all, byte| all ^ byte) % 2
                == crash.iter().fold(0, |all, byte| all ^ byte) % 2,
        )
    };
    for seed in [Some(seed), None] {
        let (comparison, notices) = compare(OPTIONS, seed, crash, run);
        assert!(!comparison.has_derived_fields(), "{notices:?}");
    }
}

#[test]
fn a_length_that_no_run_has_shown_to_matter_is_not_recomputed() {
    let seed = png(&Vec::from_iter(0..=255), 0, 64);
    let mut pixels = Vec::from_iter(0..=255);
    (pixels[10], pixels[100], pixels[200]) = (0, 0, 0);
    // Stored data keeps its size, so no revert alters a chunk's length.
    let run = |bytes: &[u8]| Some(png_pixels(bytes)?[10] == 0);
    let options = CompareOptions {
        may_unpack: false,
        ..OPTIONS
    };
    let (_, notices) = compare(options, Some(&seed), &png(&pixels, 0, 64), run);
    assert!(!notices.concat().contains("length"), "{notices:?}");
}

#[test]
fn records_are_found_in_a_holder_whose_end_is_damaged_and_has_junk_after_it() {
    let dice = &mut Dice(5);
    let mut junk = |size| Vec::from_iter((0..size).map(|_| dice.below(200) as u8));
    let record =
        |tag: u8, body: &[u8]| [&[tag][..], &(body.len() as u16).to_be_bytes(), body].concat();
    let mut body = Vec::from_iter((0..30).flat_map(|index| record(b'd', &junk(20 + index))));
    body.extend([record(b'd', b"\xee\xee"), junk(300)].concat());
    let crash = [record(b'G', &body), b"\xfe".into(), junk(100)].concat();
    let run = |bytes: &[u8]| {
        let next = |rest: &mut &[u8], tag: u8| {
            let header = rest.split_off(..3).filter(|it| it[0] == tag)?;
            rest.split_off(..usize::from(header[1]) << 8 | usize::from(header[2]))
                .map(Vec::from)
        };
        let rest = &mut &*bytes;
        let body = next(rest, b'G').filter(|_| rest.starts_with(b"\xfe"))?;
        let body = &mut &body[..];
        Some(std::iter::from_fn(|| next(body, b'd')).any(|it| it == b"\xee\xee"))
    };
    let done = minimize(None, &crash, 300, run);
    assert!(done.comparison.has_derived_fields());
    assert_eq!(done.result, b"G\0\x05d\0\x02\xee\xee\xfe");
}

#[test]
fn the_digit_of_a_magic_word_is_no_count() {
    let crash = [&b"REC1\x01"[..], &[0; 11], b"aaaaaa\x09aaaaaaaaa"].concat();
    let run = |bytes: &[u8]| Some(bytes.starts_with(b"REC1") && bytes.len() >= 16);
    let done = minimize(None, &crash, 1000, run);
    let bystanders = done.comparison.bystanders(&done.best, &done.placeholders);
    assert_eq!(done.result, [&b"REC1"[..], &[0; 12]].concat());
    assert_eq!(
        (bystanders.placeholders.len(), bystanders.derived.len()),
        (12, 0)
    );
}

#[test]
fn rows_are_cut_past_a_tree_that_was_guessed_wrongly() {
    let (dice, mut crash) = (&mut Dice(1), b"TABLE".to_vec());
    for index in 0..200 {
        crash.extend(match index {
            50 => b"RFREE",
            160 => b"RUSE!",
            _ => b"RNOOP",
        });
        crash.extend((0..7).map(|_| dice.below(256) as u8));
    }
    let run = |bytes: &[u8]| {
        let mut rows = bytes.strip_prefix(b"TABLE")?.chunks_exact(12);
        rows.clone().all(|row| row[0] == b'R').then_some(())?;
        Some(rows.any(|row| row.starts_with(b"RFREE")) && rows.any(|row| row.starts_with(b"RUSE!")))
    };
    let options = CompareOptions {
        toward: unflip_format::SeedlessGoal::Empty,
        ..OPTIONS
    };
    let done = minimize_with(options, None, &crash, 20_000, run);
    assert_eq!(done.result.len(), 5 + 2 * 12);
}

#[test]
fn a_row_of_false_gzip_headers_is_given_up_on() {
    let crash = b"\x1f\x8b\x08\x08".repeat(65_536);
    let mut inflater = unflip_format::Inflater::new(1 << 20);
    unflip_format::Surveyor::default().survey(&crash, None, Some(&mut inflater), true);
    assert!(
        inflater.is_spent(),
        "reading a name that never ends must count as work"
    );
}
