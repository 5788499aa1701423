//! Decodes a FLAC file and counts its samples.
use std::process::ExitCode;

fn count(input: &[u8]) -> claxon::Result<u64> {
    let mut reader = claxon::FlacReader::new(input)?;
    let mut frames = reader.blocks();
    let (mut samples, mut buffer) = (0, Vec::new());
    while let Some(block) = frames.read_next_or_eof(buffer)? {
        samples += u64::from(block.len());
        buffer = block.into_buffer();
    }
    Ok(samples)
}

fn main() -> ExitCode {
    let Some(Ok(input)) = std::env::args().nth(1).map(std::fs::read) else {
        return ExitCode::FAILURE;
    };
    match count(&input) {
        Ok(count) => {
            println!("{count} samples");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
