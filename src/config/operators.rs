//! Joins `spec.operators`, Subscriptions, ClusterExtensions and OperatorGroups into one list of operators.

use std::collections::{BTreeMap, BTreeSet};

use super::catalog::Catalogs;
use super::certificates::Certificates;
use super::document::Document;
use super::located::Located;
use super::names::{check_namespace, check_namespaces, operator_name_fault};
use super::olm::{self, Group, Input};
use super::operator::{Operator, Request, Settings, Source, Watch};
use super::spec::{Access, Manager, Namespaces, OperatorEntry, Platform};
use super::unclaimed::{Unclaimed, full_name};
use crate::diagnostic::{Diagnostics, Id, Place, Result, listed};
use crate::k8s::{Object, names};

type Entry = Located<OperatorEntry>;

#[derive(Default)]
pub struct Joined {
    pub operators: Vec<Operator>,
    pub groups: Vec<Group>,
    /// The packages that the cluster's OLM is to install, and the CatalogSources it needs for that.
    pub olm_packages: Vec<String>,
    pub olm_sources: BTreeSet<String>,
    /// The namespaces in which it does so.
    pub olm_namespaces: BTreeSet<String>,
    /// The packages of the entries with `enabled: false`.
    pub disabled: BTreeMap<String, Place>,
}

/// Takes the installs and groups out of `input`. Those that OLM keeps managing join `input.others`.
pub fn join(
    document: &Document,
    input: &mut Input,
    catalogs: &Catalogs,
    platform: Platform,
    found: &mut Diagnostics,
) -> Joined {
    let mut joined = Joined::default();
    let mut unclaimed = Unclaimed::new(std::mem::take(&mut input.installs));
    let mut folders = Folders::default();
    let (disabled, enabled): (Vec<&Entry>, Vec<&Entry>) =
        document.spec.operators.iter().partition(|entry| entry.enabled.as_deref() == Some(&false));
    for entry in enabled {
        let Some(claimed) = found.take(claim(entry, &mut unclaimed)) else { continue };
        if let Some(object) = claimed.as_ref().filter(|_| is_left_to_olm(entry)) {
            leave_to_olm(object, input, &mut joined);
            continue;
        }
        let entries = Entries { document, catalogs, platform };
        let read = |found: &mut Diagnostics| entries.operator(entry, claimed.as_ref(), found);
        let Some(operator) = found.about(&entry.name, |found| found.strictly(read)) else { continue };
        let folder = folders.claim(&operator, &entry.name.place, "choose another `name`");
        joined.operators.extend(found.take(folder).map(|()| operator));
    }
    let mut vacated = BTreeSet::new();
    for entry in disabled {
        let Some(left_out) = found.take(leave_out(entry, document, &mut unclaimed)) else { continue };
        // Only its bundle knows the package of a `bundle`, and an operator is seldom named otherwise.
        let package = left_out.as_ref().map(olm::package).or(entry.package.as_deref()).unwrap_or(entry.name.as_str());
        joined.disabled.insert(package.into(), entry.place.clone());
        vacated.extend(left_out.iter().map(|object| object.namespace().to_owned()));
        vacated.extend(entry.namespace.as_deref().cloned());
    }
    for object in unclaimed.iter() {
        let operator = found.strictly(|found| {
            let operator = found.about(object.name(), |found| olm::operator(object, catalogs, None, found))?;
            check_namespace(&operator.namespace, &operator.place, found);
            Some(Operator { lacks_entry: Some(full_name(object)), ..operator })
        });
        let Some(operator) = operator else { continue };
        let help = format!("add an `operators` entry with another name and `subscription: {}`", full_name(object));
        let folder = folders.claim(&operator, &operator.place, &help);
        joined.operators.extend(found.take(folder).map(|()| operator));
    }
    for operator in &mut joined.operators {
        vacated.remove(&operator.namespace);
        operator.settings.add_defaults(&document.spec.defaults);
    }
    input
        .groups
        .retain(|group| !vacated.contains(group.namespace()) || joined.olm_namespaces.contains(group.namespace()));
    joined.groups = olm::join_groups(input, &mut joined.operators, &joined.olm_namespaces, found);
    joined
}

fn is_left_to_olm(entry: &Entry) -> bool {
    entry.manage.as_deref() == Some(&Manager::Olm)
}

