//! Finding crash files and their seeds in what each fuzzer writes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use serde_json::json;
use sha1::{Digest, Sha1};

use super::*;
use crate::support::assert_contains;

fn sha1(bytes: &[u8]) -> String {
    Sha1::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// The command that is printed when none is given.
fn recorded(sandbox: &Sandbox, folder: &str) -> String {
    let printed = sandbox
        .run(["triage", folder])
        .exited(0)
        .said(&["nothing was run"])
        .stdout;
    printed.trim_end().split_once(" -- ").unwrap().1.to_owned()
}

#[test]
fn afl_lineage_is_followed_through_splices_syncs_and_crashing_ancestors() {
    for separator in [":", "_"] {
        let sandbox = Sandbox::new();
        let write = |name: &str, bytes: Vec<u8>| sandbox.write(name.replace(':', separator), bytes);
        write("out/main/queue/id:000000,time:0,orig:a", seed(1));
        write("out/main/queue/id:000001,src:000000,op:havoc", seed(2));
        write(
            "out/main/queue/id:000002,src:000001,op:havoc",
            crash(&seed(2), BAD_FLAG, 1),
        );
        write("out/other_one/queue/id:000000,time:0,orig:a", seed(3));
        write("out/other_one/crashes/README.txt", b"notes".into());
        write(
            "out/main/crashes/id:000000,sig:11,src:000000+000001,op:splice",
            crash(&seed(2), NULL_GAIN, 1),
        );
        write(
            "out/main/crashes/id:000000,sig:11,src:000000+000001,op:splice.core",
            b"core".into(),
        );
        write(
            "out/main/crashes/id:000001,sig:08,sync:other_one,src:000000",
            crash(&seed(3), ZERO_STEPS, 1),
        );
        write(
            "out/main/crashes.2026-01-02-03:04:05/id:000000,sig:06,src:000002",
            crash(&seed(2), BAD_FLAG, 2),
        );
        write("out/main/hangs/id:000000,src:000000", seed(4));
        write(
            "out/main/cmdline",
            b"./my reader\n--name=$HOME\n@@\n".into(),
        );

        let results = triage(&sandbox, "out").exited(0).json();
        let second = "000001,src:000000,op:havoc".replace(':', separator);
        assert_cause(bucket(&results, "apply_gain"), "parent", &second, NULL_GAIN);
        assert_cause(
            bucket(&results, "apply_flags"),
            "ancestor",
            &second,
            BAD_FLAG,
        );
        let synced = "other_one/queue/id:000000,time:0,orig:a".replace(':', separator);
        assert_cause(
            bucket(&results, "apply_scale"),
            "parent",
            &synced,
            ZERO_STEPS,
        );
        assert_eq!(
            (&results["counts"]["files"], &results["counts"]["skipped"]),
            (&json!(6), &json!(2))
        );
        assert_eq!(recorded(&sandbox, "out"), "'./my reader' '--name=$HOME' @@");
    }
}

#[test]
fn cargo_fuzz_gives_the_base_unit_from_a_log_in_any_encoding_and_else_the_nearest() {
    let sandbox = Sandbox::new();
    sandbox.write("crate/Cargo.toml", "");
    sandbox.write(
        "crate/fuzz/target/x86_64-unknown-linux-gnu/release/three_bugs",
        "",
    );
    sandbox.write("crate/fuzz/corpus/three_bugs/named by hand", seed(1));
    sandbox.write(
        format!("crate/fuzz/corpus/three_bugs/{}", sha1(&seed(2))),
        seed(2),
    );
    let mut log = String::new();
    for (cause, base) in [(NULL_GAIN, sha1(&seed(1))), (ZERO_STEPS, "0".repeat(40))] {
        let file = crash(&seed(2), cause, 1);
        let artifact = format!("fuzz/artifacts/three_bugs/crash-{}", sha1(&file));
        sandbox.write(format!("crate/{artifact}"), file);
        log += &format!(
            "12:00 MS: 1 ChangeBit-; base unit: {base}\x1b[0m\r\n12:00 Test unit written to {artifact}\r\n"
        );
    }
    sandbox.write(
        format!("crate/fuzz/artifacts/three_bugs/oom-{}", sha1(b"")),
        "",
    );
    let utf16: Vec<u8> = format!("\u{feff}{log}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (outdir, log) in [("plain", log.into_bytes()), ("wide", utf16)] {
        sandbox.write("log", log);
        let results = triage(&sandbox, &format!("crate --log log -o {outdir}"))
            .exited(0)
            .json();
        assert_cause(
            bucket(&results, "apply_gain"),
            "parent",
            "named by hand",
            NULL_GAIN,
        );
        assert_cause(
            bucket(&results, "apply_scale"),
            "nearest",
            &sha1(&seed(2)),
            ZERO_STEPS,
        );
        assert_eq!(
            columns(&results["files"], &["status"]),
            json!([["crashed"], ["crashed"], ["not_reproduced"]])
        );
    }
    assert!(recorded(&sandbox, "crate").ends_with("/release/three_bugs @@"));
}

#[test]
fn honggfuzz_gives_parents_and_its_command_in_its_report() {
    let sandbox = Sandbox::new();
    let name = "SIGSEGV.PC.5555.STACK.1a2b.CODE.1.ADDR.0.INSTR.mov____(%rax),%eax.fuzz";
    sandbox.write("work/input/parent.honggfuzz.cov", seed(1));
    sandbox.write("work/input/nearer.honggfuzz.cov", seed(2));
    sandbox.write(format!("work/{name}"), crash(&seed(2), NULL_GAIN, 1));
    let report =
        " fuzzTarget      : ./reader -q ___FILE___ \nCRASH:\nORIG_FNAME: parent.honggfuzz.cov\n";
    sandbox.write(
        "work/HONGGFUZZ.REPORT.TXT",
        format!("{report}FUZZ_FNAME: ./{name}\n"),
    );
    let results = triage(&sandbox, "work").exited(0).json();
    assert_cause(
        bucket(&results, "apply_gain"),
        "parent",
        "parent.honggfuzz.cov",
        NULL_GAIN,
    );
    assert_eq!(
        (
            &results["counts"]["crashed"],
            &results["counts"]["not_reproduced"]
        ),
        (&json!(1), &json!(0))
    );
    assert_eq!(recorded(&sandbox, "work"), "./reader -q @@");
}

#[test]
fn libafl_and_centipede_give_only_their_crash_files_and_none_of_afls_settings() {
    let sandbox = Sandbox::new();
    let hash = sha1(b"");
    sandbox.write("libafl/queue/0a1b2c3d4e5f6071", seed(1));
    sandbox.write(
        "libafl/crashes/1a1b2c3d4e5f6072",
        crash(&seed(1), NULL_GAIN, 1),
    );
    sandbox.write(
        "centipede/crashes/".to_owned() + &hash,
        crash(&seed(1), ZERO_STEPS, 1),
    );
    sandbox.write(
        "centipede/crashes.000001/".to_owned() + &hash,
        crash(&seed(1), ZERO_STEPS, 2),
    );
    for own in [
        "libafl/crashes/.1a1b2c3d4e5f6072_1.metadata",
        "libafl/crashes/1a1b2c3d4e5f6072.metadata",
        "libafl/fuzzer_stats",
        "centipede/corpus.000000",
        "centipede/crashes.000001/crashing_batch-HASH/input-0000000000-HASH",
        "centipede/crash-metadata.000001/HASH.desc",
        "centipede/three_bugs-HASH/features.000000",
        "centipede/fuzzing-stats-three_bugs.000000.csv",
    ] {
        sandbox.write(
            own.replace("HASH", &hash),
            "command_line : fuzzer -m 50 -- ./t",
        );
    }
    let results = triage(&sandbox, "libafl centipede").exited(0).json();
    assert_cause(bucket(&results, "apply_gain"), "nearest", "6071", NULL_GAIN);
    assert_eq!(bucket(&results, "apply_scale")["count"], 2);
    assert_eq!(results["counts"]["not_reproduced"], 0);
    assert_eq!(results["fuzzer_settings"], Value::Null);
}

#[test]
fn aflnet_gives_replayable_files_and_a_script_that_starts_its_server() {
    let sandbox = Sandbox::new();
    sandbox.write("out/queue/id:000000,orig:s.raw", seed(2));
    sandbox.write("out/replayable-queue/id:000000,orig:s.raw", seed(1));
    sandbox.write("out/replayable-new-ipsm-paths/id:0-220:new", seed(1));
    sandbox.write("out/replayable-hangs/id:000000,src:000000", seed(3));
    sandbox.write(
        "out/replayable-crashes/id:000000,sig:11,src:000000,op:havoc,rep:2",
        crash(&seed(1), NULL_GAIN, 1),
    );
    let options = "-d -i in -o out -m 5 -N tcp://127.0.0.1/2200 -P FTP -D 10000 -e ns -E -K -R";
    sandbox.write(
        "out/fuzzer_stats",
        format!("command_line      : afl-fuzz {options} ./srv a;b 2200\n"),
    );
    for (input, files) in [("out -o whole", 2), ("out/replayable-crashes -o named", 1)] {
        let results = triage(&sandbox, input).exited(0).json();
        let parent = "replayable-queue/id:000000,orig:s.raw";
        assert_cause(bucket(&results, "apply_gain"), "parent", parent, NULL_GAIN);
        assert_eq!(results["counts"]["files"], files);
    }
    assert_eq!(
        recorded(&sandbox, "out"),
        r#"sh -c './srv '\''a;b'\'' 2200 & aflnet-replay "$0" FTP 2200; sleep 0.1' @@"#
    );
}

#[test]
fn bff_keeps_each_seed_beside_its_crash() {
    let sandbox = Sandbox::new();
    let stem = format!("results/reader/crashers/UNKNOWN/0x1/sf_{}", "ab".repeat(16));
    sandbox.write(format!("{stem}.rec"), seed(1));
    sandbox.write(format!("{stem}-42.rec"), crash(&seed(1), ZERO_STEPS, 1));
    sandbox.write(format!("{stem}-42.rec.gdb"), "backtrace");
    let settings =
        "target:\n    program: /opt/reader\n    cmdline_template: $PROGRAM $SEEDFILE /dev/null\n";
    sandbox.write("results/reader/bff.yaml", settings);
    let results = triage(&sandbox, "results").exited(0).json();
    assert_cause(
        bucket(&results, "apply_scale"),
        "parent",
        "abab.rec",
        ZERO_STEPS,
    );
    assert_eq!(
        (&results["counts"]["files"], &results["counts"]["skipped"]),
        (&json!(3), &json!(2))
    );
    assert_eq!(recorded(&sandbox, "results"), "/opt/reader @@ /dev/null");
}

#[test]
fn a_plain_folder_takes_the_nearest_harmless_seed_or_goes_without() {
    let sandbox = Sandbox::new();
    sandbox.write(
        OsStr::from_bytes(b"in/deep/not \xff utf-8"),
        crash(&seed(2), NULL_GAIN, 1),
    );
    symlink("..", sandbox.path("in/deep/circle")).unwrap();
    sandbox.write("seeds/far", seed(1));
    sandbox.write("seeds/near", seed(2));
    sandbox.write("seeds/nearest but crashing", crash(&seed(2), NULL_GAIN, 0));
    let results = triage(&sandbox, "in --seeds seeds -o seeded")
        .exited(0)
        .json();
    assert_cause(bucket(&results, "apply_gain"), "nearest", "near", NULL_GAIN);
    assert_eq!(
        triage(&sandbox, "in --seeds seeds -o seeded").json()["runs"],
        0
    );

    let results = triage(&sandbox, "in -o alone").exited(0).json();
    assert_eq!(
        columns(&results["buckets"], &["count", "seed_source", "seed"]),
        json!([[1, "none", null]])
    );
    assert_eq!(
        sandbox.read(results["buckets"][0]["minimized"].as_str().unwrap())[NULL_GAIN.0],
        NULL_GAIN.1
    );
    sandbox
        .run(["triage", "in"])
        .exited(2)
        .said(&["no fuzzer has recorded its command"]);
}

#[test]
fn every_file_is_accounted_for_and_none_stops_the_batch() {
    let sandbox = Sandbox::new();
    for name in [
        "crash",
        "flaky",
        "flaky too",
        "hang",
        "quiet",
        "split",
        "split too",
        "split three",
    ] {
        sandbox.write(format!("in/{name}"), name);
    }
    symlink("nowhere", sandbox.path("in/link")).unwrap();
    nix::unistd::mkfifo(&sandbox.path("in/pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    let words = "in --timeout 2 --jobs 1 --per-bucket 1 --confidence 0.9";
    let results = sandbox.run(arguments(words, &moods())).exited(0).json();
    let expected = json!({ "files": 10, "crashed": 1, "flaky": 5, "not_reproduced": 1, "timed_out": 1, "skipped": 2 });
    assert_eq!(results["counts"], expected, "{results:#}");
    let reasons = columns(&results["files"], &["reason"]).to_string();
    for reason in [
        "of 5 runs",
        "exited with status 7",
        "after 2.0 s",
        "not a regular file",
        "cannot be read",
    ] {
        assert_contains(&reasons, reason);
    }
    // One file that alternates between two stacks is one bug.
    assert_eq!(
        columns(&results["buckets"], &["count", "flaky"]),
        json!([[3, true], [2, true], [1, false]])
    );
    assert_eq!(results["buckets"][0]["hashes"].as_array().unwrap().len(), 2);
}

#[test]
fn more_runs_show_a_file_to_be_flaky_that_crashed_at_first() {
    for (runs, status) in [(1, "crashed"), (6, "flaky")] {
        let sandbox = Sandbox::new();
        sandbox.write("in/flaky", "flaky");
        let words = format!("in --per-bucket 0 --runs {runs}");
        let results = sandbox.run(arguments(&words, &moods())).exited(0).json();
        assert_eq!(results["files"][0]["status"], status);
    }
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_written() {
    let sandbox = plain_campaign();
    sandbox.write("mine/files.csv", "my own");
    for (words, message) in [
        ("absent", "cannot read \"absent\""),
        ("in --seeds absent", "cannot read \"absent\""),
        ("in --log absent", "cannot read \"absent\""),
        ("in --baseline seeds/one", "is not a triage's result"),
        ("in -o in", "both an input and the output"),
        ("in -o mine", "was not written by a triage"),
    ] {
        triage(&sandbox, words).exited(1).said(&[message]);
    }
    triage(&sandbox, "in --shard 0/4")
        .exited(2)
        .said(&["from 1 to N"]);
    assert!(!sandbox.path("unflip-triage").exists());
    assert_eq!(
        (sandbox.list("in").len(), sandbox.list("mine").len()),
        (12, 1)
    );
}
