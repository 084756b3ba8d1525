//! What `update` did to each entry of the lock, and what keeps it from going further.

use super::Resolved;
use super::choose::with_track;
use super::context::Context;
use super::lock::{Lock, Locked};
use super::needs::request_for;
use super::track::Track;
use crate::config::Request;
use crate::diagnostic::{counted, listed};

pub struct Move {
    pub name: String,
    pub namespace: String,
    pub from: Option<String>,
    pub to: Option<String>,
    pub note: String,
}

pub fn describe(context: &Context, resolved: &[Resolved], lock: &Lock) -> Vec<Move> {
    let mut moves = Vec::new();
    for Resolved { operator, locked, .. } in resolved {
        let Some(entry) = locked else { continue };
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
        } else if let Some(catalog) = context.catalog(&entry.catalog) {
            let as_dependency = request_for(&entry.package, &entry.channel);
            let request = operator.request().filter(|_| entry.needed_by.is_empty()).unwrap_or(&as_dependency);
            let moved = old.is_none_or(|old| old.bundle != entry.bundle);
            let outlook =
                with_track(context, catalog, request, |track| Ok(outlook(track, request, entry, moved, resolved)));
            notes.push(outlook.unwrap_or_else(|error| error.message));
        }
        let (from, to) = (old.map(|old| old.version.clone()), Some(entry.version.clone()));
        moves.push(Move {
            name: operator.name.clone(),
            namespace: entry.namespace.clone(),
            from,
            to,
            note: notes.join("; "),
        });
    }
    for old in context.old.operators.iter().filter(|old| !lock.operators.iter().any(|entry| entry.same_slot(old))) {
        let from = Some(old.version.clone());
        moves.push(Move {
            name: old.package.clone(),
            namespace: old.namespace.clone(),
            from,
            to: None,
            note: "removed".into(),
        });
    }
    moves
}

fn outlook(track: &Track, request: &Request, entry: &Locked, moved: bool, resolved: &[Resolved]) -> String {
    let path = track.path(entry);
    if let (Some(next), Some(last)) = (path.first(), path.last()) {
        let remaining = format!("{} to {}", counted(path.len(), "more step"), last.version);
        return match obstacle(entry, next, resolved) {
            Some(obstacle) => format!("{} is held back by {obstacle}", next.version),
            None if moved => remaining,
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

/// The operator whose requirement `entry` meets and `next` would not.
fn obstacle(entry: &Locked, next: &Locked, resolved: &[Resolved]) -> Option<String> {
    let (now, then) = (entry.offer(), next.offer());
    resolved.iter().find_map(|other| {
        let requires = other.locked.iter().flat_map(|locked| &locked.requires).chain(&other.bundle.requires);
        let broken =
            requires.into_iter().find(|requirement| requirement.is_met_by(&now) && !requirement.is_met_by(&then))?;
        Some(format!("{}, which needs {broken}", other.operator.name))
    })
}
