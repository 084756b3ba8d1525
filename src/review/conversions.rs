//! CRDs that outlive their conversion webhook. Reading their objects then fails, and so does deleting a namespace.

use super::side::CRD;
use super::{Change, Class, Finding, Side, Subject};

pub fn review(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    for (identity, before) in old.of_kind(CRD).filter(|(_, object)| object.is_crd() && object.has_conversion_webhook())
    {
        // A CRD that leaves the directory is never pruned, so it goes on as it was.
        let after = new.objects.get(identity).copied().unwrap_or(before);
        let target = after.conversion_service();
        let lost = if !after.has_conversion_webhook() {
            (after.spec()["versions"].items().len() > 1).then(|| (Change::LosesConversion, String::new()))
        } else if old.objects.contains_key(&before.conversion_service()) && !new.objects.contains_key(&target) {
            Some((Change::LosesConversionService, target.to_string()))
        } else {
            None
        };
        let why = "objects stored in another version can no longer be read correctly";
        findings.extend(lost.map(|(change, detail)| {
            Finding::new(Class::OrphanedConversion, Subject::crd(before), change, detail).because(why)
        }));
    }
}
