//! Decodes every frame of a GIF to RGBA and counts the frames.
use std::process::ExitCode;

fn count(input: &[u8]) -> Result<usize, gif::DecodingError> {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let mut decoder = options.read_info(input)?;
    let mut frames = 0;
    while decoder.read_next_frame()?.is_some() {
        frames += 1;
    }
    Ok(frames)
}

fn main() -> ExitCode {
    let Some(Ok(input)) = std::env::args().nth(1).map(std::fs::read) else {
        return ExitCode::FAILURE;
    };
    match count(&input) {
        Ok(count) => {
            println!("{count} frames");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
