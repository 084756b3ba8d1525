//! What keeps a GitOps tool from deleting one of OLM's objects. The objects that it becomes need the same.

use std::collections::BTreeSet;

use crate::k8s::{Object, SYNC_OPTIONS};

pub const COMPARE_OPTIONS: &str = "argocd.argoproj.io/compare-options";
pub const FLUX_PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";

/// One option in an annotation that lists options.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PruneGuard {
    pub annotation: &'static str,
    pub option: &'static str,
}

const KNOWN: [PruneGuard; 6] = [
    PruneGuard { annotation: SYNC_OPTIONS, option: "Prune=false" },
    PruneGuard { annotation: SYNC_OPTIONS, option: "Prune=confirm" },
    PruneGuard { annotation: SYNC_OPTIONS, option: "Delete=false" },
    PruneGuard { annotation: SYNC_OPTIONS, option: "Delete=confirm" },
    PruneGuard { annotation: COMPARE_OPTIONS, option: "IgnoreExtraneous" },
    PruneGuard { annotation: FLUX_PRUNE, option: "disabled" },
];

impl PruneGuard {
    /// Flux reads its guard from a label too.
    pub fn all_of(object: &Object) -> BTreeSet<Self> {
        let has = |guard: &Self| {
            let stated = [object.annotations(), object.labels()].map(|map| map[guard.annotation].str());
            stated
                .iter()
                .flat_map(|options| options.split(','))
                .any(|option| option.trim().eq_ignore_ascii_case(guard.option))
        };
        KNOWN.into_iter().filter(has).collect()
    }
}
