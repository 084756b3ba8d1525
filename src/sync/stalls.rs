//! Input that the API server takes only while an operator of the same directory runs. Applied in one step, the two wait
//! for each other.

use foldhash::HashMap;

use crate::config::{Config, Tool};
use crate::diagnostic::{Diagnostics, Id};
use crate::k8s::admission::{self, NAMESPACE_NAME, Request};
use crate::k8s::{Identity, Object, schema};
use crate::layout::Folder;
use crate::render::Rendered;
use crate::yaml::Node;

const ANY_GROUP: &str = "*";

pub fn require_tool(config: &Config, rendered: &Rendered, found: &mut Diagnostics) {
    if !matches!(config.sync, Tool::Unstated) || rendered.in_folder(&Folder::Resources).is_empty() {
        return;
    }
    let input = Input::new(rendered);
    let of_object = |object| Some((Object::identity(object), input.that_needs(object)?));
    let needed: HashMap<Identity, (&Object, &str)> = rendered.objects().filter_map(of_object).collect();
    for (name, made) in &rendered.made_by {
        let Some((object, what)) = made.iter().find_map(|identity| needed.get(identity)) else { continue };
        let message = format!(
            "{} cannot be applied while {what} of {name} is down, so a sync of both in one step can stall for ever",
            object.identity()
        );
        let help = "state your tool under `spec`, so that the operator syncs first; \
                    with kubectl, apply `resources/` once the operator is ready";
        let lines = [
            "  sync: {argocd: {}}",
            "  # for Flux: sync: {flux: {source: {kind: GitRepository, name: flux-system}, path: PATH/TO/OUTPUT}}",
            "  # for kubectl: ignore: [sync-order]",
        ];
        found.about(name, |found| found.push(Id::SyncOrder.at(object.place.clone(), message, help).with_lines(lines)));
    }
}

struct Input<'a> {
    /// Each object is under its API group and under `*`, and both with and without its namespace.
    objects: HashMap<(&'a str, Option<&'a str>), Vec<&'a Object>>,
    namespaces: HashMap<&'a str, &'a Object>,
    /// By group and kind.
    plurals: HashMap<(&'a str, &'a str), &'a str>,
}

impl<'a> Input<'a> {
    fn new(rendered: &'a Rendered) -> Self {
        let mut objects: HashMap<_, Vec<_>> = HashMap::default();
        for object in rendered.in_folder(&Folder::Resources) {
            for group in [object.group(), ANY_GROUP] {
                for namespace in [Some(object.namespace()), None] {
                    objects.entry((group, namespace)).or_default().push(object);
                }
            }
        }
        let crds = rendered.objects().filter(|object| object.is_crd()).map(Object::spec);
        let custom =
            crds.map(|spec| ((spec["group"].str(), spec["names"]["kind"].str()), spec["names"]["plural"].str()));
        let builtin = schema::KINDS.iter().map(|kind| ((kind.group, kind.name), kind.resource));
        Self {
            objects,
            namespaces: rendered.in_folder(&Folder::Namespaces).iter().map(|object| (object.name(), object)).collect(),
            plurals: custom.chain(builtin).collect(),
        }
    }

    fn among(&self, group: &'a str, namespace: Option<&'a str>) -> impl Iterator<Item = &'a Object> {
        self.objects.get(&(group, namespace)).into_iter().flatten().copied()
    }

    /// An object for which `caller` makes the API server call an operator, and what is called.
    fn that_needs(&self, caller: &'a Object) -> Option<(&'a Object, &'static str)> {
        let spec = caller.spec();
        let mut of_group = self.among(spec["group"].str(), None);
        if caller.is_crd() && caller.has_conversion_webhook() {
            let is_converted = |object: &&Object| {
                object.kind() == spec["names"]["kind"].str() && Some(object.version()) != caller.storage_version()
            };
            return Some((of_group.find(is_converted)?, "the conversion webhook"));
        }
        if caller.is("apiregistration.k8s.io", "APIService") {
            return Some((of_group.find(|object| object.version() == spec["version"].str())?, "the APIService"));
        }
        let mut closed = admission::webhooks(caller).iter().filter(|webhook| admission::fails_closed(webhook));
        Some((closed.find_map(|webhook| self.seen_by(webhook))?, "the webhook"))
    }

    fn seen_by(&self, webhook: &'a Node) -> Option<&'a Object> {
        let namespaces = namespaces_of(webhook);
        let groups = webhook["rules"].items().iter().flat_map(|rule| rule["apiGroups"].strings());
        let mut candidates = groups.flat_map(|group| namespaces.iter().flat_map(move |name| self.among(group, *name)));
        candidates.find(|object| {
            let guess = || format!("{}s", object.kind().to_lowercase());
            let plural =
                self.plurals.get(&(object.group(), object.kind())).map_or_else(guess, |plural| (*plural).into());
            let namespace = self.namespaces.get(object.namespace()).copied();
            admission::sees(webhook, &Request::apply(object, &plural, namespace))
        })
    }
}

/// Where to look for what a webhook sees. `None` is everywhere, and no selector keeps it from what has no namespace.
fn namespaces_of(webhook: &Node) -> Vec<Option<&str>> {
    let mut terms = webhook["namespaceSelector"]["matchExpressions"].items().iter();
    match terms.find(|term| term["key"].str() == NAMESPACE_NAME && term["operator"].str() == "In") {
        Some(term) => term["values"].strings().chain([""]).map(Some).collect(),
        None => vec![None],
    }
}
