//! The answer says no more than was tested.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;
use unflip_core::Mask;
use unflip_core::search::Outcome;
use unflip_core::wire::{Experiment, FileInfo, ToPage, ToRunner};

use crate::privacy::with_reader;
use crate::support::{Sandbox, Served, tests_path, wait_for};

fn minimize(sandbox: &Sandbox, crash: &[u8], flags: &str) -> Value {
    sandbox.write("crash", crash);
    let line = format!("minimize --crash crash -o out --json --jobs 1 --rng-seed 1 {flags}");
    sandbox.run(with_reader(&line)).exited(0).json()
}

fn words() -> Vec<u8> {
    [
        &b"some words ".repeat(8)[..],
        b"Q BOOM",
        &b" and more".repeat(8),
    ]
    .concat()
}

#[test]
fn a_result_that_only_copies_of_a_lucky_start_always_crash_on_is_flaky() {
    let (sandbox, flags) = (Sandbox::new(), "--snapshot --env LUCK=starts --env LUCKY=");
    let lucky = minimize(&sandbox, &words(), &format!("{flags}1000"));
    assert_eq!(lucky["rate_after"], Value::Null);
    // The luck now ends with the search, which leaves the closing checks.
    let starts = sandbox.read("starts").len() - 15;
    let report = minimize(&Sandbox::new(), &words(), &format!("{flags}{starts}"));
    let [hits, runs] = ["hits", "runs"].map(|it| report["rate_after"][it].as_u64().unwrap());
    assert!(hits < runs, "{report:#}");
}

#[test]
fn a_byte_that_the_result_needs_as_it_is_does_not_only_hold_a_place() {
    let sandbox = Sandbox::new();
    let report = minimize(&sandbox, b"\xee\0\0\x09\0\x09\x09\xee", "");
    assert_eq!(sandbox.read("out"), b"\xee\0\0\0\0\0\0\xee");
    assert_eq!(report["placeholders"], 3, "{report:#}");
}

#[test]
fn a_survivors_outcome_is_that_of_the_result_without_all_of_it() {
    let sandbox = Sandbox::new();
    sandbox.write("seed", "<>");
    let report = minimize(&sandbox, b"<null>", "--seed seed");
    let survivor = &report["survivors"][0];
    assert_eq!(survivor["new"], "6e756c6c");
    assert_eq!(
        survivor["without"],
        json!({"kind": "clean_exit", "code": 3})
    );
}

#[test]
fn a_short_outage_does_not_make_the_result_flaky() {
    let sandbox = Sandbox::new();
    let flags = "--no-snapshot --env RUNS=runs --env DOWN=8 --env UP=13";
    let report = minimize(&sandbox, &words(), flags);
    assert_eq!(sandbox.read("out"), b"BOOM");
    let rate = &report["rate_after"];
    assert_eq!(rate["hits"], rate["runs"], "{report:#}");
}

#[test]
fn a_search_waits_for_a_target_that_is_down_and_then_finds_the_same_result() {
    for down in [8, 20] {
        let sandbox = Sandbox::new();
        sandbox.write("crash", words());
        let flags = format!("--no-snapshot --env RUNS=runs --env DOWN={down} --env UP=9999");
        let line = format!("minimize --crash crash -o out --jobs 1 --rng-seed 1 {flags}");
        let running = sandbox.start(with_reader(&line));
        let is_waiting = || running.stderr().contains("waits for the target");
        wait_for("the notice", || is_waiting().then_some(()));
        sandbox.write("runs", [0; 9999]);
        running.wait().exited(0);
        assert_eq!(sandbox.read("out"), b"BOOM");
    }
}

