//! The ClusterServiceVersion, typed as far as we decide things from it.

use std::collections::BTreeMap;

use super::webhook::{Endpoint, Webhook};
use super::{Edges, Gvk, rules};
use crate::diagnostic::{Diagnostics, Id, Place};
use crate::k8s::conform::{Mode, conform};
use crate::k8s::schema::Shape;
use crate::k8s::{Object, names};
use crate::yaml::{self, Node};

const LISTING: [&str; 7] = ["description", "displayName", "icon", "keywords", "links", "maintainers", "provider"];

#[derive(Debug)]
pub struct Csv {
    pub name: String,
    pub version: String,
    pub place: Place,
    pub edges: Edges,
    pub annotations: Node,
    /// The fields of `spec` that describe it to people.
    pub listing: Node,
    pub related_images: Vec<String>,
    pub min_kube_version: Node,
    /// The install modes that are supported.
    pub install_modes: Vec<InstallMode>,
    pub permissions: Section,
    pub cluster_permissions: Section,
    pub deployments: Vec<Deployment>,
    pub webhooks: Vec<Webhook>,
    pub owned_crds: Vec<Api>,
    pub owned_services: Vec<Api>,
    pub required: Vec<Api>,
    /// What OLM would wait for the cluster to have.
    pub native_apis: Vec<Gvk>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InstallMode {
    All,
    Own,
    /// One namespace other than its own.
    Single,
    Multi,
}

impl InstallMode {
    /// In the order in which to suggest them.
    pub const ALL: [Self; 4] = [Self::All, Self::Own, Self::Single, Self::Multi];

    /// As a CSV spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::All => "AllNamespaces",
            Self::Own => "OwnNamespace",
            Self::Single => "SingleNamespace",
            Self::Multi => "MultiNamespace",
        }
    }
}

#[derive(Debug)]
pub struct Deployment {
    pub name: String,
    pub labels: Node,
    pub spec: Node,
    pub place: Place,
}

/// Rules by service account. Several entries for one account are joined.
pub type Section = BTreeMap<String, Vec<Node>>;

/// An entry under `customresourcedefinitions` or `apiservicedefinitions`.
#[derive(Debug)]
pub struct Api {
    /// `resource.group` for a CRD, and just the resource for an APIService.
    pub name: String,
    pub resource: String,
    pub group: String,
    pub version: String,
    pub kind: String,
    /// Only an owned APIService has a use for this.
    pub endpoint: Endpoint,
    pub place: Place,
}

impl Api {
    pub fn gvk(&self) -> Gvk {
        Gvk { group: self.group.clone(), version: self.version.clone(), kind: self.kind.clone() }
    }
}

impl Csv {
    pub fn read(mut object: Object, found: &mut Diagnostics) -> Self {
        if object.api_version() != "operators.coreos.com/v1alpha1" {
            let message = format!("this ClusterServiceVersion has the apiVersion `{}`", object.api_version());
            found.add(
                Id::ApiVersion,
                object.at(&object.body["apiVersion"]),
                message,
                "use operators.coreos.com/v1alpha1",
            );
        }
        conform(&mut object.body, &Shape::named("olm.ClusterServiceVersion"), Mode::Tidy, &object.place, found);
        let mut reader = Reader { csv: &object, found };
        reader.required(&object.body["metadata"], "name", "the CSV's metadata");
        let spec = object.spec();
        let strategy = &spec["install"]["spec"];
        let crds = &spec["customresourcedefinitions"];
        let services = &spec["apiservicedefinitions"];
        let modes = spec["installModes"].items().iter().filter(|mode| mode["supported"].is_true());
        let mut required = reader.apis(&crds["required"], true, Id::DroppedField);
        required.extend(reader.apis(&services["required"], false, Id::DroppedField));
        Self {
            name: object.name().into(),
            version: spec["version"].str().into(),
            place: object.place.clone(),
            edges: Edges::read(spec, &object.annotations()["olm.skipRange"]),
            annotations: object.annotations().clone(),
            listing: Node::map(LISTING.map(|key| (key, spec[key].clone()))),
            related_images: spec["relatedImages"]
                .items()
                .iter()
                .filter_map(|related| related["image"].text())
                .map(|image| image.trim().into())
                .collect(),
            min_kube_version: spec["minKubeVersion"].clone(),
            install_modes: InstallMode::ALL
                .into_iter()
                .filter(|known| modes.clone().any(|mode| mode["type"].str() == known.name()))
                .collect(),
            permissions: reader.section(&strategy["permissions"]),
            cluster_permissions: reader.section(&strategy["clusterPermissions"]),
            deployments: reader.deployments(&spec["install"]),
            webhooks: reader.webhooks(&spec["webhookdefinitions"]),
            owned_crds: reader.apis(&crds["owned"], true, Id::InvalidBundle),
            owned_services: reader.apis(&services["owned"], false, Id::InvalidBundle),
            required,
            native_apis: spec["nativeAPIs"].items().iter().filter_map(|api| Gvk::read(api).ok()).collect(),
        }
    }

