//! Who holds what, given a set of objects on top of the roles that every cluster has.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::sync::LazyLock;

use super::{GROUP, Permission, Permissions, Target, expand};
use crate::diagnostic::Place;
use crate::k8s::{Object, selector};
use crate::yaml::Node;

/// The ClusterRoles that people are bound to in a namespace.
pub const USER_ROLES: [&str; 3] = ["admin", "edit", "view"];

/// The default roles and group bindings of Kubernetes, one JSON object a line, as `make bless-schema` recorded them.
static DEFAULTS: LazyLock<Vec<Object>> = LazyLock::new(|| {
    let objects = include_str!("defaults.jsonl").lines().filter_map(|line| serde_json::from_str(line).ok());
    objects.map(|body| Object::new(body, &Place::default())).collect()
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject<'a> {
    Account { namespace: &'a str, name: &'a str },
    User(&'a str),
    Group(&'a str),
}

impl<'a> Subject<'a> {
    /// Whoever authenticates under this user name.
    pub fn user(name: &'a str) -> Self {
        let account = name.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':'));
        account.map_or(Self::User(name), |(namespace, name)| Self::Account { namespace, name })
    }

    fn in_binding(subject: &'a Node, binding: &'a Object) -> Option<Self> {
        let name = subject["name"].text()?;
        match subject["kind"].str() {
            "ServiceAccount" => {
                Some(Self::Account { namespace: subject["namespace"].text().unwrap_or(binding.namespace()), name })
            }
            "User" => Some(Self::user(name)),
            "Group" => Some(Self::Group(name)),
            _ => None,
        }
    }

    /// The groups that the API server puts this subject in.
    fn implied_groups(self) -> Vec<String> {
        match self {
            Self::Account { namespace, .. } => {
                vec![
                    "system:authenticated".into(),
                    "system:serviceaccounts".into(),
                    format!("system:serviceaccounts:{namespace}"),
                ]
            }
            Self::User("system:anonymous") => vec!["system:unauthenticated".into()],
            Self::User(_) => vec!["system:authenticated".into()],
            Self::Group(_) => Vec::new(),
        }
    }
}

impl fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Account { namespace, name } => write!(f, "ServiceAccount {namespace}/{name}"),
            Self::User(name) => write!(f, "User {name}"),
            Self::Group(name) => write!(f, "Group {name}"),
        }
    }
}

#[derive(Default)]
pub struct Access<'a> {
    /// By namespace, empty for a ClusterRole, and name.
    roles: HashMap<(&'a str, &'a str), &'a Object>,
    bindings: BTreeMap<Subject<'a>, Vec<&'a Object>>,
    default_bindings: Vec<&'a Object>,
}

impl<'a> Access<'a> {
    pub fn new(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut access = Self::default();
        for object in DEFAULTS.iter() {
            if object.kind().ends_with("Binding") { access.default_bindings.push(object) } else { access.add(object) }
        }
        objects.into_iter().filter(|object| object.group() == GROUP).for_each(|object| access.add(object));
        access
    }

    fn add(&mut self, object: &'a Object) {
        match object.kind() {
            "ClusterRole" => _ = self.roles.insert(("", object.name()), object),
            "Role" => _ = self.roles.insert((object.namespace(), object.name()), object),
            "ClusterRoleBinding" | "RoleBinding" => {
                for subject in object.body["subjects"].items().iter().filter_map(|s| Subject::in_binding(s, object)) {
                    self.bindings.entry(subject).or_default().push(object);
                }
            }
            _ => {}
        }
    }

    /// The subjects that the objects bind, in order.
    pub fn subjects(&self) -> impl Iterator<Item = Subject<'a>> {
        self.bindings.keys().copied()
    }

    /// The role that a binding refers to.
    pub fn role_of(&self, binding: &'a Object) -> Option<&'a Object> {
        let reference = &binding.body["roleRef"];
        let namespace = if reference["kind"].str() == "Role" { binding.namespace() } else { "" };
        self.roles.get(&(namespace, reference["name"].str())).copied()
    }

    /// What the objects grant to this subject by name.
    pub fn direct(&self, subject: Subject) -> Permissions<'a> {
        let mut held = Permissions::default();
        self.bindings_of(subject).for_each(|binding| self.grant(binding, &mut held));
        held
    }

    /// What this subject may do, as itself and as a member of its groups and of `more_groups`.
    pub fn effective(&self, subject: Subject, more_groups: &[String]) -> Permissions<'a> {
        let mut held = self.direct(subject);
        held.extend(self.through_groups(subject, more_groups).iter());
        held
    }

    pub fn through_groups(&self, subject: Subject, more_groups: &[String]) -> Permissions<'a> {
        let mut held = Permissions::default();
        for group in subject.implied_groups().iter().chain(more_groups) {
            let names_group =
                |binding: &&Object| binding.body["subjects"].items().iter().any(|s| s["name"].str() == group);
            let defaults = self.default_bindings.iter().copied().filter(names_group);
            self.bindings_of(Subject::Group(group)).chain(defaults).for_each(|binding| self.grant(binding, &mut held));
        }
        held
    }

    /// What a ClusterRole grants when it is bound in `namespace`, or cluster-wide.
    pub fn of_cluster_role(&self, name: &str, namespace: Option<&'a str>) -> Permissions<'a> {
        let role = self.roles.iter().find(|(key, _)| **key == ("", name));
        let rules = role.map(|(_, role)| self.rules(role)).unwrap_or_default();
        rules.into_iter().flat_map(|rule| expand(rule, namespace)).collect()
    }

    fn bindings_of(&self, subject: Subject) -> impl Iterator<Item = &'a Object> + use<'a> {
        // Narrowing the map's lifetime to the question's lets any subject be looked up.
        let bindings: &BTreeMap<Subject, Vec<&'a Object>> = &self.bindings;
        bindings.get(&subject).cloned().unwrap_or_default().into_iter()
    }

    fn grant(&self, binding: &'a Object, held: &mut Permissions<'a>) {
        let namespace = (binding.kind() == "RoleBinding").then(|| binding.namespace());
        if let Some(role) = self.role_of(binding) {
            held.extend(self.rules(role).into_iter().flat_map(|rule| expand(rule, namespace)));
        } else {
            let target = Target::UnknownRole(binding.body["roleRef"]["name"].str());
            held.extend([Permission { namespace, target, verb: "use" }]);
        }
    }

    /// A role's rules. Those of an aggregating role are the rules of the roles it selects, at any remove.
    fn rules(&self, role: &'a Object) -> Vec<&'a Node> {
        let (mut rules, mut pending, mut seen) = (Vec::new(), vec![role], HashSet::from([role.name()]));
        while let Some(role) = pending.pop() {
            let selectors = role.body["aggregationRule"]["clusterRoleSelectors"].items();
            if selectors.is_empty() {
                rules.extend(role.body["rules"].items());
                continue;
            }
            let selected = |other: &&Object| {
                other.kind() == "ClusterRole"
                    && selectors.iter().any(|selector| selector::matches(selector, other.labels()))
            };
            pending.extend(self.roles.values().copied().filter(selected).filter(|other| seen.insert(other.name())));
        }
        rules
    }
}
