//! How a target was run when its bugs were found. A later build that is run in another way may
//! never come near them, so its passes show nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// Sanitizer options that can hide an error, by how they begin.
const WEAKENING: [&str; 14] = [
    "halt_on_error=0",
    "halt_on_error=f",
    "suppressions=",
    "poison_",
    "replace_",
    "intercept_",
    "quarantine_size",
    "report_bugs=0",
    "report_umrs=0",
    "alloc_dealloc_mismatch=0",
    "new_delete_type_mismatch=0",
    "detect_container_overflow=0",
    "detect_stack_use_after_return=0",
    "silence_unsigned_overflow=1",
];

/// It holds the value of no variable, so it may go wherever the work goes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conditions {
    /// When this was first recorded, in milliseconds since 1970. Work of releases 0.1.0 and 0.2.0
    /// has no record, and what is pieced together for it has no time and no inherited variables.
    pub time: Option<u64>,
    /// The flags that set limits and the input's name.
    pub flags: Vec<String>,
    /// The working directory's absolute path.
    pub directory: Option<String>,
    /// `--cwd`, relative to the folder that unflip ran in if it lies below that.
    pub given_directory: Option<String>,
    /// What the working directory held that the target's code names.
    pub files: BTreeSet<String>,
    /// Each `--env`, and each inherited variable that the target's code names or its runtime reads.
    pub variables: BTreeMap<String, Variable>,
    /// The names of the target's files that were built with a sanitizer that has shadow memory.
    pub sanitized: BTreeSet<String>,
    /// The UBSan handlers that the target's code calls, without their prefix.
    pub ubsan_handlers: BTreeSet<String>,
    /// Whether a crash lay in a child process, or a handler turned one into an exit.
    pub hides_crashes: bool,
    /// Inherited limits, in KiB.
    pub stack_limit: Option<u64>,
    pub address_space_limit: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Variable {
    /// Whether it came from `--env`.
    pub is_given: bool,
    /// A few digits of a hash of its value. There is none if the value only says where a build is.
    pub digest: Option<String>,
}

impl Conditions {
    /// Keeps from an `earlier` record of the same work whatever its bugs may have needed.
    pub fn including(mut self, earlier: Self) -> Self {
        self.time = earlier.time.or(self.time);
        if self.given_directory.is_none() && earlier.given_directory.is_some() {
            (self.directory, self.given_directory) = (earlier.directory, earlier.given_directory);
            self.files = earlier.files;
        } else if self.given_directory == earlier.given_directory {
            self.files.extend(earlier.files);
        }
        self.variables = earlier
            .variables
            .into_iter()
            .chain(self.variables)
            .collect();
        self.hides_crashes |= earlier.hides_crashes;
        self.sanitized.extend(earlier.sanitized);
        self.ubsan_handlers.extend(earlier.ubsan_handlers);
        let name = |flag: &String| flag.split('=').next().map(str::to_owned);
        let names: Vec<_> = self.flags.iter().map(name).collect();
        (self.flags).extend(
            earlier
                .flags
                .into_iter()
                .filter(|it| !names.contains(&name(it))),
        );
        self
    }

    /// For other people, who could try guesses against a digest. One wrong value in 4,096 fits three
    /// digits, so they catch a mistake and cannot single out a secret.
    pub fn with_short_digests(mut self) -> Self {
        for digest in self.variables.values_mut().flat_map(|it| &mut it.digest) {
            *digest = digest.chars().take(3).collect();
        }
        self
    }

    /// How `now` departs from these in a variable or a limit.
    pub fn difference(&self, now: &Self) -> Option<String> {
        let changed = self
            .variables
            .iter()
            .find_map(|(name, old)| match now.variables.get(name) {
                None if old.is_given => Some(format!(
                    "the earlier build was run with --env {name}; give it again"
                )),
                None => Some(format!(
                    "the earlier build inherited the variable {name}, which is not set now"
                )),
                Some(new) => (old.digest.as_ref().zip(new.digest.as_ref()))
                    .filter(|(old, new)| !new.starts_with(*old))
                    .map(|_| format!("{name} has another value than it had for the earlier build")),
            });
        let is_added = |(name, new): &(&String, &Variable)| {
            new.digest.is_some() && self.time.is_some() && !self.variables.contains_key(*name)
        };
        let added = now.variables.iter().find(is_added);
        let added =
            added.map(|(name, _)| format!("{name} is set, and was not for the earlier build"));
        let limits = [
            ("ulimit -s", self.stack_limit, now.stack_limit),
            (
                "ulimit -v",
                self.address_space_limit,
                now.address_space_limit,
            ),
        ];
        let loosened = limits.into_iter().find_map(|(command, old, new)| {
            let old = old.filter(|&old| new.is_none_or(|new| new > old))?;
            Some(format!(
                "the earlier build ran under `{command} {old}`, and this one has more room"
            ))
        });
        changed.or(added).or(loosened)
    }
}

/// The name of the first of a sanitizer's `options` that could keep it from reporting an error.
pub fn weakening_option(options: &str, is_leak: bool) -> Option<&str> {
    let option = options.split([':', ',', ' ']).find(|option| {
        let hides_leaks = is_leak && ["detect_leaks=0", "detect_leaks=false"].contains(option);
        hides_leaks || WEAKENING.iter().any(|it| option.starts_with(it))
    });
    option?.split('=').next()
}

/// Whether two lists of arguments differ only in where the build is. `is_build` is given an earlier
/// and a later word, and says whether the later names a part of the build in the earlier's place.
pub fn are_same_arguments(
    earlier: &[String],
    now: &[String],
    is_build: impl Fn(&str, &str) -> bool,
) -> bool {
    // A path may stand in a list, after an option's `=`, or in a shell's command.
    let words = |argument| Vec::from_iter(str::split(argument, [':', '=', ' ']));
    let is_same =
        |(old, new): (&str, &str)| old == new || !old.starts_with('-') && is_build(old, new);
    earlier.len() == now.len()
        && earlier.iter().zip(now).all(|(old, new)| {
            let (before, after) = (words(old), words(new));
            is_same((old, new))
                || before.len() == after.len() && before.into_iter().zip(after).all(is_same)
        })
}
