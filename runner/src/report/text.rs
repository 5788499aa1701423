//! Lines and columns in a text file of any encoding.

use std::ops::Range;

use encoding_rs::{Decoder, Encoding, UTF_16BE, UTF_16LE};

/// About how much of the file is decoded at a time.
const PIECE: usize = 64 << 10;
/// How many bytes to look back and ahead for the ends of a line.
const REACH: usize = 512;
/// How many characters of a line are shown, and how many of those before the change.
const SHOWN: usize = 100;
const LEAD: usize = 40;

/// Reads a file once, to place offsets that come in rising order.
pub(super) struct Reader<'a> {
    file: &'a [u8],
    encoding: &'static Encoding,
    decoder: Decoder,
    read: usize,
    line: u32,
    column: u32,
    after_return: bool,
}

impl<'a> Reader<'a> {
    pub fn new(file: &'a [u8]) -> Option<Self> {
        let encoding = crate::util::encoding::guess(file)?;
        Some(Self {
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
        (self.line, self.column)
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
        let mut reader = Reader::new(file).unwrap();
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
            let files: [Vec<u8>; 6] = [
                text.clone().into(),
                marked.clone().into(),
                encoding_rs::WINDOWS_1252.encode(&text).0.into(),
                text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            ];
            for file in files {
                assert_eq!(
                    find_mark(&file),
                    (3, 12, "déjà été = #1".into()),
                    "{file:?}"
                );
            }
        }
    }

    #[test]
    fn columns_count_characters_in_a_double_byte_encoding() {
        let file = encoding_rs::SHIFT_JIS
            .encode("これは日本語の文章です。\n設定の値は#です")
            .0;
        assert_eq!(find_mark(&file), (2, 6, "設定の値は#です".into()));
    }

    #[test]
    fn a_long_line_is_cut_around_the_change() {
        let file = format!("{}#{}", "é".repeat(5000), "b".repeat(5000));
        let expected = format!("…{}#{}…", "é".repeat(LEAD), "b".repeat(SHOWN - LEAD - 1));
        assert_eq!(find_mark(file.as_bytes()), (1, 5001, expected));
    }

    #[test]
    fn a_change_of_whole_lines_does_not_take_in_the_next() {
        let reader = Reader::new(b"one\ntwo\nthree\n").unwrap();
        assert_eq!(reader.lines_around(4..8), 4..8);
        assert_eq!(reader.excerpt(&(4..8), 4, b"2\r\n"), "2");
        assert_eq!(
            reader.lines_around(7..8),
            4..13,
            "a lost line end joins two"
        );
    }
}
