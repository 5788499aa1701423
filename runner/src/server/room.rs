//! One open session, the people in it, and its search.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Once, Weak};
use std::time::Duration;

use tokio::sync::watch;
use unflip_core::Settings;
use unflip_core::wire::{Activity, Answer, ExportFormat, Listing, Person, Query, Stage, ToPage};
use unflip_session::drive::{
    BLANKING_WAIT, Controls, Runner, SearchCommand, Supervisor, Tab, blank_stored_result,
};
use unflip_session::report::{Downloads, Reporter};
use unflip_session::store::Session;
use unflip_target::util::sync::lock;

use super::Rejection;
use super::explaining::Explaining;
use super::hub::HubSettings;
use super::socket::WireMessage;

/// Updates are sent this often, and less often to a crowd, so that viewers take little time from the
/// search.
const PULSE: Duration = Duration::from_millis(50);
const PULSE_PER_PERSON: Duration = Duration::from_millis(3);

/// All that viewers can be told, as of one moment.
#[derive(Clone, Default, PartialEq)]
pub struct RoomUpdate {
    /// How much of the journal is on disk.
    pub synced: u64,
    /// How many events the session shows besides, from what is written on its bug.
    pub shown: usize,
    pub bug: Option<WireMessage>,
    pub activity: WireMessage,
    pub people: WireMessage,
}

pub struct Room {
    /// The id under which the hub lists the room.
    pub id: String,
    pub session: Arc<Session>,
    pub reporter: Reporter,
    pub explaining: Explaining,
    pub joined: WireMessage,
    /// The runner, or the reason why the session's target cannot be run.
    runner: Result<Arc<Runner>, String>,
    inner: Mutex<RoomState>,
    pulse: watch::Sender<RoomUpdate>,
    beating: Once,
}

#[derive(Default)]
struct RoomState {
    /// Each person by id. An owner also has a tab, which can drive the search.
    people: BTreeMap<u32, (Person, Option<Tab>)>,
    /// The latest search, and the seconds spent before it.
    search: Option<(Controls, f64)>,
    /// A failure that is not in the journal: its own, or that of writing the output.
    trouble: Option<String>,
    /// `ToPage::Bug`, if the session is one of a campaign's.
    bug: Option<WireMessage>,
}

impl RoomState {
    fn running(&self) -> Option<&Controls> {
        let (controls, _) = self.search.as_ref()?;
        (controls.stage() != Stage::Idle).then_some(controls)
    }
}

impl Room {
    pub fn new(
        id: String,
        session: Arc<Session>,
        runner: Result<Runner, String>,
    ) -> Result<Arc<Self>, Rejection> {
        session.journal().sync()?;
        let (header, changes) = (session.header().clone(), session.pair().changes().clone());
        let room = Arc::new(Self {
            id,
            reporter: Reporter::new(session.clone(), runner.is_ok()),
            session,
            explaining: Explaining::default(),
            joined: ToPage::Joined { header, changes }.into(),
            runner: runner.map(Arc::new),
            inner: Mutex::default(),
            pulse: watch::Sender::default(),
            beating: Once::new(),
        });
        room.publish(room.activity());
        Ok(room)
    }

    pub fn runner(&self) -> Result<&Arc<Runner>, Rejection> {
        self.runner.as_ref().map_err(Rejection::new)
    }

    pub fn has_bug(&self) -> bool {
        lock(&self.inner).bug.is_some()
    }

    pub fn show_bug(&self, mut row: Listing) {
        // Only the list has a filter.
        row.bug.iter_mut().for_each(|it| it.words.clear());
        let row = Box::new(row);
        lock(&self.inner).bug = Some(ToPage::Bug { row }.into());
    }

    pub fn watch(&self) -> watch::Receiver<RoomUpdate> {
        self.pulse.subscribe()
    }

    pub fn enter(self: &Arc<Self>, person: Person, tab: Option<Tab>) {
        self.beating
            .call_once(|| drop(tokio::spawn(beat(Arc::downgrade(self)))));
        let mut inner = lock(&self.inner);
        if let Some((controls, tab)) = inner.running().zip(tab.clone()) {
            controls.send(SearchCommand::Offer(tab));
        }
        inner.people.insert(person.id, (person, tab));
    }

    pub fn update(&self, person: &Person) {
        if let Some((known, _)) = lock(&self.inner).people.get_mut(&person.id) {
            known.clone_from(person);
        }
    }

    pub fn leave(&self, person: u32) {
        let mut inner = lock(&self.inner);
        inner.people.remove(&person);
        if let Some(controls) = inner.running() {
            controls.send(SearchCommand::Withdraw(person));
        }
    }

