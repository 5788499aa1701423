//! What is kept of a run's records.
//!
//! A long run logs gigabytes, nearly all of it the same as in the run that it is compared with. So
//! the log is cut into chunks at places that depend only on the records, and a chunk that the
//! other run also had is dropped.

use std::cell::RefCell;
use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use crate::{CodeListing, Profiler};

/// How many instructions are kept before only chunks with rarely run code are, up to half as many again.
/// Comparing two runs takes up to 250 bytes for each instruction of one.
const BUDGET: usize = 2 << 20;
/// Code is rare until this many of its executions have been kept.
const RARE: u32 = 16;
/// The latest chunks are kept in any case, since the crash is among them.
const TAIL: usize = 8;
const RECORDS_PER_CHUNK: u64 = 512;
const LONGEST_CHUNK: usize = 64 << 10;
/// Past this many chunks, the rest are taken to be different from the other run's.
const MOST_DIGESTS: usize = 1 << 20;

pub type ChunkDigests = HashSet<u64>;

/// Consecutive records of one thread. Without words, it is a gap where records were dropped.
#[derive(Clone, Default)]
pub struct Chunk {
    /// Threads are numbered in the order of their creation.
    pub thread: usize,
    /// Whether it is of a signal handler that returned, and so is no part of the thread's own path.
    pub in_handler: bool,
    /// How many words the run had logged before it.
    pub position: u64,
    pub words: Vec<u64>,
}

#[derive(Clone, Default)]
pub struct RunLog {
    pub chunks: Vec<Chunk>,
    /// Of every chunk, kept or not.
    pub digests: ChunkDigests,
    /// Whether chunks were dropped for lack of room.
    pub overflowed: bool,
    pub crash: Option<CrashKind>,
}

/// How the run crashed, at the last operation in its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrashKind {
    /// The processor refused the instruction.
    Faulted,
    /// The program gave up at a system call, as `abort` and a sanitizer's report do.
    Raised,
}

/// A point in a log at which the run may turn out to have crashed.
pub struct Checkpoint {
    kind: CrashKind,
    kept_chunks: usize,
    overflowed: bool,
    threads: Vec<OpenChunk>,
    tail: VecDeque<Chunk>,
}

/// Takes a run's whole records as they come, so that they need not be kept.
pub trait RecordSink {
    fn add(&mut self, thread: usize, words: &[u64], listing: &CodeListing);
}

impl RecordSink for Profiler {
    fn add(&mut self, thread: usize, words: &[u64], listing: &CodeListing) {
        Profiler::add(self, thread, words, listing);
    }
}

#[derive(Default)]
pub struct LogWriter {
    log: RunLog,
    shared: ChunkDigests,
    /// If there is one, it gets the records, and the log stays empty.
    profiler: Option<Rc<RefCell<dyn RecordSink>>>,
    threads: Vec<OpenChunk>,
    tail: VecDeque<Chunk>,
    seen_words: u64,
    kept_steps: usize,
    kept_executions: Vec<u32>,
}

/// A thread's unfinished chunk.
#[derive(Clone, Default)]
struct OpenChunk {
    words: Vec<u64>,
    digest: u64,
    follows_gap: bool,
}

impl LogWriter {
    /// Drops the chunks that have one of the `shared` digests.
    pub fn dropping(shared: ChunkDigests) -> Self {
        Self {
            shared,
            ..Self::default()
        }
    }

    /// Keeps no records, but hands them to `profiler`.
    pub fn counting(profiler: Rc<RefCell<dyn RecordSink>>) -> Self {
        Self {
            profiler: Some(profiler),
            ..Self::default()
        }
    }

    /// A writer of the same kind that has no records yet.
    pub fn afresh(&self) -> Self {
        Self {
            profiler: self.profiler.clone(),
            ..Self::dropping(self.shared.clone())
        }
    }

    /// Takes whole records. A target that scribbles on its log loses the rest of `words`.
    pub fn add(&mut self, thread: usize, words: &[u64], listing: &CodeListing) {
        if let Some(profiler) = &self.profiler {
            return profiler.borrow_mut().add(thread, words, listing);
        }
        if self.threads.len() <= thread {
            self.threads.resize_with(thread + 1, OpenChunk::default);
        }
        let (mut start, mut at) = (0, 0);
        while let Some(&header) = words.get(at)
            && let Some(block) = listing.blocks.get(header as u32 as usize)
            && let Some(record) = words.get(at..at + block.words)
        {
            let digest = record.iter().fold(0, |all, &word| mix(all, word));
            let open = &mut self.threads[thread];
            open.digest = mix(open.digest, digest);
            at += record.len();
            if (digest >> 32).is_multiple_of(RECORDS_PER_CHUNK)
                || open.words.len() + at - start > LONGEST_CHUNK
            {
                self.close(thread, &words[start..at], listing);
                start = at;
            }
        }
        self.threads[thread].words.extend(&words[start..at]);
    }

