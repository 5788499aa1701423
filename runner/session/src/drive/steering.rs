//! Tests by runs whether the survivors steer the faulting address.

use std::sync::Arc;

use unflip_core::changes::{Difference, Override};
use unflip_core::class;
use unflip_core::class::Steering;
use unflip_core::search::Progress;
use unflip_core::signature::Crash;
use unflip_target::exec::{End, ExecError};

use super::{DriveError, Runner};

/// A result with more bytes than this can be found to be steered, but not to be fixed.
const MOST_BYTES: usize = 32;
/// Each byte has one bit flipped of each of these lists. The second gets past a mask for alignment.
const FLIPS: [[u8; 2]; 2] = [[0x01, 0x02], [0x10, 0x20]];

pub(super) struct Steerer<'a> {
    pub runner: &'a Runner,
    pub progress: &'a Progress,
    /// As the result gives it.
    pub crash: &'a Crash,
    /// Whether the user's limits allow another run.
    pub has_room: &'a dyn Fn() -> bool,
}

/// A byte of the result that holds a survivor.
struct Byte {
    member: Option<String>,
    /// From the start of `member`.
    result_offset: u32,
    now: Override,
    seed: Option<u8>,
}

impl Steerer<'_> {
    /// `None` if the crash has no address, or the runs did not settle it.
    pub fn test(&self) -> Result<Option<Steering>, DriveError> {
        let is_finished = self.progress.stop_reason.is_some_and(|it| it.is_finished());
        let is_wanted = is_finished && self.runner.intake.settings.tests_steering;
        let Some(own) = class::address(self.crash).filter(|_| is_wanted) else {
            return Ok(None);
        };
        match self.vary(own) {
            Err(DriveError::Exec(ExecError::Cancelled)) => Ok(None),
            steering => steering,
        }
    }

    fn vary(&self, own: u64) -> Result<Option<Steering>, DriveError> {
        let (bytes, is_all) = self.bytes();
        let (mut tries, mut hits, mut moved) = (0, 0, None);
        let rounds = FLIPS
            .iter()
            .flat_map(|flips| bytes.iter().map(move |byte| (byte, flips)));
        for (byte, flips) in rounds {
            if !(self.has_room)() {
                return Ok(moved);
            }
            // The seed's value is known to lose the crash.
            let [first, second] = flips.map(|flip| byte.now.value ^ flip);
            let value = if Some(first) == byte.seed {
                second
            } else {
                first
            };
            let edit = [Override { value, ..byte.now }];
            tries += 1;
            let Some(address) = self.address(&edit)? else {
                continue;
            };
            hits += 1;
            let is_far = !class::is_near_null(address);
            if address == own || moved.is_some() && !is_far {
                continue;
            }
            // Both files must keep to their addresses, or the move may be chance.
            match (self.address(&[])?, self.address(&edit)?) {
                (Some(one), Some(other)) if (one, other) == (own, address) => {}
                (Some(_), Some(_)) => return Ok(Some(Steering::Unstable)),
                _ => return Ok(moved),
            }
            moved = Some(Steering::Moved {
                member: byte.member.clone(),
                result_offset: byte.result_offset,
                value,
                address: format!("{address:#x}"),
            });
            // Another byte may yet take a fault near null far from it.
            if is_far || !class::is_near_null(own) {
                break;
            }
        }
        // A flaky crash may have missed by chance.
        let is_settled = is_all && tries > 0 && self.progress.flaky.is_none();
        Ok(moved.or(is_settled.then_some(Steering::Fixed { tries, hits })))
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

    /// Also says whether these are all.
    fn bytes(&self) -> (Vec<Byte>, bool) {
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
                    Some(Byte {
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
