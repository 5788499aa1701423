//! Searches against targets that are plain functions of a mask.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::collections::VecDeque;
use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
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
