//! What is done with each message from the runner.

use serde_json::json;
use unflip_core::view::Timeline;
use unflip_core::wire::{ToPage, ToRunner};
use wasm_bindgen::prelude::*;
use web_sys::WebSocket;

use crate::driver::TabDriver;
use crate::to_js;

pub struct SessionSocket {
    socket: WebSocket,
    timeline: Option<Timeline>,
    driver: Option<TabDriver>,
}

impl SessionSocket {
    pub fn new(socket: WebSocket) -> Self {
        Self {
            socket,
            timeline: None,
            driver: None,
        }
    }

    pub fn timeline(&self) -> Option<&Timeline> {
        self.timeline.as_ref()
    }

    /// A message for a socket that is not open is dropped: the page learns of the close anyway.
    pub fn send(&self, message: &ToRunner) {
        if self.socket.ready_state() == WebSocket::OPEN {
            let text = serde_json::to_string(message).unwrap_throw();
            self.socket.send_with_str(&text).unwrap_throw();
        }
    }

    /// Returns what the page should hear of it.
    pub fn receive(&mut self, text: &str) -> Option<JsValue> {
        // An answer can be large and only the page needs it, so it is not parsed here first, which
        // would hold up the search.
        if text.starts_with(r#"{"type":"answer""#) {
            return js_sys::JSON::parse(text).ok();
        }
        let message = match serde_json::from_str(text) {
            Ok(message) => message,
            Err(error) => {
                let message =
                    format!("the runner's message is unreadable ({error}); reload the page");
                return Some(to_js(
                    &json!({ "type": "error", "id": null, "message": message }),
                ));
            }
        };
        match message {
            ToPage::Joined { header, changes } => {
                let news = to_js(&json!({ "type": "joined", "header": header }));
                self.timeline = Some(Timeline::new(header, changes));
                self.driver = None;
                return Some(news);
            }
            ToPage::Events { events, more } => {
                let timeline = self.timeline.as_mut()?;
                events.iter().for_each(|event| timeline.apply(event));
                return (!more).then(|| to_js(&json!({ "type": "events" })));
            }
            ToPage::Drive {
                lease,
                settings,
                jobs,
                progress,
            } => {
                let changes = self.timeline.as_ref()?.changes().clone();
                self.driver = Some(TabDriver::new(lease, changes, &settings, *progress));
                self.step(jobs);
            }
            ToPage::Ran {
                lease,
                id,
                ending,
                jobs,
            } => {
                let driver = self.driver.as_mut().filter(|driver| driver.holds(lease))?;
                driver.tell(id, ending);
                self.step(jobs);
            }
            ToPage::Released { lease } => {
                self.driver.take_if(|driver| driver.holds(lease));
            }
            _ => return js_sys::JSON::parse(text).ok(),
        }
        None
    }

    fn step(&mut self, jobs: u32) {
        if let Some(step) = self.driver.as_mut().map(|driver| driver.step(jobs)) {
            self.send(&step);
        }
        self.driver.take_if(|driver| driver.is_over());
    }
}
