//! A config that renders what runs now.

use std::collections::{BTreeMap, BTreeSet};

use super::fields::OLM_MANAGERS;
use super::live::{Live, SubscriptionName};
use super::running::{Running, Surface};
use super::{certificate, effects, overwrites, secrets};
use crate::bundle::Requirement;
use crate::config::{Location, PROXY_VARIABLES, Watch};
use crate::diagnostic::{Diagnostics, Id, Place};
use crate::k8s::{Identity, Object, SYNC_WAVE, names, pod};
use crate::layout;
use crate::version::Minor;
use crate::yaml::{self, Node, map};

const HEADER: &str = "\
# Written by `olmrender migrate init`. Do not sync its render until `olmrender migrate apply` has run.
# Each startingCSV is the bundle that OLM runs. From the first render on, the lock holds the version.
";

const PROXY_KEYS: [&str; 3] = ["httpProxy", "httpsProxy", "noProxy"];

/// How the labels and annotations begin that OLM and OpenShift give a Namespace.
const OF_THE_CLUSTER: [&str; 4] =
    ["olm.", "openshift.io/sa.scc.", "operators.coreos.com/", "security.openshift.io/Minimally"];
/// OpenShift stops keeping a label up once someone else has written it.
const NAMESPACE_CONTROLLERS: [&str; 2] =
    ["cluster-policy-controller", "pod-security-admission-label-synchronization-controller"];

pub struct Starter<'a> {
    pub name: &'a str,
    pub live: &'a Live,
    pub leaving: &'a [Running<'a>],
    /// Where to read a catalog in place of its CatalogSource's image, by name.
    pub catalogs: &'a BTreeMap<String, Location>,
}

