//! An operator under a new name is still the same install, and must be compared with what it was.

use std::collections::BTreeMap;

use crate::layout::Folder;
use crate::render::Rendered;

/// New names by old.
pub type Renames = BTreeMap<String, String>;

pub fn find(old: &Rendered, new: &Rendered) -> Renames {
    let mut renames = Renames::new();
    for (name, was) in old.inventory.operators().filter(|(name, _)| !new.inventory.folders.contains_key(*name)) {
        let is_free =
            |other: &str| !old.inventory.folders.contains_key(other) && !renames.values().any(|taken| taken == other);
        let heirs = new
            .inventory
            .operators()
            .filter(|(other, is)| is_free(other) && is.likely_package() == was.likely_package());
        if let Some((heir, _)) = heirs.min_by_key(|(_, is)| is.namespace != was.namespace) {
            renames.insert(name.into(), heir.into());
        }
    }
    renames
}

/// The directory as it would be with its folders renamed.
pub fn apply(old: &Rendered, renames: &Renames) -> Rendered {
    let mut old = old.clone();
    for (from, to) in renames {
        let objects = old.folders.remove(&Folder::operator(from)).unwrap_or_default();
        old.folders.insert(Folder::operator(to), objects);
        let contents = old.inventory.folders.remove(from);
        old.inventory.folders.extend(contents.map(|contents| (to.clone(), contents)));
    }
    old
}
