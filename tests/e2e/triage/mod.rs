//! `unflip triage` and `unflip merge`.

mod as_fuzzed;
mod bugs;
mod campaigns;
mod classes;
mod handover;
mod identity;
mod kinds;
mod layouts;
mod limits;
mod repeating;
mod results;
mod shards;
mod team;
mod written;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Finished, Sandbox, compile};

/// The planted causes of `three_bugs.c`, each as a byte's offset and the bits to flip in it.
const NULL_GAIN: (usize, u8) = (4, 0x80);
const ZERO_STEPS: (usize, u8) = (8, 0x60);
const BAD_FLAG: (usize, u8) = (12, 0x10);

/// The files and bits of each bug, as the page lists them.
fn listed(outdir: &Path) -> Vec<(u32, u64)> {
    let campaign = unflip_campaign::Campaign::at(outdir).unwrap().unwrap();
    let rows = campaign.bugs().into_iter();
    let sound = rows.filter(|row| row.problem.is_none());
    sound.map(|row| (row.count.unwrap(), row.bits)).collect()
}

/// A record that `three_bugs.c` accepts; those of different families are far apart.
fn seed(family: u8) -> Vec<u8> {
    let mut record = b"REC1\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c".to_vec();
    record.extend((0..16u8).map(|at| {
        family
            .wrapping_mul(37)
            .wrapping_add(at.wrapping_mul(family))
    }));
    record
}

/// `seed` with a planted cause, and `noise` in bytes that do not matter.
fn crash(seed: &[u8], (offset, bits): (usize, u8), noise: u8) -> Vec<u8> {
    let mut record = seed.to_vec();
    record[offset] ^= bits;
    record[1] ^= 3;
    record[31] ^= noise;
    record
}

/// `triage WORDS... --json -- PROGRAM @@`
fn arguments(words: &str, program: &Path) -> Vec<String> {
    let tail = ["--json", "--", program.to_str().unwrap(), "@@"];
    ["triage"]
        .into_iter()
        .chain(words.split(' '))
        .chain(tail)
        .map(String::from)
        .collect()
}

fn triage(sandbox: &Sandbox, words: &str) -> Finished {
    sandbox.run(arguments(words, &compile("three_bugs.c")))
}

fn moods() -> PathBuf {
    compile("moods.c")
}

/// The bucket whose crash is in `function`.
#[track_caller]
fn bucket<'a>(results: &'a Value, function: &str) -> &'a Value {
    let mut buckets = results["buckets"].as_array().unwrap().iter();
    let found = buckets.find(|bucket| bucket["crash"].as_str().unwrap().contains(function));
    found.unwrap_or_else(|| panic!("no bucket in {function}: {results:#}"))
}

/// Some fields of each object in a list.
pub fn columns(list: &Value, fields: &[&str]) -> Value {
    let row = |item: &Value| {
        fields
            .iter()
            .map(|&field| item[field].clone())
            .collect::<Value>()
    };
    list.as_array().unwrap().iter().map(row).collect()
}

/// Asserts where a bucket's seed came from, and that the result is that seed with only the planted cause.
#[track_caller]
fn assert_cause(bucket: &Value, source: &str, seed_name: &str, (offset, bits): (usize, u8)) {
    let seed = bucket["seed"].as_str().unwrap_or_default();
    assert!(
        bucket["seed_source"] == source && seed.ends_with(seed_name),
        "{bucket:#}"
    );
    let mut expected = std::fs::read(seed).unwrap();
    expected[offset] |= bits;
    assert_eq!(
        std::fs::read(bucket["minimized"].as_str().unwrap()).unwrap(),
        expected,
        "{bucket:#}"
    );
    assert_eq!(bucket["places"], json!([format!("byte {offset:#x}")]));
}

/// A plain folder of six, four and two files for the three bugs, and their seed.
fn plain_campaign() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("seeds/one", seed(1));
    for (cause, count) in [(NULL_GAIN, 6), (ZERO_STEPS, 4), (BAD_FLAG, 2)] {
        for noise in 0..count {
            sandbox.write(
                format!("in/{}-{noise}.rec", cause.0),
                crash(&seed(1), cause, noise),
            );
        }
    }
    sandbox
}
