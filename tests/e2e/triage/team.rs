//! A campaign that several people have open.

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;
use unflip_core::session::{Event, Status};
use unflip_core::wire::{CLOSE_DENIED, FileInfo, Listing, ToPage, ToRunner};

use super::{BAD_FLAG, NULL_GAIN, arguments, bucket, crash, plain_campaign, seed, triage};
use crate::support::{Client, Sandbox, Served, assert_contains, compile, wait_for};

fn mark(row: &Listing, status: Status) -> ToRunner {
    let bucket = row.bucket.clone().unwrap().id;
    ToRunner::MarkBucket { bucket, status }
}

/// Waits for a change to the list that has such a row, and returns all of its rows.
#[track_caller]
fn changed(client: &mut Client, wanted: impl Fn(&Listing) -> bool) -> Vec<Listing> {
    match client
        .expect(|it| matches!(it, ToPage::Buckets { changed } if changed.iter().any(&wanted)))
    {
        ToPage::Buckets { changed } => changed,
        _ => unreachable!(),
    }
}

#[test]
fn one_link_gives_a_guest_every_bucket_and_nothing_else() {
    let sandbox = plain_campaign();
    triage(&sandbox, "in/4-0.rec in/8-0.rec --seeds seeds -o out").exited(0);
    let program = compile("three_bugs.c");
    let served = Served::start(
        &sandbox,
        ["open", "out", "--", program.to_str().unwrap(), "@@"],
    );
    let mut owner = served.owner();
    let (link, token) = owner.make_link_for(true);
    let mut guest = served.visitor(&token, "Gwen");

    let file = crash(&seed(1), BAD_FLAG, 0);
    let (name, size) = ("upload".into(), file.len() as u64);
    owner.send(&ToRunner::Upload {
        seed: None,
        corpus: None,
        crash: FileInfo { name, size },
        reverting: None,
    });
    owner.socket.send(Message::binary(file)).unwrap();
    owner.arrive();
    let session = owner.session.clone().unwrap();
    assert_eq!((owner.list().len(), guest.list().len()), (2, 2));
    owner.expect(|it| matches!(it, ToPage::OwnSessions { sessions } if sessions[0].id == session));
    assert_contains(
        &guest.refusal(&ToRunner::Join { session }),
        "does not allow",
    );

    let scale = guest.join_bucket("apply_scale");
    let (label, name) = (String::new(), "Mine".into());
    for message in [
        ToRunner::Explain { seconds: None },
        ToRunner::Rename { name },
        ToRunner::JoinBugs { bugs: Vec::new() },
        ToRunner::PartBug { bug: String::new() },
        ToRunner::MakeLink {
            author: None,
            label,
            campaign: true,
        },
    ] {
        assert_contains(&guest.refusal(&message), "does not allow");
    }
    let is_on = |message: &ToPage, bucket: &Option<String>| matches!(message, ToPage::Present { people } if people.iter().any(|it| it.author.name == "Gwen" && it.bucket == *bucket));
    owner.expect(|it| is_on(it, &scale.bucket.clone().map(|it| it.id)));
    guest.note("mine");
    changed(&mut owner, |row| row.id == scale.id && row.notes == 1);

    // A status from the list reaches the open session, and the results on disk.
    owner.send(&mark(&scale, Status::Duplicate));
    guest.expect_event(|it| {
        matches!(
            it,
            Event::Marked {
                status: Status::Duplicate,
                ..
            }
        )
    });
    wait_for("the status in triage.json", || {
        let results: Value = serde_json::from_slice(&sandbox.read("out/triage.json")).unwrap();
        (bucket(&results, "apply_scale")["status"] == "duplicate").then_some(())
    });

    let gain = owner.join_bucket("apply_gain");
    let mut single = served.visitor(&owner.make_link().1, "Sid");
    assert_eq!(single.list().len(), 1);
    let session = scale.id.clone();
    for message in [ToRunner::Join { session }, mark(&scale, Status::Fixed)] {
        assert_contains(&single.refusal(&message), "does not allow");
    }
    guest.send(&ToRunner::Leave);
    guest.send(&mark(&gain, Status::Investigating));
    single.expect_event(|it| {
        matches!(
            it,
            Event::Marked {
                status: Status::Investigating,
                ..
            }
        )
    });
    owner.expect(|it| is_on(it, &None));

    owner.send(&ToRunner::RevokeLink { id: link });
    assert_eq!(guest.closed(), Some(CLOSE_DENIED));
}

