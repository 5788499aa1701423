//! `unflip bisect` and `verify --bisect`, on made-up histories.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Finished, Running, Sandbox, assert_contains, wait_for};

/// Notes each commit that is built. The program has a bug for each letter in the file `bugs`.
const BUILD: &str = r#"git log -1 --format=%s >> "$HOME/built" && ! grep -q broken bugs && cp script app && chmod +x app"#;
const SCRIPT: &str = "#!/bin/sh\nread -r x < \"$1\"; read -r bugs < bugs\n\
    case $bugs in *refuses*) exit 2;; *$x*) echo \"bug $x\";; esac\n";

/// The repository is the sandbox's folder `repo`. Each commit's subject is its number.
struct Project(Sandbox);

impl Project {
    fn new() -> Self {
        let project = Self(Sandbox::new());
        fs::create_dir(project.0.path("repo")).unwrap();
        project.sh("git init -q -b main");
        project
    }

    /// Each commit is given as the numbers of its parents and what `bugs` holds. They count from 1.
    fn with_history(
        commits: impl IntoIterator<Item = (Vec<usize>, String)>,
        letters: &str,
    ) -> Self {
        let (project, mut stream) = (Self::new(), String::new());
        let data = |text: &str| format!("data {}\n{text}\n", text.len());
        for (number, (parents, bugs)) in (1..).zip(commits) {
            stream += &format!("commit refs/heads/main\nmark :{number}\n");
            stream += &format!("committer t <t@example.invalid> {number} +0000\n");
            stream += &data(&number.to_string());
            for (word, parent) in ["from", "merge"].iter().zip(parents) {
                stream += &format!("{word} :{parent}\n");
            }
            stream += &format!("M 644 inline bugs\n{}", data(&format!("{bugs}\n")));
            stream += &format!("M 644 inline script\n{}", data(SCRIPT));
        }
        project.0.write("stream", stream);
        project.sh("git fast-import --quiet < ../stream && git reset -q --hard && cp script app && chmod +x app");
        project.0.write("repo/bugs", format!("{letters}\n"));
        for letter in letters.chars() {
            project
                .0
                .write(format!("in/{letter}"), format!("{letter}\n"));
        }
        let triage = [
            "triage",
            "../in",
            "-o",
            "../out",
            "--per-bucket",
            "0",
            "--fail-on-output",
            "bug (.)",
        ];
        project
            .unflip(&[&triage[..], &["--", "./app", "@@"]].concat())
            .exited(0);
        project
    }

    fn in_a_line(bugs: &[&str], letters: &str) -> Self {
        let commit =
            |(at, bugs): (usize, &&str)| (Vec::from_iter((at > 0).then_some(at)), (*bugs).into());
        Self::with_history(bugs.iter().enumerate().map(commit), letters)
    }

    fn run(&self, command: &mut Command) -> Finished {
        command
            .current_dir(self.0.path("repo"))
            .env("HOME", self.0.path(""));
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "<b>A\u{1b}[31m & B");
            command.env(format!("GIT_{role}_EMAIL"), "t@example.invalid");
        }
        Running::new(command).wait()
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let run = self.run(self.0.program("sh").args(["-ec", script]));
        run.exited(0).stdout.trim().into()
    }

    fn unflip(&self, arguments: &[&str]) -> Finished {
        self.run(&mut self.0.command(arguments))
    }

    fn bisect(&self, flags: &str, build: &str) -> Finished {
        let start = format!("bisect ../out --json --confidence 0.6 {flags}");
        let end = ["--build", build, "--", "./app", "@@"];
        self.unflip(&[&Vec::from_iter(start.split(' '))[..], &end].concat())
    }

    fn subject(&self, hash: &Value) -> String {
        self.sh(&format!(
            "git log -1 --format=%s {}",
            hash.as_str().unwrap()
        ))
    }

    /// For each bug in the order of its file's name, its outcome and the subjects of its candidates.
    fn findings(&self, found: &Value) -> Vec<String> {
        let mut bugs = found["bugs"].as_array().unwrap().clone();
        bugs.sort_by_key(|it| it["files"][0].to_string());
        let finding = |bug: &Value| {
            let candidates = bug["candidates"].as_array().unwrap();
            assert_eq!(bug["commit"].is_string(), candidates.len() == 1);
            let subjects = candidates.iter().map(|it| format!(" {}", self.subject(it)));
            bug["outcome"].as_str().unwrap().to_owned() + &String::from_iter(subjects)
        };
        bugs.iter().map(finding).collect()
    }

    #[track_caller]
    fn assert_each_was_built_once(&self) -> usize {
        let built = String::from_utf8(self.0.read("built")).unwrap();
        let distinct = std::collections::BTreeSet::from_iter(built.lines());
        assert_eq!(distinct.len(), built.lines().count(), "{built}");
        distinct.len()
    }
}

