//! A custom resource of the input that its CRD, as rendered, refuses or may refuse.

use super::RenderedCluster;
use crate::diagnostic::{Diagnostics, Id};
use crate::k8s::Object;
use crate::k8s::crd::{Definitions, Fault, Problem};

pub fn check(cluster: &RenderedCluster, found: &mut Diagnostics) {
    for (object, faults) in operands(cluster) {
        for fault in faults.iter().filter(|fault| fault.is_certain()) {
            let help = "change the object to fit the CRD of this version of its operator";
            found.add(Id::InvalidOperand, object.place.at(fault.pos), format!("{}: {fault}", object.identity()), help);
        }
    }
}

/// One warning for each object. An invalid one gets none, since a missing field or a wrong type stops rules too.
pub fn check_unchecked(cluster: &RenderedCluster, found: &mut Diagnostics) {
    for (object, faults) in operands(cluster).filter(|(_, faults)| !faults.iter().any(Fault::is_certain)) {
        if let Some(fault) = faults.iter().find(|fault| fault.problem == Problem::Unchecked) {
            let help = "check it with `kubectl apply --dry-run=server`, on a cluster that has this CRD";
            found.add(
                Id::UncheckedOperand,
                object.place.at(fault.pos),
                format!("{}: {fault}", object.identity()),
                help,
            );
        }
    }
}

fn operands<'a>(cluster: &'a RenderedCluster) -> impl Iterator<Item = (&'a Object, Vec<Fault>)> {
    let definitions = Definitions::new(cluster.rendered.objects());
    cluster.config.resources.iter().filter_map(move |object| Some((object, definitions.faults(object)?)))
}
