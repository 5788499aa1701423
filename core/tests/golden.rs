//! The transcripts in `tests/golden`, which the wasm build must reproduce too.
//!
//! After a deliberate change to a strategy, run with `UPDATE=1` to write them anew.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use unflip_core::changes::{Builder, Toward, Unit};
use unflip_core::search::Progress;
use unflip_core::{ChangeList, Ending, Mask, Search, Strategy};

use crate::simulation::{crash_if, drive, flaky, scattered, settings, spread};

/// Compares every run and its ending with the stored ones.
fn check_transcript(
    name: &str,
    strategy: Strategy,
    changes: Arc<ChangeList>,
    mut target: impl FnMut(&Mask) -> Ending,
) -> Progress {
    let settings = settings(strategy, u64::MAX - 1);
    let mut crashed = Vec::new();
    let trial = drive(Search::new(changes.clone(), &settings), 1, |mask| {
        let ending = target(mask);
        crashed.push(u8::from(ending == crash_if(true)));
        ending
    });
    let transcript = json!({
        "changes": changes,
        "settings": settings,
        "progress": Progress::new(changes.len()),
        "runs": trial.runs,
        "crashed": crashed,
        "best": trial.progress.best,
        "stop_reason": trial.progress.stop_reason,
    });

    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../tests/golden/{name}.json"));
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&path, format!("{transcript}\n")).unwrap();
    }
    let golden: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert!(
        transcript == golden,
        "tests/golden/{name}.json is not what the search does"
    );
    trial.progress
}

/// The result for a target that crashes on a `<` followed by three or more bytes, among them a `!`.
fn check_text(name: &str, unit: Unit, toward: Toward, seed: &str, crash: &str) -> String {
    let (seed, crash) = (seed.as_bytes(), crash.as_bytes());
    let mut builder = Builder::new(unit, toward);
    builder.add(seed, crash).unwrap();
    let changes = Arc::new(builder.finish().unwrap());
    let text =
        |mask: &Mask| String::from_utf8_lossy(&changes.apply(seed, crash, mask)).into_owned();
    let target = |mask: &Mask| {
        let is_fatal = |(_, rest): (&str, &str)| rest.len() >= 3 && rest.contains('!');
        crash_if(text(mask).split_once('<').is_some_and(is_fatal))
    };
    text(&check_transcript(name, Strategy::Auto, changes.clone(), target).best)
}

fn prose() -> String {
    let line = |number| format!("line {number} says {}\n", number * 7919 % 1000);
    (0..20).map(line).collect()
}

#[test]
fn a_stable_crash_follows_its_transcripts() {
    let needed = scattered(120, 4, 7);
    for (name, strategy) in [("cert", Strategy::Cert), ("auto", Strategy::Auto)] {
        let target = |mask: &Mask| crash_if(needed.is_subset(mask));
        let progress = check_transcript(name, strategy, spread(120), target);
        assert_eq!(progress.best, needed);
    }
}

#[test]
fn a_flaky_crash_follows_its_transcript() {
    let needed = scattered(120, 4, 7);
    let target = flaky(0.6, 3, |mask| crash_if(needed.is_subset(mask)));
    let progress = check_transcript("flaky", Strategy::Auto, spread(120), target);
    assert!(progress.flaky.is_some());
    assert_eq!(progress.best, needed);
}

#[test]
fn files_of_unequal_lengths_follow_their_transcript() {
    let seed = prose();
    let crash = (seed.replace("line 2 ", ""))
        .replace("line 5 ", "line 5 ##<## ")
        .replace("line 9 says", "LINE 9 never says")
        .replace("line 14 ", "line 14@@!@@ ");
    let expected = (seed.replace("line 5 ", "line 5 <")).replace("line 14 ", "line 14! ");
    let result = check_text("unequal-lengths", Unit::Bit, Toward::Seed, &seed, &crash);
    assert_eq!(result, expected);
}

#[test]
fn a_file_with_no_seed_follows_its_transcript() {
    let crash = (prose().replace("line 5 ", "line 5 <")).replace("line 14 ", "line 14 !");
    let result = check_text(
        "no-seed",
        Unit::Byte,
        Toward::EmptyThenFill(b'_'),
        "",
        &crash,
    );
    let mut bytes = result.into_bytes();
    bytes.sort();
    assert_eq!(bytes, b"!<__");
}

/// The passes that weigh their moves by floats, and take turns by what they gain.
#[test]
fn a_file_whose_numbers_must_fall_follows_its_transcript() {
    let crash = [&b"\x01L\x00\x2d"[..], &[7; 20], b"!", &[9; 24], b"END"].concat();
    let changes = Arc::new(crate::seedless::list(&crash));
    let target = |mask: &Mask| {
        let bytes = changes.apply(&[], &crash, mask);
        let body = bytes
            .strip_prefix(b"\x01L\0")
            .and_then(|it| it.strip_suffix(b"END"));
        let body = body.and_then(<[u8]>::split_first);
        crash_if(
            body.is_some_and(|(&size, it)| it.len() == usize::from(size) && it.contains(&b'!')),
        )
    };
    let best = check_transcript("numbers", Strategy::Auto, changes.clone(), target).best;
    assert_eq!(changes.apply(&[], &crash, &best), b"\x01L\0\x01!END");
}
