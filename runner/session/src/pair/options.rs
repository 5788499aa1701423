//! The flags that choose a change list.

use std::path::PathBuf;

use unflip_core::changes::{Toward, Unit};
use unflip_core::wire::{Reverting, Seedless};
use unflip_format::{CompareOptions, SeedlessGoal};

use super::Pair;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "What to revert")]
pub struct PairOptions {
    /// The smallest piece to revert [default: bit, or byte with no seed]
    #[arg(long, value_enum)]
    unit: Option<UnitFlag>,

    /// With no seed: `empty` shrinks the file; `fill` or `fill=BYTE` keeps its length and blanks
    /// the bytes that do not matter [default: shrink, then blank]
    #[arg(long, value_name = "empty|fill[=BYTE]", value_parser = parse_goal)]
    toward: Option<SeedlessGoal>,

    /// Compare archives and compressed data as they are, without unpacking them
    #[arg(long)]
    no_unpack: bool,

    /// Do not look for checksums, lengths, nested archives, syntax or fixed offsets
    #[arg(long)]
    pub no_structure: bool,

    /// The target's own flag names it.
    #[arg(skip)]
    pub repair: Option<PathBuf>,

    #[arg(skip)]
    is_for_handover: bool,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug)]
enum UnitFlag {
    Bit,
    Byte,
    Line,
}

impl From<Unit> for UnitFlag {
    fn from(unit: Unit) -> Self {
        match unit {
            Unit::Bit => Self::Bit,
            Unit::Byte => Self::Byte,
            Unit::Line => Self::Line,
        }
    }
}

impl PairOptions {
    /// For a file that is shrunk and blanked before other people get it.
    pub fn for_handover() -> Self {
        Self {
            is_for_handover: true,
            ..Self::default()
        }
    }

    /// Whether the user has chosen what to revert to, in place of a seed.
    pub fn rules_out_seed(&self) -> bool {
        self.toward.is_some()
    }

    /// Whether a file with no seed is to lose the names and comments of its archive.
    pub(super) fn blanks_labels(&self) -> bool {
        let is_private = self.is_for_handover || matches!(self.toward, Some(SeedlessGoal::Fill(_)));
        is_private && !self.no_unpack
    }

    /// Those that `pair` was made with, as far as it shows them.
    pub fn like(pair: &Pair) -> Self {
        Self {
            unit: Some(pair.changes().unit().into()),
            toward: match pair.changes().toward() {
                Toward::Empty => Some(SeedlessGoal::Empty),
                Toward::Fill(byte) => Some(SeedlessGoal::Fill(Some(byte))),
                Toward::Seed | Toward::EmptyThenFill(_) => None,
            },
            no_unpack: !pair.is_rebuilt(),
            no_structure: !pair.has_derived_fields() && pair.changes().outline().is_none(),
            ..Self::default()
        }
    }

    /// With what a page has chosen.
    pub fn overridden(&self, chosen: Reverting) -> Self {
        let toward = chosen.toward.map(|toward| match (toward, self.toward) {
            (Seedless::Empty, _) => SeedlessGoal::Empty,
            (Seedless::Fill, Some(fill @ SeedlessGoal::Fill(_))) => fill,
            (Seedless::Fill, _) => SeedlessGoal::Fill(None),
        });
        Self {
            unit: chosen.unit.map(Into::into).or(self.unit),
            toward: toward.or(self.toward),
            no_unpack: chosen.unpack.map_or(self.no_unpack, |unpack| !unpack),
            no_structure: chosen
                .structure
                .map_or(self.no_structure, |structure| !structure),
            ..Self::default()
        }
    }

    pub(super) fn compare(&self) -> CompareOptions {
        CompareOptions {
            unit: self.unit.map(|unit| match unit {
                UnitFlag::Bit => Unit::Bit,
                UnitFlag::Byte => Unit::Byte,
                UnitFlag::Line => Unit::Line,
            }),
            toward: self.toward.unwrap_or_default(),
            may_unpack: !self.no_unpack,
            seeks_structure: !self.no_structure,
        }
    }
}

fn parse_goal(text: &str) -> Result<SeedlessGoal, &'static str> {
    match text.split_once('=') {
        None if text == "empty" => Ok(SeedlessGoal::Empty),
        None if text == "fill" => Ok(SeedlessGoal::Fill(None)),
        Some(("fill", byte)) => parse_byte(byte)
            .map(|byte| SeedlessGoal::Fill(Some(byte)))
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
