//! The inventory as a directory stores it: annotations on each folder's Kustomization, which no tool applies.
//!
//! Each operator's record is in its own folder, so that two upgrades on two branches merge without a conflict.

use crate::baseline::{Installed, Owner, Units};
use crate::config::Watch;
use crate::yaml::{Node, map};

// Users have committed these keys: every later version must read them.
const PACKAGE: &str = "olmrender.dev/package";
const BUNDLE: &str = "olmrender.dev/bundle";
const VERSION: &str = "olmrender.dev/version";
const NAMESPACE: &str = "olmrender.dev/namespace";
/// As in `olm.targetNamespaces`, but with `*` for all.
const WATCH: &str = "olmrender.dev/watch";
const CONFIG: &str = "olmrender.dev/config";

pub fn of_operator(installed: &Installed) -> Node {
    let watched = installed.watch.namespaces(&installed.namespace);
    map! {
        PACKAGE => &installed.package,
        BUNDLE => &installed.bundle,
        VERSION => &installed.version,
        NAMESPACE => &installed.namespace,
        WATCH => watched.map_or("*".into(), |namespaces| namespaces.join(",")),
    }
}

pub fn operator(kustomization: &Node) -> Option<Installed> {
    let record = &kustomization["metadata"]["annotations"];
    let namespace = record[NAMESPACE].text()?;
    Some(Installed {
        package: record[PACKAGE].text()?.into(),
        bundle: record[BUNDLE].text()?.into(),
        version: record[VERSION].str().into(),
        namespace: namespace.into(),
        watch: match record[WATCH].text()? {
            "*" => Watch::All,
            namespaces => Watch::of(namespaces.split(','), namespace),
        },
        is_inferred: false,
    })
}

pub fn of_owner(owner: &Owner) -> Node {
    Node::map(owner.file.iter().filter(|file| *file != Owner::USUAL_FILE).map(|file| (CONFIG, file.into())))
}

/// `set` is the name in the top Kustomization's mark.
pub fn owner(set: &str, kustomization: &Node) -> Owner {
    let file = kustomization["metadata"]["annotations"][CONFIG].text().unwrap_or(Owner::USUAL_FILE);
    Owner { set: set.into(), file: (set == crate::config::DEFAULT_NAME).then(|| file.into()) }
}

pub fn of_units(units: &Units) -> Node {
    map! { NAMESPACE => &units.namespace }
}

/// `set` is the name in the mark of the Kustomization that lists the units.
pub fn units(set: &str, kustomization: &Node) -> Units {
    Units { set: set.into(), namespace: kustomization["metadata"]["annotations"][NAMESPACE].str().into() }
}
