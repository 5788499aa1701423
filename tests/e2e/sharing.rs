//! Several people in one session.

use std::fs;

use serde_json::json;
use tokio_tungstenite::tungstenite::Message;
use unflip_core::search::{Finding, Outcome};
use unflip_core::session::{Anchor, Event, Status};
use unflip_core::wire::{
    Answer, CLOSE_DENIED, Experiment, FileInfo, Stage, ToPage, ToRunner, View,
};
use unflip_core::{Mask, StopReason};

use crate::support::{Case, Client, Sandbox, Served, assert_contains};

fn serve(sandbox: &Sandbox, case: &str) -> Served {
    let flags = ["-o", "out", "--strategy", "cert", "--rng-seed", "1"];
    Served::start(sandbox, Case::named(case).arguments("open", &flags))
}

fn accepted(client: &Client) -> Vec<Mask> {
    let mask = |event: &Event| match event {
        Event::Found(Finding::Accepted { mask }) => Some(mask.clone()),
        _ => None,
    };
    client.events.iter().filter_map(mask).collect()
}

fn assert_finds_the_best(sandbox: &Sandbox, client: &mut Client, case: &str) {
    client.expect_confirmation();
    assert_eq!(
        sandbox.read("out"),
        fs::read(Case::named(case).best).unwrap()
    );
    assert!(
        accepted(client).is_sorted_by(|earlier, later| later.is_subset(earlier)),
        "work was lost"
    );
}

#[test]
fn a_late_guest_gets_the_whole_session_and_sees_the_others() {
    let sandbox = Sandbox::new();
    let served = serve(&sandbox, "typical");
    let mut owner = served.owner();
    owner.drive(usize::MAX);
    assert_finds_the_best(&sandbox, &mut owner, "typical");
    let mut guest = served.visitor(&owner.make_link().1, "Guest");
    assert_eq!(guest.events, owner.events);

    let view = View {
        selection: Some(Anchor::Bytes { start: 4, end: 8 }),
        column: 2,
        panel: "crash".into(),
        ..View::default()
    };
    guest.send(&ToRunner::Look {
        name: "Renamed".into(),
        view: view.clone(),
    });
    owner.expect(|message| {
        matches!(message, ToPage::People { people } if people.iter().any(|person| person.author.name == "Renamed" && person.view == view))
    });
    guest.send(&ToRunner::Mark {
        status: Status::Reported,
    });
    owner.expect_event(|event| {
        matches!(
            event,
            Event::Marked {
                status: Status::Reported,
                ..
            }
        )
    });
}

#[test]
fn a_note_is_its_authors_to_edit_even_after_reconnecting() {
    let sandbox = Sandbox::new();
    let served = serve(&sandbox, "threshold");
    let mut owner = served.owner();
    let token = owner.make_link().1;
    let id = served.visitor(&token, "First").note("a length").id;
    let (mut first, mut second) = (
        served.visitor(&token, "First"),
        served.visitor(&token, "Second"),
    );

    let edit = ToRunner::EditNote {
        id,
        text: "a count".into(),
    };
    assert_contains(&second.refusal(&edit), "only its author");
    assert_contains(&owner.refusal(&edit), "only its author");
    assert_contains(
        &second.refusal(&ToRunner::DeleteNote { id }),
        "only its author",
    );
    first.send(&edit);
    assert_eq!(second.expect_note("a count").id, id);
    first.send(&ToRunner::DeleteNote { id });
    owner.expect_event(|event| *event == Event::NoteDeleted { id });

    let next = second.note("spam").id;
    assert_ne!(next, id);
    owner.send(&ToRunner::DeleteNote { id: next });
    first.expect_event(|event| *event == Event::NoteDeleted { id: next });
}

