//! The passes that ask the target what bytes mean, on readers that nothing is known about.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use unflip_core::changes::{Builder, Contents, Outline, Toward, Unit, is_text};
use unflip_core::number::Encoding;
use unflip_core::{ChangeList, Ending, Mask, Search, Settings, syntax};

pub fn list(crash: &[u8]) -> ChangeList {
    let (fill, nodes) = match is_text(crash) {
        true => (b'0', syntax::tree(crash)),
        false => (0, Vec::new()),
    };
    let mut builder = Builder::new(Unit::Byte, Toward::EmptyThenFill(fill));
    builder.add(&[], crash).unwrap();
    let nodes = nodes.into_iter();
    let nodes = nodes.map(|(it, role)| (it.start as u32..it.end as u32, role));
    let outline = Outline::new(nodes.collect(), Vec::new(), false);
    let contents = Contents {
        bytes: crash.into(),
        ..Contents::default()
    };
    let list = builder.finish().unwrap();
    list.with_outline(Some(outline))
        .with_contents(Some(contents))
}

/// The result of a search with this many jobs.
fn search(
    list: ChangeList,
    crash: &[u8],
    jobs: u32,
    most_runs: u32,
    crashes: &dyn Fn(&[u8]) -> Option<()>,
) -> Vec<u8> {
    let mut settings = Settings::default();
    settings.max_runs = Some(most_runs);
    let mut search = Search::new(list.clone().into(), &settings);
    loop {
        let requests = Vec::from_iter(std::iter::from_fn(|| search.ask(jobs)));
        if requests.is_empty() {
            return list.apply(&[], crash, &search.best());
        }
        for request in requests.into_iter().rev() {
            assert!(request.mask.fits(list.capacity()));
            let ending = match crashes(&list.apply(&[], crash, &request.mask)) {
                Some(()) => Ending::Crash {
                    hash: "planted".into(),
                },
                None => Ending::Exit { code: 1 },
            };
            search.tell(request.id, ending);
        }
    }
}

fn shrink(crash: &[u8], most_runs: u32, crashes: impl Fn(&[u8]) -> Option<()>) -> Vec<u8> {
    assert!(crashes(crash).is_some());
    let result = search(list(crash), crash, 1, most_runs, &crashes);
    assert!(crashes(&result).is_some());
    result
}

fn noise(size: usize, seed: u64) -> Vec<u8> {
    let mut dice = ChaCha8Rng::seed_from_u64(seed);
    (0..size).map(|_| dice.random()).collect()
}

fn number(encoding: Encoding, bytes: &mut &[u8]) -> Option<usize> {
    let (value, width) = encoding.read(bytes)?;
    *bytes = &bytes[width..];
    value.try_into().ok()
}

fn record(encoding: Encoding, tag: u8, body: &[u8]) -> Vec<u8> {
    [&[tag], &encoding.write(body.len() as u64)[..], body].concat()
}

/// Records of a tag, a length and a body, which must fill what holds them. `G` holds more records.
fn depth_of_mark(encoding: Encoding, mut bytes: &[u8]) -> Option<Option<usize>> {
    let mut found = None;
    while let Some(&tag) = bytes.split_off_first() {
        let body = number(encoding, &mut bytes).and_then(|size| bytes.split_off(..size))?;
        found = found.or(match tag {
            b'G' => depth_of_mark(encoding, body)?.map(|depth| depth + 1),
            b'd' => body.contains(&b'!').then_some(0),
            _ => return None,
        });
    }
    Some(found)
}

fn nested(encoding: Encoding) -> Vec<u8> {
    let leaf = |size: usize| record(encoding, b'd', &vec![0x17; size]);
    let marked = record(
        encoding,
        b'd',
        &[&[0x17; 90][..], b"!", &[0x17; 70]].concat(),
    );
    (1..=3).fold(marked, |inner, depth| {
        record(
            encoding,
            b'G',
            &[leaf(37 * depth), inner, leaf(150 - depth)].concat(),
        )
    })
}

