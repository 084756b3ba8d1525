//! Runs one job for each CONFIG: in parallel, sharing bundles, and with no failure stopping another.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::flux_path;
use super::{Cluster, Inputs, Mode, OneBundle, Origin};
use crate::config::{Config, DEFAULT_NAME, Document, Mirrors, Numbers, Overrides};
use crate::diagnostic::{Diagnostics, Id, Place, Result};
use crate::k8s::Object;
use crate::parallel::{self, Work};
use crate::render::Reuse;
use crate::resolve::{LockMode, Options};
use crate::source::input::{self, DEFAULT_CONFIG, DEFAULT_LOCK, Reader};
use crate::source::{Store, disk};
use crate::yaml::{Node, map};

pub struct Fleet {
    pub clusters: Vec<Cluster>,
    /// What is wrong with the CONFIGs that could not be read at all.
    unread: Diagnostics,
    is_several: bool,
}

/// How a command that does not move the lock on purpose treats it.
pub fn lock_options(inputs: &Inputs, locked: bool) -> Options {
    Options {
        mode: if locked { LockMode::Frozen } else { LockMode::Extend },
        force: inputs.force,
        lock_help: "run `olmrender render` without --locked, and commit the lock".into(),
    }
}

impl Fleet {
    pub fn load(inputs: &Inputs, one: &OneBundle, mode: Mode, output: Option<&Path>) -> Self {
        Self::load_with(inputs, one, mode, output, |_| {})
    }

    /// The fleet with each image under its own name, and pulled from its source if a mirror lacks it.
    pub fn load_before_mirroring(inputs: &Inputs, one: &OneBundle) -> Self {
        Self::load_with(inputs, one, Mode::Inspect, None, |config| {
            config.mirrors = Mirrors::default();
            config.pulls.allow_own_sources();
        })
    }

    fn load_with(
        inputs: &Inputs,
        one: &OneBundle,
        mode: Mode,
        output: Option<&Path>,
        adjust: impl Fn(&mut Config),
    ) -> Self {
        let overrides = Overrides {
            platform: inputs.platform,
            output: output.map(PathBuf::from),
            lock: inputs.lock.clone(),
            kube_version: inputs.kube_version.clone(),
            openshift_version: inputs.openshift_version.clone(),
        };
        let mut fleet =
            Self { clusters: Vec::new(), unread: Diagnostics::default(), is_several: inputs.configs.len() > 1 };
        let configs = match &one.bundle {
            Some(bundle) => vec![of_one_bundle(bundle, one, &overrides)],
            None => read_all(inputs, &overrides, &mut fleet.unread),
        };
        let origin =
            if one.bundle.is_some() { Origin::OneBundle { has_lock: inputs.lock.is_some() } } else { Origin::Config };
        let has_outside_input = !inputs.resources.is_empty() || inputs.configs.iter().any(|path| input::is_stdin(path));
        let mut store = Store::new(inputs.network.offline);
        for (index, (config, mut found)) in configs.into_iter().enumerate() {
            let Some(mut config) = config else {
                if fleet.is_several {
                    found.name_cluster(&inputs.configs[index].to_string_lossy());
                }
                fleet.unread.append(found);
                continue;
            };
            adjust(&mut config);
            let cluster = Cluster::new(config, found, mode, &mut store, &inputs.network);
            fleet.clusters.push(Cluster { deny_warnings: inputs.deny_warnings, origin, has_outside_input, ..cluster });
        }
        fleet.share_renders();
        fleet.tell_names_apart();
        fleet.refuse_shared_locks();
        fleet
    }

    pub fn is_several(&self) -> bool {
        self.is_several
    }

    pub fn has_unread(&self) -> bool {
        self.unread.failed()
    }

    fn share_renders(&mut self) {
        let shares = Reuse::among(self.clusters.iter().map(|cluster| &cluster.config));
        for (cluster, share) in self.clusters.iter_mut().zip(shares) {
            cluster.reuse = share;
        }
    }

    /// Clusters that have no name of their own go by their CONFIG.
    fn tell_names_apart(&mut self) {
        let mut uses: HashMap<String, usize> = HashMap::new();
        self.clusters.iter().for_each(|cluster| *uses.entry(cluster.name.clone()).or_default() += 1);
        for cluster in &mut self.clusters {
            if self.is_several && (uses[&cluster.name] > 1 || cluster.name == DEFAULT_NAME) {
                cluster.name = cluster.config.place.file.to_string();
            }
        }
    }

    /// The cluster of a command that takes one CONFIG.
    pub fn only(mut self, found: &mut Diagnostics) -> Option<Cluster> {
        found.append(self.unread);
        self.clusters.pop()
    }

    fn refuse_shared_locks(&mut self) {
        let pulls = |config: &Config| {
            config
                .operators
                .iter()
                .any(|operator| operator.location().is_none_or(|location| location.image().is_some()))
        };
        let locks =
            self.clusters.iter().map(|cluster| pulls(&cluster.config).then(|| disk::canonical(&cluster.config.lock)));
        self.refuse_overlap(&locks.collect::<Vec<_>>(), "lock");
    }

    /// An output that is, or is inside, another would be pruned by it, and one that holds input would be read.
    pub fn refuse_overlapping_outputs(&mut self) {
        let examine = |Cluster { config, .. }: &Cluster| {
            let output = disk::canonical(&config.output);
            let verdict = refuse_input_inside(&output, config);
            (Some(output), verdict)
        };
        let (outputs, verdicts): (Vec<_>, Vec<_>) = parallel::map(&self.clusters, examine).into_iter().unzip();
        self.refuse_overlap(&outputs, "output");
        let all: HashSet<&Path> = outputs.iter().flatten().map(PathBuf::as_path).collect();
        for (Cluster { config, found, .. }, verdict) in self.clusters.iter_mut().zip(verdicts) {
            flux_path::check(config, &all, found);
            found.take(verdict);
        }
    }

