//! A target, or one of its libraries, that is rebuilt while there is work on it.

use std::fs;

use crate::planted::{ENGINES, build, minimize, script};
use crate::support::{Finished, Sandbox, tests_path, wait_for};

const BUGGY: &str = "void plugin_store(int *at) { *at = 1; }";
const FIXED: &str = "void plugin_store(int *at) { if (at) *at = 1; }";

fn gcc(sandbox: &Sandbox, arguments: &[&str]) {
    let mut gcc = sandbox.program("gcc");
    assert!(gcc.arg("-g").args(arguments).status().unwrap().success());
}

fn build_library(sandbox: &Sandbox, folder: &str, source: &str) {
    sandbox.write(format!("{folder}/plugin.c"), source);
    let [source, library] = ["plugin.c", "libplugin.so"].map(|name| format!("{folder}/{name}"));
    gcc(sandbox, &["-shared", "-fPIC", &source, "-o", &library]);
}

/// `./host`, which finds `lib/libplugin.so` unless `LD_LIBRARY_PATH` has another.
fn with_host() -> Sandbox {
    let sandbox = Sandbox::new();
    build_library(&sandbox, "lib", BUGGY);
    let host = tests_path("targets/host.c");
    let link = "-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib";
    gcc(
        &sandbox,
        &[
            host.to_str().unwrap(),
            "-Llib",
            "-lplugin",
            link,
            "-o",
            "host",
        ],
    );
    sandbox
}

fn triage(sandbox: &Sandbox, engine: &str) -> Finished {
    sandbox.run([
        "triage", "in", "-o", "out", "--json", engine, "--", "./host", "@@",
    ])
}

#[test]
fn a_triage_notices_a_rebuilt_library_whether_or_not_a_file_crashed_in_it() {
    for (engine, input) in ENGINES
        .into_iter()
        .flat_map(|it| [(it, "store"), (it, "pass")])
    {
        let sandbox = with_host();
        sandbox.write("in/one", input);
        triage(&sandbox, engine).exited(0);
        build_library(&sandbox, "lib", BUGGY);
        assert_eq!(triage(&sandbox, engine).exited(0).json()["runs"], 0);
        build_library(&sandbox, "lib", FIXED);
        triage(&sandbox, engine)
            .exited(1)
            .said(&["another build of", "libplugin.so"]);
    }
}

#[test]
fn a_library_that_is_swapped_by_the_search_path_is_noticed() {
    let sandbox = with_host();
    build_library(&sandbox, "fixed", FIXED);
    sandbox.write("in/one", "store");
    let status = |folder: &str| {
        let mut command = sandbox.command(["triage", "in", "-o", "out", "--", "./host", "@@"]);
        command
            .env("LD_LIBRARY_PATH", sandbox.path(folder))
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!(["lib", "lib", "fixed"].map(status), [0, 0, 1].map(Some));
}

#[test]
fn a_session_and_its_export_refuse_a_rebuilt_library() {
    let sandbox = with_host();
    let report = minimize(&sandbox, "stone", "store", &["--", "./host", "@@"])
        .exited(0)
        .json();
    let id = report["session"].as_str().unwrap();
    sandbox
        .run(["sessions", "export", id, "-o", "bug.unflip"])
        .exited(0);
    let import = || sandbox.run(["minimize", "bug.unflip", "--", "./host", "@@"]);
    import().exited(0);
    build_library(&sandbox, "lib", FIXED);
    sandbox
        .run(["minimize", id])
        .exited(1)
        .said(&["libplugin.so", "has changed"]);
    assert!(import().stderr.contains("libplugin.so"));
}

#[test]
fn a_watch_ends_when_the_program_or_the_one_behind_its_wrapper_is_replaced() {
    for command in ["./target", "./wrapper"] {
        let sandbox = Sandbox::new();
        script(&sandbox, "wrapper", "./target \"$1\"");
        fs::copy(build("moods.c", "gcc -g"), sandbox.path("target")).unwrap();
        sandbox.write("in/one", "crash 1");
        let running = sandbox.start([
            "triage",
            "in",
            "-o",
            "out",
            "--watch",
            "--per-bucket=0",
            "--",
            command,
            "@@",
        ]);
        wait_for("the first pass", || {
            running.stderr().contains("watching").then_some(())
        });
        fs::copy(build("moods.c", "gcc -g -O1"), sandbox.path("new")).unwrap();
        fs::rename(sandbox.path("new"), sandbox.path("target")).unwrap();
        sandbox.write("in/two", "crash 2");
        running.wait().exited(1).said(&["target\" was rebuilt"]);
        assert!(!String::from_utf8_lossy(&sandbox.read("out/ledger.jsonl")).contains("in/two"));
    }
}

#[test]
fn a_program_that_each_run_writes_anew_is_no_part_of_the_target() {
    let sandbox = Sandbox::new();
    let body = format!(
        "cat {:?} \"$1\" > made; chmod +x made; ./made \"$1\"",
        build("moods.c", "gcc -g")
    );
    script(&sandbox, "compiler", &body);
    minimize(
        &sandbox,
        "exit 1",
        "crash!",
        &["--jobs=1", "--", "./compiler", "@@"],
    )
    .exited(0);
}
