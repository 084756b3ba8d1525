//! The same binary as a kustomize plugin: a KRM exec function or a legacy exec plugin, generator or transformer.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use super::outcome::Outcome;
use crate::cli::Network;
use crate::config::{Config, Document, Numbers, Overrides, is_operator_set};
use crate::diagnostic::{Diagnostic, Diagnostics, Id, Place};
use crate::k8s::Object;
use crate::pipeline::{Cluster, Mode};
use crate::render;
use crate::report::diagnostics::whole_help;
use crate::resolve::{LockMode, Options};
use crate::source::input::{self, DEFAULT_LOCK, Reader};
use crate::source::{Store, disk};
use crate::yaml::{self, Node, map};

/// What kustomize hands over, in either form.
struct Call {
    config: Object,
    items: Vec<Object>,
    /// Where relative paths start.
    root: PathBuf,
}

/// `None` unless kustomize is the caller.
pub fn run_if_called() -> Option<Outcome> {
    let first = std::env::args_os().nth(1).map(PathBuf::from);
    match (first, std::env::var_os("KUSTOMIZE_PLUGIN_CONFIG_ROOT")) {
        // No subcommand is a file, so a script that kustomize runs can still call us as a command.
        (Some(config), Some(root)) if config.is_file() => Some(legacy(&config, root.into())),
        (None, _) if !io::stdin().is_terminal() => match input::stdin() {
            Ok(bytes) => (!bytes.trim_ascii().is_empty()).then(|| function(&bytes)),
            Err(error) => Some(error.into()),
        },
        _ => None,
    }
}

fn legacy(config: &Path, root: PathBuf) -> Outcome {
    Outcome::of(|found| {
        let config_bytes = found.take(disk::read(config))?;
        let stdin = if io::stdin().is_terminal() { Vec::new() } else { found.take(input::stdin())? };
        let config = disk::objects(&config_bytes, &Place::file("<plugin config>"), found).pop();
        let items = disk::objects(&stdin, &Place::file("<kustomize>"), found);
        let config = found.take(operator_set(config))?;
        Some(Outcome::printing(yaml::stream(&expand(Call { config, items, root }, found)?)))
    })
}

fn function(bytes: &[u8]) -> Outcome {
    Outcome::of(|found| {
        let file = Place::file("<kustomize>");
        let documents = yaml::load(bytes, &file, found);
        let list = found.take(documents)?.pop().filter(|list| list["kind"].str() == "ResourceList");
        let not_a_list = || {
            Id::Usage.at(
                Place::default(),
                "with no command, stdin must hold a ResourceList",
                "to render what is on stdin, run `olmrender render -`",
            )
        };
        let list = found.take(list.ok_or_else(not_a_list))?;
        let config = found.take(operator_set(list.get("functionConfig").map(|body| Object::new(body.clone(), &file))));
        let items = list["items"].items().iter().map(|body| Object::new(body.clone(), &file)).collect();
        let expanded = config.and_then(|config| expand(Call { config, items, root: PathBuf::new() }, found));
        // kustomize goes by stderr and the exit status. `results` is for kpt, which also wants its items back.
        let mut answer = map! {
            "apiVersion" => "config.kubernetes.io/v1",
            "kind" => "ResourceList",
            "items" => Node::list(expanded.unwrap_or_else(|| list["items"].items().to_vec())),
            "results" => Node::list(found.clone().sorted().iter().map(result)),
        };
        answer.remove_if_empty("results");
        let mut outcome = Outcome::default();
        yaml::write(&answer, &mut outcome.result);
        Some(outcome)
    })
}

fn operator_set(config: Option<Object>) -> crate::diagnostic::Result<Object> {
    let help = "give it `apiVersion: olmrender.dev/v1` and `kind: OperatorSet`";
    config
        .filter(is_operator_set)
        .ok_or_else(|| Id::InvalidConfig.at(Place::default(), "the plugin's config is not an OperatorSet", help))
}

fn result(diagnostic: &Diagnostic) -> Node {
    let message = format!("{}: {} ({})", diagnostic.id.slug(), diagnostic.message, whole_help(diagnostic));
    map! { "severity" => diagnostic.severity.name(), "message" => message }
}

/// The items that are not ours, as they came, and then everything that `render` would add.
fn expand(Call { config, items, root }: Call, found: &mut Diagnostics) -> Option<Vec<Node>> {
    let is_input = |item: &Object| {
        !is_operator_set(item)
            && !item.name().is_empty()
            && item.annotations()["config.kubernetes.io/local-config"].str() != "true"
    };
    let is_generator = items.iter().all(is_operator_set);
    let implied = Document::implied(config.place.clone(), root.join(DEFAULT_LOCK), Numbers::Respelled);
    let mut reader = Reader::new(
        &[],
        std::iter::once(config).chain(items.iter().filter(|item| is_input(item)).cloned()).collect(),
        found,
    );
    let document = reader.document(implied)?;
    if let Some(first) = document.kustomizations().first() {
        let help = "list the folder in the `resources` of the kustomization that runs this plugin";
        found.push(first.invalid("`kustomizations` cannot be used inside a kustomize plugin", help));
        return None;
    }
    let config = reader.finish(document, std::iter::empty(), &Overrides::default())?;

    let options = lock_options(&config, is_generator);
    let cluster =
        Cluster::new(config, Diagnostics::default(), Mode::Plugin, &mut Store::new(false), &Network::default());
    let cluster = Cluster { has_outside_input: !is_generator, ..cluster };
    let Some(built) = cluster.build(&options, found) else {
        cluster.settle(found);
        return None;
    };
    cluster.refuse_lacking(&built, &[], found);
    cluster.gate_stream(&built, found)?;
    let passed: HashSet<_> = cluster.config.resources.iter().map(Object::identity).collect();
    let mut echoed: Vec<Object> = items
        .into_iter()
        // That includes the config: `kustomize fn run` deletes the file of any item that does not come back.
        .filter(|item| !is_input(item) || passed.contains(&item.identity()))
        .collect();
    echoed
        .iter_mut()
        .filter(|item| item.is_namespace())
        .for_each(|namespace| render::guard_input(namespace, &mut Diagnostics::default()));
    let present: HashSet<_> = echoed.iter().map(Object::identity).collect();
    let added = built.rendered.in_order().into_iter().filter(|object| !present.contains(&object.identity()));
    Some(echoed.iter().chain(added).map(|object| object.body.clone()).collect())
}

/// A build must give the same result tomorrow, and may not write the lock that would see to that.
fn lock_options(config: &Config, is_generator: bool) -> Options {
    let command = format!("olmrender update CONFIG --lock {}", config.lock.display());
    let lock_help = if is_generator {
        format!("run `{command}`, where CONFIG is the OperatorSet's file, and commit the lock")
    } else {
        format!(
            "run `kustomize build DIR | {command} --resources -`, where CONFIG is the OperatorSet's file \
             and DIR builds the Subscriptions without this transformer, and commit the lock"
        )
    };
    let mode = if config.lock.exists() { LockMode::Frozen } else { LockMode::Absent };
    Options { mode, force: false, lock_help }
}
