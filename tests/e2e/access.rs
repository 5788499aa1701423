//! Who may say what to the server.

use std::collections::BTreeSet;
use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use tokio_tungstenite::tungstenite::Message;
use unflip_core::session::Event;
use unflip_core::wire::{CLOSE_DENIED, ToPage, ToRunner};

use crate::support::{Case, Client, Sandbox, Served, assert_contains, tests_path, wait_for};

const FORBIDDEN: &str = "a guest link does not allow that";

fn serve(sandbox: &Sandbox, flags: &[&str]) -> Served {
    Served::start(sandbox, Case::named("threshold").arguments("open", flags))
}

/// One message of every type, and whether a guest may send it.
fn every_message(session: &str) -> Vec<(ToRunner, bool)> {
    let messages = [
        (
            json!({"type": "hello", "token": "", "name": "", "secret": ""}),
            true,
        ),
        (json!({"type": "ping", "id": 1}), true),
        (json!({"type": "list"}), true),
        (json!({"type": "leave"}), true),
        (json!({"type": "join", "session": session}), true),
        (
            json!({"type": "ask", "id": 1, "query": {"kind": "report"}}),
            true,
        ),
        (
            json!({"type": "add_note", "anchor": {"kind": "session"}, "text": "a"}),
            true,
        ),
        (json!({"type": "edit_note", "id": 1, "text": "b"}), true),
        (json!({"type": "delete_note", "id": 1}), true),
        (json!({"type": "mark", "status": "fixed"}), true),
        (json!({"type": "look", "name": "c", "view": {}}), true),
        (
            json!({"type": "upload", "seed": null, "crash": {"name": "c", "size": 1}}),
            false,
        ),
        (json!({"type": "pause"}), false),
        (json!({"type": "resume"}), false),
        (json!({"type": "continue_on_runner"}), false),
        (json!({"type": "stop"}), false),
        (json!({"type": "start", "settings": {}}), false),
        (json!({"type": "explain"}), false),
        (json!({"type": "stop_explaining"}), false),
        (json!({"type": "stop_sweeping"}), false),
        (json!({"type": "stop_what_ifs"}), false),
        (
            json!({"type": "mark_bucket", "bucket": "0", "status": "fixed"}),
            false,
        ),
        (json!({"type": "join_bugs", "bugs": ["0", "1"]}), false),
        (json!({"type": "part_bug", "bug": "0"}), false),
        (json!({"type": "minimize_other", "hash": "0"}), false),
        (
            json!({"type": "step", "lease": 1, "findings": [], "runs": [{"id": 1, "mask": [0, 1]}]}),
            false,
        ),
        (
            json!({"type": "try", "id": 2, "experiment": {"kind": "what_if", "mask": [], "overrides": []}}),
            false,
        ),
        (json!({"type": "rename", "name": "d"}), false),
        (json!({"type": "make_link", "label": "e"}), false),
        (json!({"type": "revoke_link", "id": 99}), false),
    ];
    messages
        .map(|(message, allowed)| (serde_json::from_value(message).unwrap(), allowed))
        .into()
}

/// Sends `message`, and says whether it was refused for the sender's role.
fn is_forbidden(client: &mut Client, message: &ToRunner) -> bool {
    client.send(message);
    client.socket.send(Message::text("not JSON")).unwrap();
    let errors = std::iter::repeat_with(|| client.error());
    errors
        .take_while(|error| !error.contains("malformed"))
        .filter(|error| error == FORBIDDEN)
        .count()
        > 0
}

fn get(served: &Served, path: &str, host: &str) -> String {
    let mut stream = TcpStream::connect(served.host()).unwrap();
    write!(
        stream,
        "GET {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n"
    )
    .unwrap();
    let mut response = Vec::new();
    stream.read_to_end(&mut response).unwrap();
    String::from_utf8_lossy(&response).into_owned()
}

#[test]
fn the_table_of_messages_has_every_type() {
    let types = fs::read_to_string(tests_path("../www/wire.d.ts")).unwrap();
    let declaration = types
        .split("export type ")
        .find(|text| text.starts_with("ToRunner "))
        .unwrap();
    let declared: BTreeSet<_> = declaration
        .split("\"type\": \"")
        .skip(1)
        .map(|rest| json!(rest.split('"').next()))
        .map(|name| name.to_string())
        .collect();
    let tested = every_message("")
        .into_iter()
        .map(|(message, _)| json!(message)["type"].to_string());
    assert_eq!(tested.collect::<BTreeSet<_>>(), declared);
}

#[test]
fn each_role_may_send_exactly_its_own_messages() {
    let sandbox = Sandbox::new();
    let served = serve(&sandbox, &[]);
    let mut owner = served.owner();
    let mut guest = served.visitor(&owner.make_link().1, "Guest");
    let messages = every_message(owner.session.as_ref().unwrap());
    for (message, allowed) in &messages {
        assert_eq!(is_forbidden(&mut guest, message), !allowed, "{message:?}");
    }
    assert!(is_forbidden(
        &mut guest,
        &ToRunner::Join {
            session: "another".into()
        }
    ));
    guest.socket.send(Message::binary(vec![1])).unwrap();
    assert_contains(&guest.error(), "no upload");

    guest.note("done");
    assert_eq!(
        guest.activity.as_ref().unwrap().runs,
        0,
        "a guest has caused a run"
    );
    assert!(
        guest
            .take(|message| matches!(message, ToPage::Drive { .. } | ToPage::Links { .. }))
            .is_none()
    );
    for (message, _) in &messages {
        assert!(!is_forbidden(&mut owner, message), "{message:?}");
    }
}

