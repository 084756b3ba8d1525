//! What would otherwise be searched for in the whole cluster, once for each operator.

use std::collections::{BTreeMap, BTreeSet};

use super::live::{CSV, Live, Target};
use super::running::Surface;
use crate::bundle::Requirement;
use crate::k8s::{Identity, Object, admission};

/// Objects by a namespace and a name in it.
pub type ByName = BTreeMap<(String, String), Vec<Identity>>;

#[derive(Clone, Debug, Default)]
pub struct Index {
    /// CSVs by their package.
    pub of_package: ByName,
    /// CSVs by the one that they replace.
    pub successors: ByName,
    /// Webhook configurations, APIServices and CRDs by the Service that they call.
    pub callers: ByName,
    /// Webhook configurations by the CSV that OLM made them for.
    pub configurations: ByName,
    /// By each CSV that meets them.
    pub needs: BTreeMap<Identity, Vec<Need>>,
    pub subscribed: BTreeSet<Identity>,
    pub is_openshift: bool,
}

/// OLM resolves each namespace by itself, so all these CSVs are in one.
#[derive(Clone, Debug)]
pub struct Need {
    pub dependent: Identity,
    pub what: String,
    pub providers: Vec<Identity>,
}

pub fn under<'a>(index: &'a ByName, namespace: &str, name: &str) -> &'a [Identity] {
    index.get(&(namespace.into(), name.into())).map_or(&[], Vec::as_slice)
}

fn file(index: &mut ByName, namespace: &str, name: &str, object: &Object) {
    index.entry((namespace.into(), name.into())).or_default().push(object.identity());
}

impl Index {
    pub fn new(live: &Live) -> Self {
        let mut index = Self::default();
        for object in live.objects() {
            index.is_openshift |=
                object.group() == "config.openshift.io" || object.namespace() == "openshift-marketplace";
            for service in admission::client_configs(object).into_iter().map(|client| &client["service"]) {
                file(&mut index.callers, service["namespace"].str(), service["name"].str(), object);
            }
            if object.kind().ends_with("WebhookConfiguration") {
                let [namespace, owner] = ["olm.owner.namespace", "olm.owner"].map(|label| object.labels()[label].str());
                file(&mut index.configurations, namespace, owner, object);
            }
        }
        for subscription in live.of_olm("Subscription") {
            let names = ["installedCSV", "currentCSV"].map(|key| subscription.body["status"][key].str());
            index.subscribed.extend(names.map(|name| Target::csv(subscription.namespace(), name).identity));
        }
        let csvs: Vec<(&Object, Surface)> = live.of_olm(CSV).map(|csv| (csv, Surface::of(csv))).collect();
        for (csv, surface) in &csvs {
            file(&mut index.of_package, csv.namespace(), &surface.offer.package, csv);
            file(&mut index.successors, csv.namespace(), csv.spec()["replaces"].str(), csv);
        }
        for neighbours in csvs.chunk_by(|(one, _), (other, _)| one.namespace() == other.namespace()) {
            index.add_needs(neighbours);
        }
        index
    }

    fn add_needs(&mut self, neighbours: &[(&Object, Surface)]) {
        let mut by_offer: BTreeMap<String, BTreeSet<usize>> = BTreeMap::new();
        for (position, (_, Surface { offer, .. })) in neighbours.iter().enumerate() {
            for name in offer.apis.iter().map(ToString::to_string).chain([offer.package.clone()]) {
                by_offer.entry(name).or_default().insert(position);
            }
        }
        for (csv, surface) in neighbours {
            for requirement in &surface.requires {
                let candidates = match requirement {
                    Requirement::Package { name, .. } => by_offer.get(name).cloned().unwrap_or_default(),
                    Requirement::Api(api) => by_offer.get(&api.to_string()).cloned().unwrap_or_default(),
                    _ => (0..neighbours.len()).collect(),
                };
                let candidates = candidates.into_iter().map(|position| &neighbours[position]);
                let providers = candidates.filter(|(_, other)| requirement.is_met_by(&other.offer));
                let providers = providers.map(|(provider, _)| provider.identity()).collect();
                let need = Need { dependent: csv.identity(), what: requirement.to_string(), providers };
                for provider in &need.providers {
                    self.needs.entry(provider.clone()).or_default().push(need.clone());
                }
            }
        }
    }
}
