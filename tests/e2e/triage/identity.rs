//! A bug is its files, so what people wrote on it and its verdict stay with its own mistake.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{arguments, columns, plain_campaign, triage};
use crate::support::{Finished, Sandbox, assert_contains, tests_path};

/// Builds `source` as `NAME/target.c`.
fn build(sandbox: &Sandbox, name: &str, source: &str, flags: &str) -> PathBuf {
    let (source, program) = (
        sandbox.write(format!("{name}/target.c"), source),
        format!("{name}/target"),
    );
    let mut gcc = sandbox.program("gcc");
    gcc.args(["-g", "-w", flags, "-o", &program]).arg(source);
    assert!(gcc.status().unwrap().success());
    sandbox.path(program)
}

fn run(sandbox: &Sandbox, words: &str) -> Finished {
    sandbox.run(words.split(' '))
}

fn stored(sandbox: &Sandbox, outdir: &str) -> Value {
    serde_json::from_slice(&sandbox.read(format!("{outdir}/triage.json"))).unwrap()
}

/// The bug that has the file with this name.
#[track_caller]
fn bug<'a>(results: &'a Value, name: &str) -> &'a Value {
    let has_file = |bug: &&Value| bug["files"].to_string().contains(name);
    let found = results["bugs"].as_array().unwrap().iter().find(has_file);
    found.unwrap_or_else(|| panic!("no bug has {name}: {results:#}"))
}

fn id(results: &Value, name: &str) -> String {
    bug(results, name)["id"].as_str().unwrap().into()
}

/// The name, status, notes and verdict of the bug that has the file with this name.
#[track_caller]
fn state(results: &Value, name: &str) -> Value {
    let bug = bug(results, name);
    json!([
        bug["name"],
        bug["status"],
        columns(&bug["notes"], &["text"]),
        bug["verdict"]
    ])
}

#[test]
fn two_mistakes_in_one_bucket_each_have_their_own_name_and_verdict() {
    let (sandbox, case) = (Sandbox::new(), tests_path("causes/campaign"));
    std::os::unix::fs::symlink(case.join("seeds"), sandbox.path("seeds")).unwrap();
    let add = |name| {
        sandbox.write(
            format!("in/{name}"),
            fs::read(case.join("crashes").join(name)).unwrap(),
        )
    };
    let source = fs::read_to_string(case.join("target.c")).unwrap();
    let faulty = build(&sandbox, "faulty", &source, "-O2");
    let source = source.replace("id > anchor_count", "id >= anchor_count");
    let mended = build(&sandbox, "mended", &source, "-O2");
    let explain = || {
        sandbox
            .run(arguments("in --seeds seeds -o out --explain", &faulty))
            .exited(0)
            .json()
    };
    let verify = || run(&sandbox, "verify out --json -- mended/target @@");

    add("crash-06.bin");
    let link = id(&explain(), "crash-06");
    run(
        &sandbox,
        &format!("mark out {link} --name Link --status fixed --note Ticket"),
    )
    .exited(0);
    verify().exited(0);
    add("crash-12.bin");
    let results = explain();
    assert_eq!(results["buckets"].as_array().unwrap().len(), 1);
    assert_eq!(id(&results, "crash-06"), link);
    assert_eq!(
        state(&results, "crash-06"),
        json!(["Link", "fixed", [["Ticket"]], "fixed"])
    );
    assert_eq!(state(&results, "crash-12"), json!([null, "new", [], null]));
    assert_contains(
        &bug(&results, "crash-12")["distinction"].to_string(),
        "read_anchor",
    );

    let anchor = id(&results, "crash-12");
    let verdicts = columns(&verify().exited(4).json()["bugs"], &["id", "verdict"]);
    assert_eq!(verdicts, json!([[link, "fixed"], [anchor, "not_fixed"]]));
    run(&sandbox, "export out -o tests").exited(0);
    let csv = String::from_utf8(sandbox.read("out/bugs.csv")).unwrap();
    for id in [&link, &anchor] {
        assert!(sandbox.path("tests").join(id).is_dir());
        assert_contains(&csv, &format!("\n{id},1,"));
    }

    let later = sandbox.run(arguments(
        "in --per-bucket 0 -o later --baseline out",
        &mended,
    ));
    let later = later.exited(0).json();
    assert_eq!(
        columns(&later["bugs"], &["id", "name", "status"]),
        json!([[anchor, null, "new"]])
    );
    assert_eq!(
        columns(&later["baseline"]["no_longer_reproduce"], &["id"]),
        json!([[link]])
    );
}

#[test]
fn a_new_stack_of_a_baselines_mistake_is_no_new_bug_once_it_is_explained() {
    let (sandbox, case) = (Sandbox::new(), tests_path("causes/campaign"));
    std::os::unix::fs::symlink(&case, sandbox.path("case")).unwrap();
    let source = fs::read_to_string(case.join("target.c")).unwrap();
    let program = build(&sandbox, "faulty", &source, "-O2");
    let triage = |words| sandbox.run(arguments(words, &program)).exited(0).json();
    let first = triage("case/crashes/crash-01.bin --per-bucket 0 -o first");
    let later =
        triage("case/crashes/crash-03.bin --seeds case/seeds --explain -o later --baseline first");
    assert_ne!(later["buckets"][0]["hash"], first["buckets"][0]["hash"]);
    assert_eq!(id(&later, "crash-03"), id(&first, "crash-01"));
}

