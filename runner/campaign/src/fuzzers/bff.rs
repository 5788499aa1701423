//! CERT's BFF: `crashers/<class>/<id>/` holds the seed `sf_<md5>.ext` beside the crash
//! `sf_<md5>-<iteration>.ext`.

use std::ffi::OsString;
use std::path::Path;

use super::lines_of;

/// The name of the seed that goes with a crash of this name.
pub fn seed_name(crash: &str) -> Option<String> {
    let (md5, rest) = crash.strip_prefix("sf_")?.split_once('-')?;
    let extension = rest.find('.').map_or("", |dot| &rest[dot..]);
    is_md5(md5).then(|| format!("sf_{md5}{extension}"))
}

pub fn is_seed_name(name: &str) -> bool {
    name.strip_prefix("sf_")
        .and_then(|rest| rest.split('.').next())
        .is_some_and(is_md5)
}

fn is_md5(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// From the copy of `bff.yaml` among the results.
pub fn command(crash: &Path) -> Option<Vec<OsString>> {
    let mut files = crash
        .ancestors()
        .take(6)
        .map(|folder| folder.join("bff.yaml"));
    let lines = lines_of(&files.find(|path| path.is_file())?);
    let setting = |key| {
        let value = lines
            .iter()
            .find_map(|line| line.trim_start().strip_prefix(key))?
            .trim();
        let unquoted = ['"', '\'']
            .iter()
            .find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote));
        Some(unquoted.unwrap_or(value))
    };
    let program = setting("program:")?;
    let home = program.strip_prefix("~/").zip(std::env::home_dir());
    let program = home.map_or(program.into(), |(rest, home)| {
        home.join(rest).display().to_string()
    });
    let words = shlex::split(setting("cmdline_template:")?)?;
    let fill = |word: &String| {
        word.replace("$SEEDFILE", "@@")
            .replace("$PROGRAM", &program)
            .into()
    };
    Some(words.iter().map(fill).collect())
}
