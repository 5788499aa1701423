//! Crashes that need the inputs before them, which AFL++ keeps under `AFL_PERSISTENT_RECORD`.
//!
//! It records every crash, saved or not, so a record's number is not that of a crash file. The two
//! are matched by content: a record ends with the input that crashed.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use unflip_target::exec::{Cancel, End, Mode, TargetOptions, Traits, Worker, whole_file};
use unflip_target::process::shell::quote;
use unflip_target::util::digest;

use super::TriageError;
use super::context::{Context, Purpose, TriageStage, Watcher};
use super::fuzzers::{afl, children, name_of};
use super::prober::in_parallel;
use super::record::{LedgerRecord, Sequence, Stack, Verdict};

/// How many of the records that end with one crash file are tried.
const MOST_TRIED: usize = 3;

/// Replays the records of the crash files that do not crash by themselves.
pub fn replay_all(context: &Context, watcher: &dyn Watcher) -> Result<(), TriageError> {
    let findings = context.ledger.findings();
    let (mut folders, mut due) = (HashMap::new(), BTreeMap::new());
    for entry in findings.files.values() {
        let (Some(Verdict::Exited { .. }), Some(digest), Some(folder)) =
            (findings.verdict(entry), entry.digest(), entry.path.parent())
        else {
            continue;
        };
        let is_known = |it: &Sequence| it.files.iter().all(|file| Path::new(file).exists());
        if !findings.sequences.get(digest).is_some_and(is_known) {
            let records = folders.entry(folder).or_insert_with(|| records_in(folder));
            due.extend(
                records
                    .get(digest)
                    .map(|it| (digest.to_owned(), it.clone())),
            );
        }
    }
    let due = Vec::from_iter(due);
    drop(findings);
    in_parallel(
        context,
        TriageStage::Replaying,
        &due,
        watcher,
        |_, (digest, records)| {
            let mut sequence = describe(context, digest, &records[0], None);
            for files in records.iter().take(MOST_TRIED) {
                if let Some(stack) = replay(context, files)? {
                    sequence = describe(context, digest, files, Some(stack));
                    break;
                }
            }
            context
                .ledger
                .record([LedgerRecord::Sequence(Box::new(sequence))])
        },
    )
}

/// For a fuzzer that ran many inputs in one process.
pub fn suggest_recording(context: &Context, watcher: &dyn Watcher) {
    let findings = context.ledger.findings();
    let is_lost = |(digest, verdict): (&String, &Verdict)| {
        matches!(verdict, Verdict::Exited { .. }) && !findings.sequences.contains_key(digest)
    };
    if findings.verdicts.iter().any(is_lost) {
        watcher.notice(
            "AFL++ ran many inputs in each process, so a file that does not crash by itself may need \
             those before it; AFL_PERSISTENT_RECORD has the fuzzer keep them",
        );
    }
}

/// The files of each record in order, by the digest of the last.
fn records_in(folder: &Path) -> HashMap<String, Vec<Vec<PathBuf>>> {
    let number = |path: &PathBuf| afl::record_number(&name_of(path)).map(str::to_owned);
    let mut files = children(folder);
    files.retain(|path| number(path).is_some() && path.is_file());
    let mut records = HashMap::<_, Vec<_>>::new();
    for record in files.chunk_by(|a, b| number(a) == number(b)) {
        if let [_, .., last] = record
            && let Ok(digest) = fs::File::open(last).and_then(digest::of_reader)
        {
            records.entry(digest).or_default().push(record.to_vec());
        }
    }
    records
}

/// A libFuzzer harness takes any number of files. Other programs could take a second path for their
/// output, so they get the variables with which AFL++'s own runtime replays a record.
fn place_for_files(options: &TargetOptions) -> Option<usize> {
    let traits = Traits::of(options);
    let place = options.command.iter().position(|word| word == "@@");
    place.filter(|_| traits.is_libfuzzer || traits.is_afl_driver)
}

fn variables(last: &Path) -> [(String, std::ffi::OsString); 2] {
    let number = afl::record_number(&name_of(last))
        .unwrap_or_default()
        .into();
    [
        ("AFL_PERSISTENT_REPLAY".into(), number),
        ("AFL_PERSISTENT_DIR".into(), last.with_file_name("").into()),
    ]
}

/// Has each run go through all of `files` but the last, whose place the candidate takes.
pub fn lead_up_to_last(options: &mut TargetOptions, files: &[PathBuf]) {
    let Some((last, before)) = files.split_last() else {
        return;
    };
    match place_for_files(options) {
        Some(at) => drop(
            options
                .command
                .splice(at..at, before.iter().map(Into::into)),
        ),
        None => options.env.extend(variables(last)),
    }
}

/// A record that cannot be run, such as one too long for a command line, gives no crash.
fn replay(context: &Context, files: &[PathBuf]) -> Result<Option<Stack>, TriageError> {
    let intake = &context.setup(Purpose::Usual)?.intake;
    let run = || -> Result<_, TriageError> {
        let last = &files[files.len() - 1];
        let bytes = fs::read(last).map_err(TriageError::reading(last))?;
        let target = intake
            .target
            .vary(|options| lead_up_to_last(options, files))?;
        let (timer, cancel) = (target.engine.timer(), Cancel::on([&intake.stop]));
        let mut worker = Worker::new(&target.engine, "input".as_ref())?;
        context.count_runs(1);
        Ok(worker
            .run(&mut whole_file(&bytes), &timer, Mode::Calibrate, &cancel)?
            .end)
    };
    match run() {
        Ok(End::Crash(crash)) => Ok(Some(Stack::of(&crash))),
        Err(error) if context.is_stopped() => Err(error),
        _ => Ok(None),
    }
}

fn describe(context: &Context, digest: &str, files: &[PathBuf], stack: Option<Stack>) -> Sequence {
    let (engine, last) = (context.engine(), &files[files.len() - 1]);
    let name = name_of(last);
    let start = name.split_inclusive(',').next().unwrap_or_default();
    let command = match place_for_files(engine.options()) {
        Some(_) => {
            let pattern = format!(" {}*", quote(last.with_file_name(start)));
            engine.command().replacen(" @@", &pattern, 1)
        }
        None => {
            let set = variables(last).map(|(name, value)| format!("{name}={}", quote(value)));
            format!("{} {}", set.join(" "), engine.command())
        }
    };
    Sequence {
        digest: digest.to_owned(),
        files: files.iter().map(|it| it.to_string_lossy().into()).collect(),
        command,
        stack,
    }
}
