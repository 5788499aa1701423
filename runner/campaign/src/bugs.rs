//! Groups crash files into bugs by their explanations. A wrong join hides a bug, so files stay
//! apart unless their explanations agree.
//!
//! The groups depend only on what the ledger holds, not on its order, so shards merge to the bugs
//! of a single run.

use std::collections::BTreeMap;

use unflip_core::class::CrashClass;
use unflip_core::explanation::{Explanation, Role, Site, Suspect};
use unflip_session::report::words::counted;

use super::findings::{Bucket, Findings};
use super::ranking;
use super::record::{Entry, Example};

/// Two explanations agree if each has the other's first suspect among this many.
const LEADING: usize = 3;
/// Files that were neither explained nor placed go with their bucket if this many agree on it.
const UNANIMOUS: usize = 8;

/// The files that share a cause.
pub struct Bug<'a> {
    /// The largest first.
    pub parts: Vec<Part<'a>>,
    /// `None` for files whose cause is not known.
    pub example: Option<&'a Example>,
    /// The worst of its parts'.
    pub class: Option<CrashClass>,
}

/// A bug's files in one bucket.
pub struct Part<'a> {
    pub hash: &'a str,
    pub files: Vec<(&'a Entry, Basis)>,
    /// Those of its files that were explained.
    pub examples: Vec<&'a Example>,
    /// Whether the bucket has other files too.
    pub is_split: bool,
    pub class: Option<CrashClass>,
}

/// Why a file is in its bug.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    Explained,
    Placed,
    Stack,
}

/// What an explanation blames.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Blame<'a> {
    first: &'a Site,
    /// For a branch, the way that the crashing run takes. One `switch` can lead to many bugs.
    way: Option<&'a Site>,
    /// The bucket, where the first suspect is too weak to join buckets on.
    within: Option<&'a str>,
}

fn blame(example: &Example) -> Option<Blame<'_>> {
    let Explanation {
        suspects, trail, ..
    } = &example.explanation;
    let first = suspects.first()?;
    let after = trail.iter().skip(first.step as usize + 1).take(LEADING);
    let mut ways = after.filter(|it| first.role == Role::Branches && it.role == Role::Enters);
    Some(Blame {
        first: &first.site,
        way: ways.next().map(|it| &it.site),
        within: matches!(first.role, Role::Reads | Role::Crashes).then_some(&example.hash),
    })
}

fn agree(one: &Example, other: &Example) -> bool {
    let Some((ours, theirs)) = blame(one).zip(blame(other)) else {
        return false;
    };
    let leads = |example: &Example, site: &Site| {
        (example.explanation.suspects.iter().take(LEADING)).any(|it| it.site == *site)
    };
    match ours.first == theirs.first {
        true => ours == theirs,
        false => {
            ours.within == theirs.within && leads(one, theirs.first) && leads(other, ours.first)
        }
    }
}

pub fn is_same_part(one: &Example, other: &Example) -> bool {
    one.hash == other.hash && blame(one) == blame(other)
}

/// For each explained file's digest, the lowest digest of those that it agrees with, at any remove.
fn causes(findings: &Findings) -> BTreeMap<&str, &str> {
    let mut groups: Vec<Vec<&Example>> = Vec::new();
    for example in findings.examples.values().filter(|it| blame(it).is_some()) {
        let joined = groups.extract_if(.., |group| group.iter().any(|it| agree(it, example)));
        let group = joined.flatten().chain([example]).collect();
        groups.push(group);
    }
    let mut causes = BTreeMap::new();
    for group in groups {
        let digests = || group.iter().map(|it| it.digest.as_str());
        let lowest = digests().min().unwrap_or_default();
        causes.extend(digests().map(|it| (it, lowest)));
    }
    causes
}

