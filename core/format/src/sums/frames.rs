//! Cuts a file that has no lengths to go by into frames.

use memchr::memmem;

use super::pattern::SumFrame;

const MOST_FRAMES: usize = 100_000;
/// How much of a file is searched for a word that comes again.
const SYNC_SAMPLE: usize = 64 << 10;
/// Frames that are shorter on average have no room for a word, data and a sum.
const LEAST_FRAME: usize = 12;

/// Frames that each start with the same word, as Ogg's pages do. It is the first that comes again.
pub fn synced(bytes: &[u8]) -> Vec<SumFrame> {
    let sample = &bytes[..bytes.len().min(SYNC_SAMPLE)];
    let is_sync = |word: &&[u8]| {
        // Small numbers come again in any file, and any two bytes do in a large one.
        let is_number = word.iter().filter(|&&byte| byte == 0).count() > word.len() / 4;
        let counts = if word.len() == 4 { 2 } else { 8 }..=sample.len() / LEAST_FRAME;
        !is_number && counts.contains(&memmem::find_iter(sample, word).count())
    };
    let places = (0..64).flat_map(|at| [at..at + 4, at..at + 2]);
    let word = places.filter_map(|place| bytes.get(place)).find(is_sync);
    between(
        word.into_iter().flat_map(|it| memmem::find_iter(bytes, it)),
        bytes.len(),
    )
}

pub fn lines(bytes: &[u8]) -> Vec<SumFrame> {
    let starts = memchr::memchr_iter(b'\n', &bytes[..bytes.len() - 1]).map(|at| at + 1);
    between(std::iter::once(0).chain(starts), bytes.len())
}

fn between(starts: impl Iterator<Item = usize>, end: usize) -> Vec<SumFrame> {
    let bounds = Vec::from_iter(starts.take(MOST_FRAMES).chain([end]));
    let frame = |&[start, end]: &[usize; 2]| SumFrame::plain(start..end);
    bounds.array_windows().map(frame).collect()
}
