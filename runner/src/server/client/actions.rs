//! What each message from a page does.

use std::sync::Arc;

use tokio::sync::Semaphore;
use unflip_campaign::Marking;
use unflip_core::session::{Event, State};
use unflip_core::wire::{Answer, Link, Person, Query, ToPage, ToRunner, View};
use unflip_session::drive::SearchCommand;
use unflip_session::store::Session;

use super::{PageClient, Uploading, shortened};
use crate::server::access::{Grant, Scope};
use crate::server::branch::branch;
use crate::server::feed::Feed;
use crate::server::list_feed::ListFeed;
use crate::server::room::Room;
use crate::server::upload::Upload;
use crate::server::{Rejection, experiment, notes};

impl PageClient<'_> {
    /// Carries out a message that `Grant::allows`. It returns any reply that is ready at once.
    pub(super) async fn act(&mut self, message: ToRunner) -> Result<Option<ToPage>, Rejection> {
        let hub = self.server.hub.clone();
        match message {
            ToRunner::Hello { .. } => return Err(Rejection::new("hello has been said already")),
            ToRunner::Ping { id } => return Ok(Some(ToPage::Pong { id })),
            ToRunner::List => self.list().await?,
            ToRunner::Leave => self.move_to(None),
            ToRunner::Join { session } => self.enter(move || hub.room(&session)).await?,
            ToRunner::Upload {
                seed,
                corpus,
                crash,
                reverting,
            } => {
                self.uploading = Uploading::Refused;
                hub.upload_target()?;
                let options = (hub.setup.pair_options).overridden(reverting.unwrap_or_default());
                let upload = Upload::begin(seed.as_ref(), corpus.as_ref(), &crash, options)?;
                self.uploading = Uploading::Yes(upload);
            }
            ToRunner::MinimizeOther { hash, what_if } => {
                let room = self.room()?.clone();
                self.enter(move || branch(&hub, &room, &hash, what_if))
                    .await?;
            }

            ToRunner::Start { settings } => {
                hub.search(self.room()?, settings, Some(self.person.id))?
            }
            ToRunner::Pause => self.room()?.command(SearchCommand::Pause)?,
            ToRunner::Resume => self.room()?.command(SearchCommand::Resume)?,
            ToRunner::Stop => self.room()?.command(SearchCommand::Stop)?,
            ToRunner::ContinueOnRunner => self.room()?.command(SearchCommand::DriveHere)?,
            ToRunner::Explain { seconds } => hub.explain(self.room()?, seconds)?,
            ToRunner::StopExplaining => self.room()?.explaining.cancel(),
            ToRunner::Step {
                lease,
                findings,
                runs,
            } => {
                let step = SearchCommand::Step {
                    from: self.tab.clone(),
                    lease,
                    findings,
                    runs,
                };
                let is_stale = self.room().and_then(|room| room.command(step)).is_err();
                return Ok(is_stale.then_some(ToPage::Released { lease }));
            }

            ToRunner::Ask { id, query } => {
                let is_export = matches!(query, Query::Export { next: None, .. });
                let turns = (is_export && self.grant != Grant::Owner)
                    .then(|| self.server.guest_exports.clone());
                let downloads = self.downloads.clone();
                let (is_owner, hub) = (self.grant == Grant::Owner, self.server.hub.clone());
                self.answer_later(id, turns, move |room| {
                    if is_owner {
                        room.prepare_handover(&query, &hub.setup)?;
                    }
                    room.answer(&query, &downloads)
                })?
            }
            ToRunner::Try { id, experiment } => {
                let gone = self.abandonment.of(&experiment);
                self.answer_later(id, None, move |room| {
                    experiment::run(room, experiment, &gone)
                })?;
            }
            ToRunner::StopSweeping => self.abandonment.stop_sweeps(),
            ToRunner::StopWhatIfs => self.abandonment.stop_what_ifs(),

            ToRunner::AddNote { anchor, text } => {
                self.write(|session, state, by| {
                    notes::add(session, state, &by.author, anchor, text)
                })
                .await?
            }
            ToRunner::EditNote { id, text } => {
                self.write(move |session, state, by| {
                    notes::edit(session, state, &by.author, id, text)
                })
                .await?
            }
            ToRunner::DeleteNote { id } => {
                self.write(move |_, state, by| notes::delete(state, by, id))
                    .await?
            }
            ToRunner::Rename { name } => match notes::checked_name(&name)? {
                name if name.is_empty() => return Err(Rejection::new("the name is empty")),
                name => {
                    self.write(|_, _, _| Ok(Event::Renamed { name, stamp: None }))
                        .await?
                }
            },
            ToRunner::Mark { status } => {
                let stamp = None;
                self.write(move |_, _, _| Ok(Event::Marked { status, stamp }))
                    .await?
            }
            ToRunner::MarkBucket { bucket, status } => {
                self.mark(vec![bucket], |it| it.status = Some(status))
                    .await?
            }
            ToRunner::JoinBugs { bugs } => self.mark(bugs, |it| it.join = true).await?,
            ToRunner::PartBug { bug } => self.mark(vec![bug], |it| it.part = true).await?,
            ToRunner::Look { name, view } => self.look(&name, view),

            ToRunner::MakeLink {
                label,
                campaign,
                author,
            } => {
                let (scope, subject) = match campaign {
                    true => (Scope::Campaign, hub.campaign()?.name.clone()),
                    false => {
                        let room = self.room()?;
                        (
                            Scope::Session(room.id.clone()),
                            room.session.peek().name.clone(),
                        )
                    }
                };
                let link = Link {
                    id: 0,
                    label: notes::checked_name(&label)?,
                    campaign,
                    subject,
                    author,
                };
                let (id, token) = self.server.access.make_link(scope, link)?;
                return Ok(Some(ToPage::LinkMade {
                    id,
                    token,
                    base: self.server.address.guest_base(),
                }));
            }
            ToRunner::RevokeLink { id } => self.server.access.revoke(id)?,
        }
        Ok(None)
    }

    fn room(&self) -> Result<&Arc<Room>, Rejection> {
        self.feed
            .as_ref()
            .map(|feed| &feed.room)
            .ok_or(Rejection::new("join a session first"))
    }

    /// Stores what this person writes in their session.
    async fn write(
        &mut self,
        compose: impl FnOnce(&Session, &State, &Person) -> Result<Event, Rejection> + Send + 'static,
    ) -> Result<(), Rejection> {
        let (hub, room, by) = (
            self.server.hub.clone(),
            self.room()?.clone(),
            self.person.clone(),
        );
        let write = move || hub.write(&room, |session, state| compose(session, state, &by));
        tokio::task::spawn_blocking(write).await?
    }

    async fn mark(
        &mut self,
        bugs: Vec<String>,
        set: impl FnOnce(&mut Marking),
    ) -> Result<(), Rejection> {
        let (hub, mut marking) = (self.server.hub.clone(), Marking::default());
        set(&mut marking);
        tokio::task::spawn_blocking(move || hub.campaign()?.mark(&bugs, &marking)).await?
    }

    pub(super) async fn take_upload(&mut self, bytes: &[u8]) -> Result<Option<ToPage>, Rejection> {
        match std::mem::replace(&mut self.uploading, Uploading::Refused) {
            Uploading::No => return Err(Rejection::new("no upload is under way")),
            Uploading::Refused => {}
            Uploading::Yes(mut upload) => {
                upload.take(bytes)?;
                if upload.is_complete() {
                    let hub = self.server.hub.clone();
                    self.enter(move || upload.submit(&hub)).await?;
                    self.uploading = Uploading::No;
                } else {
                    self.uploading = Uploading::Yes(upload);
                }
            }
        }
        Ok(None)
    }

    fn look(&mut self, name: &str, mut view: View) {
        self.person.author.name = shortened(name);
        self.attend();
        let Some(Feed { room, .. }) = &self.feed else {
            return;
        };
        notes::trim_view(&mut view, &room.session, self.person.role);
        view.panel = shortened(&view.panel);
        self.person.view = view;
        room.update(&self.person);
    }

    async fn list(&mut self) -> Result<(), Rejection> {
        let (hub, only) = (self.server.hub.clone(), self.own_session());
        let Some(campaign) = self.server.hub.campaign.as_ref().filter(|_| only.is_none()) else {
            return self.replies.add(None, None, move || {
                let sessions = match only {
                    Some(id) => vec![hub.room(&id)?.session.listing()],
                    None => hub.list()?,
                };
                Ok(ToPage::Sessions { sessions })
            });
        };
        let own = hub.clone();
        tokio::task::spawn_blocking(move || own.campaign()?.refresh()).await??;
        self.list_feed = Some(ListFeed::new(campaign));
        if self.grant == Grant::Owner {
            let list = move || {
                Ok(ToPage::OwnSessions {
                    sessions: hub.list_begun(),
                })
            };
            self.replies.add(None, None, list)?;
        }
        Ok(())
    }

    fn answer_later(
        &mut self,
        id: u32,
        shared: Option<Arc<Semaphore>>,
        work: impl FnOnce(&Room) -> Result<Answer, Rejection> + Send + 'static,
    ) -> Result<(), Rejection> {
        let room = self.room()?.clone();
        self.replies.add(Some(id), shared, move || {
            let answer = work(&room)?;
            Ok(ToPage::Answer { id, answer })
        })
    }
}
