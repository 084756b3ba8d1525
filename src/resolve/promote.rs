//! `update --from`: the bundle of another cluster's lock as the goal.

use std::sync::Arc;

use super::candidate::Candidate;
use super::context::Context;
use super::load;
use super::options::Reach;
use super::peer::{Peer, Refusal};
use super::track::Track;
use crate::bundle::Description;
use crate::config::Request;
use crate::lock::{Entry, Home};

/// The peer's bundle as `track` lists it, with the peer's content. `from` is the bundle that the cluster has.
pub fn goal(
    context: &Context,
    peer: &Peer,
    namespace: &str,
    track: &Track,
    from: Option<&Description>,
) -> Result<Candidate, Refusal> {
    let force = context.options.force;
    let Request { package, version: range, .. } = track.request();
    let theirs = peer.entry(namespace, package)?;
    let Description { name, version, offer, .. } = &*theirs.bundle;
    let held = |why: String| Err(Refusal::Held(format!("{} has {version}, but {why}", peer.name)));
    let from = from.filter(|from| from.name != *name && !force);
    let has_route = from.is_none_or(|from| track.route(from, name).is_some());
    if let Some(from) = from.filter(|from| !has_route && offer.version < from.offer.version) {
        return held(format!("that is a downgrade from {}; --force allows it", from.version));
    }
    let Some(listed) = track.named(name) else {
        return held(format!("this cluster's catalog does not list it in the channel {}", track.channels()));
    };
    if let Some(range) = range.as_ref().filter(|_| !track.in_range(name)) {
        return held(format!("`version: {range}` forbids it"));
    }
    if let Some(from) = from.filter(|_| !has_route) {
        return held(format!("no upgrade edge leads there from {}; --force jumps", from.version));
    }
    let goal = with_content_of(theirs, listed);
    if goal.pin.is_none()
        && load::content_of(context, &goal).is_some_and(|content| Some(content.as_str()) != theirs.pin.content())
    {
        return held("this cluster's catalog has other content under that name".into());
    }
    Ok(goal)
}

/// Where this run takes a cluster that has `from`: one edge toward the goal, or with `--latest` all the way.
pub fn next(
    context: &Context,
    peer: &Peer,
    namespace: &str,
    track: &Track,
    from: &Description,
) -> Result<Candidate, Refusal> {
    let goal = goal(context, peer, namespace, track, Some(from))?;
    let route = track.route(from, &goal.bundle.name).filter(|_| context.options.reaches(Reach::OneEdge));
    let Some([first, _, ..]) = route.as_deref() else { return Ok(goal) };
    if let Some(range) = track.request().version.as_ref().filter(|_| !track.in_range(&first.bundle.name)) {
        return Err(Refusal::Held(format!(
            "{} has {}, but `version: {range}` forbids {} on the way; --latest passes over it",
            peer.name, goal.bundle.version, first.bundle.version
        )));
    }
    Ok(first.clone())
}

/// Content in a catalog's folder has no address of its own, and is read from this cluster's catalog.
pub fn with_content_of(theirs: &Entry, listed: Candidate) -> Candidate {
    let pin = Some(&theirs.pin).filter(|pin| pin.home() != Some(&Home::CatalogFolder));
    Candidate { pin: pin.cloned().map(Arc::new), ..listed }
}
