//! Commands for the user to paste, which do by hand what a run does.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use unflip_core::signature::{Crash, HANG};

use super::TargetOptions;
use super::program::Program;
use super::sanitizer::{Checks, Reporters};
use crate::backend::fault::{Fault, Trigger};
use crate::backend::stub::Guest;
use crate::gdb::backtrace::Backtrace;
use crate::process::panic_site::RAISE;
use crate::process::shell::{join, quote};

/// Keeps every child under GDB, and goes on whenever one of them merely exits.
const FOLLOW_CHILDREN: [&str; 2] = ["set detach-on-fork off", "set schedule-multiple on"];
const RUN_PAST_EXITS: &str =
    r#"python while not gdb.selected_thread(): gdb.execute("inferior 1"); gdb.execute("continue")"#;

/// What the crashes seen so far say about how to catch one under GDB.
#[derive(Default)]
pub(super) struct Reproducer {
    crashes_in_child: bool,
    /// Whether a crash lay in a child process, or a handler turned one into an exit.
    pub hides_crashes: bool,
    panics: bool,
    is_stripped_rust: bool,
    pub sanitizers: Reporters,
    /// By hash, for the crashes whose latest run survived something first.
    recoveries: HashMap<String, Recovery>,
}

impl Reproducer {
    /// Takes note of the fault that was signed as `hash`, and of any sanitizer's report on it.
    pub fn learn(
        &mut self,
        hash: &str,
        Fault { details, stack }: &Fault<Arc<Backtrace>>,
        report: &str,
    ) {
        self.is_stripped_rust |= stack.below_raise.is_some();
        self.crashes_in_child |= details.in_child;
        self.panics |= details.event == Trigger::Panic;
        self.hides_crashes |= details.in_child || details.is_handled;
        self.sanitizers.note(report);
        let event = details.event;
        match details.survived_before {
            Some(times) => self
                .recoveries
                .insert(hash.into(), Recovery { event, times }),
            None => self.recoveries.remove(hash),
        };
    }
}

/// A crash that comes after signals or panics that the target survived.
#[derive(Clone, Copy)]
struct Recovery {
    event: Trigger,
    /// How many of those were the same event as the crash.
    times: u32,
}

impl Recovery {
    /// Has GDB run past all that was survived. Any panic breakpoint must be the latest one set.
    fn commands(self) -> Vec<String> {
        let mut commands = vec!["handle all nostop noprint pass".to_owned()];
        if let Trigger::Signal(signal) = self.event {
            commands.push(format!("catch signal {signal}"));
        }
        commands.extend((self.times > 0).then(|| format!("ignore $bpnum {}", self.times)));
        commands
    }
}

pub(super) fn plain(program: &Program, input: &Path, seen: &Reproducer) -> String {
    with_input_in_place(program, input, |input| {
        let mut words = assignments(&program.options.env);
        words.extend(
            [quote(&program.path)]
                .into_iter()
                .chain(arguments(program, input)),
        );
        match memory_limit(program, seen) {
            Some(limit) => format!("({limit} && {})", words.join(" ")),
            None => words.join(" "),
        }
    })
}

pub(super) fn under_gdb(
    program: &Program,
    input: &Path,
    seen: &Reproducer,
    crash: &Crash,
) -> String {
    if let Some(reference) = program
        .reference
        .as_ref()
        .filter(|_| crash.is_wrong_answer())
    {
        let path = reference.path.clone();
        let both = [
            program,
            &Program {
                path,
                ..program.clone()
            },
        ];
        return both
            .map(|it| plain(it, input, seen) + "; echo \"status $?\"")
            .join("; ");
    }
    let recovery = seen.recoveries.get(&crash.signature.hash).copied();
    // GDB would have no signal to stop at, and LeakSanitizer does not work under it.
    let is_reported =
        crash.signal.is_none() && crash.registers.is_empty() && !crash.backtrace.is_empty();
    if program.options.script || is_reported && crash.signature.kind != HANG {
        return plain(program, input, seen);
    }
    if let Some(guest) = &program.guest {
        return with_input_in_place(program, input, |input| through_stub(program, guest, input));
    }
    with_input_in_place(program, input, |input| {
        let mut run = vec!["run".to_owned()];
        if let Some(interpreter) = &program.interpreter {
            run.extend(
                interpreter
                    .argument
                    .iter()
                    .map(quote)
                    .chain([quote(&program.path)]),
            );
        }
        run.extend(arguments(program, input));
        let (wrapper, run) = (exec_wrapper(program, seen, crash), run.join(" "));

        let mut commands: Vec<&str> = wrapper.as_deref().into_iter().collect();
        let panics = recovery.map_or(seen.panics, |recovery| recovery.event == Trigger::Panic);
        let stop = format!(
            "break {}",
            if seen.is_stripped_rust {
                RAISE
            } else {
                "rust_panic"
            }
        );
        commands.extend(
            ["set breakpoint pending on", &stop]
                .iter()
                .filter(|_| panics),
        );
        let skipping = recovery.map(Recovery::commands).unwrap_or_default();
        commands.extend(skipping.iter().map(String::as_str));
        commands.extend(FOLLOW_CHILDREN.iter().filter(|_| seen.crashes_in_child));
        commands.push(&run);
        commands.extend(seen.crashes_in_child.then_some(RUN_PAST_EXITS));
        commands.push("backtrace");
        let options = join(commands.into_iter().flat_map(|command| ["-ex", command]));
        format!("gdb -q {options} {}", quote(program.executable()))
    })
}

