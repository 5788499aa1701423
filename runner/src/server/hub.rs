//! The sessions that the server can show, and the rooms of those that are open.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::thread::JoinHandle;

use unflip_campaign::Campaign;
use unflip_core::Settings;
use unflip_core::session::{Event, State};
use unflip_core::wire::Listing;
use unflip_session::drive::{
    DriveError, Inputs, Intake, RunSettings, Runner, Target, is_known_output,
};
use unflip_session::pair::PairOptions;
use unflip_session::store::{self, Session, Store};
use unflip_target::util::sync::lock;

use super::Rejection;
use super::campaign::SharedCampaign;
use super::room::Room;

/// What the command line has chosen.
pub struct HubSettings {
    pub store: Store,
    /// The target after `--`.
    pub given: Option<Arc<Target>>,
    /// Their output path is used by the session that the command line named, or if it named none, by
    /// each upload.
    pub run_settings: RunSettings,
    pub search_settings: Settings,
    pub pair_options: PairOptions,
    pub stop: Arc<AtomicBool>,
    /// Tells the user at the terminal.
    pub say: fn(&str),
}

impl HubSettings {
    pub fn intake(&self, target: Arc<Target>, has_output: bool) -> Intake {
        let out = self.run_settings.out.clone().filter(|_| has_output);
        Intake {
            target,
            settings: RunSettings {
                out,
                ..self.run_settings.clone()
            },
            stop: self.stop.clone(),
        }
    }
}

pub struct Hub {
    pub(super) setup: HubSettings,
    /// Its bugs are listed in place of the user's own sessions.
    pub(super) campaign: Option<SharedCampaign>,
    /// The folders of the sessions that were begun in a page.
    begun: Mutex<Vec<PathBuf>>,
    /// Each file that an upload's result goes to, with the folder of its session.
    outputs: Mutex<HashMap<PathBuf, PathBuf>>,
    /// The session that the command line named. Any other closes once it is empty and idle.
    first: Mutex<Option<Arc<Room>>>,
    rooms: Mutex<HashMap<String, Weak<Room>>>,
    searches: Mutex<Vec<JoinHandle<()>>>,
    /// Whether the latest result for `-o` could not be written there.
    has_output_failed: Arc<AtomicBool>,
}

impl Hub {
    pub fn new(setup: HubSettings, campaign: Option<Campaign>) -> Arc<Self> {
        Arc::new(Self {
            setup,
            campaign: campaign.map(SharedCampaign::new),
            begun: Mutex::default(),
            outputs: Mutex::default(),
            first: Mutex::default(),
            rooms: Mutex::default(),
            searches: Mutex::default(),
            has_output_failed: Arc::default(),
        })
    }

    /// Opens the session that pages start in. With `search`, the first owner's tab begins one.
    pub fn open_first(
        &self,
        session: Arc<Session>,
        runner: Result<Runner, String>,
        search: Option<Settings>,
    ) -> Result<(), Rejection> {
        let id = session.header().id.clone();
        let room = self.add(lock(&self.rooms), &id, session, runner)?;
        *lock(&self.first) = Some(room.clone());
        search.map_or(Ok(()), |settings| self.search(&room, settings, None))
    }

    pub fn first(&self) -> Option<Arc<Room>> {
        lock(&self.first).clone()
    }

    pub fn has_output_failed(&self) -> bool {
        self.has_output_failed.load(Ordering::Relaxed)
    }

    fn open_rooms(&self) -> Vec<Arc<Room>> {
        let rooms = lock(&self.rooms);
        rooms.values().filter_map(Weak::upgrade).collect()
    }

    /// Blocks. The user's own sessions.
    pub(super) fn list(&self) -> Result<Vec<Listing>, Rejection> {
        let mut rows = self.setup.store.list()?;
        for room in self.open_rooms() {
            match rows.iter_mut().find(|row| row.id == room.id) {
                Some(row) if row.problem.is_none() => {}
                Some(row) => *row = room.session.listing(),
                None => rows.insert(0, room.session.listing()),
            }
        }
        Ok(rows)
    }

    /// Blocks. The sessions that were begun in a page, newest first.
    pub(super) fn list_begun(&self) -> Vec<Listing> {
        let folders = lock(&self.begun).clone();
        folders
            .iter()
            .rev()
            .map(|it| store::listing(it, false))
            .collect()
    }

