//! Choosing as OLM chooses: which catalogs count, and which bundle in them.

use crate::support::*;

fn source(name: &str, priority: i32) -> Value {
    olm("CatalogSource", name, json!({"sourceType": "grpc", "image": "images.example/c:1", "priority": priority}))
}

/// Each catalog is a folder that stands in for the object of its name.
fn with_catalogs(catalogs: &[(&str, Catalog)], input: &[Value]) -> Project {
    let project = Project::new();
    for (name, catalog) in catalogs {
        project.write_all(name, catalog.files(None));
    }
    let entries: Value = catalogs.iter().map(|(name, _)| json!({"name": name, "path": name})).collect();
    project.config(json!({"catalogs": entries}), input);
    project
}

fn subscription(more: Value) -> Value {
    olm("Subscription", "operators/app", merged(json!({"name": "app", "source": "c"}), more))
}

fn extension(more: Value) -> Value {
    let catalog = merged(json!({"packageName": "app"}), more);
    olm("ClusterExtension", "app", json!({"namespace": "ops", "source": {"sourceType": "Catalog", "catalog": catalog}}))
}

#[test]
fn a_dependency_never_comes_from_another_tenants_catalog() {
    let db = |version| Catalog::of([Bundle::new("db", version)]);
    let catalogs = [
        ("c", Catalog::of([Bundle::app().needs_package("db", ">=1.0.0")])),
        ("shared", db("1.0.0")),
        ("tenant", db("6.6.6")),
    ];
    let input = |tenant| [subscription(json!({})), source("olm/c", 0), source("olm/shared", -100), source(tenant, 0)];
    let project = with_catalogs(&catalogs, &input("team-b/tenant"));
    project.render();
    assert_eq!(project.locked()["operators/db"], "1.0.0");

    let own = with_catalogs(&catalogs, &input("operators/tenant"));
    own.run("render --deny-warnings").ok();
    own.write("olmrender.yaml", project.read("olmrender.yaml"));
    own.write_all("tenant", Catalog::of(["6.6.6", "7.0.0"].map(|version| Bundle::new("db", version))).files(None));
    own.run("update").warns("outdated-choice").says("the catalog tenant");
    assert_eq!(own.locked()["operators/db"], "6.6.6");

    let annotations =
        json!({"metadata": {"annotations": {"olm.operatorframework.io/exclude-global-namespace-resolution": "true"}}});
    let closed = merged(olm("OperatorGroup", "operators/og", json!({})), annotations);
    with_catalogs(&catalogs, &[&input("team-b/tenant")[..], &[closed]].concat()).run("render").fails("unsolvable");
}

#[test]
fn a_default_channel_beats_a_packages_name() {
    let catalog = Catalog::of([
        Bundle::app().needs_api("Store"),
        Bundle::new("aaa", "1.0.0"),
        Bundle::new("zzz", "1.0.0").owns("Store"),
    ]);
    let catalog = catalog.add("alpha", Bundle::new("aaa", "2.0.0").owns("Store"), json!({}));
    let project = with_catalogs(&[("c", catalog)], &[subscription(json!({}))]);
    assert!(project.render().has("Deployment operators/zzz"));
}

#[test]
fn a_bundle_with_the_deprecated_property_is_not_installed_but_may_stay() {
    let catalog = |second| Catalog::of([Bundle::app(), second]);
    let deprecated = catalog(Bundle::new("app", "2.0.0").property("olm.deprecated", json!({})));
    let project = with_catalogs(&[("c", deprecated.clone())], &[subscription(json!({}))]);
    project.shell("olmrender render --deny-warnings; olmrender update").ok();
    assert_eq!(project.locked()["operators/app"], "1.0.0");
    let asked = subscription(json!({"installPlanApproval": "Manual", "startingCSV": "app.v2.0.0"}));
    with_catalogs(&[("c", deprecated.clone())], &[asked]).run("render").fails("not-in-catalog").says("olm.deprecated");

    let project = with_catalogs(&[("c", catalog(Bundle::new("app", "2.0.0")))], &[subscription(json!({}))]);
    project.render();
    project.write_all("c", deprecated.files(None)).run("update").warns("deprecated-bundle");
    assert_eq!(project.locked()["operators/app"], "2.0.0");
}

