//! A triage's bugs, derived from its ledger and from what people wrote. [`unflip_bug::group`] has
//! the rule; this module gives it the evidence, and describes each group.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use unflip_bug::{Annotations, BaselineBug, BugAnnotations, Diagnosis, FileFacts, file_id};
use unflip_core::class::CrashClass;
use unflip_core::explanation::Suspect;
use unflip_core::reproduce::Rate;
use unflip_core::signature::Signature;
use unflip_session::report::words::counted;

use super::baseline::{EarlierBug, EarlierFile, EarlierPart, Retest};
use super::findings::{self, Bucket, Findings};
use super::ledger::{Folder, Ledger};
use super::record::{Attempt, Entry, Example, Record, Stack, Verdict};
use super::{TriageError, ranking};

/// Files that could be neither explained nor placed go with their bucket if this many agree on it.
const UNANIMOUS: usize = 8;

/// One content. Several paths may hold it.
#[derive(Clone)]
pub struct CrashFile<'a> {
    pub id: String,
    pub digest: &'a str,
    /// None for a file that only the baseline has, or whose path holds something else by now.
    pub entries: Vec<&'a Entry>,
    /// Its place among all files by age. The oldest of a bug gives it its id.
    pub rank: usize,
    /// Its hash and rate, unless it is a file of the baseline that no longer shows its bug.
    pub crash: Option<(&'a str, Rate)>,
    pub earlier: Option<(&'a EarlierBug, &'a EarlierPart, &'a EarlierFile)>,
}

pub struct Bug<'a> {
    /// The oldest first.
    pub files: Vec<CrashFile<'a>>,
    /// The largest first. A bug of the baseline that no file shows any more has none.
    pub parts: Vec<Part<'a>>,
    /// `None` if its cause is not known.
    pub example: Option<&'a Example>,
    /// The worst of its parts'.
    pub class: Option<CrashClass>,
    pub written: BugAnnotations,
    /// Why these files are together, and apart from others.
    pub evidence: String,
}

/// A bug's files in one bucket.
pub struct Part<'a> {
    /// The bucket's, of which the first names it.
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
    let files = files(findings, &buckets, annotations);
    let causes = causes(findings);
    let origins: HashMap<_, _> = findings.inherited.keys().zip(0..).collect();
    let members = files.iter().map(|file| {
        let presumed = file.earlier.and_then(|it| match &it.2.retest {
            Retest::Presumed(hash) => Some(&**hash),
            _ => None,
        });
        let cause = causes.get(file.digest).filter(|_| file.crash.is_some());
        FileFacts {
            id: &file.id,
            bucket: file.crash.map(|it| it.0).or(presumed).map(name),
            cause: cause.copied().unwrap_or(Diagnosis::NotSought),
            origin: file.earlier.map(|(bug, ..)| BaselineBug {
                bug: origins[&bug.id],
                has_evidence: bug.has_evidence,
            }),
        }
    });
    let groups = unflip_bug::group(&Vec::from_iter(members), &annotations.decisions());

    let mut sizes = HashMap::<&str, usize>::new();
    for (hash, _) in files.iter().filter_map(|it| it.crash) {
        *sizes.entry(name(hash)).or_default() += 1;
    }
    let part = |(hash, files): (&'a str, Vec<CrashFile<'a>>)| {
        let is_split = files.len() < sizes[hash];
        Part::new(hash, files, by_hash.get(hash).copied(), is_split, findings)
    };
    let bug = |group: Vec<usize>| {
        let files: Vec<_> = group.into_iter().map(|it| files[it].clone()).collect();
        let mut parts = BTreeMap::<_, Vec<_>>::new();
        for (file, (hash, _)) in files.iter().filter_map(|it| Some((it, it.crash?))) {
            parts.entry(name(hash)).or_default().push(file.clone());
        }
        Bug::new(
            files,
            parts.into_iter().map(part).collect(),
            findings,
            annotations,
        )
    };
    let mut bugs: Vec<_> = groups.into_iter().map(bug).collect();
    bugs.sort_by_cached_key(|it| {
        let first = it.entries().map(|it| &it.path).min();
        (
            ranking::order(it.class.as_ref(), it.entries().count()),
            first,
        )
    });
    distinguish(&mut bugs);
    bugs
}

