//! Explaining why a crash cannot be minimized.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use unflip_core::search::Refusal;
use unflip_core::session::secrets::BY_HAND;
use unflip_core::{Ending, Mask};
use unflip_target::process::hindrance::hindrance;
use unflip_target::process::shell::quote;

use super::runner::StartMode;
use super::{DriveError, Runner};

const OUTPUT_LINES_SHOWN: usize = 10;
const EMPTY_FILE_CRASHES: &str = "an empty file gives the same crash, so no byte of the crash file \
    is to blame; check the program's arguments and the place of @@";
const SEED_DIFFERS: &str = "the program differs from the reference in the same way on the seed (with no \
    seed, an empty file), so no change is to blame; check that neither prints its version or a time";

const LONGEST_PATTERN: usize = 80;

/// What is likely to change with the input: a number, a path, or something in quotes.
static VALUE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\S*[0-9/]\S*|'[^']*'|"[^"]*""#).expect("the pattern is valid"));

impl Runner {
    /// Where the crash file does not crash, adds what it does and how to see that by hand.
    pub(super) fn explain(&self, refusal: &Refusal) -> Result<String, DriveError> {
        if self.intake.target.engine.options().reference.is_some() {
            match refusal {
                Refusal::NoCrash {
                    last: Ending::Exit { code },
                    ..
                } => {
                    return Ok(format!(
                        "the program and the reference do not differ on this file: both exit with \
                         status {code} and print the same; check both builds and the place of @@"
                    ));
                }
                Refusal::SeedCrashes => return Ok(SEED_DIFFERS.into()),
                _ => {}
            }
        }
        if *refusal == Refusal::SeedCrashes && self.session.header().seed_name.is_none() {
            return Ok(EMPTY_FILE_CRASHES.to_owned());
        }
        let Refusal::NoCrash { runs, last } = refusal else {
            return Ok(refusal.to_string());
        };
        let ending = match last {
            Ending::Exit { code } => format!("exited with status {code}"),
            Ending::Timeout => "ran out of time, which --timeout can extend".to_owned(),
            _ => "gave another crash than the one that this session began with".to_owned(),
        };
        let output_text = self.crash_file_output();
        let lines: Vec<_> = output_text.trim_end().lines().collect();
        let shown = &lines[lines.len().saturating_sub(OUTPUT_LINES_SHOWN)..];
        let output = match shown {
            [] if *last == Ending::Timeout => {
                "No output had come when it was killed, though it may have buffered some.".into()
            }
            [] if output_text.is_empty() => "It printed nothing.".to_owned(),
            [] => "Its output ended in white space.".to_owned(),
            _ => format!("Its last output:\n    {}", shown.join("\n    ")),
        };
        let command = self.intake.target.engine.command_line(&self.crash_file()?);
        let advice = self.advice(last, &output_text)?;
        let when = match runs {
            1 => "in its one run".to_owned(),
            _ => format!("in the last of {runs} runs"),
        };
        Ok(format!(
            "{refusal}: {when} it {ending}.\n{output}\n\
             {advice}\n{BY_HAND}{command}"
        ))
    }

    /// Whether the search was refused for what the files are, and not for how the program behaved.
    pub(super) fn is_refusal_final(&self) -> bool {
        let are_swapped = self.session.header().seed_name.is_some() && self.seed_crash().is_some();
        match self.session.peek().progress.refusal {
            Some(Refusal::SeedCrashes | Refusal::InputIgnored { .. }) => true,
            Some(Refusal::NoCrash { .. }) => are_swapped,
            _ => false,
        }
    }

    /// The path of the user's crash file if that is known, and otherwise that of a new copy with its
    /// name.
    fn crash_file(&self) -> Result<PathBuf, DriveError> {
        if let Some(path) = &self.crash_path {
            return Ok(path.clone());
        }
        let copy = self.own_file("unreproduced");
        self.write(&Mask::full(self.session.pair().changes().len()), &copy)?;
        Ok(copy)
    }

    /// The likeliest reasons why a crash file that ends like this does not crash.
    fn advice(&self, ending: &Ending, output: &str) -> Result<String, DriveError> {
        const CHECK: &str = "Check the program's build, its arguments and the place of @@.";
        let code = match ending {
            Ending::Exit { code } => code,
            Ending::Timeout => {
                return Ok(format!(
                    "{CHECK} If the hang is the failure, add --fail-on-hang."
                ));
            }
            _ => return Ok(CHECK.to_owned()),
        };
        if let Some(hindrance) = hindrance(*code, output) {
            return Ok(format!("The likely cause is that {hindrance}."));
        }
        let has_seed = self.session.header().seed_name.is_some();
        let (seed, seed_ending) = self.run_now(Mask::default(), StartMode::Confirming)?;
        if has_seed && matches!(seed_ending, Ending::Crash { .. }) {
            return Ok("The seed does crash it. Are --seed and --crash swapped?".to_owned());
        }
        Ok(match (code, telling_pattern(output, &seed.output)) {
            (0, _) => CHECK.to_owned(),
            (_, Some(pattern)) => format!(
                "{CHECK} If that is the failure, add --fail-on-output {}, or name another line that only it prints.",
                quote(pattern)
            ),
            _ => format!(
                "{CHECK} If that is the failure, have the program print a line of its own for it and add \
                 --fail-on-output; --fail-on-exit {code} takes any failure with that status for the same."
            ),
        })
    }
}

/// A pattern for the last line of `output` that has words, and that `harmless` lacks.
fn telling_pattern(output: &str, harmless: &str) -> Option<String> {
    let pattern = |line: &str| {
        let line = line[..line.floor_char_boundary(LONGEST_PATTERN)].trim();
        let words: Vec<_> = VALUE.split(line).map(regex::escape).collect();
        let has_words = words
            .concat()
            .chars()
            .filter(|it| it.is_alphabetic())
            .count()
            > 3;
        has_words.then(|| {
            words
                .join(".*")
                .trim_matches(['.', '*'])
                .trim_end_matches('\\')
                .to_owned()
        })
    };
    let is_telling = |pattern: &String| {
        Regex::new(pattern).is_ok_and(|it| it.is_match(output) && !it.is_match(harmless))
    };
    output
        .lines()
        .rev()
        .take(OUTPUT_LINES_SHOWN)
        .filter_map(pattern)
        .find(is_telling)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_suggested_pattern_has_no_values_and_no_line_that_the_seed_prints() {
        let output = "reading\n/tmp/x/in: bad tag (0x7f) in 'abc' chunk\ndone in 3 ms\n";
        let pattern = telling_pattern(output, "reading\ndone in 12 ms\n");
        assert_eq!(pattern.as_deref(), Some(" bad tag .* in .* chunk"));
        assert_eq!(telling_pattern("reading\n", "reading\n"), None);
    }
}
