//! Secrets that a write would put where they are committed. No message here shows a value.

use std::collections::BTreeMap;

use super::Handout;
use crate::diagnostic::{Diagnostic, Diagnostics, Id, Place, listed};
use crate::k8s::{Object, secrets};
use crate::resolve::Resolved;
use crate::yaml::Node;

const NOT_SECRET: &str = "olmrender.dev/not-secret";

pub fn guard(handout: &Handout, found: &mut Diagnostics) {
    let mut logins: BTreeMap<Login, Vec<&Object>> = BTreeMap::new();
    for (maker, object) in handout.with_makers().filter(|(maker, object)| may_hold_one(*maker, object, handout)) {
        let is_the_users = |value: &Node| !maker.is_some_and(|resolved| is_shipped(value, resolved));
        for secret in secrets::within(&object.body) {
            let readable = secrets::readable(&secret).filter(|(_, value)| is_the_users(value));
            let keys: Vec<&str> = readable.map(|(key, _)| key).collect();
            if !keys.is_empty() {
                let operator = maker.map(|resolved| resolved.operator.name.as_str());
                found.push_about(operator, readable_secret(object, &keys, maker));
            }
        }
        for (name, value) in secrets::proxy_logins(&object.body).into_iter().filter(|(_, value)| is_the_users(value)) {
            logins.entry(Login::new(name, value, object, maker, handout)).or_default().push(object);
        }
    }
    for (login, objects) in logins {
        found.push_about(login.operator, login.refusal(&objects));
    }
}

/// Whether any text of the user's can be in this object, and is not declared to be public.
fn may_hold_one(maker: Option<&Resolved>, object: &Object, handout: &Handout) -> bool {
    let is_edited = |resolved: &Resolved| {
        let settings = &resolved.operator.settings;
        !(settings.configs.is_empty() && settings.patches.is_empty() && handout.config.proxy.variables.is_empty())
    };
    maker.is_none_or(is_edited) && !object.is_crd() && object.annotations()[NOT_SECRET].spelling() != Some("true")
}

/// What a bundle publishes is nobody's secret.
fn is_shipped(value: &Node, resolved: &Resolved) -> bool {
    let bundle = &resolved.bundle;
    let manifests = bundle.objects.iter().filter(|object| !object.is_crd()).map(|object| &object.body);
    let deployments = bundle.csv.deployments.iter().map(|deployment| &deployment.spec);
    manifests.chain(deployments).any(|body| body.any_text(&|text| text == value.str()))
}

fn readable_secret(object: &Object, keys: &[&str], patched_in: Option<&Resolved>) -> Diagnostic {
    let message = format!("{} has readable secret data, which you would commit: {}", object.identity(), listed(keys));
    let (place, target) = match patched_in {
        Some(resolved) => (&resolved.operator.place, "the `metadata` of your patch"),
        None => (&object.place, "its `metadata`"),
    };
    let help = format!("encrypt it with SOPS, or sync it from elsewhere; if it is no secret, add this to {target}:");
    let lines = ["  annotations:".into(), format!("    {NOT_SECRET}: \"true\"")];
    Id::SecretData.at(place.clone(), message, help).with_lines(lines)
}

/// One setting that holds a login, however many objects it reaches.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Login<'a> {
    place: Place,
    name: &'a str,
    operator: Option<&'a str>,
}

impl<'a> Login<'a> {
    fn new(name: &'a str, value: &Node, object: &Object, maker: Option<&'a Resolved>, handout: &Handout) -> Self {
        let proxy = &handout.config.proxy;
        let is_the_clusters = proxy.variables.iter().any(|(_, address)| address == value.str());
        match maker.map(|resolved| &resolved.operator) {
            Some(_) if is_the_clusters => Self { place: proxy.place.clone(), name, operator: None },
            Some(operator) => Self { place: operator.place.clone(), name, operator: Some(&operator.name) },
            None => Self { place: object.place.clone(), name, operator: None },
        }
    }

    fn refusal(&self, objects: &[&Object]) -> Diagnostic {
        let mut holders: Vec<_> = objects.iter().map(|object| object.identity()).collect();
        holders.dedup();
        let message = format!("{} holds a proxy's login, which you would commit in {}", self.name, listed(holders));
        let help = "take the login out, and set the variable from a Secret, with `valueFrom` in `config.env`";
        Id::SecretData.at(self.place.clone(), message, help)
    }
}
