//! CRDs that outlive their conversion webhook. Reading their objects then fails, and so does deleting a namespace.

use super::{Change, Class, Finding, Side, Subject};
use crate::k8s::{Identity, Object};

fn has_webhook(crd: &Object) -> bool {
    crd.spec()["conversion"]["strategy"].str() == "Webhook"
}

fn service(crd: &Object) -> Identity {
    let service = crd.spec().path(&["conversion", "webhook", "clientConfig", "service"]);
    Identity::new("", "Service", service["namespace"].str(), service["name"].str())
}

pub fn review(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    for (identity, before) in old.objects.iter().filter(|(_, object)| object.is_crd() && has_webhook(object)) {
        // A CRD that leaves the directory is never pruned, so it goes on as it was.
        let after = new.objects.get(identity).unwrap_or(before);
        let target = service(after);
        let lost = if !has_webhook(after) {
            (after.spec()["versions"].items().len() > 1).then(|| (Change::LosesConversion, String::new()))
        } else if old.objects.contains_key(&service(before)) && !new.objects.contains_key(&target) {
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
