//! A name that no API server takes. The sync fails at that object.

use super::RenderedCluster;
use crate::diagnostic::{Diagnostics, Id};
use crate::k8s::{Object, names, pod, rbac, schema};

/// The built-in kinds that take any name which fits in a URL's path, beside those of RBAC.
const LOOSE_KINDS: [&str; 5] = ["APIService", "CertificateSigningRequest", "Event", "IPAddress", "PodDisruptionBudget"];

#[derive(Clone, Copy)]
enum Form {
    Label,
    ServiceLabel,
    Subdomain,
    PathSegment,
}

impl Form {
    fn of(object: &Object) -> Self {
        match (object.group(), object.kind()) {
            ("", "Namespace") | ("apps", "StatefulSet") => Self::Label,
            ("", "Service") => Self::ServiceLabel,
            // OpenShift serves some kinds itself, by rules of its own.
            (group, _) if group == rbac::GROUP || group.ends_with("openshift.io") => Self::PathSegment,
            (group, kind) if schema::is_builtin_group(group) && LOOSE_KINDS.contains(&kind) => Self::PathSegment,
            _ => Self::Subdomain,
        }
    }

    /// The rule that `name` breaks.
    fn fault(self, name: &str) -> Option<&'static str> {
        let (is_valid, rule) = match self {
            Self::Label => (names::is_label(name), names::LABEL_RULE),
            Self::ServiceLabel => (
                names::is_label(name) && name.starts_with(|c: char| c.is_ascii_lowercase()),
                "use at most 63 lower-case letters, digits and `-`, with a letter first",
            ),
            Self::Subdomain => (names::is_subdomain(name), "use at most 253 lower-case letters, digits, `-` and `.`"),
            Self::PathSegment => (!name.contains(['/', '%']) && !matches!(name, "." | ".."), "leave out `/` and `%`"),
        };
        // Flux fills in a `${VAR}` later.
        (!is_valid && !name.contains("${")).then_some(rule)
    }
}

pub fn check(_: &RenderedCluster, object: &Object, found: &mut Diagnostics) {
    let mut names = vec![("name", object.name(), Form::of(object)), ("namespace", object.namespace(), Form::Label)];
    if let Some(template) = pod::template(object) {
        names.extend(pod::containers(template).map(|container| ("container", container["name"].str(), Form::Label)));
        names.extend(
            template["spec"]["volumes"].items().iter().map(|volume| ("volume", volume["name"].str(), Form::Label)),
        );
        names.push(("account", pod::account(template), Form::Subdomain));
    }
    if object.group() == rbac::GROUP {
        let accounts =
            object.body["subjects"].items().iter().filter(|subject| subject["kind"].str() == "ServiceAccount");
        names.extend(accounts.map(|subject| ("account", subject["name"].str(), Form::Subdomain)));
    }
    for (what, name, form) in names.into_iter().filter(|(_, name, _)| !name.is_empty()) {
        if let Some(rule) = form.fault(name) {
            let message = format!("no API server takes the {what} `{name}` of {}", object.identity());
            found.add(Id::InvalidName, object.place.clone(), message, rule);
        }
    }
}
