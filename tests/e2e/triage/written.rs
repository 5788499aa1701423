//! Names, statuses and notes belong to the bug, whatever becomes of its sessions.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};
use unflip_core::session::{Anchor, Event, Status};
use unflip_core::wire::ToRunner;

use super::{BAD_FLAG, ZERO_STEPS, arguments, bucket, crash, plain_campaign, seed, triage};
use crate::support::{Sandbox, Served, assert_contains, compile, compile_with, tests_path};

/// A bucket's name, status and notes.
fn written(bucket: &Value) -> Value {
    let notes = bucket["notes"].as_array().unwrap().iter();
    let texts: Vec<_> = notes.map(|note| &note["text"]).collect();
    json!([bucket["name"], bucket["status"], texts])
}

fn stored(sandbox: &Sandbox, outdir: &str) -> Value {
    serde_json::from_slice(&sandbox.read(format!("{outdir}/triage.json"))).unwrap()
}

/// What the bucket's own session says.
fn shown(sandbox: &Sandbox, bucket: &Value) -> Value {
    let folder = bucket["session"].as_str().unwrap();
    let shown = sandbox.run(["sessions", "show", folder, "--json"]);
    shown.exited(0).json()
}

fn mark(sandbox: &Sandbox, outdir: &str, bucket: &Value, words: &[&str]) {
    let hash = &bucket["hash"].as_str().unwrap()[..6];
    (sandbox.run(["mark", outdir, hash].iter().chain(words))).exited(0);
}

/// Names and marks the bucket of `apply_scale` in the page, with a note on its byte, one on its
/// frame, and one that is deleted again.
fn write_in_page(sandbox: &Sandbox, outdir: &str) -> Value {
    let served = Served::start(sandbox, ["open", outdir]);
    let mut owner = served.owner();
    let hash = owner.join_bucket("apply_scale").hash.unwrap();
    let (name, status) = ("=Zero steps".into(), Status::Reported);
    owner.send(&ToRunner::Rename { name });
    owner.send(&ToRunner::Mark { status });
    let id = owner.note("a slip").id;
    owner.send(&ToRunner::DeleteNote { id });
    for (anchor, text) in [
        (Anchor::Bytes { start: 8, end: 9 }, "the scale"),
        (Anchor::Frame { hash, index: 1 }, "the caller"),
    ] {
        let text = text.into();
        owner.send(&ToRunner::AddNote { anchor, text });
    }
    owner.expect_note("the caller");
    // It is killed, and so saves nothing more.
    json!(["=Zero steps", "reported", ["the scale", "the caller"]])
}

#[test]
fn what_people_wrote_outlives_a_better_session() {
    let sandbox = plain_campaign();
    let before = triage(&sandbox, "in --seeds seeds -o out").exited(0).json();
    let before = bucket(&before, "apply_scale");
    assert_eq!(written(before), json!([null, "new", []]));
    let wanted = write_in_page(&sandbox, "out");

    let mut nearer = seed(2);
    nearer[8] |= 0x20;
    sandbox.write("seeds/two", &nearer);
    nearer[8] |= 0x40;
    sandbox.write("in/smaller.rec", &nearer);
    let words = "in --seeds seeds -o out --per-bucket 9";
    let results = triage(&sandbox, words).exited(0).json();
    let after = bucket(&results, "apply_scale");
    assert!(after["bits"] == 1 && after["session"] != before["session"]);
    assert_eq!(written(after), wanted);
    assert_eq!(
        written(bucket(&results, "apply_gain")),
        json!([null, "new", []])
    );

    let session = shown(&sandbox, after);
    assert_eq!(written(&session), wanted);
    let note = &session["notes"][0];
    assert!(
        note["anchor"]["kind"] == "session" && note["places"][0]["offset"] == 8,
        "another seed's byte 8 may be another field: {note}"
    );
    let text = |path: String| String::from_utf8(sandbox.read(path)).unwrap();
    let hash = after["hash"].as_str().unwrap();
    assert_contains(&text(format!("out/buckets/{hash}/report.md")), "the caller");
    assert_contains(
        &text("out/buckets.csv".into()),
        ",reported,'=Zero steps,the scale | the caller",
    );
    let mut plain = arguments(words, &compile("three_bugs.c"));
    plain.retain(|word| word != "--json");
    let table = sandbox.run(plain).exited(0).stdout;
    assert_contains(&table, &format!("  reported  =Zero steps  {hash}  "));

    // An edit in the replaced session, opened on its own, reaches the bucket too.
    let served = Served::start(&sandbox, ["open", before["session"].as_str().unwrap()]);
    let mut owner = served.owner();
    owner.send(&ToRunner::DeleteNote { id: 3 });
    let text = "the scale's top bits".to_owned();
    owner.send(&ToRunner::EditNote { id: 2, text });
    owner.expect_note("the scale's top bits");
    drop(served);
    let results = triage(&sandbox, words).exited(0).json();
    let wanted = json!(["=Zero steps", "reported", ["the scale's top bits"]]);
    assert_eq!(written(bucket(&results, "apply_scale")), wanted);
    assert_eq!(written(&shown(&sandbox, after)), wanted);
}

