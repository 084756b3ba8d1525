//! Dependencies: who meets them, where they go, and why they cannot be met.

use crate::support::*;

fn db(version: &str) -> Bundle {
    Bundle::new("db", version).owns("Store")
}

fn package(name: &str, more: Value) -> Value {
    merged(json!({"name": name, "package": name, "namespace": "ops", "catalog": "c"}), more)
}

fn project(catalog: &Catalog, spec: Value) -> Project {
    let project = Project::new();
    let base = json!({"catalogs": [{"name": "c", "path": "c"}], "operators": [package("app", json!({}))]});
    project.write_all("c", catalog.files(None)).config(merged(base, spec), &[]);
    project
}

/// Renders, shows that the lock then answers everything, and returns what it holds.
#[track_caller]
fn solved(project: &Project) -> Value {
    project.run("render").ok().never_says("unmet-dependency");
    project.run("render --locked --check").ok();
    project.locked()
}

#[test]
fn dependencies_are_added_at_any_depth_and_watch_what_their_dependent_does() {
    let catalog = Catalog::of([
        Bundle::app().needs_api("Store"),
        db("1.0.0"),
        db("2.0.0").needs_package("disk", "<2.0.0"),
        Bundle::new("disk", "1.0.0"),
        Bundle::new("disk", "2.0.0"),
    ]);
    let project = project(&catalog, json!({"operators": [package("app", json!({"watch": ["team"]}))]}));
    assert_eq!(solved(&project), json!({"ops/app": "1.0.0", "ops/db": "2.0.0", "ops/disk": "1.0.0"}));
    assert_eq!(project.render().pod("ops/disk")["metadata"]["annotations"]["olm.targetNamespaces"], "team");
    assert!(project.read("olmrender.lock").contains("reason: dependency\n  name: disk\n  neededBy:\n  - ops/db\n"));
}

#[test]
fn what_the_set_or_the_cluster_has_is_not_added() {
    let catalog = Catalog::of([Bundle::app().needs_api("Store"), db("1.0.0")]);
    for provided in ["db", "stores.example.test"] {
        assert_eq!(solved(&project(&catalog, json!({"provided": [provided]}))), json!({"ops/app": "1.0.0"}));
    }
    let both = json!({"operators": [package("app", json!({})), package("db", json!({"namespace": "data"}))]});
    assert_eq!(solved(&project(&catalog, both)), json!({"ops/app": "1.0.0", "data/db": "1.0.0"}));
}

#[test]
fn a_dependency_is_shared_only_if_it_watches_all_namespaces() {
    let catalog = Catalog::of([Bundle::app().needs_api("Store"), db("1.0.0")]);
    for (watch, copies) in [("all", 1), ("own", 2)] {
        let operators = ["a", "b"].map(|name| package("app", json!({"name": name, "namespace": name, "watch": watch})));
        assert_eq!(solved(&project(&catalog, json!({"operators": operators}))).as_object().unwrap().len(), 2 + copies);
    }
}

#[test]
fn the_same_catalog_is_preferred_then_priority_then_the_default_channel() {
    let catalogs = json!([{"name": "c", "path": "c"}, {"name": "high", "path": "high", "priority": 9}, {"name": "low", "path": "low", "priority": 1}]);
    for (own, version) in [(Some(db("1.0.0")), "1.0.0"), (None, "2.0.0")] {
        let project = project(
            &Catalog::of([Bundle::app().needs_api("Store")].into_iter().chain(own)),
            json!({"catalogs": catalogs}),
        );
        project
            .write_all("high", Catalog::of([db("2.0.0")]).add("alpha", db("9.0.0"), json!({})).files(None))
            .write_all("low", Catalog::of([db("3.0.0")]).files(None));
        assert_eq!(solved(&project)["ops/db"], version);
    }
}

#[test]
fn a_constraint_is_tested_against_one_bundle_at_a_time() {
    let store = json!({"gvk": {"group": "example.test", "version": "v1", "kind": "Store"}});
    let not_two = json!({"not": {"constraints": [{"package": {"packageName": "db", "versionRange": ">=2.0.0"}}]}});
    let app = Bundle::app()
        .needs("olm.constraint", json!({"all": {"constraints": [{"any": {"constraints": [store]}}, not_two]}}));
    assert_eq!(solved(&project(&Catalog::of([app, db("1.0.0"), db("2.0.0")]), json!({})))["ops/db"], "1.0.0");
    let cel = Bundle::app().needs("olm.constraint", json!({"cel": {"rule": "true"}}));
    project(&Catalog::of([cel]), json!({})).run("render").warns("unchecked-constraint");
}

#[test]
fn no_solution_explains_the_conflict() {
    let both = json!({"operators": [package("app", json!({})), package("other", json!({}))]});
    let wants = |name, range| Bundle::new(name, "1.0.0").needs_package("db", range);
    let conflict = project(
        &Catalog::of([wants("app", "<2.0.0"), wants("other", ">=2.0.0"), db("1.0.0"), db("2.0.0")]),
        both.clone(),
    );
    conflict
        .run("render")
        .fails("unsolvable")
        .says("app 1.0.0 needs package db <2.0.0")
        .says("other 1.0.0 needs package db >=2.0.0");
    assert!(conflict.state().is_empty());
    project(&Catalog::of([wants("app", ">=3.0.0"), db("1.0.0")]), json!({}))
        .run("render")
        .fails("unsolvable")
        .says("meets package db >=3.0.0");
    let rivals = Catalog::of([Bundle::app().owns("Store"), Bundle::new("other", "1.0.0").owns("Store")]);
    project(&rivals, both).run("render").fails("unsolvable").says("only one operator in ops");
}

