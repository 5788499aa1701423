//! The evidence that *fixed* needs: this is another build of the program, run in the same way, that
//! read the files and could have shown the bug. Each doubt says which of that is missing.

use std::ffi::OsString;
use std::path::Path;

use unflip_core::signature::Frame;
use unflip_core::verification::{Checker, Conditions, are_same_arguments, weakening_option};
use unflip_target::exec::{Engine, Inspection, TargetOptions};
use unflip_target::process::shell::{join, quote};
use unflip_target::util::digest;
use unflip_target::util::sync::lock;

use super::Verify;
use super::case::Case;
use super::inherit::OldBuild;

const UNFINISHED: &str =
    "the triage never finished, so the bug may have files that it has not sorted; run it again";
const NO_PLACE: &str =
    "the earlier command had @@ and this one has none, so it may never see the file";
const SAME_BUILD: &str = "this is the very build that crashed, so something else has changed";
const OTHER_PROGRAM: &str =
    "this program has neither the earlier one's name nor any function or source file of the crash";
const SANITIZERS: [&str; 6] = ["ASAN", "HWASAN", "LSAN", "MSAN", "TSAN", "UBSAN"];

pub struct Doubts<'a> {
    old: &'a OldBuild,
    options: &'a TargetOptions,
    pub build: Inspection<'a>,
    is_unfinished: bool,
    /// How the two builds were run differently, whatever the bug.
    difference: Option<String>,
    is_another_build: bool,
}

impl<'a> Doubts<'a> {
    /// Make it once each bug's files have been run.
    pub fn new(verify: &'a Verify, engine: &'a Engine) -> Self {
        let old = &verify.subject.earlier;
        let build = Inspection::new(engine, &old.run.modules);
        let mut doubts = Self {
            is_another_build: build.is_another_build(&old.run.program_digest, old.time),
            is_unfinished: verify.subject.is_unfinished(),
            difference: None,
            options: engine.options(),
            build,
            old,
        };
        let (earlier, now) = (&old.run.conditions, engine.conditions(&old.run.conditions));
        let keeps_settings = !verify.ignores_fuzzer || old.run.options.fuzzer.is_empty();
        let dropped = "the earlier build was run with the fuzzer's settings";
        doubts.difference = (doubts.other_arguments())
            .or_else(|| unless(keeps_settings, dropped))
            .or_else(|| doubts.other_flag())
            .or_else(|| earlier.difference(&now))
            .or_else(|| doubts.other_directory(&now, engine));
        doubts
    }

    /// The likeliest cause comes first, since one mistake in a command raises several doubts.
    pub fn about(&self, case: &Case) -> Option<String> {
        let (old, new) = (&self.old.run.options, self.options);
        let has_place =
            new.names_input() || new.input_path.is_some() || new.input_name.is_some() || new.script;
        let is_slower = case.is_hang() && new.timeout > old.timeout;
        let frames = Vec::from_iter(case.stacks.iter().flat_map(|it| it.frames.clone()));
        let is_same_program = || (self.build).is_same_program(old.command[0].as_ref(), &frames);
        unless(!self.is_unfinished, UNFINISHED)
            .or_else(|| unless(has_place || !old.names_input(), NO_PLACE))
            .or_else(|| refuses_everything(case))
            .or_else(|| self.difference.clone())
            .or_else(|| unless(!is_slower, "the hang was found with another --timeout"))
            .or_else(|| self.lacks_checker(case))
            .or_else(|| unless(self.is_another_build, SAME_BUILD))
            .or_else(|| lock(&case.seen).unread.map(Into::into))
            .or_else(|| unless(is_same_program(), OTHER_PROGRAM))
    }

    fn other_arguments(&self) -> Option<String> {
        let words = |options: &TargetOptions| {
            let arguments = options.command[1..].iter();
            Vec::from_iter(arguments.map(|it| it.to_string_lossy().into_owned()))
        };
        let (old, new) = (words(&self.old.run.options), words(self.options));
        let is_same =
            are_same_arguments(&old, &new, |old, new| self.build.is_part_of_build(old, new));
        let [old, new] = [old, new].map(|words| match words.is_empty() {
            true => "none".into(),
            false => format!("`{}`", join(&words)),
        });
        let doubt = format!("the earlier build's arguments were {old}, and this one's are {new}");
        unless(is_same, &doubt)
    }