/// Checks that an entry has one source, and takes the Subscription that it names.
fn claim(entry: &Entry, unclaimed: &mut Unclaimed) -> Result<Option<Object>> {
    let given = [entry.bundle.is_some(), entry.package.is_some(), entry.subscription.is_some()];
    let sources = given.into_iter().filter(|is_given| *is_given).count();
    if sources != 1 {
        let message = format!("{} has {} source", entry.name, if sources == 0 { "no" } else { "more than one" });
        return Err(entry.invalid(message, "set exactly one of `bundle`, `package` and `subscription`"));
    }
    let Some(reference) = &entry.subscription else { return Ok(None) };
    if let Some(object) = unclaimed.take(reference) {
        return Ok(Some(object));
    }
    let help = format!("write NAMESPACE/NAME, in one entry only; the input has: {}", unclaimed.choices());
    Err(reference.invalid(format!("`{reference}` does not name one Subscription"), help))
}

/// Takes the Subscription that an entry with `enabled: false` stands for. With no source, its name says which.
fn leave_out(entry: &Entry, document: &Document, unclaimed: &mut Unclaimed) -> Result<Option<Object>> {
    if entry.bundle.is_some() || entry.package.is_some() {
        return Ok(None);
    }
    let reference = entry.subscription.as_ref().unwrap_or(&entry.name);
    if let Some(object) = unclaimed.take(reference) {
        return Ok(Some(object));
    }
    match unclaimed.named(reference).count() {
        // A base speaks for clusters that have no such Subscription, too.
        0 if document.inherits(&reference.place) => Ok(None),
        0 => Err(Id::NoMatch.at(
            reference.place.clone(),
            format!("there is no operator or Subscription `{reference}` to leave out"),
            format!("name an entry of a base, or one of these Subscriptions: {}", unclaimed.choices()),
        )),
        _ => Err(reference.invalid(
            format!("several Subscriptions are named `{reference}`"),
            format!("set `subscription` to one of: {}", listed(unclaimed.named(reference).map(full_name))),
        )),
    }
}

fn leave_to_olm(object: &Object, input: &mut Input, joined: &mut Joined) {
    joined.olm_namespaces.insert(object.namespace().into());
    joined.olm_packages.push(olm::package(object).into());
    joined.olm_sources.extend(object.spec()["source"].text().map(String::from));
    if object.kind() == "ClusterExtension" {
        input.others.extend(input.cluster_catalogs.iter().cloned());
    }
    input.others.push(object.clone());
}

/// The place of the operator that has each name.
#[derive(Default)]
struct Folders(BTreeMap<String, Place>);

impl Folders {
    fn claim(&mut self, operator: &Operator, named_at: &Place, help: &str) -> Result<()> {
        let name = &operator.name;
        let refuse = |fault: &str| Id::InvalidConfig.at(named_at.clone(), format!("`{name}` {fault}"), help);
        if let Some(fault) = operator_name_fault(name) {
            return Err(refuse(fault));
        }
        match self.0.insert(name.clone(), operator.place.clone()) {
            Some(first) => Err(refuse(&format!("also names the operator at {first}")).clashing_with(&first)),
            None => Ok(()),
        }
    }
}

struct Entries<'a> {
    document: &'a Document,
    catalogs: &'a Catalogs,
    platform: Platform,
}

