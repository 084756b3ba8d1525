//! The operators that leave OLM together, and what stays behind.

use std::collections::{BTreeMap, BTreeSet};

use super::live::{CSV, Live};
use super::running::Running;
use crate::k8s::{Identity, Object};

pub struct Leaving<'a> {
    /// Their CSVs and Subscriptions.
    objects: BTreeSet<Identity>,
    /// Where OLM will still have an operator.
    shared: BTreeSet<&'a str>,
    /// The CSVs that stay, by the CRDs that they own.
    staying_owners: BTreeMap<&'a str, Vec<&'a Object>>,
}

impl<'a> Leaving<'a> {
    pub fn new<'r>(live: &'a Live, installs: impl IntoIterator<Item = &'r Running<'r>>) -> Self {
        let objects = installs.into_iter().flat_map(|running| [running.csv, running.subscription]);
        let objects: BTreeSet<Identity> = objects.map(Object::identity).collect();
        let mut shared = BTreeSet::new();
        let mut staying_owners: BTreeMap<&str, Vec<&Object>> = BTreeMap::new();
        let of_olm = live.of_olm(CSV).chain(live.of_olm("Subscription"));
        for staying in of_olm.filter(|object| !objects.contains(&object.identity())) {
            shared.insert(staying.namespace());
            for api in staying.spec()["customresourcedefinitions"]["owned"].items() {
                staying_owners.entry(api["name"].str()).or_default().push(staying);
            }
        }
        Self { objects, shared, staying_owners }
    }

    /// Of a CSV or a Subscription.
    pub fn includes(&self, identity: &Identity) -> bool {
        self.objects.contains(identity)
    }

    /// Whether OLM will still have an operator in this namespace.
    pub fn shares(&self, namespace: &str) -> bool {
        self.shared.contains(namespace)
    }

    pub fn staying_owners(&self, crd: &str) -> &[&'a Object] {
        self.staying_owners.get(crd).map_or(&[], Vec::as_slice)
    }
}
