//! A campaign that the server shows: its list, kept fresh from the disk, and who is on what.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock};

use tokio::sync::watch;
use unflip_campaign::{Campaign, Marking};
use unflip_core::session::Status;
use unflip_core::wire::{Listing, Person, Presence, ToPage};
use unflip_session::store::{Session, SessionError};
use unflip_target::util::sync::lock;

use super::Rejection;
use super::socket::Encoded;

/// The list as of one moment.
#[derive(Default)]
pub struct List {
    pub rows: Vec<Listing>,
    /// By the ids of their sessions.
    buckets: HashMap<String, String>,
    encoded: OnceLock<Encoded>,
}

impl List {
    fn of(campaign: &Campaign) -> Arc<Self> {
        Arc::new(Self {
            rows: campaign.buckets(),
            buckets: campaign.buckets_of_sessions(),
            encoded: OnceLock::new(),
        })
    }

    /// `ToPage::Sessions`, encoded once for everyone.
    pub fn whole(&self) -> Encoded {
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

/// All that those who see the list can be told.
#[derive(Clone)]
pub struct Pulse {
    pub list: Arc<List>,
    pub present: Encoded,
}

pub struct SharedCampaign {
    /// Of its folder.
    pub name: String,
    campaign: Mutex<Campaign>,
    /// With the id of the session that each is in.
    people: Mutex<BTreeMap<u32, (Person, Option<String>)>>,
    pulse: watch::Sender<Pulse>,
}

impl SharedCampaign {
    pub fn new(campaign: Campaign) -> Self {
        let name = campaign.path().file_name().unwrap_or_default();
        Self {
            name: name.to_string_lossy().into_owned(),
            pulse: watch::Sender::new(Pulse {
                list: List::of(&campaign),
                present: ToPage::Present { people: Vec::new() }.into(),
            }),
            campaign: Mutex::new(campaign),
            people: Mutex::default(),
        }
    }

    pub fn watch(&self) -> watch::Receiver<Pulse> {
        self.pulse.subscribe()
    }

    pub fn has_session(&self, id: &str) -> bool {
        self.pulse.borrow().list.buckets.contains_key(id)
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
        let list = List::of(campaign);
        self.pulse.send_modify(|pulse| pulse.list = list);
    }

    /// Blocks. The session shows all that was written about its bucket. `None` if it is not one of
    /// the campaign's.
    pub fn open(&self, id: &str) -> Result<Option<Session>, Rejection> {
        self.refresh()?;
        let Some(folder) = lock(&self.campaign).session(id) else {
            return Ok(None);
        };
        let session = match Session::open(&folder) {
            Err(_) if !folder.exists() => Err(Rejection::new(
                "the triage has dropped this session; open its bucket from the list",
            )),
            Err(SessionError::InUse(_)) => Err(Rejection::new(
                "another unflip is at work on this bucket, such as a triage that is minimizing \
                 it; open it when that has finished",
            )),
            session => Ok(session?),
        }?;
        self.update(id, &session)?;
        Ok(Some(session))
    }

    /// Blocks. Brings what was written elsewhere into an open session.
    pub fn update(&self, id: &str, session: &Session) -> Result<(), Rejection> {
        Ok(lock(&self.campaign).update(id, session)?)
    }

    /// Blocks until it is on disk.
    pub fn mark(&self, bucket: String, status: Status) -> Result<(), Rejection> {
        let marking = Marking {
            status: Some(status),
            ..Marking::default()
        };
        let mut campaign = lock(&self.campaign);
        let marked = campaign.mark(&[bucket], &marking);
        self.publish(&campaign);
        Ok(marked?)
    }

    /// Blocks. Brings the JSON and CSV of the results up to date.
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
            bucket: session
                .as_ref()
                .and_then(|it| list.buckets.get(it))
                .cloned(),
            session: session.clone().filter(|it| list.buckets.contains_key(it)),
        };
        let people = lock(&self.people).values().map(presence).collect();
        let present = Encoded::from(ToPage::Present { people });
        self.pulse
            .send_if_modified(|it| std::mem::replace(&mut it.present, present) != it.present);
    }
}
