//! A triage's bugs, derived from its ledger and from what people wrote. [`unflip_bug::group`] has
//! the rule; this module gives it the evidence, and describes each group.

mod files;
mod wording;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

pub use files::CrashFile;
use unflip_bug::{Annotations, BaselineBug, BugAnnotations, Decision, FileFacts};
use unflip_core::class::CrashClass;
use unflip_core::explanation::{Explanation, Suspect};

use super::findings::{self, Bucket, Findings};
use super::ledger::{Folder, Ledger};
use super::record::{Attempt, Entry, Example, LedgerRecord, Stack};
use super::{TriageError, ranking};

pub struct Bug<'a> {
    /// The oldest first.
    pub files: Vec<CrashFile<'a>>,
    /// The largest first. A bug of the baseline that no file shows any more has none.
    pub parts: Vec<FilesInBucket<'a>>,
    /// Whether an experiment has joined it from several buckets, or split it from another bug.
    pub has_evidence: bool,
    /// That of one of its files, after the lines that a bisection has found.
    pub explanation: Option<Explanation>,
    /// The worst of its parts'.
    pub class: Option<CrashClass>,
    pub written: BugAnnotations,
    /// Why these files are together, and apart from others.
    pub evidence: String,
    /// If people joined it, the ids of its files as they were sorted into bugs before the last join.
    joined_from: Option<Vec<Vec<String>>>,
}

/// A bug's files in one bucket.
pub struct FilesInBucket<'a> {
    /// The hashes of the bucket. The first names it.
    pub hashes: Vec<&'a str>,
    pub stacks: Vec<&'a Stack>,
    pub files: Vec<CrashFile<'a>>,
    pub attempts: Vec<&'a Attempt>,
    /// Those of its files that were explained.
    pub examples: Vec<&'a Example>,
    /// Whether another bug has files in the bucket too.
    pub is_split: bool,
    pub is_flaky: bool,
    /// What tells it from the other parts, of any bug, whose crash reads the same.
    pub distinction: Option<String>,
    pub class: Option<CrashClass>,
}

/// By class, and then the largest first.
pub fn bugs<'a>(findings: &'a Findings, annotations: &Annotations) -> Vec<Bug<'a>> {
    let buckets = findings.buckets();
    let by_hash: HashMap<_, _> = (buckets.iter())
        .flat_map(|bucket| bucket.hashes.iter().map(move |&hash| (hash, bucket)))
        .collect();
    let name = |hash| by_hash.get(hash).map_or(hash, |it| it.hash());
    let (files, causes) = (
        files::all(findings, &buckets, annotations),
        files::causes(findings, name),
    );
    let origins: HashMap<_, _> = findings.inherited.keys().zip(0..).collect();
    let facts = files.iter().map(|file| {
        let cause = file.crash.and_then(|_| causes.get(file.digest).copied());
        FileFacts {
            id: &file.id,
            bucket: file.crash.map(|it| it.0).or(file.presumed_hash()).map(name),
            cause,
            origin: file.earlier.map(|it| BaselineBug {
                bug: origins[&it.bug.id],
                has_evidence: it.bug.has_evidence,
            }),
        }
    });
    let decisions = annotations.decisions();
    let groups = unflip_bug::group(&Vec::from_iter(facts), &decisions);

    let mut sizes = HashMap::<&str, usize>::new();
    for (hash, _) in files.iter().filter_map(|it| it.crash) {
        *sizes.entry(name(hash)).or_default() += 1;
    }
    let part = |(hash, files): (&'a str, Vec<CrashFile<'a>>)| {
        let is_split = files.len() < sizes[hash];
        FilesInBucket::new(hash, files, by_hash.get(hash).copied(), is_split, findings)
    };
    let bug = |group: Vec<usize>| {
        let files: Vec<_> = group.into_iter().map(|it| files[it].clone()).collect();
        let mut parts = BTreeMap::<_, Vec<_>>::new();
        for (file, (hash, _)) in files.iter().filter_map(|it| Some((it, it.crash?))) {
            parts.entry(name(hash)).or_default().push(file.clone());
        }
        let parts = parts.into_iter().map(part).collect();
        let mut written = annotations.on(files.iter().map(|it| &*it.id));
        (written.bisections.iter_mut()).for_each(|it| it.keep_to_build(&findings.program_digest));
        let mut bug = Bug::new(files, parts, written, &decisions);
        bug.has_evidence =
            (bug.files.iter()).any(|it| it.crash.is_some() && causes.contains_key(it.digest));
        bug.evidence = wording::evidence(&bug, findings);
        bug
    };
    let mut bugs: Vec<_> = groups.into_iter().map(bug).collect();
    bugs.sort_by_cached_key(|it| {
        let first = it.entries().map(|it| &it.path).min();
        (
            ranking::order(it.class.as_ref(), it.entries().count()),
            first,
        )
    });
    wording::distinguish(&mut bugs);
    bugs
}

