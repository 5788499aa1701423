//! GDB's index of a large program's debug information, which is kept from one command to the next.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// GDB reads a smaller program in well under a second.
const LARGE: u64 = 16 << 20;
/// Every build has an index of its own, of about a seventh of its size.
const MOST_KEPT: usize = 8;

/// The size in MiB of a program that is worth an index.
pub fn large_size(program: &Path) -> Option<u64> {
    let size = program.metadata().ok()?.len();
    (size >= LARGE).then_some(size >> 20)
}

/// The folder in which GDB is to keep indexes, by build id. Makes room in it for one more.
pub(super) fn folder() -> Option<PathBuf> {
    let xdg = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache =
        (xdg.filter(|it| it.is_absolute())).or_else(|| Some(env::home_dir()?.join(".cache")));
    let folder = cache?.join("unflip/gdb-index");
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let used = |entry: fs::DirEntry| {
        Some((
            Reverse(entry.metadata().ok()?.accessed().ok()?),
            entry.path(),
        ))
    };
    let mut indexes = Vec::from_iter(entries.filter_map(used));
    indexes.sort();
    for (_, stale) in indexes.iter().skip(MOST_KEPT) {
        let _ = fs::remove_file(stale);
    }
    // The name goes into a line of GDB's.
    Some(folder).filter(|it| {
        it.to_str()
            .is_some_and(|name| !name.contains(char::is_control))
    })
}
