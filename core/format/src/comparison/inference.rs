//! Finds the structure of two files, has it tested, and says what was found.

use std::borrow::Cow;
use std::collections::BTreeMap;

use unflip_core::changes::{Toward, Unit};

use super::trials::{self, CrashCheck, RunError, TrialInput};
use super::{CompareOptions, Comparison, Part};
use crate::packed::has_gzip_labels;
use crate::structure::{MOST_DEPTH, MOST_UNPACKED, Proposal, SurveyedPart};

const STAYS_PACKED: &str = "Compressed data is left as it is, because the file that unflip \
    rebuilt from its contents did not give the same crash.";

/// When guesses are tested. A file whose gzip labels are blanked is another file, and is compared
/// anew, so testing the first would be in vain.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum GuessTesting {
    Always,
    UnlessLabelled,
    /// There were such labels, so the comparison has the strong guesses, untested.
    PutOff,
}

pub(super) struct Inference<'a> {
    pub seed: Option<&'a [u8]>,
    pub crash: &'a [u8],
    /// The comparison of the members, if the files are archives.
    pub unpacked: Option<&'a Comparison>,
    pub goal: (Toward, Unit),
    pub options: CompareOptions,
}

impl<'a> Inference<'a> {
    /// The comparison, unless nothing has been found, and notices for the user.
    pub fn run(
        &self,
        target: &mut dyn CrashCheck,
        testing: &mut GuessTesting,
    ) -> Result<(Option<Comparison>, Vec<String>), RunError> {
        let (mut notices, mut may_unpack) = (Vec::new(), self.options.may_unpack);
        loop {
            let proposal = Proposal::new(self.outermost(), self.goal, may_unpack);
            // A stream that is opened can go only whole, while plain bytes can go one by one.
            if self.seed.is_none()
                && let Some(blanked) = proposal.with_streams_blanked()
                && target.crash_file_crashes()?
                && target.gives_crash(&blanked, 1)?
            {
                may_unpack = false;
                continue;
            }
            if proposal.is_limited() {
                notices.push(format!(
                    "Some compressed data is left as it is: it lies more than {MOST_DEPTH} deep, or unpacks to more than the limit of {} MiB.",
                    MOST_UNPACKED >> 20
                ));
            }
            if self.seed.is_some() && proposal.guesses().is_empty() {
                return Ok((None, notices));
            }
            let input = TrialInput {
                proposal: &proposal,
                members: self.unpacked.and_then(|it| it.members.as_ref()),
                crash_file: self.crash,
            };
            if *testing == GuessTesting::UnlessLabelled && proposal.contents().any(has_gzip_labels)
            {
                *testing = GuessTesting::PutOff;
                return Ok((input.untested(), notices));
            }
            match trials::prove(&input, target)? {
                None if may_unpack && proposal.opens_streams() => {
                    may_unpack = false;
                    notices.push(STAYS_PACKED.into());
                }
                found => {
                    let found = found.filter(|it| it.structure.is_some() || self.seed.is_none());
                    notices.extend(found.as_ref().and_then(describe));
                    return Ok((found, notices));
                }
            }
        }
    }

    fn outermost(&self) -> Vec<SurveyedPart<'a>> {
        let Some(unpacked) = self.unpacked else {
            let seed = self.seed.map(Cow::from);
            return vec![SurveyedPart::new(None, seed, self.crash.into())];
        };
        let member = |part: Part| {
            let seed = self.seed.map(|_| unpacked.seed[part.seed].into());
            SurveyedPart::new(part.member, seed, unpacked.crash[part.crash].into())
        };
        unpacked.parts().into_iter().map(member).collect()
    }
}

fn describe(comparison: &Comparison) -> Option<String> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for (_, field) in comparison.structure.as_ref()?.fields() {
        *counts.entry(field.rule.name()).or_default() += 1;
    }
    let kinds: Vec<_> = counts
        .iter()
        .map(|(name, count)| format!("{name} ({count})"))
        .collect();
    Some(format!(
        "Recomputing in each candidate: {}. --no-structure turns that off.",
        kinds.join(", ")
    ))
}
