//! The one rule that sorts files into bugs.
//!
//! Files start apart and are united in four steps, from the strongest evidence to the weakest. No
//! step unites files that a stronger one has told apart.
//!
//! 1. People's joins and parts, the latest first.
//! 2. Files with the same cause.
//! 3. Files that were one bug in the baseline.
//! 4. Files in one bucket.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

/// What is known of one file.
#[derive(Clone, Copy, Debug)]
pub struct FileFacts<'a> {
    pub id: &'a str,
    /// `None` for a file of the baseline that does not give its bug's crash on this build.
    pub bucket: Option<&'a str>,
    /// Its number, if an experiment has joined buckets or split one by it.
    pub cause: Option<usize>,
    pub origin: Option<BaselineBug>,
}

/// The bug that a file had in the baseline.
#[derive(Clone, Copy, Debug)]
pub struct BaselineBug {
    pub bug: usize,
    /// Whether more than a shared stack held that bug together, so that it stays one bug when its
    /// files fall into several buckets.
    pub has_evidence: bool,
}

/// A person's word on which files are one bug.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    /// Whether the sides are one bug, or else each another.
    pub joined: bool,
    /// The ids of the files of each bug before the join, or after the part.
    pub sides: Vec<Vec<String>>,
}

/// The bugs, each as the indices of its `members` in ascending order. `decisions` come latest first.
pub fn group(members: &[FileFacts], decisions: &[&Decision]) -> Vec<Vec<usize>> {
    let mut sets = Sets::new(members.len());
    obey(&mut sets, members, decisions);

    let cause = |it: &FileFacts| it.bucket.and(it.cause);
    // Within buckets first, so that a new file goes to its own side of a bug that was parted.
    sets.unite_by(members, |it| cause(it).zip(it.bucket));
    sets.unite_by(members, cause);
    sets.label(members, Question::Cause, cause);

    let origin = |it: &FileFacts| it.bucket.and(it.origin);
    sets.unite_by(members, |it| Some((origin(it)?.bug, it.bucket)));
    sets.unite_by(members, |it| {
        origin(it).filter(|it| it.has_evidence).map(|it| it.bug)
    });
    sets.label(members, Question::Origin, |it| Some(origin(it)?.bug));

    for files in classes(members, |it| it.bucket) {
        unite_bucket(&mut sets, &files);
    }

    // A file that no longer crashes stays with its bug, since something may be written on it.
    for files in classes(members, |it| Some(it.origin?.bug)) {
        let (crashing, others): (Vec<_>, Vec<_>) = files
            .into_iter()
            .partition(|&it| members[it].bucket.is_some());
        for &file in &others {
            let mut homes = crashing.iter().chain(&others);
            homes.find(|&&home| sets.unite(home, file));
        }
    }

    let mut bugs = BTreeMap::<usize, Vec<usize>>::new();
    (0..members.len()).for_each(|it| bugs.entry(sets.root(it)).or_default().push(it));
    let mut bugs = Vec::from_iter(bugs.into_values());
    bugs.sort();
    bugs
}

/// Applies people's decisions. A join is void once a later part has separated any two of its files.
fn obey(sets: &mut Sets, members: &[FileFacts], decisions: &[&Decision]) {
    let indices: HashMap<_, _> = members.iter().map(|it| it.id).zip(0..).collect();
    let mut parts = Vec::<HashMap<usize, usize>>::new();
    for decision in decisions {
        let sides = decision.sides.iter().enumerate();
        let files = sides.flat_map(|(side, ids)| ids.iter().map(move |id| (&**id, side)));
        let files = files.filter_map(|(id, side)| Some((*indices.get(id)?, side)));
        if !decision.joined {
            let question = Question::Side(parts.len());
            files
                .clone()
                .for_each(|(file, side)| sets.answer(file, question, side));
            parts.push(files.collect());
            continue;
        }
        let files: Vec<usize> = files.map(|it| it.0).collect();
        let separates = |sides: &HashMap<usize, usize>| {
            BTreeSet::from_iter(files.iter().filter_map(|it| sides.get(it))).len() > 1
        };
        if !parts.iter().any(separates) {
            sets.unite_all(&files);
        }
    }
}

