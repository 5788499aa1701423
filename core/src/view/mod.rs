//! What the page draws, computed from a session's events. The HTML report draws the same.

mod bests;
mod chart;
mod map;

use std::sync::Arc;

use bests::Bests;
use chart::Chart;
pub use chart::{Marker, Point};
use map::Bins;
pub use map::{Doubt, FileMap};
use serde::Serialize;

use crate::changes::Toward;
use crate::search::{Belief, Finding, Outcome, Rate};
use crate::session::{Event, Header, Note, State, Status};
use crate::signature::{Crash, Signature};
use crate::{ChangeList, Mask, Settings, StopReason};

/// A session at one moment. Its size does not grow with the number of changes or of tries.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Overview {
    pub header: Header,
    pub name: String,
    pub status: Status,
    pub notes: Vec<Note>,
    pub notices: Vec<String>,

    /// What one change is called.
    pub unit: String,
    pub columns: u32,
    pub start_changes: u32,
    pub changes: u32,
    pub needed_changes: u32,
    /// Where blank bytes are listed among the survivors, the byte that they are blanked with.
    pub blank: Option<u8>,
    /// Rises whenever the best mask changes.
    pub revision: u32,
    /// How often the best mask has been explained. The report has the latest explanation.
    pub explanations: u32,
    /// The changes that the search believes are needed. Once it has finished, that is all of the
    /// best mask.
    pub needed: Mask,

    /// The settings of the latest search; `None` before the first.
    pub settings: Option<Settings>,
    /// What the search is doing, in words.
    pub phase: Option<String>,
    /// How many more runs this phase is expected to take.
    pub runs_left: Option<u32>,
    pub tries: u32,
    pub runs: u32,
    pub seconds: f64,
    pub stop_reason: Option<StopReason>,
    /// Whether the best mask has passed the final check.
    pub confirmed: bool,
    /// Whether the search also ran to its own end.
    pub finished: bool,
    pub failure: Option<String>,
    /// Whether another search would end in `failure` too.
    pub is_failure_final: bool,

    pub crash: Option<Crash>,
    pub hashes: Vec<String>,
    pub rate_before: Option<Rate>,
    pub rate_after: Option<Rate>,
    /// Each other crash with the size of the smallest candidate that gave it, smallest first.
    pub other_crashes: Vec<(Signature, u32)>,
    /// The signature of every crash that was seen, in experiments too.
    pub signatures: Vec<Signature>,

    pub chart: Vec<Point>,
    /// How many of the crash file's changes lie in each bin of the map.
    pub totals: Vec<u32>,
    pub map: FileMap,
}

/// A session and its past.
pub struct Timeline {
    header: Header,
    changes: Arc<ChangeList>,
    state: State,
    chart: Chart,
    bins: Bins,
    bests: Bests,
    /// Each belief of the search, with the number of tries after which it held.
    beliefs: Vec<(u32, Belief)>,
}

impl Timeline {
    pub fn new(header: Header, changes: Arc<ChangeList>) -> Self {
        Self {
            state: State::new(&header, changes.len()),
            chart: Chart::new(changes.places()),
            bins: Bins::new(&changes),
            bests: Bests::new(Mask::full(changes.len())),
            beliefs: Vec::new(),
            header,
            changes,
        }
    }

    /// Events about changes that do not exist are ignored.
    pub fn apply(&mut self, event: &Event) {
        if !event.fits(self.changes.capacity()) {
            return;
        }
        self.state.apply(event);
        match event {
            Event::Found(finding) => self.record(finding, false),
            Event::Relative { finding } => self.record(finding, true),
            // A failure can bring an earlier result back.
            Event::Failed { .. } => {
                let mask = self.state.progress.best.clone();
                if self.bests.at(u32::MAX) != mask {
                    self.record(&Finding::Accepted { mask }, false);
                }
            }
            _ => {}
        }
    }

