//! When two explanations show one cause. A wrong join hides a bug, so files stay apart unless their
//! explanations agree.

use unflip_core::explanation::{Explanation, Site, StepRole};

/// Two explanations agree if each has the other's first suspect among this many.
const LEADING: usize = 3;

/// The explanation of a file, with the hash of its crash.
#[derive(Clone, Copy)]
pub struct ExplainedCrash<'a> {
    pub hash: &'a str,
    pub explanation: &'a Explanation,
}

/// What an explanation blames.
#[derive(PartialEq)]
struct Blame<'a> {
    first: &'a Site,
    /// For a branch, the way that the crashing run takes. One `switch` can lead to many bugs.
    way: Option<&'a Site>,
    /// The bucket, where the first suspect is too weak to join buckets on.
    within: Option<&'a str>,
}

fn blame(ExplainedCrash { hash, explanation }: ExplainedCrash<'_>) -> Option<Blame<'_>> {
    let first = explanation.suspects.first()?;
    let after = (explanation.trail.iter())
        .skip(first.step as usize + 1)
        .take(LEADING);
    let mut ways =
        after.filter(|it| first.role == StepRole::Branches && it.role == StepRole::Enters);
    Some(Blame {
        first: &first.site,
        way: ways.next().map(|it| &it.site),
        within: matches!(first.role, StepRole::Reads | StepRole::Crashes).then_some(hash),
    })
}

fn agree(one: ExplainedCrash, other: ExplainedCrash) -> bool {
    let Some((ours, theirs)) = blame(one).zip(blame(other)) else {
        return false;
    };
    let leads = |it: ExplainedCrash, site: &Site| {
        (it.explanation.suspects.iter().take(LEADING)).any(|it| it.site == *site)
    };
    match ours.first == theirs.first {
        true => ours == theirs,
        false => {
            ours.within == theirs.within && leads(one, theirs.first) && leads(other, ours.first)
        }
    }
}

/// Whether the two have one crash and one first suspect, so that one session can show both.
pub fn have_same_blame(one: ExplainedCrash, other: ExplainedCrash) -> bool {
    one.hash == other.hash && blame(one) == blame(other)
}

/// A number for each explanation that has a suspect. Those that agree, directly or through others,
/// get the same number.
pub fn causes(explained: &[ExplainedCrash]) -> Vec<Option<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (index, &own) in explained
        .iter()
        .enumerate()
        .filter(|it| blame(*it.1).is_some())
    {
        let joined = groups.extract_if(.., |group| {
            group.iter().any(|&it| agree(explained[it], own))
        });
        let group = joined.flatten().chain([index]).collect();
        groups.push(group);
    }
    let mut causes = vec![None; explained.len()];
    for (number, group) in groups.into_iter().enumerate() {
        group.into_iter().for_each(|it| causes[it] = Some(number));
    }
    causes
}
