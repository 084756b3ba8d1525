//! Why a call to a cluster has failed, as far as kubectl's words tell.

use crate::diagnostic::Diagnostic;

pub struct Failure {
    pub cause: Cause,
    /// It has all that kubectl said, which may quote values.
    pub error: Box<Diagnostic>,
    /// kubectl goes on past an object that fails, and prints the others.
    pub printed: Vec<u8>,
}

/// Where one call meets several of these, the first counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// The server objects to the request itself.
    Refused,
    /// The server, or a webhook that it calls, could not do the work.
    Unavailable,
    /// The request leans on something that is not there, such as a namespace or a binding's role.
    NotFound,
    NoSuchKind,
    /// The account lacks a right.
    Forbidden,
    NoAnswer,
}

impl Cause {
    pub fn of(said: &str) -> Self {
        said.lines().map(Self::of_line).min().unwrap_or(Self::NoAnswer)
    }

    /// Admission says "forbidden" too, but only RBAC goes on to name the user.
    fn of_line(line: &str) -> Self {
        const SIGNS: [(Cause, &[&str]); 6] = [
            (Cause::Refused, &["denied the request", "denied request"]),
            (Cause::Forbidden, &["is forbidden: User \"", "is forbidden: user \"", "does not support dry run"]),
            (Cause::NoSuchKind, &["no matches for kind", "doesn't have a resource type"]),
            (Cause::NotFound, &["(NotFound)"]),
            (
                Cause::Unavailable,
                &[
                    "(InternalError)",
                    "(ServiceUnavailable)",
                    "(Timeout)",
                    "(TooManyRequests)",
                    "conversion webhook for",
                ],
            ),
            (Cause::Refused, &["Error from server", " is invalid", "failed to create typed patch object"]),
        ];
        let found = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| line.contains(sign)));
        found.map_or(Self::NoAnswer, |(cause, _)| *cause)
    }

    /// Why something is not checked.
    pub fn words(self) -> &'static str {
        match self {
            Self::Forbidden => "the account lacks the right",
            Self::NoSuchKind => "the cluster does not have the kind",
            Self::NotFound => "it needs something that the cluster does not have yet",
            Self::Unavailable | Self::NoAnswer => "the server or a webhook did not answer",
            Self::Refused => "the server would not answer",
        }
    }
}

impl Failure {
    /// How many of the call's requests lacked a right.
    pub fn forbidden(&self) -> usize {
        self.error.message.lines().filter(|line| Cause::of_line(line) == Cause::Forbidden).count()
    }
}

impl From<Failure> for Diagnostic {
    fn from(failure: Failure) -> Self {
        *failure.error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_not_hidden_by_a_missing_right() {
        let forbidden = r#"Error from server (Forbidden): roles "a" is forbidden: User "u" cannot patch resource"#;
        let over_quota = r#"Error from server (Forbidden): services "b" is forbidden: exceeded quota: q"#;
        assert_eq!(Cause::of(forbidden), Cause::Forbidden);
        assert_eq!(Cause::of(&format!("{forbidden}\n{over_quota}")), Cause::Refused);
        assert_eq!(Cause::of("The connection to the server was refused"), Cause::NoAnswer);
    }
}
