//! Certificates as objects hold them, and when they end.

use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use pem::Pem;
use x509_cert::Certificate;
use x509_cert::der::{DateTime, Decode};

/// Long enough for a change to pass review and reach every cluster of a fleet.
const NOTICE: Duration = Duration::from_hours(90 * 24);

/// The certificates in base64 of PEM. Whatever else is there, such as a key, is left behind.
pub fn decode(encoded: &str) -> Vec<Pem> {
    let text = BASE64_STANDARD.decode(encoded).unwrap_or_default();
    let blocks = pem::parse_many(text).unwrap_or_default();
    blocks.into_iter().filter(|block| block.tag() == "CERTIFICATE").collect()
}

/// The last moment at which a certificate is valid.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Expiry(DateTime);

impl Expiry {
    pub fn of(certificate: &Pem) -> Option<Self> {
        let certificate = Certificate::from_der(certificate.contents()).ok()?;
        Some(Self(certificate.tbs_certificate().validity().not_after.to_date_time()))
    }

    /// From a time as Kubernetes writes it.
    pub fn at(time: &str) -> Option<Self> {
        time.parse().ok().map(Self)
    }

    /// That of the last CA of a `caBundle` to end. While a CA is replaced, a bundle has the old one too.
    pub fn of_bundle(encoded: &str) -> Option<Self> {
        decode(encoded).iter().filter_map(Self::of).max()
    }

    pub fn has_passed(self, now: SystemTime) -> bool {
        SystemTime::UNIX_EPOCH + self.0.unix_duration() < now
    }

    /// Also true once it has passed.
    pub fn is_near(self, now: SystemTime) -> bool {
        self.has_passed(now + NOTICE)
    }

    /// As `2031-04-09`.
    pub fn date(self) -> String {
        format!("{}-{:02}-{:02}", self.0.year(), self.0.month(), self.0.day())
    }
}

impl std::fmt::Display for Expiry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