/// Makes the ids of a finished triage's bugs final, so that no later file or result changes them.
pub fn settle_ids(ledger: &Ledger, annotations: &Annotations) -> Result<(), TriageError> {
    let findings = ledger.findings();
    let bugs = bugs(&findings, annotations);
    let firsts = bugs
        .iter()
        .map(|it| &it.files[0])
        .filter(|_| findings.is_finished);
    let unsettled =
        firsts.filter(|it| it.earlier.is_none() && !findings.settled.contains_key(&it.id));
    let records: Vec<_> = unsettled
        .map(|it| Record::Bug { id: it.id.clone() })
        .collect();
    drop(bugs);
    drop(findings);
    ledger.record(records)
}

/// Every file that belongs to a bug, the oldest first.
fn files<'a>(
    findings: &'a Findings,
    buckets: &[Bucket<'a>],
    annotations: &Annotations,
) -> Vec<CrashFile<'a>> {
    let mut entries = HashMap::<&str, Vec<&Entry>>::new();
    for entry in findings.files.values() {
        entries
            .entry(entry.digest().unwrap_or_default())
            .or_default()
            .push(entry);
    }
    let crash = |digest: &str| match findings.verdicts.get(digest)? {
        Verdict::Crashed { hash, rate } => Some((&**hash, *rate)),
        _ => None,
    };
    let parts =
        (findings.inherited.values()).flat_map(|bug| bug.parts.iter().map(move |it| (bug, it)));
    let mut inherited: Vec<_> = parts
        .flat_map(|(bug, part)| part.files.iter().map(move |it| (bug, part, it)))
        .collect();
    inherited.sort_by_key(|it| it.2.rank);
    let (mut ids, mut claimed, mut files) = (HashSet::new(), HashSet::new(), Vec::new());
    for earlier @ (_, _, file) in inherited.into_iter().filter(|it| ids.insert(&*it.2.id)) {
        let crash = crash(&file.digest)
            .filter(|_| file.retest == Retest::Crashes && claimed.insert(&*file.digest));
        files.push(CrashFile {
            id: file.id.clone(),
            digest: &file.digest,
            entries: crash
                .and_then(|_| entries.remove(&*file.digest))
                .unwrap_or_default(),
            rank: 0,
            crash,
            earlier: Some(earlier),
        });
    }

    let unclaimed = findings
        .verdicts
        .keys()
        .filter(|it| !claimed.contains(&***it));
    let own = unclaimed.filter_map(|digest| {
        Some(CrashFile {
            crash: Some(crash(digest)?),
            id: file_id(digest, |id| ids.contains(id)),
            entries: entries.remove(&**digest).unwrap_or_default(),
            digest,
            rank: 0,
            earlier: None,
        })
    });
    let is_wanted = |file: &CrashFile| {
        !file.entries.is_empty()
            || findings.settled.contains_key(&file.id)
            || annotations.first_written(&file.id).is_some()
            || file.crash.is_some_and(|it| findings.carried.contains(it.0))
    };
    let mut own: Vec<_> = own.filter(is_wanted).collect();
    // A bug should have the id of the file that people see, which is known once all are minimized.
    let examples: HashSet<_> = buckets.iter().map(Bucket::example).collect();
    let has_session = |digest| {
        findings
            .examples
            .get(digest)
            .is_some_and(|it| it.session.is_some())
    };
    own.sort_by_cached_key(|file| {
        let shown = (
            !examples.contains(file.digest),
            !has_session(file.digest),
            file.digest,
        );
        (
            findings
                .settled
                .get(&file.id)
                .copied()
                .unwrap_or(usize::MAX),
            annotations.first_written(&file.id).unwrap_or(u64::MAX),
            findings.is_finished.then_some(shown),
            findings.arrivals.get(file.digest),
        )
    });
    files.extend(own);
    (files.iter_mut().enumerate()).for_each(|(rank, file)| file.rank = rank);
    files
}

