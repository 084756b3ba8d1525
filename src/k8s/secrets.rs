//! Where an object holds something that must not be published.

use std::sync::LazyLock;

use regex::Regex;

use crate::yaml::{self, Node, map};

/// The keys of a Secret that hold none of its data.
const NO_DATA: [&str; 7] = ["apiVersion", "immutable", "kind", "metadata", "sops", "status", "type"];

/// A value that is filled in at sync time: by Flux, by Argo CD's vault plugin, or by a policy's template.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\$\{\w+\}|<path:[^<>\s]+>|\{\{[^{}]+\}\})\s*$"));
/// A variable that the kubelet or Flux replaces.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\$\{\w+\}|\$\([\w.-]+\))$"));
/// The name of a variable, key or flag that holds a proxy's address.
static PROXY_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)proxy[_.-]?(url|uri|server|address)?$"));
/// Such a name with its value, in an argument or in a line of a file.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([\w.-]+)["']?(?:=| ?: | = )["']?([^\s"']+)"#));

#[expect(clippy::unwrap_used, reason = "each pattern is a constant, and the tests use all of them")]
fn pattern(text: &str) -> Regex {
    Regex::new(text).unwrap()
}

fn visit<'a>(node: &'a Node, each: &mut impl FnMut(&'a Node)) {
    each(node);
    for child in node.items().iter().chain(node.entries().map(|(_, value)| value)) {
        visit(child, each);
    }
}

/// The object itself if it is a Secret, and each Secret that it wraps, as a Template or a policy does.
pub fn within(body: &Node) -> Vec<Node> {
    let mut secrets = Vec::new();
    visit(body, &mut |node| {
        if !node.is_map() {
            return;
        }
        if node["kind"].str() == "Secret" && node["apiVersion"].str() == "v1" {
            secrets.push(node.clone());
        }
        // A policy can hold its objects as text.
        if let Some(text) = node["object-templates-raw"].text() {
            secrets.extend(yaml::read_unplaced(text).iter().flatten().flat_map(within));
        }
    });
    let parameters = parameters_of(&secrets, body);
    secrets.extend(parameters);
    secrets
}

/// The values that a Template fills into these Secrets, as one more Secret.
fn parameters_of(secrets: &[Node], template: &Node) -> Option<Node> {
    let is_filled_in = |parameter: &&Node| {
        let variable = format!("${{{}}}", parameter["name"].str());
        secrets.iter().flat_map(values).any(|(_, value)| value.str() == variable)
    };
    let used = template["parameters"].items().iter().filter(is_filled_in);
    let data = Node::map(used.map(|parameter| (parameter["name"].str(), parameter["value"].clone())));
    (!data.is_empty()).then(|| map! { "data" => data })
}

/// The data of a Secret by its keys, and whatever a slip has put beside it.
fn values(secret: &Node) -> impl Iterator<Item = (&str, &Node)> {
    let is_data = |key: &str, value: &Node| matches!(key, "data" | "stringData") && value.is_map();
    // With no `metadata`, this only refers to a Secret.
    let is_object = secret["metadata"].is_map();
    let strays =
        secret.entries().filter(move |(key, value)| is_object && !is_data(key, value) && !NO_DATA.contains(key));
    secret["data"].entries().chain(secret["stringData"].entries()).chain(strays)
}

/// The keys of a Secret whose values anyone who has the file can read, with those values.
pub fn readable(secret: &Node) -> impl Iterator<Item = (&str, &Node)> {
    let is_encrypted = |value: &str| secret["sops"].is_map() && value.starts_with("ENC[") && value.ends_with(']');
    values(secret)
        .filter(move |(_, value)| !value.is_empty() && !is_encrypted(value.str()) && !PLACEHOLDER.is_match(value.str()))
}

/// Whether a value of this Secret is a `${VAR}`.
pub fn has_variable(secret: &Node) -> bool {
    values(secret).any(|(_, value)| value.str().starts_with("${") && PLACEHOLDER.is_match(value.str()))
}

/// Each text that holds a proxy's address with a login, and the name that the address goes by.
pub fn proxy_logins(body: &Node) -> Vec<(&str, &Node)> {
    let mut logins = Vec::new();
    if !body.any_text(&|text| text.as_bytes().contains(&b'@')) {
        return logins;
    }
    visit(body, &mut |node| {
        let variable = node.get("value").map(|value| (node["name"].str(), value));
        let flags = node.items().windows(2).map(|pair| (pair[0].str(), &pair[1]));
        let named = node.entries().chain(variable).chain(flags);
        logins.extend(named.filter(|(name, value)| is_proxy_login(name, value.str())));
        if node.str().contains('@') {
            let assigned = ASSIGNMENT.captures_iter(node.str()).map(|parts| parts.extract().1);
            logins.extend(assigned.filter(|[name, value]| is_proxy_login(name, value)).map(|[name, _]| (name, node)));
        }
    });
    logins
}

pub fn is_proxy_login(name: &str, address: &str) -> bool {
    let Some((start, host)) = address.rsplit_once('@') else { return false };
    let is_digest = host.starts_with("sha256:") || host.starts_with("sha512:");
    let login = match start.split_once("://") {
        Some((_, login)) => login,
        // With neither a scheme nor a password, this is as likely a mail address.
        None if start.contains(':') => start,
        None => return false,
    };
    let secret = login.split_once(':').map_or(login, |(_, password)| password);
    !is_digest && !secret.is_empty() && !REFERENCE.is_match(secret) && PROXY_NAME.is_match(name)
}
