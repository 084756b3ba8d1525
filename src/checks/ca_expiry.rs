//! The CA of the `manual` provider has ended, or soon will. Nothing renews it, and the API server then fails each call.
//!
//! Only `check` reads the clock, so that a render gives the same answer on any day.

use std::time::SystemTime;

use super::RenderedCluster;
use crate::diagnostic::{Diagnostics, Id};
use crate::install::Install;

pub fn check(_: &RenderedCluster, install: &Install, found: &mut Diagnostics) {
    let now = SystemTime::now();
    let is_served = install.csv().endpoints().next().is_some();
    let Some(expiry) = install.certificates.expiry().filter(|expiry| is_served && expiry.is_near(now)) else { return };
    let (id, tense) = if expiry.has_passed(now) { (Id::CaExpired, "expired") } else { (Id::CaExpiring, "expires") };
    let message = format!("the CA in `caBundle`, by which {} is trusted, {tense} on {}", install.name(), expiry.date());
    let help = "add a new CA to `caBundle` and issue the operator's certificate from it, or use a provider that renews";
    found.add(id, install.operator.place.clone(), message, help);
}
