//! A shipped account keeps a list of pull secrets that OpenShift adds to, so the sync and the platform undo each other.

use super::RenderedCluster;
use crate::config::Platform;
use crate::diagnostic::{Diagnostics, Id};
use crate::install::Install;

pub fn check(cluster: &RenderedCluster, install: &Install, found: &mut Diagnostics) {
    if install.platform != Platform::Openshift {
        return;
    }
    for account in cluster.shipped_by(install).filter(|object| object.is("", "ServiceAccount")) {
        let secrets = &account.body["imagePullSecrets"];
        if !secrets.is_empty() {
            let message = format!(
                "each sync of {} removes the pull secret that OpenShift adds to its `imagePullSecrets`",
                account.identity()
            );
            let help = "patch `imagePullSecrets: null` and link the secrets with `oc secrets link --for=pull`";
            found.add(Id::ContestedField, account.at(secrets), message, help);
        }
    }
}
