//! One regression test: its file, its report, and the settings that `run.sh` reads.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::time::Duration;

use unflip_core::reproduce::{CONFIDENCE, MOST_RUNS, Rate};
use unflip_core::signature::{Frame, HANG, MEMORY_LEAK, Signature};
use unflip_core::verification::{Checker, UbsanCheck, program_mark, unqualified};
use unflip_target::process::shell::{join, quote};
use unflip_target::util::digest;

use super::{SETTINGS, SETTINGS_MARK, Test, TestSink, WriteFile};
use crate::drive::{CrashLine, EarlierRun, is_variable_name};
use crate::report::printable_line;

/// For one run, which may be on a slower machine; and for a hang, unless the user gave a limit.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const HANG_LIMIT: Duration = Duration::from_secs(1);
const NO_NAMES: &str = "the bug was found with --env, but no name was kept; list the names in \
    `variables`, and delete `doubt`";
const UNBLANKED: &str =
    "# This file was not blanked. If it holds nothing private, commit it with `git add -f`.";
const NEEDS_REFERENCE: &str =
    "the failure is a difference from another build; check it with `unflip verify --reference`";
const TOO_RARE: &str = "the crash is too rare for so few runs to show that it is gone";

pub struct TestCase<'a> {
    /// Names its subfolder.
    pub id: &'a str,
    pub signature: &'a Signature,
    /// The checker that saw it, where more than its kind shows that.
    pub checker: Option<Checker>,
    /// The frames that its signature covers.
    pub frames: &'a [Frame],
    pub earlier: &'a EarlierRun,
    /// What the target saw the file called.
    pub input_name: &'a str,
    /// How often the file gave the crash.
    pub rate: Rate,
    pub file_name: &'a str,
    pub file: &'a WriteFile<'a>,
    /// Whether the file has not been blanked. Git is then told to ignore it.
    pub is_unblanked: bool,
    /// The source line of the crash.
    pub line: Option<&'a CrashLine>,
    pub report: &'a str,
}

/// The text of a `case.sh`.
struct Assignments(String);

impl Assignments {
    fn set(&mut self, name: &str, value: Option<impl AsRef<OsStr>>) {
        self.0
            .extend(value.map(|it| format!("{name}={}\n", quote(it))));
    }

    fn set_number(&mut self, name: &str, value: Option<impl ToString>) {
        self.set(name, value.map(|it| it.to_string()));
    }

    fn set_flag(&mut self, name: &str, holds: bool) {
        self.set(name, holds.then_some("yes"));
    }

    /// The script splits a list at blanks, so it can hold only plain words.
    fn set_list<'a>(&mut self, name: &str, words: impl Iterator<Item = &'a String>) {
        let words = Vec::from_iter(words.filter(|it| quote(it) == **it).map(String::as_str));
        self.set(name, (!words.is_empty()).then(|| words.join(" ")));
    }
}

