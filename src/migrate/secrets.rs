//! Keeps what is secret on a cluster out of the config that is written from it.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::diagnostic::{Diagnostics, Id, Place, listed};
use crate::k8s::names;
use crate::yaml::{Node, map};

/// How the names of variables end that hold a secret, as opposed to the name of one.
const SECRET_ENDINGS: [&str; 9] =
    ["ACCESS_KEY", "APIKEY", "API_KEY", "CLIENT_SECRET", "PASSPHRASE", "PASSWD", "PASSWORD", "SECRET_KEY", "TOKEN"];

/// Whether the address of one of these proxies holds a login. It needs no scheme.
pub fn has_login(proxy: &Node) -> bool {
    proxy.any_text(&|address| address.contains('@'))
}

fn is_key(text: &str) -> bool {
    let decoded = BASE64_STANDARD.decode(text).unwrap_or_default();
    [text, &String::from_utf8_lossy(&decoded)].iter().any(|text| text.contains("PRIVATE KEY-----"))
}

fn is_address_with_password(text: &str) -> bool {
    reqwest::Url::parse(text).is_ok_and(|address| address.password().is_some())
}

fn is_secret(variable: &Node) -> bool {
    let (name, value) = (variable["name"].str().to_uppercase(), variable["value"].str());
    // `$(OTHER)` takes in another variable, which Kubernetes does only for a plain value.
    let is_harmless = matches!(value, "" | "true" | "false") || value.contains("$(");
    !is_harmless
        && (SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
            || (name.ends_with("_PROXY") && has_login(&variable["value"]))
            || is_address_with_password(value))
}

/// Makes a Subscription read its secret variables from a Secret, which a move then waits for.
pub fn take_out(subscription: &mut Node, found: &mut Diagnostics) {
    let namespace = subscription["metadata"]["namespace"].str().to_owned();
    let secret = format!("{}-env", names::slug(subscription["metadata"]["name"].str()));
    let mut taken = Vec::new();
    let variables = subscription.path_mut(&["spec", "config", "env"]).into_iter().flat_map(Node::children_mut);
    for variable in variables.filter(|variable| is_secret(variable)) {
        let name = variable["name"].str().to_owned();
        let source = map! { "secretKeyRef" => map! { "name" => &secret, "key" => &name } };
        *variable = map! { "name" => &name, "valueFrom" => source };
        taken.push(name);
    }
    if !taken.is_empty() {
        let message = format!(
            "the config leaves out the value of {}, and reads it from the Secret {namespace}/{secret}",
            listed(&taken)
        );
        let literals: Vec<String> = taken.iter().map(|name| format!("--from-literal={name}=VALUE")).collect();
        let help = format!(
            "create it before the move: `kubectl -n {namespace} create secret generic {secret} {}`",
            literals.join(" ")
        );
        found.add(Id::MigrationNote, Place::default(), message, help);
    }
}

/// Refuses a secret that is not ours to move, as in the Subscription of a neighbour that stays with OLM.
pub fn refuse_rest(document: &Node, found: &mut Diagnostics) {
    let variables = document.path(&["spec", "config", "env"]).items();
    let what = match variables.iter().find(|variable| is_secret(variable)) {
        Some(variable) => format!("the value of {}", variable["name"].str()),
        None if document.any_text(&is_key) => "a private key".into(),
        None if document.any_text(&is_address_with_password) => "an address with a login".into(),
        None => return,
    };
    let message = format!(
        "{} {} holds {what}, which would be committed",
        document["kind"].str(),
        document["metadata"]["name"].str()
    );
    let help = "move it to a Secret on the cluster first, and refer to that with `valueFrom`";
    found.add(Id::MigrationBlocked, Place::default(), message, help);
}