    /// Ends the thread's chunk, so that what other threads do next comes after it.
    pub fn cut(&mut self, thread: usize, listing: &CodeListing) {
        if (self.threads.get(thread)).is_some_and(|open| !open.words.is_empty()) {
            self.close(thread, &[], listing);
        }
    }

    fn close(&mut self, thread: usize, rest: &[u64], listing: &CodeListing) {
        let open = &mut self.threads[thread];
        let (mut words, digest) = (std::mem::take(&mut open.words), open.digest);
        open.digest = 0;
        let position = self.seen_words;
        self.seen_words += (words.len() + rest.len()) as u64;
        if self.log.digests.len() < MOST_DIGESTS {
            self.log.digests.insert(digest);
        }
        match self.shared.contains(&digest) {
            true => words.clear(),
            false => words.extend(rest),
        }
        self.tail.push_back(Chunk {
            thread,
            in_handler: false,
            position,
            words,
        });
        if self.tail.len() > TAIL
            && let Some(mut chunk) = self.tail.pop_front()
        {
            if !chunk.words.is_empty() && !self.has_room_for(&chunk, listing) {
                self.log.overflowed = true;
                chunk.words.clear();
            }
            self.keep(chunk, listing);
        }
    }

    fn has_room_for(&self, chunk: &Chunk, listing: &CodeListing) -> bool {
        let is_rare = |block: usize| self.kept_executions.get(block).is_none_or(|&it| it < RARE);
        self.kept_steps < BUDGET
            || self.kept_steps < BUDGET + BUDGET / 2 && blocks(&chunk.words, listing).any(is_rare)
    }

    fn keep(&mut self, mut chunk: Chunk, listing: &CodeListing) {
        let is_gap = chunk.words.is_empty();
        if std::mem::replace(&mut self.threads[chunk.thread].follows_gap, is_gap) && is_gap {
            return;
        }
        self.kept_executions.resize(listing.blocks.len(), 0);
        for block in blocks(&chunk.words, listing) {
            self.kept_executions[block] += 1;
            self.kept_steps += listing.blocks[block].operations.len();
        }
        chunk.words.shrink_to_fit();
        self.log.chunks.push(chunk);
    }

    /// Where the next chunk will start.
    pub fn position(&self) -> u64 {
        self.seen_words
    }

    /// Notes that the thread's chunks from `start` on were those of a handler that has now returned.
    pub fn mark_handler(&mut self, thread: usize, start: u64) {
        let latest_first = self.log.chunks.iter_mut().chain(&mut self.tail).rev();
        for chunk in latest_first.take_while(|it| it.position >= start) {
            chunk.in_handler |= chunk.thread == thread && !chunk.words.is_empty();
        }
    }

    /// Call once every thread's chunk has been cut.
    pub fn checkpoint(&self, kind: CrashKind) -> Checkpoint {
        Checkpoint {
            kind,
            kept_chunks: self.log.chunks.len(),
            overflowed: self.log.overflowed,
            threads: self.threads.clone(),
            tail: self.tail.clone(),
        }
    }

    /// The log up to the `crash`, or else all of it.
    pub fn finish(mut self, crash: Option<Checkpoint>, listing: &CodeListing) -> RunLog {
        if let Some(crash) = crash {
            self.log.chunks.truncate(crash.kept_chunks);
            (self.log.crash, self.log.overflowed) = (Some(crash.kind), crash.overflowed);
            (self.threads, self.tail) = (crash.threads, crash.tail);
        }
        while let Some(chunk) = self.tail.pop_front() {
            self.keep(chunk, listing);
        }
        self.log
    }
}

fn blocks(words: &[u64], listing: &CodeListing) -> impl Iterator<Item = usize> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let block = *words.get(at)? as u32 as usize;
        at += listing.blocks[block].words;
        Some(block)
    })
}

#[inline(always)]
fn mix(digest: u64, word: u64) -> u64 {
    (digest.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
