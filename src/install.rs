//! A bundle joined with its settings. Every default for an operator is settled here.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::baseline::Installed;
use crate::bundle::{Bundle, Csv, InstallMode, advice};
use crate::config::{Certificates, Config, Mirrors, Operator, Platform, Proxy, Settings, Watch};
use crate::diagnostic::{Diagnostics, Id, Result};
use crate::k8s::{Object, names};
use crate::resolve::Resolved;

/// All that one operator's objects are made from. It does not refer to its cluster, so two that are equal render alike.
#[derive(Clone, PartialEq)]
pub struct Install {
    pub operator: Operator,
    pub bundle: Arc<Bundle>,
    /// What the directory will say of this operator.
    pub record: Installed,
    /// The name of the catalog that chose the bundle.
    pub catalog: Option<String>,
    /// The name of its namespace's OperatorGroup.
    pub group: Option<String>,
    pub watch: Watch,
    pub platform: Platform,
    pub create_namespace: bool,
    pub operator_condition: bool,
    pub aggregate: bool,
    pub certificates: Certificates,
    pub proxy: Proxy,
    pub mirrors: Mirrors,
    /// The Namespaces of the input that it runs in, or that its bundle also ships.
    pub input_namespaces: Vec<Object>,
    pub name_log: Option<NameLog>,
}

/// The names that [`Install::own_name`] has given, each with its identity. A chart has Helm work the hashes out again.
#[derive(Clone, Default)]
pub struct NameLog(Arc<Mutex<BTreeMap<String, Vec<String>>>>);

impl NameLog {
    pub fn has(&self, name: &str) -> bool {
        self.entries().contains_key(name)
    }

    /// The hash at the end of each name, and what it is over beside the namespace.
    pub fn hashes(&self) -> BTreeMap<String, Vec<String>> {
        let entries = self.entries();
        entries
            .iter()
            .filter_map(|(name, identity)| Some((name.rsplit_once('-')?.1.into(), identity.clone())))
            .collect()
    }

    fn entries(&self) -> MutexGuard<'_, BTreeMap<String, Vec<String>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl PartialEq for NameLog {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// Whether clusters come with this namespace, so that it is not ours to create.
pub fn comes_with_cluster(namespace: &str) -> bool {
    matches!(namespace, "default" | "openshift-operators" | "openshift-marketplace") || namespace.starts_with("kube-")
}

impl Install {
    pub fn new(config: &Config, resolved: &Resolved, found: &mut Diagnostics) -> Option<Self> {
        let operator = &resolved.operator;
        let settings = &operator.settings;
        found.about(&operator.name, |found| check_kube_version(config, operator, &resolved.bundle.csv, found));
        Some(Self {
            watch: found.take(supported_watch(resolved))?,
            platform: config.platform,
            operator: operator.clone(),
            bundle: resolved.bundle.clone(),
            record: record(resolved),
            catalog: resolved.entry.as_ref().and_then(|entry| Some(entry.listing()?.catalog.clone())),
            group: config.group(&operator.namespace).map(|group| group.name.clone()),
            create_namespace: settings.create_namespace.unwrap_or(!comes_with_cluster(&operator.namespace)),
            operator_condition: settings.operator_condition.unwrap_or(config.platform == Platform::Openshift),
            aggregate: settings.access.aggregate.unwrap_or(true),
            certificates: settings.certificates.clone().unwrap_or_else(|| certificates_of_set(config, resolved)),
            proxy: config.proxy.clone(),
            mirrors: config.mirrors.clone(),
            input_namespaces: input_namespaces(config, resolved),
            name_log: None,
        })
    }

    /// This install less the settings that change its objects once they are made. Clusters mostly differ in those.
    pub fn without_changes(&self) -> Self {
        let mut install = self.clone();
        install.proxy = Proxy::default();
        install.mirrors = Mirrors::default();
        install.input_namespaces.clear();
        let Settings { mut configs, access, .. } = std::mem::take(&mut install.operator.settings);
        // Whether a pod gets the CSV's `alm-examples` depends on whether anything reads them.
        configs.retain(|config| config.any_text(&|text| text.starts_with("metadata.annotations")));
        install.operator.settings.configs = configs;
        install.operator.settings.access.apis = access.apis;
        install
    }

    pub fn name(&self) -> &str {
        &self.operator.name
    }

    pub fn namespace(&self) -> &str {
        &self.operator.namespace
    }

    pub fn csv(&self) -> &Csv {
        &self.bundle.csv
    }

    /// The watched namespaces in order, and none if all are watched.
    pub fn watched(&self) -> Vec<&str> {
        self.watch.namespaces(self.namespace()).unwrap_or_default()
    }

    /// Where the CSV's `permissions` hold. `None` is cluster-wide.
    pub fn permission_scopes(&self) -> BTreeSet<Option<&str>> {
        match self.watch {
            Watch::All => BTreeSet::from([None]),
            _ => self.watched().into_iter().chain([self.namespace()]).map(Some).collect(),
        }
    }

