//! What changed between two sets of objects, by meaning, and how much each change matters.

mod accept;
mod admission;
mod change;
mod conversions;
mod crds;
mod deprecations;
mod escalation;
mod everyone;
mod finding;
mod grants;
mod holdings;
mod hooks;
mod immutable;
mod inquiry;
mod inventory;
mod moves;
mod operands;
mod own_apis;
mod owners;
mod permissions;
mod prerequisites;
mod reach;
mod removed;
mod restated;
mod role_changes;
mod routine;
mod rows;
mod side;
mod standing;
pub mod steps;
mod subject;
mod workloads;

use std::collections::BTreeMap;

use foldhash::HashSet;

pub use accept::lines as accept_lines;
pub use change::Change;
pub use crds::lost_from_crd;
pub use everyone::may_escalate;
pub use finding::{Finding, Grant, Step};
pub use holdings::{Holdings, holdings};
pub use inquiry::{Inquiry, Remedy};
pub use operands::Tally;
pub use removed::{Departure, departures, holds_data};
pub use rows::{Row, Verdict};
use side::Side;
pub use standing::{Standing, Truth};
pub use subject::{Hook, Subject};

pub use crate::class::{Class, Harm};
use crate::config::Config;
use crate::k8s::{Identity, rbac};
use crate::render::Rendered;
use crate::resolve::{Resolved, Ways};

/// The config that the new side belongs to.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub config: &'a Config,
    /// What the new side was rendered from. A directory that is read back has none.
    pub operators: &'a [Resolved],
}

#[derive(Default)]
pub struct Review {
    /// Sorted, so that each class is one run with its worst first.
    pub findings: Vec<Finding>,
    /// How many objects other than RBAC are added, removed or changed in any way, by kind.
    pub objects_changed: BTreeMap<String, usize>,
    /// How the user's objects fare with each CRD that changes, by its name.
    pub operands: BTreeMap<String, Tally>,
    /// In a review of several clusters, their names.
    pub clusters: Vec<String>,
    /// One for each live cluster that was asked.
    pub inquiries: Vec<Inquiry>,
    operators: Vec<rows::Operator>,
}

type Reviewer = fn(&Side, &Side, &mut Vec<Finding>);

const REVIEWERS: &[Reviewer] = &[
    permissions::review,
    workloads::review,
    admission::review,
    crds::review,
    conversions::review,
    deprecations::review,
    immutable::review,
    removed::review,
    prerequisites::review,
    inventory::operators,
    inventory::watches,
    inventory::units,
    hooks::review,
    reach::review,
];

fn find(reviewers: &[Reviewer], old: &Side, new: &Side) -> Vec<Finding> {
    let mut findings = Vec::new();
    for reviewer in reviewers {
        reviewer(old, new, &mut findings);
    }
    findings
}

fn judge(reviewers: &[Reviewer], old: &Side, new: &Side, context: Option<Context>) -> Vec<Finding> {
    judge_with(Vec::new(), reviewers, [old, new], context)
}

/// These findings and those of the reviewers, in order, each with its operator, its cause and whether it is accepted.
fn judge_with(
    mut findings: Vec<Finding>,
    reviewers: &[Reviewer],
    [old, new]: [&Side; 2],
    context: Option<Context>,
) -> Vec<Finding> {
    // Only a reviewer that has found something need be asked for its cause.
    let mut finders = Vec::new();
    for reviewer in reviewers {
        let known = findings.len();
        reviewer(old, new, &mut findings);
        finders.extend((findings.len() > known).then_some(*reviewer));
    }
    owners::assign(old, new, &mut findings);
    routine::demote(new, &mut findings);
    moves::assign(&mut findings, [old, new], context, |old, new| find(&finders, old, new));
    accept::mark(&mut findings, context.map_or(&[], |context| &context.config.accepted));
    findings.sort();
    findings.dedup();
    findings
}

