//! `unflip minimize` and `unflip demo --headless` doing their main job.

use std::fs;
use std::os::unix::fs::{FileTypeExt, symlink};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Case, Running, Sandbox, assert_contains, wait_for};

fn minimize(sandbox: &Sandbox, case: &Case, flags: &[&str]) -> Value {
    let flags = [&["-o", "out", "--json", "--rng-seed", "1"], flags].concat();
    sandbox
        .run(case.arguments("minimize", &flags))
        .exited(0)
        .json()
}

#[test]
fn the_notes_method_finds_the_planted_bits() {
    for name in [
        "figure1",
        "typical",
        "single-bit",
        "neighbours",
        "stripped-stdin",
    ] {
        let (sandbox, case) = (Sandbox::new(), Case::named(name));
        let report = minimize(&sandbox, &case, &["--strategy", "cert"]);
        let survivors = report["survivors"].as_array().unwrap().iter();
        let places: Value = survivors
            .map(|survivor| json!([survivor["offset"], survivor["bit"]]))
            .collect();
        assert_eq!(places, case.facts["needed"], "{name}");
        assert_eq!(report["start_bits"], case.facts["start_bits"]);
        assert_eq!(report["bits"], case.facts["best_bits"]);
        assert_eq!(sandbox.read("out"), fs::read(&case.best).unwrap());
        assert!(sandbox.list("tmp").is_empty());
    }
}

#[test]
fn the_referee_sees_the_same_crash_through_real_libraries() {
    for name in [
        "jpeg-warnings",
        "png-spans",
        "expat-columns",
        "zlib-long-line",
    ] {
        let (sandbox, case) = (Sandbox::new(), Case::named(name));
        let report = minimize(&sandbox, &case, &["--strategy", "cert"]);
        let verdict = case.referee(&sandbox.path("out"));
        assert_eq!(verdict["same_crash"], true, "{verdict}");
        assert_eq!(verdict["foreign_bits"], 0);
        assert_eq!(verdict["bits"], report["bits"]);
    }
}

