//! The page's server: static files over HTTP, and everything else over one websocket.
//!
//! A connection passes `http` (Host, Origin), then `greeting` (token, limits), then `access` (role),
//! before `client` acts on a message. The `hub` has a `room` for each open session.

mod access;
mod address;
mod branch;
mod campaign;
mod client;
mod experiment;
mod explaining;
mod feed;
mod greeting;
mod http;
mod hub;
mod limits;
mod list_feed;
mod metered;
mod notes;
mod rejection;
mod replies;
mod restart;
mod room;
mod socket;
mod staging;
mod state;
mod upload;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use access::AccessControl;
pub use address::{Address, PublicUrl};
pub use hub::{Hub, HubSettings};
pub use notes::{checked_name, checked_note};
pub use rejection::Rejection;
use state::ServerState;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

/// How often the stop flag is looked at, and how long pages get to hear the last events.
const SHUTDOWN_TICK: Duration = Duration::from_millis(100);
/// How often a campaign's folder is looked at, unless looking takes long.
const CAMPAIGN_TICK: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error("port {} is in use; choose another with --port, or leave that out for a free one", .0.port())]
    PortInUse(SocketAddr),
    #[error("cannot listen on {address}: {cause}; check --port and --expose")]
    Listen {
        address: SocketAddr,
        cause: io::Error,
    },
    #[error("cannot start the server: {0}")]
    Start(#[from] io::Error),
}

pub struct Server {
    listeners: Vec<std::net::TcpListener>,
    address: Address,
    access: AccessControl,
}

impl Server {
    pub fn bind(mut address: Address) -> Result<Self, ServerError> {
        let mut listeners = Vec::new();
        for ip in address.ips() {
            let wanted = SocketAddr::new(ip, address.port);
            let listener =
                std::net::TcpListener::bind(wanted).map_err(|cause| match cause.kind() {
                    io::ErrorKind::AddrInUse => ServerError::PortInUse(wanted),
                    _ => ServerError::Listen {
                        address: wanted,
                        cause,
                    },
                })?;
            listener.set_nonblocking(true)?;
            address.port = listener.local_addr()?.port();
            listeners.push(listener);
        }
        Ok(Self {
            listeners,
            address,
            access: AccessControl::new(),
        })
    }

    pub fn owner_link(&self) -> String {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, self.address.port));
        format!("http://{address}/#token={}", self.access.owner_token())
    }

    /// What the user should know about who can reach the server.
    pub fn remarks(&self) -> Vec<String> {
        self.address.remarks()
    }

    /// Serves until the hub is told to stop and every search has written its best result.
    /// `flags` would make another runner listen in the same way and find the same sessions.
    pub fn serve(self, hub: &Arc<Hub>, flags: String) -> Result<(), ServerError> {
        let server = Arc::new(ServerState {
            address: self.address,
            access: self.access,
            flags,
            hub: hub.clone(),
            guest_seats: Semaphore::new(limits::GUESTS),
            guest_exports: Arc::new(Semaphore::new(limits::GUEST_EXPORTS)),
            guest_downloads: Arc::new(Semaphore::new(limits::GUEST_DOWNLOADS)),
        });
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let served = runtime.block_on(async {
            for listener in self.listeners {
                tokio::spawn(accept(TcpListener::from_std(listener)?, server.clone()));
            }
            if hub.campaign.is_some() {
                tokio::spawn(tend_campaign(hub.clone()));
            }
            while !hub.has_stopped() {
                tokio::time::sleep(SHUTDOWN_TICK).await;
            }
            tokio::time::sleep(SHUTDOWN_TICK).await;
            Ok(())
        });
        drop(runtime);
        hub.finish();
        served
    }
}

/// Polls, since a triage on another machine may write the folder, and no event tells of that.
async fn tend_campaign(hub: Arc<Hub>) {
    let mut said = None;
    loop {
        let (start, own) = (Instant::now(), hub.clone());
        let tended = tokio::task::spawn_blocking(move || own.tend_campaign()).await;
        let trouble = tended.ok().and_then(Result::err).map(|it| it.0);
        if let Some(message) = trouble.filter(|it| said.as_ref() != Some(it)) {
            (hub.setup.say)(said.insert(message));
        }
        tokio::time::sleep(CAMPAIGN_TICK + 4 * start.elapsed()).await;
    }
}

/// Connections from loopback are counted apart, so that a crowd on an exposed address cannot shut the
/// owner out.
async fn accept(listener: TcpListener, server: Arc<ServerState>) {
    let [near, far] = [(); 2].map(|()| Arc::new(Semaphore::new(limits::CONNECTIONS)));
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                let slots = if peer.ip().to_canonical().is_loopback() {
                    &near
                } else {
                    &far
                };
                if let Ok(slot) = slots.clone().try_acquire_owned() {
                    tokio::spawn(http::serve(stream, server.clone(), slot));
                }
            }
            // The process has most likely run out of file descriptors, which come back as connections
            // end.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}
