//! Compares a triage with an earlier one.
//!
//! That a campaign has no file for an earlier bucket does not show that its bug is gone, and any
//! edit above a crash moves its line and so changes its hash. Both are settled by running
//! every file of the earlier bucket on today's target.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use unflip_core::search::Rate;
use unflip_core::signature::RulesVersion;
use unflip_target::exec::FuzzerSettings;

use super::annotations::Annotation;
use super::context::{Context, Purpose, Stage, Watcher};
use super::copies::digest_of;
use super::findings::{Bucket, Findings};
use super::ledger::{Folder, JSON_NAME};
use super::loose_signature::functions;
use super::prober::in_parallel;
use super::record::{Entry, Record, Verdict};
use super::{TriageError, judge};

/// The part of an earlier result's JSON that a comparison needs.
#[derive(Deserialize)]
pub struct Baseline {
    #[serde(default = "RulesVersion::first")]
    rules: RulesVersion,
    #[serde(default)]
    fuzzer_settings: FuzzerSettings,
    buckets: Vec<Earlier>,
    #[serde(default)]
    pub(super) annotations: Vec<Annotation>,
    #[serde(default)]
    files: Vec<Listed>,
    /// The hashes in it that older rules signed.
    #[serde(default)]
    outdated: Vec<String>,
    /// Where the JSON lies.
    #[serde(skip)]
    folder: PathBuf,
}

#[derive(Deserialize)]
struct Listed {
    path: PathBuf,
    hash: Option<String>,
}

#[derive(Default, Deserialize)]
struct Earlier {
    hash: String,
    #[serde(default)]
    hashes: Vec<String>,
    #[serde(default)]
    crash: String,
    #[serde(default)]
    kind: String,
    #[serde(default)]
    frames: Vec<String>,
    minimized: Option<PathBuf>,
    example: Option<PathBuf>,
    example_digest: Option<String>,
    /// Its files, if it has to be run. Reading them all can take long.
    #[serde(skip)]
    files: OnceLock<Files>,
    #[serde(skip)]
    listed: Vec<Wanted>,
    /// How often its files crashed, if that was not always.
    #[serde(skip)]
    flaky: Option<Rate>,
}

/// A file of a bucket, with its digest where the baseline's ledger is at hand.
struct Wanted {
    path: PathBuf,
    digest: Option<String>,
}

#[derive(Default)]
struct Files {
    /// With their digests.
    found: Vec<(PathBuf, String)>,
    missing: usize,
}

#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    /// The hashes of the buckets that the baseline lacks.
    pub new: Vec<String>,
    /// Those that may be a bucket of the baseline that older rules signed, and whose files are gone.
    pub undecided: Vec<String>,
    /// The rest are the baseline's buckets that have no file here. Their own files no longer give their crash,
    pub no_longer_reproduce: Vec<Absent>,
    /// or they do,
    pub still_reproduce: Vec<Absent>,
    /// or they could not be run.
    pub untested: Vec<Absent>,
    /// Those of `still_reproduce` of which some file no longer crashes.
    pub partly_fixed: Vec<Absent>,
    /// Each hash of the baseline with a hash that its crash has today.
    #[serde(skip)]
    pub same: Vec<(String, String)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Absent {
    pub hash: String,
    pub crash: String,
    /// Its files that still give its crash.
    pub still: Vec<String>,
    /// How many of its files could not be found.
    pub missing: usize,
}

