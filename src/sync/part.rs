//! The parts of a render that sync apart from each other. Waves and units both go by these.

use std::fmt;

use crate::config::Platform;
use crate::k8s::{Object, names, schema};
use crate::layout::Folder;

pub const CERT_MANAGER: &str = "cert-manager.io";

const BASE: &str = "base";
const EXTRAS: &str = "-extras";
const RESOURCES: &str = "resources";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    /// Namespaces, and what is shared.
    Base,
    /// What is shared and of a custom kind. In `Base`, its missing CRD would stop every operator.
    BaseExtras,
    /// What an operator or a catalog server needs in order to run.
    Main(Folder),
    /// Its other objects of custom kinds, whose CRDs may be missing.
    Extras(Folder),
    /// Input of built-in kinds.
    Resources,
    /// Input of one custom API group. An object's group never changes, so it never moves to another part.
    Group(String),
}

impl Part {
    pub fn of(folder: &Folder, object: &Object, platform: Platform) -> Self {
        match (folder, is_custom(object)) {
            (Folder::Namespaces | Folder::Shared | Folder::Flux, false) => Self::Base,
            (Folder::Namespaces | Folder::Shared | Folder::Flux, true) => Self::BaseExtras,
            (Folder::Resources | Folder::Foreign(_), false) => Self::Resources,
            (Folder::Resources | Folder::Foreign(_), true) => Self::Group(object.group().into()),
            (_, true) if !is_needed_to_run(object, platform) => Self::Extras(folder.clone()),
            (Folder::Operator(_) | Folder::CatalogServer(_), _) => Self::Main(folder.clone()),
        }
    }
}

/// The name of its unit, less the set's. Flux deletes the objects of a unit that is renamed, so this is a format.
impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Base => f.write_str(BASE),
            Self::BaseExtras => write!(f, "{BASE}{EXTRAS}"),
            Self::Main(folder) => f.write_str(&stem(folder)),
            Self::Extras(folder) => write!(f, "{}{EXTRAS}", stem(folder)),
            Self::Resources => f.write_str(RESOURCES),
            Self::Group(group) => write!(f, "{RESOURCES}-{}", safe(group)),
        }
    }
}

/// A name that another part could have gets a hash, whether or not there is such a part today.
fn stem(folder: &Folder) -> String {
    let name = folder.to_string();
    let could_clash = name == BASE || name.ends_with(EXTRAS) || name.starts_with(&format!("{RESOURCES}-"));
    if could_clash { names::hashed(&name, &[&name], names::MAX_LABEL) } else { safe(&name) }
}

fn safe(name: &str) -> String {
    /// Leaves room in a path for the folders around it.
    const LONGEST: usize = 100;
    if names::is_subdomain(name) {
        names::fit(name, LONGEST)
    } else {
        names::hashed(&format!("x{}", names::slug(name)), &[name], LONGEST)
    }
}

pub fn is_custom(object: &Object) -> bool {
    !schema::is_builtin_group(object.group())
}

fn is_needed_to_run(object: &Object, platform: Platform) -> bool {
    match (object.group(), object.kind()) {
        (CERT_MANAGER, "Issuer" | "Certificate") | ("operators.coreos.com", "OperatorCondition") => true,
        ("security.openshift.io", "SecurityContextConstraints") => platform == Platform::Openshift,
        _ => false,
    }
}
