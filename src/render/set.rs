//! Puts a whole cluster together: operators, catalogs and pass-through objects, each object in exactly one folder.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::gitops::{self, Author};
use super::{Draft, Reuse, catalog_server, groups, namespaces, prune_guards};
use crate::baseline::{Baseline, Inventory};
use crate::bundle::Gvk;
use crate::config::{Config, PruneGuard};
use crate::diagnostic::{Diagnostics, Id};
use crate::install::Install;
use crate::k8s::{Identity, Object, schema, stored};
use crate::layout::Folder;
use crate::parallel;

/// Objects by folder, each list in apply order.
#[derive(Clone, Debug, Default)]
pub struct Rendered {
    pub inventory: Inventory,
    pub folders: BTreeMap<Folder, Vec<Object>>,
    /// What each operator has made, shared objects included, in order. A directory that is read back has none.
    pub made_by: BTreeMap<String, Vec<Identity>>,
    /// The same for the OperatorGroup of each namespace.
    pub group_roles: BTreeMap<String, Vec<Identity>>,
    /// The objects of the input whose namespace is `defaultNamespace` because they state none.
    pub placed_by_default: HashSet<Identity>,
}

impl Rendered {
    pub fn objects(&self) -> impl Iterator<Item = &Object> + Clone {
        self.folders.values().flatten()
    }

    /// Each object, with its folder.
    pub fn placed(&self) -> impl Iterator<Item = (&Folder, &Object)> {
        self.folders.iter().flat_map(|(folder, objects)| objects.iter().map(move |object| (folder, object)))
    }

    pub fn in_folder(&self, folder: &Folder) -> &[Object] {
        self.folders.get(folder).map_or(&[], Vec::as_slice)
    }

    /// This directory as it would be with each renamed operator under its new name.
    pub fn renamed(&self, baseline: &Baseline) -> Self {
        let mut renamed = self.clone();
        for (from, to) in baseline.renames() {
            let objects = renamed.folders.remove(&Folder::operator(from)).unwrap_or_default();
            renamed.folders.insert(Folder::operator(to), objects);
            let installed = renamed.inventory.folders.remove(from).flatten();
            renamed.inventory.folders.insert(to.into(), installed);
        }
        renamed
    }

    /// What an object's file is named after.
    pub fn identity_as_written(&self, object: &Object) -> Identity {
        let identity = object.identity();
        if self.placed_by_default.contains(&identity) { without_namespace(identity) } else { identity }
    }

    /// Gives each of the user's objects that lacks its namespace the one that it has in `new`. The tool supplied one
    /// until now, so the object stays.
    pub fn follow_namespaces(&mut self, new: &Self) {
        let Some(input) = self.folders.get_mut(&Folder::Resources) else { return };
        let known: HashSet<Identity> = input.iter().map(Object::identity).collect();
        let newcomers = new.in_folder(&Folder::Resources).iter().filter(|object| !known.contains(&object.identity()));
        let mut namespaces: HashMap<Identity, &str> = HashMap::default();
        for object in newcomers {
            namespaces.insert(without_namespace(object.identity()), object.namespace());
        }
        namespaces
            .extend(new.placed_by_default.iter().map(|placed| (without_namespace(placed.clone()), &*placed.namespace)));
        // What still has no namespace is still itself.
        for object in new.in_folder(&Folder::Resources) {
            namespaces.remove(&object.identity());
        }
        for object in input {
            if let Some(namespace) = namespaces.get(&object.identity()) {
                object.body.make("metadata").set("namespace", *namespace);
            }
        }
    }

    /// All objects in apply order, for a single stream.
    pub fn in_order(&self) -> Vec<&Object> {
        let mut objects: Vec<&Object> = self.objects().collect();
        objects.sort_by_cached_key(|object| object.identity());
        objects
    }

    /// The kinds that are used here but defined elsewhere, as `Kind.group`. One that is missing blocks a sync.
    /// `native` are those that the operators say they need.
    pub fn foreign_kinds<'a>(&'a self, native: impl Iterator<Item = &'a Gvk>) -> BTreeSet<String> {
        let crds = self.objects().filter(|object| object.is_crd()).map(Object::spec);
        let defined: HashSet<_> = crds.map(|spec| (spec["group"].str(), spec["names"]["kind"].str())).collect();
        let native = native.map(|api| (api.group.as_str(), api.kind.as_str()));
        let used: HashSet<_> = self.objects().map(|object| (object.group(), object.kind())).chain(native).collect();
        let foreign = used.difference(&defined).filter(|(group, _)| !schema::is_builtin_group(group));
        foreign.map(|(group, kind)| format!("{kind}.{group}")).collect()
    }
}

