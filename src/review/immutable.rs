//! Fields that the API server will not change in place.

use super::{Change, Class, Finding, Side, Subject};
use crate::k8s::crd::Definitions;
use crate::k8s::immutable::{self, Conflict, Remedy};
use crate::sync;

pub fn review(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    let definitions = Definitions::new(new.rendered.objects());
    for (identity, before, after) in old.changed(new) {
        let frozen = definitions.frozen_changes(before, after);
        let frozen = frozen.into_iter().map(|detail| Conflict { detail, remedy: Remedy::MoveData });
        for Conflict { detail, remedy } in immutable::conflicts(before, after).into_iter().chain(frozen) {
            let is_forced = new.config.is_some_and(|config| sync::gets_past(&config.sync, after, remedy));
            let why = match remedy {
                _ if is_forced => "the sync deletes the object and makes it again",
                Remedy::Recreate | Remedy::MoveData => "the sync fails until the object is deleted and made again",
                Remedy::OwnDefaults => "the sync fails, since no apply can remove the server's own `rollingUpdate`",
                Remedy::ResetConversion => "the sync fails, since no apply can remove the injected `caBundle`",
            };
            let subject = Subject::Object(identity.clone());
            let finding = Finding::new(Class::ImmutableField, subject, Change::Changes, detail).because(why);
            findings.push(Finding { remedy: Some(remedy), ..finding });
        }
    }
}
