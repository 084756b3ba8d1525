//! One operator to install: where its bundle comes from, and the user's settings for it.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use super::certificates::Certificates;
use super::located::Located;
use super::olm::prune_guard::PruneGuard;
use super::proxy::PROXY_VARIABLES;
use super::spec::{Access, Defaults, DroppedRule, Patch, Target};
use crate::diagnostic::{Diagnostics, Place, listed};
use crate::version::Range;
use crate::yaml::Node;

#[derive(Clone, Debug, PartialEq)]
pub struct Operator {
    pub name: String,
    pub namespace: String,
    pub source: Source,
    /// What the user asked for, if anything.
    pub watch: Option<Located<Watch>>,
    pub is_subscription: bool,
    /// The `NAMESPACE/NAME` of its Subscription or ClusterExtension, if no entry of `operators` names that.
    pub lacks_entry: Option<String>,
    /// Whether it is a Subscription in a namespace for which OLM brings a group that watches all namespaces.
    pub in_global_group: bool,
    pub settings: Settings,
    pub place: Place,
}

/// What the user has said about an operator, beyond where it comes from and where it runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// Each is a Subscription's `config`. They apply in order.
    pub configs: Vec<Node>,
    /// OLM parity: a `config` of the operator's own that sets any one of the proxy's variables takes charge of them all.
    pub has_own_proxy: bool,
    pub create_namespace: Option<bool>,
    pub image_pull_secrets: Option<Vec<String>>,
    pub required_scc: Option<String>,
    pub operator_condition: Option<bool>,
    /// In place of the set's.
    pub certificates: Option<Certificates>,
    /// The Argo CD sync wave of its Subscription.
    pub sync_wave: Option<String>,
    /// Those of its Subscription.
    pub prune_guards: BTreeSet<PruneGuard>,
    pub access: Access,
    pub dropped: Vec<Located<DroppedRule>>,
    pub exclude: Vec<Located<Target>>,
    pub patches: Vec<Located<Patch>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Bundle(Located<Location>),
    Package(Request),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Path(PathBuf),
    Layout(PathBuf),
    Image(String),
}

/// A package to look up.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub package: String,
    /// Names of the catalogs to look in.
    pub catalogs: Vec<String>,
    /// Catalogs that match, but that OLM would not show to it. A bundle that is locked from one of them stays.
    pub unseen_catalogs: Vec<String>,
    pub channels: Vec<String>,
    pub version: Option<Range>,
    /// A Subscription's `startingCSV`. It counts only under `manual` approval.
    pub start: Option<String>,
    pub manual: bool,
    /// The bundle that OLM has installed.
    pub installed: Option<String>,
    pub policy: Policy,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Policy {
    /// OLM v0: one channel, in order from its head.
    #[default]
    Channel,
    /// OLM v1: the highest version of any listed channel.
    Highest,
    /// As `Highest`, and upgrades need no edge.
    SelfCertified,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Watch {
    All,
    Own,
    /// Never empty, and never just the install namespace.
    Namespaces(BTreeSet<String>),
}

impl Settings {
    pub fn sets_variable(&self, name: &str) -> bool {
        self.configs.iter().flat_map(|config| config["env"].items()).any(|variable| variable["name"].str() == name)
    }

    /// Puts the set's defaults under these settings. An empty list of the operator's own declines the default.
    pub fn add_defaults(&mut self, defaults: &Defaults) {
        self.has_own_proxy = PROXY_VARIABLES.iter().any(|name| self.sets_variable(name));
        if let Some(mut config) = defaults.config.clone() {
            let own = &self.configs;
            config.retain(|key, _| !own.iter().any(|own| own[key].is_list() && own[key].is_empty()));
            // The first value of an annotation stays, as in OLM.
            if let Some(annotations) = config.get_mut("annotations") {
                annotations.retain(|key, _| own.iter().all(|own| own["annotations"].get(key).is_none()));
            }
            self.configs.insert(0, config);
        }
        if !self.image_pull_secrets.as_ref().is_some_and(Vec::is_empty) {
            self.image_pull_secrets.get_or_insert_default().splice(0..0, defaults.image_pull_secrets.iter().cloned());
        }
        self.required_scc = self.required_scc.take().or_else(|| defaults.required_scc.clone());
    }
}

impl Request {
    /// The bundle that a first install must have, by name.
    pub fn first(&self) -> Option<&str> {
        self.installed.as_deref().or(self.start.as_deref().filter(|_| self.manual))
    }
}

impl Watch {
    pub fn of<'a>(namespaces: impl IntoIterator<Item = &'a str>, own: &str) -> Self {
        let namespaces: BTreeSet<String> = namespaces.into_iter().map(String::from).collect();
        if namespaces.iter().all(|namespace| namespace == own) { Self::Own } else { Self::Namespaces(namespaces) }
    }

    /// The watched namespaces in order, for an operator in `own`. `None` is all of them.
    pub fn namespaces<'a>(&'a self, own: &'a str) -> Option<Vec<&'a str>> {
        match self {
            Self::All => None,
            Self::Own => Some(vec![own]),
            Self::Namespaces(namespaces) => Some(namespaces.iter().map(String::as_str).collect()),
        }
    }
}

/// As a config spells it.
impl fmt::Display for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("all"),
            Self::Own => f.write_str("own"),
            Self::Namespaces(namespaces) => write!(f, "[{}]", listed(namespaces)),
        }
    }
}

impl Location {
    pub fn parse(text: &str, resolve: impl Fn(&str) -> PathBuf) -> Self {
        if let Some(reference) = text.strip_prefix("oci://").or_else(|| text.strip_prefix("docker://")) {
            return Self::Image(reference.into());
        }
        text.strip_prefix("oci-layout:").map_or_else(|| Self::Path(resolve(text)), |path| Self::Layout(resolve(path)))
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) | Self::Layout(path) => Some(path),
            Self::Image(_) => None,
        }
    }

    pub fn image(&self) -> Option<&str> {
        match self {
            Self::Image(reference) => Some(reference),
            Self::Path(_) | Self::Layout(_) => None,
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) | Self::Layout(path) => write!(f, "{}", path.display()),
            Self::Image(reference) => f.write_str(reference),
        }
    }
}

impl Operator {
    /// An operator with every setting at its default.
    pub fn new(name: &str, namespace: &str, source: Source, place: Place) -> Self {
        Self {
            name: name.into(),
            namespace: namespace.into(),
            source,
            watch: None,
            is_subscription: false,
            lacks_entry: None,
            in_global_group: false,
            settings: Settings::default(),
            place,
        }
    }

    pub fn location(&self) -> Option<&Location> {
        match &self.source {
            Source::Bundle(location) => Some(location),
            Source::Package(_) => None,
        }
    }

    pub fn request(&self) -> Option<&Request> {
        match &self.source {
            Source::Bundle(_) => None,
            Source::Package(request) => Some(request),
        }
    }

    pub fn is_extension(&self) -> bool {
        self.request().is_some_and(|request| request.policy != Policy::Channel)
    }

    /// The setting that says where the bundle comes from.
    pub fn source_place(&self) -> &Place {
        match &self.source {
            Source::Bundle(location) => &location.place,
            Source::Package(_) => &self.place,
        }
    }

    /// Runs `step`, and passes on what it reports as being about this operator.
    pub fn reporting<T>(&self, found: &mut Diagnostics, step: impl FnOnce(&mut Diagnostics) -> T) -> T {
        let mut own = Diagnostics::default();
        let value = own.about(&self.name, step);
        found.append(own.or_at(self.source_place()));
        value
    }
}
