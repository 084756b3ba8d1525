//! Lets the clusters of a fleet share the objects that a bundle gives, so that what their base installs is generated once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Draft, templates};
use crate::config::Config;
use crate::diagnostic::{Diagnostics, Place};
use crate::install::Install;
use crate::k8s::{Identity, Object};

/// One entry of a base can come to a different install in each cluster, and memory must not grow with their number.
const MOST_VARIANTS: usize = 8;

/// A draft as it was begun for one install.
struct Variant {
    install: Install,
    objects: BTreeMap<Identity, Object>,
    found: Diagnostics,
}

type Variants = Mutex<Vec<Variant>>;

/// One cluster's share in the drafts of its operators, by the place that asks for each.
#[derive(Default)]
pub struct Reuse {
    drafts: Mutex<BTreeMap<Place, Arc<Variants>>>,
    templates: Option<templates::Filled>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Reuse {
    /// A share for each of these configs, in their order.
    pub fn among<'a>(configs: impl Iterator<Item = &'a Config>) -> Vec<Self> {
        let mut all: BTreeMap<&Place, Arc<Variants>> = BTreeMap::new();
        let share = |config: &'a Config| {
            let places = config.operators.iter().map(|operator| &operator.place);
            let drafts = places.map(|place| (place.clone(), all.entry(place).or_default().clone())).collect();
            Self { drafts: Mutex::new(drafts), templates: None }
        };
        configs.map(share).collect()
    }

    /// For many installs of one bundle in one namespace. No two have the same draft, but most of their objects are alike.
    pub fn of_templates() -> Self {
        Self { templates: Some(templates::Filled::default()), ..Self::default() }
    }

    /// Gives the share up. A draft is freed with the last cluster that could use it.
    pub fn release(&self) {
        locked(&self.drafts).clear();
    }

    /// Fills an empty draft as `generate` would. Every cluster hears what that reported.
    pub(super) fn begin(&self, install: Install, draft: &mut Draft, generate: fn(&Install, &mut Draft)) {
        let variants = locked(&self.drafts).get(&install.operator.place).cloned().unwrap_or_default();
        if let Some(known) = locked(&variants).iter().find(|known| known.install == install) {
            return known.copy_to(draft);
        }
        let mut found = Diagnostics::default();
        let mut fresh = Draft { filled: self.templates.as_ref(), ..Draft::new(&mut found) };
        generate(&install, &mut fresh);
        let variant = Variant { install, objects: fresh.objects, found };
        variant.copy_to(draft);
        let mut variants = locked(&variants);
        // Another cluster may have made the same in the meantime.
        if variants.len() < MOST_VARIANTS && variants.iter().all(|known| known.install != variant.install) {
            variants.push(variant);
        }
    }
}

impl Variant {
    fn copy_to(&self, draft: &mut Draft) {
        draft.objects.clone_from(&self.objects);
        draft.found.append(self.found.clone());
    }
}
