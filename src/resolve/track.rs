//! The bundles of one package that a request can have, best first, and the upgrade edges between them.

use std::collections::HashSet;

use super::catalog::{Entry, Package};
use super::lock::Locked;
use crate::config::{Policy, Request};
use crate::diagnostic::{Id, Result, listed};
use crate::version::Version;

pub struct Track<'a> {
    catalog: &'a str,
    package: &'a Package,
    request: &'a Request,
    /// In order of preference, each with its channel.
    ordered: Vec<(&'a str, &'a Entry)>,
    /// Skipped entries. They can be asked for, but are never chosen.
    aside: Vec<(&'a str, &'a Entry)>,
}

impl<'a> Track<'a> {
    pub fn new(catalog: &'a str, package: &'a Package, request: &'a Request) -> Result<Self> {
        let names: Vec<&String> = match (&request.channels[..], request.policy) {
            ([], Policy::Channel) if package.default_channel.is_empty() && package.channels.len() == 1 => {
                package.channels.keys().collect()
            }
            ([], Policy::Channel) => vec![&package.default_channel],
            ([], _) => package.channels.keys().collect(),
            (names, _) => names.iter().collect(),
        };
        let channels: Vec<_> = names.iter().filter_map(|name| package.channels.get_key_value(*name)).collect();
        if channels.is_empty() {
            let message = format!("{} has no channel `{}` in the catalog {catalog}", request.package, listed(names));
            return Err(Id::NotInCatalog.at(
                request.place.clone(),
                message,
                format!("use one of: {}", listed(package.channels.keys())),
            ));
        }
        let mut track = Self { catalog, package, request, ordered: Vec::new(), aside: Vec::new() };
        for (name, channel) in channels {
            let order =
                if request.policy == Policy::Channel { channel.order(name)? } else { channel.entries.iter().collect() };
            let chosen: HashSet<&String> = order.iter().map(|entry| &entry.name).collect();
            let aside = channel.entries.iter().filter(|entry| !chosen.contains(&entry.name));
            track.aside.extend(aside.map(|entry| (name.as_str(), entry)));
            track.ordered.extend(order.into_iter().map(|entry| (name.as_str(), entry)));
        }
        let highest_first = |(_, entry): &(&str, &Entry)| {
            (package.is_deprecated(&entry.name), std::cmp::Reverse(package.version(&entry.name)))
        };
        track.aside.sort_by_key(highest_first);
        if request.policy != Policy::Channel {
            track.ordered.sort_by_key(highest_first);
        }
        Ok(track)
    }

    /// What the lock would say of this entry, less what only fetching it can tell.
    fn candidate(&self, &(channel, entry): &(&str, &Entry)) -> Result<Locked> {
        let name = &entry.name;
        let Some(listing) = self.package.bundles.get(name) else {
            let message =
                format!("the channel {channel} lists {name}, which the catalog {} does not define", self.catalog);
            return Err(Id::InvalidCatalog.at(
                self.package.channels[channel].place.clone(),
                message,
                "rebuild the catalog",
            ));
        };
        if let Some(fault) = &listing.fault {
            return Err(Id::InvalidCatalog.at(
                listing.place.clone(),
                format!("{name} cannot be installed: {fault}"),
                "ask for another version",
            ));
        }
        let mut apis = listing.offer.apis.clone();
        apis.sort();
        apis.dedup();
        Ok(Locked {
            package: self.request.package.clone(),
            version: listing.offer.version.as_ref().map(Version::to_string).unwrap_or_default(),
            bundle: name.clone(),
            catalog: self.catalog.into(),
            channel: channel.into(),
            start: self.request.start.clone(),
            image: listing.image.clone(),
            deprecated: self.package.deprecation(channel, name).map(String::from),
            requires: listing.requires.clone(),
            labels: listing.offer.labels.clone(),
            apis,
            ..Locked::default()
        })
    }

