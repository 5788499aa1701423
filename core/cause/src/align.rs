//! Pairs the steps of the crashing run with those of a clean run, thread by thread.

use std::collections::{HashMap, HashSet};

use super::post_dominators::post_dominators;
use super::trace::{NONE, RunTrace};

pub struct StepPairing {
    /// For each step of the crashing run, the clean run's.
    pub partner: Vec<u32>,
    /// For each step that only the crashing run has, the branch at which the runs parted.
    pub parted_at: Vec<u32>,
    /// The same for the clean run's steps. The branch is still a step of the crashing run.
    pub skipped_at: Vec<u32>,
    /// For each such branch, what the clean run did instead.
    pub detours: HashMap<u32, Vec<u32>>,
}

/// One thread of one run, and how far it has been paired.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    trace: &'a RunTrace<'a>,
    rest: &'a [u32],
}

impl Cursor<'_> {
    fn operation(&self) -> Option<u32> {
        Some(self.trace.step(*self.rest.first()?).operation)
    }

    fn depth(&self) -> Option<i32> {
        Some(self.trace.step(*self.rest.first()?).depth)
    }

    /// The operations of the frame at `depth` until it is back at `branch`, unless it reaches `meeting` first.
    fn rest_of_turn(&self, depth: i32, branch: u32, meeting: u32) -> Option<Vec<u32>> {
        let mut operations = Vec::new();
        for step in self.rest.iter().map(|&step| self.trace.step(step)) {
            match step.operation {
                // This also passes over a gap in a callee, such as a loop that both runs share.
                _ if step.depth > depth => {}
                NONE => return None,
                operation if step.depth < depth || operation == meeting => return None,
                operation if operation == branch => return Some(operations),
                operation => operations.push(operation),
            }
        }
        None
    }

    /// Goes on until the frame at `depth` reaches `meeting`, or has ended.
    fn seek(&mut self, depth: i32, meeting: u32) {
        let found = self.rest.iter().position(|&step| {
            let step = self.trace.step(step);
            step.operation != NONE
                && (step.depth < depth || step.depth == depth && step.operation == meeting)
        });
        self.rest = &self.rest[found.unwrap_or(self.rest.len())..];
    }
}

impl StepPairing {
    pub fn of(crashing: &RunTrace, clean: &RunTrace) -> Self {
        let mut alignment = Self {
            partner: vec![NONE; crashing.steps.len()],
            parted_at: vec![NONE; crashing.steps.len()],
            skipped_at: vec![NONE; clean.steps.len()],
            detours: HashMap::new(),
        };
        let post_dominators = post_dominators([crashing, clean]);
        for (ours, theirs) in crashing.threads.iter().zip(&clean.threads) {
            let cursors = [(crashing, ours), (clean, theirs)];
            alignment.pair(
                cursors.map(|(trace, rest)| Cursor { trace, rest }),
                &post_dominators,
            );
        }
        alignment
    }

    fn pair(&mut self, mut cursors: [Cursor; 2], post_dominators: &[u32]) {
        let (mut last, mut landmarks) = (None, None);
        while let [Some(ours), Some(theirs)] = cursors.map(|it| it.operation()) {
            if ours == theirs {
                let steps = cursors.map(|it| it.rest[0]);
                self.partner[steps[0] as usize] = steps[1];
                last = (ours != NONE).then_some(steps);
                cursors.iter_mut().for_each(|it| it.rest = &it.rest[1..]);
            } else if let Some(branch) = last.take().filter(|_| ours != NONE && theirs != NONE) {
                let from = cursors;
                rejoin(&mut cursors, branch, post_dominators);
                let [ours, theirs] = [0, 1]
                    .map(|run| &from[run].rest[..from[run].rest.len() - cursors[run].rest.len()]);
                (ours.iter()).for_each(|&it| self.parted_at[it as usize] = branch[0]);
                (theirs.iter()).for_each(|&it| self.skipped_at[it as usize] = branch[0]);
                self.detours.insert(branch[0], theirs.to_vec());
            } else {
                let landmarks = landmarks.get_or_insert_with(|| find_landmarks(cursors));
                skip_to_landmark(&mut cursors, landmarks);
            }
        }
    }
}

/// Moves both runs from just after a branch to where they are at the same place again.
fn rejoin(cursors: &mut [Cursor; 2], branch: [u32; 2], post_dominators: &[u32]) {
    let depths = [0, 1].map(|run| cursors[run].trace.step(branch[run]).depth);
    let operation = cursors[0].trace.step(branch[0]).operation;
    let mut meeting = post_dominators[operation as usize];
    // The paths from a branch that can leave its loop only meet beyond that loop. Runs that both
    // stay in it meet sooner, as they do after two cases of a reader's `switch`.
    if let Some(ours) = cursors[0].rest_of_turn(depths[0], operation, meeting)
        && let Some(theirs) = cursors[1].rest_of_turn(depths[1], operation, meeting)
    {
        let theirs: HashSet<_> = theirs.into_iter().collect();
        meeting = (ours.into_iter().find(|it| theirs.contains(it))).unwrap_or(operation);
    }
    let mut level = 0;
    loop {
        (0..2).for_each(|run| cursors[run].seek(depths[run] + level, meeting));
        let [Some(ours), Some(theirs)] = cursors.map(|it| it.depth()) else {
            return cursors.iter_mut().for_each(|it| it.rest = &[]);
        };
        if cursors[0].operation() == cursors[1].operation() {
            return;
        }
        // An exception has taken one run further out, so they can only meet beyond that frame.
        (level, meeting) = ((ours - depths[0]).min(theirs - depths[1]), NONE);
    }
}

/// The steps at which both runs execute an operation for the only time, in the crashing run's order.
fn find_landmarks(cursors: [Cursor; 2]) -> Vec<[u32; 2]> {
    let [ours, theirs] = cursors.map(|Cursor { trace, rest }| {
        let mut only = HashMap::new();
        for &step in rest {
            (only.entry(trace.step(step).operation))
                .and_modify(|known| *known = NONE)
                .or_insert(step);
        }
        only.retain(|&operation, &mut step| operation != NONE && step != NONE);
        only
    });
    let both = (ours.iter()).filter_map(|(operation, &step)| Some([step, *theirs.get(operation)?]));
    let mut landmarks: Vec<_> = both.collect();
    landmarks.sort_unstable();
    landmarks
}

/// Where the logs have dropped different chunks, no steps can be paired until the next landmark.
fn skip_to_landmark(cursors: &mut [Cursor; 2], landmarks: &[[u32; 2]]) {
    let here = cursors.map(|it| it.rest[0]);
    let next = (landmarks.iter()).find(|it| it[0] >= here[0] && it[1] >= here[1]);
    for (cursor, step) in cursors.iter_mut().zip(next.unwrap_or(&[NONE; 2])) {
        cursor.rest = &cursor.rest[cursor.rest.partition_point(|it| it < step)..];
    }
}
