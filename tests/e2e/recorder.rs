//! The recorder runs a program as it is: with the output and the exit status of a native run.

use std::ffi::OsString;
use std::fs;
use std::panic::{RefUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use unflip_target::backend::fault::Termination;
use unflip_target::backend::tracer::record::Recorder;
use unflip_target::backend::tracing::RecordingBackend;
use unflip_target::backend::untraced::Untraced;
use unflip_target::backend::{Backend, Execution, Shortcuts};
use unflip_target::process::Cancel;
use unflip_target::process::launch::Launch;
use unflip_target::process::module::Modules;
use unflip_target::process::monitor::{Limit, Monitor};
use unflip_target::process::output::Output;

use crate::planted::build;
use crate::support::{Case, PATIENCE, Sandbox, tests_path};

/// What differs between any two runs: addresses, process ids, times, and libFuzzer's seed.
static VARYING: LazyLock<Regex> = LazyLock::new(|| {
    let parts = [
        r"0x[0-9a-f]{8,}",
        r"==\d+==",
        r"[pt]id=\d+",
        r"\(\d+\) (panicked|has)",
        r"Seed: \d+",
        r"in \d+ ms",
        r"\(\d+\.\d+s\)",
        r"\[\d+:",
        r"\d{10}\.\d+( \d+)?",
    ];
    Regex::new(&parts.join("|")).unwrap()
});

/// A command, in which `@@` stands for the input. Without one, that is its standard input.
struct Comparison {
    command: Vec<OsString>,
    memory_limit: Option<u64>,
    /// One recorder serves all the inputs, as it does in an explanation.
    recorder: Recorder,
    modules: Modules,
}

impl Comparison {
    fn of(command: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self {
            command: command.into_iter().map(Into::into).collect(),
            memory_limit: None,
            recorder: Recorder::new(Vec::new()).unwrap(),
            modules: Modules::default(),
        }
    }

    /// Returns the exit status that both runs had.
    fn check(&mut self, input: &[u8]) -> i32 {
        let sandbox = Sandbox::new();
        let (path, is_input) = (sandbox.path("input"), |word: &OsString| word == "@@");
        let fill = |word: &OsString| {
            if is_input(word) {
                path.clone().into()
            } else {
                word.clone()
            }
        };
        let options = "symbolize=0:detect_leaks=0:print_legend=0";
        let variables = ["ASAN", "LSAN", "MSAN", "TSAN", "UBSAN", "HWASAN"]
            .map(|name| (format!("{name}_OPTIONS"), options.into()));
        let others = [("RUST_BACKTRACE", "0"), ("GOTRACEBACK", "none")];
        let others = others.map(|(name, value)| (name.into(), value.into()));
        let launch = Rc::new(Launch {
            command: self.command.iter().map(fill).collect(),
            variables: variables.into_iter().chain(others).collect(),
            cwd: sandbox.path("cwd"),
            input: path.clone(),
            stdin: match self.command.iter().any(is_input) {
                true => "/dev/null".into(),
                false => path.clone(),
            },
            address_space_limit: self.memory_limit,
            aslr: false,
        });
        let backends: [&mut dyn Backend; 2] = [&mut Untraced, &mut self.recorder];
        let [native, recorded] = backends.map(|backend| {
            fs::write(&path, input).unwrap();
            fs::create_dir(&launch.cwd).unwrap();
            let ending = run(backend, &launch, &self.modules);
            fs::remove_dir_all(&launch.cwd).unwrap();
            ending
        });
        let start = String::from_utf8_lossy(&input[..input.len().min(32)]);
        let what = format!("{:?} on {start:?}", self.command);
        let log = self.recorder.take_log();
        let log = log.unwrap_or_else(|why| panic!("{what}: {why}"));
        assert!(!log.chunks.is_empty(), "{what}");
        assert_eq!(native, recorded, "{what}");
        native.0
    }

    /// For each letter, an input that passes and one that crashes.
    fn check_modes(&mut self, letters: &str) {
        for letter in letters.bytes() {
            let statuses = [8, 0x88].map(|index| self.check(&[letter, index]));
            assert_eq!(statuses, [0, 139], "{}", char::from(letter));
        }
    }
}

fn run(backend: &mut dyn Backend, launch: &Rc<Launch>, modules: &Modules) -> (i32, String) {
    let (monitor, cancel) = (
        Monitor::start(Output::default()).unwrap(),
        Cancel::default(),
    );
    let limit = Limit {
        time: PATIENCE,
        allows_for_load: false,
    };
    monitor.begin(limit, &cancel);
    let termination = backend.run(Execution {
        launch,
        input_generation: 0,
        shortcuts: Shortcuts::default(),
        hang_watch: None,
        monitor: &monitor,
        modules,
        cancel: &cancel,
    });
    let (seen, Termination::Exit(status)) = (monitor.finish(), termination.unwrap()) else {
        unreachable!("neither backend names a crash");
    };
    assert!(!seen.timed_out, "{:?}", launch.command);
    let (text, _) = seen.output.finish();
    // From these words on, sanitizers print what differs between any two runs: the memory around an
    // address, random tags, and the order in which two threads raced.
    let varying = ["\nShadow bytes", " tags: ", ": data race"].map(|it| text.find(it));
    let text = &text[..varying.into_iter().flatten().min().unwrap_or(text.len())];
    // A recording ends at the crash, before a shell that wraps the program can remark on it.
    let text = text.trim_end_matches("Segmentation fault\n");
    (status, VARYING.replace_all(text, "#").into())
}

/// Calls `check` with the name and the folder of each case, and names all that fail.
fn for_each_case(set: &str, check: impl Fn(&str, &Path) + RefUnwindSafe) {
    let entries = fs::read_dir(tests_path(set)).unwrap().map(Result::unwrap);
    let cases = entries.filter(|it| it.path().join("case.json").exists());
    let names = cases.map(|it| it.file_name().into_string().unwrap());
    let fails = |name: &String| catch_unwind(|| check(name, &tests_path(set).join(name))).is_err();
    assert_eq!(Vec::from_iter(names.filter(fails)), [""; 0]);
}

/// Compares the runs of each case's program on its seed and its crash file.
fn check_cases(set: &str) {
    for_each_case(set, |name, folder| {
        let case = Case::in_folder(set, name);
        let mut comparison = Comparison::of(&case.target()[1..]);
        let in_campaign = ["seeds/seed-1.bin", "crashes/crash-01.bin"].map(|it| folder.join(it));
        // A flaky case's crash file ends in one way or another by chance.
        let crash = (!name.starts_with("flaky")).then_some(case.crash);
        let files = [case.seed].into_iter().chain(crash).chain(in_campaign);
        let inputs = Vec::from_iter(files.filter_map(|it| fs::read(it).ok()));
        assert!(!inputs.is_empty(), "{name}");
        inputs.iter().for_each(|it| _ = comparison.check(it));
    });
}

#[test]
fn the_acceptance_cases_run_as_they_do_natively() {
    check_cases("cases");
}

#[test]
#[ignore = "slow; scripts/test --all runs it"]
fn the_planted_causes_run_as_they_do_natively() {
    check_cases("causes");
}

#[test]
fn the_readers_of_structured_files_run_as_they_do_natively() {
    check_cases("structured");
}

#[test]
#[ignore = "slow; scripts/test --all runs it"]
fn the_native_twins_run_as_they_do_natively() {
    let built = Path::new(env!("CARGO_TARGET_TMPDIR")).join("twins");
    for_each_case("twins", |name, folder| {
        let case: Value =
            serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
        let command: Vec<String> = serde_json::from_value(case["command"].clone()).unwrap();
        if !command[0].starts_with("{out}") {
            return;
        }
        let mut score = Command::new(tests_path("twins/score"));
        score.args(["--build-only", env!("CARGO_BIN_EXE_unflip")]);
        assert!(score.arg(&built).arg(name).status().unwrap().success());
        let out = built.join(name);
        let mut comparison = Comparison::of(
            command
                .iter()
                .map(|it| it.replace("{out}", out.to_str().unwrap())),
        );
        comparison.check(&[0; 64]);
        // These fail by running out of time or of resident memory, at no fixed point.
        if !name.starts_with("hang") && !name.starts_with("rss") {
            comparison.check(&[0xff; 64]);
        }
    });
}

/// Each program in `tests/targets` that needs more than `gcc -g -O0` and any input at all: how other
/// tests build it, and its inputs, separated by commas.
const TARGETS: &[(&str, &str, &str)] = &[
    (
        "exceptions.cpp",
        "g++ -g",
        "range,rethrown-range,caught,future,noexcept,method",
    ),
    (
        "faults.c",
        "gcc -g -pthread -fno-stack-protector",
        "none,recovers,recovers-then-aborts,recovers-then-crashes,pipe-then-crashes,exits-in-handler,aborts-in-handler,raises-again,width,free-twice,title,open,smash,ping,thread,thread-ping,handler,timer,jit,child,divide,trap,pipe,terminate",
    ),
    ("harness.c", "clang -g -fsanitize=fuzzer,address", "none"),
    ("late_panic.rs", "rustc -g -O", "i\x08,i~"),
    ("late_throw.cpp", "g++ -g -O2", "i\x08,i~"),
    ("leaky.c", "gcc -g -O2 -w -fsanitize=address", "\0"),
    ("mistakes.c", "gcc -g -O2", "u\x02,s\x08,z\0,f\x09,i~"),
    ("overflows.c", "gcc -g -w", "heap 40,twice"),
    (
        "panics.rs",
        "rustc --edition=2021 -g",
        "none,caught-then-index,hook-index,thread",
    ),
    ("private.c", "gcc -g -Wl,--no-as-needed -lz", "none,BOOM"),
    (
        "sanitized.c",
        "gcc -g -w -fsanitize=address",
        "none,freed,overflow,null,abort",
    ),
    ("spinners.c", "gcc -g -O1 -pthread", "i\x08,i\x0c"),
    ("stuck.c", "gcc -g -pthread", "none"),
    ("unruly.c", "gcc -g", "nap 1,daemon,crash"),
];

/// Those that read no input, are no x86-64 programs, or have a test of their own below.
const NOT_COMPARED: &str =
    "guest.c host.c i386.c no_ptrace.c plugin.c changing.c interrupted.c limited.c thrown_out.cpp";

#[test]
fn the_planted_programs_run_as_they_do_natively() {
    for entry in fs::read_dir(tests_path("targets")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let (compiler, inputs) = match TARGETS.iter().find(|it| it.0 == name) {
            Some(&(_, compiler, inputs)) => (compiler, inputs),
            None if NOT_COMPARED.split(' ').any(|it| it == name) => continue,
            None if name.ends_with(".c") => ("gcc -g -O0", "0123456789 0123456789 0123456789"),
            None if name.ends_with(".cpp") => ("g++ -g", "none"),
            None if name.ends_with(".rs") => ("rustc --edition=2021 -g", "none"),
            None => continue,
        };
        let mut comparison = Comparison::of([build(&name, compiler), "@@".into()]);
        (inputs.split(',')).for_each(|it| _ = comparison.check(it.as_bytes()));
    }
}

/// `changing.c`, its input, and its two plugins.
pub fn changing_command() -> [PathBuf; 4] {
    let plugin = |answer| {
        build(
            "changing.c",
            &format!("gcc -g -shared -fPIC -DANSWER={answer}"),
        )
    };
    [
        build("changing.c", "gcc -g -O1"),
        "@@".into(),
        plugin(1),
        plugin(2),
    ]
}

#[test]
fn code_that_changes_never_runs_stale() {
    Comparison::of(changing_command()).check_modes("pduorxwnvftm");
}

#[test]
fn signal_handlers_see_and_leave_the_state_that_they_would_natively() {
    let mut comparison =
        Comparison::of([build("interrupted.c", "gcc -g -O1 -pthread"), "@@".into()]);
    comparison.check_modes("jfatprcbuimhs");
    assert_eq!(comparison.check(b"x\x88"), 9);
    let thrower = build("thrown_out.cpp", "g++ -g -fnon-call-exceptions");
    Comparison::of([thrower, "@@".into()]).check_modes("-");
}

#[test]
fn the_recorders_memory_counts_against_no_limit() {
    let program = build("limited.c", "gcc -g -O0");
    let mut comparison = Comparison::of([program.clone(), "@@".into()]);
    comparison.check_modes("ad");
    comparison.memory_limit = Some(50 << 20);
    comparison.check_modes("-a");
    let script = "ulimit -v 40000; exec \"$0\" \"$1\"";
    Comparison::of(["/bin/sh", "-c", script, program.to_str().unwrap(), "@@"]).check_modes("-");
}