impl Baseline {
    /// From a triage's folder or its JSON.
    pub fn read(given: &Path) -> Result<Self, TriageError> {
        let path = if given.is_dir() {
            given.join(JSON_NAME)
        } else {
            given.to_owned()
        };
        let refused = |cause: String| TriageError::Baseline {
            path: given.to_owned(),
            cause,
        };
        if given.is_dir() && !path.exists() {
            return Err(refused(format!("it has no {JSON_NAME}")));
        }
        let bytes =
            unflip_target::util::stream::read(&path).map_err(TriageError::reading(&path))?;
        // PowerShell saves what a command prints as UTF-16, with a byte-order mark.
        let (json, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed || json.contains('\0') {
            let cause = "it is neither UTF-8 nor UTF-16 with a byte-order mark";
            return Err(refused(cause.into()));
        }
        let mut baseline: Self =
            serde_json::from_str(&json).map_err(|error| refused(error.to_string()))?;
        baseline.folder = path.with_file_name("");
        baseline.list_files();
        Ok(baseline)
    }

    pub(super) fn folder(&self) -> Folder {
        Folder(self.folder.clone())
    }

    /// A ledger beside the JSON also knows each file's digest and rate, if it is of the same triage.
    fn list_files(&mut self) {
        let ledger = self.folder().read().ok().flatten();
        let findings = ledger.map(|(_, findings)| findings).unwrap_or_default();
        let buckets = findings.buckets();
        let known: HashMap<_, _> = buckets.iter().map(|it| (it.hash(), it)).collect();
        let mut paths = HashMap::<_, Vec<_>>::new();
        for Listed { path, hash } in std::mem::take(&mut self.files) {
            paths.entry(hash).or_default().push(path);
        }
        for earlier in &mut self.buckets {
            let Some(bucket) = known.get(&*earlier.hash) else {
                let own = paths
                    .remove(&Some(earlier.hash.clone()))
                    .unwrap_or_default();
                let others = own
                    .into_iter()
                    .filter(|it| Some(it) != earlier.example.as_ref());
                let example = (earlier.example.clone()).map(|path| Wanted {
                    path,
                    digest: earlier.example_digest.clone(),
                });
                earlier.listed = example
                    .into_iter()
                    .chain(others.map(|path| Wanted { path, digest: None }))
                    .collect();
                continue;
            };
            let wanted = |(entry, _): &(&Entry, _)| Wanted {
                path: entry.path.clone(),
                digest: entry.digest().map(Into::into),
            };
            earlier.listed = bucket.files.iter().map(wanted).collect();
            let searched = bucket.attempts.iter().filter_map(|it| it.minimized()?.rate);
            let rates = bucket.files.iter().map(|it| it.1).chain(searched);
            earlier.flaky = flaky_rate(rates);
        }
        // Else one campaign without a file for a known bug would make it new in the next.
        for (stack, contents) in findings.carried() {
            let wanted = |&(digest, _): &(&str, _)| Wanted {
                path: PathBuf::new(),
                digest: Some(digest.into()),
            };
            self.buckets.push(Earlier {
                hash: stack.signature.hash.clone(),
                crash: stack.signature.headline(),
                kind: stack.signature.kind.clone(),
                frames: stack.signature.frames.clone(),
                listed: contents.iter().map(wanted).collect(),
                flaky: flaky_rate(contents.iter().map(|it| it.1)),
                ..Earlier::default()
            });
        }
    }

    fn files<'a>(&self, earlier: &'a Earlier) -> &'a Files {
        earlier
            .files
            .get_or_init(|| earlier.find_files(&self.folder()))
    }

    pub(super) fn settings(&self) -> &FuzzerSettings {
        &self.fuzzer_settings
    }

    /// Compares today's `buckets`, by what `findings` say of the baseline's files.
    pub(super) fn compare(&self, findings: &Findings, buckets: &[Bucket]) -> Comparison {
        let mut comparison = Comparison {
            new: buckets.iter().map(|it| it.hash().to_owned()).collect(),
            ..Comparison::default()
        };
        let mut lost = Vec::new();
        let mut names = HashMap::<&str, Vec<&str>>::new();
        for bucket in buckets {
            for &hash in &bucket.hashes {
                names.entry(hash).or_default().push(bucket.hash());
            }
        }
        for earlier in &self.buckets {
            let own = || std::iter::once(&earlier.hash).chain(&earlier.hashes);
            let none = Files::default();
            let is_unmoved =
                own().any(|hash| names.contains_key(&**hash)) && !self.is_outdated(earlier);
            let files = if is_unmoved {
                &none
            } else {
                self.files(earlier)
            };
            let (mut still, mut today, mut passed, mut ended) =
                (Vec::new(), BTreeSet::new(), false, false);
            let found = files
                .found
                .iter()
                .map(|(path, digest)| (Some(path), digest));
            // Today's files may include one that the baseline has lost.
            let listed = earlier
                .listed
                .iter()
                .filter_map(|it| Some((None, it.digest.as_ref()?)));
            for (path, digest) in found.chain(listed) {
                let Some(verdict) = findings.verdicts.get(digest) else {
                    continue;
                };
                passed |= matches!(verdict, Verdict::Exited { .. });
                ended |= !matches!(verdict, Verdict::TimedOut { .. });
                if let Some(hash) = self.hash_today(earlier, verdict, findings) {
                    today.insert(hash);
                    still.extend(path.map(|it| it.to_string_lossy().into_owned()));
                }
            }
            let here = own()
                .chain(today.iter().copied())
                .filter_map(|hash| names.get(&**hash));
            let here: BTreeSet<_> = here.flatten().collect();
            let successors = here
                .iter()
                .map(|&&it| it)
                .chain(today.iter().map(|it| it.as_str()));
            for successor in successors {
                (comparison.same).extend(own().map(|hash| (hash.clone(), successor.to_owned())));
            }
            // `merge` runs nothing, so a file may be there and have no verdict.
            let is_unrun = files
                .found
                .iter()
                .any(|it| !findings.verdicts.contains_key(&it.1));
            if self.is_outdated(earlier)
                && (files.missing > 0 || files.found.is_empty() || is_unrun)
            {
                lost.push(earlier);
            }
            let absent = Absent {
                hash: earlier.hash.clone(),
                crash: earlier.crash.clone(),
                still,
                missing: files.missing,
            };
            match (here.is_empty(), today.is_empty(), ended) {
                (false, ..) => {}
                (_, false, _) => {
                    comparison
                        .partly_fixed
                        .extend(passed.then(|| absent.clone()));
                    comparison.still_reproduce.push(absent);
                }
                (_, _, true) if !self.is_outdated(earlier) || files.missing == 0 => {
                    comparison.no_longer_reproduce.push(absent)
                }
                _ => comparison.untested.push(absent),
            }
        }
        let known: BTreeSet<_> = comparison.same.iter().map(|(_, today)| today).collect();
        comparison.new.retain(|hash| !known.contains(hash));
        let may_be_lost = |hash: &mut String| {
            let signature = findings.stacks.get(hash).map(|it| &it.signature);
            (lost.iter()).any(|it| signature.is_some_and(|today| today.may_have_been(&it.frames)))
        };
        comparison.undecided = comparison.new.extract_if(.., may_be_lost).collect();
        comparison
    }

    /// The hash in `verdict`, if that is the `earlier` crash, perhaps on other lines.
    fn hash_today<'a>(
        &self,
        earlier: &Earlier,
        verdict: &'a Verdict,
        findings: &Findings,
    ) -> Option<&'a String> {
        let Verdict::Crashed { hash, .. } = verdict else {
            return None;
        };
        let today = &findings.stacks.get(hash)?.signature;
        let is_same = self.is_outdated(earlier)
            || earlier.has(hash)
            || today.kind == earlier.kind && functions(&today.frames) == functions(&earlier.frames);
        is_same.then_some(hash)
    }

    /// Whether older rules signed it. Its signature then says little, and its files sign it again.
    fn is_outdated(&self, earlier: &Earlier) -> bool {
        self.rules < RulesVersion::LATEST || self.outdated.contains(&earlier.hash)
    }

    /// Runs the files of the buckets that have not turned up here.
    pub(super) fn replay(
        &self,
        context: &Context,
        watcher: &dyn Watcher,
    ) -> Result<(), TriageError> {
        let (standard, confidence) = (judge::standard(context), context.plan.settings.confidence);
        let findings = context.ledger.findings();
        let buckets = findings.buckets();
        let here: BTreeSet<_> = buckets.iter().flat_map(|it| it.hashes.clone()).collect();
        let is_absent = |it: &&Earlier| {
            self.is_outdated(it)
                || !std::iter::once(&it.hash)
                    .chain(&it.hashes)
                    .any(|it| here.contains(&**it))
        };
        let mut due = Vec::new();
        for earlier in self.buckets.iter().filter(is_absent) {
            let patience = earlier
                .flaky
                .map_or(0, |rate| rate.runs_to_clear(confidence));
            let is_due = |digest| match findings.verdicts.get(digest) {
                Some(Verdict::Exited { runs, .. }) => *runs < patience,
                verdict => verdict.is_none(),
            };
            let files = self
                .files(earlier)
                .found
                .iter()
                .filter(|(_, digest)| is_due(digest));
            due.extend(files.map(|(path, _)| (Purpose::of_kind(&earlier.kind), path, patience)));
        }
        drop(findings);
        in_parallel(
            context,
            Stage::Comparing,
            &due,
            watcher,
            |prober, &(purpose, path, patience)| {
                judge::judge(
                    context,
                    prober,
                    purpose,
                    path,
                    &standard.with_patience(patience),
                )
                .map(drop)
            },
        )?;
        let findings = context.ledger.findings();
        let buckets = findings.buckets();
        let same = self.compare(&findings, &buckets).same;
        let mut carried: BTreeSet<_> = same.into_iter().map(|(_, today)| today).collect();
        let here: BTreeSet<_> = buckets.into_iter().flat_map(|it| it.hashes).collect();
        carried.retain(|hash| !here.contains(&**hash) && !findings.carried.contains(hash));
        drop(findings);
        (context.ledger).record(carried.into_iter().map(|hash| Record::Carried { hash }))
    }
}

