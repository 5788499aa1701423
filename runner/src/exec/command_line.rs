//! Commands for the user to paste, which do by hand what a run does.

use std::ffi::OsString;
use std::path::Path;

use super::sanitizer;
use super::shell::{join, quote};
use super::target::Target;

/// What the crashes seen so far say about how to catch one under GDB.
#[derive(Clone, Copy, Default)]
pub(super) struct Habits {
    pub crashes_in_child: bool,
    pub panics: bool,
    pub sanitized: bool,
}

pub(super) fn plain(target: &Target, input: &Path) -> String {
    let (setup, input) = setup(target, input, &target.options.env);
    let run = format!("{} {}", quote(&target.program), arguments(target, &input));
    enclose(target, &input, &setup, run.trim_end(), true)
}

pub(super) fn under_gdb(target: &Target, input: &Path, habits: Habits) -> String {
    let (setup, input) = setup(target, input, &[]);
    let mut variables = target.options.env.clone();
    if habits.sanitized {
        variables.extend(sanitizer::variables_for_debugging(&target.options));
    }
    let mut commands: Vec<String> = Vec::new();
    // Through a wrapper, so that neither reaches GDB itself.
    let mut wrapper: Vec<String> = variables.iter().map(assignment).collect();
    if let Some(bytes) = target.options.memory_limit.filter(|_| !habits.sanitized) {
        commands.push(format!(
            "set exec-wrapper sh -c 'ulimit -v {}; exec env \"$@\"' sh",
            bytes >> 10
        ));
    }
    if !wrapper.is_empty() {
        wrapper.insert(
            0,
            commands
                .pop()
                .unwrap_or_else(|| "set exec-wrapper env".into()),
        );
        commands.push(wrapper.join(" "));
    }
    if habits.crashes_in_child {
        commands.push("set follow-fork-mode child".into());
    }
    if habits.panics {
        commands.extend([
            "set breakpoint pending on".into(),
            "break rust_panic".into(),
        ]);
    }
    let script = target.interpreter.iter().flat_map(|interpreter| {
        interpreter
            .argument
            .iter()
            .map(quote)
            .chain([quote(&target.program)])
    });
    let run: Vec<String> = script.chain([arguments(target, &input)]).collect();
    commands.extend([
        format!("run {}", run.join(" ")).trim_end().into(),
        "backtrace".into(),
    ]);

    let options = commands.iter().flat_map(|command| ["-ex", command]);
    let gdb = format!("gdb -q {} {}", join(options), quote(target.executable()));
    enclose(target, &input, &setup, &gdb, false)
}

fn assignment((name, value): &(String, OsString)) -> String {
    format!("{name}={}", quote(value))
}

/// What goes before the program's name, and the path at which the program then finds the input.
fn setup(
    target: &Target,
    input: &Path,
    variables: &[(String, OsString)],
) -> (String, std::path::PathBuf) {
    let input = std::path::absolute(input).unwrap_or_else(|_| input.into());
    let variables: String = variables
        .iter()
        .map(|variable| assignment(variable) + " ")
        .collect();
    match &target.input_path {
        Some(fixed) => (
            format!("cp {} && {variables}", join([&input, fixed])),
            fixed.clone(),
        ),
        None => (variables, input),
    }
}

fn arguments(target: &Target, input: &Path) -> String {
    let arguments = join(target.arguments(input));
    if target.reads_stdin() {
        format!("{arguments} < {}", quote(input))
            .trim_start()
            .into()
    } else {
        arguments
    }
}

/// Adds the folder and the memory limit, in a subshell so that the user's shell keeps its own.
fn enclose(
    target: &Target,
    input: &Path,
    setup: &str,
    command: &str,
    limit_memory: bool,
) -> String {
    let cwd = target.cwd_for(input);
    let mut steps = String::new();
    if std::env::current_dir().ok().as_deref() != Some(cwd) {
        steps += &format!("cd {} && ", quote(cwd));
    }
    if let Some(bytes) = target.options.memory_limit.filter(|_| limit_memory) {
        steps += &format!("ulimit -v {} && ", bytes >> 10);
    }
    if steps.is_empty() {
        format!("{setup}{command}")
    } else {
        format!("({steps}{setup}{command})")
    }
}
