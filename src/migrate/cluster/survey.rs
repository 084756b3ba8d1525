//! Reads what OLM has on a cluster. It reads no Secret.

use crate::diagnostic::{Id, Place, Result};
use crate::live::Kubectl;
use crate::migrate::live::{COPIED_FROM, Live, Target};
use crate::migrate::running::Running;

pub const SUBSCRIPTIONS: &str = "subscriptions.operators.coreos.com";
pub const CSVS: &str = "clusterserviceversions.operators.coreos.com";

/// Read whole, where the cluster has them.
const CUSTOM: [&str; 10] = [
    SUBSCRIPTIONS,
    CSVS,
    "catalogsources.operators.coreos.com",
    "installplans.operators.coreos.com",
    "operatorconditions.operators.coreos.com",
    "operatorgroups.operators.coreos.com",
    "operators.operators.coreos.com",
    "clusterextensions.olm.operatorframework.io",
    "clusterversions.config.openshift.io",
    "proxies.config.openshift.io",
];

/// Read where they have OLM's owner label.
const BUILT_IN: [&str; 8] = [
    "deployments.apps",
    "clusterroles.rbac.authorization.k8s.io",
    "clusterrolebindings.rbac.authorization.k8s.io",
    "roles.rbac.authorization.k8s.io",
    "rolebindings.rbac.authorization.k8s.io",
    "mutatingwebhookconfigurations.admissionregistration.k8s.io",
    "validatingwebhookconfigurations.admissionregistration.k8s.io",
    "apiservices.apiregistration.k8s.io",
];

pub fn survey(kubectl: &Kubectl) -> Result<Live> {
    let known = kubectl.resources()?;
    let custom: Vec<&str> = CUSTOM.into_iter().filter(|resource| known.iter().any(|other| other == resource)).collect();
    if !custom.contains(&SUBSCRIPTIONS) {
        let message = format!("the cluster of the context {} does not run OLM", kubectl.context);
        return Err(Id::Cluster.at(Place::default(), message, "name another with --context"));
    }
    let mut live = Live::default();
    // A CSV has a copy in every namespace that it watches.
    live.add(kubectl.list(&custom, "--all-namespaces", &format!("!{COPIED_FROM}"))?);
    live.add(kubectl.list(&BUILT_IN, "--all-namespaces", "olm.owner")?);
    // A CRD that is converted shows the CA.
    let installs = live.subscriptions().into_iter().filter_map(|name| Running::find(&live, &name).ok());
    let serving = installs.filter(|running| !running.services().is_empty());
    let crds: Vec<Target> = serving.flat_map(|running| running.crds().collect::<Vec<_>>()).collect();
    live.join(kubectl.get(&crds)?);
    Ok(live)
}
