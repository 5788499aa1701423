//! Makes the runs that show whether the survivors steer the faulting address.

use std::sync::Arc;

use unflip_core::changes::{Difference, Override};
use unflip_core::class;
use unflip_core::class::Steering;
use unflip_core::class::steering::{self, MOST_BYTES, SurvivingByte};
use unflip_core::search::Progress;
use unflip_core::signature::Crash;
use unflip_target::exec::{End, ExecError};

use super::{DriveError, Runner};

pub(super) struct Steerer<'a> {
    pub runner: &'a Runner,
    pub progress: &'a Progress,
    /// The crash as the result gives it.
    pub crash: &'a Crash,
    /// Whether the user's limits allow another run.
    pub has_room: &'a dyn Fn() -> bool,
}

impl Steerer<'_> {
    /// `None` if the crash has no address, or the runs did not settle it.
    pub fn test(&self) -> Result<Option<Steering>, DriveError> {
        let is_finished = self.progress.stop_reason.is_some_and(|it| it.is_finished());
        let is_wanted = is_finished && self.runner.intake.settings.tests_steering;
        let Some(own) = class::address(self.crash).filter(|_| is_wanted) else {
            return Ok(None);
        };
        let (bytes, is_all) = self.bytes();
        // A flaky crash may have missed by chance.
        let may_be_fixed = is_all && self.progress.flaky.is_none();
        match steering::test(own, &bytes, self.has_room, |edits| self.address(edits)) {
            Ok(Some(Steering::Fixed { .. })) if !may_be_fixed => Ok(None),
            Err(DriveError::Exec(ExecError::Cancelled)) => Ok(None),
            steering => steering,
        }
    }

    /// Where the result faults with these edits, if it gives the same crash.
    fn address(&self, edits: &[Override]) -> Result<Option<u64>, DriveError> {
        let stop = Arc::clone(&self.runner.intake.stop);
        let run = self.runner.run_edited(&self.progress.best, edits, stop)?;
        let End::Crash(crash) = run.end else {
            return Ok(None);
        };
        // With --fault-address, another address is another hash.
        let hashes_address = self.runner.intake.target.engine.options().fault_address;
        let is_same = self.progress.hashes.contains(&crash.signature.hash)
            || hashes_address && crash.signature.frames == self.crash.signature.frames;
        Ok(class::address(&crash).filter(|_| is_same))
    }

    /// The result's surviving bytes, up to a limit, and whether those are all of them.
    fn bytes(&self) -> (Vec<SurvivingByte>, bool) {
        let (
            pair,
            Progress {
                best, placeholders, ..
            },
        ) = (self.runner.session.pair(), self.progress);
        let derived = pair.bystanders(best, placeholders).derived;
        // A byte has up to eight survivors.
        let survivors = pair.survivors(best, &best.without(&derived), 8 * MOST_BYTES + 1);
        let bytes_of = |survivor: &Difference| {
            let columns = survivor.column..survivor.column + (survivor.new.len() / 2) as u32;
            let cells = pair.cells(best, placeholders, columns).into_iter();
            let bytes = cells
                .zip(survivor.result_offset..)
                .filter_map(|(cell, result_offset)| {
                    let now = Override {
                        result_offset: cell.result_offset,
                        value: cell.result?,
                    };
                    Some(SurvivingByte {
                        member: cell.member,
                        result_offset,
                        now,
                        seed: cell.seed,
                    })
                });
            bytes.collect::<Vec<_>>()
        };
        let firsts = survivors.chunk_by(|one, other| one.column == other.column);
        let bytes = firsts.flat_map(|it| bytes_of(&it[0])).take(MOST_BYTES + 1);
        let mut bytes: Vec<_> = bytes.collect();
        let is_all = bytes.len() <= MOST_BYTES && survivors.len() <= 8 * MOST_BYTES;
        bytes.truncate(MOST_BYTES);
        (bytes, is_all)
    }
}
