//! The tokens of one repository, by the host that asked for them. No host gets another's token or login.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use oci_spec::distribution::Reference;
use reqwest::Url;

use super::credentials::{self, Credentials};
use super::failure::Attempt;
use super::login::{Challenge, Login};
use super::transport::{Transport, host_of, origin_of};

pub struct Grants {
    reference: Reference,
    /// By origin.
    granted: Mutex<HashMap<String, Grant>>,
}

struct Grant {
    authorization: String,
    scopes: BTreeSet<String>,
    /// What was sent for it.
    story: String,
}

/// The repository in an address of the distribution API.
fn repository_in(url: &Url) -> Option<&str> {
    let (before, _) = url.path().strip_prefix("/v2/")?.rsplit_once('/')?;
    before.strip_suffix("/manifests").or_else(|| before.strip_suffix("/blobs"))
}

impl Grants {
    pub fn new(reference: Reference) -> Self {
        Self { reference, granted: Mutex::default() }
    }

    fn granted(&self) -> MutexGuard<'_, HashMap<String, Grant>> {
        self.granted.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_logged_in(&self) -> bool {
        !self.granted().is_empty()
    }

    pub fn authorization(&self, url: &Url) -> Option<String> {
        Some(self.granted().get(&origin_of(url))?.authorization.clone())
    }

    /// `None` if that host has had no login from us.
    pub fn story(&self, url: &Url) -> Option<String> {
        Some(self.granted().get(&origin_of(url))?.story.clone())
    }

    pub fn has_login(&self, url: &Url) -> bool {
        self.credentials(url).secret.is_some()
    }

    /// Whether `url` is at the host in the image's name, which may spell out a port that a URL leaves out.
    fn is_home(&self, url: &Url) -> bool {
        let home = Url::parse(&format!("{}://{}", url.scheme(), self.reference.resolve_registry()));
        home.is_ok_and(|home| home.origin() == url.origin())
    }

    fn credentials(&self, url: &Url) -> Credentials {
        if self.is_home(url) {
            credentials::find(self.reference.registry(), self.reference.repository())
        } else {
            credentials::find(&host_of(url), repository_in(url).unwrap_or_default())
        }
    }

    /// Answers the challenge of `url`. Returns the scopes that were asked for, which are all that its host has ever named.
    pub fn log_in(&self, transport: &Transport, url: &Url, challenge: &Challenge) -> Attempt<BTreeSet<String>> {
        let mut scopes = self.granted().get(&origin_of(url)).map(|grant| grant.scopes.clone()).unwrap_or_default();
        scopes.extend(repository_in(url).map(|name| format!("repository:{name}:pull")));
        scopes.extend(challenge.scopes().iter().cloned());
        let mut login = Login { transport, credentials: self.credentials(url), registry: url, scopes: &scopes };
        // The user has chosen how the image's own registry is reached, but not where it leads.
        if !self.is_home(url) {
            login.withhold_unless_safe(url);
        }
        let authorization = login.answer(challenge)?;
        let grant = Grant { authorization, story: login.credentials.story, scopes: scopes.clone() };
        self.granted().insert(origin_of(url), grant);
        Ok(scopes)
    }
}
