//! Which names a config may give to namespaces and operators.

use super::located::Located;
use crate::diagnostic::{Diagnostics, Id, Place};
use crate::k8s::names;
use crate::layout;

pub fn check_namespace(name: &str, place: &Place, found: &mut Diagnostics) {
    if !names::is_label(name) {
        let help = names::LABEL_RULE;
        found.add(Id::InvalidConfig, place.clone(), format!("`{name}` is not a valid namespace"), help);
    }
}

pub fn check_namespaces(list: &[Located<String>], found: &mut Diagnostics) {
    for name in list {
        if matches!(name.as_str(), "all" | "own") {
            let message = format!("in a list, `{name}` would be a namespace's name");
            found.push(name.invalid(message, "write it alone, with no brackets"));
        }
        check_namespace(name, &name.place, found);
    }
}

/// Why an operator cannot have this name, which becomes a folder on any system.
pub fn operator_name_fault(name: &str) -> Option<&'static str> {
    let stem = name.split('.').next().unwrap_or_default();
    let is_port = stem.len() == 4 && ["com", "lpt"].contains(&stem.trim_end_matches(|c: char| c.is_ascii_digit()));
    if !names::is_subdomain(name) {
        Some("is not a valid name: use lower-case letters, digits, `-` and `.`")
    } else if layout::is_reserved(name) || is_port || ["con", "prn", "aux", "nul", "kustomization"].contains(&stem) {
        Some("is reserved, and cannot name an operator's folder")
    } else {
        None
    }
}
