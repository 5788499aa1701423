//! Work of older signature rules is signed again from its own files.
//!
//! In `fixtures/triage-rules-1`, two failed assertions share one hash. The file `both` gives the
//! first, and people wrote on it; its stored result gives the second, as the file `packed` does.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use unflip_target::util::digest;

use crate::support::{Sandbox, assert_contains, compile, compile_with, tests_path};
use crate::triage::columns;

const OLD_HASH: &str = "fe9b27e931825183";
const SESSION: &str = "old/sessions/ab4fc0d1ba";
const FIRST: &str = "SIGABRT in check_record target.c:7";
const SECOND: &str = "SIGABRT in check_record target.c:8";

fn build(source: &str, flag: &str) -> PathBuf {
    compile_with(
        &tests_path(source),
        &["gcc", "-g", flag, "-o", "{out}", "{src}"],
    )
}

fn merged_asserts() -> PathBuf {
    build("twins/assert-merged/target.c", "-Os")
}

/// A sandbox with a copy of a fixture as `old`, whose headers name this machine's build of its program.
pub fn with_copy(fixture: &str, program: &Path) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut copy = sandbox.program("cp");
    copy.arg("-r")
        .arg(tests_path("fixtures").join(fixture))
        .arg("old");
    assert!(copy.status().unwrap().success());
    fs::create_dir(sandbox.path("none")).unwrap();
    let sessions = sandbox
        .list("old/sessions")
        .into_iter()
        .chain([sandbox.path("old")]);
    let logs = sessions
        .map(|it| it.join("journal.jsonl"))
        .chain([sandbox.path("old/ledger.jsonl")]);
    for log in logs.filter(|it| it.exists()) {
        let text = fs::read_to_string(&log).unwrap();
        let header: Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
        let ours = digest::of(&fs::read(program).unwrap());
        fs::write(
            log,
            text.replace(header["program_digest"].as_str().unwrap(), &ours),
        )
        .unwrap();
    }
    sandbox
}

#[track_caller]
fn run(sandbox: &Sandbox, words: &str, program: &Path, status: i32) -> Value {
    let tail = ["--json", "--", program.to_str().unwrap(), "@@"];
    sandbox
        .run(words.split(' ').chain(tail))
        .exited(status)
        .json()
}

/// Fills the folder `in` with files like the fixture's two, which differ in a byte that does not matter.
fn write_inputs(sandbox: &Sandbox) {
    for path in sandbox.list(tests_path("fixtures/triage-rules-1/files")) {
        let mut bytes = fs::read(&path).unwrap();
        bytes[63] = 1;
        sandbox.write(Path::new("in").join(path.file_name().unwrap()), bytes);
    }
}

#[track_caller]
fn bucket<'a>(results: &'a Value, crash: &str) -> &'a Value {
    let mut buckets = results["buckets"].as_array().unwrap().iter();
    (buckets.find(|it| it["crash"] == crash)).unwrap_or_else(|| panic!("no {crash}: {results:#}"))
}

fn written(about: &Value) -> Value {
    json!([
        about["name"],
        about["status"],
        columns(&about["notes"], &["text"])
    ])
}

fn as_written() -> Value {
    json!(["Sealed records", "reported", [["Ticket 12"]]])
}

#[test]
fn a_session_whose_hash_changes_keeps_its_notes_and_gives_up_a_result_of_another_crash() {
    let program = merged_asserts();
    let sandbox = with_copy("triage-rules-1", &program);
    sandbox
        .run(["sessions", "export", SESSION, "-o", "old.unflip"])
        .exited(0);
    let tail = ["--", program.to_str().unwrap(), "@@"];
    let explain = sandbox.run(["explain", SESSION].into_iter().chain(tail));
    explain.exited(1).said(&["minimize it first"]);

    for session in [SESSION, "old.unflip"] {
        let report = run(&sandbox, &format!("minimize {session}"), &program, 0);
        assert_eq!(
            columns(&report["survivors"], &["offset"]),
            json!([[9], [40]])
        );
        assert_ne!(report["signature"]["hash"], OLD_HASH);
        assert_eq!(report["hashes"], json!([report["signature"]["hash"]]));
        assert_eq!(report["other_crashes"][0]["signature"]["hash"], OLD_HASH);
        assert_eq!(written(&report), as_written());
        assert_contains(&report["notices"].to_string(), "signed again");
    }
}

#[test]
fn a_session_of_the_first_release_keeps_a_result_that_still_holds() {
    let program = build("cases/neighbours/target.c", "-O0");
    let sandbox = with_copy("session-v1", &program);
    let before = sandbox.run(["sessions", "show", "old", "--json"]).json();
    let after = run(&sandbox, "explain old", &program, 0);
    for field in [
        "finished",
        "survivors",
        "hashes",
        "other_crashes",
        "name",
        "status",
        "notes",
    ] {
        assert_eq!(after[field], before[field], "{field}");
    }
    assert_contains(
        &String::from_utf8_lossy(&sandbox.read("old/journal.jsonl")),
        "signed_again",
    );
}

#[test]
fn a_bucket_splits_and_what_was_written_stays_with_its_file() {
    let program = merged_asserts();
    let sandbox = with_copy("triage-rules-1", &program);
    let merge = |inputs: &str| sandbox.run(format!("merge {inputs} --json").split(' '));
    let merged = merge("old -o merged").exited(0).json();
    assert_eq!(
        (&merged["rules"], &merged["outdated"]),
        (&json!(1), &json!([OLD_HASH]))
    );

    let results = run(&sandbox, "triage none -o old", &program, 0);
    merge("old merged -o both")
        .exited(1)
        .said(&["different signature rules"]);
    for results in [results, merge("old -o merged").exited(0).json()] {
        assert_eq!(
            (&results["rules"], &results["outdated"]),
            (&json!(3), &Value::Null)
        );
        let (first, second) = (bucket(&results, FIRST), bucket(&results, SECOND));
        assert_eq!((&first["count"], &first["bits"]), (&json!(1), &json!(2)));
        assert_eq!(written(first), as_written());
        assert_eq!(written(second), json!([null, "new", []]));
    }
    assert_eq!(run(&sandbox, "triage none -o old", &program, 0)["runs"], 0);
}

