//! A session's field names, looked up beside the search and kept.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use unflip_target::util::sync::lock;

use super::fq::{self, FqFields, Unnamed};
use super::text;
use crate::store::Session;

/// Listing a field costs fq a third of a millisecond. Past this many it is quicker to start it
/// again for the few that hold survivors.
const LISTED_AHEAD: usize = 400;
const LISTED_ON_DEMAND: usize = 20_000;

pub(super) struct FieldNames {
    session: Arc<Session>,
    cancelled: Arc<AtomicBool>,
    lookups: Mutex<Lookups>,
}

#[derive(Default)]
struct Lookups {
    ahead: Option<JoinHandle<Result<FqFields, Unnamed>>>,
    /// The fields that are known, by the range of their part among the seed's bytes.
    known: HashMap<Range<usize>, KnownFields>,
}

struct KnownFields {
    layout: Result<Arc<FqFields>, Unnamed>,
    /// The offsets that `layout` covers; `None` for all.
    asked: Option<BTreeSet<u32>>,
}

impl KnownFields {
    fn from_first_fields(layout: Result<FqFields, Unnamed>) -> Self {
        let is_partial = layout
            .as_ref()
            .is_ok_and(|it| it.leaves.len() >= LISTED_AHEAD);
        Self {
            layout: layout.map(Arc::new),
            asked: is_partial.then(BTreeSet::new),
        }
    }
}

impl FieldNames {
    /// Starts fq on a plain seed. Which members of a container matter is known only later.
    pub fn new(session: Arc<Session>) -> Self {
        let cancelled = Arc::<AtomicBool>::default();
        let pair = session.pair();
        let is_plain = pair.parts().iter().all(|part| part.member.is_none());
        let has_seed = session.header().seed_name.is_some();
        let ahead =
            (is_plain && has_seed && text::LineReader::new(pair.seed()).is_none()).then(|| {
                let (session, cancelled) = (session.clone(), cancelled.clone());
                thread::spawn(move || {
                    fq::decode(session.pair().seed(), None, LISTED_AHEAD, &cancelled)
                })
            });
        let lookups = Lookups {
            ahead,
            ..Lookups::default()
        };
        Self {
            session,
            cancelled,
            lookups: Mutex::new(lookups),
        }
    }

    /// The fields of one `part` of the seed, among them those at `offsets`.
    pub fn layout(
        &self,
        part: &Range<usize>,
        offsets: &[u32],
        may_wait: bool,
    ) -> Result<Arc<FqFields>, Unnamed> {
        let file = &self.session.pair().seed()[part.clone()];
        let mut lookups = match may_wait {
            true => lock(&self.lookups),
            false => self.lookups.try_lock().map_err(|_| Unnamed::NotYet)?,
        };
        if !lookups.known.contains_key(part) {
            let layout = match lookups.ahead.take_if(|ahead| ahead.is_finished()) {
                Some(ahead) => ahead.join().unwrap_or(Err(Unnamed::UnknownFormat)),
                None if !fq::looks_known(file) => return Err(Unnamed::Unfamiliar),
                None if !may_wait => return Err(Unnamed::NotYet),
                None => match lookups.ahead.take() {
                    Some(ahead) => ahead.join().unwrap_or(Err(Unnamed::UnknownFormat)),
                    None => fq::decode(file, None, LISTED_AHEAD, &self.cancelled),
                },
            };
            // The reason must not depend on whether fq had finished.
            let layout = layout.map_err(|reason| match reason {
                Unnamed::UnknownFormat if !fq::looks_known(file) => Unnamed::Unfamiliar,
                reason => reason,
            });
            lookups
                .known
                .insert(part.clone(), KnownFields::from_first_fields(layout));
        }
        let known = lookups.known.get_mut(part).expect("it was just looked up");
        if let (Ok(layout), Some(asked)) = (&mut known.layout, &mut known.asked) {
            let new = offsets
                .iter()
                .copied()
                .filter(|offset| !asked.contains(offset));
            let new: Vec<u32> = new.collect();
            if !new.is_empty() {
                if !may_wait {
                    return Err(Unnamed::NotYet);
                }
                match fq::decode(file, Some(&new), LISTED_ON_DEMAND, &self.cancelled) {
                    Ok(more) => Arc::make_mut(layout).leaves.extend(more.leaves),
                    Err(reason) => known.layout = Err(reason),
                }
                asked.extend(new);
            }
        }
        known.layout.clone()
    }
}

impl Drop for FieldNames {
    fn drop(&mut self) {
        self.cancelled.store(true, Ordering::Relaxed);
        let lookups = self
            .lookups
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        // Waits for the kill, so that no fq is left behind.
        lookups.ahead.take().map(JoinHandle::join);
    }
}
