//! Holds a render against what a cluster stores and runs. What comes of it has names and paths, and never a value.

mod dry_run;
mod moves;
mod refusal;
mod stored_objects;
mod stored_versions;

use std::collections::HashMap;

use super::Kubectl;
use super::gaps::Gaps;
use super::reader::{Reader, last_words};
use super::survey::Survey;
use crate::diagnostic::Result;
use crate::k8s::{Identity, Object, Seen};
use crate::render::Rendered;
use crate::resolve::Ways;
use crate::review::{Context, Finding, Inquiry};

pub struct Upgrade<'a> {
    pub old: &'a Rendered,
    pub new: &'a Rendered,
    pub context: Option<Context<'a>>,
    pub ways: Option<&'a Ways<'a>>,
}

/// What each check goes by.
struct Scene<'a> {
    upgrade: &'a Upgrade<'a>,
    reader: &'a Reader<'a>,
    survey: Survey<'a>,
    old: HashMap<Identity, &'a Object>,
    /// Each with the operator whose folder it is in.
    new: HashMap<Identity, (&'a Object, Option<&'a str>)>,
}

#[derive(Default)]
struct Results {
    findings: Vec<Finding>,
    inquiry: Inquiry,
    gaps: Gaps,
}

/// An error means that the cluster has stopped answering.
type Check = fn(&Scene, &mut Results) -> Result<()>;

const CHECKS: [Check; 4] = [stored_versions::check, stored_objects::check, moves::check, dry_run::check];

pub fn ask(kubectl: &Kubectl, upgrade: &Upgrade) -> (Vec<Finding>, Inquiry) {
    let mut results = Results::default();
    let error = run_checks(kubectl, upgrade, &mut results).err().map(|error| last_words(&error));
    let not_checked = results.gaps.lines().collect();
    (results.findings, Inquiry { context: kubectl.context.clone(), error, not_checked, ..results.inquiry })
}

fn run_checks(kubectl: &Kubectl, upgrade: &Upgrade, results: &mut Results) -> Result<()> {
    let reader = Reader::connect(kubectl)?;
    let new = upgrade.new.folders.iter().flat_map(|(folder, objects)| {
        objects.iter().map(move |object| (object.identity(), (object, folder.operator_name())))
    });
    let scene = Scene {
        upgrade,
        reader: &reader,
        survey: Survey::new(&reader, upgrade.new, |_| true)?,
        old: upgrade.old.objects().map(|object| (object.identity(), object)).collect(),
        new: new.collect(),
    };
    for crd in upgrade.new.objects().filter(|object| object.is_crd() && scene.live(object).is_unknown()) {
        results.gaps.add(format_args!("what is stored of {}", crd.name()), "the cluster would not show the CRD");
    }
    CHECKS.iter().try_for_each(|check| check(&scene, results))
}

impl Scene<'_> {
    fn live(&self, rendered: &Object) -> Seen<&Object> {
        self.survey.snapshot.look(&rendered.identity())
    }

    /// Each CRD that the cluster has already: as it is there, and as it is rendered.
    fn crds(&self) -> impl Iterator<Item = (&Object, &Object)> {
        let crds = self.upgrade.new.objects().filter(|object| object.is_crd());
        crds.filter_map(|new| Some((self.live(new).present()?, new)))
    }

    /// Puts a finding down to the operator that has this object.
    fn owned(&self, rendered: &Object, finding: Finding) -> Finding {
        let operator = self.new.get(&rendered.identity()).and_then(|(_, operator)| *operator);
        Finding { operator: operator.map(String::from), ..finding }
    }

    /// The start of a command for the user to paste.
    fn kubectl(&self) -> String {
        format!("kubectl --context={}", shell_word(&self.reader.kubectl.context))
    }
}

fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@".contains(c));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

fn versions(crd: &Object) -> impl Iterator<Item = &str> {
    crd.spec()["versions"].items().iter().map(|version| version["name"].str())
}

fn serves(crd: &Object, name: &str) -> bool {
    crd.spec()["versions"].items().iter().any(|version| version["name"].str() == name && version["served"].is_true())
}
