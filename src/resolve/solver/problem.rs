//! OLM's rules in PubGrub's terms, which are only "this value of one variable needs some value of that one".

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use pubgrub::VersionSet;

use super::steps;
use super::values::Values;
use crate::bundle::{Gvk, Requirement};
use crate::diagnostic::Result;
use crate::lock::Provided;
use crate::resolve::candidate::Candidate;
use crate::resolve::context::Context;
use crate::resolve::needs::Need;
use crate::resolve::supply::Supply;
use crate::resolve::wanted::Wanted;

/// Each number is a position in the list of that name in [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variable {
    Config,
    /// Which bundle a package has in a namespace. A value is a position in the slot's candidates.
    Slot(usize),
    /// How a need is met. A value is a position in the need's ways.
    Need(usize),
    /// Who provides an API in a namespace. A value is one more than a slot's number, or 0 for a `bundle` of the config.
    Api(usize),
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

/// Listing a candidate costs about as much as this many comparisons of sets.
const STEPS_FOR_A_CANDIDATE: usize = 20;

type Constraints = Vec<(Variable, Values)>;

pub struct Slot {
    pub namespace: String,
    pub package: String,
    /// Best first.
    pub candidates: Vec<Candidate>,
    /// By catalog and bundle.
    positions: HashMap<(Arc<str>, String), usize>,
}

pub struct KnownNeed {
    pub need: Need,
    /// Best first, each a slot and its values that meet the need. `None` if something outside the catalogs meets it.
    pub ways: Option<Vec<(usize, Values)>>,
}

/// It grows as the solver asks.
pub struct Problem<'a> {
    pub context: &'a Context<'a>,
    pub wanted: &'a Wanted<'a>,
    widen: bool,
    /// The values that each request may take.
    allowed: &'a [Values],
    supply: Supply<'a>,
    /// The requests come first, in their order.
    pub slots: Vec<Slot>,
    pub needs: Vec<KnownNeed>,
    /// Each a namespace and an API.
    pub apis: Vec<(String, Gvk)>,
    slot_numbers: HashMap<(String, String), usize>,
    need_numbers: HashMap<Need, usize>,
    api_numbers: HashMap<(String, Gvk), usize>,
    /// The one namespace of each dependency that watches all of them. Two such copies would fight.
    homes: HashMap<String, String>,
    pub provided: Provided,
    /// For each slot and value that has been looked at, a need of it that nothing meets.
    pub dead_ends: HashMap<(usize, usize), Option<Variable>>,
}

impl<'a> Problem<'a> {
    pub fn new(context: &'a Context<'a>, wanted: &'a Wanted<'a>, allowed: &'a [Values], widen: bool) -> Self {
        let mut problem = Self {
            context,
            wanted,
            widen,
            allowed,
            supply: Supply::new(context, &wanted.watches),
            slots: Vec::new(),
            needs: Vec::new(),
            apis: Vec::new(),
            slot_numbers: HashMap::new(),
            need_numbers: HashMap::new(),
            api_numbers: HashMap::new(),
            homes: HashMap::new(),
            dead_ends: HashMap::new(),
            provided: context.old.provided.clone(),
        };
        for request in &wanted.requests {
            for candidate in request.candidates.all() {
                problem.place(&request.operator.namespace, candidate);
            }
        }
        problem
    }

    /// How many values this variable has so far.
    pub fn count(&self, variable: Variable) -> usize {
        match variable {
            Variable::Config => 1,
            Variable::Slot(number) => self.slots[number].candidates.len(),
            Variable::Need(number) => self.needs[number].ways.as_ref().map_or(0, Vec::len),
            Variable::Api(_) => self.slots.len() + 1,
        }
    }

    /// The slot and the value that stand for this candidate in this namespace.
    fn place(&mut self, namespace: &str, candidate: &Candidate) -> (usize, usize) {
        let key = (namespace.to_owned(), candidate.package().to_owned());
        let number = *self.slot_numbers.entry(key).or_insert_with_key(|(namespace, package)| {
            let namespace = namespace.clone();
            let package = package.clone();
            self.slots.push(Slot { namespace, package, candidates: Vec::new(), positions: HashMap::new() });
            self.slots.len() - 1
        });
        let slot = &mut self.slots[number];
        let value =
            slot.positions.entry((candidate.catalog.clone(), candidate.bundle.name.clone())).or_insert_with(|| {
                slot.candidates.push(candidate.clone());
                slot.candidates.len() - 1
            });
        (number, *value)
    }

