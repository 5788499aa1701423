//! A session's journal: a header, events, and the state that results from applying them.

mod event;
pub mod secrets;
mod state;

pub use event::{Anchor, Author, Event, FORMAT, Header, Note, Origin, Place, Status};
pub use state::{Confirmation, Reliable, Slowdown, State};