#[test]
fn a_starting_csv_finds_its_channel() {
    let old = |version| Bundle::new("app", version);
    let catalog = Catalog::of([old("2.0.0")]).add("old", old("1.0.0"), json!({})).add("old", old("1.1.0"), json!({}));
    let project = with_catalogs(
        &[("c", catalog)],
        &[subscription(json!({"installPlanApproval": "Manual", "startingCSV": "app.v1.0.0"}))],
    );
    project.render();
    assert_eq!(project.locked()["operators/app"], "1.0.0");
    project.run("update").ok();
    assert_eq!(project.locked()["operators/app"], "1.1.0");
}

#[test]
fn the_highest_release_of_a_version_wins_and_stays() {
    let release = |number: &str| {
        let bundle = Bundle::app().with("/metadata", json!({"name": format!("app-v1.0.0-{number}")}));
        bundle.property("olm.package", json!({"packageName": "app", "version": "1.0.0", "release": number}))
    };
    let project = with_catalogs(&[("c", Catalog::of(["1", "2", "10"].map(release)))], &[extension(json!({}))]);
    for command in ["render", "update", "update --force"] {
        project.run(command).ok();
        assert!(project.read("olmrender.lock").contains("bundle: app-v1.0.0-10\n"), "{command}");
    }
}

