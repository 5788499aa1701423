//! The goals for structure. Arguments name the parts to run: cases, formats, offsets, plain, large.

#[path = "../../core/format/tests/made_up/mod.rs"]
mod made_up;
#[path = "../e2e/support/mod.rs"]
mod support;

use std::process::Command;
use std::time::Instant;

use made_up::model::Dice;
use made_up::trial::{STARTS, Start, minimize, trial};
use made_up::{languages, others, tagged};
use serde_json::Value;
use support::{Running, Sandbox, compile, samples, tests_path};

/// Formats with lower numbers were looked at while the inference was written.
const UNSEEN: std::ops::Range<u64> = 1000..1200;

fn main() {
    let parts: [(&str, fn()); 5] = [
        ("cases", cases),
        ("formats", formats),
        ("offsets", offsets),
        ("plain", plain),
        ("large", large),
    ];
    let is_named = |name: &str| std::env::args().any(|word| word == name);
    let runs_all = !parts.iter().any(|(name, _)| is_named(name));
    for (_, part) in parts.iter().filter(|(name, _)| runs_all || is_named(name)) {
        part();
        println!();
    }
}

fn met(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

/// The lines that the scorer in a folder of cases prints.
fn scores(folder: &str, flags: &[&str]) -> Vec<Value> {
    let built = format!("{}/{folder}", env!("CARGO_TARGET_TMPDIR"));
    let mut command = Command::new(tests_path(folder).join("score"));
    command
        .args([env!("CARGO_BIN_EXE_unflip"), &built, "--json"])
        .args(flags);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let lines = String::from_utf8(output.stdout).unwrap();
    lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn number(row: &Value, key: &str) -> f64 {
    row[key].as_f64().unwrap()
}

fn cases() {
    println!("| Case | Size | Best | Runs | Goal |\n|---|--:|--:|--:|---|");
    for row in scores("structured", &["--", "--max-runs", "5000"]) {
        let name = row["case"].as_str().unwrap();
        let facts = std::fs::read(tests_path("structured").join(name).join("case.json")).unwrap();
        let facts: Value = serde_json::from_slice(&facts).unwrap();
        let (factor, most_runs) = match () {
            _ if facts["seed"].is_string() => (1.0, 1000.0),
            _ if facts["is_text"] == true => (1.2, 2000.0),
            _ => (2.0, 5000.0),
        };
        let [size, best, runs] = ["size", "best", "runs"].map(|key| number(&row, key));
        println!(
            "| `{name}` | {size} | {best} | {runs} | {} |",
            met(size <= factor * best && runs <= most_runs)
        );
    }
}

fn formats() {
    println!("| Formats | Start | At the goal | Median runs |\n|---|---|--:|--:|");
    let row = |name: &str, start: Start, mut results: Vec<(u32, bool)>| {
        results.sort_unstable();
        let good = results.iter().filter(|(_, is_good)| *is_good).count();
        println!(
            "| {name} | {start:?} | {good} of {} | {} |",
            results.len(),
            results[results.len() / 2].0
        );
    };
    let (drawn, others) = (Vec::from_iter(UNSEEN.map(tagged::drawn)), others::all());
    for (name, formats, files) in [("Drawn records", &drawn, 1), ("Other kinds", &others, 5)] {
        for start in STARTS {
            let each = formats
                .iter()
                .flat_map(|format| std::iter::repeat_n(format, files))
                .zip(UNSEEN.start..);
            let trials = each.map(|(format, number)| trial(format, start, number));
            row(
                name,
                start,
                trials
                    .map(|it| (it.minimized.runs, it.is_at_goal))
                    .collect(),
            );
        }
    }
    let mut results = Vec::new();
    for (format, best) in languages::all() {
        let minimized = UNSEEN
            .take(5)
            .map(|number| trial(&format, Start::NoSeed, number).minimized);
        results.extend(minimized.map(|it| {
            (
                it.runs,
                5 * it.result.len() <= 6 * best.len() && it.runs <= 2000,
            )
        }));
    }
    row("Languages", Start::NoSeed, results);
}

fn offsets() {
    let (mut runs, mut listed) = (Vec::new(), 0);
    for number in 0..10 {
        let dice = &mut Dice(number);
        let crash: Vec<u8> = (0..2_000_000).map(|_| dice.below(256) as u8).collect();
        let mut needed = [(); 3].map(|()| dice.below(crash.len()));
        needed.sort_unstable();
        let done = minimize(None, &crash, 20_000, |bytes| {
            Some(needed.iter().all(|&at| bytes.get(at) == crash.get(at)))
        });
        let holding = done
            .comparison
            .bystanders(&done.best, &done.placeholders)
            .placeholders;
        let survivors = done
            .comparison
            .survivors(&done.best, &done.best.without(&holding), 9);
        listed += usize::from(
            survivors
                .iter()
                .map(|it| it.crash_offset as usize)
                .eq(needed),
        );
        runs.push(done.runs);
    }
    runs.sort_unstable();
    let verdict = met(listed == runs.len() && runs[9] <= 300);
    println!(
        "Three bytes at fixed offsets of 2 MB: listed in {listed} of 10 files, in {} to {} runs: {verdict}",
        runs[0], runs[9]
    );
}

fn plain() {
    let [with, without] = [&[][..], &["--no-structure"]]
        .map(|flag| scores("cases", &[&["--seeds", "3", "--"], flag].concat()));
    let pairs = || with.iter().zip(&without);
    let larger = pairs()
        .filter(|(with, without)| with["bits"].as_u64() > without["bits"].as_u64())
        .count();
    let worst = pairs()
        .map(|(with, without)| number(with, "runs") / number(without, "runs"))
        .fold(0.0, f64::max);
    let [with, without] =
        [&with, &without].map(|rows| rows.iter().map(|row| number(row, "runs")).sum::<f64>());
    println!(
        "tests/cases: {larger} results are larger, with {:.3} times the runs in all and {worst:.2} at the most: {}",
        with / without,
        met(larger == 0 && with <= 1.1 * without)
    );
}

fn large() {
    let (sandbox, program) = (Sandbox::new(), compile("spots.c"));
    let spots = samples::spots(
        &sandbox.path("seed"),
        &sandbox.path("crash"),
        256 << 20,
        1_000_000,
    );
    let [with, without] = ["", " --no-structure"].map(|flag| {
        let seconds = |_| {
            let flags = format!("minimize --seed seed --crash crash -o out --rng-seed 1{flag} --");
            let mut command = sandbox.command(flags.split(' '));
            command
                .arg(&program)
                .arg("@@")
                .args(spots.iter().map(usize::to_string));
            let start = Instant::now();
            Running::new(&mut command).wait().exited(0);
            let seconds = start.elapsed().as_secs_f64();
            std::fs::remove_dir_all(sandbox.path("state")).unwrap();
            seconds
        };
        (0..3).map(seconds).fold(f64::MAX, f64::min)
    });
    let ratio = (with - without) / without;
    println!(
        "256 MiB: {with:.2} s, and {without:.2} s without structure; finding it takes {ratio:.2} times the rest: {}",
        met(ratio <= 2.0)
    );
}
