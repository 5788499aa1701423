//! A session as its journal tells it: a header, events, and their fold.

mod event;
mod state;

pub use event::{Anchor, Author, Event, FORMAT, Header, Note, Origin, Place, Status};
pub use state::{Confirmation, Reliable, State};
