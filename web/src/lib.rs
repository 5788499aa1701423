//! The search in the browser. It lives in a Worker, speaks to the runner, and never sees the DOM.

mod connection;
mod driver;

use std::cell::RefCell;
use std::rc::Rc;

use connection::SessionSocket;
use js_sys::Function;
use serde::Serialize;
use unflip_core::view::Timeline;
use unflip_core::wire::{CLOSE_DENIED, ToRunner};
use wasm_bindgen::prelude::*;
use web_sys::{CloseEvent, MessageEvent, WebSocket};

/// One socket to the runner, and the session that it has joined. After a close, make another.
#[wasm_bindgen]
pub struct Client {
    socket: WebSocket,
    connection: Rc<RefCell<SessionSocket>>,
    /// The socket calls these for as long as they are held.
    _handlers: [Closure<dyn FnMut(JsValue)>; 3],
}

#[wasm_bindgen]
impl Client {
    /// Connects and sends `hello`. `on_message` gets what the runner says, less what only the
    /// search needs, and with the bulky parts of `joined` and `events` left out. `on_close` learns
    /// whether access was denied, and the runner's reason.
    #[wasm_bindgen(constructor)]
    pub fn new(
        url: &str,
        hello: JsValue,
        on_message: Function,
        on_close: Function,
    ) -> Result<Self, JsValue> {
        let hello: ToRunner = serde_wasm_bindgen::from_value(hello)?;
        let socket = WebSocket::new(url)?;
        let connection = Rc::new(RefCell::new(SessionSocket::new(socket.clone())));

        let greeter = connection.clone();
        let opened = Closure::new(move |_: JsValue| greeter.borrow().send(&hello));
        let receiver = connection.clone();
        let received = Closure::new(move |event: JsValue| {
            let data = event.unchecked_into::<MessageEvent>().data();
            let text = data.as_string().unwrap_or_default();
            // The borrow ends here, since `on_message` may ask for an overview.
            let news = receiver.borrow_mut().receive(&text);
            if let Some(news) = news {
                rethrow(on_message.call1(&JsValue::NULL, &news));
            }
        });
        let closed = Closure::new(move |event: JsValue| {
            let event: CloseEvent = event.unchecked_into();
            let denied = event.code() == CLOSE_DENIED;
            rethrow(on_close.call2(&JsValue::NULL, &denied.into(), &event.reason().into()));
        });
        socket.set_onopen(Some(opened.as_ref().unchecked_ref()));
        socket.set_onmessage(Some(received.as_ref().unchecked_ref()));
        socket.set_onclose(Some(closed.as_ref().unchecked_ref()));
        Ok(Self {
            socket,
            connection,
            _handlers: [opened, received, closed],
        })
    }

    pub fn send(&self, message: JsValue) -> Result<(), JsValue> {
        let message = serde_wasm_bindgen::from_value(message)?;
        self.connection.borrow().send(&message);
        Ok(())
    }

    /// Sends one piece of an upload.
    #[wasm_bindgen(js_name = sendBytes)]
    pub fn send_bytes(&self, bytes: &[u8]) -> Result<(), JsValue> {
        self.socket.send_with_u8_array(bytes)
    }

    /// How many bytes wait to be sent; `None` once the socket has closed.
    pub fn backlog(&self) -> Option<u32> {
        (self.socket.ready_state() == WebSocket::OPEN).then(|| self.socket.buffered_amount())
    }

    pub fn overview(&self) -> JsValue {
        self.view(|timeline| to_js(&timeline.overview()))
    }

    #[wasm_bindgen(js_name = mapAt)]
    pub fn map_at(&self, tries: u32) -> JsValue {
        self.view(|timeline| to_js(&timeline.map_at(tries)))
    }

    pub fn best(&self) -> JsValue {
        self.view(|timeline| to_js(&timeline.state().progress.best))
    }

    pub fn crash(&self, hash: &str) -> JsValue {
        self.view(|timeline| to_js(&timeline.state().crashes.get(hash)))
    }

    /// Null until a session has been joined.
    fn view(&self, view: impl FnOnce(&Timeline) -> JsValue) -> JsValue {
        let connection = self.connection.borrow();
        connection.timeline().map_or(JsValue::NULL, view)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.socket.set_onopen(None);
        self.socket.set_onmessage(None);
        self.socket.set_onclose(None);
        // Closing without a code cannot fail.
        let _ = self.socket.close();
    }
}

/// A text that nobody can guess, by which the runner knows a guest again.
#[wasm_bindgen(js_name = newSecret)]
pub fn new_secret() -> Result<String, JsError> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| JsError::new(&error.to_string()))?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// In the shape that JSON would have, which is what the page's types describe.
fn to_js(value: &impl Serialize) -> JsValue {
    let serializer = serde_wasm_bindgen::Serializer::json_compatible();
    value.serialize(&serializer).unwrap_throw()
}

/// Lets an exception reach the Worker's error handler, which tells the user.
fn rethrow(result: Result<JsValue, JsValue>) {
    if let Err(error) = result {
        wasm_bindgen::throw_val(error);
    }
}
