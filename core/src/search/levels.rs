//! Hands the changes to the chosen strategy.

use super::{Lab, StopReason, Strategy, auto, cert};

pub(super) async fn minimize(lab: &Lab) -> StopReason {
    let units = lab.changes().units(&lab.progress().best);
    match lab.settings().strategy {
        Strategy::Auto => auto::minimize(lab, &units, true).await,
        Strategy::Cert => cert::minimize(lab, &units).await,
    }
}