#[test]
fn nested_lengths_fall_together_in_any_encoding() {
    use Encoding::{Ber, Big, Ebml, Leb128, Little, Vlq};
    for encoding in [Little(4), Big(2), Big(3), Leb128, Vlq, Ber, Ebml(2)] {
        let crashes = |bytes: &[u8]| (depth_of_mark(encoding, bytes)?? == 3).then_some(());
        let best = (0..3).fold(record(encoding, b'd', b"!"), |it, _| {
            record(encoding, b'G', &it)
        });
        let result = shrink(&nested(encoding), 3000, crashes);
        assert!(
            2 * result.len() <= 3 * best.len(),
            "{encoding:?}: {result:?}"
        );
    }
}

#[test]
fn the_wire_and_the_jobs_change_nothing() {
    let (crash, encoding) = (nested(Encoding::Leb128), Encoding::Leb128);
    let crashes = |bytes: &[u8]| (depth_of_mark(encoding, bytes)?? == 3).then_some(());
    let sent = serde_json::from_str(&serde_json::to_string(&list(&crash)).unwrap()).unwrap();
    assert_eq!(sent, list(&crash));
    for most_runs in [150, 250] {
        assert_eq!(
            search(list(&crash), &crash, 1, most_runs, &crashes),
            search(ChangeList::clone(&sent), &crash, 4, most_runs, &crashes)
        );
    }
}

#[test]
fn offsets_fall_whether_they_stand_before_their_targets_or_after() {
    let word = |value: usize| Encoding::Little(4).write(value as u64);
    let parts = [
        word(3012),
        noise(1000, 1),
        b"AB".into(),
        noise(1200, 2),
        b"CD".into(),
        noise(804, 3),
    ];
    let crash = [&parts.concat()[..], b"DIR:", &word(1004), &word(2206)].concat();
    let crashes = |bytes: &[u8]| {
        let follow = |at: &mut &[u8]| bytes.get(number(Encoding::Little(4), at)?..);
        let entries = &mut follow(&mut &*bytes)?.strip_prefix(b"DIR:")?;
        (follow(entries)?.starts_with(b"AB") && follow(entries)?.starts_with(b"CD")).then_some(())
    };
    assert!(shrink(&crash, 2000, crashes).len() <= 4 + 2 + 2 + 12);
}

#[test]
fn a_count_falls_with_its_items_and_an_exponent_with_its_table() {
    let crash = [
        &b"TB\xa6"[..],
        &noise(3 << 7, 1),
        &[40],
        &noise(40 * 12, 2),
        b"END",
    ]
    .concat();
    let crashes = |bytes: &[u8]| {
        let rest = &mut bytes.strip_prefix(b"TB")?;
        let flags = *rest.split_off_first().filter(|&&it| it >= 0x80)?;
        rest.split_off(..3 << ((flags & 7) + 1))?;
        let count = usize::from(*rest.split_off_first().filter(|&&it| it > 0)?);
        (rest.get(12 * count..)? == b"END").then_some(())
    };
    assert_eq!(shrink(&crash, 2000, crashes).len(), 3 + 6 + 1 + 12 + 3);
}

#[test]
fn records_with_no_lengths_go_with_their_count() {
    // A name runs up to a mark, and all records are read before any is looked at.
    let record = |(index, size): (u64, &u8)| {
        let name = noise(20 + usize::from(size % 32), index).into_iter();
        let kind = if index == 45 { 7 } else { 1 };
        Vec::from_iter(name.map(|it| it % 128).chain([0xc0, 0x8c, 0, kind]))
    };
    let records = Vec::from_iter((0..).zip(&noise(60, 1)).flat_map(record));
    let crash = [&b"Q\0\x3c"[..], &records].concat();
    let crashes = |bytes: &[u8]| {
        let (rest, mut kinds) = (&mut bytes.strip_prefix(b"Q")?, Vec::new());
        for _ in 0..number(Encoding::Big(2), rest)? {
            let name = rest.iter().position(|&it| it >= 0x80)?;
            *rest = rest[name..]
                .strip_prefix(b"\xc0\x8c")
                .filter(|_| name >= 20)?;
            kinds.push(number(Encoding::Big(2), rest).filter(|&it| it > 0)?);
        }
        (rest.is_empty() && kinds.contains(&7)).then_some(())
    };
    assert!(shrink(&crash, 2500, crashes).len() <= 3 + 2 * (20 + 4));
    assert_eq!(shrink(&crash, 4000, crashes).len(), 3 + 20 + 4);
}

