//! The parsers of reports, on output recorded from the planted programs in `tests/targets` and
//! `tests/twins`, with the folders in it shortened.

use proptest::prelude::*;
use unflip_core::signature::*;

const RULES: Rules = Rules {
    frames: 5,
    literal: false,
};

fn recorded(name: &str) -> String {
    std::fs::read_to_string(format!(
        "{}/tests/reports/{name}.txt",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

fn sign(output: &str, status: i32) -> Option<Signature> {
    Some(Trace::find(output, status)?.sign(&RULES, |_| false).0)
}

/// A recording, its exit status, and the headline of its signature.
const TRACES: [(&str, i32, &str); 19] = [
    (
        "python-wrapped",
        1,
        "uncaught ValueError in left traces.py:13",
    ),
    (
        "python-grouped",
        1,
        "uncaught ExceptionGroup in left traces.py:13",
    ),
    (
        "python-after-report",
        1,
        "uncaught KeyError in left traces.py:13",
    ),
    (
        "python-library",
        1,
        "uncaught json.decoder.JSONDecodeError in parse traces.py:55",
    ),
    (
        "python-atheris",
        77,
        "uncaught KeyError in look_up harness.py:9",
    ),
    (
        "go-wrapped",
        2,
        "panic: index out of range in main.left traces.go:17",
    ),
    (
        "go-after-report",
        2,
        "panic: index out of range in main.left traces.go:17",
    ),
    ("go-library", 2, "panic in main.main traces.go:66"),
    (
        "go-nil",
        2,
        "panic: invalid memory address or nil pointer dereference in main.load traces.go:21",
    ),
    (
        "go-cgo",
        2,
        "fatal error: unexpected signal during runtime execution at page offset 0x410 in main.main m.go:10",
    ),
    (
        "go-fuzz",
        1,
        "panic: index out of range in example.com/sheet.cell sheet_test.go:5",
    ),
    (
        "go-test",
        1,
        "panic: index out of range in example.com/sheet.cell sheet_test.go:5",
    ),
    (
        "java-wrapped",
        1,
        "uncaught java.lang.IllegalStateException in Traces.left Traces.java:10",
    ),
    (
        "java-after-report",
        1,
        "uncaught java.lang.ArrayIndexOutOfBoundsException in Traces.left Traces.java:10",
    ),
    (
        "java-library",
        1,
        "uncaught java.lang.IndexOutOfBoundsException in Traces.main Traces.java:49",
    ),
    (
        "node-wrapped",
        1,
        "uncaught RangeError in left traces.mjs:11",
    ),
    (
        "node-after-report",
        1,
        "uncaught TypeError in left traces.mjs:11",
    ),
    (
        "node-library",
        1,
        "uncaught RangeError in main traces.mjs:43",
    ),
    ("node-value", 1, "uncaught value in <throw> run_main:123"),
];

#[test]
fn a_trace_is_named_after_its_root_cause_in_the_targets_own_code() {
    let headlines =
        TRACES.map(|(name, status, _)| sign(&recorded(name), status).map(|it| it.headline()));
    assert_eq!(
        headlines,
        TRACES.map(|(.., headline)| Some(headline.to_owned()))
    );
}

#[test]
fn a_trace_that_the_program_printed_itself_or_survived_is_no_crash() {
    for (name, status) in [("python", 1), ("go", 2), ("java", 1), ("node", 1)] {
        assert_eq!(
            sign(&recorded(&format!("{name}-rejected")), status),
            None,
            "{name}"
        );
    }
    for (name, ..) in TRACES {
        assert_eq!(sign(&recorded(name), 0), None, "{name}");
    }
}

#[test]
fn a_line_from_another_thread_changes_no_hash_wherever_it_falls() {
    for (name, status, _) in TRACES.into_iter().filter(|it| it.0 != "python-atheris") {
        let output = recorded(name);
        let expected = sign(&output, status);
        for (at, _) in output.match_indices('\n') {
            for noise in ["worker 3 read 17 bytes", "Progress: 40%"] {
                let mixed = format!("{}\n{noise}{}", &output[..at], &output[at..]);
                assert_eq!(sign(&mixed, status), expected, "{mixed}");
            }
        }
    }
}

/// Jazzer and Jazzer.js put these words before the runtime's usual trace.
#[test]
fn a_fuzzers_own_heading_gives_the_same_signature() {
    let java = recorded("java-wrapped");
    let jazzer = java.replace("Exception in thread \"main\" ", "\n== Java Exception: ")
        + "\tat com.code_intelligence.jazzer.driver.FuzzTargetRunner.runOne(FuzzTargetRunner.java:184)\n";
    assert_eq!(sign(&jazzer, 77).unwrap(), sign(&java, 1).unwrap());
    let node = recorded("node-library");
    let (_, stack) = node.split_once("^\n\n").unwrap();
    let jazzer = format!(
        "==14== Uncaught Exception: {}",
        stack.replace("Node.js v", "")
    );
    assert_eq!(sign(&jazzer, 77).unwrap(), sign(&node, 1).unwrap());
}

#[test]
fn libfuzzers_reports_give_the_error_the_process_and_the_stack() {
    for (name, error) in [
        ("libfuzzer-exit", LibFuzzerError::Exit),
        ("libfuzzer-malloc", LibFuzzerError::MallocLimit),
    ] {
        let output = recorded(name);
        let report = LibFuzzerReport::find(&output).unwrap();
        assert_eq!(report.error, error);
        assert!(output.contains(&format!("=={}==", report.process)));
        assert_eq!(report.stack.len(), output.matches("    #").count());
        assert!(report.stack.iter().all(|frame| frame.place.is_some()));
    }
}

#[test]
fn a_leak_has_its_stack_with_or_without_names() {
    let (plain, named) = (recorded("leak"), recorded("leak-named"));
    let [plain, named] = [&plain, &named].map(|report| leaks(report).concat());
    assert_eq!(plain[1].place, Some(("/src/target", 0xdef10)));
    assert_eq!(named[1].named.function.as_deref(), Some("read_comment"));
    assert_eq!(
        (named[1].named.file_name(), named[1].named.line),
        (Some("target.c"), Some(7))
    );
}

#[test]
fn sanitizers_reports_give_an_origin_a_conflict_or_a_cause() {
    let [msan, tsan, hwasan] = ["msan", "tsan", "hwasan"].map(recorded);
    let [msan, tsan, hwasan] = [&msan, &tsan, &hwasan].map(|it| SanitizerReport::find(it).unwrap());
    let (variable, origin) = msan.origin().unwrap();
    assert_eq!(
        (variable, origin[1].named.function.as_deref()),
        (None, Some("draw_pixel"))
    );
    let tops: Vec<_> = tsan.conflict().iter().map(|stack| stack[0].place).collect();
    assert_eq!(tops, [Some(("raceg", 0x123f)), Some(("raceg", 0x11d0))]);
    assert_eq!(
        (hwasan.hwasan_cause(), hwasan.access),
        (Some("use-after-free"), Some("READ"))
    );
    assert_eq!(
        (msan.hwasan_cause(), msan.conflict().len(), tsan.origin()),
        (None, 0, None)
    );
}

#[test]
fn a_message_gives_its_place_and_none_of_its_values() {
    let glibc = "t: /src/t.c:7: int ns::check(const char*): Assertion `a (b): 9' failed.\n";
    let musl = "Assertion failed: !(a (b)) (/src/t.c: check: 7)\n";
    for (message, function) in [(glibc, "ns::check"), (musl, "check")] {
        let place = MessagePlace::of_assertion(message).unwrap();
        assert_eq!(
            (place.file, place.line, place.function),
            ("t.c", 7, Some(function))
        );
    }
    let place =
        MessagePlace::of_panic("thread 'main' (5) panicked at src/t.rs:6:9:\nleft: 1\n").unwrap();
    assert_eq!((place.file, place.line, place.column), ("t.rs", 6, Some(9)));
    let complaint = "free(): invalid next size (normal)";
    assert_eq!(
        heap_complaint(&format!("row 7{complaint}\n")),
        Some(complaint)
    );
    assert_eq!(heap_complaint("row 7\n"), None);
}

proptest! {
    #[test]
    fn a_recording_with_a_piece_cut_out_is_read_without_a_panic(
        name in prop::sample::select(TRACES.iter().map(|it| it.0).chain(["leak", "msan", "tsan", "libfuzzer-exit"]).collect::<Vec<_>>()),
        cut in any::<[prop::sample::Index; 2]>(),
        status in 1..3,
    ) {
        let whole = recorded(name);
        let [from, to] = cut.map(|it| it.index(whole.len()));
        let output = format!("{}é{}", &whole[..from], &whole[to..]);
        prop_assert!(sign(&output, status).is_none_or(|it| it.hash.len() == 16));
        prop_assert!(leaks(&output).iter().all(|stack| !stack.is_empty()));
        let _ = (LibFuzzerReport::find(&output), SanitizerReport::find(&output).map(|it| (it.origin(), it.conflict())));
    }
}
