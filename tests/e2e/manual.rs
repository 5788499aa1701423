//! The manual keeps up with the program.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use regex::Regex;

use crate::support::{Running, Sandbox, assert_contains, tests_path};

fn pages() -> Vec<(PathBuf, String)> {
    let paths = fs::read_dir(tests_path("../docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let paths = paths
        .chain(["../README.md", "../CHANGELOG.md"].map(tests_path))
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

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let kept = heading
        .chars()
        .filter(|it| it.is_alphanumeric() || " -_".contains(*it));
    String::from_iter(kept).replace(' ', "-").to_lowercase()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    // The pages beside the code are found through the links to them.
    let mut pages = pages();
    let mut seen =
        HashSet::<PathBuf>::from_iter(pages.iter().map(|it| it.0.canonicalize().unwrap()));
    while let Some((path, text)) = pages.pop() {
        for link in captures(r"\]\(([^):]+)\)", &text) {
            let (name, heading) = link.split_once('#').unwrap_or((&link, ""));
            let target = if name.is_empty() {
                path.clone()
            } else {
                path.with_file_name(name)
            };
            assert!(target.exists(), "{path:?} links to {link}");
            if target.extension().is_some_and(|it| it == "md") {
                let text = fs::read_to_string(&target).unwrap();
                let headings = captures(r"(?m)^#+ (.*)", &text);
                let has_heading = headings.iter().any(|it| anchor(it) == heading);
                assert!(
                    heading.is_empty() || has_heading,
                    "{path:?} links to {link}"
                );
                pages.extend(
                    seen.insert(target.canonicalize().unwrap())
                        .then_some((target, text)),
                );
            }
        }
    }
}

#[test]
fn the_guides_commands_lead_from_a_crash_to_a_test_of_its_fix() {
    let sandbox = Sandbox::new();
    let run = |command: &mut Command| Running::new(command).wait();
    run(sandbox
        .program(tests_path("campaign/example"))
        .args(["stb", "tga-01"]))
    .exited(0);
    // Only to be quick: one crash file, and few variations.
    let unflip = format!(
        r#"unflip() {{ [ "$1" != verify ] || {{ shift; set -- verify --max-runs 100 "$@"; }}; {:?} "$@"; }}"#,
        env!("CARGO_BIN_EXE_unflip")
    );
    let guide = fs::read_to_string(tests_path("../docs/guide.md")).unwrap();
    let commands = captures(r"(?s)```sh\n(.*?)```", &guide).concat();
    let shell = |script: &str| {
        run(sandbox
            .program("sh")
            .args(["-ec", &format!("cd stb\n{script}")]))
    };
    shell(&format!("{unflip}\n{commands}")).exited(0);

    let ticket = String::from_utf8(sandbox.read("stb/ticket.md")).unwrap();
    assert_contains(&ticket, "Check the index of a palette entry");
    assert_contains(&ticket, "pal_idx > tga_palette_len");
    let clone = "git clone -q . ../clone; cd ../clone; git checkout -q HEAD~3 stb_image.h";
    shell(&format!(
        "{clone}; make reader; sh tests/regression/run.sh ./reader"
    ))
    .exited(1);
}
