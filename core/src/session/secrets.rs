//! Keeps the values of the target's variables out of what other people get. The names stay.

use super::Event;
use crate::signature::Crash;

/// A shorter value could match by chance within a number or a name, so it counts only as a whole word.
const LONG: usize = 6;
/// A shorter value, such as `1` or `on`, counts only on a line that names its variable. To replace
/// every `1` of a text would give the value away.
const DISTINCTIVE: usize = 3;
/// In a message, all that follows this is a shell command.
pub const BY_HAND: &str = "To try it by hand:\n    ";
const EXEC_WRAPPER: &str = "set exec-wrapper env";

/// The variables that the owner gave the target.
#[derive(Default)]
pub struct Secrets(Vec<(String, String)>);

impl Secrets {
    pub fn new(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let is_recognized = |(name, value): &(String, String)| {
            !value.is_empty() && hidden_value(name, value) != *value
        };
        let mut variables = Vec::from_iter(variables.into_iter().filter(is_recognized));
        // One value may hold another.
        variables.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        Self(variables)
    }

    /// Takes the values out of all but the command that only the owner is shown.
    pub fn hide_in(&self, event: &mut Event) {
        match event {
            Event::CrashSeen { crash }
            | Event::SignedAgain {
                crash: Some(crash), ..
            } => self.hide_in_crash(crash),
            Event::Confirmed(confirmation) => {
                self.hide_in_crash(&mut confirmation.crash);
                confirmation.portable = confirmation.portable.as_deref().map(without_values);
            }
            Event::Failed { message, .. } | Event::Notice { message } => {
                *message = self.hide(message)
            }
            _ => {}
        }
    }

    /// Takes the values out of the whole event.
    pub fn hide_from_others(&self, event: &mut Event) {
        self.hide_in(event);
        if let Event::Confirmed(confirmation) = event {
            confirmation.reproduce = without_values(&confirmation.reproduce);
        }
    }

    fn hide_in_crash(&self, crash: &mut Crash) {
        // A sanitizer prints no variable, so a short value in its report is there by chance.
        let report = crash.sanitizer_report.take();
        let is_targets = |line: &str| report.as_ref().is_none_or(|it| !it.contains(line));
        crash.output = self.hide_in_lines(&crash.output, is_targets);
        crash.sanitizer_report = report.map(|it| self.hide_in_lines(&it, |_| false));
        for row in crash.disagreement.iter_mut().flat_map(|it| &mut it.rows) {
            (row.target.iter_mut().chain(&mut row.reference))
                .for_each(|it| *it = self.hide_in_lines(it, |_| true));
        }
    }

    /// A message with `${NAME}` in place of each value. Its indented lines are the target's output.
    pub fn hide(&self, message: &str) -> String {
        let hide = |text| self.hide_in_lines(text, |line| line.starts_with("    "));
        match message.split_once(BY_HAND) {
            Some((text, command)) => hide(text) + BY_HAND + &without_values(command),
            None => hide(message),
        }
    }

    /// Replaces long values everywhere, and short ones in the lines that `is_targets`.
    fn hide_in_lines(&self, text: &str, is_targets: impl Fn(&str) -> bool) -> String {
        self.0.iter().fold(text.to_owned(), |text, (name, value)| {
            let reference = format!("${{{name}}}");
            if value.len() >= LONG {
                return text.replace(value, &reference);
            }
            let is_named = |line: &str| line.to_lowercase().contains(&name.to_lowercase());
            let hide = |line: &str| match is_targets(line)
                && (value.len() >= DISTINCTIVE || is_named(line))
            {
                true => replace_word(line, value, &reference),
                false => line.to_owned(),
            };
            text.split_inclusive('\n').map(hide).collect()
        })
    }
}

/// Replaces `word` where it is neither part of a longer one nor the name in a `${NAME}`.
fn replace_word(line: &str, word: &str, with: &str) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for (at, _) in line.match_indices(word) {
        let (before, after) = (&line[..at], &line[at + word.len()..]);
        if !(before.ends_with(char::is_alphanumeric)
            || after.starts_with(char::is_alphanumeric)
            || before.ends_with("${"))
        {
            result.extend([&line[done..at], with]);
            done = at + word.len();
        }
    }
    result + &line[done..]
}

/// One of unflip's reproducing commands, changed to take each variable from the environment. The
/// shell refuses to run it if one is not set. This needs no list of the variables, which a session
/// from elsewhere lacks.
pub fn without_values(command: &str) -> String {
    let (mut rest, mut result, mut may_assign) = (command, String::new(), true);
    while !rest.is_empty() {
        let (word, after) = rest.split_at(word_length(rest));
        let bare = word.trim_start_matches('(');
        if let Some((name, value)) = assignment(bare).filter(|_| may_assign) {
            let opening = &word[..word.len() - bare.len()];
            result += &format!("{opening}{name}={}", hidden_value(name, value));
        } else {
            result += &within_quotes(word).unwrap_or_else(|| word.to_owned());
            may_assign = word == "&&" || word.ends_with(';') || result == EXEC_WRAPPER;
        }
        result.extend(after.get(..1));
        rest = after.get(1..).unwrap_or_default();
    }
    result
}

