//! A ticket is enough for a colleague who has only the repository.

use std::fs;
use std::path::Path;

use crate::support::{Finished, Running, Sandbox, assert_contains, tests_path};

const BUILD: &str = "gcc -g -fsanitize=address -o reader src/reader.c";
const GIT: &str = "git -c user.name=Test -c user.email=test@example.org -c commit.gpgsign=false";
const FIX: &str = "sed -i 's|/\\* the planted fault|name = NULL; &|' src/reader.c";

/// Runs `script` in the folder `repo`, with unflip on PATH.
fn shell(sandbox: &Sandbox, script: &str) -> Finished {
    let programs = Path::new(env!("CARGO_BIN_EXE_unflip")).with_file_name("");
    let script = format!("PATH='{}':$PATH; cd repo\n{script}", programs.display());
    Running::new(sandbox.program("sh").args(["-ec", &script])).wait()
}

#[track_caller]
fn section<'a>(ticket: &'a str, title: &str) -> &'a str {
    let rest = ticket.split_once(&format!("\n## {title}\n"));
    let (_, rest) = rest.unwrap_or_else(|| panic!("no {title}: {ticket}"));
    rest.split("\n## ").next().unwrap()
}

fn commands<'a>(ticket: &'a str, title: &str) -> &'a str {
    let (_, rest) = section(ticket, title).split_once("```sh\n").unwrap();
    rest.split("```").next().unwrap()
}

#[test]
fn a_ticket_has_the_stacks_the_source_and_the_commit_and_its_commands_work_elsewhere() {
    let (finder, colleague) = (Sandbox::new(), Sandbox::new());
    let source = fs::read(tests_path("targets/stale_name.c")).unwrap();
    finder.write("repo/src/reader.c", source);
    finder.write("seeds/seed.txt", "name Ada\r\ndrip\r\ngreet\r\nthe end");
    finder.write("in/crash.txt", "name Eda\r\ndrop\r\ngreet\r\nthe and");
    let commit = format!("git init -q; git add .; {GIT} commit -qm Begin; git rev-parse HEAD");
    let commit = shell(&finder, &commit).exited(0).stdout;
    let triage = "unflip triage ../in --seeds ../seeds --explain -o ../bugs -- ./reader @@";
    shell(&finder, &format!("{BUILD}; {triage}")).exited(0);

    // The ticket is about the build that crashed, whatever has become of the source since.
    let clone = format!("git clone -q '{}' .", finder.path("repo").display());
    fs::create_dir(colleague.path("repo")).unwrap();
    shell(&colleague, &format!("{clone}; {BUILD}")).exited(0);
    let edit = format!("echo > src/reader.c; {GIT} commit -qam Later");
    shell(
        &finder,
        &format!("{edit}; unflip export ../bugs -o ../tests"),
    )
    .exited(0);
    let results: serde_json::Value =
        serde_json::from_slice(&finder.read("bugs/triage.json")).unwrap();
    let id = results["bugs"][0]["id"].as_str().unwrap();
    let ticket = finder.run(["ticket", "bugs", id]).exited(0).stdout;
    assert_contains(&ticket, &format!("- Bug: `{id}`\n"));
    for copy in ["../tests/*/report.md", "../bugs/buckets/*/report.md"] {
        let copy = shell(&finder, &format!("cat {copy}")).exited(0).stdout;
        assert_eq!(copy, ticket.replace("crash.min.txt", "minimized.txt"));
    }
    drop(finder);

    assert_contains(&ticket, &format!("- Commit: `{}`\n", commit.trim()));
    let compiler = ticket.lines().find(|it| it.starts_with("- Compiler: "));
    assert_contains(compiler.unwrap(), "-fsanitize=address");
    let stack = section(&ticket, "Stack");
    let frames = Vec::from_iter(stack.lines().filter_map(|it| it.split_once(" #")));
    let frames = Vec::from_iter(frames.iter().map(|it| it.1.split_once(' ').unwrap().1));
    assert_eq!(
        frames,
        ["greet at src/reader.c:22", "main at src/reader.c:35"]
    );
    assert_contains(stack, "> 22          printf(");
    let (_, freed) = section(&ticket, "Sanitizer report")
        .split_once("freed by")
        .unwrap();
    let (freed, allocated) = freed.split_once("allocated by").unwrap();
    assert_contains(freed, "in drop_name src/reader.c:16");
    assert_contains(allocated, "in set_name src/reader.c:11");
    let suspects = section(&ticket, "Guesses");
    assert_eq!(
        suspects.matches("\n**").count(),
        suspects.matches("\n> ").count()
    );
    assert_contains(suspects, "  14  static void drop_name(void)\n");
    let file = section(&ticket, "The file");
    assert_contains(file, "\ndrop\ngreet\n");
    assert!(!file.contains("Ada") && !file.contains("the end"), "{file}");

    let reproduced = shell(&colleague, commands(&ticket, "Reproduce"));
    assert_contains(&reproduced.stdout, "in greet");
    let written = colleague.read("repo/crash.min.txt");
    assert_contains(file, &unflip_target::util::digest::of(&written));
    let check = commands(&ticket, "Check a fix");
    shell(&colleague, check).exited(4);
    let verify = check.lines().last().unwrap();
    shell(&colleague, &format!("{FIX}; {BUILD}; {verify}")).exited(0);
}