    fn other_flag(&self) -> Option<String> {
        let (old, new) = (&self.old.run.options, self.options);
        // An older triage's ledger has each variable in this form.
        let as_stored = |(name, value): &(String, OsString)| {
            let word = [b"--env", name.as_bytes(), value.as_encoded_bytes()].join(&b'=');
            format!("--env={}", digest::of(&word))
        };
        let given = Vec::from_iter(new.env.iter().map(as_stored));
        let has_variables = (self.old.run.unnamed_variables.iter()).all(|it| given.contains(it));
        let name = |options: &TargetOptions| {
            let of_path = options.input_path.as_deref().and_then(Path::file_name);
            of_path
                .or(options.input_name.as_deref())
                .map(OsString::from)
        };
        let has_name = name(old).is_none() || name(old) == name(new);
        let has_memory = (self.old.memory_limit()).is_none_or(|it| new.memory_limit == Some(it));
        let has_status = old.fail_on_exit.is_none() || old.fail_on_exit == new.fail_on_exit;
        let has_pattern = old.fail_on_output.is_none() || old.fail_on_output == new.fail_on_output;
        let flags = [
            ("--env", has_variables),
            ("--input-path", has_name || old.input_path.is_none()),
            ("--input-name", has_name),
            ("--memory-limit", has_memory),
            ("--aslr", old.aslr == new.aslr),
            ("--script", old.script == new.script),
            ("--fail-on-exit", has_status),
            ("--fail-on-output", has_pattern),
        ];
        let (flag, _) = flags.into_iter().find(|it| !it.1)?;
        Some(format!(
            "the earlier build was run with another {flag}; run this one in the same way"
        ))
    }

    /// Another checkout has another path, so it is enough that it holds what the program looks for.
    fn other_directory(&self, now: &Conditions, engine: &Engine) -> Option<String> {
        let earlier = &self.old.run.conditions;
        let old = Path::new(earlier.directory.as_ref()?);
        let new = Path::new(now.directory.as_deref().unwrap_or("/"));
        let has_moved = old.canonicalize().unwrap_or(old.into()) != new;
        let is_counterpart = old.file_name() == new.file_name()
            || now.given_directory.is_some() && engine.program().starts_with(new);
        if let Some(given) = earlier.given_directory.as_ref().map(quote)
            && has_moved
            && !is_counterpart
        {
            return Some(format!(
                "the earlier build was run with --cwd {given}; give it again"
            ));
        }
        // Older work has no list, but its folder may still be there.
        let unlisted = (earlier.time.is_none() && has_moved)
            .then(|| engine.named_files(old, &self.old.run.modules));
        let mut files = earlier.files.iter().chain(unlisted.iter().flatten());
        let missing = quote(files.find(|it| !new.join(it).exists())?);
        Some(format!(
            "the earlier build's working directory held {missing}, which the program names, and this one's does not"
        ))
    }

    fn lacks_checker(&self, case: &Case) -> Option<String> {
        let (kind, earlier) = (case.kind(), &self.old.run.conditions);
        let checker = Checker::needed(kind, case.stacks.iter().find_map(|it| it.checker), earlier)?;
        let (culprit, name) = (case.culprit(), checker.name());
        let line = case.stacks.first().and_then(|it| it.line.as_ref());
        let has_failed = &|text: &str| line.is_some_and(|it| it.is(text));
        let needs_no_check = |culprit: &Frame| match (checker, line.and(culprit.file_name())) {
            (Checker::Assertions, _) => self.build.lost_its_asserts(culprit, has_failed),
            (Checker::Undefined, Some(file)) => {
                (self.build).lost_its_operations(kind, &earlier.ubsan_handlers, file, has_failed)
            }
            _ => false,
        };
        let is_there = (self.build).has_checker(checker, kind, checker.module(culprit, earlier))
            || culprit.is_some_and(needs_no_check);
        if !is_there {
            return Some(match checker {
                Checker::ShadowMemory => {
                    format!("the earlier build gave {kind} under {name}, and this build lacks it")
                }
                Checker::Valgrind => {
                    format!("only {name} reports {kind}, and this command does not run it")
                }
                _ if checker.is_sanitizer() => format!(
                    "only a sanitizer reports {kind}, and this build lacks that check of {name}"
                ),
                _ => format!("the crash came from {name}, which this build was compiled without"),
            });
        }
        // Options that were recorded have been compared already. Older work has no record of them.
        let is_unknown =
            |name: &_| (earlier.variables.get(name)).is_none_or(|it| it.digest.is_none());
        let names = SANITIZERS.iter().map(|it| format!("{it}_OPTIONS"));
        let mut unknown = names.filter(|it| checker.is_sanitizer() && is_unknown(it));
        unknown.find_map(|name| {
            let options = self.options.variable(&name)?.into_string().ok()?;
            let option = weakening_option(&options, case.is_leak())?;
            Some(format!("{name} sets {option}, which can hide {kind}"))
        })
    }
}

fn unless(holds: bool, doubt: &str) -> Option<String> {
    (!holds).then(|| doubt.to_owned())
}

/// A fix may refuse the bug's files, but not the seed and every variation as well.
fn refuses_everything(case: &Case) -> Option<String> {
    let (seen, earlier) = (lock(&case.seen), &case.statuses);
    let is_accepted =
        |status: &i32| *status == 0 || !earlier.contains(&0) && earlier.contains(status);
    let is_suspect =
        seen.has_control && !earlier.is_empty() && !seen.statuses.iter().any(is_accepted);
    let statuses = Vec::from_iter(seen.statuses.iter().map(i32::to_string)).join(" or ");
    let output = match seen.last_line.trim() {
        "" => String::new(),
        line => format!(" ({line:.200})"),
    };
    let doubt = format!(
        "the program exits with status {statuses} whatever it is given{output}; check the command"
    );
    unless(!is_suspect || statuses.is_empty(), &doubt)
}