    pub(super) fn campaign(&self) -> Result<&SharedCampaign, Rejection> {
        let missing = || Rejection::new("no campaign is open; start `unflip open OUTDIR`");
        self.campaign.as_ref().ok_or_else(missing)
    }

    pub(super) fn bug_of(&self, session: &str) -> Option<String> {
        self.campaign.as_ref()?.bug_of(session)
    }

    /// Blocks. Makes the campaign's list, its open sessions and its files of results agree.
    pub(super) fn tend_campaign(&self) -> Result<(), Rejection> {
        let Some(campaign) = &self.campaign else {
            return Ok(());
        };
        campaign.call_roll();
        campaign.refresh()?;
        (self.open_rooms().iter()).for_each(|room| campaign.show_in(room));
        campaign.save()
    }

    /// Blocks. Stores the name, status or note that `compose` gives: with the room's bug in a
    /// campaign, and otherwise in the session's journal.
    pub(super) fn write(
        &self,
        room: &Room,
        compose: impl FnOnce(&Session, &State) -> Result<Event, Rejection>,
    ) -> Result<(), Rejection> {
        let session = &*room.session;
        match self.campaign.as_ref().filter(|_| room.has_bug()) {
            Some(campaign) => campaign.write_in(session, || compose(session, &session.peek())),
            None => session.record_with(|state| Ok(vec![compose(session, state)?])),
        }
    }

    /// Blocks. `id` is only ever compared with known ids, never used as a path.
    pub(super) fn room(&self, id: &str) -> Result<Arc<Room>, Rejection> {
        let rooms = lock(&self.rooms);
        if let Some(room) = rooms.get(id).and_then(Weak::upgrade) {
            return Ok(room);
        }
        let HubSettings { store, given, .. } = &self.setup;
        let of_campaign = self.campaign.as_ref().map(|it| it.open(id)).transpose()?;
        let session = Arc::new(match of_campaign.flatten() {
            Some(session) => session,
            None => {
                let folder = store.find(Path::new(id)).ok().filter(|it| it.ends_with(id));
                Session::open(&folder.ok_or(Rejection::new("there is no such session"))?)?
            }
        });
        // A session that remembers its own target keeps it. The target after `--` was meant for other
        // files.
        let given = given
            .as_ref()
            .filter(|_| !Target::is_remembered(&session, store));
        // An upload keeps its output when it is opened again, also by the next runner.
        let out = self.setup.run_settings.out.as_ref();
        let has_output =
            self.first().is_none() && out.is_some_and(|it| is_known_output(it, session.folder()));
        let runner = Target::of(&session, given, store).map(|target| {
            self.setup
                .intake(target, has_output)
                .resume(session.clone())
        });
        self.add(rooms, id, session, runner.map_err(|it| it.to_string()))
    }

    /// Blocks. Makes a session and begins its search, with the target of `like` or else the given one.
    pub(super) fn create(
        &self,
        inputs: &Inputs,
        like: Option<&Room>,
    ) -> Result<Arc<Room>, Rejection> {
        let mut outputs = lock(&self.outputs);
        let target = match like {
            Some(room) => &room.runner()?.intake().target,
            None => self.upload_target()?,
        };
        let has_output = like.is_none() && self.first().is_none();
        let mut intake = self.setup.intake(target.clone(), has_output);
        intake.settings.out = intake.settings.out.map(|it| free_output(&it, &outputs));
        let runner = intake.store(&self.setup.store, inputs)?;
        let folder = runner.session().folder().to_owned();
        outputs.extend(intake.settings.out.map(|out| (out, folder)));
        drop(outputs);
        lock(&self.begun).push(runner.session().folder().to_owned());
        let (session, rooms) = (runner.session().clone(), lock(&self.rooms));
        let room = self.add(rooms, &session.header().id, session.clone(), Ok(runner))?;
        self.search(&room, self.setup.search_settings.clone(), None)?;
        Ok(room)
    }

    pub(super) fn upload_target(&self) -> Result<&Arc<Target>, Rejection> {
        let missing =
            || Rejection::new("there is no target to run; start unflip again with `-- PROGRAM`");
        self.setup.given.as_ref().ok_or_else(missing)
    }

