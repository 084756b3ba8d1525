//! What could not be checked, and why.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use crate::diagnostic::listed;
use crate::k8s::Object;

#[derive(Default)]
pub struct Gaps(BTreeMap<&'static str, BTreeSet<String>>);

impl Gaps {
    pub fn add(&mut self, what: impl Display, why: &'static str) {
        self.0.entry(why).or_default().insert(what.to_string());
    }

    /// For an object of which the cluster was not asked, or would not say.
    pub fn add_unread(&mut self, object: &Object) {
        let why = if is_secret(object) { "no Secret is ever read" } else { "the cluster would not show it" };
        self.add(object.identity(), why);
    }

    /// One for each reason.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(why, what)| format!("{}: {why}", listed(what)))
    }
}

/// The answer to a read or a dry run would hold its keys.
pub fn is_secret(object: &Object) -> bool {
    object.is("", "Secret")
}
