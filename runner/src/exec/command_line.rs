//! Commands for the user to paste, which do by hand what a run does.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::fault::{Backtrace, Event, Fault};
use super::panic_site::RAISE;
use super::sanitizer::Reporters;
use super::shell::{join, quote};
use super::target::Target;

/// Keeps every child under GDB, and goes on whenever one of them merely exits.
const FOLLOW_CHILDREN: [&str; 2] = ["set detach-on-fork off", "set schedule-multiple on"];
const RUN_PAST_EXITS: &str =
    r#"python while not gdb.selected_thread(): gdb.execute("inferior 1"); gdb.execute("continue")"#;

/// What the crashes seen so far say about how to catch one under GDB.
#[derive(Clone, Copy, Default)]
pub(super) struct Habits {
    pub crashes_in_child: bool,
    pub panics: bool,
    pub is_stripped_rust: bool,
    pub sanitizers: Reporters,
}

impl Habits {
    pub fn learn(&mut self, Fault { site, stack }: &Fault<Arc<Backtrace>>, report: &str) {
        self.is_stripped_rust |= stack.below_raise.is_some();
        self.crashes_in_child |= site.in_child;
        self.panics |= site.event == Event::Panic;
        self.sanitizers.hear(report);
    }
}

/// A crash that comes after signals or panics that the target survived.
#[derive(Clone, Copy)]
pub(super) struct Recovery {
    pub event: Event,
    /// How many of those were the same event as the crash.
    pub times: u32,
}

impl Recovery {
    /// Has GDB run past all that was survived. Any panic breakpoint must be the latest one set.
    fn commands(self) -> Vec<String> {
        let mut commands = vec!["handle all nostop noprint pass".to_owned()];
        if let Event::Signal(signal) = self.event {
            commands.push(format!("catch signal {signal}"));
        }
        commands.extend((self.times > 0).then(|| format!("ignore $bpnum {}", self.times)));
        commands
    }
}

pub(super) fn plain(target: &Target, input: &Path, habits: Habits) -> String {
    with_input_in_place(target, input, |input| {
        let mut words = assignments(&target.options.env);
        words.extend(
            [quote(&target.program)]
                .into_iter()
                .chain(arguments(target, input)),
        );
        match memory_limit(target, habits) {
            Some(limit) => format!("({limit} && {})", words.join(" ")),
            None => words.join(" "),
        }
    })
}

pub(super) fn under_gdb(
    target: &Target,
    input: &Path,
    habits: Habits,
    recovery: Option<Recovery>,
) -> String {
    // A script does not crash; whatever it does about that is up to the script.
    if target.options.script {
        return plain(target, input, habits);
    }
    with_input_in_place(target, input, |input| {
        let mut run = vec!["run".to_owned()];
        if let Some(interpreter) = &target.interpreter {
            run.extend(
                interpreter
                    .argument
                    .iter()
                    .map(quote)
                    .chain([quote(&target.program)]),
            );
        }
        run.extend(arguments(target, input));
        let (wrapper, run) = (exec_wrapper(target, habits), run.join(" "));

        let mut commands: Vec<&str> = wrapper.as_deref().into_iter().collect();
        let panics = recovery.map_or(habits.panics, |recovery| recovery.event == Event::Panic);
        let stop = format!(
            "break {}",
            if habits.is_stripped_rust {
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
        commands.extend(FOLLOW_CHILDREN.iter().filter(|_| habits.crashes_in_child));
        commands.push(&run);
        commands.extend(habits.crashes_in_child.then_some(RUN_PAST_EXITS));
        commands.push("backtrace");
        let options = join(commands.into_iter().flat_map(|command| ["-ex", command]));
        format!("gdb -q {options} {}", quote(target.executable()))
    })
}

/// Gives the target its variables and its memory limit, which must not reach GDB itself.
fn exec_wrapper(target: &Target, habits: Habits) -> Option<String> {
    let mut variables = target.options.env.clone();
    variables.extend(habits.sanitizers.variables(&target.options));
    let variables = assignments(&variables).join(" ");
    // GDB counts the execs on the way to the target, so a wrapper must make exactly one.
    match memory_limit(target, habits) {
        Some(limit) => Some(format!(
            "set exec-wrapper sh -c {} sh",
            quote(format!("{limit}; {variables} exec \"$@\""))
        )),
        None if variables.is_empty() => None,
        None => Some(format!("set exec-wrapper env {variables}")),
    }
}

fn memory_limit(target: &Target, habits: Habits) -> Option<String> {
    let bytes = target
        .options
        .memory_limit
        .filter(|_| !habits.sanitizers.any())?;
    Some(format!("ulimit -v {}", bytes >> 10))
}

fn assignments(variables: &[(String, OsString)]) -> Vec<String> {
    variables
        .iter()
        .map(|(name, value)| format!("{name}={}", quote(value)))
        .collect()
}

fn arguments(target: &Target, input: &Path) -> impl Iterator<Item = String> {
    let redirection = target.reads_stdin().then(|| format!("< {}", quote(input)));
    target
        .arguments(input)
        .into_iter()
        .map(quote)
        .chain(redirection)
}

/// Precedes a command with the steps that put the input, and the shell, where the target expects.
fn with_input_in_place(
    target: &Target,
    input: &Path,
    command: impl FnOnce(&Path) -> String,
) -> String {
    let input: PathBuf = std::path::absolute(input).unwrap_or_else(|_| input.into());
    let command = match &target.input_path {
        // With a backup, since the user may have a file of their own there.
        Some(fixed) => format!(
            "cp --backup=numbered {} && {}",
            join([&input, fixed]),
            command(fixed)
        ),
        None => command(&input),
    };
    let cwd = target.cwd_for(&input);
    if std::env::current_dir().is_ok_and(|here| here == cwd) {
        return command;
    }
    // A subshell leaves the user's shell where it was.
    format!("(cd {} && {command})", quote(cwd))
}
