//! The lines that a commit changed and that a failing run executes, as they stand today.
//!
//! The run was recorded at `--bad`. So each line is followed from the commit to there, and then on
//! to the user's work tree.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use unflip_bug::{CodeFile, Hunk, LineFinder};
use unflip_core::bisection::ChangedLine;
use unflip_core::explanation::Site;

use super::BisectError;
use super::git::Repository;

/// Of each sort. A commit that brings in a whole library changes every line.
const MOST_LINES: usize = 100;
const LARGEST_SOURCE: u64 = 32 << 20;
/// The mode that git gives a submodule.
const SUBMODULE: &str = "160000";

/// How a line is tied to the commit, the likeliest cause first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LineTie {
    Edited,
    Moved,
    Nearby,
}

/// `private` has `--bad` checked out, and the `executed` lines have paths relative to it. Gives the
/// changed lines, and the executed lines next to the commit's other changes.
pub fn find(
    user: &Repository,
    private: &Repository,
    commit: &str,
    executed: &[Site],
) -> Result<[Vec<ChangedLine>; 2], BisectError> {
    let mut by_place = HashMap::<_, Vec<_>>::new();
    for (age, site) in executed.iter().enumerate() {
        let path = Path::new(site.file.as_deref().unwrap_or_default());
        // A file that lies elsewhere is another project's, whatever its name.
        if path.is_relative() || !path.exists() {
            by_place
                .entry((path.file_name(), site.line))
                .or_default()
                .push((age, path, site));
        }
    }
    let names: HashSet<_> = by_place.keys().map(|it| it.0).collect();
    let extensions: HashSet<_> = names
        .iter()
        .flatten()
        .map(|it| Path::new(it).extension())
        .collect();
    let is_source = |path: &str| extensions.contains(&Path::new(path).extension());

    let mut versions = Vec::new();
    for parent in private.parents(commit)? {
        changed_files(private, "", [&parent, commit], &is_source, &mut versions)?;
    }
    let tracked = private.list(&["ls-files", "-z", "--recurse-submodules"], '\0')?;
    let renumbered = private.list(
        &["grep", "-lzE", "--recurse-submodules", "^# *line [0-9]"],
        '\0',
    );
    let renumbered = renumbered.unwrap_or_default();
    let is_wanted = |path: &&String| {
        names.contains(&Path::new(path).file_name())
            || renumbered.contains(path)
            || versions.iter().any(|it| it[1].path == **path)
    };
    let at_bad = read_all(private, tracked.iter().filter(is_wanted));
    // These are the files that were added or edited since `--bad`, committed or not.
    let bad = private.list(&["rev-parse", "HEAD"], '\n')?.concat();
    let edited = user.list(
        &[
            "diff-index",
            "-z",
            "--name-only",
            "--ignore-submodules",
            &bad,
            "--",
        ],
        '\0',
    )?;
    let paths = (at_bad.iter().map(|it| &it.path)).chain(edited.iter().filter(|it| is_source(it)));
    let today = read_all(user, std::collections::BTreeSet::from_iter(paths));
    let (at_bad, today) = (LineFinder::new(&at_bad), LineFinder::new(&today));
    let tracked: HashSet<_> = tracked.iter().map(Path::new).collect();

    let follow = |file: &CodeFile, at: usize, hunk: &Hunk| {
        let (later, place) = at_bad.find(file, at)?;
        let line = &later.lines[place];
        let own = Path::new(line.file.as_ref().unwrap_or(&later.path));
        let namesakes = by_place.get(&(own.file_name(), Some(line.number)))?;
        // A build may compile a copy of a file, but another tracked file of that name is not one.
        let &(age, _, site) =
            (namesakes.iter()).find(|it| it.1 == own || !tracked.contains(it.1))?;
        let (latest, place) = today.find(later, place)?;
        let line = &latest.lines[place];
        let path = user.0.join(line.file.as_ref().unwrap_or(&latest.path));
        let start = file.lines.get(hunk.added.start).map_or(0, |it| it.number);
        let changed = ChangedLine {
            site: Site {
                file: Some(path.to_string_lossy().into()),
                line: Some(line.number),
                ..site.clone()
            },
            source: format!("{:.200}", line.text),
            hunk: format!("{}:{start}", file.path),
        };
        Some((age, changed))
    };
    let hunks = Vec::from_iter(versions.iter().flat_map(|[old, new]| {
        (new.hunks_since(old).into_iter()).map(move |hunk| (old, new, hunk))
    }));
    let removed = hunks
        .iter()
        .flat_map(|(old, _, hunk)| &old.lines[hunk.removed.clone()]);
    let removed: HashSet<_> = removed.map(|it| &it.code).collect();
    // By site. A merge's own edits differ from every parent, so they are found more than once.
    let mut found = HashMap::<Site, (LineTie, usize, usize, ChangedLine)>::new();
    for (_, new, hunk) in &hunks {
        let tied = |at: usize| match removed.contains(&new.lines[at].code) {
            true => Some((LineTie::Moved, follow(new, at, hunk)?)),
            false => Some((LineTie::Edited, follow(new, at, hunk)?)),
        };
        let mut lines = Vec::from_iter(hunk.added.clone().filter_map(tied));
        if lines.is_empty() {
            let (start, end) = (hunk.added.start, hunk.added.end);
            let around = [end, start.wrapping_sub(1), end + 1, start.wrapping_sub(2)];
            let nearest = around.into_iter().find_map(|at| follow(new, at, hunk));
            lines.extend(nearest.map(|it| (LineTie::Nearby, it)));
        }
        for (tie, (age, line)) in lines {
            let entry = found
                .entry(line.site.clone())
                .or_insert((tie, 0, age, line));
            (entry.0, entry.1) = (
                entry.0.min(tie),
                entry.1 + usize::from(tie != LineTie::Nearby),
            );
        }
    }
    let mut found = Vec::from_iter(found.into_values());
    found
        .sort_by_key(|&(tie, parents, age, ref line)| (tie, Reverse(parents), age, line.site.line));
    Ok([false, true].map(|is_nearby| {
        let own = found
            .iter()
            .filter(|it| (it.0 == LineTie::Nearby) == is_nearby);
        own.take(MOST_LINES).map(|it| it.3.clone()).collect()
    }))
}

