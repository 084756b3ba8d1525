//! A shipped object names a Service in the namespace that its authors had in mind.

use super::RenderedCluster;
use crate::diagnostic::{Diagnostics, Id};
use crate::install::Install;
use crate::k8s::admission;

/// A call to a Service that the bundle does have is redirected, so these lead nowhere that we know of.
pub fn check_calls(cluster: &RenderedCluster, install: &Install, found: &mut Diagnostics) {
    // With one version there is nothing to convert.
    for client in
        cluster.shipped_by(install).filter(|object| !object.is_crd() || object.spec()["versions"].items().len() > 1)
    {
        for service in admission::client_configs(client).into_iter().map(|config| &config["service"]) {
            let (Some(namespace), name) = (service["namespace"].text(), service["name"].str()) else { continue };
            if namespace != install.namespace() && cluster.get("", "Service", namespace, name).is_none() {
                let message =
                    format!("{} calls the Service {namespace}/{name}, which nothing here makes", client.identity());
                let help = format!(
                    "if the operator makes or serves it, patch the call or install into {namespace}; OLM leaves it as it is too"
                );
                found.add(Id::ForeignService, client.at(service), message, help);
            }
        }
    }
}

pub fn check_monitors(cluster: &RenderedCluster, install: &Install, found: &mut Diagnostics) {
    let own = install.namespace();
    for monitor in cluster.shipped_by(install).filter(|object| object.group() == "monitoring.coreos.com") {
        let endpoints = ["endpoints", "podMetricsEndpoints"].into_iter().flat_map(|key| monitor.spec()[key].items());
        for host in endpoints.map(|endpoint| &endpoint["tlsConfig"]["serverName"]) {
            let [service, namespace, "svc", ..] = host.str().split('.').collect::<Vec<_>>()[..] else { continue };
            if namespace != own && cluster.get("", "Service", own, service).is_some() {
                let message = format!(
                    "{} expects the `serverName` {}, but that Service is in {own}, so its certificate will not match",
                    monitor.identity(),
                    host.str()
                );
                let help = format!("patch it to {service}.{own}.svc, or install into {namespace}");
                found.add(Id::ForeignService, monitor.at(host), message, help);
            }
        }
    }
}
