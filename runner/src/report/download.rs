//! Exports on their way to a page, a chunk at a time.

use std::collections::VecDeque;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};
use unflip_core::wire::Answer;

use super::ExplainError;
use crate::util::sync::lock;

/// One MiB in base64.
const CHUNK: u64 = 768 << 10;
/// Past this many unfinished downloads the one that was idle longest is dropped, to bound the disk.
const KEPT: usize = 8;

/// Each export is written once, so that its chunks agree while the session moves on.
#[derive(Default)]
pub(super) struct Downloads(Mutex<Open>);

#[derive(Default)]
struct Open {
    last_id: u64,
    downloads: VecDeque<Download>,
}

struct Download {
    id: u64,
    name: String,
    file: File,
}

impl Downloads {
    /// The first chunk of `file`.
    pub fn start(&self, name: String, file: File) -> Result<Answer, ExplainError> {
        let mut open = lock(&self.0);
        open.last_id += 1;
        let id = open.last_id;
        drop(open);
        self.chunk(Download { id, name, file }, 0)
    }

    /// The chunk that an earlier answer's `next` names.
    pub fn resume(&self, next: &str) -> Result<Answer, ExplainError> {
        let find = || {
            let (id, offset) = next.split_once(':')?;
            let (id, offset) = (id.parse::<u64>().ok()?, offset.parse().ok()?);
            let mut open = lock(&self.0);
            let index = open
                .downloads
                .iter()
                .position(|download| download.id == id)?;
            Some((open.downloads.remove(index)?, offset))
        };
        let (download, offset) = find().ok_or(ExplainError::DownloadExpired)?;
        self.chunk(download, offset)
    }

    fn chunk(&self, download: Download, offset: u64) -> Result<Answer, ExplainError> {
        let size = download.file.metadata()?.len();
        let start = offset.min(size);
        let end = (start + CHUNK).min(size);
        let mut bytes = vec![0; (end - start) as usize];
        download.file.read_exact_at(&mut bytes, start)?;
        let (name, next) = (
            download.name.clone(),
            (end < size).then(|| format!("{}:{end}", download.id)),
        );
        if next.is_some() {
            let mut open = lock(&self.0);
            if open.downloads.len() == KEPT {
                open.downloads.pop_front();
            }
            open.downloads.push_back(download);
        }
        let data = BASE64_STANDARD.encode(bytes);
        Ok(Answer::Export {
            name,
            size,
            data,
            next,
        })
    }
}
