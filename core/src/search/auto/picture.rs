//! Sums up a scan's belief for the views. Nothing here feeds back into a decision.

use std::ops::Range;

use super::prior::power;
use super::scan::Scan;
use crate::Mask;
use crate::changes::Units;
use crate::search::{Belief, Region};

/// How many regions the rest of the line is drawn in, besides those that misses mark out.
const EVEN_REGIONS: u32 = 8;
const MARKED_REGIONS: usize = 4;

/// The belief once nothing is in doubt.
pub(super) fn settled(units: &Units, survivors: &Mask) -> Belief {
    let needed = units.candidate(survivors);
    let count = needed.len();
    Belief {
        mean: count as f32,
        low: count,
        high: count,
        needed,
        ..Belief::default()
    }
}

pub(super) fn of(scan: &Scan, units: &Units) -> Belief {
    let known = settled(units, scan.kept());
    let (front, end) = (scan.front(), scan.line().len());
    let densities = densities(scan);
    let sparing = scan.sparing();
    let first_among = |places: &Range<u32>| sparing(places.start) - sparing(places.end);

    // Past the next needed unit, the misses say nothing and the density alone counts.
    let (mut regions, mut exposed) = (Vec::new(), 0.0);
    for places in divide(scan) {
        let count = places.end - places.start;
        let none = |(density, weight): &(f64, f64)| weight * power(1.0 - density, count);
        let later = (1.0 - sparing(places.start)) * (1.0 - densities.iter().map(none).sum::<f64>());
        let first = first_among(&places);
        exposed += first * (f64::from(end - places.end) + f64::from(count - 1) / 2.0);
        let changes = units.changes(&scan.line().units(places));
        if let (Some(start), Some(last)) = (changes.iter().next(), changes.ranges().last()) {
            regions.push(Region {
                start,
                end: last.end,
                chance: rounded(first + later),
            });
        }
    }
    regions.sort_by_key(|region| region.start);

    let left = f64::from(end - front);
    let any = first_among(&(front..end));
    let cluster = 1.0 + scan.prior.followers();
    let expected = |density: f64| ((any + density * exposed) * cluster).min(left);
    let quantile = |share: f64| {
        let mut sum = 0.0;
        let reached = densities.iter().find(|(_, weight)| {
            sum += weight;
            sum >= share
        });
        reached.map_or(0.0, |&(density, _)| expected(density))
    };
    let part = |&(density, weight): &(f64, f64)| weight * expected(density);
    let mean: f64 = densities.iter().map(part).sum();
    let (low, high) = (quantile(0.1), quantile(0.9));
    let low = (low - (low * cluster).sqrt())
        .max(f64::from(any > 0.95))
        .min(mean);
    let high = (high + (high * cluster).sqrt()).max(mean).min(left);

    // A unit may hold many changes.
    let in_doubt = units.changes(&scan.line().units(front..end)).len();
    let scale = f64::from(in_doubt) / left.max(1.0);
    let median = quantile(0.5).max(0.5) / cluster;
    let answers = median * ((left / median).max(1.0).log2() + 2.0 * cluster - 0.5);
    Belief {
        mean: rounded(f64::from(known.low) + mean * scale),
        low: known.low + (low * scale) as u32,
        high: known.low + (high * scale).ceil() as u32,
        regions,
        runs_left: (answers * (2.0 / scan.trust.rate() - 1.0)).ceil() as u32,
        ..known
    }
}

/// Each density with its chance, given the misses.
fn densities(scan: &Scan) -> Vec<(f64, f64)> {
    let beyond = |place: u32| {
        let past_the_end = place > scan.line().len();
        let parts = scan.prior.by_density(place - scan.origin());
        parts.map(move |(_, chance)| if past_the_end { 0.0 } else { chance })
    };
    let rows = scan.prior.by_density(0);
    let mut densities: Vec<_> = rows.map(|(density, _)| (density, 0.0)).collect();
    for (places, likelihood) in scan.stretches() {
        let within = beyond(places.start).zip(beyond(places.end));
        for ((_, weight), (from, to)) in densities.iter_mut().zip(within) {
            *weight += likelihood * (from - to);
        }
    }
    let total: f64 = densities.iter().map(|(_, weight)| weight).sum();
    for (_, weight) in &mut densities {
        *weight /= total.max(f64::MIN_POSITIVE);
    }
    densities
}

fn divide(scan: &Scan) -> Vec<Range<u32>> {
    let (front, end) = (scan.front(), scan.line().len());
    let marked = scan.stretches().into_iter().take(MARKED_REGIONS);
    let width = (end - front).div_ceil(EVEN_REGIONS).max(1);
    let mut edges: Vec<u32> = (front..end).step_by(width as usize).chain([end]).collect();
    edges.extend(marked.map(|(places, _)| places.end.min(end)));
    edges.sort_unstable();
    edges.dedup();
    edges.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

/// Two decimals keep the journal short.
fn rounded(value: f64) -> f32 {
    ((value.max(0.0) * 100.0).round() / 100.0) as f32
}