#[test]
fn older_work_calls_no_old_bug_new_or_fixed() {
    let program = merged_asserts();
    let sandbox = with_copy("triage-rules-1", &program);
    write_inputs(&sandbox);
    let compare = |out: &str| {
        let words = format!("triage in -o {out} --per-bucket 0 --baseline old");
        run(&sandbox, &words, &program, 0)
    };
    let results = compare("new");
    assert_eq!(
        columns(&results["buckets"], &["new"]),
        json!([[false], [false]])
    );
    run(
        &sandbox,
        "triage in -o shards --per-bucket 0 --shard 1/1",
        &program,
        0,
    );
    let merged = sandbox.run(["merge", "shards", "--baseline", "old", "--json"]);
    assert_eq!(merged.exited(0).json()["baseline"]["new"], json!([]));
    for subject in ["old", SESSION] {
        let verdicts = run(&sandbox, &format!("verify {subject}"), &program, 4);
        assert_eq!(
            columns(&verdicts["buckets"], &["verdict"]),
            json!([["not_fixed"]])
        );
    }

    // Only the JSON is left, so no run can say whether the new hash is the old bug.
    let json = sandbox.read("old/triage.json");
    fs::remove_dir_all(sandbox.path("old")).unwrap();
    sandbox.write("old/triage.json", json);
    let results = compare("newer");
    let (first, baseline) = (bucket(&results, FIRST), &results["baseline"]);
    assert_eq!(baseline["undecided"], json!([first["hash"]]));
    assert_eq!(
        (&first["new"], &baseline["new"]),
        (&Value::Null, &json!([]))
    );
    assert_eq!(baseline["no_longer_reproduce"], json!([]));
}

#[test]
fn a_triage_of_the_first_release_goes_on_and_says_which_files_are_gone() {
    let program = compile("moods.c");
    let sandbox = with_copy("triage-v1", &program);
    let tail = ["--json", "--", program.to_str().unwrap(), "@@"];
    let triage = sandbox.run(["triage", "none", "-o", "old"].into_iter().chain(tail));
    let results = triage
        .exited(0)
        .said(&["2 crash files could not be found", "signed 1 file again"])
        .json();
    assert_eq!(
        columns(&results["buckets"], &["hash", "count", "bits"]),
        json!([["ee5698e9cd443fc7", 3, 2]])
    );
    assert_eq!(results["outdated"], json!(["ee5698e9cd443fc7"]));

    let mended = Path::new("/bin/true");
    let verify = sandbox.run(["verify", "old", "--json", "--", "/bin/true", "@@"]);
    assert_eq!(verify.json()["buckets"][0]["verdict"], "untested");
    let baseline = &run(&sandbox, "triage none -o new --baseline old", mended, 0)["baseline"];
    assert_eq!(columns(&baseline["untested"], &["missing"]), json!([[2]]));
}

#[test]
fn work_of_the_second_release_keeps_its_hashes() {
    let program = compile("three_bugs.c");
    let sandbox = with_copy("triage-v2", &program);
    let stored: Value = serde_json::from_slice(&sandbox.read("old/triage.json")).unwrap();
    let results = run(&sandbox, "triage none -o old --per-bucket 0", &program, 0);
    let fields = ["hash", "count", "bits", "name", "status"];
    assert_eq!(
        columns(&results["buckets"], &fields),
        columns(&stored["buckets"], &fields)
    );
    assert_eq!(
        (&results["rules"], &results["outdated"]),
        (&json!(3), &Value::Null)
    );
}

#[test]
fn what_the_second_release_stored_by_hash_goes_on_a_file_and_stays_there() {
    let sandbox = with_copy("triage-v2", &compile("three_bugs.c"));
    let stored = || serde_json::from_slice::<Value>(&sandbox.read("old/triage.json")).unwrap();
    let example = stored()["buckets"][0]["example_digest"].as_str().unwrap()[..12].to_owned();
    sandbox
        .run(["mark", "old", &example, "--note", "Later"])
        .exited(0);
    let bugs = &stored()["bugs"];
    assert_eq!(bugs[0]["id"], example);
    assert_eq!(
        written(&bugs[0]),
        json!(["Gain table", "reported", [["Ticket 4711"], ["Later"]]])
    );
    assert_eq!(written(&bugs[1]), json!([null, "new", []]));
    assert_eq!(
        bugs[0]["verdict"], "out_of_date",
        "it does not say which files it tested"
    );
    let lines = String::from_utf8(sandbox.read("old/annotations.jsonl")).unwrap();
    assert_eq!(lines.matches(&format!(r#""on":"{example}""#)).count(), 4);
}

/// Release 0.2.0 made `triage-rules-2`, with a bucket for each mix of brackets. One was marked.
#[test]
fn buckets_of_one_recursion_become_one_and_keep_what_was_written() {
    let program = compile("brackets.c");
    let sandbox = with_copy("triage-rules-2", &program);
    let results = run(&sandbox, "triage none -o old --per-bucket 0", &program, 0);
    assert_eq!(columns(&results["buckets"], &["count"]), json!([[3]]));
    assert_eq!(written(&results["bugs"][0]), as_written());
    assert_eq!(results["bugs"].as_array().unwrap().len(), 1);
}
