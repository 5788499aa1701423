//! Telling which encoding a text file has.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

const SAMPLE: usize = 64 << 10;

/// `None` if the start of `file` does not read as text.
pub fn guess(file: &[u8]) -> Option<&'static Encoding> {
    let sample = &file[..file.len().min(SAMPLE)];
    let zeros = |first| {
        sample
            .iter()
            .skip(first)
            .step_by(2)
            .filter(|&&byte| byte == 0)
            .count()
    };
    let encoding = match Encoding::for_bom(sample) {
        Some((encoding, _)) => encoding,
        None if zeros(0) == 0 && zeros(1) * 3 > sample.len() => UTF_16LE,
        None if zeros(1) == 0 && zeros(0) * 3 > sample.len() => UTF_16BE,
        None if sample.contains(&0) || sample.is_empty() => return None,
        // The sample may end inside a character.
        None if str::from_utf8(sample)
            .err()
            .is_none_or(|it| it.error_len().is_none()) =>
        {
            UTF_8
        }
        None => {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(sample, sample.len() == file.len());
            detector.guess(None, Utf8Detection::Deny)
        }
    };
    let text = encoding.decode_with_bom_removal(sample).0;
    let is_odd = |it: &char| it.is_control() && !it.is_whitespace() || *it == '\u{fffd}';
    (text.chars().filter(is_odd).count() * 100 <= text.len()).then_some(encoding)
}

/// The whole of `file` as text, in the encoding that it seems to have.
pub fn decode(file: &[u8]) -> String {
    let encoding = guess(file).unwrap_or(UTF_8);
    encoding.decode_with_bom_removal(file).0.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn binary_files_are_not_text() {
        assert_eq!(guess(include_bytes!("../../demo/seed.wav")), None);
        assert_eq!(guess(&(1..=255).collect::<Vec<u8>>()), None);
    }
}
