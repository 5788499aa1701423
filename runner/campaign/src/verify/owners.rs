//! Which bugs a crash of the later build belongs to. The [`Matcher`] decides.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;

use unflip_bug::{KnownCrash, Matcher};
use unflip_core::signature::Crash;
use unflip_target::exec::{Engine, Traits};
use unflip_target::util::sync::lock;

use super::bench::Tested;
use super::case::{Case, CrashSample};
use crate::record::Stack;

pub struct Owners<'a> {
    pub cases: &'a [Case],
    matcher: Matcher,
    program: &'a Path,
    checkers: Option<Vec<String>>,
    /// By later hash, since each takes reading a source file.
    stacks: Mutex<HashMap<String, Stack>>,
    /// By case and later hash, since each may take reading the program.
    elsewhere: Mutex<HashMap<(usize, String), bool>>,
}

impl<'a> Owners<'a> {
    pub fn new(cases: &'a [Case], engine: &'a Engine) -> Self {
        let known = |case: &Case| KnownCrash {
            bug: case.bug.clone(),
            crashes: case.stacks.iter().map(Stack::sighting).collect(),
        };
        Self {
            cases,
            matcher: Matcher::new(cases.iter().map(known).collect()),
            program: engine.program(),
            checkers: Traits::of(engine.options()).checkers(),
            stacks: Mutex::default(),
            elsewhere: Mutex::default(),
        }
    }

    /// Takes in what the files of each case do.
    pub fn learn(&mut self, tested: &[Vec<(&CrashSample, Tested)>]) {
        for (index, files) in tested.iter().enumerate() {
            let hashes = files.iter().map(|(_, tested)| match tested {
                Tested::Crashed(crash) => Some(&*crash.signature.hash),
                _ => None,
            });
            self.matcher.learn(index, &Vec::from_iter(hashes));
        }
    }

    /// For a crash of the case's own files, before anything has been learnt.
    pub fn may_own(&self, index: usize, crash: &Crash) -> bool {
        let later = self.stack(crash);
        (self.matcher).may_keep(index, &later.sighting(), &|it| {
            self.is_elsewhere(it, &later)
        })
    }

    /// For a crash of the case's own files.
    pub fn owns(&self, index: usize, crash: &Crash) -> bool {
        let later = self.stack(crash);
        (self.matcher).keeps(index, &later.sighting(), &|it| {
            self.is_elsewhere(it, &later)
        })
    }

    /// The cases of the bugs that a crash of any other file belongs to.
    pub fn of(&self, crash: &Crash) -> Vec<usize> {
        let later = self.stack(crash);
        (self.matcher).owners(&later.sighting(), &|it| self.is_elsewhere(it, &later))
    }

    fn stack(&self, crash: &Crash) -> Stack {
        let new = || Stack::of(crash).in_build(self.program, self.checkers.as_deref());
        lock(&self.stacks)
            .entry(crash.signature.hash.clone())
            .or_insert_with(new)
            .clone()
    }

    fn is_elsewhere(&self, index: usize, later: &Stack) -> bool {
        let compare = || later.is_elsewhere(&self.cases[index].stacks, self.program);
        *lock(&self.elsewhere)
            .entry((index, later.signature.hash.clone()))
            .or_insert_with(compare)
    }
}
