//! Single permissions, and sets of them that answer "is this allowed?" in constant time.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashSet;
use foldhash::fast::FixedState;

use crate::yaml::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target<'a> {
    /// `resource` may end in `/subresource`. With no `name`, every object.
    Resource {
        group: &'a str,
        resource: &'a str,
        name: Option<&'a str>,
    },
    Url(&'a str),
    /// Whatever is in a role that the cluster supplies and whose rules we cannot see.
    UnknownRole(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Permission<'a> {
    /// `None` is cluster-wide.
    pub namespace: Option<&'a str>,
    pub target: Target<'a>,
    pub verb: &'a str,
}

impl<'a> Permission<'a> {
    pub fn on(namespace: Option<&'a str>, verb: &'a str, group: &'a str, resource: &'a str) -> Self {
        Self { namespace, verb, target: Target::Resource { group, resource, name: None } }
    }
}

impl<'a> Target<'a> {
    /// Reads what `Display` writes.
    pub fn parse(text: &'a str) -> Self {
        if let Some(url) = text.strip_prefix("URL ") {
            return Self::Url(url);
        }
        if let Some(name) = text.strip_prefix("the cluster's role ") {
            return Self::UnknownRole(name);
        }
        let (kind, name) = text.split_once(" named ").map_or((text, None), |(kind, name)| (kind, Some(name)));
        let (resource, group) = kind.split_once('.').unwrap_or((kind, ""));
        Self::Resource { group, resource, name }
    }
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resource { group, resource, name } => {
                write!(f, "{resource}{}{group}", if group.is_empty() { "" } else { "." })?;
                name.map_or(Ok(()), |name| write!(f, " named {name}"))
            }
            Self::Url(url) => write!(f, "URL {url}"),
            Self::UnknownRole(name) => write!(f, "the cluster's role {name}"),
        }
    }
}

/// Every permission that a `PolicyRule` grants when bound in `namespace`.
pub fn expand<'a>(rule: &'a Node, namespace: Option<&'a str>) -> impl Iterator<Item = Permission<'a>> {
    let named = &rule["resourceNames"];
    let names = named.strings().map(Some).chain(named.is_empty().then_some(None));
    let kinds = rule["apiGroups"].strings().flat_map(|group| rule["resources"].strings().map(move |r| (group, r)));
    let resources = kinds
        .flat_map(move |(group, resource)| names.clone().map(move |name| Target::Resource { group, resource, name }));
    // A URL has no namespace, so only a cluster-wide binding grants one.
    let urls = rule["nonResourceURLs"].strings().filter(move |_| namespace.is_none()).map(Target::Url);
    let verbs = rule["verbs"].strings();
    resources.chain(urls).flat_map(move |target| verbs.clone().map(move |verb| Permission { namespace, target, verb }))
}

#[derive(Default)]
pub struct Permissions<'a> {
    all: HashSet<Permission<'a>>,
    /// The same, in the order of the rules. Walking a large set in that order is far kinder to the cache.
    in_order: Vec<Permission<'a>>,
    /// Those of `all` that match by prefix or suffix, which a hash lookup cannot find.
    patterns: Vec<Permission<'a>>,
    /// Whether any has `*` as its verb, group or resource. Most sets have none, and need not look for one.
    wildcards: bool,
}

/// The order of the rules makes no difference.
impl PartialEq for Permissions<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.all == other.all
    }
}

impl Eq for Permissions<'_> {}

impl Hash for Permissions<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let hashes = self.iter().map(|permission| FixedState::default().hash_one(permission));
        state.write_u64(hashes.fold(0, u64::wrapping_add));
    }
}

impl<'a> Extend<Permission<'a>> for Permissions<'a> {
    fn extend<I: IntoIterator<Item = Permission<'a>>>(&mut self, permissions: I) {
        // With their number known, the set is sized once and not hashed again as it grows.
        let permissions: Vec<Permission> = permissions.into_iter().collect();
        self.all.reserve(permissions.len());
        self.in_order.reserve(permissions.len());
        for permission in permissions {
            let pattern = match permission.target {
                Target::Resource { resource, .. } => resource.starts_with("*/"),
                Target::Url(url) => url.ends_with('*'),
                Target::UnknownRole(_) => false,
            };
            self.wildcards |= permission.verb == "*"
                || matches!(
                    permission.target,
                    Target::Resource { group: "*", .. } | Target::Resource { resource: "*", .. }
                );
            if self.all.insert(permission) {
                self.in_order.push(permission);
                self.patterns.extend(pattern.then_some(permission));
            }
        }
    }
}

impl<'a> FromIterator<Permission<'a>> for Permissions<'a> {
    fn from_iter<I: IntoIterator<Item = Permission<'a>>>(permissions: I) -> Self {
        let mut set = Self::default();
        set.extend(permissions);
        set
    }
}

impl<'a> Permissions<'a> {
    pub fn iter(&self) -> impl Iterator<Item = Permission<'a>> {
        self.in_order.iter().copied()
    }

    /// Whether this set grants `asked`. A `*` in the question is granted only by a `*`.
    pub fn allows(&self, asked: Permission) -> bool {
        self.all.contains(&asked) || self.has_wider(asked)
    }

    /// Whether some other permission of this set grants `asked`.
    pub fn has_wider(&self, asked: Permission) -> bool {
        let is_held = |wider: Permission| wider != asked && self.all.contains(&wider);
        self.widenings(asked).any(is_held)
            || self.patterns.iter().any(|&held| held != asked && pattern_grants(held, asked))
    }

    /// `asked`, with any of its parts replaced by one that stands for all.
    fn widenings<'q>(&self, asked: Permission<'q>) -> impl Iterator<Item = Permission<'q>> + use<'q> {
        let choices = if self.wildcards { 2 } else { 1 };
        let or_star = move |part: &'q str| [part, "*"].into_iter().take(choices);
        let or_none = |part: Option<&'q str>| part.map(Some).into_iter().chain([None]);
        let mut targets = Vec::new();
        match asked.target {
            Target::Resource { group, resource, name } => {
                for group in or_star(group) {
                    for resource in or_star(resource) {
                        targets.extend(or_none(name).map(|name| Target::Resource { group, resource, name }));
                    }
                }
            }
            other => targets.push(other),
        }
        targets.into_iter().flat_map(move |target| {
            let verbs = or_star(asked.verb);
            verbs.flat_map(move |verb| {
                or_none(asked.namespace).map(move |namespace| Permission { namespace, target, verb })
            })
        })
    }
}

fn pattern_grants(held: Permission, asked: Permission) -> bool {
    let target = match (held.target, asked.target) {
        (Target::Url(pattern), Target::Url(url)) => url.starts_with(pattern.trim_end_matches('*')),
        (Target::Resource { group, resource, name }, Target::Resource { group: g, resource: r, name: n }) => {
            (group == "*" || group == g)
                && (name.is_none() || name == n)
                && r.split_once('/').is_some_and(|(_, subresource)| subresource == &resource[2..])
        }
        _ => false,
    };
    target
        && (held.verb == "*" || held.verb == asked.verb)
        && (held.namespace.is_none() || held.namespace == asked.namespace)
}

/// Whether these rules allow creating one of these resources.
pub fn may_create<'a>(rules: impl Iterator<Item = &'a Node>, group: &str, resources: &[&str]) -> bool {
    let relevant = rules.filter(|rule| rule["apiGroups"].strings().any(|other| other == group || other == "*"));
    let held: Permissions = relevant.flat_map(|rule| expand(rule, None)).collect();
    resources.iter().any(|resource| held.allows(Permission::on(None, "create", group, resource)))
}