#[test]
fn a_bug_that_moves_onto_its_neighbours_line_keeps_its_own_name() {
    let source = r#"void parse(int kind) {
    if (kind == 'w') *(volatile int *)0 = 1;
    if (kind == 'h') *(volatile int *)8 = 2;
}
#line 50
#include <stdio.h>
int main(int c, char **v) { parse(fgetc(fopen(v[1], "rb"))); }
"#;
    let sandbox = Sandbox::new();
    let old = build(&sandbox, "old", source, "-O0");
    let new = build(&sandbox, "new", &format!("\n{source}"), "-O0");
    let triage =
        |words, program| sandbox.run(arguments(&format!("in --per-bucket 0 {words}"), program));
    let names = ["width", "height"];
    names
        .iter()
        .for_each(|it| drop(sandbox.write(format!("in/{it}"), it)));
    let first = triage("-o first", &old).exited(0).json();
    for name in names {
        run(
            &sandbox,
            &format!("mark first {} --name {name}", id(&first, name)),
        )
        .exited(0);
    }
    triage("-o shards --shard 1/1", &new).exited(0);
    let merged = run(&sandbox, "merge shards --baseline first --json");
    for later in [triage("-o second --baseline first", &new), merged] {
        let later = later.exited(0).json();
        assert_eq!(
            bug(&later, "width")["buckets"],
            bug(&first, "height")["buckets"]
        );
        for name in names {
            assert_eq!(
                (id(&later, name), &bug(&later, name)["name"]),
                (id(&first, name), &json!(name))
            );
        }
    }
}

#[test]
fn a_build_with_a_sanitizer_shows_the_same_bug_under_another_name() {
    let source = r#"#include <stdio.h>
#include <stdlib.h>
#include <string.h>
void fill(char *to, size_t count) { memset(to, 1, count << 24); }
int main(int c, char **v) { fill(malloc(16), fgetc(fopen(v[1], "rb"))); }
"#;
    let sandbox = Sandbox::new();
    sandbox.write("in/long", "b1");
    let triage = |words: &str, flag| {
        let program = build(&sandbox, &format!("build{flag}"), source, flag);
        sandbox
            .run(arguments(&format!("in --per-bucket 0 {words}"), &program))
            .exited(0)
            .json()
    };
    let plain = triage("-o plain", "-O0");
    let checked = triage("-o checked --baseline plain", "-fsanitize=address");
    assert_ne!(checked["buckets"][0]["kind"], plain["buckets"][0]["kind"]);
    assert_eq!(
        columns(&checked["bugs"], &["id", "new"]),
        json!([[id(&plain, "long"), false]])
    );
    assert_eq!(checked["baseline"]["no_longer_reproduce"], json!([]));
}

#[test]
fn people_join_and_part_bugs_and_no_triage_undoes_it() {
    let sandbox = plain_campaign();
    let again = |words| {
        triage(&sandbox, &format!("{words} --per-bucket 0"))
            .exited(0)
            .json()
    };
    let first = again("in/4-0.rec in/8-0.rec -o out");
    let [gain, scale] = ["/4-0", "/8-0"].map(|it| id(&first, it));
    run(
        &sandbox,
        &format!("mark out {gain} --name Gain --note one --status reported"),
    )
    .exited(0);
    run(
        &sandbox,
        &format!("mark out {scale} --name Scale --note two"),
    )
    .exited(0);
    run(&sandbox, &format!("mark out {gain} --part"))
        .exited(1)
        .said(&["nothing to part"]);
    run(&sandbox, &format!("mark out {gain} {gain} --join"))
        .exited(1)
        .said(&["one bug already"]);

    let source = fs::read_to_string(tests_path("targets/three_bugs.c")).unwrap();
    build(
        &sandbox,
        "cured",
        &source.replace("size != 32", "size != 32 || data[4] > 9 || data[8] > 9"),
        "-O0",
    );
    let verified = run(&sandbox, "verify out -- cured/target @@");
    assert_contains(&verified.stdout, "three_bugs.c:20 (Gain)\n");
    verified.said(&["cures 2 bugs at once", &gain, &scale, "--join"]);
    run(&sandbox, &format!("mark out {gain} {scale} --join")).exited(0);
    let whole = |verdict| json!(["Scale", "reported", [["one"], ["two"]], verdict]);
    assert_eq!(
        state(&stored(&sandbox, "out"), "/4-0"),
        whole(json!("out_of_date"))
    );

    let later = again("in/4-1.rec in/8-1.rec -o later --baseline out/triage.json");
    assert_eq!(
        columns(&later["bugs"], &["count", "other_names"]),
        json!([[2, ["Gain"]]])
    );
    assert_eq!(state(&later, "/4-1"), whole(Value::Null));
    run(&sandbox, &format!("mark later {scale} --part")).exited(0);
    let parted = again("in/4-2.rec in/8-2.rec -o later --baseline out");
    assert_eq!(
        state(&parted, "/4-2"),
        json!(["Gain", "reported", [["one"]], null])
    );
    assert_eq!(
        state(&parted, "/8-2"),
        json!(["Scale", "new", [["two"]], null])
    );
    assert_eq!([id(&parted, "/4-2"), id(&parted, "/8-2")], [gain, scale]);
}
