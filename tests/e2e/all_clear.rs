//! No false all-clear: `verify` and the exported tests pass a whole fix, and nothing less.

use std::fs;
use std::path::Path;

use crate::support::{Finished, Running, Sandbox, assert_contains, compile_with, tests_path};

const SECRET: &str = "MADE_UP_TOKEN_456";

/// A sandbox with a seed and a crash file of `conditional.c`. A `prefix` goes before a command in
/// the shell's line, and sets its variables or prepares for it.
struct Desk(Sandbox);

impl Desk {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("seeds/s", [0; 16]);
        sandbox.write("in/a", b"\0\0\0\0\0\0\0\0\0\x04\0\0\0\0\0\0");
        sandbox.write("conf/plugins.conf", "");
        Self(sandbox)
    }

    /// `-O1` among the `flags` makes another build of the same faulty code.
    fn build(&self, name: &str, flags: &str) {
        let command = format!("gcc -g {flags} -o {{out}} {{src}}");
        let command = Vec::from_iter(command.split_whitespace());
        let program = compile_with(&tests_path("targets/conditional.c"), &command);
        self.shell(&format!("cp '{}' {name}", program.display()))
            .exited(0);
    }

    fn shell(&self, line: &str) -> Finished {
        let folder = Path::new(env!("CARGO_BIN_EXE_unflip")).with_file_name("");
        let line = format!("PATH='{}':$PATH; {line}", folder.display());
        Running::new(self.0.program("sh").args(["-c", &line])).wait()
    }

    /// Triages into `bugs`, and exports that to `tests`.
    fn find(&self, prefix: &str, rest: &str) {
        let triage = format!("{prefix} unflip triage in --seeds seeds -o bugs {rest}");
        let line = format!("rm -rf bugs tests && {triage} && unflip export bugs -o tests");
        self.shell(&line).exited(0);
    }

    /// The verdict and its reason.
    #[track_caller]
    fn verify(&self, prefix: &str, rest: &str, status: i32) -> String {
        let line = format!("{prefix} unflip verify --json --max-runs 20 {rest}");
        let bucket = &self.shell(&line).exited(status).json()["buckets"][0];
        format!("{} {}", bucket["verdict"], bucket["reason"])
    }

    #[track_caller]
    fn is_untested(&self, prefix: &str, rest: &str, reason: &str) {
        let verdict = self.verify(prefix, rest, 4);
        assert_contains(&verdict, "untested");
        assert_contains(&verdict, reason);
    }

    #[track_caller]
    fn test(&self, prefix: &str, program: &str, status: i32) -> Finished {
        (self.shell(&format!("{prefix} sh tests/run.sh {program}"))).exited(status)
    }
}

#[test]
fn a_faulty_build_that_is_run_in_another_way_is_untested() {
    let desk = Desk::new();
    let strict = "READER_STRICT=1";
    for (define, variables, flags, reason) in [
        ("-DDIRECTORY", "", "--cwd conf --", "--cwd conf"),
        ("-DARGUMENT", "", "--", "arguments were `--decode @@`"),
        (
            "-DVARIABLE",
            strict,
            "--",
            "inherited the variable READER_STRICT",
        ),
        (
            "-DVARIABLE",
            "",
            "--per-bucket 0 --env READER_STRICT=1 --",
            "--env READER_STRICT",
        ),
    ] {
        let arguments = if define == "-DARGUMENT" {
            "--decode @@"
        } else {
            "@@"
        };
        desk.build("old", define);
        desk.build("rebuilt", &format!("{define} -O1"));
        desk.build("new", &format!("{define} -DFIXED"));
        desk.find(variables, &format!("{flags} $PWD/old {arguments}"));
        desk.verify("", "bugs --env OTHER=1 -- ./old @@", 4);
        desk.is_untested("", "bugs -- ./rebuilt @@", reason);
        let flags = flags.replace("--per-bucket 0", "");
        desk.verify(variables, &format!("bugs {flags} $PWD/new {arguments}"), 0);

        desk.test(strict, "./rebuilt", 1);
        desk.test(strict, "./new", 0);
        if define == "-DVARIABLE" {
            desk.test("", "./rebuilt", 2).said(&["set READER_STRICT"]);
            desk.test("READER_STRICT=0", "./rebuilt", 2)
                .said(&["READER_STRICT has another value"]);
        } else if define == "-DARGUMENT" {
            desk.test("", "./rebuilt @@", 2)
                .said(&["found with the arguments --decode"]);
        }
    }
}

