//! What a ledger says once all of its records have been applied in order.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use unflip_core::class::CrashClass;
use unflip_core::search::Rate;
use unflip_core::signature::RulesVersion;
use unflip_target::exec::FuzzerSettings;

use super::baseline::EarlierBug;
use super::ranking;
use super::record::{Attempt, Entry, Example, LedgerRecord, Sequence, Stack, Verdict};

#[derive(Default)]
pub struct Findings {
    pub is_finished: bool,
    /// Of the build that they are about.
    pub program_digest: String,
    /// Whether a release began it that kept what people wrote in the journals.
    pub predates_store: bool,
    pub settings: FuzzerSettings,
    /// By digest.
    pub sequences: BTreeMap<String, Sequence>,
    pub files: BTreeMap<PathBuf, Entry>,
    pub gone: BTreeSet<PathBuf>,
    /// By digest, so that a file which is moved or copied is not run again.
    pub verdicts: HashMap<String, Verdict>,
    /// By hash.
    pub stacks: BTreeMap<String, Stack>,
    /// The signature rules under which new verdicts are recorded.
    pub rules: RulesVersion,
    /// The digests whose verdicts are of older rules than the latest.
    pub outdated: BTreeSet<String>,
    /// By digest, the hash that older rules gave.
    pub former_hashes: BTreeMap<String, String>,
    /// By digest, how many contents had a verdict before it.
    pub arrivals: HashMap<String, usize>,
    /// The ids that bugs were given, each with the number of those before it.
    pub settled: HashMap<String, usize>,
    /// The bugs of baselines, by id.
    pub inherited: BTreeMap<String, EarlierBug>,
    /// Before format 3, the hashes that the baseline's files still give.
    pub carried: BTreeSet<String>,
    /// Oldest first.
    pub attempts: Vec<Attempt>,
    /// By digest.
    pub examples: BTreeMap<String, Example>,
    /// For a content and an example, each by its digest, which of the example's repairs stop it.
    pub tried: BTreeMap<String, BTreeMap<String, Vec<bool>>>,
}

/// The files that give one crash.
pub struct Bucket<'a> {
    /// More than one where a single file was seen to give them all. The first names the bucket.
    pub hashes: Vec<&'a str>,
    pub files: Vec<(&'a Entry, Rate)>,
    pub attempts: Vec<&'a Attempt>,
    pub class: Option<CrashClass>,
}

impl Findings {
    /// Before any record of a ledger that was begun under these `rules`.
    pub fn under(rules: RulesVersion) -> Self {
        Self {
            rules,
            ..Self::default()
        }
    }

    pub fn apply(&mut self, record: LedgerRecord) {
        match record {
            LedgerRecord::Began => self.is_finished = false,
            LedgerRecord::Finished => self.is_finished = true,
            LedgerRecord::Settings(settings) => {
                self.settings = settings;
                self.verdicts.clear();
                self.outdated.clear();
                self.sequences.clear();
            }
            LedgerRecord::Sequence(it) => drop(self.sequences.insert(it.digest.clone(), *it)),
            LedgerRecord::File(entry) => {
                self.gone.remove(&entry.path);
                self.files.insert(entry.path.clone(), entry);
            }
            LedgerRecord::Gone { path } => {
                self.files.remove(&path);
                self.gone.insert(path);
            }
            LedgerRecord::Judged { digest, verdict } => {
                if self.rules < RulesVersion::LATEST {
                    self.outdated.insert(digest.clone());
                } else if self.outdated.remove(&digest) {
                    self.sequences.remove(&digest);
                }
                let count = self.arrivals.len();
                self.arrivals.entry(digest.clone()).or_insert(count);
                self.verdicts.insert(digest, verdict);
            }
            LedgerRecord::Doubted { digest } => drop(self.verdicts.remove(&digest)),
            LedgerRecord::Crash(stack) => {
                if ranking::supersedes(&stack, self.stacks.get(&stack.signature.hash)) {
                    self.stacks.insert(stack.signature.hash.clone(), stack);
                }
            }
            LedgerRecord::Rules { rules } => {
                self.rules = rules;
                let former =
                    |digest: &String| Some((digest.clone(), self.hash_of(digest)?.clone()));
                self.former_hashes = self.outdated.iter().filter_map(former).collect();
            }
            LedgerRecord::Outdated { digest } => drop(self.outdated.insert(digest)),
            LedgerRecord::Former {} => {}
            LedgerRecord::Bug { id } => {
                let count = self.settled.len();
                self.settled.entry(id).or_insert(count);
            }
            LedgerRecord::Inherited(bug) => drop(self.inherited.insert(bug.id.clone(), bug)),
            LedgerRecord::Carried { hash } => drop(self.carried.insert(hash)),
            LedgerRecord::Explained(example) => {
                drop(self.examples.insert(example.digest.clone(), *example))
            }
            LedgerRecord::Tried { digest, stops } => {
                self.tried.entry(digest).or_default().extend(stops)
            }
            LedgerRecord::Placed {} => {}
            LedgerRecord::Attempt(attempt) => {
                match self
                    .attempts
                    .iter_mut()
                    .rfind(|it| it.session == attempt.session)
                {
                    Some(earlier) => *earlier = *attempt,
                    None => self.attempts.push(*attempt),
                }
            }
        }
    }

    pub fn verdict(&self, entry: &Entry) -> Option<&Verdict> {
        self.verdicts.get(entry.digest()?)
    }

    pub fn hash_of(&self, digest: &str) -> Option<&String> {
        match self.verdicts.get(digest)? {
            Verdict::Crashed { hash, .. } => Some(hash),
            _ => None,
        }
    }

