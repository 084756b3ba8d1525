//! Finds, among many bundles in many namespaces, the few that may meet a requirement.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::bundle::{Gvk, Offer, Requirement};

/// Positions in a list that the caller has. It must still test each one that it is given.
#[derive(Default)]
pub struct Offers(HashMap<u64, Vec<usize>>);

#[derive(Clone, Copy, Hash)]
enum Thing<'a> {
    Package(&'a str),
    Api(&'a Gvk),
    /// What every bundle offers, for the requirements that name neither.
    Anything,
}

/// Where a bundle is of use.
#[derive(Clone, Copy, Hash)]
pub enum Scope<'a> {
    Namespace(&'a str),
    Cluster,
}

/// With no `scope`, it stands for them all.
fn key(thing: Thing, scope: Option<Scope>) -> u64 {
    FixedState::default().hash_one((thing, scope))
}

impl Offers {
    /// Positions are added in rising order. One may be added several times.
    pub fn add(&mut self, position: usize, scope: Scope, offer: &Offer) {
        let things = offer.apis.iter().map(Thing::Api).chain([Thing::Package(&offer.package), Thing::Anything]);
        for key in things.flat_map(|thing| [key(thing, None), key(thing, Some(scope))]) {
            let positions = self.0.entry(key).or_default();
            if positions.last() != Some(&position) {
                positions.push(position);
            }
        }
    }

    fn find(&self, requirement: &Requirement, scope: Option<Scope>) -> impl Iterator<Item = usize> + use<'_> {
        let thing = match requirement {
            Requirement::Package { name, .. } => Thing::Package(name),
            Requirement::Api(gvk) => Thing::Api(gvk),
            _ => Thing::Anything,
        };
        self.0.get(&key(thing, scope)).into_iter().flatten().copied()
    }

    /// Rising.
    pub fn anywhere(&self, requirement: &Requirement) -> impl Iterator<Item = usize> + use<'_> {
        self.find(requirement, None)
    }

    /// Those that are of use in this namespace, in no one order.
    pub fn serving(&self, namespace: &str, requirement: &Requirement) -> impl Iterator<Item = usize> + use<'_> {
        self.find(requirement, Some(Scope::Namespace(namespace))).chain(self.find(requirement, Some(Scope::Cluster)))
    }
}
