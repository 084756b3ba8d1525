//! The tool that syncs the directory, and what Flux's units are made from.

use std::sync::LazyLock;

use regex::Regex;

use super::located::Located;
use super::names::check_namespace;
use super::spec;
use crate::diagnostic::{Diagnostics, Id, Place, nearest};
use crate::k8s::names;
use crate::layout::Folder;
use crate::yaml::{Node, map};

#[derive(Debug)]
pub enum Tool {
    Unstated,
    ArgoCd,
    Flux(Flux),
}

#[derive(Debug)]
pub struct Flux {
    /// A `sourceRef`.
    pub source: Node,
    /// With no `/` at its end.
    pub path: Located<String>,
    pub namespace: String,
    pub spec: Node,
}

/// What a key of a Flux Kustomization's `spec` holds, or why no unit may have it.
#[derive(Clone, Copy)]
enum Holds {
    Map,
    List,
    Text,
    Flag,
    Duration,
    Refused(&'static str),
}

const RENAMES: Holds = Holds::Refused("bindings, webhooks and certificates would still name the old objects");

/// A key that is neither here nor a slip for one of these may be of a later Flux, and is passed on.
const KEYS: [(&str, Holds); 26] = [
    ("commonMetadata", Holds::Map),
    ("components", Holds::List),
    ("decryption", Holds::Map),
    ("deletionPolicy", Holds::Text),
    ("dependsOn", Holds::List),
    ("force", Holds::Refused("Flux would delete any object that it fails to change, a CRD too")),
    ("healthCheckExprs", Holds::List),
    ("healthChecks", Holds::List),
    ("ignore", Holds::List),
    ("ignoreMissingComponents", Holds::Flag),
    ("images", Holds::List),
    ("interval", Holds::Duration),
    ("kubeConfig", Holds::Map),
    ("namePrefix", RENAMES),
    ("nameSuffix", RENAMES),
    ("patches", Holds::List),
    ("path", Holds::Refused("each unit has its own, below `sync.flux.path`")),
    ("postBuild", Holds::Map),
    ("prune", Holds::Flag),
    ("retryInterval", Holds::Duration),
    ("serviceAccountName", Holds::Text),
    ("sourceRef", Holds::Refused("that is `sync.flux.source`")),
    ("suspend", Holds::Flag),
    ("targetNamespace", RENAMES),
    ("timeout", Holds::Duration),
    ("wait", Holds::Flag),
];

static DURATION: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$").ok());

impl Tool {
    pub fn new(stated: Option<&Located<spec::SyncTool>>, found: &mut Diagnostics) -> Self {
        let Some(stated) = stated else { return Self::Unstated };
        match (&stated.flux, &stated.argocd) {
            (Some(flux), None) => return Self::Flux(Flux::new(flux, found)),
            (None, Some(_)) => return Self::ArgoCd,
            (Some(_), Some(_)) => found.push(stated.invalid("`sync` names two tools", "keep `flux` or `argocd`")),
            // A `flux` with a fault has been reported, and taken out.
            (None, None) if found.failed() => {}
            (None, None) => {
                found.push(stated.invalid("`sync` names no tool", "write `argocd: {}`, or `flux` with its settings"));
            }
        }
        Self::Unstated
    }

    pub fn flux(&self) -> Option<&Flux> {
        match self {
            Self::Flux(flux) => Some(flux),
            Self::Unstated | Self::ArgoCd => None,
        }
    }
}

impl Flux {
    fn new(stated: &spec::Flux, found: &mut Diagnostics) -> Self {
        let spec::FluxSource { kind, name, namespace } = &stated.source;
        for namespace in [namespace, &stated.namespace].into_iter().flatten() {
            check_namespace(namespace, &namespace.place, found);
        }
        if !names::is_subdomain(name) {
            found.push(
                name.invalid(format!("`{name}` is not a valid name"), "use lower-case letters, digits, `-` and `.`"),
            );
        }
        let mut source = map! { "kind" => kind, "name" => &name.value };
        if let Some(namespace) = namespace {
            source.set("namespace", &namespace.value);
        }
        let Located { value: mut spec, place } = stated.spec.clone().unwrap_or_default();
        spec.retain(|_, value| !value.is_null());
        check_spec(&spec, &place, found);
        Self {
            source,
            path: path(&stated.path, found),
            namespace: stated.namespace.as_deref().map_or("flux-system", String::as_str).into(),
            spec,
        }
    }
}

fn path(stated: &Located<String>, found: &mut Diagnostics) -> Located<String> {
    let path = stated.trim_end_matches('/');
    let leaves_source =
        stated.starts_with(['/', '~']) || path.contains(['\\', ':']) || path.split('/').any(|part| part == "..");
    if leaves_source {
        let help = "write the output directory as seen from the top of the repository, as in `clusters/prod/rendered`";
        found.push(stated.invalid(format!("`{stated}` is not a path inside Flux's source"), help));
    } else if path.rsplit('/').next() == Some(&Folder::Flux.to_string()) {
        let help = format!("take `/{}` off: only your own Flux Kustomization points there", Folder::Flux);
        found.push(stated.invalid("`path` is the output directory itself", help));
    }
    stated.with(path.into())
}

fn check_spec(spec: &Node, place: &Place, found: &mut Diagnostics) {
    for (key, value) in spec.entries() {
        let Some((_, holds)) = KEYS.iter().find(|(known, _)| *known == key) else {
            if let Some(near) = nearest(key, KEYS.map(|(known, _)| known)) {
                let message = format!("unknown key `{key}` in `sync.flux.spec`");
                found.add(Id::UnknownKey, place.clone(), message, format!("did you mean `{near}`?"));
            }
            continue;
        };
        let is_duration = || DURATION.iter().any(|pattern| pattern.is_match(value.str()));
        let (problem, help) = match *holds {
            Holds::Refused(why) => (format!("cannot be set: {why}"), "remove it"),
            Holds::Text if key == "deletionPolicy" && value.str() == "Orphan" => (
                "cannot be `Orphan`: an uninstall would leave webhooks that nothing serves".into(),
                "set it on your own Flux Kustomization, which applies the units",
            ),
            Holds::Map if !value.is_map() => (format!("holds {}", value.describe()), "make it a map"),
            Holds::List if !value.is_list() => (format!("holds {}", value.describe()), "make it a list"),
            Holds::Text if value.text().is_none() => (format!("holds {}", value.describe()), "make it text"),
            Holds::Flag if !value.is_true() && !value.is_false() => {
                (format!("holds {}", value.describe()), "make it true or false")
            }
            Holds::Duration if !is_duration() => ("is not a duration".into(), "write it as `90s`, `10m` or `1h`"),
            _ => continue,
        };
        found.add(Id::InvalidConfig, place.clone(), format!("`{key}` in `sync.flux.spec` {problem}"), help);
    }
}
