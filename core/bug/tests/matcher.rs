use unflip_bug::{KnownCrash, Matcher, Sighting};
use unflip_core::signature::Signature;

/// `frames` are separated by commas, and serve as the hash too.
fn crash(kind: &str, frames: &str) -> Sighting {
    Sighting::of(&Signature {
        hash: frames.into(),
        kind: kind.into(),
        frames: frames.split(", ").map(Into::into).collect(),
        culprit: frames.starts_with("memcpy").then_some(1),
        ..Signature::default()
    })
}

fn segv(frames: &str) -> Sighting {
    crash("SIGSEGV", frames)
}

fn on_line(text: &str, mut crash: Sighting) -> Sighting {
    crash.line = Some(text.into());
    crash
}

fn built_with(checkers: &[&str], mut crash: Sighting) -> Sighting {
    crash.checkers = Some(checkers.iter().map(|&it| it.into()).collect());
    crash
}

/// Each bug has one file, which gives the crash with the second's hash today.
fn matcher(bugs: &[(Sighting, Option<&str>)]) -> Matcher {
    let known = |(index, it): (usize, &(Sighting, _))| KnownCrash {
        bug: index.to_string(),
        crashes: vec![it.0.clone()],
    };
    let mut matcher = Matcher::new(bugs.iter().enumerate().map(known).collect());
    (bugs.iter().enumerate()).for_each(|(index, it)| matcher.learn(index, &[it.1]));
    matcher
}

#[test]
fn a_file_keeps_its_bug_through_edits_and_other_builds_but_not_at_another_crash() {
    let earlier = on_line(
        "copy",
        segv("memcpy libc.so.6+0x1a, get a.c:7, main a.c:20"),
    );
    for (kind, frames, line, is_kept) in [
        ("SIGSEGV", "get b.c:9, main b.c:31", "", true),
        ("SIGBUS", "get.isra.0 new+0x11f, main new+0x2a0", "", true),
        ("SIGSEGV", "get a.c:7, load a.c:12, main a.c:20", "", true),
        ("SIGSEGV", "renamed a.c:7, main a.c:20", "copy", true),
        ("SIGSEGV", "put a.c:7, main a.c:20", "", false),
        ("SIGABRT", "get a.c:7, main a.c:20", "", false),
    ] {
        let matcher = matcher(&[(earlier.clone(), Some(frames))]);
        let later = on_line(line, crash(kind, frames));
        assert_eq!(
            matcher.keeps(0, &later, &|_| false),
            is_kept,
            "{kind} {frames}"
        );
    }
    let later = "get a.c:9, main a.c:20";
    assert!(!matcher(&[(earlier, Some(later))]).keeps(0, &segv(later), &|_| true));
}

#[test]
fn a_bug_that_moves_onto_its_neighbours_line_stays_itself() {
    let matcher = matcher(&[
        (segv("f a.c:2"), Some("f a.c:3")),
        (segv("f a.c:3"), Some("f a.c:4")),
    ]);
    for (index, later) in [segv("f a.c:3"), segv("f a.c:4")].iter().enumerate() {
        assert!(matcher.keeps(index, later, &|_| false));
        assert_eq!(matcher.owners(later, &|_| false), [index]);
    }
}

#[test]
fn a_file_that_goes_on_to_its_neighbours_crash_has_left_its_bug() {
    let [first, second] = [("x", "f a.c:2"), ("y", "f a.c:3")].map(|it| on_line(it.0, segv(it.1)));
    let matcher = matcher(&[(first, Some("f a.c:5")), (second, Some("f a.c:5"))]);
    let later = on_line("y", segv("f a.c:5"));
    assert_eq!(
        [0, 1].map(|it| matcher.keeps(it, &later, &|_| false)),
        [false, true]
    );
}

#[test]
fn of_two_bugs_in_one_bucket_a_crash_belongs_to_those_whose_files_still_give_it() {
    let (same, later) = (segv("f a.c:2"), segv("f a.c:3"));
    let owners = |first| {
        let bugs = [(same.clone(), first), (same.clone(), Some("f a.c:3"))];
        matcher(&bugs).owners(&later, &|_| false)
    };
    assert_eq!(
        [owners(None), owners(Some("f a.c:3"))],
        [vec![1], vec![0, 1]]
    );
}

#[test]
fn with_other_checkers_or_rules_any_crash_of_its_files_is_the_bug() {
    let found = |checkers| built_with(checkers, crash("double-free", "drop a.c:3"));
    let is_kept =
        |earlier, later| matcher(&[(earlier, Some("drop a.c:3"))]).keeps(0, &later, &|_| true);
    let mut earlier = segv("walk a.c:40");
    assert!(is_kept(earlier.clone(), found(&["address"])));
    assert!(is_kept(
        built_with(&[], earlier.clone()),
        found(&["address"])
    ));
    assert!(!is_kept(
        built_with(&["address"], earlier.clone()),
        found(&["address"])
    ));
    earlier.is_outdated = true;
    assert!(is_kept(earlier, crash("SIGABRT", "drop a.c:3")));

    assert!(found(&["address"]).is_invisible_to(&["undefined".into()]));
    assert!(!found(&["address"]).is_invisible_to(&["address".into()]));
    assert!(!built_with(&["address"], segv("f a.c:1")).is_invisible_to(&[]));
}

#[test]
fn without_files_a_hash_is_trusted_only_where_nothing_has_moved() {
    let lines = |numbers: [u32; 2]| numbers.map(|it| segv(&format!("f a.c:{it}")));
    let with_text = |[first, second]: [Sighting; 2]| [on_line("x", first), on_line("y", second)];
    let presumed = |earlier: [Sighting; 2], today: [Sighting; 2]| {
        let matcher = matcher(&earlier.map(|it| (it, None)));
        [0, 1].map(|it| matcher.presume(it, &today))
    };
    assert_eq!(presumed(lines([2, 3]), lines([2, 3])), [Some(0), Some(1)]);
    assert_eq!(presumed(lines([2, 3]), lines([3, 4])), [None, None]);
    assert_eq!(
        presumed(with_text(lines([2, 3])), with_text(lines([3, 4]))),
        [Some(0), Some(1)]
    );
}
