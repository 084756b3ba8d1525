//! The objects of a cluster at one moment, as far as it was asked about them.

use std::collections::BTreeMap;
use std::fmt;

use super::{Identity, Object};
use crate::yaml::{Node, map};

#[derive(Clone, Debug, Default)]
pub struct Snapshot(BTreeMap<Identity, Seen<Object>>);

/// What is known of one object.
#[derive(Clone, Copy, Debug)]
pub enum Seen<T> {
    Present(T),
    Absent,
    /// It was not asked for, or the cluster would not say.
    Unknown,
}

/// Enough of an object to ask a cluster about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub api_version: String,
    pub identity: Identity,
    /// If set, a later object of the same name is not meant.
    pub uid: Option<String>,
}

impl Snapshot {
    /// The full answer to a question about `asked`: what is not among `found` does not exist.
    pub fn answering<'a>(asked: impl IntoIterator<Item = &'a Target>, found: Vec<Object>) -> Self {
        let mut snapshot = Self(asked.into_iter().map(|target| (target.identity.clone(), Seen::Absent)).collect());
        snapshot.join(found.into_iter().collect());
        snapshot
    }

    /// Where both know of an object, `later` holds.
    pub fn join(&mut self, later: Self) {
        self.0.extend(later.0);
    }

    pub fn look(&self, identity: &Identity) -> Seen<&Object> {
        match self.0.get(identity) {
            Some(Seen::Present(object)) => Seen::Present(object),
            Some(Seen::Absent) => Seen::Absent,
            Some(Seen::Unknown) | None => Seen::Unknown,
        }
    }

    /// Those that are known to exist, in apply order.
    pub fn objects(&self) -> impl Iterator<Item = &Object> + Clone {
        self.0.values().filter_map(|seen| seen.as_ref().present())
    }

    /// Those of one kind, in one namespace or in all.
    pub fn of_kind<'a>(
        &'a self,
        group: &'a str,
        kind: &'a str,
        namespace: Option<&'a str>,
    ) -> impl Iterator<Item = &'a Object> + Clone {
        let onward = self.0.range(Identity::new(group, kind, namespace.unwrap_or_default(), "")..);
        let alike = onward.take_while(move |(identity, _)| {
            identity.kind == kind && identity.group == group && namespace.is_none_or(|own| identity.namespace == own)
        });
        alike.filter_map(|(_, seen)| seen.as_ref().present())
    }
}

/// Says nothing of any other object.
impl FromIterator<Object> for Snapshot {
    fn from_iter<I: IntoIterator<Item = Object>>(objects: I) -> Self {
        Self(objects.into_iter().map(|object| (object.identity(), Seen::Present(object))).collect())
    }
}

impl<T> Seen<T> {
    fn as_ref(&self) -> Seen<&T> {
        match self {
            Self::Present(object) => Seen::Present(object),
            Self::Absent => Seen::Absent,
            Self::Unknown => Seen::Unknown,
        }
    }

    /// For a caller that draws nothing from a `None`.
    pub fn present(self) -> Option<T> {
        match self {
            Self::Present(object) => Some(object),
            Self::Absent | Self::Unknown => None,
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown)
    }
}

impl Target {
    pub fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        Self { api_version: api_version.into(), identity: Identity::new(group, kind, namespace, name), uid: None }
    }

    pub fn csv(namespace: &str, name: &str) -> Self {
        Self::new("operators.coreos.com/v1alpha1", "ClusterServiceVersion", namespace, name)
    }

    /// Whichever object has this one's name.
    pub fn named_as(object: &Object) -> Self {
        Self { api_version: object.api_version().into(), identity: object.identity(), uid: None }
    }

    pub fn exactly(object: &Object) -> Self {
        Self { uid: Some(object.body["metadata"]["uid"].str().into()), ..Self::named_as(object) }
    }

    pub fn stub(&self) -> Node {
        let mut metadata = map! { "name" => &*self.identity.name, "namespace" => &*self.identity.namespace };
        metadata.remove_if_empty("namespace");
        map! { "apiVersion" => &self.api_version, "kind" => &*self.identity.kind, "metadata" => metadata }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.identity.fmt(f)
    }
}