/// The time of the latest change to each file and folder. A file that came and went shows in its folder's.
fn change_times(path: &Path) -> BTreeMap<PathBuf, (u64, i64, i64)> {
    let file = path.symlink_metadata().unwrap();
    let mut all = BTreeMap::from([(path.into(), (file.ino(), file.ctime(), file.ctime_nsec()))]);
    for entry in fs::read_dir(path).into_iter().flatten() {
        all.extend(change_times(&entry.unwrap().path()));
    }
    all
}

#[test]
fn three_bugs_in_a_thousand_commits_take_at_most_32_builds() {
    let bugs = |number: usize| {
        let present = [("A", 137), ("B", 611), ("C", 858)].into_iter();
        let letters = String::from_iter(present.filter(|it| number >= it.1).map(|it| it.0));
        letters + if number == 500 { "broken" } else { "" }
    };
    let bugs = Vec::from_iter((1..=1001).map(bugs));
    let project = Project::in_a_line(&Vec::from_iter(bugs.iter().map(|it| &**it)), "ABC");
    let run = project.bisect("--good HEAD~1000", BUILD).exited(0);
    let found = run.said(&["builds left"]).json();
    assert_eq!(
        project.findings(&found),
        ["introduced 137", "introduced 611", "introduced 858"]
    );
    let builds = project.assert_each_was_built_once();
    assert!(builds <= 32 && found["builds"] == builds, "{builds}");
}

#[test]
fn a_kill_at_any_moment_leaves_the_repository_as_it_was_and_loses_no_build() {
    let project = Project::in_a_line(&["", "", "", "", "", "A", "A", "A"], "A");
    project.sh(
        "git bisect start --no-checkout HEAD HEAD~2; echo staged > new; git add new; touch script",
    );
    let before = change_times(&project.0.path("repo"));
    // The first build of each commit ends unflip, whose keeper is the shell's parent.
    let build = format!(
        r#"if mkdir "$HOME/met-$(git rev-parse HEAD)"; then
            [ "$(git log -1 --format=%s)" = 1 ] && signal=INT || signal=KILL
            kill -$signal "$(cut -d' ' -f4 /proc/$PPID/stat)"; exec tail -f /dev/null
        fi; {BUILD}"#
    );
    let mut statuses = Vec::new();
    let found = loop {
        let run = project.bisect("--good main~7", &build);
        // Nothing is written even for a moment, so it does not matter when the kill comes.
        assert_eq!(change_times(&project.0.path("repo")), before);
        match run.code {
            0 => break run.json(),
            3 | 137 => statuses.push(run.code),
            _ => panic!("{run:?}"),
        }
    };
    assert_eq!(statuses[..3], [137, 3, 137]);
    assert_eq!(project.findings(&found), ["introduced 6"]);
    assert_eq!(project.assert_each_was_built_once(), statuses.len());
    let is_clean = || {
        project
            .0
            .list("tmp")
            .iter()
            .all(|it| !it.join("repo").exists())
    };
    wait_for("the private work trees to go", || is_clean().then_some(()));
}

#[test]
fn it_gives_a_range_a_fix_or_an_older_bug_for_what_it_is() {
    let bugs = ["BC", "BC", "BC broken", "refuses", "ABC", "ABC", "AC", "AC"];
    let project = Project::in_a_line(&bugs, "ABCD");
    let found = project.bisect("--good HEAD~7", BUILD).exited(0).json();
    let expected = [
        "introduced 5 4 3",
        "fixed 7",
        "already_there",
        "not_reproduced",
    ];
    assert_eq!(project.findings(&found), expected);
    project.assert_each_was_built_once();
    let skipped = found["skipped"].as_array().unwrap();
    let reasons = Vec::from_iter(skipped.iter().map(|it| &it["reason"]));
    assert_eq!(
        reasons,
        [
            "it refuses the file, with status 2",
            "the build failed with status 1"
        ]
    );
    assert!(
        skipped
            .iter()
            .all(|it| Path::new(it["log"].as_str().unwrap()).is_file())
    );

    for (flags, build, cause) in [
        ("--good v9", BUILD, "--good \"v9\" names no commit"),
        ("--good HEAD --bad HEAD~1", BUILD, "must be a later commit"),
        ("--good HEAD~1", "true", "the build did not make \"./app\""),
        (
            "--good HEAD~1",
            "echo no compiler; false",
            "\n    no compiler",
        ),
    ] {
        project.bisect(flags, build).exited(1).said(&[cause]);
    }
    project.sh("git rev-parse HEAD~2 > .git/shallow");
    project
        .bisect("--good HEAD~7", BUILD)
        .exited(1)
        .said(&["shallow clone"]);
}

