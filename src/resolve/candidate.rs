//! Bundles that could be chosen.

use std::collections::HashSet;
use std::sync::Arc;

use crate::bundle::{Description, Requirement};
use crate::lock::{Entry, Pin};

/// A bundle as one channel of one catalog lists it. A copy is cheap.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub bundle: Arc<Description>,
    pub catalog: Arc<str>,
    pub channel: Arc<str>,
    /// The message, perhaps empty, with which the catalog deprecates it.
    pub deprecated: Option<Arc<str>>,
    /// Where its content is, if a lock says so already.
    pub pin: Option<Arc<Pin>>,
}

impl Candidate {
    /// `None` if no catalog chose this entry.
    pub fn locked(entry: &Entry) -> Option<Self> {
        let listing = entry.listing()?;
        Some(Self {
            bundle: entry.bundle.clone(),
            catalog: listing.catalog.as_str().into(),
            channel: listing.channel.as_str().into(),
            deprecated: listing.deprecated.as_deref().map(Arc::from),
            pin: Some(Arc::new(entry.pin.clone())),
        })
    }

    pub fn package(&self) -> &str {
        &self.bundle.offer.package
    }

    pub fn meets(&self, requirement: &Requirement) -> bool {
        requirement.is_met_by(&self.bundle.offer)
    }
}

/// A candidate in a namespace.
#[derive(Clone, Debug)]
pub struct Choice {
    pub namespace: String,
    pub candidate: Candidate,
}

/// The candidates of one package, best first. It finds those in a range of versions without testing each.
#[derive(Debug, Default)]
pub struct Shortlist {
    candidates: Vec<Candidate>,
    /// Positions in `candidates`, by rising version.
    by_version: Vec<usize>,
}

impl Shortlist {
    /// Of a bundle that is there twice, the first stays.
    pub fn distinct(mut candidates: Vec<Candidate>) -> Self {
        let mut seen = HashSet::new();
        candidates.retain(|candidate| seen.insert((candidate.catalog.clone(), candidate.bundle.name.clone())));
        Self::new(candidates)
    }

    pub fn new(candidates: Vec<Candidate>) -> Self {
        let mut by_version: Vec<usize> = (0..candidates.len()).collect();
        by_version.sort_by_key(|position| &candidates[*position].bundle.offer.version);
        Self { candidates, by_version }
    }

    pub fn all(&self) -> &[Candidate] {
        &self.candidates
    }

    /// Best first.
    pub fn meeting(&self, requirement: &Requirement) -> Vec<&Candidate> {
        self.positions_meeting(requirement).into_iter().map(|position| &self.candidates[position]).collect()
    }

    /// Rising.
    pub fn positions_meeting(&self, requirement: &Requirement) -> Vec<usize> {
        let mut near = &self.by_version[..];
        if let Requirement::Package { name, range } = requirement {
            if self.candidates.first().is_none_or(|candidate| candidate.package() != name) {
                return Vec::new();
            }
            let version = |position: &usize| self.candidates[*position].bundle.offer.version.as_ref();
            near = &near[near.partition_point(|at| version(at).is_none_or(|version| range.starts_above(version)))..];
            near = &near[..near.partition_point(|at| version(at).is_none_or(|version| !range.ends_below(version)))];
        }
        let mut positions: Vec<usize> =
            near.iter().copied().filter(|at| self.candidates[*at].meets(requirement)).collect();
        positions.sort_unstable();
        positions
    }
}
