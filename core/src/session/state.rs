//! The state of a session, which results from applying its journal's events in order.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Anchor, Event, Header, Note, Status};
use crate::class::Steering;
use crate::explanation::Explanation;
use crate::search::{Finding, Progress, Rate};
use crate::signature::{Crash, RulesVersion};
use crate::{Mask, Settings};

/// The final check of a search's best mask.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Confirmation {
    pub crash: Crash,
    /// Every execution of the target in this session, checks and wrong guesses included.
    pub runs: u32,
    pub seconds: f64,
    /// A shell command that gives the crash under GDB.
    pub reproduce: String,
    /// The same for another machine, with [`Self::INPUT`] for the name of the result's file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub portable: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub steering: Option<Steering>,
    /// How often the crash file gave the crash, if that was measured again beside a flaky result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub rate_before: Option<Rate>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub reliable: Option<Reliable>,
}

impl Confirmation {
    /// The placeholder for the file's name. It needs no shell quoting, so plain replacement is enough.
    pub const INPUT: &str = "%INPUT%";
}

/// Where the result crashes much less often or much later than the crash file, the smallest file
/// found that does not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Reliable {
    pub mask: Mask,
    pub changes: u32,
    #[cfg_attr(test, ts(type = "number"))]
    pub bits: u64,
    pub rate: Rate,
    /// Where it was written.
    pub output: String,
    /// Set if the result is slower, and not rarer. Then `rate` counts only quick hits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub slowdown: Option<Slowdown>,
}

/// The quickest run of the crash file and of the result, in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Slowdown {
    pub before: f64,
    pub after: f64,
}

/// A session after some of its events.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub name: String,
    pub status: Status,
    /// The version of the signature rules that gave its hashes.
    pub rules: RulesVersion,
    /// The settings of the latest search; `None` before the first.
    pub settings: Option<Settings>,
    pub progress: Progress,
    /// Every crash that was seen, by its hash.
    pub crashes: BTreeMap<String, Crash>,
    pub confirmation: Option<Confirmation>,
    /// The explanation of the best mask.
    pub explanation: Option<Explanation>,
    /// How often the best mask has been explained.
    pub explanations: u32,
    pub failure: Option<String>,
    /// Whether another search would end in `failure` too.
    pub is_failure_final: bool,
    pub notices: Vec<String>,
    pub notes: BTreeMap<u32, Note>,
    /// Deleted notes keep their ids, so this can exceed every id in `notes`.
    pub last_note_id: u32,
    /// The number of runs. It is exact when a search has ended; in between, only the runs that were judged.
    pub runs: u32,
    /// The time spent searching, up to the end of the latest search.
    pub seconds: f64,
    /// The confirmed result that the current search started from.
    earlier: Option<Box<EarlierResult>>,
    /// The index of the notice which says that the latest search did not improve on an earlier result.
    setback: Option<usize>,
}

/// A confirmed result and its findings, kept so that it can be restored if a later search fails.
#[derive(Clone, Debug, PartialEq)]
struct EarlierResult {
    settings: Option<Settings>,
    progress: Progress,
    confirmation: Confirmation,
    explanation: Option<Explanation>,
    explanations: u32,
}

impl EarlierResult {
    fn is_finished(&self) -> bool {
        self.progress.stop_reason.is_some_and(|it| it.is_finished())
    }
}

