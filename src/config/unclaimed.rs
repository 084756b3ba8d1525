//! The Subscriptions and ClusterExtensions that no entry of `operators` has named yet.

use std::collections::HashMap;

use super::olm;
use crate::diagnostic::listed;
use crate::k8s::Object;

pub struct Unclaimed {
    /// In the input's order. `None` once it is claimed.
    objects: Vec<Option<Object>>,
    /// Positions in `objects`, by each of the two ways to name one.
    by_name: HashMap<String, Vec<usize>>,
}

pub fn full_name(object: &Object) -> String {
    format!("{}/{}", olm::namespace(object), object.name())
}

impl Unclaimed {
    pub fn new(objects: Vec<Object>) -> Self {
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        for (position, object) in objects.iter().enumerate() {
            for name in [full_name(object), object.name().into()] {
                by_name.entry(name).or_default().push(position);
            }
        }
        Self { objects: objects.into_iter().map(Some).collect(), by_name }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().flatten()
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Object> {
        self.by_name.get(name).into_iter().flatten().filter_map(|position| self.objects[*position].as_ref())
    }

    /// The object of this name, if there is exactly one.
    pub fn take(&mut self, name: &str) -> Option<Object> {
        let mut present = self.by_name.get(name)?.iter().copied().filter(|position| self.objects[*position].is_some());
        let only = present.next().filter(|_| present.next().is_none())?;
        self.objects[only].take()
    }

    /// What an entry could name, for a message.
    pub fn choices(&self) -> String {
        if self.iter().next().is_none() {
            return "none; if they come through a pipe, this command needs --resources too".into();
        }
        listed(self.iter().map(full_name))
    }
}
