//! Clients that send too much, read too little, or make no sense.

use std::fs;
use std::io::Write;
use std::time::{Duration, Instant};

use tokio_tungstenite::tungstenite::Message;
use unflip_core::session::Anchor;
use unflip_core::wire::{FileInfo, Query, ToPage, ToRunner};

use crate::support::{Case, Client, Sandbox, Served, assert_contains, memory_kib};

const TOO_LARGE: Option<u16> = Some(1009);
const MALFORMED: Option<u16> = Some(1002);
const TRY_LATER: Option<u16> = Some(1013);

fn serve(sandbox: &Sandbox) -> (Served, Client, String) {
    let served = Served::start(
        sandbox,
        Case::named("typical").arguments("open", &["-o", "out"]),
    );
    let mut owner = served.owner();
    let token = owner.make_link().1;
    (served, owner, token)
}

/// The head of a text frame that claims `length` bytes.
fn frame_head(length: u64) -> Vec<u8> {
    [&[0x81, 0xff][..], &length.to_be_bytes(), &[0; 4]].concat()
}

#[test]
fn malformed_and_oversized_frames_end_only_their_own_socket() {
    let sandbox = Sandbox::new();
    let (served, mut owner, token) = serve(&sandbox);
    let mut bystander = served.visitor(&token, "Bystander");
    let closes = |mut client: Client, bytes: &[u8]| {
        drop(client.socket.get_mut().write_all(bytes));
        client.closed()
    };
    let guest = || served.visitor(&token, "Guest");
    let filled = |length: u64| [frame_head(length), vec![b' '; length as usize]].concat();

    assert_eq!(closes(served.connect(), &filled(5 << 10)), TOO_LARGE);
    assert_eq!(closes(guest(), &filled(300 << 10)), TOO_LARGE);
    assert_eq!(closes(guest(), &frame_head(u64::MAX >> 1)), TOO_LARGE);
    assert_eq!(closes(served.owner(), &frame_head(65 << 20)), TOO_LARGE);
    assert_eq!(closes(guest(), b"\x81\x02{}"), MALFORMED, "unmasked");
    assert_eq!(
        closes(guest(), b"\x81\x81\0\0\0\0\xff"),
        MALFORMED,
        "not UTF-8"
    );
    assert_eq!(
        closes(guest(), b"\x83\x80\0\0\0\0"),
        MALFORMED,
        "reserved opcode"
    );

    let nested = "[".repeat(100_000);
    for text in [
        "",
        "{}",
        r#"{"type":"format_disk"}"#,
        r#"{"type":"delete_note","id":-1}"#,
        &nested,
    ] {
        bystander.socket.send(Message::text(text)).unwrap();
        assert_contains(&bystander.error(), "malformed");
    }
    owner.drive(usize::MAX);
    bystander.expect_confirmation();
    assert_eq!(
        sandbox.read("out"),
        fs::read(Case::named("typical").best).unwrap()
    );
}

#[test]
fn what_is_over_a_limit_is_refused_by_name() {
    let sandbox = Sandbox::new();
    let (_served, mut owner, _) = serve(&sandbox);
    owner.note(&"é".repeat(10_000));
    let note = |anchor, text: &str| ToRunner::AddNote {
        anchor,
        text: text.into(),
    };
    let huge = FileInfo {
        name: "huge".into(),
        size: u64::MAX,
    };
    let window = Query::Window {
        column: 0,
        count: u32::MAX,
        mask: None,
    };
    for (message, expected) in [
        (
            note(Anchor::Session, &"é".repeat(10_001)),
            "at most 10000 characters",
        ),
        (note(Anchor::Session, " \n"), "empty"),
        (
            note(
                Anchor::Bytes {
                    start: 0,
                    end: u32::MAX,
                },
                "a",
            ),
            "does not have",
        ),
        (
            note(
                Anchor::Frame {
                    hash: "0".into(),
                    index: 0,
                },
                "a",
            ),
            "does not have",
        ),
        (
            ToRunner::Rename {
                name: "n".repeat(101),
            },
            "at most 100 characters",
        ),
        (
            ToRunner::Upload {
                reverting: None,
                seed: None,
                crash: huge,
            },
            "over the limit",
        ),
        (
            ToRunner::Ask {
                id: 1,
                query: window,
            },
            "at most 16384",
        ),
        (
            ToRunner::Join {
                session: "../sessions".into(),
            },
            "no such session",
        ),
    ] {
        assert_contains(&owner.refusal(&message), expected);
    }
}

#[test]
fn a_flood_of_messages_is_slowed_and_none_is_lost() {
    let sandbox = Sandbox::new();
    let (served, _owner, token) = serve(&sandbox);
    let mut guest = served.visitor(&token, "Guest");
    let start = Instant::now();
    for number in 1..600 {
        guest.send(&ToRunner::AddNote {
            anchor: Anchor::Session,
            text: number.to_string(),
        });
    }
    assert_eq!(guest.note("last").id, 600);
    // A burst of 400, then 200 a second. A busy machine can only make it slower.
    assert!(start.elapsed() >= Duration::from_millis(950));
}

#[test]
fn guests_cannot_crowd_the_owner_out() {
    let sandbox = Sandbox::new();
    let (served, _owner, token) = serve(&sandbox);
    let knock = || {
        let mut guest = served.connect();
        guest.hello(&token, "Guest");
        guest.listen().map(|()| guest)
    };
    let _crowd: Vec<_> = (0..256).map(|_| knock().unwrap()).collect();
    assert_eq!(knock().err(), Some(TRY_LATER));
    served.owner().note("there is room for me");
}

#[test]
fn a_viewer_who_does_not_read_holds_nothing_up_and_catches_up_later() {
    let sandbox = Sandbox::new();
    let (served, mut owner, token) = serve(&sandbox);
    let mut sleeper = served.visitor(&token, "Sleeper");
    let id = owner.note("draft").id;
    let before = memory_kib(served.process.id(), "RssAnon");

    // 24 MB, which is far more than the kernel holds for a socket.
    for round in 0..600 {
        let text = format!("{round:04}{}", "🐛".repeat(9_990));
        owner.send(&ToRunner::EditNote {
            id,
            text: text.clone(),
        });
        if round % 50 == 49 {
            owner.expect_note(&text);
        }
    }
    let growth = memory_kib(served.process.id(), "RssAnon").saturating_sub(before);
    assert!(growth < 8 << 10, "{growth} KiB");
    owner.finish_on_runner();
    sleeper.expect_confirmation();
    assert!(sleeper.events == owner.events);
    assert!(
        sleeper
            .take(|message| matches!(message, ToPage::Error { .. }))
            .is_none()
    );
}
