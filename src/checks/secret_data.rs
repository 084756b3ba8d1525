//! The bundle ships a Secret with data, which would be committed. It is published already, so this only warns.

use super::cluster::{RenderedCluster, leave_out};
use crate::diagnostic::{Diagnostics, Id};
use crate::install::Install;

pub fn check(cluster: &RenderedCluster, install: &Install, found: &mut Diagnostics) {
    for secret in cluster.shipped_by(install).filter(|object| object.is("", "Secret")) {
        if !secret.body["data"].is_empty() || !secret.body["stringData"].is_empty() {
            let message = format!("the Secret {} holds data, which you would commit", secret.name());
            found.push(Id::SecretData.at(secret.place.clone(), message, leave_out(secret)).only_warning());
        }
    }
}
