//! Parses each `d` attribute of an SVG file and counts the segments. As in a renderer, a path ends at its first error.
use std::process::ExitCode;

fn main() -> ExitCode {
    let Some(Ok(input)) = std::env::args().nth(1).map(std::fs::read) else {
        return ExitCode::FAILURE;
    };
    let (mut segments, mut errors) = (0, 0);
    for rest in String::from_utf8_lossy(&input).split(" d=\"").skip(1) {
        let data = rest.split_once('"').map_or(rest, |(data, _)| data);
        for segment in svgtypes::PathParser::from(data) {
            match segment {
                Ok(_) => segments += 1,
                Err(_) => errors += 1,
            }
        }
    }
    println!("{segments} segments, {errors} errors");
    ExitCode::from(u8::from(errors > 0))
}
