//! Refuses a workload that can be seen never to run. It is judged once all changes are made, so any of them can repair it.

use super::{Draft, gitops};
use crate::diagnostic::{Id, Place};
use crate::k8s::{Object, workload};

fn faults(object: &Object) -> Vec<String> {
    let is_substituted = gitops::is_substituted(object);
    workload::faults(object, |text| !(is_substituted && text.contains("${")))
}

/// Remembers the faults that the patch at `place` has brought.
pub fn blame(before: &Object, after: &Object, place: &Place, draft: &mut Draft) {
    let known = faults(before);
    for fault in faults(after).into_iter().filter(|fault| !known.contains(fault)) {
        draft.broken_by.insert((after.identity(), fault), place.clone());
    }
}

pub fn check(draft: &mut Draft) {
    for (identity, object) in &draft.objects {
        for fault in faults(object) {
            let message = format!("{identity} can never run: {fault}");
            let (id, place, message, help) = match draft.broken_by.get(&(identity.clone(), fault)) {
                Some(patch) => (
                    Id::InvalidPatch,
                    patch,
                    format!("after this patch, {message}"),
                    "compare it with the rendered object",
                ),
                None => (
                    Id::InvalidWorkload,
                    &object.place,
                    message,
                    "if your `config` is not the cause, repair it with `patches` or use another version of the bundle",
                ),
            };
            draft.found.add(id, place.clone(), message, help);
        }
    }
}
