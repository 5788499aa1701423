//! One websocket, with limits on the size of messages and on the time to send them.

use std::io;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message, Utf8Bytes};
use unflip_core::wire::{CLOSE_DENIED, ToPage};

use super::limits;
use super::metered::Metered;

/// Frame headers and control frames count against a message's allowance too.
const FRAMING_BYTES: usize = 1 << 10;
const CLOSING_TIME: Duration = Duration::from_secs(1);

/// Why a socket ends.
pub enum CloseReason {
    /// The other side has left, or stopped reading.
    Gone,
    Denied(&'static str),
    Full,
    TooLarge,
    Malformed,
    Broken,
}

pub struct Socket {
    stream: WebSocketStream<Metered<TokioIo<Upgraded>>>,
    message_limit: usize,
}

impl Socket {
    /// It takes no message until [`limit_messages`](Self::limit_messages) is called.
    pub async fn new(stream: TokioIo<Upgraded>) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(16 << 10)
            .write_buffer_size(0)
            .max_frame_size(Some(limits::OWNER_MESSAGE_BYTES))
            .max_message_size(Some(limits::OWNER_MESSAGE_BYTES));
        let stream = Metered::new(stream, 0);
        Self {
            stream: WebSocketStream::from_raw_socket(stream, Role::Server, Some(config)).await,
            message_limit: 0,
        }
    }

    pub fn limit_messages(&mut self, bytes: usize) {
        self.message_limit = bytes;
        self.stream.get_mut().allowance = bytes + FRAMING_BYTES;
    }

    /// Safe to cancel.
    pub async fn receive(&mut self) -> Result<Message, CloseReason> {
        let message = self
            .stream
            .next()
            .await
            .ok_or(CloseReason::Gone)?
            .map_err(|error| match error {
                Error::Capacity(_) => CloseReason::TooLarge,
                Error::Io(cause) if cause.kind() == io::ErrorKind::QuotaExceeded => {
                    CloseReason::TooLarge
                }
                Error::Protocol(_) | Error::Utf8(_) => CloseReason::Malformed,
                _ => CloseReason::Gone,
            })?;
        match message {
            Message::Close(_) => return Err(CloseReason::Gone),
            _ if message.len() > self.message_limit => return Err(CloseReason::TooLarge),
            // Pings and pongs can come between the fragments of a message, so they must not reset its
            // allowance.
            Message::Ping(_) | Message::Pong(_) => {
                self.stream.get_mut().allowance += message.len() + 6
            }
            _ => self.limit_messages(self.message_limit),
        }
        Ok(message)
    }

    pub async fn say(&mut self, message: ToPage) -> Result<(), CloseReason> {
        self.send(WireMessage::from(message)).await
    }

    /// Waits until the kernel has taken `message`, so that nothing piles up for a slow reader.
    pub async fn send(&mut self, message: impl Into<Message>) -> Result<(), CloseReason> {
        match timeout(limits::SEND_TIME, self.stream.send(message.into())).await {
            Ok(Ok(())) => Ok(()),
            _ => Err(CloseReason::Gone),
        }
    }

    pub async fn close(mut self, end: CloseReason) {
        let (code, reason) = match end {
            CloseReason::Gone => (CloseCode::Normal, ""),
            CloseReason::Denied(reason) => (CLOSE_DENIED.into(), reason),
            CloseReason::Full => (CloseCode::Again, "Too many guests are here."),
            CloseReason::TooLarge => (CloseCode::Size, "The message is too large."),
            CloseReason::Malformed => (CloseCode::Protocol, "The frame is malformed."),
            CloseReason::Broken => (CloseCode::Error, "The session's journal cannot be read."),
        };
        let farewell = async {
            drop(
                self.stream
                    .close(Some(CloseFrame {
                        code,
                        reason: reason.into(),
                    }))
                    .await,
            );
            // Leaving bytes unread would reset the connection, and could lose the reason on its way.
            let stream = self.stream.get_mut();
            stream.allowance = limits::OWNER_MESSAGE_BYTES;
            drop(tokio::io::AsyncWriteExt::shutdown(stream).await);
            drop(tokio::io::copy(stream, &mut tokio::io::sink()).await);
        };
        drop(timeout(CLOSING_TIME, farewell).await);
    }
}

/// A message as it goes on the wire. Clones share their bytes.
#[derive(Clone, Default, PartialEq)]
pub struct WireMessage(pub Utf8Bytes);

impl From<ToPage> for WireMessage {
    fn from(message: ToPage) -> Self {
        Self(
            serde_json::to_string(&message)
                .expect("messages are plain data")
                .into(),
        )
    }
}

impl From<WireMessage> for Message {
    fn from(WireMessage(text): WireMessage) -> Self {
        Self::Text(text)
    }
}
