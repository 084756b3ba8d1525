//! Escalations for people at large: for admin, edit and view, and for the groups that everyone is in.

use super::escalation;
use super::grants::{self, Holder};
use super::role_changes::Comparer;
use super::{Class, Finding, Side, Subject};
use crate::k8s::Object;
use crate::k8s::rbac::{self, Access, USER_ROLES};

const GROUPS: [&str; 3] = ["system:authenticated", "system:serviceaccounts", "system:unauthenticated"];

/// A quick test that is true of every role or binding that can bring such a finding.
pub fn may_escalate(object: &Object) -> bool {
    if object.group() != rbac::GROUP {
        return false;
    }
    let is_risky = |permission| escalation::risk_in_user_role(permission).is_some();
    let has_risky_rule =
        || object.body["rules"].items().iter().flat_map(|rule| rbac::expand(rule, Some(""))).any(is_risky);
    let is_for_users = rbac::is_aggregated(object) && (object.body["aggregationRule"].is_map() || has_risky_rule());
    is_for_users || GROUPS.iter().any(|group| binds(object, group))
}

fn binds(binding: &Object, group: &str) -> bool {
    rbac::Subject::of_binding(binding).any(|subject| subject == rbac::Subject::Group(group))
}

/// These are among the findings of the review of permissions, so one `accept` entry serves both.
pub(super) fn review(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    let before = Access::new(old.rendered.objects());
    let after = Access::new(new.rendered.objects());
    let mut comparer = Comparer::default();
    let mut gains = Vec::new();
    for role in USER_ROLES {
        let gained = comparer.beyond(&after.of_user_role(role, None), &before.of_user_role(role, None));
        gains.extend(grants::gains(&Subject::UserRole(role), Holder::Role, &gained));
    }
    for group in GROUPS.map(rbac::Subject::Group) {
        let gained = comparer.beyond(&after.direct(group), &before.effective(group, &[]));
        gains.extend(grants::gains(&Subject::grantee(group), Holder::User, &gained));
    }
    findings.extend(gains.into_iter().filter(|finding| finding.class == Class::Escalation));
}