    pub fn owned_apis(&self) -> impl Iterator<Item = &Api> {
        self.owned_crds.iter().chain(&self.owned_services)
    }

    /// Its `minKubeVersion`, if a cluster of this version is too old for it.
    pub fn needs_kube_above(&self, given: &str) -> Option<crate::version::Version> {
        let cluster = crate::version::lenient(given)?;
        let needed = crate::version::lenient(self.min_kube_version.str())?;
        // A cluster given as 1.34 may run any patch of it.
        let patch = if given.matches('.').count() < 2 { u64::MAX } else { cluster.patch };
        ((needed.major, needed.minor, needed.patch) > (cluster.major, cluster.minor, patch)).then_some(needed)
    }

    pub fn supports(&self, mode: InstallMode) -> bool {
        self.install_modes.contains(&mode)
    }

    /// Where each owned APIService and each webhook is served.
    pub fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.owned_services.iter().map(|api| &api.endpoint).chain(self.webhooks.iter().map(|webhook| &webhook.endpoint))
    }

    /// The accounts that either section names, some of them twice.
    pub fn accounts(&self) -> impl Iterator<Item = &str> {
        self.permissions.keys().chain(self.cluster_permissions.keys()).map(String::as_str)
    }

    /// The Namespace that OpenShift's console would make for it, or null.
    pub fn namespace_template(&self) -> Node {
        let text = self.annotations["operatorframework.io/suggested-namespace-template"].str();
        let mut template = embedded(text);
        if self.annotations["operatorframework.io/cluster-monitoring"].str() == "true" {
            template.make_path(&["metadata", "labels"]).set("openshift.io/cluster-monitoring", "true");
        }
        template
    }

    /// The plugins that OpenShift's console would offer to enable.
    pub fn console_plugins(&self) -> Vec<String> {
        embedded(self.annotations["console.openshift.io/plugins"].str()).strings().map(String::from).collect()
    }

    pub fn rules(&self) -> impl Iterator<Item = &Node> {
        self.permissions.values().chain(self.cluster_permissions.values()).flatten()
    }

    pub fn at(&self, node: &Node) -> Place {
        self.place.at(node.pos)
    }
}

/// The JSON in an annotation, or null.
fn embedded(text: &str) -> Node {
    yaml::read_unplaced(text).ok().and_then(|mut documents| documents.pop()).unwrap_or_default()
}

struct Reader<'a> {
    csv: &'a Object,
    found: &'a mut Diagnostics,
}

