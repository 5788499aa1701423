//! The page's files, and the upgrade to a websocket.

use std::borrow::Cow;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

use super::socket::Socket;
use super::state::ServerState;
use super::{greeting, limits};
use crate::assets;

type Response = hyper::Response<Full<Bytes>>;

const EVERY_RESPONSE: [(&str, &str); 6] = [
    // The hash is that of the import map in `index.html`, which has to be inline.
    (
        "content-security-policy",
        "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; \
         script-src-elem 'self' 'sha256-DpZwv+AXrBfvF9+OxycXYa0MZ8Rg4WKOIbXwxhsREZY='; \
         object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-frame-options", "DENY"),
    // Browsers must not reuse a cached file, since another version of unflip may have had this port
    // before.
    ("cache-control", "no-store"),
];

/// Serves one connection, which keeps its `slot` for as long as it is open.
pub async fn serve(stream: TcpStream, server: Arc<ServerState>, slot: OwnedSemaphorePermit) {
    let Ok(local) = stream.local_addr() else {
        return;
    };
    // Nagle's algorithm is off, since it would hold a message back for longer than a run takes.
    drop(stream.set_nodelay(true));
    let slot = Arc::new(slot);
    let service = service_fn(move |request| {
        let mut response = respond(request, &server, local, &slot);
        for (name, value) in EVERY_RESPONSE {
            response
                .headers_mut()
                .insert(name, HeaderValue::from_static(value));
        }
        std::future::ready(Ok::<_, Infallible>(response))
    });
    let connection = hyper::server::conn::http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(limits::GREETING_TIME)
        .max_buf_size(64 << 10)
        .serve_connection(TokioIo::new(stream), service);
    drop(tokio::time::timeout(limits::SEND_TIME, connection.with_upgrades()).await);
}

fn respond(
    request: Request<Incoming>,
    server: &Arc<ServerState>,
    local: SocketAddr,
    slot: &Arc<OwnedSemaphorePermit>,
) -> Response {
    let header = |name| {
        request
            .headers()
            .get(name)
            .and_then(|value| value.to_str().ok())
    };
    let Some(host) = header(header::HOST).filter(|host| server.address.accepts_host(host, local))
    else {
        return refuse(
            StatusCode::FORBIDDEN,
            "This is not one of unflip's names. Behind a proxy, start it with --public-url.",
        );
    };
    if ![Method::GET, Method::HEAD].contains(request.method()) {
        return refuse(StatusCode::METHOD_NOT_ALLOWED, "Only GET is served.");
    }
    match server.address.page_path(request.uri().path()) {
        "" => return file("index.html"),
        "socket" => {}
        path => return file(path),
    }

    let Some(route) =
        header(header::ORIGIN).and_then(|origin| server.address.route(origin, host, local))
    else {
        return refuse(
            StatusCode::FORBIDDEN,
            "The socket is only for unflip's own page, and the Origin is another.",
        );
    };
    let Ok(response) = create_response_with_body(&request, Full::default) else {
        return refuse(
            StatusCode::BAD_REQUEST,
            "This is a websocket. A proxy must pass Upgrade and Connection on.",
        );
    };
    let (server, slot) = (server.clone(), slot.clone());
    tokio::spawn(async move {
        if let Ok(stream) = hyper::upgrade::on(request).await {
            greeting::serve(Socket::new(TokioIo::new(stream)).await, &server, route).await;
        }
        drop(slot);
    });
    response
}

fn file(path: &str) -> Response {
    let content_type = match path.rsplit('.').next() {
        Some("html") => Some("text/html; charset=utf-8"),
        Some("js") => Some("text/javascript; charset=utf-8"),
        Some("css") => Some("text/css; charset=utf-8"),
        Some("svg") => Some("image/svg+xml"),
        Some("wasm") => Some("application/wasm"),
        _ => None,
    };
    match content_type.and_then(|content_type| Some((content_type, assets::get(path)?))) {
        Some((content_type, Cow::Borrowed(bytes))) => reply(StatusCode::OK, content_type, bytes),
        Some((content_type, Cow::Owned(bytes))) => reply(StatusCode::OK, content_type, bytes),
        None => refuse(StatusCode::NOT_FOUND, "There is no such page."),
    }
}

fn refuse(status: StatusCode, reason: &'static str) -> Response {
    reply(status, "text/plain; charset=utf-8", reason)
}

fn reply(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
