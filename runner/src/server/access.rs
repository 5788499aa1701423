//! Who a token belongs to, and what they may say. Tokens live in memory only.

use std::sync::OnceLock;

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::sync::watch;
use unflip_core::wire::{Link, Role, ToRunner};
use unflip_target::util::random;

use super::address::Route;
use super::{Rejection, limits};

/// The author id of the owner's notes.
pub const OWNER: &str = "owner";
/// A shorter secret could be guessed, so a guest who sends one gets a new random author id on each
/// connection.
const SHORTEST_SECRET: usize = 16;

/// What a token has been found to allow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grant {
    Owner,
    Guest { link: u32, scope: Scope },
}

/// What a guest link is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// In a campaign, also the other sessions of whichever bug this one shows.
    Session(String),
    /// Its list and its bugs, but none of the owner's other sessions.
    Campaign,
}

impl Grant {
    pub fn role(&self) -> Role {
        match self {
            Self::Owner => Role::Owner,
            Self::Guest { .. } => Role::Guest,
        }
    }

    /// The session that the link was made in, unless it is for a whole campaign.
    pub fn only_session(&self) -> Option<&String> {
        match self {
            Self::Guest {
                scope: Scope::Session(id),
                ..
            } => Some(id),
            _ => None,
        }
    }

    /// `bug_of` gives the id of a session's bug, if the session is one of the campaign's.
    pub fn shows(&self, session: &str, bug_of: impl Fn(&str) -> Option<String>) -> bool {
        match self {
            Self::Owner => true,
            Self::Guest { scope, .. } => match scope {
                Scope::Session(id) => {
                    id == session || bug_of(id).is_some_and(|it| Some(it) == bug_of(session))
                }
                Scope::Campaign => bug_of(session).is_some(),
            },
        }
    }

    /// The only place where messages are authorized. A guest may view and annotate, and can never cause
    /// a run.
    pub fn allows(&self, message: &ToRunner, bug_of: impl Fn(&str) -> Option<String>) -> bool {
        match message {
            ToRunner::Hello { .. }
            | ToRunner::Ping { .. }
            | ToRunner::List
            | ToRunner::Leave
            | ToRunner::Ask { .. }
            | ToRunner::AddNote { .. }
            | ToRunner::EditNote { .. }
            | ToRunner::DeleteNote { .. }
            | ToRunner::Mark { .. }
            | ToRunner::Look { .. } => true,
            ToRunner::Join { session } => self.shows(session, bug_of),
            ToRunner::MarkBucket { .. } => self.only_session().is_none(),
            ToRunner::Upload { .. }
            | ToRunner::Start { .. }
            | ToRunner::Pause
            | ToRunner::Resume
            | ToRunner::Stop
            | ToRunner::ContinueOnRunner
            | ToRunner::Explain { .. }
            | ToRunner::StopExplaining
            | ToRunner::MinimizeOther { .. }
            | ToRunner::Step { .. }
            | ToRunner::Try { .. }
            | ToRunner::StopSweeping
            | ToRunner::StopWhatIfs
            | ToRunner::Rename { .. }
            | ToRunner::JoinBugs { .. }
            | ToRunner::PartBug { .. }
            | ToRunner::MakeLink { .. }
            | ToRunner::RevokeLink { .. } => *self == Self::Owner,
        }
    }
}

struct GuestLink {
    link: Link,
    scope: Scope,
    token: String,
    /// The one browser that a link for an earlier guest has admitted.
    browser: OnceLock<String>,
}

#[derive(Default)]
pub struct Links {
    last_id: u32,
    open: Vec<GuestLink>,
}

impl Links {
    pub fn all(&self) -> Vec<Link> {
        self.open.iter().map(|guest| guest.link.clone()).collect()
    }
}

pub struct AccessControl {
    owner_token: String,
    links: watch::Sender<Links>,
}

impl AccessControl {
    pub fn new() -> Self {
        Self {
            owner_token: new_token(),
            links: watch::Sender::default(),
        }
    }

    pub fn owner_token(&self) -> &str {
        &self.owner_token
    }

    /// Also gives the id that this person writes notes under. The error is the reason for the close frame.
    pub fn admit(
        &self,
        token: &str,
        secret: &str,
        route: Route,
    ) -> Result<(Grant, String), &'static str> {
        let matches = |known: &str| bool::from(known.as_bytes().ct_eq(token.as_bytes()));
        if matches(&self.owner_token) {
            return match route {
                Route::Private => Ok((Grant::Owner, OWNER.into())),
                Route::Plain => Err(
                    "Only guests are admitted over plain HTTP. Use an SSH tunnel or a TLS proxy.",
                ),
            };
        }
        let links = self.links.borrow();
        let guest = links.open.iter().find(|guest| matches(&guest.token));
        let guest = guest
            .ok_or("This link is not valid, was revoked, or is of an earlier run of unflip.")?;
        let browser = match secret.len() < SHORTEST_SECRET {
            true => random::hex(&random::bytes::<16>()),
            false => random::hex(&Sha256::digest(secret)[..16]),
        };
        let author = match &guest.link.author {
            None => browser,
            Some(author) if *guest.browser.get_or_init(|| browser.clone()) == browser => {
                author.clone()
            }
            Some(_) => return Err("This link is for one person, and another browser has used it."),
        };
        let grant = Grant::Guest {
            link: guest.link.id,
            scope: guest.scope.clone(),
        };
        Ok((grant, author))
    }

    /// Gives `link` its id, and returns that and its token.
    pub fn make_link(&self, scope: Scope, link: Link) -> Result<(u32, String), Rejection> {
        let is_guest = |id: &String| id.len() == 32 && id.bytes().all(|it| it.is_ascii_hexdigit());
        if !link.author.iter().all(is_guest) {
            return Err(Rejection::new(
                "a link can only be for an author who is a guest",
            ));
        }
        if self.links.borrow().open.len() >= limits::LINKS {
            return Err(Rejection(format!(
                "there can be at most {} guest links; revoke one",
                limits::LINKS
            )));
        }
        let (token, mut id) = (new_token(), 0);
        self.links.send_modify(|links| {
            links.last_id += 1;
            id = links.last_id;
            links.open.push(GuestLink {
                link: Link { id, ..link },
                browser: OnceLock::new(),
                scope,
                token: token.clone(),
            });
        });
        Ok((id, token))
    }

    pub fn revoke(&self, id: u32) -> Result<(), Rejection> {
        let remove = |links: &mut Links| {
            links
                .open
                .extract_if(.., |guest| guest.link.id == id)
                .count()
                > 0
        };
        match self.links.send_if_modified(remove) {
            true => Ok(()),
            false => Err(Rejection::new("there is no such link")),
        }
    }

    pub fn watch_links(&self) -> watch::Receiver<Links> {
        self.links.subscribe()
    }

    /// Completes when the guest's link is revoked. For the owner it never does.
    pub async fn revocation(&self, grant: &Grant) {
        let Grant::Guest { link, .. } = grant else {
            return std::future::pending().await;
        };
        let is_gone = |links: &Links| links.open.iter().all(|guest| guest.link.id != *link);
        drop(self.watch_links().wait_for(is_gone).await);
    }
}

fn new_token() -> String {
    random::hex(&random::bytes::<32>())
}
