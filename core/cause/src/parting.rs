//! The first source lines at which the target and a reference build part on the failing input.
//!
//! Two builds also part harmlessly: over addresses, or where code was rewritten to the same effect.
//! They do so on passing inputs too, and such lines are set aside.

use std::collections::{HashMap, HashSet};

use unflip_core::explanation::{Lead, StepRole};

use crate::line_trace::{BuildLines, LineTrace};

/// After this many lines the builds have been apart for too long to say more.
const MOST_LINES: usize = 16;
/// A difference of values this few visits after two paths have met again comes of those paths.
const AFTERMATH: usize = 2;

/// The runs of the target and of the reference on one input.
type BuildRuns = [LineTrace; 2];

pub struct BuildComparison {
    /// Of the target and of the reference.
    pub builds: [BuildLines; 2],
    /// The target's sites at which they part on a passing input, each with whether by path.
    harmless: HashSet<(usize, bool)>,
    passing: usize,
    failing: BuildRuns,
    /// How many of the target's sites, from the first, its failing run executes.
    executed: usize,
}

#[derive(Clone, Copy)]
struct Deviation {
    /// The last visit of each run that the two share.
    visits: [usize; 2],
    /// If they go different ways, the visit of the target at which they meet again or it ends.
    rejoins: Option<usize>,
}

impl Deviation {
    fn key(&self, runs: &BuildRuns) -> (usize, bool) {
        (
            runs[0].site(self.visits[0]).unwrap_or(0),
            self.rejoins.is_some(),
        )
    }
}

impl BuildComparison {
    /// The `builds` must know no other runs yet than the `failing` ones.
    pub fn new(builds: [BuildLines; 2], failing: BuildRuns) -> Self {
        Self {
            executed: builds[0].sites.len(),
            harmless: HashSet::new(),
            passing: 0,
            builds,
            failing,
        }
    }

    /// Takes in the runs on an input for which the builds agree.
    pub fn add_passing(&mut self, runs: &BuildRuns) {
        let counterparts = self.builds[1].counterparts_in(&self.builds[0]);
        self.harmless
            .extend(deviations(runs, &counterparts).map(|it| it.key(runs)));
        self.passing += 1;
    }

    /// Where they part on the failing input, the likeliest cause first.
    pub fn leads(&self) -> Vec<Lead> {
        let Self {
            builds,
            harmless,
            failing: runs,
            ..
        } = self;
        let counterparts = builds[1].counterparts_in(&builds[0]);
        let edited = builds[0].edited_since(&builds[1], &counterparts);
        let is_edited = |it: &Deviation| edited.contains(&it.key(runs).0);

        let (mut found, mut lines) = (Vec::<Deviation>::new(), HashSet::new());
        let (mut last_edit, mut last_fork) = (None, None);
        for deviation in deviations(runs, &counterparts) {
            let key = deviation.key(runs);
            // On a passing input, the paths meet again.
            if !harmless.contains(&key) || deviation.rejoins == Some(runs[0].count()) {
                found.extend(lines.insert(key.0).then_some(deviation));
            } else if found.is_empty() {
                last_edit = Some(deviation).filter(is_edited).or(last_edit);
                last_fork = deviation.rejoins.and(Some(deviation)).or(last_fork);
            }
            if found.len() == MOST_LINES {
                break;
            }
        }
        // A faulty line may also part on passing inputs, where that comes to nothing. Then the first
        // difference that is not harmless comes after it.
        let is_just_before = |fork: &Deviation| {
            (found.first().zip(fork.rejoins))
                .is_some_and(|(first, at)| first.visits[0] <= at + AFTERMATH)
        };
        let edit = found.iter().copied().find(is_edited).or(last_edit);
        let cause = edit.or(last_fork.filter(is_just_before));
        let parted = cause.iter().chain(&found).map(|deviation| {
            let (site, is_by_path) = deviation.key(runs);
            let controls = match (harmless.contains(&(site, is_by_path)), self.passing) {
                (true, _) => "They also part here on a passing input, to no effect.".into(),
                (_, 0) => "No passing input was found to compare with.".into(),
                (_, 1) => "They do not on the passing input.".into(),
                (_, count) => format!("They do so on none of {count} passing inputs."),
            };
            let text = if is_edited(deviation) {
                ", whose text differs"
            } else {
                ""
            };
            let how = describe(builds, runs, deviation);
            let role = if is_by_path {
                StepRole::Branches
            } else {
                StepRole::Computes
            };
            (
                site,
                role,
                format!("The builds part at this line{text}: {how}. {controls}"),
            )
        });
        // A wrong address leaves no trace on its own line, and nor may a line that the compiler has merged.
        let executed = edited
            .iter()
            .copied()
            .filter(|&it| it < self.executed && edit.is_none());
        let mut executed = Vec::from_iter(executed);
        executed.sort_unstable();
        let place = |site: usize| (&builds[0].sites[site].file, builds[0].sites[site].line);
        let is_one_line = executed.iter().all(|&it| place(it) == place(executed[0]));
        let reason = "Of the lines that the failing run executes, only this one's text differs in the reference.";
        let only = (executed.first().filter(|_| is_one_line))
            .map(|&it| (it, StepRole::Computes, reason.into()));

        let mut named = HashSet::new();
        let leads = only
            .into_iter()
            .chain(parted)
            .filter(|it| named.insert(it.0));
        let lead = |(rank, (site, role, reason)): (usize, (usize, _, _))| Lead {
            site: builds[0].sites[site].clone(),
            source: builds[0].texts[site]
                .as_ref()
                .map(|it| format!("{it:.200}")),
            is_sure: edited.contains(&site),
            role,
            reason,
            rank,
        };
        leads.enumerate().map(lead).collect()
    }
}

