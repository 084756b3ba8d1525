//! The user's own custom resources that the old CRDs accept and the new ones do not.

use super::{Change, Class, Finding, Side, Subject};
use crate::k8s::crd::{Definitions, Fault};

pub fn review(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    let before = Definitions::new(old.rendered.objects());
    let after = Definitions::new(new.rendered.objects());
    let folders = new.rendered.folders.iter().filter(|(folder, _)| folder.is_users());
    for object in folders.flat_map(|(_, objects)| objects) {
        let identity = object.identity();
        // An object that is edited to fit the new CRD is judged as it is now, and so is one that is edited badly.
        let Some(known) = before.faults(old.objects.get(&identity).unwrap_or(&object)) else { continue };
        let Some(faults) = after.faults(object) else {
            let why = "a cluster that does not have the CRD already refuses it";
            findings
                .push(Finding::new(Class::OperandBroken, Subject::object(object), Change::LosesCrd, "").because(why));
            continue;
        };
        let is_new = |fault: &Fault| !old.objects.contains_key(&identity) || !known.contains(fault);
        for fault in faults.iter().filter(|fault| fault.is_certain() && is_new(fault)) {
            findings.push(Finding::new(
                Class::OperandBroken,
                Subject::object(object),
                Change::DoesNotFit,
                fault.to_string(),
            ));
        }
    }
}
