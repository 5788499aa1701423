//! Sessions on disk: a folder with a journal and its own copies of the files.

mod archive;
pub mod arguments;
mod bisections;
mod error;
pub mod journal;
mod shared;
mod shorthand;
mod state_dir;
mod summary;
mod verdicts;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::SystemTime;

pub use archive::{CONDITIONS_FILE, FUZZER_FILE, MODULES_FILE, unpack};
pub use error::SessionError;
use journal::Journal;
use serde::de::DeserializeOwned;
pub use shared::secrets_of;
use shorthand::Shorthand;
pub use state_dir::{Location, Store, create_private_folder, last_written, new_id, size};
pub use summary::listing;
use unflip_core::Mask;
use unflip_core::changes::Toward;
use unflip_core::report::BugSummary;
use unflip_core::session::secrets::Secrets;
use unflip_core::session::{Event, Header, State, Status};
use unflip_core::verification::Verification;
use unflip_core::wire::Listing;
use unflip_target::util::sync::lock;
pub use verdicts::{StoredVerdicts, VERIFY_FILE};

use crate::log::Flaw;
use crate::pair::Pair;

/// The subfolder that [`Session::blanked`] opens.
pub const BLANKED_FOLDER: &str = "blanked";

/// An open session. Whatever is recorded goes to the journal first, and then into the state.
pub struct Session {
    folder: PathBuf,
    header: Header,
    pair: Arc<Pair>,
    journal: Journal,
    secrets: Secrets,
    state: Mutex<State>,
    /// Locked only while `state` is.
    shorthand: Mutex<Shorthand>,
    shown: Mutex<Shown>,
    /// The session in [`BLANKED_FOLDER`], once its search has finished.
    blanked: OnceLock<Arc<Session>>,
}

/// What a campaign's store says of the session's bug. It is in the state, and in no journal.
#[derive(Default)]
struct Shown {
    events: Vec<Event>,
    bug: Option<BugSummary>,
    verification: Option<Verification>,
    bisections: Vec<unflip_core::bisection::Bisection>,
}

impl Session {
    /// Begins the journal in `folder`, where `pair` is already stored.
    pub fn create(folder: &Path, header: Header, pair: Pair) -> Result<Self, SessionError> {
        Self::with_events(
            folder,
            Journal::create(folder, &header)?,
            header,
            pair,
            Vec::new(),
        )
    }

    /// Opens a session as its only writer.
    pub fn open(folder: &Path) -> Result<Self, SessionError> {
        Self::load(folder, true)
    }

    /// Opens a session as it stands, even while another runner writes it. Nothing can be recorded.
    pub fn read(folder: &Path) -> Result<Self, SessionError> {
        Self::load(folder, false)
    }

    fn load(folder: &Path, writable: bool) -> Result<Self, SessionError> {
        let (journal, header, events) = Journal::open(folder, writable)?;
        Self::with_events(folder, journal, header, Pair::open(folder)?, events)
    }