/// Makes the ids of a finished triage's bugs final, so that no later file or result changes them.
pub fn settle_ids(ledger: &Ledger, annotations: &Annotations) -> Result<(), TriageError> {
    let findings = ledger.findings();
    let firsts = bugs(&findings, annotations)
        .into_iter()
        .map(|mut it| it.files.swap_remove(0));
    let is_due = |it: &CrashFile| {
        findings.is_finished && it.earlier.is_none() && !findings.settled.contains_key(&it.id)
    };
    let records = Vec::from_iter(
        firsts
            .filter(is_due)
            .map(|it| LedgerRecord::Bug { id: it.id }),
    );
    drop(findings);
    ledger.record(records)
}

impl<'a> FilesInBucket<'a> {
    fn new(
        hash: &'a str,
        files: Vec<CrashFile<'a>>,
        bucket: Option<&Bucket<'a>>,
        is_split: bool,
        findings: &'a Findings,
    ) -> Self {
        let hashes = bucket.map_or(vec![hash], |it| it.hashes.clone());
        let stacks: Vec<_> = hashes
            .iter()
            .filter_map(|&it| findings.stacks.get(it))
            .collect();
        let mut attempts = bucket.map_or(Vec::new(), |it| it.attempts.clone());
        attempts.retain(|attempt| !is_split || files.iter().any(|it| it.digest == attempt.digest));
        let examples: Vec<_> = files
            .iter()
            .filter_map(|it| findings.examples.get(it.digest))
            .collect();
        // A split bucket's class may come from its other bug, so this part's own files count first.
        let own = || examples.iter().filter_map(|it| it.class.as_ref());
        let whole = bucket.map_or(stacks.first().and_then(|it| it.class.as_ref()), |it| {
            it.class.as_ref()
        });
        let whole = whole.filter(|_| !is_split || own().next().is_none());
        let has_missed = files
            .iter()
            .any(|it| it.crash.is_some_and(|it| it.1.misses() > 0));
        Self {
            class: ranking::worst(whole.into_iter().chain(own())).cloned(),
            is_flaky: has_missed || bucket.is_some_and(Bucket::is_flaky),
            hashes,
            stacks,
            files,
            attempts,
            examples,
            is_split,
            distinction: None,
        }
    }

