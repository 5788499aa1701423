//! What every connection shares.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::access::AccessControl;
use super::address::Address;
use super::hub::Hub;

pub struct ServerState {
    pub address: Address,
    pub access: AccessControl,
    /// The flags of `unflip open` that say where to listen and to keep sessions, each after a blank.
    pub flags: String,
    pub hub: Arc<Hub>,
    pub guest_seats: Semaphore,
    /// These limit how many exports are being written for guests, and how many of their downloads are
    /// unfinished. The owner has no such limits.
    pub guest_exports: Arc<Semaphore>,
    pub guest_downloads: Arc<Semaphore>,
}
