//! A shipped binding names one of the bundle's own accounts, but in the namespace that its authors had in mind.

use std::collections::BTreeSet;

use super::RenderedCluster;
use crate::diagnostic::{Diagnostics, Id};
use crate::install::Install;
use crate::k8s::{Object, rbac};

pub fn check(cluster: &RenderedCluster, install: &Install, found: &mut Diagnostics) {
    let shipped = install.bundle.objects.iter().filter(|object| object.is("", "ServiceAccount")).map(Object::name);
    let accounts: BTreeSet<&str> = install.csv().accounts().chain(shipped).collect();
    for binding in cluster.shipped_by(install).filter(|object| object.group() == rbac::GROUP) {
        for subject in
            binding.body["subjects"].items().iter().filter(|subject| subject["kind"].str() == "ServiceAccount")
        {
            let account = subject["name"].str();
            let namespace = subject["namespace"].text().unwrap_or(install.namespace());
            if namespace != install.namespace() && accounts.contains(account) {
                let kind = binding.kind();
                let name = binding.name();
                let own = install.namespace();
                let message = format!("{kind} {name} binds {account} in {namespace}, but that account is in {own}");
                let help = format!("patch the subject, or install into {namespace}; OLM leaves it as it is too");
                found.add(Id::ForeignSubject, binding.at(subject), message, help);
            }
        }
    }
}
