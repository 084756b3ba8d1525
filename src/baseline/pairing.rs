//! Pairs the operators that there are now with the folders of a directory.

use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use super::Inventory;

/// An operator as it is now.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub name: &'a str,
    pub namespace: &'a str,
    /// `None` where only the bundle could say, and that is not at hand.
    pub package: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pair<'a> {
    Kept(&'a str),
    Renamed { from: &'a str, to: &'a str },
    Added(&'a str),
    Removed(&'a str),
}

impl<'a> Slot<'a> {
    pub(super) fn place(&self) -> Option<(&'a str, &'a str)> {
        Some((self.namespace, self.package?))
    }
}

impl<'a> Pair<'a> {
    /// The name of its folder in the directory.
    pub fn before(self) -> Option<&'a str> {
        match self {
            Self::Kept(name) | Self::Renamed { from: name, .. } | Self::Removed(name) => Some(name),
            Self::Added(_) => None,
        }
    }

    pub fn now(self) -> Option<&'a str> {
        match self {
            Self::Kept(name) | Self::Renamed { to: name, .. } | Self::Added(name) => Some(name),
            Self::Removed(_) => None,
        }
    }
}

/// A name that stays is kept. A new name takes over a folder of its package whose name has gone, and one in its own
/// namespace if it can.
pub(super) fn pair<'a>(inventory: &'a Inventory, mut slots: Vec<Slot<'a>>) -> Vec<Pair<'a>> {
    // Every command must come to the same pairs, in whatever order it has its operators.
    slots.sort_by_key(|slot| slot.name);
    slots.dedup_by_key(|slot| slot.name);
    let names: HashSet<&str> = slots.iter().map(|slot| slot.name).collect();
    let (kept, added): (Vec<Slot>, Vec<Slot>) =
        slots.into_iter().partition(|slot| inventory.folders.contains_key(slot.name));
    let gone = inventory.slots().filter(|slot| !names.contains(slot.name)).collect();
    let mut rest = Unpaired { gone, added };
    let mut pairs: Vec<Pair> = kept.iter().map(|slot| Pair::Kept(slot.name)).collect();
    pairs.extend(rest.pair_by(Slot::place));
    pairs.extend(rest.pair_by(|slot| slot.package));
    pairs.extend(rest.added.iter().map(|slot| Pair::Added(slot.name)));
    pairs.extend(rest.gone.iter().map(|slot| Pair::Removed(slot.name)));
    pairs
}

struct Unpaired<'a> {
    gone: Vec<Slot<'a>>,
    added: Vec<Slot<'a>>,
}

impl<'a> Unpaired<'a> {
    /// Takes out those that agree on `key`.
    fn pair_by<K: Eq + Hash>(&mut self, key: impl Fn(&Slot<'a>) -> Option<K>) -> Vec<Pair<'a>> {
        let mut waiting: HashMap<K, VecDeque<&str>> = HashMap::default();
        for (key, name) in self.gone.iter().filter_map(|slot| Some((key(slot)?, slot.name))) {
            waiting.entry(key).or_default().push_back(name);
        }
        let mut pairs = Vec::new();
        self.added.retain(|slot| {
            let from = key(slot).and_then(|key| waiting.get_mut(&key)?.pop_front());
            pairs.extend(from.map(|from| Pair::Renamed { from, to: slot.name }));
            from.is_none()
        });
        let taken: HashSet<&str> = pairs.iter().filter_map(|pair| pair.before()).collect();
        self.gone.retain(|slot| !taken.contains(slot.name));
        pairs
    }
}
