//! The target is run as its fuzzer ran it.

use std::net::TcpListener;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{arguments, bucket, columns};
use crate::support::{Finished, Running, Sandbox, assert_contains, compile_with, tests_path};

const CRASH: &str = "out/default/crashes/id:000000,sig:11,src:000001,op:havoc";

fn build(compiler: &str, flags: &[&str]) -> PathBuf {
    let command = [
        &[compiler, "-g", "-O0", "-w"],
        flags,
        &["-o", "{out}", "{src}"],
    ]
    .concat();
    compile_with(&tests_path("targets/fuzzed.c"), &command)
}

/// The folder of `afl-fuzz OPTIONS -- PROGRAM ARGUMENTS`, with one crash two steps from its seed.
fn afl(options: &str, program: &Path, arguments: &str, crash: &[u8]) -> Sandbox {
    let (sandbox, program) = (Sandbox::new(), program.display());
    let line = format!("afl-fuzz {options} -i in -o out -- {program} {arguments}");
    sandbox.write(
        "out/default/fuzzer_stats",
        format!("command_line      : {line}\n"),
    );
    sandbox.write(
        "out/default/queue/id:000000,time:0,execs:0,orig:second.bin",
        b"p\x00a",
    );
    sandbox.write("out/default/queue/id:000001,src:000000,op:havoc", b"p\x00b");
    sandbox.write(CRASH, crash);
    sandbox
}

fn shell(sandbox: &Sandbox, line: &Value) -> Finished {
    Running::new(sandbox.program("sh").arg("-c").arg(line.as_str().unwrap())).wait()
}

/// Asks for the command, and runs it.
fn paste(sandbox: &Sandbox) -> (String, Finished) {
    let printed = sandbox
        .run(["triage", "out", "-o", "bugs", "--json"])
        .exited(0)
        .json();
    (
        printed["commands"][0].to_string(),
        shell(sandbox, &printed["commands"][0]).exited(0),
    )
}

fn verify(sandbox: &Sandbox, subject: &str, program: &Path, arguments: &[&str]) -> Value {
    let words = ["verify", subject, "--json", "--", program.to_str().unwrap()];
    sandbox.run([&words, arguments].concat()).exited(4).json()["buckets"][0]["verdict"].clone()
}

#[test]
fn afls_memory_limit_holds_from_triage_to_verify_unless_a_flag_overrides_it() {
    let program = build("gcc", &[]);
    let sandbox = afl("-m 50", &program, "@@", b"m\x00b");
    let run = |words| sandbox.run(arguments(words, &program)).exited(0);
    for words in [
        "out -o wider --memory-limit 1G",
        "out -o bugs --no-fuzzer-settings",
    ] {
        assert_eq!(run(words).json()["counts"]["not_reproduced"], 1);
    }
    let results = run("out -o bugs")
        .said(&["as AFL++ did, with -m 50"])
        .json();
    let found = bucket(&results, "SIGSEGV in unchecked");
    assert_eq!(found["original_seed"], "second.bin");
    assert_contains(found["seed"].as_str().unwrap(), "id:000001");

    for subject in ["bugs", found["session"].as_str().unwrap()] {
        assert_eq!(verify(&sandbox, subject, &program, &["@@"]), "not_fixed");
    }
    sandbox.write("quiet/file", "x");
    let compared = run("quiet -o later --baseline bugs").json();
    assert_eq!(
        columns(&compared["baseline"]["still_reproduce"], &["hash"]),
        json!([[found["hash"]]])
    );
}

#[test]
fn afls_file_name_is_given_to_the_candidate_in_a_scratch_folder() {
    let program = build("gcc", &["-DIMAGES"]);
    for (options, argument) in [
        ("-e img", "@@"),
        ("-f work/cur.img", "./work/cur.img"),
        ("-f current.img", ""),
    ] {
        let sandbox = afl(options, &program, argument, b"p\x80b");
        let words = [
            "triage",
            "out",
            "-o",
            "bugs",
            "--json",
            "--",
            program.to_str().unwrap(),
        ];
        let given = Vec::from_iter(Some(argument).filter(|it| !it.is_empty()));
        let results = sandbox
            .run([&words, &given[..]].concat())
            .exited(0)
            .said(&[options])
            .json();
        let minimized = bucket(&results, "SIGABRT")["minimized"].as_str().unwrap();
        assert!(minimized.ends_with("/minimized.img"), "{minimized}");
        assert_eq!(verify(&sandbox, "bugs", &program, &given), "not_fixed");
        sandbox.run(["export", "bugs", "-o", "tests"]).exited(0);
        let mut script = sandbox.program("sh");
        let script = Running::new(script.arg("tests/run.sh").arg(&program)).wait();
        assert_contains(&script.exited(1).stdout, "FAIL");
        assert!(!sandbox.path("work").exists() && !sandbox.path("current.img").exists());
    }
}

#[test]
fn what_would_load_code_or_write_elsewhere_is_only_shown() {
    let program = build("gcc", &[]);
    let sandbox = afl("", &program, "", b"p\x80b");
    let line = format!("'afl-fuzz' '-f' '../my input' '--' '{}'", program.display());
    let setup = format!(
        "# environment variables:\r\nAFL_PRELOAD=./hook.so\r\nAFL_TARGET_ENV=A=1 B=\"x y\"\r\n# command line:\r\n{line}\r\n"
    );
    sandbox.write("out/default/fuzzer_setup", setup);
    let printed = sandbox.run(["triage", "out"]).exited(0).stdout;
    assert_contains(
        &printed,
        " --env=LD_PRELOAD=./hook.so --env=A=1 '--env=B=x y' '--input-path=../my input' -- ",
    );

    let run = sandbox
        .run(["triage", "out", "--json", "--", program.to_str().unwrap()])
        .exited(0);
    let run = run.said(&[
        "add --env LD_PRELOAD=./hook.so",
        "add --input-path '../my input'",
    ]);
    assert_eq!(run.json()["counts"]["not_reproduced"], 1);
}

