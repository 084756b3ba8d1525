//! A snapshot of a cluster, seen as OLM's installs.

use std::fmt;
use std::str::FromStr;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::OLM;
use super::index::{self, ByName, Index};
use crate::diagnostic::{Id, Place, Result, listed};
pub use crate::k8s::Target;
use crate::k8s::{Identity, Object, Seen, Snapshot, names};
use crate::yaml::Node;

pub const CSV: &str = "ClusterServiceVersion";
pub const COPIED_FROM: &str = "olm.copiedFrom";

#[derive(Clone, Debug, Default)]
pub struct Live {
    snapshot: Snapshot,
    index: OnceLock<Index>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SubscriptionName {
    pub namespace: String,
    pub name: String,
}

impl Live {
    pub fn add(&mut self, objects: impl IntoIterator<Item = Object>) {
        self.join(objects.into_iter().collect());
    }

    pub fn join(&mut self, later: Snapshot) {
        self.snapshot.join(later);
        self.index = OnceLock::new();
    }

    /// In apply order.
    pub fn objects(&self) -> impl Iterator<Item = &Object> + Clone {
        self.snapshot.objects()
    }

    pub fn look(&self, identity: &Identity) -> Seen<&Object> {
        self.snapshot.look(identity)
    }

    /// For what a survey or a backup always covers. Of anything else, only [`Self::look`] tells whether it is absent.
    pub fn get(&self, identity: &Identity) -> Option<&Object> {
        self.look(identity).present()
    }

    pub fn find(&self, target: &Target) -> Option<&Object> {
        self.get(&target.identity).filter(|object| target.uid.as_deref().is_none_or(|wanted| uid(object) == wanted))
    }

    /// OLM's objects of one kind, less the copies of a CSV that it puts into watched namespaces.
    pub fn of_olm<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Object> + Clone {
        self.snapshot.of_kind(OLM, kind, None).filter(|object| !is_copy(object))
    }

    pub fn of_olm_in<'a>(&'a self, kind: &'a str, namespace: &'a str) -> impl Iterator<Item = &'a Object> + Clone {
        self.snapshot.of_kind(OLM, kind, Some(namespace)).filter(|object| !is_copy(object))
    }

    pub fn subscriptions(&self) -> Vec<SubscriptionName> {
        self.of_olm("Subscription").map(SubscriptionName::of).collect()
    }

    pub fn subscription(&self, name: &SubscriptionName) -> Result<&Object> {
        self.get(&Identity::new(OLM, "Subscription", &name.namespace, &name.name)).ok_or_else(|| {
            let help = format!("name one of: {}", listed(self.subscriptions()));
            Id::Usage.at(Place::default(), format!("there is no Subscription {name}"), help)
        })
    }

    pub fn is_subscribed(&self, csv: &Object) -> bool {
        self.index().subscribed.contains(&csv.identity())
    }

    pub fn is_openshift(&self) -> bool {
        self.index().is_openshift
    }

    pub(super) fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(self))
    }

    /// What one part of the index has under this namespace and name.
    pub(super) fn under<'a>(
        &'a self,
        part: fn(&Index) -> &ByName,
        namespace: &str,
        name: &str,
    ) -> impl Iterator<Item = &'a Object> + use<'a> {
        index::under(part(self.index()), namespace, name).iter().filter_map(|identity| self.get(identity))
    }
}

impl FromIterator<Object> for Live {
    fn from_iter<I: IntoIterator<Item = Object>>(objects: I) -> Self {
        objects.into_iter().collect::<Snapshot>().into()
    }
}

impl From<Snapshot> for Live {
    fn from(snapshot: Snapshot) -> Self {
        Self { snapshot, index: OnceLock::new() }
    }
}

fn is_copy(object: &Object) -> bool {
    let is_marked = object.labels().get(COPIED_FROM).is_some() || object.body["status"]["reason"].str() == "Copied";
    object.kind() == CSV && is_marked
}

pub fn uid(object: &Object) -> &str {
    object.body["metadata"]["uid"].str()
}

pub fn owners(object: &Object) -> &[Node] {
    object.body["metadata"]["ownerReferences"].items()
}

pub fn finalizers(object: &Object) -> impl Iterator<Item = &str> + Clone {
    object.body["metadata"]["finalizers"].strings()
}

pub fn is_being_deleted(object: &Object) -> bool {
    !object.body["metadata"]["deletionTimestamp"].is_empty()
}

impl SubscriptionName {
    pub fn of(subscription: &Object) -> Self {
        Self { namespace: subscription.namespace().into(), name: subscription.name().into() }
    }
}

impl FromStr for SubscriptionName {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        match text.split_once('/') {
            Some((namespace, name)) if names::is_label(namespace) && names::is_subdomain(name) => {
                Ok(Self { namespace: namespace.into(), name: name.into() })
            }
            _ => Err("write it as NAMESPACE/SUBSCRIPTION"),
        }
    }
}

impl fmt::Display for SubscriptionName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}
