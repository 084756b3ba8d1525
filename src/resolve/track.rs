//! The bundles of one package that a request can have, best first, and the upgrade edges between them.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::candidate::Candidate;
use super::catalog::{Channel, ChannelEntry, Package};
use crate::bundle::Description;
use crate::config::{Policy, Request};
use crate::diagnostic::{Id, Result, listed};
use crate::version::Version;

pub struct Track<'a> {
    catalog: Arc<str>,
    package: &'a Package,
    request: &'a Request,
    /// In order of preference.
    ordered: Vec<Member<'a>>,
    /// Skipped entries. They can be asked for, but are never chosen.
    aside: Vec<Member<'a>>,
    /// By a bundle's name: its first position in `ordered`, and the positions of the entries that replace or skip it.
    positions: HashMap<&'a str, usize>,
    superseders: HashMap<&'a str, Vec<usize>>,
    /// The positions of the entries that have a `skipRange`.
    with_range: Vec<usize>,
}

/// An entry of a channel.
struct Member<'a> {
    channel: Arc<str>,
    entry: &'a ChannelEntry,
}

impl<'a> Track<'a> {
    pub fn new(catalog: &str, package: &'a Package, request: &'a Request) -> Result<Self> {
        let names = channel_names(package, request);
        let channels: Vec<_> = names.iter().filter_map(|name| package.channels.get_key_value(*name)).collect();
        if channels.is_empty() {
            let message = format!("{} has no channel `{}` in the catalog {catalog}", request.package, listed(names));
            let help = format!("use one of: {}", listed(package.channels.keys()));
            return Err(Id::NotInCatalog.at(request.place.clone(), message, help));
        }
        let mut ordered = Vec::new();
        let mut aside = Vec::new();
        for (name, channel) in channels {
            let order =
                if request.policy == Policy::Channel { channel.order(name)? } else { channel.entries.iter().collect() };
            let chosen: HashSet<&String> = order.iter().map(|entry| &entry.name).collect();
            let name: Arc<str> = name.as_str().into();
            let member = |entry| Member { channel: name.clone(), entry };
            aside.extend(channel.entries.iter().filter(|entry| !chosen.contains(&entry.name)).map(member));
            ordered.extend(order.into_iter().map(member));
        }
        let highest_first =
            |member: &Member| (package.is_deprecated(&member.entry.name), Reverse(package.rank(&member.entry.name)));
        aside.sort_by_cached_key(highest_first);
        if request.policy != Policy::Channel {
            ordered.sort_by_cached_key(highest_first);
        }
        Ok(Self::indexed(catalog, package, request, ordered, aside))
    }

    fn indexed(
        catalog: &str,
        package: &'a Package,
        request: &'a Request,
        ordered: Vec<Member<'a>>,
        aside: Vec<Member<'a>>,
    ) -> Self {
        let mut positions = HashMap::new();
        let mut superseders: HashMap<&str, Vec<usize>> = HashMap::new();
        let mut with_range = Vec::new();
        for (position, Member { entry, .. }) in ordered.iter().enumerate() {
            positions.entry(entry.name.as_str()).or_insert(position);
            for name in entry.edges.named() {
                superseders.entry(name).or_default().push(position);
            }
            with_range.extend(entry.edges.skip_range.is_some().then_some(position));
        }
        Self { catalog: catalog.into(), package, request, ordered, aside, positions, superseders, with_range }
    }

    fn candidate(&self, Member { channel, entry }: &Member) -> Result<Candidate> {
        let name = &entry.name;
        let Some(listing) = self.package.bundles.get(name) else {
            let message =
                format!("the channel {channel} lists {name}, which the catalog {} does not define", self.catalog);
            let place = self.package.channels[&**channel].place.clone();
            return Err(Id::InvalidCatalog.at(place, message, "rebuild the catalog"));
        };
        if let Some(fault) = &listing.fault {
            let message = format!("{name} cannot be installed: {fault}");
            return Err(Id::InvalidCatalog.at(listing.place.clone(), message, "ask for another version"));
        }
        Ok(Candidate {
            bundle: listing.bundle.clone(),
            catalog: self.catalog.clone(),
            channel: channel.clone(),
            deprecated: self.package.deprecation(channel, name).map(Arc::from),
            pin: None,
        })
    }

