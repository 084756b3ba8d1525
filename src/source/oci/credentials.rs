//! Finds a registry's credentials where Docker and Podman keep them. No message from here holds any part of one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use serde::Deserialize;

use super::machine::{MACHINE, path_variable};
use crate::diagnostic::Place;
use crate::memo::Memo;
use crate::source::program;
use crate::yaml;

const DOCKER_HUB: &str = "https://index.docker.io/v1/";
const HELPER_LIMIT: Duration = Duration::from_mins(1);

/// `Err` says why a file or helper is of no use.
type Lookup = Result<Option<Secret>, String>;

/// By helper and registry. A helper may be slow, or ask the user.
static HELPERS: LazyLock<Memo<(String, String), Lookup>> = LazyLock::new(Memo::default);

#[derive(Clone)]
pub enum Secret {
    Password {
        user: String,
        password: String,
    },
    /// It is traded for a token by OAuth's refresh grant.
    IdentityToken(String),
    /// It is sent to the registry as it is.
    RegistryToken(String),
}

pub struct Credentials {
    pub secret: Option<Secret>,
    /// What was sent, or why nothing was, for the message when a registry refuses.
    pub story: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AuthFile {
    auths: Option<BTreeMap<String, Entry>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

#[derive(Deserialize)]
struct Entry {
    auth: Option<String>,
    username: Option<String>,
    password: Option<String>,
    identitytoken: Option<String>,
    registrytoken: Option<String>,
}

fn auth_files() -> Vec<PathBuf> {
    let under = |name: &str, file: &str| path_variable(name).map(|folder| folder.join(file));
    let in_home = |file: &str| dirs::home_dir().map(|home| home.join(file));
    let files = [
        path_variable("REGISTRY_AUTH_FILE"),
        under("DOCKER_CONFIG", "config.json").or_else(|| in_home(".docker/config.json")),
        under("XDG_RUNTIME_DIR", "containers/auth.json"),
        under("XDG_CONFIG_HOME", "containers/auth.json").or_else(|| in_home(".config/containers/auth.json")),
    ];
    files.into_iter().flatten().collect()
}

pub fn find(host: &str, repository: &str) -> Credentials {
    let host = scope(host);
    let mut story = "no credentials were found for it".to_owned();
    if let Some(named) = path_variable("REGISTRY_AUTH_FILE").filter(|file| !file.exists()) {
        story = format!("{story}, and REGISTRY_AUTH_FILE names {}, which is not there", named.display());
    }
    let files = auth_files().into_iter().filter(|file| file.exists());
    let in_files = files.map(|file| (file.display().to_string(), in_file(&file, host, repository)));
    let helpers = MACHINE.iter().flat_map(|machine| &machine.helpers);
    for (source, lookup) in in_files.chain(helpers.map(|helper| ("registries.conf".into(), from_helper(helper, host))))
    {
        match lookup {
            Ok(None) => {}
            Ok(secret) => return Credentials { secret, story: format!("it was sent the credentials from {source}") },
            Err(why) => story = format!("no credentials were sent, since {source} {why}"),
        }
    }
    Credentials { secret: None, story }
}

/// Docker's order is the registry's own helper, the general one, and then what the file itself holds.
fn in_file(file: &Path, host: &str, repository: &str) -> Lookup {
    let bytes = std::fs::read(file).map_err(|error| format!("cannot be read: {error}"))?;
    let text = yaml::decode(&bytes, &Place::default()).map_err(|_| "is not text")?;
    let parsed: AuthFile =
        serde_json::from_str(&text).map_err(|error| format!("is not valid at line {}", error.line()))?;
    let own_helper = parsed.cred_helpers.iter().flatten().find(|(key, _)| scope(key) == host).map(|(_, helper)| helper);
    let helper = own_helper.or(parsed.creds_store.as_ref()).filter(|helper| !helper.is_empty());
    let helped = helper.map_or(Ok(None), |helper| from_helper(helper, host));
    if matches!(helped, Ok(Some(_))) {
        return helped;
    }
    // Podman can keep credentials for one folder of a registry; the longest match wins.
    let full = format!("{host}/{repository}");
    for wanted in std::iter::successors(Some(full.as_str()), |key| key.rsplit_once('/').map(|(parent, _)| parent)) {
        let mut entries: Vec<_> = parsed.auths.iter().flatten().filter(|(key, _)| scope(key) == wanted).collect();
        entries.sort_by_key(|(key, _)| *key != wanted);
        if let Some(secret) = entries.into_iter().find_map(|(_, entry)| entry.secret().transpose()) {
            return secret.map(Some);
        }
    }
    helped
}

/// What a key of `auths` stands for. One that is a URL stands for its host.
fn scope(key: &str) -> &str {
    let scope =
        key.split_once("://").map_or(key.trim_end_matches('/'), |(_, rest)| rest.split('/').next().unwrap_or(rest));
    if matches!(scope, "index.docker.io" | "registry-1.docker.io") { "docker.io" } else { scope }
}

impl Entry {
    fn secret(&self) -> Lookup {
        let filled = |field: &Option<String>| field.clone().filter(|text| !text.is_empty());
        if let Some(token) = filled(&self.registrytoken) {
            return Ok(Some(Secret::RegistryToken(token)));
        }
        if let Some(token) = filled(&self.identitytoken) {
            return Ok(Some(Secret::IdentityToken(token)));
        }
        let Some(auth) = filled(&self.auth) else {
            let login = filled(&self.username).zip(filled(&self.password));
            return Ok(login.map(|(user, password)| Secret::Password { user, password }));
        };
        let decoded = BASE64_STANDARD_NO_PAD.decode(auth.trim().trim_end_matches('=')).ok();
        let login = decoded.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default();
        let (user, password) = login.split_once(':').ok_or("has an `auth` that is not base64 of USER:PASSWORD")?;
        // `echo` without -n leaves a line break.
        let password = password.trim_end_matches(['\r', '\n']);
        Ok((!password.is_empty()).then(|| Secret::Password { user: user.into(), password: password.into() }))
    }
}

fn from_helper(helper: &str, host: &str) -> Lookup {
    let address = if host == "docker.io" { DOCKER_HUB } else { host };
    HELPERS.get((helper.into(), host.into()), || ask(helper, address))
}

fn ask(helper: &str, address: &str) -> Lookup {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Answer {
        username: String,
        secret: String,
    }
    let name = format!("docker-credential-{helper}");
    let mut command = Command::new(&name);
    command.arg("get");
    let output = program::run(command, address.as_bytes(), HELPER_LIMIT);
    let output = output.map_err(|error| format!("names the helper {name}, which cannot be run: {error}"))?;
    if String::from_utf8_lossy(&output.stdout).contains("credentials not found") {
        return Ok(None);
    }
    let answer = serde_json::from_slice(&output.stdout).ok().filter(|_| output.status.success());
    Ok(match answer.ok_or_else(|| format!("names the helper {name}, which failed"))? {
        Answer { secret, .. } if secret.is_empty() => None,
        Answer { username, secret } if username == "<token>" => Some(Secret::IdentityToken(secret)),
        Answer { username, secret } => Some(Secret::Password { user: username, password: secret }),
    })
}
