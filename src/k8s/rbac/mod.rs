//! The one RBAC evaluator, behind rendering, `diff`, `can-i` and `check`.
//!
//! Rules are split into single permissions, so the order and grouping of rules and roles never matter.

mod access;
mod held;
mod permission;
mod subject;

pub use access::{Access, USER_ROLES, is_aggregated, scope_of};
pub use held::{Held, Role, Scope, applies_in};
pub use permission::{Permission, Permissions, Target, expand, may_create};
pub use subject::Subject;

pub const GROUP: &str = "rbac.authorization.k8s.io";
