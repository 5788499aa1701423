//! Taking away, before a search with no seed, what the target never reads.

use std::fs::File;
use std::time::Duration;

use unflip_core::search::{Finding, unread};
use unflip_core::session::Event;
use unflip_core::{Ending, Mask, Settings, Strategy};
use unflip_target::exec::{Cancel, ExecError, Worker};

use super::runner::StartMode;
use super::{DriveError, Runner};

/// Programs read in blocks of 4 KiB or more, so in a smaller file there is little to find.
const LEAST_SIZE: u32 = 16 << 10;
/// The time allowed for the run whose reads are watched. Stopping at every system call can make it far
/// slower than usual, and a run that is cut short shows only some of its reads.
const TIME: Duration = Duration::from_secs(2);

impl Runner {
    /// Cuts the end that a new session's target does not reach, and blanks what it skips.
    pub(super) fn drop_unread(&self, settings: &Settings) -> Result<(), DriveError> {
        let (pair, changes) = (self.session.pair(), self.session.pair().changes());
        let is_plain = matches!(&pair.parts()[..], [whole] if whole.member.is_none());
        let is_new = self.session.peek().settings.is_none();
        let is_free = settings.strategy == Strategy::Auto && settings.max_runs.is_none();
        if changes.has_seed() || changes.columns() < LEAST_SIZE || !(is_plain && is_new && is_free)
        {
            return Ok(());
        }
        let (all, read) = (Mask::full(changes.len()), self.offsets_read()?);
        let start = match self.intake.target.engine.is_gdb_cold() {
            true => StartMode::Comparing,
            false => StartMode::Fresh,
        };
        for mask in unread::candidates(changes, &read) {
            let ending = |mask: &Mask| Ok::<_, DriveError>(self.run_now(mask.clone(), start)?.1);
            let crash = ending(&all)?;
            if matches!(crash, Ending::Crash { .. }) && ending(&mask)? == crash {
                return Ok(self
                    .session
                    .record([Event::Found(Finding::Accepted { mask })])?);
            }
        }
        Ok(())
    }

    /// The offsets that the target reads. It is empty where reads cannot be seen.
    fn offsets_read(&self) -> Result<Mask, DriveError> {
        let (pair, cancel) = (self.session.pair(), Cancel::on([&self.intake.stop]));
        let mut worker = Worker::new(&self.intake.target.engine, &self.input_name)?;
        let mut write =
            |mut file: &File, _| pair.write_to(&Mask::full(pair.changes().len()), &mut file);
        let read = match worker.offsets_read(&mut write, TIME, &cancel) {
            Err(ExecError::Cancelled) => return Err(DriveError::StoppedEarly),
            read => read?.inspect(|_| self.count_run()),
        };
        let within = |offset: u64| offset.min(pair.changes().columns().into()) as u32;
        Ok(Mask::from_ranges(
            read.into_iter()
                .flatten()
                .map(|it| within(it.start)..within(it.end)),
        ))
    }
}
