//! Knows a guest again as the author of their notes.
//!
//! A browser keeps its secret for one address, so on another port a guest arrives as a stranger.
//! The owner vouches for them by giving the new link the label of the old one.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use unflip_core::session::State;
use unflip_target::util::sync::lock;

/// What the page calls a link that was given no label. It says nothing about who it is for.
pub const UNLABELLED: &str = "Guest";

/// The authors who have been met since the runner started, each with the id of their browser.
#[derive(Default)]
pub struct Authors(Mutex<HashMap<String, String>>);

impl Authors {
    /// Keeps a guest who is writing from being taken for someone else on the same link.
    pub fn meet(&self, author: &str, browser: &str) {
        let mut met = lock(&self.0);
        met.entry(author.into()).or_insert_with(|| browser.into());
    }

    /// The id that this browser writes under in a session: that of the one earlier guest who had
    /// the same `invitation`, unless another browser has it by now, and otherwise its own.
    pub fn recognize(&self, state: &State, browser: &str, invitation: Option<&str>) -> String {
        let notes = state.notes.values();
        if notes.clone().any(|note| note.author.id == browser) {
            self.meet(browser, browser);
            return browser.into();
        }
        let invited =
            notes.filter(|it| invitation.is_some() && it.invitation.as_deref() == invitation);
        let authors: BTreeSet<_> = invited.map(|note| &note.author.id).collect();
        let mut met = lock(&self.0);
        if let (Some(&only), 1) = (authors.first(), authors.len()) {
            met.entry(only.clone()).or_insert_with(|| browser.into());
        }
        let is_theirs = |author: &&String| met.get(*author).is_some_and(|it| it == browser);
        let known = authors.into_iter().find(is_theirs);
        known.map_or(browser, String::as_str).into()
    }
}
