//! An entry of `accept` for a permission or privilege that is gone. It would let that come back unseen.

use super::RenderedCluster;
use crate::diagnostic::{Diagnostics, Id};
use crate::review::{Standing, Truth};

pub fn check(cluster: &RenderedCluster, found: &mut Diagnostics) {
    if cluster.config.accepted.is_empty() {
        return;
    }
    let standing = Standing::new(cluster.rendered, &cluster.access);
    for entry in &cluster.config.accepted {
        // An entry of a base may be for an operator that only other clusters run.
        let is_inherited = entry.place.file != cluster.config.place.file;
        let message = match standing.of(&entry.covers) {
            Truth::HasEnded => "the subject of this entry no longer has what it accepts",
            Truth::NoSuchSubject if !is_inherited => "nothing in the render is the subject of this entry",
            Truth::NoSuchSubject | Truth::Holds => continue,
        };
        found.add(Id::UnusedAccept, entry.place.clone(), message, "remove the entry, so that a return is reviewed");
    }
}
