//! The serving certificates that OLM has issued.

use base64::prelude::{BASE64_STANDARD, Engine};
use pem::{EncodeConfig, LineEnding, Pem};

use super::running::Running;
use crate::k8s::Object;
use crate::k8s::admission::client_configs;
use crate::k8s::certificate::{Expiry, decode};
use crate::yaml::Node;

/// The `caBundle` of each webhook, conversion or APIService of this object that calls the Service.
pub fn bundles_for<'a>(client: &'a Object, namespace: &str, service: &str) -> Vec<&'a Node> {
    let calls_it = |config: &&Node| {
        config["service"]["namespace"].str() == namespace && config["service"]["name"].str() == service
    };
    client_configs(client).into_iter().filter(calls_it).map(|config| &config["caBundle"]).collect()
}

/// The CAs that the API server trusts for this Service now.
pub fn authorities(running: &Running, service: &str) -> Vec<Pem> {
    let callers = running.live.under(|index| &index.callers, running.namespace(), service);
    let trusted = callers.flat_map(|client| bundles_for(client, running.namespace(), service));
    // The key is misnamed: it holds the CA's certificate.
    let of_secret =
        running.live.find(&running.certificate_secret(service)).map(|secret| &secret.body["data"]["olmCAKey"]);
    distinct(trusted.chain(of_secret).flat_map(|bundle| decode(bundle.str())))
}

fn distinct(certificates: impl Iterator<Item = Pem>) -> Vec<Pem> {
    let mut distinct = Vec::new();
    for certificate in certificates {
        if !distinct.contains(&certificate) {
            distinct.push(certificate);
        }
    }
    distinct
}

fn all_authorities(running: &Running) -> Vec<Pem> {
    distinct(running.services().iter().flat_map(|service| authorities(running, service)))
}

/// As a config's `caBundle`.
pub fn bundle(running: &Running) -> String {
    let text = pem::encode_many_config(&all_authorities(running), EncodeConfig::new().set_line_ending(LineEnding::LF));
    BASE64_STANDARD.encode(text)
}

/// When the first of its certificates expires.
pub fn expiry(running: &Running) -> Option<String> {
    let secrets = running.certificate_secrets();
    let served = secrets.iter().filter_map(|secret| running.live.find(secret));
    let all = served.flat_map(|secret| decode(secret.body["data"]["tls.crt"].str())).chain(all_authorities(running));
    all.filter_map(|certificate| Expiry::of(&certificate)).min().map(|end| end.to_string())
}
