//! One row for each operator that changes, with which a report starts.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::{Finding, Review, Side, inventory};
use crate::k8s::Identity;

/// An operator of either side.
pub struct Operator {
    name: String,
    from: Option<String>,
    to: Option<String>,
    /// Whether any of its objects differs. A finding gives it a row too.
    is_changed: bool,
    /// In a review of several clusters, the one that it is in.
    pub(super) cluster: Option<String>,
}

/// The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    NeedsReview,
    Accepted,
    NothingToReview,
}

#[derive(Serialize)]
pub struct Row<'a> {
    pub name: &'a str,
    /// `None` where it is not installed.
    pub from: Option<&'a str>,
    pub to: Option<&'a str>,
    pub verdict: Verdict,
    pub worst: Option<&'a Finding>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<&'a str>,
}

/// `changed` has the objects that are added, removed or changed.
pub fn operators(old: &Side, new: &Side, changed: &HashSet<&Identity>) -> Vec<Operator> {
    let version =
        |side: &Side, name| side.rendered.inventory.operator(name).map(|it| it.version.clone()).unwrap_or_default();
    let differs = |side: &Side, name| side.objects_of(name).any(|object| changed.contains(&object.identity()));
    let pairs = inventory::baseline(old, new).pairs.into_iter().map(|pair| (pair.before(), pair.now()));
    let operator = |(before, now): (Option<_>, Option<_>)| {
        Some(Operator {
            name: String::from(now.or(before)?),
            from: before.map(|name| version(old, name)),
            to: now.map(|name| version(new, name)),
            is_changed: before.is_some_and(|name| differs(old, name)) || now.is_some_and(|name| differs(new, name)),
            cluster: None,
        })
    };
    pairs.filter_map(operator).collect()
}

impl Verdict {
    pub fn of(finding: &Finding) -> Self {
        match (finding.class.needs_review(), finding.accepted) {
            (true, false) => Self::NeedsReview,
            (true, true) => Self::Accepted,
            (false, _) => Self::NothingToReview,
        }
    }
}

impl Review {
    /// Those that need review come first. Clusters in which an operator fares alike share a row.
    pub fn rows(&self) -> Vec<Row<'_>> {
        let worst = self.worst_findings();
        let mut rows: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for Operator { name, from, to, is_changed, cluster } in &self.operators {
            let worst = worst.get(&(cluster.as_deref(), name.as_str())).copied();
            if *is_changed || worst.is_some() {
                let verdict = worst.map_or(Verdict::NothingToReview, Verdict::of);
                let key = (verdict, name.as_str(), from.as_deref(), to.as_deref(), worst);
                rows.entry(key).or_default().extend(cluster.as_deref());
            }
        }
        let row = |((verdict, name, from, to, worst), clusters)| Row { name, from, to, verdict, worst, clusters };
        rows.into_iter().map(row).collect()
    }

    /// By cluster and operator.
    fn worst_findings(&self) -> HashMap<(Option<&str>, &str), &Finding> {
        let rank = |finding: &Finding| (Verdict::of(finding), finding.harm);
        let mut worst = HashMap::default();
        for finding in &self.findings {
            let Some(operator) = finding.operator.as_deref() else { continue };
            let clusters = finding.clusters.iter().map(|cluster| Some(cluster.as_str()));
            for cluster in clusters.chain(finding.clusters.is_empty().then_some(None)) {
                let known = worst.entry((cluster, operator)).or_insert(finding);
                if rank(finding) < rank(known) {
                    *known = finding;
                }
            }
        }
        worst
    }
}
