//! Exports that many people ask for at once.

use std::fs;

use unflip_core::wire::{Answer, ExportFormat, Query, Subject, ToPage, ToRunner};

use crate::support::{Client, Sandbox, Served, assert_contains, compile, wait_for};

/// Asks for one chunk of the file, and gives the way to the next.
fn chunk(client: &mut Client, next: Option<String>) -> Result<Option<String>, String> {
    let (format, of) = (ExportFormat::File, Subject::Best);
    let query = Query::Export { format, of, next };
    client.send(&ToRunner::Ask { id: 1, query });
    match client.expect(|it| matches!(it, ToPage::Answer { .. } | ToPage::Error { .. })) {
        ToPage::Answer {
            answer: Answer::Export { next, .. },
            ..
        } => Ok(next),
        ToPage::Error { message, .. } => Err(message),
        other => panic!("{other:?}"),
    }
}

/// How many exports the runner holds on disk.
fn held(served: &Served, size: usize) -> usize {
    let files = fs::read_dir(format!("/proc/{}/fd", served.process.id())).unwrap();
    let files = files
        .flatten()
        .filter_map(|it| fs::metadata(it.path()).ok());
    let is_export = |it: &fs::Metadata| std::os::unix::fs::MetadataExt::nlink(it) == 0;
    files
        .filter(|it| is_export(it) && it.len() == size as u64)
        .count()
}

#[test]
fn guests_downloads_are_bounded_end_with_their_link_and_leave_the_owners_alone() {
    let sandbox = Sandbox::new();
    let mut file = vec![0; 800 << 10];
    sandbox.write("seed", &file);
    file[0] = 1;
    sandbox.write("crash", &file);
    // No tab drives the search, so the target is never run.
    let program = compile("three_bugs.c");
    let words = "open --no-structure --seed seed --crash crash --".split(' ');
    let served = Served::start(&sandbox, words.chain([program.to_str().unwrap(), "@@"]));
    let mut owner = served.owner();
    let owners = chunk(&mut owner, None).unwrap();
    assert!(owners.is_some());

    let (link, token) = owner.make_link();
    let mut guests = ["One", "Two", "Three"].map(|name| served.visitor(&token, name));
    assert_contains(
        &chunk(&mut guests[0], owners.clone()).unwrap_err(),
        "no longer open",
    );
    for guest in &mut guests[..2] {
        (0..6).for_each(|_| drop(chunk(guest, None).unwrap()));
    }
    assert_contains(
        &chunk(&mut guests[2], None).unwrap_err(),
        "too many downloads",
    );
    assert_eq!(held(&served, file.len()), 1 + 8);

    owner.send(&ToRunner::RevokeLink { id: link });
    wait_for("the guests' exports to go", || {
        (held(&served, file.len()) == 1).then_some(())
    });
    assert_eq!(chunk(&mut owner, owners), Ok(None));
}
