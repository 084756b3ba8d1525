//! One side of a comparison.

use std::collections::{BTreeMap, BTreeSet};

use crate::inventory::Contents;
use crate::k8s::{Identity, Object};
use crate::render::Rendered;

pub struct Side<'a> {
    pub rendered: &'a Rendered,
    pub objects: BTreeMap<Identity, &'a Object>,
}

impl<'a> Side<'a> {
    pub fn new(rendered: &'a Rendered) -> Self {
        Self { rendered, objects: rendered.objects().map(|object| (object.identity(), object)).collect() }
    }

    /// The objects that are on both sides and differ, this side's first.
    pub fn changed<'s>(&'s self, other: &'s Self) -> impl Iterator<Item = (&'s Identity, &'a Object, &'a Object)> {
        let pair = |(identity, own): (&'s Identity, &&'a Object)| Some((identity, *own, *other.objects.get(identity)?));
        self.objects.iter().filter_map(pair).filter(|(_, own, theirs)| own.body != theirs.body)
    }

    pub fn only<'s>(&'s self, other: &'s Self) -> impl Iterator<Item = (&'s Identity, &'a Object)> {
        let own = self.objects.iter().filter(|(identity, _)| !other.objects.contains_key(identity));
        own.map(|(identity, object)| (identity, *object))
    }

    pub fn operators(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let inventory = &self.rendered.inventory;
        inventory.folders.keys().map(String::as_str).filter(|name| inventory.is_operator(name))
    }

    /// What is in an operator's folder, and what it shares with another where that is known.
    pub fn objects_of(&self, operator: &str) -> impl Iterator<Item = &'a Object> {
        let made = self.rendered.made_by.get(operator);
        let in_folder = self.rendered.folders.get(operator).filter(|_| made.is_none()).into_iter().flatten();
        made.into_iter().flatten().filter_map(|identity| self.objects.get(identity).copied()).chain(in_folder)
    }

    /// Whether this folder holds the user's own objects.
    pub fn is_users(&self, folder: &str) -> bool {
        matches!(self.rendered.inventory.folders.get(folder), None | Some(Contents::Resources | Contents::Foreign))
    }
}

/// Each key whose value differs between the sides, with the two values.
pub fn differences<'a, K: Ord, V: PartialEq>(
    old: &'a BTreeMap<K, V>,
    new: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (&'a K, Option<&'a V>, Option<&'a V>)> {
    let keys: BTreeSet<&K> = old.keys().chain(new.keys()).collect();
    keys.into_iter().map(|key| (key, old.get(key), new.get(key))).filter(|(_, before, after)| before != after)
}