/// Up to the first blank that is not quoted.
fn word_length(text: &str) -> usize {
    let (mut quote, mut is_escaped) = (None, false);
    let ends_word = |byte: u8| {
        match (quote, byte) {
            _ if std::mem::take(&mut is_escaped) => {}
            (None, b' ') => return true,
            (None, b'\\') => is_escaped = true,
            (None, b'\'' | b'"') => quote = Some(byte),
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
        false
    };
    text.bytes().position(ends_word).unwrap_or(text.len())
}

/// The name and the quoted value. A command's own variables, such as `s=$(mktemp)`, do not count.
fn assignment(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.split_once('=')?;
    let is_name = name
        .bytes()
        .all(|it| it.is_ascii_alphanumeric() || it == b'_');
    (is_name && !name.is_empty() && !value.starts_with("$(")).then_some((name, value))
}

/// A sanitizer's numeric options stay, since they decide whether the crash shows.
fn hidden_value(name: &str, value: &str) -> String {
    let reference = format!("\"${{{name}?}}\"");
    if !name.ends_with("SAN_OPTIONS") {
        return reference;
    }
    let is_numeric =
        |option: &&str| assignment(option).is_some_and(|it| it.1.parse::<i32>().is_ok());
    let options = value
        .trim_matches('\'')
        .split(':')
        .filter(|it| !it.is_empty());
    let (numeric, others): (Vec<_>, Vec<_>) = options.partition(is_numeric);
    let own = (!others.is_empty()).then_some(&*reference);
    Vec::from_iter(own.into_iter().chain(numeric)).join(":")
}

/// GDB is given its wrapper as one quoted word, and that may quote a shell script in turn.
fn within_quotes(word: &str) -> Option<String> {
    let inner = word.strip_prefix('\'')?.strip_suffix('\'')?;
    let is_command = inner.starts_with("set exec-wrapper ") || inner.starts_with("ulimit -v ");
    let inner = is_command.then(|| without_values(&inner.replace(r"'\''", "'")))?;
    Some(format!("'{}'", inner.replace('\'', r"'\''")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_command_loses_its_values_and_keeps_its_arguments() {
        for (command, expected) in [
            ("A=1 B='x y' ./t c=d", r#"A="${A?}" B="${B?}" ./t c=d"#),
            (
                r"(cd /w && (ulimit -v 9 && A='it'\''s' ./t))",
                r#"(cd /w && (ulimit -v 9 && A="${A?}" ./t))"#,
            ),
            (
                r"gdb -q -ex 'set exec-wrapper env A='\''x y'\'' B=2' -ex 'run c=d' ./t",
                r#"gdb -q -ex 'set exec-wrapper env A="${A?}" B="${B?}"' -ex 'run c=d' ./t"#,
            ),
            (
                r#"gdb -ex 'set exec-wrapper sh -c '\''ulimit -v 9; A=1 exec "$@"'\'' sh' ./t"#,
                r#"gdb -ex 'set exec-wrapper sh -c '\''ulimit -v 9; A="${A?}" exec "$@"'\'' sh' ./t"#,
            ),
            (
                "(s=$(mktemp -d)/gdb; A=1 qemu -g \"$s\" ./t & gdb)",
                "(s=$(mktemp -d)/gdb; A=\"${A?}\" qemu -g \"$s\" ./t & gdb)",
            ),
            (
                "ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=suppressions=/me:halt_on_error=1 ./t",
                r#"ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS="${UBSAN_OPTIONS?}":halt_on_error=1 ./t"#,
            ),
        ] {
            assert_eq!(without_values(command), expected);
            assert_eq!(without_values(expected), expected);
        }
    }

    #[test]
    fn a_value_that_the_target_prints_gives_way_to_its_name() {
        let variables = [("TOKEN", "hunter22"), ("LEVEL", "2")];
        let secrets = Secrets::new(variables.map(|(name, value)| (name.into(), value.into())));
        assert_eq!(
            secrets.hide(&format!("bad key hunter22 at 2\n{BY_HAND}LEVEL=2 ./t")),
            format!("bad key ${{TOKEN}} at 2\n{BY_HAND}LEVEL=\"${{LEVEL?}}\" ./t")
        );
    }

    #[test]
    fn a_short_value_gives_way_where_the_target_prints_it_as_a_word() {
        let variables = [("PIN", "4711"), ("LEVEL", "2")];
        let secrets = Secrets::new(variables.map(|(name, value)| (name.into(), value.into())));
        let report = "READ of size 4711\n";
        let mut crash = Crash {
            output: format!("code=4711 at 0x4711f\nlevel 2\nline 2\n{report}"),
            sanitizer_report: Some(report.into()),
            ..Crash::default()
        };
        for _ in 0..2 {
            secrets.hide_in_crash(&mut crash);
            let hidden = "code=${PIN} at 0x4711f\nlevel ${LEVEL}\nline 2\n";
            assert_eq!(crash.output, format!("{hidden}{report}"));
            assert_eq!(crash.sanitizer_report.as_deref(), Some(report));
        }
        assert_eq!(
            secrets.hide("After 4711 runs:\n    bad 4711"),
            "After 4711 runs:\n    bad ${PIN}"
        );
    }
}