#[test]
fn limits_hold_again_also_from_an_exported_session() {
    let desk = Desk::new();
    desk.build("old", "-DMEMORY");
    desk.find("", "--memory-limit 100M --timeout 7 -- ./old @@");
    desk.shell("unflip sessions export bugs/sessions/* -o sent.unflip")
        .exited(0);
    assert_contains(&desk.verify("", "sent.unflip -- ./old @@", 4), "not_fixed");
    desk.is_untested(
        "",
        "bugs --memory-limit 1G -- ./old @@",
        "another --memory-limit",
    );
    desk.shell("rm -r tests && unflip export sent.unflip -o tests")
        .exited(0);
    desk.test("", "./old", 1);

    desk.find(
        "",
        "--memory-limit 100M --timeout 300ms --per-bucket 0 -- ./old @@",
    );
    desk.0.write("slow", "#!/bin/sh\nexec sleep 60\n");
    desk.is_untested(
        "chmod +x slow;",
        "bugs -- ./slow @@",
        "still running after 0.",
    );
}

#[test]
fn a_build_whose_checker_could_not_see_the_bug_is_untested() {
    let desk = Desk::new();
    desk.build("old", "-DOVERFLOW -fsanitize=undefined");
    desk.find("", "-- ./old @@");
    for flags in ["-fsanitize=address", "-fsanitize=null"] {
        desk.build("other", &format!("-DOVERFLOW {flags}"));
        desk.is_untested("", "bugs -- ./other @@", "only a sanitizer reports");
        desk.test("", "./other", 2).said(&["this build lacks it"]);
    }
    desk.verify("UBSAN_OPTIONS=halt_on_error=0", "bugs -- ./old @@", 4);

    desk.0.write("wrapper", "#!/bin/sh\nexec ./reader \"$@\"\n");
    desk.build("reader", "-DHEAP -fsanitize=address");
    desk.find("chmod +x wrapper;", "-- ./wrapper @@");
    desk.test("ASAN_OPTIONS=poison_heap=0", "./wrapper", 2)
        .said(&["can hide"]);
    desk.build("reader", "-DHEAP");
    desk.is_untested("", "bugs -- ./wrapper @@", "only a sanitizer reports");
    desk.test("", "./wrapper", 2).said(&["AddressSanitizer"]);
    desk.build("reader", "-DHEAP -DFIXED -fsanitize=address");
    desk.verify("", "bugs -- ./wrapper @@", 0);
    desk.test("", "./wrapper", 0);
}

