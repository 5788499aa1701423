//! Looks for causes of the crash that share no unit with the result.
//!
//! Invariant: each cause reported has hit by itself, and is disjoint from the best mask.

use super::narrow::{Start, narrow};
use super::oracle::Oracle;
use super::settle::settle_if_smallest;
use super::survivors::without;
use crate::Mask;
use crate::search::{Finding, Phase};

const MOST_CAUSES: usize = 2;
const MOST_CAUSES_IF_THOROUGH: usize = 6;

/// How many variants of a candidate are tried when it may miss by bad luck.
const RETRIES: usize = 3;

/// Reverts all known `causes` from the crash file. If it still crashes, it holds another.
pub(super) async fn find(oracle: Oracle<'_>, causes: &mut Vec<Mask>) {
    let most = match oracle.is_thorough() {
        true => MOST_CAUSES_IF_THOROUGH,
        false => MOST_CAUSES,
    };
    while causes.len() < most {
        oracle.enter(Phase::OtherCauses);
        let rest = causes
            .iter()
            .fold(oracle.all(), |rest, cause| rest.without(cause));
        let mut probes = vec![rest.clone()];
        if oracle.lab.behaviour().tangled || oracle.lab.is_flaky() {
            probes.extend(rest.iter().take(RETRIES).scan(rest.clone(), |fewer, unit| {
                *fewer = without(fewer, unit);
                Some(fewer.clone())
            }));
        }
        let Some(hit) = oracle.first_hit(probes.into_iter()).await else {
            return;
        };
        let smallest = oracle.best().len();
        let Some(hit) = narrow(oracle, Start::at(hit)).await else {
            return;
        };
        causes.push(settle_if_smallest(oracle, hit, smallest).await);
        report(oracle, causes);
    }
}

/// Reports those of `causes` that are independent of the result and of each other.
pub(super) fn report(oracle: Oracle, causes: &[Mask]) {
    for cause in causes {
        let mask = oracle.units.candidate(cause);
        let is_apart = |other: &Mask| other.intersection(&mask).is_empty();
        if is_apart(&oracle.lab.progress().best)
            && oracle.lab.progress().causes.iter().all(is_apart)
        {
            oracle.lab.report(Finding::Cause { mask });
        }
    }
}
