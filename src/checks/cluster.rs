//! A rendered cluster, indexed for the rules.

use foldhash::HashMap;

use crate::config::Config;
use crate::install::Install;
use crate::k8s::rbac::Access;
use crate::k8s::{Identity, Object};
use crate::render::{self, Rendered};

pub struct RenderedCluster<'a> {
    pub config: &'a Config,
    pub rendered: &'a Rendered,
    pub access: Access<'a>,
    objects: HashMap<Identity, &'a Object>,
}

impl<'a> RenderedCluster<'a> {
    pub fn new(config: &'a Config, rendered: &'a Rendered) -> Self {
        let objects = rendered.objects().map(|object| (object.identity(), object)).collect();
        Self { config, rendered, access: Access::new(rendered.objects()), objects }
    }

    pub fn get(&self, group: &str, kind: &str, namespace: &str, name: &str) -> Option<&'a Object> {
        self.objects.get(&Identity::new(group, kind, namespace, name)).copied()
    }

    pub fn namespace(&self, name: &str) -> Option<&'a Object> {
        self.get("", "Namespace", "", name)
    }

    /// The objects that this operator has made, whichever folder they are in.
    pub fn objects_of(&self, install: &Install) -> impl Iterator<Item = &'a Object> {
        self.rendered
            .made_by
            .get(install.name())
            .into_iter()
            .flatten()
            .filter_map(|identity| self.objects.get(identity).copied())
    }

    /// What is left of the objects that the bundle ships, so that `exclude` and `patches` are remedies.
    pub fn shipped_by(&self, install: &Install) -> impl Iterator<Item = &'a Object> {
        let made = self.rendered.made_by.get(install.name());
        let identities = install.bundle.objects.iter().map(|object| render::shipped_identity(install, object));
        let left = identities.filter(move |identity| made.is_some_and(|made| made.binary_search(identity).is_ok()));
        left.filter_map(|identity| self.objects.get(&identity).copied())
    }
}

/// The help for a shipped object that can simply be left out.
pub fn leave_out(object: &Object) -> String {
    format!("leave it out with `exclude: [{{kind: {}, name: \"{}\"}}]`", object.kind(), object.name())
}
