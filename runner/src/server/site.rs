//! What every connection shares.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::access::Access;
use super::address::Address;
use super::hub::Hub;

pub struct Site {
    pub address: Address,
    pub access: Access,
    /// The flags of `unflip open` that say where to listen and to keep sessions, each after a blank.
    pub flags: String,
    pub hub: Arc<Hub>,
    pub guest_seats: Semaphore,
    /// Turns at writing an export, and places for unfinished downloads. The owner needs neither.
    pub guest_exports: Arc<Semaphore>,
    pub guest_downloads: Arc<Semaphore>,
}
