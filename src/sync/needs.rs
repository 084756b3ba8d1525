//! Which operators must run before which. An operator is known here by its position in the list.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::part::CERT_MANAGER;
use crate::bundle::{Gvk, Offer, Requirement};
use crate::k8s::Identity;
use crate::render::Rendered;
use crate::resolve::Resolved;

/// For each operator, those that it needs.
pub struct Needs(Vec<BTreeSet<usize>>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Supply<'a> {
    Package(&'a str),
    Api(&'a Gvk),
    Label(&'a str),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reach<'a> {
    AllNamespaces,
    Namespace(&'a str),
}

impl Needs {
    pub fn new(operators: &[Resolved], rendered: &Rendered) -> Self {
        let mut suppliers: HashMap<(Supply, Reach), Vec<usize>> = HashMap::default();
        for (position, resolved) in operators.iter().enumerate() {
            let listed = resolved.entry.as_ref().map(|entry| &entry.bundle.offer);
            for supply in listed.into_iter().chain([&resolved.bundle.offer]).flat_map(offered) {
                for reach in reach(resolved) {
                    suppliers.entry((supply, reach)).or_default().push(position);
                }
            }
        }
        let cert_manager = operators.iter().position(|resolved| resolved.bundle.is_cert_manager());
        let of_operator = |(position, resolved): (usize, &Resolved)| {
            let mut needed: BTreeSet<usize> = BTreeSet::new();
            for supply in resolved.requires().flat_map(required) {
                let reaches = reach(resolved).chain([Reach::AllNamespaces]);
                needed.extend(reaches.filter_map(|reach| suppliers.get(&(supply, reach))).flatten());
            }
            let mut made = rendered.made_by.get(&resolved.operator.name).into_iter().flatten();
            needed.extend(cert_manager.filter(|_| made.any(is_certificate)));
            needed.remove(&position);
            needed
        };
        Self(operators.iter().enumerate().map(of_operator).collect())
    }

    pub fn of(&self, operator: usize) -> impl Iterator<Item = usize> {
        self.0[operator].iter().copied()
    }

    /// Operators that need each other start side by side: whichever waited could hold the other's CRD back for ever.
    pub fn without_cycles(&self) -> Self {
        let cycle = self.cycles();
        let outside = |own: usize| self.of(own).filter(|other| cycle[*other] != cycle[own]).collect();
        Self((0..self.0.len()).map(outside).collect())
    }

    /// For each operator, one that stands for all that are in a cycle with it. This is Kosaraju's algorithm.
    fn cycles(&self) -> Vec<Option<usize>> {
        let mut dependents = vec![Vec::new(); self.0.len()];
        for own in 0..self.0.len() {
            self.of(own).for_each(|needed| dependents[needed].push(own));
        }
        let mut cycle = vec![None; self.0.len()];
        for first in self.needed_first().into_iter().rev() {
            let mut pending = vec![first];
            while let Some(operator) = pending.pop() {
                if cycle[operator].is_none() {
                    cycle[operator] = Some(first);
                    pending.extend(&dependents[operator]);
                }
            }
        }
        cycle
    }

    /// The order in which a depth-first walk is done with the operators.
    fn needed_first(&self) -> Vec<usize> {
        enum Step {
            Enter(usize),
            Leave(usize),
        }
        let mut is_entered = vec![false; self.0.len()];
        let mut order = Vec::new();
        let mut pending: Vec<Step> = (0..self.0.len()).map(Step::Enter).collect();
        while let Some(step) = pending.pop() {
            match step {
                Step::Enter(operator) if is_entered[operator] => {}
                Step::Enter(operator) => {
                    is_entered[operator] = true;
                    pending.push(Step::Leave(operator));
                    pending.extend(self.of(operator).map(Step::Enter));
                }
                Step::Leave(operator) => order.push(operator),
            }
        }
        order
    }
}

fn is_certificate(identity: &Identity) -> bool {
    identity.group == CERT_MANAGER && identity.kind == "Certificate"
}

fn offered(offer: &Offer) -> impl Iterator<Item = Supply<'_>> {
    let labels = offer.labels.iter().map(|label| Supply::Label(label));
    offer.apis.iter().map(Supply::Api).chain(labels).chain([Supply::Package(&offer.package)])
}

/// The resolver has seen to versions already. What must be absent is no need.
fn required(requirement: &Requirement) -> Vec<Supply<'_>> {
    match requirement {
        Requirement::Package { name, .. } => vec![Supply::Package(name)],
        Requirement::Api(api) => vec![Supply::Api(api)],
        Requirement::Label(label) => vec![Supply::Label(label)],
        Requirement::All(inner) | Requirement::Any(inner) => inner.iter().flat_map(required).collect(),
        Requirement::Not(_) | Requirement::Cel(_) => Vec::new(),
    }
}

/// Where it runs, and what it watches.
fn reach(resolved: &Resolved) -> impl Iterator<Item = Reach<'_>> {
    let own = &resolved.operator.namespace;
    let watched = match resolved.watch.watch.namespaces(own) {
        Some(namespaces) => namespaces.into_iter().map(Reach::Namespace).collect(),
        None => vec![Reach::AllNamespaces],
    };
    watched.into_iter().chain([Reach::Namespace(own)])
}
