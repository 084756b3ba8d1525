//! The order in which a render reaches the cluster: waves for Argo CD, units for Flux, and what neither can order.

mod dry_runs;
mod namespaces;
mod needs;
mod part;
mod settings;
mod stalls;
pub mod steps;
mod units;
mod waves;

pub use namespaces::{place_input, require_namespaces};
pub use part::{Part, is_custom};
pub use settings::check_units;
pub use stalls::require_tool;
pub use units::{Unit, name as unit_name};
pub use waves::of as wave_of;

use crate::baseline::Units;
use crate::config::{Config, Tool};
use crate::diagnostic::Diagnostics;
use crate::k8s::Object;
use crate::k8s::immutable::{self, Remedy};
use crate::render::Rendered;
use crate::resolve::Resolved;
use needs::Needs;

/// Gives the objects their waves, and returns the Flux units, if the config asks for those.
pub fn arrange(config: &Config, operators: &[Resolved], rendered: &mut Rendered, found: &mut Diagnostics) -> Vec<Unit> {
    let needs = Needs::new(operators, rendered);
    waves::assign(config, operators, &needs, rendered, found);
    let Some(flux) = config.sync.flux() else { return Vec::new() };
    rendered.inventory.units = Some(Units { set: config.name.clone(), namespace: flux.namespace.clone() });
    dry_runs::let_pass(rendered, config.platform);
    units::plan(config, flux, operators, &needs, rendered)
}

/// Whether the tool gets past a change that the API server refuses, by deleting this object and making it again.
pub fn gets_past(tool: &Tool, object: &Object, remedy: Remedy) -> bool {
    let is_forced = match tool {
        Tool::Flux(_) => immutable::is_forced_by_flux(object),
        Tool::ArgoCd => immutable::is_forced_by_argo(object),
        Tool::Unstated => immutable::is_forced_by_flux(object) && immutable::is_forced_by_argo(object),
    };
    is_forced && matches!(remedy, Remedy::Recreate | Remedy::OwnDefaults)
}
