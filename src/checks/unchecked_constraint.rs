//! A bundle has a CEL constraint, which is not evaluated here.

use crate::config::Config;
use crate::diagnostic::{Diagnostics, Id, listed};
use crate::resolve::Resolved;

pub fn check(_: &Config, resolved: &Resolved, found: &mut Diagnostics) {
    let unchecked: Vec<_> = resolved.requires().filter(|requirement| requirement.has_cel()).collect();
    if !unchecked.is_empty() {
        let message =
            format!("{} has a CEL constraint, which was not checked: {}", resolved.operator.name, listed(unchecked));
        found.add(Id::UncheckedConstraint, resolved.operator.place.clone(), message, "check it by hand");
    }
}