fn flaky_rate(rates: impl Iterator<Item = Rate>) -> Option<Rate> {
    rates.filter(|it| it.misses() > 0).reduce(|all, it| Rate {
        hits: all.hits.saturating_add(it.hits),
        runs: all.runs.saturating_add(it.runs),
    })
}

impl Earlier {
    fn has(&self, hash: &str) -> bool {
        self.hash == *hash || self.hashes.iter().any(|it| it == hash)
    }

    fn find_files(&self, folder: &Folder) -> Files {
        // The results may have been copied here from another machine.
        let moved = |path: &PathBuf| {
            Some(
                folder
                    .bucket(path.parent()?.file_name()?.to_str()?)
                    .join(path.file_name()?),
            )
        };
        let minimized = self
            .minimized
            .iter()
            .flat_map(|path| moved(path).into_iter().chain([path.clone()]));
        let read = |path: PathBuf| Some((digest_of(&path)?, path));
        let find = |Wanted { path, digest }: &Wanted| match digest {
            Some(digest) => Some((digest.clone(), folder.find_content(digest, [&**path])?)),
            None => read(path.clone()),
        };
        let listed: Vec<_> = self.listed.iter().filter_map(find).collect();
        let missing = self.listed.len() - listed.len();
        let found = minimized.filter_map(read).take(1).chain(listed);
        Files {
            found: found.map(|(digest, path)| (path, digest)).collect(),
            missing,
        }
    }
}
