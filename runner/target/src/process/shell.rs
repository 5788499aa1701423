//! Quoting for a POSIX shell.

use std::ffi::OsStr;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;

/// One word that a shell reads back as exactly these bytes, and that is safe to show in a terminal.
pub fn quote(word: impl AsRef<OsStr>) -> String {
    let bytes = word.as_ref().as_bytes();
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+=/.,:@%".contains(byte);
    if !bytes.is_empty() && bytes.iter().all(is_plain) {
        return String::from_utf8_lossy(bytes).into_owned();
    }
    let mut quoted = String::from("'");
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\'' => quoted.push_str(r"'\''"),
                // A command substitution would drop a newline.
                '\n' => quoted.push('\n'),
                _ if character.is_control() => {
                    spell_out(&mut quoted, character.to_string().as_bytes())
                }
                _ => quoted.push(character),
            }
        }
        if !chunk.invalid().is_empty() {
            spell_out(&mut quoted, chunk.invalid());
        }
    }
    quoted + "'"
}

/// Leaves the quotes to have `printf` make bytes that cannot be shown.
fn spell_out(quoted: &mut String, bytes: &[u8]) {
    quoted.push_str("'\"$(printf '");
    for byte in bytes {
        let _ = write!(quoted, "\\{byte:03o}");
    }
    quoted.push_str("')\"'");
}

/// Several words, each quoted.
pub fn join(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}
