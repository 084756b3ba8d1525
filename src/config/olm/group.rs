//! OperatorGroups: which namespaces the operators of a namespace watch.

use std::collections::{BTreeMap, BTreeSet};

use super::ineffective;
use super::input::Input;
use super::prune_guard::PruneGuard;
use crate::config::located::Located;
use crate::config::names::check_namespace;
use crate::config::operator::{Operator, Policy, Watch};
use crate::diagnostic::{Diagnostics, Id, Place, listed};
use crate::k8s::{Object, selector};

/// The namespaces that OLM ships with an OperatorGroup for all namespaces.
const GLOBAL_NAMESPACES: [&str; 2] = ["openshift-operators", "operators"];
const PROVIDED_APIS: &str = "olm.providedAPIs";
const NO_GLOBAL_CATALOGS: &str = "olm.operatorframework.io/exclude-global-namespace-resolution";

#[derive(Debug)]
pub struct Group {
    pub name: String,
    pub namespace: String,
    pub watch: Watch,
    pub place: Place,
    /// Whether the group itself passes through, for an OLM that will then make its roles.
    pub kept_for_olm: bool,
    /// Whether its operators may get dependencies from the global catalogs.
    pub sees_global_catalogs: bool,
    pub prune_guards: BTreeSet<PruneGuard>,
}

/// Gives each operator its group's watch, and returns the groups in use.
pub fn join_groups(
    input: &mut Input,
    operators: &mut [Operator],
    olm_namespaces: &BTreeSet<String>,
    found: &mut Diagnostics,
) -> Vec<Group> {
    let objects = std::mem::take(&mut input.groups);
    let mut by_namespace: BTreeMap<&str, Vec<&Object>> = BTreeMap::new();
    for object in &objects {
        by_namespace.entry(object.namespace()).or_default().push(object);
    }
    for operator in operators.iter_mut().filter(|operator| operator.is_subscription) {
        if !by_namespace.contains_key(operator.namespace.as_str()) {
            do_without_group(operator, found);
        }
    }
    let mut groups = Vec::new();
    for (namespace, objects) in by_namespace {
        let object = objects[0];
        if let Some(second) = objects.get(1) {
            let message = format!(
                "the namespace {namespace} has more than one OperatorGroup: {}",
                listed(objects.iter().map(|o| o.name()))
            );
            found.add(Id::OperatorGroup, second.place.clone(), message, "keep exactly one");
        }
        // OLM v1 does not read groups.
        let joins = |operator: &&mut Operator| {
            operator.namespace == namespace && operator.request().is_none_or(|r| r.policy == Policy::Channel)
        };
        let members: Vec<&mut Operator> = operators.iter_mut().filter(joins).collect();
        let kept_for_olm = olm_namespaces.contains(namespace);
        if kept_for_olm || members.is_empty() {
            input.others.push(passing_through(object));
        }
        if members.is_empty() {
            if !kept_for_olm && !found.failed() {
                let message = format!("no operator is in the OperatorGroup {}, so it is passed through", object.name());
                found.add(Id::IgnoredSetting, object.place.clone(), message, "remove it unless the cluster runs OLM");
            }
            continue;
        }
        ineffective::warn(object, found);
        // A selector that cannot be matched here does no harm if no operator goes by it.
        let is_used = members.iter().any(|member| member.watch.is_none());
        let watch = if is_used {
            watch(object, &input.others, found)
        } else {
            watch(object, &input.others, &mut Diagnostics::default())
        };
        for member in members {
            member.watch.get_or_insert_with(|| Located::new(watch.clone(), object.place.clone()));
        }
        groups.push(Group {
            name: object.name().into(),
            namespace: namespace.into(),
            watch,
            place: object.place.clone(),
            kept_for_olm,
            sees_global_catalogs: object.annotations()[NO_GLOBAL_CATALOGS].str() != "true",
            prune_guards: PruneGuard::all_of(object),
        });
    }
    groups
}

fn do_without_group(operator: &mut Operator, found: &mut Diagnostics) {
    let name = &operator.name;
    let namespace = &operator.namespace;
    operator.in_global_group = GLOBAL_NAMESPACES.contains(&namespace.as_str());
    if !operator.in_global_group && operator.watch.is_none() {
        let message = format!("the namespace {namespace} has no OperatorGroup, so nothing says what {name} watches");
        let help = "add one OperatorGroup for that namespace to the input, or an `operators` entry with a `watch`";
        found.add(Id::OperatorGroup, operator.place.clone(), message, help);
    }
}

/// OLM keeps the list of provided APIs itself, unless it is static, and a copy from an export would fight with it.
fn passing_through(group: &Object) -> Object {
    let mut group = group.clone();
    if !group.spec()["staticProvidedAPIs"].is_true() {
        group.retain_annotations(|key| key != PROVIDED_APIS);
    }
    group
}

fn watch(group: &Object, others: &[Object], found: &mut Diagnostics) -> Watch {
    let targets = &group.spec()["targetNamespaces"];
    let selector = &group.spec()["selector"];
    if targets.strings().any(|name| !name.is_empty()) {
        for target in targets.items() {
            check_namespace(target.str(), &group.at(target), found);
        }
        return Watch::of(targets.strings(), group.namespace());
    }
    if !targets.is_empty() || selector::is_empty(selector) {
        return Watch::All;
    }
    let selected = |namespace: &&Object| {
        let mut labels = namespace.labels().clone();
        labels.set("kubernetes.io/metadata.name", namespace.name());
        selector::matches(selector, &labels)
    };
    let names: Vec<&str> =
        others.iter().filter(|object| object.is_namespace()).filter(selected).map(Object::name).collect();
    if names.is_empty() {
        let message = format!("the selector of the OperatorGroup {} matches no Namespace in the input", group.name());
        found.add(
            Id::OperatorGroup,
            group.at(selector),
            message,
            "add the Namespace objects to the input, or use `targetNamespaces`",
        );
    }
    Watch::of(names, group.namespace())
}