    /// Prepares a search, and offers it to the owner's tabs, `preferred` first. The caller runs it.
    pub fn begin(
        &self,
        settings: Settings,
        preferred: Option<u32>,
    ) -> Result<Supervisor, Rejection> {
        settings.check().map_err(Rejection::new)?;
        let seconds = self.session.peek().seconds;
        let mut inner = lock(&self.inner);
        if inner.running().is_some() {
            return Err(Rejection::new("a search is under way; stop it first"));
        }
        self.explaining.cancel();
        let supervisor = Supervisor::new(self.runner()?.clone(), settings);
        let controls = supervisor.controls();
        let mut tabs: Vec<_> = inner
            .people
            .values()
            .filter_map(|(_, tab)| tab.clone())
            .collect();
        tabs.sort_by_key(|tab| Some(tab.person) != preferred);
        for tab in tabs {
            controls.send(SearchCommand::Offer(tab));
        }
        inner.search = Some((controls, seconds));
        inner.trouble = None;
        drop(inner);
        // A page that joins before the next beat must not take the session for idle.
        self.publish(self.activity());
        Ok(supervisor)
    }

    pub fn command(&self, command: SearchCommand) -> Result<(), Rejection> {
        match lock(&self.inner)
            .running()
            .is_some_and(|controls| controls.send(command))
        {
            true => Ok(()),
            false => Err(Rejection::new("no search is under way")),
        }
    }

    pub fn is_searching(&self) -> bool {
        lock(&self.inner).running().is_some()
    }

    /// Shows a failure that is not in the journal, until the next search begins.
    pub fn show_trouble(&self, message: String) {
        lock(&self.inner).trouble = Some(message);
    }

    /// Blocks. It syncs the journal before it returns, so that no answer shows an event that could
    /// still be lost.
    pub fn answer(&self, query: &Query, downloads: &Downloads) -> Result<Answer, Rejection> {
        let Activity { runs, seconds, .. } = self.activity();
        self.reporter.set_clock(runs, seconds);
        let answer = self.reporter.answer(query, downloads)?;
        self.session.journal().sync()?;
        Ok(answer)
    }

    /// Blocks. Makes the shrunk and blanked file, if `query` asks for an export that carries it.
    pub fn prepare_handover(&self, query: &Query, setup: &HubSettings) -> Result<(), Rejection> {
        if let Query::Export {
            format: ExportFormat::Regression | ExportFormat::Markdown,
            next: None,
            ..
        } = query
        {
            match &self.runner {
                Ok(runner) => drop(runner.intake().blank_result(
                    &self.session,
                    BLANKING_WAIT,
                    None,
                )?),
                Err(_) => blank_stored_result(&self.session, &setup.store, setup.stop.clone())?,
            }
        }
        Ok(())
    }

    fn activity(&self) -> Activity {
        let (runs, seconds) = {
            let state = self.session.peek();
            (state.runs, state.seconds)
        };
        let inner = lock(&self.inner);
        let running = inner.running();
        let live_seconds =
            |(controls, before): &(Controls, f64)| before + controls.elapsed().as_secs_f64();
        Activity {
            stage: running.map_or(Stage::Idle, Controls::stage),
            driver: running.and_then(Controls::driver),
            cannot_run: self.runner.as_ref().err().cloned(),
            trouble: inner.trouble.clone(),
            read_only: !self.session.journal().is_writable(),
            following: self.explaining.progress(),
            runs: self.runner.as_ref().map_or(runs, |runner| runner.runs()),
            seconds: inner
                .search
                .as_ref()
                .filter(|_| running.is_some())
                .map_or(seconds, live_seconds),
        }
    }

    fn publish(&self, activity: Activity) {
        let people = lock(&self.inner)
            .people
            .values()
            .map(|(person, _)| person.clone())
            .collect();
        let bug = lock(&self.inner).bug.clone();
        let fresh = RoomUpdate {
            synced: self.session.journal().synced().end,
            shown: self.session.shown_count(),
            bug,
            activity: ToPage::Activity(activity).into(),
            people: ToPage::People { people }.into(),
        };
        self.pulse
            .send_if_modified(|pulse| std::mem::replace(pulse, fresh) != *pulse);
    }
}

/// Puts the journal on disk and only then tells the room, for as long as the room is open.
async fn beat(room: Weak<Room>) {
    while let Some(room) = room.upgrade() {
        // The activity is read before the sync, so that a search is never shown as over before its
        // last events are.
        let activity = room.activity();
        if !room.session.journal().is_synced() {
            let session = room.session.clone();
            if let Ok(Err(error)) =
                tokio::task::spawn_blocking(move || session.journal().sync()).await
            {
                drop(room.command(SearchCommand::Stop));
                lock(&room.inner).trouble = Some(error.to_string());
            }
        }
        room.publish(activity);
        let crowd = lock(&room.inner).people.len() as u32;
        drop(room);
        tokio::time::sleep(PULSE + PULSE_PER_PERSON * crowd).await;
    }
}