#[test]
fn afls_sanitizer_defaults_let_an_allocation_fail_unless_the_user_says_otherwise() {
    let program = build("gcc", &["-fsanitize=address"]);
    let sandbox = afl("", &program, "@@", b"n");
    let kind = |words| {
        sandbox.run(arguments(words, &program)).exited(0).json()["buckets"][0]["kind"].clone()
    };
    assert_eq!(kind("out -o bugs --per-bucket 0"), "heap-buffer-overflow");
    assert_eq!(verify(&sandbox, "bugs", &program, &["@@"]), "not_fixed");
    assert_eq!(
        kind("out -o own --per-bucket 0 --env ASAN_OPTIONS=allocator_may_return_null=0"),
        "allocation-size-too-big"
    );
}

#[test]
fn a_run_within_afls_timeout_is_no_hang() {
    let program = build("gcc", &[]);
    let sandbox = afl("-t 9000+", &program, "@@", b"p\x80b");
    sandbox.write("out/default/hangs/id:000000,src:000001", "s");
    let results = sandbox
        .run(arguments("out -o bugs --per-bucket 0", &program))
        .exited(0)
        .said(&["-t 9s"])
        .json();
    assert_eq!(
        columns(&results["buckets"], &["kind"]),
        json!([["SIGABRT"]])
    );
}

#[test]
fn afls_libfuzzer_driver_gets_a_path_and_a_recorded_sequence_is_replayed() {
    let program = build("afl-clang-fast", &["-DHARNESS", "-fsanitize=fuzzer"]);
    let sandbox = afl("", &program, "-1000", b"p\x80b");
    sandbox.write("out/default/crashes/id:000001,sig:06,src:000001", "b");
    // Records are numbered apart from the crash files.
    for (name, content) in [
        ("0,cnt:000000", "x"),
        ("0,cnt:000001", "y"),
        ("7,cnt:000000", "a"),
        ("7,cnt:000001", "x"),
        ("7,cnt:000002", "b"),
    ] {
        sandbox.write(format!("out/default/crashes/RECORD:00000{name}"), content);
    }
    let (command, run) = paste(&sandbox);
    assert!(command.ends_with("/fuzzed @@\""), "{command}");
    let results = run.json();
    assert_eq!(
        columns(&results["buckets"], &["count", "bits"]),
        json!([[1, 1]])
    );
    let file = results["files"].as_array().unwrap().last().unwrap();
    assert_contains(
        file["reason"].as_str().unwrap(),
        "it needs the sequence of 3 inputs that AFL++ recorded, RECORD:000007,cnt:000000 to",
    );
    assert_eq!(shell(&sandbox, &file["sequence"]["command"]).code, 134);

    let words = ["verify", "bugs", "--json", "--", program.to_str().unwrap()];
    let verdicts = sandbox.run(words).exited(4).json();
    assert_eq!(
        columns(&verdicts["buckets"], &["verdict"]),
        json!([["not_fixed"], ["not_fixed"]])
    );
}

#[test]
fn libfuzzers_limit_is_taken_from_its_log() {
    let program = build("clang", &["-DHARNESS", "-fsanitize=fuzzer,address"]);
    let sandbox = Sandbox::new();
    sandbox.write("work/corpus/big", "m");
    let mut fuzzer = sandbox.program(&program);
    fuzzer
        .current_dir(sandbox.path("work"))
        .env("ASAN_OPTIONS", "symbolize=0");
    let log = fuzzer
        .args(["-rss_limit_mb=200", "-runs=5", "corpus"])
        .output()
        .unwrap()
        .stderr;
    sandbox.write("campaign.log", log);
    let run = sandbox.run(arguments(
        "work --log campaign.log -o bugs --per-bucket 0",
        &program,
    ));
    bucket(
        &run.exited(0).said(&["-malloc_limit_mb=256"]).json(),
        "out-of-memory in unchecked",
    );
    assert_eq!(verify(&sandbox, "bugs", &program, &["@@"]), "not_fixed");
}

#[test]
fn runs_that_fight_over_a_port_go_on_one_at_a_time() {
    let (sandbox, program) = (Sandbox::new(), build("gcc", &[]));
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    for noise in 0..8 {
        sandbox.write(format!("in/{noise}"), [b"po"[noise % 2], 0xff, noise as u8]);
    }
    sandbox.write("seeds/one", b"p\0\0");
    let said = ["disturb one another", "one job"];
    // The loser exits quietly, or else aborts.
    for (outdir, fatal) in [("quiet", "NOTHING"), ("loud", "FATAL")] {
        let words = format!(
            "in --seeds seeds -o {outdir} --per-bucket 1 --jobs 4 --env PORT={port} --env HOLD_MS=30 --env {fatal}=1"
        );
        let results = sandbox
            .run(arguments(&words, &program))
            .exited(0)
            .said(&said)
            .json();
        assert_eq!(
            columns(&results["buckets"], &["count", "flaky", "problem"]),
            json!([[4, false, null], [4, false, null]])
        );
    }
    // So short a search overlaps only a few runs, which must meet even on a busy machine.
    let words = format!(
        "minimize --seed seeds/one --crash in/6 --jobs 4 --env PORT={port} --env HOLD_MS=250 --json --"
    );
    let report = sandbox
        .run(words.split(' ').chain([program.to_str().unwrap(), "@@"]))
        .exited(0)
        .said(&said)
        .json();
    assert_eq!(report["bits"], 1);
    assert_eq!(report["rate_before"]["hits"], report["rate_before"]["runs"]);
}
