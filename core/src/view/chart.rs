//! The note's Figure 1: each try, the distance found and the size guess.

use serde::Serialize;

use crate::search::{Finding, Outcome};

/// More points than this could not be told apart on a screen.
const MAX_POINTS: usize = 320;

/// How a try is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Marker {
    Hit,
    OtherCrash,
    Miss,
}

/// One try, and what the search knew after it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Point {
    /// The try's number, counted from 1.
    pub number: u32,
    pub size: u32,
    pub verdict: Marker,
    pub best: u32,
    /// How many changes the search thinks are needed.
    pub guess: Option<f32>,
    /// The 90% credible interval of that number.
    pub interval: Option<(u32, u32)>,
}

pub(super) struct Chart {
    /// One for each try, after a first that shows the state before any try.
    points: Vec<Point>,
}

impl Chart {
    pub fn new(changes: u32) -> Self {
        let start = Point {
            number: 0,
            size: changes,
            verdict: Marker::Hit,
            best: changes,
            guess: None,
            interval: None,
        };
        Self {
            points: vec![start],
        }
    }

    /// `best` gives the size of the best mask after this finding.
    pub fn apply(&mut self, finding: &Finding, best: impl FnOnce() -> u32) {
        let last = self.points.last_mut().expect("there is always a start");
        match finding {
            Finding::Tried { size, outcome, .. } => {
                let point = Point {
                    number: last.number + 1,
                    size: *size,
                    verdict: match outcome {
                        Outcome::SameCrash => Marker::Hit,
                        Outcome::OtherCrash { .. } => Marker::OtherCrash,
                        Outcome::CleanExit { .. } | Outcome::Timeout => Marker::Miss,
                    },
                    ..*last
                };
                self.points.push(point);
            }
            Finding::Accepted { .. } => last.best = best(),
            Finding::Guess { size } => (last.guess, last.interval) = (Some(*size as f32), None),
            Finding::Belief { belief } => {
                last.guess = Some(belief.mean);
                last.interval = Some((belief.low, belief.high));
            }
            _ => {}
        }
    }

    /// The start, the latest try, and one try from each stretch between them: a hit if it has one.
    pub fn points(&self) -> Vec<Point> {
        let [start, between @ .., latest] = &self.points[..] else {
            return self.points.clone();
        };
        // With a power of two, a growing chart keeps most of the points that it has shown.
        let stride = between.len().div_ceil(MAX_POINTS).next_power_of_two();
        let chosen = between.chunks(stride).filter_map(|stretch| {
            let hit = stretch.iter().rfind(|point| point.verdict == Marker::Hit);
            hit.or(stretch.last())
        });
        let points = [start].into_iter().chain(chosen).chain([latest]);
        points.copied().collect()
    }
}
