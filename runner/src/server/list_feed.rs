//! What one person has been told of a campaign's list.
//!
//! As in a room, nothing is queued for them. They are sent the rows that differ from those that
//! they last saw, so a change to one of thousands costs one row.

use std::collections::HashMap;

use tokio::sync::watch;
use unflip_core::wire::{Listing, ToPage};

use super::campaign::{CampaignList, CampaignUpdate, SharedCampaign};
use super::socket::{CloseReason, Socket};

pub struct ListFeed {
    pulse: watch::Receiver<CampaignUpdate>,
    told: Option<CampaignUpdate>,
}

impl ListFeed {
    /// The first message will be the whole list.
    pub fn new(campaign: &SharedCampaign) -> Self {
        let mut pulse = campaign.watch();
        pulse.mark_changed();
        Self { pulse, told: None }
    }

    /// Waits until the list has changed. Without a feed it never completes. Safe to cancel.
    pub async fn news(feed: &mut Option<Self>) -> &mut Self {
        let Some(feed) = feed else {
            return std::future::pending().await;
        };
        // This cannot fail: the hub owns the sender, and outlives every client.
        drop(feed.pulse.changed().await);
        feed
    }

    pub async fn catch_up(&mut self, socket: &mut Socket) -> Result<(), CloseReason> {
        let pulse = self.pulse.borrow_and_update().clone();
        let told = self.told.replace(pulse.clone());
        match told.as_ref().and_then(|it| changes(&it.list, &pulse.list)) {
            None => socket.send(pulse.list.whole()).await?,
            Some(changed) if changed.is_empty() => {}
            Some(changed) => socket.say(ToPage::Buckets { changed }).await?,
        }
        if told.is_none_or(|it| it.present != pulse.present) {
            socket.send(pulse.present).await?;
        }
        Ok(())
    }
}

/// The rows that are new or have changed, unless one has gone.
fn changes(before: &CampaignList, now: &CampaignList) -> Option<Vec<Listing>> {
    if std::ptr::eq(before, now) {
        return Some(Vec::new());
    }
    fn key(row: &Listing) -> Option<&String> {
        row.bucket.as_ref().map(|it| &it.id)
    }
    let mut left: HashMap<_, _> = before.rows.iter().map(|it| (key(it), it)).collect();
    let changed = now
        .rows
        .iter()
        .filter(|&it| left.remove(&key(it)) != Some(it));
    let changed = changed.cloned().collect();
    left.is_empty().then_some(changed)
}
