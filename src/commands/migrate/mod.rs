//! `migrate`: the commands that read or change a live cluster, and what they share.

mod apply;
mod check;
mod init;
mod rollback;
mod steps;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use super::outcome::Outcome;
use crate::cli::migrate::{Client, Migrate, Origin};
use crate::cli::{Inputs, Network, OneBundle};
use crate::diagnostic::{Diagnostics, Id, Place};
use crate::migrate::cluster::{Kubectl, survey};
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

fn kubectl(context: &str, client: &Client) -> Kubectl {
    Kubectl {
        program: client.kubectl.clone(),
        context: context.into(),
        limit: Duration::from_secs(client.timeout.into()),
    }
}

fn read(origin: &Origin, client: &Client, found: &mut Diagnostics) -> Option<Live> {
    let Some(export) = &origin.from else {
        let kubectl = kubectl(origin.context.as_deref()?, client);
        return found.take(kubectl.cluster_id().and_then(|_| survey(&kubectl)));
    };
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
