//! Lines and columns in a text file that is UTF-8, or UTF-16 with a byte-order mark.

use std::ops::Range;

use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use unflip_core::changes::is_text;

/// About how much of the file is decoded at a time.
const PIECE: usize = 64 << 10;
/// How many bytes to look back and ahead for the ends of a line.
const REACH: usize = 512;
/// How many characters of a line are shown, and how many of those before the change.
const SHOWN: usize = 100;
const LEAD: usize = 40;

/// Reads a file once, to place offsets that come in rising order.
pub(super) struct LineReader<'a> {
    file: &'a [u8],
    encoding: &'static Encoding,
    decoder: Decoder,
    read: usize,
    line: u32,
    column: u32,
    after_return: bool,
}

impl<'a> LineReader<'a> {
    /// `None` unless `file` is text.
    pub fn new(file: &'a [u8]) -> Option<Self> {
        let (start, encoding, _) = UTF_8.decode(&file[..file.len().min(PIECE)]);
        // `is_text` forgives a fuzzer's zero bytes. In a seed they are the mark of a binary format.
        let is_binary = file.is_empty() || start.contains('\0') || !is_text(start.as_bytes());
        (!is_binary).then(|| Self {
            file,
            encoding,
            decoder: encoding.new_decoder_with_bom_removal(),
            read: 0,
            line: 1,
            column: 1,
            after_return: false,
        })
    }

    /// The line and column of the character that holds the byte at `offset`.
    pub fn place(&mut self, offset: usize) -> (u32, u32) {
        let mut text = String::with_capacity(4 * PIECE.min(offset.saturating_sub(self.read)) + 16);
        while self.read < offset {
            text.clear();
            let rest = &self.file[self.read..offset];
            self.read += self.decoder.decode_to_string(rest, &mut text, false).1;
            for character in text.chars() {
                match character {
                    '\n' if self.after_return => {}
                    '\n' | '\r' => (self.line, self.column) = (self.line + 1, 1),
                    _ => self.column += 1,
                }
                self.after_return = character == '\r';
            }
        }
        // The decoder holds back a UTF-8 lead byte, even one that the next byte does not continue.
        let is_stray = self.encoding == UTF_8
            && matches!(self.file[..offset], [.., 0xc2..=0xf4])
            && !matches!(self.file.get(offset), Some(0x80..=0xbf));
        (self.line, self.column + u32::from(is_stray))
    }

    /// Whether the file has bytes that are no character in its encoding.
    pub fn is_malformed(&self) -> bool {
        self.encoding.decode(self.file).2
    }

    /// The bytes of the lines that hold `bytes`, as far as they are within reach.
    pub fn lines_around(&self, bytes: Range<usize>) -> Range<usize> {
        let unit = self.unit();
        let first = bytes.start / unit * unit;
        let back = (first.saturating_sub(REACH)..first).step_by(unit);
        let start = back.rev().find(|&at| self.ends_line(at));
        let last = bytes.end.next_multiple_of(unit).min(self.file.len());
        let starts_line = first == 0 || self.ends_line(first - unit);
        if starts_line && last > first && self.ends_line(last - unit) {
            return first..last;
        }
        let limit = (last + REACH).min(self.file.len());
        let end = (last..limit).step_by(unit).find(|&at| self.ends_line(at));
        start.map_or(first.saturating_sub(REACH), |at| at + unit)..end.unwrap_or(limit)
    }

    /// One version of some `lines`, cut around the byte at `offset` where they are long.
    pub fn excerpt(&self, lines: &Range<usize>, offset: usize, version: &[u8]) -> String {
        let decode = |bytes| self.encoding.decode_with_bom_removal(bytes).0;
        let text = decode(version);
        let text = text
            .strip_suffix('\n')
            .map_or(&*text, |line| line.trim_end_matches('\r'));
        let before = decode(&self.file[lines.start..offset]).chars().count();
        let seed_length = decode(&self.file[lines.clone()]).chars().count();
        let skipped = if seed_length > SHOWN {
            before.saturating_sub(LEAD)
        } else {
            0
        };
        let shown: String = text.chars().skip(skipped).take(SHOWN).collect();
        let dots = |is_cut| if is_cut { "…" } else { "" };
        let has_more = text.chars().count() > skipped + SHOWN;
        format!("{}{shown}{}", dots(skipped > 0), dots(has_more))
    }

    fn unit(&self) -> usize {
        1 + usize::from(self.encoding == UTF_16LE || self.encoding == UTF_16BE)
    }

    fn ends_line(&self, at: usize) -> bool {
        match self.file.get(at..at + self.unit()) {
            Some([b'\n' | b'\r']) => true,
            Some([b'\n' | b'\r', 0]) => self.encoding == UTF_16LE,
            Some([0, b'\n' | b'\r']) => self.encoding == UTF_16BE,
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Where the `#` of `file` is, and its line.
    fn find_mark(file: &[u8]) -> (u32, u32, String) {
        let offset = file.iter().position(|&byte| byte == b'#').unwrap();
        let mut reader = LineReader::new(file).unwrap();
        let (line, column) = reader.place(offset);
        let lines = reader.lines_around(offset..offset + 1);
        (
            line,
            column,
            reader.excerpt(&lines, offset, &file[lines.clone()]),
        )
    }

    #[test]
    fn every_encoding_and_line_end_gives_the_same_place() {
        for end in ["\n", "\r\n", "\r"] {
            let text = ["première ligne", "", "déjà été = #1", "voilà"].join(end);
            let marked = format!("\u{feff}{text}");
            let files: [Vec<u8>; 4] = [
                text.clone().into(),
                marked.clone().into(),
                marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            ];
            for file in files {
                assert!(!LineReader::new(&file).unwrap().is_malformed());
                assert_eq!(
                    find_mark(&file),
                    (3, 12, "déjà été = #1".into()),
                    "{file:?}"
                );
            }
        }
    }

    #[test]
    fn a_legacy_encoding_keeps_its_lines_and_is_known_to_be_malformed() {
        let file = b"premi\xe8re\nd\xe9j\xe0 #1";
        assert_eq!(find_mark(file), (2, 6, "d\u{fffd}j\u{fffd} #1".into()));
        assert_eq!(find_mark(b"caf\xe9#").1, 5);
        assert!(LineReader::new(file).unwrap().is_malformed());
    }

    #[test]
    fn binary_files_are_not_text() {
        let eight_bit_sound = [&b"RIFF\x10\0\0\0WAVE"[..], &[0x80; 4000]].concat();
        let counting: Vec<u8> = (1..=255).collect();
        for file in [
            &include_bytes!("../../../demo/seed.wav")[..],
            &eight_bit_sound,
            &counting,
        ] {
            assert!(LineReader::new(file).is_none());
        }
    }

    #[test]
    fn a_long_line_is_cut_around_the_change() {
        let file = format!("{}#{}", "é".repeat(5000), "b".repeat(5000));
        let expected = format!("…{}#{}…", "é".repeat(LEAD), "b".repeat(SHOWN - LEAD - 1));
        assert_eq!(find_mark(file.as_bytes()), (1, 5001, expected));
    }

    #[test]
    fn a_change_of_whole_lines_does_not_take_in_the_next() {
        let reader = LineReader::new(b"one\ntwo\nthree\n").unwrap();
        assert_eq!(reader.lines_around(4..8), 4..8);
        assert_eq!(reader.excerpt(&(4..8), 4, b"2\r\n"), "2");
        assert_eq!(
            reader.lines_around(7..8),
            4..13,
            "a lost line end joins two"
        );
    }
}
