use proptest::prelude::*;
use unflip_bug::{BaselineBug, Decision, FileFacts, TestedFile, causes, group};

/// An empty bucket is none.
fn file(id: &'static str, bucket: &'static str, cause: Option<usize>) -> FileFacts<'static> {
    let bucket = Some(bucket).filter(|it| !it.is_empty());
    FileFacts {
        id,
        bucket,
        cause,
        origin: None,
    }
}

fn from(bug: usize, has_evidence: bool, member: FileFacts<'static>) -> FileFacts<'static> {
    let origin = Some(BaselineBug { bug, has_evidence });
    FileFacts { origin, ..member }
}

/// Each letter of `sides` is a file, and a blank begins the next side.
fn decision(joined: bool, sides: &str) -> Decision {
    let side = |it: &str| it.chars().map(String::from).collect();
    let sides = sides.split(' ').map(side).collect();
    Decision { joined, sides }
}

/// Written as the sides of a decision are. `decisions` come in the order that they were made.
fn bugs(members: &[FileFacts], decisions: &[Decision]) -> String {
    let ids = |bug: Vec<usize>| bug.into_iter().map(|it| members[it].id).collect::<String>();
    let bugs = group(members, &Vec::from_iter(decisions.iter().rev()));
    bugs.into_iter().map(ids).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_bucket_is_one_bug_until_there_is_evidence_to_split_or_join() {
    let (a, c) = (file("a", "1", Some(0)), file("c", "2", None));
    assert_eq!(bugs(&[a, file("b", "1", None), c], &[]), "ab c");
    assert_eq!(bugs(&[a, file("b", "1", Some(1)), c], &[]), "a b c");
    assert_eq!(bugs(&[a, file("b", "2", Some(0)), c], &[]), "abc");
}

#[test]
fn new_files_in_a_split_bucket_form_no_bug_unless_a_baseline_had_two_there() {
    let rest = [file("c", "1", None), file("d", "1", None)];
    let explained = [file("a", "1", Some(0)), file("b", "1", Some(1))];
    assert_eq!(bugs(&[explained, rest].concat(), &[]), "acd b");
    let inherited = [(0, "a"), (1, "b")].map(|(bug, id)| from(bug, true, file(id, "1", None)));
    assert_eq!(bugs(&[inherited, rest].concat(), &[]), "a b cd");
}

/// Each file is its bucket and its repairs. A repair has a letter for each file: `y` if it stops
/// that, `n` if not, and `-` if it was not tried.
fn causes_of(files: &[(&str, &str)]) -> Vec<Option<usize>> {
    let row = |it: &str| Vec::from_iter(it.chars().map(|it| (it != '-').then_some(it == 'y')));
    causes(&Vec::from_iter(files.iter().map(|&(bucket, repairs)| {
        TestedFile {
            bucket,
            repairs: repairs.split_whitespace().map(row).collect(),
        }
    })))
}

#[test]
fn buckets_are_joined_only_if_one_change_stops_them_all() {
    assert_eq!(causes_of(&[("1", "yn yy"), ("2", "")]), [Some(0); 2]);
    assert_eq!(causes_of(&[("1", "yn"), ("2", "ny")]), [None; 2]);
    let chain = [("1", "yyn"), ("2", "nyy"), ("3", "nny")];
    assert_eq!(causes_of(&chain), [Some(0), Some(0), None]);
    assert_eq!(
        causes_of(&[("1", "ny"), ("2", "")]),
        [None; 2],
        "it fails on its own file"
    );
}

#[test]
fn a_bucket_is_split_only_if_each_part_has_a_change_that_misses_the_other() {
    assert_eq!(causes_of(&[("1", "yn"), ("1", "ny")]), [Some(0), Some(1)]);
    for (ours, theirs) in [("yn", ""), ("yn", "ny yy"), ("y-", "-y")] {
        assert_eq!(
            causes_of(&[("1", ours), ("1", theirs)]),
            [None; 2],
            "{ours} {theirs}"
        );
    }
}

#[test]
fn a_baselines_bug_spans_buckets_only_on_evidence() {
    for (has_evidence, wanted) in [(true, "ab"), (false, "a b")] {
        let members = [file("a", "1", None), file("b", "2", None)];
        assert_eq!(
            bugs(&members.map(|it| from(0, has_evidence, it)), &[]),
            wanted
        );
    }
}

#[test]
fn the_files_of_a_fixed_bug_do_not_go_to_the_one_that_is_left_in_its_bucket() {
    let members = [
        from(0, true, file("a", "", None)),
        from(1, true, file("b", "", None)),
        from(1, true, file("c", "1", None)),
        file("d", "1", None),
    ];
    assert_eq!(bugs(&members, &[]), "a bcd");
}

#[test]
fn people_join_and_part_against_the_evidence_and_new_files_follow() {
    let two_causes = [
        file("a", "1", Some(0)),
        file("b", "2", Some(1)),
        file("c", "2", Some(1)),
    ];
    assert_eq!(bugs(&two_causes, &[decision(true, "a b")]), "abc");
    let one_cause = two_causes.map(|it| FileFacts {
        cause: Some(0),
        ..it
    });
    assert_eq!(bugs(&one_cause, &[decision(false, "a b")]), "a bc");
}

#[test]
fn joins_are_undone_one_at_a_time_and_can_be_made_again() {
    let members = [("a", "1"), ("b", "2"), ("c", "3")].map(|it| file(it.0, it.1, None));
    let mut decisions = Vec::new();
    for (joined, sides, wanted) in [
        (true, "a b", "ab c"),
        (true, "ab c", "abc"),
        (false, "ab c", "ab c"),
        (false, "a b", "a b c"),
        (true, "a c", "ac b"),
    ] {
        decisions.push(decision(joined, sides));
        assert_eq!(bugs(&members, &decisions), wanted);
    }
}

#[test]
fn a_join_that_was_undone_does_not_come_back_with_a_smaller_one() {
    let members = [("a", "1"), ("b", "2"), ("c", "3")].map(|it| file(it.0, it.1, None));
    let decisions = [
        decision(true, "ab c"),
        decision(false, "ab c"),
        decision(true, "b c"),
    ];
    assert_eq!(bugs(&members, &decisions), "a bc");
}

fn evidence() -> impl Strategy<Value = Vec<FileFacts<'static>>> {
    let cause = prop::option::of(0..3usize);
    let origin = prop::option::of((0..3usize, any::<bool>()));
    let one = (prop::sample::select(vec!["1", "2", "3"]), cause, origin);
    prop::collection::vec(one, 6).prop_map(|all| {
        let member =
            |(id, (bucket, cause, origin)): (_, (_, _, Option<(usize, bool)>))| FileFacts {
                origin: origin.map(|(bug, has_evidence)| BaselineBug { bug, has_evidence }),
                ..file(id, bucket, cause)
            };
        ["a", "b", "c", "d", "e", "f"]
            .into_iter()
            .zip(all)
            .map(member)
            .collect()
    })
}

proptest! {
    #[test]
    fn no_evidence_undoes_the_last_word(members in evidence(), joined: bool, earlier: bool) {
        let found = bugs(&members, &[decision(earlier, "a ce"), decision(joined, "ab cd")]);
        let together = |one, other| found.split(' ').any(|it| it.contains(one) && it.contains(other));
        for (one, other) in [('a', 'c'), ('a', 'd'), ('b', 'c'), ('b', 'd')] {
            prop_assert_eq!(together(one, other), joined, "{}", found);
        }
    }

    #[test]
    fn only_people_put_two_known_causes_in_one_bug(members in evidence()) {
        let bugs = group(&members, &[]);
        prop_assert_eq!(bugs.concat().len(), members.len());
        for cause in 0..3 {
            let has = |bug: &&Vec<usize>| bug.iter().any(|&it| members[it].cause == Some(cause));
            prop_assert!(bugs.iter().filter(has).count() <= 1);
            for &file in bugs.iter().filter(has).flatten() {
                prop_assert!(!matches!(members[file].cause, Some(it) if it != cause));
            }
        }
    }
}
