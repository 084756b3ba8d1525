//! Fetches the bundle of each operator, and makes its entry for the lock.

use std::sync::Arc;

use super::candidate::Candidate;
use super::context::Context;
use super::fetch::{Fetched, Origin};
use crate::bundle::{Bundle, Description, Offer};
use crate::config::{Location, Operator};
use crate::diagnostic::{Diagnostics, Id, Place, Result};
use crate::k8s::image;
use crate::lock::{Entry, FromCatalog, Home, Pin, Reason, Source};

/// An operator whose bundle is chosen, and not yet fetched.
pub struct Chosen {
    pub operator: Operator,
    pub candidate: Candidate,
    pub reason: Reason,
}

/// An operator with its bundle.
#[derive(Clone)]
pub struct Loaded {
    pub operator: Operator,
    pub bundle: Arc<Bundle>,
    /// `None` for a local bundle, which is not locked.
    pub entry: Option<Entry>,
    pub has_moved: bool,
}

/// An operator that names its own bundle.
pub fn named(context: &Context, operator: &Operator, location: &Location, found: &mut Diagnostics) -> Option<Loaded> {
    let Some(reference) = location.image() else {
        let bundle = context.fetch.bundle(&Origin::Direct(location.clone()), found)?.bundle;
        return Some(Loaded { operator: operator.clone(), bundle, entry: None, has_moved: false });
    };
    let locked = context.baseline.of_reference(operator, reference);
    let awaits_render = |entry: &Entry| {
        context.options.peer().is_none() && context.unrendered(&operator.namespace, &entry.bundle).is_some()
    };
    let unasked =
        locked.filter(|entry| !context.options.updates(&operator.name, entry.package()) || awaits_render(entry));
    let kept = unasked.or_else(|| context.options.peer()?.of_reference(&operator.namespace, reference).or(locked));
    let loaded = of_reference(context, operator, reference, kept, found)?;
    let is_newer =
        |locked: &&Entry| !context.options.force && locked.bundle.offer.version > loaded.bundle.offer.version;
    let Some(locked) = locked.filter(is_newer) else { return Some(loaded) };
    if context.options.peer().is_some() {
        // The report of the promotion says why it stays.
        return of_reference(context, operator, reference, Some(locked), found);
    }
    let message = format!(
        "{reference} is now the older {}, so {} stays at {}",
        loaded.bundle.csv.name, operator.name, locked.bundle.name
    );
    found.add(Id::OutdatedChoice, operator.source_place().clone(), message, "pass --force if you mean to downgrade");
    of_reference(context, operator, reference, Some(locked), found)
}

/// What the lock has for this reference if that is `kept`, and otherwise what the registry has now.
fn of_reference(
    context: &Context,
    operator: &Operator,
    reference: &str,
    kept: Option<&Entry>,
    found: &mut Diagnostics,
) -> Option<Loaded> {
    let image = match kept.and_then(|entry| entry.pin.home()) {
        Some(Home::BundleImage(image)) => image.clone(),
        _ => image::pinned(reference, &found.take(context.digest(reference, operator.source_place()))?),
    };
    let origin = Origin::Direct(Location::Image(image.clone()));
    let Fetched { bundle, content } =
        verified(context, &origin, kept.map(|entry| (&*entry.bundle, &entry.pin)), found)?;
    let entry = Entry {
        namespace: operator.namespace.clone(),
        bundle: Arc::new(described(&bundle)),
        pin: Pin::Fetched { home: Home::BundleImage(image), content },
        source: Source::Reference(reference.into()),
        moved_from: None,
    };
    Some(Loaded { operator: operator.clone(), bundle, entry: Some(entry), has_moved: false })
}

/// An operator whose bundle a catalog lists.
pub fn listed(context: &Context, chosen: &Chosen, found: &mut Diagnostics) -> Option<Loaded> {
    let Chosen { operator, candidate, .. } = chosen;
    let (home, origin) = found.take(locate(context, candidate, &operator.place))?;
    let pinned = candidate.pin.as_deref().map(|pin| (&*candidate.bundle, pin));
    let Fetched { bundle, content } = verified(context, &origin, pinned, found)?;
    if candidate.pin.is_none() && !is_as_described(&bundle, &candidate.bundle) {
        let listed = format!("the catalog {} lists {}", candidate.catalog, named_in_full(&candidate.bundle));
        let message = format!("{listed}, but its content is {}", named_in_full(&described(&bundle)));
        found.add(
            Id::InvalidCatalog,
            operator.place.clone(),
            message,
            "rebuild the catalog, or ask for another version",
        );
        return None;
    }
    Some(Loaded {
        operator: operator.clone(),
        bundle,
        entry: Some(entry(chosen, Pin::Fetched { home, content })),
        has_moved: false,
    })
}

