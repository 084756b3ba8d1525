//! Builds the new lock. An entry of the old one that this run did not use stays, unless the run knows that it is over.
//!
//! A run can be given only part of what a lock serves: `--resources` is forgotten, or two overlays share the file.

use std::collections::{HashMap, HashSet};

use super::context::Context;
use super::directory::DirectoryRole;
use super::resolved::Resolved;
use crate::lock::{Dependent, Entry, Lock, Provided};

/// Each is a namespace and a package.
type Places<'a> = HashSet<(&'a str, &'a str)>;

/// `entries` and `provided` are those of this run, and `operators` has at least those that name their own bundle.
pub fn lock(context: &Context, operators: &[Resolved], mut entries: Vec<Entry>, mut provided: Provided) -> Lock {
    let of_entries = entries.iter().map(|entry| (entry.namespace.as_str(), entry.package()));
    let of_operators = operators.iter().map(|own| (own.operator.namespace.as_str(), own.bundle.offer.package.as_str()));
    let filled: Places = of_entries.chain(of_operators).collect();
    let is_replaced = |old: &Entry| filled.contains(&(&old.namespace, old.package()));
    let unused: Vec<&Entry> = context.old.entries.iter().filter(|old| !is_replaced(old)).collect();
    let kept = still_wanted(context, &unused, &filled);

    let prunes = context.directory.role == DirectoryRole::Target || updates_all(context);
    let mut catalogs = context.locked_catalogs();
    let settled: HashSet<String> = catalogs.iter().map(|catalog| catalog.name.clone()).collect();
    let used: HashSet<&String> = kept.iter().filter_map(|entry| Some(&entry.listing()?.catalog)).collect();
    for old in &context.old.catalogs {
        if (used.contains(&old.name) || !prunes) && !settled.contains(&old.name) {
            catalogs.push(old.clone());
        }
    }
    for (package, met) in &context.old.provided {
        let is_needed = |requirement: &&_| kept.iter().any(|entry| entry.bundle.requires.contains(requirement));
        for requirement in met.iter().filter(is_needed) {
            let known = provided.entry(package.clone()).or_default();
            known.extend((!known.contains(requirement)).then(|| requirement.clone()));
        }
    }
    entries.extend(kept.into_iter().cloned());
    Lock::new(catalogs, entries, provided).used_by(context.old.users.clone())
}

fn updates_all(context: &Context) -> bool {
    context.options.update().is_some_and(|update| update.only.is_empty())
}

fn still_wanted<'a>(context: &Context, unused: &[&'a Entry], filled: &Places) -> Vec<&'a Entry> {
    let baseline = &context.baseline;
    let is_over = |old: &Entry| match baseline.at(&old.namespace, old.package()) {
        // The write takes this folder away, and the gate sees to it that that is meant.
        Some(_) if context.directory.role == DirectoryRole::Target => true,
        Some((folder, _)) => updates_all(context) && baseline.is_kept(folder),
        None => updates_all(context),
    };
    if context.directory.role != DirectoryRole::Target && context.options.update().is_none() {
        return unused.to_vec();
    }
    let mut kept: Vec<&Entry> =
        unused.iter().copied().filter(|old| old.needed_by().is_none() && !is_over(old)).collect();
    // A dependency stays for as long as a dependent does that this run did not see.
    let has_ended = |dependent: &Dependent| {
        let namespace = dependent.namespace();
        let package = dependent.package();
        let is_seen = filled.contains(&(namespace, package)) || !context.old.at(namespace, package).is_empty();
        let is_in_directory = baseline.at(namespace, package).is_some();
        let is_local_and_over =
            if is_in_directory { context.directory.role == DirectoryRole::Target } else { updates_all(context) };
        is_seen || is_local_and_over
    };
    // The others stay only with a dependent that is kept.
    let mut waiting: HashMap<(&str, &str), Vec<&Entry>> = HashMap::new();
    for (old, dependents) in unused.iter().filter_map(|old| Some((*old, old.needed_by()?))) {
        if !dependents.iter().all(has_ended) {
            kept.push(old);
            continue;
        }
        for dependent in dependents {
            waiting.entry((dependent.namespace(), dependent.package())).or_default().push(old);
        }
    }
    let mut pending = kept.clone();
    let mut revived = Places::new();
    while let Some(dependent) = pending.pop() {
        for old in waiting.remove(&(dependent.namespace.as_str(), dependent.package())).unwrap_or_default() {
            if revived.insert((&old.namespace, old.package())) {
                kept.push(old);
                pending.push(old);
            }
        }
    }
    kept
}
