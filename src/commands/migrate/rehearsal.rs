//! The dry run of `migrate apply`, for `migrate check`, which may lack the right or the field manager for it.

use std::collections::BTreeSet;

use crate::diagnostic::{Result, listed};
use crate::k8s::{Object, Target};
use crate::live::{Cause, Kubectl};
use crate::migrate::{Live, overwrites};

/// The field managers that the manual names.
const SYNCERS: [&str; 3] = ["kustomize-controller", "argocd-controller", "kubectl"];

#[derive(Default)]
pub struct Rehearsal<'a> {
    pub kubectl: Option<&'a Kubectl>,
    pub field_manager: Option<&'a str>,
    pub is_incomplete: bool,
    /// Others that have applied one of the objects, and might be the one that takes over.
    pub other_managers: BTreeSet<String>,
}

impl Rehearsal<'_> {
    /// Why `migrate apply` would refuse these objects.
    pub fn objections(&mut self, rendered: &[&Object]) -> Result<Vec<String>> {
        let Some(kubectl) = self.kubectl else {
            self.is_incomplete = true;
            return Ok(Vec::new());
        };
        let targets: Vec<Target> = rendered.iter().map(|object| Target::named_as(object)).collect();
        let now = Live::from(kubectl.ask(&targets)?);
        self.is_incomplete |= targets.iter().any(|target| now.look(&target.identity).is_unknown());
        let appliers: BTreeSet<&str> =
            now.objects().flat_map(Object::apply_entries).map(|entry| entry["manager"].str()).collect();
        let likely = SYNCERS.into_iter().find(|syncer| appliers.contains(syncer));
        let manager = self.field_manager.or(likely).unwrap_or("kubectl");
        if self.field_manager.is_none() {
            self.other_managers.extend(appliers.into_iter().filter(|other| *other != manager).map(String::from));
        }
        match kubectl.dry_run(&rendered.iter().copied().cloned().collect::<Vec<_>>(), manager) {
            Ok(applied) => Ok(overwrites::in_words(&overwrites::find(&now, &now, &applied, manager)).collect()),
            Err(failure) if failure.cause == Cause::NoAnswer => Err(failure.into()),
            Err(failure) if failure.cause == Cause::Forbidden => {
                self.is_incomplete = true;
                Ok(Vec::new())
            }
            Err(failure) => Ok(vec![format!("the dry run on the server failed: {}", failure.error.message)]),
        }
    }

    pub fn unchecked(&self) -> Option<String> {
        if self.is_incomplete {
            let what = "that the server takes the render, and that it overwrites only what OLM wrote";
            return Some(format!("Not checked: {what}; `migrate apply --dry-run` does that, with the right to write"));
        }
        (!self.other_managers.is_empty()).then(|| {
            let managers = listed(&self.other_managers);
            format!("Not checked: what is removed if {managers} takes over; name yours with --field-manager")
        })
    }
}
