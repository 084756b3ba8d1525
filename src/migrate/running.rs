//! One operator as OLM runs it.

use std::collections::{BTreeMap, BTreeSet};

use super::OLM;
use super::live::{CSV, Live, SubscriptionName, Target};
use super::marks::OPERATOR_LABEL;
use crate::bundle::{Csv, Endpoint, Offer, Properties, Requirement};
use crate::config::Watch;
use crate::diagnostic::{Diagnostics, Id, Place, Result};
use crate::k8s::{Identity, Object, rbac};
use crate::version;
use crate::yaml::Node;

const RBAC_V1: &str = "rbac.authorization.k8s.io/v1";

pub struct Running<'a> {
    pub name: SubscriptionName,
    pub live: &'a Live,
    pub subscription: &'a Object,
    pub csv: &'a Object,
    /// What `csv` says.
    pub spec: Csv,
}

/// What an installed CSV offers to its neighbours and needs from them.
pub struct Surface {
    pub offer: Offer,
    pub requires: Vec<Requirement>,
}

impl<'a> Running<'a> {
    pub fn find(live: &'a Live, name: &SubscriptionName) -> Result<Self> {
        let subscription = live.subscription(name)?;
        let blocked = |why: String| Id::MigrationBlocked.at(Place::default(), why, "let OLM finish the install first");
        let Some(installed) = subscription.body["status"]["installedCSV"].text() else {
            return Err(blocked("OLM has not installed it: the Subscription has no `status.installedCSV`".into()));
        };
        let Some(csv) = live.find(&Target::csv(&name.namespace, installed)) else {
            return Err(blocked(format!("its CSV {installed} is missing")));
        };
        Ok(Self { name: name.clone(), live, subscription, csv, spec: read(csv) })
    }

    pub fn all(live: &'a Live, names: &[SubscriptionName]) -> Result<Vec<Self>> {
        names.iter().map(|name| Self::find(live, name)).collect()
    }

