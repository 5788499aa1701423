//! A session of its own for another crash that a search has met.

use std::fs::File;
use std::sync::Arc;

use unflip_core::Mask;
use unflip_core::session::Event;
use unflip_session::pair::PairOptions;

use super::room::Room;
use super::staging::Staging;
use super::{Hub, Rejection};

/// Blocks. The crash file is the smallest candidate of `room` that gave the crash.
pub fn branch(hub: &Hub, room: &Room, hash: &str) -> Result<Arc<Room>, Rejection> {
    let mask = room
        .session
        .peek()
        .progress
        .other_crashes
        .get(hash)
        .cloned();
    let mask = mask.ok_or(Rejection::new("this session has met no such crash"))?;
    let (staging, header) = (Staging::new()?, room.session.header());
    let stage = |role, name: &str, mask: &Mask| {
        let path = staging.place(role, name)?;
        let mut file = File::create_new(&path)?;
        room.session.pair().write_to(mask, &mut file)?;
        Ok::<_, Rejection>(path)
    };
    let seed = header
        .seed_name
        .as_ref()
        .map(|name| stage("seed", name, &Mask::default()))
        .transpose()?;
    let crash = stage("crash file", &header.crash_name, &mask)?;
    let options = PairOptions::like(room.session.pair());
    let branch = staging.submit(hub, seed, crash, options, Some(room))?;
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
