//! Hands the changes to the chosen strategy.

use super::{Lab, StopReason, cert};

pub(super) async fn minimize(lab: &Lab) -> StopReason {
    let units = lab.changes().units(&lab.progress().best);
    cert::minimize(lab, &units).await
}
