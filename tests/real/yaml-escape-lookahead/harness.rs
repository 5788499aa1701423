//! Loads a YAML file and counts its documents.
use std::process::ExitCode;

use yaml_rust::YamlLoader;

fn main() -> ExitCode {
    let Some(Ok(input)) = std::env::args().nth(1).map(std::fs::read_to_string) else {
        return ExitCode::FAILURE;
    };
    match YamlLoader::load_from_str(&input) {
        Ok(documents) => {
            println!("{} documents", documents.len());
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