/// By digest, for the files whose cause has been looked for.
fn causes(findings: &Findings) -> HashMap<&str, Diagnosis> {
    let examples: Vec<_> = findings.examples.values().collect();
    let numbers = unflip_bug::causes(&Vec::from_iter(examples.iter().map(|it| it.explained())));
    let (mut causes, mut by_hash) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
    for (example, number) in examples.iter().zip(numbers) {
        causes.insert(
            &*example.digest,
            number.map_or(Diagnosis::Unknown, Diagnosis::Known),
        );
        by_hash.entry(&example.hash).or_default().push(number);
    }
    by_hash.retain(|_, all| {
        all.len() >= UNANIMOUS && all.iter().all(|it| it.is_some() && *it == all[0])
    });
    for (digest, with) in &findings.placed {
        let is_unanimous = findings
            .hash_of(digest)
            .is_some_and(|it| by_hash.contains_key(it));
        let unplaced = if is_unanimous {
            Diagnosis::NotSought
        } else {
            Diagnosis::Unknown
        };
        let cause = with.as_deref().and_then(|it| causes.get(it)).copied();
        causes.entry(digest).or_insert(cause.unwrap_or(unplaced));
    }
    causes
}

/// Gives each part whose crash reads like another's the first of these that only it has: its bug's
/// first suspect, a caller, the crash's detail, or else the name of a file.
fn distinguish(bugs: &mut [Bug]) {
    // Each is what must be unique, with the words for it. The first needs no words.
    let features = |suspects: &[Suspect], part: &Part| {
        let signature = part.stacks.first().map(|it| it.signature.clone());
        let Signature { frames, detail, .. } = signature.unwrap_or_default();
        let suspect = suspects
            .first()
            .map(|it| format!("first suspect {}", it.site));
        let mut all = vec![(String::new(), None)];
        all.extend(suspect.map(|it| (it.clone(), Some(it))));
        let callers = frames.iter().enumerate();
        all.extend(callers.map(|(at, it)| (frames[..=at].join("\n"), Some(format!("from {it}")))));
        all.extend(detail.map(|it| (it.clone(), Some(it))));
        let crash = part.crash();
        all.into_iter()
            .map(move |(key, words)| ((crash.clone(), key), words))
    };
    let mut counts = HashMap::<_, usize>::new();
    for bug in &*bugs {
        for (key, _) in bug.parts.iter().flat_map(|it| features(bug.suspects(), it)) {
            *counts.entry(key).or_default() += 1;
        }
    }
    for bug in bugs {
        let suspects = bug.suspects();
        for part in &mut bug.parts {
            let unique = features(suspects, part).find(|it| counts[&it.0] == 1);
            let file = || Some(format!("as in {}", part.example().name()));
            part.distinction = unique.map_or_else(file, |it| it.1);
        }
    }
}

impl<'a> CrashFile<'a> {
    /// Where it was found, here or in the baseline's campaign.
    pub fn path(&self) -> &'a Path {
        let own = self.entries.first().map(|it| &*it.path);
        own.or(self.earlier.map(|it| &*it.2.path))
            .unwrap_or(self.digest.as_ref())
    }

    pub fn name(&self) -> String {
        super::fuzzers::name_of(self.path()).to_string()
    }
}