#[test]
fn revoking_a_link_closes_its_sockets_and_no_others() {
    let sandbox = Sandbox::new();
    let served = serve(&sandbox, "threshold");
    let mut owner = served.owner();
    let ((id, revoked), (_, kept)) = (owner.make_link(), owner.make_link());
    let mut guests = [&revoked, &revoked, &kept].map(|token| served.visitor(token, "Guest"));
    owner.send(&ToRunner::RevokeLink { id });
    assert_eq!(
        [guests[0].closed(), guests[1].closed()],
        [Some(CLOSE_DENIED); 2]
    );
    guests[2].note("still here");

    let mut again = served.connect();
    again.hello(&revoked, "Guest");
    assert_eq!(again.closed(), Some(CLOSE_DENIED));
}

#[test]
fn another_tab_takes_over_from_a_closed_driver() {
    let sandbox = Sandbox::new();
    let served = serve(&sandbox, "typical");
    let mut first = served.owner();
    first.drive(150);
    let mut second = served.owner();
    drop(first);
    second.drive(usize::MAX);
    assert_finds_the_best(&sandbox, &mut second, "typical");
}

#[test]
fn a_frozen_driver_loses_its_lease_and_is_not_heard_again() {
    let sandbox = Sandbox::new();
    let served = serve(&sandbox, "typical");
    let mut frozen = served.owner();
    let lease = frozen.drive(150);
    let mut second = served.owner();
    let person = second.person;
    second.until(|client| {
        client
            .activity
            .as_ref()
            .filter(|activity| activity.driver == Some(person))
            .map(drop)
    });

    frozen.expect(|message| *message == ToPage::Released { lease });
    let findings = vec![Finding::Accepted {
        mask: Mask::from_iter([0]),
    }];
    frozen.send(&ToRunner::Step {
        lease,
        findings,
        runs: Vec::new(),
    });
    frozen.expect(|message| *message == ToPage::Released { lease });
    drop(frozen);
    second.drive(usize::MAX);
    assert_finds_the_best(&sandbox, &mut second, "typical");
}

#[test]
fn the_runner_can_take_over_and_needs_no_tab() {
    let sandbox = Sandbox::new();
    let served = serve(&sandbox, "typical");
    let mut owner = served.owner();
    let mut guest = served.visitor(&owner.make_link().1, "Guest");
    let lease = owner.drive(150);
    owner.send(&ToRunner::ContinueOnRunner);
    owner.expect(|message| *message == ToPage::Released { lease });
    drop(owner);
    assert_finds_the_best(&sandbox, &mut guest, "typical");
}

#[test]
fn a_driver_cannot_pass_off_a_file_that_does_not_crash() {
    let sandbox = Sandbox::new();
    let served = serve(&sandbox, "typical");
    let mut owner = served.owner();
    let lease = owner.drive(10);
    let step = |change| {
        let findings = vec![
            Finding::Accepted {
                mask: Mask::from_iter([change]),
            },
            Finding::Stopped {
                reason: StopReason::OneChange,
            },
        ];
        ToRunner::Step {
            lease,
            findings,
            runs: Vec::new(),
        }
    };
    assert_contains(&owner.refusal(&step(1_000_000)), "does not have");
    owner.send(&step(0));
    owner.expect_event(|event| matches!(event, Event::Failed { .. }));
    served
        .process
        .interrupt()
        .exited(1)
        .said(&["did not give the crash again"]);
    assert!(!sandbox.path("out").exists());
}

#[test]
fn a_paused_search_runs_nothing_and_a_stopped_one_keeps_its_best() {
    let sandbox = Sandbox::new();
    let served = serve(&sandbox, "typical");
    let mut owner = served.owner();
    owner.drive(150);
    owner.send(&ToRunner::Pause);
    owner.send(&ToRunner::ContinueOnRunner);
    owner.note("paused");
    let runs = owner.expect_stage(Stage::Paused).runs;
    // Each note takes a pulse, and the search would make many runs in any one of them.
    for pulse in 0..10 {
        owner.note(&format!("{pulse} pulses later"));
    }
    let activity = owner.activity.as_ref().unwrap();
    assert_eq!((activity.stage, activity.runs), (Stage::Paused, runs));

    owner.send(&ToRunner::Stop);
    owner.expect_confirmation();
    let verdict = Case::named("typical").referee(&sandbox.path("out"));
    assert_eq!(verdict["same_crash"], true);
    assert_eq!(verdict["bits"], accepted(&owner).last().unwrap().len());

    owner
        .events
        .retain(|event| !matches!(event, Event::Confirmed(_)));
    for message in [
        json!({"type": "start", "settings": {}}),
        json!({"type": "pause"}),
        json!({"type": "continue_on_runner"}),
        json!({"type": "resume"}),
    ] {
        owner.send(&serde_json::from_value(message).unwrap());
    }
    assert_finds_the_best(&sandbox, &mut owner, "typical");
}