    fn add(
        &self,
        mut rooms: MutexGuard<HashMap<String, Weak<Room>>>,
        id: &str,
        session: Arc<Session>,
        runner: Result<Runner, String>,
    ) -> Result<Arc<Room>, Rejection> {
        let room = Room::new(id.to_owned(), session, runner)?;
        self.campaign.iter().for_each(|it| it.show_in(&room));
        rooms.retain(|_, room| room.strong_count() > 0);
        rooms.insert(room.id.clone(), Arc::downgrade(&room));
        Ok(room)
    }

    /// Runs a search on a thread of its own, and reports its end at the terminal.
    pub(super) fn search(
        &self,
        room: &Arc<Room>,
        settings: Settings,
        preferred: Option<u32>,
    ) -> Result<(), Rejection> {
        let runner = room.runner()?;
        let (output, has_output) = (runner.output(), runner.intake().settings.out.is_some());
        let supervisor = room.begin(settings, preferred)?;
        let (room, say, has_failed) =
            (room.clone(), self.setup.say, self.has_output_failed.clone());
        let work = move || match supervisor.run() {
            Ok(()) => {
                has_failed.fetch_and(!has_output, Ordering::Relaxed);
                say(&format!(
                    "{}\nwrote {output:?}",
                    room.reporter.report().answer
                ));
            }
            Err(DriveError::StoppedEarly) => {}
            Err(error @ DriveError::Output { .. })
                if room.session.peek().confirmation.is_some() =>
            {
                has_failed.store(true, Ordering::Relaxed);
                let message = format!("{error}. The result is kept, and the page can download it.");
                say(&message);
                room.show_trouble(message);
            }
            Err(error) => {
                say(&error.to_string());
                // The journal has any other failure, unless it is the journal that failed.
                if !room.session.peek().came_to_nothing() {
                    room.show_trouble(error.to_string());
                }
            }
        };
        let thread = std::thread::Builder::new()
            .name("search".into())
            .spawn(work)?;
        self.keep(thread);
        Ok(())
    }

    /// Explains the room's result on a thread of its own, unless that is under way.
    pub(super) fn explain(&self, room: &Arc<Room>, seconds: Option<u16>) -> Result<(), Rejection> {
        let runner = room.runner()?.clone();
        if room.is_searching() || room.session.peek().confirmation.is_none() {
            return Err(DriveError::NoResult.into());
        }
        if !room.explaining.claim() {
            return Ok(());
        }
        let (own, say) = (room.clone(), self.setup.say);
        let work = move || {
            own.explaining
                .run(&runner, seconds)
                .unwrap_or_else(|it| say(&it.to_string()))
        };
        let thread = std::thread::Builder::new()
            .name("explain".into())
            .spawn(work);
        self.keep(thread.inspect_err(|_| room.explaining.release())?);
        Ok(())
    }

    fn keep(&self, thread: JoinHandle<()>) {
        let mut searches = lock(&self.searches);
        searches.retain(|thread| !thread.is_finished());
        searches.push(thread);
    }

    pub(super) fn has_stopped(&self) -> bool {
        self.setup.stop.load(Ordering::Relaxed)
            && lock(&self.searches).iter().all(JoinHandle::is_finished)
    }

    /// Ends any search that is left, and puts the last notes on disk.
    pub(super) fn finish(&self) {
        self.setup.stop.store(true, Ordering::Relaxed);
        lock(&self.searches)
            .drain(..)
            .for_each(|thread| drop(thread.join()));
        self.first()
            .inspect(|room| drop(room.session.journal().sync()));
        if let Err(Rejection(message)) = self.tend_campaign() {
            (self.setup.say)(&message);
        }
    }
}

/// `out`, unless an earlier upload's result goes there. Then `min.2.png` for `min.png`, and so on.
fn free_output(out: &Path, taken: &HashMap<PathBuf, PathBuf>) -> PathBuf {
    let may_write = |folder: &PathBuf| Session::read(folder).is_ok_and(|it| !it.is_refused());
    let is_taken = |path: &Path| taken.get(path).is_some_and(may_write);
    if !is_taken(out) || out.metadata().is_ok_and(|it| !it.is_file()) {
        return out.to_owned();
    }
    let numbered = (2..).map(|number: u32| {
        let stem = out.with_extension(number.to_string());
        stem.with_added_extension(out.extension().unwrap_or_default())
    });
    let mut free = numbered.filter(|it| !is_taken(it) && it.symlink_metadata().is_err());
    free.next().unwrap_or_default()
}
