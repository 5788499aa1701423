//! How afl-fuzz was started: its own options and variables, and the target's command.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use unflip_target::exec::{Fuzzer, FuzzerSettings, Traits, before_path, give_driver_a_path};

use super::{Recorded, aflnet, lines_of};

/// The options of AFL++'s afl-fuzz that take no value.
const SWITCHES: &str = "ACdDhnNOQRuUWXYzZ";
/// Before it keeps a hang, AFL runs the file again for this long, unless `-t` is longer.
const HANG_TIMEOUT_MS: u32 = 1000;

pub struct AflSetup {
    instance: PathBuf,
    is_aflnet: bool,
    options: HashMap<char, String>,
    variables: HashMap<String, String>,
    /// The target's, as afl-fuzz was given it.
    command: Vec<String>,
    stats: Vec<String>,
    readme: Vec<String>,
}

impl AflSetup {
    /// For the files in `folder`, which is most often an instance's `crashes`.
    pub fn read(folder: &Path) -> Self {
        let instance = folder.parent().unwrap_or(folder);
        let setup = lines_of(&instance.join("fuzzer_setup"));
        let stats = lines_of(&instance.join("fuzzer_stats"));
        let readme = lines_of(&folder.join("README.txt"));
        let after = |lines: &[String], heading| {
            let mut rest = lines.iter().skip_while(|line| !line.starts_with(heading));
            rest.nth(1).cloned()
        };
        let quoted = after(&setup, "# command line").and_then(|line| shlex::split(&line));
        // These two have lost their quoting.
        let plain = value(&stats, "command_line").map(str::to_owned);
        let plain = plain.or_else(|| after(&readme, "Command line used"));
        let words = quoted.or_else(|| Some(plain?.split_whitespace().map(Into::into).collect()));
        let words: Vec<String> = words.unwrap_or_default();
        let is_aflnet = aflnet::is_instance(instance) || aflnet::is_command_line(&words);
        let switches = if is_aflnet {
            aflnet::SWITCHES
        } else {
            SWITCHES
        };
        let (options, command) = split_command_line(&words, switches);
        let variables = (setup.iter().filter(|line| line.starts_with("AFL_")))
            .filter_map(|line| line.split_once('='))
            .map(|(name, value)| (name.into(), value.into()));
        Self {
            instance: instance.to_owned(),
            variables: variables.collect(),
            is_aflnet,
            options,
            command,
            stats,
            readme,
        }
    }

    /// The `-i` folder, which has the first seeds as they were before trimming.
    pub fn input_folder(&self) -> Option<PathBuf> {
        let mut places = self.places(self.options.get(&'i')?.as_ref());
        places.find(|folder| folder.is_dir())
    }

    /// A path is relative to wherever the fuzzer was started, which was most likely above its output.
    fn places(&self, given: &Path) -> impl Iterator<Item = PathBuf> {
        let above = self.instance.ancestors().skip(1).take(3);
        above.chain([Path::new(".")]).map(move |it| it.join(given))
    }

    pub fn recorded(&self) -> Recorded {
        if self.is_aflnet {
            return aflnet::recorded(&self.options, &self.command);
        }
        let option = |letter| self.options.get(&letter);
        let timeout_ms = option('t').and_then(|it| it.trim_end_matches('+').parse().ok());
        let hang = self.variables.get("AFL_HANG_TMOUT");
        let hang: Option<u32> = hang.and_then(|it| it.trim().parse().ok());
        let settings = FuzzerSettings {
            fuzzer: Some(Fuzzer::Afl),
            memory_limit_mb: option('m').map_or_else(|| self.default_limit(), |it| megabytes(it)),
            timeout_ms,
            hang_timeout_ms: timeout_ms
                .map_or(hang, |it| Some(hang.unwrap_or(HANG_TIMEOUT_MS).max(it))),
            extension: option('e').cloned(),
            input_files: Vec::from_iter(option('f').cloned()),
            ..FuzzerSettings::default()
        };
        let command = self.command();
        let names = |file: &&String| {
            let has_place = |word: &OsString| word.to_string_lossy().contains("@@");
            (command.iter()).any(|word| has_place(word) || before_path(word, file).is_some())
        };
        let preload = self.variables.get("AFL_PRELOAD");
        let own = self
            .variables
            .get("AFL_TARGET_ENV")
            .and_then(|it| shlex::split(it));
        let variables = (preload.map(|it| format!("LD_PRELOAD={it}")).into_iter())
            .chain(own.into_iter().flatten().filter(|it| it.contains('=')));
        // AFL takes a status above 127 as a negative number.
        let status = self.variables.get("AFL_CRASH_EXITCODE");
        let status = status.and_then(|it| it.trim().parse::<i16>().ok());
        let flags = (variables.map(|it| ("--env", it)))
            .chain(
                option('f')
                    .filter(|it| !names(it))
                    .map(|it| ("--input-path", it.clone())),
            )
            .chain(status.map(|it| ("--fail-on-exit", (it as u8).to_string())));
        Recorded {
            flags: flags.collect(),
            is_persistent: value(&self.stats, "target_mode")
                .is_some_and(|it| it.contains("persistent")),
            settings,
            command,
        }
    }

