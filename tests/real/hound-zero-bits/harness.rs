//! Reads a WAV file and prints its length and peak.
use std::process::ExitCode;

fn peak(input: &[u8]) -> hound::Result<(u32, u32)> {
    let mut reader = hound::WavReader::new(input)?;
    let mut peak = 0;
    for sample in reader.samples::<i32>() {
        peak = sample?.unsigned_abs().max(peak);
    }
    Ok((reader.duration(), peak))
}

fn main() -> ExitCode {
    let Some(Ok(input)) = std::env::args().nth(1).map(std::fs::read) else {
        return ExitCode::FAILURE;
    };
    match peak(&input) {
        Ok((frames, peak)) => {
            println!("{frames} frames, peak {peak}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
