//! What the config asks for: bundles that it names, and packages with the candidates that each may become.

use std::collections::{HashMap, HashSet};

use super::candidate::{Candidate, Choice, Shortlist};
use super::choose;
use super::context::Context;
use super::load::{self, Chosen, Loaded};
use super::needs::{self, Need};
use super::offers::{Offers, Scope};
use super::watch::{Inherited, Settled};
use crate::bundle::Requirement;
use crate::config::{Config, Operator, Request};
use crate::diagnostic::{Diagnostics, Id};
use crate::lock::{Provided, Reason};
use crate::parallel;

pub struct Requested<'a> {
    pub operator: &'a Operator,
    pub request: &'a Request,
    /// Never empty.
    pub candidates: Shortlist,
}

impl Requested<'_> {
    pub fn choose(&self, candidate: Candidate) -> Chosen {
        let reason = Reason::Requested { start: self.request.start.clone() };
        Chosen { operator: self.operator.clone(), candidate, reason }
    }

    /// What it would watch as this candidate. If that takes the bundle to say, the bundle is fetched.
    fn watch(&self, context: &Context, candidate: &Candidate) -> Settled {
        let chosen = self.choose(candidate.clone());
        let fetches = self.operator.watch.is_none() && !context.options.is_dry_run();
        // A failure is reported when the chosen bundle is fetched.
        let loaded = fetches.then(|| load::listed(context, &chosen, &mut Diagnostics::default())).flatten();
        let settled = Settled::of(self.operator, loaded.as_ref().map(|loaded| &loaded.bundle.csv));
        match context.baseline.before(&self.operator.name) {
            Some((_, installed)) if loaded.is_none() && !settled.stated => {
                Settled { watch: installed.watch.clone(), ..settled }
            }
            _ => settled,
        }
    }
}

pub struct Wanted<'a> {
    /// The operators whose bundle the config names, so that there is nothing to choose.
    pub named: &'a [Loaded],
    pub requests: Vec<Requested<'a>>,
    pub watches: Inherited,
    /// The candidate of each request that `watches` goes by.
    assumed: Vec<Candidate>,
    /// Positions in `requests`.
    by_package: HashMap<&'a str, Vec<usize>>,
    /// What any candidate of each request offers, in the request's namespace.
    of_requests: Offers,
    of_named: Offers,
    named_packages: HashSet<&'a str>,
}

impl<'a> Wanted<'a> {
    pub fn new(context: &Context<'a>, named: &'a [Loaded], found: &mut Diagnostics) -> Option<Self> {
        let operators = context.config.operators.iter();
        let asked: Vec<_> = operators.filter_map(|operator| Some((operator, operator.request()?))).collect();
        let mut by_package: HashMap<&str, Vec<usize>> = HashMap::new();
        let mut by_place = HashMap::new();
        for (position, (operator, request)) in asked.iter().enumerate() {
            if let Some(first) = by_place.insert((&operator.namespace, &request.package), operator) {
                let package = &request.package;
                let namespace = &operator.namespace;
                let message = format!("{} and {} both install {package} into {namespace}", first.name, operator.name);
                let help = "a namespace holds one bundle of a package: move or remove one";
                found.add(Id::InvalidConfig, request.place.clone(), message, help);
            }
            by_package.entry(&request.package).or_default().push(position);
        }
        let requests = parallel::reporting_of(context.work(), &asked, found, |(operator, request), found| {
            let candidates =
                operator.reporting(found, |found| found.take(choose::candidates(context, operator, request)))?;
            Some(Requested { operator, request, candidates: Shortlist::distinct(candidates) })
        });
        let requests: Vec<Requested> = requests.into_iter().collect::<Option<_>>().filter(|_| !found.failed())?;
        let assumed: Vec<Candidate> = requests.iter().map(|requested| requested.candidates.all()[0].clone()).collect();
        let watches = inherited_watches(context, named, &requests, &assumed);
        let mut of_requests = Offers::default();
        for (position, Requested { operator, candidates, .. }) in requests.iter().enumerate() {
            for candidate in candidates.all() {
                of_requests.add(position, Scope::Namespace(&operator.namespace), &candidate.bundle.offer);
            }
        }
        let mut of_named = Offers::default();
        for (position, named) in named.iter().enumerate() {
            of_named.add(position, Scope::Cluster, &named.bundle.offer);
        }
        let named_packages = named.iter().map(|named| named.bundle.offer.package.as_str()).collect();
        Some(Self { named, requests, watches, assumed, by_package, of_requests, of_named, named_packages })
    }

    /// Makes `watches` go by these choices, one for each request, and says whether that changes them.
    pub fn settle_watches(&mut self, context: &Context, choices: &[Choice]) -> bool {
        let chosen = || choices.iter().map(|choice| &choice.candidate);
        if chosen().zip(&self.assumed).all(|(chosen, assumed)| chosen.bundle.name == assumed.bundle.name) {
            return false;
        }
        self.assumed = chosen().cloned().collect();
        let settled = inherited_watches(context, self.named, &self.requests, &self.assumed);
        std::mem::replace(&mut self.watches, settled) != self.watches
    }

    pub fn has_package(&self, package: &str) -> bool {
        self.by_package.contains_key(package) || self.named_packages.contains(package)
    }

    /// Whether `provided`, or a bundle that the config names, meets this, so that no catalog has to.
    pub fn is_met_outside(&self, config: &Config, known: &Provided, requirement: &Requirement) -> bool {
        needs::is_given(config, requirement)
            || needs::provider(config, known, requirement).is_some()
            || self.is_met_by_named(requirement)
    }

    pub fn is_met_by_named(&self, requirement: &Requirement) -> bool {
        self.of_named.anywhere(requirement).any(|position| requirement.is_met_by(&self.named[position].bundle.offer))
    }

    /// The requests for this package.
    pub fn positions_of(&self, package: &str) -> &[usize] {
        self.by_package.get(package).map_or(&[], Vec::as_slice)
    }

    /// Without `widen`, a request in the dependent's own namespace is the only one to look at.
    pub fn requests_that_may_meet(&self, need: &Need, widen: bool) -> Vec<&Requested<'a>> {
        let own = self.of_requests.serving(&need.namespace, &need.requirement).map(|position| &self.requests[position]);
        let own: Vec<_> = own.filter(|requested| !requested.candidates.meeting(&need.requirement).is_empty()).collect();
        if own.is_empty() || widen {
            return self.of_requests.anywhere(&need.requirement).map(|position| &self.requests[position]).collect();
        }
        own
    }
}

fn inherited_watches(context: &Context, named: &[Loaded], requests: &[Requested], chosen: &[Candidate]) -> Inherited {
    let of_named = named.iter().filter(|named| !named.bundle.requires.is_empty());
    let of_named = of_named.map(|named| (&named.operator, Settled::of(&named.operator, Some(&named.bundle.csv))));
    let dependents: Vec<_> =
        requests.iter().zip(chosen).filter(|(_, chosen)| !chosen.bundle.requires.is_empty()).collect();
    let of_requests = parallel::map_of(context.work(), &dependents, |(requested, chosen)| {
        (requested.operator, requested.watch(context, chosen))
    });
    Inherited::new(context.config, context.directory.inventory, of_named.chain(of_requests))
}
