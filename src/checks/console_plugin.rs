//! The operator has a plugin for OpenShift's console, which an install from that console would have offered to enable.

use super::RenderedCluster;
use crate::config::Platform;
use crate::diagnostic::{Diagnostics, Id};
use crate::install::Install;

pub fn check(cluster: &RenderedCluster, install: &Install, found: &mut Diagnostics) {
    if install.platform != Platform::Openshift {
        return;
    }
    let console = cluster.get("operator.openshift.io", "Console", "", "cluster");
    for plugin in install.csv().console_plugins() {
        if !console.is_some_and(|console| console.spec()["plugins"].strings().any(|enabled| enabled == plugin)) {
            let message = format!("{} has the console plugin {plugin}, and nothing here enables it", install.name());
            let help = "add it to `spec.plugins` of consoles.operator.openshift.io/cluster, and `ignore` this if that is not in the input";
            found.add(Id::ConsolePlugin, install.operator.place.clone(), message, help);
        }
    }
}