    pub fn namespace(&self) -> &'a str {
        self.subscription.namespace()
    }

    pub fn package(&self) -> &'a str {
        self.subscription.spec()["name"].str()
    }

    pub fn group(&self) -> Option<&'a Object> {
        self.live.of_olm_in("OperatorGroup", self.namespace()).next()
    }

    pub fn catalog_source(&self) -> Identity {
        let spec = self.subscription.spec();
        Identity::new(OLM, "CatalogSource", spec["sourceNamespace"].str(), spec["source"].str())
    }

    pub fn watch(&self) -> Watch {
        let targets = self.csv.annotations()["olm.targetNamespaces"].text();
        targets.map_or(Watch::All, |targets| Watch::of(targets.split(','), self.namespace()))
    }

    /// Each Deployment that the CSV defines, with what the cluster has of it.
    pub fn deployments(&self) -> BTreeMap<&str, Option<&'a Object>> {
        let live = |name| self.live.get(&Identity::new("apps", "Deployment", self.namespace(), name));
        self.spec.deployments.iter().map(|deployment| (deployment.name.as_str(), live(&deployment.name))).collect()
    }

    /// The Services through which the API server calls it.
    pub fn services(&self) -> BTreeSet<String> {
        self.spec.endpoints().map(Endpoint::service).collect()
    }

    pub fn certificate_secret(&self, service: &str) -> Target {
        Target::new("v1", "Secret", self.namespace(), &format!("{service}-cert"))
    }

    pub fn certificate_secrets(&self) -> Vec<Target> {
        self.services().iter().map(|service| self.certificate_secret(service)).collect()
    }

    pub fn crds(&self) -> impl Iterator<Item = Target> {
        let crd = |name| Target::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", name);
        self.spec.owned_crds.iter().map(move |api| crd(&api.name))
    }

    pub fn condition(&self) -> Option<&'a Object> {
        self.live.get(&Identity::new(OLM, "OperatorCondition", self.namespace(), self.csv.name()))
    }

    /// The Role and the binding that open the OperatorCondition to the operator.
    pub fn condition_access(&self) -> [Target; 2] {
        ["Role", "RoleBinding"].map(|kind| Target::new(RBAC_V1, kind, self.namespace(), self.csv.name()))
    }

    /// What OLM grants for serving. Most of it has no owner label.
    pub fn serving_access(&self) -> Vec<Target> {
        let of_service = |service: &String| {
            [
                Target::new(RBAC_V1, "Role", self.namespace(), &format!("{service}-cert")),
                Target::new(RBAC_V1, "RoleBinding", self.namespace(), &format!("{service}-cert")),
                Target::new(RBAC_V1, "RoleBinding", "kube-system", &format!("{service}-auth-reader")),
                Target::new(RBAC_V1, "ClusterRoleBinding", "", &format!("{service}-system:auth-delegator")),
            ]
        };
        self.services().iter().flat_map(of_service).collect()
    }

    /// OLM's summary of the install, which it makes again while anything has [`Self::labels`].
    pub fn summaries(&self) -> impl Iterator<Item = Target> {
        let summary =
            |label: &str| Target::new("operators.coreos.com/v1", "Operator", "", &label[OPERATOR_LABEL.len()..]);
        self.labels().into_iter().map(summary)
    }

    pub fn labels(&self) -> BTreeSet<&'a str> {
        let all = self.subscription.labels().entries().chain(self.csv.labels().entries());
        all.map(|(key, _)| key).filter(|key| key.starts_with(OPERATOR_LABEL)).collect()
    }

    /// What the summary lists, of any kind.
    pub fn components(&self) -> Vec<Target> {
        let summaries = self.summaries().filter_map(|summary| self.live.find(&summary));
        let references = summaries.flat_map(|summary| summary.body["status"]["components"]["refs"].items());
        let target =
            |of: &Node| Target::new(of["apiVersion"].str(), of["kind"].str(), of["namespace"].str(), of["name"].str());
        references.map(target).collect()
    }

    /// Whether it has the owner labels of this CSV, or those of its copy in a watched namespace.
    pub fn owns(&self, object: &Object) -> bool {
        let labels = object.labels();
        let namespace = labels[super::live::COPIED_FROM].text().unwrap_or(labels["olm.owner.namespace"].str());
        labels["olm.owner"].str() == self.csv.name()
            && labels["olm.owner.kind"].str() == CSV
            && namespace == self.namespace()
    }

    /// Whether OLM made this from the CSV's permissions or webhooks, for which the render has objects of its own.
    /// A bundle's objects, and an operand's that copy the owner labels, are not among them.
    pub fn is_generated(&self, object: &Object) -> bool {
        if object.kind().ends_with("WebhookConfiguration") {
            return self.owns(object) && object.labels().get("olm.webhook-description-generate-name").is_some();
        }
        // OLM cuts the CSV's name to make room for a hash.
        let stem: String = self.csv.name().chars().take(24).collect();
        let is_permission = self.owns(object) && object.name().starts_with(&stem);
        let is_for_serving = self.serving_access().iter().any(|target| target.identity == object.identity());
        let is_for_others = object.body["subjects"].items().iter().any(|subject| {
            subject["kind"].str() != "ServiceAccount"
                || subject["namespace"].text().unwrap_or(object.namespace()) != self.namespace()
        });
        object.group() == rbac::GROUP && (is_permission || is_for_serving) && !is_for_others
    }
}

/// Faults in an installed CSV are OLM's affair.
fn read(csv: &Object) -> Csv {
    Csv::read(csv.clone(), &mut Diagnostics::default())
}

impl Surface {
    pub fn of(csv: &Object) -> Self {
        let annotated: Node =
            serde_json::from_str(csv.annotations()["operatorframework.io/properties"].str()).unwrap_or_default();
        let mut properties = Properties::default();
        let mut package = version::split_csv_name(csv.name()).0;
        for property in annotated["properties"].items() {
            _ = properties.add(property);
            if property["type"].str() == "olm.package" {
                package = property["value"]["packageName"].str();
            }
        }
        let spec = read(csv);
        properties.add_apis_of(&spec);
        let Properties { apis, labels, mut requires, .. } = properties;
        requires.retain(|requirement| !requirement.has_cel());
        Self {
            offer: Offer { package: package.into(), version: version::lenient(&spec.version), apis, labels },
            requires,
        }
    }
}