#[test]
fn without_the_token_no_message_is_heard() {
    let sandbox = Sandbox::new();
    let served = serve(&sandbox, &[]);
    let session = sandbox.sessions()[0]
        .file_name()
        .unwrap()
        .to_str()
        .unwrap()
        .to_owned();
    let almost = format!("{}x", &served.token[..63]);
    for (message, _) in every_message(&session) {
        for token in [None, Some(""), Some(&almost[..63]), Some(&almost)] {
            let mut stranger = served.connect();
            token.inspect(|token| stranger.hello(token, "Stranger"));
            stranger.send(&message);
            assert_eq!(
                stranger.closed(),
                Some(CLOSE_DENIED),
                "{token:?} {message:?}"
            );
            assert!(stranger.take(|_| true).is_none() && stranger.events.is_empty());
        }
    }
    let mut owner = served.owner();
    owner.note("done");
    assert!(
        matches!(
            owner.events[..],
            [Event::Started { .. }, Event::Noted { .. }]
        ),
        "{:?}",
        owner.events
    );
}

#[test]
fn a_stranger_who_says_nothing_is_sent_away() {
    let sandbox = Sandbox::new();
    assert_eq!(serve(&sandbox, &[]).connect().closed(), Some(CLOSE_DENIED));
}

#[test]
fn a_foreign_origin_or_host_gets_no_socket_for_any_message() {
    let sandbox = Sandbox::new();
    let served = serve(&sandbox, &[]);
    let host = served.host();
    for origin in [
        "",
        "null",
        "http://foreign.example",
        "http://127.0.0.1:1",
        &format!("https://{host}"),
    ] {
        assert_eq!(
            Client::open(&host, &host, origin).err(),
            Some(403),
            "{origin}"
        );
    }
    for foreign in ["foreign.example", "127.0.0.1.foreign.example"] {
        assert_eq!(
            Client::open(&host, foreign, &format!("http://{foreign}")).err(),
            Some(403)
        );
        assert!(get(&served, "/", foreign).starts_with("HTTP/1.1 403"));
    }
}

#[test]
fn the_page_has_a_strict_policy_and_gives_nothing_away() {
    let sandbox = Sandbox::new();
    let served = serve(&sandbox, &[]);
    let page = get(&served, "/", "localhost:9").to_lowercase();
    assert!(page.starts_with("http/1.1 200"));
    assert_contains(
        &page,
        "content-security-policy: default-src 'self'; script-src 'self' 'wasm-unsafe-eval';",
    );
    for secret in [served.token.as_str(), "access-control", "set-cookie"] {
        assert!(!page.contains(secret), "{secret}");
    }
    for path in [
        "/../eslint.config.js",
        "/%2e%2e/eslint.config.js",
        "//etc/passwd",
        "/wire.d.ts",
    ] {
        assert!(
            get(&served, path, "localhost").starts_with("HTTP/1.1 404"),
            "{path}"
        );
    }
}

#[test]
fn tokens_reach_no_argument_environment_journal_or_log() {
    let (sandbox, case) = (Sandbox::new(), Case::named("threshold"));
    let browser = sandbox.write(
        "browser",
        "#!/bin/sh\necho \"$@\" >seen; env >>seen; cp \"$1\" page.new; mv page.new page\n",
    );
    fs::set_permissions(&browser, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = sandbox.command(case.arguments("open", &[]));
    let served = Served::of(crate::support::Running::new(
        command.env("BROWSER", browser),
    ));
    let page = wait_for("the browser", || {
        fs::read_to_string(sandbox.path("page")).ok()
    });
    assert_contains(&page, &served.token);

    let mut owner = served.owner();
    let guest_token = owner.make_link().1;
    served.visitor(&guest_token, "Guest").note("hello");
    owner.finish_on_runner();
    let log = served.process.interrupt().exited(0).stderr;
    let files = sandbox
        .list(&sandbox.sessions()[0])
        .into_iter()
        .chain([sandbox.path("seen")]);
    let stored: Vec<u8> = files
        .filter_map(|path| fs::read(path).ok())
        .flatten()
        .collect();
    let everything = log + &String::from_utf8_lossy(&stored);
    assert!(!everything.contains(&served.token) && !everything.contains(&guest_token));
    assert!(sandbox.list("tmp").is_empty());
}

#[test]
fn an_exposed_address_warns_and_admits_only_guests() {
    let sandbox = Sandbox::new();
    let served = serve(&sandbox, &["--expose", "127.0.0.2"]);
    let mut owner = served.owner();
    let exposed = format!("127.0.0.2:{}", served.port);
    let from_outside =
        |host: &str| Client::open(&exposed, host, &format!("http://{host}")).unwrap();
    from_outside(&exposed)
        .greet(&owner.make_link().1, "Guest")
        .note("from outside");
    for host in [exposed.as_str(), "localhost"] {
        let mut remote_owner = from_outside(host);
        remote_owner.hello(&served.token, "Owner");
        assert_eq!(remote_owner.closed(), Some(CLOSE_DENIED));
    }
    assert_contains(
        &served.process.stderr(),
        "warning: also listening on 127.0.0.2",
    );

    let sheltered = serve(&sandbox, &[]);
    assert!(TcpStream::connect(("127.0.0.2", sheltered.port)).is_err());
}
