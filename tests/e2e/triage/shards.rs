//! Sharing a triage among processes, and joining it again.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::json;

use super::*;
use crate::support::{Running, wait_for};

/// What must not depend on how the work was shared.
fn essence(results: &Value) -> Value {
    json!([
        results["counts"],
        columns(&results["files"], &["path", "status", "hash", "reason"]),
        columns(&results["bugs"], &["files", "buckets"]),
        columns(&results["buckets"], &["hash", "count", "bits"])
    ])
}

#[test]
fn shards_under_gnu_parallel_merge_to_the_result_of_one_run() {
    let sandbox = plain_campaign();
    sandbox.write("in/README.txt", "skipped");
    let whole = triage(&sandbox, "in --seeds seeds -o whole")
        .exited(0)
        .json();

    let mut parallel = sandbox.program("parallel");
    parallel
        .env("HOME", sandbox.path("tmp"))
        .args(["-q", env!("CARGO_BIN_EXE_unflip")]);
    parallel.args(arguments(
        "in --seeds seeds -o out --shard {}/3",
        &compile("three_bugs.c"),
    ));
    Running::new(parallel.args([":::", "1", "2", "3"]))
        .wait()
        .exited(0);
    let merged = sandbox
        .run(["merge", "out", "--json", "--baseline", "whole"])
        .exited(0)
        .json();
    assert_eq!(essence(&merged), essence(&whole));

    // The joined folder stands alone, and a later triage goes on from it.
    (1..=3).for_each(|index| {
        fs::remove_dir_all(sandbox.path(format!("out/shard-{index}-of-3"))).unwrap()
    });
    assert_cause(bucket(&merged, "apply_scale"), "nearest", "one", ZERO_STEPS);
    let counts = listed(&sandbox.path("out")).into_iter().map(|row| row.0);
    assert_eq!(counts.collect::<Vec<_>>(), [6, 4, 2]);
    assert_eq!(
        triage(&sandbox, "in --seeds seeds -o out --per-bucket 1")
            .exited(0)
            .json()["runs"],
        0
    );
}

#[test]
fn a_missing_or_killed_shard_is_named_and_can_be_run_again() {
    let sandbox = Sandbox::new();
    for number in 0..12 {
        sandbox.write(
            format!("in/{number}"),
            format!("{} {number}", ["c", "w", "quiet"][number % 3]),
        );
    }
    let arguments = |words: &str| arguments(&format!("in --per-bucket 1 {words}"), &moods());
    let whole = sandbox.run(arguments("-o whole")).exited(0).json();

    sandbox.write("gate", "");
    let killed = sandbox.start(arguments("-o out --shard 1/2"));
    wait_for("the shard to reach the gate", || {
        sandbox.path("waiting").exists().then_some(())
    });
    killed.signal(Signal::SIGKILL);
    killed.wait().exited(137);
    fs::remove_file(sandbox.path("gate")).unwrap();
    sandbox
        .run(["open", "out", "--no-browser"])
        .exited(1)
        .said(&["`unflip merge`"]);
    sandbox
        .run(["merge", "out"])
        .exited(3)
        .said(&["missing shards: 2/2", "unfinished shards: 1/2"]);

    // As the second task of a Slurm array that counts from 0.
    let task = |id, max, count| {
        let variables = [("ID", id), ("MIN", "0"), ("MAX", max), ("COUNT", count)];
        let variables = variables.map(|(name, value)| (format!("SLURM_ARRAY_TASK_{name}"), value));
        Running::new(sandbox.command(arguments("-o out")).envs(variables)).wait()
    };
    task("1", "1", "2").exited(0).said(&["this was shard 2/2"]);
    task("0", "0", "1")
        .exited(1)
        .said(&["split into 2 shards, not 1", "--shard I/2"]);
    sandbox.run(arguments("-o out --shard 1/2")).exited(0);
    assert_eq!(
        essence(&sandbox.run(["merge", "out", "--json"]).exited(0).json()),
        essence(&whole)
    );
}

#[test]
fn shards_of_different_targets_are_not_joined() {
    let sandbox = plain_campaign();
    triage(&sandbox, "in -o a --shard 1/2 --per-bucket 0").exited(0);
    triage(&sandbox, "in -o b --shard 2/2 --per-bucket 0 --frames 1").exited(0);
    sandbox
        .run(["merge", "a", "b", "-o", "out"])
        .exited(1)
        .said(&["other arguments or options"]);
    sandbox
        .run(["merge", "in"])
        .exited(1)
        .said(&["holds no shards"]);
    assert!(!sandbox.path("out").exists());
}
