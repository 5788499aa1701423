//! Reasons why files that do not crash may say nothing about a fix.

use unflip_core::signature::OUT_OF_MEMORY;
use unflip_target::exec::{TargetOptions, Traits};
use unflip_target::util::sync::lock;

use super::bench::Bench;
use super::case::Case;
use super::inherit::Earlier;
use unflip_bug::is_bad_access;

/// What a shell and the dynamic linker exit with when they cannot start a program.
const NOT_STARTED: [i32; 2] = [126, 127];

pub struct Doubts {
    /// Holds for every bucket.
    general: Option<String>,
    earlier_program: String,
    traits: Traits,
}

impl Doubts {
    /// Ask once all the runs are over.
    pub fn new(earlier: &Earlier, given: &TargetOptions, bench: &Bench) -> Self {
        let (options, seen) = (bench.intake.target.engine.options(), lock(&bench.seen));
        let only_status = seen
            .statuses
            .first()
            .filter(|_| seen.statuses.len() == 1 && !seen.has_crashed);
        let is_suspect =
            |&&code: &&i32| NOT_STARTED.contains(&code) || seen.seed_rejected_with == Some(code);
        let rejects_all = only_status.filter(is_suspect).map(|code| {
            let output = match seen.last_line.trim() {
                "" => String::new(),
                line => format!(" ({})", line.chars().take(200).collect::<String>()),
            };
            format!("the program exits with status {code} whatever it is given{output}; check the command")
        });
        let has_place =
            options.names_input() || options.input_path.is_some() || options.input_name.is_some();
        let lacks_place =
            earlier.command.contains("@@") && !has_place && !options.script && !seen.has_crashed;
        let lacking = earlier.lacking(given);
        let general = (lacks_place.then(|| "the earlier command had @@ and this one has none, so it may never see the file".into()))
            .or(lacking.map(|flag| format!("the earlier build was run with {flag}, which only a command line can give; give it again")))
            .or(rejects_all);
        let program = shlex::Shlex::new(&earlier.command)
            .next()
            .unwrap_or_default();
        Self {
            general,
            earlier_program: program.rsplit('/').next().unwrap_or_default().into(),
            traits: Traits::of(options),
        }
    }

    pub fn about(&self, case: &Case) -> Option<String> {
        let reason = || {
            format!(
                "only a sanitizer reports {}, and this build lacks it",
                case.kind()
            )
        };
        self.general
            .clone()
            .or_else(|| self.lacks_sanitizer(case).then(reason))
    }

    /// It is known only where the crash lay in the program itself, and not behind a wrapper.
    fn lacks_sanitizer(&self, case: &Case) -> bool {
        let (kind, traits) = (case.kind(), &self.traits);
        let is_direct =
            case.culprit.as_ref().and_then(|it| it.module.as_ref()) == Some(&self.earlier_program);
        // Without a sanitizer these two still end the program.
        let is_sanitizers = kind.contains('-')
            && !kind.contains(' ')
            && ![OUT_OF_MEMORY, "stack-overflow"].contains(&kind);
        let can_report = match kind {
            _ if case.is_leak() => traits.has_leak_checker,
            _ if is_bad_access(kind) => traits.has_shadow_memory,
            _ => traits.has_shadow_memory || traits.has_ubsan,
        };
        is_direct && is_sanitizers && !can_report && !traits.is_opaque
    }
}
