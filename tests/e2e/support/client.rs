//! A running `unflip open`, and a scripted page that talks to it.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::File;
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{self, Error, HandshakeError, Message, WebSocket};
use unflip_core::session::{Anchor, Event, Note};
use unflip_core::wire::{Activity, Listing, RunOrder, Stage, ToPage, ToRunner};
use unflip_core::{ChangeList, Search};

use super::{PATIENCE, Running, Sandbox, wait_for};

pub struct Served {
    pub process: Running,
    pub port: u16,
    pub token: String,
}

impl Served {
    /// `arguments` begin with the command; `--no-browser` is added.
    pub fn start(
        sandbox: &Sandbox,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Self {
        let mut arguments: Vec<_> = arguments
            .into_iter()
            .map(|word| word.as_ref().to_owned())
            .collect();
        arguments.insert(1, "--no-browser".into());
        Self::of(sandbox.start(arguments))
    }

    pub fn of(mut process: Running) -> Self {
        let link = wait_for("the owner's link", || {
            assert!(!process.has_ended(), "{}", process.stderr());
            Some(process.stdout().split_once('\n')?.0.to_owned())
        });
        let (port, token) = link
            .strip_prefix("http://127.0.0.1:")
            .unwrap()
            .split_once("/#token=")
            .unwrap();
        Self {
            port: port.parse().unwrap(),
            token: token.to_owned(),
            process,
        }
    }

    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// A socket that has said nothing yet.
    pub fn connect(&self) -> Client {
        Client::open(
            &self.host(),
            &self.host(),
            &format!("http://{}", self.host()),
        )
        .unwrap()
    }

    /// Someone who has said hello and joined the session that the welcome names, if any.
    pub fn visitor(&self, token: &str, name: &str) -> Client {
        self.connect().greet(token, name)
    }

    pub fn owner(&self) -> Client {
        self.visitor(&self.token, "Owner")
    }
}

/// How a socket ended: its close code, if it got one.
pub type Closed = Option<u16>;

pub struct Client {
    pub socket: WebSocket<File>,
    pub person: u32,
    pub session: Option<String>,
    pub changes: Option<Arc<ChangeList>>,
    /// All that has arrived for the current session.
    pub events: Vec<Event>,
    pub activity: Option<Activity>,
    /// Other messages that no one has looked at yet.
    unread: VecDeque<ToPage>,
}

impl Client {
    /// The error is the HTTP status. An empty `origin` is left out.
    pub fn open(address: &str, host: &str, origin: &str) -> Result<Self, u16> {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        Self::over(stream.into(), &format!("ws://{host}/socket"), origin)
    }

    pub fn over(stream: OwnedFd, url: &str, origin: &str) -> Result<Self, u16> {
        let mut request = url.into_client_request().unwrap();
        if !origin.is_empty() {
            request
                .headers_mut()
                .insert("origin", origin.parse().unwrap());
        }
        let socket = match tungstenite::client(request, File::from(stream)) {
            Ok((socket, _)) => socket,
            Err(HandshakeError::Failure(Error::Http(response))) => {
                return Err(response.status().as_u16());
            }
            Err(error) => panic!("{error}"),
        };
        Ok(Self {
            socket,
            person: 0,
            session: None,
            changes: None,
            events: Vec::new(),
            activity: None,
            unread: VecDeque::new(),
        })
    }

    pub fn hello(&mut self, token: &str, name: &str) {
        self.send(&ToRunner::Hello {
            token: token.into(),
            name: name.into(),
            secret: format!("the secret of {name:>8}"),
        });
    }

    pub fn greet(mut self, token: &str, name: &str) -> Self {
        self.hello(token, name);
        let ToPage::Welcome {
            person, session, ..
        } = self.expect(|_| true)
        else {
            panic!("the first message is no welcome");
        };
        self.person = person;
        if let Some(session) = session {
            self.send(&ToRunner::Join { session });
            self.arrive();
        }
        self
    }

    /// Waits for `Joined` and for all of the session so far.
    pub fn arrive(&mut self) {
        self.expect(|message| matches!(message, ToPage::Joined { .. }));
        self.until(|client| client.activity.as_ref().map(drop));
    }

    /// A failure to send shows as a closed socket at the next read.
    pub fn send(&mut self, message: &ToRunner) {
        drop(
            self.socket
                .send(Message::text(serde_json::to_string(message).unwrap())),
        );
    }

    /// Takes in one message.
    pub fn listen(&mut self) -> Result<(), Closed> {
        let text = loop {
            match self.socket.read() {
                Ok(Message::Text(text)) => break text,
                Ok(Message::Close(frame)) => return Err(frame.map(|frame| frame.code.into())),
                Ok(_) => {}
                Err(Error::Io(cause)) if cause.kind() == std::io::ErrorKind::WouldBlock => {
                    panic!("the runner is silent")
                }
                Err(_) => return Err(None),
            }
        };
        match serde_json::from_str(&text).unwrap() {
            ToPage::Events { events, .. } => self.events.extend(events),
            ToPage::Activity(activity) => self.activity = Some(activity),
            message => {
                if let ToPage::Joined { header, changes } = &message {
                    (self.session, self.changes) = (Some(header.id.clone()), Some(changes.clone()));
                    (self.events, self.activity) = (Vec::new(), None);
                }
                self.unread.push_back(message);
            }
        }
        Ok(())
    }

