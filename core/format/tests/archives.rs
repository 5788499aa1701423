//! Zip, gzip and tar: as the whole file, and within one another.

use proptest::prelude::*;
use unflip_core::Mask;
use unflip_core::changes::{Override, Unit};
use unflip_format::{Adjustments, CompareOptions, Packer, SeedlessGoal};

use crate::made_up::model::Dice;
use crate::made_up::trial::{OPTIONS, compare, minimize, minimize_with, reopened, written};
use crate::writers::*;

fn contains(bytes: &[u8], word: &[u8]) -> bool {
    bytes.windows(word.len()).any(|it| it == word)
}

/// A seed, and a crash file with edits all over. The crash needs only the `!!` inserted at 558.
fn texts(size: usize) -> [Vec<u8>; 2] {
    let dice = &mut Dice(4);
    let seed: Vec<u8> = (0..size)
        .map(|_| b"abcdefghijklmno\n"[dice.below(16)])
        .collect();
    let mut crash = seed.clone();
    for edit in 0..12 {
        let at = 600 + dice.below(crash.len() - 609);
        crash.splice(at..at + edit % 3 * 4, b"#".repeat(edit % 4 + 1));
    }
    crash.splice(558..558, *b"!!");
    crash.insert(100, b'#');
    [seed, crash]
}

type Pack<'a> = &'a dyn Fn(&[u8]) -> Vec<u8>;
type Unpack<'a> = &'a dyn Fn(&[u8]) -> Option<Vec<u8>>;

/// With a seed the result is the seed's text with the two bytes, and with none it is those alone.
fn check_minimized(pack: Pack, unpack: Unpack, member: &str) {
    let [seed, crash] = texts(1500);
    let run = |bytes: &[u8]| Some(contains(&unpack(bytes)?, b"!!"));
    let done = minimize(Some(&pack(&seed)), &pack(&crash), 1000, run);
    let survivors = done.comparison.differences(&done.best, 9);
    let survivors = Vec::from_iter(survivors.iter().map(|it| (it.member.as_deref(), it.offset)));
    assert_eq!(survivors, [(Some(member), 558)], "{:?}", done.notices);
    let expected = [&seed[..558], b"!!", &seed[558..]].concat();
    assert_eq!(unpack(&done.result), Some(expected), "{member}");

    let alone = minimize(None, &pack(&crash), 5000, run);
    assert_eq!(unpack(&alone.result).unwrap(), b"!!", "{member}");
}

#[test]
fn every_style_of_zip_is_opened_as_the_file_and_within_a_tar() {
    for style in ZipStyle::all() {
        let pack = |text: &[u8]| zip(style, &[("idle", b"unused"), ("app.conf", text)]);
        let unpack = |bytes: &[u8]| zip_member(bytes, "app.conf");
        check_minimized(&pack, &unpack, "app.conf");
        check_minimized(
            &|text| tar(&[("in.zip", &pack(text))]),
            &|bytes| unpack(&untar(bytes)?),
            "in.zip/app.conf",
        );
    }
}

#[test]
fn archives_are_opened_within_archives_and_in_irregular_files() {
    let zipped = |name: &str, bytes: &[u8]| zip(ZipStyle::default(), &[(name, bytes)]);
    check_minimized(
        &|text| {
            let files = tar(&[("other", b"idle"), ("app.conf.gz", &gzip(None, text))]);
            zipped("in.zip", &zipped("in.tar", &files))
        },
        &|bytes| {
            gunzip(&untar(&zip_member(
                &zip_member(bytes, "in.zip")?,
                "in.tar",
            )?)?)
        },
        "in.zip/in.tar/app.conf.gz/gzip stream at 0x0",
    );
    check_minimized(&|text| tar(&[("app.conf", text)]), &untar, "app.conf");
    check_minimized(&|text| gzip(Some("app.conf"), text), &gunzip, "app.conf");
    check_minimized(
        &|text| [gzip(Some("app.conf"), text), vec![0; 99]].concat(),
        &|bytes| gunzip(bytes.strip_suffix(&[0; 99])?),
        "app.conf",
    );
    check_minimized(
        &|text| [&b"#!/bin/sh\nexit\n"[..], &zipped("app.conf", text)].concat(),
        &|bytes| zip_member(bytes, "app.conf"),
        "app.conf",
    );
    check_minimized(&bgzf, &gunzip, "BGZF stream at 0x0");
}

#[test]
fn gzip_streams_of_one_name_are_told_apart() {
    let pack = |text: &[u8]| [gzip(Some("log"), b"# first\n"), gzip(Some("log"), text)].concat();
    let unpack = |bytes: &[u8]| Some(gunzip(bytes)?.strip_prefix(b"# first\n")?.into());
    check_minimized(&pack, &unpack, "log (member 2)");
}

#[test]
fn a_gzip_stream_is_shrunk_by_its_lines() {
    let options = CompareOptions {
        unit: Some(Unit::Line),
        toward: SeedlessGoal::Empty,
        ..OPTIONS
    };
    let crash = gzip(None, b"one\ntwo !!\nthree\nfour\n");
    let run = |bytes: &[u8]| Some(contains(&gunzip(bytes)?, b"!!"));
    let done = minimize_with(options, None, &crash, 100, run);
    assert_eq!(gunzip(&done.result).unwrap(), b"two !!\n");
}

