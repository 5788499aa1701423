//! The messages on the websocket, one JSON object to a text frame. `README.md` in this folder has the order.

mod activity;
mod campaign;
mod people;
mod query;
#[cfg(test)]
mod typescript;
mod upload;

use std::sync::Arc;

pub use activity::{Activity, Following, Stage};
pub use campaign::{BucketLabel, BugLabel, BugPart, CommitLabel, Presence, VerdictLabel};
pub use people::{Link, Person, Role, View, WhatIfView};
pub use query::{Answer, Experiment, ExportFormat, Query, Subject};
use serde::{Deserialize, Serialize};
pub use upload::{Corpus, FileInfo, Reverting, Seedless};

use crate::class::CrashClass;
use crate::search::{Finding, Progress};
use crate::session::{Anchor, Event, Header, Status};
use crate::{ChangeList, Ending, Mask, Settings};

/// What a page says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToRunner {
    /// Must come first. `secret` is a random text that the browser keeps, by which a guest is known
    /// again as the author of their notes.
    Hello {
        token: String,
        name: String,
        secret: String,
    },
    /// Answered by `Pong`, once all that was sent before it has been acted on.
    Ping {
        id: u32,
    },
    /// Asks for `Sessions`. In a campaign, `Buckets` and `Present` follow as things change.
    List,
    /// Leaves the current session for another. Answered by `Joined` and all of its `Events`.
    Join {
        session: String,
    },
    /// Leaves the current session for none.
    Leave,
    /// Starts a session from files that follow in binary frames: the seed or the corpus, then the
    /// crash file.
    Upload {
        seed: Option<FileInfo>,
        /// In place of `seed`: files to choose it from.
        #[cfg_attr(test, ts(optional = nullable))]
        corpus: Option<Corpus>,
        crash: FileInfo,
        reverting: Option<Reverting>,
    },

    /// Starts a search, or another from the best result so far.
    Start {
        settings: Settings,
    },
    Pause,
    Resume,
    /// Ends the search with its best result.
    Stop,
    /// Moves the search from its tab to the runner.
    ContinueOnRunner,
    /// Follows the confirmed result's survivors. It ends in an `Explained` event, unless cancelled.
    Explain {
        /// The time limit, if it is not to be the usual one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        seconds: Option<u16>,
    },
    StopExplaining,
    /// Starts a new session for one of the other crashes met, and joins it.
    MinimizeOther {
        hash: String,
        /// The what-if that gave the crash, if no search has met it.
        #[serde(default)]
        #[cfg_attr(test, ts(optional = nullable))]
        what_if: Option<Experiment>,
    },

    /// From the driver: what its search has learnt, and then what it wants run.
    Step {
        lease: u32,
        findings: Vec<Finding>,
        runs: Vec<RunOrder>,
    },

    /// Answered by `Answer` or `Error` with the same `id`. Never causes a run.
    Ask {
        id: u32,
        query: Query,
    },
    /// Runs the target. Answered like `Ask`.
    Try {
        id: u32,
        experiment: Experiment,
    },
    /// Ends this connection's sweeps, each of which is answered by `Error`.
    StopSweeping,
    /// Ends this connection's what-ifs in the same way.
    StopWhatIfs,

    AddNote {
        anchor: Anchor,
        text: String,
    },
    EditNote {
        id: u32,
        text: String,
    },
    DeleteNote {
        id: u32,
    },
    Rename {
        name: String,
    },
    Mark {
        status: Status,
    },
    /// Sets the status of a campaign's bug without joining its session.
    MarkBucket {
        bucket: String,
        status: Status,
    },
    /// Makes the bugs with these ids one.
    JoinBugs {
        bugs: Vec<String>,
    },
    /// Undoes the bug's last join, or else parts it by bucket.
    PartBug {
        bug: String,
    },
    /// Tells the others what this person is called and is looking at.
    Look {
        name: String,
        view: View,
    },

    /// Answered by `LinkMade`.
    MakeLink {
        label: String,
        /// For the whole campaign, and not only for the current session.
        #[serde(default)]
        campaign: bool,
        /// The `Author::id` of a guest who has written before. The link then admits one browser, as that author.
        #[serde(default)]
        #[cfg_attr(test, ts(optional = nullable))]
        author: Option<String>,
    },
    RevokeLink {
        id: u32,
    },
}

