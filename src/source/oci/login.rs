//! Answers a registry's challenge with the value of an `Authorization` header.

use std::collections::BTreeSet;
use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::blocking::Response;
use reqwest::header::WWW_AUTHENTICATE;
use reqwest::{Method, Url};
use serde::Deserialize;

use super::credentials::{Credentials, Secret};
use super::failure::{Attempt, Failure, Nature};
use super::transport::{Transport, host_of};

/// The user name under which a registry with no refresh grant takes an identity token as the password.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";
const MAX_ANSWER_BYTES: u64 = 1 << 20;

pub enum Challenge {
    Basic,
    Bearer { realm: Url, service: Option<String>, scopes: Vec<String> },
}

impl Challenge {
    pub fn of(response: &Response) -> Option<Self> {
        let headers = response.headers().get_all(WWW_AUTHENTICATE).into_iter().filter_map(|value| value.to_str().ok());
        let all: Vec<_> =
            headers.flat_map(|text| http_auth::ChallengeParser::new(text).map_while(Result::ok)).collect();
        let named = |scheme: &str| all.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case(scheme));
        let Some(bearer) = named("Bearer") else { return named("Basic").map(|_| Self::Basic) };
        let parameter = |name: &str| {
            bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_unescaped())
        };
        let realm = response.url().join(&parameter("realm")?).ok()?;
        let scopes = parameter("scope").unwrap_or_default().split_whitespace().map(String::from).collect();
        Some(Self::Bearer { realm, service: parameter("service"), scopes })
    }

    pub fn scopes(&self) -> &[String] {
        match self {
            Self::Basic => &[],
            Self::Bearer { scopes, .. } => scopes,
        }
    }
}

pub struct Login<'a> {
    pub transport: &'a Transport,
    pub credentials: Credentials,
    /// Where the challenge came from.
    pub registry: &'a Url,
    /// What a token is asked for.
    pub scopes: &'a BTreeSet<String>,
}

pub fn denied(status: u16, story: &str) -> Failure {
    let (word, help) = match status {
        403 => ("forbidden", "check that this login may pull the image, and that no policy of the registry blocks it"),
        _ => ("unauthorized", "check the image's name, and log in with `docker login` or `podman login`"),
    };
    Failure::new(Nature::Lasting, format!("access is denied ({status} {word}), and {story}"), help)
}

impl Login<'_> {
    pub fn answer(&mut self, challenge: &Challenge) -> Attempt<String> {
        match (challenge, &self.credentials.secret) {
            (_, Some(Secret::RegistryToken(token))) => Ok(format!("Bearer {token}")),
            (Challenge::Basic, _) => self.basic().ok_or_else(|| denied(401, &self.credentials.story)),
            (Challenge::Bearer { realm, service, .. }, _) => {
                self.transport.check_onward(self.registry, realm)?;
                self.withhold_unless_safe(realm);
                Ok(format!("Bearer {}", self.token(realm, service.as_deref())?))
            }
        }
    }

    /// Goes on without the login if anyone on the way to `url` could read it. A public image needs none.
    pub fn withhold_unless_safe(&mut self, url: &Url) {
        if !self.transport.is_safe(url) && self.credentials.secret.take().is_some() {
            self.credentials.story = format!(
                "the login was not sent, since {} has no TLS, and no `plainHttp: true` under `spec.registries`",
                host_of(url)
            );
        }
    }

    fn basic(&self) -> Option<String> {
        let login = match self.credentials.secret.as_ref()? {
            Secret::Password { user, password } => format!("{user}:{password}"),
            Secret::IdentityToken(token) | Secret::RegistryToken(token) => format!("{TOKEN_USER}:{token}"),
        };
        Some(format!("Basic {}", BASE64_STANDARD.encode(login)))
    }

    fn token(&self, realm: &Url, service: Option<&str>) -> Attempt<String> {
        let service = service.map(|service| ("service", service));
        let scopes = || self.scopes.iter().map(String::as_str);
        if let Some(Secret::IdentityToken(token)) = &self.credentials.secret {
            let scope = scopes().collect::<Vec<_>>().join(" ");
            let grant = [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "olmrender")];
            let form: Vec<_> = [("scope", scope.as_str())].into_iter().chain(service).chain(grant).collect();
            let response = self.transport.send(Method::POST, realm, |request| request.form(&form))?;
            if !matches!(response.status().as_u16(), 404 | 405) {
                return self.read_token(response);
            }
        }
        let mut url = realm.clone();
        url.query_pairs_mut().extend_pairs(scopes().map(|scope| ("scope", scope)).chain(service));
        let login = |at: &Url| self.basic().filter(|_| at.origin() == realm.origin());
        self.read_token(self.transport.get(&url, "application/json", login)?)
    }

    fn read_token(&self, response: Response) -> Attempt<String> {
        #[derive(Deserialize)]
        struct Answer {
            token: Option<String>,
            access_token: Option<String>,
        }
        match response.status().as_u16() {
            200..300 => {}
            // OAuth answers a refresh token that is no longer good with 400.
            status @ (400 | 401 | 403) => return Err(denied(status, &self.credentials.story)),
            _ => return Err(Failure::of_status("its token service", &response)),
        }
        let answer: Option<Answer> = serde_json::from_reader(response.take(MAX_ANSWER_BYTES)).ok();
        let tokens = answer.into_iter().flat_map(|answer| [answer.token, answer.access_token]);
        let no_token =
            || Failure::new(Nature::Passing, "its token service gave no token", "check for a proxy on the way");
        tokens.flatten().find(|token| !token.is_empty()).ok_or_else(no_token)
    }
}
