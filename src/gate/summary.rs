//! The changes of a write that were asked for, and so are told without a warning.

use std::collections::{BTreeSet, HashSet};

use super::{Write, removals};
use crate::diagnostic::listed;
use crate::k8s::{Identity, Object, pod};
use crate::layout::Folder;

/// One line for each.
pub fn summary(write: &Write) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, new) in write.new.inventory.operators() {
        let Some(old) = write.old.inventory.operator(name) else { continue };
        if old.bundle != new.bundle {
            lines.push(format!("{name} moves from {} to {}", old.bundle, new.bundle));
        }
        if old.watch != new.watch {
            lines.push(format!("{name} changes its watch from {} to {}", old.watch, new.watch));
        }
    }
    for (folder, objects) in write.new.folders.iter().filter(|(folder, _)| matches!(folder, Folder::CatalogServer(_))) {
        let before = images(write.old.in_folder(folder));
        let after = images(objects);
        if !before.is_empty() && before != after {
            lines.push(format!(
                "{folder} moves from {} to {}",
                listed(before.difference(&after)),
                listed(after.difference(&before))
            ));
        }
    }
    let uninstalled = removals::uninstalled(write);
    lines.extend(uninstalled.iter().map(|name| format!("{name} is removed, with its folder")));
    let staying: HashSet<Identity> = write.new.objects().map(Object::identity).collect();
    let is_uninstalled = |folder: &Folder| folder.operator_name().is_some_and(|name| uninstalled.contains(name));
    for (folder, objects) in write.old.folders.iter().filter(|(folder, _)| !is_uninstalled(folder)) {
        let gone = objects.iter().map(Object::identity).filter(|identity| !staying.contains(identity));
        lines.extend(gone.map(|identity| format!("{identity} is removed from {folder}")));
    }
    lines
}

fn images(objects: &[Object]) -> BTreeSet<&str> {
    objects
        .iter()
        .filter_map(pod::template)
        .flat_map(pod::containers)
        .map(|container| container["image"].str())
        .collect()
}
