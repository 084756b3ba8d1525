//! The objects of one operator while the generators work on them.

use std::collections::BTreeMap;

use super::{deployments, runnable, templates};
use crate::bundle::advice;
use crate::diagnostic::{Diagnostics, Id, Place};
use crate::install::Install;
use crate::k8s::{Identity, Object, stored};
use crate::yaml::Node;

pub struct Draft<'a> {
    pub objects: BTreeMap<Identity, Object>,
    /// The patch that brought each fault of a workload.
    pub broken_by: BTreeMap<(Identity, String), Place>,
    pub found: &'a mut Diagnostics,
    pub filled: Option<&'a templates::Filled>,
}

impl<'a> Draft<'a> {
    pub fn new(found: &'a mut Diagnostics) -> Self {
        Self { objects: BTreeMap::new(), broken_by: BTreeMap::new(), found, filled: None }
    }

    /// The object of a template, to be changed before it is added.
    pub fn make(&mut self, template: &str, values: &Node, place: &Place) -> Option<Object> {
        let fill = || templates::objects(template, values, place);
        let objects = self.filled.map_or_else(fill, |filled| filled.get(format!("{template} {place} {values}"), fill));
        self.found.take(objects)?.pop()
    }

    pub fn generate(&mut self, template: &str, values: &Node, place: &Place) {
        if let Some(object) = self.make(template, values, place) {
            self.add(object);
        }
    }

    /// OLM parity: what it generates overwrites what the bundle ships under the same name.
    pub fn add(&mut self, object: Object) {
        let identity = object.identity();
        let body = object.body.clone();
        if let Some(earlier) = self.objects.insert(identity, object).filter(|earlier| earlier.body != body) {
            let message = format!("{} is replaced by the one generated from the CSV", earlier.identity());
            self.found.add(Id::DuplicateEntry, earlier.place, message, advice::LIVE_WITH);
        }
    }

    /// The objects in apply order, each as the API server will store it.
    pub fn finish(mut self) -> Vec<Object> {
        runnable::check(&mut self);
        for object in self.objects.values_mut() {
            deployments::spell_out_strategy(object);
            stored::normalize(object);
        }
        self.objects.into_values().collect()
    }

    /// Calls `change` on each of the CSV's Deployments, but not on one that the bundle ships as an object.
    pub fn each_deployment(&mut self, install: &Install, mut change: impl FnMut(&mut Object)) {
        for entry in &install.csv().deployments {
            self.deployment(install, &entry.name).map(&mut change);
        }
    }

    pub fn deployment(&mut self, install: &Install, name: &str) -> Option<&mut Object> {
        self.objects.get_mut(&Identity::new("apps", "Deployment", install.namespace(), name))
    }
}
