//! Admits a new websocket by the token in its first message, and hands it to a client.

use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;
use unflip_core::wire::ToRunner;

use super::access::Pass;
use super::address::Route;
use super::client::Client;
use super::limits;
use super::site::Site;
use super::socket::{End, Socket};

pub async fn serve(mut socket: Socket, site: &Site, route: Route) {
    let Err(end) = admit(&mut socket, site, route).await;
    socket.close(end).await;
}

async fn admit(
    socket: &mut Socket,
    site: &Site,
    route: Route,
) -> Result<std::convert::Infallible, End> {
    const NO_HELLO: End = End::Denied("The first message must be a hello with a token.");
    socket.limit_messages(limits::HELLO_BYTES);
    let first = timeout(limits::GREETING_TIME, socket.receive()).await;
    let Message::Text(text) = first.map_err(|_| NO_HELLO)?? else {
        return Err(NO_HELLO);
    };
    let Ok(ToRunner::Hello {
        token,
        name,
        secret,
    }) = serde_json::from_str(&text)
    else {
        return Err(NO_HELLO);
    };
    let (pass, author) = site
        .access
        .admit(&token, &secret, route)
        .map_err(End::Denied)?;
    let (_seat, message_limit) = match pass {
        Pass::Owner => (None, limits::OWNER_MESSAGE_BYTES),
        Pass::Guest { .. } => (
            Some(site.guest_seats.try_acquire().map_err(|_| End::Full)?),
            limits::GUEST_MESSAGE_BYTES,
        ),
    };
    socket.limit_messages(message_limit);
    let mut client = Client::new(site, pass.clone(), &name, author);
    tokio::select! {
        biased;
        () = site.access.revocation(&pass) => Err(End::Denied("The owner has revoked this link.")),
        end = client.serve(socket) => end,
    }
}
