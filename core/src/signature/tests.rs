use proptest::prelude::*;

use super::*;

const RULES: Rules = Rules {
    frames: 5,
    literal: false,
};

/// Reads `function`, `function@module` or `function=file`, innermost first.
fn stack(frames: &[&str]) -> Vec<Frame> {
    let frame = |text: &&str| {
        let (text, module) = text.split_once('@').unwrap_or((text, "program"));
        let (function, file) = text
            .split_once('=')
            .map_or((text, None), |(f, file)| (f, Some(file)));
        Frame {
            function: Some(function.into()),
            file: file.map(Into::into),
            line: file.map(|_| 1),
            module: Some(module.into()),
            offset: Some(format!("{:#x}", function.len())),
            hashed: false,
        }
    };
    frames.iter().map(frame).collect()
}

fn hashed(cause: StopCause, frames: &[&str]) -> Vec<String> {
    let mut backtrace = stack(frames);
    RULES.sign(&cause, &mut backtrace, |_| false);
    backtrace
        .into_iter()
        .filter(|frame| frame.hashed)
        .filter_map(|frame| frame.function)
        .collect()
}

fn abort() -> StopCause {
    StopCause {
        kind: "SIGABRT".into(),
        deliberate: true,
        ..StopCause::default()
    }
}

#[test]
fn a_stored_hash_keeps_its_meaning() {
    // Python's hashlib over each part, preceded by its length in eight little-endian bytes.
    let signature = RULES.sign(
        &abort(),
        &mut stack(&["raise@libc.so.6", "check=/src/a.c", "main"]),
        |_| false,
    );
    assert_eq!(signature.hash, "3e155f76d5069220");
    assert_eq!(signature.frames, ["check a.c:1", "main program+0x4"]);
}

#[test]
fn a_users_function_is_not_hidden_for_resembling_the_runtimes() {
    assert_eq!(
        hashed(abort(), &["abort", "free", "free_node", "main"]),
        ["free_node", "main"]
    );
    assert_eq!(
        hashed(abort(), &["abort", "free=pool.c", "main"]),
        ["free", "main"]
    );
    assert_eq!(hashed(abort(), &["abort", "f=my_library/core/f.rs"]), ["f"]);
    for (name, expected) in [
        ("libc.so.6", true),
        ("libc-2.31.so", true),
        ("libcurl.so.4", false),
        ("libc-client.so", false),
        ("libc", false),
    ] {
        assert_eq!(is_runtime_module(name), expected, "{name}");
    }
}

#[test]
fn a_callback_is_named_together_with_the_caller_of_the_library() {
    let sort = "sort@libc.so.6";
    let frames = ["compare", sort, sort, sort, sort, sort, "load", "main"];
    assert_eq!(
        hashed(StopCause::default(), &frames),
        ["compare", "sort", "sort", "sort", "sort", "load"]
    );
}

#[test]
fn the_callers_of_helpers_are_hashed_down_to_a_recursion() {
    let helpers = ["a", "b", "c", "d", "e"];
    let further = |through_helpers, below: &[&str]| {
        let cause = StopCause {
            through_helpers,
            ..abort()
        };
        hashed(cause, &[&helpers, below].concat()).split_off(helpers.len())
    };
    assert_eq!(
        further(true, &["f", "f", "main", "start"]),
        ["f", "f", "main"]
    );
    assert_eq!(
        further(true, &["f", "value", "list", "value", "main"]),
        ["f"]
    );
    assert_eq!(
        further(true, &["f", "g", "h", "i", "j", "k", "l", "m"]).len(),
        7
    );
    assert_eq!(further(false, &["f", "main"]), [""; 0]);
}

#[test]
fn a_recursion_is_named_after_a_function_that_has_a_name() {
    let cause = StopCause {
        stack_exhausted: true,
        ..StopCause::default()
    };
    let mut frames = stack(&["<anonymous>", "walk"].repeat(20));
    let signature = RULES.sign(&cause, &mut frames, |_| false);
    assert!(signature.culprit_frame().unwrap().starts_with("walk "));
}

#[test]
fn an_exhausted_stack_is_signed_by_its_functions_whichever_calls_it_took() {
    let sign = |calls: &[(&str, u32)], depth| {
        let frame = |&(function, line): &(&str, u32)| Frame {
            line: Some(line),
            ..stack(&[&format!("{function}=a.c")]).remove(0)
        };
        let mut frames = Vec::from_iter(calls.iter().cycle().take(depth).map(frame));
        let cause = StopCause {
            stack_exhausted: true,
            ..StopCause::default()
        };
        RULES.sign(&cause, &mut frames, |_| false).hash
    };
    let lists = sign(&[("value", 1)], DEEP_STACK);
    assert_eq!(sign(&[("value", 2)], DEEP_STACK), lists);
    assert_eq!(sign(&[("value", 1), ("value", 2)], DEEP_STACK), lists);
    assert_ne!(sign(&[("print", 1)], DEEP_STACK), lists);
    assert_ne!(sign(&[("<lambda>", 1)], 99), sign(&[("<lambda>", 2)], 99));
    let [a, b, c] = [("a", 1), ("b", 2), ("c", 3)];
    assert_eq!(sign(&[a, b, c], 10), sign(&[b, c, a], DEEP_STACK));
}

