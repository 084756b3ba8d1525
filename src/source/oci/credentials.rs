//! Finds a registry's credentials where Docker and Podman keep them. No message from here holds any part of one.

use std::env::var_os;
use std::path::PathBuf;

use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::secrets::RegistryAuth;

/// The user name under which Azure's registries take an identity token as the password.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";

pub struct Credentials {
    pub auth: RegistryAuth,
    /// What was sent, or why nothing was, for the message when a registry refuses.
    pub story: String,
}

fn auth_files() -> Vec<PathBuf> {
    let under = |variable: &str, file: &str| var_os(variable).map(|folder| PathBuf::from(folder).join(file));
    let in_home = |file: &str| dirs::home_dir().map(|home| home.join(file));
    let files = [
        var_os("REGISTRY_AUTH_FILE").map(PathBuf::from),
        under("DOCKER_CONFIG", "config.json").or_else(|| in_home(".docker/config.json")),
        under("XDG_RUNTIME_DIR", "containers/auth.json"),
        under("XDG_CONFIG_HOME", "containers/auth.json").or_else(|| in_home(".config/containers/auth.json")),
    ];
    files.into_iter().flatten().collect()
}

pub fn find(host: &str, repository: &str) -> Credentials {
    let mut story = "no credentials were found for it".to_owned();
    for file in auth_files() {
        let Ok(text) = std::fs::read_to_string(&file) else { continue };
        let text = text.trim_start_matches('\u{FEFF}');
        // Podman can keep credentials for one folder of a registry; the longest match wins.
        let full = format!("{host}/{repository}");
        let scoped = std::iter::successors(Some(full.as_str()), |key| key.rsplit_once('/').map(|(parent, _)| parent));
        let keys = scoped.filter(|key| *key == host || text.contains(&format!("\"{key}\"")));
        for key in keys.chain((host == "docker.io").then_some("https://index.docker.io/v1/")) {
            let (user, password) = match docker_credential::get_credential_from_reader(text.as_bytes(), key) {
                Ok(DockerCredential::UsernamePassword(user, password)) => (user, password),
                Ok(DockerCredential::IdentityToken(token)) => (TOKEN_USER.into(), token),
                Err(CredentialRetrievalError::NoCredentialConfigured) => continue,
                Err(_) => {
                    story = format!("{} or its credential helper gave no usable credentials", file.display());
                    continue;
                }
            };
            return Credentials {
                auth: RegistryAuth::Basic(user, password),
                story: format!("it was sent the credentials from {}", file.display()),
            };
        }
    }
    Credentials { auth: RegistryAuth::Anonymous, story }
}
