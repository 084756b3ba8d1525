//! Joins `spec.operators`, Subscriptions, ClusterExtensions and OperatorGroups into one list of operators.

use std::collections::{BTreeMap, BTreeSet};

use super::olm::{self, Group, Input};
use super::spec::{self, Manager, Scope};
use super::{Catalog, Document, Operator, Request, Source, Watch, catalogs, folder};
use crate::diagnostic::{Diagnostics, Id, Place, Result, listed};
use crate::k8s::conform::{Mode, conform};
use crate::k8s::schema::Shape;
use crate::k8s::{Object, names};
use crate::yaml::Node;

#[derive(Default)]
pub struct Lowered {
    pub operators: Vec<Operator>,
    pub groups: Vec<Group>,
    /// The packages that the cluster's OLM is to install, and the CatalogSources it needs for that.
    pub olm_packages: Vec<String>,
    pub olm_sources: Vec<String>,
}

/// Takes the installs and groups out of `input`. Those that OLM keeps managing join `input.others`.
pub fn lower(document: &Document, input: &mut Input, catalogs: &[Catalog], found: &mut Diagnostics) -> Lowered {
    let mut lowered = Lowered::default();
    let mut unclaimed = std::mem::take(&mut input.installs);
    let mut olm_namespaces = BTreeSet::new();
    let mut entries = Entries { document, input, catalogs };
    for (settings, node) in document.spec.operators.iter().zip(document.node["spec"]["operators"].items()) {
        let Some(claimed) = found.take(entries.claim(settings, node, &mut unclaimed)) else { continue };
        if let (Some(object), Some(Manager::Olm)) = (&claimed, settings.manage) {
            olm_namespaces.insert(object.namespace().to_owned());
            entries.leave_to_olm(object, node, &mut lowered, found);
        } else {
            lowered.operators.extend(found.strictly(|found| entries.operator(settings, node, claimed.as_ref(), found)));
        }
    }
    for object in &unclaimed {
        lowered.operators.extend(found.strictly(|found| {
            let operator = olm::operator(object, input, catalogs, None, found)?;
            check_namespace(&operator.namespace, &operator.place, found);
            Some(operator)
        }));
    }
    check_names(&mut lowered.operators, found);
    lowered.groups = olm::join_groups(input, &mut lowered.operators, &olm_namespaces, found);
    lowered
}

struct Entries<'a> {
    document: &'a Document,
    input: &'a mut Input,
    catalogs: &'a [Catalog],
}

