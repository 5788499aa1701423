//! Tries the shapes that the records of a stretch could have, each by a flat chain.

use super::evidence::EntropyModel;
use super::shape::{BINARY, Padding, RecordSpan, Second, Seek, Shape, in_text};
use super::tree::ListPlace;
use crate::budget::Budget;
use crate::layout::cost;
use unflip_core::number::{Encoding, Width};

/// The most bytes between two lengths that neither counts.
const MOST_EXTRA: isize = 24;
const MOST_TEXT_EXTRA: isize = 64;
const MOST_NARROW_EXTRA: isize = 10;
const MOST_GAP: usize = 8;
/// How far the first of two lengths may lie from the start.
const DOUBLE_REACH: usize = 32;
/// How many records are followed. More would change no choice.
const FOLLOWED: usize = 24;
/// How many shapes are kept for a closer look, and how many that lead to the end are kept in any case.
const SHORTLIST: usize = 6;
const WHOLE: usize = 2;

const PADDINGS: [Padding; 12] = [
    Padding::None,
    Padding::Body(2, 0),
    Padding::Body(4, 0),
    Padding::Body(2, 1),
    Padding::Body(4, 1),
    Padding::Body(4, 2),
    Padding::Body(4, 3),
    Padding::Body(8, 0),
    Padding::Body(16, 0),
    Padding::Record(8),
    Padding::Record(16),
    Padding::Record(512),
];

pub struct Prospect {
    pub shape: Shape,
    pub steps: Vec<RecordSpan>,
    /// It has paid for the shape.
    pub evidence: f64,
    /// Whether it leads to the end of the stretch.
    is_whole: bool,
}

pub struct ListSearch<'a> {
    entropy: &'a EntropyModel<'a>,
    site: &'a ListPlace,
    budget: &'a mut Budget,
    steps: Vec<RecordSpan>,
    /// The best first.
    pub shortlist: Vec<Prospect>,
}

impl<'a> ListSearch<'a> {
    pub fn new(entropy: &'a EntropyModel, site: &'a ListPlace, budget: &'a mut Budget) -> Self {
        Self {
            entropy,
            site,
            budget,
            steps: Vec::new(),
            shortlist: Vec::new(),
        }
    }

    fn starts(&self, reach: usize) -> std::ops::Range<usize> {
        self.site.range.start..self.site.range.end.min(self.site.range.start + reach)
    }

    fn fits(&self, encoding: Encoding, at: usize) -> bool {
        let value = encoding.read(&self.entropy.bytes[at..self.site.range.end]);
        value
            .is_some_and(|(value, _)| value <= (self.site.range.len() + self.site.overshoot) as u64)
    }

    fn try_shape(&mut self, shape: Shape, start: usize) {
        let (entropy, site, end) = (self.entropy, self.site, self.site.range.end);
        let (mut at, mut idle) = (start, 0);
        self.steps.clear();
        while at < end && idle < 2 && self.steps.len() < FOLLOWED && self.budget.spend(1) {
            let Some(step) = shape
                .step(entropy.bytes, at)
                .filter(|it| it.next <= end + site.overshoot)
            else {
                break;
            };
            (at, idle) = (step.next, idle + usize::from(entropy.is_idle(&step)));
            self.steps.push(step);
        }
        let is_near = at + site.slack >= end;
        if self.steps.len() < if is_near { 1 } else { 3 }
            || !self.is_plausible(&shape)
            || self.is_part_of_wider(&shape)
        {
            return;
        }
        self.budget.spend(8 * self.steps.len());
        let lengths = self
            .steps
            .iter()
            .map(|step| entropy.of_lengths(&shape, step, end, is_near && step.next == at));
        let distances = EntropyModel::distances(&shape).filter(|_| self.steps.len() > 1);
        let tags =
            distances.map(|distance| entropy.of_column(self.steps.iter(), distance).max(0.0));
        let ending = if is_near { cost(at.abs_diff(end)) } else { 6.0 };
        let evidence = lengths.chain(tags).sum::<f64>()
            - ending
            - cost(start - site.range.start)
            - shape.cost();
        self.offer(shape, evidence, is_near);
    }

    /// Any byte passes for a narrow length, so such a chain must have a tag that repeats, be short,
    /// or end just where it should. This spares weighing most of them.
    fn is_plausible(&self, shape: &Shape) -> bool {
        let bytes = self.entropy.bytes;
        let is_narrow = shape.seek == Seek::Here
            && !shape.encoding.is_text()
            && self
                .steps
                .iter()
                .all(|it| it.length.len() == 1 && it.second.is_none());
        let repeats = |byte_of: &dyn Fn(&RecordSpan) -> usize| {
            let mut seen = [false; 256];
            let all = self
                .steps
                .iter()
                .filter_map(|step| bytes.get(byte_of(step)));
            2 * all
                .filter(|&&byte| std::mem::replace(&mut seen[usize::from(byte)], true))
                .count()
                + 2
                >= self.steps.len()
        };
        !is_narrow
            || self.steps[self.steps.len() - 1].next == self.site.range.end
            || repeats(&|step| step.at.wrapping_sub(1))
            || repeats(&|step| step.length.end)
    }

