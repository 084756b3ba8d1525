//! Who holds what, given a set of objects on top of the roles that every cluster has.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use foldhash::{HashMap, HashSet};

use super::GROUP;
use super::held::{Held, Role, Scope};
use super::permission::{Permission, Target, expand};
use super::subject::Subject;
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

type Bindings<'a> = BTreeMap<Subject<'a>, Vec<&'a Object>>;

#[derive(Default)]
pub struct Access<'a> {
    /// By namespace, empty for a ClusterRole, and name.
    roles: HashMap<&'a str, HashMap<&'a str, KnownRole<'a>>>,
    bindings: Bindings<'a>,
    default_bindings: Bindings<'a>,
}

struct KnownRole<'a> {
    object: &'a Object,
    expanded: OnceLock<Role<'a>>,
}

fn bindings_of<'a>(bindings: &Bindings<'a>, subject: Subject) -> Vec<&'a Object> {
    // Narrowing the map's lifetime to the question's lets any subject be looked up.
    let bindings: &BTreeMap<Subject, Vec<&'a Object>> = bindings;
    bindings.get(&subject).cloned().unwrap_or_default()
}

/// Whether a ClusterRole has a label by which other roles take up its rules.
pub fn is_aggregated(role: &Object) -> bool {
    role.labels().entries().any(|(key, _)| key.contains("aggregate-to-"))
}

fn selectors_of(role: &Object) -> &[Node] {
    role.body["aggregationRule"]["clusterRoleSelectors"].items()
}

/// Where a binding grants its role.
pub fn scope_of(binding: &Object) -> Scope<'_> {
    (binding.kind() == "RoleBinding").then(|| binding.namespace())
}

impl<'a> Access<'a> {
    pub fn new(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut access = Self::default();
        DEFAULTS.iter().for_each(|object| access.add(object));
        access.default_bindings = std::mem::take(&mut access.bindings);
        objects.into_iter().filter(|object| object.group() == GROUP).for_each(|object| access.add(object));
        access
    }

    fn add(&mut self, object: &'a Object) {
        let role = KnownRole { object, expanded: OnceLock::new() };
        match object.kind() {
            "ClusterRole" => _ = self.roles.entry("").or_default().insert(object.name(), role),
            "Role" => _ = self.roles.entry(object.namespace()).or_default().insert(object.name(), role),
            "ClusterRoleBinding" | "RoleBinding" => {
                for subject in Subject::of_binding(object) {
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
    pub fn role_of(&self, binding: &Object) -> Option<&'a Object> {
        self.known_role_of(binding).map(|role| role.object)
    }

    fn known_role_of(&self, binding: &Object) -> Option<&KnownRole<'a>> {
        let reference = &binding.body["roleRef"];
        let namespace = if reference["kind"].str() == "Role" { binding.namespace() } else { "" };
        self.roles.get(namespace)?.get(reference["name"].str())
    }

    /// The bindings among the objects that name this subject.
    pub fn bindings_of(&self, subject: Subject) -> Vec<&'a Object> {
        bindings_of(&self.bindings, subject)
    }

    /// The bindings among the objects that name this subject, or a group that it is always in.
    pub fn bindings_reaching(&self, subject: Subject) -> Vec<&'a Object> {
        let groups = subject.implied_groups();
        let subjects = groups.iter().map(|group| Subject::Group(group)).chain([subject]);
        subjects.flat_map(|subject| self.bindings_of(subject)).collect()
    }

    /// What the objects grant to this subject by name.
    pub fn direct(&self, subject: Subject) -> Held<'a> {
        self.granted_by(self.bindings_of(subject))
    }

    /// What this subject may do, as itself and as a member of its groups and of `more_groups`.
    pub fn effective(&self, subject: Subject, more_groups: &[String]) -> Held<'a> {
        let mut bindings = self.bindings_of(subject);
        for group in subject.implied_groups().iter().chain(more_groups) {
            bindings.extend(self.bindings_of(Subject::Group(group)));
            bindings.extend(bindings_of(&self.default_bindings, Subject::Group(group)));
        }
        self.granted_by(bindings)
    }

    /// What one of [`USER_ROLES`] grants when it is bound in `scope`.
    pub fn of_user_role(&self, name: &str, scope: Scope<'a>) -> Held<'a> {
        let mut held = Held::default();
        if let Some(role) = self.roles[""].get(name) {
            held.add(scope, self.expanded(role));
        }
        held
    }

    pub fn granted_by(&self, bindings: impl IntoIterator<Item = &'a Object>) -> Held<'a> {
        let mut held = Held::default();
        for binding in bindings {
            let unknown = || {
                let target = Target::UnknownRole(binding.body["roleRef"]["name"].str());
                Arc::new([Permission { namespace: None, target, verb: "use" }].into_iter().collect())
            };
            held.add(scope_of(binding), self.known_role_of(binding).map_or_else(unknown, |role| self.expanded(role)));
        }
        held
    }

    fn expanded(&self, role: &KnownRole<'a>) -> Role<'a> {
        let permissions = || self.rules(role.object).flat_map(|rule| expand(rule, None)).collect();
        role.expanded.get_or_init(|| Arc::new(permissions())).clone()
    }

    /// The roles through which one of [`USER_ROLES`] has its rules.
    pub fn parts_of_user_role(&self, name: &str) -> Vec<&'a Object> {
        self.roles[""].get(name).map(|role| self.parts(role.object)).unwrap_or_default()
    }

    /// The rules of a role that aggregates are those of the roles that it selects.
    pub fn rules(&self, role: &'a Object) -> impl Iterator<Item = &'a Node> {
        let has_own_rules = |part: &&Object| selectors_of(part).is_empty();
        self.parts(role).into_iter().filter(has_own_rules).flat_map(|part| part.body["rules"].items())
    }

    /// The role itself, and the roles that it selects, at any remove.
    fn parts(&self, role: &'a Object) -> Vec<&'a Object> {
        let mut parts = Vec::new();
        let mut pending = vec![role];
        let mut seen = HashSet::from_iter([role.name()]);
        while let Some(role) = pending.pop() {
            parts.push(role);
            let selectors = selectors_of(role);
            if selectors.is_empty() {
                continue;
            }
            let selected =
                |other: &&Object| selectors.iter().any(|selector| selector::matches(selector, other.labels()));
            let roles = self.roles[""].values().map(|role| role.object);
            pending.extend(roles.filter(selected).filter(|other| seen.insert(other.name())));
        }
        parts
    }
}
