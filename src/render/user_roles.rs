//! Roles for the people who use the operator's APIs.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hasher;

use super::{Draft, roles};
use crate::bundle::Api;
use crate::config::Located;
use crate::config::spec::{Namespaces, Subject};
use crate::diagnostic::{Id, Place};
use crate::install::Install;
use crate::k8s::{Object, rbac};
use crate::yaml::{Node, map};

const GROUP_LABEL: &str = "olm.opgroup.permissions/aggregate-to-";
const ADMIN: &[&str] = &["*"];
const EDIT: &[&str] = &["create", "update", "patch", "delete"];
const VIEW: &[&str] = &["get", "list", "watch"];

/// An API that users get roles for.
pub struct UserApi<'a> {
    group: &'a str,
    resource: &'a str,
    crd: Option<&'a str>,
    role_prefix: String,
    /// What the label that an OperatorGroup selects is a hash of.
    key: String,
    place: Place,
}

impl UserApi<'_> {
    pub fn group_label(&self, level: &str) -> String {
        let mut hash = fnv::FnvHasher::default();
        hash.write(self.key.as_bytes());
        format!("{GROUP_LABEL}{:x}-{level}", hash.finish())
    }

    fn rule(&self, verbs: &[&str]) -> Node {
        roles::rule(self.group, self.resource, None, verbs)
    }

    fn crd_rule(&self) -> Option<Node> {
        self.crd.map(|crd| roles::rule("apiextensions.k8s.io", "customresourcedefinitions", Some(crd), &["get"]))
    }
}

/// Owned CRDs, owned APIServices, then `access.apis`.
pub fn apis<'a>(install: &'a Install) -> Vec<UserApi<'a>> {
    let owned = |api: &'a Api, is_crd: bool| UserApi {
        group: &api.group,
        resource: &api.resource,
        crd: is_crd.then_some(&api.name),
        role_prefix: format!("{}-{}", api.name, api.version),
        key: api.gvk().to_string(),
        place: api.place.clone(),
    };
    let at_run_time = |api: &'a Located<String>| {
        let name = api.as_str();
        let (resource, group) = name.split_once('.')?;
        Some(UserApi {
            group,
            resource,
            crd: Some(name),
            role_prefix: name.into(),
            key: name.into(),
            place: api.place.clone(),
        })
    };
    let crds = install.csv().owned_crds.iter().map(|api| owned(api, true));
    let services =
        install.csv().owned_services.iter().filter(|api| !api.resource.is_empty()).map(|api| owned(api, false));
    crds.chain(services).chain(install.operator.settings.access.apis.iter().filter_map(at_run_time)).collect()
}

pub fn api_roles(install: &Install, draft: &mut Draft) {
    for api in apis(install) {
        let on_objects =
            [("admin", ADMIN), ("edit", EDIT), ("view", VIEW)].map(|(level, verbs)| (level, level, api.rule(verbs)));
        for (suffix, level, rule) in on_objects.into_iter().chain(api.crd_rule().map(|rule| ("crdview", "view", rule)))
        {
            let values = map! {
                "name" => format!("{}-{suffix}", api.role_prefix),
                "level" => level,
                "group_label" => api.group_label(level),
                "aggregate" => install.aggregate,
            };
            if let Some(mut role) = draft.make("user-role", &values, &api.place) {
                role.body.set("rules", Node::list([rule]));
                draft.add(role);
            }
        }
    }
}

/// One role for each level that is granted, and one binding for each level and namespace.
pub fn grants(install: &Install, draft: &mut Draft) {
    let mut levels: BTreeMap<&str, BTreeMap<Option<&str>, BTreeSet<&Subject>>> = BTreeMap::new();
    let grants = &install.operator.settings.access.grants;
    let Some(place) = grants.first().map(|grant| grant.place.clone()) else { return };
    for grant in grants {
        let scopes = match &grant.namespaces {
            Namespaces::Listed(list) => list.iter().map(|namespace| Some(namespace.as_str())).collect(),
            Namespaces::All | Namespaces::Own => vec![None],
        };
        for scope in scopes {
            levels
                .entry(&grant.role)
                .or_default()
                .entry(scope)
                .or_default()
                .extend(grant.subjects.iter().map(|subject| &subject.value));
        }
    }
    for (level, scopes) in levels {
        let rules = grant_rules(install, level);
        if rules.is_empty() {
            let message = format!("{} has no API to grant", install.name());
            draft.found.add(
                Id::NoMatch,
                place.clone(),
                message,
                "list the APIs that it installs at run time in `access.apis`",
            );
        }
        let name = install.role_name(level, "grants");
        roles::role(draft, &name, None, &rules, &place);
        for (scope, subjects) in scopes {
            roles::bind(
                draft,
                &name,
                scope,
                ("ClusterRole", &name),
                &Node::list(subjects.into_iter().map(subject)),
                &place,
            );
        }
    }
}

fn grant_rules(install: &Install, level: &str) -> Node {
    let verbs = match level {
        "admin" => ADMIN.to_vec(),
        "edit" => [VIEW, EDIT].concat(),
        _ => VIEW.to_vec(),
    };
    let apis = apis(install);
    let by_resource: BTreeMap<_, _> = apis.iter().map(|api| ((api.group, api.resource), api)).collect();
    Node::list(by_resource.values().flat_map(|api| std::iter::once(api.rule(&verbs)).chain(api.crd_rule())))
}

fn subject(subject: &Subject) -> Node {
    let (key, value) =
        subject.namespace.as_deref().map_or(("apiGroup", rbac::GROUP), |namespace| ("namespace", namespace));
    map! { "kind" => &subject.kind, "name" => &subject.name, key => value }
}

/// The API that one of our user roles is for.
#[derive(Clone, Copy)]
pub struct RoleApi<'a> {
    pub group: &'a str,
    pub resource: &'a str,
    /// Whether the CSV owns it. Otherwise it is in `access.apis`.
    pub is_owned: bool,
}

impl<'a> RoleApi<'a> {
    /// Each API has one role for admins, and only that one gives an answer.
    pub fn of(role: &'a Object) -> Option<Self> {
        let is_ours = role.labels().entries().any(|(key, _)| key.starts_with(GROUP_LABEL));
        let prefix = role.name().strip_suffix("-admin").filter(|_| is_ours)?;
        let rule = role.body["rules"].items().first()?;
        let group = rule["apiGroups"].strings().next()?;
        let resource = rule["resources"].strings().next()?;
        Some(Self { group, resource, is_owned: prefix != format!("{resource}.{group}") })
    }
}