/// By class, and then the largest first. There are none until a triage has been asked to explain.
pub fn bugs<'a>(findings: &'a Findings, buckets: &[Bucket<'a>]) -> Vec<Bug<'a>> {
    if findings.examples.is_empty() {
        return Vec::new();
    }
    let causes = causes(findings);
    // By cause, or else by bucket.
    let mut bugs: BTreeMap<Result<&str, &str>, Vec<Part>> = BTreeMap::new();
    for bucket in buckets {
        let parts = split(bucket, findings, &causes);
        let is_split = parts.len() > 1;
        for (cause, part) in parts {
            let key = cause.ok_or(bucket.hash());
            // The class of a split bucket may be that of its other bug.
            let own = part.examples.iter().filter_map(|it| it.class.as_ref());
            let whole = bucket.class.iter().filter(|_| !is_split || cause.is_none());
            let class = ranking::worst(whole.chain(own)).cloned();
            bugs.entry(key).or_default().push(Part {
                is_split,
                class,
                ..part
            });
        }
    }
    let bug = |(cause, mut parts): (Result<&str, &str>, Vec<Part<'a>>)| {
        parts.sort_by_key(|it| (std::cmp::Reverse(it.files.len()), it.hash));
        let own = parts.iter().find_map(|it| it.examples.first().copied());
        let example = cause.ok().and_then(|it| own.or(findings.examples.get(it)));
        let class = ranking::worst(parts.iter().flat_map(|it| &it.class)).cloned();
        Bug {
            parts,
            example,
            class,
        }
    };
    let mut bugs: Vec<_> = bugs.into_iter().map(bug).collect();
    bugs.sort_by_key(|it| {
        (
            ranking::order(it.class.as_ref(), it.files().count()),
            it.files().map(|it| &it.0.path).min(),
        )
    });
    bugs
}

fn split<'a>(
    bucket: &Bucket<'a>,
    findings: &'a Findings,
    causes: &BTreeMap<&str, &'a str>,
) -> BTreeMap<Option<&'a str>, Part<'a>> {
    let mut parts: BTreeMap<_, Part> = BTreeMap::new();
    for &(entry, _) in &bucket.files {
        let digest = entry.digest().unwrap_or_default();
        let with = findings.placed.get(digest).and_then(Option::as_deref);
        let (cause, basis) = match (causes.get(digest), with.and_then(|it| causes.get(it))) {
            (Some(&cause), _) => (Some(cause), Basis::Explained),
            (_, Some(&cause)) => (Some(cause), Basis::Placed),
            _ => (None, Basis::Stack),
        };
        let part = parts.entry(cause).or_insert_with(|| Part {
            hash: bucket.hash(),
            files: Vec::new(),
            examples: Vec::new(),
            is_split: false,
            class: None,
        });
        part.files.push((entry, basis));
        part.examples.extend(findings.examples.get(digest));
    }
    let is_unanimous = |part: &Part| part.examples.len() >= UNANIMOUS;
    if parts.len() == 2
        && parts.get(&None).is_some_and(|it| it.examples.is_empty())
        && parts.values().any(is_unanimous)
        && let Some(rest) = parts.remove(&None)
    {
        parts
            .values_mut()
            .for_each(|it| it.files.extend(&rest.files));
    }
    parts
}

impl<'a> Bug<'a> {
    pub fn files(&self) -> impl Iterator<Item = (&'a Entry, Basis)> + use<'a, '_> {
        self.parts.iter().flat_map(|it| it.files.iter().copied())
    }

    pub fn suspects(&self) -> &'a [Suspect] {
        self.example.map_or(&[], |it| &it.explanation.suspects)
    }

    /// What it is called.
    pub fn title(&self) -> String {
        (self.suspects().first()).map_or("cause unknown".into(), |it| it.site.to_string())
    }

    /// Why these files are together, and apart from others.
    pub fn evidence(&self) -> String {
        let count = |basis| self.files().filter(|it| it.1 == basis).count() as u64;
        let examples = || self.parts.iter().flat_map(|it| &it.examples);
        if self.example.is_none() {
            let why = examples().find_map(|it| it.explanation.failure.as_deref());
            let why = why.unwrap_or("they were neither explained nor placed");
            return format!("Grouped by stack alone, since {why}.");
        }
        let first = self.suspects().first().map(|it| &it.site);
        let is_exact =
            examples().all(|it| it.explanation.suspects.first().map(|it| &it.site) == first);
        let explained = match (count(Basis::Explained), is_exact) {
            (0 | 1, _) => "explained",
            (_, true) => "explained, with the same first suspect",
            (_, false) => "explained, with each other's first suspects among their leading ones",
        };
        let bases = [
            (Basis::Explained, explained),
            (
                Basis::Placed,
                "placed by reverting an explained file's survivors, which ends the crash",
            ),
            (Basis::Stack, "by stack alone"),
        ];
        let told = (bases.into_iter().filter(|&(basis, _)| count(basis) > 0))
            .map(|(basis, words)| format!("{} {words}", counted(count(basis), "file")));
        let mut sentences = told.collect::<Vec<_>>().join("; ") + ".";
        for part in self.parts.iter().filter(|it| it.is_split) {
            sentences += &format!(
                " Bucket {} also has files that do not show this cause.",
                part.hash
            );
        }
        sentences
    }
}