    fn with_events(
        folder: &Path,
        journal: Journal,
        header: Header,
        pair: Pair,
        mut events: Vec<Event>,
    ) -> Result<Self, SessionError> {
        // Earlier releases stored the values.
        let secrets = shared::stored_secrets(folder);
        events.iter_mut().for_each(|event| secrets.hide_in(event));
        let mut state = State::new(&header, pair.changes().len());
        let mut shorthand = Shorthand::default();
        for (event, line) in events.iter().zip(2..) {
            if !event.fits(pair.changes().capacity()) {
                let cause = "it does not fit the session's files";
                return Err(journal.unreadable(Flaw::Damaged { line, cause }));
            }
            state.apply(event);
            shorthand.note(event);
        }
        Ok(Self {
            folder: folder.to_owned(),
            header,
            pair: Arc::new(pair),
            journal,
            secrets,
            state: Mutex::new(state),
            shorthand: Mutex::new(shorthand),
            shown: Mutex::default(),
            blanked: OnceLock::new(),
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    pub fn pair(&self) -> &Arc<Pair> {
        &self.pair
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// A copy of the state; [`peek`](Self::peek) is cheaper for a glance.
    pub fn state(&self) -> State {
        self.peek().clone()
    }

    /// The state itself. Nothing can be recorded until the guard is dropped.
    pub fn peek(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Every event so far: those of the journal, and then those that are only shown.
    pub fn events(&self) -> Result<Vec<Event>, SessionError> {
        let mut events = self.journal.events()?;
        (events.iter_mut()).for_each(|event| self.secrets.hide_from_others(event));
        Ok([events, self.shown_events(0)].concat())
    }

    /// Applies the events that `decide` derives from the state, and records none of them.
    pub fn show(
        &self,
        decide: impl FnOnce(&State) -> Vec<Event>,
        bug: BugSummary,
        verification: Option<Verification>,
    ) {
        let mut state = self.peek();
        let (events, mut shown) = (decide(&state), lock(&self.shown));
        events.iter().for_each(|event| state.apply(event));
        shown.events.extend(events);
        (shown.bug, shown.verification) = (Some(bug), verification);
    }

    /// The bug that it is shown as part of, if it is one of a triage's sessions.
    pub fn bug(&self) -> Option<BugSummary> {
        lock(&self.shown).bug.clone()
    }

    pub fn shown_count(&self) -> usize {
        lock(&self.shown).events.len()
    }

    /// The events that [`show`](Self::show) has applied, but for the first `skipped`.
    pub fn shown_events(&self, skipped: usize) -> Vec<Event> {
        lock(&self.shown)
            .events
            .iter()
            .skip(skipped)
            .cloned()
            .collect()
    }

    /// Records all of `events` or none. They outlive this process at once, and a power cut after
    /// the next [`Journal::sync`].
    pub fn record(&self, events: impl IntoIterator<Item = Event>) -> Result<(), SessionError> {
        self.record_with(|_| Ok(events.into_iter().collect()))
    }

    /// Records the events that `decide` derives from the state, with no other event in between.
    pub fn record_with<E: From<SessionError>>(
        &self,
        decide: impl FnOnce(&State) -> Result<Vec<Event>, E>,
    ) -> Result<(), E> {
        let mut state = self.peek();
        let mut events = decide(&state)?;
        (events.iter_mut()).for_each(|event| self.secrets.hide_in(event));
        let mut shorthand = *lock(&self.shorthand);
        let lines = shorthand.lines(&events, &state.progress.best);
        self.journal.append(&lines)?;
        *lock(&self.shorthand) = shorthand;
        lines.iter().for_each(|event| state.apply(event));
        Ok(())
    }

    /// The session in which this one's result was shrunk and blanked, if that kept the crash.
    pub fn blanked(&self) -> Option<Arc<Self>> {
        let read = || {
            Some(Arc::new(
                Self::read(&self.folder.join(BLANKED_FOLDER)).ok()?,
            ))
        };
        let blanked = self.blanked.get().cloned().or_else(read)?;
        // One that was cut short may still hold anything.
        let state = Some(blanked.state()).filter(State::is_finished)?;
        self.blanked.get_or_init(|| blanked.clone());
        let hash = state.confirmation?.crash.signature.hash;
        (self.peek().progress.hashes.contains(&hash)).then_some(blanked)
    }

    /// Whether its own search, if it finishes, blanks all that the crash does not need.
    pub fn blanks_its_result(&self) -> bool {
        match self.pair().changes().toward() {
            Toward::Seed | Toward::Empty => false,
            // Such a search leaves an archive's names and comments as they are.
            Toward::EmptyThenFill(_) => !self.pair().is_unpacked(),
            Toward::Fill(_) => true,
        }
    }

    /// Whether the file of `mask` may hold more of the seed or the crash file than the crash needs.
    pub fn is_unblanked(&self, mask: &Mask) -> bool {
        let state = self.peek();
        !(self.blanks_its_result() && state.is_finished() && state.progress.best == *mask)
    }

    /// Whether its search failed before it had anything to keep.
    pub fn is_refused(&self) -> bool {
        let state = self.peek();
        let progress = &state.progress;
        let has_failed = state.failure.is_some() && progress.hashes.is_empty();
        state.confirmation.is_none() && (progress.refusal.is_some() || has_failed)
    }

    /// Whether someone has given it a name, a status or a note.
    pub fn is_annotated(&self) -> bool {
        let state = self.peek();
        state.name != self.header.crash_name
            || state.status != Status::New
            || !state.notes.is_empty()
    }

    pub fn listing(&self) -> Listing {
        let state = self.peek();
        let changes = self.pair.changes();
        let signature = state.crash().map(|crash| &crash.signature);
        Listing {
            id: self.header.id.clone(),
            name: state.name.clone(),
            created: self.header.created.clone(),
            status: state.status,
            finished: state.is_finished(),
            failed: state.failure.is_some(),
            hash: signature.map(|signature| signature.hash.clone()),
            crash: signature.map(|signature| signature.headline()),
            class: unflip_core::class::of_session(&state),
            start_bits: changes.bits(&unflip_core::Mask::full(changes.len())),
            bits: changes.bits(&state.progress.best),
            notes: state.notes.len() as u32,
            count: None,
            problem: None,
            bug: None,
            bucket: None,
        }
    }
}

/// What the JSON file at `path` holds. `None` if no regular file is there, since the folder may come
/// from anyone, and a pipe would never end.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, SessionError> {
    let read = || Ok(serde_json::from_str(&std::fs::read_to_string(path)?)?);
    (path.is_file().then(read).transpose()).map_err(SessionError::reading(path))
}

/// The time as journals write it.
pub fn now() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
}

/// The time in microseconds since 1970, which orders what people write on a campaign.
pub fn stamp() -> u64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed();
    elapsed.unwrap_or_default().as_micros() as u64
}
