use unflip_bug::verdicts;
use unflip_core::verification::Verdict::{self, *};
use unflip_core::verification::Verification;

/// Each letter of `tested` is a file.
fn verdict(verdict: Verdict, tested: &str) -> Verification {
    Verification {
        verdict,
        tested: tested.chars().map(String::from).collect(),
        ..Verification::default()
    }
}

#[test]
fn the_whole_is_fixed_only_if_every_part_is() {
    for (parts, whole) in [
        ([Fixed, Fixed], Fixed),
        ([Fixed, NotFixed], PartlyFixed),
        ([NotFixed, NotFixed], NotFixed),
        ([Fixed, Untested], Untested),
        ([OtherCrash, Fixed], OtherCrash),
        ([Untested, NotFixed], NotFixed),
    ] {
        let parts = parts.map(|it| verdict(it, "a"));
        assert_eq!(verdicts::combine(&parts.each_ref()).unwrap().verdict, whole);
    }
}

#[test]
fn a_verdict_is_out_of_date_unless_it_tested_exactly_the_bugs_files() {
    let (ab, c) = (verdict(Fixed, "ab"), verdict(Fixed, "c"));
    let outdated = |files: &[&str], all: &[&Verification]| {
        verdicts::on(&files.iter().copied().collect(), all)
            .unwrap()
            .outdated
    };
    assert_eq!(outdated(&["a", "b"], &[&ab]), None);
    assert!(
        outdated(&["a", "b", "c"], &[&ab])
            .unwrap()
            .contains("did not test 1 file")
    );
    assert!(
        outdated(&["a"], &[&ab])
            .unwrap()
            .contains("another bug now")
    );
    assert!(
        outdated(&["a", "b", "c"], &[&ab, &c])
            .unwrap()
            .contains("joined")
    );
    assert_eq!(verdicts::on(&["d"].into(), &[]), None);
}
