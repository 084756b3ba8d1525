//! What the directory newly needs and does not bring: an API, a `Secret` or a `ConfigMap`.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::{Change, Class, Finding, Side, Subject};
use crate::bundle::Gvk;
use crate::config::{Config, Platform};
use crate::k8s::references::{self, Reference};
use crate::k8s::{Object, pod, schema};

/// Words in `provided` that stand for all of an API group.
const SUPPLIERS: &[(&str, &[&str])] = &[
    ("cert-manager.io", &["cert-manager", "openshift-cert-manager-operator", "certificates.cert-manager.io"]),
    ("monitoring.coreos.com", &["prometheus", "prometheus-operator"]),
];

/// Those that OpenShift has besides its own.
const OPENSHIFT_GROUPS: [&str; 4] =
    ["k8s.cni.cncf.io", "monitoring.coreos.com", "operators.coreos.com", "snapshot.storage.k8s.io"];

pub fn review(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    apis(old, new, findings);
    let known: HashSet<_> = lacking(old).map(|(workload, reference)| (workload.namespace(), reference)).collect();
    for (workload, reference) in lacking(new).filter(|(workload, it)| !known.contains(&(workload.namespace(), *it))) {
        let finding =
            Finding::new(Class::Prerequisite, Subject::object(workload), Change::Needs, reference.to_string());
        findings.push(finding.because("nothing in the directory makes it, and the pod does not start without it"));
    }
}

/// Each workload with what it needs and nothing makes.
fn lacking<'a>(side: &Side<'a>) -> impl Iterator<Item = (&'a Object, Reference<'a>)> + use<'a> {
    let objects = side.rendered.objects();
    let made: HashSet<_> =
        objects.clone().filter_map(|object| Some((object.namespace(), references::made_by(object)?))).collect();
    let needed = objects.flat_map(|object| {
        pod::template(object).into_iter().flat_map(references::required).map(move |reference| (object, reference))
    });
    needed.filter(move |(workload, it)| !it.is_everywhere() && !made.contains(&(workload.namespace(), *it)))
}

/// A group and a kind.
type Api<'a> = (&'a str, &'a str);

fn api_of(object: &Object) -> Api<'_> {
    (object.group(), object.kind())
}

fn apis(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    let needed = newly_needed(old, new);
    let mut told = BTreeSet::new();
    let mut tell = |subject, (group, kind): Api| {
        let finding = Finding::new(Class::Prerequisite, subject, Change::NeedsApi, format!("{kind}.{group}"));
        findings
            .push(finding.because("the sync fails on a cluster that lacks it; if yours has it, list it in `provided`"));
    };
    for operator in new.operators().filter(|_| !needed.is_empty()) {
        for api in new.objects_of(operator).map(api_of).filter(|api| needed.contains(api)) {
            told.insert(api);
            tell(Subject::Operator(operator.into()), api);
        }
    }
    for object in new.objects.values().filter(|object| needed.contains(&api_of(object))) {
        if told.insert(api_of(object)) {
            tell(Subject::object(object), api_of(object));
        }
    }
}

/// A cluster that has synced the old side has every API that it used or defined, since a CRD is never pruned.
fn newly_needed<'a>(old: &Side<'a>, new: &Side<'a>) -> HashSet<Api<'a>> {
    let mut known: HashSet<Api> = old.rendered.objects().map(api_of).collect();
    let mut served = HashSet::default();
    for object in old.rendered.objects().chain(new.rendered.objects()) {
        let spec = object.spec();
        if object.is_crd() {
            known.insert((spec["group"].str(), spec["names"]["kind"].str()));
        } else if object.is("apiregistration.k8s.io", "APIService") {
            served.insert(spec["group"].str());
        }
    }
    let mut needed: HashSet<Api> = new.rendered.objects().map(api_of).collect();
    needed.retain(|&(group, kind)| {
        let is_there = schema::is_builtin_group(group) || served.contains(group) || known.contains(&(group, kind));
        !is_there && !new.config.is_some_and(|config| supplies(config, (group, kind)))
    });
    needed
}

fn supplies(config: &Config, (group, kind): Api) -> bool {
    let is_openshifts = group.ends_with(".openshift.io") || OPENSHIFT_GROUPS.contains(&group);
    let api = Gvk { group: group.into(), version: String::new(), kind: kind.into() };
    let suppliers = SUPPLIERS.iter().find(|(known, _)| *known == group).map_or(&[][..], |(_, names)| names);
    (is_openshifts && config.platform == Platform::Openshift)
        || config.provided.iter().any(|name| api.is_named(name) || suppliers.contains(&name.as_str()))
}
