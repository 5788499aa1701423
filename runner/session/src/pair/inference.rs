//! Finds a pair's structure, has it tested, and says what was found.

use std::borrow::Cow;
use std::collections::BTreeMap;

use unflip_core::changes::{Toward, Unit};
use unflip_format::structure::{Found, MOST_DEPTH, MOST_UNPACKED, Plan};

use super::referee::Referee;
use super::trials::Trials;
use super::{Pair, PairError, Part, Repair};

pub(super) struct Inference<'a> {
    pub seed: Option<&'a [u8]>,
    pub crash: &'a [u8],
    /// The pair of the members, if the files are archives.
    pub unpacked: Option<&'a Pair>,
    pub goal: (Toward, Unit),
    pub may_unpack: bool,
    pub repair: Option<&'a Repair>,
}

impl<'a> Inference<'a> {
    /// The pair, unless nothing has been found, and notices for the user.
    pub fn run(&self, referee: &mut Referee) -> Result<(Option<Pair>, Vec<String>), PairError> {
        let (mut notices, mut may_unpack) = (Vec::new(), self.may_unpack);
        loop {
            let plan = Plan::new(self.outermost(), self.goal.0, self.goal.1, may_unpack);
            if plan.is_limited() {
                notices.push(format!(
                    "Some compressed data is left as it is: it lies more than {MOST_DEPTH} deep, or unpacks to more than the limit of {} MiB.",
                    MOST_UNPACKED >> 20
                ));
            }
            if self.seed.is_some() && plan.kept.is_empty() {
                return Ok((None, notices));
            }
            let container = self.unpacked.and_then(|pair| pair.container.as_ref());
            let mut trials = Trials {
                plan,
                container,
                crash_file: self.crash,
                repair: self.repair,
                referee,
                runs: 0,
            };
            match trials.run()? {
                None if may_unpack && trials.plan.opens_streams() => {
                    may_unpack = false;
                    notices.push("Compressed data is left as it is, because the crash lies in how it is packed.".into());
                }
                pair => {
                    let pair = pair.filter(|pair| pair.structure.is_some() || self.seed.is_none());
                    notices.extend(pair.as_ref().and_then(describe));
                    return Ok((pair, notices));
                }
            }
        }
    }

    fn outermost(&self) -> Vec<Found<'a>> {
        let Some(pair) = self.unpacked else {
            return vec![Found::new(
                None,
                self.seed.map(Cow::from),
                self.crash.into(),
            )];
        };
        let member = |part: Part| {
            let seed = self.seed.map(|_| pair.seed[part.seed].into());
            Found::new(part.member, seed, pair.crash[part.crash].into())
        };
        pair.parts().into_iter().map(member).collect()
    }
}

fn describe(pair: &Pair) -> Option<String> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for (_, field) in pair.structure.as_ref()?.fields() {
        *counts.entry(field.rule.name()).or_default() += 1;
    }
    let kinds: Vec<_> = counts
        .iter()
        .map(|(name, count)| format!("{name} ({count})"))
        .collect();
    Some(format!(
        "Recomputing in each candidate: {}; --no-structure does not.",
        kinds.join(", ")
    ))
}
