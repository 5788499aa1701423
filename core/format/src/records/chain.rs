//! Records in a row, once it is known where each starts.

use std::ops::Range;

use super::shape::{RecordSpan, Shape};

pub struct Chain<'a> {
    pub shape: Shape,
    pub steps: &'a [RecordSpan],
    /// The bytes of a record before the place that the last record leads to.
    pub lead: usize,
    pub evidence: f64,
}

impl Chain<'_> {
    pub fn record(&self, step: &RecordSpan) -> Range<usize> {
        step.at.saturating_sub(self.lead)..step.next.saturating_sub(self.lead)
    }

    pub fn range(&self) -> Range<usize> {
        self.record(&self.steps[0]).start..self.record(&self.steps[self.steps.len() - 1]).end
    }

    /// What follows the last length field of a record, up to where padding may start.
    pub fn body(&self, step: &RecordSpan) -> Range<usize> {
        let start = step
            .second
            .as_ref()
            .map_or(step.length.end, |(place, _)| place.end);
        let end = (step.next - step.padding).saturating_sub(self.lead);
        start.min(end)..end
    }
}
