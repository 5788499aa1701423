//! What is known of whether a program's runs disturb one another, as over a fixed port or a lock
//! file, and so which endings are worth a second run alone.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use super::gate::Gate;
use super::{End, Mode, Run};

/// A target may print something new for every candidate, so only this many such exits are checked.
const NEW_EXITS_CHECKED: u32 = 8;
const MOST_SYMPTOMS: usize = 4096;

/// All the runs of one program, whatever their options.
#[derive(Default)]
pub struct Crowd {
    pub(super) gate: Gate,
    pub(super) observed: Mutex<Observations>,
}

#[derive(Default)]
pub(super) struct Observations {
    seen_alone: HashSet<Symptom>,
    pub(super) new_exits_checked: u32,
    /// By exit status, how many runs that overlapped with others have had a known symptom.
    exits: HashMap<i32, u32>,
    /// The endings that a candidate has been seen both to give and not to give, alone.
    pub(super) by_chance: HashSet<EndingKey>,
    /// How often each ending came in overlapping runs of a candidate that never gave it alone.
    pub(super) evidence: HashMap<EndingKey, u32>,
}

/// How a run ended, in a form that can be looked up.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum EndingKey {
    Crash(String),
    Exit(i32),
    Timeout,
}

/// An ending, and for an exit the letters of the last line printed, since a port that is taken and
/// a file that is rejected may have one status.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Symptom(pub EndingKey, String);

impl Symptom {
    pub(super) fn of(run: &Run) -> Self {
        let line = run
            .output
            .trim_end()
            .rsplit('\n')
            .next()
            .unwrap_or_default();
        // A path is that of one worker's scratch folder.
        let words = line.split(' ').filter(|word| !word.contains('/'));
        let letters = words.flat_map(str::chars).filter(|it| it.is_alphabetic());
        match run.end {
            End::Exit(_) => Self(ending_key(run), letters.take(80).collect()),
            _ => Self(ending_key(run), String::new()),
        }
    }
}

pub(super) fn ending_key(run: &Run) -> EndingKey {
    match &run.end {
        End::Crash(crash) => EndingKey::Crash(crash.signature.hash.clone()),
        End::Exit(code) => EndingKey::Exit(*code),
        End::Timeout => EndingKey::Timeout,
    }
}

impl Observations {
    pub(super) fn note_alone(&mut self, symptom: Symptom) {
        if self.seen_alone.len() < MOST_SYMPTOMS || !matches!(symptom.0, EndingKey::Exit(_)) {
            self.seen_alone.insert(symptom);
        }
    }

    pub(super) fn is_new(&self, symptom: &Symptom) -> bool {
        let is_exit = matches!(symptom.0, EndingKey::Exit(_));
        !self.seen_alone.contains(symptom)
            && (!is_exit || self.new_exits_checked < NEW_EXITS_CHECKED)
    }

    /// A disturbed run may look just like a rejected file, so exits are also checked ever more rarely.
    /// In a search most candidates exit, and with status 0.
    pub(super) fn is_due_anyway(&mut self, ending: &EndingKey, mode: Mode) -> bool {
        let is_search = mode == Mode::Search;
        match *ending {
            EndingKey::Exit(code)
                if !self.by_chance.contains(ending) && (code != 0 || !is_search) =>
            {
                let count = self.exits.entry(code).or_default();
                *count = count.saturating_add(1);
                let is_suspected = self.evidence.contains_key(ending);
                is_suspected || count.is_power_of_two() && (!is_search || count.ilog2() % 2 == 1)
            }
            _ => false,
        }
    }
}

impl Crowd {
    /// Whether runs have proved to disturb one another, so that they now go one at a time.
    pub fn is_disturbed(&self) -> bool {
        self.gate.is_narrow()
    }
}
