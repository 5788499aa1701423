//! Writes long masks by their difference from the best one.
//!
//! A search accepts a mask or two for each survivor, and each names all the survivors so far.

use unflip_core::Mask;
use unflip_core::search::Finding;
use unflip_core::session::Event;

/// A mask with no more ranges than this is written whole.
const SHORT: usize = 32;
/// The fixed part of a journal line takes about as much room as this many ranges of a mask.
const LINE: usize = 8;

#[derive(Clone, Copy, Default)]
pub(super) struct Shorthand {
    /// The room taken by the best masks since the last whole one, in ranges.
    since_whole: usize,
}

impl Shorthand {
    /// Takes note of a line of the journal.
    pub fn note(&mut self, event: &Event) {
        match event {
            Event::Found(Finding::Accepted { .. }) => self.since_whole = 0,
            Event::Relative {
                finding: Finding::Accepted { mask },
            } => self.since_whole += LINE + mask.ranges().count(),
            _ => {}
        }
    }

    /// The lines for `events`, which follow a state with this `best` mask.
    ///
    /// The best mask is written whole again whenever that no more than doubles the room taken, and
    /// before anything is said about it. So a reader that skips relative lines has the same result.
    pub fn lines<'a>(&mut self, events: &'a [Event], mut best: &'a Mask) -> Vec<Event> {
        let mut lines = Vec::new();
        for event in events {
            if self.since_whole > 0 && is_about_best(event) {
                self.since_whole = 0;
                lines.push(Event::Found(Finding::Accepted { mask: best.clone() }));
            }
            let line = self.shorten(event, best).unwrap_or_else(|| event.clone());
            self.note(&line);
            lines.push(line);
            if let Event::Found(Finding::Accepted { mask }) = event {
                best = mask;
            }
        }
        lines
    }

    fn shorten(&self, event: &Event, best: &Mask) -> Option<Event> {
        let Event::Found(finding) = event else {
            return None;
        };
        let (whole, owed) = match finding {
            Finding::Accepted { mask } => (mask, self.since_whole),
            Finding::OtherCrash { mask, .. } => (mask, 0),
            _ => return None,
        };
        let ranges = whole.ranges().count();
        let pays =
            ranges > SHORT && owed + whole.symmetric_difference(best).ranges().count() < ranges;
        pays.then(|| Event::Relative {
            finding: finding.against(best),
        })
    }
}

fn is_about_best(event: &Event) -> bool {
    use Finding::{Cause, FinalRate, Placeholders, Stopped, Survivor};
    matches!(
        event,
        Event::Found(
            Survivor { .. }
                | Placeholders { .. }
                | Cause { .. }
                | FinalRate { .. }
                | Stopped { .. }
        )
    )
}
