//! Change lists for any two files.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use unflip_core::changes::{Builder, ChangeKind, Toward, Unit};
use unflip_core::{ChangeError, ChangeList, Mask};

fn compare(
    seed: &[u8],
    crash: &[u8],
    unit: Unit,
    toward: Toward,
) -> Result<ChangeList, ChangeError> {
    let mut builder = Builder::new(unit, toward);
    builder.add(seed, crash)?;
    builder.finish()
}

/// Each difference of the crash file as kind, offset in the seed, offset in the crash file and size.
fn edits(seed: &[u8], crash: &[u8], unit: Unit) -> Vec<(ChangeKind, u32, u32, usize)> {
    let list = compare(seed, crash, unit, Toward::Seed).unwrap();
    let differences = list.differences(seed, crash, &Mask::full(list.len()), usize::MAX);
    let size = |old: &str, new: &str| old.len().max(new.len()) / 2;
    let brief = differences
        .iter()
        .map(|d| (d.kind, d.offset, d.crash_offset, size(&d.old, &d.new)));
    brief.collect()
}

fn noise(length: usize, seed: u64) -> Vec<u8> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    (0..length).map(|_| rng.random()).collect()
}

#[derive(Clone, Debug)]
enum Mutation {
    Flip(u8),
    Overwrite(Vec<u8>),
    Insert(Vec<u8>),
    Delete(usize),
    Clone(Index, usize),
    Truncate,
}

impl Mutation {
    fn apply(&self, file: &mut Vec<u8>, place: Index) {
        let at = place.index(file.len() + 1);
        let up_to = |length: usize| at..file.len().min(at + length);
        let (old, new) = match self {
            Self::Flip(bit) => (
                up_to(1),
                file[up_to(1)].iter().map(|byte| byte ^ 1 << bit).collect(),
            ),
            Self::Overwrite(bytes) => (up_to(bytes.len()), bytes.clone()),
            Self::Insert(bytes) => (up_to(0), bytes.clone()),
            Self::Delete(length) => (up_to(*length), Vec::new()),
            Self::Clone(from, length) => {
                let rest = file[from.index(file.len() + 1)..].iter();
                (up_to(0), rest.take(*length).copied().collect())
            }
            Self::Truncate => (at..file.len(), Vec::new()),
        };
        file.splice(old, new);
    }
}

fn bytes(most: usize) -> impl Strategy<Value = Vec<u8>> {
    let text = prop::sample::select(b"aab \r\n\0".to_vec());
    prop_oneof![
        prop::collection::vec(any::<u8>(), 0..most),
        prop::collection::vec(text, 0..most)
    ]
}

fn mutation() -> impl Strategy<Value = Mutation> {
    prop_oneof![
        12 => (0..8u8).prop_map(Mutation::Flip),
        6 => bytes(12).prop_map(Mutation::Overwrite),
        4 => bytes(40).prop_map(Mutation::Insert),
        4 => (1..40usize).prop_map(Mutation::Delete),
        3 => (any::<Index>(), 1..400usize).prop_map(|(from, length)| Mutation::Clone(from, length)),
        1 => Just(Mutation::Truncate),
    ]
}

#[derive(Debug)]
struct Case {
    seed: Vec<u8>,
    crash: Vec<u8>,
    list: ChangeList,
}

fn cases() -> impl Strategy<Value = Case> {
    let seed = prop_oneof![19 => bytes(300), 1 => any::<u64>().prop_map(|seed| noise(9000, seed))];
    let stack = prop::collection::vec((mutation(), any::<Index>()), 1..12);
    let unit = prop::sample::select(vec![Unit::Bit, Unit::Byte, Unit::Line]);
    let alone = vec![
        Toward::Empty,
        Toward::Fill(b'a'),
        Toward::EmptyThenFill(b'a'),
    ];
    let toward = prop_oneof![3 => Just(Toward::Seed), 1 => prop::sample::select(alone)];
    (seed, stack, unit, toward).prop_filter_map("identical", |(mut seed, stack, unit, toward)| {
        let mut crash = seed.clone();
        for (mutation, place) in stack {
            mutation.apply(&mut crash, place);
        }
        if toward != Toward::Seed {
            seed = toward.stand_in(&crash, unit);
        }
        match compare(&seed, &crash, unit, toward) {
            Ok(list) => Some(Case { seed, crash, list }),
            Err(error) => {
                assert!(error == ChangeError::Identical && seed == crash);
                None
            }
        }
    })
}

