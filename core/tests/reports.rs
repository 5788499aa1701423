//! The parsers of reports, on output recorded from our own programs with planted failures. The
//! folders in it are shortened.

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
    Some(
        RuntimeTrace::find(output, status)?
            .sign(&RULES, |_| false)
            .0,
    )
}

/// On each line a recording, its exit status, and the headline of its signature.
const TRACES: &str = "\
python-wrapped 1 uncaught ValueError in left traces.py:13
python-grouped 1 uncaught ExceptionGroup in left traces.py:13
python-after-report 1 uncaught KeyError in left traces.py:13
python-library 1 uncaught json.decoder.JSONDecodeError in parse traces.py:55
python-cut-recursion 1 uncaught RecursionError in walk f.py:4 (repeats)
python-cut-fault 1 uncaught KeyError in look f.py:3
python-colour 1 uncaught KeyError in look f.py:3
python-capitals 1 uncaught EOF in up f.py:21
python-atheris 77 uncaught KeyError in look_up harness.py:9
atheris-lowercase 77 uncaught error in z fz.py:3
go-wrapped 2 panic: index out of range in main.left traces.go:17
go-after-report 2 panic: index out of range in main.left traces.go:17
go-library 2 panic in main.main traces.go:66
go-nil 2 panic: invalid memory address or nil pointer dereference in main.load traces.go:21
go-cgo 2 fatal error: unexpected signal during runtime execution at page offset 0x410 in main.main m.go:10
go-fuzz 1 panic: index out of range in example.com/sheet.cell sheet_test.go:5
go-test 1 panic: index out of range in example.com/sheet.cell sheet_test.go:5
go-labels 2 panic: index out of range in main.idx main.go:6
java-wrapped 1 uncaught java.lang.IllegalStateException in Traces.left Traces.java:10
java-after-report 1 uncaught java.lang.ArrayIndexOutOfBoundsException in Traces.left Traces.java:10
java-library 1 uncaught java.lang.IndexOutOfBoundsException in Traces.main Traces.java:49
java-sax 1 uncaught org.xml.sax.SAXParseException in J.xml J.java:7
java-sax-cause 1 uncaught java.lang.IllegalStateException in J.xml J.java:7
java-nameless 1 uncaught exception in J.run J.java:13
node-wrapped 1 uncaught RangeError in left traces.mjs:11
node-after-report 1 uncaught TypeError in left traces.mjs:11
node-library 1 uncaught RangeError in main traces.mjs:43
node-value 1 uncaught value in <throw> run_main:123
node-cut-short 1 uncaught SyntaxError in load f.js:3
node-empty 1 uncaught SyntaxError in load f.js:3
node-colour 1 uncaught SyntaxError in load f.js:3
node-folded 1 uncaught RangeError in a f.js:4 (repeats)
node-wasm 1 uncaught RuntimeError in wasm-function[0]:0x1e
jazzer-js-uncaught 77 uncaught TypeError in a t.js:1
jazzer-js-injection 77 Command Injection in module.exports.fuzz t.js:5
jazzer-js-pollution 77 Prototype Pollution";

fn traces() -> impl Iterator<Item = (&'static str, i32, &'static str)> {
    TRACES.lines().map(|line| {
        let (name, rest) = line.split_once(' ').unwrap();
        let (status, headline) = rest.split_once(' ').unwrap();
        (name, status.parse().unwrap(), headline)
    })
}

#[test]
fn a_trace_is_named_after_its_root_cause_in_the_targets_own_code() {
    for (name, status, headline) in traces() {
        let signed = sign(&recorded(name), status).map(|it| it.headline());
        assert_eq!(signed.as_deref(), Some(headline), "{name}");
    }
}

#[test]
fn colours_and_line_ends_change_no_signature() {
    for (name, status, _) in traces() {
        let plain = without_colours(&recorded(name)).into_owned();
        let coloured = plain.replace(' ', "\x1b[1;35m \x1b[0m");
        for variant in [coloured, plain.replace('\n', "\r\n")] {
            assert_eq!(sign(&variant, status), sign(&plain, status), "{name}");
        }
    }
}

#[test]
fn one_failure_has_one_signature_however_its_report_is_drawn() {
    let same = |left: &str, right: &str, status| {
        assert_eq!(
            sign(left, status).unwrap(),
            sign(right, status).unwrap(),
            "{right}"
        );
    };
    let [deep, folded] = ["node-deep-fault", "node-folded-fault"].map(recorded);
    same(&deep, &folded, 1);
    same(&recorded("node-json"), &recorded("node-colour"), 1);

    // The input shows in the source line and in the message, and may look like a place.
    let cut = recorded("node-cut-short");
    same(&cut, &cut.replace("{\"a\":\n", "{\"a\":1\n"), 1);
    same(&cut, &cut.replace("JSON input", "a:1\nb\n\nc"), 1);
    same(&cut, cut.split_once("\n\n").unwrap().1, 1);
    same(&cut, &(recorded("node-rejected") + &cut), 1);

    // Go 1.26 has the labels inside the brackets, and 1.27 after them.
    let go = recorded("go-labels");
    for header in [" {job: \"panic: x\"}:", " {job: ingest}:"] {
        same(
            &go,
            &go.replace("[running]:", &format!("[running]{header}")),
            2,
        );
    }
    assert_eq!(sign(&(go.clone() + "exit status 2\n"), 1), sign(&go, 2));
}

#[test]
fn a_traceback_is_read_when_the_output_has_lost_its_beginning() {
    let calls = "  File \"f.py\", line 5, in ping\n  File \"f.py\", line 6, in pong\n".repeat(300);
    let signature = sign(&(calls + "RecursionError: too deep\n"), 1).unwrap();
    assert_eq!(
        signature.frames,
        ["ping f.py:5 (repeats)", "pong f.py:6 (repeats)"]
    );
}

