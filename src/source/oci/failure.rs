//! What a failed request means, and whether it is worth another try.

use std::error::Error;
use std::io;
use std::time::{Duration, SystemTime};

use reqwest::blocking::Response;
use reqwest::header::RETRY_AFTER;
use rustls::CertificateError;

use crate::diagnostic::{Diagnostic, Id, Place};

pub type Attempt<T> = Result<T, Failure>;

/// It never quotes the server, whose answer could hold our credentials or a signed URL.
#[derive(Clone)]
pub struct Failure {
    pub diagnostic: Box<Diagnostic>,
    pub nature: Nature,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Nature {
    /// The answer will be the same next time.
    Lasting,
    /// Something went wrong with this one request.
    Passing,
    /// A gateway has no answer, for one repository or for all. It may have said for how long.
    Unavailable(Option<Duration>),
    /// The server as a whole is not answering. It may have said for how long.
    Outage(Option<Duration>),
    /// The answer was not HTTP, so the server may speak TLS.
    NotHttp,
    /// The answer was not TLS.
    NotTls,
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic: Box::new(diagnostic), nature: Nature::Lasting }
    }
}

impl Failure {
    pub fn new(nature: Nature, why: impl Into<String>, help: &str) -> Self {
        Self { diagnostic: Box::new(Id::Registry.at(Place::default(), why, help)), nature }
    }

    pub fn wrong_digest() -> Self {
        let help = "check the registry, and any proxy or mirror on the way";
        let diagnostic = Id::DigestMismatch.at(Place::default(), "what it sent does not match its digest", help);
        Self { nature: Nature::Passing, ..diagnostic.into() }
    }

    /// `who` answered with a status that is no success, and that is not about credentials.
    pub fn of_status(who: &str, response: &Response) -> Self {
        let status = response.status().as_u16();
        let wait = retry_after(response);
        let answered = format!("{who} answered with the status {status}");
        match status {
            404 => Self::new(Nature::Lasting, format!("{who} was not found (404)"), "check the repository and the tag"),
            407 => Self::new(Nature::Lasting, "the proxy wants a login (407)", "put it in HTTP_PROXY and HTTPS_PROXY"),
            429 => Self::new(
                Nature::Outage(wait),
                format!("{who} gets too many requests (429)"),
                "try later, log in for a higher limit, or use a mirror",
            ),
            502..=504 => Self::new(Nature::Unavailable(wait), answered, "try later"),
            408 | 500.. => Self::new(Nature::Passing, answered, "try later"),
            _ => Self::new(Nature::Lasting, answered, "check the image's name"),
        }
    }

    pub fn of_request(error: &reqwest::Error, host: &str) -> Self {
        if let Some(tls) = causes(error).find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
            return Self::of_tls(tls, host);
        }
        // The outer layers of the error quote its URL.
        let root = causes(error).skip(1).last().map_or("the request failed".into(), ToString::to_string);
        let cause = if error.is_timeout() { "it timed out".into() } else { root };
        let nature = if error.is_connect() || error.is_timeout() { Nature::Outage(None) } else { Nature::NotHttp };
        Self::new(
            nature,
            format!("cannot connect to {host}: {cause}"),
            "check the network, the proxy settings and the host's name",
        )
    }

    fn of_tls(error: &rustls::Error, host: &str) -> Self {
        let trust = "add its CA, or that very certificate, as `caFile` under `spec.registries`";
        let (why, help) = match error {
            rustls::Error::InvalidCertificate(fault) => match fault {
                CertificateError::Expired | CertificateError::ExpiredContext { .. } => {
                    ("its certificate has expired".into(), "have it renewed, or check this machine's clock")
                }
                CertificateError::NotValidYet | CertificateError::NotValidYetContext { .. } => {
                    ("its certificate is not valid yet".into(), "check this machine's clock")
                }
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => (
                    "its certificate is for another name".into(),
                    "use a name that is in its subjectAltName, or have it issued again with this one",
                ),
                CertificateError::UnknownIssuer => {
                    ("its certificate is from a CA that is not trusted here".into(), trust)
                }
                _ => ("its certificate is self-signed or unsound, and is not trusted here".into(), trust),
            },
            rustls::Error::InvalidMessage(_) => (
                "it does not speak TLS".into(),
                "if it is meant to use plain HTTP, set `plainHttp: true` under `spec.registries`",
            ),
            rustls::Error::AlertReceived(alert) => (
                format!("it ended the TLS handshake ({alert:?})"),
                "if it wants a client certificate, put that in its folder under certs.d",
            ),
            other => (format!("TLS failed: {other}"), "check the registry's TLS settings"),
        };
        let nature = if matches!(error, rustls::Error::InvalidMessage(_)) { Nature::NotTls } else { Nature::Lasting };
        Self::new(nature, format!("cannot connect to {host}: {why}"), help)
    }
}

/// An `io::Error` does not give what it wraps as its source.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |cause| match cause.downcast_ref::<io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as &dyn Error),
        None => (*cause).source(),
    })
}

fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until_date = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse().ok().map(Duration::from_secs).or_else(until_date)
}
