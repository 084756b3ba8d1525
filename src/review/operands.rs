//! The user's own custom resources that the old CRDs accept and the new ones do not, or may not.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::{Change, Class, Finding, Side, Subject};
use crate::k8s::crd::{Definitions, Fault};

/// How the user's objects of one CRD fare with a change to it.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Tally {
    pub checked: usize,
    /// Of those that were checked.
    pub fitting: usize,
    /// Those that break nothing else, and meet a new rule that cannot be evaluated here.
    pub unchecked: usize,
}

impl Tally {
    pub fn add(&mut self, other: Self) {
        self.checked += other.checked;
        self.fitting += other.fitting;
        self.unchecked += other.unchecked;
    }
}

/// With the findings comes a tally for each CRD that changes and that the user has objects of, by its name.
pub fn review(old: &Side, new: &Side) -> (Vec<Finding>, BTreeMap<String, Tally>) {
    let before = Definitions::new(old.rendered.objects());
    let after = Definitions::new(new.rendered.objects());
    let crds = new.objects.iter().filter(|(_, object)| object.is_crd());
    let changed = crds.filter(|(identity, crd)| old.objects.get(identity).is_none_or(|was| was.spec() != crd.spec()));
    let changed: HashSet<&str> = changed.map(|(_, crd)| crd.name()).collect();
    let mut findings = Vec::new();
    let mut tallies: BTreeMap<String, Tally> = BTreeMap::new();
    for object in new.users_objects().filter(|object| before.of(object).is_some()) {
        let finding = |class, change, detail: String| Finding::new(class, Subject::object(object), change, detail);
        let Some(crd) = after.of(object) else {
            let why = "a cluster that does not have the CRD already refuses it";
            findings.push(finding(Class::OperandBroken, Change::LosesCrd, String::new()).because(why));
            continue;
        };
        let former = old.objects.get(&object.identity()).copied();
        let has_new_crd = changed.contains(crd.name());
        if !has_new_crd && former.is_some_and(|former| former.body == object.body) {
            continue;
        }
        // An object that is edited to fit the new CRD is judged as it is now, and so is one that is edited badly.
        let known: HashSet<Fault> = before.faults(former.unwrap_or(object)).into_iter().flatten().collect();
        let (certain, mut doubts): (Vec<_>, Vec<_>) =
            after.faults(object).into_iter().flatten().partition(Fault::is_certain);
        for fault in certain.iter().filter(|fault| former.is_none() || !known.contains(fault)) {
            findings.push(finding(Class::OperandBroken, Change::DoesNotFit, fault.to_string()));
        }
        if has_new_crd {
            doubts.retain(|doubt| certain.is_empty() && !known.contains(doubt));
            let unchecked = |doubt: &Fault| finding(Class::OperandUnchecked, Change::IsUnchecked, doubt.to_string());
            findings.extend(doubts.iter().map(unchecked));
            let tally = tallies.entry(crd.name().into()).or_default();
            if doubts.is_empty() {
                tally.checked += 1;
                tally.fitting += usize::from(certain.is_empty());
            } else {
                tally.unchecked += 1;
            }
        }
    }
    (findings, tallies)
}
