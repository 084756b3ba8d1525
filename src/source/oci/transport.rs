//! Single HTTP requests, with the proxy, the trust and the protocol that each host gets.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::{ACCEPT, AUTHORIZATION, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Method, Url};

use super::failure::{Attempt, Failure, Nature};
use super::tls;
use crate::diagnostic::{Id, Place, Result};
use crate::memo::Memo;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const READ_TIMEOUT: Duration = Duration::from_secs(30);
const MOST_REDIRECTS: usize = 10;

/// How a registry is reached.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Security {
    Tls,
    PlainHttp,
    /// A registry on this machine may speak either protocol.
    Loopback,
    /// TLS with any certificate, or else plain HTTP.
    Insecure,
}

pub struct Transport {
    plain_http: Vec<String>,
    ca_files: Vec<PathBuf>,
    /// Whether this serves the registries that `registries.conf` marks as `insecure`.
    is_insecure: bool,
    /// By scheme and host.
    clients: Memo<(String, String), Result<Client>>,
}

fn is_loopback(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    name == "localhost" || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// As an image's name spells it.
pub fn host_of(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or_else(|| host.into(), |port| format!("{host}:{port}"))
}

/// The scheme, the host and the port, to which a token is bound.
pub fn origin_of(url: &Url) -> String {
    url.origin().ascii_serialization()
}

impl Transport {
    pub fn new(plain_http: Vec<String>, ca_files: Vec<PathBuf>, is_insecure: bool) -> Self {
        Self { plain_http, ca_files, is_insecure, clients: Memo::default() }
    }

    pub fn security(&self, host: &str) -> Security {
        if is_loopback(host) {
            Security::Loopback
        } else if self.plain_http.iter().any(|named| named == host) {
            Security::PlainHttp
        } else if self.is_insecure {
            Security::Insecure
        } else {
            Security::Tls
        }
    }

    /// Whether `url` has TLS, is on this machine, or has the user's word that it needs no TLS.
    pub fn is_safe(&self, url: &Url) -> bool {
        match url.scheme() {
            "http" => matches!(self.security(&host_of(url)), Security::Loopback | Security::PlainHttp),
            other => other == "https",
        }
    }

    /// A server that is reached over TLS must not send us on to one that is not.
    pub fn check_onward(&self, from: &Url, to: &Url) -> Attempt<()> {
        if self.is_safe(to) || (from.scheme(), to.scheme()) == ("http", "http") {
            return Ok(());
        }
        let help = "if that is meant, set `plainHttp: true` for that host under `spec.registries`";
        Err(Failure::new(Nature::Lasting, format!("it sends us on to {} without TLS", host_of(to)), help))
    }

    /// One request, with no redirect followed. `finish` adds its headers and body.
    pub fn send(
        &self,
        method: Method,
        url: &Url,
        finish: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Attempt<Response> {
        let host = host_of(url);
        let client = self.clients.get((url.scheme().into(), host.clone()), || self.client(url.scheme(), &host))?;
        finish(client.request(method, url.clone())).send().map_err(|error| Failure::of_request(&error, &host))
    }

    /// Follows redirects. `authorization` is asked for each address on the way.
    pub fn get(&self, url: &Url, accept: &str, authorization: impl Fn(&Url) -> Option<String>) -> Attempt<Response> {
        let mut at = url.clone();
        for _ in 0..MOST_REDIRECTS {
            let response = self.send(Method::GET, &at, |request| {
                let request = request.header(ACCEPT, accept);
                match authorization(&at) {
                    Some(value) => request.header(AUTHORIZATION, value),
                    None => request,
                }
            })?;
            let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            let Some(next) = location.and_then(|location| at.join(location.to_str().ok()?).ok()) else {
                return Ok(response);
            };
            self.check_onward(&at, &next)?;
            at = next;
        }
        Err(Failure::new(
            Nature::Lasting,
            "it redirects in a circle",
            "check the registry, and any proxy in front of it",
        ))
    }

    fn client(&self, scheme: &str, host: &str) -> Result<Client> {
        let stated = std::env::var("OLMRENDER_TIMEOUT").ok();
        let timeout = stated.and_then(|text| Duration::try_from_secs_f64(text.parse().ok()?).ok());
        let tls = if scheme == "https" {
            tls::for_host(host, &self.ca_files, self.is_insecure)?
        } else {
            tls::trusting_nobody()?
        };
        let builder = Client::builder()
            .tls_backend_preconfigured(tls)
            .redirect(Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(timeout.unwrap_or(READ_TIMEOUT))
            .user_agent(concat!("olmrender/", env!("CARGO_PKG_VERSION")));
        let builder = if is_loopback(host) { builder.no_proxy() } else { builder };
        // A root that holds only this binary has no /etc/hosts.
        let loopback =
            [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()].map(|address| SocketAddr::new(address, 0));
        let builder = builder.resolve_to_addrs("localhost", &loopback);
        builder.build().map_err(|error| {
            Id::Registry.at(Place::default(), format!("cannot set up HTTP: {error}"), "check the proxy settings")
        })
    }
}