/// A bucket is one bug unless the evidence says that it has several. If an experiment has split it,
/// a file about which nothing is known stays with the oldest part. If people or a baseline have, it
/// could belong to any part, and something may be written on each; so such files form a bug of
/// their own.
fn unite_bucket(sets: &mut Sets, files: &[usize]) {
    let plain: Vec<_> = (files.iter().copied())
        .filter(|&it| sets.is_plain(it))
        .collect();
    sets.unite_all(&plain);
    if !sets.have_conflict(files) {
        sets.unite_all(files);
    }
}

/// The indices of the members that have each key.
fn classes<'a, K: Ord>(
    members: &[FileFacts<'a>],
    key: impl Fn(&FileFacts<'a>) -> Option<K>,
) -> impl Iterator<Item = Vec<usize>> {
    let mut classes = BTreeMap::<K, Vec<usize>>::new();
    for (index, member) in members.iter().enumerate() {
        if let Some(key) = key(member) {
            classes.entry(key).or_default().push(index);
        }
    }
    classes.into_values()
}

/// Two sets of files conflict if both have answers to one of these, and none in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Question {
    /// Which side of the part with this number they were put on.
    Side(usize),
    Cause,
    Origin,
}

/// A disjoint-set forest in which each set knows its answers.
struct Sets {
    parents: Vec<usize>,
    sizes: Vec<usize>,
    answers: Vec<BTreeMap<Question, BTreeSet<usize>>>,
}

impl Sets {
    fn new(count: usize) -> Self {
        Self {
            parents: (0..count).collect(),
            sizes: vec![1; count],
            answers: vec![BTreeMap::new(); count],
        }
    }

    fn root(&self, mut file: usize) -> usize {
        while self.parents[file] != file {
            file = self.parents[file];
        }
        file
    }

    fn is_plain(&self, file: usize) -> bool {
        self.answers[self.root(file)].is_empty()
    }

    fn answer(&mut self, file: usize, question: Question, answer: usize) {
        let root = self.root(file);
        self.answers[root]
            .entry(question)
            .or_default()
            .insert(answer);
    }

    fn label(
        &mut self,
        members: &[FileFacts],
        question: Question,
        answer: impl Fn(&FileFacts) -> Option<usize>,
    ) {
        for (file, member) in members.iter().enumerate() {
            if let Some(answer) = answer(member) {
                self.answer(file, question, answer);
            }
        }
    }

    /// The questions on which two sets conflict.
    fn conflicts(&self, one: usize, other: usize) -> impl Iterator<Item = Question> {
        let [ours, theirs] = [one, other].map(|it| &self.answers[self.root(it)]);
        let differs =
            |it: &(&Question, _)| theirs.get(it.0).is_some_and(|own| own.is_disjoint(it.1));
        ours.iter().filter(differs).map(|it| *it.0)
    }

    /// Whether anything but their causes keeps some of the files apart.
    fn have_conflict(&self, files: &[usize]) -> bool {
        let roots = files.iter().map(|&it| self.root(it));
        let roots: BTreeSet<_> = roots.filter(|&it| !self.is_plain(it)).collect();
        (roots.iter()).any(|&one| {
            roots
                .range(..one)
                .any(|&other| self.conflicts(one, other).any(|it| it != Question::Cause))
        })
    }

    /// Returns whether the two are in one set now.
    fn unite(&mut self, one: usize, other: usize) -> bool {
        let mut roots = [self.root(one), self.root(other)];
        if roots[0] == roots[1] || self.conflicts(one, other).next().is_some() {
            return roots[0] == roots[1];
        }
        roots.sort_by_key(|&it| self.sizes[it]);
        let [small, large] = roots;
        self.parents[small] = large;
        self.sizes[large] += self.sizes[small];
        for (question, answers) in std::mem::take(&mut self.answers[small]) {
            self.answers[large]
                .entry(question)
                .or_default()
                .extend(answers);
        }
        true
    }

    /// Puts each file with the first before it that it has no conflict with.
    fn unite_all(&mut self, files: &[usize]) {
        let mut firsts = Vec::new();
        for &file in files {
            if !firsts.iter().any(|&first| self.unite(first, file)) {
                firsts.push(file);
            }
        }
    }

    fn unite_by<'a, K: Ord>(
        &mut self,
        members: &[FileFacts<'a>],
        key: impl Fn(&FileFacts<'a>) -> Option<K>,
    ) {
        classes(members, key).for_each(|files| self.unite_all(&files));
    }
}
