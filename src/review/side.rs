//! One side of a comparison.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::Config;
use crate::k8s::{Identity, Object};
use crate::layout::Folder;
use crate::render::Rendered;

pub const CRD: &str = "CustomResourceDefinition";

pub struct Side<'a> {
    pub rendered: &'a Rendered,
    pub objects: BTreeMap<Identity, &'a Object>,
    /// What it was rendered from, where that is known.
    pub config: Option<&'a Config>,
}

impl<'a> Side<'a> {
    pub fn new(rendered: &'a Rendered) -> Self {
        let objects = rendered.objects().map(|object| (object.identity(), object)).collect();
        Self { rendered, objects, config: None }
    }

    /// Has each equal object of `other` share its tree with ours, so that no later comparison walks the two.
    pub fn share_with(&self, other: &mut Rendered) {
        for object in other.folders.values_mut().flatten() {
            if let Some(own) = self.objects.get(&object.identity()).filter(|own| own.body == object.body) {
                object.body = own.body.clone();
            }
        }
    }

    /// The objects that are on both sides and differ, this side's first.
    pub fn changed<'s>(&'s self, other: &'s Self) -> impl Iterator<Item = (&'s Identity, &'a Object, &'a Object)> {
        let pair = |(identity, own): (&'s Identity, &&'a Object)| Some((identity, *own, *other.objects.get(identity)?));
        self.objects.iter().filter_map(pair).filter(|(_, own, theirs)| own.body != theirs.body)
    }

    /// As [`Self::changed`], for one kind. It looks at no other object, and most are of another.
    pub fn changed_of<'s>(&'s self, kind: &'s str, other: &'s Self) -> impl Iterator<Item = (&'a Object, &'a Object)> {
        let pair = |(identity, own)| Some((own, *other.objects.get(identity)?));
        self.of_kind(kind).filter_map(pair).filter(|(own, theirs): &(&Object, &Object)| own.body != theirs.body)
    }

    pub fn of_kind<'s>(&'s self, kind: &'s str) -> impl Iterator<Item = (&'s Identity, &'a Object)> {
        let from_first = self.objects.range(Identity::new("", kind, "", "")..);
        from_first.take_while(move |(identity, _)| identity.kind == kind).map(|(identity, object)| (identity, *object))
    }

    pub fn only<'s>(&'s self, other: &'s Self) -> impl Iterator<Item = (&'s Identity, &'a Object)> {
        let own = self.objects.iter().filter(|(identity, _)| !other.objects.contains_key(identity));
        own.map(|(identity, object)| (identity, *object))
    }

    pub fn operators(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.rendered.inventory.folders.keys().map(String::as_str)
    }

    pub fn users_objects(&self) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.rendered.folders.iter().filter(|(folder, _)| folder.is_users()).flat_map(|(_, objects)| objects)
    }

    /// What is in an operator's folder, and what it shares with another where that is known.
    pub fn objects_of(&self, operator: &str) -> impl Iterator<Item = &'a Object> {
        let made = self.rendered.made_by.get(operator);
        let in_folder =
            self.rendered.folders.get(&Folder::operator(operator)).filter(|_| made.is_none()).into_iter().flatten();
        made.into_iter().flatten().filter_map(|identity| self.objects.get(identity).copied()).chain(in_folder)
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
