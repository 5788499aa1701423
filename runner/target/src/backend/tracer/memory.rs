//! The memory of a stopped target. Every page that is read is kept, for the core file.

use std::collections::BTreeMap;
use std::io::IoSliceMut;
use std::ops::Range;

use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

use super::thread::Thread;

pub(super) const PAGE: u64 = 4096;

pub(super) struct Memory {
    thread: Thread,
    pub pages: BTreeMap<u64, Vec<u8>>,
}

impl Memory {
    pub fn of(thread: Thread) -> Self {
        Self {
            thread,
            pages: BTreeMap::new(),
        }
    }

    /// The bytes from `address` to the end of its page.
    fn rest_of_page(&mut self, address: u64) -> Option<&[u8]> {
        let start = address & !(PAGE - 1);
        if !self.pages.contains_key(&start) {
            let mut page = vec![0; PAGE as usize];
            let remote = RemoteIoVec {
                base: start as usize,
                len: page.len(),
            };
            process_vm_readv(
                Pid::from_raw(self.thread.id),
                &mut [IoSliceMut::new(&mut page)],
                &[remote],
            )
            .ok()?;
            self.pages.insert(start, page);
        }
        Some(&self.pages[&start][(address - start) as usize..])
    }

    pub fn word(&mut self, address: u64) -> Option<u64> {
        let mut word = [0; 8];
        let first = self.rest_of_page(address)?;
        let (head, tail) = word.split_at_mut(first.len().min(8));
        head.copy_from_slice(&first[..head.len()]);
        if !tail.is_empty() {
            tail.copy_from_slice(
                &self.rest_of_page(address.checked_add(head.len() as u64)?)?[..tail.len()],
            );
        }
        Some(u64::from_le_bytes(word))
    }

    /// A zero-terminated string of about the length of a path at most.
    pub fn string(&mut self, address: u64) -> Option<Vec<u8>> {
        let mut text = self.rest_of_page(address)?.to_vec();
        if !text.contains(&0) {
            text.extend_from_slice(self.rest_of_page(address.checked_add(text.len() as u64)?)?);
        }
        text.truncate(text.iter().position(|&byte| byte == 0)?);
        Some(text)
    }

    /// Reads whichever pages of `range` are readable.
    pub fn keep(&mut self, range: Range<u64>) {
        for page in (range.start & !(PAGE - 1)..range.end).step_by(PAGE as usize) {
            self.rest_of_page(page);
        }
    }
}