    /// The hashes that some file has from older rules. They cannot be compared with today's.
    pub fn outdated_hashes(&self) -> BTreeSet<&String> {
        let hashes = self.outdated.iter().map(|it| self.hash_of(it));
        hashes.flatten().collect()
    }

    /// Whether this content has crashed in some runs only.
    pub fn has_missed(&self, digest: &str) -> bool {
        matches!(self.verdicts.get(digest), Some(Verdict::Crashed { rate, .. }) if rate.misses() > 0)
    }

    /// By class, and then the largest first.
    pub fn buckets(&self) -> Vec<Bucket<'_>> {
        let aliases = self.aliases();
        let name = |hash| aliases.get(hash).copied().unwrap_or(hash);
        let mut buckets = BTreeMap::new();
        for entry in self.files.values() {
            if let Some(Verdict::Crashed { hash, rate }) = self.verdict(entry) {
                let new = || Bucket {
                    hashes: vec![name(hash)],
                    files: Vec::new(),
                    attempts: Vec::new(),
                    class: None,
                };
                buckets
                    .entry(name(hash))
                    .or_insert_with(new)
                    .files
                    .push((entry, *rate));
            }
        }
        for (&alias, &first) in aliases.iter().filter(|(alias, first)| alias != first) {
            buckets
                .entry(first)
                .and_modify(|bucket| bucket.hashes.push(alias));
        }
        for attempt in &self.attempts {
            buckets
                .entry(name(&attempt.hash))
                .and_modify(|bucket| bucket.attempts.push(attempt));
        }
        let mut buckets: Vec<_> = buckets.into_values().collect();
        (buckets.iter_mut()).for_each(|bucket| bucket.class = self.class_of(bucket));
        buckets.sort_by_key(|it| ranking::order(it.class.as_ref(), it.files.len()));
        buckets
    }

    /// The name of every session, also one that a better has replaced, with its file's digest.
    /// Attempts come first, the oldest first.
    pub fn sessions(&self) -> impl Iterator<Item = (&str, &str)> {
        let attempts = self.attempts.iter().map(|it| (&*it.session, &*it.digest));
        attempts.chain(
            (self.examples.values()).filter_map(|it| Some((it.session.as_deref()?, &*it.digest))),
        )
    }

    /// The worst of its files and results. Only a result has been tested for steering.
    fn class_of(&self, bucket: &Bucket) -> Option<CrashClass> {
        let attempts = bucket
            .best()
            .into_iter()
            .chain(bucket.attempts.iter().copied());
        let results = attempts.filter_map(|it| it.minimized()?.kept.as_ref()?.class.as_ref());
        let mut stacks = bucket.hashes.iter().filter_map(|&it| self.stacks.get(it));
        let files = stacks.clone().filter_map(|it| it.class.as_ref());
        let worst = ranking::worst(results.chain(files)).cloned();
        worst.or_else(|| stacks.next().map(ranking::by_signature))
    }

    /// Maps each hash to the lowest of those that share its bucket: the hashes that one file gives in
    /// turn, and those of stacks that were exhausted through one function.
    fn aliases(&self) -> BTreeMap<&str, &str> {
        let mut recursions = BTreeMap::<String, Vec<&str>>::new();
        let given = BTreeSet::from_iter(
            self.files
                .values()
                .filter_map(|it| self.hash_of(it.digest()?)),
        );
        for (hash, stack) in given
            .into_iter()
            .filter_map(|it| self.stacks.get_key_value(it))
        {
            for function in stack.signature.recursive_functions(&stack.frames) {
                recursions.entry(function).or_default().push(hash);
            }
        }
        let results = self.attempts.iter().filter_map(Attempt::minimized);
        let in_turn = results.map(|it| it.hashes.iter().map(String::as_str).collect());
        let mut aliases = BTreeMap::<&str, &str>::new();
        for hashes in in_turn.chain(recursions.into_values()) {
            let hashes = hashes.into_iter();
            let joined: Vec<&str> = hashes
                .map(|hash| *aliases.entry(hash).or_insert(hash))
                .collect();
            if let [_, _, ..] = joined[..] {
                let lowest = joined.iter().copied().min().unwrap_or_default();
                let members = aliases.values_mut().filter(|first| joined.contains(first));
                members.for_each(|first| *first = lowest);
            }
        }
        aliases
    }
}

impl<'a> Bucket<'a> {
    pub fn hash(&self) -> &'a str {
        self.hashes[0]
    }

    pub fn best(&self) -> Option<&'a Attempt> {
        best(self.attempts.iter().copied())
    }

    /// The digest of the file that was minimized, or else of the smallest.
    pub fn example(&self) -> &'a str {
        let smallest = || self.files.iter().min_by_key(|it| it.0.size)?.0.digest();
        (self.best().map(|it| &*it.digest).or_else(smallest)).unwrap_or_default()
    }

    pub fn is_flaky(&self) -> bool {
        let searched = self.attempts.iter().filter_map(|it| it.minimized()?.rate);
        let mut rates = self.files.iter().map(|&(_, rate)| rate).chain(searched);
        let mut results = self.attempts.iter().filter_map(|it| it.minimized());
        results.any(|it| it.hashes.len() > 1) || rates.any(|rate| rate.hits < rate.runs)
    }
}

/// The smallest of the results that were kept.
pub fn best<'a>(attempts: impl IntoIterator<Item = &'a Attempt>) -> Option<&'a Attempt> {
    let is_kept = |attempt: &&Attempt| attempt.minimized().is_some_and(|it| it.kept.is_some());
    attempts
        .into_iter()
        .filter(is_kept)
        .min_by_key(|attempt| attempt.rank())
}
