//! Admits a new websocket by the token in its first message, and hands it to a client.

use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;
use unflip_core::wire::ToRunner;

use super::access::Grant;
use super::address::Route;
use super::client::PageClient;
use super::limits;
use super::socket::{CloseReason, Socket};
use super::state::ServerState;

pub async fn serve(mut socket: Socket, server: &ServerState, route: Route) {
    let Err(end) = admit(&mut socket, server, route).await;
    socket.close(end).await;
}

async fn admit(
    socket: &mut Socket,
    server: &ServerState,
    route: Route,
) -> Result<std::convert::Infallible, CloseReason> {
    const NO_HELLO: CloseReason =
        CloseReason::Denied("The first message must be a hello with a token.");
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
    let (grant, author) = server
        .access
        .admit(&token, &secret, route)
        .map_err(CloseReason::Denied)?;
    let (_seat, message_limit) = match grant {
        Grant::Owner => (None, limits::OWNER_MESSAGE_BYTES),
        Grant::Guest { .. } => (
            Some(
                server
                    .guest_seats
                    .try_acquire()
                    .map_err(|_| CloseReason::Full)?,
            ),
            limits::GUEST_MESSAGE_BYTES,
        ),
    };
    socket.limit_messages(message_limit);
    let mut client = PageClient::new(server, grant.clone(), &name, author);
    tokio::select! {
        biased;
        () = server.access.revocation(&grant) => Err(CloseReason::Denied("The owner has revoked this link.")),
        end = client.serve(socket) => end,
    }
}
