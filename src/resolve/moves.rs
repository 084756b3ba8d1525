//! What `update` did to each entry of the lock, and what keeps it from going further.

use std::collections::HashSet;

use serde::Serialize;

use super::choose::with_track;
use super::context::Context;
use super::load::Loaded;
use super::peer::{Peer, Refusal};
use super::promote;
use super::track::Track;
use crate::bundle::{Description, Requirement};
use crate::config::Operator;
use crate::diagnostic::{Diagnostics, Id, counted, listed};
use crate::lock::{Entry, Lock};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Move {
    pub name: String,
    pub package: String,
    pub namespace: String,
    pub channel: Option<String>,
    pub from: Option<String>,
    pub to: Option<String>,
    /// Whether the cluster gets another bundle, other content, or none.
    pub moves: bool,
    /// What keeps it from the next version.
    pub held_by: Option<String>,
    pub newer_channels: Vec<String>,
    /// All that there is to say, for people.
    pub notes: Vec<String>,
}

/// The chosen bundles, and what each of them needs.
struct Choices<'a> {
    context: &'a Context<'a>,
    /// Each requirement once, after the name of the first operator that has it.
    demands: Vec<(&'a str, &'a Requirement)>,
}

/// An operator that was not asked for is left out, unless it moves all the same.
pub fn describe(
    context: &Context,
    entries: &[(&Operator, &Entry)],
    named: &[Loaded],
    lock: &Lock,
    found: &mut Diagnostics,
) -> Vec<Move> {
    let requirers = entries.iter().map(|(operator, entry)| (*operator, &entry.bundle.requires));
    let requirers = requirers.chain(named.iter().map(|named| (&named.operator, &named.bundle.requires)));
    let demands = requirers.flat_map(|(operator, all)| all.iter().map(|one| (operator.name.as_str(), one)));
    let mut seen = HashSet::new();
    let demands = demands.filter(|(_, requirement)| seen.insert(*requirement)).collect();
    let choices = Choices { context, demands };
    let mut moves = Vec::new();
    for (operator, entry) in entries {
        let is_asked = context.options.updates(&operator.name, entry.package());
        let mut step = choices.step(operator, entry, is_asked);
        if is_asked {
            operator.reporting(found, |found| choices.look_further(operator, entry, &mut step, found));
        }
        moves.extend((is_asked || step.moves).then_some(step));
    }
    let is_gone = |old: &&Entry| lock.at(&old.namespace, old.package()).is_empty();
    for old in context.old.entries.iter().filter(is_gone) {
        let name = old.dependency_name().unwrap_or(old.package());
        let from = Some(old.bundle.version.clone());
        moves.push(Move { from, moves: true, notes: vec!["removed".into()], ..Move::of(name, old) });
    }
    moves
}

impl Move {
    fn of(name: &str, entry: &Entry) -> Self {
        Self {
            name: name.into(),
            package: entry.package().into(),
            namespace: entry.namespace.clone(),
            channel: entry.listing().map(|listing| listing.channel.clone()),
            ..Self::default()
        }
    }

    fn hold(&mut self, version: &impl std::fmt::Display, by: String) {
        self.notes.push(format!("{version} is held back by {by}"));
        self.held_by = Some(by);
    }

    fn hold_because(&mut self, why: String) {
        self.notes.push(why.clone());
        self.held_by = Some(why);
    }
}

