//! Any pair of files: edits, units, no seed, seed folders and limits.

use std::fs::{self, File};
use std::path::Path;

use serde_json::{Value, json};
use unflip_core::wire::ToRunner;

use crate::support::samples::{self, Noise};
use crate::support::{
    Case, Finished, Running, Sandbox, Served, assert_contains, compile, compile_with, tests_path,
};

/// `unflip minimize FLAGS -o out --json -- PROGRAM @@`
pub fn minimize(sandbox: &Sandbox, flags: &str, program: &Path) -> Finished {
    let mut command = sandbox.command(["minimize", "-o", "out", "--json", "--rng-seed", "1"]);
    command
        .args(flags.split(' '))
        .arg("--")
        .arg(program)
        .arg("@@");
    Running::new(&mut command).wait()
}

/// The values of `keys` in each survivor.
pub fn survivors(report: &Value, keys: &[&str]) -> Value {
    let pick = |survivor: &Value| {
        keys.iter()
            .map(|key| survivor[key].clone())
            .collect::<Value>()
    };
    report["survivors"]
        .as_array()
        .unwrap()
        .iter()
        .map(pick)
        .collect()
}

/// A sandbox with the files of `length-text` as `seed` and `crash`.
pub fn settings_files() -> (Sandbox, Case) {
    let (sandbox, case) = (Sandbox::new(), Case::named("length-text"));
    sandbox.write("seed", fs::read(&case.seed).unwrap());
    sandbox.write("crash", fs::read(&case.crash).unwrap());
    (sandbox, case)
}

#[test]
fn insertions_and_deletions_are_minimized_and_placed_in_both_files() {
    let (sandbox, case) = settings_files();
    let report = minimize(&sandbox, "--seed seed --crash crash", &case.program)
        .exited(0)
        .json();
    let verdict = case.referee(&sandbox.path("out"));
    assert_eq!(
        (&verdict["same_crash"], &verdict["edit_bytes"]),
        (&json!(true), &json!(4))
    );
    let places = survivors(&report, &["kind", "offset", "crash_offset"]);
    assert_eq!(
        (&places[0], &places[1][0]),
        (&json!(["insert", 558, 636]), &json!("delete"))
    );
    assert_eq!(sandbox.read("crash")[636], b'-');
}

#[test]
fn lines_are_reverted_whole_with_their_ends_and_encoding_untouched() {
    let (sandbox, case) = settings_files();
    let file =
        |lines: &[&[u8]]| [b"\xef\xbb\xbf# caf\xe9\r\n", &lines.concat()[..], b"no end"].concat();
    let odd: &[u8] = b"indent = -4 \xff\r\ntitle = \"x\r\ncolumns = 99999\n";
    sandbox.write("seed", file(&[b"a\r\n", b"b\n"]));
    sandbox.write("crash", file(&[b"aa\n", b"b\n", odd, b"c\r\n"]));
    let report = minimize(
        &sandbox,
        "--seed seed --crash crash --unit line",
        &case.program,
    )
    .exited(0)
    .json();
    assert_eq!(
        (&report["unit"], &report["changes"]),
        (&json!("line"), &json!(3))
    );
    assert_eq!(sandbox.read("out"), file(&[b"a\r\n", b"b\n", odd]));
}

#[test]
fn with_no_seed_the_file_is_shrunk_then_blanked() {
    let (sandbox, case) = settings_files();
    minimize(&sandbox, "--crash crash", &case.program)
        .exited(0)
        .said(&["no seed", "shrunk", "blanked"]);
    let result = String::from_utf8(sandbox.read("out")).unwrap();
    assert_eq!(result, "indent = -1\ntitle = \"\ncolumns = 10000");

    minimize(&sandbox, "--crash crash --toward empty", &case.program).exited(0);
    assert_eq!(sandbox.read("out").len(), 37);
}

#[test]
fn with_no_seed_the_summary_counts_bytes_and_shows_them_as_text() {
    let (sandbox, case) = settings_files();
    sandbox.write(
        "crash",
        "indent = -4\ntitle = \"café\ncolumns = 99999\nend\n",
    );
    let summary = |flags: &[&str]| {
        let start = ["minimize", "--crash", "crash", "-o", "out"];
        let words = start.iter().chain(flags).map(|word| word.to_string());
        sandbox.run(words.chain(case.target())).exited(0).stdout
    };
    let default = summary(&[]);
    assert_contains(&default, "37 of 47 bytes");
    // They have been blanked, but they must be digits, so they do more than fill space.
    assert!(!default.contains("fill space"), "{default}");
    assert_contains(&summary(&["--unit", "line"]), "\n  title = \"café\n");
}

