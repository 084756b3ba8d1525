//! A render that is about to leave the program, whatever was there before.

use foldhash::HashMap;

use crate::config::Config;
use crate::k8s::{Identity, Object};
use crate::layout::Folder;
use crate::render::Rendered;
use crate::resolve::Resolved;
use crate::review;

#[derive(Clone, Copy)]
pub struct Handout<'a> {
    pub config: &'a Config,
    pub operators: &'a [Resolved],
    pub rendered: &'a Rendered,
}

impl<'a> Handout<'a> {
    pub(super) fn context(&self) -> review::Context<'a> {
        review::Context { config: self.config, operators: self.operators }
    }

    pub(super) fn by_name(&self) -> HashMap<&'a str, &'a Resolved> {
        self.operators.iter().map(|resolved| (resolved.operator.name.as_str(), resolved)).collect()
    }

    /// Each object, with the operator that made it. One that is shared has the first of its makers.
    pub(super) fn with_makers(&self) -> impl Iterator<Item = (Option<&'a Resolved>, &'a Object)> {
        let operators = self.by_name();
        let has_shared = !self.rendered.in_folder(&Folder::Shared).is_empty();
        let made = self.rendered.made_by.iter().rev().filter(|_| has_shared);
        let makers: HashMap<&Identity, &str> =
            made.flat_map(|(name, all)| all.iter().map(move |identity| (identity, name.as_str()))).collect();
        self.rendered.placed().map(move |(folder, object)| {
            let name = match folder {
                Folder::Shared => makers.get(&object.identity()).copied(),
                _ => folder.operator_name(),
            };
            (name.and_then(|name| operators.get(name).copied()), object)
        })
    }
}