    /// A broken first choice is an error; a broken fallback is just not offered.
    fn candidates(&self, entries: impl IntoIterator<Item = &'a (&'a str, &'a Entry)>) -> Result<Vec<Locked>> {
        let mut entries = entries.into_iter();
        let first = entries.next().map(|entry| self.candidate(entry)).transpose()?;
        Ok(first.into_iter().chain(entries.filter_map(|entry| self.candidate(entry).ok())).collect())
    }

    pub fn in_range(&self, bundle: &str) -> bool {
        self.request
            .version
            .as_ref()
            .is_none_or(|range| self.package.version(bundle).is_some_and(|version| range.contains(version)))
    }

    /// Every bundle that can be chosen, whatever the request's version.
    pub fn all(&self) -> Vec<Locked> {
        self.ordered.iter().filter_map(|entry| self.candidate(entry).ok()).collect()
    }

    /// This one bundle, if the track has it.
    pub fn named(&self, bundle: &str) -> Option<Locked> {
        self.candidate(self.ordered.iter().chain(&self.aside).find(|(_, entry)| entry.name == bundle)?).ok()
    }

    /// What a first install can have, best first. Never empty.
    pub fn fresh(&'a self, start: Option<&str>) -> Result<Vec<Locked>> {
        let wanted = |(_, entry): &&(&str, &Entry)| {
            start.map_or_else(|| self.in_range(&entry.name), |start| start == entry.name)
        };
        for entries in [&self.ordered, &self.aside] {
            let found = self.candidates(entries.iter().filter(wanted))?;
            if !found.is_empty() {
                return Ok(found);
            }
        }
        let Request { package, version, place, .. } = self.request;
        let asked = start
            .map(String::from)
            .or(version.as_ref().map(ToString::to_string))
            .unwrap_or_else(|| "any version".into());
        let channels: std::collections::BTreeSet<_> = self.ordered.iter().map(|(channel, _)| channel).collect();
        let shown = |(_, entry): &(&str, &Entry)| match self.package.version(&entry.name).filter(|_| start.is_none()) {
            Some(version) => version.to_string(),
            None => entry.name.clone(),
        };
        let message = format!("the catalog {} does not have {package} {asked} in {}", self.catalog, listed(channels));
        Err(Id::NotInCatalog.at(
            place.clone(),
            message,
            format!("it has: {}", listed(self.ordered.iter().chain(&self.aside).map(shown))),
        ))
    }

    /// The bundles one edge ahead of `from`, best first.
    pub fn successors(&self, from: &Locked) -> Vec<Locked> {
        let version = from.semver();
        let follows = |(_, entry): &&(&str, &Entry)| {
            let own = self.package.version(&entry.name);
            match self.request.policy {
                Policy::SelfCertified => own > version.as_ref(),
                _ => entry.upgrades(own, &from.bundle, version.as_ref()),
            }
        };
        let ahead = self
            .ordered
            .iter()
            .take_while(|(_, entry)| self.request.policy != Policy::Channel || entry.name != from.bundle);
        ahead.filter(follows).filter_map(|entry| self.candidate(entry).ok()).collect()
    }

    /// The edges from `from` to the best version that the request allows, nearest first.
    pub fn path(&self, from: &Locked) -> Vec<Locked> {
        let on_the_way = self.ordered.iter().skip_while(|(_, entry)| !self.in_range(&entry.name));
        let on_the_way: HashSet<&String> = on_the_way.map(|(_, entry)| &entry.name).collect();
        let step = |at: &Locked| self.successors(at).into_iter().find(|next| on_the_way.contains(&next.bundle));
        // The bound ends a cycle of edges, which a ClusterExtension's channels are not checked for.
        let mut path: Vec<Locked> = std::iter::successors(step(from), step).take(self.ordered.len()).collect();
        path.truncate(path.iter().rposition(|step| self.in_range(&step.bundle)).map_or(0, |last| last + 1));
        path
    }

    pub fn head(&self) -> Option<Locked> {
        self.candidate(self.ordered.first()?).ok()
    }

    pub fn is_deprecated(&self, bundle: &str) -> bool {
        self.package.is_deprecated(bundle)
    }
}
