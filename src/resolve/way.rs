//! How an operator gets from one bundle to the one that it has now: along one upgrade edge, or otherwise.

use std::sync::LazyLock;

use super::candidate::Candidate;
use super::context::Context;
use super::directory::{Directory, DirectoryRole};
use super::fetch::Fetch;
use super::needs::request_for;
use super::options::{LockMode, Options};
use super::resolved::Resolved;
use super::track::Track;
use crate::baseline::Inventory;
use crate::bundle::{Description, Edges};
use crate::config::{Config, Operator, Policy};
use crate::diagnostic::Result;
use crate::lock::{Entry, Lock};
use crate::version::{self, Version};

#[derive(Clone, Debug, PartialEq)]
pub enum Way {
    /// It is the same bundle.
    Stays,
    OneEdge,
    /// Edges lead there only through these versions, which would never run. Of a `bundle`, only the last is known.
    Past(Vec<String>),
    Backwards,
    /// There are edges to the new bundle, or there is a catalog to have them, and none leads from the old one.
    NoEdge,
    /// No catalog has the new bundle, and its CSV names no edge from anything as new as the old one.
    Undeclared,
    /// Only the catalog could say, and it cannot be read.
    Unconfirmed,
}

impl Way {
    /// As much as two versions say by themselves.
    pub fn between(from: Option<&Version>, to: Option<&Version>) -> Self {
        let is_back = from.zip(to).is_some_and(|(from, to)| to.cmp_precedence(from).is_lt());
        if is_back { Self::Backwards } else { Self::Undeclared }
    }
}

/// The edges that lead to the bundles of one resolution.
pub struct Ways<'a>(Context<'a>);

impl<'a> Ways<'a> {
    /// `lock` is that of the resolution, and says at which digest each catalog is read.
    pub fn new(config: &'a Config, lock: &'a Lock, fetch: &'a dyn Fetch) -> Self {
        static FROZEN: Options = Options { mode: LockMode::Frozen, force: false, lock_help: String::new() };
        static NOTHING: LazyLock<Inventory> = LazyLock::new(Inventory::default);
        let directory = Directory { inventory: &NOTHING, role: DirectoryRole::Bystander };
        Self(Context::new(config, lock, directory, &FROZEN, fetch))
    }

    /// A catalog is opened only if the CSV does not name the edge itself.
    pub fn between(&self, from: &Description, to: &Resolved) -> Way {
        let csv = &to.bundle.csv;
        let old = from.offer.version.as_ref();
        let new = to.bundle.offer.version.as_ref();
        if from.name == csv.name {
            return Way::Stays;
        }
        if csv.edges.lead_from(new, &from.name, old) {
            return Way::OneEdge;
        }
        let by_versions = Way::between(old, new);
        let Some(entry) = to.entry.as_ref().filter(|entry| entry.listing().is_some()) else {
            return if by_versions == Way::Backwards { by_versions } else { without_catalog(&csv.edges, old) };
        };
        // A ClusterExtension that needs no edges still passes over versions.
        let policy = if to.operator.is_extension() { Policy::Highest } else { Policy::Channel };
        match route(&self.0, &to.operator, policy, from, entry).as_ref().map(Option::as_deref) {
            Ok(Some([_])) => Way::OneEdge,
            _ if by_versions == Way::Backwards => by_versions,
            Ok(Some([past @ .., _])) => Way::Past(past.iter().map(|step| step.bundle.version.clone()).collect()),
            Ok(_) => Way::NoEdge,
            Err(_) => Way::Unconfirmed,
        }
    }
}

/// `edges` do not lead from the version `old`.
fn without_catalog(edges: &Edges, old: Option<&Version>) -> Way {
    let replaced = version::split_csv_name(&edges.replaces).1;
    match version::lenient(replaced).as_ref().zip(old) {
        Some((between, old)) if between > old => Way::Past(vec![replaced.into()]),
        None if edges.skip_range.is_some() => Way::NoEdge,
        _ => Way::Undeclared,
    }
}

/// The fewest edges of the entry's channel that lead to it, nearest first.
pub(super) fn route(
    context: &Context,
    operator: &Operator,
    policy: Policy,
    from: &Description,
    to: &Entry,
) -> Result<Option<Vec<Candidate>>> {
    let Some(listing) = to.listing() else { return Ok(None) };
    let asked = operator.request().and_then(|request| request.catalogs.first());
    let Some(catalog) = context.catalog(&listing.catalog).or_else(|| context.catalog(asked?)) else {
        return Ok(None);
    };
    let index = context.open(catalog)?;
    let Some(package) = index.packages.get(to.package()) else { return Ok(None) };
    let mut request = request_for(to.package(), &listing.channel);
    request.policy = policy;
    Ok(Track::new(&catalog.name, package, &request)?.route(from, &to.bundle.name))
}
