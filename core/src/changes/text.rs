//! Lines, found without decoding anything.

/// How much of a file decides whether it is text.
const SAMPLE: usize = 8 << 10;

/// Whether `bytes` look like text in an encoding that extends ASCII. A few stray bytes are allowed,
/// because a fuzzer may have mutated the text.
pub fn is_text(bytes: &[u8]) -> bool {
    let sample = &bytes[..bytes.len().min(SAMPLE)];
    let is_stray = |byte: &&u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    sample.iter().filter(is_stray).count() * 32 <= sample.len()
}

/// The last byte of each line: a line feed, or a carriage return in a file that has no line feed.
pub(super) fn terminator(bytes: &[u8]) -> u8 {
    if bytes.contains(&b'\n') { b'\n' } else { b'\r' }
}

/// Each line with its end.
pub(super) fn lines(
    bytes: &[u8],
    terminator: u8,
) -> impl DoubleEndedIterator<Item = &[u8]> + Clone {
    bytes.split_inclusive(move |&byte| byte == terminator)
}

/// `bytes` with all but the line ends replaced by `fill`.
pub(super) fn blank_lines(bytes: &[u8], fill: u8) -> Vec<u8> {
    let blank = |&byte| {
        if matches!(byte, b'\n' | b'\r') {
            byte
        } else {
            fill
        }
    };
    bytes.iter().map(blank).collect()
}
