//! One admitted person: acting on what they say, and telling them what happens.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use sha2::{Digest, Sha256};
use tokio::sync::{Semaphore, mpsc, watch};
use tokio_tungstenite::tungstenite::Message;
use unflip_core::session::{Author, Event};
use unflip_core::wire::{Answer, Person, ToPage, ToRunner, View};

use super::access::{Links, Pass};
use super::branch::branch;
use super::feed::Feed;
use super::limits::{self, Pace};
use super::room::Room;
use super::site::Site;
use super::socket::{Encoded, End, Socket};
use super::upload::Upload;
use super::{Rejection, experiment, notes};
use crate::drive::{Command, MAX_JOBS, Tab};
use crate::util::random;

/// A shorter secret could be guessed, so its holder is not known again on another connection.
const SHORTEST_SECRET: usize = 16;

enum Uploading {
    No,
    Yes(Upload),
    /// Its frames may still be on their way, and need no answer of their own.
    Refused,
}

pub struct Client<'a> {
    site: &'a Site,
    pass: Pass,
    person: Person,
    tab: Tab,
    outbox: mpsc::Receiver<ToPage>,
    feed: Option<Feed>,
    links: watch::Receiver<Links>,
    uploading: Uploading,
    pace: Pace,
    /// Replies that take a while, so that the driver's steps need not wait for them.
    replies: FuturesUnordered<BoxFuture<'static, Encoded>>,
    reply_turns: Arc<Semaphore>,
    gone: Arc<AtomicBool>,
}

impl<'a> Client<'a> {
    pub fn new(site: &'a Site, pass: Pass, name: &str, secret: &str) -> Self {
        static LAST_PERSON: AtomicU32 = AtomicU32::new(0);
        let id = LAST_PERSON.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
        let author_id = match pass {
            Pass::Owner => "owner".to_owned(),
            Pass::Guest { .. } if secret.len() < SHORTEST_SECRET => {
                random::hex(&random::bytes::<16>())
            }
            Pass::Guest { .. } => random::hex(&Sha256::digest(secret)[..16]),
        };
        let author = Author {
            id: author_id,
            name: shortened(name),
        };
        let (sender, outbox) = mpsc::channel(2 * MAX_JOBS as usize);
        Self {
            site,
            person: Person {
                id,
                role: pass.role(),
                author,
                view: View::default(),
            },
            pass,
            tab: Tab {
                person: id,
                outbox: sender,
            },
            outbox,
            feed: None,
            links: site.access.watch_links(),
            uploading: Uploading::No,
            pace: Pace::new(),
            replies: FuturesUnordered::new(),
            reply_turns: Arc::new(Semaphore::new(limits::QUESTIONS_AT_ONCE)),
            gone: Arc::default(),
        }
    }

