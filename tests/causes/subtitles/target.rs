// Converts Latin-1 subtitles with style switches to marked-up UTF-8.
use std::{env, fs, process};

struct Span {
    start: usize,
    italic: bool,
}

struct Cue {
    from_ms: u32,
    to_ms: u32,
    text: String,
    spans: Vec<Span>,
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8], &'static str> {
        if count > self.0.len() {
            return Err("file ends early");
        }
        let (head, tail) = self.0.split_at(count);
        self.0 = tail;
        Ok(head)
    }

    fn time(&mut self) -> Result<u32, &'static str> {
        let b = self.take(3)?;
        Ok(u32::from_be_bytes([0, b[0], b[1], b[2]]))
    }
}

fn decode_text(raw: &[u8]) -> (String, Vec<Span>) {
    let mut text = String::new();
    let mut spans = vec![Span { start: 0, italic: false }];
    let mut written = 0;
    for &byte in raw {
        match byte {
            0x0e | 0x0f => spans.push(Span { start: written, italic: byte == 0x0e }),
            0..=0x1f => {}
            _ => {
                text.push(char::from(byte));
                written += 1;
            }
        }
    }
    (text, spans)
}

fn parse(data: &[u8]) -> Result<Vec<Cue>, &'static str> {
    let mut input = Input(data);
    if input.take(4)? != b"SUBT" {
        return Err("not a subtitle file");
    }
    let mut cues = Vec::new();
    while !input.0.is_empty() {
        let from_ms = input.time()?;
        let to_ms = input.time()?;
        let length = input.take(1)?[0] as usize;
        let (text, spans) = decode_text(input.take(length)?);
        cues.push(Cue { from_ms, to_ms, text, spans });
    }
    cues.sort_by_key(|cue| cue.from_ms);
    Ok(cues)
}

fn render(cue: &Cue) -> String {
    let mut out = String::new();
    for (index, span) in cue.spans.iter().enumerate() {
        let end = cue.spans.get(index + 1).map_or(cue.text.len(), |next| next.start);
        let piece = &cue.text[span.start..end];
        if span.italic {
            out += &format!("<i>{piece}</i>");
        } else {
            out += piece;
        }
    }
    out
}

fn main() {
    let Some(data) = env::args().nth(1).and_then(|path| fs::read(path).ok()) else {
        process::exit(2);
    };
    match parse(&data) {
        Ok(cues) => {
            for cue in &cues {
                println!("{} --> {}\n{}\n", cue.from_ms, cue.to_ms, render(cue));
            }
        }
        Err(why) => {
            eprintln!("{why}");
            process::exit(1);
        }
    }
}
