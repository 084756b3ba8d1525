//! A Subscription or a ClusterExtension as an operator.

use super::ineffective;
use super::prune_guard::PruneGuard;
use crate::config::catalog::{Audience, Catalog, Catalogs};
use crate::config::located::Located;
use crate::config::names::check_namespace;
use crate::config::operator::{Operator, Policy, Request, Source, Watch};
use crate::config::validate;
use crate::diagnostic::{Diagnostics, Id, Place, Result, listed};
use crate::k8s::{Object, SYNC_WAVE};
use crate::version::{Grammar, Range};
use crate::yaml::Node;

pub fn namespace(object: &Object) -> &str {
    object.spec()["namespace"].text().unwrap_or(object.namespace())
}

pub fn package(object: &Object) -> &str {
    object.spec()["name"].text().unwrap_or(object.spec()["source"]["catalog"]["packageName"].str())
}

/// `catalog`, if given, stands in for the object's own choice of catalog.
pub fn operator(
    object: &Object,
    catalogs: &Catalogs,
    catalog: Option<&str>,
    found: &mut Diagnostics,
) -> Option<Operator> {
    let is_subscription = object.kind() == "Subscription";
    if package(object).is_empty() {
        let key = if is_subscription { "spec.name" } else { "spec.source.catalog.packageName" };
        found.add(
            Id::InvalidConfig,
            object.place.clone(),
            format!("{} names no package", object.identity()),
            format!("set `{key}`"),
        );
        return None;
    }
    let spec = object.spec();
    let is_overridden = catalog.is_some();
    let catalog = catalog.or(spec["source"].text());
    let catalog_namespace = spec["sourceNamespace"].text();
    let mut request = Request {
        package: package(object).into(),
        catalogs: found
            .take(catalogs.named(catalog, catalog_namespace, object.at(&spec["source"])))
            .unwrap_or_default(),
        place: object.place.clone(),
        ..Request::default()
    };
    let (watch, config) = if is_subscription {
        subscription(object, catalogs, &mut request, found);
        (None, &spec["config"])
    } else {
        extension(object, catalogs, is_overridden, &mut request, found);
        let inline = &spec["config"]["inline"];
        let watch = inline["watchNamespace"].text().map(|watched| {
            let place = object.at(&inline["watchNamespace"]);
            check_namespace(watched, &place, found);
            Located::new(Watch::of([watched], namespace(object)), place)
        });
        (watch, &inline["deploymentConfig"])
    };
    validate::pod_config(config, &object.place, found);
    let mut operator = Operator::new(object.name(), namespace(object), Source::Package(request), object.place.clone());
    operator.watch = watch;
    operator.is_subscription = is_subscription;
    operator.settings.sync_wave = object.annotations()[SYNC_WAVE].text().map(String::from);
    operator.settings.prune_guards = PruneGuard::all_of(object);
    ineffective::warn(object, found);
    operator.settings.configs.push(config.clone());
    Some(operator)
}

/// Takes the bundle that OLM has installed as the one to start at.
fn start_at_installed(object: &Object, installed: &Node, request: &mut Request, found: &mut Diagnostics) {
    let Some(bundle) = installed.text() else { return };
    let message = format!(
        "OLM has installed {bundle}: it will revert the rendered Deployment, and deleting {} deletes the operator",
        if object.kind() == "Subscription" { "its CSV" } else { "the ClusterExtension" }
    );
    found.add(
        Id::LiveOlmInstall,
        object.at(installed),
        message,
        "hand it over with `olmrender migrate` before you sync; see docs/cutover.md",
    );
    request.installed = Some(bundle.into());
}

fn subscription(object: &Object, catalogs: &Catalogs, request: &mut Request, found: &mut Diagnostics) {
    let spec = object.spec();
    start_at_installed(object, &object.body["status"]["installedCSV"], request, found);
    request.manual = spec["installPlanApproval"].str() == "Manual";
    request.channels = spec["channel"].text().map(String::from).into_iter().collect();
    request.start = spec["startingCSV"].text().map(String::from);
    if let Some(catalog) = catalogs.find(spec["source"].str())
        && let (Audience::Subscriptions(actual), Some(asked)) = (&catalog.audience, spec["sourceNamespace"].text())
        && actual != asked
    {
        let name = &catalog.name;
        // Another tenant's catalog could offer anything under the package's name.
        let (id, outcome) = if catalog.is_of_another_tenant(object.namespace()) {
            (Id::InvalidConfig, "belongs to another namespace")
        } else {
            (Id::IgnoredSetting, "is used in its place")
        };
        let message = format!("there is no CatalogSource {asked}/{name}, and {actual}/{name} {outcome}");
        found.add(id, object.at(&spec["sourceNamespace"]), message, "correct `sourceNamespace`");
    }
}

/// `is_overridden` if an entry has named the catalog, which then counts whatever its kind.
fn extension(
    object: &Object,
    catalogs: &Catalogs,
    is_overridden: bool,
    request: &mut Request,
    found: &mut Diagnostics,
) {
    let filter = &object.spec()["source"]["catalog"];
    start_at_installed(object, &object.body["status"]["install"]["bundle"]["name"], request, found);
    request.channels = filter["channels"].strings().map(String::from).collect();
    request.version = filter["version"].text().and_then(|text| found.take(range(text, &object.at(&filter["version"]))));
    request.policy = match filter["upgradeConstraintPolicy"].str() {
        "SelfCertified" => Policy::SelfCertified,
        _ => Policy::Highest,
    };
    let considered = catalogs.among(request.catalogs.iter().map(String::as_str));
    let selected = considered.iter().filter(|catalog| catalog.is_selected(&filter["selector"]));
    let (seen, unseen): (Vec<&Catalog>, Vec<&Catalog>) =
        selected.partition(|catalog| is_overridden || catalog.serves_extensions());
    if seen.is_empty() && unseen.is_empty() && !considered.is_empty() {
        let help = format!("select one of: {}", listed(&request.catalogs));
        found.add(Id::InvalidConfig, object.at(&filter["selector"]), "this selector matches no catalog", help);
    }
    request.catalogs = seen.iter().map(|catalog| catalog.name.clone()).collect();
    request.unseen_catalogs = unseen.iter().map(|catalog| catalog.name.clone()).collect();
}

pub fn range(text: &str, place: &Place) -> Result<Range> {
    Range::parse(text, Grammar::User).ok_or_else(|| {
        let help = "write it as `1.2.3`, `~1.2` or `\">=1.2.0 <2.0.0\"`";
        Id::InvalidConfig.at(place.clone(), format!("`{text}` is not a version range"), help)
    })
}
