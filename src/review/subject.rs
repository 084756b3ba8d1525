//! What a finding is about.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::k8s::{Identity, Object, rbac};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    /// admin, edit or view.
    UserRole(&'static str),
    Object(Identity),
    /// A workload, with the rights of the account that it has moved to.
    RunningAs(Identity, Grantee),
    Grantee(Grantee),
    /// By its name.
    Crd(String),
    Operator(String),
    /// By the catalog's name, with its Deployment.
    CatalogServer(String, Identity),
    Hook(Hook),
}

/// Whom a binding names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Grantee {
    Group(String),
    Account { namespace: String, name: String },
    User(String),
}

/// A way in which the API server calls an operator, with its name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Hook {
    ApiService(String),
    Conversion(String),
    Mutating(String),
    Validating(String),
}

impl Subject {
    pub fn object(object: &Object) -> Self {
        Self::Object(object.identity())
    }

    pub fn crd(crd: &Object) -> Self {
        Self::Crd(crd.name().into())
    }

    pub fn grantee(subject: rbac::Subject) -> Self {
        Self::Grantee(subject.into())
    }
}

impl From<rbac::Subject<'_>> for Grantee {
    fn from(subject: rbac::Subject) -> Self {
        match subject {
            rbac::Subject::Account { namespace, name } => {
                Self::Account { namespace: namespace.into(), name: name.into() }
            }
            rbac::Subject::User(name) => Self::User(name.into()),
            rbac::Subject::Group(name) => Self::Group(name.into()),
        }
    }
}

impl Grantee {
    pub fn borrowed(&self) -> rbac::Subject<'_> {
        match self {
            Self::Account { namespace, name } => rbac::Subject::Account { namespace, name },
            Self::User(name) => rbac::Subject::User(name),
            Self::Group(name) => rbac::Subject::Group(name),
        }
    }
}

/// Programs read this text in JSON, and users have committed it in `accept` entries: it must not change.
impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UserRole(role) => write!(f, "ClusterRole {role}"),
            Self::Object(identity) => identity.fmt(f),
            Self::RunningAs(workload, account) => write!(f, "{workload} (now as {})", account.borrowed()),
            Self::Grantee(grantee) => grantee.borrowed().fmt(f),
            Self::Crd(name) | Self::Operator(name) => f.write_str(name),
            Self::CatalogServer(name, deployment) => write!(f, "the catalog server {name} ({deployment})"),
            Self::Hook(Hook::ApiService(name)) => write!(f, "APIService {name}"),
            Self::Hook(Hook::Conversion(crd)) => write!(f, "Conversion webhook of {crd}"),
            Self::Hook(Hook::Mutating(name)) => write!(f, "Mutating webhook {name}"),
            Self::Hook(Hook::Validating(name)) => write!(f, "Validating webhook {name}"),
        }
    }
}

impl Serialize for Subject {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
