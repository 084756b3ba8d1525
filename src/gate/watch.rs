//! A default `watch` follows the bundle, so an upgrade could widen an operator to the whole cluster, or narrow it.

use super::Write;
use crate::baseline::{Baseline, Inventory};
use crate::diagnostic::{Diagnostics, Id};
use crate::install;
use crate::resolve::Resolved;

pub(super) fn guard(write: &Write, found: &mut Diagnostics) {
    check(&write.old.inventory, write.operators, found);
}

pub fn check(old: &Inventory, operators: &[Resolved], found: &mut Diagnostics) {
    let baseline = Baseline::new(old, operators.iter().map(Resolved::slot));
    for resolved in operators.iter().filter(|resolved| !resolved.watch.stated) {
        let name = &resolved.operator.name;
        let Some(installed) = resolved.installed_in(&baseline) else { continue };
        let before = &installed.watch;
        let after = &resolved.watch.watch;
        if before == after {
            continue;
        }
        let message =
            format!("{name} has no stated `watch`, and what it watches would change from {before} to {after}");
        let entry = if resolved.is_dependency() { "an `operators` entry for it" } else { "its entry of `operators`" };
        let help = if install::unsupported(before, resolved).is_none() {
            format!("write `watch: {before}` in {entry} to keep that, or `watch: {after}` to change it")
        } else {
            format!("this version cannot keep that; write `watch: {after}` in {entry}, or stay at the old one")
        };
        found.about(name, |found| found.add(Id::WatchChanged, resolved.operator.place.clone(), message, help));
    }
}
