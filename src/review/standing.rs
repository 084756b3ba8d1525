//! Whether what an `accept` entry lets someone do is still true of a render.

use foldhash::HashMap;

use super::{Class, Subject, admission, grants, permissions};
use crate::config::Covered;
use crate::k8s::rbac::{self, Access, USER_ROLES};
use crate::k8s::{Object, pod, privileges};
use crate::render::Rendered;

/// Whatever can be the subject of a gain.
enum Holder<'a> {
    UserRole(&'static str),
    Grantee(rbac::Subject<'a>),
    Object(&'a Object),
}

pub struct Standing<'s, 'a> {
    access: &'s Access<'a>,
    /// By the text that an entry has for its subject.
    holders: HashMap<String, Holder<'a>>,
}

#[derive(PartialEq)]
pub enum Truth {
    Holds,
    HasEnded,
    NoSuchSubject,
}

impl<'s, 'a> Standing<'s, 'a> {
    pub fn new(rendered: &'a Rendered, access: &'s Access<'a>) -> Self {
        let mut holders = HashMap::default();
        let mut add = |subject: Subject, holder| holders.insert(subject.to_string(), holder);
        for object in rendered.objects() {
            add(Subject::object(object), Holder::Object(object));
            if let Some(account) = permissions::account_of(object) {
                add(Subject::RunningAs(object.identity(), account.into()), Holder::Grantee(account));
                add(Subject::grantee(account), Holder::Grantee(account));
            }
        }
        for subject in access.subjects() {
            add(Subject::grantee(subject), Holder::Grantee(subject));
        }
        for role in USER_ROLES {
            add(Subject::UserRole(role), Holder::UserRole(role));
        }
        Self { access, holders }
    }

    /// An entry for anything but a gain is the record of a change, which stays true.
    pub fn of(&self, covered: &Covered) -> Truth {
        let gains = [Class::Escalation, Class::PermissionAdded, Class::UserAccessGained];
        let (subject, detail) = match covered {
            Covered::Finding { class, subject, detail, .. } if gains.contains(class) => (subject, detail),
            _ => return Truth::Holds,
        };
        let Some(holder) = self.holders.get(subject) else { return Truth::NoSuchSubject };
        let any_of = |held: rbac::Held| grants::named_by(detail).any(|permission| held.allows(permission));
        let holds = match *holder {
            Holder::UserRole(role) => any_of(self.access.of_user_role(role, None)),
            Holder::Grantee(subject) => any_of(self.access.effective(subject, &[])),
            Holder::Object(object) => is_true_of(object, detail),
        };
        if holds { Truth::Holds } else { Truth::HasEnded }
    }
}

fn is_true_of(object: &Object, detail: &str) -> bool {
    let runs_as = permissions::account_of(object).is_some_and(|account| account.to_string() == detail);
    runs_as
        || pod::template(object).is_some_and(|template| privileges::is_true_of(template, detail))
        || admission::standing(object).iter().any(|finding| finding.detail == detail)
}
