//! Masks behave as sets of numbers do.

use std::collections::BTreeSet;

use proptest::collection::btree_set;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use unflip_core::Mask;

fn set(mask: &Mask) -> BTreeSet<u32> {
    mask.iter().collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn operations_agree_with_sets(a in btree_set(0..60u32, 0..50), b in btree_set(0..60u32, 0..50)) {
        let ours: Mask = a.iter().rev().copied().collect();
        let theirs: Mask = b.iter().copied().collect();
        prop_assert_eq!(ours.len() as usize, a.len());
        prop_assert_eq!(ours.union(&theirs), (&a | &b).into_iter().collect());
        prop_assert_eq!(set(&ours.intersection(&theirs)), &a & &b);
        prop_assert_eq!(set(&ours.without(&theirs)), &a - &b);
        prop_assert_eq!(set(&ours.symmetric_difference(&theirs)), &a ^ &b);
        prop_assert_eq!(ours.is_subset(&theirs), a.is_subset(&b));
        prop_assert_eq!(ours.meets(&theirs), !a.is_disjoint(&b));
        prop_assert!((0..61).all(|change| ours.contains(change) == a.contains(&change)));
    }

    #[test]
    fn a_mask_survives_json(changes in btree_set(0..200u32, 0..100)) {
        let mask: Mask = changes.into_iter().collect();
        let json = serde_json::to_string(&mask).unwrap();
        prop_assert_eq!(serde_json::from_str::<Mask>(&json).unwrap(), mask);
    }
}

#[test]
fn json_alternates_between_skipped_and_kept() {
    let mask = Mask::from_ranges([2..5, 9..10]);
    assert_eq!(serde_json::to_string(&mask).unwrap(), "[2,3,4,1]");
}

#[test]
fn malformed_json_is_refused() {
    for json in ["[1]", "[4294967295,1]", "[-1,1]"] {
        assert!(serde_json::from_str::<Mask>(json).is_err(), "{json}");
    }
}
