//! The gate of a render that goes to no directory.

use super::{Built, Cluster};
use crate::diagnostic::Diagnostics;
use crate::gate;
use crate::render::Rendered;

impl Cluster {
    /// `None` if the objects must not be handed out.
    pub fn gate_stream(&self, built: &Built, found: &mut Diagnostics) -> Option<()> {
        gate::watch::check(&built.inventory, &built.resolution.operators, found);
        let nothing = Rendered::default();
        gate::escalation::guard(&self.handout(built), || &nothing, found);
        self.settle(found)
    }
}