    /// OLM parity: v0 never installs a bundle that has the property `olm.deprecated`, though one may stay installed.
    fn is_installable(&self, member: &Member) -> bool {
        let name = &member.entry.name;
        self.request.policy != Policy::Channel
            || self.request.installed.as_ref() == Some(name)
            || self.package.bundles.get(name).is_none_or(|listing| !listing.deprecated)
    }

    fn members(&self) -> impl Iterator<Item = &Member<'a>> {
        self.ordered.iter().chain(&self.aside)
    }

    pub fn in_range(&self, bundle: &str) -> bool {
        let version = self.package.version(bundle);
        self.request.version.as_ref().is_none_or(|range| version.is_some_and(|version| range.contains(version)))
    }

    /// Every bundle that can be chosen, whatever the request's version.
    pub fn all(&self) -> impl Iterator<Item = Candidate> {
        self.ordered
            .iter()
            .filter(|member| self.is_installable(member))
            .filter_map(|member| self.candidate(member).ok())
    }

    /// This one bundle, if the track has it.
    pub fn named(&self, bundle: &str) -> Option<Candidate> {
        self.candidate(self.members().find(|member| member.entry.name == bundle)?).ok()
    }

    /// What a first install can have, best first. Never empty.
    pub fn fresh(&self, start: Option<&str>) -> Result<Vec<Candidate>> {
        let wanted = |member: &&Member| {
            start.map_or_else(|| self.in_range(&member.entry.name), |start| start == member.entry.name)
        };
        for members in [&self.ordered, &self.aside] {
            let mut candidates = members
                .iter()
                .filter(wanted)
                .filter(|member| self.is_installable(member))
                .map(|member| self.candidate(member));
            // A broken first choice is an error; a broken fallback is just not offered.
            if let Some(first) = candidates.next() {
                return Ok(std::iter::once(first?).chain(candidates.flatten()).collect());
            }
        }
        let Request { package, version, place, .. } = self.request;
        if let Some(member) = self.members().find(wanted) {
            let message = format!(
                "the catalog {} marks {} with `olm.deprecated`, so OLM would not install it",
                self.catalog, member.entry.name
            );
            return Err(Id::NotInCatalog.at(place.clone(), message, "ask for another version"));
        }
        let asked = start.map(String::from).or(version.as_ref().map(ToString::to_string));
        let asked = asked.unwrap_or_else(|| "any version".into());
        let channels: BTreeSet<_> = self.ordered.iter().map(|member| &member.channel).collect();
        let shown = |member: &Member| match self.package.version(&member.entry.name).filter(|_| start.is_none()) {
            Some(version) => version.to_string(),
            None => member.entry.name.clone(),
        };
        let message = format!("the catalog {} does not have {package} {asked} in {}", self.catalog, listed(channels));
        Err(Id::NotInCatalog.at(place.clone(), message, format!("it has: {}", listed(self.members().map(shown)))))
    }

    /// The bundles one edge ahead of `from`, best first.
    pub fn successors(&self, from: &Description) -> Vec<Candidate> {
        let version = from.offer.version.as_ref();
        let version_at = |position: usize| self.package.version(&self.ordered[position].entry.name);
        let mut positions: BTreeSet<usize> = if self.request.policy == Policy::SelfCertified {
            let own = (version, self.package.rank(&from.name).1);
            (0..self.ordered.len())
                .filter(|position| self.package.rank(&self.ordered[*position].entry.name) > own)
                .collect()
        } else {
            let skips = |at: &&usize| self.ordered[**at].entry.edges.skip_over(version_at(**at), version);
            let by_name = self.superseders.get(from.name.as_str()).into_iter().flatten();
            by_name.chain(self.with_range.iter().filter(skips)).copied().collect()
        };
        if let Some(own) = self.positions.get(from.name.as_str()).filter(|_| self.request.policy == Policy::Channel) {
            positions.retain(|position| position < own);
        }
        let members = positions.into_iter().map(|position| &self.ordered[position]);
        members
            .filter(|member| member.entry.name != from.name && self.is_installable(member))
            .filter_map(|member| self.candidate(member).ok())
            .collect()
    }

    /// The edges from `from` to the best version that the request allows, nearest first.
    pub fn path(&self, from: &Description) -> Vec<Candidate> {
        let on_the_way = self.ordered.iter().skip_while(|member| !self.in_range(&member.entry.name));
        let on_the_way: HashSet<&String> = on_the_way.map(|member| &member.entry.name).collect();
        let step =
            |at: &Description| self.successors(at).into_iter().find(|next| on_the_way.contains(&next.bundle.name));
        // The bound ends a cycle of edges, which a ClusterExtension's channels are not checked for.
        let steps = std::iter::successors(step(from), |at| step(&at.bundle));
        let mut path: Vec<Candidate> = steps.take(self.ordered.len()).collect();
        path.truncate(path.iter().rposition(|step| self.in_range(&step.bundle.name)).map_or(0, |last| last + 1));
        path
    }

    /// The fewest edges from `from` to this bundle, nearest first.
    pub fn route(&self, from: &Description, to: &str) -> Option<Vec<Candidate>> {
        // Each bundle that has been reached, with the position here of the one before it.
        let mut reached: Vec<(Candidate, Option<usize>)> = Vec::new();
        let mut seen = HashSet::new();
        let mut at = None;
        loop {
            let current = at.map_or(from, |position: usize| &*reached[position].0.bundle);
            if at.is_some() && current.name == to {
                let back = std::iter::successors(at, |position| reached[*position].1);
                let mut route: Vec<Candidate> = back.map(|position| reached[position].0.clone()).collect();
                route.reverse();
                return Some(route);
            }
            let unseen = self.successors(current).into_iter().filter(|next| seen.insert(next.bundle.name.clone()));
            reached.extend(unseen.map(|next| (next, at)));
            at = Some(at.map_or(0, |position| position + 1)).filter(|position| *position < reached.len());
            at?;
        }
    }

    pub fn request(&self) -> &Request {
        self.request
    }

    pub fn channels(&self) -> String {
        listed(channel_names(self.package, self.request))
    }

    /// The bundle one edge ahead that OLM would not install.
    pub fn deprecated_successor(&self, from: &Description) -> Option<&Version> {
        let positions = self.superseders.get(from.name.as_str())?;
        let barred =
            positions.iter().map(|position| &self.ordered[*position]).find(|next| !self.is_installable(next))?;
        self.package.version(&barred.entry.name)
    }

    /// The other channels that go further than this track and than `now`, each with its highest version.
    pub fn newer_channels(&self, now: &Description) -> Vec<(&'a String, &'a Version)> {
        let package = self.package;
        let own = self.members().filter_map(|member| package.version(&member.entry.name)).max();
        let reached = own.max(now.offer.version.as_ref());
        let highest = |(name, channel): (&'a String, &'a Channel)| {
            let sound = channel.entries.iter().filter(|entry| package.deprecation(name, &entry.name).is_none());
            Some((name, sound.filter_map(|entry| package.version(&entry.name)).max()?))
        };
        package.channels.iter().filter_map(highest).filter(|(_, version)| Some(*version) > reached).collect()
    }

    pub fn head(&self) -> Option<Candidate> {
        self.all().next()
    }

    pub fn is_deprecated(&self, bundle: &str) -> bool {
        self.package.is_deprecated(bundle)
    }
}

/// With no channel, a Subscription gets the one that holds the bundle it starts at: the default one, if that does.
pub fn channel_of_start<'a>(package: &'a Package, request: &Request) -> Option<&'a String> {
    let start = request.installed.as_ref().or(request.start.as_ref())?;
    let holding =
        package.channels.iter().filter(|(_, channel)| channel.entries.iter().any(|entry| entry.name == *start));
    holding.map(|(name, _)| name).min_by_key(|name| **name != package.default_channel)
}

fn channel_names<'a>(package: &'a Package, request: &'a Request) -> Vec<&'a String> {
    match (&request.channels[..], request.policy) {
        ([], Policy::Channel) if package.default_channel.is_empty() && package.channels.len() == 1 => {
            package.channels.keys().collect()
        }
        ([], Policy::Channel) => vec![&package.default_channel],
        ([], _) => package.channels.keys().collect(),
        (names, _) => names.iter().collect(),
    }
}