#[test]
fn a_count_that_has_fallen_in_one_record_is_found_in_the_others() {
    // The records are numbered, so none can go. Each has a count of items of six bytes.
    let record = |(index, count): (u8, &u8)| {
        let count = 3 + count % 20;
        [
            &[index + 1, count][..],
            &noise(6 * usize::from(count), index.into()),
        ]
        .concat()
    };
    let crash = Vec::from_iter((0..).zip(&noise(40, 1)).flat_map(record));
    let crashes = |mut bytes: &[u8]| {
        for index in 1..=40 {
            bytes = bytes.strip_prefix(&[index])?;
            let count = number(Encoding::Little(1), &mut bytes)?;
            bytes = bytes.get(6 * count..)?;
        }
        Some(())
    };
    assert_eq!(shrink(&crash, 2500, crashes).len(), 2 * 40);
}

#[test]
fn a_byte_that_has_ceased_to_matter_is_not_carried_through_the_zeros_beside_it() {
    let (mut crash, runs) = (vec![0; 3000], std::cell::Cell::new(0));
    (crash[1], crash[1500]) = (9, 5);
    let crashes = |bytes: &[u8]| {
        runs.set(runs.get() + 1);
        (bytes.len() == 3000 && (bytes[1] == 1 || bytes[1] > 0 && bytes[1500] == 5)).then_some(())
    };
    assert_eq!(shrink(&crash, 10_000, crashes)[1], 1);
    assert!(runs.get() < 1500, "{}", runs.get());
}

#[test]
fn a_cut_may_end_inside_a_word() {
    let crashes = |bytes: &[u8]| {
        let forms: [&[u8]; 3] = [b"t=1979-05-27T24:00Z", b"t=1979-05-27T24:00", b"t=24:00"];
        forms.contains(&bytes).then_some(())
    };
    assert_eq!(shrink(b"t=1979-05-27T24:00Z", 1000, crashes), b"t=24:00");
}

#[test]
fn data_that_must_all_be_there_goes_once_the_number_that_sizes_it_has_fallen() {
    let data = noise(20_000, 1);
    let crash = [&b"IM\x28"[..], &data, b"!"].concat();
    let crashes = |bytes: &[u8]| {
        let (&rows, rest) = bytes.strip_prefix(b"IM")?.split_first()?;
        let needed = data.get(..500 * usize::from(rows)).filter(|_| rows > 0)?;
        rest.strip_prefix(needed)?.contains(&b'!').then_some(())
    };
    assert!(shrink(&crash, 5000, crashes).len() < 3 + 2 * 500);
}

#[test]
fn a_number_falls_to_the_least_that_crashes() {
    for encoding in [Encoding::Little(4), Encoding::Big(4)] {
        let crash = [&b"\x01N"[..], &encoding.write(4_043_309_056), b"\x01E"].concat();
        let crashes = |bytes: &[u8]| {
            let rest = &mut bytes.strip_prefix(b"\x01N")?;
            (number(encoding, rest)? >= 100 && *rest == b"\x01E").then_some(())
        };
        assert_eq!(
            shrink(&crash, 1000, crashes)[2..6],
            encoding.write(100),
            "{encoding:?}"
        );
    }
    let crashes = |bytes: &[u8]| {
        let value: u64 = str::from_utf8(bytes.strip_prefix(b"set ")?)
            .ok()?
            .parse()
            .ok()?;
        (value >= 137).then_some(())
    };
    assert_eq!(shrink(b"set 4043309056", 500, crashes), b"set 137");
}

