//! Where the server listens, and which Host and Origin headers can be its own page's.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;

use hyper::Uri;
use hyper::http::uri::Authority;

const LOCALHOST: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

#[derive(Clone, Debug, Default)]
pub struct Address {
    /// 0 for any free one.
    pub port: u16,
    pub expose: Option<IpAddr>,
    pub public_url: Option<PublicUrl>,
}

/// Where a proxy shows the page.
#[derive(Clone, Debug)]
pub struct PublicUrl {
    is_encrypted: bool,
    /// As browsers send it: in lower case, and without the scheme's own port.
    host: String,
    /// Begins and ends with a slash.
    path: String,
}

impl FromStr for PublicUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str =
            "expected a URL such as https://triage.example/, with no user, query or fragment";
        let uri: Uri = text.parse().map_err(|_| EXPECTED)?;
        let (is_encrypted, own_port) = match uri.scheme_str() {
            Some("https") => (true, ":443"),
            Some("http") => (false, ":80"),
            _ => return Err(EXPECTED),
        };
        let host = uri.authority().ok_or(EXPECTED)?.as_str().to_lowercase();
        if text.contains(['@', '?', '#']) {
            return Err(EXPECTED);
        }
        let host = host.strip_suffix(own_port).unwrap_or(&host).to_owned();
        Ok(Self {
            is_encrypted,
            host,
            path: format!("{}/", uri.path().trim_end_matches('/')),
        })
    }
}

impl PublicUrl {
    fn origin(&self) -> String {
        format!(
            "{}://{}",
            if self.is_encrypted { "https" } else { "http" },
            self.host
        )
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", self.origin(), self.path)
    }
}

/// How a socket reached the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Over loopback, a tunnel or TLS.
    Private,
    /// In plain text across a network, where the owner's token must not be honoured.
    Plain,
}

impl Address {
    pub(super) fn ips(&self) -> Vec<IpAddr> {
        match self.expose {
            // An unspecified address covers loopback too, and loopback cannot be bound beside it.
            Some(ip) if ip.is_unspecified() => vec![ip],
            Some(ip) if ip != LOCALHOST => vec![LOCALHOST, ip],
            _ => vec![LOCALHOST],
        }
    }

    /// What guest links should begin with, where the owner's own address will not do.
    pub(super) fn guest_base(&self) -> Option<String> {
        let exposed = self.expose.filter(|ip| !ip.is_unspecified());
        let public = self.public_url.as_ref().map(|url| url.origin() + &url.path);
        public.or_else(|| Some(format!("http://{}/", SocketAddr::new(exposed?, self.port))))
    }

    pub(super) fn remarks(&self) -> Vec<String> {
        let exposed = self.expose.map(|ip| {
            format!(
                "warning: also listening on {} without encryption. Only guests are admitted there, \
                 and anyone on the way can read their links and the session",
                SocketAddr::new(ip, self.port)
            )
        });
        let plain = self.public_url.as_ref().filter(|url| !url.is_encrypted);
        let plain = plain.map(|url| {
            format!(
                "warning: {} is not encrypted, so only guests are admitted there",
                url.origin()
            )
        });
        exposed.into_iter().chain(plain).collect()
    }

    /// Whether a Host header names this server. Any other name could be an attacker's that resolves to
    /// this machine (DNS rebinding). `local` is the address at which the request arrived.
    pub(super) fn accepts_host(&self, host: &str, local: SocketAddr) -> bool {
        let is_public = self
            .public_url
            .as_ref()
            .is_some_and(|url| url.host.eq_ignore_ascii_case(host));
        let is_exposed = self.expose.is_some() && ip_of(host) == Some(local.ip().to_canonical());
        is_loopback(host) || is_public || is_exposed
    }

    /// `None` unless `origin` is the page's own. The `host` has been accepted.
    pub(super) fn route(&self, origin: &str, host: &str, local: SocketAddr) -> Option<Route> {
        let is_sheltered = match &self.public_url {
            Some(url) if origin.eq_ignore_ascii_case(&url.origin()) => url.is_encrypted,
            _ if !origin.strip_prefix("http://")?.eq_ignore_ascii_case(host) => return None,
            _ if is_loopback(host) => true,
            _ => ip_of(host).map(|_| false)?,
        };
        let arrived_here = local.ip().to_canonical() == LOCALHOST;
        Some(if is_sheltered && arrived_here {
            Route::Private
        } else {
            Route::Plain
        })
    }

    /// The part of a request's path below the page, whether or not a proxy has cut its prefix off.
    pub(super) fn page_path<'a>(&self, path: &'a str) -> &'a str {
        let below = self
            .public_url
            .as_ref()
            .and_then(|url| path.strip_prefix(&url.path));
        below.or(path.strip_prefix('/')).unwrap_or(path)
    }
}

/// The name in a Host header, without its port.
fn name_of(host: &str) -> Option<String> {
    let authority = Authority::from_str(host)
        .ok()
        .filter(|_| !host.contains('@'))?;
    Some(authority.host().to_lowercase())
}

fn ip_of(host: &str) -> Option<IpAddr> {
    name_of(host)?.trim_matches(['[', ']']).parse().ok()
}

/// Whether a host is loopback. The port does not count, since the near end of a tunnel has a port of
/// its own.
fn is_loopback(host: &str) -> bool {
    name_of(host).is_some_and(|name| ["localhost", "127.0.0.1", "[::1]"].contains(&name.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn behind(url: &str) -> Address {
        Address {
            public_url: Some(url.parse().unwrap()),
            ..Address::default()
        }
    }

    fn here() -> SocketAddr {
        SocketAddr::new(LOCALHOST, 8000)
    }

    #[test]
    fn only_the_servers_own_names_are_hosts() {
        let address = behind("https://Triage.example:443/unflip");
        for host in [
            "localhost",
            "LOCALHOST:9",
            "127.0.0.1:8000",
            "[::1]:1",
            "triage.example",
        ] {
            assert!(address.accepts_host(host, here()), "{host}");
        }
        for host in [
            "",
            "localhost.example",
            "127.0.0.1.example",
            "a@localhost",
            "triage.example:1",
            "127.0.0.2",
        ] {
            assert!(!address.accepts_host(host, here()), "{host}");
        }
    }

    #[test]
    fn an_origin_must_be_the_page_itself() {
        let route = |origin, host| behind("https://triage.example/").route(origin, host, here());
        assert_eq!(
            route("http://localhost:9", "localhost:9"),
            Some(Route::Private)
        );
        assert_eq!(
            route("https://triage.example", "127.0.0.1:8000"),
            Some(Route::Private)
        );
        assert_eq!(route("http://localhost:10", "localhost:9"), None);
        assert_eq!(route("http://triage.example", "triage.example"), None);
        assert_eq!(route("null", "localhost:9"), None);
    }

    #[test]
    fn a_proxy_without_tls_is_a_plain_route() {
        let route = behind("http://triage.example").route(
            "http://triage.example",
            "triage.example",
            here(),
        );
        assert_eq!(route, Some(Route::Plain));
    }

    #[test]
    fn a_public_url_is_only_a_place() {
        for text in [
            "triage.example",
            "ftp://a/",
            "https://me@a/",
            "https://a/?q",
            "https://a/#f",
            "/unflip",
        ] {
            assert!(text.parse::<PublicUrl>().is_err(), "{text}");
        }
        assert_eq!(
            behind("https://a.example/b").guest_base().unwrap(),
            "https://a.example/b/"
        );
    }
}
