//! Finds the bundles that could be added to meet a need.

use std::collections::HashMap;
use std::rc::Rc;

use super::candidate::{Candidate, Choice, Shortlist};
use super::catalog::Package;
use super::choose::{relisted, unrecoverable, upgrades};
use super::context::Context;
use super::needs::{Need, request_for};
use super::promote::with_content_of;
use super::track::Track;
use super::watch::Inherited;
use crate::baseline::Previous;
use crate::bundle::Requirement;
use crate::config::Catalog;
use crate::diagnostic::Result;
use crate::lock::{Entry, Home};

/// What is installed as a dependency, or is installed and no longer asked for, from a catalog that the config has.
pub fn locked_dependencies(context: &Context) -> Vec<Choice> {
    let baseline = &context.baseline;
    let is_installed = |entry: &Entry| baseline.at(&entry.namespace, entry.package()).is_some();
    let is_spare = |entry: &&Entry| {
        entry.is_dependency() || (baseline.stray(entry.package()) == Some(entry) && is_installed(entry))
    };
    let choice =
        |entry: &Entry| Some(Choice { namespace: entry.namespace.clone(), candidate: context.candidate(entry)? });
    let choices = context.old.entries.iter().filter(is_spare).filter_map(choice);
    choices.filter(|choice| context.catalog(&choice.candidate.catalog).is_some()).collect()
}

/// It remembers each package that it has looked into.
pub struct Supply<'a> {
    context: &'a Context<'a>,
    locked: Vec<Choice>,
    /// Positions in `locked`, by the one namespace that each serves. Under `None` are those that serve all.
    by_served: HashMap<Option<String>, Vec<usize>>,
    /// For each package, the first namespace in which the directory has it serving all.
    homes: HashMap<&'a str, &'a str>,
    /// By catalog and package.
    packages: HashMap<(String, String), Rc<Shortlist>>,
    /// By position in `locked`.
    moves: HashMap<usize, Rc<Shortlist>>,
}

fn placed(namespace: &str, candidates: Vec<&Candidate>) -> Vec<Choice> {
    candidates
        .into_iter()
        .map(|candidate| Choice { namespace: namespace.into(), candidate: candidate.clone() })
        .collect()
}

impl<'a> Supply<'a> {
    pub fn new(context: &'a Context<'a>, watches: &Inherited) -> Self {
        let locked = locked_dependencies(context);
        let mut by_served: HashMap<_, Vec<usize>> = HashMap::new();
        for (position, Choice { namespace, .. }) in locked.iter().enumerate() {
            by_served.entry((!watches.serves_all(namespace)).then(|| namespace.clone())).or_default().push(position);
        }
        let mut homes = HashMap::new();
        for (_, installed) in context.baseline.inventory.operators() {
            if watches.serves_all(&installed.namespace) {
                homes.entry(installed.package.as_str()).or_insert(installed.namespace.as_str());
            }
        }
        Self { context, locked, by_served, homes, packages: HashMap::new(), moves: HashMap::new() }
    }

    /// Best first: what is installed, then the dependent's catalog, then priority. Without `widen`, catalogs are opened
    /// only until one has a candidate.
    pub fn additions(&mut self, need: &Need, widen: bool) -> Result<Vec<Choice>> {
        let context = self.context;
        let serving = [None, Some(need.namespace.clone())].map(|served| self.by_served.get(&served));
        let mut locked_here: Vec<usize> = serving.into_iter().flatten().flatten().copied().collect();
        locked_here.sort_unstable();
        let mut additions = Vec::new();
        let catalogs = need.catalogs(context.config);
        for position in &locked_here {
            let locked = &self.locked[*position];
            if catalogs.iter().any(|catalog| *catalog.name == *locked.candidate.catalog) {
                additions.extend(self.moves_of(*position, &need.requirement, widen)?);
            } else if locked.candidate.meets(&need.requirement) {
                // It stays, but takes nothing more from a catalog that its dependent should not see.
                additions.push(locked.clone());
            }
        }
        let mut lost = None;
        for catalog in catalogs {
            if !additions.is_empty() && !widen {
                break;
            }
            let mut fresh = Vec::new();
            for (name, package) in context.open(catalog)?.offering(&need.requirement) {
                let is_locked = locked_here.iter().any(|position| self.locked[*position].candidate.package() == name);
                let (home, previous) = self.previous(need, name);
                let is_new = !is_locked && previous.entry.is_none() && previous.installed.is_none();
                if !is_locked && !is_new {
                    let recovered = Shortlist::new(self.recover(home, catalog, name, package, previous)?);
                    if recovered.all().is_empty() {
                        lost = previous.installed.map(|(_, installed)| installed.describe(name));
                    }
                    additions.extend(placed(home, recovered.meeting(&need.requirement)));
                }
                if is_new || context.options.force {
                    let shortlist = self.package(catalog, name, package)?;
                    let theirs = context.options.peer().and_then(|peer| peer.entry(&need.namespace, name).ok());
                    let ranked = |mut choice: Choice| {
                        let Candidate { bundle, channel, .. } = &choice.candidate;
                        let followed = theirs.filter(|theirs| theirs.bundle.name == bundle.name);
                        let rank = (
                            followed.is_none(),
                            package.is_deprecated(&bundle.name),
                            **channel != package.default_channel,
                        );
                        if let Some(theirs) = followed {
                            choice.candidate = with_content_of(theirs, choice.candidate);
                        }
                        (rank, choice)
                    };
                    fresh.extend(placed(&need.namespace, shortlist.meeting(&need.requirement)).into_iter().map(ranked));
                }
            }
            // OLM parity: a default channel counts for more than a package's name.
            fresh.sort_by_key(|(rank, _)| *rank);
            additions.extend(fresh.into_iter().map(|(_, choice)| choice));
        }
        match lost {
            Some(bundle) if additions.is_empty() => Err(unrecoverable(context, &bundle, &context.config.place)),
            _ => Ok(additions),
        }
    }

