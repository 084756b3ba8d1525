//! Access that users lose. What a bundle takes away is refused, and what the user takes away warns.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::{Write, consent};
use crate::diagnostic::{Diagnostic, Diagnostics, Id, listed};
use crate::k8s::Object;
use crate::k8s::rbac::{Access, Held, Permission, USER_ROLES};
use crate::render::RoleApi;
use crate::resolve::Resolved;
use crate::review::{Class, Finding, Subject};

/// Losing only another verb, such as `deletecollection`, does not lose the API.
const VERBS: [&str; 7] = ["get", "list", "watch", "create", "update", "patch", "delete"];

pub fn report(write: &Write, findings: &[Finding], found: &mut Diagnostics) {
    let mut by_operator: BTreeMap<Option<&str>, Vec<&Finding>> = BTreeMap::new();
    for finding in findings.iter().filter(|finding| finding.class == Class::UserAccessLost) {
        by_operator.entry(finding.operator.as_deref()).or_default().push(finding);
    }
    if by_operator.is_empty() {
        return;
    }
    let sides = Sides::new(write);
    let operators = write.handout().by_name();
    for (name, lost) in by_operator {
        let refusals = name.and_then(|name| operators.get(name)).map(|resolved| sides.refusals(write, resolved, &lost));
        let refusals = refusals.unwrap_or_default();
        if refusals.is_empty() {
            let help = "if that is not meant, undo the edit; `olmrender diff --base HEAD` has the details";
            found.push_about(name, Id::UserAccessLost.at(write.place.clone(), message(&lost), help).only_warning());
        }
        for refusal in refusals {
            found.push_about(name, refusal);
        }
    }
}

fn message(lost: &[&Finding]) -> String {
    let subjects: BTreeSet<_> = lost.iter().map(|finding| &finding.subject).collect();
    format!("this render takes access to {} away from {}", listed(targets(lost)), listed(subjects))
}

fn targets<'a>(lost: &[&'a Finding]) -> BTreeSet<&'a str> {
    lost.iter().filter_map(|finding| Some(finding.permission.as_ref()?.target.as_str())).collect()
}

/// What admin, edit and view hold.
struct UserRoles<'a>(HashMap<&'static str, Held<'a>>);

impl<'a> UserRoles<'a> {
    fn given(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let access = Access::new(objects);
        Self(USER_ROLES.into_iter().map(|role| (role, access.of_user_role(role, None))).collect())
    }

    fn allow(&self, role: &str, permission: Permission) -> bool {
        self.0.get(role).is_some_and(|held| held.allows(permission))
    }
}

/// How a bundle has come to give less.
#[derive(PartialEq)]
enum Cause {
    /// Its CSV no longer owns the API.
    Disowned,
    /// A role that it ships has shrunk or gone.
    ShippedRole,
}

struct Sides<'a> {
    /// Each API that had our user roles, by group and resource.
    had_roles: HashMap<(&'a str, &'a str), RoleApi<'a>>,
    /// The groups of APIServices that go. Unlike a CRD, these are pruned.
    ended_groups: HashSet<&'a str>,
    from_old_bundles: UserRoles<'a>,
    after: UserRoles<'a>,
}

impl<'a> Sides<'a> {
    fn new(write: &Write<'a>) -> Self {
        let served = |object: &'a Object| {
            object.is("apiregistration.k8s.io", "APIService").then(|| object.spec()["group"].str())
        };
        let still_served: HashSet<&str> = write.new.objects().filter_map(served).collect();
        let old_folders = write.old.folders.iter().filter(|(folder, _)| !folder.is_users());
        let of_old_bundles = old_folders.flat_map(|(_, objects)| objects);
        let apis = of_old_bundles.clone().filter_map(RoleApi::of);
        let mut had_roles = HashMap::default();
        for api in apis {
            had_roles.entry((api.group, api.resource)).or_insert(api).is_owned |= api.is_owned;
        }
        Self {
            had_roles,
            ended_groups: write
                .old
                .objects()
                .filter_map(served)
                .filter(|group| !still_served.contains(group))
                .collect(),
            from_old_bundles: UserRoles::given(of_old_bundles),
            after: UserRoles::given(write.new.objects()),
        }
    }

    fn refusals(&self, write: &Write, resolved: &Resolved, lost: &[&Finding]) -> Vec<Diagnostic> {
        let as_shipped = UserRoles::given(&resolved.bundle.objects);
        let caused_by = |cause: Cause| -> Vec<&Finding> {
            let has_cause = |finding: &&Finding| self.cause(finding, resolved, &as_shipped).as_ref() == Some(&cause);
            lost.iter().copied().filter(has_cause).collect()
        };
        let refusal = |lost: &[&Finding], help: String, lines: Vec<String>| {
            Id::UserAccessLost.at(write.place.clone(), message(lost), help).with_lines(lines)
        };
        let name = &resolved.operator.name;
        let mut refusals = Vec::new();
        let disowned = caused_by(Cause::Disowned);
        if !disowned.is_empty() {
            let (place, lines) = access_lines(resolved, &targets(&disowned));
            let help = format!(
                "{name} no longer owns these APIs, but they stay in the cluster. If nobody needs them, \
                 `olmrender diff --fail-on review` prints what to accept; to keep the access, add this {place}:"
            );
            refusals.push(refusal(&disowned, help, lines));
        }
        let shrunk = caused_by(Cause::ShippedRole);
        if !shrunk.is_empty() {
            let (how, lines) = consent::cheapest(&shrunk);
            let help = format!("a role that {name} shipped gave that; put such a role in your input, or {how}");
            refusals.push(refusal(&shrunk, help, lines));
        }
        refusals
    }

    /// `None` if the loss is the user's own doing, or is not that of an API which stays.
    fn cause(&self, finding: &Finding, resolved: &Resolved, as_shipped: &UserRoles) -> Option<Cause> {
        let grant = finding.permission.as_ref()?;
        let (group, resource) = grant.api.as_ref().map(|(group, resource)| (group.as_str(), resource.as_str()))?;
        let mut owned = resolved.bundle.csv.owned_apis();
        let is_owned = owned.any(|api| api.group == group && [api.resource.as_str(), "*"].contains(&resource));
        let is_listed = resolved.operator.settings.access.apis.iter().any(|api| api.value == grant.target);
        if is_owned || is_listed || resource.contains('/') || self.ended_groups.contains(group) {
            return None;
        }
        if let Some(api) = self.had_roles.get(&(group, resource)) {
            return api.is_owned.then_some(Cause::Disowned);
        }
        let Subject::UserRole(role) = finding.subject else { return None };
        let is_lost = |verb: &&str| grant.verbs.iter().any(|lost| lost == verb || lost == "*");
        let is_taken = |verb| {
            let permission = Permission::on(None, verb, group, resource);
            self.from_old_bundles.allow(role, permission)
                && !self.after.allow(role, permission)
                && !as_shipped.allow(role, permission)
        };
        VERBS.into_iter().filter(is_lost).any(is_taken).then_some(Cause::ShippedRole)
    }
}

/// Where to paste, and the lines that list these APIs beside those that are listed already.
fn access_lines(resolved: &Resolved, lost: &BTreeSet<&str>) -> (String, Vec<String>) {
    let operator = &resolved.operator;
    let mut apis = lost.clone();
    apis.extend(operator.settings.access.apis.iter().map(|api| api.as_str()));
    let access = ["      access:".to_owned(), format!("        apis: [{}]", Vec::from_iter(apis).join(", "))];
    consent::in_entry(resolved, access.into())
}