#[test]
fn the_reports_that_a_program_survives_are_taken_out_of_its_output() {
    let report = |place| format!("/src/{place}: runtime error: shift\n    #0 0x1  (/a+0x1)\n\n");
    let summary = |place| format!("SUMMARY: UndefinedBehaviorSanitizer: shift /src/{place} in \n");
    let places = ["a.c:1:2", "a.c:3:4"];
    let ([first, second], [first_end, second_end]) = (places.map(report), places.map(summary));
    let others = "panic: runtime error: x\n==7==ERROR: AddressSanitizer: SEGV\nSUMMARY: AddressSanitizer: SEGV\n";
    for output in [
        format!("start\n{first}{first_end}{second}{second_end}{others}"),
        format!("start\n{first}{second}{others}{first_end}{second_end}"),
    ] {
        let (texts, rest) = split_survivable(&output);
        let reports = texts.iter().map(|it| SanitizerReport::find(it).unwrap());
        let found = Vec::from_iter(
            reports.map(|it| (it.undefined_behaviour_at().unwrap(), it.stack().len())),
        );
        assert_eq!(found, places.map(|place| (place, 1)));
        assert_eq!(rest, format!("start\n{others}"));
    }
}

#[test]
fn a_fault_below_deep_recursion_keeps_its_own_frames() {
    let below = |top| [&[top][..], &["walk"; DEEP_STACK]].concat();
    let sign = |top, stack_exhausted| {
        RULES
            .sign(
                &StopCause {
                    stack_exhausted,
                    ..StopCause::default()
                },
                &mut stack(&below(top)),
                |_| false,
            )
            .hash
    };
    assert_ne!(sign("read", false), sign("write", false));
    assert_eq!(sign("read", true), sign("write", true));
}

#[test]
fn the_last_sanitizer_report_is_read() {
    let output = "a.c:1:2: runtime error: shift\nSUMMARY: UndefinedBehaviorSanitizer: invalid-shift-base a.c\n\
        ==7==ERROR: AddressSanitizer: attempting double-free on 0x6020 in thread T0:\n    #0 0x1\n\
        SUMMARY: AddressSanitizer: double-free (libasan.so.8+0xb76a8)\nSUMMARY: libFuzzer: deadly signal\n";
    let report = SanitizerReport::find(output).unwrap();
    assert_eq!(
        (report.kind, report.address),
        (Some("double-free"), Some(0x6020))
    );
    assert!(report.text.starts_with("==7==ERROR") && report.text.ends_with("0xb76a8)"));
    assert_eq!(SanitizerReport::find("SUMMARY: 3 tests passed"), None);
}

#[test]
fn panics_and_exceptions_are_read_in_their_old_and_new_forms() {
    assert_eq!(
        panic_location("thread 'main' (9) panicked at src/a.rs:7:5:\nboom"),
        Some("a.rs:7:5")
    );
    assert_eq!(
        panic_location("thread 'main' panicked at 'it's, like, bad', src/a.rs:7:5"),
        Some("a.rs:7:5")
    );
    assert_eq!(
        uncaught_exception("terminate called after throwing an instance of 'int'\n"),
        Some("int")
    );
    let llvm = "libc++abi: terminating due to uncaught exception of type std::logic_error: no";
    assert_eq!(uncaught_exception(llvm), Some("std::logic_error"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_output_can_be_read(output in "(SUMMARY: |XSanitizer: |==ERROR: | on 0x|thread '| panicked at |\r|\n| |é|f){0,12}") {
        if let Some(report) = SanitizerReport::find(&output) {
            prop_assert!(output.contains(report.text) && report.text.contains("SUMMARY: "));
        }
        prop_assert!(panic_location(&output).is_none_or(|place| !place.contains('\n')));
    }
}

#[test]
fn the_call_that_freed_memory_is_the_same_with_and_without_names() {
    let freed_by = |frames: &str| {
        let output = format!(
            "==1==ERROR: AddressSanitizer: heap-use-after-free\nfreed by thread T0 here:\n{frames}\n\
             SUMMARY: AddressSanitizer: heap-use-after-free"
        );
        let (place, name) = SanitizerReport::find(&output)?.freed_by()?;
        Some(format!("{place:x} {name}"))
    };
    let named = "#0 0x7f01 in free\n#1 0x552be in deleter() a.h:1\n#2 0x552be in drop(int) a.c:2\n#3 0x55300 in main";
    assert_eq!(freed_by(named).unwrap(), "2be drop");
    let template = "#0 0x7f01 in free\n#1 0x552be in void std::vector<A, B>::grow<A>(A&&) v.h:1";
    assert_eq!(freed_by(template).unwrap(), "2be std::vector");
    let bare = "#0 0x7f01  (/lib/libasan.so+0x1)\n#1 0x772be  (/bin/a+0x12be) (BuildId: 1)";
    assert_eq!(freed_by(bare).unwrap(), "2be a+0x12be");
    assert_eq!(freed_by("<empty stack>"), None);
}

#[test]
fn a_bare_name_loses_its_parameters_and_nothing_else() {
    for (name, parameters) in [
        ("read", "(char const*)"),
        (
            "io::Reader<4u, io::trim<(char)32> >::next",
            "(unsigned long)",
        ),
        ("apply<void (*)(int)>", "(void (*)(int))"),
        ("call::<fn(u8) -> u8>", ""),
        ("(anonymous namespace)::parse", "()"),
        ("Box<int>::operator<", "(Box<int> const&) const"),
        ("operator<<", "(std::ostream&, int)"),
        ("Task::operator()", "(int)"),
        ("main.(*Parser).next", ""),
    ] {
        let frame = Frame {
            function: Some(format!("{name}{parameters}")),
            ..Frame::default()
        };
        assert_eq!(frame.bare_function(), Some(name));
    }
}
