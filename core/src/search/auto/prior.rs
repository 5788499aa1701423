//! Where the next needed unit is likely to lie, learnt from those found so far.
//!
//! The belief is a mixture of hypotheses, each a *density* (the chance that any one unit is needed)
//! and a *pull* (how strongly a needed unit makes its neighbours needed). Only `+ - * /` and square
//! roots are used, which every host rounds alike.

/// From scattered changes to whole fields.
const PULLS: [f64; 4] = [0.0, 0.45, 0.8, 0.97];
const PULL_WEIGHTS: [f64; 4] = [0.25, 0.3, 0.35, 0.1];

/// How many units after a needed one feel its pull.
pub(super) const NEIGHBOURS: usize = 12;

/// The distance, in bits, at which the pull has fallen to a half.
const REACH: f64 = 48.0;

/// The share of the belief that starts afresh after each find: a file is not alike throughout.
const FORGETTING: f64 = 0.01;

type ByPull = [f64; PULLS.len()];

#[derive(Clone)]
pub(super) struct Prior {
    rows: Vec<DensityRow>,
    /// By pull, the chance that it makes none of the first `i` neighbours needed.
    unpulled: Vec<ByPull>,
}

/// The hypotheses of one density.
#[derive(Clone)]
struct DensityRow {
    density: f64,
    initial: f64,
    weights: ByPull,
}

impl Prior {
    /// Among `count` units, few needed ones are likelier than many.
    pub fn new(count: u32) -> Self {
        let count = f64::from(count.max(1));
        let steps = std::iter::successors(Some(0.7 / count), |odds| Some(odds * 2f64.sqrt()));
        let densities = steps
            .take_while(|&odds| odds < 20.0)
            .map(|odds| odds / (1.0 + odds));
        let shares: Vec<_> = densities
            .map(|density| (density, 1.0 / (density * count).max(2.0).sqrt()))
            .collect();
        let total: f64 = shares.iter().map(|(_, share)| share).sum();
        let row = |(density, share): (f64, f64)| DensityRow {
            density,
            initial: share / total,
            weights: PULL_WEIGHTS.map(|weight| weight * share / total),
        };
        Self {
            rows: shares.into_iter().map(row).collect(),
            unpulled: vec![[1.0; PULLS.len()]],
        }
    }

    /// The chance that none of the next `count` units is needed.
    pub fn none_among(&self, count: u32) -> f64 {
        self.by_density(count).map(|(_, chance)| chance).sum()
    }

    /// Each density, with its part of [`none_among`](Self::none_among).
    pub fn by_density(&self, count: u32) -> impl Iterator<Item = (f64, f64)> {
        let unpulled = self.unpulled(count);
        self.rows.iter().map(move |row| {
            let weights = row.weights.iter().zip(unpulled);
            let weight: f64 = weights.map(|(weight, chance)| weight * chance).sum();
            (row.density, weight * power(1.0 - row.density, count))
        })
    }

    /// How many more needed units each one is expected to pull in after it.
    pub fn followers(&self) -> f64 {
        let chance = |row: &DensityRow| -> f64 {
            let pulled = row.weights.iter().zip(self.unpulled(u32::MAX));
            pulled.map(|(weight, none)| weight * (1.0 - none)).sum()
        };
        let chance: f64 = self.rows.iter().map(chance).sum();
        chance / (1.0 - chance).max(0.1)
    }

    /// Takes in that a needed unit came after `gap` unneeded ones, and counts from it. `distances`
    /// lead from it to the units that follow, in bits.
    pub fn learn(&mut self, gap: u32, distances: impl Iterator<Item = u64>) {
        let (before, after) = (self.unpulled(gap), self.unpulled(gap + 1));
        let mut total = f64::MIN_POSITIVE;
        for row in &mut self.rows {
            let unneeded = 1.0 - row.density;
            let reached = power(unneeded, gap);
            for (pull, weight) in row.weights.iter_mut().enumerate() {
                *weight *= reached * (before[pull] - after[pull] * unneeded);
                total += *weight;
            }
        }
        for row in &mut self.rows {
            for (weight, share) in row.weights.iter_mut().zip(PULL_WEIGHTS) {
                *weight = (1.0 - FORGETTING) * *weight / total + FORGETTING * row.initial * share;
            }
        }

        self.unpulled.truncate(1);
        let mut none = self.unpulled[0];
        for (distance, rank) in distances.take(NEIGHBOURS).zip(1u32..) {
            let (far, rank) = (distance as f64 / REACH, f64::from(rank));
            let nearness = 1.0 / ((1.0 + far * far.sqrt()) * rank * rank.sqrt());
            for (chance, pull) in none.iter_mut().zip(PULLS) {
                *chance *= 1.0 - pull * nearness;
            }
            self.unpulled.push(none);
        }
    }

    fn unpulled(&self, count: u32) -> ByPull {
        self.unpulled[(count as usize).min(self.unpulled.len() - 1)]
    }
}

/// `f64::powi` may round differently from host to host.
pub(super) fn power(mut base: f64, mut exponent: u32) -> f64 {
    let mut result = 1.0;
    while exponent > 0 {
        if base < 1e-100 {
            return 0.0;
        }
        if exponent & 1 == 1 {
            result *= base;
        }
        base *= base;
        exponent >>= 1;
    }
    result
}