fn random_mask(list: &ChangeList, seed: u64) -> Mask {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let (toggle, mut kept) = (rng.random_range(0.01..0.6), rng.random_bool(0.5));
    let stays = |_: &u32| {
        kept ^= rng.random_bool(toggle);
        kept
    };
    (0..list.len()).filter(stays).collect()
}

/// The candidate worked out a column at a time, from what each change is defined to do.
fn by_definition(Case { seed, crash, list }: &Case, mask: &Mask) -> Vec<u8> {
    let cells = list.cells(seed, crash, &Mask::default(), 0..u32::MAX);
    let byte = |cell: unflip_core::changes::Cell| {
        let kept: Vec<bool> = cell
            .changes
            .iter()
            .map(|&change| mask.contains(change))
            .collect();
        match (
            list.toward(),
            list.unit(),
            cell.seed.zip(cell.crash),
            &kept[..],
        ) {
            (Toward::EmptyThenFill(fill), _, _, [true, false]) => Some(fill),
            (_, Unit::Bit, Some((old, new)), _) => {
                let flips = (0..8).filter(|bit| (old ^ new) >> bit & 1 == 1).zip(&kept);
                Some(flips.fold(old, |byte, (bit, &kept)| byte ^ u8::from(kept) << bit))
            }
            (.., [true, ..]) => cell.crash,
            _ => cell.seed,
        }
    };
    cells.into_iter().filter_map(byte).collect()
}

fn unhex(text: &str) -> Vec<u8> {
    let byte = |at| u8::from_str_radix(&text[at..at + 2], 16).unwrap();
    (0..text.len()).step_by(2).map(byte).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_changes_give_the_seed_and_all_give_the_crash_file(case in cases()) {
        let Case { seed, crash, list } = &case;
        prop_assert_eq!(&list.apply(seed, crash, &Mask::default()), seed);
        prop_assert_eq!(&list.apply(seed, crash, &Mask::full(list.len())), crash);
        prop_assert!(list.describes(seed, crash));
        let stored = serde_json::to_string(list).unwrap();
        prop_assert_eq!(&serde_json::from_str::<ChangeList>(&stored).unwrap(), list);
    }

    #[test]
    fn candidates_cells_and_differences_agree(case in cases(), mask_seed: u64) {
        let Case { seed, crash, list } = &case;
        let mask = random_mask(list, mask_seed);
        let candidate = list.apply(seed, crash, &mask);
        prop_assert_eq!(&candidate, &by_definition(&case, &mask));
        let cells = list.cells(seed, crash, &mask, 0..list.columns());
        let shown: Vec<u8> = cells.iter().filter_map(|cell| cell.result).collect();
        prop_assert_eq!(&shown, &candidate);

        let mut differences = list.differences(seed, crash, &mask, usize::MAX);
        differences.dedup_by_key(|difference| difference.column);
        let mut patched = seed.clone();
        for difference in differences {
            let (at, old) = (difference.result_offset as usize, unhex(&difference.old));
            prop_assert!(seed[difference.offset as usize..].starts_with(&old));
            patched.splice(at..at + old.len(), unhex(&difference.new));
        }
        prop_assert_eq!(patched, candidate);
    }

    #[test]
    fn writing_what_is_stale_turns_one_candidate_into_another(
        case in cases(), mask_seeds: [u64; 2], slack in 0..9u32,
    ) {
        let Case { seed, crash, list } = &case;
        let [earlier, mask] = mask_seeds.map(|mask_seed| random_mask(list, mask_seed));
        let candidate = list.candidate(seed, crash, &mask);
        let mut file = list.apply(seed, crash, &earlier);
        file.resize(candidate.length() as usize, 0xee);
        for offsets in candidate.stale(&earlier, slack) {
            let place = offsets.start as usize..offsets.end as usize;
            file[place].copy_from_slice(&candidate.read(offsets));
        }
        prop_assert_eq!(file, list.apply(seed, crash, &mask));
    }

    #[test]
    fn a_damaged_list_is_refused_or_harmless(
        case in cases(), place: Index, number in prop_oneof![0..4u32, any::<u32>()], mask_seed: u64,
    ) {
        let mut stored = json!(case.list);
        let edits = stored["edits"].as_array_mut().unwrap();
        *place.get_mut(edits) = number.into();
        if let Ok(list) = serde_json::from_value::<ChangeList>(stored)
            && list.describes(&case.seed, &case.crash)
        {
            let (case, mask) = (Case { list: list.clone(), ..case }, random_mask(&list, mask_seed));
            prop_assert_eq!(list.apply(&case.seed, &case.crash, &mask), by_definition(&case, &mask));
        }
    }
}