#[test]
fn runs_counts_every_execution() {
    let (sandbox, case) = (Sandbox::new(), Case::named("threshold"));
    let mut arguments = case.arguments("minimize", &["--json", "--jobs", "1", "--no-snapshot"]);
    let program = arguments.len() - 2;
    arguments.splice(
        program..program,
        ["sh", "-c", r#"printf . >>count; exec "$@""#, "sh"].map(String::from),
    );
    let report = sandbox.run(arguments).exited(0).json();
    assert_eq!(report["runs"], sandbox.read("count").len());
}

#[test]
fn jobs_and_engine_do_not_change_the_candidates() {
    let case = Case::named("threshold");
    let tries = |flags: &[&str]| {
        let sandbox = Sandbox::new();
        minimize(&sandbox, &case, flags);
        let journal = fs::read_to_string(sandbox.sessions()[0].join("journal.jsonl")).unwrap();
        let is_try = |line: &&str| line.contains(r#""tried""#) || line.contains(r#""accepted""#);
        journal
            .lines()
            .filter(is_try)
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let alone = tries(&["--jobs", "1"]);
    assert!(alone.len() > 10);
    assert_eq!(tries(&["--jobs", "3"]), alone);
    assert_eq!(tries(&["--engine", "gdb"]), alone);
}

#[test]
fn ctrl_c_leaves_the_best_file_so_far() {
    let (sandbox, case) = (Sandbox::new(), Case::named("slow-start"));
    let running =
        sandbox.start(case.arguments("minimize", &["-o", "out", "--json", "--strategy", "cert"]));
    wait_for("a hit", || {
        let journal = fs::read_to_string(sandbox.sessions().first()?.join("journal.jsonl")).ok()?;
        journal.contains(r#""accepted""#).then_some(())
    });
    let report = running.interrupt().exited(3).said(&["unfinished"]).json();
    assert_eq!(report["stop_reason"], "interrupted");
    let verdict = case.referee(&sandbox.path("out"));
    assert_eq!(verdict["same_crash"], true);
    assert_eq!(verdict["bits"], report["bits"]);
    assert!(report["bits"].as_u64().unwrap() < 2000);
    assert!(sandbox.list("tmp").is_empty());
}

#[test]
fn limits_stop_the_search_with_a_confirmed_result() {
    let case = Case::named("slow-start");
    for (flag, value, reason) in [
        ("--max-runs", "12", "max_runs"),
        ("--max-time", "1ms", "max_time"),
    ] {
        let sandbox = Sandbox::new();
        let arguments = case.arguments(
            "minimize",
            &["-o", "out", "--json", "--jobs", "1", flag, value],
        );
        let report = sandbox.run(arguments).exited(3).json();
        assert_eq!(report["stop_reason"], reason);
        assert!(report["runs"].as_u64().unwrap() <= 12);
        assert_eq!(case.referee(&sandbox.path("out"))["same_crash"], true);
    }
}

#[test]
fn without_an_output_the_result_gets_a_free_name() {
    let (sandbox, case) = (Sandbox::new(), Case::named("threshold"));
    sandbox.write("crash.min.bin", "precious");
    sandbox
        .run(case.arguments("minimize", &[]))
        .exited(0)
        .said(&["crash.min2.bin"]);
    assert_eq!(sandbox.read("crash.min.bin"), b"precious");
    assert_eq!(sandbox.read("crash.min2.bin").len(), 4096);
}

#[test]
fn an_output_that_is_a_link_or_a_pipe_stays_one() {
    let (sandbox, case) = (Sandbox::new(), Case::named("single-bit"));
    let best = fs::read(&case.best).unwrap();
    symlink(sandbox.write("real", "old"), sandbox.path("out")).unwrap();
    minimize(&sandbox, &case, &[]);
    assert!(sandbox.path("out").is_symlink());
    assert_eq!(sandbox.read("real"), best);

    let pipe = sandbox.path("pipe");
    nix::unistd::mkfifo(&pipe, nix::sys::stat::Mode::S_IRWXU).unwrap();
    let running = sandbox.start(case.arguments("minimize", &["-o", "pipe"]));
    assert_eq!(sandbox.read("pipe"), best);
    running.wait().exited(0);
    assert!(pipe.metadata().unwrap().file_type().is_fifo());
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (sandbox, (reader, writer)) = (Sandbox::new(), std::io::pipe().unwrap());
    drop(reader);
    let mut command = sandbox.command(["demo", "--headless"]);
    let output = command
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_terminal_gets_a_progress_bar_and_no_color_is_honoured() {
    let case = Case::named("slow-start");
    let on_terminal = |no_color: &str| {
        let sandbox = Sandbox::new();
        let arguments = case.arguments("minimize", &["--max-runs", "10"]);
        let words = [env!("CARGO_BIN_EXE_unflip")]
            .into_iter()
            .chain(arguments.iter().map(String::as_str));
        let line = format!(
            "stty cols 120 rows 24; {no_color} {}",
            shlex::try_join(words).unwrap()
        );
        let mut script = sandbox.program("script");
        script
            .args(["-qec", &line, "/dev/null"])
            .env("TERM", "xterm")
            .env_remove("NO_COLOR");
        Running::new(&mut script).wait().exited(3).stdout
    };
    let (coloured, plain) = (on_terminal(""), on_terminal("NO_COLOR=1"));
    assert_contains(&plain, "of 2,000 bits left after");
    assert_contains(&coloured, "\x1b[36m");
    assert!(!plain.contains("\x1b[36m"));
}

#[test]
fn the_demo_minimizes_a_real_crash() {
    let sandbox = Sandbox::new();
    let report = sandbox
        .run(["demo", "--headless", "--json"])
        .exited(0)
        .json();
    assert!(report["start_bits"].as_u64().unwrap() > 1000);
    assert!(report["bits"].as_u64().unwrap() < 20);
    let line = report["reproduce"].as_str().unwrap();
    let mut shell = sandbox.program("sh");
    let shown = shell
        .args(["-c", line])
        .stdin(Stdio::null())
        .output()
        .unwrap();
    assert_contains(
        &String::from_utf8_lossy(&shown.stdout),
        "received signal SIG",
    );
    let program = sandbox.path("state/unflip/demo/wavpeak");
    let hash = [
        "hash",
        report["output"].as_str().unwrap(),
        "--json",
        "--",
        program.to_str().unwrap(),
        "@@",
    ];
    assert_eq!(
        sandbox.run(hash).exited(0).json()["hash"],
        report["signature"]["hash"]
    );
}