/// The part of a review that `render` makes unasked, before it writes.
pub fn losses(old: &Rendered, new: &Rendered, context: Option<Context>) -> Vec<Finding> {
    judge(&[permissions::lost_by_users, crds::review, conversions::review], &Side::new(old), &Side::new(new), context)
}

/// The changes that the API server will refuse.
pub fn conflicts(old: &Rendered, new: &Rendered, context: Context) -> Vec<Finding> {
    judge(&[immutable::review], &Side::new(old), &Side::new(new), Some(context))
}

/// The escalations that people at large gain.
pub fn escalations_of_users(old: &Rendered, new: &Rendered, context: Context) -> Vec<Finding> {
    judge(&[everyone::review], &Side::new(old), &Side::new(new), Some(context))
}

impl Review {
    /// Without `ways`, a move is judged by its two versions alone.
    pub fn new(old: &Rendered, new: &Rendered, context: Option<Context>, ways: Option<&Ways>) -> Self {
        let mut old = old.clone();
        old.follow_namespaces(new);
        let new = Side { config: context.map(|context| context.config), ..Side::new(new) };
        new.share_with(&mut old);
        let old = Side::new(&old);
        let (findings, operands) = operands::review(&old, &new);
        let mut findings = judge_with(findings, REVIEWERS, [&old, &new], context);
        findings.extend(steps::review(&old, &new, context, ways));
        findings.sort();
        let changed = old.changed(&new).map(|(identity, object, _)| (identity, object));
        let changed: HashSet<&Identity> =
            old.only(&new).chain(new.only(&old)).chain(changed).map(|(it, _)| it).collect();
        let operators = rows::operators(&old, &new, &changed);
        let mut review = Self { findings, operands, operators, ..Self::default() };
        for identity in changed.into_iter().filter(|identity| identity.group != rbac::GROUP) {
            *review.objects_changed.entry(identity.kind.to_string()).or_default() += 1;
        }
        review
    }

    /// Takes in what a live cluster has shown. None of that comes with a step, so no entry for a version accepts it.
    pub fn add_live(&mut self, mut findings: Vec<Finding>, inquiry: Inquiry, context: Option<Context>) {
        accept::mark(&mut findings, context.map_or(&[], |context| &context.config.accepted));
        // Where the cluster runs what the directory had, both show the same skip.
        let skips = findings.iter().filter(|finding| finding.class == Class::VersionSkipped);
        let skips: HashSet<_> = skips.map(|finding| (&finding.subject, &finding.detail)).collect();
        self.findings.retain(|it| it.class != Class::VersionSkipped || !skips.contains(&(&it.subject, &it.detail)));
        self.findings.append(&mut findings);
        self.findings.sort();
        self.findings.dedup();
        self.inquiries.push(inquiry);
    }

    /// The reviews of several clusters as one, in which a finding that they share stands once.
    pub fn of_fleet(reviews: Vec<(String, Self)>) -> Self {
        let mut fleet = Self::default();
        let mut shared: BTreeMap<Finding, Vec<String>> = BTreeMap::new();
        for (cluster, review) in reviews {
            for finding in review.findings {
                // Clusters that come from different versions still share a finding.
                let finding = Finding { step: None, follows_milder: false, ..finding };
                shared.entry(finding).or_default().push(cluster.clone());
            }
            for (kind, count) in review.objects_changed {
                *fleet.objects_changed.entry(kind).or_default() += count;
            }
            for (crd, tally) in review.operands {
                fleet.operands.entry(crd).or_default().add(tally);
            }
            for mut operator in review.operators {
                operator.cluster = Some(cluster.clone());
                fleet.operators.push(operator);
            }
            fleet.inquiries.extend(review.inquiries);
            fleet.clusters.push(cluster);
        }
        fleet.findings = shared.into_iter().map(|(finding, clusters)| Finding { clusters, ..finding }).collect();
        fleet
    }

    pub fn by_class(&self) -> impl Iterator<Item = &[Finding]> {
        self.findings.chunk_by(|a, b| a.class == b.class)
    }
}
