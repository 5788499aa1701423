//! Sessions that come from a colleague, or from an earlier release.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use unflip_core::session::Anchor;
use unflip_core::wire::{Experiment, Stage, ToRunner};

use crate::durability::{halfway, interrupted};
use crate::support::{Case, Sandbox, Served, assert_contains, tests_path};

#[test]
fn an_export_opens_read_only_and_its_command_is_never_run() {
    let (here, there) = (Sandbox::new(), Sandbox::new());
    let (id, journal) = interrupted(&here, halfway());
    let served = Served::start(&here, ["open", &id]);
    let mut author = served.owner();
    author.note("look at the codec");
    let export = there.path("shared.unflip");
    here.run(["sessions", "export", &id, "-o", export.to_str().unwrap()])
        .exited(0);
    let exported = fs::read(&export).unwrap();

    let colleague = Served::start(&there, ["open", "shared.unflip"]);
    let mut reader = colleague.owner();
    assert_eq!(reader.events, author.events);
    assert!(reader.expect_stage(Stage::Idle).read_only);
    let experiment = Experiment::WhatIf {
        stale: false,
        mask: Default::default(),
        overrides: Vec::new(),
    };
    for message in [
        ToRunner::Start {
            settings: Default::default(),
        },
        ToRunner::Try { id: 1, experiment },
    ] {
        assert_contains(&reader.refusal(&message), "give the command again");
    }
    assert_contains(
        &reader.refusal(&ToRunner::AddNote {
            anchor: Anchor::Session,
            text: "a".into(),
        }),
        "read-only",
    );
    colleague.process.interrupt();
    assert!(there.list("tmp").is_empty());

    // Nor is a command run from a folder that merely looks like one's own.
    drop(served);
    for name in ["shared.unflip", journal.parent().unwrap().to_str().unwrap()] {
        there
            .run(["minimize", name])
            .exited(1)
            .said(&["give the command again"]);
    }
    let again = ["minimize", "shared.unflip", "--json"]
        .map(String::from)
        .into_iter()
        .chain(Case::named("typical").target());
    let report = there.run(again).exited(0).json();
    assert_eq!(
        (&report["bits"], &report["notes"][0]["text"]),
        (&json!(10), &json!("look at the codec"))
    );
    assert_ne!(report["session"], id);
    assert_eq!(fs::read(&export).unwrap(), exported);
}

#[test]
fn a_damaged_export_is_named() {
    let sandbox = Sandbox::new();
    let (id, _) = interrupted(&sandbox, halfway());
    sandbox
        .run(["sessions", "export", &id, "-o", "whole"])
        .exited(0);
    let whole = sandbox.read("whole");
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for bytes in [&whole[..whole.len() / 2], &flipped, b"just text"] {
        sandbox.write("broken", bytes);
        sandbox
            .run(["sessions", "show", "broken"])
            .exited(1)
            .said(&["\"broken\" is not a session"]);
    }
}

#[test]
fn an_export_names_the_flags_that_its_hashes_need() {
    let (sandbox, case) = (Sandbox::new(), Case::named("typical"));
    let mut arguments = halfway();
    arguments.insert(1, "--frames=2".into());
    let (id, _) = interrupted(&sandbox, arguments);
    sandbox
        .run(["sessions", "export", &id, "-o", "shared"])
        .exited(0);
    let go_on = |flags: &[&str]| {
        let words = ["minimize", "shared"].iter().chain(flags);
        sandbox.run(words.map(|word| word.to_string()).chain(case.target()))
    };
    go_on(&[])
        .exited(1)
        .said(&["give exactly these", "--frames=2"]);
    assert_eq!(sandbox.sessions().len(), 1);
    go_on(&["--frames", "2", "--timeout", "9"]).exited(0);
}

#[test]
fn no_command_on_a_stored_session_overwrites_its_inputs() {
    let sandbox = Sandbox::new();
    let (id, _) = interrupted(&sandbox, halfway());
    let crash = fs::read(Case::named("typical").crash).unwrap();
    sandbox.write("original", &crash);
    for command in [
        &["sessions", "export"][..],
        &["minimize"],
        &["open", "--no-browser"],
    ] {
        let arguments = command
            .iter()
            .copied()
            .chain([id.as_str(), "-o", "original"]);
        sandbox
            .run(arguments)
            .exited(2)
            .said(&["is the crash file"]);
    }
    assert_eq!(sandbox.read("original"), crash);
}

/// Written by the first release. It must never be changed, and every later release must open it.
#[test]
fn a_session_of_format_1_opens_whole() {
    let sandbox = Sandbox::new();
    let folder = tests_path("fixtures/session-v1");
    for path in sandbox.list(&folder) {
        sandbox.write(
            Path::new("old").join(path.file_name().unwrap()),
            fs::read(&path).unwrap(),
        );
    }
    let report = sandbox
        .run(["sessions", "show", "old", "--json"])
        .exited(0)
        .json();
    let survivors = report["survivors"].as_array().unwrap().iter();
    let places: Value = survivors
        .map(|survivor| json!([survivor["offset"], survivor["bit"]]))
        .collect();
    assert_eq!(places, Case::named("neighbours").facts["needed"]);
    assert_eq!(
        (&report["finished"], &report["start_bits"]),
        (&json!(true), &json!(1200))
    );
    assert_eq!(
        (&report["name"], &report["status"]),
        (&json!("slots assertion"), &json!("reported"))
    );
    assert_eq!(report["notes"].as_array().unwrap().len(), 2);
    assert_eq!(report["notes"][0]["text"], "the slot count, edited");
    assert!(!report["other_crashes"].as_array().unwrap().is_empty());

    let journal = fs::read_to_string(folder.join("journal.jsonl")).unwrap();
    let served = Served::start(&sandbox, ["open", "old"]);
    let mut owner = served.owner();
    assert_eq!(owner.events.len(), journal.lines().count() - 1);
    owner.note("still writable");
    assert!(
        sandbox
            .read("old/journal.jsonl")
            .starts_with(journal.as_bytes())
    );

    let exported = tests_path("fixtures/session-v1.unflip");
    let shown = sandbox.run(["sessions", "show", exported.to_str().unwrap(), "--json"]);
    assert_eq!(shown.exited(0).json(), report);
}
