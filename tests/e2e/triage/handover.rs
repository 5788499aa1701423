//! What goes to other people: regression tests, reproduce lines and SARIF.

use std::fs;

use super::classes::{classes_with, plant};
use super::*;
use crate::support::{Running, assert_contains, tests_path};

/// Runs `line` where there is no unflip, no state and no campaign.
fn shell(colleague: &Sandbox, line: &str) -> Finished {
    Running::new(colleague.program("sh").args(["-c", line])).wait()
}

fn copy(from: &Path, to: &Sandbox, name: &str) {
    shell(to, &format!("cp -r '{}' {name}", from.display())).exited(0);
}

fn failed(output: &str) -> Vec<&str> {
    let lines = output.lines().filter(|it| it.starts_with("FAIL"));
    let mut functions: Vec<_> = lines
        .filter_map(|it| it.split(" in ").nth(1)?.split(' ').next())
        .collect();
    functions.sort();
    functions
}

#[test]
fn the_regression_folder_fails_until_every_bug_is_fixed() {
    let (sandbox, colleague) = (Sandbox::new(), Sandbox::new());
    for (letter, number) in [('w', 1 << 28), ('a', 16), ('v', 0)] {
        plant(&sandbox, letter, number);
    }
    let triage = |words: &str| {
        let mut words = arguments(words, &classes_with("-w"));
        words.splice(words.len() - 1.., ["it's $(touch run)".into(), "@@".into()]);
        sandbox.run(words).exited(0)
    };
    triage("in --seeds seeds --env STRICT=a'b -o out");
    // This one is sorted into its bucket, but not minimized.
    plant(&sandbox, 'd', 0);
    triage("in --per-bucket 0 --env STRICT=a'b -o out");
    sandbox
        .run(["export", "out", "-o", "in"])
        .exited(2)
        .said(&["did not write"]);
    let export = sandbox.run(["export", "out", "-o", "tests"]).exited(0);
    assert_contains(
        &export.said(&["1 crash file had not been minimized"]).stdout,
        "4 tests",
    );

    copy(&sandbox.path("tests"), &colleague, "tests");
    drop(sandbox);
    let run = |flag: &str| {
        copy(&classes_with(flag), &colleague, "reader");
        shell(&colleague, r#"STRICT="a'b" tests/run.sh ./reader"#)
    };
    assert_eq!(
        failed(&run("-w").exited(1).stdout),
        ["check", "divide", "main", "set_entry"]
    );
    assert_eq!(failed(&run("-DFIXED=\"wdv\"").exited(1).stdout), ["check"]);
    assert_contains(&run("-DFIXED=\"wdva\"").exited(0).stdout, "0 of 4 failed");
    assert!(!colleague.path("run").exists() && colleague.list("tmp").is_empty());

    shell(&colleague, "tests/run.sh ./missing")
        .exited(2)
        .said(&["not a program"]);
    let broken = "printf '#!/missing\\n' > reader; STRICT=1 tests/run.sh ./reader";
    shell(&colleague, broken).exited(2).said(&["cannot run"]);
}

#[test]
fn the_script_sees_failures_that_are_no_fatal_signal() {
    let sandbox = Sandbox::new();
    let test = |letter: char, flags: &str, program: &Path, script_flags: &str| {
        drop(fs::remove_dir_all(sandbox.path("in")));
        plant(&sandbox, letter, if letter == 'a' { 16 } else { 0 });
        sandbox
            .run(arguments(
                &format!("in --per-bucket 0 -o {letter}{flags}"),
                program,
            ))
            .exited(0);
        let folder = format!("tests-{letter}");
        sandbox
            .run(["export", &letter.to_string(), "-o", &folder])
            .exited(0);
        let run = |it: &Path| {
            shell(
                &sandbox,
                &format!("sh {folder}/run.sh {script_flags} {}", it.display()),
            )
        };
        run(Path::new("/bin/true")).exited(2);
        run(program).exited(1).stdout
    };
    let (plain, fixed) = (classes_with("-w"), classes_with("-DFIXED=\"wdv\""));
    assert_contains(
        &test('f', "", &classes_with("-fsanitize=address"), ""),
        "heap-use-after-free",
    );
    assert_contains(&test('h', "", &plain, "--gdb"), "received signal SIGSEGV");
    assert_contains(&test('d', " --fail-on-exit 1", &fixed, ""), "exit status 1");
    assert_contains(
        &test('a', r" --fail-on-output count\s<\s\d", &plain, ""),
        "count < 9",
    );
}

#[test]
fn a_reports_command_works_in_another_folder_with_only_the_file_and_the_build() {
    let (sandbox, colleague) = (Sandbox::new(), Sandbox::new());
    plant(&sandbox, 'w', 1 << 28);
    for place in [&sandbox, &colleague] {
        place.write("build/data/empty", "");
        copy(&classes_with("-w"), place, "build/reader");
    }
    let words = arguments(
        "in --seeds seeds --cwd build/data -o out",
        Path::new("build/reader"),
    );
    let bucket = sandbox.run(words).exited(0).json()["buckets"][0].clone();
    let result = Path::new(bucket["minimized"].as_str().unwrap());
    copy(result, &colleague, "minimized.bin");
    let report = fs::read_to_string(result.with_file_name("report.md")).unwrap();
    let stored = sandbox
        .run([
            "sessions",
            "show",
            "--json",
            bucket["session"].as_str().unwrap(),
        ])
        .json();
    copy(
        result,
        &colleague,
        stored["reproduce_file"].as_str().unwrap(),
    );
    drop(sandbox);

    let in_report = report.lines().find(|it| it.contains("gdb -q")).unwrap();
    for line in [in_report, stored["reproduce"].as_str().unwrap()] {
        assert_contains(&shell(&colleague, line).stdout, "in set_entry");
    }
}

#[test]
fn a_result_of_the_first_release_gains_a_class_and_loses_its_path() {
    let sandbox = Sandbox::new();
    copy(&tests_path("fixtures/triage-v1"), &sandbox, "old");
    sandbox.run(["export", "old", "-o", "tests"]).exited(0);
    let test = sandbox.list("tests").into_iter().find(|it| it.is_dir());
    let report = String::from_utf8(sandbox.read(test.unwrap().join("report.md"))).unwrap();
    assert_contains(&report, "- Class: `abort`");
    assert_contains(&report, "'run ./minimized'");
}

#[test]
fn sarif_has_what_code_scanning_requires_and_fingerprints_that_outlast_an_edit() {
    let sandbox = Sandbox::new();
    let log = |padding: &str, out: &str| {
        let source = "#include <stdio.h>\nint *volatile p;\nint main(int c, char **v) {\n\
            int byte = fgetc(fopen(v[1], \"r\"));\nif (byte == 'a') p[1] = 1;\nif (byte == 'b') p[2] = 1;\n}\n";
        sandbox.write("src/t.c", padding.to_owned() + source);
        shell(&sandbox, "gcc -g src/t.c -o t").exited(0);
        sandbox
            .run(arguments(
                &format!("in --per-bucket 0 -o {out}"),
                Path::new("./t"),
            ))
            .exited(0);
        let log = sandbox.read(format!("{out}/triage.sarif"));
        serde_json::from_slice::<Value>(&log).unwrap()["runs"][0].clone()
    };
    let on_line = |run: &Value, line: u32| {
        let mut results = run["results"].as_array().unwrap().iter();
        let place = |it: &Value| it["locations"][0]["physicalLocation"].clone();
        let result = results
            .find(|it| place(it)["region"]["startLine"] == line)
            .unwrap();
        assert_eq!(place(result)["artifactLocation"]["uri"], "src/t.c");
        result["partialFingerprints"]["primaryLocationLineHash"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    sandbox.write("in/a", "a");
    sandbox.write("in/b", "b");
    let before = log("", "before");
    fs::remove_file(sandbox.path("in/a")).unwrap();
    let after = log("\n\n\n", "after");
    assert_ne!(on_line(&before, 5), on_line(&before, 6));
    assert_eq!(on_line(&before, 6), on_line(&after, 9));

    let rule = &before["tool"]["driver"]["rules"][0];
    assert_eq!(rule["id"], before["results"][0]["ruleId"]);
    for field in ["shortDescription", "fullDescription", "help"] {
        assert!(
            (20..1000).contains(&rule[field]["text"].as_str().unwrap().len()),
            "{field}"
        );
    }
    assert_eq!(before["results"][0]["properties"]["class"], "null_write");
}