fn without_namespace(identity: Identity) -> Identity {
    Identity { namespace: "".into(), ..identity }
}

/// `digests` has the locked digest of each catalog image that has one.
pub fn render(
    config: &Config,
    installs: &[Install],
    digests: &BTreeMap<&str, &str>,
    reuse: &Reuse,
    found: &mut Diagnostics,
) -> Rendered {
    let mut set = Set { config, objects: BTreeMap::new() };
    let mut rendered = Rendered::default();
    let mut resources = config.resources.clone();
    for object in &mut resources {
        gitops::clean(object, Author::User);
        prune_guards::guard_input(object, found);
        stored::normalize(object);
    }
    set.add(&Folder::Resources, resources, found);
    let of_installs = parallel::reporting(installs, found, |install, found| super::operator(install, reuse, found));
    for (install, objects) in installs.iter().zip(of_installs) {
        rendered.made_by.insert(install.name().into(), objects.iter().map(Object::identity).collect());
        set.add(&Folder::operator(install.name()), objects, found);
    }
    // Copies of a shared object must be alike when they meet, so this comes after.
    for install in installs {
        set.protect(&rendered.made_by[install.name()], &install.operator.settings.prune_guards);
    }
    for (server, objects) in config.servers.iter().zip(catalog_server::all(config, digests, found)) {
        let folder = Folder::CatalogServer(server.source.name().into());
        let made: Vec<Identity> = objects.iter().map(Object::identity).collect();
        set.add(&folder, objects, found);
        set.protect(&made, &PruneGuard::all_of(&server.source));
    }
    for group in config.groups.iter().filter(|group| !group.kept_for_olm) {
        let mut draft = Draft::new(found);
        groups::roles(group, installs, &mut draft);
        rendered.group_roles.insert(group.namespace.clone(), draft.objects.keys().cloned().collect());
        set.add(&Folder::Shared, draft.finish(), found);
        set.protect(&rendered.group_roles[&group.namespace], &group.prune_guards);
    }

    // An operator keeps its folder even when all of its objects are shared: losing the folder means uninstalling.
    rendered.folders.extend(installs.iter().map(|install| (Folder::operator(install.name()), Vec::new())));
    for placed in set.objects.into_values() {
        rendered.folders.entry(placed.folder).or_default().push(placed.object);
    }
    rendered.inventory.folders =
        installs.iter().map(|install| (install.name().into(), Some(install.record.clone()))).collect();
    rendered
}

struct Set<'a> {
    config: &'a Config,
    objects: BTreeMap<Identity, Placed>,
}

struct Placed {
    object: Object,
    /// The folder of whoever made it first.
    producer: Folder,
    folder: Folder,
}

impl Set<'_> {
    fn protect(&mut self, identities: &[Identity], guards: &BTreeSet<PruneGuard>) {
        for identity in identities.iter().filter(|_| !guards.is_empty()) {
            if let Some(placed) = self.objects.get_mut(identity) {
                prune_guards::inherit(&mut placed.object, guards);
            }
        }
    }

    fn add(&mut self, producer: &Folder, objects: Vec<Object>, found: &mut Diagnostics) {
        for object in objects {
            let folder = if object.is_namespace() { Folder::Namespaces } else { producer.clone() };
            let placed = Placed { producer: producer.clone(), folder, object };
            match self.objects.entry(placed.object.identity()) {
                Entry::Vacant(vacant) => _ = vacant.insert(placed),
                Entry::Occupied(first) => first.into_mut().meet(placed, self.config, found),
            }
        }
    }
}

impl Placed {
    /// Settles a second copy of this object.
    fn meet(&mut self, second: Self, config: &Config, found: &mut Diagnostics) {
        if self.object.is_namespace() {
            if let Some(body) = namespaces::join(config, &self.object, &second.object) {
                self.object.body = body;
                return;
            }
        } else if self.object.body == second.object.body {
            self.folder = Folder::Shared;
            return;
        }
        let identity = self.object.identity();
        let message =
            format!("{} and {} both produce {identity}, and the copies differ", self.producer, second.producer);
        let help = format!(
            "drop one with `exclude: [{{kind: {}, name: \"{}\"}}]`; the other is from {}",
            identity.kind, identity.name, self.object.place
        );
        found.push(Id::ObjectClash.at(second.object.place, message, help).clashing_with(&self.object.place));
    }
}
