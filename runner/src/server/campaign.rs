//! A campaign that the server shows: its list, kept fresh from the disk, and who is on what.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock};

use tokio::sync::watch;
use unflip_campaign::{Campaign, Marking};
use unflip_core::session::Event;
use unflip_core::wire::{Listing, Person, Presence, ToPage};
use unflip_session::store::{Session, SessionError};
use unflip_target::util::sync::lock;

use super::Rejection;
use super::room::Room;
use super::socket::WireMessage;

/// The list as of one moment.
#[derive(Default)]
pub struct CampaignList {
    pub rows: Vec<Listing>,
    /// The id of each session's bug, by the session's id.
    bugs: HashMap<String, String>,
    encoded: OnceLock<WireMessage>,
}

impl CampaignList {
    fn of(campaign: &Campaign) -> Arc<Self> {
        Arc::new(Self {
            rows: campaign.bugs(),
            bugs: campaign.bugs_of_sessions(),
            encoded: OnceLock::new(),
        })
    }

    /// `ToPage::Sessions`, encoded once for everyone.
    pub fn whole(&self) -> WireMessage {
        let sessions = || self.rows.clone();
        let encode = || {
            ToPage::Sessions {
                sessions: sessions(),
            }
            .into()
        };
        self.encoded.get_or_init(encode).clone()
    }
}

/// The latest list, and who is present, for everyone who may see the campaign.
#[derive(Clone)]
pub struct CampaignUpdate {
    pub list: Arc<CampaignList>,
    pub present: WireMessage,
}

pub struct SharedCampaign {
    /// The name of the campaign's folder.
    pub name: String,
    campaign: Mutex<Campaign>,
    /// Each person by id, with the id of the session that they are in.
    people: Mutex<BTreeMap<u32, (Person, Option<String>)>>,
    pulse: watch::Sender<CampaignUpdate>,
}

impl SharedCampaign {
    pub fn new(campaign: Campaign) -> Self {
        let name = campaign.path().file_name().unwrap_or_default();
        Self {
            name: name.to_string_lossy().into_owned(),
            pulse: watch::Sender::new(CampaignUpdate {
                list: CampaignList::of(&campaign),
                present: ToPage::Present { people: Vec::new() }.into(),
            }),
            campaign: Mutex::new(campaign),
            people: Mutex::default(),
        }
    }

    pub fn watch(&self) -> watch::Receiver<CampaignUpdate> {
        self.pulse.subscribe()
    }

    /// The id of the bug that the session with this id shows, if it is one of the campaign's.
    pub fn bug_of(&self, session: &str) -> Option<String> {
        self.pulse.borrow().list.bugs.get(session).cloned()
    }

    /// This session while the list offers it, and otherwise the one that the list opens for its bug.
    pub fn best_like(&self, session: &str) -> Option<String> {
        let list = &self.pulse.borrow().list;
        let bug = list.bugs.get(session)?;
        let is_bug = |row: &&Listing| row.bucket.as_ref().is_some_and(|it| it.id == *bug);
        let parts = &list.rows.iter().find(is_bug)?.bug.as_ref()?.parts;
        let mut offered = parts.iter().filter_map(|it| it.session.clone());
        offered.clone().find(|it| it == session).or(offered.next())
    }

    /// Blocks. Catches up with the disk.
    pub fn refresh(&self) -> Result<(), Rejection> {
        let mut campaign = lock(&self.campaign);
        if campaign.refresh()? {
            self.publish(&campaign);
        }
        Ok(())
    }

    fn publish(&self, campaign: &Campaign) {
        let list = CampaignList::of(campaign);
        self.pulse.send_modify(|pulse| pulse.list = list);
    }

    /// Blocks. `None` if it is not one of the campaign's sessions.
    pub fn open(&self, id: &str) -> Result<Option<Session>, Rejection> {
        self.refresh()?;
        let Some(folder) = lock(&self.campaign).session(id) else {
            return Ok(None);
        };
        match Session::open(&folder) {
            Err(_) if !folder.exists() => Err(Rejection::new(
                "the triage has dropped this session; open its bug from the list",
            )),
            Err(SessionError::InUse(_)) => Err(Rejection::new(
                "another unflip is at work on this bug, such as a triage that is minimizing \
                 it; open it when that has finished",
            )),
            session => Ok(Some(session?)),
        }
    }

    /// Blocks. Has the room show its bug as it stands, if it is one of the campaign's.
    pub fn show_in(&self, room: &Room) {
        if let Some(row) = lock(&self.campaign).show_in(&room.session) {
            room.show_bug(row);
        }
    }

    /// Blocks until the event that `compose` gives is on disk, with no other writing in between.
    pub fn write_in(
        &self,
        session: &Session,
        compose: impl FnOnce() -> Result<Event, Rejection>,
    ) -> Result<(), Rejection> {
        let mut campaign = lock(&self.campaign);
        let written = campaign.write_in(session, compose()?);
        self.publish(&campaign);
        Ok(written?)
    }

    /// Blocks until it is on disk.
    pub fn mark(&self, bugs: &[String], marking: &Marking) -> Result<(), Rejection> {
        let mut campaign = lock(&self.campaign);
        let marked = campaign.mark(bugs, marking);
        self.publish(&campaign);
        Ok(marked.map(drop)?)
    }

    /// Blocks. Brings the files of results up to date.
    pub fn save(&self) -> Result<(), Rejection> {
        Ok(lock(&self.campaign).save()?)
    }

    pub fn attend(&self, person: &Person, session: Option<&str>) {
        lock(&self.people).insert(person.id, (person.clone(), session.map(str::to_owned)));
    }

    pub fn leave(&self, person: u32) {
        lock(&self.people).remove(&person);
    }

    /// Tells everyone who is on what, if that has changed.
    pub fn call_roll(&self) {
        let list = self.pulse.borrow().list.clone();
        let presence = |(person, session): &(Person, Option<String>)| Presence {
            id: person.id,
            role: person.role,
            author: person.author.clone(),
            bucket: session.as_ref().and_then(|it| list.bugs.get(it)).cloned(),
            session: session.clone().filter(|it| list.bugs.contains_key(it)),
        };
        let people = lock(&self.people).values().map(presence).collect();
        let present = WireMessage::from(ToPage::Present { people });
        self.pulse
            .send_if_modified(|it| std::mem::replace(&mut it.present, present) != it.present);
    }
}
