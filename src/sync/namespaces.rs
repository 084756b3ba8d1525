//! Input that lacks its namespace. Neither tool may supply one, since that would move the operators' objects too, or
//! hold only for some clusters.

use foldhash::HashSet;

use crate::config::Config;
use crate::diagnostic::{Diagnostics, Id};
use crate::k8s::{Identity, Object, schema};
use crate::layout::Folder;
use crate::render::Rendered;

/// The positions of the input's objects that have no namespace, and whose kind is known to have one.
fn lacking(rendered: &Rendered) -> Vec<usize> {
    let crds = rendered.objects().filter(|object| object.is_crd()).map(Object::spec);
    let namespaced: HashSet<(&str, &str)> = crds
        .filter(|spec| spec["scope"].str() == "Namespaced")
        .map(|spec| (spec["group"].str(), spec["names"]["kind"].str()))
        .collect();
    let lacks = |object: &Object| {
        let (group, kind) = (object.group(), object.kind());
        object.namespace().is_empty()
            && (namespaced.contains(&(group, kind)) || schema::builtin(group, kind).is_some_and(|kind| kind.namespaced))
    };
    let input = rendered.in_folder(&Folder::Resources).iter().enumerate();
    input.filter(|(_, object)| lacks(object)).map(|(position, _)| position).collect()
}

/// Gives them `defaultNamespace`, if there is one.
pub fn place_input(config: &Config, rendered: &mut Rendered, found: &mut Diagnostics) {
    let Some(namespace) = &config.default_namespace else { return };
    let positions = lacking(rendered);
    let taken: HashSet<Identity> = rendered.objects().map(Object::identity).collect();
    let Some(input) = rendered.folders.get_mut(&Folder::Resources) else { return };
    for position in positions {
        let object = &mut input[position];
        if object.is_encrypted() {
            continue;
        }
        let identity = Identity { namespace: namespace.into(), ..object.identity() };
        if taken.contains(&identity) {
            let message = format!("`defaultNamespace` makes this {identity}, which the render has already");
            found.add(Id::ObjectClash, object.place.clone(), message, "remove it, or set its `metadata.namespace`");
        }
        object.body.make("metadata").set("namespace", namespace);
        rendered.placed_by_default.insert(identity);
    }
}

/// Flux refuses such an object, and Argo CD starts no sync.
pub fn require_namespaces(rendered: &Rendered, found: &mut Diagnostics) {
    let input = rendered.in_folder(&Folder::Resources);
    for object in lacking(rendered).into_iter().map(|position| &input[position]) {
        let help = if object.is_encrypted() {
            "set `metadata.namespace`, and encrypt it again"
        } else {
            "set `metadata.namespace`, here or in the kustomization, or set `spec.defaultNamespace`"
        };
        found.add(Id::InvalidConfig, object.place.clone(), format!("{} has no namespace", object.identity()), help);
    }
}
