//! Which operator of a config stands for each install, and what is rendered for it.

use std::collections::{BTreeMap, BTreeSet};

use super::running::Running;
use crate::k8s::{Identity, Object};
use crate::render::Rendered;
use crate::resolve::Resolved;

pub struct Counterparts<'a> {
    pub rendered: &'a Rendered,
    /// By their namespace, and both by their package and by their CSV.
    operators: BTreeMap<(&'a str, &'a str), &'a Resolved>,
    objects: BTreeMap<Identity, &'a Object>,
}

impl<'a> Counterparts<'a> {
    pub fn new(operators: &'a [Resolved], rendered: &'a Rendered) -> Self {
        let keyed = |resolved: &'a Resolved| {
            let names = [resolved.package(), resolved.bundle.csv.name.as_str()];
            names.map(|name| ((resolved.operator.namespace.as_str(), name), resolved))
        };
        Self {
            rendered,
            operators: operators.iter().rev().flat_map(keyed).collect(),
            objects: rendered.objects().map(|object| (object.identity(), object)).collect(),
        }
    }

    pub fn of(&self, running: &Running) -> Option<&'a Resolved> {
        let names = [running.package(), running.csv.name()];
        names.into_iter().find_map(|name| self.operators.get(&(running.namespace(), name)).copied())
    }

    /// These installs' part of the render, with the roles of their OperatorGroups. In apply order, and each once.
    pub fn objects<'r>(&self, installs: impl IntoIterator<Item = &'r Running<'r>>) -> Vec<&'a Object> {
        let of_operator = |resolved: &Resolved| {
            let made = self.rendered.made_by.get(&resolved.operator.name).into_iter().flatten();
            made.chain(self.rendered.group_roles.get(&resolved.operator.namespace).into_iter().flatten())
        };
        let wanted: BTreeSet<&Identity> =
            installs.into_iter().filter_map(|running| self.of(running)).flat_map(of_operator).collect();
        wanted.into_iter().filter_map(|identity| self.objects.get(identity).copied()).collect()
    }
}
