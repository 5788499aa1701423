//! One admitted person: acting on what they say, and telling them what happens.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use tokio::sync::{Semaphore, mpsc, watch};
use tokio_tungstenite::tungstenite::Message;
use unflip_campaign::Marking;
use unflip_core::session::{Author, Event, State};
use unflip_core::wire::{Answer, Link, Person, Query, ToPage, ToRunner, View};
use unflip_session::drive::{MAX_JOBS, SearchCommand, Tab};
use unflip_session::report::Downloads;
use unflip_session::store::Session;

use super::access::{Grant, Links, Scope};
use super::branch::branch;
use super::feed::Feed;
use super::limits::{self, RateLimit};
use super::list_feed::ListFeed;
use super::replies::Replies;
use super::room::Room;
use super::socket::{CloseReason, Socket};
use super::state::ServerState;
use super::upload::Upload;
use super::{Rejection, experiment, notes, restart};

const HEARTBEAT: ToPage = ToPage::Pong { id: 0 };

enum Uploading {
    No,
    Yes(Upload),
    /// The upload was refused. Its frames may still arrive, and are dropped without another error.
    Refused,
}

pub struct PageClient<'a> {
    server: &'a ServerState,
    grant: Grant,
    person: Person,
    tab: Tab,
    outbox: mpsc::Receiver<ToPage>,
    feed: Option<Feed>,
    list_feed: Option<ListFeed>,
    links: watch::Receiver<Links>,
    uploading: Uploading,
    pace: RateLimit,
    replies: Replies,
    downloads: Arc<Downloads>,
    abandonment: experiment::Abandonment,
}

impl<'a> PageClient<'a> {
    pub fn new(server: &'a ServerState, grant: Grant, name: &str, author_id: String) -> Self {
        static LAST_PERSON: AtomicU32 = AtomicU32::new(0);
        let id = LAST_PERSON.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
        let author = Author {
            id: author_id,
            name: shortened(name),
        };
        let (sender, outbox) = mpsc::channel(2 * MAX_JOBS as usize);
        let places = (grant != Grant::Owner).then(|| server.guest_downloads.clone());
        Self {
            server,
            person: Person {
                id,
                role: grant.role(),
                author,
                view: View::default(),
            },
            grant,
            tab: Tab {
                person: id,
                outbox: sender,
            },
            outbox,
            feed: None,
            list_feed: None,
            links: server.access.watch_links(),
            uploading: Uploading::No,
            pace: RateLimit::new(),
            replies: Replies::new(),
            downloads: Arc::new(Downloads::new(places)),
            abandonment: Default::default(),
        }
    }