#[test]
fn update_moves_dependencies_and_names_who_holds_one_back() {
    let old = Catalog::of([Bundle::app().needs_package("db", "<2.0.0"), db("1.0.0")]);
    let project = project(&old, json!({}));
    solved(&project);
    let newer = old.add("stable", db("1.5.0"), json!({})).add("stable", db("2.0.0"), json!({}));
    project.write_all("c", newer.files(None)).run("update --operator app").ok();
    assert_eq!(solved(&project)["ops/db"], "1.0.0");
    project.run("update").ok().says("2.0.0 is held back by app, which needs package db <2.0.0");
    assert_eq!(solved(&project)["ops/db"], "1.5.0");

    let newest = newer.add("stable", Bundle::new("app", "2.0.0").needs_package("db", ">=2.0.0"), json!({}));
    project.write_all("c", newest.files(None)).run("update --operator app").ok();
    assert_eq!(solved(&project), json!({"ops/app": "2.0.0", "ops/db": "2.0.0"}));

    project
        .write_all("c", newest.add("stable", Bundle::new("app", "3.0.0"), json!({})).files(None))
        .run("update")
        .ok()
        .says("removed");
    project.run("render").fails("operator-removal").says("--allow-removal db");
}

#[test]
fn a_local_bundle_draws_on_catalogs_too() {
    let project = project(
        &Catalog::of([db("1.0.0")]),
        json!({"operators": [{"name": "app", "bundle": "bundle", "namespace": "ops"}]}),
    );
    assert_eq!(solved(project.bundle("bundle", &Bundle::app().needs_api("Store"))), json!({"ops/db": "1.0.0"}));
}

#[test]
fn a_dependency_keeps_its_name_when_a_second_copy_joins() {
    let catalog = Catalog::of([Bundle::app().needs_api("Store"), db("1.0.0")]);
    let app = |name| package("app", json!({"name": name, "namespace": name, "watch": "own"}));
    let project = project(&catalog, json!({"operators": [app("b")]}));
    solved(&project);
    solved(project.config(json!({"catalogs": [{"name": "c", "path": "c"}], "operators": [app("a"), app("b")]}), &[]));
    assert!(
        Objects::in_folder(project.path("rendered/db")).has("Deployment b/db")
            && project.path("rendered/a-db").is_dir()
    );
}

#[test]
fn dependents_in_two_namespaces_agree_on_one_cluster_wide_version() {
    let wants = |name, range| Bundle::new(name, "1.0.0").needs_package("db", range);
    let catalog = Catalog::of([wants("a", ">=1.0.0"), wants("b", "<2.0.0"), db("1.0.0"), db("2.0.0")]);
    let operators = ["a", "b"].map(|name| package(name, json!({"namespace": name})));
    assert_eq!(
        solved(&project(&catalog, json!({"operators": operators}))),
        json!({"a/a": "1.0.0", "b/b": "1.0.0", "a/db": "1.0.0"})
    );
}

fn own_only(bundle: Bundle) -> Bundle {
    bundle.with("/spec", json!({"installModes": [{"type": "OwnNamespace", "supported": true}]}))
}

#[test]
fn a_default_watch_counts_as_a_stated_one_does() {
    let catalog = Catalog::of([own_only(Bundle::app()).needs_api("Store"), db("1.0.0")]);
    let operators = ["a", "b"].map(|name| package("app", json!({"name": name, "namespace": name})));
    let project = project(&catalog, json!({"operators": operators}));
    assert_eq!(solved(&project), json!({"a/app": "1.0.0", "a/db": "1.0.0", "b/app": "1.0.0", "b/db": "1.0.0"}));
    assert_eq!(project.render().pod("b/db")["metadata"]["annotations"]["olm.targetNamespaces"], "b");
}

#[test]
fn an_operator_that_watches_elsewhere_meets_no_dependency() {
    let catalog = Catalog::of([Bundle::app().needs_api("Store"), db("1.0.0")]);
    let with_db_watching = |watch| {
        let db = package("db", json!({"namespace": "data", "watch": watch}));
        project(&catalog, json!({"operators": [package("app", json!({"watch": "own"})), db]})).run("render")
    };
    with_db_watching(json!("own")).warns("unmet-dependency").says("db offers that but does not watch");
    with_db_watching(json!(["ops"])).ok().never_says("unmet-dependency");
}

#[test]
fn a_dependency_watches_what_the_chosen_bundle_of_its_dependent_watches() {
    let app = |version, watches_all: bool| {
        let modes =
            json!([{"type": "OwnNamespace", "supported": true}, {"type": "AllNamespaces", "supported": watches_all}]);
        Bundle::new("app", version).with("/spec", json!({"installModes": modes})).needs_package("db", ">=1.0.0")
    };
    for (watches_all, watched) in [(false, "ops"), (true, "*")] {
        let head = app("2.0.0", !watches_all).needs_package("absent", ">=1.0.0");
        let catalog = Catalog::of([app("1.0.0", watches_all), head, Bundle::new("db", "1.0.0")]);
        let project = Project::asking_for(["app".into()], &catalog);
        project.run("render --deny-warnings").ok();
        let record = documents(&project.read("rendered/db/Kustomization")).remove(0);
        assert_eq!(record["metadata"]["annotations"]["olmrender.dev/watch"], watched);
        project.run("render --check --locked").ok();
    }
}
