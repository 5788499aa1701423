//! The manual keeps up with the program.

use std::fs;
use std::path::PathBuf;

use regex::Regex;

use crate::support::{Sandbox, assert_contains, tests_path};

fn pages() -> Vec<(PathBuf, String)> {
    let paths = fs::read_dir(tests_path("../docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let paths = paths
        .chain([tests_path("../README.md")])
        .filter(|path| path.extension().is_some_and(|it| it == "md"));
    paths
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern)
        .unwrap()
        .captures_iter(text)
        .map(|found| found[1].to_owned())
        .collect()
}

#[test]
fn every_command_has_an_example_and_every_option_is_in_the_manual() {
    let sandbox = Sandbox::new();
    let manual: String = pages().into_iter().map(|(_, text)| text).collect();
    let mentioned = captures(r"(--[a-z-]+)", &manual);
    let commands = captures(
        r"(?m)^  ([a-z]+)  ",
        &sandbox.run(["--help"]).exited(0).stdout,
    );
    assert!(commands.len() > 5);
    for command in commands.iter().filter(|command| *command != "help") {
        let help = sandbox.run([command, "--help"]).exited(0).stdout;
        assert_contains(
            help.split("Example").nth(1).unwrap_or_default(),
            &format!("unflip {command}"),
        );
        let options = |help: &str| captures(r"(?m)^ {2,6}(?:-\w, )?(--[a-z-]+)", help);
        let few = options(&sandbox.run([command, "-h"]).exited(0).stdout);
        assert!(few.len() <= 14, "{command} -h has {few:?}");
        for option in options(&help) {
            assert!(
                mentioned.contains(&option),
                "{command} {option} is not in the manual"
            );
        }
    }
}

#[test]
fn every_link_leads_to_a_file() {
    for (path, text) in pages() {
        for link in captures(r"\]\(([^):#]+)[#)]", &text) {
            assert!(
                path.with_file_name(&link).exists(),
                "{path:?} links to {link}"
            );
        }
    }
}