impl Choices<'_> {
    /// From where to where it goes. If the lock was lost, the directory says where it was.
    fn step(&self, operator: &Operator, entry: &Entry, is_asked: bool) -> Move {
        let context = self.context;
        let old = context.old.at(&entry.namespace, entry.package()).first();
        let installed = context.baseline.previous(Some(&operator.name), &entry.namespace, entry.package()).installed;
        let before = old
            .map(|old| (&old.bundle.name, &old.bundle.version))
            .or(installed.map(|(_, installed)| (&installed.bundle, &installed.version)));
        let is_same_bundle = before.is_some_and(|(name, _)| *name == entry.bundle.name);
        let has_new_content = is_same_bundle && old.is_some_and(|old| entry.pin.differs_from(&old.pin));
        let mut step = Move {
            from: before.map(|(_, version)| version.clone()),
            to: Some(entry.bundle.version.clone()),
            moves: !is_same_bundle || has_new_content,
            ..Move::of(&operator.name, entry)
        };
        match (before, entry.needed_by()) {
            (None, Some(needed_by)) => step.notes.push(format!("added for {}", listed(needed_by))),
            (None, None) => step.notes.push("added".into()),
            (Some(_), _) if has_new_content => step.notes.push("new content".into()),
            (Some(_), Some(needed_by)) if step.moves && !is_asked => {
                step.notes.push(format!("moved for {}", listed(needed_by)));
            }
            (Some(_), None) if step.moves && !is_asked => {
                step.notes.push("moved because the config asks for it".into());
            }
            (Some(_), _) => {}
        }
        if entry.reference().is_some() && before.is_some() && !is_same_bundle {
            step.notes.push("it follows its tag, so no upgrade edge was checked".into());
        }
        let channels = old.and_then(Entry::listing).zip(entry.listing());
        if let Some((was, is)) = channels.filter(|(was, is)| was.channel != is.channel) {
            step.notes.push(format!("from the channel {} to {}", was.channel, is.channel));
        }
        step
    }

    fn look_further(&self, operator: &Operator, entry: &Entry, step: &mut Move, found: &mut Diagnostics) {
        let context = self.context;
        let peer = context.options.peer();
        let catalog = entry.listing().and_then(|listing| context.catalog(&listing.catalog));
        if let Some((catalog, request)) = catalog.zip(operator.request()) {
            let channel = step.channel.clone();
            let looked = with_track(context, catalog, request, channel.as_deref(), |track| {
                match peer {
                    Some(peer) => self.towards_peer(peer, Some(track), entry, step),
                    None => self.towards_head(track, &entry.bundle, step),
                }
                let newer = track.newer_channels(&entry.bundle);
                step.newer_channels = newer.iter().map(|(name, _)| (*name).clone()).collect();
                let words = newer.iter().map(|(name, version)| format!("{name} ({version})"));
                step.notes.extend((!newer.is_empty()).then(|| format!("newer channels: {}", listed(words))));
                Ok(())
            });
            if let Err(error) = looked {
                step.hold_because(error.message);
            }
        } else if let Some(installed) =
            context.unrendered(&entry.namespace, &entry.bundle).filter(|_| !step.moves && peer.is_none())
        {
            step.hold_because(format!("the output directory still holds {}: render first", installed.version));
        } else if let Some(peer) = peer {
            self.towards_peer(peer, None, entry, step);
        }
        if let Some(why) = step.held_by.as_ref().filter(|_| peer.is_some()) {
            let message = format!("{} is at {}, and is not promoted: {why}", operator.name, entry.bundle.version);
            let help = "remove what holds it, or `ignore` this if the clusters are meant to differ";
            found.add(Id::NotPromoted, operator.place.clone(), message, help);
        }
    }

    fn towards_head(&self, track: &Track, now: &Description, step: &mut Move) {
        let path = track.path(now);
        if let (Some(next), Some(last)) = (path.first(), path.last()) {
            match self.objector(now, &next.bundle) {
                _ if !step.moves => {
                    let by = self.obstacle(&step.namespace, now, &next.bundle);
                    step.hold(&next.bundle.version, by);
                }
                Some(objector) => step.hold(&next.bundle.version, objector),
                None => step.notes.push(format!("{} to {}", counted(path.len(), "more step"), last.bundle.version)),
            }
            return;
        }
        let head = track.head().filter(|head| head.bundle.name != now.name && track.in_range(&head.bundle.name));
        if let Some((next, range)) = track.successors(now).first().zip(track.request().version.as_ref()) {
            step.hold(&next.bundle.version, format!("`version: {range}`"));
        } else if let Some(version) = track.deprecated_successor(now) {
            step.hold(version, "its `olm.deprecated` property".into());
        } else if let Some(head) = head {
            step.hold_because(format!("no upgrade edge leads to {}; --force jumps there", head.bundle.version));
        } else {
            step.notes.push("up to date".into());
        }
    }

    /// With no `track`, the config names the bundle's image itself.
    fn towards_peer(&self, peer: &Peer, track: Option<&Track>, entry: &Entry, step: &mut Move) {
        let name = &peer.name;
        let theirs = match peer.entry(&entry.namespace, entry.package()) {
            Ok(theirs) => theirs,
            Err(Refusal::Absent) => return step.notes.push(format!("{name} does not have it")),
            Err(Refusal::Held(why)) => return step.hold_because(why),
        };
        let has = format!("{name} has {}", theirs.bundle.version);
        if theirs.bundle.name == entry.bundle.name {
            if !entry.pin.differs_from(&theirs.pin) {
                let caveat = if peer.has_rendered(&theirs.bundle.name) { "" } else { ", which has not rendered it" };
                return step.notes.push(format!("as in {name}{caveat}"));
            }
            return step.hold_because(format!("{has} with other content than this cluster's source gives"));
        }
        let now = &*entry.bundle;
        let goal = |track, from| promote::goal(self.context, peer, &entry.namespace, track, from);
        if step.moves && step.from.is_some() {
            let rest = track.and_then(|track| track.route(now, &goal(track, Some(now)).ok()?.bundle.name));
            return match rest {
                Some(rest) => step.notes.push(format!(
                    "{} to {}, which {name} has",
                    counted(rest.len(), "more step"),
                    theirs.bundle.version
                )),
                None => step.hold_because(format!("{has}, but this config asks for {}", now.version)),
            };
        }
        let next = track.map(|track| match step.from {
            Some(_) => promote::next(self.context, peer, &entry.namespace, track, now),
            None => goal(track, None),
        });
        let why = match next {
            Some(Err(Refusal::Held(why))) => why,
            Some(next) => {
                let next = next.map_or_else(|_| theirs.bundle.clone(), |next| next.bundle);
                format!("{has}, but {} is held back by {}", next.version, self.obstacle(&entry.namespace, now, &next))
            }
            None if theirs.reference() == entry.reference() => {
                format!("{has}, but that is a downgrade; --force allows it")
            }
            None => format!("{has}, but this config names the image {}", entry.reference().unwrap_or_default()),
        };
        step.hold_because(why);
    }

    /// Why this run has not taken the edge from `now` to `next`.
    fn obstacle(&self, namespace: &str, now: &Description, next: &Description) -> String {
        match self.context.unrendered(namespace, now) {
            Some(installed) => format!("the output directory, which still holds {}: render first", installed.version),
            None => self.objector(now, next).unwrap_or_else(|| own_obstacle(next)),
        }
    }

    /// An operator that needs something which `now` offers and `next` does not.
    fn objector(&self, now: &Description, next: &Description) -> Option<String> {
        let objects =
            |(_, needed): &&(&str, &Requirement)| needed.is_met_by(&now.offer) && !needed.is_met_by(&next.offer);
        self.demands.iter().find(objects).map(|(name, needed)| format!("{name}, which needs {needed}"))
    }
}

fn own_obstacle(next: &Description) -> String {
    if next.requires.is_empty() {
        "another operator here that has one of its APIs".into()
    } else {
        format!("what it needs: {}", listed(&next.requires))
    }
}
