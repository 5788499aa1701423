//! The flags that choose a change list.

use unflip_core::changes::{Toward, Unit, is_text};

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "What to revert")]
pub struct PairOptions {
    /// The smallest piece to revert [default: bit, or byte with no seed]
    #[arg(long, value_enum)]
    unit: Option<UnitFlag>,

    /// With no seed: `empty` shrinks the file; `fill` or `fill=BYTE` keeps its length and blanks
    /// the bytes that do not matter [default: shrink, then blank]
    #[arg(long, value_name = "empty|fill[=BYTE]", value_parser = parse_goal)]
    toward: Option<Goal>,

    /// Compare zip and gzip files as they are, without unpacking them
    #[arg(long)]
    pub(super) no_unpack: bool,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug)]
enum UnitFlag {
    Bit,
    Byte,
    Line,
}

#[derive(Clone, Copy, Debug)]
enum Goal {
    Empty,
    Fill(Option<u8>),
}

impl PairOptions {
    pub(super) fn unit(&self, toward: Toward) -> Unit {
        match self.unit {
            Some(UnitFlag::Line) => Unit::Line,
            Some(UnitFlag::Bit) => Unit::Bit,
            None if toward == Toward::Seed => Unit::Bit,
            Some(UnitFlag::Byte) | None => Unit::Byte,
        }
    }

    /// What to revert `crash` to where there is no seed.
    pub(super) fn toward(&self, crash: &[u8]) -> Toward {
        // A NUL would end a string, where a digit passes in a number, a name or a string.
        let blank = if is_text(crash) { b'0' } else { 0 };
        match self.toward {
            None => Toward::EmptyThenFill(blank),
            Some(Goal::Empty) => Toward::Empty,
            Some(Goal::Fill(byte)) => Toward::Fill(byte.unwrap_or(blank)),
        }
    }
}

fn parse_goal(text: &str) -> Result<Goal, &'static str> {
    match text.split_once('=') {
        None if text == "empty" => Ok(Goal::Empty),
        None if text == "fill" => Ok(Goal::Fill(None)),
        Some(("fill", byte)) => parse_byte(byte)
            .map(|byte| Goal::Fill(Some(byte)))
            .ok_or("BYTE is a number from 0 to 255, such as 32 or 0x20, or one ASCII character"),
        _ => Err("it must be empty, fill or fill=BYTE"),
    }
}

fn parse_byte(text: &str) -> Option<u8> {
    match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => u8::from_str_radix(&text[2..], 16).ok(),
        &[character] if !character.is_ascii_digit() => Some(character),
        _ => text.parse().ok(),
    }
}