    fn refuse_overlap(&mut self, paths: &[Option<PathBuf>], key: &str) {
        let mut owners: HashMap<&Path, Vec<usize>> = HashMap::new();
        let paths = || paths.iter().enumerate().filter_map(|(index, path)| Some((index, path.as_deref()?)));
        paths().for_each(|(index, path)| owners.entry(path).or_default().push(index));
        for (index, path) in paths() {
            let Some(&other) =
                path.ancestors().filter_map(|outer| owners.get(outer)).flatten().find(|other| **other != index)
            else {
                continue;
            };
            for (own, theirs) in [(index, other), (other, index)] {
                let message = format!(
                    "this config's {key} is the same as, or nested with, that of {}",
                    self.clusters[theirs].config.place.file
                );
                let Cluster { config, found, .. } = &mut self.clusters[own];
                found.add(
                    Id::OutputOverlap,
                    config.place.clone(),
                    message,
                    format!("give each config its own `spec.{key}`"),
                );
            }
        }
    }

    /// The result of each cluster for which `job` has one, under the cluster's name, and what was found on the way.
    pub fn gather<T: Send>(
        self,
        job: impl Fn(&Cluster, &mut Diagnostics) -> Option<T> + Sync,
    ) -> (Vec<(String, T)>, Diagnostics) {
        self.gather_of(Work::Computing, job)
    }

    pub fn gather_of<T: Send>(
        self,
        work: Work,
        job: impl Fn(&Cluster, &mut Diagnostics) -> Option<T> + Sync,
    ) -> (Vec<(String, T)>, Diagnostics) {
        let mut all = self.unread;
        let results = parallel::reporting_of(work, &self.clusters, &mut all, |cluster, found| {
            found.append(cluster.found.clone());
            let result = job(cluster, found);
            cluster.settle(found);
            cluster.session.release();
            cluster.reuse.release();
            if self.is_several {
                found.name_cluster(&cluster.name);
            }
            Some((cluster.name.clone(), result?))
        });
        (results.into_iter().flatten().collect(), all)
    }
}

/// `output` is canonical.
fn refuse_input_inside(output: &Path, config: &Config) -> Result<()> {
    let mut inputs = config.sources().chain([Path::new(&*config.place.file)]);
    let Some(input) = inputs.find(|input| input.canonicalize().is_ok_and(|path| path.starts_with(output))) else {
        return Ok(());
    };
    let message = format!("{} is inside the output directory {}", input.display(), config.output.display());
    Err(Id::OutputOverlap.at(config.place.clone(), message, "give the output a directory of its own"))
}

fn read_all(inputs: &Inputs, overrides: &Overrides, found: &mut Diagnostics) -> Vec<(Option<Config>, Diagnostics)> {
    let default = [PathBuf::from(DEFAULT_CONFIG)];
    let paths = match (&inputs.configs[..], inputs.resources.first()) {
        ([], _) if default[0].exists() => &default[..],
        // OLM objects alone need no OperatorSet.
        ([], Some(first)) if input::is_stdin(first) => std::slice::from_ref(first),
        ([], Some(_)) => &[],
        ([], None) => {
            found.add(
                Id::Usage,
                Place::default(),
                format!("there is no {DEFAULT_CONFIG} here"),
                "name a CONFIG, or make one with `olmrender init BUNDLE`",
            );
            return Vec::new();
        }
        (configs, _) => configs,
    };
    let wants_stdin = paths.iter().chain(&inputs.resources).any(|path| input::is_stdin(path));
    let Some(stdin) = found.take(if wants_stdin { input::stdin() } else { Ok(Vec::new()) }) else { return Vec::new() };
    let read = |path: Option<&PathBuf>| {
        let mut found = Diagnostics::default();
        let reader = Reader::new(&stdin, Vec::new(), &mut found);
        let config = match path {
            Some(path) => reader.config(path, &inputs.resources, overrides),
            None => reader.finish(unwritten(), inputs.resources.iter().map(PathBuf::as_path), overrides),
        };
        (config, found)
    };
    if paths.is_empty() { vec![read(None)] } else { parallel::map(paths, |path| read(Some(path))) }
}

/// The settings when there is no config file.
fn unwritten() -> Document {
    Document::implied(Place::default(), DEFAULT_LOCK.into(), Numbers::AsWritten)
}

/// `--bundle` is the same as a config with that one operator.
fn of_one_bundle(bundle: &str, one: &OneBundle, overrides: &Overrides) -> (Option<Config>, Diagnostics) {
    let mut operator =
        map! { "name" => "operator", "bundle" => bundle, "namespace" => one.namespace.clone().unwrap_or_default() };
    match one.watch.as_deref() {
        Some(word @ ("all" | "own")) => operator.set("watch", word),
        Some(list) => operator.set("watch", Node::list(list.split(',').map(str::trim))),
        None => {}
    }
    let set = map! {
        "apiVersion" => "olmrender.dev/v1",
        "kind" => "OperatorSet",
        "spec" => map! { "operators" => Node::list([operator]), "ignore" => Node::list(&one.ignore) },
    };
    let mut found = Diagnostics::default();
    let document = unwritten().with(Object::new(set, &Place::default()), &[], &mut found);
    (Some(Config::new(document, Vec::new(), overrides, &mut found)), found)
}
