//! `migrate`: the commands that read or change a live cluster, and what they share.

mod apply;
mod check;
mod init;
mod rehearsal;
mod rollback;
mod steps;

use std::collections::BTreeSet;
use std::path::Path;

use super::outcome::Outcome;
use crate::cli::migrate::{Migrate, Origin};
use crate::cli::{Client, Inputs, Network, OneBundle};
use crate::diagnostic::{Diagnostics, Id, Place, Result};
use crate::k8s::Target;
use crate::live::Kubectl;
use crate::migrate::cluster::survey;
use crate::migrate::{Live, SubscriptionName};
use crate::pipeline::{Cluster, Fleet, Mode};
use crate::source::{disk, input};

pub fn run(command: &Migrate) -> Outcome {
    Outcome::of(|found| match command {
        Migrate::Check(arguments) => check::run(arguments, found),
        Migrate::Init(arguments) => init::run(arguments, found),
        Migrate::Apply(arguments) => apply::run(arguments, found),
        Migrate::Rollback(arguments) => rollback::run(&arguments.writing, found),
    })
}

/// What is known of a cluster, and the way to learn more unless it is an export.
struct Reading {
    live: Live,
    kubectl: Option<Kubectl>,
}

impl Reading {
    fn new(origin: &Origin, client: &Client, found: &mut Diagnostics) -> Option<Self> {
        if let Some(export) = &origin.from {
            return Some(Self { live: read_export(export, found)?, kubectl: None });
        }
        let kubectl = client.kubectl(origin.context.as_deref()?);
        let live = found.take(kubectl.cluster_id().and_then(|_| survey(&kubectl)))?;
        Some(Self { live, kubectl: Some(kubectl) })
    }

    /// Returns those of them that stay unknown.
    fn ask(&mut self, mut targets: Vec<Target>) -> Result<Vec<Target>> {
        if let Some(kubectl) = &self.kubectl {
            self.live.join(kubectl.ask(&targets)?);
        }
        targets.retain(|target| self.live.look(&target.identity).is_unknown());
        Ok(targets)
    }
}

fn read_export(export: &Path, found: &mut Diagnostics) -> Option<Live> {
    let (bytes, place) = if input::is_stdin(export) {
        (input::stdin(), Place::file("<stdin>"))
    } else {
        (disk::read(export), Place::file(export.display()))
    };
    let bytes = found.take(bytes)?;
    let live: Live = found.strictly(|found| Some(disk::objects(&bytes, &place, found)))?.into_iter().collect();
    if live.subscriptions().is_empty() {
        let message = format!("{} holds no Subscription", place.file);
        found.add(Id::EmptyConfig, place, message, "make the export as `migrate check` in docs/commands.md shows");
        return None;
    }
    Some(live)
}

fn load(config: &Path, network: &Network, deny_warnings: bool, found: &mut Diagnostics) -> Option<Cluster> {
    let inputs = Inputs { configs: vec![config.into()], network: network.clone(), deny_warnings, ..Inputs::default() };
    Fleet::load(&inputs, &OneBundle::default(), Mode::Migrate, None).only(found)
}

/// Each once, in order.
fn distinct(names: &[SubscriptionName]) -> Vec<SubscriptionName> {
    names.iter().cloned().collect::<BTreeSet<_>>().into_iter().collect()
}
