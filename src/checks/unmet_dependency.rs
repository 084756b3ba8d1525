//! An operator needs a package or an API that nothing offers.

use crate::diagnostic::{Diagnostics, Id, listed};
use crate::resolve::Resolved;

pub fn check(resolved: &Resolved, found: &mut Diagnostics) {
    if !resolved.unmet.is_empty() {
        let message =
            format!("{} needs what nothing in the set offers: {}", resolved.operator.name, listed(&resolved.unmet));
        let help = "add the operator that has it, or list it in `provided` if the cluster has it already";
        found.add(Id::UnmetDependency, resolved.operator.place.clone(), message, help);
    }
}
