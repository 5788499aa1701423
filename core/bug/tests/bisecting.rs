use proptest::prelude::*;
use unflip_bug::{CodeFile, CommitChoice, ExitStatuses, LineFinder, Occurrence, next_commit};

/// Bisects commits `1..=count` in a line. Gives the candidates that are left, and the number of builds.
fn bisect(count: usize, culprit: usize, is_broken: impl Fn(usize) -> bool) -> (Vec<usize>, usize) {
    let (mut good, mut bad, mut built) = (0, count, Vec::new());
    loop {
        let choices = (good + 1..bad).map(|it| CommitChoice {
            distance: (it - good).min(bad - it),
            is_skipped: built.contains(&it),
        });
        let Some(at) = next_commit(&Vec::from_iter(choices)) else {
            return ((good + 1..=bad).collect(), built.len());
        };
        let commit = good + 1 + at;
        built.push(commit);
        match commit >= culprit {
            _ if is_broken(commit) => {}
            true => bad = commit,
            false => good = commit,
        }
    }
}

#[test]
fn a_long_run_of_broken_commits_is_stepped_over() {
    for culprit in (1..300).step_by(23) {
        for start in (310..500).step_by(37) {
            let (candidates, builds) =
                bisect(1000, culprit, |it| (start..start + 300).contains(&it));
            assert_eq!(candidates, [culprit]);
            assert!(builds <= 2 * 10, "{builds}");
        }
    }
}

proptest! {
    #[test]
    fn a_culprit_among_broken_commits_leaves_just_those(start in 1..90usize, length in 1..9usize) {
        let (candidates, _) = bisect(100, start + length / 2, |it| (start..start + length).contains(&it));
        prop_assert_eq!(candidates, Vec::from_iter(start..=start + length));
    }
}

#[test]
fn a_build_that_cannot_read_such_files_proves_nothing() {
    let exits = |file, seed| ExitStatuses {
        files: [file].into(),
        seed,
    };
    let is_absent = |own, sound| {
        matches!(
            Occurrence::Absent(own).beside(&sound),
            Occurrence::Absent(_)
        )
    };
    assert!(
        is_absent(exits(1, Some(0)), exits(0, Some(0))),
        "a check refuses only the bad file"
    );
    assert!(!is_absent(exits(1, Some(1)), exits(1, Some(0))));
    assert!(
        is_absent(exits(1, Some(1)), exits(1, Some(1))),
        "the format came later"
    );
    assert!(is_absent(exits(0, None), exits(1, None)));
    assert!(is_absent(exits(1, None), exits(1, None)));
    assert!(!is_absent(exits(2, None), exits(1, None)));
}

/// A function whose line 7 reads the same as that of every other.
fn function(name: &str) -> String {
    let body = |at| match at {
        5 => "    if (n > 16) return 0;\n".into(),
        _ => format!("    {name}_{at}(n);\n"),
    };
    format!(
        "int {name}(int n) {{\n{}}}\n",
        String::from_iter((0..10).map(body))
    )
}

#[test]
fn a_line_is_followed_through_moves_and_edits_and_is_not_taken_for_its_twin() {
    let (one, other) = (function("one"), function("other"));
    let older = CodeFile::new("a.c", &format!("{one}{other}"));
    let find = |files: &[(&str, String)]| {
        let files = Vec::from_iter(files.iter().map(|it| CodeFile::new(it.0, &it.1)));
        let (file, at) = LineFinder::new(&files).find(&older, 6)?;
        let line = &file.lines[at];
        Some(format!(
            "{}:{}",
            line.file.as_ref().unwrap_or(&file.path),
            line.number
        ))
    };
    let found = |text: String| find(&[("a.c", text)]);
    assert_eq!(
        found(format!("{other}\n// moved\n{one}")).unwrap(),
        "a.c:21"
    );
    assert_eq!(
        find(&[("a.c", other.clone()), ("b.c", one.clone())]).unwrap(),
        "b.c:7"
    );
    let restyled = one.replace("    ", "\t").replace(";\n", "; /* why */\r\n");
    assert_eq!(found(restyled + &other).unwrap(), "a.c:7");
    assert_eq!(
        found(one.replace("n > 16", "n > MOST") + &other).unwrap(),
        "a.c:7"
    );
    assert_eq!(
        found(one.replace("one_4(n);", "one_4(n);\nnew();") + &other).unwrap(),
        "a.c:8"
    );
    assert_eq!(
        found(format!("#line 100 \"part.c\"\n{one}{other}")).unwrap(),
        "part.c:106"
    );
    assert_eq!(
        found(one.replace("    if (n > 16) return 0;\n", "") + &other),
        None
    );
}

#[test]
fn only_a_change_of_code_is_a_hunk() {
    let older = CodeFile::new("a.c", "a();\nb(\"//x\");\nc();\nd();\n");
    let newer = CodeFile::new("a.c", "// new\n  a(); // why\nb(\"//y\");\nc();\n");
    let hunks = newer.hunks_since(&older);
    let ranges = Vec::from_iter(hunks.into_iter().map(|it| (it.removed, it.added)));
    assert_eq!(ranges, [(1..2, 1..2), (3..4, 3..3)]);
}
