//! The transcripts in `tests/golden`, which the wasm build must reproduce too.
//!
//! After a deliberate change to a strategy, run with `UPDATE=1` to write them anew.

mod simulation;

use std::path::Path;

use serde_json::{Value, json};
use simulation::{crash_if, drive, scattered, settings, spread};
use unflip_core::search::Progress;
use unflip_core::{Search, Strategy};

fn check_transcript(name: &str, strategy: Strategy) {
    let (changes, needed) = (spread(120), scattered(120, 4, 7));
    let settings = settings(strategy, u64::MAX - 1);
    let search = Search::new(changes.clone(), &settings);
    let trial = drive(search, 1, |mask| crash_if(needed.is_subset(mask)));
    assert_eq!(trial.progress.best, needed);
    let transcript = json!({
        "changes": changes,
        "settings": settings,
        "progress": Progress::new(changes.len()),
        "needed": needed,
        "runs": trial.runs,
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
}

#[test]
fn cert_follows_its_transcript() {
    check_transcript("cert", Strategy::Cert);
}

#[test]
fn auto_follows_its_transcript() {
    check_transcript("auto", Strategy::Auto);
}