#[test]
fn source_that_was_edited_after_the_build_is_not_shown_under_the_old_lines() {
    let sandbox = Sandbox::new();
    let source = fs::read_to_string(tests_path("targets/private.c")).unwrap();
    let path = sandbox.write("reader.c", &source);
    sandbox.write("seed", "BOOL");
    sandbox.write("crash", "BOOM");
    let build = |compiler: &str| {
        let built = sandbox
            .program(compiler)
            .args(["-gdwarf-5", "reader.c", "-lz"])
            .status();
        assert!(built.unwrap().success());
    };
    let edited = source.replace("#include", "#include <limits.h>\n#include");
    let save = |text: &str, time: SystemTime| {
        fs::write(&path, text).unwrap();
        fs::File::open(&path).unwrap().set_modified(time).unwrap();
    };
    let shows_source = |words: &str| {
        let line = format!("minimize {words} --report r.html -- ./a.out @@");
        sandbox.run(line.split(' ')).exited(0);
        let html = String::from_utf8(sandbox.read("r.html")).unwrap();
        assert_ne!(
            html.contains("has been edited since"),
            html.contains("/* crash */")
        );
        html.contains("/* crash */")
    };
    let (earlier, later) = (
        SystemTime::UNIX_EPOCH,
        SystemTime::now() + Duration::from_secs(3600),
    );
    let files = "--seed seed --crash crash";
    build("gcc");
    assert!(shows_source(files));
    let session = sandbox.sessions()[0].to_str().unwrap().to_owned();
    // The digest that the session noted counts for more than the file's time.
    save(&edited, earlier);
    assert!(!shows_source(&session));
    save(&source, later);
    assert!(shows_source(&session));
    save(&edited, later);
    assert!(!shows_source(&format!("{files} --explain")));
    // So does the one that Clang recorded.
    save(&source, earlier);
    build("clang");
    save(&edited, earlier);
    assert!(!shows_source(files));
}

#[test]
fn a_what_if_of_a_flaky_crash_is_repeated_before_it_counts_as_a_miss() {
    let sandbox = Sandbox::new();
    // Every other run of a file without a Q passes.
    sandbox.write("seed", "BOOL");
    let report = minimize(&sandbox, b"BOOM", "--seed seed --env LUCK=starts");
    let served = Served::start(&sandbox, ["open", report["session"].as_str().unwrap()]);
    let mut owner = served.owner();
    for id in 0..3 {
        let (mask, overrides) = (Mask::full(1), Vec::new());
        let experiment = Experiment::WhatIf {
            stale: false,
            mask,
            overrides,
        };
        owner.send(&ToRunner::Try { id, experiment });
        let answer = json!(owner.expect(|it| matches!(it, ToPage::Answer { .. })));
        assert_eq!(answer["answer"]["outcomes"], json!([Outcome::SameCrash]));
    }
}

#[test]
fn text_that_is_already_minimal_is_not_said_to_have_a_checksum() {
    let (sandbox, xml) = (Sandbox::new(), "<list><item/><item/></list>");
    sandbox.write("crash", xml);
    let line =
        format!("minimize --crash crash -o out --json --fail-on-exit 0 -- grep -qF {xml} @@");
    let report = sandbox.run(line.split(' ')).exited(0).json();
    assert_eq!(sandbox.read("out"), xml.as_bytes());
    let notices = report["notices"].to_string();
    assert!(
        !notices.contains("has a checksum") && !notices.contains("Compressed"),
        "{notices}"
    );
}

#[test]
fn a_folder_with_one_seed_that_crashes_is_refused_in_good_english() {
    let sandbox = Sandbox::new();
    sandbox.write("seeds/one", "a BOOM");
    sandbox.write("crash", "BOOM");
    let refused = sandbox.run(with_reader("minimize --seed seeds --crash crash"));
    refused.exited(1).said(&["every file of", "(1 in all,"]);
}

#[test]
fn what_a_sanitizer_says_of_a_run_that_does_not_crash_is_shown() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "add.c",
        "int main(int count) { volatile int most = 0x7fffffff; return (most += count, 0); }",
    );
    let built = sandbox
        .program("gcc")
        .args(["-w", "-fsanitize=undefined", "add.c"])
        .status();
    assert!(built.unwrap().success());
    let line = "minimize --crash add.c --env UBSAN_OPTIONS=halt_on_error=0 -- ./a.out @@";
    sandbox
        .run(line.split(' '))
        .exited(1)
        .said(&["signed integer overflow"]);
}

#[test]
fn a_second_upload_leaves_the_first_result_where_it_is() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, with_reader("open -o min.bin --toward empty"));
    for bytes in [&b"a BOOM"[..], b"<a null>"] {
        let mut owner = served.owner();
        let (name, size) = ("crash".into(), bytes.len() as u64);
        owner.send(&ToRunner::Upload {
            seed: None,
            corpus: None,
            crash: FileInfo { name, size },
            reverting: Default::default(),
        });
        owner.socket.send(Message::binary(bytes)).unwrap();
        owner.arrive();
        owner.finish_on_runner();
    }
    assert_eq!(sandbox.read("min.bin"), b"BOOM");
    assert_eq!(sandbox.read("min.2.bin"), b"<null>");
}
