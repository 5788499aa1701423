//! Any journal is either refused or folded, without a panic.
#![no_main]

use unflip_core::session::State;
use unflip_session::store::journal::parse;

const CHANGES: u32 = 1000;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(journal) = parse(bytes) else { return };
    assert!(journal.span.end <= bytes.len() as u64);
    let mut state = State::new(&journal.header, CHANGES);
    for event in journal.entries.iter().filter(|event| event.fits(CHANGES)) {
        state.apply(event);
    }
});
