//! Replies that take a while, so that the driver's steps need not wait for them.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::sync::Semaphore;
use unflip_core::wire::ToPage;

use super::socket::WireMessage;
use super::{Rejection, limits};

/// The replies that one client is waiting for. Dropping it cancels those that have not begun.
pub struct Replies {
    open: FuturesUnordered<BoxFuture<'static, WireMessage>>,
    turns: Arc<Semaphore>,
}

impl Replies {
    pub fn new() -> Self {
        Self {
            open: FuturesUnordered::new(),
            turns: Arc::new(Semaphore::new(limits::QUESTIONS_AT_ONCE)),
        }
    }

    /// `id` is that of the question. The work also waits for a permit of `shared`, which other clients
    /// use too.
    pub fn add(
        &mut self,
        id: Option<u32>,
        shared: Option<Arc<Semaphore>>,
        work: impl FnOnce() -> Result<ToPage, Rejection> + Send + 'static,
    ) -> Result<(), Rejection> {
        if self.open.len() >= limits::OPEN_QUESTIONS {
            return Err(Rejection::new(
                "too many questions are unanswered; wait for some",
            ));
        }
        let turns = self.turns.clone();
        let refuse = move |Rejection(message)| ToPage::Error { id, message };
        self.open.push(Box::pin(async move {
            let _turn = turns.acquire().await;
            let (sender, reply) = tokio::sync::oneshot::channel();
            // A task of its own waits for the shared turn. This future is not polled while its
            // client is slow to read, and a turn that was given to it would be lost to the others.
            tokio::spawn(async move {
                let _turn = match &shared {
                    Some(turns) => Some(turns.acquire().await),
                    None => None,
                };
                if !sender.is_closed() {
                    let work = move || work().unwrap_or_else(refuse).into();
                    let reply = tokio::task::spawn_blocking(work).await;
                    drop(sender.send(reply.unwrap_or_else(|panic| refuse(panic.into()).into())));
                }
            });
            (reply.await).unwrap_or_else(|ended| refuse(ended.into()).into())
        }));
        Ok(())
    }

    /// `None` at once if no reply is open. Safe to cancel.
    pub async fn next(&mut self) -> Option<WireMessage> {
        self.open.next().await
    }
}
