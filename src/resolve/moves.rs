//! What `update` did to each entry of the lock, and what keeps it from going further.

use super::Resolved;
use super::choose::with_track;
use super::context::Context;
use super::lock::Locked;
use super::track::Track;
use crate::bundle::Requirement;
use crate::config::{Operator, Request};
use crate::diagnostic::{counted, listed};

pub struct Move {
    pub name: String,
    pub package: String,
    pub namespace: String,
    pub from: Option<String>,
    pub to: Option<String>,
    pub note: String,
}

impl Move {
    fn new(name: &str, of: &Locked, from: Option<&Locked>, to: Option<&Locked>, note: String) -> Self {
        let [from, to] = [from, to].map(|entry| entry.map(|entry| entry.version.clone()));
        Self { name: name.into(), package: of.package.clone(), namespace: of.namespace.clone(), from, to, note }
    }
}

/// Each operator's name with one of its requirements.
type Demands<'a> = Vec<(&'a str, &'a Requirement)>;

pub fn describe(context: &Context, entries: &[(&Operator, &Locked)], direct: &[Resolved]) -> Vec<Move> {
    let requirers = entries.iter().map(|(operator, entry)| (*operator, &entry.requires));
    let requirers = requirers.chain(direct.iter().map(|resolved| (&resolved.operator, &resolved.bundle.requires)));
    let demands: Demands =
        requirers.flat_map(|(operator, all)| all.iter().map(|one| (operator.name.as_str(), one))).collect();
    let mut moves = Vec::new();
    for (operator, entry) in entries {
        let old = context.old.operators.iter().find(|old| old.same_slot(entry));
        let mut notes = Vec::new();
        if old.is_none() {
            notes.push(if entry.needed_by.is_empty() {
                "added".into()
            } else {
                format!("added for {}", listed(&entry.needed_by))
            });
        } else if old.is_some_and(|old| old.version == entry.version && old.content != entry.content) {
            notes.push("new content".into());
        }
        if !context.updates(&operator.name, &entry.package) {
            notes.push("not asked for".into());
        } else if let Some((catalog, request)) = context.catalog(&entry.catalog).zip(operator.request()) {
            let moved = old.is_none_or(|old| old.bundle != entry.bundle);
            let outlook =
                with_track(context, catalog, request, |track| Ok(outlook(track, request, entry, moved, &demands)));
            notes.push(outlook.unwrap_or_else(|error| error.message));
        }
        moves.push(Move::new(&operator.name, entry, old, Some(entry), notes.join("; ")));
    }
    for old in context.old.operators.iter().filter(|old| !entries.iter().any(|(_, entry)| entry.same_slot(old))) {
        moves.push(Move::new(&old.package, old, Some(old), None, "removed".into()));
    }
    moves
}

fn outlook(track: &Track, request: &Request, entry: &Locked, moved: bool, demands: &Demands) -> String {
    let path = track.path(entry);
    if let (Some(next), Some(last)) = (path.first(), path.last()) {
        let (now, then) = (entry.offer(), next.offer());
        return match demands.iter().find(|(_, needed)| needed.is_met_by(&now) && !needed.is_met_by(&then)) {
            Some((name, needed)) => format!("{} is held back by {name}, which needs {needed}", next.version),
            None if moved => format!("{} to {}", counted(path.len(), "more step"), last.version),
            None if next.requires.is_empty() => {
                format!("{} is held back: another operator here has one of its APIs", next.version)
            }
            None => format!("{} is held back by what it needs: {}", next.version, listed(&next.requires)),
        };
    }
    match (track.successors(entry).first(), track.head().filter(|head| head.bundle != entry.bundle), &request.version) {
        (Some(next), _, Some(range)) => format!("{} is held back by `version: {range}`", next.version),
        (_, Some(head), _) if track.in_range(&head.bundle) => {
            format!("no upgrade edge leads to {}; --force jumps there", head.version)
        }
        _ => "up to date".into(),
    }
}
