//! The answer says no more than was tested.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;
use unflip_core::wire::{FileInfo, ToRunner};

use crate::privacy::with_reader;
use crate::support::{Sandbox, Served, assert_contains, tests_path, wait_for};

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
    let built = sandbox
        .program("gcc")
        .args(["-g", "reader.c", "-lz"])
        .status();
    assert!(built.unwrap().success());
    sandbox.write("seed", "BOOL");
    sandbox.write("crash", "BOOM");
    let report = || {
        let line = "minimize --seed seed --crash crash --explain --report r.html -- ./a.out @@";
        sandbox.run(line.split(' ')).exited(0);
        String::from_utf8(sandbox.read("r.html")).unwrap()
    };
    assert_contains(&report(), "/* crash */");
    fs::write(
        &path,
        source.replace("#include", "#include <limits.h>\n#include"),
    )
    .unwrap();
    let later = SystemTime::now() + Duration::from_secs(1);
    fs::File::open(path).unwrap().set_modified(later).unwrap();
    let html = report();
    assert_contains(&html, "has been edited since");
    assert!(!html.contains("uncompress") && !html.contains("/* crash */"));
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
