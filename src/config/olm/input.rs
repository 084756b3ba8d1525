//! Sorts the input's objects by what they mean to us.

use std::collections::HashMap;

use crate::config::blanks;
use crate::config::document::Document;
use crate::config::names::check_namespace;
use crate::config::validate::Numbers;
use crate::diagnostic::{Diagnostics, Id, Place, Result};
use crate::k8s::conform::{Mode, conform};
use crate::k8s::schema::{self, Shape};
use crate::k8s::{Object, names, patch};
use crate::yaml::{Node, Value};

const V0: &str = "operators.coreos.com";
const V1: &str = "olm.operatorframework.io";

type List = fn(&mut Input) -> &mut Vec<Object>;

/// The API group, kind and shape of each object that we read as config, and the list that it goes to.
const KINDS: [(&str, &str, &str, List); 5] = [
    (V0, "Subscription", "olm.Subscription", |input| &mut input.installs),
    (V0, "OperatorGroup", "olm.OperatorGroup", |input| &mut input.groups),
    (V0, "CatalogSource", "olm.CatalogSource", |input| &mut input.catalog_sources),
    (V1, "ClusterExtension", "olm.ClusterExtension", |input| &mut input.installs),
    (V1, "ClusterCatalog", "olm.ClusterCatalog", |input| &mut input.cluster_catalogs),
];

/// The input's objects by what they mean to us.
#[derive(Default)]
pub struct Input {
    /// Subscriptions and ClusterExtensions.
    pub installs: Vec<Object>,
    pub groups: Vec<Object>,
    pub catalog_sources: Vec<Object>,
    pub cluster_catalogs: Vec<Object>,
    pub others: Vec<Object>,
}

impl Input {
    pub fn sort(objects: Vec<Object>, document: &Document, found: &mut Diagnostics) -> Self {
        let default_namespace = document.spec.default_namespace.as_ref();
        if let Some(stated) = default_namespace {
            check_namespace(stated, &stated.place, found);
        }
        let mut input = Self::default();
        let mut seen: HashMap<_, Object> = HashMap::new();
        for object in objects {
            let Some(mut object) = found.take(object.complete()) else { continue };
            if let Some(namespace) =
                default_namespace.filter(|_| object.group() == V0 && object.namespace().is_empty() && is_read(&object))
            {
                object.body.make("metadata").set("namespace", &namespace.value);
            }
            if let Some(first) = seen.insert(object.identity(), object.clone()) {
                if first.body != object.body {
                    let message = format!("{} is also at {}, and the two differ", object.identity(), first.place);
                    found.add(Id::ObjectClash, object.place, message, "remove one of the two");
                }
                continue;
            }
            let Some((.., shape, list)) = KINDS.into_iter().find(|(group, kind, ..)| object.is(group, kind)) else {
                found.take(check_other(&object));
                input.others.push(object);
                continue;
            };
            let numbers = document.numbers_in(&object.place);
            list(&mut input).extend(prepare(object, shape, numbers, found));
        }
        input
    }

    /// The first place that shows this input to be for OpenShift.
    pub fn names_openshift(&self) -> Option<Place> {
        self.installs.iter().chain(&self.catalog_sources).chain(&self.groups).find_map(|object| {
            let namespaces = [&object.body["metadata"]["namespace"], &object.spec()["sourceNamespace"]];
            namespaces.into_iter().find(|node| node.str() == "openshift-marketplace").map(|node| object.at(node))
        })
    }
}

