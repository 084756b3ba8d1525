//! An operator that is switched off would come back, and without its settings, because another one needs it.

use crate::config::Config;
use crate::diagnostic::{Diagnostics, Id, listed};
use crate::resolve::Resolved;

pub fn check(config: &Config, resolved: &Resolved, found: &mut Diagnostics) {
    let Some(needed_by) = resolved.entry.as_ref().and_then(|entry| entry.needed_by()) else { return };
    let package = resolved.package();
    if let Some(place) = config.disabled.get(package) {
        let message = format!("{package} has `enabled: false`, but is needed by {}", listed(needed_by));
        let help = "switch off what needs it too, or list it in `provided` if the cluster has it already";
        found.add(Id::DisabledDependency, place.clone(), message, help);
    }
}