#[test]
fn what_people_wrote_follows_a_rebuild_and_a_night_that_misses_the_bug() {
    let sandbox = plain_campaign();
    let first = triage(&sandbox, "in --seeds seeds -o one").exited(0).json();
    let wanted = write_in_page(&sandbox, "one");
    let flags = ["gcc", "-g", "-O0", "-DREPAIRED", "-o", "{out}", "{src}"];
    let repaired = compile_with(&tests_path("targets/three_bugs.c"), &flags);
    let run = |words| sandbox.run(arguments(words, &repaired));

    let second = run("in --seeds seeds -o two --baseline one")
        .exited(0)
        .json();
    let moved = bucket(&second, "apply_scale");
    assert_ne!(moved["hash"], bucket(&first, "apply_scale")["hash"]);
    assert_eq!(written(moved), wanted);
    assert_eq!(
        written(bucket(&second, "apply_flags")),
        json!([null, "new", []])
    );
    let notes = &shown(&sandbox, moved)["notes"];
    assert_eq!(
        notes[0]["anchor"],
        json!({ "kind": "bytes", "start": 8, "end": 9 })
    );
    assert_eq!(
        notes[1]["anchor"],
        json!({ "kind": "frame", "hash": moved["hash"], "index": 1 })
    );

    // The same baseline again neither repeats a note nor takes back what was said since.
    mark(&sandbox, "two", moved, &["--status", "fixed"]);
    let again = run("in --seeds seeds -o two --baseline one")
        .exited(0)
        .json();
    assert_eq!(
        written(bucket(&again, "apply_scale")),
        json!([wanted[0], "fixed", wanted[2]])
    );

    sandbox.write("few/flag", crash(&seed(1), BAD_FLAG, 0));
    let missed = run("few --per-bucket 0 -o three --baseline one").exited(0);
    sandbox.write("three.json", missed.stdout);
    let found = run("in --per-bucket 0 -o four --baseline three.json").exited(0);
    assert_eq!(written(bucket(&found.json(), "apply_scale")), wanted);
}

#[test]
fn what_people_wrote_in_shards_is_joined_and_outlives_the_next_merge() {
    let sandbox = plain_campaign();
    for noise in 4..16 {
        sandbox.write(format!("in/{noise}"), crash(&seed(1), ZERO_STEPS, noise));
    }
    for index in [1, 2] {
        let words = format!("in --seeds seeds --per-bucket 1 -o out --shard {index}/2");
        triage(&sandbox, &words).exited(0);
    }
    write_in_page(&sandbox, "out/shard-2-of-2");
    let first = stored(&sandbox, "out/shard-1-of-2");
    let words = ["--note", "from the first shard", "--status", "duplicate"];
    mark(
        &sandbox,
        "out/shard-1-of-2",
        bucket(&first, "apply_scale"),
        &words,
    );

    let merge = || sandbox.run(["merge", "out", "--json"]).exited(0).json();
    let merged = merge();
    let joined = bucket(&merged, "apply_scale");
    let mut notes = written(joined)[2].as_array().unwrap().clone();
    notes.sort_by_key(Value::to_string);
    assert_eq!(notes, ["from the first shard", "the caller", "the scale"]);
    assert!(joined["status"] == "duplicate" && joined["name"] == "=Zero steps");
    assert_eq!(
        shown(&sandbox, joined)["notes"].as_array().unwrap().len(),
        3
    );

    mark(
        &sandbox,
        "out",
        joined,
        &["--status", "fixed", "--name", ""],
    );
    let wanted = json!([null, "fixed", written(joined)[2]]);
    assert_eq!(written(bucket(&merge(), "apply_scale")), wanted);
}

