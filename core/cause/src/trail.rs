//! Chooses the trail and the suspects from the clues of every survivor.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use unflip_core::Mask;
use unflip_core::explanation::{Explanation, Site, StepRole, Suspect, TrailStep};
use unflip_core::signature::Crash;

use super::clue::{Clue, ClueKind};

const LONGEST_TRAIL: usize = 16;
const WORTH_SHOWING: i32 = 30;
const MOST_SUSPECTS: usize = 5;
/// So that five guesses are not one guess five times.
const SUSPECTS_PER_ROLE: usize = 2;

/// All the clues about one site.
struct SiteClues<'a> {
    best: &'a Clue,
    score: i32,
    changes: Mask,
    /// Its clue as the first read of a survivor, or as the crash.
    end: Option<&'a Clue>,
}

pub fn compose(survivors: &[(Mask, Vec<Clue>)], sites: &[Site], crash: &Crash) -> Explanation {
    let mut lines = lines(survivors);
    lines.sort_by_key(|line| (Reverse(line.score), Reverse(line.best.position)));
    let suspects = choose_suspects(&lines);
    let mut order: Vec<_> = (0..lines.len()).collect();
    order.retain(|at| {
        suspects.contains(at) || lines[*at].end.is_some() || lines[*at].score >= WORTH_SHOWING
    });
    order.sort_by_key(|at| {
        (
            !suspects.contains(at),
            !lines[*at].is_crash(),
            lines[*at].end.is_none(),
        )
    });
    order.truncate(LONGEST_TRAIL);
    order.sort_by_key(|&at| (lines[at].is_crash(), lines[at].shown().position, at));

    let step = |&at: &usize| {
        let (line, clue): (&SiteClues, _) = (&lines[at], lines[at].shown());
        let [clean, crashing] = clue.values.map(|value| {
            let is_signed = matches!(
                clue.kind,
                ClueKind::TurnedNegative | ClueKind::PassedNegative(_)
            );
            value.map(|it| {
                if is_signed {
                    it.signed().to_string()
                } else {
                    it.to_string()
                }
            })
        });
        TrailStep {
            site: sites[clue.site].clone(),
            role: clue.kind.role(),
            source: None,
            clean,
            crashing,
            detail: match clue.kind {
                ClueKind::Crashed => format!("The program crashes here: {}.", crash.signature.kind),
                _ => clue.sentence(),
            },
            changes: line.changes.clone(),
        }
    };
    let suspect = |at: &usize| Suspect {
        site: sites[lines[*at].best.site].clone(),
        role: lines[*at].best.kind.role(),
        reason: lines[*at].best.sentence(),
        step: order.iter().position(|it| it == at).unwrap_or(0) as u32,
    };
    Explanation {
        trail: order.iter().map(step).collect(),
        suspects: suspects.iter().map(suspect).collect(),
        ..Explanation::default()
    }
}

impl<'a> SiteClues<'a> {
    fn is_crash(&self) -> bool {
        self.end.is_some_and(|it| it.kind == ClueKind::Crashed)
    }

    fn shown(&self) -> &'a Clue {
        let is_plain = matches!(self.best.kind, ClueKind::Stored | ClueKind::Computed);
        self.end
            .filter(|_| self.is_crash() || is_plain)
            .unwrap_or(self.best)
    }
}

fn lines(survivors: &[(Mask, Vec<Clue>)]) -> Vec<SiteClues<'_>> {
    let mut lines: BTreeMap<usize, SiteClues> = BTreeMap::new();
    for (changes, clues) in survivors {
        let crash = clues.iter().find(|it| it.kind == ClueKind::Crashed);
        let reads = clues.iter().filter(|it| it.kind == ClueKind::Read);
        let first_read = reads.min_by_key(|it| (it.position, it.site));
        for clue in clues {
            // A bad value is bound to do odd things on the line that it crashes.
            let is_symptom = crash.is_some_and(|it| it.site == clue.site && it.kind != clue.kind);
            let score = clue.score() - if is_symptom { 15 } else { 0 };
            let line = lines.entry(clue.site).or_insert(SiteClues {
                best: clue,
                score,
                changes: Mask::default(),
                end: None,
            });
            if (score, clue.position) > (line.score, line.best.position) {
                (line.best, line.score) = (clue, score);
            }
            line.changes = line.changes.union(changes);
        }
        for end in first_read.into_iter().chain(crash) {
            let line = lines.get_mut(&end.site).filter(|it| !it.is_crash());
            line.into_iter().for_each(|line| line.end = Some(end));
        }
    }
    lines.into_values().collect()
}

/// Positions in `lines`, which has the likeliest first.
fn choose_suspects(lines: &[SiteClues]) -> Vec<usize> {
    let mut counts: BTreeMap<StepRole, usize> = BTreeMap::new();
    let mut ranked: Vec<_> = (lines.iter().enumerate())
        .filter(|(_, line)| line.best.kind != ClueKind::BranchedAside)
        .map(|(at, line)| {
            let count = counts.entry(line.best.kind.role()).or_default();
            *count += 1;
            let surplus = count.saturating_sub(SUSPECTS_PER_ROLE) as i32;
            (Reverse(line.score - 10 * surplus), at)
        })
        .collect();
    ranked.sort();
    (ranked.into_iter().take(MOST_SUSPECTS).map(|(_, at)| at)).collect()
}