#[test]
fn a_check_that_was_turned_off_is_told_from_one_that_a_fix_made_needless() {
    let desk = Desk::new();
    let source = "#include <assert.h>\n#include <stdio.h>\n\
        volatile int sum = 0x7ffffffe, bytes[2];\nstatic void decode(int byte) {\nFAIL\n}\n\
        int main(int c, char **v) { decode(fgetc(fopen(v[1], \"r\")) == 33); }";
    desk.0.write("in/a", "!");
    let build = |name: &str, code: &str, command: &str| {
        desk.0.write(name, source.replace("FAIL", code));
        desk.shell(&format!("{command} -DCHECK=assert {name} -o r"))
            .exited(0);
    };
    let find = || {
        desk.find("", "--per-bucket 0 -- ./r @@");
        desk.shell("echo runs=1 | tee -a tests/*/case.sh");
    };
    let judged = |is_fixed: bool| {
        let (verified, tested) = if is_fixed { (0, 0) } else { (4, 2) };
        desk.verify("", "bugs --confidence 0.5 -- ./r @@", verified);
        desk.test("", "./r", tested);
    };
    // Clang links every handler, and records no flags.
    let (clang, overflow) = ("clang -g -fsanitize=undefined", "if (byte) sum += 2;");
    build("r.c", overflow, clang);
    find();
    build(
        "r.c",
        overflow,
        &format!("{clang} -fno-sanitize=signed-integer-overflow"),
    );
    judged(false);
    build("r.c", "if (byte) sum = 2;", clang);
    judged(true);

    // One handler reports both a null and a misaligned pointer.
    let misaligned = "sum = *(int *)((char *)bytes + byte);";
    build("r.c", misaligned, "gcc -g -fsanitize=undefined");
    find();
    build("r.c", misaligned, "gcc -g -fsanitize=null");
    judged(false);

    build("r.c", "CHECK(!byte);", "gcc -g");
    find();
    build("r.c", "CHECK(!byte);", "gcc -g -DNDEBUG");
    judged(false);
    build("renamed.c", "sum = byte;", "gcc");
    judged(true);
}

#[test]
fn a_run_that_was_killed_cut_short_or_of_another_program_clears_nothing() {
    let desk = Desk::new();
    desk.build("old", "");
    desk.build("killed", "-DKILLED");
    desk.build("new", "-DFIXED");
    desk.find("", "-- ./old @@");
    desk.is_untested("", "bugs -- ./killed @@", "killed by signal 9");
    desk.test("", "./killed", 1);
    desk.is_untested("", "bugs --max-time 1ns -- ./new @@", "--max-time ran out");
    for (program, reason) in [
        ("true", "never read the file"),
        ("cat", "function or source file of the crash"),
    ] {
        desk.is_untested("", &format!("bugs -- /bin/{program} @@"), reason);
        desk.test("", &format!("/bin/{program}"), 2).said(&[reason]);
    }
    desk.verify("", "bugs -- /bin/false @@", 4);
    desk.test("", "/bin/false", 2);

    // This is the ledger that a triage leaves when it is stopped.
    desk.verify("", "bugs -- ./new @@", 0);
    desk.shell("sed -i '/\"type\":\"finished\"/d' bugs/ledger.jsonl")
        .exited(0);
    desk.is_untested("", "bugs -- ./new @@", "never finished");
}

#[test]
fn the_very_build_that_crashed_is_never_cleared() {
    let desk = Desk::new();
    desk.build("old", "-DDIRECTORY");
    desk.find("touch plugins.conf;", "-- ./old @@");
    desk.is_untested("rm plugins.conf;", "bugs -- ./old @@", "held plugins.conf");
    desk.test("", "./old", 2).said(&["had plugins.conf"]);
    // Now nothing on record says what has changed.
    desk.shell(
        "sed -i 's/\"plugins.conf\"//' bugs/conditions.json; sed -i /^needs=/d tests/*/case.sh",
    );
    desk.is_untested("", "bugs -- ./old @@", "the very build that crashed");
    desk.test("", "./old", 2)
        .said(&["the very build that crashed"]);
}

#[test]
fn files_that_a_run_writes_are_not_needed_and_a_tool_is_no_fix_of_an_exit_status() {
    let desk = Desk::new();
    let source = r#"#include <stdio.h>
        int main() { fopen("run.log", "w"); return fgetc(fopen("data.bin", "r")) ? 0 : STATUS; }"#;
    desk.0.write("r.c", source);
    let build = "gcc -DSTATUS=3 r.c -o old && gcc -DSTATUS=0 r.c -o new &&";
    let rest = "--input-path data.bin -- ./old @@";
    desk.find(build, &format!("--per-bucket 0 --fail-on-exit 3 {rest}"));
    desk.shell("mkdir other; echo runs=1 | tee -a tests/*/case.sh");
    desk.shell("cd other; sh ../tests/run.sh ../new").exited(0);
    let rest = "../bugs --confidence 0.5 --input-path data.bin --";
    desk.verify("cd other;", &format!("{rest} ../new @@"), 0);
    desk.is_untested("cd other;", &format!("{rest} cat @@"), "earlier one's name");
    desk.test("", "cat", 2).said(&["is not called old"]);
}