impl Entries<'_> {
    /// Checks that an entry has one source, and takes the Subscription that it names.
    fn claim(&self, settings: &spec::Operator, node: &Node, unclaimed: &mut Vec<Object>) -> Result<Option<Object>> {
        let sources = [&settings.bundle, &settings.package, &settings.subscription].into_iter().flatten().count();
        if sources != 1 {
            let message = format!("{} has {} source", settings.name, if sources == 0 { "no" } else { "more than one" });
            return Err(self.document.invalid(
                node,
                message,
                "set exactly one of `bundle`, `package` and `subscription`",
            ));
        }
        let Some(reference) = &settings.subscription else { return Ok(None) };
        let full_name = |object: &Object| format!("{}/{}", olm::namespace(object), object.name());
        let is_named = |object: &Object| *reference == full_name(object) || reference == object.name();
        if let [index] = (0..unclaimed.len()).filter(|index| is_named(&unclaimed[*index])).collect::<Vec<_>>()[..] {
            return Ok(Some(unclaimed.remove(index)));
        }
        let help = format!(
            "write NAMESPACE/NAME, in one entry only; the input has: {}",
            listed(unclaimed.iter().map(full_name))
        );
        Err(self.document.invalid(&node["subscription"], format!("`{reference}` does not name one Subscription"), help))
    }

    fn leave_to_olm(&mut self, object: &Object, node: &Node, lowered: &mut Lowered, found: &mut Diagnostics) {
        for (key, value) in
            node.entries().filter(|(key, _)| !["name", "subscription", "manage", "ignore"].contains(key))
        {
            let message = format!("`{key}` cannot apply to an operator that OLM installs");
            found.push(self.document.invalid(value, message, "remove it, or remove `manage: olm`"));
        }
        lowered.olm_packages.push(olm::package(object).into());
        lowered.olm_sources.extend(object.spec()["source"].text().map(String::from));
        if object.kind() == "ClusterExtension" {
            self.input.others.extend(self.input.cluster_catalogs.iter().cloned());
        }
        self.input.others.push(object.clone());
    }

    fn operator(
        &self,
        settings: &spec::Operator,
        node: &Node,
        claimed: Option<&Object>,
        found: &mut Diagnostics,
    ) -> Option<Operator> {
        let document = self.document;
        let ignore = document.ignored(&node["ignore"], found);
        let mut own = Diagnostics::default();
        let base = match claimed {
            Some(object) => olm::operator(object, self.input, self.catalogs, settings.catalog.as_deref(), &mut own),
            None => Some(self.declared(settings, node, &mut own)),
        };
        let mut config = node["config"].clone();
        conform(&mut config, &Shape::named("olm.SubscriptionConfig"), Mode::Strict, &document.place, &mut own);
        olm::check_config(&config, &document.place, &mut own);
        self.check_access(settings, &node["access"], &mut own);
        own.ignore(&ignore);
        found.append(own);

        let mut operator = Operator {
            name: settings.name.clone(),
            settings: settings.clone(),
            entry: node.clone(),
            place: document.at(node),
            ignore,
            ..base?
        };
        operator.configs.push(config);
        if operator.namespace.is_empty() {
            found.push(document.invalid(
                node,
                format!("{} has no `namespace`", operator.name),
                "name the namespace that it runs in",
            ));
        } else if settings.namespace.as_ref().is_some_and(|namespace| *namespace != operator.namespace) {
            let message = format!("the Subscription installs into {}", operator.namespace);
            found.push(document.invalid(&node["namespace"], message, "remove `namespace` here"));
        } else {
            check_namespace(&operator.namespace, &operator.at(&node["namespace"]), found);
        }
        if let Some(watch) = &settings.watch {
            self.check_namespaces(&node["watch"], found);
            let watch = match watch {
                spec::Watch::Word(word) if word == "all" => Watch::All,
                spec::Watch::Word(_) => Watch::Own,
                spec::Watch::Namespaces(list) => Watch::of(list.iter().map(String::as_str), &operator.namespace),
            };
            operator.watch = Some((watch, document.at(&node["watch"])));
        }
        if let Source::Package(request) = &mut operator.source {
            request.channels =
                settings.channel.clone().map_or(std::mem::take(&mut request.channels), |channel| vec![channel.0]);
            if settings.version.is_some() {
                request.version = olm::range(&node["version"], &document.place, found);
                (request.manual, request.installed) = (false, None);
            }
        }
        Some(operator)
    }

    /// The operator of an entry that has `bundle` or `package`.
    fn declared(&self, settings: &spec::Operator, node: &Node, found: &mut Diagnostics) -> Operator {
        let document = self.document;
        if settings.manage == Some(Manager::Olm) {
            found.push(document.invalid(
                &node["manage"],
                "OLM needs a Subscription to manage",
                "use `subscription` as the source",
            ));
        }
        let source = if let Some(bundle) = &settings.bundle {
            for key in ["catalog", "channel", "version"].into_iter().filter(|key| !node[key].is_null()) {
                found.push(document.invalid(
                    &node[key],
                    format!("`{key}` cannot apply to a `bundle`"),
                    "remove it, or use `package`",
                ));
            }
            Source::Bundle(document.location(bundle))
        } else {
            let place = document.at(node.get("catalog").unwrap_or(node));
            let catalogs = catalogs::named(self.catalogs, settings.catalog.as_deref(), None, place);
            let package = settings.package.clone().unwrap_or_default();
            Source::Package(Request {
                package,
                catalogs: found.take(catalogs).unwrap_or_default(),
                place: document.at(node),
                ..Request::default()
            })
        };
        Operator::new(&settings.name, settings.namespace.as_deref().unwrap_or_default(), source, document.at(node))
    }

    fn check_access(&self, settings: &spec::Operator, node: &Node, found: &mut Diagnostics) {
        for api in node["apis"].items().iter().filter(|api| !names::is_subdomain(api.str()) || !api.str().contains('.'))
        {
            let help = "write it as its CRD is named: `resource.group`, in lower case";
            found.push(self.document.invalid(api, format!("`{}` is not an API", api.str()), help));
        }
        for (grant, node) in settings.access.grants.iter().zip(node["grants"].items()) {
            if let Scope::Namespaces(_) = grant.namespaces {
                self.check_namespaces(&node["namespaces"], found);
            }
            for (subject, node) in grant.subjects.iter().zip(node["subjects"].items()) {
                if (subject.kind == "ServiceAccount") != subject.namespace.is_some() {
                    let message = "a ServiceAccount needs a `namespace`, and a User or Group has none";
                    found.push(self.document.invalid(node, message, format!("correct the subject {}", subject.name)));
                }
            }
        }
    }

    fn check_namespaces(&self, list: &Node, found: &mut Diagnostics) {
        for item in list.items() {
            if matches!(item.str(), "all" | "own") {
                found.push(self.document.invalid(
                    item,
                    format!("in a list, `{}` would be a namespace's name", item.str()),
                    "write it alone, with no brackets",
                ));
            }
            check_namespace(item.str(), &self.document.at(item), found);
        }
    }
}

pub(super) fn check_namespace(name: &str, place: &Place, found: &mut Diagnostics) {
    if !names::is_label(name) {
        let help = "use at most 63 lower-case letters, digits and `-`";
        found.add(Id::InvalidConfig, place.clone(), format!("`{name}` is not a valid namespace"), help);
    }
}

/// Each name becomes a folder, on any system. Keeps the operators whose names can.
fn check_names(operators: &mut Vec<Operator>, found: &mut Diagnostics) {
    let mut seen = BTreeMap::new();
    operators.retain(|operator| {
        let name = &operator.name;
        let stem = name.split('.').next().unwrap_or_default();
        let numbered_device =
            stem.len() == 4 && ["com", "lpt"].contains(&stem.trim_end_matches(|c: char| c.is_ascii_digit()));
        let fault = if !names::is_subdomain(name) {
            "is not a valid name: use lower-case letters, digits, `-` and `.`".into()
        } else if folder::is_reserved(name)
            || numbered_device
            || ["con", "prn", "aux", "nul", "kustomization"].contains(&stem)
        {
            "is reserved, and cannot name an operator's folder".into()
        } else if let Some(first) = seen.insert(name.clone(), operator.place.clone()) {
            format!("also names the operator at {first}")
        } else {
            return true;
        };
        let help = if operator.entry.is_null() {
            format!("add an `operators` entry with another name and `subscription: {}/{name}`", operator.namespace)
        } else {
            "choose another `name`".into()
        };
        found.add(Id::InvalidConfig, operator.at(&operator.entry["name"]), format!("`{name}` {fault}"), help);
        false
    });
}
