//! Lets the clusters of a fleet share an operator's objects, so that what their base installs is rendered once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::config::Config;
use crate::diagnostic::{Diagnostics, Place};
use crate::install::Install;
use crate::k8s::Object;

/// Clusters can differ in ways that reach every operator, such as their proxy. Memory must not grow with their number.
const MOST_VARIANTS: usize = 4;

/// One way in which an operator has been rendered.
struct Variant {
    install: Install,
    objects: Vec<Object>,
    found: Diagnostics,
}

type Variants = Mutex<Vec<Variant>>;

/// One cluster's share in the renders of its operators, by the place that asks for each.
#[derive(Default)]
pub struct Reuse(Mutex<BTreeMap<Place, Arc<Variants>>>);

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Reuse {
    /// A share for each of these configs, in their order.
    pub fn among<'a>(configs: impl Iterator<Item = &'a Config>) -> Vec<Self> {
        let mut all: BTreeMap<&Place, Arc<Variants>> = BTreeMap::new();
        let share = |config: &'a Config| {
            let places = config.operators.iter().map(|operator| &operator.place);
            Self(Mutex::new(places.map(|place| (place.clone(), all.entry(place).or_default().clone())).collect()))
        };
        configs.map(share).collect()
    }

    /// Gives the share up. A render is freed with the last cluster that could use it.
    pub fn release(&self) {
        locked(&self.0).clear();
    }

    /// The operator's objects. Every cluster hears what rendering them reported.
    pub(super) fn operator(&self, install: &Install, found: &mut Diagnostics) -> Vec<Object> {
        let variants = locked(&self.0).get(&install.operator.place).cloned().unwrap_or_default();
        if let Some(known) = locked(&variants).iter().find(|known| known.install == *install) {
            found.append(known.found.clone());
            return known.objects.clone();
        }
        let mut reported = Diagnostics::default();
        let objects = super::operator(install, &mut reported);
        let mut variants = locked(&variants);
        // Another cluster may have rendered the same in the meantime.
        if variants.len() < MOST_VARIANTS && variants.iter().all(|known| known.install != *install) {
            variants.push(Variant { install: install.clone(), objects: objects.clone(), found: reported.clone() });
        }
        found.append(reported);
        objects
    }
}