    /// What this package was before, if `locked` does not say, and the namespace in which it can go on.
    fn previous<'n>(&self, need: &'n Need, package: &str) -> (&'n str, Previous<'a>)
    where
        'a: 'n,
    {
        let baseline = &self.context.baseline;
        let elsewhere = self.homes.get(package).copied().filter(|_| baseline.at(&need.namespace, package).is_none());
        let home = elsewhere.unwrap_or(&need.namespace);
        let mut previous = baseline.previous(None, home, package);
        if previous.installed.is_none() {
            let meets = |entry: &&Entry| need.requirement.is_met_by(&entry.bundle.offer);
            previous.entry = previous.entry.or(baseline.stray(package).filter(meets));
        }
        (home, previous)
    }

    /// The bundle that a package had, as this catalog lists it, and the edges from it.
    fn recover(
        &mut self,
        namespace: &str,
        catalog: &Catalog,
        name: &str,
        package: &Package,
        previous: Previous,
    ) -> Result<Vec<Candidate>> {
        let context = self.context;
        let described = previous.installed.map(|(_, installed)| installed.describe(name));
        let Some(from) = previous.entry.map(|entry| &*entry.bundle).or(described.as_ref()) else {
            return Ok(Vec::new());
        };
        let locked = previous.entry.and_then(|entry| context.candidate(entry));
        let pin = locked
            .as_ref()
            .and_then(|locked| locked.pin.clone())
            .filter(|pin| pin.home() != Some(&Home::CatalogFolder));
        let listed =
            self.package(catalog, name, package)?.all().iter().find(|other| other.bundle.name == from.name).cloned();
        let stays = !context.options.updates(name, name);
        match listed.or(locked.filter(|_| pin.is_some())) {
            Some(same) => along_an_edge(
                context,
                namespace,
                &Candidate { catalog: catalog.name.as_str().into(), pin, ..same },
                stays,
            ),
            None if stays => Ok(Vec::new()),
            None => {
                let request = request_for(name, &package.default_channel);
                Ok(upgrades(context, namespace, &Track::new(&catalog.name, package, &request)?, from))
            }
        }
    }

    /// What a locked dependency may become to meet `requirement`.
    fn moves_of(&mut self, position: usize, requirement: &Requirement, widen: bool) -> Result<Vec<Choice>> {
        let locked = &self.locked[position];
        let package = locked.candidate.package();
        if matches!(requirement, Requirement::Package { name, .. } if name != package) {
            return Ok(Vec::new());
        }
        let name = self.context.old.find(&locked.namespace, package).and_then(Entry::dependency_name);
        let stays = !self.context.options.updates(name.unwrap_or(package), package);
        if stays && !widen && locked.candidate.meets(requirement) {
            return Ok(vec![locked.clone()]);
        }
        if !self.moves.contains_key(&position) {
            self.moves.insert(
                position,
                Rc::new(Shortlist::new(along_an_edge(self.context, &locked.namespace, &locked.candidate, stays)?)),
            );
        }
        Ok(placed(&locked.namespace, self.moves[&position].meeting(requirement)))
    }

    /// The default channel in order, then the others, with deprecated bundles last.
    fn package(&mut self, catalog: &Catalog, name: &str, package: &Package) -> Result<Rc<Shortlist>> {
        let key = (catalog.name.clone(), name.to_owned());
        if let Some(known) = self.packages.get(&key) {
            return Ok(known.clone());
        }
        let mut channels: Vec<&String> = package.channels.keys().collect();
        channels.sort_by_key(|channel| **channel != package.default_channel);
        let mut candidates = Vec::new();
        for channel in channels {
            candidates.extend(Track::new(&catalog.name, package, &request_for(name, channel))?.all());
        }
        candidates.sort_by_cached_key(|candidate| package.is_deprecated(&candidate.bundle.name));
        Ok(self.packages.entry(key).or_insert(Rc::new(Shortlist::new(candidates))).clone())
    }
}

/// A locked dependency moves only along an edge: first if it is being updated, else only if it must.
fn along_an_edge(context: &Context, namespace: &str, locked: &Candidate, stays: bool) -> Result<Vec<Candidate>> {
    let Some(catalog) = context.catalog(&locked.catalog) else { return Ok(Vec::new()) };
    let index = context.open(catalog)?;
    let package =
        index.packages.get(locked.package()).filter(|package| package.channels.contains_key(&*locked.channel));
    let Some(package) = package.filter(|_| context.unrendered(namespace, &locked.bundle).is_none()) else {
        return Ok(vec![locked.clone()]);
    };
    let request = request_for(locked.package(), &locked.channel);
    let track = Track::new(&catalog.name, package, &request)?;
    let mut candidates = upgrades(context, namespace, &track, &locked.bundle);
    if stays {
        // It goes no further than it has to.
        candidates.sort_by(|a, b| a.bundle.offer.version.cmp(&b.bundle.offer.version));
        candidates.insert(0, locked.clone());
    } else {
        candidates.push(relisted(&track, locked).unwrap_or_else(|| locked.clone()));
    }
    Ok(candidates)
}