impl Reader<'_> {
    fn invalid(&mut self, node: &Node, message: String, help: impl Into<String>) {
        self.found.add(Id::InvalidBundle, self.csv.at(node), message, help);
    }

    fn required(&mut self, node: &Node, key: &str, what: &str) -> String {
        if node[key].is_empty() {
            self.invalid(
                node,
                format!("{what} has no `{key}`"),
                format!("add `{key}`; OLM cannot install this either"),
            );
        }
        node[key].str().into()
    }

    fn name(&mut self, node: &Node, key: &str, what: &str) -> String {
        let name = self.required(node, key, what);
        if !name.is_empty() && !names::is_subdomain(&name) {
            self.invalid(
                &node[key],
                format!("`{name}` is not a valid name"),
                "use lower-case letters, digits, `-` and `.`",
            );
        }
        name
    }

    fn section(&mut self, entries: &Node) -> Section {
        let mut section = Section::new();
        for entry in entries.items() {
            let mut rules = entry["rules"].clone();
            rules::retain_valid(&mut rules, &self.csv.place, self.found);
            let account = self.name(entry, "serviceAccountName", "this entry of permissions");
            section.entry(account).or_default().extend_from_slice(rules.items());
        }
        section
    }

    fn deployments(&mut self, install: &Node) -> Vec<Deployment> {
        if install["strategy"].text().is_some_and(|strategy| strategy != "deployment") || !install["spec"].is_map() {
            self.invalid(
                install,
                "the CSV has no `deployment` install strategy".into(),
                "add `spec.install`, with `strategy: deployment` and a `spec`",
            );
        }
        let mut by_name = BTreeMap::new();
        for deployment in install["spec"]["deployments"].items() {
            let name = self.name(deployment, "name", "this deployment");
            let spec = &deployment["spec"];
            self.required(if spec.is_map() { spec } else { deployment }, "selector", "this deployment's spec");
            let pod = &spec["template"]["spec"];
            self.required(if pod.is_map() { pod } else { deployment }, "containers", "this deployment's pod");
            let typed = Deployment {
                name: name.clone(),
                labels: deployment["label"].clone(),
                spec: spec.clone(),
                place: self.csv.at(deployment),
            };
            if by_name.insert(name.clone(), typed).is_some() {
                let message = format!("the deployment {name} is defined twice; this later one wins");
                self.found.add(Id::DuplicateEntry, self.csv.at(deployment), message, "remove one of the two");
            }
        }
        by_name.into_values().collect()
    }

    fn webhooks(&mut self, definitions: &Node) -> Vec<Webhook> {
        let read = |definition: &Node| {
            let webhook = Webhook::read(definition, &self.csv.place).ok_or_else(|| {
                let message = format!("`{}` is not a type of webhook", definition["type"].str());
                let help = "use ValidatingAdmissionWebhook, MutatingAdmissionWebhook or ConversionWebhook";
                Id::InvalidWebhook.at(self.csv.at(definition), message, help)
            });
            self.found.take(webhook)
        };
        definitions.items().iter().filter_map(read).collect()
    }

    /// An entry that names no API is reported as `fault`: we can do without a required one, but not an owned one.
    fn apis(&mut self, entries: &Node, are_crds: bool, fault: Id) -> Vec<Api> {
        let read = |entry: &Node| {
            let name = entry["name"].str();
            let version = entry["version"].str();
            let place = self.csv.at(entry);
            let (resource, group) =
                if are_crds { name.split_once('.').unwrap_or_default() } else { (name, entry["group"].str()) };
            if group.is_empty() || version.is_empty() {
                let help = "give it a `version`; name a CRD as `resource.group`, and give an APIService a `group`";
                self.found.add(
                    fault,
                    place,
                    format!("the API `{name}` has no group or no version, and cannot be used"),
                    help,
                );
                return None;
            }
            let [name, resource, group, version, kind] =
                [name, resource, group, version, entry["kind"].str()].map(String::from);
            Some(Api { name, resource, group, version, kind, endpoint: Endpoint::read(entry, &self.csv.place), place })
        };
        entries.items().iter().filter_map(read).collect()
    }
}