#[test]
fn the_list_follows_a_watch_and_the_command_line() {
    let sandbox = Sandbox::new();
    sandbox.write("seeds/one", seed(1));
    sandbox.write("in/gain", crash(&seed(1), NULL_GAIN, 0));
    let words = "in --seeds seeds -o out --watch";
    let watch = sandbox.start(arguments(words, &compile("three_bugs.c")));
    wait_for("the first pass", || {
        watch.stderr().contains("watching").then_some(())
    });
    let served = Served::start(&sandbox, ["open", "out"]);
    let mut guest = served.visitor(&served.owner().make_link_for(true).1, "Gwen");
    let gain = guest.join_bucket("apply_gain").hash.unwrap();
    guest.note("seen");

    sandbox
        .run(["mark", "out", &gain, "--name", "Gain"])
        .exited(0);
    guest.expect_event(|it| matches!(it, Event::Renamed { name, .. } if name == "Gain"));
    sandbox.write("in/flag", crash(&seed(1), BAD_FLAG, 0));
    changed(&mut guest, |row| {
        row.finished && row.hash.as_ref() != Some(&gain)
    });
    guest.join_bucket("apply_flags");

    let results = watch.interrupt().json();
    let gain = bucket(&results, "apply_gain");
    assert_eq!(
        (&gain["name"], &gain["notes"][0]["text"]),
        (&json!("Gain"), &json!("seen"))
    );
}

#[test]
fn a_triage_goes_on_past_a_bucket_that_someone_has_open() {
    let sandbox = plain_campaign();
    let words = "in/8-0.rec --seeds seeds -o out";
    triage(&sandbox, &format!("{words} --max-runs 1")).exited(0);
    let served = Served::start(&sandbox, ["open", "out"]);
    let mut owner = served.owner();
    owner.join_bucket("apply_scale");
    triage(&sandbox, words)
        .exited(0)
        .said(&["is open in a page"]);
    drop(served);
    let results = triage(&sandbox, words).exited(0).json();
    assert_eq!(results["buckets"][0]["finished"], true);
}

#[test]
fn open_waits_for_a_triage_that_has_not_begun_and_shows_an_empty_list() {
    let sandbox = plain_campaign();
    let open = sandbox.start(["open", "out", "--no-browser"]);
    wait_for("the wait", || {
        open.stderr().contains("waiting").then_some(())
    });
    std::fs::create_dir(sandbox.path("out")).unwrap();
    let served = Served::of(open);
    let mut owner = served.owner();
    assert_eq!(owner.list(), []);
    triage(&sandbox, "in/4-0.rec --per-bucket 0 -o out").exited(0);
    changed(&mut owner, |row| row.count == Some(1));
}

#[test]
fn a_link_to_one_bug_shows_all_of_its_sessions_for_as_long_as_they_are_its() {
    let sandbox = plain_campaign();
    triage(&sandbox, "in/4-0.rec in/8-0.rec --seeds seeds -o out").exited(0);
    let served = Served::start(&sandbox, ["open", "out"]);
    let mut owner = served.owner();
    let rows = ["apply_scale", "apply_gain"].map(|it| owner.join_bucket(it));
    let mut guest = served.visitor(&owner.make_link().1, "Gwen");
    let bugs = rows.clone().map(|it| it.bucket.unwrap().id);
    let [scale, gain] = rows.map(|it| it.id);

    owner.send(&ToRunner::JoinBugs {
        bugs: bugs.to_vec(),
    });
    guest.expect(|it| matches!(it, ToPage::Bug { row } if row.count == Some(2)));
    guest.send(&ToRunner::Join {
        session: scale.clone(),
    });
    guest.arrive();
    assert_eq!(guest.session.as_ref(), Some(&scale));

    owner.send(&ToRunner::PartBug {
        bug: bugs[0].clone(),
    });
    guest.until(|it| (it.session.as_ref() == Some(&gain)).then_some(()));
    assert_contains(
        &guest.refusal(&ToRunner::Join { session: scale }),
        "does not allow",
    );
}
