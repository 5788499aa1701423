//! An owner's what-if runs.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use unflip_core::changes::Override;
use unflip_core::wire::{Answer, Experiment};

use super::room::Room;
use super::{Rejection, limits};
use crate::report::ExplainError;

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
            stale,
        } => (mask, overrides, Some(result_offset), stale),
    };
    let pair = room.session.pair();
    if !mask.fits(pair.changes().len()) {
        return Err(ExplainError::ForeignMask.into());
    }
    if overrides.len() > limits::OVERRIDES {
        return Err(Rejection(format!(
            "at most {} bytes can be typed in",
            limits::OVERRIDES
        )));
    }
    let length = pair.length(&mask);
    let mut offsets = overrides.iter().map(|edit| edit.result_offset).chain(swept);
    if let Some(offset) = offsets.find(|&offset| offset >= length) {
        return Err(Rejection(format!(
            "offset {offset} is past the end of the candidate's {length} bytes"
        )));
    }

    let variations = match swept {
        None => vec![overrides],
        Some(result_offset) => {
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
            (0..=u8::MAX).map(with).collect()
        }
    };
    let outcomes = room
        .runner()?
        .experiment(&mask, &variations, !stale, abandoned)?;
    room.session.journal().sync()?;
    Ok(Answer::Outcomes { outcomes })
}
