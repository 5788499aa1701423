//! The runs that a strategy waits for, and the guesses that run beside them.

use super::Ending;
use crate::Mask;

/// A run that the search wants.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// Hand this back to [`Search::tell`](crate::Search::tell).
    pub id: u32,
    /// The changes that the candidate keeps.
    pub mask: Mask,
}

#[derive(Debug)]
struct Flight {
    id: u32,
    mask: Mask,
    ending: Option<Ending>,
}

#[derive(Debug, Default)]
pub(super) struct Runs {
    jobs: u32,
    last_id: u32,
    /// The run being waited for, then guesses, likeliest first. A mask may stand more than once.
    wanted: Vec<Mask>,
    /// Requested and not yet used, oldest first.
    flights: Vec<Flight>,
}

impl Runs {
    pub fn set_jobs(&mut self, jobs: u32) {
        self.jobs = jobs;
    }

    /// How many guesses are worth making.
    pub fn spare_jobs(&self) -> usize {
        self.jobs.saturating_sub(1) as usize
    }

    pub fn want(&mut self, wanted: Vec<Mask>) {
        self.flights
            .retain(|flight| flight.ending.is_none() || wanted.contains(&flight.mask));
        self.wanted = wanted;
    }

    pub fn next_request(&mut self) -> Option<Request> {
        let running = self.flights.iter().filter(|flight| flight.ending.is_none());
        if running.count() >= self.jobs.max(1) as usize {
            return None;
        }
        let is_missing = |&(index, mask): &(usize, &Mask)| {
            let earlier = self.wanted[..index].iter().filter(|other| *other == mask);
            let flying = self.flights.iter().filter(|flight| flight.mask == *mask);
            flying.count() <= earlier.count()
        };
        let mask = self.wanted.iter().enumerate().find(is_missing)?.1.clone();
        self.last_id = self.last_id.wrapping_add(1);
        let id = self.last_id;
        self.flights.push(Flight {
            id,
            mask: mask.clone(),
            ending: None,
        });
        Some(Request { id, mask })
    }

    pub fn complete(&mut self, id: u32, ending: Ending) {
        if let Some(flight) = self.flights.iter_mut().find(|flight| flight.id == id) {
            flight.ending.get_or_insert(ending);
        }
    }

    /// Takes the oldest run of `mask` once it has ended. Taking whichever ended first would favour
    /// the quicker of a flaky target's endings.
    pub fn take(&mut self, mask: &Mask) -> Option<Ending> {
        let index = self
            .flights
            .iter()
            .position(|flight| flight.mask == *mask)?;
        self.flights[index].ending.as_ref()?;
        self.wanted.clear();
        self.flights.remove(index).ending
    }
}
