//! Follows a baseline's bugs to today's build by running their files.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use unflip_bug::{KnownCrash, Matcher};

use super::{Baseline, EarlierBug, EarlierPart, Inherited, Retest};
use crate::annotations::AnnotationLog;
use crate::context::{Context, Purpose, TriageStage, Watcher};
use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::prober::in_parallel;
use crate::record::{LedgerRecord, Stack, Verdict};
use crate::{TriageError, judge};

impl Baseline {
    /// Runs each of its files that today's build has not run yet, and takes its bugs on.
    pub(crate) fn follow(
        &self,
        context: &Context,
        watcher: &dyn Watcher,
    ) -> Result<(), TriageError> {
        let (standard, confidence) = (judge::standard(context), context.plan.settings.confidence);
        let (findings, mut due) = (context.ledger.findings(), Vec::new());
        for part in self.bugs.iter().flat_map(|it| &it.parts) {
            let patience = part.flaky.map_or(0, |rate| rate.runs_to_clear(confidence));
            let purpose = (part.stacks.first())
                .map_or(Purpose::Usual, |it| Purpose::of_kind(&it.signature.kind));
            let is_due = |digest| match findings.verdicts.get(digest) {
                Some(Verdict::Exited { runs, .. }) => *runs < patience,
                verdict => verdict.is_none(),
            };
            let files = part.files.iter().filter(|it| is_due(&it.digest));
            due.extend(files.filter_map(|it| Some((purpose, self.find(it)?, &it.path, patience))));
        }
        drop(findings);
        in_parallel(
            context,
            TriageStage::Comparing,
            &due,
            watcher,
            |prober, (purpose, path, like, patience)| {
                let standard = standard.with_patience(*patience);
                judge::judge(context, prober, *purpose, path, like, &standard).map(drop)
            },
        )?;
        match context.is_stopped() {
            true => Ok(()),
            false => self.take_on(&context.ledger, Some(context)),
        }
    }

    /// Records its bugs in `ledger` with what their files do there, and adds what people wrote.
    /// Without a `context` there is no build to look at.
    pub(crate) fn take_on(
        &self,
        ledger: &Ledger,
        context: Option<&Context>,
    ) -> Result<(), TriageError> {
        let findings = ledger.findings();
        let mut bugs = self.retest_all(&findings, context);
        // A merge has no build to look at, so it keeps what an earlier pass learnt with one.
        let knows_more = |new: &EarlierBug, old: &EarlierBug| match context {
            Some(_) => new != old,
            None => new.count_run() > old.count_run() || old.count_run() == 0 && new != old,
        };
        bugs.retain(|new| (findings.inherited.get(&new.id)).is_none_or(|old| knows_more(new, old)));
        drop(findings);
        // A fixed bug may come back, so the files that pass are kept too.
        for Inherited { file, .. } in bugs.iter().flat_map(EarlierBug::files) {
            let is_kept = ledger.folder.find_content(&file.digest, []).is_some();
            let path = (!is_kept).then(|| self.find(file)).flatten();
            if let Some(bytes) = path.and_then(|it| fs::read(it).ok()) {
                ledger.folder.keep_copy(&file.digest, &bytes)?;
            }
        }
        ledger.record(bugs.into_iter().map(LedgerRecord::Inherited))?;
        AnnotationLog::open(&ledger.folder)?.add(self.annotations.iter())
    }

    /// Its bugs, with what each file does according to `findings`.
    fn retest_all(&self, findings: &Findings, context: Option<&Context>) -> Vec<EarlierBug> {
        let parts = || {
            self.bugs
                .iter()
                .flat_map(|bug| bug.parts.iter().map(move |it| (bug, it)))
        };
        let known = |(bug, part): (&EarlierBug, &EarlierPart)| KnownCrash {
            bug: bug.id.clone(),
            crashes: part.stacks.iter().map(Stack::sighting).collect(),
        };
        let mut matcher = Matcher::new(parts().map(known).collect());
        let stacks: Vec<_> = parts().map(|it| &it.1.stacks).collect();
        for (index, (_, part)) in parts().enumerate() {
            let run = part
                .files
                .iter()
                .filter(|it| findings.verdicts.contains_key(&it.digest));
            let hashes = run.map(|it| findings.hash_of(&it.digest).map(String::as_str));
            matcher.learn(index, &Vec::from_iter(hashes));
        }
        let program: Option<&Path> = context.map(|it| it.engine().program());
        let (mut bugs, mut kept) = (self.bugs.clone(), HashMap::new());
        for (index, part) in bugs.iter_mut().flat_map(|it| &mut it.parts).enumerate() {
            let keeps = |later: &Stack| {
                let is_elsewhere = |it: usize| {
                    program.is_some_and(|program| later.is_elsewhere(stacks[it], program))
                };
                matcher.keeps(index, &later.sighting(), &is_elsewhere)
            };
            let checkers = context.and_then(|it| it.checkers.as_ref());
            let is_unchecked =
                |stack: &Stack| checkers.is_some_and(|it| stack.sighting().is_invisible_to(it));
            for file in &mut part.files {
                file.retest = match findings.verdicts.get(&file.digest) {
                    Some(Verdict::Crashed { hash, .. }) => {
                        let is_own = || findings.stacks.get(hash).is_some_and(keeps);
                        match *kept.entry((index, hash)).or_insert_with(is_own) {
                            true => Retest::Crashes,
                            false => Retest::OtherCrash,
                        }
                    }
                    Some(Verdict::Exited { .. }) if part.stacks.iter().any(is_unchecked) => {
                        Retest::Unchecked
                    }
                    Some(Verdict::Exited { .. }) => Retest::Passes,
                    _ => Retest::NotRun,
                };
            }
        }

        // A bug none of whose files was run may be one of today's crashes that no other bug has taken.
        let taken: HashSet<_> = kept
            .into_iter()
            .filter(|it| it.1)
            .map(|((_, hash), _)| hash)
            .collect();
        let today: Vec<_> = findings.stacks.iter().collect();
        let sightings: Vec<_> = today.iter().map(|it| it.1.sighting()).collect();
        let mut indices = 0..;
        for bug in &mut bugs {
            let is_unknown = bug.is_open && bug.count_run() == 0;
            for (part, index) in bug.parts.iter_mut().zip(&mut indices) {
                let found = is_unknown
                    .then(|| matcher.presume(index, &sightings))
                    .flatten();
                if let Some(hash) = found.map(|it| today[it].0).filter(|it| !taken.contains(it)) {
                    (part.files.iter_mut())
                        .for_each(|it| it.retest = Retest::Presumed(hash.clone()));
                }
            }
        }
        bugs
    }
}
