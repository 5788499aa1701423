//! The forms that results come in.

use std::fs;

use serde_json::json;

use super::*;
use crate::support::{Running, assert_contains, tests_path};

/// The OASIS schema, which `scripts/setup --tests` unpacks.
fn sarif_schema() -> PathBuf {
    tests_path("../target/sarif/package/lib/schemas/sarif-2.1.0-rtm.5.json")
}

#[test]
fn sarif_validates_and_points_at_the_crashing_line() {
    let sandbox = plain_campaign();
    triage(&sandbox, "in/4-0.rec --per-bucket 0 -o earlier").exited(0);
    triage(&sandbox, "in --seeds seeds -o out --baseline earlier").exited(4);
    sandbox
        .run(arguments(
            "in --fail-on-exit 7 --per-bucket 0 -o stackless",
            &moods(),
        ))
        .exited(0);
    let validate = |log: &str| {
        // Debian's own Python is the one that has Debian's jsonschema.
        let mut validator = sandbox.program("/usr/bin/python3");
        Running::new(
            validator
                .args(["-m", "jsonschema", "-i", log])
                .arg(sarif_schema()),
        )
        .wait()
    };
    validate("out/triage.sarif").exited(0);
    validate("stackless/triage.sarif").exited(0);
    triage(&sandbox, "in/4-0.rec --seeds seeds --explain -o flows").exited(0);
    validate("flows/triage.sarif").exited(0);
    assert!(String::from_utf8_lossy(&sandbox.read("flows/triage.sarif")).contains("threadFlows"));
    validate("out/triage.json").exited(1);

    let log: Value = serde_json::from_slice(&sandbox.read("out/triage.sarif")).unwrap();
    let results = &log["runs"][0]["results"];
    let expected = json!([
        ["SIGSEGV", 6, "unchanged"],
        ["SIGFPE", 4, "new"],
        ["SIGABRT", 2, "new"]
    ]);
    assert_eq!(
        columns(results, &["ruleId", "occurrenceCount", "baselineState"]),
        expected
    );
    let place = &results[0]["locations"][0]["physicalLocation"];
    assert!(
        place["artifactLocation"]["uri"]
            .as_str()
            .unwrap()
            .ends_with("tests/targets/three_bugs.c")
    );
    assert_eq!(place["region"]["startLine"], 20);
}

#[test]
fn the_table_and_the_spreadsheets_keep_names_as_text() {
    let sandbox = plain_campaign();
    sandbox.write("in/\x1b[2J;=cmd()", "harmless");
    let mut arguments = arguments("in --seeds seeds -o out", &compile("three_bugs.c"));
    arguments.retain(|word| word != "--json");
    let table = sandbox
        .run(arguments)
        .exited(0)
        .said(&["`unflip open out`"])
        .stdout;
    let without_hash = |line: &str| line.get(32..).unwrap_or_default().to_owned();
    let lines: Vec<_> = table.lines().collect();
    assert_eq!(
        lines[0],
        "3 buckets from 13 files: 12 crashed, 1 did not reproduce."
    );
    assert_eq!(
        without_hash(lines[2]),
        "FILES  BITS  SEED     CLASS             CRASH                                   WHERE"
    );
    assert_eq!(
        without_hash(lines[4]),
        "    4     2  nearest  arithmetic fault  SIGFPE in apply_scale three_bugs.c:25   byte 0x8"
    );
    assert!(
        lines[7].starts_with("\\x1b[2J;=cmd() did not reproduce: "),
        "{table}"
    );

    let text = |name| String::from_utf8(sandbox.read(name)).unwrap();
    assert_contains(
        &text("out/files.csv"),
        "/in/\\x1b[2J;'=cmd(),not_reproduced,,",
    );
    assert_contains(
        &text("out/buckets.csv"),
        ",4,SIGFPE in apply_scale three_bugs.c:25,false,,2,",
    );
    let folder = format!("out/buckets/{}", &lines[4][14..30]);
    let names: Vec<_> = sandbox
        .list(&folder)
        .iter()
        .map(|path| path.file_name().unwrap().to_owned())
        .collect();
    assert_eq!(
        names,
        [
            "blanked.rec",
            "minimized.rec",
            "report.html",
            "report.json",
            "report.md"
        ]
    );
    assert_eq!(
        sandbox.list("out/sessions").len(),
        3,
        "only each bucket's best session is kept"
    );
}

#[test]
fn the_smallest_of_several_files_is_kept_though_another_looked_more_promising() {
    let sandbox = Sandbox::new();
    let mut halfway = seed(9);
    halfway[8] |= 0x40;
    let parent = |id, bytes: &[u8]| sandbox.write(format!("out/a/queue/id:00000{id}"), bytes);
    parent(0, &seed(1));
    parent(1, &halfway);
    sandbox.write(
        "out/a/crashes/id:000000,src:000000",
        crash(&seed(1), ZERO_STEPS, 0),
    );
    sandbox.write(
        "out/a/crashes/id:000001,src:000001",
        crash(&halfway, (8, 0x20), 0xff),
    );
    let bits = |count| {
        triage(&sandbox, &format!("out --per-bucket {count}")).json()["buckets"][0]["bits"].clone()
    };
    assert_eq!([bits(1), bits(2)], [2, 1]);
}

#[test]
fn buckets_with_survivors_in_one_field_are_pointed_out() {
    let sandbox = Sandbox::new();
    let demo = unflip::demo::unpack(&sandbox.path("demo")).unwrap();
    let mut no_bits = fs::read(&demo.seed).unwrap();
    no_bits[34] = 0;
    sandbox.write("no-bits.wav", no_bits);
    let words = [
        "triage",
        "demo/crash.wav",
        "no-bits.wav",
        "--seeds",
        "demo/seed.wav",
        "--",
        "demo/wavpeak",
        "@@",
    ];
    let table = sandbox.run(words).exited(0).stdout;
    assert_contains(
        &table,
        "may be one bug: each has survivors in .chunks[0].bits_per_sample.",
    );
    let results: Value =
        serde_json::from_slice(&sandbox.read("unflip-triage/triage.json")).unwrap();
    let expected = json!([{ "hash": bucket(&results, "SIGFPE")["hash"], "places": [".chunks[0].bits_per_sample"] }]);
    assert_eq!(bucket(&results, "SIGSEGV")["related"], expected);
}