#[test]
fn an_exported_test_sees_a_crash_in_a_child_or_behind_a_handler() {
    let desk = Desk::new();
    for define in ["-DCHILD", "-DHANDLER"] {
        desk.build("old", define);
        desk.build("new", &format!("{define} -DFIXED"));
        desk.find("", "-- ./old @@");
        assert_contains(&desk.test("", "./old", 1).stdout, "SIGSEGV");
        desk.test("", "./new", 0);
    }
}

#[test]
fn an_exported_test_names_its_variables_and_holds_no_value_even_from_older_work() {
    let desk = Desk::new();
    desk.build("old", "");
    desk.find("", &format!("--env API_TOKEN={SECRET} -- ./old @@"));
    // Earlier releases kept no conditions.
    let as_older =
        "find bugs -name conditions.json -delete; rm -r tests; unflip export bugs -o tests";
    for line in ["true", as_older] {
        desk.shell(line).exited(0);
        desk.shell(&format!("grep -r {SECRET} tests")).exited(1);
        desk.test("", "./old", 2).said(&["set API_TOKEN"]);
        desk.test("API_TOKEN=any", "./old", 1);
    }
}

#[test]
fn a_later_export_keeps_edits_and_earlier_files_and_follows_an_interrupted_one() {
    let desk = Desk::new();
    desk.build("old", "");
    desk.find("", "-- ./old @@");
    let edit = "for file in tests/*/case.sh tests/*/report.md; do echo '# ours' >>$file; done";
    desk.shell(&format!("{edit}; unflip export bugs -o tests"))
        .exited(0)
        .said(&["has been edited"]);
    assert_eq!(
        desk.shell("cat tests/*/* | grep -ac '# ours'").stdout,
        "2\n"
    );

    for write in [1, 5] {
        let inject = format!("-e trace=write -e inject=write:signal=INT:when={write}");
        let export = format!("unflip export bugs -o cut{write}");
        assert_ne!(
            desk.shell(&format!(
                "env --default-signal strace -o /dev/null {inject} {export}"
            ))
            .code,
            0
        );
        assert_ne!(desk.shell(&format!("sh cut{write}/run.sh ./old")).code, 0);
        desk.shell(&export).exited(0);
        desk.shell(&format!("sh cut{write}/run.sh ./old")).exited(1);
    }

    // Both files fail with one exit status, so they have one hash.
    for letter in ["a", "b"] {
        desk.0.write(letter, letter);
        let minimize = format!("--crash {letter} --fail-on-exit 0 --state-dir {letter}.state");
        let export = format!("unflip export {letter}.state/sessions/* -o both");
        desk.shell(&format!(
            "unflip minimize {minimize} -- grep -q '[ab]' @@ && {export}"
        ))
        .exited(0);
    }
    assert_eq!(desk.shell("sort both/*/minimized").stdout, "a\nb\n");
    assert_contains(
        &desk.shell("sh both/run.sh grep").exited(1).stdout,
        "2 of 2 failed",
    );
}

/// `source` fails on a first byte of `!`. Its fix replaces `FAIL` with nothing.
fn assert_whole_fix_passes(name: &str, source: &str, fail: &str, build: &str, command: &str) {
    let desk = Desk::new();
    let build = |code: &str| {
        desk.0.write(name, source.replace("FAIL", code));
        desk.shell(build).exited(0);
    };
    desk.0.write("in/a", "!");
    build(fail);
    desk.find("", &format!("--per-bucket 0 -- {command} @@"));
    desk.shell("for file in tests/*/case.sh; do echo runs=1 >>$file; done")
        .exited(0);
    let command = format!("{command} @@");
    desk.test("", &command, 1);
    build("");
    let verify = format!("unflip verify bugs --max-runs 2 --confidence 0.5 -- {command}");
    desk.shell(&verify).exited(0);
    desk.test("", &command, 0);
}

