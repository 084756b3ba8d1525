//! Namespaces, which the input, several operators and a catalog server can all have a say in.

use super::gitops::{self, Author};
use super::{Draft, prune_guards, templates};
use crate::config::Config;
use crate::diagnostic::Diagnostics;
use crate::install::Install;
use crate::k8s::{Identity, Object, stored};
use crate::yaml::{Node, map};

pub fn generated(install: &Install, draft: &mut Draft) {
    if install.create_namespace && !draft.objects.contains_key(&Identity::new("", "Namespace", "", install.namespace()))
    {
        draft.generate("namespace", &map! { "name" => install.namespace() }, &install.operator.place);
    }
}

/// Puts the input's Namespace in the place of the operator's own, so that a patch changes the one that is written.
pub fn of_input(install: &Install, draft: &mut Draft) {
    let mut targets = install.operator.settings.patches.iter().filter_map(|patch| patch.target.as_ref());
    if targets.any(|target| target.kind.as_deref() == Some("Namespace")) {
        draft.objects.extend(in_input(&install.input_namespaces, install.namespace()).map(|own| (own.identity(), own)));
    }
    for drafted in draft.objects.values_mut().filter(|object| object.is_namespace()) {
        if let Some(namespace) = in_input(&install.input_namespaces, drafted.name()) {
            *drafted = namespace;
        }
    }
}

fn in_input(input: &[Object], name: &str) -> Option<Object> {
    let mut namespace = input.iter().find(|object| object.is_namespace() && object.name() == name)?.clone();
    gitops::clean(&mut namespace, Author::User);
    // What there is to say of it is said once, where it passes through.
    prune_guards::guard_input(&mut namespace, &mut Diagnostics::default());
    Some(namespace)
}

/// One Namespace with what each of two copies has changed. `None` if they change one thing in different ways.
pub fn join(config: &Config, first: &Object, second: &Object) -> Option<Node> {
    let mut bare = templates::objects("namespace", &map! { "name" => first.name() }, &first.place).ok()?.pop()?;
    prune_guards::guard(&mut bare);
    if second.body == bare.body {
        return Some(first.body.clone());
    }
    let mut base = in_input(&config.resources, first.name()).unwrap_or(bare);
    stored::normalize(&mut base);
    merge(&base.body, &first.body, &second.body)
}

fn merge(base: &Node, first: &Node, second: &Node) -> Option<Node> {
    if first == second || second == base {
        return Some(first.clone());
    }
    if first == base {
        return Some(second.clone());
    }
    let mut merged = (first.is_map() && second.is_map()).then(Node::empty_map)?;
    for (key, _) in first.entries().chain(second.entries()) {
        merged.set(key, merge(&base[key], &first[key], &second[key])?);
    }
    merged.retain(|_, value| !value.is_null());
    Some(merged)
}