    /// The self-signed Issuer of its CAs, which it gets when the config names no issuer.
    pub fn issuer_name(&self) -> String {
        names::fit(&format!("{}-selfsigned", self.name()), names::MAX_LABEL)
    }

    /// `<operator>-<subject>-<hash>`. The hash is over identity alone, so it is unique to this install and survives
    /// any upgrade.
    pub fn role_name(&self, subject: &str, purpose: &str) -> String {
        self.own_name(&format!("{}-{subject}", self.name()), &[self.name(), subject, purpose], names::MAX_LABEL)
    }

    /// `stem` and a hash of the namespace and `identity`: a name that no install in another namespace has.
    pub fn own_name(&self, stem: &str, identity: &[&str], max: usize) -> String {
        let name = names::hashed(stem, &[&[self.namespace()], identity].concat(), max);
        if let Some(log) = &self.name_log {
            log.entries().insert(name.clone(), identity.iter().map(|part| (*part).into()).collect());
        }
        name
    }
}

fn record(resolved: &Resolved) -> Installed {
    let csv = &resolved.bundle.csv;
    let listed = resolved.entry.as_ref().map(|entry| &entry.bundle);
    Installed {
        package: resolved.package().into(),
        bundle: listed.map_or(&csv.name, |listed| &listed.name).clone(),
        version: listed.map_or(&csv.version, |listed| &listed.version).clone(),
        namespace: resolved.operator.namespace.clone(),
        watch: resolved.watch.watch.clone(),
        is_inferred: false,
    }
}

/// An issuer of the user's must pass cert-manager's webhook, so that webhook cannot wait for a certificate from it.
fn certificates_of_set(config: &Config, resolved: &Resolved) -> Certificates {
    match config.certificates {
        Certificates::CertManager(_) if resolved.bundle.is_cert_manager() => Certificates::CertManager(None),
        _ => config.certificates.clone(),
    }
}

fn input_namespaces(config: &Config, resolved: &Resolved) -> Vec<Object> {
    let shipped = resolved.bundle.objects.iter().filter(|object| object.is_namespace()).map(Object::name);
    let names: BTreeSet<&str> = shipped.chain([resolved.operator.namespace.as_str()]).collect();
    config.resources.iter().filter(|object| object.is_namespace() && names.contains(object.name())).cloned().collect()
}

/// What this bundle cannot watch of that, in words.
pub fn unsupported(watch: &Watch, resolved: &Resolved) -> Option<&'static str> {
    let lacks = |mode| !resolved.bundle.csv.supports(mode);
    match watch {
        Watch::All if lacks(InstallMode::All) => Some("all namespaces"),
        Watch::Own if lacks(InstallMode::Own) => Some("its own namespace"),
        Watch::Namespaces(list) if list.len() == 1 && lacks(InstallMode::Single) => Some("one other namespace"),
        Watch::Namespaces(list) if list.len() > 1 && lacks(InstallMode::Multi) => Some("several namespaces"),
        Watch::Namespaces(list) if list.contains(&resolved.operator.namespace) && lacks(InstallMode::Own) => {
            Some("its own namespace")
        }
        _ => None,
    }
}

fn supported_watch(resolved: &Resolved) -> Result<Watch> {
    let operator = &resolved.operator;
    let csv = &resolved.bundle.csv;
    let watch = resolved.watch.watch.clone();
    let Some(refused) = unsupported(&watch, resolved) else { return Ok(watch) };
    let spellings = [
        (InstallMode::All, "`watch: all`"),
        (InstallMode::Own, "`watch: own`"),
        (InstallMode::Single, "`watch: [OTHER]`"),
        (InstallMode::Multi, "`watch: [ONE, ANOTHER]`"),
    ];
    let supported: Vec<&str> =
        spellings.iter().filter(|(mode, _)| csv.supports(*mode)).map(|(_, text)| *text).collect();
    let help = if supported.is_empty() {
        format!("the CSV supports no install mode; {}", advice::AVOID)
    } else {
        format!("this bundle supports {} only", supported.join(" or "))
    };
    Err(Id::UnsupportedInstallMode.at(
        resolved.watch.place.clone(),
        format!("{} cannot watch {refused}", operator.name),
        help,
    ))
}

fn check_kube_version(config: &Config, operator: &Operator, csv: &Csv, found: &mut Diagnostics) {
    let given = config.kube_version.as_deref().unwrap_or_default();
    if let Some(needed) = csv.needs_kube_above(given) {
        let message =
            format!("{} needs Kubernetes {needed} (`minKubeVersion`), and `kubeVersion` is {given}", operator.name);
        found.add(
            Id::KubeVersion,
            csv.at(&csv.min_kube_version),
            message,
            "use an older bundle, or upgrade the cluster first",
        );
    }
}
