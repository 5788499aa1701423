//! Crashes that a sanitizer, a fuzzing harness or Rust's runtime announces.

use crate::planted::{Outcomes, build, hash, hash_arguments, hash_in_both, minimize, script};
use crate::support::{Running, Sandbox, assert_contains};

fn with_asan() -> std::path::PathBuf {
    build("sanitized.c", "gcc -g -w -fsanitize=address")
}

#[test]
fn address_sanitizer_errors_differ_by_kind_even_on_one_line() {
    for program in [
        with_asan(),
        build("sanitized.c", "clang -g -w -fsanitize=address"),
    ] {
        let seen = hash_in_both(
            &program,
            &[],
            &["overflow", "freed", "dropped", "copy", "null", "leak"],
        );
        assert_eq!(
            ["overflow", "freed", "null"].map(|input| seen.kind(input)),
            ["heap-buffer-overflow", "heap-use-after-free", "SIGSEGV"]
        );
        assert_eq!(seen.frames("overflow"), seen.frames("freed"));
        assert_eq!(seen.functions("null"), ["poke", "misbehave", "main"]);
        assert_eq!(seen.functions("copy"), ["misbehave", "main"]);
        assert_eq!(seen.frames("dropped"), seen.frames("freed"));
        seen.assert_distinct(&["overflow", "freed", "dropped", "copy", "null"]);
        assert_eq!(seen.kind("leak"), "memory-leak");
        assert_contains(
            seen.of("freed")["sanitizer_report"].as_str().unwrap(),
            "freed by thread T0 here",
        );
    }
}

#[test]
fn a_bad_read_and_a_bad_write_on_one_line_differ() {
    let seen = hash_in_both(&with_asan(), &[], &["reads", "writes"]);
    assert_eq!(seen.frames("reads"), seen.frames("writes"));
    assert_eq!(seen.kind("reads"), seen.kind("writes"));
    seen.assert_distinct(&["reads", "writes"]);
}

#[test]
fn undefined_behaviour_is_a_crash_of_its_own_kind() {
    for compiler in [
        "gcc -g -w -fsanitize=undefined",
        "clang -g -w -fsanitize=undefined",
        "gcc -g -w -fsanitize=address,undefined",
    ] {
        let seen = hash_in_both(
            &build("sanitized.c", compiler),
            &[],
            &["add", "shift", "fine"],
        );
        assert_eq!(
            ["add", "shift"].map(|input| seen.kind(input)),
            ["signed-integer-overflow", "invalid-shift-exponent"]
        );
        assert_eq!(seen.functions("add"), ["misbehave", "main"], "{compiler}");
        assert_eq!(seen.exit_status("fine"), Some(0));
    }
}

#[test]
fn the_users_sanitizer_options_are_kept_unless_they_would_hide_the_crash() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(hash_arguments(
        &sandbox,
        &with_asan(),
        &[],
        &["copy", "overflow", "leak"],
    ));
    command.env(
        "ASAN_OPTIONS",
        "replace_intrin=0:abort_on_error=0:detect_leaks=1",
    );
    let seen = Outcomes::parse(Running::new(&mut command).wait());
    assert_eq!(seen.exit_status("copy"), Some(0));
    assert_eq!(seen.kind("leak"), "memory-leak");
    assert_eq!(seen.kind("overflow"), "heap-buffer-overflow");

    let program = build("sanitized.c", "gcc -g -w -fsanitize=undefined");
    assert_eq!(
        hash(&program, &["--env=UBSAN_OPTIONS=halt_on_error=0"], &["add"]).exit_status("add"),
        Some(0)
    );
}

#[test]
fn a_report_survives_a_wrapper_that_discards_the_output() {
    let sandbox = Sandbox::new();
    let wrapper = script(
        &sandbox,
        "quiet",
        &format!("{} \"$1\" >/dev/null 2>&1; exit 0", with_asan().display()),
    );
    assert_eq!(
        hash_in_both(&wrapper, &[], &["freed"]).kind("freed"),
        "heap-use-after-free"
    );
}

#[test]
fn a_memory_limit_does_not_keep_a_sanitizer_from_starting() {
    let sandbox = Sandbox::new();
    let wrapper = script(
        &sandbox,
        "wrapper",
        &format!("exec {} \"$1\"", with_asan().display()),
    );
    for program in [with_asan(), wrapper] {
        let seen = hash_in_both(&program, &["--memory-limit=256M"], &["fine", "greedy"]);
        assert_eq!(seen.exit_status("fine"), Some(0));
        assert_eq!(seen.kind("greedy"), "allocation-size-too-big");
    }
}