    pub async fn serve(&mut self, socket: &mut Socket) -> Result<Infallible, End> {
        socket.send(Encoded::from(self.welcome())).await?;
        let mut ping = tokio::time::interval_at(
            tokio::time::Instant::now() + limits::PING_EVERY,
            limits::PING_EVERY,
        );
        ping.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let is_owner_inside = self.pass == Pass::Owner && self.feed.is_some();
            tokio::select! {
                message = socket.receive() => self.hear(message?, socket).await?,
                Some(message) = self.outbox.recv() => socket.send(Encoded::from(message)).await?,
                Some(reply) = self.replies.next() => socket.send(reply).await?,
                feed = news(&mut self.feed) => feed.catch_up(socket).await?,
                _ = self.links.changed(), if is_owner_inside => {
                    let links = self.feed.iter().flat_map(|feed| self.links.borrow().of(&feed.room.id)).collect();
                    socket.send(Encoded::from(ToPage::Links { links })).await?;
                }
                _ = ping.tick() => socket.send(Message::Ping(Default::default())).await?,
            }
        }
    }

    fn welcome(&self) -> ToPage {
        let hub = &self.site.hub;
        let (session, command) = match &self.pass {
            Pass::Owner => (
                hub.first().map(|session| session.header().id.clone()),
                hub.upload_target()
                    .ok()
                    .map(|target| target.engine.command()),
            ),
            Pass::Guest { session, .. } => (Some(session.clone()), None),
        };
        ToPage::Welcome {
            role: self.person.role,
            person: self.person.id,
            author: self.person.author.id.clone(),
            session,
            command,
            settings: hub.setup.search_settings.clone(),
        }
    }

    async fn hear(&mut self, frame: Message, socket: &mut Socket) -> Result<(), End> {
        let message = match &frame {
            Message::Text(text) => Some(serde_json::from_str::<ToRunner>(text)),
            _ => None,
        };
        let is_bulk = frame.is_binary() || matches!(message, Some(Ok(ToRunner::Step { .. })));
        if !(is_bulk && self.pass == Pass::Owner) {
            self.pace.admit().await;
        }
        let id = match message {
            Some(Ok(ToRunner::Ask { id, .. } | ToRunner::Try { id, .. })) => Some(id),
            _ => None,
        };
        let result = match (message, frame) {
            (Some(Ok(message)), _) if self.pass.allows(&message) => self.act(message).await,
            (Some(Ok(_)), _) => Err(Rejection::new("a guest link does not allow that")),
            (Some(Err(cause)), _) => Err(Rejection(format!(
                "the message is malformed: {}",
                shortened(&cause.to_string())
            ))),
            (None, Message::Binary(bytes)) => self.take_upload(&bytes).await,
            (None, _) => Ok(None),
        };
        // A page must hear of a session that it has joined before it is asked to drive there.
        if let Some(feed) = self.feed.as_mut().filter(|feed| feed.is_new()) {
            feed.catch_up(socket).await?;
        }
        match result {
            Ok(None) => Ok(()),
            Ok(Some(reply)) => socket.send(Encoded::from(reply)).await,
            Err(Rejection(message)) => {
                socket
                    .send(Encoded::from(ToPage::Error { id, message }))
                    .await
            }
        }
    }

    /// Carries out a message that `Pass::allows`. It returns any reply that is ready at once.
    async fn act(&mut self, message: ToRunner) -> Result<Option<ToPage>, Rejection> {
        let hub = self.site.hub.clone();
        match message {
            ToRunner::Hello { .. } => return Err(Rejection::new("hello has been said already")),
            ToRunner::List => self.list()?,
            ToRunner::Join { session } => self.enter(move || hub.room(&session)).await?,
            ToRunner::Upload {
                seed,
                corpus,
                crash,
                reverting,
            } => {
                self.uploading = Uploading::Refused;
                hub.upload_target()?;
                self.uploading = Uploading::Yes(Upload::begin(
                    seed.as_ref(),
                    corpus.as_ref(),
                    &crash,
                    reverting.unwrap_or_default(),
                )?);
            }
            ToRunner::MinimizeOther { hash } => {
                let room = self.room()?.clone();
                self.enter(move || branch(&hub, &room, &hash)).await?;
            }

            ToRunner::Start { settings } => {
                hub.search(self.room()?, settings, Some(self.person.id))?
            }
            ToRunner::Pause => self.room()?.command(Command::Pause)?,
            ToRunner::Resume => self.room()?.command(Command::Resume)?,
            ToRunner::Stop => self.room()?.command(Command::Stop)?,
            ToRunner::ContinueOnRunner => self.room()?.command(Command::DriveHere)?,
            ToRunner::Explain => hub.explain(self.room()?)?,
            ToRunner::StopExplaining => self.room()?.explaining.cancel(),
            ToRunner::Step {
                lease,
                findings,
                runs,
            } => {
                let step = Command::Step {
                    from: self.tab.clone(),
                    lease,
                    findings,
                    runs,
                };
                let is_stale = self.room().and_then(|room| room.command(step)).is_err();
                return Ok(is_stale.then_some(ToPage::Released { lease }));
            }

            ToRunner::Ask { id, query } => {
                self.answer_later(id, move |room| room.answer(&query))?
            }
            ToRunner::Try { id, experiment } => {
                let gone = self.gone.clone();
                self.answer_later(id, move |room| experiment::run(room, experiment, &gone))?;
            }

            ToRunner::AddNote { anchor, text } => {
                notes::add(&self.room()?.session, &self.person.author, anchor, text)?
            }
            ToRunner::EditNote { id, text } => {
                notes::edit(&self.room()?.session, &self.person.author, id, text)?
            }
            ToRunner::DeleteNote { id } => notes::delete(&self.room()?.session, &self.person, id)?,
            ToRunner::Rename { name } => match notes::name(&name)? {
                name if name.is_empty() => return Err(Rejection::new("the name is empty")),
                name => self.room()?.session.record([Event::Renamed { name }])?,
            },
            ToRunner::Mark { status } => self.room()?.session.record([Event::Marked { status }])?,
            ToRunner::Look { name, view } => self.look(&name, view),

            ToRunner::MakeLink { label } => {
                let (id, token) = self
                    .site
                    .access
                    .make_link(&self.room()?.id, notes::name(&label)?)?;
                return Ok(Some(ToPage::LinkMade {
                    id,
                    token,
                    base: self.site.address.guest_base(),
                }));
            }
            ToRunner::RevokeLink { id } => self.site.access.revoke(id)?,
        }
        Ok(None)
    }

    fn room(&self) -> Result<&Arc<Room>, Rejection> {
        self.feed
            .as_ref()
            .map(|feed| &feed.room)
            .ok_or(Rejection::new("join a session first"))
    }

    async fn enter(
        &mut self,
        open: impl FnOnce() -> Result<Arc<Room>, Rejection> + Send + 'static,
    ) -> Result<(), Rejection> {
        let room = tokio::task::spawn_blocking(open).await??;
        self.feed = None;
        self.person.view = View::default();
        room.enter(
            self.person.clone(),
            (self.pass == Pass::Owner).then(|| self.tab.clone()),
        );
        self.feed = Some(Feed::new(room, self.person.id));
        self.links.mark_changed();
        Ok(())
    }

    async fn take_upload(&mut self, bytes: &[u8]) -> Result<Option<ToPage>, Rejection> {
        match std::mem::replace(&mut self.uploading, Uploading::Refused) {
            Uploading::No => return Err(Rejection::new("no upload is under way")),
            Uploading::Refused => {}
            Uploading::Yes(mut upload) => {
                upload.take(bytes)?;
                if upload.is_complete() {
                    let hub = self.site.hub.clone();
                    self.enter(move || upload.submit(&hub)).await?;
                    self.uploading = Uploading::No;
                } else {
                    self.uploading = Uploading::Yes(upload);
                }
            }
        }
        Ok(None)
    }

    fn look(&mut self, name: &str, mut view: View) {
        self.person.author.name = shortened(name);
        let Some(Feed { room, .. }) = &self.feed else {
            return;
        };
        // Everyone is sent this, so it must stay small.
        let columns = room.session.pair().changes().columns();
        view.selection
            .take_if(|anchor| !notes::exists(anchor, &room.session.peek(), columns));
        view.panel = shortened(&view.panel);
        self.person.view = view;
        room.update(&self.person);
    }

    fn list(&mut self) -> Result<(), Rejection> {
        let (hub, pass) = (self.site.hub.clone(), self.pass.clone());
        self.reply_later(None, move || {
            let sessions = match pass {
                Pass::Owner => hub.list()?,
                Pass::Guest { session, .. } => vec![hub.room(&session)?.session.listing()],
            };
            Ok(ToPage::Sessions { sessions })
        })
    }

    fn answer_later(
        &mut self,
        id: u32,
        work: impl FnOnce(&Room) -> Result<Answer, Rejection> + Send + 'static,
    ) -> Result<(), Rejection> {
        let room = self.room()?.clone();
        self.reply_later(Some(id), move || {
            Ok(ToPage::Answer {
                id,
                answer: work(&room)?,
            })
        })
    }

    fn reply_later(
        &mut self,
        id: Option<u32>,
        work: impl FnOnce() -> Result<ToPage, Rejection> + Send + 'static,
    ) -> Result<(), Rejection> {
        if self.replies.len() >= limits::OPEN_QUESTIONS {
            return Err(Rejection::new(
                "too many questions are unanswered; wait for some",
            ));
        }
        let turns = self.reply_turns.clone();
        let refuse = move |Rejection(message)| ToPage::Error { id, message };
        self.replies.push(Box::pin(async move {
            let _turn = turns.acquire().await;
            let reply =
                tokio::task::spawn_blocking(move || work().unwrap_or_else(refuse).into()).await;
            reply.unwrap_or_else(|panic| refuse(panic.into()).into())
        }));
        Ok(())
    }
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        self.gone.store(true, Ordering::Relaxed);
    }
}

/// Waits for news, which outside a session never comes.
async fn news(feed: &mut Option<Feed>) -> &mut Feed {
    let Some(feed) = feed else {
        return std::future::pending().await;
    };
    feed.changed().await;
    feed
}

fn shortened(text: &str) -> String {
    text.trim().chars().take(limits::NAME_CHARACTERS).collect()
}
