//! How much 100 viewers on loopback slow a search, and what they cost the runner in memory.

#[path = "../e2e/support/mod.rs"]
mod support;

use std::io::Read;

use support::{Case, Sandbox, Served, memory_kib};
use unflip_core::session::Event;
use unflip_core::wire::ToRunner;

const VIEWERS: usize = 100;
const TRIALS: usize = 7;

/// The search's seconds and the runner's peak memory in MiB.
fn search(case: &Case, viewers: usize) -> (f64, f64) {
    let sandbox = Sandbox::new();
    let flags = ["--strategy", "cert", "--rng-seed", "1", "--jobs", "1"];
    let served = Served::start(&sandbox, case.arguments("open", &flags));
    let mut owner = served.owner();
    // So that the time in which the viewers gather is not counted.
    owner.send(&ToRunner::Pause);
    let token = owner.make_link().1;
    let audience: Vec<_> = (0..viewers)
        .map(|number| {
            let mut viewer = served.visitor(&token, &format!("Viewer {number}"));
            // Real viewers decode on machines of their own, so these only take the bytes.
            std::thread::spawn(move || viewer.socket.get_mut().read_to_end(&mut Vec::new()))
        })
        .collect();

    owner.send(&ToRunner::ContinueOnRunner);
    owner.send(&ToRunner::Resume);
    let Event::Confirmed(result) = owner.expect_event(|event| matches!(event, Event::Confirmed(_)))
    else {
        unreachable!();
    };
    let peak = memory_kib(served.process.id(), "VmHWM") as f64 / 1024.0;
    served.process.interrupt().exited(0);
    for viewer in audience {
        assert!(
            viewer.join().unwrap().unwrap() > 100_000,
            "a viewer missed the search"
        );
    }
    (result.seconds, peak)
}

fn main() {
    let case = Case::named("figure1");
    let trials: Vec<_> = (0..TRIALS)
        .map(|_| [0, VIEWERS].map(|viewers| search(&case, viewers)))
        .collect();
    let median = |column: usize| {
        let mut rows: Vec<_> = trials.iter().map(|trial| trial[column]).collect();
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        rows[TRIALS / 2]
    };
    let (alone, watched) = (median(0), median(1));
    println!("no guests:   {:.2} s, {:.0} MiB", alone.0, alone.1);
    println!(
        "{VIEWERS} viewers: {:.2} s, {:.0} MiB",
        watched.0, watched.1
    );
    println!(
        "slowed by {:.0}% (goal: under 20%, in under 200 MB)",
        (watched.0 / alone.0 - 1.0) * 100.0
    );
}
