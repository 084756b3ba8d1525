//! Which entries of a lock are this set's. A stream has no directory, so only the lock can tell that an operator has gone.
//!
//! Overlays may share a lock, so an entry that a run does not use is no proof of that.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Built, Cluster};
use crate::diagnostic::{Diagnostics, Id, Place};
use crate::lock::{Dependent, Entry, Lock, User};
use crate::resolve::{Resolution, Resolved};
use crate::source::disk;

fn slot(resolved: &Resolved) -> Dependent {
    Dependent::new(&resolved.operator.namespace, resolved.package())
}

fn slot_of(entry: &Entry) -> Dependent {
    Dependent::new(&entry.namespace, entry.package())
}

impl Cluster {
    fn has_default_lock(&self) -> bool {
        disk::is_same(&self.config.lock, &self.config.default_lock)
    }

    /// This set as a lock would know it, with no operators.
    fn as_user(&self) -> User {
        let lock = disk::canonical(&self.config.lock);
        let from_lock = |path: &Path| {
            let path = disk::canonical(path);
            let common = lock.ancestors().skip(1).find(|folder| path.starts_with(folder));
            disk::relative(&path, common.unwrap_or(&lock))
        };
        let file = Path::new(&*self.config.place.file);
        User {
            set: self.config.name.clone(),
            output: from_lock(&self.config.own_output),
            file: file.is_file().then(|| from_lock(file)),
            operators: BTreeSet::new(),
        }
    }

    /// Notes this set's operators in a lock that others may use too.
    pub(super) fn claim_entries(&self, resolution: &mut Resolution) {
        let is_alone = self.has_default_lock() && !self.has_outside_input && resolution.lock.users.is_empty();
        if is_alone || !self.has_config() {
            return;
        }
        // What comes from outside, and what that needs, may differ from run to run of one set.
        let is_own = |resolved: &&Resolved| {
            !self.has_outside_input || !(resolved.operator.lacks_entry.is_some() || resolved.is_dependency())
        };
        let mut own = self.as_user();
        let mut users = resolution.lock.users.clone();
        let earlier =
            users.extract_if(.., |user| (&user.set, &user.output, &user.file) == (&own.set, &own.output, &own.file));
        let earlier: Vec<Dependent> = earlier.flat_map(|user| user.operators).collect();
        own.operators.extend(earlier.into_iter().chain(resolution.operators.iter().filter(is_own).map(slot)));
        users.push(own);
        resolution.lock = std::mem::take(&mut resolution.lock).used_by(users);
    }

    /// The entries that are this set's, and that this run does not use.
    fn lacking<'a>(&self, lock: &'a Lock, operators: &[Resolved]) -> Vec<&'a Entry> {
        let used: BTreeSet<Dependent> = operators.iter().map(slot).collect();
        let claimed: BTreeSet<&Dependent> = lock.users.iter().flat_map(|user| &user.operators).collect();
        let has_no_overlay = lock.users.is_empty() && operators.iter().all(|it| it.operator.lacks_entry.is_none());
        let owns_the_rest = self.has_default_lock() && (!self.has_outside_input || has_no_overlay);
        let uses_the_rest =
            owns_the_rest && lock.entries.iter().map(slot_of).any(|it| used.contains(&it) && !claimed.contains(&it));
        let own = self.as_user();
        let alike = || lock.users.iter().filter(|user| (&user.set, &user.output) == (&own.set, &own.output));
        // Where a file's name is not known, the set is taken to be the one that it lacks least of.
        let possible = alike().filter(|user| !uses_the_rest && (user.file.is_none() || own.file.is_none()));
        let nearest = possible.min_by_key(|user| user.operators.difference(&used).count());
        let record = alike().find(|user| user.file == own.file).or(nearest);
        let is_own = |slot: &Dependent| {
            record.is_some_and(|user| user.operators.contains(slot)) || (owns_the_rest && !claimed.contains(slot))
        };
        lock.entries.iter().filter(|entry| !used.contains(&slot_of(entry)) && is_own(&slot_of(entry))).collect()
    }

    /// Refuses a locked stream that would uninstall an operator. `allowed` are the packages that the user lets go.
    pub fn refuse_lacking(&self, built: &Built, allowed: &[String], found: &mut Diagnostics) {
        let lock = self.config.lock.display();
        let lacking = self.lacking(&built.resolution.lock, &built.resolution.operators);
        for entry in lacking.into_iter().filter(|entry| !allowed.iter().any(|name| name == entry.package())) {
            let (package, namespace) = (entry.package(), &entry.namespace);
            let message =
                format!("{lock} has {package} in {namespace} and this stream lacks it, so a sync would uninstall it");
            let mut folders = built.inventory.operators();
            let remedy = match folders.find(|(_, installed)| entry.is_at(&installed.namespace, &installed.package)) {
                Some((folder, _)) => format!("run `olmrender render --allow-removal {folder}` with this config"),
                None => "run `olmrender update` with this config, which also moves each operator that can move".into(),
            };
            let help = format!("put it back in the input; if you mean that, {remedy}, and commit the lock");
            found.add(Id::OperatorRemoval, Place::file(&lock), message, help);
        }
    }
}
