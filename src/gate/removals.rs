//! What leaves the directory, and so leaves the cluster at the next sync that prunes.

use std::collections::BTreeSet;

use super::{Write, data};
use crate::baseline::{Baseline, Pair};
use crate::diagnostic::{Diagnostics, Id, Place, listed};
use crate::k8s::Object;
use crate::layout::Folder;
use crate::review::{self, Departure, Subject};

/// The operators whose folders go.
pub fn uninstalled<'a>(write: &Write<'a>) -> BTreeSet<&'a str> {
    let names = write.old.inventory.folders.keys().map(String::as_str);
    names.filter(|name| !write.new.inventory.folders.contains_key(*name)).collect()
}

pub fn operators(write: &Write, baseline: &Baseline, found: &mut Diagnostics) {
    let allowed: BTreeSet<&str> = write.allowed_removals.iter().map(String::as_str).collect();
    for pair in baseline.pairs.iter().filter(|pair| pair.before().is_some_and(|name| !allowed.contains(name))) {
        let (name, message) = match *pair {
            Pair::Renamed { from, to } => {
                (from, format!("{from} is now named {to}, which replaces its folder and its roles"))
            }
            Pair::Removed(name) => {
                (name, format!("{name} is no longer in the config, and removing its folder uninstalls it"))
            }
            Pair::Kept(_) | Pair::Added(_) => continue,
        };
        let place = Place::file(format!("{}/{name}", write.place.file));
        found.add(Id::OperatorRemoval, place, message, format!("pass `--allow-removal {name}` if you mean that"));
    }
}

/// A folder that stays, while the install in it gives way to another.
pub fn replaced_installs(write: &Write, found: &mut Diagnostics) {
    let staying: BTreeSet<_> = write.new.objects().map(Object::identity).collect();
    for (name, new) in write.new.inventory.operators() {
        let Some(old) = write.old.inventory.operator(name) else { continue };
        let change = if !old.may_be_of(&new.package) && old.bundle != new.bundle {
            format!("{name} changes from the package {} to {}", old.package, new.package)
        } else if old.namespace != new.namespace {
            format!("{name} moves from the namespace {} to {}", old.namespace, new.namespace)
        } else {
            continue;
        };
        let objects = write.old.in_folder(&Folder::operator(name)).iter().map(Object::identity);
        let gone: Vec<_> = objects.filter(|identity| !staying.contains(identity)).collect();
        if !gone.is_empty() {
            let message = format!("{change}, so these leave the directory: {}", listed(gone.iter().rev()));
            let help = "a sync that prunes deletes them; if that is not meant, undo the change and render again";
            found.push_about(Some(name), Id::ObjectRemoved.at(write.place.clone(), message, help).only_warning());
        }
    }
}

/// What holds data is refused. Anything else of the user's is named.
pub fn objects(write: &Write, found: &mut Diagnostics) {
    let at_stake = data::guard(write, found);
    for Departure { folder, what, why } in review::departures(write.old, write.new, &write.config.sync) {
        let operator = folder.operator_name();
        let is_told = matches!(&what, Subject::Object(identity) if at_stake.contains(identity));
        if is_told || (operator.is_some() && !write.new.folders.contains_key(folder)) {
            continue;
        }
        let help = if operator.is_some() {
            "if you need it, add it to the input"
        } else {
            "if that is not meant, put it back in the input, or pass the --resources that had it"
        };
        let diagnostic = Id::ObjectRemoved.at(write.place.clone(), format!("{what} leaves the directory: {why}"), help);
        found.push_about(operator, diagnostic.only_warning());
    }
}