    /// Every slot and value that meets the need, best first, or `None` if something outside the catalogs does.
    fn options(&mut self, need: &Need) -> Result<Option<Vec<(usize, usize)>>> {
        let config = self.context.config;
        let wanted = self.wanted;
        let requirement = &need.requirement;
        if wanted.is_met_outside(config, &self.provided, requirement) {
            return Ok(None);
        }
        let mut options = Vec::new();
        for request in wanted.requests_that_may_meet(need, self.widen) {
            let meeting = request.candidates.meeting(requirement);
            options.extend(meeting.into_iter().map(|candidate| self.place(&request.operator.namespace, candidate)));
        }
        if !options.is_empty() && !self.widen {
            return Ok(Some(options));
        }
        for mut addition in self.supply.additions(need, self.widen)? {
            let package = addition.candidate.package();
            if config.provided.contains(package) {
                self.provided.entry(package.into()).or_default().push(requirement.clone());
                return Ok(None);
            }
            if wanted.watches.serves_all(&addition.namespace) {
                let home = self.homes.entry(package.into()).or_insert_with(|| addition.namespace.clone());
                addition.namespace.clone_from(home);
            }
            // A second copy beside one that the config names would only hide the conflict with it.
            if !wanted.has_package(package) {
                options.push(self.place(&addition.namespace, &addition.candidate));
            }
        }
        // With no catalog to draw on, the need is left for a warning.
        Ok(Some(options).filter(|options| !options.is_empty() || !need.catalogs(config).is_empty()))
    }

    /// The variable of this need, unless something outside the catalogs meets it.
    fn need(&mut self, need: &Need) -> Result<Option<Variable>> {
        if !self.need_numbers.contains_key(need) {
            // A slot takes its lowest value first, so a run of rising values in one slot is one way.
            let way = |run: &[(usize, usize)]| {
                (run[0].0, Values::of_rising(&run.iter().map(|(_, value)| *value).collect::<Vec<_>>()))
            };
            let options = self.options(need)?;
            steps::take(options.as_ref().map_or(0, Vec::len) * STEPS_FOR_A_CANDIDATE);
            let ways = options.map(|all| all.chunk_by(|a, b| a.0 == b.0 && a.1 < b.1).map(way).collect());
            self.need_numbers.insert(need.clone(), self.needs.len());
            self.needs.push(KnownNeed { need: need.clone(), ways });
        }
        let number = self.need_numbers[need];
        Ok(self.needs[number].ways.is_some().then_some(Variable::Need(number)))
    }

    fn requires<'r>(
        &mut self,
        namespace: &str,
        catalog: Option<&str>,
        requirements: impl IntoIterator<Item = &'r Requirement>,
    ) -> Result<Constraints> {
        let mut constraints = Vec::new();
        for requirement in requirements {
            let need = Need {
                requirement: requirement.clone(),
                namespace: namespace.into(),
                catalog: catalog.map(String::from),
            };
            constraints.extend(self.need(&need)?.map(|variable| (variable, Values::full())));
        }
        Ok(constraints)
    }

    fn provides(&mut self, namespace: &str, apis: &[Gvk], provider: usize) -> Constraints {
        let constraint = |api: &Gvk| {
            let number = self.api_numbers.entry((namespace.into(), api.clone())).or_insert_with_key(|key| {
                self.apis.push(key.clone());
                self.apis.len() - 1
            });
            (Variable::Api(*number), Values::singleton(provider))
        };
        apis.iter().map(constraint).collect()
    }

    /// The best of these values. Passing over a dead end here saves the solver from learning each one by itself.
    pub fn best(&mut self, variable: Variable, allowed: &Values) -> Result<Option<usize>> {
        let mut values = allowed.members(self.count(variable));
        let Variable::Slot(slot) = variable else { return Ok(values.next()) };
        for value in values {
            steps::take(1);
            if !self.dead_ends.contains_key(&(slot, value)) {
                let mut needs = self.constraints(variable, value)?.into_iter().map(|(other, _)| other);
                let unmet = needs.find(|other| matches!(other, Variable::Need(_)) && self.count(*other) == 0);
                self.dead_ends.insert((slot, value), unmet);
            }
            if self.dead_ends[&(slot, value)].is_none() {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// What must hold if `variable` has this value.
    pub fn constraints(&mut self, variable: Variable, value: usize) -> Result<Constraints> {
        match variable {
            Variable::Config => {
                let mut constraints: Constraints =
                    (0..).map(Variable::Slot).zip(self.allowed.iter().cloned()).collect();
                for named in self.wanted.named {
                    constraints.extend(self.requires(&named.operator.namespace, None, &named.bundle.requires)?);
                    constraints.extend(self.provides(&named.operator.namespace, &named.bundle.offer.apis, 0));
                }
                Ok(constraints)
            }
            Variable::Slot(number) => {
                let namespace = self.slots[number].namespace.clone();
                let candidate = self.slots[number].candidates[value].clone();
                let mut constraints = self.provides(&namespace, &candidate.bundle.offer.apis, number + 1);
                let from_others = candidate.bundle.requires.iter().filter(|requirement| !candidate.meets(requirement));
                constraints.extend(self.requires(&namespace, Some(&candidate.catalog), from_others)?);
                Ok(constraints)
            }
            Variable::Need(number) => {
                let way = self.needs[number].ways.as_ref().and_then(|ways| ways.get(value));
                Ok(way.map(|(slot, values)| (Variable::Slot(*slot), values.clone())).into_iter().collect())
            }
            Variable::Api(_) => Ok(Vec::new()),
        }
    }
}
