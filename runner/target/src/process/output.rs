//! What a target prints, of which only the end is kept unless it is to be compared.

use regex::bytes::Regex;
use sha2::{Digest, Sha256};

use crate::util::random::hex;

/// Enough for a traceback a thousand frames deep.
const KEPT: usize = 512 << 10;
/// Of an output that is to be compared, what follows this much is kept only as a digest.
const COMPARED: usize = 16 << 20;

#[derive(Clone, Default)]
pub struct Output {
    tail: Vec<u8>,
    pattern: Option<Regex>,
    /// The groups captured by the pattern's first match.
    matched: Option<Vec<String>>,
    /// Its start, and a digest of the rest.
    whole: Option<(Vec<u8>, Sha256)>,
}

impl Output {
    /// An empty buffer that looks for `pattern` in all that passes through it.
    pub fn new(pattern: Option<Regex>, is_compared: bool) -> Self {
        Self {
            pattern,
            whole: is_compared.then(Default::default),
            ..Self::default()
        }
    }

    /// Hands over what has been collected, and starts again.
    pub fn take(&mut self) -> Self {
        let empty = Self::new(self.pattern.clone(), self.whole.is_some());
        std::mem::replace(self, empty)
    }

    /// All that was printed, if it is to be compared.
    pub fn take_whole(&mut self) -> Vec<u8> {
        let (mut start, rest) = self.whole.take().unwrap_or_default();
        if start.len() == COMPARED {
            start.extend(
                format!("\n[the rest has the SHA-256 {}]\n", hex(&rest.finalize())).bytes(),
            );
        }
        start
    }

    pub fn push(&mut self, bytes: &[u8]) {
        if let Some((start, rest)) = &mut self.whole {
            let (kept, others) = bytes.split_at(bytes.len().min(COMPARED - start.len()));
            start.extend_from_slice(kept);
            rest.update(others);
        }
        self.tail.extend_from_slice(bytes);
        if self.tail.len() > 2 * KEPT {
            // Work in whole lines where there are any, so that `^` and `$` keep their meaning.
            let cut = self.tail.len() - KEPT;
            let is_newline = |byte: &u8| *byte == b'\n';
            let last_line = self.tail[cut..].iter().rposition(is_newline);
            self.search(last_line.map_or(self.tail.len(), |at| cut + at));
            let next_line = self.tail[cut..cut + KEPT / 2].iter().position(is_newline);
            self.tail.drain(..next_line.map_or(cut, |at| cut + at + 1));
        }
    }

    fn search(&mut self, end: usize) {
        if let (Some(pattern), None) = (&self.pattern, &self.matched) {
            self.matched = pattern.captures(&self.tail[..end]).map(|groups| {
                let groups = groups.iter().skip(1).flatten();
                groups
                    .map(|group| String::from_utf8_lossy(group.as_bytes()).into_owned())
                    .collect()
            });
        }
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.tail)
    }

    /// The text that is left, and what the pattern captured if it matched anywhere.
    pub fn finish(mut self) -> (String, Option<Vec<String>>) {
        self.search(self.tail.len());
        (
            String::from_utf8_lossy(&self.tail).into_owned(),
            self.matched,
        )
    }
}
