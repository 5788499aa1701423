//! Clients that send too much, read too little, or make no sense.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use tokio_tungstenite::tungstenite::Message;
use unflip_core::session::Anchor;
use unflip_core::wire::{Corpus, FileInfo, Query, ToPage, ToRunner};

use crate::support::{Case, Client, Sandbox, Served, assert_contains, memory_kib, wait_for};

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

/// A socket that has said hello, and has not waited for an answer.
fn knock(served: &Served, token: &str, name: &str) -> Client {
    let mut client = served.connect();
    client.hello(token, name);
    client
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
    let file = |name: &str, size| FileInfo {
        name: name.into(),
        size,
    };
    let corpus = |files| ToRunner::Upload {
        reverting: None,
        seed: None,
        corpus: Some(Corpus {
            name: "corpus".into(),
            files,
        }),
        crash: file("crash", 1),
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
                corpus: None,
                crash: file("huge", u64::MAX),
            },
            "over the limit",
        ),
        (corpus(vec![file("a", 1); 100_001]), "100000 files"),
        (corpus(vec![file("a", u64::MAX), file("b", 2)]), "4 GiB"),
        (corpus(vec![file("a", 1); 2]), "two seeds are called"),
        (corpus(vec![file("../a", 1)]), "not a plain file name"),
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
    let enter = || {
        let mut guest = knock(&served, &token, "Guest");
        guest.listen().map(|()| guest)
    };
    let _crowd: Vec<_> = (0..256).map(|_| enter().unwrap()).collect();
    assert_eq!(enter().err(), Some(TRY_LATER));
    served.owner().note("there is room for me");
}

#[test]
fn links_and_notes_are_refused_at_their_limits_until_one_goes() {
    let sandbox = Sandbox::new();
    let (served, mut owner, _) = serve(&sandbox);
    let links: Vec<_> = (1..256).map(|_| owner.make_link().0).collect();
    let link = ToRunner::MakeLink {
        author: None,
        label: "".into(),
        campaign: false,
    };
    assert_contains(&owner.refusal(&link), "256");
    owner.send(&ToRunner::RevokeLink { id: links[0] });
    owner.make_link();

    let note = ToRunner::AddNote {
        anchor: Anchor::Session,
        text: "a".into(),
    };
    // Each socket's burst is enough for its share.
    for share in 0..20 {
        let mut writer = served.owner();
        (1..250).for_each(|_| writer.send(&note));
        writer.note(&share.to_string());
    }
    assert_contains(&owner.refusal(&note), "at most 5000 notes");
    owner.send(&ToRunner::DeleteNote { id: 1 });
    assert_eq!(owner.note("one more").id, 5001);
}

#[test]
fn a_connection_past_the_limit_is_dropped_until_one_ends() {
    let sandbox = Sandbox::new();
    let (served, _owner, _) = serve(&sandbox);
    let is_served = || {
        let (mut stream, mut reply) = (TcpStream::connect(served.host()).unwrap(), [0]);
        drop(stream.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"));
        stream.read_exact(&mut reply).is_ok()
    };
    let mut crowd: Vec<_> = (1..400)
        .map(|_| knock(&served, &served.token, "Owner"))
        .collect();
    assert!(!is_served());
    crowd.pop();
    wait_for("a free place", || is_served().then_some(()));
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
