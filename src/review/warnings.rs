//! The part of a review that `render` says unasked, before it writes.

use std::collections::BTreeSet;

use super::{Class, Finding, Side, conversions, crds, permissions, run};
use crate::diagnostic::{Diagnostics, Id, Place, counted, listed};
use crate::render::Rendered;

pub fn warn_of_losses(old: &Rendered, new: &Rendered, place: &Place, found: &mut Diagnostics) {
    let findings = run(&[permissions::review, crds::review, conversions::review], &Side::new(old), &Side::new(new));
    let lost: Vec<&Finding> = findings.iter().filter(|finding| finding.class == Class::UserAccessLost).collect();
    if !lost.is_empty() {
        let subjects: BTreeSet<_> = lost.iter().map(|finding| &finding.subject).collect();
        let apis: BTreeSet<_> = lost.iter().filter_map(|finding| Some(&finding.permission.as_ref()?.target)).collect();
        let message = format!("this render takes access to {} away from {}", listed(apis), listed(subjects));
        let help = "list APIs that are now installed at run time in `access.apis`; see `olmrender diff --base HEAD`";
        found.add(Id::UserAccessLost, place.clone(), message, help);
    }
    let breaking: Vec<&Finding> = findings
        .iter()
        .filter(|finding| matches!(finding.class, Class::CrdBreaking | Class::OrphanedConversion))
        .collect();
    for of_crd in breaking.chunk_by(|a, b| a.subject == b.subject) {
        let Finding { subject, change, detail, .. } = of_crd[0];
        let message = format!(
            "this render makes {} to {subject}; the first: it {change} {detail}",
            counted(of_crd.len(), "breaking change")
        );
        found.add(
            Id::CrdBreaking,
            place.clone(),
            message,
            "check stored objects against it; `olmrender diff --base HEAD` has the details",
        );
    }
}