#[test]
fn blanking_keeps_the_length_and_nothing_private() {
    let (sandbox, case) = settings_files();
    minimize(&sandbox, "--crash crash --toward fill=0x2e", &case.program).exited(0);
    let result = String::from_utf8(sandbox.read("out")).unwrap();
    assert_eq!(result.len(), sandbox.read("crash").len());
    assert_eq!(
        result.replace('.', ""),
        "\nindent = -4\ntitle = \"\ncolumns = 17777"
    );
}

#[test]
fn a_folder_gives_its_nearest_file_that_does_not_crash() {
    let (sandbox, case) = settings_files();
    let (seed, crash) = (sandbox.read("seed"), sandbox.read("crash"));
    sandbox.write("corpus/a copy", &crash);
    sandbox.write("corpus/also crashes", [&crash[..], b"#"].concat());
    sandbox.write("corpus/empty", "");
    sandbox.write("corpus/half", &seed[..seed.len() / 2]);
    sandbox.write("corpus/noise", Noise(1).bytes(crash.len()));
    sandbox.write("corpus/queue/parent", &seed);
    let run = minimize(&sandbox, "--seed corpus --crash crash", &case.program).exited(0);
    assert_eq!(
        run.said(&["corpus/queue/parent", "one nearer file"]).json()["seed_name"],
        "parent"
    );

    sandbox.write("bad/also crashes", [&crash[..], b"#"].concat());
    minimize(&sandbox, "--seed bad --crash crash", &case.program)
        .exited(1)
        .said(&["bad", "same crash"]);
    sandbox.write("none/empty", "");
    minimize(&sandbox, "--seed none --crash crash", &case.program)
        .exited(1)
        .said(&["none", "no readable file"]);
}

#[test]
fn a_crash_from_afl_fuzz_minimizes_against_its_queue_parent() {
    let sandbox = Sandbox::new();
    sandbox.write("in/seed", samples::chunks(&mut Noise(1), 9, 1));
    let source = tests_path("targets/chunks.c");
    let instrumented = compile_with(&source, &["afl-clang-fast", "-O0", "-o", "{out}", "{src}"]);
    let mut fuzz = sandbox.program("afl-fuzz");
    fuzz.args(["-i", "in", "-o", "afl", "-s", "1", "-t", "5000", "--"])
        .arg(instrumented)
        .arg("@@");
    for switch in [
        "BENCH_UNTIL_CRASH",
        "I_DONT_CARE_ABOUT_MISSING_CRASHES",
        "NO_AFFINITY",
        "NO_UI",
        "SKIP_CPUFREQ",
    ] {
        fuzz.env(format!("AFL_{switch}"), "1");
    }
    Running::new(&mut fuzz).wait().exited(0);

    let find = |folder: &str, start: &str| {
        let mut paths = sandbox.list(folder).into_iter();
        paths
            .find(|path| {
                path.file_name()
                    .unwrap()
                    .to_str()
                    .unwrap()
                    .starts_with(start)
            })
            .unwrap()
    };
    let crash = find("afl/default/crashes", "id:");
    let (_, parent) = crash.to_str().unwrap().split_once("src:").unwrap();
    fs::copy(
        find("afl/default/queue", &format!("id:{}", &parent[..6])),
        sandbox.path("seed"),
    )
    .unwrap();
    fs::copy(&crash, sandbox.path("crash")).unwrap();
    let report = minimize(&sandbox, "--seed seed --crash crash", &compile("chunks.c"))
        .exited(0)
        .json();
    assert_eq!(report["finished"], true);
    assert!(
        report["signature"]["frames"][0]
            .to_string()
            .contains("draw"),
        "{report}"
    );
    let segmentation_fault = 128 + 11;
    let mut plain = sandbox.program(compile("chunks.c"));
    Running::new(plain.arg("out"))
        .wait()
        .exited(segmentation_fault);
}

