//! OLM has moved on since the lock was made, so a sync would take the operator back to the locked version.

use crate::config::Config;
use crate::diagnostic::{Diagnostic, Diagnostics, Id, Severity};
use crate::resolve::{Resolved, Way};
use crate::version;

pub fn check(config: &Config, resolved: &Resolved, found: &mut Diagnostics) {
    let Some((request, entry)) = resolved.operator.request().zip(resolved.entry.as_ref()) else { return };
    if let Some(installed) = request.installed.as_ref().filter(|installed| **installed != entry.bundle.name) {
        let message = format!("OLM runs {installed}, but {} has {}", config.lock.display(), entry.bundle.name);
        let help = "before a cutover, delete the lock and the output directory and render again, so that both start at what runs";
        // An export that was kept after the cutover falls behind the lock, which does no harm.
        let running = version::lenient(version::split_csv_name(installed).1);
        let is_downgrade = Way::between(running.as_ref(), entry.bundle.offer.version.as_ref()) == Way::Backwards;
        let severity = if is_downgrade { Severity::Refusal } else { Severity::Warning };
        found.push(Diagnostic { severity, ..Id::LiveOlmInstall.at(request.place.clone(), message, help) });
    }
}
