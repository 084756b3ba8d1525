//! What changed between two sets of objects, by meaning, and how much each change matters.

mod accept;
mod admission;
mod change;
mod conversions;
mod crds;
mod escalation;
mod finding;
mod grants;
mod holdings;
mod hooks;
mod immutable;
mod inventory;
mod operands;
mod owners;
mod permissions;
mod removed;
mod role_changes;
mod side;
mod subject;
mod workloads;

use std::collections::BTreeMap;

pub use change::Change;
pub use finding::{Finding, Grant};
pub use holdings::{Holdings, holdings};
pub use removed::{Departure, departures};
use side::Side;
pub use subject::{Hook, Subject};

pub use crate::class::{Class, Harm};
use crate::config::Located;
use crate::config::spec::Acceptance;
use crate::k8s::rbac;
use crate::render::Rendered;

#[derive(Default)]
pub struct Review {
    /// Sorted, so that each class is one run with its worst first.
    pub findings: Vec<Finding>,
    /// How many objects other than RBAC are added, removed or changed in any way, by kind.
    pub objects_changed: BTreeMap<String, usize>,
    /// In a review of several clusters, their names.
    pub clusters: Vec<String>,
}

type Reviewer = fn(&Side, &Side, &mut Vec<Finding>);

const REVIEWERS: &[Reviewer] = &[
    operands::review,
    permissions::review,
    workloads::review,
    admission::review,
    crds::review,
    conversions::review,
    immutable::review,
    removed::review,
    inventory::operators,
    inventory::watches,
    hooks::review,
];

fn run(reviewers: &[Reviewer], old: &Side, new: &Side, accepted: &[Located<Acceptance>]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for reviewer in reviewers {
        reviewer(old, new, &mut findings);
    }
    owners::assign(old, new, &mut findings);
    accept::mark(&mut findings, accepted);
    findings.sort();
    findings.dedup();
    findings
}

/// The part of a review that `render` makes unasked, before it writes.
pub fn losses(old: &Rendered, new: &Rendered) -> Vec<Finding> {
    run(&[permissions::review, crds::review, conversions::review], &Side::new(old), &Side::new(new), &[])
}

impl Review {
    pub fn new(old: &Rendered, new: &Rendered, accepted: &[Located<Acceptance>]) -> Self {
        let old = Side::new(old);
        let new = Side::new(new);
        let mut review = Self { findings: run(REVIEWERS, &old, &new, accepted), ..Self::default() };
        let changed = old.changed(&new).map(|(identity, object, _)| (identity, object));
        for (identity, _) in old.only(&new).chain(new.only(&old)).chain(changed) {
            if identity.group != rbac::GROUP {
                *review.objects_changed.entry(identity.kind.to_string()).or_default() += 1;
            }
        }
        review
    }

    /// The reviews of several clusters as one, in which a finding that they share stands once.
    pub fn of_fleet(reviews: Vec<(String, Self)>) -> Self {
        let mut fleet = Self::default();
        let mut shared: BTreeMap<Finding, Vec<String>> = BTreeMap::new();
        for (cluster, review) in reviews {
            for finding in review.findings {
                shared.entry(finding).or_default().push(cluster.clone());
            }
            for (kind, count) in review.objects_changed {
                *fleet.objects_changed.entry(kind).or_default() += count;
            }
            fleet.clusters.push(cluster);
        }
        fleet.findings = shared.into_iter().map(|(finding, clusters)| Finding { clusters, ..finding }).collect();
        fleet
    }

    pub fn by_class(&self) -> impl Iterator<Item = &[Finding]> {
        self.findings.chunk_by(|a, b| a.class == b.class)
    }
}