    /// Whether every length has zeros beside it that a wider encoding would take in.
    fn is_part_of_wider(&self, shape: &Shape) -> bool {
        let width = self.steps[0].length.len();
        let more = if width == 2 { 2 } else { 1 };
        let are_zeros = |start: &dyn Fn(&RecordSpan) -> usize| {
            let zeros = |step: &RecordSpan| {
                self.entropy
                    .bytes
                    .get(start(step)..)
                    .is_some_and(|rest| rest.starts_with(&[0, 0][..more]))
            };
            self.steps
                .iter()
                .all(|step| step.length.len() == width && zeros(step))
        };
        let is_narrow = shape.seek == Seek::Here
            && shape.second.is_none()
            && !shape.encoding.is_text()
            && width <= 3;
        let may_be_big = width == 1 || matches!(shape.encoding, Encoding::Big(_));
        let may_be_little = width == 1 || matches!(shape.encoding, Encoding::Little(_));
        is_narrow
            && self.steps.len() > 2
            && (may_be_little && are_zeros(&|step| step.length.end)
                || may_be_big && are_zeros(&|step| step.at.wrapping_sub(more)))
    }

    /// Shapes that read the same lengths are one, for the first or the best of them.
    fn offer(&mut self, shape: Shape, evidence: f64, is_whole: bool) {
        let list = &mut self.shortlist;
        // Data that repeats has endless chains, which must not crowd out those that reach the end.
        let better = list.iter().take_while(|it| it.evidence >= evidence);
        let is_outdone = better.clone().count() >= SHORTLIST;
        if is_outdone && (!is_whole || better.filter(|it| it.is_whole).count() >= WHOLE) {
            return;
        }
        let is_same = |other: &Prospect| {
            let places = |steps: &'_ [RecordSpan]| {
                Vec::from_iter(steps.iter().map(|it| (it.length.clone(), it.next)))
            };
            other.shape == shape
                || (other.shape.encoding == shape.encoding
                    || other.shape.is_narrow() && shape.is_narrow())
                    && places(&other.steps) == places(&self.steps)
        };
        if let Some(twin) = list.iter().position(is_same) {
            if list[twin].evidence >= evidence {
                return;
            }
            list.remove(twin);
        }
        let rank = list.partition_point(|other| other.evidence >= evidence);
        list.insert(
            rank,
            Prospect {
                shape,
                steps: self.steps.clone(),
                evidence,
                is_whole,
            },
        );
        let (mut seen, mut whole) = (0, 0);
        list.retain(|it| {
            (seen, whole) = (seen + 1, whole + usize::from(it.is_whole));
            seen <= SHORTLIST || it.is_whole && whole <= WHOLE
        });
    }

    /// Records with one length.
    pub fn try_single(&mut self, is_text: bool) {
        let bytes = self.entropy.bytes;
        for at in self.starts(self.site.reach) {
            let binary = BINARY.into_iter().filter(|_| !is_text);
            for encoding in binary.chain(in_text(&bytes[..self.site.range.end], at)) {
                if self.fits(encoding, at) {
                    self.try_encoding(encoding, at);
                }
            }
            let decimal = Shape::plain(Encoding::digits(10, Width::AsNeeded));
            if at == self.site.range.start || bytes[at - 1] == b'\n' {
                for seek in [Seek::NextNumber, Seek::EndOfLine, Seek::InHeaders] {
                    (0..=4).for_each(|extra| {
                        self.try_shape(
                            Shape {
                                seek,
                                extra,
                                ..decimal
                            },
                            at,
                        )
                    });
                }
            }
            if !is_text {
                self.try_shape(
                    Shape {
                        seek: Seek::AfterKey,
                        ..Shape::plain(Encoding::Leb128)
                    },
                    at,
                );
            }
        }
    }

    fn try_encoding(&mut self, encoding: Encoding, at: usize) {
        let plain = Shape::plain(encoding);
        let width = encoding.width().unwrap_or(1) as isize;
        let is_wide = width > 1 || encoding.is_text();
        // Narrow lengths fit anywhere, so each further choice would only breed chance matches.
        let (most, paddings) = match (encoding.is_text(), is_wide) {
            (true, _) => (MOST_TEXT_EXTRA, &PADDINGS[..3]),
            (_, true) => (MOST_EXTRA, &PADDINGS[..]),
            _ if at - self.site.range.start > DOUBLE_REACH + 8 => return,
            _ => (MOST_NARROW_EXTRA, &PADDINGS[..1]),
        };
        for extra in -width..=most {
            paddings.iter().for_each(|&padding| {
                self.try_shape(
                    Shape {
                        extra,
                        padding,
                        ..plain
                    },
                    at,
                )
            });
        }
        if is_wide {
            // The size of the whole, somewhere in its header.
            let extra = -((at - self.site.range.start) as isize) - width;
            self.try_shape(Shape { extra, ..plain }, at);
        }
        if !encoding.is_text() && encoding.width().is_some() {
            for (unit, extra) in [2, 4]
                .into_iter()
                .flat_map(|unit| (-width..=8).map(move |it| (unit, it)))
            {
                self.try_shape(
                    Shape {
                        unit,
                        extra,
                        ..plain
                    },
                    at,
                );
            }
        }
    }

    /// Records with two lengths, at least one of them wider than a byte.
    pub fn try_double(&mut self) {
        let usual = &BINARY[..6];
        let gaps = (0..=MOST_GAP).flat_map(|gap| [(gap, true), (gap, false)]);
        for (at, &first) in self
            .starts(DOUBLE_REACH)
            .flat_map(|at| usual.iter().map(move |it| (at, it)))
        {
            if !self.fits(first, at) {
                continue;
            }
            for (gap, follows_body) in gaps.clone() {
                for &encoding in usual
                    .iter()
                    .filter(|it| it.width().max(first.width()) > Some(1))
                {
                    let shape = Shape {
                        second: Some(Second {
                            encoding,
                            gap,
                            follows_body,
                        }),
                        ..Shape::plain(first)
                    };
                    if shape
                        .step(&self.entropy.bytes[..self.site.range.end], at)
                        .is_some()
                    {
                        (0..=16).for_each(|extra| self.try_shape(Shape { extra, ..shape }, at));
                    }
                }
            }
        }
    }
}
