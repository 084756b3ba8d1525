//! The objects that a bundle ships beside its CSV: which of them count, and the repairs that each needs.

use std::collections::BTreeMap;

use super::{Csv, rules};
use crate::diagnostic::{Diagnostics, Id, Result};
use crate::k8s::conform::{Mode, conform};
use crate::k8s::schema::{self, Shape};
use crate::k8s::{Object, crd, rbac};

/// The kinds that OLM installs, and the API version in which a current cluster serves each.
const OLM_KINDS: &[(&str, &str)] = &[
    ("ClusterRole", "rbac.authorization.k8s.io/v1"),
    ("ClusterRoleBinding", "rbac.authorization.k8s.io/v1"),
    ("ConfigMap", "v1"),
    ("ConsoleCLIDownload", "console.openshift.io/v1"),
    ("ConsoleLink", "console.openshift.io/v1"),
    ("ConsolePlugin", "console.openshift.io/v1"),
    ("ConsoleQuickStart", "console.openshift.io/v1"),
    ("ConsoleYAMLSample", "console.openshift.io/v1"),
    ("CustomResourceDefinition", "apiextensions.k8s.io/v1"),
    ("NetworkPolicy", "networking.k8s.io/v1"),
    ("PodDisruptionBudget", "policy/v1"),
    ("PodMonitor", "monitoring.coreos.com/v1"),
    ("PriorityClass", "scheduling.k8s.io/v1"),
    ("PrometheusRule", "monitoring.coreos.com/v1"),
    ("Role", "rbac.authorization.k8s.io/v1"),
    ("RoleBinding", "rbac.authorization.k8s.io/v1"),
    ("Secret", "v1"),
    ("Service", "v1"),
    ("ServiceAccount", "v1"),
    ("ServiceMonitor", "monitoring.coreos.com/v1"),
    ("VerticalPodAutoscaler", "autoscaling.k8s.io/v1"),
];

pub fn olm_installs(kind: &str) -> bool {
    OLM_KINDS.iter().any(|(known, _)| *known == kind)
}

pub fn accept(objects: Vec<Object>, csv: &Csv, found: &mut Diagnostics) -> Vec<Object> {
    let crds = objects.iter().filter(|object| object.kind() == "CustomResourceDefinition");
    let mut own_groups: Vec<String> = crds.map(|crd| crd.spec()["group"].str().into()).collect();
    own_groups.extend(csv.owned_apis().map(|api| api.group.clone()));

    let mut accepted = BTreeMap::new();
    for mut object in objects {
        if !settle_api_version(&mut object, &own_groups, found) {
            continue;
        }
        repair(&mut object, found);
        let Some(mut object) = found.take(object.complete()) else { continue };
        object.body.make("metadata").remove("namespace");
        if object.is_crd() {
            found.take(check_crd(&object));
            crd::hold_schemas(&mut object);
        }
        if let Some(earlier) = accepted.insert(object.identity(), object.clone())
            && earlier.body != object.body
        {
            // OLM parity: it applies both, one over the other.
            let message = format!("{} is also at {}; this later copy wins", object.identity(), earlier.place);
            found.add(Id::DuplicateEntry, object.place, message, "remove one of the two");
        }
    }
    accepted.into_values().collect()
}