impl Entries<'_> {
    fn operator(&self, entry: &Entry, claimed: Option<&Object>, found: &mut Diagnostics) -> Option<Operator> {
        let catalog = entry.catalog.as_deref().map(String::as_str);
        let base = match claimed {
            Some(object) => olm::operator(object, self.catalogs, catalog, found),
            None => Some(self.declared(entry, found)),
        };
        check_access(&entry.access, found);

        let mut operator = Operator { name: entry.name.value.clone(), place: entry.place.clone(), ..base? };
        operator.settings = settings(entry, operator.settings);
        operator.settings.certificates =
            entry.certificates.as_ref().map(|stated| Certificates::new(Some(stated), self.platform, found));
        check_entry_namespace(entry, &operator, found);
        if let Some(stated) = &entry.watch {
            operator.watch = Some(stated.with(watch(stated, &operator.namespace, found)));
        }
        if let Source::Package(request) = &mut operator.source {
            if let Some(channel) = &entry.channel {
                request.channels = vec![channel.0.clone()];
            }
            if let Some(version) = &entry.version {
                request.version = found.take(olm::range(&version.0, &version.place));
                request.manual = false;
                request.installed = None;
            }
        }
        Some(operator)
    }

    /// The operator of an entry that has `bundle` or `package`.
    fn declared(&self, entry: &Entry, found: &mut Diagnostics) -> Operator {
        if let Some(manage) = entry.manage.as_ref().filter(|_| is_left_to_olm(entry)) {
            found.push(manage.invalid("OLM needs a Subscription to manage", "use `subscription` as the source"));
        }
        let source = if let Some(bundle) = &entry.bundle {
            let of_packages = [
                entry.catalog.as_ref().map(|setting| setting.with("catalog")),
                entry.channel.as_ref().map(|setting| setting.with("channel")),
                entry.version.as_ref().map(|setting| setting.with("version")),
            ];
            for key in of_packages.into_iter().flatten() {
                found.push(key.invalid(format!("`{key}` cannot apply to a `bundle`"), "remove it, or use `package`"));
            }
            Source::Bundle(bundle.with(self.document.location(bundle)))
        } else {
            let place = entry.catalog.as_ref().map_or(&entry.place, |catalog| &catalog.place).clone();
            let catalogs = match &entry.catalog {
                Some(name) => self.catalogs.named(Some(name), None, place),
                None => self.catalogs.for_entries(place),
            };
            Source::Package(Request {
                package: entry.package.clone().unwrap_or_default(),
                catalogs: found.take(catalogs).unwrap_or_default(),
                place: entry.place.clone(),
                ..Request::default()
            })
        };
        let namespace = entry.namespace.as_deref().map_or("", String::as_str);
        Operator::new(&entry.name, namespace, source, entry.place.clone())
    }
}

/// The entry's settings, over those that its Subscription gave.
fn settings(entry: &Entry, mut of_subscription: Settings) -> Settings {
    of_subscription.configs.extend(entry.config.as_deref().cloned());
    Settings {
        create_namespace: entry.create_namespace,
        image_pull_secrets: entry.image_pull_secrets.clone(),
        required_scc: entry.required_scc.clone(),
        operator_condition: entry.operator_condition,
        access: entry.access.clone(),
        dropped: entry.rbac.drop.clone(),
        exclude: entry.exclude.clone(),
        patches: entry.patches.clone(),
        ..of_subscription
    }
}

fn watch(stated: &Namespaces, own: &str, found: &mut Diagnostics) -> Watch {
    match stated {
        Namespaces::All => Watch::All,
        Namespaces::Own => Watch::Own,
        Namespaces::Listed(list) => {
            check_namespaces(list, found);
            Watch::of(list.iter().map(|name| name.as_str()), own)
        }
    }
}

fn check_entry_namespace(entry: &Entry, operator: &Operator, found: &mut Diagnostics) {
    match &entry.namespace {
        None if operator.namespace.is_empty() => {
            let message = format!("{} has no `namespace`", operator.name);
            found.push(entry.invalid(message, "name the namespace that it runs in"));
        }
        None => check_namespace(&operator.namespace, &entry.place, found),
        Some(stated) if stated.value == operator.namespace => check_namespace(stated, &stated.place, found),
        Some(stated) => {
            let message = format!("the Subscription installs into {}", operator.namespace);
            found.push(stated.invalid(message, "remove `namespace` here"));
        }
    }
}

fn check_access(access: &Access, found: &mut Diagnostics) {
    for api in access.apis.iter().filter(|api| !names::is_subdomain(api) || !api.contains('.')) {
        let help = "write it as its CRD is named: `resource.group`, in lower case";
        found.push(api.invalid(format!("`{api}` is not an API"), help));
    }
    for grant in &access.grants {
        if let Namespaces::Listed(list) = &grant.namespaces {
            check_namespaces(list, found);
        }
        for subject in &grant.subjects {
            if (subject.kind == "ServiceAccount") != subject.namespace.is_some() {
                let message = "a ServiceAccount needs a `namespace`, and a User or Group has none";
                found.push(subject.invalid(message, format!("correct the subject {}", subject.name)));
            }
        }
    }
}
