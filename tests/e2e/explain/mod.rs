//! `minimize --explain` and `unflip explain`: from survivors to suspects.

mod asking;
mod experiments;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use unflip_core::session::Event;
use unflip_core::wire::ToRunner;

use crate::planted::build;
use crate::recorder::changing_command;
use crate::support::{
    Case, Finished, Running, Sandbox, Served, assert_contains, compile, tests_path, wait_for,
};

/// The line of `source` that has `/* mistake */`.
fn line_of(source: &str, mistake: &str) -> usize {
    let text = fs::read_to_string(tests_path("targets").join(source)).unwrap();
    let comment = format!("/* {mistake} */");
    text.lines()
        .position(|line| line.contains(&comment))
        .unwrap()
        + 1
}

/// The arguments for a crash file whose one field has `value` in place of 8.
fn arguments(
    sandbox: &Sandbox,
    (kind, value): (u8, u8),
    flags: &str,
    target: &[&Path],
) -> Vec<String> {
    sandbox.write("seed", [kind, 8]);
    sandbox.write("crash", [kind, value]);
    let words = format!("minimize --seed seed --crash crash -o out {flags} --");
    let target = target.iter().map(|it| it.to_str().unwrap());
    words
        .split_whitespace()
        .chain(target)
        .map(String::from)
        .collect()
}

fn minimize(sandbox: &Sandbox, input: (u8, u8), flags: &str, program: &Path) -> Finished {
    sandbox
        .run(arguments(sandbox, input, flags, &[program, "@@".as_ref()]))
        .exited(0)
}

fn explanation(input: (u8, u8), program: &Path) -> Value {
    explanation_of(&Sandbox::new(), input, "", &[program, "@@".as_ref()])
}

fn explanation_of(sandbox: &Sandbox, input: (u8, u8), flags: &str, target: &[&Path]) -> Value {
    let flags = format!("--explain --json {flags}");
    let report = sandbox.run(arguments(sandbox, input, &flags, target));
    report.exited(0).json()["explanation"].take()
}

#[track_caller]
fn assert_on_trail(explanation: &Value, line: usize) {
    let trail = explanation["trail"].as_array().unwrap();
    assert!(trail.iter().any(|it| it["line"] == line), "{explanation:#}");
}

#[track_caller]
fn assert_suspected(explanation: &Value, line: usize, role: &str) {
    let suspects = explanation["suspects"].as_array().unwrap();
    let found = suspects.iter().find(|it| it["line"] == line);
    let found = found.unwrap_or_else(|| panic!("{explanation:#}"));
    assert_eq!(found["role"], role, "{explanation:#}");
    let trail = explanation["trail"].as_array().unwrap();
    assert_eq!(
        trail[found["step"].as_u64().unwrap() as usize]["line"],
        line
    );
    assert_eq!(trail.last().unwrap()["role"], "crashes");
}

const BAD_INDEX: (u8, u8) = (b'i', 0x88);

#[test]
fn each_kind_of_mistake_is_a_suspect() {
    let program = build("mistakes.c", "gcc -g -O2");
    for (input, mistake, role) in [
        ((b'u', 2), "underflow", "stores"),
        ((b't', 0x88), "twice", "frees"),
        ((b'z', 0), "zero", "stores"),
        ((b'f', 9), "unset", "branches"),
    ] {
        let found = explanation(input, &program);
        assert_suspected(&found, line_of("mistakes.c", mistake), role);
    }
}

#[test]
fn a_smashed_stack_is_followed_back_to_the_check() {
    let found = explanation(
        (b's', 0x88),
        &build("mistakes.c", "gcc -g -O0 -fno-stack-protector"),
    );
    let trail = found["trail"].as_array().unwrap();
    let check = trail
        .iter()
        .find(|it| it["line"] == line_of("mistakes.c", "smash"))
        .unwrap();
    assert_eq!(
        [&check["role"], &check["clean"], &check["crashing"]],
        ["passes", "8", "136"]
    );
    assert_eq!(trail.last().unwrap()["crashing"], "0x4141414141414141");
}

#[test]
fn panics_exceptions_and_sanitizers_are_followed() {
    for (source, compiler, input, mistake) in [
        ("late_panic.rs", "rustc -g -O", BAD_INDEX, "index"),
        ("late_throw.cpp", "g++ -g -O2", BAD_INDEX, "index"),
        (
            "mistakes.c",
            "gcc -g -O1 -fsanitize=address",
            (b't', 0x88),
            "twice",
        ),
    ] {
        let found = explanation(input, &build(source, compiler));
        let mut suspects = found["suspects"].as_array().unwrap().iter();
        let line = line_of(source, mistake);
        assert!(suspects.any(|it| it["line"] == line), "{found:#}");
    }
}

/// `list` is the trail or the suspects.
fn assert_cause_is_in(list: &str, name: &str) {
    let case = Case::in_folder("causes", name);
    let arguments = case.arguments("minimize", &["--explain", "--json"]);
    let report = Sandbox::new().run(arguments).exited(0).json();
    let causes = case.facts["cause_lines"].as_array().unwrap();
    let lines = report["explanation"][list].as_array().unwrap();
    assert!(
        lines.iter().any(|it| causes.contains(&it["line"])),
        "{name}: {:#}",
        report["explanation"]
    );
}

#[test]
fn an_explanation_is_the_same_whatever_the_size_of_the_environment() {
    let (sandbox, case) = (Sandbox::new(), Case::in_folder("causes", "tile-map"));
    let report = sandbox
        .run(case.arguments("minimize", &["--json"]))
        .exited(0)
        .json();
    let explain = |(count, size): (usize, usize)| {
        let mut command =
            sandbox.command(["explain", report["session"].as_str().unwrap(), "--json"]);
        command.envs((0..count).map(|at| (format!("PADDING{at}"), "x".repeat(size))));
        let mut found = Running::new(&mut command).wait().exited(0).json();
        ["trail", "suspects"].map(|list| found["explanation"][list].take())
    };
    let plain = explain((0, 0));
    assert_contains(&plain[0].to_string(), "read_layer");
    assert_eq!(explain((41, 2017)), plain);
}

