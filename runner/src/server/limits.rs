//! What one client may ask of the server. `runner/README.md` lists the same figures.

use std::time::Duration;

use tokio::time::Instant;

/// Open TCP connections on each listening address, from loopback and again from elsewhere.
pub const CONNECTIONS: usize = 400;
/// Guests at once. It is below the limit on connections, so that the owner can always connect.
pub const GUESTS: usize = 256;
pub const LINKS: usize = 256;

/// The time allowed for an HTTP request's head, and then again for a socket's `Hello`.
pub const GREETING_TIME: Duration = Duration::from_secs(5);
/// The time allowed for a client to read one message.
pub const SEND_TIME: Duration = Duration::from_secs(60);
/// How often a socket is pinged. Proxies drop one that is silent for a minute.
pub const PING_EVERY: Duration = Duration::from_secs(20);
/// How often a heartbeat is sent during a slow request or an upload. A page takes five silent seconds
/// for a suspended runner.
pub const HEARTBEAT_EVERY: Duration = Duration::from_secs(1);

pub const HELLO_BYTES: usize = 4 << 10;
pub const GUEST_MESSAGE_BYTES: usize = 256 << 10;
/// A step can hold two masks that each keep a random half of the largest change list, and this is room
/// for both.
pub const OWNER_MESSAGE_BYTES: usize = 64 << 20;

pub const CORPUS_FILES: usize = 100_000;
pub const CORPUS_BYTES: u64 = 4 << 30;

/// Questions and experiments that one client may have unanswered.
pub const OPEN_QUESTIONS: usize = 64;
/// Of those, how many are worked on at once, which bounds the answers held for a slow client.
pub const QUESTIONS_AT_ONCE: usize = 3;
/// Exports that are being written for all guests together. The others wait.
pub const GUEST_EXPORTS: usize = 1;
/// Exports that lie on disk until all guests together have fetched their last chunks.
pub const GUEST_DOWNLOADS: usize = 8;
/// After this long without a chunk being asked for, a download is dropped.
pub const DOWNLOAD_IDLE: Duration = Duration::from_secs(60);
pub const OVERRIDES: usize = 4096;
/// Typed bytes and runs of toggled changes in a what-if that others are shown.
pub const FOLLOWED_EDITS: usize = 256;

pub const NOTE_CHARACTERS: usize = 10_000;
pub const NOTES: usize = 5_000;
pub const NAME_CHARACTERS: usize = 100;

const MESSAGES_A_SECOND: u32 = 200;
const BURST: u32 = 400;

/// Slows a client that talks too fast. Nothing that it says is dropped.
pub struct RateLimit {
    /// When the messages so far would have ended, had they come at the allowed rate.
    caught_up: Instant,
}

impl RateLimit {
    pub fn new() -> Self {
        Self {
            caught_up: Instant::now(),
        }
    }

    pub async fn admit(&mut self) {
        let interval = Duration::from_secs(1) / MESSAGES_A_SECOND;
        let now = Instant::now();
        self.caught_up = self.caught_up.max(now) + interval;
        if let Some(excess) = (self.caught_up - now).checked_sub(interval * BURST) {
            tokio::time::sleep(excess).await;
        }
    }
}
