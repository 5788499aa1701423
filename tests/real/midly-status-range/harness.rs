//! Parses a Standard MIDI File and counts its events.
use std::process::ExitCode;

fn count(input: &[u8]) -> midly::Result<usize> {
    let mut events = 0;
    for track in midly::parse(input)?.1 {
        for event in track? {
            event?;
            events += 1;
        }
    }
    Ok(events)
}

fn main() -> ExitCode {
    let Some(Ok(input)) = std::env::args().nth(1).map(std::fs::read) else {
        return ExitCode::FAILURE;
    };
    match count(&input) {
        Ok(events) => {
            println!("{events} events");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
