//! The operator asks for labels on its namespace, which OpenShift's console would have set.

use super::RenderedCluster;
use crate::config::Platform;
use crate::diagnostic::{Diagnostics, Id, listed};
use crate::install::Install;

pub fn check(cluster: &RenderedCluster, install: &Install, found: &mut Diagnostics) {
    let Some(namespace) = cluster.namespace(install.namespace()) else { return };
    let template = install.csv().namespace_template();
    // A label with another value is the user's own choice.
    let is_missing = |key: &str| {
        namespace.labels().get(key).is_none()
            && (cluster.config.platform == Platform::Openshift || !key.contains("openshift.io"))
    };
    let missing = template["metadata"]["labels"].entries().filter(|(key, _)| is_missing(key));
    let missing: Vec<String> = missing.map(|(key, value)| format!("{key}: {value}")).collect();
    if !missing.is_empty() {
        let message = format!(
            "{} asks for labels that the Namespace {} lacks: {}",
            install.name(),
            install.namespace(),
            listed(missing)
        );
        let help = "add a Namespace with them to the input, as `olmrender init` does";
        found.add(Id::NamespaceLabels, install.operator.place.clone(), message, help);
    }
}
