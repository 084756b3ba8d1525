//! Choices in the lock that would not be made today. Each stays, since a version moves only when asked, and is told.

use std::collections::BTreeMap;

use super::context::Context;
use super::needs;
use super::resolved::Resolved;
use crate::diagnostic::{Diagnostics, Id};
use crate::lock::{Dependent, Entry, FromCatalog, Home};

pub fn warn(context: &Context, operators: &[Resolved], found: &mut Diagnostics) {
    let place = |resolved: &Resolved| Dependent::new(&resolved.operator.namespace, resolved.package());
    let by_place: BTreeMap<Dependent, &Resolved> =
        operators.iter().map(|resolved| (place(resolved), resolved)).collect();
    for resolved in operators {
        let Some((entry, listing)) = resolved.entry.as_ref().and_then(|entry| Some((entry, entry.listing()?))) else {
            continue;
        };
        let catalog = &listing.catalog;
        let why = if resolved.operator.request().is_some_and(|request| request.unseen_catalogs.contains(catalog)) {
            format!("the catalog {catalog}, which a ClusterExtension does not see")
        } else if is_from_a_stranger(context, &by_place, entry, listing) {
            format!("the catalog {catalog}, which OLM would not show to the operator that needs it")
        } else if is_csv_alone(context, resolved, entry, listing) {
            format!("the CSV that the catalog {catalog} embeds, though its image may ship more objects")
        } else {
            continue;
        };
        let message = format!("{} is locked at {} from {why}", resolved.operator.name, entry.bundle.name);
        let help = "to choose again, delete its entry from the lock and render with the network on; pass --force if the version must jump";
        resolved
            .operator
            .reporting(found, |found| found.add(Id::OutdatedChoice, resolved.operator.place.clone(), message, help));
    }
}

fn is_from_a_stranger(
    context: &Context,
    operators: &BTreeMap<Dependent, &Resolved>,
    entry: &Entry,
    listing: &FromCatalog,
) -> bool {
    let Some((needed_by, catalog)) = entry.needed_by().zip(context.catalog(&listing.catalog)) else { return false };
    !needed_by.iter().filter_map(|dependent| operators.get(dependent)).any(|dependent| {
        let own = dependent.entry.as_ref().and_then(Entry::listing).map(|listing| listing.catalog.as_str());
        needs::can_see(context.config, &dependent.operator.namespace, own, catalog)
    })
}

fn is_csv_alone(context: &Context, resolved: &Resolved, entry: &Entry, listing: &FromCatalog) -> bool {
    let has_image = || {
        let index = context.open(context.catalog(&listing.catalog)?).ok()?;
        Some(!index.listing(entry.package(), &entry.bundle.name)?.image.is_empty())
    };
    !matches!(entry.pin.home(), Some(Home::BundleImage(_)))
        && resolved.bundle.objects.is_empty()
        && has_image() == Some(true)
}
