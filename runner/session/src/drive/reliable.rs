//! Reverting changes can make a flaky crash much rarer. Then a second, larger file is kept, which
//! crashes about as often as the crash file.

use std::path::PathBuf;

use unflip_core::Mask;
use unflip_core::search::{Outcome, Progress, Rate};
use unflip_core::session::Reliable;

use super::runner::Start;
use super::{DriveError, Runner};

/// A rate below this share of the crash file's has fallen.
const FALLEN: f64 = 0.7;
/// How many runs measure a rate, at least and at most.
const MEASURING_RUNS: [u32; 2] = [20, 100];
/// How many standard errors apart two rates must be to count as different.
const SIGNIFICANT: f64 = 2.5;
/// The odds at which a file is taken to be reliable, or not. A wrong yes costs more.
const ODDS_FOR: f64 = 200.0;
const ODDS_AGAINST: f64 = 20.0;
const MOST_RUNS: u32 = 5000;

pub(super) struct Measurer<'a> {
    pub runner: &'a Runner,
    pub progress: &'a Progress,
    /// Whether the user's limits allow another run.
    pub has_room: &'a dyn Fn() -> bool,
}

impl Measurer<'_> {
    /// The crash file's rate, if it had to be measured again, and the reliable file if one is due.
    pub fn measure(&self) -> Result<(Option<Rate>, Option<Reliable>), DriveError> {
        let (Some(after), Some(mut before)) = (self.progress.rate_after, self.progress.rate_before)
        else {
            return Ok((None, None));
        };
        let changes = self.runner.session.pair().changes();
        let (all, [least, most]) = (Mask::full(changes.len()), MEASURING_RUNS);
        let seems_fallen = |before| share(after) < FALLEN * share(before);
        if self.progress.best == all || !seems_fallen(before) {
            return Ok((None, None));
        }
        while (self.has_room)()
            && before.runs < most
            && (before.runs < least || seems_fallen(before))
        {
            before = before.with(self.hits(&all)?);
        }
        if !seems_fallen(before) || !is_above(before, after) {
            return Ok((Some(before), None));
        }
        let mask = self.shrink(all, share(before).min(0.99))?;
        let mut rate = Rate::default();
        while rate.runs < most && (self.has_room)() {
            rate = rate.with(self.hits(&mask)?);
        }
        if rate.runs < least || !is_above(rate, after) {
            return Ok((Some(before), None));
        }
        self.runner.confirm(&mask, &self.progress.hashes, rate)?;
        let path = self.path();
        self.runner.write(&mask, &path)?;
        let reliable = Reliable {
            changes: changes.size(&mask),
            bits: changes.bits(&mask),
            output: std::path::absolute(&path)
                .unwrap_or(path)
                .to_string_lossy()
                .into_owned(),
            mask,
            rate,
        };
        Ok((Some(before), Some(reliable)))
    }

    /// Reverts ever smaller blocks of the changes that the result does without.
    fn shrink(&self, mut kept: Mask, wanted: f64) -> Result<Mask, DriveError> {
        let last_run = self.runner.runs().saturating_add(MOST_RUNS);
        let may_go_on = || self.runner.runs() < last_run && (self.has_room)();
        let mut blocks =
            std::collections::VecDeque::from(halves(&kept.without(&self.progress.best)));
        while let Some(block) = blocks.pop_front().filter(|_| may_go_on()) {
            // Wald's sequential test of the wanted rate against one that has fallen.
            let (candidate, mut odds) = (kept.without(&block), 1.0);
            while (1.0 / ODDS_AGAINST..ODDS_FOR).contains(&odds) && may_go_on() {
                odds *= match self.hits(&candidate)? {
                    true => 1.0 / FALLEN,
                    false => (1.0 - wanted) / (1.0 - FALLEN * wanted),
                };
            }
            match odds >= ODDS_FOR {
                true => kept = candidate,
                false => blocks.extend(halves(&block)),
            }
        }
        Ok(kept)
    }

    fn hits(&self, mask: &Mask) -> Result<bool, DriveError> {
        let (_, ending) = self.runner.run_now(mask.clone(), Start::Fresh)?;
        Ok(Outcome::of(ending, &self.progress.hashes).is_hit())
    }

    /// Beside the result, unless that would replace a file which the user did not name.
    fn path(&self) -> PathBuf {
        let out = self
            .runner
            .intake
            .settings
            .out
            .as_ref()
            .filter(|it| it.is_file() && !it.is_symlink());
        let beside = out.map(|out| match out.extension() {
            Some(extension) => out
                .with_extension("reliable")
                .with_added_extension(extension),
            None => out.with_extension("reliable"),
        });
        (beside.filter(|it| it.symlink_metadata().is_err()))
            .unwrap_or_else(|| self.runner.own_file("reliable"))
    }
}

/// None for a single change.
fn halves(block: &Mask) -> Vec<Mask> {
    let middle = block
        .iter()
        .nth(block.len() as usize / 2)
        .filter(|_| block.len() > 1);
    let upper = middle.map(|middle| block.without(&Mask::full(middle)));
    upper.map_or(Vec::new(), |upper| vec![block.without(&upper), upper])
}

fn share(rate: Rate) -> f64 {
    f64::from(rate.hits) / f64::from(rate.runs.max(1))
}

/// The usual test of two proportions.
fn is_above(one: Rate, other: Rate) -> bool {
    let pooled = share(Rate {
        hits: one.hits + other.hits,
        runs: one.runs + other.runs,
    });
    let variance =
        pooled * (1.0 - pooled) * (1.0 / f64::from(one.runs) + 1.0 / f64::from(other.runs));
    share(one) - share(other) > SIGNIFICANT * variance.sqrt()
}
