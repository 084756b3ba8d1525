//! Whom we trust over TLS: the system's CAs, each `caFile`, and what Podman and Docker keep under `certs.d`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use rustls_platform_verifier::Verifier;
use x509_cert::der::Decode;

use super::machine::{system_folder, user_folder};
use crate::diagnostic::{Diagnostic, Id, Place, Result};
use crate::source::disk;
use crate::yaml;

fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "for lacking post-quantum key exchange; the alternative is a far heavier C build")]
    Arc::new(rustls::crypto::ring::default_provider())
}

fn cannot_set_up(error: impl std::fmt::Display) -> Diagnostic {
    let help = "check $SSL_CERT_FILE if it is set, install the system's CA certificates, or name the registry's CA as `caFile`";
    Id::Registry.at(Place::default(), format!("cannot set up TLS: {error}"), help)
}

/// For plain HTTP, which must work on a machine that has no CA certificates.
pub fn trusting_nobody() -> Result<ClientConfig> {
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    Ok(builder.map_err(cannot_set_up)?.with_root_certificates(RootCertStore::empty()).with_no_client_auth())
}

/// `host` is as in an image's name, with its port if it has one.
pub fn for_host(host: &str, ca_files: &[PathBuf], is_insecure: bool) -> Result<ClientConfig> {
    let own = files_of(host);
    let with_extension =
        |wanted: &'static str| own.iter().filter(move |file| file.extension().is_some_and(|end| end == wanted));
    let mut named = Vec::new();
    for file in ca_files.iter().chain(with_extension("crt")) {
        named.extend(certificates(file)?);
    }
    let usual = Verifier::new_with_extra_roots(named.clone(), provider()).map_err(cannot_set_up)?;
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let builder = builder.map_err(cannot_set_up)?.dangerous().with_custom_certificate_verifier(Arc::new(Trust {
        usual,
        named,
        is_insecure,
    }));
    let Some(client) = with_extension("cert").next() else { return Ok(builder.with_no_client_auth()) };
    let key_file = client.with_extension("key");
    let key = PrivateKeyDer::from_pem_slice(&disk::read(&key_file)?).map_err(|_| not_pem(&key_file, "private key"))?;
    builder.with_client_auth_cert(certificates(client)?, key).map_err(cannot_set_up)
}

fn files_of(host: &str) -> Vec<PathBuf> {
    let folders = user_folder().into_iter().chain(["containers", "docker"].map(|tool| system_folder().join(tool)));
    let entries = folders.filter_map(|folder| folder.join("certs.d").join(host).read_dir().ok()).flatten().flatten();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    files.sort();
    files
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let bytes = disk::read(file)?;
    let text = yaml::decode(&bytes, &Place::file(file.display())).map_err(|_| not_pem(file, "certificate"))?;
    let all: std::result::Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    all.ok().filter(|all| !all.is_empty()).ok_or_else(|| not_pem(file, "certificate"))
}

fn not_pem(file: &Path, what: &str) -> Diagnostic {
    let message = format!("{} holds no {what} in PEM form", file.display());
    Id::Registry.at(
        Place::file(file.display()),
        message,
        "check the file; `openssl` can convert one that is in DER form",
    )
}

/// The usual checks refuse a server certificate that is marked as a CA, which is what `openssl req -x509` makes.
#[derive(Debug)]
struct Trust {
    usual: Verifier,
    /// A server that shows one of these very certificates needs no issuer. Its name and dates still count.
    named: Vec<CertificateDer<'static>>,
    /// Any certificate will do.
    is_insecure: bool,
}

type Verdict<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        if self.is_insecure {
            return Ok(ServerCertVerified::assertion());
        }
        if !self.named.iter().any(|named| named == shown) {
            return self.usual.verify_server_cert(shown, intermediates, name, ocsp, now);
        }
        rustls::client::verify_server_name(&ParsedCertificate::try_from(shown)?, name)?;
        let parsed = x509_cert::Certificate::from_der(shown).map_err(|_| CertificateError::BadEncoding)?;
        let validity = parsed.tbs_certificate().validity();
        if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
            return Err(CertificateError::NotValidYet.into());
        }
        if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
            return Err(CertificateError::Expired.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        self.usual.verify_tls12_signature(message, shown, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        self.usual.verify_tls13_signature(message, shown, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