#[test]
fn the_stored_form_never_changes() {
    let (seed, crash) = (b"one two three four five", b"one, two thrfe five");
    let list = compare(seed, crash, Unit::Bit, Toward::Seed).unwrap();
    let edits = [3, 0, 0, 1, 8, 3, 1, 0, 5, 0];
    let stored = json!({"unit": "bit", "toward": "seed", "seed_length": 23, "edits": edits});
    assert_eq!(json!(list), stored);
    let list = compare(b"", b"\0\0\0", Unit::Byte, Toward::EmptyThenFill(7)).unwrap();
    assert_eq!(json!(list)["toward"], json!({"empty_then_fill": 7}));
}

#[test]
fn an_overwritten_field_among_zeros_stays_in_place() {
    let seed = [&[0; 40][..], b"end"].concat();
    let mut crash = [&seed[..], b"more"].concat();
    crash[5..7].copy_from_slice(&[0xff, 0x7f]);
    let expected = [
        (ChangeKind::Replace, 5, 5, 2),
        (ChangeKind::Insert, 43, 43, 4),
    ];
    assert_eq!(edits(&seed, &crash, Unit::Byte), expected);
}

#[test]
fn a_shifted_block_is_aligned_although_the_lengths_are_equal() {
    let seed = noise(2000, 1);
    let crash = [&seed[..100], b"new", &seed[100..1500], &seed[1503..]].concat();
    let expected = [
        (ChangeKind::Insert, 100, 100, 3),
        (ChangeKind::Delete, 1500, 1503, 3),
    ];
    assert_eq!(edits(&seed, &crash, Unit::Bit), expected);
}

#[test]
fn flipped_bits_stay_flipped_bits_at_any_ratio() {
    for (seed, ratio) in [
        (noise(3000, 2), 0.01),
        (vec![0; 3000], 0.1),
        (b"ab".repeat(1500), 0.3),
    ] {
        let mut rng = ChaCha8Rng::seed_from_u64(3);
        let mut flip = |byte| {
            (0..8).fold(byte, |byte, bit| {
                byte ^ u8::from(rng.random_bool(ratio)) << bit
            })
        };
        let crash: Vec<u8> = seed.iter().copied().map(&mut flip).collect();
        let list = compare(&seed, &crash, Unit::Bit, Toward::Seed);
        assert_eq!(list, ChangeList::bitwise(&seed, &crash));
    }
}

#[test]
fn a_large_file_is_aligned_through_its_noise() {
    let seed = noise(1 << 20, 4);
    let mut crash = seed.clone();
    crash.iter_mut().step_by(300).for_each(|byte| *byte ^= 4);
    crash.drain(800_101..800_151);
    crash.splice(200_101..200_101, noise(70, 5));
    let exact = (1u64 << 20).div_ceil(300) + 8 * (50 + 70);
    let bits = |list: ChangeList| list.bits(&Mask::full(list.len()));
    assert_eq!(
        bits(compare(&seed, &crash, Unit::Bit, Toward::Seed).unwrap()),
        exact
    );
}

#[test]
fn lines_are_paired_whatever_ends_them() {
    for end in ["\n", "\r\n", "\r"] {
        let text = |lines: &[&str]| {
            lines
                .iter()
                .map(|line| format!("{line}{end}"))
                .collect::<String>()
        };
        let seed = text(&["key1 = a", "key2 = b", "key3 = c", "key4 = d", "key5 = e"]);
        let crash = text(&["key1 = a", "key9 = z", "key2 = b", "key3 = cc", "key4 = d"]);
        let kinds = edits(seed.as_bytes(), crash.as_bytes(), Unit::Line).into_iter();
        let line = 8 + end.len();
        let expected = [
            (ChangeKind::Insert, line),
            (ChangeKind::Replace, line + 1),
            (ChangeKind::Delete, line),
        ];
        assert_eq!(
            kinds.map(|edit| (edit.0, edit.3)).collect::<Vec<_>>(),
            expected
        );
    }
}

#[test]
fn too_many_flips_are_refused() {
    let (seed, crash) = (vec![0; 1_250_001], vec![0xff; 1_250_001]);
    assert_eq!(
        ChangeList::bitwise(&seed, &crash),
        Err(ChangeError::TooMany)
    );
    assert_eq!(
        compare(&seed, &crash, Unit::Byte, Toward::Seed)
            .unwrap()
            .len(),
        1_250_001
    );
}