#[test]
fn the_number_of_a_page_falls_with_the_pages_before_it() {
    let mut crash = noise(16 * 512, 1);
    crash[..4].copy_from_slice(b"DB\x01\x0f");
    crash[15 * 512..][..4].copy_from_slice(b"ROOT");
    let crashes = |bytes: &[u8]| {
        let page = *bytes
            .strip_prefix(b"DB\x01")?
            .first()
            .filter(|&&it| it > 0)?;
        (bytes.get(512 * usize::from(page)..)?.starts_with(b"ROOT")).then_some(())
    };
    assert_eq!(shrink(&crash, 1500, crashes).len(), 512 + 4);
}

#[test]
fn a_count_rises_in_the_place_of_filler() {
    // Room is set aside for some items, and then the data overflows what is left.
    let crash = [&b"AR\x00\x9d"[..], &noise(143, 1)].concat();
    let crashes = |bytes: &[u8]| {
        let data = &mut bytes.strip_prefix(b"AR")?;
        let reserved = number(Encoding::Big(2), data).filter(|&it| it < 300)?;
        (reserved + data.len() >= 300).then_some(())
    };
    assert_eq!(shrink(&crash, 1500, crashes), b"AR\x01\x2b\0");
}

#[test]
fn a_negative_number_moves_toward_zero_and_frees_what_it_had_to_wrap_around() {
    let crash = [&b"\x01W\x38\xff\xff\xff"[..], &noise(200, 1)].concat();
    let crashes = |bytes: &[u8]| {
        let data = &mut bytes.strip_prefix(b"\x01W")?;
        let length = number(Encoding::Little(4), data).filter(|it| it % 4 == 0)?;
        (length + data.len() >= 1 << 32).then_some(())
    };
    assert_eq!(
        shrink(&crash, 1500, crashes),
        b"\x01W\xfc\xff\xff\xff\0\0\0\0"
    );
}

#[test]
fn passes_that_gain_nothing_stop_by_themselves() {
    let (crash, runs) = (noise(40, 1), std::cell::Cell::new(0));
    let crashes = |bytes: &[u8]| {
        runs.set(runs.get() + 1);
        (bytes == crash).then_some(())
    };
    assert_eq!(shrink(&crash, 10_000, crashes), crash);
    assert!(runs.get() < 25 * crash.len(), "{}", runs.get());
}

#[test]
fn a_call_is_repeated_in_the_place_of_the_loop_that_made_it() {
    let crash = b"def f{drop};for(index=0;index<3;index++){f()}";
    let crashes = |bytes: &[u8]| {
        let rest = str::from_utf8(bytes).ok()?.strip_prefix("def f{drop};")?;
        let is_unrolled = rest.split(';').eq(["f()"; 3]);
        (is_unrolled || bytes == crash).then_some(())
    };
    assert_eq!(shrink(crash, 1500, crashes), b"def f{drop};f();f();f()");
}

#[test]
fn text_behind_a_length_gets_its_tree() {
    let rows = Vec::from_iter((0..40).map(|it| serde_json::json!({"id": it, "tags": ["a", "b"]})));
    let json = serde_json::json!({"first": rows, "key": {"bad": true, "fine": [1, 2]}}).to_string();
    let body = format!("{json:<0$}", json.len().next_multiple_of(4));
    let chunk = record(Encoding::Little(4), 1, body.as_bytes());
    let crash = [&[0xf0, 1, 2, 3][..], &chunk, &[7; 300], b"!"].concat();
    let crashes = |bytes: &[u8]| {
        let rest = &mut bytes.get(5..)?;
        let size = number(Encoding::Little(4), rest).filter(|it| it % 4 == 0)?;
        let value: serde_json::Value = serde_json::from_slice(rest.split_off(..size)?).ok()?;
        (value["key"]["bad"] == true && rest.contains(&b'!')).then_some(())
    };
    let best = 9 + r#"{"key":{"bad":true}}"#.len() + 1;
    assert!(shrink(&crash, 2000, crashes).len() <= best + 4);
}

