//! One repository of one registry: how to connect to it, and what its failures mean.

use std::error::Error;
use std::io::Write;
use std::net::IpAddr;
use std::time::Duration;

use futures_util::StreamExt;
use oci_client::client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError as OciError, OciErrorCode};
use oci_client::{Client, Reference, manifest};

use super::credentials::{self, Credentials};
use crate::config::Pulls;
use crate::diagnostic::{Diagnostic, Id, Place, Result};
use crate::source::disk;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const READ_TIMEOUT: Duration = Duration::from_secs(30);
const MANIFEST_TYPES: [&str; 4] = [
    manifest::OCI_IMAGE_INDEX_MEDIA_TYPE,
    manifest::OCI_IMAGE_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_LIST_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_MEDIA_TYPE,
];

/// A failed request. It never quotes the server, whose answer could hold our credentials or a signed URL.
pub struct Failure {
    pub diagnostic: Diagnostic,
    pub worth_retrying: bool,
    /// Whether the server might answer over the other of HTTP and HTTPS.
    pub wrong_protocol: bool,
}

impl Failure {
    pub fn new(id: Id, why: impl Into<String>, help: &str, worth_retrying: bool) -> Self {
        Self { diagnostic: id.at(Place::default(), why, help), worth_retrying, wrong_protocol: false }
    }

    pub fn wrong_digest() -> Self {
        Self::new(
            Id::DigestMismatch,
            "what it sent does not match its digest",
            "check the registry, and any proxy or mirror on the way",
            true,
        )
    }
}

pub struct Endpoint {
    client: Client,
    credentials: Credentials,
}

pub fn is_loopback(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    name == "localhost" || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

impl Endpoint {
    pub fn new(reference: &Reference, plain_http: bool, pulls: &Pulls) -> Result<Self> {
        #[allow(deprecated, reason = "for lacking post-quantum key exchange; the alternative is a far heavier C build")]
        let provider = rustls::crypto::ring::default_provider();
        _ = provider.install_default();
        let certificate =
            |path: &std::path::PathBuf| Ok(Certificate { encoding: CertificateEncoding::Pem, data: disk::read(path)? });
        let timeout = std::env::var("OLMRENDER_TIMEOUT")
            .ok()
            .and_then(|text| Duration::try_from_secs_f64(text.parse().ok()?).ok());
        // Proxies come from the environment. Naming one with every host exempt is how this client is told to use none.
        let direct = is_loopback(reference.registry());
        let config = ClientConfig {
            protocol: if plain_http { ClientProtocol::Http } else { ClientProtocol::Https },
            extra_root_certificates: pulls.ca_files.iter().map(certificate).collect::<Result<_>>()?,
            connect_timeout: Some(CONNECT_TIMEOUT),
            read_timeout: Some(timeout.unwrap_or(READ_TIMEOUT)),
            user_agent: concat!("olmrender/", env!("CARGO_PKG_VERSION")),
            http_proxy: direct.then(|| "http://127.0.0.1".into()),
            no_proxy: direct.then(|| "*,127.0.0.0/8,::1".into()),
            ..ClientConfig::default()
        };
        let client = Client::try_from(config).map_err(|error| {
            Id::Registry.at(
                Place::default(),
                format!("cannot set up TLS: {}", root_cause(&error)),
                "check the CA files, and that the system has CA certificates",
            )
        })?;
        Ok(Self { client, credentials: credentials::find(reference.registry(), reference.repository()) })
    }

    pub async fn manifest(&self, reference: &Reference) -> std::result::Result<Vec<u8>, Failure> {
        let answer = self.client.pull_manifest_raw(reference, &self.credentials.auth, &MANIFEST_TYPES).await;
        answer.map(|(bytes, _)| bytes.to_vec()).map_err(|error| self.explain(&error))
    }

    /// Writes at most `size` bytes. The caller checks the digest.
    pub async fn blob(
        &self,
        reference: &Reference,
        digest: &str,
        size: u64,
        mut out: impl Write,
    ) -> std::result::Result<(), Failure> {
        self.client.store_auth_if_needed(reference.resolve_registry(), &self.credentials.auth).await;
        let mut stream = self.client.pull_blob_stream(reference, digest).await.map_err(|error| self.explain(&error))?;
        let mut received = 0;
        while let Some(chunk) = stream.next().await {
            let chunk = chunk.map_err(|_| {
                if received >= size {
                    return Failure::wrong_digest();
                }
                Failure::new(
                    Id::Registry,
                    format!("the download was cut short after {received} of {size} bytes"),
                    "try again",
                    true,
                )
            })?;
            received += chunk.len() as u64;
            if received > size {
                return Err(Failure::wrong_digest());
            }
            out.write_all(&chunk).map_err(|error| {
                Failure::new(Id::Io, format!("cannot write to the cache: {error}"), "free some space", false)
            })?;
        }
        Ok(())
    }

    fn explain(&self, error: &OciError) -> Failure {
        let status = match error {
            OciError::UnauthorizedError { .. } | OciError::AuthenticationFailure(_) => 401,
            OciError::ServerError { code, .. } => *code,
            OciError::RegistryError { envelope, .. } => match envelope.errors.first().map(|error| &error.code) {
                Some(OciErrorCode::Toomanyrequests) => 429,
                Some(OciErrorCode::Unauthorized | OciErrorCode::Denied) => 403,
                Some(
                    OciErrorCode::ManifestUnknown
                    | OciErrorCode::NameUnknown
                    | OciErrorCode::BlobUnknown
                    | OciErrorCode::NotFound,
                ) => 404,
                // The client keeps the body of these answers and drops the status, and a rate limit need not say so.
                _ => {
                    return Failure::new(
                        Id::Registry,
                        "it refused the request, or limits the rate",
                        "check the image's name, or try later",
                        true,
                    );
                }
            },
            OciError::DigestError(_) => return Failure::wrong_digest(),
            OciError::RequestError(request) => {
                let cause = if request.is_timeout() { "it timed out".into() } else { root_cause(request) };
                let untrusted = cause.contains("certificate");
                let help = if untrusted {
                    "add its CA as `caFile` under `spec.registries`"
                } else {
                    "check the network, the proxy settings and the host's name"
                };
                let wrong_protocol = !request.is_connect() && !request.is_timeout();
                return Failure {
                    wrong_protocol,
                    ..Failure::new(Id::Registry, format!("cannot connect: {cause}"), help, !untrusted)
                };
            }
            _ => {
                return Failure::new(
                    Id::Registry,
                    "its answer is not that of an OCI registry",
                    "check the image's name",
                    false,
                );
            }
        };
        let (why, help) = match status {
            401 | 403 => (
                format!("access is denied ({status} unauthorized), and {}", self.credentials.story),
                "log in with `docker login` or `podman login`",
            ),
            404 => ("it was not found (404)".into(), "check the repository and the tag"),
            429 => ("too many requests (429)".into(), "try later, log in for a higher limit, or use a mirror"),
            _ => (format!("it answered with the status {status}"), "try later"),
        };
        Failure {
            wrong_protocol: status == 400,
            ..Failure::new(Id::Registry, why, help, matches!(status, 408 | 429 | 500..))
        }
    }
}

/// The outer layers of a request's error quote its URL.
fn root_cause(error: &dyn Error) -> String {
    std::iter::successors(error.source(), |cause| (*cause).source())
        .last()
        .map_or("the request failed".into(), ToString::to_string)
}