    /// AFL, and AFL++ before 3.0, limit memory without `-m`. Only the crashes' notes say so.
    fn default_limit(&self) -> Option<u32> {
        let notes = self.readme.join(" ");
        let mut words = notes
            .split_once("for this fuzzing session was ")?
            .1
            .split(' ');
        let number: f64 = words.next()?.parse().ok()?;
        let scale = [("MB.", 1.0), ("GB.", 1024.0)];
        let unit = words.next()?;
        Some((number * scale.iter().find(|it| it.0 == unit)?.1).round() as u32)
    }

    /// Empty if none is recorded.
    fn command(&self) -> Vec<OsString> {
        let path = self.instance.join("cmdline");
        let listed = path.is_file().then(|| fs::read(path).ok()).flatten();
        let listed = listed.unwrap_or_default();
        let listed = listed
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&listed);
        let word =
            |line: &[u8]| OsString::from_vec(line.strip_suffix(b"\r").unwrap_or(line).into());
        let mut command: Vec<_> = match listed.trim_ascii_end() {
            [] => self.command.iter().map(Into::into).collect(),
            listed => listed.split(|&byte| byte == b'\n').map(word).collect(),
        };
        let find = |name: &OsString| self.places(name.as_ref()).find(|path| path.is_file());
        let program = command.first().and_then(find);
        if program.is_some_and(|program| Traits::of_file(&program).is_afl_driver) {
            give_driver_a_path(&mut command);
        }
        command
    }
}

/// Of a line such as `command_line      : afl-fuzz -i in`.
fn value<'a>(stats: &'a [String], key: &str) -> Option<&'a str> {
    let line = stats.iter().find_map(|line| line.strip_prefix(key))?;
    Some(line.trim_start().strip_prefix(':')?.trim())
}

/// The options as getopt reads them, and the target's command after them.
fn split_command_line(words: &[String], switches: &str) -> (HashMap<char, String>, Vec<String>) {
    let has_dashes = words.iter().any(|word| word == "--");
    let (mut options, mut words) = (HashMap::new(), words.iter().skip(1).peekable());
    // Before `--`, a stray word is the rest of a value that has lost its quotes.
    while let Some(word) = words.next_if(|it| has_dashes || it.starts_with('-')) {
        if word == "--" {
            break;
        }
        let letters = word.strip_prefix('-').unwrap_or_default();
        let mut rest = letters
            .trim_start_matches(|it| switches.contains(it))
            .chars();
        if let Some(letter) = rest.next() {
            let joined = Some(rest.as_str().to_owned()).filter(|it| !it.is_empty());
            options.extend(
                joined
                    .or_else(|| words.next().cloned())
                    .map(|it| (letter, it)),
            );
        }
    }
    (options, words.cloned().collect())
}

/// The value of `-m`. Both `none` and 0 mean no limit.
fn megabytes(text: &str) -> Option<u32> {
    let (digits, unit) = text.split_at(
        text.find(|it: char| !it.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    let count: u64 = digits.parse().ok()?;
    let megabytes = match unit.chars().next().unwrap_or('M') {
        'k' => count / 1024,
        'M' => count,
        'G' => count.checked_mul(1 << 10)?,
        'T' => count.checked_mul(1 << 20)?,
        _ => return None,
    };
    megabytes.try_into().ok().filter(|&it| it > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_read_as_getopt_does_and_end_at_the_target() {
        for line in [
            "afl-fuzz -Dm1G -T my banner -t 20+ -- ./t -m 7 @@",
            "afl-fuzz -D -m 1G -t20+ ./t -m 7 @@",
        ] {
            let words: Vec<_> = line.split(' ').map(String::from).collect();
            let (options, command) = split_command_line(&words, SWITCHES);
            assert_eq!((&*options[&'m'], &*options[&'t']), ("1G", "20+"));
            assert_eq!(command, ["./t", "-m", "7", "@@"]);
        }
        let sizes = ["50", "1G", "8192k", "none", "0", "99999999999T"].map(megabytes);
        assert_eq!(sizes, [Some(50), Some(1024), Some(8), None, None, None]);
    }
}
