//! Keeps the values of the target's variables out of what other people get. The names stay.

use super::Event;
use crate::signature::Crash;

/// A shorter value, such as `1` or `on`, would match by chance in what the target prints.
const SHORTEST_RECOGNIZED: usize = 6;
/// In a message, all that follows this is a shell command.
pub const BY_HAND: &str = "To try it by hand:\n    ";
const EXEC_WRAPPER: &str = "set exec-wrapper env";

/// The variables that the owner gave the target.
#[derive(Default)]
pub struct Secrets(Vec<(String, String)>);

impl Secrets {
    pub fn new(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let is_recognized = |(name, value): &(String, String)| {
            value.len() >= SHORTEST_RECOGNIZED && hidden_value(name, value) != *value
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
        crash.output = self.hide(&crash.output);
        crash.sanitizer_report = crash.sanitizer_report.as_ref().map(|it| self.hide(it));
    }

    /// A message or the target's output, with `${NAME}` in place of each value.
    pub fn hide(&self, text: &str) -> String {
        let hide = |text: &str| {
            let replace = |text: String, (name, value): &(String, String)| {
                text.replace(value, &format!("${{{name}}}"))
            };
            self.0.iter().fold(text.to_owned(), replace)
        };
        match text.split_once(BY_HAND) {
            Some((text, command)) => hide(text) + BY_HAND + &without_values(command),
            None => hide(text),
        }
    }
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
}
