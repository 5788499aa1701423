//! What was stored in each format from release 0.2.0 on. Every later release must open all of it.

use std::fs;

use serde_json::{Value, json};
use unflip_session::store::Session;

use crate::support::{Sandbox, compile_with, tests_path};
use crate::triage::columns;

fn fixture(name: &str) -> String {
    tests_path("fixtures").join(name).display().to_string()
}

#[test]
fn a_session_of_format_2_opens_with_its_structure_and_its_trail() {
    let sandbox = Sandbox::new();
    let show = |name| {
        let arguments = ["sessions", "show", &fixture(name), "--json"];
        sandbox.run(arguments).exited(0).json()
    };
    let report = show("session-v2");
    assert_eq!(
        (&report["finished"], &report["start_bits"], &report["bits"]),
        (&json!(true), &json!(1629), &json!(9))
    );
    assert_eq!(
        columns(&report["recomputed"], &["name", "result_offset"]),
        json!([["CRC-32", 2216], ["CRC-32", 7999], ["CRC-32", 11011]])
    );
    assert_eq!(report["explanation"]["suspects"][0]["line"], 56);
    assert_eq!(show("session-v2.unflip"), report);

    let export = ["export", &fixture("session-v2.unflip"), "-o", "tests"];
    sandbox.run(export).exited(0);
    let hash = report["signature"]["hash"].as_str().unwrap();
    let best = fs::read(tests_path("structured/crc-records/best.bin")).unwrap();
    assert!(sandbox.read(format!("tests/{hash}/minimized.bin")) == best);
}

#[test]
fn a_triage_of_format_2_opens_with_its_bugs_and_what_people_wrote() {
    let sandbox = Sandbox::new();
    let merge = ["merge", &fixture("triage-v2"), "-o", "out", "--json"];
    let results = sandbox.run(merge).exited(0).json();
    assert_eq!(
        columns(
            &results["buckets"],
            &["count", "bits", "original_seed", "status", "name"]
        ),
        json!([
            [2, 1, "first.rec", "reported", "Gain table"],
            [1, 2, "first.rec", "new", null]
        ])
    );
    assert_eq!(results["buckets"][0]["notes"][0]["text"], "Ticket 4711");
    assert_eq!(
        columns(&results["bugs"], &["counts"]),
        json!([[[2]], [[1]]])
    );
    let stored: Value =
        serde_json::from_slice(&fs::read(fixture("triage-v2/triage.json")).unwrap()).unwrap();
    assert_eq!(results["fuzzer_settings"], stored["fuzzer_settings"]);

    // The third was carried from its baseline.
    let compile = ["gcc", "-g", "-O0", "-DREPAIRED", "-o", "{out}", "{src}"];
    let mended = compile_with(&tests_path("targets/three_bugs.c"), &compile);
    let verify = [
        "verify",
        "out",
        "--json",
        "--max-runs",
        "20",
        "--",
        mended.to_str().unwrap(),
        "@@",
    ];
    assert_eq!(
        columns(
            &sandbox.run(verify).exited(4).json()["buckets"],
            &["verdict"]
        ),
        json!([["fixed"], ["not_fixed"], ["not_fixed"]])
    );
}

#[test]
fn a_triage_of_format_3_opens_with_its_join_its_verdict_and_its_baselines_fixed_bug() {
    let sandbox = Sandbox::new();
    let mut copy = sandbox.program("cp");
    assert!(
        copy.args(["-r", &fixture("triage-v3"), "old"])
            .status()
            .unwrap()
            .success()
    );
    let mark = |words: &str| {
        let words = format!("mark old --json {words}");
        let marked = sandbox.run(words.split(' ')).exited(0).json();
        columns(&marked["bugs"], &["id", "name", "status"])
    };
    let [gain, scale, flag] = ["630dc442d26a", "867cae2d3f43", "08927ad6287b"];
    assert_eq!(
        mark(&format!("{gain} --note Gone")),
        json!([[gain, "Gain table", "fixed"]])
    );

    let stored: Value = serde_json::from_slice(&sandbox.read("old/triage.json")).unwrap();
    assert_eq!(
        columns(
            &stored["bugs"],
            &["id", "count", "name", "other_names", "verdict"]
        ),
        json!([[scale, 2, "Flags", ["Zero steps"], "not_fixed"]])
    );
    assert_eq!(stored["bugs"][0]["notes"][0]["text"], "Ticket 4711");
    assert_eq!(
        mark(&format!("{scale} --part")),
        json!([[scale, "Zero steps", "new"], [flag, "Flags", "reported"]])
    );
}

/// The crash file had `indent = -4`: the search rewrote the number.
#[test]
fn a_stored_result_keeps_its_rewritten_values() {
    let session = Session::read(&tests_path("fixtures/session-v3")).unwrap();
    let (best, mut result) = (session.state().progress.best, Vec::new());
    session.pair().write_to(&best, &mut result).unwrap();
    assert_eq!(result, b"indent = -1\ntitle = \"\ncolumns = 10000");
}