#[test]
fn a_sweep_shows_which_values_of_a_byte_crash() {
    let sandbox = Sandbox::new();
    let served = serve(&sandbox, "threshold");
    let mut owner = served.owner();
    owner.finish_on_runner();
    let sweep = |result_offset| Experiment::Sweep {
        stale: false,
        mask: Mask::default(),
        overrides: Vec::new(),
        result_offset,
        values: None,
    };
    owner.send(&ToRunner::Try {
        id: 7,
        experiment: sweep(1207),
    });
    let ToPage::Answer {
        answer: Answer::Outcomes { outcomes },
        ..
    } = owner.expect(|message| matches!(message, ToPage::Answer { id: 7, .. }))
    else {
        panic!("a sweep is answered by outcomes");
    };
    let low = u32::from(fs::read(Case::named("threshold").seed).unwrap()[1206]);
    let expected: Vec<_> = (0..256)
        .map(|high| high << 8 | low)
        .map(|length| length > 50_000)
        .collect();
    assert_eq!(
        outcomes.iter().map(Outcome::is_hit).collect::<Vec<_>>(),
        expected
    );
    assert_contains(
        &owner.refusal(&ToRunner::Try {
            id: 8,
            experiment: sweep(4096),
        }),
        "past the end",
    );
}

#[test]
fn uploaded_files_make_a_session_and_other_crashes_branch_from_it() {
    let (sandbox, case) = (Sandbox::new(), Case::named("neighbours"));
    let served = Served::start(
        &sandbox,
        ["open", "-o", "out", "--rng-seed", "1"]
            .map(String::from)
            .into_iter()
            .chain(case.target()),
    );
    let mut owner = served.owner();
    let upload = |owner: &mut Client, name: &str, crash: &[u8]| {
        let file = |name: &str| FileInfo {
            name: name.into(),
            size: 4096,
        };
        owner.send(&ToRunner::Upload {
            reverting: None,
            seed: Some(file("seed.bin")),
            corpus: None,
            crash: file(name),
        });
        for chunk in [&fs::read(&case.seed).unwrap(), crash]
            .concat()
            .chunks(3000)
        {
            owner.socket.send(Message::binary(chunk.to_vec())).unwrap();
        }
    };
    let crash = fs::read(&case.crash).unwrap();
    upload(&mut owner, "../crash.bin", &crash);
    assert_contains(&owner.error(), "not a plain file name");
    upload(&mut owner, "twin.bin", &fs::read(&case.seed).unwrap());
    assert_contains(&owner.error(), "identical");
    upload(&mut owner, "crash.bin", &crash);
    owner.arrive();
    owner.finish_on_runner();
    let best = fs::read(&case.best).unwrap();
    assert_eq!(sandbox.read("out"), best);

    let Event::Found(Finding::OtherCrash { hash, .. }) =
        owner.expect_event(|event| matches!(event, Event::Found(Finding::OtherCrash { .. })))
    else {
        unreachable!();
    };
    owner.send(&ToRunner::MinimizeOther {
        hash: hash.clone(),
        what_if: None,
    });
    owner.arrive();
    owner.finish_on_runner();
    owner.expect_event(
        |event| matches!(event, Event::Confirmed(result) if result.crash.signature.hash == hash),
    );
    assert_eq!((sandbox.sessions().len(), sandbox.read("out")), (2, best));
}
