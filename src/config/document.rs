//! An OperatorSet, typed, beside the tree that knows the line of each setting.

use std::path::{Path, PathBuf};

use super::Location;
use super::spec::{OperatorSet, Spec};
use super::validate::{SCHEMA, Validator};
use crate::diagnostic::{Diagnostic, Diagnostics, Id, Place, nearest};
use crate::k8s::{Object, names};
use crate::yaml::Node;

/// Also true of a near miss, which must get an error and not pass through as some other object.
pub fn is_operator_set(object: &Object) -> bool {
    object.api_version().starts_with("olmrender") || (object.kind() == "OperatorSet" && !object.group().contains('.'))
}

#[derive(Debug)]
pub struct Document {
    pub(super) name: String,
    pub(super) spec: Spec,
    /// Lists here have the same items as in `spec`, in the same order.
    pub(super) node: Node,
    pub(super) place: Place,
    /// Whether the input has been through kustomize, which respells numbers.
    pub(super) respelled: bool,
    /// Where relative paths start.
    base: PathBuf,
    default_lock: PathBuf,
}

impl Document {
    /// The settings of an input that has no OperatorSet. Paths start beside `default_lock`.
    pub fn implied(place: Place, default_lock: PathBuf, respelled: bool) -> Self {
        let base = default_lock.parent().unwrap_or(Path::new("")).into();
        Self {
            name: "default".into(),
            spec: Spec::default(),
            node: Node::default(),
            place,
            respelled,
            base,
            default_lock,
        }
    }

    /// These settings, replaced by those of an OperatorSet.
    pub fn with(mut self, set: Object, found: &mut Diagnostics) -> Self {
        let Object { mut body, place, .. } = set;
        self.place = place;
        if !(Validator { file: &self.place, respelled: self.respelled, found }).check(&mut body, &SCHEMA, "OperatorSet")
        {
            return self;
        }
        match serde_yaml::to_value(&body).and_then(serde_yaml::from_value::<OperatorSet>) {
            Ok(set) => {
                self.name = set.metadata.name.unwrap_or(self.name);
                self.spec = set.spec;
                self.node = body;
            }
            Err(error) => found.push(self.invalid(&body, error.to_string(), "compare with `olmrender schema`")),
        }
        if !names::is_subdomain(&self.name) {
            let message = format!("`{}` is not a valid name", self.name);
            found.push(self.invalid(
                &self.node["metadata"]["name"],
                message,
                "use lower-case letters, digits, `-` and `.`",
            ));
        }
        self
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.base.join(relative).components().collect()
    }

    pub fn output(&self) -> PathBuf {
        self.path(self.spec.output.as_deref().unwrap_or("rendered"))
    }

    pub(super) fn lock(&self) -> PathBuf {
        self.spec.lock.as_ref().map_or_else(|| self.default_lock.clone(), |lock| self.path(lock))
    }

    pub(super) fn location(&self, text: &str) -> Location {
        Location::parse(text, |path| self.path(path))
    }

    pub fn resources(&self) -> impl Iterator<Item = (PathBuf, Place)> {
        self.node["spec"]["resources"].items().iter().map(|item| (self.path(item.str()), self.at(item)))
    }

    /// The files and folders that the set names for some other purpose than to hold OLM objects.
    pub fn other_paths(&self) -> Vec<PathBuf> {
        let bundles = self.spec.operators.iter().filter_map(|operator| operator.bundle.as_deref());
        let catalogs = self.spec.catalogs.iter().filter_map(|catalog| catalog.path.as_deref());
        let sources = bundles.chain(catalogs).filter_map(|text| self.location(text).path().map(PathBuf::from));
        sources.chain([self.output(), self.lock()]).collect()
    }

    pub(super) fn at(&self, node: &Node) -> Place {
        self.place.at(node.pos)
    }

    pub(super) fn invalid(&self, node: &Node, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
        Id::InvalidConfig.at(self.at(node), message, help)
    }

    /// The ids in an `ignore` list.
    pub(super) fn ignored(&self, list: &Node, found: &mut Diagnostics) -> Vec<Id> {
        let look_up = |item: &Node| {
            let id = Id::ignorable().find(|id| id.slug() == item.str()).ok_or_else(|| {
                let nearest = nearest(item.str(), Id::ignorable().map(Id::slug)).unwrap_or_default();
                self.invalid(
                    item,
                    format!("`{}` is not the id of a warning", item.str()),
                    format!("did you mean `{nearest}`?"),
                )
            });
            found.take(id)
        };
        list.items().iter().filter_map(look_up).collect()
    }
}