    fn record(&mut self, finding: &Finding, is_relative: bool) {
        let (tries, best) = (self.state.progress.tries, &self.state.progress.best);
        self.chart.apply(finding, || self.changes.size(best));
        match finding {
            Finding::Accepted { mask } => self.bests.push(tries, mask.clone(), is_relative),
            Finding::Belief { belief } => self.beliefs.push((tries, belief.clone())),
            _ => {}
        }
    }

    pub fn changes(&self) -> &Arc<ChangeList> {
        &self.changes
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// The map as it stood after this many tries.
    pub fn map_at(&self, tries: u32) -> FileMap {
        let best = &self.bests.at(tries);
        let belief = latest(&self.beliefs, tries);
        let needed = belief.map(|belief| belief.needed.intersection(best));
        let regions = belief.map_or(&[][..], |belief| &belief.regions);
        self.bins.draw(best, &needed.unwrap_or_default(), regions)
    }

    pub fn overview(&self) -> Overview {
        let (state, progress) = (&self.state, &self.state.progress);
        let belief = progress.belief.as_ref().filter(|_| !progress.is_over());
        let regions = belief.map_or(&[][..], |belief| &belief.regions);
        let needed = self.needed();
        Overview {
            header: self.header.clone(),
            name: state.name.clone(),
            status: state.status,
            notes: state.notes.values().cloned().collect(),
            notices: state.notices.clone(),
            unit: self.changes.noun().into(),
            columns: self.changes.columns(),
            start_changes: self.changes.places(),
            changes: self.changes.size(&progress.best),
            needed_changes: self.changes.size(&needed),
            blank: match self.changes.toward() {
                Toward::EmptyThenFill(fill) if self.changes.outline().is_none() => Some(fill),
                _ => None,
            },
            revision: self.bests.count(),
            explanations: state.explanations,
            settings: state.settings.clone(),
            phase: progress.phase.map(|phase| phase.describe().into()),
            runs_left: belief.map(|belief| belief.runs_left),
            tries: progress.tries,
            runs: state.runs,
            seconds: state.seconds,
            stop_reason: progress.stop_reason,
            confirmed: state.confirmation.is_some(),
            finished: state.is_finished(),
            failure: state.failure.clone(),
            is_failure_final: state.failure.is_some() && state.is_failure_final,
            crash: state.crash().cloned(),
            hashes: progress.hashes.clone(),
            rate_before: state.rate_before(),
            rate_after: progress.rate_after,
            other_crashes: self.other_crashes(),
            signatures: state
                .crashes
                .values()
                .map(|it| it.signature.clone())
                .collect(),
            chart: self.chart.points(),
            totals: self.bins.totals(),
            map: self.bins.draw(
                &progress.best.without(&progress.placeholders),
                &needed,
                regions,
            ),
            needed,
        }
    }

    fn needed(&self) -> Mask {
        let progress = &self.state.progress;
        if self.state.is_finished() {
            return progress.best.without(&progress.placeholders);
        }
        let tested = progress.survivors.iter();
        let tested = tested.filter(|(_, without)| *without != Outcome::SameCrash);
        let believed = progress.belief.iter().map(|belief| &belief.needed);
        let masks = tested.map(|(changes, _)| changes).chain(believed);
        Mask::from_ranges(masks.flat_map(Mask::ranges)).intersection(&progress.best)
    }

    fn other_crashes(&self) -> Vec<(Signature, u32)> {
        let describe = |(hash, mask): (&String, &Mask)| {
            let crash = self.state.crashes.get(hash)?;
            Some((crash.signature.clone(), self.changes.size(mask)))
        };
        let others = self.state.progress.other_crashes.iter();
        let mut others: Vec<_> = others.filter_map(describe).collect();
        others.sort_by_key(|&(_, size)| size);
        others
    }
}

fn latest<T>(history: &[(u32, T)], tries: u32) -> Option<&T> {
    let known = history.partition_point(|&(since, _)| since <= tries);
    history[..known].last().map(|(_, value)| value)
}