    pub fn hash(&self) -> &'a str {
        self.hashes[0]
    }

    pub fn crash(&self) -> String {
        (self.stacks.first()).map_or(String::new(), |it| it.signature.headline())
    }

    /// This campaign's files.
    pub fn entries(&self) -> impl Iterator<Item = &'a Entry> {
        self.files.iter().flat_map(|it| it.entries.iter().copied())
    }

    pub fn best(&self) -> Option<&'a Attempt> {
        findings::best(self.attempts.iter().copied())
    }

    /// The names of the sessions that have a result, the best first, each with its file's digest.
    pub fn results(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let best = self.best().map(|it| (&*it.session, &*it.digest));
        let explained = self
            .examples
            .iter()
            .filter_map(|it| Some((it.session.as_deref()?, &*it.digest)));
        best.into_iter()
            .chain(explained.filter(move |&it| Some(it) != best))
    }

    /// The session to show. One that failed still shows the crash, and says why.
    pub fn session(&self, folder: &Folder) -> Option<&'a str> {
        let others = self.attempts.iter().map(|it| &*it.session);
        (self.results().map(|it| it.0).chain(others)).find(|it| folder.session(it).is_dir())
    }

    /// The file that was minimized, or else the oldest.
    pub fn example(&self) -> &CrashFile<'a> {
        let minimized = self.results().next().map(|it| it.1);
        (self.files.iter().find(|it| Some(it.digest) == minimized)).unwrap_or(&self.files[0])
    }
}

impl<'a> Bug<'a> {
    fn new(
        files: Vec<CrashFile<'a>>,
        mut parts: Vec<FilesInBucket<'a>>,
        written: BugAnnotations,
        decisions: &[&Decision],
    ) -> Self {
        parts.sort_by_key(|it| (Reverse(it.entries().count()), it.hash()));
        let examples = parts.iter().flat_map(|it| it.examples.iter().copied());
        let examples = examples.filter(|it| !it.explanation.suspects.is_empty());
        let ids: HashSet<_> = files.iter().map(|it| &it.id).collect();
        let own =
            |side: &Vec<String>| Vec::from_iter(side.iter().filter(|it| ids.contains(it)).cloned());
        let mut joins = (decisions.iter().filter(|it| it.joined))
            .map(|it| Vec::from_iter(it.sides.iter().map(own).filter(|it| !it.is_empty())));
        let example = examples.min_by_key(|it| !it.explanation.sure);
        Self {
            explanation: Explanation::after(example.map(|it| &it.explanation), &written.bisections),
            has_evidence: false,
            class: ranking::worst(parts.iter().flat_map(|it| &it.class)).cloned(),
            joined_from: joins.find(|it| it.len() > 1),
            evidence: String::new(),
            written,
            files,
            parts,
        }
    }

    pub fn id(&self) -> &str {
        &self.files[0].id
    }

    pub fn entries(&self) -> impl Iterator<Item = &'a Entry> {
        self.parts.iter().flat_map(FilesInBucket::entries)
    }

    /// The ids of the files that show it on this build.
    pub fn crashing_ids(&self) -> BTreeSet<&str> {
        let files = self.parts.iter().flat_map(|it| &it.files);
        files.map(|it| &*it.id).collect()
    }

    /// Whether a file of this campaign shows it, and not only files of the baseline.
    pub fn is_here(&self) -> bool {
        self.entries().next().is_some()
    }

    /// The crash of its largest part.
    pub fn crash(&self) -> String {
        self.parts
            .first()
            .map_or(String::new(), FilesInBucket::crash)
    }

    pub fn suspects(&self) -> &[Suspect] {
        self.explanation.as_ref().map_or(&[], |it| &it.suspects)
    }

    /// Its first suspect, unless that is only a guess.
    pub fn culprit(&self) -> Option<&Suspect> {
        self.explanation
            .as_ref()
            .filter(|it| it.sure)?
            .suspects
            .first()
    }

    /// Its culprit, or else its crash.
    pub fn title(&self) -> String {
        (self.culprit()).map_or_else(|| self.crash(), |it| it.site.to_string())
    }

    /// The ids of its files as people can part them: as they were before the last join, or else by
    /// bucket. With fewer than two sides it cannot be parted.
    pub fn sides(&self) -> Vec<Vec<String>> {
        let ids = |part: &FilesInBucket| part.files.iter().map(|it| it.id.clone()).collect();
        (self.joined_from.clone()).unwrap_or_else(|| self.parts.iter().map(ids).collect())
    }
}
