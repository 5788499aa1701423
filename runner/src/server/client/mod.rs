//! One admitted person: hearing what they say, and telling them what happens.

mod actions;

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use tokio::sync::{mpsc, watch};
use tokio_tungstenite::tungstenite::Message;
use unflip_core::session::Author;
use unflip_core::wire::{Person, ToPage, ToRunner, View};
use unflip_session::drive::{MAX_JOBS, Tab};
use unflip_session::report::Downloads;

use super::access::{Grant, Links};
use super::feed::Feed;
use super::limits::{self, RateLimit};
use super::list_feed::ListFeed;
use super::replies::Replies;
use super::room::Room;
use super::socket::{CloseReason, Socket};
use super::state::ServerState;
use super::upload::Upload;
use super::{Rejection, experiment, restart};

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
