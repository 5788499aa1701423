//! Looks for causes of the crash that share no unit with the result.
//!
//! Invariant: each cause reported has hit by itself, and is disjoint from the best mask.

use super::judge::Judge;
use super::narrow::{Start, narrow};
use super::settle::settle;
use crate::Mask;
use crate::search::{Finding, Phase};

const MOST_CAUSES: usize = 2;
const MOST_CAUSES_IF_THOROUGH: usize = 5;

/// Reverts all known causes from the crash file. If it still crashes, it holds another.
/// Returns the causes, `first` among them.
pub(super) async fn find(judge: Judge<'_>, first: Mask) -> Vec<Mask> {
    let most = match judge.is_thorough() {
        true => MOST_CAUSES_IF_THOROUGH,
        false => MOST_CAUSES,
    };
    let mut rest = Mask::full(judge.units.count()).without(&first);
    let mut causes = vec![first];
    while causes.len() < most {
        judge.enter(Phase::OtherCauses);
        let Some(hit) = judge.first_hit([rest.clone()].into_iter()).await else {
            break;
        };
        let Some(hit) = narrow(judge, Start::at(hit)).await else {
            break;
        };
        let cause = settle(judge, hit).await;
        rest = rest.without(&cause);
        causes.push(cause);
        report(judge, &causes);
    }
    causes
}

/// Reports those of `causes` that are independent of the result and of each other.
pub(super) fn report(judge: Judge, causes: &[Mask]) {
    for cause in causes {
        let mask = judge.units.candidate(cause);
        let is_apart = |other: &Mask| other.intersection(&mask).is_empty();
        if is_apart(&judge.lab.progress().best) && judge.lab.progress().causes.iter().all(is_apart)
        {
            judge.lab.report(Finding::Cause { mask });
        }
    }
}
