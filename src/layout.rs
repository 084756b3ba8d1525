//! What each folder and file of the output is called. The names are a format: changing them rewrites every user's
//! repository.

use std::cmp::Ordering;
use std::fmt::{self, Write};

use foldhash::HashMap;

use crate::k8s::{Identity, names};

/// With no extension, kustomize, Flux and Argo CD still find it, and `kubectl apply -R` passes over it.
pub const KUSTOMIZATION: &str = "Kustomization";

const NAMESPACES: &str = "00-namespaces";
const SHARED: &str = "01-shared";
const FLUX: &str = "02-flux";
const RESOURCES: &str = "resources";
const CATALOG_PREFIX: &str = "catalog-";

/// Leaves room within Windows' 260 characters for the folders above.
const MAX_STEM: usize = 180;

/// A folder of the output. Folders sort by name, as a listing shows them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Folder {
    Namespaces,
    /// What several operators make alike, and the roles of OperatorGroups.
    Shared,
    /// Flux's units. They say how the other folders are synced, and are no objects of the render.
    Flux,
    /// Objects of the input that pass through.
    Resources,
    /// With the name of its CatalogSource.
    CatalogServer(String),
    Operator(String),
    /// Files that the user has put there.
    Foreign(String),
}

impl Folder {
    pub fn operator(name: &str) -> Self {
        Self::Operator(name.into())
    }

    /// The folder of this name, given that olmrender wrote it.
    pub fn named(name: &str) -> Self {
        match name {
            NAMESPACES => Self::Namespaces,
            SHARED => Self::Shared,
            FLUX => Self::Flux,
            RESOURCES => Self::Resources,
            _ => match name.strip_prefix(CATALOG_PREFIX) {
                Some(source) => Self::CatalogServer(source.into()),
                None => Self::operator(name),
            },
        }
    }

    /// The folder that a path below the output is in. A manifest at the top counts as input.
    pub fn of_path(path: &str) -> Self {
        path.split_once('/').map_or(Self::Resources, |(name, _)| Self::named(name))
    }

    pub fn path(&self, file: &str) -> String {
        format!("{self}/{file}")
    }

    pub fn operator_name(&self) -> Option<&str> {
        match self {
            Self::Operator(name) => Some(name),
            _ => None,
        }
    }

    /// Whether it holds the user's own objects.
    pub fn is_users(&self) -> bool {
        matches!(self, Self::Resources | Self::Foreign(_))
    }

    fn name_parts(&self) -> [&str; 2] {
        match self {
            Self::Namespaces => [NAMESPACES, ""],
            Self::Shared => [SHARED, ""],
            Self::Flux => [FLUX, ""],
            Self::Resources => [RESOURCES, ""],
            Self::CatalogServer(source) => [CATALOG_PREFIX, source],
            Self::Operator(name) | Self::Foreign(name) => [name, ""],
        }
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name_parts().iter().try_for_each(|part| f.write_str(part))
    }
}

impl Ord for Folder {
    fn cmp(&self, other: &Self) -> Ordering {
        if let (Self::Operator(own), Self::Operator(theirs)) = (self, other) {
            return own.cmp(theirs);
        }
        let [own, theirs] = [self, other].map(|folder| folder.name_parts().into_iter().flat_map(str::bytes));
        own.cmp(theirs).then_with(|| self.is_users().cmp(&other.is_users()))
    }
}

impl PartialOrd for Folder {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Whether an operator cannot have this name, since another folder has it.
pub fn is_reserved(name: &str) -> bool {
    Folder::named(name).operator_name().is_none()
}

/// Whether olmrender writes a Kustomization at such a path: at the top, in each folder, and for each unit.
pub fn is_kustomization(path: &str) -> bool {
    let path = path.strip_prefix(FLUX).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path);
    path.split_once('/').map_or(path, |(_, file)| file) == KUSTOMIZATION
}

/// The folder of a Flux unit, which holds only its Kustomization.
pub fn unit_folder(unit: &str) -> String {
    Folder::Flux.path(unit)
}

pub fn is_deployment(path: &str) -> bool {
    path.split_once('/').is_some_and(|(_, file)| file.starts_with("60-deployment_"))
}

/// `NN-kind_namespace_name.yaml`, with a hash wherever that alone would not tell two objects apart on every system.
pub fn file_names(objects: &[Identity]) -> Vec<String> {
    let stems: Vec<(String, bool)> = objects.iter().map(stem).collect();
    let mut uses: HashMap<&str, usize> = HashMap::default();
    for (stem, _) in stems.iter().filter(|(_, exact)| *exact) {
        *uses.entry(stem).or_default() += 1;
    }
    let name = |(object, (stem, exact)): (&Identity, &(String, bool))| {
        if *exact && uses[stem.as_str()] == 1 {
            return format!("{stem}.yaml");
        }
        format!(
            "{}.yaml",
            names::hashed(stem, &[&object.group, &object.kind, &object.namespace, &object.name], MAX_STEM)
        )
    };
    objects.iter().zip(&stems).map(name).collect()
}

/// The name less its extension, and whether it spells the object's identity exactly.
fn stem(identity: &Identity) -> (String, bool) {
    let mut stem = String::with_capacity(MAX_STEM);
    _ = write!(stem, "{:02}-", identity.order);
    let is_safe = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.');
    let mut exact = true;
    let kind = identity.kind.to_ascii_lowercase();
    for (index, part) in
        [&kind, &identity.namespace, &identity.name].into_iter().filter(|part| !part.is_empty()).enumerate()
    {
        stem.extend((index > 0).then_some('_'));
        if part.chars().all(is_safe) {
            stem.push_str(part);
        } else {
            exact = false;
            stem.extend(part.chars().map(|c| c.to_ascii_lowercase()).map(|c| if is_safe(c) { c } else { '-' }));
        }
    }
    let exact = exact && stem.len() <= MAX_STEM;
    (stem, exact)
}
