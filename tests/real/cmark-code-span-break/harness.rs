//! Renders a Markdown file as HTML and prints its length.
use std::process::ExitCode;

use pulldown_cmark::{html, Options, Parser};

fn main() -> ExitCode {
    let Some(Ok(input)) = std::env::args().nth(1).map(std::fs::read_to_string) else {
        return ExitCode::FAILURE;
    };
    let mut page = String::new();
    html::push_html(&mut page, Parser::new_ext(&input, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH));
    println!("{} bytes of HTML", page.len());
    ExitCode::SUCCESS
}
