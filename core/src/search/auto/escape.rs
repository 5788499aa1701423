//! Looks for a smaller result than the local minimum.

use super::judge::Judge;
use super::narrow::{Start, narrow};
use super::settle::settle;
use super::survivors::without;
use crate::Mask;
use crate::search::Phase;

pub(super) async fn escape(judge: Judge<'_>, _causes: &mut Vec<Mask>) {
    judge.enter(Phase::Restarting);
    let best = judge.best();
    let all = Mask::full(judge.units.count());
    let units: Vec<u32> = best.iter().step_by(2).take(3).collect();
    let probes = units.iter().map(|&unit| without(&all, unit));
    if best.len() > 1
        && let Some(hit) = judge.first_hit(probes).await
        && let Some(hit) = narrow(judge, Start::at(hit)).await
    {
        settle(judge, hit).await;
    }
}
