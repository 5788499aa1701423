//! A GDB that is slow to start, or never answers.

use std::ffi::OsString;
use std::fs;

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::planted::{
    Outcomes, assert_no_process_is_left, faults, hash_arguments, installed, script,
};
use crate::support::{Case, Running, Sandbox, wait_for};

/// Starts unflip with a GDB that first runs the shell command `prelude`.
fn start(sandbox: &Sandbox, prelude: &str, arguments: Vec<impl Into<OsString>>) -> Running {
    let (path, gdb) = (std::env::var("PATH").unwrap(), installed("gdb"));
    script(
        sandbox,
        "bin/gdb",
        &format!("{prelude}\nexec {gdb:?} \"$@\""),
    );
    let path = format!("{}:{path}", sandbox.path("bin").display());
    Running::new(
        sandbox
            .command(arguments.into_iter().map(Into::into))
            .env("PATH", path),
    )
}

/// Minimizes a case, with a line in `log` for each run. GDB starts once there is a file `go`.
fn minimize_logged(sandbox: &Sandbox, case: &str, flag: &str) -> Running {
    let mut case = Case::named(case);
    let body = format!("echo >> log; exec {:?} \"$1\"", case.program);
    case.program = script(sandbox, "logged", &body);
    // On a busy machine a snapshot would pay, and its copies would not be logged.
    let flags = [
        "--json",
        "-o",
        "out",
        "--rng-seed=1",
        "--jobs=1",
        "--no-snapshot",
        flag,
    ];
    let arguments = case.arguments("minimize", &flags);
    start(sandbox, "until [ -e go ]; do sleep 0.02; done", arguments)
}

fn runs_so_far(sandbox: &Sandbox) -> u64 {
    fs::metadata(sandbox.path("log")).map_or(0, |log| log.len())
}

/// Lets GDB start after so many runs, and returns what must not depend on that.
fn finish_after(runs: u64, case: &str, flag: &str) -> ([Value; 4], Vec<u8>) {
    let sandbox = Sandbox::new();
    let running = minimize_logged(&sandbox, case, flag);
    wait_for("the runs", || (runs_so_far(&sandbox) >= runs).then_some(()));
    sandbox.write("go", "");
    let report = running.wait().exited(0).json();
    assert_eq!(report["runs"], runs_so_far(&sandbox));
    let fields = ["runs", "signature", "survivors", "other_crashes"];
    (
        fields.map(|field| report.get(field).unwrap().clone()),
        sandbox.read("out"),
    )
}

#[test]
#[ignore = "slow; scripts/test --all runs it"]
fn a_gdb_that_starts_late_changes_neither_the_runs_nor_the_result() {
    // The second has other crashes near its own.
    for case in ["typical", "neighbours"] {
        let under_gdb = finish_after(0, case, "--engine=gdb");
        assert_eq!(finish_after(1, case, "--engine=auto"), under_gdb, "{case}");
    }
}

#[test]
fn a_search_goes_on_before_gdb_has_started_and_ends_as_one_that_waits() {
    // It has other crashes near its own. With a limit this low, every run waits for GDB.
    let waiting = finish_after(0, "neighbours", "--max-runs=999");
    assert_eq!(finish_after(20, "neighbours", "--engine=auto"), waiting);
}

#[test]
fn an_interrupt_while_gdb_starts_writes_no_unconfirmed_result() {
    let sandbox = Sandbox::new();
    let running = minimize_logged(&sandbox, "typical", "--engine=auto");
    wait_for("the runs", || (runs_so_far(&sandbox) >= 1).then_some(()));
    running.interrupt().exited(1).said(&["stopped"]);
    assert!(!sandbox.path("out").exists());
    assert_no_process_is_left(&sandbox);
}

#[test]
fn a_gdb_that_is_too_old_is_refused() {
    let sandbox = Sandbox::new();
    let arguments = hash_arguments(&sandbox, &faults(), &[], &["left"]);
    let gdb = installed("gdb");
    let as_old = format!("{gdb:?} \"$@\" | sed -u '/GNU gdb/s/) [0-9]*[.]/) 8./'; exit");
    start(&sandbox, &as_old, arguments)
        .wait()
        .exited(1)
        .said(&["GDB 8 is too old", "GDB 10 or later"]);
}

#[test]
fn a_gdb_that_hangs_is_replaced() {
    let hangs_once = "[ -e hung ] || { : > hung; exec sleep 1000; }";
    let started = ["--engine=auto", "--engine=gdb"].map(|engine| {
        let sandbox = Sandbox::new();
        let arguments = hash_arguments(&sandbox, &faults(), &[engine], &["left"]);
        (start(&sandbox, hangs_once, arguments), sandbox)
    });
    for (running, sandbox) in started {
        assert_eq!(Outcomes::parse(running.wait()).kind("left"), "SIGSEGV");
        assert!(sandbox.path("hung").exists());
    }
}

#[test]
fn what_gdb_has_started_but_does_not_trace_yet_ends_with_a_killed_runner() {
    let sandbox = Sandbox::new();
    let arguments = hash_arguments(&sandbox, &faults(), &["--engine=gdb"], &["left"]);
    let running = start(
        &sandbox,
        "setsid sh -c ': > started; exec sleep 1000'",
        arguments,
    );
    wait_for("the stray", || {
        sandbox.path("started").exists().then_some(())
    });
    running.signal(Signal::SIGKILL);
    assert_no_process_is_left(&sandbox);
}
