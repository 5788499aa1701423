//! Measures the searches on simulated targets, and prints the goals beside the figures.
//!
//!     cargo bench -p unflip-core --bench search [-- TABLE...]
//!     cargo bench -p unflip-core --bench search -- figure2

#[path = "../../tests/simulation/mod.rs"]
mod simulation;

mod ddmin;
mod figure2;

use std::time::Instant;

use simulation::families::{FAMILIES, File};
use simulation::*;
use unflip_core::{Effort, Mask, Search, Strategy};

const TABLES: [(&str, fn()); 5] = [
    ("overhead", overhead),
    ("scattered", scattered_changes),
    ("flaky", flaky_crashes),
    ("families", families),
    ("jobs", jobs),
];

fn main() {
    let wanted: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| word != "--bench")
        .collect();
    if wanted == ["figure2"] {
        return figure2::draw();
    }
    if let Some(word) = wanted
        .iter()
        .find(|word| TABLES.iter().all(|table| table.0 != *word))
    {
        eprintln!(
            "there is no table {word}; choose from {:?}",
            TABLES.map(|table| table.0)
        );
        std::process::exit(2);
    }
    for (name, print) in TABLES {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            println!("\n{name}");
            print();
        }
    }
}

fn auto(count: u32, seed: u64) -> Search {
    Search::new(spread(count), &settings(Strategy::Auto, seed))
}

/// The mean runs, and how many results were exact.
fn find_scattered(count: u32, size: u32, rate: f64, trials: u64) -> (f64, u64) {
    let mut exact = 0;
    let runs = mean((0..trials).map(|seed| {
        let needed = scattered(count, size, seed);
        let target = flaky(rate, seed, |mask| crash_if(needed.is_subset(mask)));
        let trial = drive(auto(count, seed), 1, target);
        exact += u64::from(trial.progress.best == needed);
        trial.executions()
    }));
    (runs, exact)
}

fn scattered_changes() {
    println!("      N   M  bound   goal   runs  exact");
    for (count, size) in [
        (1383, 49),
        (1383, 10),
        (2769, 10),
        (4000, 5),
        (4000, 20),
        (10_000, 1),
        (1_000_000, 20),
    ] {
        let trials = if count < 100_000 { 100 } else { 10 };
        let (runs, exact) = find_scattered(count, size, 1.0, trials);
        let (bound, goal) = (information_bound(count, size), run_budget(count, size));
        println!("{count:7} {size:3} {bound:6.1} {goal:6.1} {runs:6.1}  {exact}/{trials}");
    }
}

fn flaky_crashes() {
    const TRIALS: u64 = 500;
    let (stable, _) = find_scattered(2000, 10, 1.0, TRIALS);
    println!("(2000, 10) takes {stable:.1} runs when stable\nrate   goal   runs  exact");
    for rate in [0.9, 0.6, 0.2] {
        let (runs, exact) = find_scattered(2000, 10, rate, TRIALS);
        println!(
            "{rate:4} {:6.0} {runs:6.0}  {exact}/{TRIALS}",
            2.0 / rate * stable
        );
    }
}

fn families() {
    const TRIALS: u64 = 40;
    println!("mean runs, mean changes above the fewest, and results at the fewest of {TRIALS}");
    println!(
        "{:24} {:>18} {:>18} {:>18}",
        "", "cert", "auto", "auto, thorough"
    );
    for (name, family) in FAMILIES {
        print!("{name:24}");
        for (strategy, effort) in [
            (Strategy::Cert, Effort::Normal),
            (Strategy::Auto, Effort::Normal),
            (Strategy::Auto, Effort::Thorough),
        ] {
            let trial = |seed| {
                let target = family(File::new(seed));
                let mut settings = settings(strategy, seed);
                settings.effort = effort;
                let trial = drive(Search::new(target.changes, &settings), 1, target.run);
                (
                    trial.executions(),
                    trial.progress.best.len() - target.fewest,
                )
            };
            let (runs, excess): (Vec<_>, Vec<_>) = (0..TRIALS).map(trial).unzip();
            let at_best = excess.iter().filter(|&&excess| excess == 0).count();
            let excess = mean(excess.into_iter().map(f64::from));
            print!(" {:8.0} {excess:6.2} {at_best:2}", mean(runs));
        }
        println!();
    }
}

fn jobs() {
    println!("speed-up in rounds of equally long runs, with 2, 4 and 8 jobs");
    for (count, size) in [(1383, 49), (2000, 10), (10_000, 1)] {
        let total = |jobs| {
            mean((0..20).map(|seed| {
                let needed = scattered(count, size, seed);
                f64::from(rounds(auto(count, seed), jobs, |mask| {
                    crash_if(needed.is_subset(mask))
                }))
            }))
        };
        let alone = total(1);
        println!(
            "{count:7} {size:3} {:.2?}",
            [2, 4, 8].map(|jobs| alone / total(jobs))
        );
    }
}

/// Comes first, because the peak memory is that of the whole process.
fn overhead() {
    const COUNT: u32 = 1_000_000;
    let one_cause = [scattered(COUNT, 20, 1)];
    let two_causes = [scattered(COUNT, 20, 1), scattered(COUNT, 8, 2)];
    let shared = scattered(COUNT, 4, 3);
    let rivals = [4, 5, 6].map(|seed| scattered(COUNT, seed as u32, seed).union(&shared));
    for causes in [&one_cause[..], &two_causes, &rivals] {
        let target = |mask: &Mask| crash_if(causes.iter().any(|cause| cause.is_subset(mask)));
        let (search, start) = (auto(COUNT, 1), Instant::now());
        let runs = rounds(search, 1, target);
        let each = start.elapsed() / runs;
        println!(
            "{COUNT} changes, {} cause(s): {each:.0?} a candidate (goal 1 ms)",
            causes.len()
        );
    }
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    println!(
        "peak memory: {} (goal 100 MB)",
        peak.unwrap_or("unknown").trim()
    );
}
