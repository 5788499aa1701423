//! Which explained files have one cause, going by the changes to the program that stop them.
//!
//! A wrong join hides a bug and a wrong split invents one, so each needs an experiment. Files of
//! several buckets are joined if one change stops them all. A bucket is split if each part has a
//! change that stops it, and that was seen not to stop the other.

use std::collections::BTreeSet;

/// An explained file.
pub struct TestedFile<'a> {
    pub bucket: &'a str,
    /// For each of its repairs, whether that stops each explained file, if it has been tried there.
    pub repairs: Vec<Vec<Option<bool>>>,
}

/// A number for each file whose cause joins or splits buckets. The others go with their bucket.
pub fn causes(files: &[TestedFile]) -> Vec<Option<usize>> {
    // A repair that fails on its own file shows only that the experiment does not work.
    let repairs = |file: usize| {
        files[file]
            .repairs
            .iter()
            .filter(move |it| it[file] == Some(true))
    };
    let mut left = BTreeSet::from_iter(0..files.len());
    let mut groups = Vec::<Vec<usize>>::new();
    loop {
        let stopped = |repair: &Vec<_>| {
            Vec::from_iter(left.iter().copied().filter(|&it| repair[it] == Some(true)))
        };
        let candidates = left.iter().flat_map(|&it| repairs(it)).map(stopped);
        let Some(widest) = candidates.rev().max_by_key(Vec::len) else {
            break;
        };
        left.retain(|it| !widest.contains(it));
        groups.push(widest);
    }

    let mut causes = vec![None; files.len()];
    for (cause, members) in groups.iter().enumerate() {
        // Shards have not tried their repairs on each other's files, so one pair of files will do.
        let misses = |ours: &[usize], theirs: &[usize]| {
            let spares = |owner: usize, file: usize| {
                repairs(owner).next().is_some() && repairs(owner).all(|it| it[file] == Some(false))
            };
            ours.iter()
                .any(|&owner| theirs.iter().any(|&file| spares(owner, file)))
        };
        for &file in members {
            let beside = (0..files.len()).filter(|&it| files[it].bucket == files[file].bucket);
            let mut rivals = beside.filter_map(|it| causes[it]).filter(|&it| it != cause);
            let is_apart = rivals
                .all(|it: usize| misses(members, &groups[it]) && misses(&groups[it], members));
            causes[file] = is_apart.then_some(cause);
        }
    }
    let is_telling = |file: usize| {
        let mut others = (0..files.len()).filter(|&it| causes[it].is_some());
        others.any(|it| (causes[it] == causes[file]) != (files[it].bucket == files[file].bucket))
    };
    Vec::from_iter((0..files.len()).map(|it| causes[it].filter(|_| is_telling(it))))
}
