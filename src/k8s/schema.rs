//! The kinds and fields that Kubernetes and OLM define, read from two embedded tables.
//!
//! One table answers what generated types would answer less well: which fields exist, in any letter case; how lists
//! merge; and which kinds have a namespace.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;

const TABLES: [&str; 2] = [include_str!("builtin.txt"), include_str!("other.txt")];

/// Cluster-scoped kinds of OpenShift and common add-ons: group, kind and resource.
const CLUSTER_SCOPED_ADD_ONS: &[(&str, &str, &str)] = &[
    ("cert-manager.io", "ClusterIssuer", "clusterissuers"),
    ("config.openshift.io", "ClusterOperator", "clusteroperators"),
    ("config.openshift.io", "ClusterVersion", "clusterversions"),
    ("config.openshift.io", "Infrastructure", "infrastructures"),
    ("console.openshift.io", "ConsoleCLIDownload", "consoleclidownloads"),
    ("console.openshift.io", "ConsoleExternalLogLink", "consoleexternalloglinks"),
    ("console.openshift.io", "ConsoleLink", "consolelinks"),
    ("console.openshift.io", "ConsoleNotification", "consolenotifications"),
    ("console.openshift.io", "ConsolePlugin", "consoleplugins"),
    ("console.openshift.io", "ConsoleQuickStart", "consolequickstarts"),
    ("console.openshift.io", "ConsoleSample", "consolesamples"),
    ("console.openshift.io", "ConsoleYAMLSample", "consoleyamlsamples"),
    ("policy", "PodSecurityPolicy", "podsecuritypolicies"),
    ("security.openshift.io", "SecurityContextConstraints", "securitycontextconstraints"),
    ("snapshot.storage.k8s.io", "VolumeSnapshotClass", "volumesnapshotclasses"),
];

pub enum Shape {
    Any,
    Text,
    Int,
    Number,
    Bool,
    /// Text or a number, such as a port by name or number.
    Scalar,
    Quantity,
    List {
        merge_key: &'static str,
        item: Box<Shape>,
    },
    Map(Box<Shape>),
    /// With `loose`, a value that is not a map is allowed as well.
    Struct {
        definition: &'static Struct,
        loose: bool,
    },
}

pub struct Struct {
    pub name: &'static str,
    line: &'static str,
    /// The fields whose zero value is not stored, with spaces between.
    omitted: &'static str,
    fields: OnceLock<Fields>,
}

struct Fields {
    in_order: Vec<(&'static str, Shape)>,
    /// Positions in `in_order`. Every key of every CRD's schema is looked up here, among some forty.
    by_name: HashMap<&'static str, usize>,
    has_quantity: bool,
}

pub struct Kind {
    pub api_version: &'static str,
    pub group: &'static str,
    pub name: &'static str,
    pub resource: &'static str,
    pub namespaced: bool,
    type_name: &'static str,
}

fn lines(prefix: &'static str) -> impl Iterator<Item = &'static str> {
    TABLES.iter().flat_map(|table| table.lines()).filter_map(move |line| line.strip_prefix(prefix))
}

static STRUCTS: LazyLock<HashMap<&str, Struct>> = LazyLock::new(|| {
    let omitted: HashMap<&str, &str> =
        include_str!("omitted.txt").lines().filter_map(|line| line.split_once(' ')).collect();
    let define = |(name, line)| {
        (name, Struct { name, line, omitted: omitted.get(name).unwrap_or(&""), fields: OnceLock::new() })
    };
    lines("type ").filter_map(|line| line.split_once(' ')).map(define).collect()
});

pub static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    let parse = |line: &'static str| {
        let [api_version, name, resource, scope, type_name] = line.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        Some(Kind { api_version, group, name, resource, namespaced: scope == "namespaced", type_name })
    };
    lines("kind ").filter_map(parse).collect()
});

impl Shape {
    /// The shape that the tables write as `notation`.
    pub fn named(notation: &'static str) -> Self {
        if let Some(value) = notation.strip_prefix("{}") {
            return Self::Map(Box::new(Self::named(value)));
        }
        if let Some((merge_key, item)) = notation.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            return Self::List { merge_key, item: Box::new(Self::named(item)) };
        }
        match notation {
            "string" => Self::Text,
            "int" => Self::Int,
            "number" => Self::Number,
            "bool" => Self::Bool,
            "scalar" => Self::Scalar,
            "quantity" => Self::Quantity,
            _ => STRUCTS
                .get(notation.trim_end_matches('?'))
                .map_or(Self::Any, |definition| Self::Struct { definition, loose: notation.ends_with('?') }),
        }
    }

    /// The shape of a whole object. Of a kind that is not built in, only the metadata is known.
    pub fn of(api_version: &str, kind: &str) -> Self {
        let builtin = KINDS.iter().find(|known| known.name == kind && known.api_version == api_version);
        Self::named(builtin.map_or("any.Object", |known| known.type_name))
    }

    /// The shape of what a map of this shape holds under `key`.
    pub fn field(&self, key: &str) -> &Self {
        match self {
            Self::Map(value) => value,
            Self::Struct { definition, .. } => definition.field(key).unwrap_or(&Self::Any),
            _ => &Self::Any,
        }
    }
}

impl Struct {
    fn parsed(&self) -> &Fields {
        self.fields.get_or_init(|| {
            let fields = self.line.split(' ').filter_map(|field| field.split_once(':'));
            let in_order: Vec<_> = fields.map(|(name, notation)| (name, Shape::named(notation))).collect();
            let has_quantity = in_order.iter().any(|(_, shape)| matches!(shape, Shape::Quantity));
            Fields { by_name: in_order.iter().map(|(name, _)| *name).zip(0..).collect(), in_order, has_quantity }
        })
    }

    pub fn fields(&self) -> &[(&'static str, Shape)] {
        &self.parsed().in_order
    }

    pub fn field(&self, key: &str) -> Option<&Shape> {
        let Fields { in_order, by_name, .. } = self.parsed();
        by_name.get(key).map(|position| &in_order[*position].1)
    }

    pub fn has_quantity(&self) -> bool {
        self.parsed().has_quantity
    }

    /// Whether the API server drops this field when it is "", 0 or false.
    pub fn omits_zero(&self, key: &str) -> bool {
        self.omitted.split(' ').any(|name| name == key)
    }

    /// Whether the table lists only some of this type's fields.
    pub fn is_partial(&self) -> bool {
        self.line.starts_with('*')
    }
}

pub fn builtin(group: &str, kind: &str) -> Option<&'static Kind> {
    KINDS.iter().find(|known| known.name == kind && known.group == group)
}

pub fn is_builtin_group(group: &str) -> bool {
    KINDS.iter().any(|known| known.group == group)
}

/// The group, kind and resource of everything that we know to have no namespace.
pub fn cluster_scoped() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    let builtin = KINDS.iter().filter(|kind| !kind.namespaced).map(|kind| (kind.group, kind.name, kind.resource));
    builtin.chain(CLUSTER_SCOPED_ADD_ONS.iter().copied())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_that_the_tables_name_is_defined() {
        for definition in STRUCTS.values() {
            for (field, notation) in definition.line.split(' ').filter_map(|field| field.split_once(':')) {
                let element = notation.rsplit([']', '}']).next().unwrap();
                let known = element == "any" || !matches!(Shape::named(element), Shape::Any);
                assert!(known, "{}.{field} has the unknown type {element}", definition.name);
            }
        }
    }
}
