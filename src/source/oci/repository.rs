//! One repository of one registry, over the OCI distribution API.

use std::collections::{BTreeSet, HashMap};
use std::io::{Read, Write};
use std::sync::{Arc, OnceLock};

use oci_spec::distribution::Reference;
use reqwest::blocking::Response;
use reqwest::{Method, Url};

use super::failure::{Attempt, Failure, Nature};
use super::grants::Grants;
use super::login::{Challenge, denied};
use super::transport::{Security, Transport, host_of, origin_of};
use crate::diagnostic::{Id, Place};

const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";
/// What the distribution specification asks registries to accept.
const MAX_MANIFEST_BYTES: u64 = 4 << 20;
/// Each host on the way may ask for a login, and then for a wider scope.
const MOST_LOGINS: usize = 4;

pub struct Repository {
    transport: Arc<Transport>,
    reference: Reference,
    /// Known once the registry has answered.
    scheme: OnceLock<&'static str>,
    grants: Grants,
}

impl Repository {
    pub fn new(reference: Reference, transport: Arc<Transport>) -> Self {
        Self { transport, grants: Grants::new(reference.clone()), reference, scheme: OnceLock::new() }
    }

    pub fn manifest(&self, tag_or_digest: &str) -> Attempt<Vec<u8>> {
        let response = self.get(&format!("manifests/{tag_or_digest}"), MANIFEST_TYPES)?;
        let mut bytes = Vec::new();
        let read = response.take(MAX_MANIFEST_BYTES).read_to_end(&mut bytes);
        read.map_err(|_| Failure::new(Nature::Passing, "the download was cut short", "try again"))?;
        if serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_err() {
            let help = "check the image's name, and for a proxy or a login page on the way";
            return Err(Failure::new(Nature::Passing, "its answer is not an image's manifest", help));
        }
        Ok(bytes)
    }

    /// Writes at most `size` bytes. The caller checks the digest.
    pub fn blob(&self, digest: &str, size: u64, mut out: impl Write) -> Attempt<()> {
        let mut body = self.get(&format!("blobs/{digest}"), "*/*")?.take(size);
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = body.read(&mut buffer) {
            out.write_all(&buffer[..count]).map_err(|error| {
                Id::Io.at(Place::default(), format!("cannot write to the cache: {error}"), "free some space")
            })?;
        }
        match body.limit() {
            0 => Ok(()),
            missing => {
                let why = format!("the download was cut short after {} of {size} bytes", size - missing);
                Err(Failure::new(Nature::Passing, why, "try again"))
            }
        }
    }

    /// Whether the registry answers at its root.
    pub fn is_server_up(&self) -> bool {
        let root = self.scheme.get().and_then(|scheme| self.root(scheme).ok());
        root.is_some_and(|root| !root.status().is_server_error())
    }

    fn url(&self, scheme: &str, path: &str) -> Attempt<Url> {
        Url::parse(&format!("{scheme}://{}/v2/{path}", self.reference.resolve_registry()))
            .map_err(|error| Failure::new(Nature::Lasting, error.to_string(), "check the image's name"))
    }

    fn root(&self, scheme: &str) -> Attempt<Response> {
        self.transport.send(Method::GET, &self.url(scheme, "")?, |request| request)
    }

    fn get(&self, path: &str, accept: &str) -> Attempt<Response> {
        let is_logged_in = self.grants.is_logged_in();
        let (url, mut response) = self.first_answer(path, accept)?;
        // By origin, the scopes for which this very request has logged in.
        let mut answered = HashMap::new();
        for _ in 0..MOST_LOGINS {
            let origin = origin_of(response.url());
            let is_known = is_logged_in || answered.contains_key(&origin);
            let Some(challenge) = self.challenge(&url, &response, is_known) else { break };
            let had: Option<&BTreeSet<String>> = answered.get(&origin);
            if had.is_some_and(|had| challenge.scopes().iter().all(|scope| had.contains(scope))) {
                break;
            }
            let scopes = self.grants.log_in(&self.transport, response.url(), &challenge);
            answered.insert(origin, scopes.map_err(|failure| onward(&url, &response, failure))?);
            response = self.transport.get(&url, accept, |at| self.grants.authorization(at))?;
        }
        match (response.status().as_u16(), self.grants.story(response.url())) {
            (200..300, _) => Ok(response),
            (status @ (401 | 403), Some(story)) => Err(onward(&url, &response, denied(status, &story))),
            (status @ (401 | 403), None) if response.url().origin() != url.origin() => {
                let why = format!("it sends us on to {}, which refuses us ({status})", host_of(response.url()));
                Err(Failure::new(Nature::Lasting, why, "check that the proxy or firewall lets that host through"))
            }
            (status @ (401 | 403), None) => Err(denied(status, "it did not say how to log in")),
            (404, _) if path.starts_with("blobs/") => Err(Failure::new(
                Nature::Lasting,
                "one of its layers was not found (404)",
                "push or copy the image again",
            )),
            _ => Err(Failure::of_status("it", &response)),
        }
    }

    /// Finds out which protocol the registry speaks, if it has a choice.
    fn first_answer(&self, path: &str, accept: &str) -> Attempt<(Url, Response)> {
        let ask = |scheme: &'static str| {
            let url = self.url(scheme, &format!("{}/{path}", self.reference.repository()))?;
            Ok((scheme, self.transport.get(&url, accept, |at| self.grants.authorization(at))?, url))
        };
        let refuses_all = || self.root("http").is_ok_and(|root| root.status() == 400);
        let is_not_tls = |failure: &Failure| failure.nature != Nature::Lasting;
        let answer: Attempt<_> = match (self.scheme.get(), self.transport.security(self.reference.registry())) {
            (Some(scheme), _) => ask(scheme),
            (None, Security::Tls) => ask("https"),
            (None, Security::PlainHttp) => ask("http"),
            (None, Security::Insecure) => {
                ask("https").or_else(|failure| if is_not_tls(&failure) { ask("http") } else { Err(failure) })
            }
            (None, Security::Loopback) => match ask("http") {
                Err(Failure { nature: Nature::NotHttp, .. }) => ask("https"),
                // That is how many servers of TLS answer plain HTTP.
                Ok(plain) if plain.1.status() == 400 && refuses_all() => {
                    ask("https").or_else(|failure| if is_not_tls(&failure) { Ok(plain) } else { Err(failure) })
                }
                answer => answer,
            },
        };
        let (scheme, response, url) = answer?;
        self.scheme.get_or_init(|| scheme);
        Ok((url, response))
    }

    /// Some registries hide a private repository from strangers, and say how to log in only at their root.
    fn challenge(&self, url: &Url, response: &Response, is_logged_in: bool) -> Option<Challenge> {
        let status = response.status().as_u16();
        let at_root = || {
            let may_be_hidden = matches!(status, 403 | 404) && !is_logged_in;
            let is_worth_asking = response.url().origin() == url.origin()
                && (status == 401 || (may_be_hidden && self.grants.has_login(url)));
            Challenge::of(&is_worth_asking.then(|| self.root(url.scheme()).ok())??)
        };
        Challenge::of(response).filter(|_| status == 401).or_else(at_root)
    }
}

/// Says whose `failure` it is, if the answer to `url` came from another host.
fn onward(url: &Url, response: &Response, mut failure: Failure) -> Failure {
    if response.url().origin() != url.origin() {
        failure.diagnostic.message.insert_str(0, &format!("it sends us on to {}, where ", host_of(response.url())));
    }
    failure
}
