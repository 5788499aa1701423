//! The lines that GDB's machine interface prints.

/// GDB nests its values a few levels deep; far more is not GDB speaking.
const DEEPEST: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MiRecord {
    /// The answer to the command that carried `token`, such as `done` or `error`.
    Answer {
        token: Option<u64>,
        class: String,
        fields: MiValue,
    },
    /// Something that happened, such as `stopped` or `thread-created`.
    Event { class: String, fields: MiValue },
    /// What a command printed for people.
    Console(String),
    /// Warnings, prompts and anything else.
    Other(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MiValue {
    Text(String),
    /// A tuple or a list. Items without a name have an empty one.
    Group(Vec<(String, MiValue)>),
}

impl MiValue {
    pub fn items(&self) -> impl Iterator<Item = &MiValue> {
        self.pairs().iter().map(|(_, value)| value)
    }

    pub fn get(&self, name: &str) -> Option<&MiValue> {
        self.pairs()
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        match self.get(name)? {
            MiValue::Text(text) => Some(text),
            MiValue::Group(_) => None,
        }
    }

    /// A field that starts with a decimal or `0x` number.
    pub fn number(&self, name: &str) -> Option<u64> {
        let word = self.text(name)?.split(' ').next()?;
        word.strip_prefix("0x")
            .map_or_else(|| word.parse(), |hex| u64::from_str_radix(hex, 16))
            .ok()
    }

    fn pairs(&self) -> &[(String, MiValue)] {
        match self {
            MiValue::Group(pairs) => pairs,
            MiValue::Text(_) => &[],
        }
    }
}

impl MiRecord {
    /// Reads one line. Whatever is not a well-formed record is [`MiRecord::Other`].
    pub fn parse(line: &[u8]) -> Self {
        let line = line.trim_ascii_end();
        Parser { rest: line }
            .record()
            .unwrap_or_else(|| Self::Other(lossy(line)))
    }
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

struct Parser<'a> {
    rest: &'a [u8],
}

impl Parser<'_> {
    fn record(&mut self) -> Option<MiRecord> {
        let token = self.word(|byte| byte.is_ascii_digit()).parse().ok();
        let kind = self.byte()?;
        let record = match kind {
            b'~' => MiRecord::Console(self.string()?),
            b'&' => MiRecord::Other(self.string()?),
            b'^' | b'*' | b'=' => {
                let class = self.name();
                let fields = MiValue::Group(if self.eat(b',') {
                    self.pairs(0)?
                } else {
                    Vec::new()
                });
                if kind == b'^' {
                    MiRecord::Answer {
                        token,
                        class,
                        fields,
                    }
                } else {
                    MiRecord::Event { class, fields }
                }
            }
            _ => return None,
        };
        self.rest.is_empty().then_some(record)
    }

    fn pairs(&mut self, depth: usize) -> Option<Vec<(String, MiValue)>> {
        let mut pairs = Vec::new();
        loop {
            let name = self.name();
            if !name.is_empty() && !self.eat(b'=') {
                return None;
            }
            pairs.push((name, self.value(depth)?));
            if !self.eat(b',') {
                return Some(pairs);
            }
        }
    }

    fn value(&mut self, depth: usize) -> Option<MiValue> {
        let close = match self.rest.first()? {
            b'{' if depth < DEEPEST => b'}',
            b'[' if depth < DEEPEST => b']',
            _ => return self.string().map(MiValue::Text),
        };
        self.byte();
        let pairs = if self.rest.first() == Some(&close) {
            Vec::new()
        } else {
            self.pairs(depth + 1)?
        };
        self.eat(close).then_some(MiValue::Group(pairs))
    }

    /// A string with C's escapes.
    fn string(&mut self) -> Option<String> {
        self.eat(b'"').then_some(())?;
        let mut bytes = Vec::new();
        loop {
            bytes.push(match self.byte()? {
                b'"' => return Some(lossy(&bytes)),
                b'\\' => self.escape()?,
                byte => byte,
            });
        }
    }

    fn escape(&mut self) -> Option<u8> {
        Some(match self.byte()? {
            first @ b'0'..=b'7' => {
                let mut code = first - b'0';
                for _ in 0..2 {
                    let Some(digit @ b'0'..=b'7') = self.rest.first() else {
                        break;
                    };
                    code = code << 3 | (digit - b'0');
                    self.byte();
                }
                code
            }
            b'a' => 0x07,
            b'b' => 0x08,
            b'e' => 0x1b,
            b'f' => 0x0c,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            other => other,
        })
    }

    fn name(&mut self) -> String {
        self.word(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_')
    }

    fn word(&mut self, belongs: impl Fn(u8) -> bool) -> String {
        let (word, rest) = self
            .rest
            .split_at(self.rest.iter().take_while(|&&byte| belongs(byte)).count());
        self.rest = rest;
        lossy(word)
    }

    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn eat(&mut self, expected: u8) -> bool {
        self.rest.first() == Some(&expected) && self.byte().is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_read_with_its_token_lists_and_escapes() {
        let line =
            br#"12^done,stack=[frame={addr="0x1f",func="caf\303\251 \"}\\"},frame={}],none=[]"#;
        let MiRecord::Answer {
            token: Some(12),
            class,
            fields,
        } = MiRecord::parse(line)
        else {
            panic!()
        };
        let frames: Vec<&MiValue> = fields.get("stack").unwrap().items().collect();
        assert_eq!((class.as_str(), frames.len()), ("done", 2));
        assert_eq!(frames[0].number("addr"), Some(0x1f));
        assert_eq!(frames[0].text("func"), Some("café \"}\\"));
    }

    #[test]
    fn a_malformed_line_is_not_a_record() {
        let too_deep = format!("^done,a={}", "[".repeat(100_000));
        for line in [
            "",
            "(gdb)",
            "^done,",
            "^done,a=\"",
            "*stopped,a={b=\"c\"]",
            "~\"\\",
            "^done x",
            &too_deep,
        ] {
            assert_eq!(
                MiRecord::parse(line.as_bytes()),
                MiRecord::Other(line.into())
            );
        }
    }
}
