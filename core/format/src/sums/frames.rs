//! Cuts a file that has no lengths to go by into frames.

use std::ops::Range;

use memchr::memmem;

use super::files::Files;
use super::judge::WITNESSES;
use super::pattern::Frame;
use super::sample::Reach;

const MOST_FRAMES: usize = 100_000;
pub const PAGE_SIZES: [usize; 8] = [64, 128, 256, 512, 1024, 2048, 4096, 8192];
/// How far into the file its first sync word may stand, and how much is searched for more.
const SYNC_REACH: usize = 64;
const SYNC_SAMPLE: usize = 64 << 10;
/// Frames that are shorter on average have no room for a word, data and a sum.
const LEAST_FRAME: usize = 12;

/// Frames that each start with the same word, as Ogg's pages do. It is the first that comes again.
pub fn synced(bytes: &[u8]) -> Option<Vec<Frame>> {
    let sample = &bytes[..bytes.len().min(SYNC_SAMPLE)];
    let is_sync = |word: &&[u8]| {
        // Small numbers come again in any file, and any two bytes do in a large one.
        let is_number = word.iter().filter(|&&byte| byte == 0).count() > word.len() / 4;
        let least = if word.len() == 4 { 2 } else { 8 };
        !is_number
            && (least..=sample.len() / LEAST_FRAME)
                .contains(&memmem::find_iter(sample, word).count())
    };
    let places = [0..4, 0..2]
        .into_iter()
        .chain((1..SYNC_REACH).map(|at| at..at + 4));
    let word = places.filter_map(|place| bytes.get(place)).find(is_sync)?;
    let starts = memmem::find_iter(bytes, word).take(MOST_FRAMES);
    let bounds = Vec::from_iter(starts.chain([bytes.len()]));
    let frame = |&[start, end]: &[usize; 2]| Frame::plain(start..end);
    Some(bounds.array_windows().map(frame).collect())
}

pub fn lines(bytes: &[u8]) -> Vec<Frame> {
    let mut start = 0;
    let line = |line: &[u8]| {
        start += line.len();
        Frame::plain(start - line.len()..start)
    };
    bytes
        .split_inclusive(|&byte| byte == b'\n')
        .take(MOST_FRAMES)
        .map(line)
        .collect()
}

/// The pages that the file ends with, unless the other file shows that they have no sums.
pub fn pages(files: Files, size: usize) -> Option<Vec<Frame>> {
    let length = files.bytes.len();
    if length < 3 * size || length % size > 256 || length / size > MOST_FRAMES {
        return None;
    }
    let pages: Vec<_> = (length % size..length)
        .step_by(size)
        .map(|at| at..at + size)
        .collect();
    let changed = pages
        .iter()
        .filter(|&page| files.may_differ(page.clone()))
        .take(WITNESSES);
    let at_edge = |page: &&Range<usize>| {
        let mut edges = (page.start..page.start + Reach::PAGE.head)
            .chain(page.end - Reach::PAGE.tail..page.end - 1);
        edges.any(|at| files.may_differ(at..at + 1) && files.may_differ(at + 1..at + 2))
    };
    let is_likely = 4 * changed.clone().filter(at_edge).count() >= 3 * changed.count().max(1);
    is_likely.then(|| pages.into_iter().map(Frame::plain).collect())
}
