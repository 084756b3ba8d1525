//! OperatorGroups: which namespaces the operators of a namespace watch.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::ineffective;
use super::input::Input;
use super::prune_guard::PruneGuard;
use crate::config::located::Located;
use crate::config::names::check_namespace;
use crate::config::operator::{Operator, Watch};
use crate::diagnostic::{Diagnostics, Id, Place, listed};
use crate::k8s::{Object, selector};
use crate::yaml::Node;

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
    let mut members: HashMap<&str, Vec<&mut Operator>> = HashMap::new();
    // OLM v1 does not read groups.
    for operator in operators.iter_mut().filter(|operator| !operator.is_extension()) {
        match by_namespace.get_key_value(operator.namespace.as_str()) {
            Some((namespace, _)) => members.entry(*namespace).or_default().push(operator),
            None if operator.is_subscription => do_without_group(operator, found),
            None => {}
        }
    }
    let namespaces = Namespaces::among(&input.others);
    // After a fault, a group may have no members only because of that.
    let has_all_operators = !found.failed();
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
        let members = members.remove(namespace).unwrap_or_default();
        let kept_for_olm = olm_namespaces.contains(namespace);
        if kept_for_olm || members.is_empty() {
            input.others.push(passing_through(object));
        }
        if members.is_empty() {
            if !kept_for_olm && has_all_operators {
                let message = format!("no operator is in the OperatorGroup {}, so it is passed through", object.name());
                found.add(Id::IgnoredSetting, object.place.clone(), message, "remove it unless the cluster runs OLM");
            }
            continue;
        }
        ineffective::warn(object, found);
        // A selector that cannot be matched here does no harm if no operator goes by it.
        let is_used = members.iter().any(|member| member.watch.is_none());
        let watch = if is_used {
            watch(object, &namespaces, found)
        } else {
            watch(object, &namespaces, &mut Diagnostics::default())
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

/// The Namespaces of the input, which selectors are matched against.
#[derive(Default)]
struct Namespaces {
    /// Each a name and its labels.
    all: Vec<(String, Node)>,
    /// Positions in `all`, by a label's key and value.
    by_label: HashMap<(String, String), Vec<usize>>,
}

impl Namespaces {
    fn among(objects: &[Object]) -> Self {
        let mut namespaces = Self::default();
        for (position, object) in objects.iter().filter(|object| object.is_namespace()).enumerate() {
            let mut labels = object.labels().clone();
            labels.set("kubernetes.io/metadata.name", object.name());
            for (key, value) in labels.entries() {
                namespaces.by_label.entry((key.into(), value.str().into())).or_default().push(position);
            }
            namespaces.all.push((object.name().into(), labels));
        }
        namespaces
    }

    fn selected(&self, selector: &Node) -> Vec<&str> {
        let labelled = |key: &str, value: &Node| {
            self.by_label.get(&(key.into(), value.str().into())).map_or(&[][..], Vec::as_slice)
        };
        // Each term that lists its values narrows the search.
        let exact = selector["matchLabels"].entries().map(|(key, value)| vec![labelled(key, value)]);
        let terms = selector["matchExpressions"].items().iter().filter(|term| term["operator"].str() == "In");
        let one_of = terms.map(|term| {
            term["values"].items().iter().map(|value| labelled(term["key"].str(), value)).collect::<Vec<_>>()
        });
        let narrowest = exact.chain(one_of).min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        let positions = narrowest.map_or_else(|| (0..self.all.len()).collect(), |lists| lists.concat());
        let near = positions.into_iter().map(|position| &self.all[position]);
        near.filter(|(_, labels)| selector::matches(selector, labels)).map(|(name, _)| name.as_str()).collect()
    }
}

fn watch(group: &Object, namespaces: &Namespaces, found: &mut Diagnostics) -> Watch {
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
    let names = namespaces.selected(selector);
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
