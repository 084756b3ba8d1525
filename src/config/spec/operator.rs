//! An entry of `spec.operators`.

use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Deserializer, SeqAccess, Visitor};

use super::certificates::Certificates;
use super::values::{Mapping, Spelled};
use crate::config::located::Located;
use crate::yaml::Node;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OperatorEntry {
    /// Names the output folder and the generated roles.
    pub name: Located<String>,
    /// False leaves out this operator of a base, or the Subscription of this name.
    pub enabled: Option<Located<bool>>,
    /// A folder, CSV file, tar, `oci-layout:PATH` or `oci://REFERENCE`.
    pub bundle: Option<Located<String>>,
    /// A package to look up in a catalog.
    pub package: Option<String>,
    /// `NAMESPACE/NAME` of a Subscription or ClusterExtension in the input, to which this entry adds.
    pub subscription: Option<Located<String>>,
    /// Default: the catalog of the highest priority that has the package.
    pub catalog: Option<Located<String>>,
    /// Default: the package's default channel.
    pub channel: Option<Located<Spelled>>,
    /// A version or a range. Default: the channel's head.
    pub version: Option<Located<Spelled>>,
    /// `olm` passes the Subscription through for the cluster's OLM to install.
    pub manage: Option<Located<Manager>>,
    /// Where the operator runs.
    pub namespace: Option<Located<String>>,
    /// `all`, `own` or a list of namespaces. Default: the OperatorGroup's, else `all` if supported, else `own`.
    #[schemars(schema_with = "watch_schema")]
    #[serde(default)]
    pub watch: Option<Located<Namespaces>>,
    /// Default: true, except for namespaces that clusters come with.
    pub create_namespace: Option<bool>,
    /// Exactly a Subscription's `spec.config`.
    #[schemars(with = "Option<Mapping>")]
    pub config: Option<Located<Node>>,
    /// Secrets to add to the operator's pods.
    pub image_pull_secrets: Option<Vec<String>>,
    /// The SCC that OpenShift must admit the operator's pods under.
    pub required_scc: Option<String>,
    /// Adds the OperatorCondition object and access to it. Default: true on openshift.
    pub operator_condition: Option<bool>,
    /// Who issues this operator's certificates, in place of the set's `certificates`.
    pub certificates: Option<Located<Certificates>>,
    /// Who may use the operator's APIs.
    #[serde(default)]
    pub access: Access,
    /// What the operator may do.
    #[serde(default)]
    pub rbac: Rbac,
    /// Objects to leave out.
    #[serde(default)]
    pub exclude: Vec<Located<Target>>,
    /// Changes to make last.
    #[serde(default)]
    pub patches: Vec<Located<Patch>>,
    /// Ids of warnings to silence for this operator.
    #[serde(default)]
    pub ignore: Vec<Located<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Manager {
    Olmrender,
    Olm,
}

/// A word, or a list of namespaces.
#[derive(Clone, Debug, PartialEq)]
pub enum Namespaces {
    All,
    Own,
    Listed(Vec<Located<String>>),
}

fn namespaces_schema(words: &[&str]) -> Schema {
    let list = json_schema!({"type": "array", "items": {"type": "string"}, "minItems": 1});
    json_schema!({"anyOf": [{"type": "string", "enum": words}, list]})
}

fn watch_schema(_: &mut SchemaGenerator) -> Schema {
    namespaces_schema(&["all", "own"])
}

fn scope_schema(_: &mut SchemaGenerator) -> Schema {
    namespaces_schema(&["all"])
}

/// An untagged enum would buffer the list, and its items would lose their places.
impl<'de> Deserialize<'de> for Namespaces {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WordOrList)
    }
}

struct WordOrList;

impl<'de> Visitor<'de> for WordOrList {
    type Value = Namespaces;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a word or a list of namespaces")
    }

    fn visit_str<E>(self, word: &str) -> Result<Namespaces, E> {
        Ok(if word == "all" { Namespaces::All } else { Namespaces::Own })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Namespaces, A::Error> {
        Deserialize::deserialize(SeqAccessDeserializer::new(list)).map(Namespaces::Listed)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Access {
    /// Whether the built-in admin, edit and view roles gain the APIs. Default: true.
    pub aggregate: Option<bool>,
    /// APIs that the operator installs at run time, as `resource.group`.
    pub apis: Vec<Located<String>>,
    /// Subjects to bind to all of the operator's APIs.
    pub grants: Vec<Located<Grant>>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rbac {
    /// Permissions to take away, however the bundle orders or groups its rules.
    pub drop: Vec<Located<DroppedRule>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DroppedRule {
    /// `""` is the core group, and `*` is every group.
    #[schemars(length(min = 1))]
    pub api_groups: Vec<String>,
    #[schemars(length(min = 1))]
    pub resources: Vec<String>,
    #[schemars(length(min = 1))]
    pub verbs: Vec<String>,
    /// Default: each of the operator's accounts.
    pub service_account: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    #[schemars(extend("enum" = ["admin", "edit", "view"]))]
    pub role: String,
    #[schemars(length(min = 1))]
    pub subjects: Vec<Located<Subject>>,
    /// A list, or `all`.
    #[schemars(schema_with = "scope_schema")]
    pub namespaces: Namespaces,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Subject {
    #[schemars(extend("enum" = ["ServiceAccount", "User", "Group"]))]
    pub kind: String,
    pub name: String,
    /// Needed for a ServiceAccount.
    pub namespace: Option<String>,
    /// Allowed so that a binding's subjects can be pasted; it follows from `kind`.
    api_group: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Target {
    pub group: Option<String>,
    pub version: Option<String>,
    pub kind: Option<String>,
    /// A name, or a regular expression for the whole name.
    pub name: Option<String>,
    pub namespace: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    /// Default: the kind and name in the patch.
    pub target: Option<Target>,
    /// A strategic merge patch or a JSON 6902 list, as text or inline.
    #[schemars(schema_with = "patch_schema")]
    pub patch: Node,
}

fn patch_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": ["string", "object", "array"]})
}
