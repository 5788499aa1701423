//! Reading a program or a library without copying it.
#![allow(unsafe_code)]

use std::fs::File;
use std::path::Path;

use memmap2::Mmap;

pub fn map(path: &Path) -> Option<Mmap> {
    let file = (path.is_absolute() && path.is_file())
        .then(|| File::open(path))?
        .ok()?;
    // SAFETY: the map is only read, and is of a file that the target executes. Truncating it would
    // equally bring down the target, and a run notices a rebuild before it reads here.
    unsafe { Mmap::map(&file) }.ok()
}
