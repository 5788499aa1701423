//! Real campaigns of AFL++ and libFuzzer. They are seeded and bounded by runs, not by time.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::{BAD_FLAG, NULL_GAIN, ZERO_STEPS, arguments, assert_cause, bucket, seed};
use crate::support::{Running, Sandbox, compile_with, tests_path};

fn assert_three_planted_causes(results: &Value) {
    assert_eq!(
        results["buckets"].as_array().unwrap().len(),
        3,
        "{results:#}"
    );
    for (function, cause) in [
        ("apply_gain", NULL_GAIN),
        ("apply_scale", ZERO_STEPS),
        ("apply_flags", BAD_FLAG),
    ] {
        assert_cause(bucket(results, function), "parent", "", cause);
    }
}

fn afl_fuzz(sandbox: &Sandbox, flags: &[&str], program: &Path) -> Command {
    let mut command = sandbox.program("afl-fuzz");
    command
        .args(["-o", "out", "-s", "1", "-t", "5000"])
        .args(flags)
        .arg("--")
        .arg(program)
        .arg("@@");
    let quiet = [
        "AFL_NO_UI",
        "AFL_SKIP_CPUFREQ",
        "AFL_NO_AFFINITY",
        "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES",
    ];
    command.envs(quiet.map(|name| (name, "1")));
    command
}

#[test]
fn a_campaign_of_afl_gives_each_planted_cause_also_after_it_is_resumed() {
    let sandbox = Sandbox::new();
    let compile = ["afl-clang-fast", "-g", "-O0", "-o", "{out}", "{src}"];
    let program = compile_with(&tests_path("targets/three_bugs.c"), &compile);
    sandbox.write("in/my seed.bin", seed(1));
    Running::new(&mut afl_fuzz(
        &sandbox,
        &["-i", "in", "-E", "600"],
        &program,
    ))
    .wait()
    .exited(0);

    let printed = sandbox
        .run(["triage", "out", "-o", "bugs", "--json"])
        .exited(0)
        .json();
    assert!(
        !sandbox.path("bugs").exists(),
        "the recorded command was run"
    );
    let pasted = Running::new(
        sandbox
            .program("sh")
            .arg("-c")
            .arg(printed["commands"][0].as_str().unwrap()),
    );
    let first = pasted.wait().exited(0).json();
    assert_three_planted_causes(&first);

    // Resuming moves the crashes aside and numbers the queue afresh.
    Running::new(&mut afl_fuzz(&sandbox, &["-i", "-", "-E", "1"], &program))
        .wait()
        .exited(0);
    let mut folders = sandbox.list("out/default").into_iter();
    let put_aside = folders
        .find(|path| path.to_str().unwrap().contains("/crashes."))
        .unwrap();
    let words = format!("{} -o bugs", put_aside.display());
    let again = sandbox.run(arguments(&words, &program)).exited(0).json();
    assert_eq!(
        (&again["counts"], again["runs"].as_u64()),
        (&first["counts"], Some(0))
    );
    assert_three_planted_causes(
        &sandbox
            .run(arguments("out -o afresh", &program))
            .exited(0)
            .json(),
    );
}

#[test]
fn a_campaign_of_libfuzzer_gives_each_planted_cause() {
    let sandbox = Sandbox::new();
    let compile = [
        "clang",
        "-g",
        "-O0",
        "-DLIBFUZZER",
        "-fsanitize=fuzzer",
        "-o",
        "{out}",
        "{src}",
    ];
    let program = compile_with(&tests_path("targets/three_bugs.c"), &compile);
    sandbox.write("work/units/first.bin", seed(1));
    // libFuzzer stops at its first crash.
    let mut log = Vec::new();
    for rng_seed in 1..=24 {
        let mut fuzzer = sandbox.program(&program);
        fuzzer
            .current_dir(sandbox.path("work"))
            .env("UBSAN_OPTIONS", "symbolize=0");
        fuzzer.args([
            &format!("-seed={rng_seed}"),
            "-runs=100000",
            "-max_len=32",
            "units",
        ]);
        log.extend(fuzzer.output().unwrap().stderr);
    }
    sandbox.write("work/campaign.log", log);
    let run = sandbox.run(arguments("work --log work/campaign.log -o bugs", &program));
    assert_three_planted_causes(&run.exited(0).json());
}
