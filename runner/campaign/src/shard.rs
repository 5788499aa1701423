//! One of several equal shares of a campaign's files.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const MOST_SHARDS: u32 = 100_000;

/// Share `index` of `count`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl Shard {
    /// This task's place in a Slurm job array, given a way to read variables.
    pub fn from_slurm(variable: impl Fn(&str) -> Option<String>) -> Result<Option<Self>, String> {
        let number = |name| {
            variable(&format!("SLURM_ARRAY_TASK_{name}"))?
                .parse::<u32>()
                .ok()
        };
        let Some(id) = number("ID") else {
            return Ok(None);
        };
        let place = || {
            let (first, count, step) = (
                number("MIN")?,
                number("COUNT")?,
                number("STEP").unwrap_or(1),
            );
            let is_even =
                number("MAX")?.checked_sub(first)? == count.checked_sub(1)?.checked_mul(step)?;
            let index = id.checked_sub(first)?.checked_div(step)?.checked_add(1)?;
            Self::new(index, count).filter(|_| is_even)
        };
        let advice = "this Slurm array is not an evenly spaced range; say which share to do with --shard I/N";
        place().map(Some).ok_or_else(|| advice.into())
    }

    fn new(index: u32, count: u32) -> Option<Self> {
        (count <= MOST_SHARDS && (1..=count).contains(&index)).then_some(Self { index, count })
    }

    /// Whether the file known by `key` is in this share. The rule must never change, since a
    /// later release may be asked to finish a shard.
    pub(super) fn holds(self, key: &Path) -> bool {
        let digest = Sha256::digest(key.as_os_str().as_encoded_bytes());
        u32::from_le_bytes([digest[0], digest[1], digest[2], digest[3]]) % self.count
            == self.index - 1
    }

    pub(super) fn folder_in(self, outdir: &Path) -> PathBuf {
        outdir.join(format!("shard-{}-of-{}", self.index, self.count))
    }

    /// The shards that have a folder in `outdir`.
    pub(super) fn all_in(outdir: &Path) -> Vec<Self> {
        let parse = |entry: std::fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let (index, count) = name.strip_prefix("shard-")?.split_once("-of-")?;
            Self::new(index.parse().ok()?, count.parse().ok()?)
        };
        let entries = outdir.read_dir().into_iter().flatten().flatten();
        let mut shards: Vec<_> = entries.filter_map(parse).collect();
        shards.sort();
        shards
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse =
            |(index, count): (&str, &str)| Self::new(index.parse().ok()?, count.parse().ok()?);
        let expected =
            || format!("expected I/N with I from 1 to N, such as 3/16, and N up to {MOST_SHARDS}");
        text.split_once('/').and_then(parse).ok_or_else(expected)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn task(id: u32, min: u32, max: u32, count: u32, step: u32) -> Option<String> {
        let values = [
            ("ID", id),
            ("MIN", min),
            ("MAX", max),
            ("COUNT", count),
            ("STEP", step),
        ];
        let variable =
            |name: &str| Some(values.iter().find(|it| name.ends_with(it.0))?.1.to_string());
        Shard::from_slurm(variable).ok()?.map(String::from)
    }

    #[test]
    fn slurm_arrays_may_start_anywhere_and_take_steps() {
        assert_eq!(task(0, 0, 3, 4, 1).as_deref(), Some("1/4"));
        assert_eq!(task(4, 1, 4, 4, 1).as_deref(), Some("4/4"));
        assert_eq!(task(20, 10, 30, 3, 10).as_deref(), Some("2/3"));
        assert_eq!(
            task(3, 1, 7, 3, 1),
            None,
            "the list 1,3,7 says nothing of shares"
        );
        assert_eq!(Shard::from_slurm(|_| None), Ok(None));
    }

    #[test]
    fn a_file_stays_in_the_shard_that_it_has_always_had() {
        let holders = (1..=16).filter(|&index| Shard { index, count: 16 }.holds(Path::new("abc")));
        // SHA-256 of "abc" begins with 0xba.
        assert_eq!(holders.collect::<Vec<_>>(), [0xa + 1]);
    }
}
