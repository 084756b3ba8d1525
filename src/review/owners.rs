//! Which operator a finding belongs to.

use foldhash::HashMap;

use super::{Change, Class, Finding, Hook, Side, Subject, hooks, inventory, permissions};
use crate::k8s::rbac::{self, expand, is_aggregated};
use crate::k8s::{Identity, Object};

/// The operators of one side, by what is theirs.
#[derive(Default)]
struct Owners<'a> {
    objects: HashMap<Identity, &'a str>,
    /// By the group and kind that its CRDs define.
    kinds: HashMap<(&'a str, &'a str), &'a str>,
    hooks: HashMap<Hook, &'a str>,
    accounts: HashMap<rbac::Subject<'a>, &'a str>,
    /// Anyone else whom an operator's bindings name.
    bound: HashMap<rbac::Subject<'a>, &'a str>,
    /// What its ClusterRoles grant something on. A role for users counts for more than the operator's own.
    targets: HashMap<String, &'a str>,
}

impl<'a> Owners<'a> {
    fn new(side: &Side<'a>) -> Self {
        let mut owners = Self::default();
        for operator in side.operators() {
            side.objects_of(operator).for_each(|object| owners.add(operator, object));
        }
        owners
    }

    fn add(&mut self, operator: &'a str, object: &'a Object) {
        self.objects.insert(object.identity(), operator);
        self.hooks.extend(hooks::of(object).into_iter().map(|(hook, _)| (hook, operator)));
        self.accounts.extend(permissions::account_of(object).map(|account| (account, operator)));
        self.bound.extend(rbac::Subject::of_binding(object).map(|subject| (subject, operator)));
        if object.is_crd() {
            self.kinds.insert((object.spec()["group"].str(), object.spec()["names"]["kind"].str()), operator);
        }
        if object.is(rbac::GROUP, "ClusterRole") {
            let is_for_users = is_aggregated(object);
            for permission in object.body["rules"].items().iter().flat_map(|rule| expand(rule, None)) {
                let owner = self.targets.entry(permission.target.to_string()).or_insert(operator);
                if is_for_users {
                    *owner = operator;
                }
            }
        }
    }

    fn of<'f>(&'f self, finding: &'f Finding) -> Option<&'f str> {
        let by_target = || self.targets.get(&finding.permission.as_ref()?.target);
        let is_about_its_crd =
            matches!(finding.class, Class::OperandBroken | Class::OperandUnchecked | Class::DeprecatedVersion);
        let owner = match &finding.subject {
            Subject::Operator(name) => return Some(name),
            Subject::Object(identity) if is_about_its_crd => {
                self.kinds.get(&(identity.group.as_str(), identity.kind.as_str()))
            }
            Subject::Object(identity) | Subject::RunningAs(identity, _) => self.objects.get(identity),
            Subject::Crd(name) => {
                self.objects.get(&Identity::new("apiextensions.k8s.io", "CustomResourceDefinition", "", name))
            }
            Subject::Hook(hook) => self.hooks.get(hook),
            Subject::UserRole(_) => by_target(),
            Subject::Grantee(grantee) => {
                let subject = grantee.borrowed();
                self.accounts.get(&subject).or_else(by_target).or(self.bound.get(&subject))
            }
            Subject::CatalogServer(..) => None,
        };
        owner.copied()
    }
}

/// Names the operator of each finding that has none yet.
pub fn assign(old: &Side, new: &Side, findings: &mut [Finding]) {
    if findings.is_empty() {
        return;
    }
    let before = Owners::new(old);
    let after = Owners::new(new);
    let new_names: HashMap<&str, &str> = inventory::baseline(old, new).renames().collect();
    for finding in findings.iter_mut().filter(|finding| finding.operator.is_none()) {
        let sides = if finding.change == Change::Loses { [&before, &after] } else { [&after, &before] };
        let owner = sides.into_iter().find_map(|owners| owners.of(finding));
        finding.operator = owner.map(|name| new_names.get(name).copied().unwrap_or(name).into());
    }
}