impl<'a> Part<'a> {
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
        // The class of a split bucket may be that of its other bug.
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
        mut parts: Vec<Part<'a>>,
        findings: &'a Findings,
        annotations: &Annotations,
    ) -> Self {
        parts.sort_by_key(|it| (Reverse(it.entries().count()), it.hash()));
        let mut examples = parts.iter().flat_map(|it| it.examples.iter().copied());
        let mut bug = Self {
            example: examples.find(|it| !it.explanation.suspects.is_empty()),
            class: ranking::worst(parts.iter().flat_map(|it| &it.class)).cloned(),
            written: annotations.on(files.iter().map(|it| &*it.id)),
            evidence: String::new(),
            files,
            parts,
        };
        bug.evidence = bug.describe_evidence(findings, annotations);
        bug
    }

    pub fn id(&self) -> &str {
        &self.files[0].id
    }

    pub fn entries(&self) -> impl Iterator<Item = &'a Entry> {
        self.parts.iter().flat_map(Part::entries)
    }

    /// The ids of the files that show it on this build.
    pub fn crashing_ids(&self) -> BTreeSet<&str> {
        (self
            .files
            .iter()
            .filter(|it| it.crash.is_some())
            .map(|it| &*it.id))
        .collect()
    }

    /// Of its largest part, or as the baseline had it.
    pub fn stack(&self) -> Option<&'a Stack> {
        let earlier = || self.files[0].earlier?.1.stacks.first();
        self.parts
            .first()
            .map_or_else(earlier, |it| it.stacks.first().copied())
    }

    pub fn crash(&self) -> String {
        self.stack()
            .map_or(String::new(), |it| it.signature.headline())
    }

    pub fn suspects(&self) -> &'a [Suspect] {
        self.example.map_or(&[], |it| &it.explanation.suspects)
    }

    /// Its first suspect, or else its crash.
    pub fn title(&self) -> String {
        (self.suspects().first()).map_or_else(|| self.crash(), |it| it.site.to_string())
    }

    /// The ids of its files as people can part them: as they were before the last join, or else by
    /// bucket. With fewer than two sides it cannot be parted.
    pub fn sides(&self, annotations: &Annotations) -> Vec<Vec<String>> {
        let ids = |part: &Part| part.files.iter().map(|it| it.id.clone()).collect();
        (self.joined_from(annotations)).unwrap_or_else(|| self.parts.iter().map(ids).collect())
    }

    fn joined_from(&self, annotations: &Annotations) -> Option<Vec<Vec<String>>> {
        let ids: HashSet<_> = self.files.iter().map(|it| &it.id).collect();
        let own =
            |side: &Vec<String>| Vec::from_iter(side.iter().filter(|it| ids.contains(it)).cloned());
        let joins = annotations.decisions().into_iter().filter(|it| it.joined);
        let mut sides =
            joins.map(|it| Vec::from_iter(it.sides.iter().map(own).filter(|it| !it.is_empty())));
        sides.find(|it| it.len() > 1)
    }

    fn describe_evidence(&self, findings: &Findings, annotations: &Annotations) -> String {
        let examples = || self.parts.iter().flat_map(|it| &it.examples);
        let first = self.suspects().first().map(|it| &it.site);
        let mut firsts = examples().filter_map(|it| it.explanation.suspects.first());
        let explained = match (
            firsts.clone().count(),
            firsts.all(|it| Some(&it.site) == first),
        ) {
            (0 | 1, _) => "explained",
            (_, true) => "explained, with the same first suspect",
            (_, false) => "explained, with different first suspects",
        };
        let mut counts = BTreeMap::<_, u64>::new();
        for file in self.parts.iter().flat_map(|it| &it.files) {
            let example = findings.examples.get(file.digest);
            let basis = if example.is_some_and(|it| !it.explanation.suspects.is_empty()) {
                (0, explained)
            } else if findings
                .placed
                .get(file.digest)
                .is_some_and(Option::is_some)
            {
                (
                    1,
                    "placed by reverting an explained file's survivors, which ends the crash",
                )
            } else if file.earlier.is_some() {
                (2, "followed from the baseline")
            } else {
                (3, "by stack alone")
            };
            *counts.entry(basis).or_default() += file.entries.len().max(1) as u64;
        }
        let told = (counts.iter())
            .map(|((_, words), &count)| format!("{} {words}", counted(count, "file")));
        let mut sentences = vec![told.collect::<Vec<_>>().join("; ") + "."];
        if self.joined_from(annotations).is_some() {
            sentences.push("Someone joined it from several bugs.".into());
        }
        if self.files.iter().any(|it| {
            it.earlier
                .is_some_and(|it| matches!(it.2.retest, Retest::Presumed(_)))
        }) {
            sentences.push("It is taken for the baseline's bug by its signature, since none of that one's files could be run.".into());
        }
        let failure = examples().find_map(|it| it.explanation.failure.as_deref());
        sentences.extend(
            failure
                .filter(|_| first.is_none())
                .map(|why| format!("Its cause is unknown, since {why}.")),
        );
        let split = self.parts.iter().filter(|it| it.is_split);
        sentences.extend(split.map(|it| {
            format!(
                "Bucket {} also has files that do not show this cause.",
                it.hash()
            )
        }));
        sentences.join(" ")
    }
}