/// What the runner says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToPage {
    Welcome {
        role: Role,
        /// This connection, among `People`.
        person: u32,
        /// The `Author::id` of this person's notes.
        author: String,
        /// The session to join unless the page has one in mind.
        session: Option<String>,
        /// The target for uploaded files; `None` if this person cannot upload.
        command: Option<String>,
        /// From the command line.
        settings: Settings,
        /// The name of the campaign's folder, if this person may see a whole campaign.
        campaign: Option<String>,
        /// For the owner.
        restart: Option<Restart>,
    },
    /// For the owner, after `Joined`: the command that goes on with that session.
    Restart(Restart),
    /// With the id 0 it comes unasked, to show that a runner which is busy is still alive.
    Pong {
        id: u32,
    },
    Sessions {
        sessions: Vec<Listing>,
    },
    /// The rows of a campaign's `Sessions` that have changed or are new. A row is known by its
    /// `bucket.id`.
    Buckets {
        changed: Vec<Listing>,
    },
    /// The row of the campaign's bug that the joined session shows, whenever that changes.
    Bug {
        row: Box<Listing>,
    },
    /// For a campaign's owner: the sessions begun in the page, which are no bugs of it.
    OwnSessions {
        sessions: Vec<Listing>,
    },
    /// Everyone who has the campaign open.
    Present {
        people: Vec<Presence>,
    },
    Joined {
        header: Header,
        #[cfg_attr(test, ts(type = "unknown"))]
        changes: Arc<ChangeList>,
    },
    /// The next lines of the journal, all of them on disk. `more` says that others follow at once.
    Events {
        events: Vec<Event>,
        more: bool,
    },
    Activity(Activity),
    People {
        people: Vec<Person>,
    },
    /// Every live guest link; for the owner.
    Links {
        links: Vec<Link>,
    },
    /// The only time that a link's token is shown. `base` is the `--public-url`.
    LinkMade {
        id: u32,
        token: String,
        base: Option<String>,
    },

    /// Makes this tab the driver.
    Drive {
        lease: u32,
        settings: Settings,
        jobs: u32,
        progress: Box<Progress>,
    },
    /// How a `RunOrder` ended, and how many may be under way from now on.
    Ran {
        lease: u32,
        id: u32,
        ending: Ending,
        jobs: u32,
    },
    /// The lease has ended; drop its search.
    Released {
        lease: u32,
    },

    Answer {
        id: u32,
        answer: Answer,
    },
    /// A message was refused or failed. `id` is that of its `Ask` or `Try`.
    Error {
        id: Option<u32>,
        message: String,
    },
}

/// Shell commands that serve the page again once the runner has ended, for people to read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Restart {
    pub command: String,
}

/// The close code that tells a page not to reconnect: its token is wrong or has been revoked.
pub const CLOSE_DENIED: u16 = 4401;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RunOrder {
    pub id: u32,
    pub mask: Mask,
}

/// One row of the list of sessions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Listing {
    pub id: String,
    pub name: String,
    pub created: String,
    pub status: Status,
    pub finished: bool,
    /// Whether its search ended without a result.
    #[serde(default)]
    pub failed: bool,
    pub hash: Option<String>,
    /// The crash's kind and top frame.
    pub crash: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub class: Option<CrashClass>,
    #[cfg_attr(test, ts(type = "number"))]
    pub start_bits: u64,
    #[cfg_attr(test, ts(type = "number"))]
    pub bits: u64,
    pub notes: u32,
    /// How many crash files the bug has, in a campaign.
    pub count: Option<u32>,
    /// Why the session cannot be opened.
    pub problem: Option<String>,
    /// These two are only in a campaign.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub bug: Option<BugLabel>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub bucket: Option<BucketLabel>,
}
