//! Does what one action says.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::Writer;
use super::survey::{CSVS, SUBSCRIPTIONS};
use crate::diagnostic::{Id, Place, Result};
use crate::k8s::Object;
use crate::migrate::fields::OWN_MANAGER;
use crate::migrate::live::{CSV, Live, Target, is_being_deleted, owners, uid};
use crate::migrate::plan::{Action, Condition, Edit};
use crate::migrate::{marks, readiness};
use crate::yaml::{Node, map};

const SETTLE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(250);
/// How often an edit may lose the race with another writer.
const ATTEMPTS: usize = 8;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Makes the run stop at its next action or wait.
pub fn interrupt() {
    INTERRUPTED.store(true, Ordering::Relaxed);
}

fn go_on() -> Result<()> {
    if INTERRUPTED.load(Ordering::Relaxed) {
        return Err(Id::Cluster.at(Place::default(), "interrupted", ""));
    }
    Ok(())
}

pub struct Runner<'a> {
    pub writer: Writer<'a>,
    pub field_manager: &'a str,
}

impl Runner<'_> {
    pub fn perform(&self, action: &Action) -> Result<()> {
        go_on()?;
        let result = match action {
            Action::Apply(objects) => self.writer.apply(objects, self.field_manager),
            Action::ApplyMissing(objects) => self.writer.apply(&self.missing(objects)?, self.field_manager),
            Action::Restore(objects) => self.restore(objects),
            Action::Edit(edits) => self.edit(edits),
            Action::InsistOnStatus(target, status, condition) => self.wait(target, condition, || {
                self.writer.patch(&[target], &map! { "status" => status }, OWN_MANAGER, &["--subresource=status"])?;
                std::thread::sleep(2 * SETTLE);
                Ok(())
            }),
            Action::Delete(targets) => self.delete(targets, "background"),
            Action::DeleteAlone(targets) => self.delete(targets, "orphan"),
            Action::Await(target, condition) => self.wait(target, condition, || Ok(())),
            Action::Settle => {
                std::thread::sleep(SETTLE);
                Ok(())
            }
            Action::RefuseReturn { namespace, package, csv } => {
                let now = self.writer.kubectl.list(&[SUBSCRIPTIONS, CSVS], &format!("--namespace={namespace}"), "")?;
                readiness::refuse_return(&now.into_iter().collect(), package, csv, None)
            }
        };
        // Ctrl-C also reaches kubectl, whose failure is then of no interest.
        result.or_else(|error| go_on().and(Err(error)))
    }

    fn get<'t>(&self, targets: impl IntoIterator<Item = &'t Target>) -> Result<Live> {
        self.writer.kubectl.get(targets).map(Live::from)
    }

    fn missing(&self, objects: &[Object]) -> Result<Vec<Object>> {
        let now = self.get(&objects.iter().map(Target::named_as).collect::<Vec<_>>())?;
        Ok(objects.iter().filter(|object| now.get(&object.identity()).is_none()).cloned().collect())
    }

    fn restore(&self, saved: &[Object]) -> Result<()> {
        let owners: Vec<Target> = saved.iter().flat_map(owning_csvs).collect();
        let owners = self.get(&owners)?;
        let objects: Vec<Object> = saved.iter().map(|object| with_owners(object, &owners)).collect();
        self.writer.create(&self.missing(&objects)?)?;
        let mark = |object: &Object| (Target::named_as(object), Edit::Mark(marks::of(&object.body["metadata"])));
        self.edit(&objects.iter().map(mark).collect::<Vec<_>>())
    }

    fn edit(&self, edits: &[(Target, Edit)]) -> Result<()> {
        let attempt = || {
            let now = self.get(edits.iter().map(|(target, _)| target))?;
            let patches = edits
                .iter()
                .filter_map(|(target, edit)| Some((target, (edit.patch(now.find(target)?)?, edit.manager()))));
            let patches: Vec<(&Target, (Node, &str))> = patches.collect();
            for alike in patches.chunk_by(|(_, one), (_, other)| one == other) {
                go_on()?;
                let (patch, manager) = &alike[0].1;
                self.writer.patch(&alike.iter().map(|(target, _)| *target).collect::<Vec<_>>(), patch, manager, &[])?;
            }
            Ok(())
        };
        let started = Instant::now();
        for _ in 1..ATTEMPTS {
            match attempt() {
                Err(_) if go_on().is_ok() && started.elapsed() < self.writer.kubectl.limit => std::thread::sleep(POLL),
                result => return result,
            }
        }
        attempt()
    }

    fn delete(&self, targets: &[Target], cascade: &str) -> Result<()> {
        let now = self.get(targets)?;
        // By UID, since OLM makes some objects again at once.
        let due = targets.iter().filter_map(|target| now.find(target)).filter(|object| !is_being_deleted(object));
        let due: Vec<Target> = due.map(Target::exactly).collect();
        self.writer.delete(&due, cascade)?;
        let after = self.get(&due)?;
        let Some(left) = due.iter().find(|target| after.find(target).is_some_and(|object| !is_being_deleted(object)))
        else {
            return Ok(());
        };
        let message =
            format!("{} reported no failure, but has not deleted {left}", self.writer.kubectl.program.display());
        Err(Id::Cluster.at(
            Place::default(),
            message,
            "check that the program is kubectl itself, and asks no questions",
        ))
    }

    fn wait(&self, target: &Target, condition: &Condition, nudge: impl Fn() -> Result<()>) -> Result<()> {
        let started = Instant::now();
        loop {
            let now = self.get([target])?;
            let object = now.find(target);
            if condition.holds(object) {
                return Ok(());
            }
            if started.elapsed() > self.writer.kubectl.limit {
                let seconds = self.writer.kubectl.limit.as_secs();
                let message =
                    format!("waited {seconds} s until {target} {condition}, but {}", condition.shortfall(object));
                return Err(Id::Cluster.at(Place::default(), message, "check that OLM is running, or raise --timeout"));
            }
            go_on()?;
            nudge()?;
            std::thread::sleep(POLL);
        }
    }
}

fn owning_csvs(object: &Object) -> impl Iterator<Item = Target> {
    let csvs = owners(object).iter().filter(|owner| owner["kind"].str() == CSV);
    csvs.map(|owner| Target::csv(object.namespace(), owner["name"].str()))
}

/// A CSV that is made again has a new UID, and the garbage collector deletes whatever refers to one that is gone.
fn with_owners(saved: &Object, csvs: &Live) -> Object {
    let mut object = saved.clone();
    if let Some(references) = object.body.path_mut(&["metadata", "ownerReferences"]) {
        references.list_mut().retain_mut(|owner| {
            let csv = csvs.find(&Target::csv(saved.namespace(), owner["name"].str()));
            match (owner["kind"].str(), csv) {
                (CSV, Some(csv)) => owner.set("uid", uid(csv)),
                (CSV, None) => return false,
                _ => {}
            }
            true
        });
    }
    object
}
