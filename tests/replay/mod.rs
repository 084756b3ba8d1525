//! Follows the order in which Flux and Argo CD sync, against a real API server with webhook admission on.
//!
//! Neither tool's controllers run here, and there are no nodes. So the tools, pods and cert-manager are models, which
//! take turns in rounds. A timeout is a number of rounds, and no result depends on how long a round takes.

#![allow(dead_code, unused_imports)]

mod argo;
mod cert_manager;
mod commit;
mod flux;
mod plane;
mod pods;
mod webhooks;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

pub use argo::Argo;
use cert_manager::CertManager;
pub use cert_manager::crds as cert_manager_crds;
pub use commit::Commit;
pub use flux::Flux;
pub use plane::{Key, Plane};
use pods::Pods;
pub use pods::{BROKEN, finalizer};

use crate::support::*;

pub trait Tool {
    /// Its field manager.
    const NAME: &str;

    /// Adds what the tool needs in the cluster.
    fn install(_: &mut Plane) {}

    /// Syncs the folder `rendered` with the settings of the example.
    fn start(plane: &mut Plane) -> Self;

    /// The set's `spec.sync`.
    fn setting() -> Value;

    /// Does what can be done now, and returns what is not yet synced and healthy.
    fn step(&mut self, plane: &mut Plane, commit: &Commit) -> Vec<String>;
}

pub struct Replay<T> {
    pub plane: Plane,
    pub tool: T,
    pub pods: Pods,
    pub cert_manager: CertManager,
    pub commit: Commit,
    /// How long to go on while no new problem shows.
    pub patience: Duration,
}

impl<T: Tool> Replay<T> {
    pub fn start() -> Self {
        let mut plane = Plane::start(T::NAME);
        T::install(&mut plane);
        Self {
            tool: T::start(&mut plane),
            plane,
            pods: Pods::default(),
            cert_manager: CertManager::default(),
            commit: Commit::default(),
            patience: Duration::from_mins(1),
        }
    }

    /// Leaves the cluster ready for another set.
    pub fn clear(&mut self) {
        self.plane.clear();
        self.tool = T::start(&mut self.plane);
    }

    pub fn push(&mut self, project: &Project) -> &mut Self {
        self.commit = self.commit.next(project);
        self
    }

    fn round(&mut self) -> Vec<String> {
        let mut problems = self.tool.step(&mut self.plane, &self.commit);
        if self.pods.is_running(cert_manager::CONTROLLER) {
            problems.extend(self.cert_manager.step(&mut self.plane));
        }
        problems.extend(self.pods.step(&mut self.plane));
        problems
    }

    /// Plays rounds until the problems of one are as wanted, or else returns those that keep coming.
    pub fn try_until(&mut self, mut holds: impl FnMut(&mut Self, &[String]) -> bool) -> Result<(), String> {
        let mut seen = BTreeSet::new();
        let (mut recent, mut since, mut idle_rounds) = (BTreeSet::new(), Instant::now(), 0);
        loop {
            let problems = self.round();
            if holds(self, &problems) {
                return Ok(());
            }
            if problems.iter().any(|problem| !seen.contains(problem)) {
                seen.extend(problems);
                (recent, since, idle_rounds) = (BTreeSet::new(), Instant::now(), 0);
                continue;
            }
            recent.extend(problems);
            idle_rounds += 1;
            if idle_rounds > 2 * pods::DEADLINE && since.elapsed() > self.patience {
                return Err(format!("stalled at {recent:#?}"));
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    #[track_caller]
    pub fn until(&mut self, holds: impl FnMut(&mut Self, &[String]) -> bool) {
        if let Err(problems) = self.try_until(holds) {
            panic!("{problems}");
        }
    }

    #[track_caller]
    pub fn converge(&mut self) {
        self.until(|_, problems| problems.is_empty());
    }

    /// Comes to a problem with these words, and does not get past it within several timeouts.
    #[track_caller]
    pub fn stalls(&mut self, words: &str) {
        self.until(|_, problems| problems.iter().any(|problem| problem.contains(words)));
        for _ in 0..2 * pods::DEADLINE {
            assert!(!self.round().is_empty(), "it got past `{words}`");
        }
    }

    /// Runs the `kubectl patch` commands that a render printed, and returns how many there were.
    pub fn follow(&self, run: &Run) -> usize {
        let printed = run.stderr.lines().chain(run.stdout.lines());
        let commands = printed.filter_map(|line| line[line.find("kubectl patch ")?..].split('`').next());
        commands.map(|command| self.plane.cluster.home.shell(command).ok()).count()
    }
}