/// OLM parity: it knows an object by its kind alone. Returns whether the object is to be installed.
fn settle_api_version(object: &mut Object, own_groups: &[String], found: &mut Diagnostics) -> bool {
    let kind = object.kind();
    let group = object.group();
    let given = object.api_version();
    let place = object.at(&object.body["apiVersion"]);
    let Some(&(_, current)) = OLM_KINDS.iter().find(|(known, _)| *known == kind) else {
        if object.is("kustomize.config.k8s.io", "Kustomization") {
            found.add(
                Id::SkippedFile,
                place,
                "a kustomization is not part of a bundle",
                "if the bundle needs what it builds, add that to `resources`",
            );
            return false;
        }
        return true;
    };
    let current_group = current.split_once('/').map_or("", |(group, _)| group);
    let builtin = schema::is_builtin_group(current_group);
    let third_party = group.contains('.') && !group.ends_with(".k8s.io") && group != "authorization.openshift.io";
    if group != current_group && (own_groups.iter().any(|own| own == group) || (builtin && third_party)) {
        let message =
            format!("{} is a sample {kind} of {given}, which OLM never creates; it is left out", object.name());
        found.add(Id::SampleResource, place, message, "apply it yourself if you want it");
        return false;
    }
    if given == current || (!builtin && !group.is_empty()) || is_legacy_crd(object) {
        return true;
    }
    let had = if given.is_empty() { "no apiVersion".into() } else { format!("the apiVersion {given}") };
    let message = format!("{kind} {} has {had}, and is written as {current}", object.name());
    found.add(Id::ApiVersion, place, message, format!("set `apiVersion: {current}` in the bundle"));
    if kind == "PodDisruptionBudget" && object.spec()["selector"].is_empty() {
        // An empty selector matched no pod in v1beta1, and matches every pod in v1.
        object.body.make("spec").remove("selector");
    }
    object.body.set("apiVersion", current);
    true
}

fn is_legacy_crd(object: &Object) -> bool {
    let legacy_fields = || ["version", "validation"].iter().any(|key| object.spec().get(key).is_some());
    object.kind() == "CustomResourceDefinition"
        && object.api_version() != "apiextensions.k8s.io/v1"
        && (object.api_version().ends_with("v1beta1") || legacy_fields())
}

fn repair(object: &mut Object, found: &mut Diagnostics) {
    let place = object.place.clone();
    if is_legacy_crd(object) {
        conform(&mut object.body, &Shape::named("legacy.CustomResourceDefinition"), Mode::Tidy, &place, found);
        crd::convert(object);
        let message = format!("the CRD {} is converted from v1beta1, which Kubernetes 1.22 removed", object.name());
        return found.add(Id::ConvertedCrd, place, message, "prefer a newer bundle if there is one");
    }
    if object.kind().ends_with("RoleBinding")
        && let Some(reference) = object.body.get_mut("roleRef").filter(|reference| reference["kind"].is_empty())
    {
        // OpenShift's older bindings tell the two kinds of role apart by the namespace.
        let namespace = reference.remove("namespace").unwrap_or_default();
        reference.set("kind", if namespace.is_empty() { "ClusterRole" } else { "Role" });
    }
    let shape = Shape::of(object.api_version(), object.kind());
    conform(&mut object.body, &shape, Mode::Faithful, &place, found);
    if object.is_crd() && object.spec()["preserveUnknownFields"].is_true() {
        let message = "a v1 CRD cannot set `preserveUnknownFields`, so its schemas keep unknown fields instead";
        let help = "use `x-kubernetes-preserve-unknown-fields` in the schema";
        found.add(Id::CorrectedField, object.at(&object.spec()["preserveUnknownFields"]), message, help);
        object.body.make("spec").remove("preserveUnknownFields");
        crd::make_structural(object.body.make("spec"), true);
    }
    if object.group() == rbac::GROUP
        && let Some(rules) = object.body.get_mut("rules")
    {
        rules::retain_valid(rules, &place, found);
    }
}

/// The fields that we decide things from must mean what they seem to.
fn check_crd(crd: &Object) -> Result<()> {
    let spec = crd.spec();
    let (node, fault) = if spec["versions"].is_empty() || spec["names"].is_empty() {
        (spec, "lacks `names` or `versions`")
    } else if !matches!(spec["scope"].str(), "Namespaced" | "Cluster") {
        (&spec["scope"], "needs a `scope` of Namespaced or Cluster")
    } else {
        return Ok(());
    };
    Err(Id::InvalidObject.at(crd.at(node), format!("the CRD {} {fault}", crd.name()), "correct the CRD"))
}
