//! `unflip verify`, on a program that is patched in place as a developer would.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Finished, Running, Sandbox, assert_contains, tests_path};

/// The patch that moves every line.
const MOVED: (&str, &str) = ("TOP", "\n\n");
const LOOKUP_FIXED: (&str, &str) = ("LOOKUP", "if (index >= 16) return 1;\n");

struct Project(Sandbox, &'static str);

impl Project {
    fn new(files: &[(&str, &[u8])]) -> Self {
        Self::with_flag("-O0", files)
    }

    fn with_flag(flag: &'static str, files: &[(&str, &[u8])]) -> Self {
        let project = Self(Sandbox::new(), flag);
        files
            .iter()
            .for_each(|(name, bytes)| drop(project.0.write(name, bytes)));
        project.build(&[]);
        project
    }

    /// Each patch replaces a comment of the source.
    fn build(&self, patches: &[(&str, &str)]) {
        let mut source = fs::read_to_string(tests_path("targets/patchable.c")).unwrap();
        for (comment, code) in patches {
            source = source.replace(&format!("/* {comment} */"), code);
        }
        self.0.write("app.c", source);
        Running::new(
            self.0
                .program("gcc")
                .args(["-g", self.1, "-o", "app", "app.c"]),
        )
        .wait()
        .exited(0);
    }

    fn run(&self, words: &str) -> Finished {
        self.0
            .run(words.split(' ').chain(["--json", "--", "./app", "@@"]))
    }

    /// The only bucket of `subject`, after these patches.
    #[track_caller]
    fn verdict(&self, subject: &str, patches: &[(&str, &str)], expected: &str) -> Value {
        self.build(&[&[MOVED], patches].concat());
        let run = self.run(&format!("verify {subject} --max-runs 200"));
        let verdicts = run.exited(if expected == "fixed" { 0 } else { 4 }).json();
        assert_eq!(verdicts["buckets"].as_array().unwrap().len(), 1);
        assert_eq!(verdicts["buckets"][0]["verdict"], expected, "{verdicts:#}");
        verdicts["buckets"][0].clone()
    }

    /// The content of each file that still fails, once it has been seen to without unflip.
    #[track_caller]
    fn still(&self, bucket: &Value) -> Vec<Vec<u8>> {
        let check = |path: &Value| {
            let path = path.as_str().unwrap();
            assert!(
                Running::new(self.0.program("./app").arg(path)).wait().code > 128,
                "{path}"
            );
            self.0.read(path)
        };
        bucket["still"]
            .as_array()
            .unwrap()
            .iter()
            .map(check)
            .collect()
    }

    fn minimize(&self, words: &str) -> String {
        let report = self
            .run(&format!("minimize --crash crash {words}"))
            .exited(0)
            .json();
        report["session"].as_str().unwrap().into()
    }
}

fn lookups() -> Project {
    let project = Project::new(&[
        ("seeds/s", b"L\x00"),
        ("in/a", b"L\x10"),
        ("in/b", b"L\x60"),
    ]);
    project.run("triage in --seeds seeds -o bugs").exited(0);
    project
}

#[test]
fn every_file_is_run_and_each_verdict_is_given_though_lines_have_moved() {
    let project = lookups();
    let bucket = project.verdict("bugs", &[], "not_fixed");
    assert_eq!(project.still(&bucket), [b"L\x10", b"L\x60"]);

    let only_example = [("LOOKUP", "if (index == 16) return 1;")];
    let bucket = project.verdict("bugs", &only_example, "partly_fixed");
    assert_eq!(bucket["still"], json!([project.0.path("in/b")]));
    fs::create_dir(project.0.path("none")).unwrap();
    let compared = project
        .run("triage none -o after --baseline bugs")
        .exited(4)
        .json();
    assert_eq!(compared["baseline"]["no_longer_reproduce"], json!([]));
    assert_eq!(
        compared["baseline"]["partly_fixed"][0]["still"],
        bucket["still"]
    );

    let asserts = [("LOOKUP", "if (index >= 16) abort();")];
    assert_contains(
        project.verdict("bugs", &asserts, "other_crash")["reason"]
            .as_str()
            .unwrap(),
        "SIGABRT in lookup",
    );

    // The triage has its own copies.
    fs::remove_dir_all(project.0.path("in")).unwrap();
    let bucket = project.verdict("bugs", &only_example, "partly_fixed");
    assert_eq!(project.still(&bucket), [b"L\x60"]);
    let fixed = project.verdict("bugs", &[LOOKUP_FIXED], "fixed");
    assert_eq!(fixed["still"], json!([]));
    let session = project.0.list("bugs/sessions").remove(0);
    let shown = project
        .0
        .run(["sessions", "show", session.to_str().unwrap(), "--json"]);
    assert_eq!(shown.exited(0).json()["verification"], fixed);

    fs::remove_dir_all(project.0.path("bugs/files")).unwrap();
    let bucket = project.verdict("bugs", &[LOOKUP_FIXED], "untested");
    assert_contains(
        bucket["reason"].as_str().unwrap(),
        "1 file of the bug could not be found",
    );
}

#[test]
fn a_patch_that_rejects_only_the_reported_values_is_caught_and_the_file_is_kept() {
    let project = lookups();
    let reported = [("LOOKUP", "if (index == 0x10 || index == 0x60) return 1;")];
    let bucket = project.verdict("bugs", &reported, "partly_fixed");
    assert_eq!(project.still(&bucket), [b"L\x11"]);

    // The saved file is one of the bucket's from then on.
    let again = project.run("verify bugs --max-runs 0").exited(4).json();
    assert_eq!(again["buckets"][0]["still"], bucket["still"]);

    // Several variations get past this patch, and the jobs must not decide which is found.
    let half = "if (index == 0x10 || index == 0x11 || index == 0x60) return 1;";
    project.build(&[("LOOKUP", half)]);
    let [alone, together] = ["-j1 -o one", "-j4 -o four"].map(|flags| {
        let verdicts = project
            .run(&format!("verify bugs {flags}"))
            .exited(4)
            .json();
        project.still(&verdicts["buckets"][0])
    });
    assert_eq!((alone.len(), &alone), (1, &together));
    project.verdict("bugs", &[LOOKUP_FIXED], "fixed");
}

#[test]
fn other_values_reach_the_rest_of_a_field_behind_a_checksum() {
    let sealed = |size: u32| {
        let record = [
            b"Rxyz",
            &size.to_le_bytes()[..],
            b"some more bytes of a record",
        ]
        .concat();
        [&record[..], &crc32fast::hash(&record).to_le_bytes()].concat()
    };
    let project = Project::with_flag(
        "-DSEALED",
        &[("seed", &sealed(7)), ("crash", &sealed(0x1207))],
    );
    let session = project.minimize("--seed seed");
    let bucket = project.verdict(
        &session,
        &[("RESIZE", "if (size > 1000) return 1;")],
        "partly_fixed",
    );
    assert!(project.still(&bucket)[0][7] >= 0x80, "the size is negative");
    project.verdict(
        &session,
        &[("RESIZE", "if (size > 1000 || size < 0) return 1;")],
        "fixed",
    );
}

#[test]
fn a_result_with_no_seed_gets_other_numbers_and_other_lengths() {
    let project = Project::new(&[("crash", b"W900 columns")]);
    let session = project.minimize("-o out");
    let bucket = project.verdict(
        &session,
        &[("WIDTH", "if (columns > 500 && columns < 1000) return 1;")],
        "partly_fixed",
    );
    assert!(project.still(&bucket)[0].len() > 4);

    let project = Project::new(&[("crash", &[b'C'; 21])]);
    let session = project.minimize("-o out");
    project
        .0
        .run(["sessions", "export", &session, "-o", "sent.unflip"])
        .exited(0);
    let bucket = project.verdict(
        "sent.unflip",
        &[("COPY", "if (length == 21) return 1;")],
        "partly_fixed",
    );
    assert_contains(bucket["still"][0].as_str().unwrap(), "/unflip-verify/");
    assert!(project.still(&bucket)[0].len() > 21);
}

#[test]
fn another_bug_in_the_same_function_is_not_taken_for_the_one_that_was_fixed() {
    let first_fixed = [("TWO", "if (mode == 3) return 1;\n")];
    let project = Project::new(&[
        ("seeds/s", b"T\x01"),
        ("in/a", b"T\x03"),
        ("in/b", b"T\x09"),
    ]);
    project.run("triage in/a --seeds seeds -o one").exited(0);
    project.run("triage in --seeds seeds -o both").exited(0);
    let bucket = project.verdict("one", &first_fixed, "fixed");
    assert_contains(
        bucket["reason"].as_str().unwrap(),
        "a crash that no bug has, SIGSEGV in two_bugs",
    );

    // Without the source, what the other bucket's files do tells them apart.
    fs::remove_file(project.0.path("app.c")).unwrap();
    let verdicts = project.run("verify both --max-runs 100").exited(4).json();
    let mut buckets = verdicts["buckets"].as_array().unwrap().clone();
    buckets.sort_by_key(|it| it["crash"].to_string());
    assert_eq!(
        [&buckets[0]["verdict"], &buckets[1]["verdict"]],
        ["fixed", "not_fixed"]
    );
}

#[test]
fn a_flaky_crash_gets_the_runs_that_the_confidence_asks_for() {
    let project = Project::new(&[("in/a", b"F\xf0")]);
    project
        .run("triage in -o bugs --per-bucket 0 --runs 60")
        .exited(0);
    project.verdict("bugs --confidence 0.9999999", &[], "not_fixed");
    project.build(&[("FLAKY", "if (level > 100) return 1;")]);
    let runs = |confidence| {
        let run = project.run(&format!(
            "verify bugs --max-runs 0 --confidence {confidence}"
        ));
        run.exited(0).json()["runs"].as_u64().unwrap()
    };
    let (low, high) = (runs("0.9"), runs("0.9999"));
    assert!(low >= 3 && high >= 3 * low, "{low} and {high}");
}

#[test]
fn a_wrong_command_or_build_is_not_called_a_fix() {
    let project = lookups();
    let reason = |command: &[&str]| {
        let run = project.0.run(
            [
                &["verify", "bugs", "--max-runs=20", "--json", "--"],
                command,
            ]
            .concat(),
        );
        let bucket = run.exited(4).json()["buckets"][0].clone();
        assert_eq!(bucket["verdict"], "untested");
        bucket["reason"].as_str().unwrap().to_owned()
    };
    assert_contains(&reason(&["./app"]), "had @@ and this one has none");
    assert_contains(
        &reason(&["./app", "-x", "@@"]),
        "status 2 whatever it is given (usage: patchable FILE)",
    );
    project
        .run("verify in")
        .exited(1)
        .said(&["neither a triage's results nor a session"]);
    project.0.run(["verify", "bugs"]).exited(2);

    let mut project = Project::with_flag("-fsanitize=address", &[("in/a", b"L\x08")]);
    let overflows = [(
        "LOOKUP",
        "char *volatile block = malloc(8); block[index & 15] = 1; free(block); return 0;",
    )];
    project.build(&overflows);
    project.run("triage in -o bugs --per-bucket 0").exited(0);
    project.1 = "-O0";
    let bucket = project.verdict("bugs", &overflows, "untested");
    assert_contains(
        bucket["reason"].as_str().unwrap(),
        "only a sanitizer reports heap-buffer-overflow",
    );
}

#[test]
fn the_work_of_the_first_release_is_verified_and_left_as_it_is() {
    let (sandbox, moods) = (Sandbox::new(), crate::support::compile("moods.c"));
    let fixture = tests_path("fixtures/triage-v1");
    let words = [
        "verify",
        fixture.to_str().unwrap(),
        "-o",
        "out",
        "--json",
        "--",
    ];
    let verdicts = sandbox
        .run(words.into_iter().chain([moods.to_str().unwrap(), "@@"]))
        .exited(4)
        .json();
    assert_eq!(verdicts["buckets"][0]["verdict"], "not_fixed");
    assert!(!fixture.join("verify.json").exists());
}
