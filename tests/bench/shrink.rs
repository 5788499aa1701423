//! `--toward empty` beside afl-tmin: the size of each result, and the runs that it took.
//!
//! afl-tmin gets an instrumented build, and takes any crash for the same one, so its result is
//! checked with `unflip hash`. Name targets as arguments to run only those.

#[path = "../e2e/support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};

use support::samples::{self, Noise};
use support::{Case, Running, Sandbox, compile_with, tests_path};

const CASES: [&str; 4] = ["length-text", "expat-columns", "typical", "zlib-long-line"];
const RNG_SEEDS: u32 = 5;

struct Subject {
    name: &'static str,
    source: PathBuf,
    compile: Vec<String>,
    crash: Vec<u8>,
}

fn subjects() -> Vec<Subject> {
    let noise = &mut Noise(1);
    let planted = [
        ("chunks", samples::chunks(noise, 100, 255)),
        ("rows", samples::rows(noise, 200)),
        ("nesting", samples::nesting(noise)),
    ];
    let planted = planted.map(|(name, crash)| Subject {
        name,
        source: tests_path(format!("targets/{name}.c")),
        compile: ["gcc", "-g", "-O0", "-o", "{out}", "{src}"]
            .map(String::from)
            .into(),
        crash,
    });
    let cases = CASES.map(|name| {
        let case = Case::named(name);
        Subject {
            name,
            source: tests_path(format!("cases/{name}/target.c")),
            compile: serde_json::from_value(case.facts["compile"].clone()).unwrap(),
            crash: fs::read(case.crash).unwrap(),
        }
    });
    planted.into_iter().chain(cases).collect()
}

/// The size of the result and the number of runs.
fn unflip(sandbox: &Sandbox, program: &Path, rng_seed: u32) -> (usize, u64) {
    let flags = format!(
        "minimize --crash crash --toward empty -o ours --json --jobs 1 --rng-seed {rng_seed} --"
    );
    let mut command = sandbox.command(flags.split(' '));
    let report = Running::new(command.arg(program).arg("@@"))
        .wait()
        .exited(0)
        .json();
    (sandbox.read("ours").len(), report["runs"].as_u64().unwrap())
}

fn afl_tmin(sandbox: &Sandbox, program: &Path) -> (usize, u64) {
    let mut command = sandbox.program("afl-tmin");
    command
        .args(["-i", "crash", "-o", "theirs", "--"])
        .arg(program)
        .arg("@@");
    let run = Running::new(&mut command).wait().exited(0);
    let log = run.stdout + &run.stderr;
    let line = log
        .lines()
        .find(|line| line.contains("Number of execs done"))
        .unwrap();
    // The count follows a colour code, which ends in an m.
    let runs = line.rsplit(['m', ' ']).next().unwrap().parse().unwrap();
    (sandbox.read("theirs").len(), runs)
}

fn hash(sandbox: &Sandbox, file: &str, program: &Path) -> Option<String> {
    let mut command = sandbox.command(["hash", file, "--"]);
    let printed = Running::new(command.arg(program).arg("@@")).wait().stdout;
    printed.split_whitespace().next().map(String::from)
}

fn main() {
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    println!("unflip: the worst of {RNG_SEEDS} values of --rng-seed\n");
    println!("| Target | Bytes | unflip: bytes | runs | afl-tmin: bytes | runs | same crash |");
    println!("|---|--:|--:|--:|--:|--:|---|");
    for Subject {
        name,
        source,
        mut compile,
        crash,
    } in subjects()
    {
        if !wanted.is_empty() && !wanted.iter().any(|wanted| wanted == name) {
            continue;
        }
        let sandbox = Sandbox::new();
        sandbox.write("crash", &crash);
        let plain = compile_with(&source, &compile);
        compile[0] = "afl-clang-fast".into();
        let instrumented = compile_with(&source, &compile);

        let ours = (0..RNG_SEEDS).map(|rng_seed| unflip(&sandbox, &plain, rng_seed));
        let (size, runs) = ours.fold((0, 0), |worst, next| {
            (worst.0.max(next.0), worst.1.max(next.1))
        });
        let (their_size, their_runs) = afl_tmin(&sandbox, &instrumented);
        let is_same = hash(&sandbox, "theirs", &plain) == hash(&sandbox, "crash", &plain);
        let (length, same) = (crash.len(), if is_same { "yes" } else { "no" });
        println!("| {name} | {length} | {size} | {runs} | {their_size} | {their_runs} | {same} |");
    }
}