/// An object with an unknown key is still read, or whatever refers to it would be reported too.
fn prepare(mut object: Object, shape: &'static str, numbers: Numbers, found: &mut Diagnostics) -> Option<Object> {
    // kustomize writes `null` for a blank, and leaves out a key that a patch has set to `null`.
    let is_blank = if numbers == Numbers::Respelled { Node::is_null } else { Node::is_blank };
    for fault in blanks::harmful(&object, is_blank) {
        found.push(fault);
    }
    let mut faults = Diagnostics::default();
    spell_versions(&mut object, numbers, &mut faults);
    conform(&mut object.body, &Shape::named(shape), Mode::KnownKeys, &object.place, &mut faults);
    if object.group() == V0 && object.namespace().is_empty() {
        let message = format!("{} has no namespace", object.identity());
        let help = "set `metadata.namespace`, here or in the kustomization, or set `spec.defaultNamespace`";
        faults.add(Id::InvalidConfig, object.place.clone(), message, help);
    }
    found.append(faults.clone());
    faults.retain(|fault| fault.id != Id::UnknownKey);
    (!faults.failed()).then_some(object)
}

fn is_read(object: &Object) -> bool {
    KINDS.iter().any(|(group, kind, ..)| object.is(group, kind))
}

/// A mistyped header would let a Subscription pass through unrendered, or fail only in the cluster.
fn check_other(object: &Object) -> Result<()> {
    let group = object.group();
    let kind = object.kind();
    let ours = KINDS.map(|(group, kind, ..)| (group, kind));
    let is_slip = |(own_group, own_kind): &(&str, &str)| {
        let is_near = |own: &str, written: &str| strsim::osa_distance(own, written) <= 2;
        (own_kind.eq_ignore_ascii_case(kind) && (!group.contains('.') || is_near(own_group, group)))
            || (*own_group == group && is_near(own_kind, kind))
    };
    let builtin = schema::KINDS
        .iter()
        .find(|known| known.group == group && known.name.eq_ignore_ascii_case(kind) && known.name != kind);
    let name = object.name();
    let (message, help) = match ours.into_iter().find(is_slip).or(builtin.map(|known| (known.group, known.name))) {
        Some((own_group, own_kind)) => {
            let of_group = if own_group == group { String::new() } else { format!(" of the API group {own_group}") };
            (format!("there is no {kind} in {}", object.api_version()), format!("did you mean {own_kind}{of_group}?"))
        }
        None if !kind.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') => {
            (format!("`{kind}` is not a kind"), "use letters and digits".into())
        }
        // Flux fills in a `${VAR}` later.
        None if object.is_namespace() && !names::is_label(name) && !name.contains("${") => {
            (format!("`{name}` is not a valid namespace"), names::LABEL_RULE.into())
        }
        None => return refuse_patch(object),
    };
    Err(Id::InvalidObject.at(object.place.clone(), message, help))
}

/// A custom resource may hold a patch as data, but no object is one.
fn refuse_patch(object: &Object) -> Result<()> {
    let is_typed = schema::builtin(object.group(), object.kind()).is_some() && !object.is_crd();
    let Some((key, node)) =
        patch::find_directive(&object.body).filter(|(key, _)| is_typed || object.body.get(key).is_some())
    else {
        return Ok(());
    };
    let message = format!("{} has `{key}`, so it is a patch and not an object", object.identity());
    Err(Id::InvalidObject.at(
        object.at(node),
        message,
        "move it to an operator's `patches`, or apply it with kustomize",
    ))
}

/// `channel: 4.10` means the text `4.10`, unless kustomize has had the chance to make it `4.1`.
fn spell_versions(object: &mut Object, numbers: Numbers, found: &mut Diagnostics) {
    let mut spell = |node: &mut Node| {
        if node.float().is_some() && numbers == Numbers::Respelled {
            let message = format!("{node} is a number, and kustomize turns a channel or version such as 4.10 into 4.1");
            found.add(Id::InvalidConfig, object.place.at(node.pos), message, "quote it");
        } else if node.float().is_some() {
            node.value = Value::Text(node.spelling().unwrap_or_default().into());
        }
    };
    let paths: [&[&str]; 3] =
        [&["spec", "channel"], &["spec", "source", "catalog", "version"], &["spec", "source", "catalog", "channels"]];
    for path in paths {
        let Some(node) = object.body.path_mut(path) else { continue };
        spell(node);
        node.children_mut().for_each(&mut spell);
    }
}