impl TestCase<'_> {
    /// `stem`, with the extension of `input_name` if that is a plain one.
    pub fn file_name(stem: &str, input_name: &str) -> String {
        let extension = Path::new(input_name).extension().and_then(|it| it.to_str());
        let is_plain =
            |it: &&str| (1..=8).contains(&it.len()) && it.chars().all(char::is_alphanumeric);
        (extension.filter(is_plain)).map_or(stem.to_owned(), |it| format!("{stem}.{it}"))
    }

    pub fn write(&self, sink: &mut TestSink) -> io::Result<()> {
        let mut file = Vec::new();
        (self.file)(&mut file)?;
        let arguments = join(self.earlier.options.command.iter().skip(1));
        let identity = [
            &file[..],
            arguments.as_bytes(),
            self.signature.kind.as_bytes(),
        ];
        // The hash in a session from elsewhere must not lead out of the folder.
        let name = self.id.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        let identity = digest::of(&identity.join(&0));
        let mut files = vec![
            (self.file_name.into(), file),
            ("report.md".into(), self.report.into()),
        ];
        let ignore = format!("{UNBLANKED}\n/{}\n", self.file_name);
        files.extend(
            self.is_unblanked
                .then(|| (".gitignore".into(), ignore.into())),
        );
        files.push((SETTINGS.into(), self.settings().into()));
        let name = format!("{name:-<1}");
        sink(&Test {
            name,
            identity,
            files,
        })
    }

    fn settings(&self) -> String {
        let mut out = Assignments(format!("{SETTINGS_MARK}\n"));
        out.set("title", Some(printable_line(&self.signature.headline())));
        out.set("file", Some(self.file_name));
        self.how_to_run(&mut out);
        self.how_it_fails(&mut out);
        self.what_it_needs(&mut out);
        out.0
    }

    fn how_to_run(&self, out: &mut Assignments) {
        let (options, conditions) = (&self.earlier.options, &self.earlier.conditions);
        let name = (options.input_name.as_deref()).or(Path::new(self.input_name).file_name());
        out.set("name", name.or(Some("input".as_ref())));
        out.set("arguments", Some(join(options.arguments())));
        // A program that opens the name by itself finds it in the working directory.
        let opened = (options.input_name.as_deref()).filter(|_| !options.names_input());
        let fixed = options.input_path.as_deref().map(Path::as_os_str);
        out.set("input_path", fixed.or(opened));
        out.set("directory", conditions.given_directory.as_ref());
        let names = conditions.variables.keys();
        out.set_list("variables", names.filter(|it| is_variable_name(it)));
        let variables = conditions
            .clone()
            .with_short_digests()
            .variables
            .into_iter();
        let digests = variables.filter_map(|(name, it)| Some(format!("{name}:{}", it.digest?)));
        out.set_list("value_digests", Vec::from_iter(digests).iter());
        out.set_number("runs", Some(self.rate.runs_to_clear(CONFIDENCE)));
        out.set_flag("flaky", self.rate.misses() > 0);
        let limit = match self.signature.kind == HANG {
            true => Some(options.timeout.unwrap_or(HANG_LIMIT)),
            false => options.timeout.filter(|&it| it > TIME_LIMIT),
        };
        out.set_number("seconds", limit.map(|it| it.as_secs_f64()));
        let memory = options.memory_limit.map(|it| it >> 10);
        out.set_number("memory_kib", memory.or(conditions.address_space_limit));
        out.set_number(
            "stack_kib",
            conditions.stack_limit.filter(|_| self.is_signal()),
        );
        out.set_flag("aslr", options.aslr || options.script);
        out.set_flag("sanitized", !conditions.sanitized.is_empty());
        let defaults = options.fuzzer.sanitizer_defaults("ASAN_OPTIONS");
        let most =
            (options.fuzzer.memory_limit_mb).map(|it| format!(":max_allocation_size_mb={it}"));
        let all = defaults.to_owned() + &most.unwrap_or_default();
        out.set("sanitizer_defaults", (!defaults.is_empty()).then_some(all));
    }

    fn how_it_fails(&self, out: &mut Assignments) {
        let (options, conditions) = (&self.earlier.options, &self.earlier.conditions);
        let kind = self.signature.kind.as_str();
        let status = kind.strip_prefix("exit status ");
        // Of a Rust panic in a child process, only the message comes through.
        let is_hidden_panic = kind == "panic" && self.is_native() && conditions.hides_crashes;
        let panic = is_hidden_panic.then_some(" panicked at ");
        let pattern = options.fail_on_output.as_deref().or(panic);
        let failure = match kind {
            _ if options.script => Some("script"),
            _ if pattern.is_some() => Some("output"),
            _ if status.is_some() => Some("exit"),
            MEMORY_LEAK => Some("leak"),
            _ => None,
        };
        out.set("failure", failure);
        out.set("failing_status", status);
        out.set("pattern", pattern);
        // Older work does not say whether its crashes showed in the exit status.
        let may_hide = conditions.hides_crashes || conditions.time.is_none();
        let is_fault = self.is_signal() || kind.starts_with("uncaught ") && self.is_native();
        out.set_flag("hidden", may_hide && is_fault);
    }

    /// What a pass needs, to show that the test could have failed.
    fn what_it_needs(&self, out: &mut Assignments) {
        let (earlier, kind) = (self.earlier, &self.signature.kind);
        out.set_list("needs", earlier.conditions.files.iter());
        let program = Path::new(&earlier.options.command[0]).file_name();
        out.set("program_name", program);
        out.set("program_mark", program_mark(self.frames));
        // A fix of a library or a script leaves the program's own file as it is.
        let is_in_program = |it: &Frame| it.module.as_deref().map(OsStr::new) == program;
        let is_whole_build = earlier.modules.is_empty() && self.frames.iter().any(is_in_program);
        out.set(
            "faulty_digest",
            is_whole_build.then_some(&earlier.program_digest),
        );
        if let Some(checker) = Checker::needed(kind, self.checker, &earlier.conditions) {
            let culprit = self
                .frames
                .get(self.signature.culprit.unwrap_or(0) as usize);
            out.set("checker", Some(checker.name()));
            out.set("checker_mark", Some(checker.mark()));
            out.set(
                "checker_module",
                checker.module(culprit, &earlier.conditions),
            );
            out.set("source", culprit.and_then(Frame::file_name));
            out.set(
                "function",
                culprit.and_then(Frame::bare_function).map(unqualified),
            );
            out.set("statement", self.line.map(|it| &it.digest));
            if let Some(check) = UbsanCheck::of(kind) {
                out.set("ubsan_flags", Some(check.in_flags()));
                out.set("ubsan_handlers", Some(check.handlers));
                out.set_flag("ubsan_shared", check.shares_handlers());
                out.set_list("ubsan_earlier", earlier.conditions.ubsan_handlers.iter());
            }
        }
        let no_names = (!earlier.unnamed_variables.is_empty()).then_some(NO_NAMES);
        let too_rare = (self.rate.runs_to_clear(CONFIDENCE) == MOST_RUNS).then_some(TOO_RARE);
        out.set(
            "doubt",
            no_names.or(too_rare).or(earlier
                .options
                .reference
                .as_ref()
                .filter(|_| self.frames.is_empty())
                .map(|_| NEEDS_REFERENCE)),
        );
    }

    fn is_signal(&self) -> bool {
        self.signature.kind.starts_with("SIG") || self.signature.kind == "stack-overflow"
    }

    /// Whether the frames come from a debugger, and not from a runtime's own report.
    fn is_native(&self) -> bool {
        let mut modules = self.frames.iter().filter_map(|it| it.module.as_deref());
        modules.any(|it| it != Frame::STANDARD_LIBRARY)
    }
}
