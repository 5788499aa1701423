//! Time and memory as the files grow, with 1,000,000 flipped bits for every 256 MiB.
//!
//! Arguments are sizes in MiB.

#[path = "../e2e/support/mod.rs"]
mod support;

use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use support::{Running, Sandbox, compile, samples};

fn main() {
    let mut sizes: Vec<usize> = std::env::args()
        .filter_map(|word| word.parse().ok())
        .collect();
    if sizes.is_empty() {
        sizes = vec![1, 10, 100, 256];
    }
    // The kernel keeps one peak for all children, so each must be larger than the last.
    sizes.sort_unstable();
    let program = compile("spots.c");
    println!("| File | Flipped bits | Result | Runs | Seconds | Peak memory |");
    println!("|--:|--:|--:|--:|--:|--:|");
    for size in sizes {
        let (sandbox, flips) = (Sandbox::new(), size * 1_000_000 / 256);
        let spots = samples::spots(
            &sandbox.path("seed"),
            &sandbox.path("crash"),
            size << 20,
            flips,
        );
        let flags = "minimize --seed seed --crash crash -o out --json --rng-seed 1 --";
        let mut command = sandbox.command(flags.split(' '));
        command
            .arg(&program)
            .arg("@@")
            .args(spots.iter().map(usize::to_string));

        let start = Instant::now();
        let report = Running::new(&mut command).wait().exited(0).json();
        let seconds = start.elapsed().as_secs_f64();
        let peak = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss() / 1024;
        let (bits, runs) = (&report["bits"], &report["runs"]);
        println!("| {size} MiB | {flips} | {bits} bits | {runs} | {seconds:.2} | {peak} MiB |");
    }
}