impl Starter<'_> {
    pub fn text(&self, found: &mut Diagnostics) -> String {
        let mut taken = BTreeSet::new();
        let mut entries = Vec::new();
        let mut objects = Vec::new();
        // A proxy with a login becomes variables of each Subscription, since only those can come from a Secret.
        let (proxy, with_login) = match self.proxy() {
            proxy if secrets::has_login(&proxy) => (Node::default(), proxy),
            proxy => (proxy, Node::default()),
        };
        for running in self.leaving {
            entries.push(entry(running, &entry_name(running.subscription, &mut taken), found));
            let mut subscription = pinned(running);
            if !sets_proxy(running) {
                set_variables(&mut subscription, &with_login);
            }
            secrets::take_out(&mut subscription, found);
            objects.push(subscription);
        }
        for neighbour in self.neighbours() {
            let name = entry_name(neighbour, &mut taken);
            entries.push(map! { "name" => name, "subscription" => SubscriptionName::of(neighbour).to_string(), "manage" => "olm" });
            objects.push(as_written(neighbour));
        }
        let groups = self.leaving.iter().filter_map(Running::group).filter(|group| !effects::is_the_clusters(group));
        let groups: BTreeMap<Identity, Node> = groups.map(|group| (group.identity(), as_written(group))).collect();
        let mut spec = map! {
            "output" => "rendered",
            "platform" => if self.live.is_openshift() { "openshift" } else { "kubernetes" },
            "openshiftVersion" => self.openshift_version().unwrap_or_default(),
            "catalogs" => Node::list(self.catalog_entries(found)),
            "provided" => Node::list(self.provided()),
            "proxy" => proxy,
            "operators" => Node::list(entries),
        };
        spec.retain(|_, value| !value.is_empty());
        let set = map! { "apiVersion" => "olmrender.dev/v1", "kind" => "OperatorSet", "metadata" => map! { "name" => self.name }, "spec" => spec };
        let namespaces: BTreeSet<&str> = self.leaving.iter().map(Running::namespace).collect();
        let namespaces =
            namespaces.into_iter().filter_map(|name| self.live.get(&Identity::new("", "Namespace", "", name)));
        let documents: Vec<Node> =
            [set].into_iter().chain(objects).chain(groups.into_values()).chain(namespaces.filter_map(marked)).collect();
        for document in &documents {
            secrets::refuse_rest(document, found);
        }
        format!("{HEADER}{}", yaml::stream(&documents))
    }

    /// The Subscriptions that share a namespace with one that leaves, and stay.
    fn neighbours(&self) -> impl Iterator<Item = &Object> {
        self.live.of_olm("Subscription").filter(|other| {
            self.leaving.iter().any(|running| running.namespace() == other.namespace())
                && self.leaving.iter().all(|running| running.name != SubscriptionName::of(other))
        })
    }

    fn openshift_version(&self) -> Option<String> {
        let cluster = self.live.get(&Identity::new("config.openshift.io", "ClusterVersion", "", "version"))?;
        Minor::parse(cluster.body["status"]["desired"]["version"].str()).map(|version| version.to_string())
    }

    /// Catalogs are only looked in. OLM goes on serving them to whatever stays.
    fn catalog_entries(&self, found: &mut Diagnostics) -> Vec<Node> {
        let mut entries: BTreeMap<&str, Node> = BTreeMap::new();
        for running in self.leaving {
            let name = running.subscription.spec()["source"].str();
            let source = self.live.get(&running.catalog_source());
            let entry = match (self.catalogs.get(name), source.and_then(|source| source.spec()["image"].text())) {
                (Some(Location::Image(image)), _) => map! { "name" => name, "image" => image },
                (Some(path @ Location::Path(_)), _) => map! { "name" => name, "path" => path.to_string() },
                (Some(layout), _) => map! { "name" => name, "path" => format!("oci-layout:{layout}") },
                (None, Some(image)) => map! { "name" => name, "image" => image },
                (None, None) => {
                    let why = if source.is_some() { "has no image" } else { "is missing" };
                    let message =
                        format!("the CatalogSource {name} {why}, so the config cannot render {} yet", running.name);
                    let help = format!("pass `--catalog {name}=SOURCE`, or add the catalog to `spec.catalogs`");
                    found.add(Id::MigrationNote, Place::default(), message, help);
                    continue;
                }
            };
            if entries.insert(name, entry.clone()).is_some_and(|other| other != entry) {
                let message = format!("two different CatalogSources are named {name}");
                found.add(Id::Usage, Place::default(), message, "write one config for the Subscriptions of each");
            }
        }
        for name in self.catalogs.keys().filter(|name| !entries.contains_key(name.as_str())) {
            let message = format!("none of these Subscriptions uses a catalog named {name}");
            found.add(
                Id::Usage,
                Place::default(),
                message,
                "give --catalog the name in a Subscription's `spec.source`",
            );
        }
        entries.into_values().collect()
    }

    /// What the leavers need from operators that do not leave with them. It must not be rendered a second time.
    fn provided(&self) -> BTreeSet<String> {
        let surfaces: Vec<Surface> = self.leaving.iter().map(|running| Surface::of(running.csv)).collect();
        let is_met = |requirement: &&Requirement| surfaces.iter().any(|surface| requirement.is_met_by(&surface.offer));
        let unmet = surfaces.iter().flat_map(|surface| &surface.requires).filter(|requirement| !is_met(requirement));
        let name = |requirement: &Requirement| match requirement {
            Requirement::Package { name, .. } => Some(name.clone()),
            Requirement::Api(api) => Some(format!("{}.{}", api.kind, api.group)),
            _ => None,
        };
        unmet.filter_map(name).collect()
    }

    /// What OLM has put into the pods, or else what it would.
    fn proxy(&self) -> Node {
        let of_cluster = self.live.get(&Identity::new("config.openshift.io", "Proxy", "", "cluster"));
        let injected = self.leaving.iter().map(injected_proxy).find(|variables| !variables.is_empty());
        let value = |(key, variable): (&'static str, &str)| {
            let value = match &injected {
                Some(variables) => variables.get(variable).copied(),
                None => of_cluster?.body["status"][key].text(),
            };
            Some((key, Node::from(value?)))
        };
        Node::map(PROXY_KEYS.into_iter().zip(PROXY_VARIABLES).filter_map(value))
    }
}

fn is_proxy(variable: &Node) -> bool {
    PROXY_VARIABLES.contains(&variable["name"].str())
}

/// OLM gives the cluster's proxy only to a Subscription that sets none of its variables.
fn sets_proxy(running: &Running) -> bool {
    running.subscription.spec()["config"]["env"].items().iter().any(is_proxy)
}

fn set_variables(subscription: &mut Node, proxy: &Node) {
    for (key, name) in PROXY_KEYS.into_iter().zip(PROXY_VARIABLES).filter(|(key, _)| !proxy[*key].is_empty()) {
        subscription
            .make_path(&["spec", "config", "env"])
            .list_mut()
            .push(map! { "name" => name, "value" => &proxy[key] });
    }
}

