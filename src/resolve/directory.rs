//! The output directory as one resolution sees it.

use crate::baseline::Inventory;

/// The output directory, and what this run has to do with it.
#[derive(Clone, Copy)]
pub struct Directory<'a> {
    pub inventory: &'a Inventory,
    pub role: DirectoryRole,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DirectoryRole {
    /// It is the config's own, and this run writes it or shows what writing it would do.
    Target,
    /// It is the config's own, and this run leaves it as it is.
    Bystander,
    /// `-o` names it, so it may be a preview from long ago.
    Other,
}