#[test]
fn a_hundred_thousand_flips_in_a_large_file_take_few_runs() {
    let sandbox = Sandbox::new();
    let spots = samples::spots(
        &sandbox.path("seed"),
        &sandbox.path("crash"),
        4 << 20,
        100_000,
    );
    let mut command =
        sandbox.command("minimize --seed seed --crash crash -o out --json --".split(' '));
    command
        .arg(compile("spots.c"))
        .arg("@@")
        .args(spots.iter().map(usize::to_string));
    let report = Running::new(&mut command).wait().exited(0).json();
    let expected: Value = spots.iter().map(|spot| json!([spot, 0])).collect();
    assert_eq!(survivors(&report, &["offset", "bit"]), expected);
    assert!(report["runs"].as_u64() < Some(200), "{}", report["runs"]);
}

#[test]
fn input_past_a_limit_is_refused_under_a_memory_cap() {
    let (sandbox, case) = settings_files();
    let sparse = |name, size| {
        File::create(sandbox.path(name))
            .unwrap()
            .set_len(size)
            .unwrap()
    };
    sparse("huge", (1 << 30) + 1);
    sparse("large", 1 << 30);
    sparse("zeros", 2 << 20);
    sandbox.write("ones", vec![0xff; 2 << 20]);
    let mut stream = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    std::io::copy(
        &mut std::io::Read::take(std::io::repeat(0), 1 << 20),
        &mut stream,
    )
    .unwrap();
    sandbox.write("bomb.gz", stream.finish().unwrap().repeat(1025));

    for (files, phrases) in [
        ("--seed seed --crash huge", ["huge", "limit is 1 GiB"]),
        ("--seed huge --crash crash", ["huge", "limit is 1 GiB"]),
        ("--seed seed --crash large", ["large", "not enough memory"]),
        (
            "--seed zeros --crash ones",
            ["10 million changes", "--unit"],
        ),
        ("--crash bomb.gz", ["bomb.gz", "unpacks to more than"]),
    ] {
        let script = format!("ulimit -d 200000; exec \"$0\" minimize {files} -o out -- \"$1\" @@");
        let mut capped = sandbox.program("sh");
        capped
            .args(["-c", &script, env!("CARGO_BIN_EXE_unflip")])
            .arg(&case.program);
        Running::new(&mut capped).wait().exited(1).said(&phrases);
    }
    assert!(sandbox.sessions().is_empty());
}

#[test]
fn inputs_that_make_no_sense_are_named() {
    let (sandbox, case) = settings_files();
    sandbox.write("empty", "");
    sandbox.write("blank", [0; 9]);
    nix::unistd::mkfifo(&sandbox.path("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    for (flags, status, phrase) in [
        ("--seed empty --crash crash", 1, "leave out --seed"),
        ("--seed pipe --crash crash", 1, "not a regular file"),
        ("--seed seed --crash tmp", 1, "is a folder"),
        ("--crash blank --toward fill", 1, "blank already"),
        ("--seed seed --crash crash --toward empty", 2, "--toward"),
        ("--crash crash --toward fill=256", 2, "0 to 255"),
    ] {
        minimize(&sandbox, flags, &case.program)
            .exited(status)
            .said(&[phrase]);
    }
}

#[test]
fn whole_bytes_stay_the_unit_when_another_crash_is_minimized_later() {
    let (sandbox, case) = (Sandbox::new(), Case::named("neighbours"));
    let arguments = case.arguments("minimize", &["--unit", "byte", "--json"]);
    let report = sandbox.run(arguments).exited(0).json();
    assert_eq!(report["unit"], "byte");
    assert_eq!(report["bits"], 8 * report["changes"].as_u64().unwrap());

    let served = Served::start(&sandbox, ["open", report["session"].as_str().unwrap()]);
    let mut owner = served.owner();
    let hash = report["other_crashes"][0]["signature"]["hash"]
        .as_str()
        .unwrap()
        .into();
    owner.send(&ToRunner::MinimizeOther {
        hash,
        what_if: None,
    });
    owner.arrive();
    let shown = sandbox
        .run([
            "sessions",
            "show",
            owner.session.as_ref().unwrap(),
            "--json",
        ])
        .json();
    assert_ne!(shown["session"], report["session"]);
    assert_eq!(shown["unit"], "byte");
}