    pub async fn serve(&mut self, socket: &mut Socket) -> Result<Infallible, CloseReason> {
        socket.say(self.welcome()).await?;
        self.attend();
        let mut ping = tokio::time::interval_at(
            tokio::time::Instant::now() + limits::PING_EVERY,
            limits::PING_EVERY,
        );
        self.links.mark_changed();
        ping.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut heartbeat = tokio::time::interval(limits::HEARTBEAT_EVERY);
        heartbeat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                message = socket.receive() => self.hear(message?, socket).await?,
                Some(message) = self.outbox.recv() => socket.say(message).await?,
                Some(reply) = self.replies.next() => socket.send(reply).await?,
                () = news(&mut self.feed) => self.catch_up(socket).await?,
                feed = ListFeed::news(&mut self.list_feed) => feed.catch_up(socket).await?,
                _ = self.links.changed(), if self.grant == Grant::Owner => {
                    let links = self.links.borrow().all();
                    socket.say(ToPage::Links { links }).await?;
                }
                // On a slow line, the page's own pings wait behind the frames of its upload.
                _ = heartbeat.tick(), if matches!(self.uploading, Uploading::Yes(_)) => {
                    socket.say(HEARTBEAT).await?;
                }
                _ = ping.tick() => {
                    self.downloads.expire(limits::DOWNLOAD_IDLE);
                    socket.send(Message::Ping(Default::default())).await?;
                }
            }
        }
    }

    /// A guest of one bug goes back to it if the session that they are in has become another bug's.
    async fn catch_up(&mut self, socket: &mut Socket) -> Result<(), CloseReason> {
        let is_shown = |id: &str| self.grant.shows(id, |it| self.server.hub.bug_of(it));
        if !self.session_id().is_none_or(is_shown)
            && let Some(own) = self.own_session()
        {
            let hub = self.server.hub.clone();
            self.move_to(None);
            if let Err(Rejection(message)) = self.enter(move || hub.room(&own)).await {
                socket.say(ToPage::Error { id: None, message }).await?;
            }
        }
        match &mut self.feed {
            Some(feed) => feed.catch_up(socket).await,
            None => Ok(()),
        }
    }

    /// The session that a link to one session or bug leads to today.
    fn own_session(&self) -> Option<String> {
        let id = self.grant.only_session()?;
        let best = self
            .server
            .hub
            .campaign
            .as_ref()
            .and_then(|it| it.best_like(id));
        Some(best.unwrap_or(id.clone()))
    }

    fn welcome(&self) -> ToPage {
        let hub = &self.server.hub;
        let (session, command) = match &self.grant {
            Grant::Owner => (
                hub.first().map(|room| room.id.clone()),
                hub.upload_target()
                    .ok()
                    .map(|target| target.engine.command()),
            ),
            Grant::Guest { .. } => (self.own_session(), None),
        };
        let campaign = (hub.campaign.as_ref()).filter(|_| self.grant.only_session().is_none());
        ToPage::Welcome {
            role: self.person.role,
            person: self.person.id,
            author: self.person.author.id.clone(),
            session,
            command,
            settings: hub.setup.search_settings.clone(),
            campaign: campaign.map(|it| it.name.clone()),
            restart: (self.grant == Grant::Owner)
                .then(|| restart::command(self.server, hub.first().as_deref())),
        }
    }

    async fn hear(&mut self, frame: Message, socket: &mut Socket) -> Result<(), CloseReason> {
        let message = match &frame {
            Message::Text(text) => Some(serde_json::from_str::<ToRunner>(text)),
            _ => None,
        };
        let is_bulk = frame.is_binary() || matches!(message, Some(Ok(ToRunner::Step { .. })));
        if !(is_bulk && self.grant == Grant::Owner) {
            self.pace.admit().await;
        }
        let id = match message {
            Some(Ok(ToRunner::Ask { id, .. } | ToRunner::Try { id, .. })) => Some(id),
            _ => None,
        };
        let bug_of = |id: &str| self.server.hub.bug_of(id);
        let result = match (message, frame) {
            (Some(Ok(message)), _) if self.grant.allows(&message, bug_of) => {
                with_heartbeat(self.act(message), socket).await?
            }
            (Some(Ok(_)), _) => Err(Rejection::new("a guest link does not allow that")),
            (Some(Err(cause)), _) => Err(Rejection(format!(
                "the message is malformed: {}",
                shortened(&cause.to_string())
            ))),
            (None, Message::Binary(bytes)) => {
                with_heartbeat(self.take_upload(&bytes), socket).await?
            }
            (None, _) => Ok(None),
        };
        // A page must hear of a session that it has joined before it is asked to drive there.
        if let Some(feed) = self.feed.as_mut().filter(|feed| feed.is_new()) {
            feed.catch_up(socket).await?;
            if self.grant == Grant::Owner {
                let restart = restart::command(self.server, Some(&feed.room));
                socket.say(ToPage::Restart(restart)).await?;
            }
        }
        match result {
            Ok(None) => Ok(()),
            Ok(Some(reply)) => socket.say(reply).await,
            Err(Rejection(message)) => socket.say(ToPage::Error { id, message }).await,
        }
    }

    /// Carries out a message that `Grant::allows`. It returns any reply that is ready at once.
    async fn act(&mut self, message: ToRunner) -> Result<Option<ToPage>, Rejection> {
        let hub = self.server.hub.clone();
        match message {
            ToRunner::Hello { .. } => return Err(Rejection::new("hello has been said already")),
            ToRunner::Ping { id } => return Ok(Some(ToPage::Pong { id })),
            ToRunner::List => self.list().await?,
            ToRunner::Leave => self.move_to(None),
            ToRunner::Join { session } => self.enter(move || hub.room(&session)).await?,
            ToRunner::Upload {
                seed,
                corpus,
                crash,
                reverting,
            } => {
                self.uploading = Uploading::Refused;
                hub.upload_target()?;
                let options = (hub.setup.pair_options).overridden(reverting.unwrap_or_default());
                let upload = Upload::begin(seed.as_ref(), corpus.as_ref(), &crash, options)?;
                self.uploading = Uploading::Yes(upload);
            }
            ToRunner::MinimizeOther { hash, what_if } => {
                let room = self.room()?.clone();
                self.enter(move || branch(&hub, &room, &hash, what_if))
                    .await?;
            }

            ToRunner::Start { settings } => {
                hub.search(self.room()?, settings, Some(self.person.id))?
            }
            ToRunner::Pause => self.room()?.command(SearchCommand::Pause)?,
            ToRunner::Resume => self.room()?.command(SearchCommand::Resume)?,
            ToRunner::Stop => self.room()?.command(SearchCommand::Stop)?,
            ToRunner::ContinueOnRunner => self.room()?.command(SearchCommand::DriveHere)?,
            ToRunner::Explain { seconds } => hub.explain(self.room()?, seconds)?,
            ToRunner::StopExplaining => self.room()?.explaining.cancel(),
            ToRunner::Step {
                lease,
                findings,
                runs,
            } => {
                let step = SearchCommand::Step {
                    from: self.tab.clone(),
                    lease,
                    findings,
                    runs,
                };
                let is_stale = self.room().and_then(|room| room.command(step)).is_err();
                return Ok(is_stale.then_some(ToPage::Released { lease }));
            }

            ToRunner::Ask { id, query } => {
                let is_export = matches!(query, Query::Export { next: None, .. });
                let turns = (is_export && self.grant != Grant::Owner)
                    .then(|| self.server.guest_exports.clone());
                let downloads = self.downloads.clone();
                let (is_owner, hub) = (self.grant == Grant::Owner, self.server.hub.clone());
                self.answer_later(id, turns, move |room| {
                    if is_owner {
                        room.prepare_handover(&query, &hub.setup)?;
                    }
                    room.answer(&query, &downloads)
                })?
            }
            ToRunner::Try { id, experiment } => {
                let gone = self.abandonment.of(&experiment);
                self.answer_later(id, None, move |room| {
                    experiment::run(room, experiment, &gone)
                })?;
            }
            ToRunner::StopSweeping => self.abandonment.stop_sweeps(),
            ToRunner::StopWhatIfs => self.abandonment.stop_what_ifs(),

            ToRunner::AddNote { anchor, text } => {
                self.write(|session, state, by| {
                    notes::add(session, state, &by.author, anchor, text)
                })
                .await?
            }
            ToRunner::EditNote { id, text } => {
                self.write(move |session, state, by| {
                    notes::edit(session, state, &by.author, id, text)
                })
                .await?
            }
            ToRunner::DeleteNote { id } => {
                self.write(move |_, state, by| notes::delete(state, by, id))
                    .await?
            }
            ToRunner::Rename { name } => match notes::checked_name(&name)? {
                name if name.is_empty() => return Err(Rejection::new("the name is empty")),
                name => {
                    self.write(|_, _, _| Ok(Event::Renamed { name, stamp: None }))
                        .await?
                }
            },
            ToRunner::Mark { status } => {
                let stamp = None;
                self.write(move |_, _, _| Ok(Event::Marked { status, stamp }))
                    .await?
            }
            ToRunner::MarkBucket { bucket, status } => {
                self.mark(vec![bucket], |it| it.status = Some(status))
                    .await?
            }
            ToRunner::JoinBugs { bugs } => self.mark(bugs, |it| it.join = true).await?,
            ToRunner::PartBug { bug } => self.mark(vec![bug], |it| it.part = true).await?,
            ToRunner::Look { name, view } => self.look(&name, view),

            ToRunner::MakeLink {
                label,
                campaign,
                author,
            } => {
                let (scope, subject) = match campaign {
                    true => (Scope::Campaign, hub.campaign()?.name.clone()),
                    false => {
                        let room = self.room()?;
                        (
                            Scope::Session(room.id.clone()),
                            room.session.peek().name.clone(),
                        )
                    }
                };
                let link = Link {
                    id: 0,
                    label: notes::checked_name(&label)?,
                    campaign,
                    subject,
                    author,
                };
                let (id, token) = self.server.access.make_link(scope, link)?;
                return Ok(Some(ToPage::LinkMade {
                    id,
                    token,
                    base: self.server.address.guest_base(),
                }));
            }
            ToRunner::RevokeLink { id } => self.server.access.revoke(id)?,
        }
        Ok(None)
    }

    fn room(&self) -> Result<&Arc<Room>, Rejection> {
        self.feed
            .as_ref()
            .map(|feed| &feed.room)
            .ok_or(Rejection::new("join a session first"))
    }

    /// Stores what this person writes in their session.
    async fn write(
        &mut self,
        compose: impl FnOnce(&Session, &State, &Person) -> Result<Event, Rejection> + Send + 'static,
    ) -> Result<(), Rejection> {
        let (hub, room, by) = (
            self.server.hub.clone(),
            self.room()?.clone(),
            self.person.clone(),
        );
        let write = move || hub.write(&room, |session, state| compose(session, state, &by));
        tokio::task::spawn_blocking(write).await?
    }

    async fn mark(
        &mut self,
        bugs: Vec<String>,
        set: impl FnOnce(&mut Marking),
    ) -> Result<(), Rejection> {
        let (hub, mut marking) = (self.server.hub.clone(), Marking::default());
        set(&mut marking);
        tokio::task::spawn_blocking(move || hub.campaign()?.mark(&bugs, &marking)).await?
    }

    async fn enter(
        &mut self,
        open: impl FnOnce() -> Result<Arc<Room>, Rejection> + Send + 'static,
    ) -> Result<(), Rejection> {
        let room = tokio::task::spawn_blocking(open).await??;
        self.move_to(Some(room));
        Ok(())
    }

    fn move_to(&mut self, room: Option<Arc<Room>>) {
        self.feed = None;
        self.person.view = View::default();
        if let Some(room) = room {
            let tab = (self.grant == Grant::Owner).then(|| self.tab.clone());
            room.enter(self.person.clone(), tab);
            self.feed = Some(Feed::new(room, self.person.id));
        }
        self.attend();
    }

    fn session_id(&self) -> Option<&str> {
        self.feed.as_ref().map(|feed| feed.room.id.as_str())
    }

    /// Tells a campaign where this person is.
    fn attend(&self) {
        if let Some(campaign) = &self.server.hub.campaign {
            campaign.attend(&self.person, self.session_id());
        }
    }

    async fn take_upload(&mut self, bytes: &[u8]) -> Result<Option<ToPage>, Rejection> {
        match std::mem::replace(&mut self.uploading, Uploading::Refused) {
            Uploading::No => return Err(Rejection::new("no upload is under way")),
            Uploading::Refused => {}
            Uploading::Yes(mut upload) => {
                upload.take(bytes)?;
                if upload.is_complete() {
                    let hub = self.server.hub.clone();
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
        self.attend();
        let Some(Feed { room, .. }) = &self.feed else {
            return;
        };
        notes::trim_view(&mut view, &room.session, self.person.role);
        view.panel = shortened(&view.panel);
        self.person.view = view;
        room.update(&self.person);
    }

    async fn list(&mut self) -> Result<(), Rejection> {
        let (hub, only) = (self.server.hub.clone(), self.own_session());
        let Some(campaign) = self.server.hub.campaign.as_ref().filter(|_| only.is_none()) else {
            return self.replies.add(None, None, move || {
                let sessions = match only {
                    Some(id) => vec![hub.room(&id)?.session.listing()],
                    None => hub.list()?,
                };
                Ok(ToPage::Sessions { sessions })
            });
        };
        let own = hub.clone();
        tokio::task::spawn_blocking(move || own.campaign()?.refresh()).await??;
        self.list_feed = Some(ListFeed::new(campaign));
        if self.grant == Grant::Owner {
            let list = move || {
                Ok(ToPage::OwnSessions {
                    sessions: hub.list_begun(),
                })
            };
            self.replies.add(None, None, list)?;
        }
        Ok(())
    }

    fn answer_later(
        &mut self,
        id: u32,
        shared: Option<Arc<Semaphore>>,
        work: impl FnOnce(&Room) -> Result<Answer, Rejection> + Send + 'static,
    ) -> Result<(), Rejection> {
        let room = self.room()?.clone();
        self.replies.add(Some(id), shared, move || {
            let answer = work(&room)?;
            Ok(ToPage::Answer { id, answer })
        })
    }
}

impl Drop for PageClient<'_> {
    fn drop(&mut self) {
        self.downloads.close();
        if let Some(campaign) = &self.server.hub.campaign {
            campaign.leave(self.person.id);
        }
    }
}

/// Waits for `work`, during which no ping can be answered, and shows meanwhile that the runner is alive.
async fn with_heartbeat<T>(
    work: impl Future<Output = T>,
    socket: &mut Socket,
) -> Result<T, CloseReason> {
    let mut work = std::pin::pin!(work);
    loop {
        match tokio::time::timeout(limits::HEARTBEAT_EVERY, &mut work).await {
            Ok(done) => return Ok(done),
            Err(_) => socket.say(HEARTBEAT).await?,
        }
    }
}

/// Waits until the session has changed. Outside a session it never completes.
async fn news(feed: &mut Option<Feed>) {
    let Some(feed) = feed else {
        return std::future::pending().await;
    };
    feed.changed().await;
}

fn shortened(text: &str) -> String {
    text.trim().chars().take(limits::NAME_CHARACTERS).collect()
}