#[test]
fn raw_bytes_are_used_where_an_archive_is_damaged_or_repacking_loses_the_crash() {
    let [seed, mut repacked] = texts(1500).map(|text| gzip(None, &text));
    // Offset 4 is the low byte of the time in the header, which repacking takes from the seed.
    let mut damaged = seed.clone();
    (repacked[4], damaged[4], damaged[200]) = (1, 1, !damaged[200]);
    for (crash, reason) in [(repacked, "once it is repacked"), (damaged, "damaged")] {
        let done = minimize(Some(&seed), &crash, 1000, |bytes| Some(bytes[4] == 1));
        let notice = &done.notices[0];
        assert!(
            notice.contains("raw bytes") && notice.contains(reason),
            "{notice}"
        );
        let survivors = done.comparison.differences(&done.best, 9).into_iter();
        let survivors = Vec::from_iter(survivors.map(|it| (it.member, it.offset, it.bit)));
        assert_eq!(survivors, [(None, 4, Some(0))]);
    }
}

#[test]
fn a_flipped_bit_in_a_zips_declared_size_is_damage_and_not_excess() {
    let seed = zip(ZipStyle::default(), &[("text", &texts(1500)[0])]);
    let mut crash = seed.clone();
    let entry = crash.windows(4).position(|it| it == b"PK\x01\x02").unwrap();
    crash[entry + 27] ^= 0x80;
    let done = minimize(Some(&seed), &crash, 100, |bytes| Some(bytes != seed));
    assert!(done.notices[0].starts_with("Using the raw bytes"));
    assert_eq!(done.comparison.changes().bits(&done.best), 1);
}

#[test]
fn a_large_member_is_repacked_soundly_whatever_came_before() {
    let ([seed, crash], dice) = (texts(300_000), &mut Dice(5));
    let stored = ZipStyle {
        is_stored: true,
        ..ZipStyle::default()
    };
    let unzip = |bytes: &[u8]| zip_member(bytes, "text");
    let kinds: [(Pack, Unpack); 4] = [
        (&|text| zip(ZipStyle::default(), &[("text", text)]), &unzip),
        (&|text| zip(stored, &[("text", text)]), &unzip),
        (&|text| gzip(None, text), &gunzip),
        (&|text| png(text, 1, 8192), &png_pixels),
    ];
    for (kind, (pack, unpack)) in kinds.into_iter().enumerate() {
        let run = |bytes: &[u8]| Some(contains(&unpack(bytes)?, b"!!"));
        let (comparison, _) = compare(OPTIONS, Some(&pack(&seed)), &pack(&crash), run);
        let (mut packer, mut mask) = (Packer::default(), Mask::default());
        let (changes, part) = (comparison.changes(), comparison.parts().pop().unwrap());
        for turn in 0..6 {
            let start = dice.below(changes.len() as usize - 9) as u32;
            mask = mask.symmetric_difference(&Mask::from(start..start + 9));
            let typed = (turn % 3 == 1).then(|| Override {
                result_offset: (part.seed.start + dice.below(290_000)) as u32,
                value: b'?',
            });
            let adjustments = Adjustments {
                overrides: typed.as_slice(),
                ..Adjustments::default()
            };
            let file = comparison.file(&mask, adjustments, &mut packer).concat();
            let mut expected = changes.apply(comparison.seed(), comparison.crash(), &mask);
            match typed {
                Some(typed) => expected[typed.result_offset as usize] = typed.value,
                None => assert!(file == written(&comparison, &mask)),
            }
            let expected = &expected[part.seed.start..];
            assert!(
                unpack(&file).unwrap() == expected,
                "kind {kind}, turn {turn}"
            );
        }
    }
}

fn members() -> impl Strategy<Value = Vec<(String, Vec<u8>)>> {
    let contents = prop::collection::vec(b'a'..b'e', 0..40);
    let members = prop::collection::btree_map("[a-e]", contents, 1..5);
    members.prop_map(Vec::from_iter).prop_shuffle()
}

fn zip_of(style: usize, members: &[(String, Vec<u8>)]) -> Vec<u8> {
    let files = Vec::from_iter(members.iter().map(|(name, it)| (&name[..], &it[..])));
    zip(ZipStyle::all().nth(style).unwrap(), &files)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_candidate_between_two_zips_is_a_sound_zip_of_what_its_mask_picks(
        (old, new) in (members(), members()),
        styles in [0..8usize, 0..8usize],
        picks: u64,
    ) {
        let (seed, crash) = (zip_of(styles[0], &old), zip_of(styles[1], &new));
        prop_assume!(seed != crash);
        let options = CompareOptions { seeks_structure: false, ..OPTIONS };
        let (comparison, _) = compare(options, Some(&seed), &crash, |_| Some(true));
        prop_assume!(comparison.is_unpacked());
        prop_assert_eq!(&written(&comparison, &Mask::default()), &seed);

        let changes = comparison.changes();
        let mask: Mask = (0..changes.len()).filter(|it| picks >> (it % 64) & 1 == 1).collect();
        let file = written(&comparison, &mask);
        prop_assert_eq!(&file, &written(&reopened(&comparison, Some(&seed), &crash), &mask));
        let contents = unzip(&file).unwrap().into_iter().flat_map(|(_, contents)| contents);
        let expected = changes.apply(comparison.seed(), comparison.crash(), &mask);
        prop_assert_eq!(Vec::from_iter(contents), expected);
    }

    #[test]
    fn a_damaged_archive_is_compared_without_a_panic(
        members in members(),
        style in 0..8usize,
        damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
        is_nested: bool,
    ) {
        let mut crash = zip_of(style, &members);
        for (at, byte) in damage {
            *at.get_mut(&mut crash) = byte;
        }
        let crash = if is_nested { tar(&[("in.zip", &crash)]) } else { crash };
        let (comparison, _) = compare(OPTIONS, None, &crash, |_| Some(true));
        let half = Mask::full(comparison.changes().len() * 3 / 4);
        prop_assert!(!written(&comparison, &half).is_empty());
    }
}
