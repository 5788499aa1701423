//! A triage's own copies of its crash files. A fix is verified long after, perhaps on another
//! machine, when the fuzzer's folder is gone.

use std::fs;
use std::path::{Path, PathBuf};

use unflip_target::util::digest;

use super::TriageError;
use super::ledger::Folder;

/// It is also the most that AFL++ and libFuzzer write unless they are told otherwise.
const LARGEST_COPY: usize = 1 << 20;

impl Folder {
    pub fn copies(&self) -> PathBuf {
        self.0.join("files")
    }

    pub fn keep_copy(&self, digest: &str, bytes: &[u8]) -> Result<(), TriageError> {
        if bytes.len() > LARGEST_COPY {
            return Ok(());
        }
        let path = self.copies().join(digest);
        let write = || fs::create_dir_all(self.copies()).and_then(|()| fs::write(&path, bytes));
        write().map_err(TriageError::writing(&path))
    }

    /// The first place that still has the content with this digest: one of `paths`, or our copy.
    pub fn find_content<'a>(
        &self,
        digest: &str,
        paths: impl IntoIterator<Item = &'a Path>,
    ) -> Option<PathBuf> {
        let copy = Path::new(digest)
            .file_name()
            .map(|it| self.copies().join(it));
        let mut places = paths.into_iter().map(Path::to_owned).chain(copy);
        places.find(|path| digest_of(path).is_some_and(|it| it == digest))
    }
}

/// `None` unless `path` is a regular file that can be read.
pub fn digest_of(path: &Path) -> Option<String> {
    let file = path.is_file().then(|| fs::File::open(path))?;
    file.and_then(digest::of_reader).ok()
}
