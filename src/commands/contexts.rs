//! Pairs each cluster with the context that the command line gives it, and asks the clusters side by side.

use std::collections::HashMap;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::cli::Asking;
use crate::diagnostic::{Diagnostics, Id, Place, Result, did_you_mean, listed};
use crate::live::Kubectl;
use crate::parallel::Work;
use crate::pipeline::{Cluster, Fleet};

/// As [`Fleet::gather`]. `job` gets the way to its cluster if the command has `--context`.
pub fn gather<T: Send>(
    fleet: Fleet,
    asking: &Asking,
    job: impl Fn(&Cluster, Option<&Kubectl>, &mut Diagnostics) -> Option<T> + Sync,
) -> (Vec<(String, T)>, Diagnostics) {
    // With a config that cannot be read there is no report, so no cluster is troubled for one.
    if asking.context.is_empty() || fleet.has_unread() {
        return fleet.gather(|cluster, found| job(cluster, None, found));
    }
    let mut found = Diagnostics::default();
    let names: Vec<&str> = fleet.clusters.iter().map(|cluster| cluster.name.as_str()).collect();
    let Some(clients) = found.take(pair(&names, asking)) else { return (Vec::new(), found) };
    let bar = progress(names.len());
    fleet.gather_of(Work::Asking, |cluster, found| {
        let result = job(cluster, clients.get(&cluster.name), found);
        bar.inc(1);
        result
    })
}

/// It is drawn only on a terminal.
fn progress(clusters: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {pos} of {len} clusters have answered ({elapsed})");
    let bar = ProgressBar::new(clusters as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

/// The way to each cluster, by the cluster's name.
pub fn pair(names: &[&str], asking: &Asking) -> Result<HashMap<String, Kubectl>> {
    let usage = |message: String, help: String| Err(Id::Usage.at(Place::default(), message, help));
    let form = || format!("write `--context CLUSTER=NAME` for each of: {}", listed(names));
    let mut clients = HashMap::new();
    for word in &asking.context {
        // A context's own name may hold an equals sign.
        let named = word.split_once('=').filter(|(cluster, _)| names.contains(cluster));
        let (cluster, context) = match (named, names) {
            (Some(pair), _) => pair,
            (None, [only]) => (*only, word.as_str()),
            (None, _) => {
                let asked = word.split('=').next().unwrap_or_default();
                let help = did_you_mean(asked, names.iter().copied().filter(|name| *name != asked), form());
                return usage(format!("`--context {word}` is not CLUSTER=NAME for one of the clusters"), help);
            }
        };
        // kubectl would take the current context.
        if context.is_empty() {
            return usage(format!("the context for {cluster} is empty"), "name a context of your kubeconfig".into());
        }
        if clients.insert(cluster.into(), asking.client.kubectl(context)).is_some() {
            return usage(format!("{cluster} has more than one context"), "give each cluster one".into());
        }
    }
    let left_out: Vec<&&str> = names.iter().filter(|name| !clients.contains_key(**name)).collect();
    if left_out.is_empty() {
        Ok(clients)
    } else {
        usage(format!("there is no context for {}", listed(left_out)), form())
    }
}
