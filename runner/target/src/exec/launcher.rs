//! From the user's options to a [`Launch`].

use std::ffi::OsStr;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use super::program::Program;
use super::sanitizer::{self, Checks, ReportFile};
use super::valgrind;
use crate::process::launch::Launch;
use crate::process::module::Elf;

const RUST_BACKTRACE: &str = "RUST_BACKTRACE";

/// Knows who enforces the memory limit: the kernel, or a sanitizer, which cannot start under the
/// kernel's limit.
pub(super) struct Launcher {
    sanitizer_limits_memory: AtomicBool,
    has_libfuzzer: bool,
}

/// The ways in which the launches of one worker differ.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    /// Sanitizers put names in their reports.
    symbolize: bool,
    checks: Checks,
    sanitizer_limits_memory: bool,
    has_libfuzzer: bool,
}

impl Launcher {
    pub fn new(elf: Option<&Elf>) -> Self {
        Self {
            sanitizer_limits_memory: elf.is_some_and(|it| it.has_shadow_memory).into(),
            has_libfuzzer: elf.is_some_and(|it| it.has_libfuzzer),
        }
    }

    pub fn variant(&self, symbolize: bool, checks: Checks) -> Variant {
        Variant {
            checks,
            has_libfuzzer: self.has_libfuzzer,
            symbolize,
            sanitizer_limits_memory: self.sanitizer_limits_memory.load(Ordering::Relaxed),
        }
    }

    /// Whether a sanitizer behind a wrapper says in `output` that it could not start under the
    /// kernel's limit. Later launches then leave the limit to it.
    pub fn hands_limit_to_sanitizer(&self, launch: &Launch, output: &str) -> bool {
        let denied =
            launch.address_space_limit.is_some() && sanitizer::was_denied_address_space(output);
        (self.sanitizer_limits_memory).fetch_or(denied, Ordering::Relaxed);
        denied
    }
}

impl Variant {
    pub fn launch(self, program: &Program, input: &Path, report: &ReportFile) -> Launch {
        let options = &program.options;
        let cwd = program.cwd_for(input).to_owned();
        let (address_space_limit, sanitizer_limit) = match self.sanitizer_limits_memory {
            true => (None, options.memory_limit),
            false => (options.memory_limit, None),
        };
        let mut variables = vec![("PWD".to_owned(), cwd.clone().into())];
        // Many shells export this, and it makes each panic a hundred times slower. GDB has the stack.
        if options.expects_crashes() && std::env::var_os(RUST_BACKTRACE).is_some() {
            variables.push((RUST_BACKTRACE.into(), "0".into()));
        }
        variables.extend_from_slice(&options.env);
        let name = program.path.file_name().unwrap_or_default();
        if options.expects_crashes() && (name == "node" || name == "nodejs") {
            // The usual ten frames may all be Node's own, or only part of a recursion.
            let users = options.variable("NODE_OPTIONS").unwrap_or_default();
            variables.push((
                "NODE_OPTIONS".into(),
                [OsStr::new("--stack-trace-limit=200 "), &users]
                    .into_iter()
                    .collect(),
            ));
        }
        if options.expects_crashes() {
            variables.extend(valgrind::variable(program));
        }
        let mut command = [vec![program.path.clone().into()], program.arguments(input)].concat();
        if options.fail_on_hang && self.has_libfuzzer {
            // Its own limit would end the run before it is sampled.
            command.push("-timeout=0".into());
        }
        // A script decides for itself what a failure is, and may expect the sanitizers' defaults.
        if !options.script {
            variables.extend(sanitizer::variables(
                options,
                report,
                self.symbolize,
                self.checks,
                sanitizer_limit,
            ));
        }
        let stdin = program.reads_stdin().then_some(input);
        Launch {
            command,
            variables,
            cwd,
            input: input.into(),
            stdin: stdin.unwrap_or(Path::new("/dev/null")).into(),
            address_space_limit,
            aslr: options.aslr || options.script,
        }
    }
}