fn describe(builds: &[BuildLines; 2], runs: &BuildRuns, deviation: &Deviation) -> String {
    let next = |side: usize| runs[side].site(deviation.visits[side] + 1);
    let [own, theirs] = [0, 1].map(|side| match (deviation.rejoins, next(side)) {
        (Some(_), Some(next)) => format!("goes on to {}", builds[side].sites[next].place()),
        (Some(_), None) => "ends".into(),
        (None, _) => {
            let [own, other] = [side, 1 - side].map(|it| runs[it].values(deviation.visits[it]));
            let only = Vec::from_iter(own.iter().copied().filter(|it| !other.contains(it)));
            let shown = if only.is_empty() { own } else { &only };
            match shown {
                [] => "has only addresses".into(),
                _ => format!(
                    "has {}",
                    Vec::from_iter(shown.iter().take(3).map(i32::to_string)).join(" and ")
                ),
            }
        }
    });
    format!("the target {own}, and the reference {theirs}")
}

/// Walks both runs in step. Where their paths differ, it goes on from the nearest line that both reach.
fn deviations<'a>(
    runs: &'a BuildRuns,
    counterparts: &'a [Option<usize>],
) -> impl Iterator<Item = Deviation> + 'a {
    let [own, theirs] = runs;
    // The site of a visit in the target's terms. The inner `None` is a line that only the reference has.
    let site = move |side: usize, at: usize| match side {
        0 => own.site(at).map(Some),
        _ => theirs.site(at).map(|it| counterparts[it]),
    };
    let rejoin = move |from: [usize; 2]| {
        let mut seen = [HashMap::new(), HashMap::new()];
        for ahead in 0..(own.count() - from[0]).max(theirs.count() - from[1]) {
            for side in [0, 1] {
                let at = from[side] + ahead;
                let Some(site) = site(side, at).flatten() else {
                    continue;
                };
                if let Some(&other) = seen[1 - side].get(&site) {
                    return if side == 0 { [at, other] } else { [other, at] };
                }
                seen[side].entry(site).or_insert(at);
            }
        }
        [own.count(), theirs.count()]
    };
    let mut at = rejoin([0, 0]);
    std::iter::from_fn(move || {
        loop {
            let next = [site(0, at[0]), site(1, at[1])];
            let is_lost = |side: usize| next[side].is_none() && runs[side].is_cut_short;
            if next == [None; 2] || is_lost(0) || is_lost(1) {
                return None;
            } else if next[0] != next[1] {
                let visits = at.map(|it| it - 1);
                at = rejoin(at);
                let rejoins = Some(at[0]);
                return Some(Deviation { visits, rejoins });
            }
            let visits = at;
            at = at.map(|it| it + 1);
            if own.values(visits[0]) != theirs.values(visits[1]) {
                let rejoins = None;
                return Some(Deviation { visits, rejoins });
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use unflip_core::explanation::Site;

    use super::*;

    /// Each line is given by its text. The reference's lines have moved, and its file has another name.
    fn builds(texts: [&str; 2]) -> [BuildLines; 2] {
        [0, 1].map(|side| {
            let mut build = BuildLines::default();
            for (line, text) in (1 + 40 * side as u32..).zip(texts[side].split(' ')) {
                build.texts.push(Some(text.into()));
                build.source.insert(text.into());
                build.sites.push(Site {
                    file: Some(["new.c", "old.c"][side].into()),
                    line: Some(line),
                    ..Site::default()
                });
            }
            build
        })
    }

    /// Each word is a line and its value, as in `3=7`, or just a line.
    fn runs(both: [&str; 2]) -> BuildRuns {
        both.map(|words| {
            let mut trace = LineTrace::default();
            for word in words.split(' ') {
                let mut numbers = word.split('=').map(|it| it.parse::<i32>().unwrap());
                trace.begin_visit(numbers.next().unwrap() as usize - 1);
                numbers.for_each(|it| trace.add_value(it));
            }
            trace
        })
    }

    fn first(texts: [&str; 2], failing: [&str; 2], passing: [&str; 2]) -> (u32, String) {
        let mut comparison = BuildComparison::new(builds(texts), runs(failing));
        comparison.add_passing(&runs(passing));
        let first = comparison.leads().remove(0);
        (first.site.line.unwrap(), first.reason)
    }

    const SAME: [&str; 2] = ["a b c d e f"; 2];

    #[test]
    fn differences_that_passing_inputs_have_too_are_set_aside() {
        let passing = ["1=5 2 3 4 4 5=1 6", "1=6 3 4 4 5=1 6"];
        let (line, reason) = first(
            SAME,
            ["1=7 2 3 4 3 4 5=8 6=8", "1=9 3 4 3 4 5=4 6=4"],
            passing,
        );
        assert_eq!(line, 5);
        assert!(
            reason.contains("the target has 8, and the reference has 4"),
            "{reason}"
        );
    }

    #[test]
    fn a_fork_is_blamed_on_the_last_line_that_both_share() {
        let (line, reason) = first(SAME, ["1 2 3 6=1", "1 2 4 5 6=2"], ["1 2 4 5 6"; 2]);
        assert_eq!(line, 2);
        assert!(
            reason.contains("goes on to new.c:3, and the reference goes on to old.c:44"),
            "{reason}"
        );
    }

    #[test]
    fn a_fork_that_is_harmless_on_passing_inputs_counts_where_it_gives_other_values() {
        let passing = ["1 2 3 5=1 6", "1 2 4 5=1 6"];
        assert_eq!(first(SAME, ["1 2 3 5=1 6", "1 2 4 5=2 6"], passing).0, 2);
    }

    #[test]
    fn an_edited_line_comes_before_what_follows_from_it() {
        let texts = ["a B c d e f", "a b c d e f"];
        let passing = ["1 2=1 3=1 4 5 6", "1 2=2 3=2 4 5 6"];
        assert_eq!(
            first(texts, ["1 2=1 3=1 4 5 6=1", "1 2=9 3=9 4 5 6=9"], passing).0,
            2
        );
        assert_eq!(
            first(
                texts,
                ["1 2 3 4 5 6=1", "1 2 3 4 5 6=9"],
                ["1 2 3 4 5 6"; 2]
            )
            .0,
            2
        );
    }
}
