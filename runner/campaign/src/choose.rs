//! Which files of a bucket to minimize, and against which seeds.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use unflip_core::signature::HANG;
use unflip_session::pair;
use unflip_target::exec::{End, ExecError};
use unflip_target::util::stream::is_ending;
use unflip_target::util::sync::lock;

use super::TriageError;
use super::bugs::FilesInBucket;
use super::context::Purpose;
use super::error::concerns_one_file;
use super::lineage::Lineage;
use super::prober::Prober;
use super::record::{Entry, SeedSource};

/// Only the smallest of a bucket's files are read to compare them with their parents.
const SHORTLIST: usize = 100;
/// How many of the nearest corpus files are tried before going without a seed.
const NEAREST_TRIED: usize = 20;

/// One path for each of the part's files, the most promising first: those that crash every time,
/// then those nearest to a known parent, then the smallest.
pub fn most_promising(part: &FilesInBucket, lineage: &mut Lineage) -> Vec<Entry> {
    let found = (part.files.iter()).filter_map(|it| Some((*it.entries.first()?, it.crash?.1)));
    let mut files: Vec<_> = found
        .map(|(entry, rate)| (rate.misses() > 0, lineage.parents(&entry.path), entry))
        .collect();
    files.sort_by_key(|(is_flaky, parents, entry)| {
        (*is_flaky, parents.is_empty(), entry.size, entry.digest())
    });
    files.truncate(SHORTLIST);
    files.sort_by_cached_key(|(is_flaky, parents, entry)| {
        let distances = parents
            .iter()
            .filter_map(|parent| distance(parent, &entry.path));
        (*is_flaky, distances.min().unwrap_or(usize::MAX))
    });
    files.into_iter().map(|(.., entry)| entry.clone()).collect()
}

/// A quick bound on the bytes that differ.
fn distance(parent: &Path, crash: &Path) -> Option<usize> {
    let (parent, crash) = (fs::read(parent).ok()?, fs::read(crash).ok()?);
    let shared_end = parent
        .iter()
        .rev()
        .zip(crash.iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let [parent, crash] = [&parent, &crash].map(|file| &file[..file.len() - shared_end]);
    Some(
        parent.iter().zip(crash).filter(|(a, b)| a != b).count()
            + parent.len().abs_diff(crash.len()),
    )
}

/// The closest ancestor of `crash` that does not give one of `hashes`, else the nearest such corpus file.
pub fn seed(
    crash: &Path,
    bytes: &[u8],
    hashes: &[String],
    lineage: &Mutex<Lineage>,
    purpose: Purpose,
    prober: &mut Prober,
) -> Result<(SeedSource, Option<PathBuf>), TriageError> {
    let mut first_harmless = |files: &[PathBuf]| {
        for path in pair::nearest(bytes, files).into_iter().take(NEAREST_TRIED) {
            let Some(seed) = fs::read(&path)
                .ok()
                .filter(|seed| !seed.is_empty() && seed != bytes)
            else {
                continue;
            };
            match prober.run(purpose, crash, &seed).map(|run| run.end) {
                Ok(End::Crash(crash)) if hashes.contains(&crash.signature.hash) => {}
                // With a seed that hangs, half of the search's candidates would hang too.
                Ok(End::Timeout) => {}
                Ok(End::Crash(crash)) if crash.signature.kind == HANG => {}
                Ok(_) => return Ok(Some(path)),
                Err(error) if concerns_one_file(&error) => {}
                Err(error) => return Err(error),
            }
        }
        // The files that were not looked at may hold the seed.
        match is_ending() {
            true => Err(ExecError::Cancelled.into()),
            false => Ok(None),
        }
    };
    let (mut generation, mut source) = (vec![crash.to_owned()], SeedSource::Parent);
    let mut seen = HashSet::new();
    while !generation.is_empty() {
        let parents = generation
            .iter()
            .flat_map(|file| lock(lineage).parents(file));
        generation = parents
            .filter(|parent| seen.insert(parent.clone()))
            .collect();
        if let Some(path) = first_harmless(&generation)? {
            return Ok((source, Some(path)));
        }
        source = SeedSource::Ancestor;
    }
    let corpus = lock(lineage).corpus(crash);
    let shortlist = corpus.shortlist(bytes).ok_or(ExecError::Cancelled)?;
    Ok(match first_harmless(&shortlist)? {
        Some(path) => (SeedSource::Nearest, Some(path)),
        None => (SeedSource::None, None),
    })
}
