//! A session of its own for another crash that a search or a what-if has met.

use std::fs::File;
use std::sync::Arc;

use unflip_core::Mask;
use unflip_core::session::Event;
use unflip_core::wire::Experiment;
use unflip_session::drive::Inputs;
use unflip_session::pair::PairOptions;

use super::room::Room;
use super::staging::Staging;
use super::{Hub, Rejection};

/// Blocks. The crash file is that of `what_if`, or else the smallest candidate that gave the crash.
pub fn branch(
    hub: &Hub,
    room: &Room,
    hash: &str,
    what_if: Option<Experiment>,
) -> Result<Arc<Room>, Rejection> {
    let (state, pair) = (room.session.state(), room.session.pair());
    let (mask, overrides, stale) = match (what_if, state.progress.other_crashes.get(hash)) {
        (
            Some(Experiment::WhatIf {
                mask,
                overrides,
                stale,
            }),
            _,
        ) if state.crashes.contains_key(hash) && mask.fits(pair.changes().capacity()) => {
            (mask, overrides, stale)
        }
        (None, Some(mask)) => (mask.clone(), Vec::new(), false),
        _ => return Err(Rejection::new("this session has met no such crash")),
    };
    let (staging, header) = (Staging::new()?, room.session.header());
    let seed = (header.seed_name.as_ref()).map(|name| staging.place("seed", name));
    let seed = seed.transpose()?;
    if let Some(path) = &seed {
        pair.write_to(&Mask::default(), &mut File::create_new(path)?)?;
    }
    let crash = staging.place("crash file", &header.crash_name)?;
    let (file, beside) = (
        File::create_new(&crash)?,
        stale.then_some(&state.progress.best),
    );
    (pair.patcher()).write_beside(&file, false, &mask, &overrides, beside)?;
    let options = PairOptions::like(room.session.pair());
    let branch = staging.submit(
        hub,
        Inputs {
            seed,
            crash,
            options,
        },
        Some(room),
    )?;
    let name = format!(
        "{} (other crash {})",
        header.crash_name,
        hash.get(..8).unwrap_or(hash)
    );
    branch
        .session
        .record([Event::Renamed { name, stamp: None }])?;
    Ok(branch)
}
