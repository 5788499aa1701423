//! Which buckets a crash of the later build belongs to.
//!
//! It must be of the same kind, in the same functions. Two bugs in one function are both, so it then
//! goes to the bucket whose source line it is on, or else to the one with the largest share of files
//! that give it. Where nothing tells them apart it belongs to each, so that none is wrongly fixed.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Mutex;

use unflip_core::signature::{Crash, Signature};
use unflip_session::drive::{CrashLine, LineMatch};
use unflip_target::util::sync::lock;

use super::bench::Tested;
use super::case::{Case, Sample};
use crate::loose_signature::LooseSignature;

pub struct Owners<'a> {
    pub cases: &'a [Case],
    program: &'a Path,
    alike: HashMap<LooseSignature, Vec<usize>>,
    /// By a later hash, the cases that it may belong to.
    claims: Mutex<HashMap<String, Vec<(usize, LineMatch)>>>,
    /// For each case, the thousandths of its files that give each later hash.
    shares: Vec<HashMap<String, usize>>,
}

impl<'a> Owners<'a> {
    pub fn new(cases: &'a [Case], program: &'a Path) -> Self {
        let mut alike = HashMap::<_, Vec<_>>::new();
        for (index, case) in cases.iter().enumerate() {
            for signature in &case.signatures {
                alike
                    .entry(LooseSignature::of(signature))
                    .or_default()
                    .push(index);
            }
        }
        Self {
            cases,
            program,
            alike,
            claims: Mutex::default(),
            shares: Vec::new(),
        }
    }

    /// Takes in what the files of each case do.
    pub fn learn(&mut self, tested: &[Vec<(&Sample, Tested)>]) {
        let shares = |files: &Vec<(&Sample, Tested)>| {
            let mut counts = HashMap::<String, usize>::new();
            for (_, tested) in files {
                if let Tested::Crashed(crash) = tested {
                    *counts.entry(crash.signature.hash.clone()).or_default() += 1;
                }
            }
            counts
                .values_mut()
                .for_each(|it| *it = (1000 * *it).div_ceil(files.len()));
            counts
        };
        self.shares = tested.iter().map(shares).collect();
        lock(&self.claims).clear();
    }

    /// Before anything has been learnt of the other cases.
    pub fn may_own(&self, index: usize, crash: &Crash) -> bool {
        self.claims(crash).iter().any(|it| it.0 == index)
    }

    pub fn of(&self, crash: &Crash) -> Vec<usize> {
        let hash = &crash.signature.hash;
        let strength = |&(index, line): &(usize, LineMatch)| {
            let share = self.shares[index].get(hash).copied().unwrap_or(0);
            (
                line,
                share,
                share > 0 && self.cases[index].hashes.contains(hash),
            )
        };
        let claims = self.claims(crash);
        let best = claims.iter().map(strength).max();
        claims
            .iter()
            .filter(|it| Some(strength(it)) == best)
            .map(|it| it.0)
            .collect()
    }

    fn claims(&self, crash: &Crash) -> Vec<(usize, LineMatch)> {
        let claim = |&index: &usize| {
            let lines = self.cases[index]
                .sessions
                .iter()
                .filter_map(|it| CrashLine::read(it));
            let line = lines.map(|it| it.compare(crash, self.program)).max();
            // A session has the line of only one of the stacks that its file alternates between.
            let line = line
                .filter(|_| self.cases[index].hashes.len() == 1)
                .unwrap_or(LineMatch::Unknown);
            (line != LineMatch::Elsewhere).then_some((index, line))
        };
        let find = || {
            let alike = self.alike.get(&LooseSignature::of(&crash.signature));
            let is_signed_again = |&index: &usize| {
                let (case, signature) = (&self.cases[index], &crash.signature);
                let is_given =
                    (self.shares.get(index)).is_some_and(|it| it.contains_key(&signature.hash));
                let may_have_been = |older: &Signature| signature.may_have_been(&older.frames);
                case.is_outdated && (is_given || case.signatures.iter().any(may_have_been))
            };
            let signed_again = (0..self.cases.len()).filter(is_signed_again);
            let indices =
                BTreeSet::from_iter(alike.into_iter().flatten().copied().chain(signed_again));
            indices.iter().filter_map(claim).collect()
        };
        lock(&self.claims)
            .entry(crash.signature.hash.clone())
            .or_insert_with(find)
            .clone()
    }
}
