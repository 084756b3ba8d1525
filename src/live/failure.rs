//! Why a call to a cluster has failed, as far as kubectl's words tell.

use crate::diagnostic::Diagnostic;

pub struct Failure {
    pub cause: Cause,
    /// It has all that kubectl said, which may quote values.
    pub error: Box<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// The account lacks a right.
    Forbidden,
    NoSuchKind,
    /// The request leans on something that is not there, such as a namespace or a binding's role.
    NotFound,
    /// The server has some other objection.
    Refused,
    NoAnswer,
}

impl Cause {
    /// Admission says "forbidden" too, but only RBAC goes on to name the user.
    pub fn of(said: &str) -> Self {
        const SIGNS: [(Cause, &[&str]); 4] = [
            (Cause::Forbidden, &["is forbidden: User \"", "is forbidden: user \"", "does not support dry run"]),
            (Cause::NoSuchKind, &["no matches for kind", "doesn't have a resource type"]),
            (Cause::NotFound, &["(NotFound)"]),
            (Cause::Refused, &["Error from server", " is invalid", "failed to create typed patch object"]),
        ];
        let found = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| said.contains(sign)));
        found.map_or(Self::NoAnswer, |(cause, _)| *cause)
    }
}

impl From<Failure> for Diagnostic {
    fn from(failure: Failure) -> Self {
        *failure.error
    }
}
