//! What one subject's roles grant that another set of roles does not.
//!
//! Roles are compared before they are multiplied by namespaces and subjects: a role that is the same on both sides
//! costs nothing more, and each combination of roles is worked out once.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::k8s::rbac::{Held, Permission, Permissions, Role, Scope, Target, applies_in};

/// Roles that grant the same have one id, on either side.
type RoleId = usize;

/// All that decides what is new in one scope.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Question {
    is_namespace: bool,
    bound: BTreeSet<RoleId>,
    /// What the same side binds cluster-wide, and so says already.
    wider: BTreeSet<RoleId>,
    other: BTreeSet<RoleId>,
}

/// The same permissions in each of some scopes. The permissions themselves have no namespace.
pub struct Beyond<'a> {
    pub permissions: Rc<[Permission<'a>]>,
    pub scopes: Vec<Scope<'a>>,
}

#[derive(Default)]
pub struct Comparer<'a> {
    roles: Vec<Role<'a>>,
    by_content: HashMap<Role<'a>, RoleId>,
    /// The role is kept here, so that no other takes its address.
    by_address: HashMap<*const Permissions<'a>, (RoleId, Role<'a>)>,
    answers: BTreeMap<Question, Rc<[Permission<'a>]>>,
}

impl<'a> Comparer<'a> {
    /// What `held` grants and `other` does not, less whatever a wider permission in `held` already says.
    pub fn beyond(&mut self, held: &Held<'a>, other: &Held<'a>) -> Vec<Beyond<'a>> {
        let own_everywhere = self.ids(held.bound_in(None));
        let other_everywhere = self.ids(other.bound_in(None));
        let mut questions: BTreeMap<Question, Vec<Scope>> = BTreeMap::new();
        for scope in held.scopes() {
            let bound = self.ids(held.bound_in(scope));
            let other = &self.ids(other.bound_in(scope)) | &other_everywhere;
            if !bound.is_subset(&other) {
                let wider = if scope.is_some() { own_everywhere.clone() } else { BTreeSet::new() };
                questions
                    .entry(Question { is_namespace: scope.is_some(), bound, wider, other })
                    .or_default()
                    .push(scope);
            }
        }
        let answer = |(question, scopes)| {
            let answer = self.answers.entry(question).or_insert_with_key(|question| answer(question, &self.roles));
            Beyond { permissions: answer.clone(), scopes }
        };
        questions.into_iter().map(answer).collect()
    }

    fn ids(&mut self, roles: &[Role<'a>]) -> BTreeSet<RoleId> {
        roles.iter().map(|role| self.id(role)).collect()
    }

    fn id(&mut self, role: &Role<'a>) -> RoleId {
        let known = self.by_address.entry(Arc::as_ptr(role)).or_insert_with(|| {
            let id = self.by_content.entry(role.clone()).or_insert_with(|| {
                self.roles.push(role.clone());
                self.roles.len() - 1
            });
            (*id, role.clone())
        });
        known.0
    }
}

fn answer<'a>(question: &Question, roles: &[Role<'a>]) -> Rc<[Permission<'a>]> {
    let union = |ids: &BTreeSet<RoleId>| match ids.first().filter(|_| ids.len() == 1) {
        Some(only) => roles[*only].clone(),
        None => Arc::new(ids.iter().flat_map(|id| roles[*id].iter()).collect()),
    };
    let held = union(&question.bound);
    let wider = union(&question.wider);
    let other = union(&question.other);
    let condition_verbs: HashSet<&str> =
        other.iter().filter(|other| is_own_condition(*other)).map(|other| other.verb).collect();
    let is_said = |permission: Permission| {
        other.allows(permission)
            || wider.allows(permission)
            || held.has_wider(permission)
            || (is_own_condition(permission) && condition_verbs.contains(permission.verb))
    };
    let scope = question.is_namespace.then_some("");
    let beyond: Vec<_> =
        held.iter().filter(|permission| applies_in(*permission, scope) && !is_said(*permission)).collect();
    let readable: HashSet<Permission> = beyond.iter().copied().filter(|p| matches!(p.verb, "get" | "*")).collect();
    beyond.into_iter().filter(|permission| !goes_with_its_api(*permission, &readable)).collect()
}

/// An OperatorCondition is named after the CSV, so access to it moves with each version and means the same.
fn is_own_condition(permission: Permission) -> bool {
    matches!(
        permission.target,
        Target::Resource { group: "operators.coreos.com", resource: "operatorconditions", name: Some(_) }
    )
}

/// Reading an API's CRD comes and goes with reading the API, and would double each such finding.
fn goes_with_its_api(permission: Permission, changed: &HashSet<Permission>) -> bool {
    let Target::Resource { resource: "customresourcedefinitions", name: Some(crd), .. } = permission.target else {
        return false;
    };
    let (resource, group) = crd.split_once('.').unwrap_or_default();
    permission.verb == "get"
        && ["get", "*"].iter().any(|verb| changed.contains(&Permission::on(None, verb, group, resource)))
}