impl State {
    /// The state before any event, for a list of `count` changes.
    pub fn new(header: &Header, count: u32) -> Self {
        Self {
            name: header.crash_name.clone(),
            status: Status::default(),
            rules: header.rules,
            settings: None,
            progress: Progress::new(count),
            crashes: BTreeMap::new(),
            confirmation: None,
            explanation: None,
            explanations: 0,
            failure: None,
            is_failure_final: false,
            notices: Vec::new(),
            notes: BTreeMap::new(),
            last_note_id: 0,
            runs: 0,
            seconds: 0.0,
            earlier: None,
            setback: None,
        }
    }

    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Started { settings } => self.start(settings),
            Event::Found(finding) => {
                let ran = matches!(finding, Finding::Tried { repeat: false, .. });
                self.runs = self.runs.saturating_add(ran.into());
                if let Finding::Accepted { .. } = finding {
                    (self.explanation, self.explanations) = (None, 0);
                }
                self.progress.apply(finding);
            }
            Event::Relative { finding } => {
                self.apply(&Event::Found(finding.against(&self.progress.best)));
            }
            Event::CrashSeen { crash } => {
                self.crashes
                    .insert(crash.signature.hash.clone(), *crash.clone());
            }
            Event::Confirmed(confirmation) => self.confirm(confirmation),
            Event::Explained { explanation } => {
                self.explanation = Some(*explanation.clone());
                self.explanations = self.explanations.saturating_add(1);
            }
            Event::SignedAgain {
                rules,
                crash,
                keeps_result,
            } => {
                self.rules = *rules;
                if let Some(crash) = crash {
                    self.sign_again(crash, *keeps_result);
                }
            }
            Event::Failed {
                message,
                runs,
                seconds,
                is_final,
            } => {
                (self.runs, self.seconds) = (self.runs.max(*runs), self.seconds.max(*seconds));
                self.is_failure_final = *is_final;
                self.fail(message);
            }
            Event::Notice { message } => self.notices.push(message.clone()),
            Event::Noted { note } => {
                self.last_note_id = self.last_note_id.max(note.id);
                self.notes.insert(note.id, note.clone());
            }
            Event::NoteDeleted { id } => {
                self.notes.remove(id);
            }
            Event::Renamed { name, .. } => self.name.clone_from(name),
            Event::Marked { status, .. } => self.status = *status,
        }
    }

    fn start(&mut self, settings: &Settings) {
        if let Some(confirmation) = self.confirmation.take() {
            self.earlier = Some(Box::new(EarlierResult {
                settings: self.settings.take(),
                progress: self.progress.clone(),
                confirmation,
                explanation: self.explanation.clone(),
                explanations: self.explanations,
            }));
        }
        if let Some(index) = self.setback.take().filter(|&it| it < self.notices.len()) {
            self.notices.remove(index);
        }
        self.settings = Some(settings.clone());
        self.progress.reopen();
        self.failure = None;
    }

    /// Drops the findings that name old hashes. Notes on the crash's frames stay on those frames.
    fn sign_again(&mut self, crash: &Crash, keeps_result: bool) {
        let old = self.crash().cloned().unwrap_or_default();
        let function = |crash: &Crash, index: u32| {
            (crash.backtrace.get(index as usize)).map(|it| it.function.clone())
        };
        for note in self.notes.values_mut() {
            if let Anchor::Frame { hash, index } = &mut note.anchor
                && *hash == old.signature.hash
                && function(&old, *index) == function(crash, *index)
            {
                hash.clone_from(&crash.signature.hash);
            }
        }
        (self.crashes).insert(crash.signature.hash.clone(), crash.clone());
        self.earlier = None;
        let progress = &mut self.progress;
        progress.other_crashes.clear();
        progress.causes.clear();
        progress.survivors.clear();
        if !keeps_result {
            (progress.stop_reason, progress.phase, progress.belief) = (None, None, None);
            self.confirmation = None;
        } else if let Some(confirmation) = &mut self.confirmation {
            confirmation.crash = crash.clone();
        }
    }

    /// If a later search stops early without a smaller result, the earlier result still counts as
    /// finished.
    fn confirm(&mut self, confirmation: &Confirmation) {
        (self.runs, self.seconds) = (confirmation.runs, confirmation.seconds);
        self.confirmation = Some(confirmation.clone());
        let is_no_worse =
            |it: &EarlierResult| it.is_finished() && it.progress.best == self.progress.best;
        let earlier = self.earlier.take();
        if let Some(mut earlier) = earlier.filter(|it| is_no_worse(it) && !self.is_finished()) {
            // The file may have been written somewhere else this time.
            earlier.confirmation.reproduce = confirmation.reproduce.clone();
            let notice = "a later search was stopped with nothing smaller, so this result stands";
            self.restore(*earlier, notice.into());
        }
    }

    /// A search may fail, say because a library is missing. An earlier result is then restored,
    /// unless it
    /// was unfinished and the failed search had already improved on it.
    fn fail(&mut self, message: &str) {
        let stands =
            |it: &EarlierResult| it.is_finished() || it.progress.best == self.progress.best;
        match self.earlier.take().filter(|it| stands(it)) {
            Some(earlier) => {
                let notice = format!("a later search failed, so this result stands: {message}");
                self.restore(*earlier, notice);
            }
            None => self.failure = Some(message.to_owned()),
        }
    }

    /// Restores an earlier result, but keeps the later search's tries and the other crashes that it
    /// met.
    fn restore(&mut self, earlier: EarlierResult, notice: String) {
        let later = std::mem::replace(&mut self.progress, earlier.progress);
        self.progress.tries = later.tries;
        self.progress.disowned = later.disowned;
        let hashes = &self.progress.hashes;
        let others = later.other_crashes.into_iter();
        (self.progress.other_crashes).extend(others.filter(|(hash, _)| !hashes.contains(hash)));
        self.settings = earlier.settings;
        self.confirmation = Some(earlier.confirmation);
        (self.explanation, self.explanations) = (earlier.explanation, earlier.explanations);
        self.setback = Some(self.notices.len());
        self.notices.push(notice);
    }

    /// Whether the latest search ended with no new result. There may still be an earlier one.
    pub fn came_to_nothing(&self) -> bool {
        self.failure.is_some() || self.setback.is_some()
    }

    /// The crash being minimized: the confirmed result's, or before that the crash file's.
    pub fn crash(&self) -> Option<&Crash> {
        match &self.confirmation {
            Some(confirmation) => Some(&confirmation.crash),
            None => self.crashes.get(self.progress.hashes.first()?),
        }
    }

    /// How often the crash file gave the crash, by the best measure that there is.
    pub fn rate_before(&self) -> Option<Rate> {
        let measured = self.confirmation.as_ref().and_then(|it| it.rate_before);
        measured.or(self.progress.rate_before)
    }

    pub fn reliable(&self) -> Option<&Reliable> {
        self.confirmation.as_ref()?.reliable.as_ref()
    }

    /// Whether a search ran to its own end and its result was confirmed.
    pub fn is_finished(&self) -> bool {
        let reason = self.progress.stop_reason;
        self.confirmation.is_some() && reason.is_some_and(|reason| reason.is_finished())
    }
}