#[test]
fn a_crash_just_past_the_top_of_the_stack_is_followed() {
    let sandbox = Sandbox::new();
    let target = [&compile("mistakes.c"), Path::new("@@")];
    let found = explanation_of(&sandbox, (b'o', 1), "", &target);
    assert_on_trail(&found, line_of("mistakes.c", "distance"));
}

#[test]
fn a_mistake_is_followed_past_signal_handlers_and_other_stacks() {
    let program = build("interrupted.c", "gcc -g -O1 -pthread");
    for mode in *b"jfahsx" {
        let found = explanation((mode, 0x88), &program);
        assert_suspected(&found, line_of("interrupted.c", "index"), "stores");
    }
    let program = build("thrown_out.cpp", "g++ -g -fnon-call-exceptions");
    assert_suspected(
        &explanation(BAD_INDEX, &program),
        line_of("thrown_out.cpp", "index"),
        "stores",
    );
}

#[test]
fn a_mistake_is_followed_into_a_plugin_and_past_generated_code() {
    let command = changing_command();
    let target = command.each_ref().map(|it| it.as_path());
    for (mode, mistake) in [(b'p', "plugin"), (b'w', "index")] {
        let found = explanation_of(&Sandbox::new(), (mode, 0x88), "", &target);
        assert_on_trail(&found, line_of("changing.c", mistake));
    }
}

#[test]
fn a_memory_limit_leaves_the_trail_as_it_is() {
    let target = [&compile("mistakes.c"), Path::new("@@")];
    let [free, limited] = ["", "--memory-limit 50M"]
        .map(|flags| explanation_of(&Sandbox::new(), BAD_INDEX, flags, &target));
    assert_suspected(&limited, line_of("mistakes.c", "index"), "stores");
    assert_eq!(limited["trail"], free["trail"]);
}

#[test]
#[ignore = "slow; scripts/test --all runs it"]
fn a_second_thread_inflate_and_a_vector_that_grows_are_followed() {
    for name in ["sensor-log", "tile-map", "ledger"] {
        assert_cause_is_in("suspects", name);
    }
}

#[test]
#[ignore = "slow; scripts/test --all runs it"]
fn a_queue_between_threads_is_followed() {
    let (sandbox, case) = (Sandbox::new(), Case::in_folder("causes", "ferry-times"));
    let timetable = |day: u8| {
        let sailings = [[9, 0, 1, 0, 1, 0].repeat(30), vec![day, 1, 1, 0, 1, 0]].concat();
        [&b"FERRY1"[..], &sailings, &sailings[..60]].concat()
    };
    sandbox.write("seed", timetable(0x65));
    sandbox.write("crash", timetable(0x6d));
    let program = case.program;
    let words = [
        "minimize",
        "--seed",
        "seed",
        "--crash",
        "crash",
        "--explain",
        "--json",
        "--",
    ];
    let report = sandbox.run([&words[..], &[program.to_str().unwrap(), "@@"]].concat());
    assert_suspected(&report.exited(0).json()["explanation"], 28, "passes");
}

#[test]
#[ignore = "slow; scripts/test --all runs it"]
fn a_running_total_a_table_and_a_predicate_are_followed() {
    for name in ["phone-book", "label-printer", "crossword"] {
        assert_cause_is_in("trail", name);
    }
}

#[test]
fn threads_that_spin_get_their_turns() {
    let found = explanation((b'i', 12), &build("spinners.c", "gcc -g -O1 -pthread"));
    assert_suspected(&found, line_of("spinners.c", "index"), "stores");
}

#[test]
fn a_library_behind_a_wrapper_and_a_pipe_is_followed() {
    let library = build("mistakes.c", "gcc -g -O2 -shared -fPIC");
    let sandbox = Sandbox::new();
    // The program has no code of its own, since even its `main` is the library's.
    let link = sandbox
        .program("gcc")
        .args(["-o", "host"])
        .arg(&library)
        .status();
    assert!(link.unwrap().success());
    let script = format!("cat \"$0\" | {}", sandbox.path("host").display());
    let target = ["sh", "-c", &script, "@@"].map(Path::new);
    let report = sandbox.run(arguments(&sandbox, BAD_INDEX, "--explain --json", &target));
    let found = &report.exited(0).json()["explanation"];
    assert_suspected(found, line_of("mistakes.c", "index"), "stores");
}

#[test]
#[ignore = "slow; scripts/test --all runs it"]
fn a_run_too_long_to_keep_loses_only_what_both_runs_share() {
    let target = [&build("mistakes.c", "gcc -g -O2"), Path::new("@@")];
    let found = explanation_of(&Sandbox::new(), (b'l', 0x88), "--explain-time 20s", &target);
    assert_on_trail(&found, line_of("mistakes.c", "index"));
    assert!(!found["caveats"].to_string().contains("room"), "{found:#}");
}

#[test]
fn without_debug_information_a_step_has_its_function_and_offset() {
    let found = explanation(BAD_INDEX, &build("mistakes.c", "gcc -O0"));
    let mut suspects = found["suspects"].as_array().unwrap().iter();
    let suspect = suspects.find(|it| it["function"] == "set_slot").unwrap();
    assert_eq!(suspect["line"], Value::Null);
    assert!(suspect["offset"].as_str().unwrap().starts_with("0x"));
}