#[test]
fn the_command_line_marks_buckets_that_have_no_session_and_refuses_slips() {
    let sandbox = plain_campaign();
    let results = triage(&sandbox, "in --per-bucket 0 -o out")
        .exited(0)
        .json();
    let hash = |function| bucket(&results, function)["hash"].as_str().unwrap();
    let (gain, long) = (hash("apply_gain"), "n".repeat(101));
    for (words, code, phrase) in [
        (vec!["out", gain], 2, "--status"),
        (vec!["out", gain, "--status", "done"], 2, "investigating"),
        (vec!["out", gain, "--name", &long], 2, "at most 100"),
        (vec!["out", gain, "--note", " "], 2, "empty"),
        (
            vec!["out", gain, "xyz", "--status", "fixed"],
            1,
            "no bug's id",
        ),
        (vec!["out", "", "--status", "fixed"], 1, "no bug's id"),
        (vec!["in", gain, "--status", "fixed"], 1, "holds no triage"),
    ] {
        let refused = sandbox.run(["mark"].into_iter().chain(words));
        refused.exited(code).said(&[phrase]);
    }
    assert_eq!(stored(&sandbox, "out"), results);

    let words = [
        "mark",
        "out",
        gain,
        hash("apply_flags"),
        "--status",
        "Reported",
    ];
    assert_contains(
        &sandbox.run(words).exited(0).stdout,
        &format!("{gain}  reported"),
    );
    let statuses = |results: &Value| {
        ["apply_gain", "apply_scale", "apply_flags"].map(|it| bucket(results, it)["status"].clone())
    };
    let amended = stored(&sandbox, "out");
    assert_eq!(statuses(&amended), ["reported", "new", "reported"]);
    assert_eq!(amended["files"], results["files"]);
    assert_contains(
        &String::from_utf8_lossy(&sandbox.read("out/buckets.csv")),
        ",reported,",
    );

    let minimized = triage(&sandbox, "in --seeds seeds --per-bucket 1 -o out");
    let session = shown(&sandbox, bucket(&minimized.exited(0).json(), "apply_gain"));
    assert_eq!(session["status"], "reported");

    let damaged = [sandbox.read("out/annotations.jsonl"), b"nonsense\n".into()].concat();
    sandbox.write("out/annotations.jsonl", &damaged);
    sandbox
        .run(words)
        .exited(1)
        .said(&["annotations.jsonl", "damaged"]);
    assert_eq!(sandbox.read("out/annotations.jsonl"), damaged);
}

#[test]
fn a_folder_of_the_first_release_opens_with_its_statuses_and_notes() {
    let sandbox = Sandbox::new();
    let mut copy = sandbox.program("cp");
    copy.arg("-r")
        .arg(tests_path("fixtures/triage-v1"))
        .arg("old");
    assert!(copy.status().unwrap().success());
    // As that release wrote them.
    let lines = r#"{"type":"renamed","name":"Moods"}
{"type":"marked","status":"investigating"}
{"type":"marked","status":"reported"}
{"type":"noted","note":{"id":1,"author":{"id":"owner","name":"Ann"},"anchor":{"kind":"session"},"text":"ticket 7","time":"2026-12-25T08:00:00Z"}}
"#;
    let journal = sandbox.list("old/sessions")[0].join("journal.jsonl");
    let before = [fs::read(&journal).unwrap(), lines.into()].concat();
    fs::write(&journal, &before).unwrap();

    let served = Served::start(&sandbox, ["open", "old"]);
    let mut owner = served.owner();
    let row = owner.join_bucket("always");
    assert_eq!(
        (&*row.name, row.status, row.notes),
        ("Moods", Status::Reported, 1)
    );
    let notes = owner.events.iter().filter_map(|it| match it {
        Event::Noted { note } => Some((note.id, &*note.text)),
        _ => None,
    });
    assert_eq!(BTreeSet::from_iter(notes), [(1, "ticket 7")].into());
    served.process.interrupt().exited(0);
    assert_eq!(
        fs::read(&journal).unwrap(),
        before,
        "looking writes nothing"
    );

    let merged = sandbox.run(["merge", "old", "-o", "new", "--json"]);
    assert_eq!(
        written(&merged.exited(0).json()["buckets"][0]),
        json!(["Moods", "reported", ["ticket 7"]])
    );
}
