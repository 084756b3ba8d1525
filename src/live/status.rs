//! Whether each operator of a directory is synced and healthy in a cluster.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::SystemTime;

use super::gaps::Gaps;
use super::health::{self, Sign};
use super::reader::{Reader, last_words};
use super::survey::{Presence, Survey, is_deployment};
use super::{Kubectl, drift};
use crate::diagnostic::listed;
use crate::k8s::{Object, Seen};
use crate::layout::Folder;
use crate::render::Rendered;
use crate::report::health::{Live, State};

pub struct Answer {
    /// By the name of their folder.
    pub operators: BTreeMap<String, Live>,
    /// About shared objects that cannot be put down to any operator.
    pub notices: Vec<String>,
}

/// The error says why the cluster cannot be reached.
pub fn ask(kubectl: &Kubectl, rendered: &Rendered) -> Result<Answer, String> {
    let is_wanted = |folder: &Folder| matches!(folder, Folder::Operator(_) | Folder::Shared | Folder::Namespaces);
    let survey = Reader::connect(kubectl).and_then(|reader| Survey::new(&reader, rendered, is_wanted));
    let survey = survey.map_err(|error| last_words(&error))?;
    let mut shares = shares(rendered);
    let mut operators = BTreeMap::new();
    for (&name, presence) in &survey.operators {
        let mut tally = Tally::new(&survey);
        let shared = shares.remove(&Some(name)).unwrap_or_default();
        rendered.in_folder(&Folder::operator(name)).iter().chain(shared).for_each(|object| tally.object(object));
        operators.insert(name.into(), tally.operator(presence));
    }
    let mut rest = Tally::new(&survey);
    shares.remove(&None).into_iter().flatten().for_each(|object| rest.object(object));
    let Live { problems, notices, .. } = rest.finish(None);
    Ok(Answer { operators, notices: [problems, notices].concat() })
}

/// A directory does not say who made a shared object. It counts for the operators in its namespace, for those whose
/// roles name its API group, and otherwise for those that are installed more than once.
fn shares(rendered: &Rendered) -> HashMap<Option<&str>, Vec<&Object>> {
    let mut by_namespace: HashMap<&str, BTreeSet<&str>> = HashMap::new();
    let mut by_group = by_namespace.clone();
    let mut by_bundle = by_namespace.clone();
    for (name, installed) in rendered.inventory.operators() {
        by_namespace.entry(&installed.namespace).or_default().insert(name);
        by_bundle.entry(&installed.bundle).or_default().insert(name);
        let rules = rendered.in_folder(&Folder::operator(name)).iter().flat_map(|role| role.body["rules"].items());
        for group in rules.flat_map(|rule| rule["apiGroups"].strings()) {
            by_group.entry(group).or_default().insert(name);
        }
    }
    let twins: BTreeSet<&str> = by_bundle.into_values().filter(|names| names.len() > 1).flatten().collect();
    let mut shares: HashMap<_, Vec<_>> = HashMap::new();
    for object in [Folder::Namespaces, Folder::Shared].iter().flat_map(|folder| rendered.in_folder(folder)) {
        let owners = match object.namespace() {
            _ if object.is_namespace() => by_namespace.get(object.name()),
            _ if object.is_crd() => by_group.get(object.spec()["group"].str()).or(Some(&twins)),
            "" => Some(&twins),
            namespace => by_namespace.get(namespace),
        };
        let owners: Vec<Option<&str>> = owners.into_iter().flatten().copied().map(Some).collect();
        for owner in if owners.is_empty() { vec![None] } else { owners } {
            shares.entry(owner).or_default().push(object);
        }
    }
    shares
}

struct Tally<'a> {
    survey: &'a Survey<'a>,
    now: SystemTime,
    absent: Vec<String>,
    problems: Vec<(State, String)>,
    notices: Vec<String>,
    gaps: Gaps,
}

impl<'a> Tally<'a> {
    fn new(survey: &'a Survey<'a>) -> Self {
        let (absent, problems, notices, gaps) = Default::default();
        Self { survey, now: SystemTime::now(), absent, problems, notices, gaps }
    }

    fn object(&mut self, rendered: &Object) {
        let identity = rendered.identity();
        match self.survey.snapshot.look(&identity) {
            Seen::Absent => self.absent.push(identity.to_string()),
            Seen::Unknown if is_deployment(rendered) => {
                self.problems.push((State::Unknown, format!("not checked: {identity}: the cluster would not show it")));
            }
            Seen::Unknown => self.gaps.add_unread(rendered),
            Seen::Present(live) => {
                self.health(live);
                let paths = drift::of(rendered, live);
                if !paths.is_empty() {
                    self.problems.push((State::Drifted, format!("{identity} differs in {}", listed(paths))));
                }
                let replicas = [rendered, live].map(|object| object.spec()["replicas"].int());
                if is_deployment(live) && replicas == [None, Some(0)] {
                    self.problems.push((State::Unhealthy, format!("{identity} is scaled to zero")));
                }
            }
        }
    }

    fn health(&mut self, live: &Object) {
        let identity = live.identity();
        for sign in health::signs(live, self.now) {
            match sign {
                Sign::Broken(words) => self.problems.push((State::Unhealthy, format!("{identity} {words}"))),
                Sign::UnderWay(words) => self.problems.push((State::Progressing, format!("{identity} {words}"))),
                Sign::Notice(words) => self.notices.push(format!("{identity} {words}")),
            }
        }
    }

    fn operator(mut self, presence: &Presence) -> Live {
        let survey = self.survey;
        if let Some(running) = presence.other_bundle() {
            let words =
                format!("the cluster runs {}, and the directory has {}", running.bundle, presence.rendered.bundle);
            self.problems.insert(0, (State::Drifted, words));
            // What only the rendered version has is not missed by the one that runs.
            if !self.absent.is_empty() {
                self.problems.push((State::Drifted, format!("the cluster lacks {}", listed(self.absent.drain(..)))));
            }
        }
        match survey.objection(presence) {
            Seen::Present(reason) => self.notices.push(format!("it says Upgradeable=False ({reason})")),
            Seen::Absent => {}
            Seen::Unknown => self.gaps.add("its OperatorCondition", "the cluster would not show it"),
        }
        if presence.leftovers.is_none() {
            self.gaps.add("whether a renamed Deployment still runs", "Deployments cannot be listed");
        }
        for leftover in presence.leftovers.iter().flatten() {
            self.notices.push(format!("{leftover} is not in the directory, and still runs"));
            if let Some(live) = survey.snapshot.look(leftover).present().filter(|_| presence.other_bundle().is_some()) {
                self.health(live);
            }
        }
        self.finish(presence.running.clone().present().map(|running| running.version))
    }

    fn finish(mut self, version: Option<String>) -> Live {
        if !self.absent.is_empty() {
            self.problems.push((State::Missing, format!("the cluster lacks {}", listed(&self.absent))));
        }
        self.problems.sort_by_key(|(state, _)| *state);
        self.notices.extend(self.gaps.lines().map(|line| format!("not checked: {line}")));
        Live {
            state: self.problems.first().map_or(State::Healthy, |(state, _)| *state),
            version,
            problems: self.problems.into_iter().map(|(_, words)| words).collect(),
            notices: self.notices,
        }
    }
}