#[test]
fn a_csv_that_is_embedded_alone_gives_way_to_the_image() {
    let registry = Registry::start();
    registry.push("app:1.0.0", &Image::of(&Bundle::app().ships(object("v1", "ConfigMap", "settings", json!({})))));
    let embedded = Catalog::of([Bundle::app()]).files(None)["catalog.json"].clone();
    let with_image = embedded.replace(r#""image": """#, &format!(r#""image": "{}/app:1.0.0""#, registry.host));
    let start = || with_catalogs(&[("c", Catalog::default())], &[subscription(json!({}))]);
    assert!(start().write("c/catalog.json", &with_image).render().has("ConfigMap operators/settings"));
    start().write("c/catalog.json", &with_image).run("render --offline").warns("outdated-choice").says("may ship more");
    let locked = start();
    locked.write("c/catalog.json", embedded).render();
    locked.write("c/catalog.json", with_image).run("render --locked").warns("outdated-choice").says("0 files written");
}

#[test]
fn an_extension_sees_no_catalog_source() {
    let of = |version| Catalog::of([Bundle::new("app", version)]);
    let cluster_catalog = olm("ClusterCatalog", "cc", json!({"source": {"image": {"ref": "images.example/c:1"}}}));
    let project = with_catalogs(
        &[("cs", of("2.0.0")), ("cc", of("1.0.0"))],
        &[extension(json!({})), source("olm/cs", 9), cluster_catalog],
    );
    project.render();
    assert_eq!(project.locked()["ops/app"], "1.0.0");

    let only_a_source = with_catalogs(&[("cs", of("2.0.0"))], &[extension(json!({})), source("olm/cs", 0)]);
    only_a_source.run("render").fails("invalid-config").says("sees no CatalogSource");
    let locked = with_catalogs(&[("cs", of("2.0.0"))], &[extension(json!({}))]);
    locked.render();
    locked
        .write("olmrender.yaml", only_a_source.read("olmrender.yaml"))
        .run("render --locked")
        .warns("outdated-choice");
}

#[test]
fn an_extension_knows_openshifts_names_and_starts_where_it_is_installed() {
    for name in ["openshift-community-operators", "community-operators"] {
        let selecting =
            extension(json!({"selector": {"matchLabels": {"olm.operatorframework.io/metadata.name": name}}}));
        let run = Project::new().config(json!({"openshiftVersion": "4.21"}), &[selecting]).run("render --offline");
        run.fails("offline").says("community-operator-index:v4.21");
    }
    let live = merged(
        extension(json!({})),
        json!({"status": {"install": {"bundle": {"name": "app.v1.0.0", "version": "1.0.0"}}}}),
    );
    let project = with_catalogs(&[("c", Catalog::of([Bundle::app(), Bundle::new("app", "2.0.0")]))], &[live]);
    project.run("render").warns("live-olm-install");
    assert_eq!(project.locked()["ops/app"], "1.0.0");
}

#[test]
fn an_entry_with_no_catalog_takes_another_tenants_last() {
    let db = |version| Catalog::of([Bundle::new("db", version)]);
    let project = with_catalogs(&[("c", db("1.0.0")), ("tenant", db("6.6.6"))], &[]);
    let catalogs = json!([{"name": "c", "path": "c"}, {"name": "tenant", "path": "tenant"}]);
    let spec = json!({"catalogs": catalogs, "operators": [{"name": "db", "package": "db", "namespace": "ops"}]});
    project.config(spec, &[source("olm/c", 0), source("team-b/tenant", 10)]).render();
    assert_eq!(project.locked()["ops/db"], "1.0.0");
}

#[test]
fn a_stand_in_does_not_switch_a_cluster_catalog_back_on() {
    let off = json!({"availabilityMode": "Unavailable", "source": {"image": {"ref": "images.example/c:1"}}});
    let input = [extension(json!({})), olm("ClusterCatalog", "c", off)];
    with_catalogs(&[("c", Catalog::of([Bundle::app()]))], &input)
        .run("render")
        .fails("invalid-config")
        .says("unavailable");
}

#[test]
fn a_problem_that_is_too_hard_ends_at_the_limit_of_steps() {
    // Sixteen packages want one each of fifteen APIs, and only trying every way shows that they cannot.
    let name = |package: usize| format!("p{package}");
    let bundle = |number: usize| {
        let api = json!({"group": "example.test", "version": "v1", "kind": format!("Kind{}", number % 15)});
        Bundle::new(&name(number / 15), &format!("1.{}.0", number % 15)).property("olm.gvk", api)
    };
    Project::asking_for((0..16).map(name), &Catalog::of((0..16 * 15).map(bundle)))
        .run("render")
        .fails("limit-exceeded")
        .says("steps");
}

#[test]
fn linked_packages_go_as_far_as_the_slowest_in_either_order() {
    let bundle = |package: &str, minor: usize, next: Option<&str>| {
        let own = Bundle::new(package, &format!("1.{minor}.0"));
        next.into_iter().fold(own, |own, next| own.needs_package(next, &format!("=1.{minor}.0")))
    };
    let chain = [("a", 5, Some("b")), ("b", 2, Some("c")), ("c", 5, None)];
    let catalog = Catalog::of(
        chain.into_iter().flat_map(|(package, last, next)| (0..=last).map(move |minor| bundle(package, minor, next))),
    );
    for order in [["a", "b", "c"], ["c", "b", "a"]] {
        let project = Project::asking_for(order.into_iter().map(String::from), &catalog);
        project.render();
        assert_eq!(project.locked(), json!({"ops/a": "1.2.0", "ops/b": "1.2.0", "ops/c": "1.2.0"}));
    }
}

#[test]
fn the_explanation_of_many_unmet_versions_stays_short() {
    let bundle =
        |minor: usize| Bundle::new("app", &format!("1.{minor}.0")).needs_package("db", &format!(">=9.{minor}.0"));
    let run =
        Project::asking_for(["app".to_owned()], &Catalog::of((0..300).map(bundle))).run("render").fails("unsolvable");
    assert!(run.says("more like these").stderr.lines().count() < 50);
}
