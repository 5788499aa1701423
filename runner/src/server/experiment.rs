//! An owner's what-if runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use unflip_core::changes::Override;
use unflip_core::wire::{Answer, Experiment};
use unflip_session::report::ReportError;

use super::room::Room;
use super::{Rejection, limits};

/// The flags that cancel one connection's what-ifs and sweeps. Dropping it sets both.
#[derive(Default)]
pub struct Abandonment {
    what_ifs: Arc<AtomicBool>,
    sweeps: Arc<AtomicBool>,
}

impl Abandonment {
    pub fn of(&self, experiment: &Experiment) -> Arc<AtomicBool> {
        match experiment {
            Experiment::WhatIf { .. } => self.what_ifs.clone(),
            Experiment::Sweep { .. } => self.sweeps.clone(),
        }
    }

    /// Later what-ifs are not affected.
    pub fn stop_what_ifs(&mut self) {
        std::mem::take(&mut self.what_ifs).store(true, Ordering::Relaxed);
    }

    /// Later sweeps are not affected.
    pub fn stop_sweeps(&mut self) {
        std::mem::take(&mut self.sweeps).store(true, Ordering::Relaxed);
    }
}

impl Drop for Abandonment {
    fn drop(&mut self) {
        self.stop_what_ifs();
        self.stop_sweeps();
    }
}

/// Blocks, until the runs have ended or been `abandoned`.
pub fn run(
    room: &Room,
    experiment: Experiment,
    abandoned: &Arc<AtomicBool>,
) -> Result<Answer, Rejection> {
    let (mask, overrides, swept, stale) = match experiment {
        Experiment::WhatIf {
            mask,
            overrides,
            stale,
        } => (mask, overrides, None, stale),
        Experiment::Sweep {
            mask,
            overrides,
            result_offset,
            values,
            stale,
        } => {
            let swept = (result_offset, values.unwrap_or((0, u8::MAX)));
            (mask, overrides, Some(swept), stale)
        }
    };
    let pair = room.session.pair();
    if !mask.fits(pair.changes().capacity()) {
        return Err(ReportError::ForeignMask.into());
    }
    if overrides.len() > limits::OVERRIDES {
        return Err(Rejection(format!(
            "at most {} bytes can be typed in",
            limits::OVERRIDES
        )));
    }
    let length = pair.length(&mask);
    let mut offsets = overrides
        .iter()
        .map(|edit| edit.result_offset)
        .chain(swept.map(|(offset, _)| offset));
    if let Some(offset) = offsets.find(|&offset| offset >= length) {
        return Err(Rejection(format!(
            "offset {offset} is past the end of the candidate's {length} bytes"
        )));
    }

    let variations = match swept {
        None => vec![overrides],
        Some((result_offset, (first, last))) => {
            let with = |value| {
                [
                    &overrides[..],
                    &[Override {
                        result_offset,
                        value,
                    }],
                ]
                .concat()
            };
            (first..=last).map(with).collect()
        }
    };
    let outcomes = room
        .runner()?
        .experiment(&mask, &variations, !stale, abandoned)?;
    room.session.journal().sync()?;
    Ok(Answer::Outcomes { outcomes })
}