fn valgrind(output: &str) -> Vec<Crash> {
    let reports = ValgrindReport::find_all(output).into_iter();
    reports.map(|it| it.sign(&RULES, |_| false)).collect()
}

/// On each line a recording, the headline of its first report, and that report's class.
const VALGRIND: &str = "\
read|invalid read in rd v.c:6|out-of-bounds read
strlen|invalid read in main v.c:26|out-of-bounds read
freed|invalid read in main v.c:17|use after free
stripped|invalid read in vs@0x33d|use after free
double-free|invalid free() in main v.c:30|double free
null|invalid write in nul v.c:8|write near null
uninitialised|conditional jump or move depends on uninitialised value(s) in main v.c:19|uninitialized read
syscall|syscall param write(buf) points to uninitialised byte(s) in main v.c:20|uninitialized read
jump|jump to the invalid address stated on the next line in <wild>|wild jump
leak|memory-leak in leak v.c:11|memory leak
race|possible data race in main race.c:4|data race
abort|SIGABRT in main v.c:21|assertion
overflow|SIGSEGV in rec|stack exhaustion";

#[test]
fn valgrinds_first_report_names_the_error_and_the_targets_own_code() {
    for line in VALGRIND.lines() {
        let name = line.split('|').next().unwrap();
        let crash = &valgrind(&recorded(&format!("valgrind-{name}")))[0];
        let class = unflip_core::class::of(crash, None).label;
        assert_eq!(
            format!("{name}|{}|{class}", crash.signature.headline()),
            line
        );
    }
}

#[test]
fn valgrinds_reports_are_told_from_each_other_and_from_the_targets_output() {
    let hashes =
        |output: &str| Vec::from_iter(valgrind(output).into_iter().map(|it| it.signature.hash));
    let [read, freed] = ["valgrind-read", "valgrind-freed"].map(recorded);
    let two_processes = read.lines().zip(freed.lines());
    let mixed = String::from_iter(two_processes.map(|(a, b)| format!("row {a}\n{b}\nx == 1\n")));
    assert_eq!(hashes(&mixed), [hashes(&read), hashes(&freed)].concat());
    let timed = String::from_iter(
        read.lines()
            .map(|it| format!("==00:00:00:00.419 {}\n", &it[2..])),
    );
    assert_eq!(hashes(&timed), hashes(&read));
    assert_eq!(hashes(&read.replace("size 1", "size 8")), hashes(&read));
    assert_ne!(hashes(&freed.replace("v.c:9", "v.c:8")), hashes(&freed));

    let null = ValgrindReport::find_all(&recorded("valgrind-null"));
    let kinds = Vec::from_iter(null.iter().map(|it| (&*it.kind, it.is_fatal)));
    assert_eq!(kinds, [("invalid write", false), ("SIGSEGV", true)]);
    let reachable = recorded("valgrind-leak").replace("definitely lost", "still reachable");
    assert_eq!(valgrind(&reachable), []);
    assert_eq!(sign(&read, 77), None);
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
    assert_eq!(sign(&recorded("python-caught-recursion"), 1), None);
    assert_eq!(sign(&recorded("libfuzzer-exit"), 77), None);
    for (name, ..) in traces() {
        assert_eq!(sign(&recorded(name), 0), None, "{name}");
    }
}

#[test]
fn a_line_from_another_thread_changes_no_hash_wherever_it_falls() {
    // Where a type's name is unusual, or comes first, nothing tells it from `Progress`.
    let is_ambiguous = |name: &str| name.contains("atheris") || name == "python-capitals";
    for (name, status, _) in traces().filter(|it| !is_ambiguous(it.0)) {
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
    // Jazzer wraps a stack overflow in a finding of its own, and its findings may have several lines.
    let finding = "== Java Exception: com.code_intelligence.jazzer.api.FuzzerSecurityIssue";
    let calls = "\tat R.list(R.java:4)\n\tat R.value(R.java:9)\n".repeat(200);
    let overflow = format!("java.lang.StackOverflowError\n{calls}");
    let wrapped =
        format!("{finding}Low: Stack overflow\n\tat R.list(R.java:4)\nCaused by: {overflow}");
    let plain = format!("Exception in thread \"main\" {overflow}");
    assert_eq!(sign(&wrapped, 77).unwrap(), sign(&plain, 1).unwrap());
    let injection = format!(
        "{finding}High: SQL Injection\nInjected query: '\n\n\
         \tat com.code_intelligence.jazzer.sanitizers.SqlInjection.check(SqlInjection.java:1)\n\tat R.ask(R.java:7)\n"
    );
    let headline = sign(&injection, 77).unwrap().headline();
    assert!(
        headline.ends_with("FuzzerSecurityIssueHigh in R.ask R.java:7"),
        "{headline}"
    );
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
        name in prop::sample::select(traces().map(|it| it.0).chain(["valgrind-freed", "valgrind-race", "leak", "msan", "tsan", "libfuzzer-exit"]).collect::<Vec<_>>()),
        cut in any::<[prop::sample::Index; 2]>(),
        status in 1..3,
    ) {
        let whole = recorded(name);
        let [from, to] = cut.map(|it| it.index(whole.len()));
        let output = format!("{}é{}", &whole[..from], &whole[to..]);
        prop_assert!(sign(&output, status).is_none_or(|it| it.hash.len() == 16));
        prop_assert!(valgrind(&output).iter().all(|it| !it.backtrace.is_empty()));
        prop_assert!(leaks(&output).iter().all(|stack| !stack.is_empty()));
        let _ = (LibFuzzerReport::find(&output), SanitizerReport::find(&output).map(|it| (it.origin(), it.conflict())));
    }
}
