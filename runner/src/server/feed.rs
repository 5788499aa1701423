//! What one person in a room has been told so far.
//!
//! Nothing is queued for them. They have a place in the journal, and catch up from it as fast as
//! they read, so a slow viewer costs neither time nor memory.

use std::sync::Arc;

use tokio::sync::watch;
use unflip_core::wire::ToPage;

use super::room::{Room, RoomUpdate};
use super::socket::{CloseReason, Socket, WireMessage};

const BATCH_BYTES: u64 = 128 << 10;

pub struct Feed {
    pub room: Arc<Room>,
    person: u32,
    pulse: watch::Receiver<RoomUpdate>,
    /// Where their next event lies in the journal.
    place: u64,
    /// How many of the events that are in no journal they have been sent.
    shown: usize,
    told: Option<RoomUpdate>,
}

impl Feed {
    /// `person` has entered `room`, and leaves it when this is dropped.
    pub fn new(room: Arc<Room>, person: u32) -> Self {
        let pulse = room.watch();
        let place = room.session.journal().synced().start;
        Self {
            room,
            person,
            pulse,
            place,
            shown: 0,
            told: None,
        }
    }

    /// Whether they have been told nothing yet.
    pub fn is_new(&self) -> bool {
        self.told.is_none()
    }

    /// Waits for news. Safe to cancel.
    pub async fn changed(&mut self) {
        // This cannot fail: the room owns the sender, and this feed keeps the room alive.
        drop(self.pulse.changed().await);
    }

    pub async fn catch_up(&mut self, socket: &mut Socket) -> Result<(), CloseReason> {
        let pulse = self.pulse.borrow_and_update().clone();
        if self.is_new() {
            socket.send(self.room.joined.clone()).await?;
        }
        let told = self.told.as_ref().and_then(|it| it.bug.as_ref());
        if let Some(bug) = pulse.bug.as_ref().filter(|&it| Some(it) != told) {
            socket.send(bug.clone()).await?;
        }
        let shown = self.room.session.shown_events(self.shown);
        let mut is_due = self.is_new() || self.place < pulse.synced;
        while is_due {
            let lines = self
                .room
                .session
                .journal()
                .read_lines(self.place..pulse.synced, BATCH_BYTES);
            let lines = lines.map_err(|_| CloseReason::Broken)?;
            self.place += lines.len() as u64;
            is_due = self.place < pulse.synced;
            if is_due && lines.is_empty() {
                return Err(CloseReason::Broken);
            }
            let more = is_due || !shown.is_empty();
            let lines = self.room.session.lines_for_others(&lines);
            socket.send(events(&lines, more)).await?;
        }
        if !shown.is_empty() {
            self.shown += shown.len();
            let (events, more) = (shown, false);
            socket.say(ToPage::Events { events, more }).await?;
        }
        let told = self.told.clone().unwrap_or_default();
        for (told, now) in [
            (told.activity, &pulse.activity),
            (told.people, &pulse.people),
        ] {
            if told != *now {
                socket.send(now.clone()).await?;
            }
        }
        self.told = Some(pulse);
        Ok(())
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.room.leave(self.person);
    }
}

/// `ToPage::Events`, spliced from journal lines, since encoding them for each viewer would not scale.
fn events(lines: &str, more: bool) -> WireMessage {
    let list = lines.trim_end_matches('\n').replace('\n', ",");
    WireMessage(format!(r#"{{"type":"events","events":[{list}],"more":{more}}}"#).into())
}

#[cfg(test)]
mod tests {
    use unflip_core::session::Event;

    use super::*;

    #[test]
    fn spliced_lines_are_the_message_that_encoding_would_give() {
        let both = vec![
            Event::NoteDeleted { id: 1 },
            Event::Notice {
                message: "a\nb".into(),
            },
        ];
        for list in [Vec::new(), both] {
            let line = |event| serde_json::to_string(event).unwrap() + "\n";
            let spliced = events(&list.iter().map(line).collect::<String>(), true);
            assert_eq!(
                spliced.0,
                WireMessage::from(ToPage::Events {
                    events: list,
                    more: true
                })
                .0
            );
        }
    }
}