    /// Listens until `look` finds something.
    #[track_caller]
    pub fn until<T>(&mut self, mut look: impl FnMut(&mut Self) -> Option<T>) -> T {
        let start = std::time::Instant::now();
        loop {
            if let Some(found) = look(self) {
                return found;
            }
            assert!(
                start.elapsed() < PATIENCE,
                "gave up, with {:?} unread",
                self.unread
            );
            self.listen().expect("the socket closed");
        }
    }

    /// The first unread message that is `wanted`, if it has arrived.
    pub fn take(&mut self, wanted: impl Fn(&ToPage) -> bool) -> Option<ToPage> {
        self.unread.remove(self.unread.iter().position(wanted)?)
    }

    #[track_caller]
    pub fn expect(&mut self, wanted: impl Fn(&ToPage) -> bool) -> ToPage {
        self.until(|client| client.take(&wanted))
    }

    #[track_caller]
    pub fn expect_event(&mut self, wanted: impl Fn(&Event) -> bool) -> Event {
        self.until(|client| client.events.iter().find(|event| wanted(event)).cloned())
    }

    #[track_caller]
    pub fn expect_stage(&mut self, stage: Stage) -> Activity {
        self.until(|client| {
            client
                .activity
                .clone()
                .filter(|activity| activity.stage == stage)
        })
    }

    /// Sends `message`, and returns the error that it gets.
    #[track_caller]
    pub fn refusal(&mut self, message: &ToRunner) -> String {
        self.send(message);
        self.error()
    }

    #[track_caller]
    pub fn error(&mut self) -> String {
        self.until(|client| {
            match client.take(|message| matches!(message, ToPage::Error { .. }))? {
                ToPage::Error { message, .. } => Some(message),
                _ => None,
            }
        })
    }

    /// Listens to the end, and says how it came. Nothing unread is lost.
    pub fn closed(&mut self) -> Closed {
        std::iter::repeat_with(|| self.listen())
            .find_map(Result::err)
            .unwrap()
    }

    /// Writes a note about the session, and waits until it is acknowledged.
    pub fn note(&mut self, text: &str) -> Note {
        self.send(&ToRunner::AddNote {
            anchor: Anchor::Session,
            text: text.into(),
        });
        self.expect_note(text)
    }

    pub fn expect_note(&mut self, text: &str) -> Note {
        match self.expect_event(|event| matches!(event, Event::Noted { note } if note.text == text))
        {
            Event::Noted { note } => note,
            _ => unreachable!(),
        }
    }

    /// A new guest link's id and token.
    pub fn make_link(&mut self) -> (u32, String) {
        self.make_link_for(false)
    }

    pub fn make_link_for(&mut self, campaign: bool) -> (u32, String) {
        self.send(&ToRunner::MakeLink {
            author: None,
            label: "colleague".into(),
            campaign,
        });
        match self.expect(|message| matches!(message, ToPage::LinkMade { .. })) {
            ToPage::LinkMade { id, token, .. } => (id, token),
            _ => unreachable!(),
        }
    }

    pub fn list(&mut self) -> Vec<Listing> {
        self.unread.clear();
        self.send(&ToRunner::List);
        match self.expect(|message| matches!(message, ToPage::Sessions { .. })) {
            ToPage::Sessions { sessions } => sessions,
            _ => unreachable!(),
        }
    }

    /// Joins the campaign's bucket whose crash is in `function`, and returns its row.
    pub fn join_bucket(&mut self, function: &str) -> Listing {
        let is_it = |row: &Listing| row.crash.as_ref().is_some_and(|it| it.contains(function));
        let row = self.list().into_iter().find(is_it).unwrap();
        let session = row.id.clone();
        self.send(&ToRunner::Join { session });
        self.arrive();
        row
    }

    /// Has the runner search, and waits for the confirmed result.
    pub fn finish_on_runner(&mut self) {
        self.send(&ToRunner::ContinueOnRunner);
        self.expect_confirmation();
    }

    pub fn expect_confirmation(&mut self) {
        self.expect_event(|event| matches!(event, Event::Confirmed(_)));
        self.expect_stage(Stage::Idle);
    }

    /// Waits for the lease, and drives as a page would for at most `runs` runs. Returns the lease.
    pub fn drive(&mut self, runs: usize) -> u32 {
        let ToPage::Drive {
            lease,
            settings,
            mut jobs,
            progress,
        } = self.expect(|message| matches!(message, ToPage::Drive { .. }))
        else {
            unreachable!();
        };
        let mut search = Search::resume(self.changes.clone().unwrap(), &settings, *progress);
        for _ in 0..runs {
            let requests = std::iter::from_fn(|| search.ask(jobs));
            let runs = requests
                .map(|request| RunOrder {
                    id: request.id,
                    mask: request.mask,
                })
                .collect();
            self.send(&ToRunner::Step {
                lease,
                runs,
                findings: search.take_findings(),
            });
            if search.is_over() {
                break;
            }
            if let ToPage::Ran {
                id,
                ending,
                jobs: allowed,
                ..
            } = self.expect(|message| matches!(message, ToPage::Ran { .. }))
            {
                search.tell(id, ending);
                jobs = allowed;
            }
        }
        lease
    }
}