/// The proxy variables of its pods that neither the CSV nor the Subscription sets.
fn injected_proxy<'a>(running: &Running<'a>) -> BTreeMap<&'a str, &'a str> {
    if sets_proxy(running) {
        return BTreeMap::new();
    }
    let variables = |template| pod::containers(template).flat_map(|container| container["env"].items());
    let shipped: Vec<&Node> =
        running.spec.deployments.iter().flat_map(|own| variables(&own.spec["template"])).collect();
    let templates = running.deployments().into_values().flatten().filter_map(pod::template);
    let live = templates.flat_map(|template| pod::containers(template).flat_map(|container| container["env"].items()));
    let injected = live.filter(|variable| is_proxy(variable) && !shipped.contains(variable));
    injected.filter_map(|variable| Some((variable["name"].str(), variable["value"].text()?))).collect()
}

fn entry_name(subscription: &Object, taken: &mut BTreeSet<String>) -> String {
    let package = subscription.spec()["name"].str();
    let namespace = subscription.namespace();
    let plain = [package.into(), format!("{namespace}-{package}")].map(|name| names::slug(&name));
    let is_free = |name: &String| names::is_label(name) && !layout::is_reserved(name) && taken.insert(name.clone());
    let last_resort = || names::hashed("operator", &[namespace, subscription.name()], names::MAX_LABEL);
    plain.into_iter().find(is_free).unwrap_or_else(last_resort)
}

fn entry(running: &Running, name: &str, found: &mut Diagnostics) -> Node {
    let mut entry = map! { "name" => name, "subscription" => running.name.to_string() };
    if running.group().is_none_or(effects::selects_namespaces) {
        let watch = match running.watch() {
            Watch::Namespaces(namespaces) => Node::list(namespaces),
            word => word.to_string().into(),
        };
        entry.set("watch", watch);
    }
    if uses_condition(running) {
        entry.set("operatorCondition", true);
    }
    if !running.services().is_empty() {
        let bundle = certificate::bundle(running);
        if bundle.is_empty() {
            let message = format!("nothing shows the CA of {}", running.name);
            let help = "export its webhook configurations, APIServices and CRDs too";
            found.add(Id::MigrationBlocked, Place::default(), message, help);
        }
        entry.set("certificates", map! { "provider" => "manual", "caBundle" => bundle });
    }
    entry
}

/// An operator that has written to its OperatorCondition may fail without it.
pub fn uses_condition(running: &Running) -> bool {
    running.condition().is_some_and(|condition| !condition.spec()["conditions"].is_empty())
}

fn as_written(object: &Object) -> Node {
    let mut annotations = object.annotations().clone();
    let is_static = object.spec()["staticProvidedAPIs"].is_true();
    annotations.retain(|key, _| {
        key.starts_with("olm.operatorframework.io/") || key == SYNC_WAVE || (is_static && key == "olm.providedAPIs")
    });
    let mut metadata =
        map! { "name" => object.name(), "namespace" => object.namespace(), "annotations" => annotations };
    metadata.remove_if_empty("annotations");
    map! { "apiVersion" => object.api_version(), "kind" => object.kind(), "metadata" => metadata, "spec" => object.spec() }
}

/// A Namespace with the labels and annotations that people gave it, which the rendered one would otherwise replace.
fn marked(namespace: &Object) -> Option<Node> {
    let entries = namespace.body["metadata"]["managedFields"].items();
    let mut metadata = Node::empty_map();
    for section in ["labels", "annotations"] {
        let is_peoples = |key: &str| {
            let path = ["f:metadata".into(), format!("f:{section}"), format!("f:{key}")];
            let mut writers =
                entries.iter().filter(|entry| overwrites::holds(entry, &path)).map(|entry| entry["manager"].str());
            let is_automatic = |writer: &str| {
                OLM_MANAGERS.contains(&writer)
                    || NAMESPACE_CONTROLLERS.contains(&writer)
                    || overwrites::is_bookkeeping(key, writer)
            };
            !OF_THE_CLUSTER.iter().any(|prefix| key.starts_with(prefix))
                && !overwrites::is_bookkeeping(key, "")
                && !writers.any(is_automatic)
        };
        let mut own = namespace.body["metadata"][section].clone();
        own.retain(|key, _| is_peoples(key));
        metadata.set(section, own);
        metadata.remove_if_empty(section);
    }
    (!metadata.is_empty()).then(|| {
        metadata.set("name", namespace.name());
        map! { "apiVersion" => "v1", "kind" => "Namespace", "metadata" => metadata }
    })
}

/// Under Manual approval a first render starts at `startingCSV`, and `update` can still move on from there.
fn pinned(running: &Running) -> Node {
    let mut subscription = as_written(running.subscription);
    subscription.make("spec").overlay(&map! { "startingCSV" => running.csv.name(), "installPlanApproval" => "Manual" });
    subscription
}