#[test]
fn a_whole_fix_is_fixed_in_each_runtime() {
    let python = "import sys\nif open(sys.argv[1], 'rb').read(1) == b'!':\n    pass; FAIL\n";
    assert_whole_fix_passes("r.py", python, "1 / 0", "true", "/usr/bin/python3 r.py");
    let node = "if (require('fs').readFileSync(process.argv[2])[0] == 33) { FAIL }";
    assert_whole_fix_passes("r.js", node, "null.x", "true", "node r.js");
    let java = "class R { public static void main(String[] a) throws Exception {
        if (new java.io.FileInputStream(a[0]).read() == 33) { FAIL } } }";
    assert_whole_fix_passes(
        "R.java",
        java,
        "throw new Error();",
        "javac R.java",
        "java -cp . R",
    );
    let go = "package main\nimport \"os\"\nfunc main() {
        if b, _ := os.ReadFile(os.Args[1]); string(b) == \"!\" { FAIL } }";
    let build = "GOCACHE=$HOME/.cache/go-build go build -o r r.go";
    assert_whole_fix_passes("r.go", go, "var p *int; *p = 1", build, "./r");
    let rust = "fn main() { let bytes = std::fs::read(std::env::args().nth(1).unwrap()).unwrap();
        if bytes == b\"!\" { FAIL } }";
    assert_whole_fix_passes("r.rs", rust, "drop(bytes[0] + 255)", "rustc -g r.rs", "./r");
    let c = "#include <assert.h>\n#include <stdio.h>\nint main(int c, char **v) {
        if (fgetc(fopen(v[1], \"r\")) == 33) { FAIL } }";
    assert_whole_fix_passes("r.c", c, "assert(!c);", "gcc -g r.c -o r", "./r");
}

#[test]
fn a_whole_fix_is_fixed_on_the_work_of_both_releases() {
    let desk = Desk::new();
    let moods = fs::read_to_string(tests_path("targets/moods.c")).unwrap();
    desk.0.write("moods.c", moods.replace("{ abort(); }", "{}"));
    fs::copy(
        tests_path("targets/three_bugs.c"),
        desk.0.path("three_bugs.c"),
    )
    .unwrap();
    for (fixture, source) in [("triage-v1", "moods.c"), ("triage-v2", "three_bugs.c")] {
        // Of the older fixture's crash files, only the one that its session holds is left.
        let fixture = tests_path("fixtures").join(fixture);
        desk.shell(&format!("rm -rf old; cp -r '{}' old", fixture.display()));
        desk.shell(
            r#"[ -d old/files ] || sed -i '/"type":"file"/{/crashes.one/!d}' old/ledger.jsonl"#,
        );
        let verify = "unflip verify old --json --max-runs 20 -- ./new @@";
        let line = format!("gcc -g -DREPAIRED {source} -o new && {verify}");
        let first = &desk.shell(&line).json()["buckets"][0];
        assert_eq!(first["verdict"], "fixed", "{first:#}");
    }
}

#[test]
#[ignore = "slow; scripts/test --all runs it"]
fn half_fixes_of_a_real_library_are_caught_and_whole_ones_pass() {
    let score = tests_path("campaign/score");
    let builds = concat!(env!("CARGO_TARGET_TMPDIR"), "/campaign");
    // It makes four builds and verifies each, which can outlast the patience for one command.
    let sandbox = Sandbox::new();
    let mut command = sandbox.program("python3");
    command.arg(score).arg(env!("CARGO_BIN_EXE_unflip"));
    assert!(command.args([builds, "verify"]).status().unwrap().success());
}