#[test]
fn a_branch_that_never_had_the_bug_is_not_taken_for_its_fix() {
    // Commits 5 to 9 are a branch from 1. The bug comes in 2, and is fixed in 4.
    let parents = [
        vec![],
        vec![1],
        vec![2],
        vec![3],
        vec![1],
        vec![5],
        vec![6],
        vec![7],
        vec![8],
        vec![4, 9],
    ];
    let bugs = ["", "A", "A", "", "", "", "B", "B", "B", "B"].map(String::from);
    let project = Project::with_history(parents.into_iter().zip(bugs), "AB");
    let found = project.bisect("--good HEAD~3", BUILD).exited(0).json();
    assert_eq!(project.findings(&found), ["fixed 4", "introduced 7"]);
    project.assert_each_was_built_once();
}

const MAIN: &str = r#"#include <stdio.h>
#include "lib/parse.h"
int main(int argc, char **argv) { return parse(fgetc(fopen(argv[1], "rb"))); }
"#;
const PARSE: &str = "\
static int unused(int kind) {
    return kind + 1;
}
static int parse(int kind) {
    int value = 0, *one = &value, *other = &value;
    if (kind == 'x') one = other = 0;
    if (kind == 'a') return *one;
    return *other;
}
";

#[test]
fn a_commit_is_found_in_a_submodule_and_stays_with_its_bugs() {
    let project = Project::new();
    project.0.write("repo/main.c", MAIN);
    project.0.write("lib/parse.h", PARSE);
    let build = "gcc -g -o app main.c";
    project.sh(&format!(
        r#"(cd ../lib; git init -q; git add .; git commit -qm start)
        git -c protocol.file.allow=always submodule -q add ../lib; git add .; git commit -qm start; git tag v1
        rm -rf ../lib
        change() {{ sed -i "$1" lib/*.h; git -C lib commit -qam "$2"; git commit -qam "$2"; }}
        change 's|value = 0|value = (__builtin_trap(), 0)|' 'another crash'
        change 's|value = (__builtin_trap(), 0)|value = 0|' mended
        change "s/== 'x'/>= 'a'/; s/kind + 1/kind + 2/" 'the <i>mistake</i>'
        git -C lib mv parse.h reader.h; sed -i s/parse.h/reader.h/ main.c; change '1i // moved' moved
        sed -i '1i // not committed' lib/reader.h; {build}"#
    ));
    project.0.write("in/a", "a");
    project.0.write("in/b", "b");
    project
        .unflip(&["triage", "../in", "-o", "../out", "--", "./app", "@@"])
        .exited(0);
    let run = project
        .bisect("--good v1", build)
        .exited(0)
        .said(&["--join"]);
    let found = run.json();
    assert_eq!(project.findings(&found), ["introduced the <i>mistake</i>"]);
    assert_eq!(found["bugs"][0]["same_hunk"].as_array().unwrap().len(), 1);
    let (bug, file) = (&found["bugs"][0], project.0.path("repo/lib/reader.h"));
    let lines = bug["lines"].as_array().unwrap();
    let places = Vec::from_iter(
        lines
            .iter()
            .map(|it| json!([it["file"], it["line"], it["function"]])),
    );
    assert_eq!(places, [json!([file, 8, "parse"])]);

    let (id, commit) = (bug["id"].as_str().unwrap(), bug["commit"].as_str().unwrap());
    let table = project.unflip(&["triage", "../in", "-o", "../out", "--", "./app", "@@"]);
    let ticket = project.unflip(&["ticket", "../out", id]);
    for text in [table, ticket].map(|it| it.exited(0).stdout) {
        assert_contains(&text, &format!("Commit {commit:.12} brought it in."));
        assert_contains(&text, "reader.h:8");
        assert!(!text.contains('\u{1b}'), "{text}");
    }
    let sarif: Value = serde_json::from_slice(&project.0.read("out/triage.sarif")).unwrap();
    assert_eq!(
        sarif["runs"][0]["results"][0]["properties"]["commit"],
        commit
    );

    let first = &sarif["runs"][0]["results"][0]["relatedLocations"][0];
    assert_eq!(
        first["physicalLocation"]["region"]["startLine"], 8,
        "{sarif:#}"
    );

    for (revision, status) in [("main~1", 1), ("main~2", 0), ("main~3", 125)] {
        project.sh(&format!(
            "git checkout -qf --recurse-submodules {revision}; {build}"
        ));
        let verify = [
            "verify",
            "../out",
            id,
            "--confidence",
            "0.6",
            "--bisect",
            "--",
            "./app",
            "@@",
        ];
        project.unflip(&verify).exited(status);
    }
    project
        .unflip(&["verify", "../out", "--bisect", "--", "./none", "@@"])
        .exited(125);
    project
        .unflip(&["verify", "../none", "--bisect", "--", "./app", "@@"])
        .exited(128);
    project
        .unflip(&["verify", "../out", "--bisect", "--typo"])
        .exited(128);
    assert!(!project.0.path("out/verify.json").exists());
}
