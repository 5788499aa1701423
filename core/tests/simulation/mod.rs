//! Searches against targets that are plain functions of a mask.

#![allow(dead_code, reason = "each test binary uses a part")]

pub mod families;

use std::collections::VecDeque;
use std::sync::Arc;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use unflip_core::search::{Finding, Progress};
use unflip_core::{ChangeList, Ending, Mask, Search, Settings, Strategy};

pub const CLEAN: Ending = Ending::Exit { code: 0 };

pub fn crash(hash: &str) -> Ending {
    Ending::Crash { hash: hash.into() }
}

pub fn crash_if(condition: bool) -> Ending {
    if condition { crash("planted") } else { CLEAN }
}

/// `count` flipped bits, one in every fourth byte.
pub fn spread(count: u32) -> Arc<ChangeList> {
    let crash = [1, 0, 0, 0].repeat(count as usize);
    Arc::new(ChangeList::bitwise(&vec![0; crash.len()], &crash).unwrap())
}

/// `needed` of `count` changes, chosen at random.
pub fn scattered(count: u32, needed: u32, seed: u64) -> Mask {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let chosen = rand::seq::index::sample(&mut rng, count as usize, needed as usize);
    chosen.into_iter().map(|change| change as u32).collect()
}

pub fn settings(strategy: Strategy, rng_seed: u64) -> Settings {
    let mut settings = Settings::default();
    settings.strategy = strategy;
    settings.rng_seed = rng_seed;
    settings
}

pub struct Trial {
    pub progress: Progress,
    pub findings: Vec<Finding>,
    /// Every mask that was run, in the order of asking.
    pub runs: Vec<Mask>,
}

/// Drives `search` to its end. With several jobs, the newest run ends first on every other turn.
pub fn drive(mut search: Search, jobs: u32, mut target: impl FnMut(&Mask) -> Ending) -> Trial {
    let mut progress = Progress {
        best: search.best(),
        ..Progress::default()
    };
    let (mut runs, mut flying) = (Vec::new(), VecDeque::new());
    for turn in 0.. {
        while let Some(request) = search.ask(jobs) {
            runs.push(request.mask.clone());
            flying.push_back(request);
        }
        assert!(flying.len() <= jobs as usize);
        let next = if turn % 2 == 0 {
            flying.pop_front()
        } else {
            flying.pop_back()
        };
        let Some(request) = next else { break };
        search.tell(request.id, target(&request.mask));
    }
    assert!(search.is_over());
    let findings = search.take_findings();
    findings.iter().for_each(|finding| progress.apply(finding));
    Trial {
        progress,
        findings,
        runs,
    }
}

/// Makes `target` give its crash on only `rate` of the runs.
pub fn flaky(
    rate: f64,
    seed: u64,
    mut target: impl FnMut(&Mask) -> Ending,
) -> impl FnMut(&Mask) -> Ending {
    let mut rng = ChaCha8Rng::seed_from_u64(!seed);
    move |mask| match rng.random_bool(rate) {
        true => target(mask),
        false => CLEAN,
    }
}

/// How many rounds `search` takes when up to `jobs` runs start together and last equally long.
pub fn rounds(mut search: Search, jobs: u32, mut target: impl FnMut(&Mask) -> Ending) -> u32 {
    let mut rounds = 0;
    while !search.is_over() {
        let requests: Vec<_> = std::iter::from_fn(|| search.ask(jobs)).collect();
        rounds += u32::from(!requests.is_empty());
        for request in requests {
            search.tell(request.id, target(&request.mask));
        }
    }
    rounds
}

/// The fewest yes-or-no answers that can tell which `needed` of `count` changes are needed.
pub fn information_bound(count: u32, needed: u32) -> f64 {
    let ratio = |index| f64::from(count - index) / f64::from(index + 1);
    (0..needed).map(|index| ratio(index).log2()).sum()
}

/// The goal for scattered changes.
pub fn run_budget(count: u32, needed: u32) -> f64 {
    1.15 * information_bound(count, needed) + f64::from(needed) + 15.0
}

impl Trial {
    /// Every execution, with the one by which the runner confirms the result.
    pub fn executions(&self) -> f64 {
        self.runs.len() as f64 + 1.0
    }
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = Vec::from_iter(values);
    values.iter().sum::<f64>() / values.len() as f64
}

/// Drives a search that goes on from `progress`, and adds its findings to that.
pub fn resume(
    changes: Arc<ChangeList>,
    settings: &Settings,
    mut progress: Progress,
    target: impl FnMut(&Mask) -> Ending,
) -> Trial {
    let trial = drive(
        Search::resume(changes, settings, progress.clone()),
        1,
        target,
    );
    progress.reopen();
    trial
        .findings
        .iter()
        .for_each(|finding| progress.apply(finding));
    Trial { progress, ..trial }
}
