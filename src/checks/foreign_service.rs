//! A shipped monitor names one of the operator's own Services, but in the namespace that its authors had in mind.

use super::RenderedCluster;
use crate::diagnostic::{Diagnostics, Id};
use crate::install::Install;

pub fn check(cluster: &RenderedCluster, install: &Install, found: &mut Diagnostics) {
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