#[test]
fn an_operations_code_at_the_end_goes_with_its_data_at_the_start() {
    let crash = [
        &noise(5 * 7, 1)[..],
        b"key",
        &noise(3 * 7, 2),
        &[1, 1, 1, 2, 1, 1, 1, 1, 1],
    ]
    .concat();
    let crashes = |mut bytes: &[u8]| loop {
        match bytes.split_off_last()? {
            1 => bytes.split_off(..7)?,
            2 => return bytes.starts_with(b"key").then_some(()),
            _ => return None,
        };
    };
    assert_eq!(shrink(&crash, 2000, crashes), b"key\x02");
}

/// Statements `NAME=SUM;` and `show(SUM);`, where a sum has numbers and names that are defined.
fn shown_values(bytes: &[u8]) -> Option<Vec<u64>> {
    let (mut names, mut shown) = (std::collections::BTreeMap::new(), Vec::new());
    for statement in str::from_utf8(bytes)
        .ok()?
        .split_terminator(';')
        .map(str::trim)
    {
        let term = |it: &str| {
            it.trim()
                .parse()
                .ok()
                .or_else(|| names.get(it.trim()).copied())
        };
        let sum = |text: &str| text.split('+').map(term).sum::<Option<u64>>();
        match statement.split_once('=') {
            Some((name, value)) if name.starts_with(char::is_alphabetic) => {
                let value = sum(value)?;
                names.insert(name.trim(), value);
            }
            _ => shown.push(sum(statement.strip_prefix("show(")?.strip_suffix(')')?)?),
        }
    }
    Some(shown)
}

#[test]
fn a_definition_goes_with_its_uses_or_takes_their_place() {
    let crash = b"first = 77; second = first; unused = second + 1; third = second; show(unused); show(third);";
    let crashes = |bytes: &[u8]| shown_values(bytes)?.contains(&77).then_some(());
    assert_eq!(shrink(crash, 1000, crashes), b"show(77)");
}

#[test]
fn the_body_of_a_try_takes_the_place_of_both_clauses() {
    let crash = b"def f:\n    try:\n        fail\n    except:\n        pass\n";
    let crashes = |bytes: &[u8]| {
        let lines = Vec::from_iter(str::from_utf8(bytes).ok()?.lines().map(str::trim));
        let clauses = ["def f:", "try:", "fail", "except:", "pass"];
        (lines == clauses || lines == ["def f:", "fail"]).then_some(())
    };
    assert_eq!(shrink(crash, 500, crashes), b"def f:\nfail");
}

proptest::proptest! {
    /// A page or a stranger's journal may send any mask.
    #[test]
    fn a_file_is_patched_to_any_mask_with_new_values(
        indices in proptest::collection::vec(proptest::collection::vec(0..1104u32, 0..400), 2),
    ) {
        let (crash, list) = (b"\x01\x02\x03\x04\x05\x06\x07\x08", list(b"\x01\x02\x03\x04\x05\x06\x07\x08"));
        let [earlier, mask] = [0, 1].map(|it| Mask::from_iter(indices[it].iter().copied()));
        let (mut file, candidate) = (list.apply(&[], crash, &earlier), list.candidate(&[], crash, &mask));
        file.resize(candidate.length() as usize, 0xee);
        for offsets in candidate.stale(&earlier, 0) {
            file.splice(offsets.start as usize..offsets.end as usize, candidate.read(offsets));
        }
        proptest::prop_assert_eq!(file, list.apply(&[], crash, &mask));
    }
}