#[test]
fn a_libfuzzer_harness_runs_on_one_file() {
    let harness = build(
        "sanitized.c",
        "clang -g -w -DHARNESS -fsanitize=address,fuzzer",
    );
    Sandbox::new()
        .run(["hash", "any", "--", harness.to_str().unwrap()])
        .exited(1)
        .said(&["add @@"]);
    let seen = hash_in_both(&harness, &[], &["overflow", "null", "abort", "fine"]);
    assert_eq!(
        ["overflow", "null", "abort"].map(|input| seen.kind(input)),
        ["heap-buffer-overflow", "SIGSEGV", "SIGABRT"]
    );
    assert_eq!(
        seen.functions("abort")[..2],
        ["misbehave", "LLVMFuzzerTestOneInput"]
    );
    assert_eq!(seen.exit_status("fine"), Some(0));
}

#[test]
fn a_result_carries_a_report_with_names() {
    let (sandbox, program) = (Sandbox::new(), with_asan());
    let result = minimize(
        &sandbox,
        "greed 00",
        "freed 77",
        &["--", program.to_str().unwrap(), "@@"],
    )
    .exited(0);
    assert_eq!(sandbox.read("out"), b"freed 00");
    assert_contains(&result.stdout, "in misbehave ");
    assert_eq!(
        result.json()["signature"]["detail"],
        "WRITE, freed by misbehave"
    );
}

#[test]
fn a_rust_panic_that_unwinds_counts_only_if_it_ends_the_program() {
    for flags in ["-g", "-O -Cstrip=debuginfo", "-O -Cstrip=symbols"] {
        let program = build("panics.rs", &format!("rustc --edition=2021 {flags}"));
        let indexes = ["index 0", "index 5", "caught-then-index"];
        let seen = hash_in_both(
            &program,
            &[],
            &[
                &indexes[..],
                &["unwrap", "thread", "caught", "status", "elsewhere"],
            ]
            .concat(),
        );
        seen.assert_same(&indexes);
        seen.assert_distinct(&["index 0", "unwrap", "elsewhere"]);
        assert_eq!(seen.kind("unwrap"), "panic");
        assert_eq!(
            ["caught", "status"].map(|input| seen.exit_status(input)),
            [Some(0), Some(101)]
        );
        let expected = if flags.ends_with("symbols") {
            "panics.rs:7:"
        } else {
            "panics::look_up"
        };
        for input in ["index 0", "thread"] {
            assert!(
                seen.frames(input)[0].starts_with(expected),
                "{flags}: {:?}",
                seen.frames(input)
            );
        }
    }
}

#[test]
fn the_runtimes_frames_on_top_of_a_panic_change_no_hash_whoever_names_them() {
    let program = build("late_panic.rs", "rustc -g -O");
    // The `gdb` engine has GDB name every frame.
    assert_contains(
        hash_in_both(&program, &[], &["ii"]).culprit("ii"),
        "late_panic::main",
    );
    // CERT's rule hashes those frames, so they keep GDB's names.
    let literal = hash(&program, &["--signature=cert"], &["ii"]);
    assert_eq!(literal.functions("ii")[0], "std::panicking::rust_panic");
}

#[test]
fn rust_panics_that_abort_differ_even_without_symbols() {
    for flags in ["-g", "-O -Cstrip=symbols"] {
        let program = build(
            "panics.rs",
            &format!("rustc --edition=2021 -Cpanic=abort {flags}"),
        );
        let seen = hash_in_both(&program, &[], &["index 0", "index 5", "unwrap"]);
        seen.assert_same(&["index 0", "index 5"]);
        seen.assert_distinct(&["index 0", "unwrap"]);
    }
}

#[test]
fn rust_panics_stay_apart_behind_an_aborting_hook_or_a_resume() {
    let inputs = ["hook-index", "hook-unwrap", "resume-index", "resume-unwrap"];
    for flags in ["-g", "-O -Cstrip=debuginfo", "-O -Cstrip=symbols"] {
        let seen = hash_in_both(
            &build("panics.rs", &format!("rustc --edition=2021 {flags}")),
            &[],
            &inputs,
        );
        seen.assert_distinct(&inputs);
        assert_contains(seen.culprit("resume-index"), "panics.rs:7:");
        if !flags.ends_with("symbols") {
            assert_contains(seen.culprit("hook-index"), "look_up");
        }
    }
}