/// Adds the old and new version of each source file that differs between two commits of
/// `repository`, which lies at `prefix` in the work tree.
fn changed_files(
    repository: &Repository,
    prefix: &str,
    [old, new]: [&str; 2],
    is_source: &dyn Fn(&str) -> bool,
    versions: &mut Vec<[CodeFile; 2]>,
) -> Result<(), BisectError> {
    // Each entry is `:MODE MODE BLOB BLOB STATUS` and then its path, or both paths of a rename.
    let mut words =
        (repository.list(&["diff-tree", "-r", "-z", "-M", old, new, "--"], '\0')?).into_iter();
    while let Some(entry) = words.next() {
        let [_, mode, old, new, status] = Vec::from_iter(entry.split(' '))[..] else {
            break;
        };
        let name = words
            .nth(usize::from(status.starts_with('R')))
            .unwrap_or_default();
        let path = format!("{prefix}{name}");
        if mode == SUBMODULE {
            // A submodule that is new, or that is gone by now, has no two versions to compare.
            let inner = Repository(repository.0.join(name));
            drop(changed_files(
                &inner,
                &(path + "/"),
                [old, new],
                is_source,
                versions,
            ));
        } else if is_source(&path) {
            // The blob of a file that does not exist is all zeros.
            let read = |blob| {
                repository
                    .output(&["cat-file", "blob", blob])
                    .unwrap_or_default()
            };
            versions.push([old, new].map(|blob| decode(&path, &read(blob))));
        }
    }
    Ok(())
}

fn read_all<'a>(tree: &Repository, paths: impl IntoIterator<Item = &'a String>) -> Vec<CodeFile> {
    let read = |path: &String| {
        let file = tree.0.join(path);
        let is_fit =
            (file.symlink_metadata()).is_ok_and(|it| it.is_file() && it.len() <= LARGEST_SOURCE);
        Some(decode(path, &is_fit.then(|| fs::read(file))?.ok()?))
    };
    paths.into_iter().filter_map(read).collect()
}

fn decode(path: &str, bytes: &[u8]) -> CodeFile {
    CodeFile::new(path, &encoding_rs::UTF_8.decode(bytes).0)
}
