//! Changes that the API server refuses to make to an object that exists, and the way past each.

use super::quantity;
use super::{Object, SYNC_OPTIONS, schema};
use crate::yaml::Node;

pub const FLUX_FORCE: &str = "kustomize.toolkit.fluxcd.io/force";
pub const ARGO_FORCE: [&str; 2] = ["Force=true", "Replace=true"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    /// The tool deletes the object and makes it again.
    Recreate,
    /// A default of the server's is in the way, which an apply can remove only once it owns that.
    OwnDefaults,
    /// An injected `caBundle` is in the way, which no apply can remove.
    ResetConversion,
    /// Making it again would lose data.
    MoveData,
}

pub struct Conflict {
    /// Users have committed this text in `accept` entries: it must not change.
    pub detail: String,
    pub remedy: Remedy,
}

#[derive(Clone, Copy)]
enum Rule {
    /// With what it is when it is not set, as JSON would spell it less any quotes.
    Fixed(&'static str),
    /// Fixed too, but its value is long or may hold a password. A report is posted on a pull request.
    Unshown,
    /// The server or a controller fills it in, so only two stated values can be known to differ.
    BothStated,
    /// It can be set where it was not, and then neither changed nor removed.
    WriteOnce,
}

use Rule::{BothStated, Fixed, Unshown, WriteOnce};

const SELECTING: &[&str] = &["Deployment", "DaemonSet", "StatefulSet", "ReplicaSet", "Job"];
const BINDINGS: &[&str] = &["RoleBinding", "ClusterRoleBinding"];
const CRD: &[&str] = &["CustomResourceDefinition"];
const CLAIM: &[&str] = &["PersistentVolumeClaim"];
const VOLUME: &[&str] = &["PersistentVolume"];

/// From the `Validate…Update` functions of Kubernetes.
const FIELDS: &[(&[&str], &str, Rule)] = &[
    (SELECTING, "spec.selector.matchLabels", Fixed("")),
    (SELECTING, "spec.selector.matchExpressions", Fixed("")),
    (BINDINGS, "roleRef.kind", Fixed("")),
    (BINDINGS, "roleRef.name", Fixed("")),
    (CRD, "spec.scope", Fixed("")),
    (CRD, "spec.names.kind", Fixed("")),
    (&["StatefulSet"], "spec.serviceName", Fixed("")),
    (&["StatefulSet"], "spec.podManagementPolicy", Fixed("OrderedReady")),
    (&["StatefulSet"], "spec.volumeClaimTemplates", Unshown),
    (&["Job"], "spec.template", Unshown),
    (&["Job"], "spec.completionMode", Fixed("NonIndexed")),
    (&["Job"], "spec.backoffLimitPerIndex", Fixed("")),
    (&["Job"], "spec.managedBy", Fixed("")),
    (&["Job"], "spec.podFailurePolicy", Unshown),
    (&["Job"], "spec.successPolicy", Unshown),
    (&["Service"], "spec.healthCheckNodePort", BothStated),
    (&["Secret"], "type", Fixed("Opaque")),
    (&["PriorityClass"], "value", Fixed("")),
    (&["PriorityClass"], "preemptionPolicy", Fixed("PreemptLowerPriority")),
    (CLAIM, "spec.accessModes", Fixed("")),
    (CLAIM, "spec.dataSource", BothStated),
    (CLAIM, "spec.dataSourceRef", BothStated),
    (CLAIM, "spec.selector", Fixed("")),
    (CLAIM, "spec.storageClassName", WriteOnce),
    (CLAIM, "spec.volumeMode", Fixed("Filesystem")),
    (CLAIM, "spec.volumeName", WriteOnce),
    (VOLUME, "spec.csi", Unshown),
    (VOLUME, "spec.fc", Unshown),
    (VOLUME, "spec.hostPath", Unshown),
    (VOLUME, "spec.iscsi", Unshown),
    (VOLUME, "spec.local", Unshown),
    (VOLUME, "spec.nfs", Unshown),
    (VOLUME, "spec.nodeAffinity", WriteOnce),
    (VOLUME, "spec.volumeMode", Fixed("Filesystem")),
    (&["StorageClass"], "provisioner", Fixed("")),
    (&["StorageClass"], "reclaimPolicy", Fixed("Delete")),
    (&["StorageClass"], "volumeBindingMode", Fixed("Immediate")),
    (&["StorageClass", "VolumeAttributesClass"], "parameters", Unshown),
    (&["VolumeAttributesClass"], "driverName", Fixed("")),
    (&["CSIDriver"], "spec.attachRequired", Fixed("true")),
    (&["CSIDriver"], "spec.volumeLifecycleModes", Fixed(r#"["Persistent"]"#)),
    (&["RuntimeClass"], "handler", Fixed("")),
    (&["IngressClass"], "spec.controller", Fixed("")),
    (&["EndpointSlice"], "addressType", Fixed("")),
    (&["ResourceQuota"], "spec.scopes", Fixed("")),
    (&["ResourceClaim", "ResourceClaimTemplate"], "spec", Unshown),
];

/// What the server refuses in the step from one form of a built-in object to another.
pub fn conflicts(before: &Object, after: &Object) -> Vec<Conflict> {
    if !schema::is_builtin_group(before.group()) {
        return Vec::new();
    }
    let pair = Pair { before, after };
    let fields = FIELDS.iter().filter(|(kinds, ..)| kinds.contains(&before.kind()));
    let details = fields.filter_map(|(_, path, rule)| pair.changed(path, *rule)).chain(pair.others());
    let remedy = if loses_data_with_it(before) { Remedy::MoveData } else { Remedy::Recreate };
    let mut conflicts: Vec<Conflict> = details.map(|detail| Conflict { detail, remedy }).collect();
    conflicts.extend(pair.strategy().map(|detail| Conflict { detail, remedy: Remedy::OwnDefaults }));
    conflicts.extend(pair.conversion().map(|detail| Conflict { detail, remedy: Remedy::ResetConversion }));
    conflicts
}

fn loses_data_with_it(object: &Object) -> bool {
    object.is_crd()
        || CLAIM.iter().chain(VOLUME).any(|kind| object.kind() == *kind)
        || object.spec()["persistentVolumeClaimRetentionPolicy"]["whenDeleted"].str() == "Delete"
}

struct Pair<'a> {
    before: &'a Object,
    after: &'a Object,
}

impl Pair<'_> {
    fn at(&self, path: &str) -> [&Node; 2] {
        [self.before, self.after].map(|object| path.split('.').fold(&object.body, |node, key| &node[key]))
    }

    fn changed(&self, path: &str, rule: Rule) -> Option<String> {
        let [old, new] = self.at(path);
        let or_default = |node: &Node| match rule {
            _ if !node.is_empty() => node.clone(),
            Fixed(default) => serde_json::from_str(default).unwrap_or_else(|_| default.into()),
            Unshown | BothStated | WriteOnce => "".into(),
        };
        match rule {
            BothStated if old.is_null() || new.is_null() => None,
            WriteOnce if old.is_null() => None,
            _ if or_default(old) == or_default(new) => None,
            Unshown => Some(path.into()),
            Fixed(_) | BothStated | WriteOnce => Some(format!("{path}: {} -> {}", or_default(old), or_default(new))),
        }
    }

    /// The rules that depend on more than one field.
    fn others(&self) -> Vec<String> {
        let details = match self.before.kind() {
            "Service" => self.service(),
            "ConfigMap" | "Secret" => vec![self.frozen_data()],
            "PersistentVolumeClaim" => vec![self.shrunk_claim()],
            "Pod" => vec![self.pod()],
            "Job" if self.before.spec()["completionMode"].str() != "Indexed" => {
                vec![self.changed("spec.completions", Fixed("1"))]
            }
            _ => Vec::new(),
        };
        details.into_iter().flatten().collect()
    }

    fn service(&self) -> Vec<Option<String>> {
        let types = self.at("spec.type").map(Node::str);
        if types.contains(&"ExternalName") {
            return Vec::new();
        }
        // The server keeps an address that is no longer stated.
        let [_, address] = self.at("spec.clusterIP");
        let families = self.at("spec.ipFamilies").map(|families| families.strings().next());
        let swaps_family = address.str() != "None" && families[0].zip(families[1]).is_some_and(|(old, new)| old != new);
        vec![
            self.changed("spec.clusterIP", Fixed("")).filter(|_| !address.is_empty()),
            self.changed("spec.ipFamilies", BothStated).filter(|_| swaps_family),
            self.changed("spec.loadBalancerClass", Fixed("")).filter(|_| types == ["LoadBalancer"; 2]),
        ]
    }

    fn frozen_data(&self) -> Option<String> {
        let differs = |key: &&str| self.changed(key, Unshown).is_some();
        let is_changed = ["data", "binaryData", "stringData", "immutable"].iter().any(differs);
        (self.before.body["immutable"].is_true() && is_changed).then(|| "its data, which is marked immutable".into())
    }

    fn shrunk_claim(&self) -> Option<String> {
        const SIZE: &str = "spec.resources.requests.storage";
        let [old, new] = self.at(SIZE).map(|size| quantity::whole(size.spelling()?));
        self.changed(SIZE, BothStated).filter(|_| old.zip(new).is_some_and(|(old, new)| new < old))
    }

    fn pod(&self) -> Option<String> {
        let mutable = ["activeDeadlineSeconds", "schedulingGates", "tolerations"];
        let [old, new] = self.at("spec").map(|spec| {
            let mut spec = spec.clone();
            spec.retain(|key, _| !mutable.contains(&key));
            for list in super::pod::CONTAINER_LISTS {
                spec.each_mut(list).for_each(|container| _ = container.remove("image"));
            }
            spec
        });
        (old != new).then(|| "spec, apart from its images".into())
    }

    /// The server fills in the limits of a rolling update, and refuses another strategy beside them.
    fn strategy(&self) -> Option<String> {
        let (path, other) = match self.before.kind() {
            "Deployment" => ("spec.strategy", "Recreate"),
            "StatefulSet" => ("spec.updateStrategy", "OnDelete"),
            _ => return None,
        };
        let [old, new] = self.at(path);
        let is_defaulted = match self.before.kind() {
            "Deployment" => ["maxSurge", "maxUnavailable"].iter().any(|limit| old["rollingUpdate"][*limit].is_null()),
            _ => {
                old["rollingUpdate"]["partition"].is_null() && (old["type"].is_empty() || old["rollingUpdate"].is_map())
            }
        };
        (is_defaulted && old["type"].str() != other && new["type"].str() == other)
            .then(|| format!("{path}.type: \"RollingUpdate\" -> \"{other}\""))
    }

    fn conversion(&self) -> Option<String> {
        let is_dropped =
            self.before.is_crd() && self.before.has_conversion_webhook() && !self.after.has_conversion_webhook();
        (is_dropped && self.before.has_injected_ca())
            .then(|| "spec.conversion.strategy: \"Webhook\" -> \"None\"".into())
    }
}

/// Whether Flux deletes this object and makes it again when it cannot be changed.
pub fn is_forced_by_flux(object: &Object) -> bool {
    object.annotations()[FLUX_FORCE].str().eq_ignore_ascii_case("enabled")
}

pub fn is_forced_by_argo(object: &Object) -> bool {
    ARGO_FORCE.iter().all(|wanted| object.options(SYNC_OPTIONS).any(|option| option == *wanted))
        || is_replaced_as_hook(object)
}

/// With no policy, Argo CD deletes a hook before it makes the next.
fn is_replaced_as_hook(object: &Object) -> bool {
    let policies: Vec<&str> = object.options("argocd.argoproj.io/hook-delete-policy").collect();
    object.annotations().get("argocd.argoproj.io/hook").is_some() && policies != ["HookFailed"]
}

/// The command that turns a CRD's conversion webhook off.
pub fn reset_conversion(crd: &str) -> String {
    // A bundle's text must not reach a shell, and a CRD of any other name is not in the cluster.
    let name = if super::names::is_subdomain(crd) { crd } else { "NAME" };
    format!(
        r#"kubectl patch crd {name} --type=merge -p '{{"spec":{{"conversion":{{"strategy":"None","webhook":null}}}}}}'"#
    )
}