/// `program` is a portable one. Variables are only named, since their values may be secrets.
pub(super) fn unflip_arguments(program: &Program) -> String {
    let options = TargetOptions {
        cwd: None,
        env: Vec::new(),
        reference: None,
        input_path: program.input_path.clone(),
        ..program.options.clone()
    };
    let mut words = options
        .unusual_flags()
        .iter()
        .map(quote)
        .collect::<Vec<_>>();
    words.extend((program.cwd != Path::new(".")).then(|| format!("--cwd {}", quote(&program.cwd))));
    words.extend((program.reference.iter()).map(|it| format!("--reference {}", quote(&it.path))));
    let names = program.options.env.iter().map(|(name, _)| quote(name));
    words.extend(names.map(|name| format!("--env {name}=\"${{{name}?}}\"")));
    // The target's path starts from its working directory, and unflip's argument from the user's.
    let steps = program.path.components();
    let below = steps.skip_while(|it| matches!(it, Component::CurDir | Component::ParentDir));
    let path = match program.name_on_path() {
        Some(name) => name.into(),
        None => Path::new(".").join(PathBuf::from_iter(below)),
    };
    let arguments = options.command[1..].iter().map(quote);
    words.extend(["--".into(), quote(path)].into_iter().chain(arguments));
    words.join(" ")
}

fn through_stub(program: &Program, guest: &Guest, input: &Path) -> String {
    let mut emulator = assignments(&program.options.env);
    emulator.extend([quote(&program.path), "-g \"$s\"".into()]);
    emulator.extend(arguments(program, input));
    let sysroot = quote(format!("set sysroot {}", guest.sysroot.display()));
    format!(
        "(s=$(mktemp -d)/gdb; {} & until [ -S \"$s\" ]; do sleep 0.1; done; \
         gdb-multiarch -q -iex {sysroot} -ex \"target remote $s\" -ex continue -ex backtrace {})",
        emulator.join(" "),
        quote(&guest.path)
    )
}

/// Gives the target its variables and its memory limit, which must not reach GDB itself.
fn exec_wrapper(program: &Program, seen: &Reproducer, crash: &Crash) -> Option<String> {
    let checks = match crash.comes_after_error() {
        true => Checks::AllErrors,
        false => Checks::FirstError,
    };
    let mut variables = program.options.env.clone();
    variables.extend(seen.sanitizers.variables(&program.options, checks));
    let variables = assignments(&variables).join(" ");
    // GDB counts the execs on the way to the target, so a wrapper must make exactly one.
    match memory_limit(program, seen) {
        Some(limit) => Some(format!(
            "set exec-wrapper sh -c {} sh",
            quote(format!("{limit}; {variables} exec \"$@\""))
        )),
        None if variables.is_empty() => None,
        None => Some(format!("set exec-wrapper env {variables}")),
    }
}

fn memory_limit(program: &Program, seen: &Reproducer) -> Option<String> {
    let bytes = program
        .options
        .memory_limit
        .filter(|_| !seen.sanitizers.any())?;
    Some(format!("ulimit -v {}", bytes >> 10))
}

fn assignments(variables: &[(String, OsString)]) -> Vec<String> {
    variables
        .iter()
        .map(|(name, value)| format!("{name}={}", quote(value)))
        .collect()
}

fn arguments(program: &Program, input: &Path) -> impl Iterator<Item = String> {
    let redirection = program.reads_stdin().then(|| format!("< {}", quote(input)));
    program
        .arguments(input)
        .into_iter()
        .map(quote)
        .chain(redirection)
}

/// Precedes a command with the steps that put the input, and the shell, where the target expects.
fn with_input_in_place(
    program: &Program,
    input: &Path,
    command: impl FnOnce(&Path) -> String,
) -> String {
    let input: PathBuf = match program.cwd.is_absolute() {
        true => std::path::absolute(input).unwrap_or_else(|_| input.into()),
        // The command is a portable one.
        false => input.into(),
    };
    let named = (program.options.input_name.as_ref()).map(|name| program.cwd.join(name));
    let named = named.filter(|named| *named != input);
    let command = match program.input_path.as_ref().or(named.as_ref()) {
        // With a backup, since the user may have a file of their own there.
        Some(fixed) => format!(
            "cp --backup=numbered {} && {}",
            join([&input, fixed]),
            command(fixed)
        ),
        None => command(&input),
    };
    let cwd = program.cwd_for(named.as_ref().unwrap_or(&input));
    if cwd == Path::new(".") || std::env::current_dir().is_ok_and(|here| here == cwd) {
        return command;
    }
    // A subshell leaves the user's shell where it was.
    format!("(cd {} && {command})", quote(cwd))
}