/// The digest of a candidate's files. A failure to fetch them is reported if the candidate is chosen.
pub fn content_of(context: &Context, candidate: &Candidate) -> Option<String> {
    let (_, origin) = locate(context, candidate, &Place::default()).ok()?;
    Some(context.fetch.bundle(&origin, &mut Diagnostics::default())?.content)
}

/// The entry that a dry run shows.
pub fn unfetched(chosen: &Chosen) -> Entry {
    let pin = chosen.candidate.pin.as_deref().cloned();
    entry(chosen, pin.unwrap_or(Pin::Unfetched))
}

fn entry(Chosen { operator, candidate, reason }: &Chosen, pin: Pin) -> Entry {
    let listing = FromCatalog {
        catalog: candidate.catalog.to_string(),
        channel: candidate.channel.to_string(),
        deprecated: candidate.deprecated.as_deref().map(String::from),
        reason: reason.clone(),
    };
    Entry {
        namespace: operator.namespace.clone(),
        bundle: candidate.bundle.clone(),
        pin,
        source: Source::Catalog(listing),
        moved_from: None,
    }
}

/// Where the candidate's content is, as the lock says it and as it is fetched.
fn locate(context: &Context, candidate: &Candidate, place: &Place) -> Result<(Home, Origin)> {
    let name = &candidate.bundle.name;
    let missing = || {
        let message = format!("the config has no catalog {}", candidate.catalog);
        Id::InvalidLock.at(place.clone(), message, "put that catalog back, or restore the lock from git")
    };
    let catalog = context.catalog(&candidate.catalog).ok_or_else(missing)?;
    // Even when nothing is read from the catalog, the lock has its digest.
    let location = context.locate(catalog)?;
    let inside = |catalog| Origin::Embedded { catalog, package: candidate.package().into(), bundle: name.clone() };
    let home = if let Some(home) = candidate.pin.as_deref().and_then(Pin::home) {
        home.clone()
    } else if context.fetch.is_embedded(&inside(location.clone()))? {
        location.image().map_or(Home::CatalogFolder, |image| Home::CatalogImage(image.into()))
    } else {
        let index = context.open(catalog)?;
        let listing = index.listing(candidate.package(), name);
        let Some(image) = listing.map(|listing| &listing.image).filter(|image| !image.is_empty()) else {
            let message =
                format!("{name} has neither an image nor all of its manifests in the catalog {}", catalog.name);
            return Err(Id::InvalidCatalog.at(
                place.clone(),
                message,
                "rebuild the catalog, or ask for another version",
            ));
        };
        Home::BundleImage(image::pinned(image, &context.digest(image, place)?))
    };
    let origin = match &home {
        Home::CatalogFolder => inside(location),
        Home::CatalogImage(image) => inside(Location::Image(image.clone())),
        Home::BundleImage(image) => Origin::Direct(Location::Image(image.clone())),
    };
    Ok((home, origin))
}

/// As much of a description as the bundle's identity.
fn described(bundle: &Bundle) -> Description {
    let offer =
        Offer { package: bundle.offer.package.clone(), version: bundle.offer.version.clone(), ..Offer::default() };
    Description { name: bundle.csv.name.clone(), version: bundle.csv.version.clone(), offer, ..Description::default() }
}

fn named_in_full(bundle: &Description) -> String {
    format!("{} (version {} of {})", bundle.name, bundle.version, bundle.offer.package)
}

fn is_as_described(bundle: &Bundle, description: &Description) -> bool {
    let versions = bundle.offer.version.as_ref().zip(description.offer.version.as_ref());
    let same_version = versions.map(|(actual, listed)| actual.cmp_precedence(listed).is_eq());
    let same_name = bundle.csv.name == description.name;
    let same_package = !bundle.names_its_package || bundle.offer.package == description.offer.package;
    same_package && same_name && same_version != Some(false)
}

/// Fetches a bundle, and holds it to what the lock says of it.
fn verified(
    context: &Context,
    origin: &Origin,
    locked: Option<(&Description, &Pin)>,
    found: &mut Diagnostics,
) -> Option<Fetched> {
    let fetched = context.fetch.bundle(origin, found)?;
    let Some((description, Pin::Fetched { content: pinned, .. })) = locked else { return Some(fetched) };
    let place = Place::file(context.config.lock.display());
    if *pinned != fetched.content {
        let name = &description.name;
        let content = &fetched.content;
        let message = format!("the content of {name} has the digest {content}, but the lock has {pinned}");
        found.add(
            Id::DigestMismatch,
            place,
            message,
            "find out why it changed; to accept it, delete its entry from the lock",
        );
        return None;
    }
    if !is_as_described(&fetched.bundle, description) {
        let actual = named_in_full(&described(&fetched.bundle));
        let message =
            format!("the lock has {}, but the content that it points to is {actual}", named_in_full(description));
        let help = "restore the lock from git; it cannot be edited by hand";
        found.add(Id::InvalidLock, place, message, help);
        return None;
    }
    Some(fetched)
}
