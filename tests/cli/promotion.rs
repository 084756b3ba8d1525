//! `status`, the reports of `update`, `update --from`, a fleet's `diff`, and the look-ahead of `check`.

use crate::support::*;

fn app(version: &str) -> Bundle {
    Bundle::new("app", version)
}

fn line(versions: &[&str]) -> Catalog {
    Catalog::of(versions.iter().map(|version| app(version)))
}

struct Clusters(Project);

impl Clusters {
    fn new(catalog: &Catalog) -> Self {
        let clusters = Self(Project::new());
        clusters.publish(catalog);
        clusters
    }

    fn publish(&self, catalog: &Catalog) {
        self.0.write_all("c", catalog.files(None));
    }

    fn configure(&self, name: &str, settings: Value) -> &Self {
        let entry = merged(json!({"name": "app", "package": "app", "namespace": "ops"}), settings);
        let set = operator_set(json!({"catalogs": [{"name": "c", "path": "../c"}], "operators": [entry]}));
        self.0.write(&format!("{name}/olmrender.yaml"), stream(&[merged(set, json!({"metadata": {"name": name}}))]));
        self
    }

    /// Rendered at this version, and free to move.
    fn at(&self, name: &str, version: &str) -> &Self {
        self.configure(name, json!({"version": version})).0.run(&format!("render {name} --force")).ok();
        self.configure(name, json!({}))
    }

    fn versions(&self, name: &str) -> Value {
        let status = self.0.run(&format!("status {name} --format json")).ok().json();
        items(&status["operators"]).iter().map(|row| row["version"].clone()).collect()
    }
}

#[test]
fn status_marks_clusters_that_have_one_lock_and_different_renders() {
    let fleet = Clusters::new(&line(&["1.0.0", "1.1.0"]));
    fleet.at("dev", "1.0.0").at("prod", "1.0.0");
    fleet.0.shell("olmrender update dev prod; olmrender render dev").ok();
    fleet.0.run("status dev prod").ok().says("1.1.0 (rendered 1.0.0)  *");
}

#[test]
fn status_marks_where_clusters_differ() {
    let fleet = Clusters::new(&line(&["1.0.0", "1.1.0"]));
    fleet.at("dev", "1.0.0").at("prod", "1.0.0");
    fleet.0.run("status dev prod").ok().never_says("*");
    fleet.0.shell("olmrender update dev; rm -r c").ok();
    fleet
        .configure("new", json!({}))
        .0
        .run("status dev prod new")
        .ok()
        .says("1.1.0 (rendered 1.0.0)  1.0.0  ? (not locked; not rendered)  *");
    let row = fleet.0.run("status dev prod --format json").ok().json()["operators"][0].clone();
    assert_eq!(
        [&row["cluster"], &row["name"], &row["version"], &row["differs"]],
        [&json!("dev"), &json!("app"), &json!("1.1.0"), &json!(true)]
    );
    fleet.0.run("status dev prod --format markdown").ok().says("| `app` |");
}

#[test]
fn promotion_goes_to_the_peers_bundle_and_no_further() {
    let fleet = Clusters::new(&line(&["1.0.0", "1.1.0", "1.2.0", "1.3.0"]));
    fleet.at("dev", "1.2.0").at("prod", "1.0.0").configure("new", json!({}));
    fleet.0.run("update --from dev --latest prod new --exit-code").exits(1).says("as in dev");
    fleet.0.run("render prod new").ok();
    assert_eq!(fleet.versions("prod new"), json!(["1.2.0", "1.2.0"]));
    fleet.0.run("update --from dev prod new --exit-code").ok();
    fleet.0.run("update --from nowhere prod").fails("io");
    fleet.configure("empty", json!({})).0.run("update --from empty prod").fails("usage").says("no lock");
}

#[test]
fn promotion_takes_one_edge_for_each_render() {
    let fleet = Clusters::new(&line(&["1.0.0", "2.0.0", "3.0.0", "4.0.0", "5.0.0"]));
    fleet.at("dev", "4.0.0").at("prod", "1.0.0");
    fleet.0.run("update --from dev prod --deny-warnings").ok().says("2 more steps to 4.0.0");
    fleet.0.run("update --from dev prod").exits(1).says("not-promoted").says("still holds 1.0.0");
    assert_eq!(fleet.versions("prod"), json!(["2.0.0"]));
    fleet.0.run("diff prod --fail-on review").ok();
    fleet.0.shell("olmrender render prod; olmrender update --from dev prod --force; olmrender render prod").ok();
    assert_eq!(fleet.versions("prod"), json!(["3.0.0"]));
    fleet.0.run("update --from dev prod").ok().says("as in dev");

    fleet.at("prod", "1.0.0").configure("prod", json!({"version": "!=2.0.0"}));
    fleet.0.run("update --from dev prod").exits(1).says("forbids 2.0.0 on the way");
    fleet
        .configure("prod", json!({"version": "1.0.0", "ignore": ["not-promoted"]}))
        .0
        .run("update --from dev prod")
        .ok();
}

#[test]
fn what_cannot_be_promoted_is_reported() {
    let catalog = line(&["1.0.0", "1.1.0", "1.2.0"]).add("fast", app("2.0.0"), json!({}));
    let fleet = Clusters::new(&catalog);
    let held = |words: &str| {
        let run = fleet.0.run("update --from dev prod --format json").exits(1).says("warning[not-promoted]");
        let row = &run.json()["operators"][0];
        assert!(text(&row["heldBy"]).contains(words) && row["from"] == row["to"], "{row}");
    };
    fleet.at("dev", "1.0.0").at("prod", "1.1.0");
    held("downgrade");
    fleet.at("dev", "1.2.0").configure("prod", json!({"version": "1.1.x"}));
    held("`version: 1.1.x` forbids it");
    fleet.configure("prod", json!({}));
    fleet.publish(&line(&["1.1.0"]).add("stable", app("1.2.0"), json!({"replaces": null})).add(
        "stable",
        app("1.3.0"),
        json!({"replaces": "app.v1.2.0", "skips": ["app.v1.1.0"]}),
    ));
    held("no upgrade edge");
    fleet.publish(&catalog);
    fleet.configure("dev", json!({"channel": "fast"})).0.run("render dev --force").ok();
    held("in the channel stable");
    fleet.at("dev", "1.0.0").0.run("update --from dev prod --force").ok();
    assert_eq!(fleet.versions("prod"), json!(["1.0.0"]));
}

#[test]
fn other_content_under_the_same_name_is_not_promoted() {
    let fleet = Clusters::new(&line(&["1.0.0", "1.1.0"]));
    fleet.at("dev", "1.1.0").at("prod", "1.0.0");
    fleet.publish(&Catalog::of([app("1.0.0"), app("1.1.0").pod(json!({"hostNetwork": true}))]));
    fleet.0.run("update --from dev prod").exits(1).says("warning[not-promoted]").says("other content");
    assert_eq!(fleet.versions("prod"), json!(["1.0.0"]));
}

#[test]
fn local_bundles_are_compared_though_no_lock_holds_them() {
    let fleet = Clusters(Project::new());
    let local = |name: &str, bundle: &Bundle| {
        fleet.0.bundle(&format!("{name}/b"), bundle);
        let set = operator_set(json!({"operators": [{"name": "app", "bundle": "b", "namespace": "ops"}]}));
        fleet.0.write(&format!("{name}/olmrender.yaml"), stream(&[set])).run(&format!("render {name}")).ok();
    };
    local("dev", &app("1.0.0").pod(json!({"hostNetwork": true})));
    local("prod", &app("1.0.0"));
    fleet.0.run("status dev prod").ok().says("(content ").says("*");
    local("dev", &app("1.1.0"));
    fleet.0.run("update --from dev prod").exits(1).says("warning[not-promoted]").says("local bundle");
}

#[test]
fn dependencies_are_promoted_too() {
    let db = |version| Bundle::new("db", version);
    let catalog = |more: &[&str]| {
        Catalog::of(
            [app("1.0.0").needs_package("db", ">=1.0.0"), db("1.0.0")]
                .into_iter()
                .chain(more.iter().map(|version| Bundle::new("db", version))),
        )
    };
    let fleet = Clusters::new(&catalog(&[]));
    fleet.at("prod", "1.0.0").publish(&catalog(&["1.1.0"]));
    fleet.at("dev", "1.0.0").configure("new", json!({})).publish(&catalog(&["1.1.0", "1.2.0"]));
    fleet.0.run("update --from dev prod new --deny-warnings").ok();
    assert_eq!(fleet.versions("prod new"), json!(["1.0.0", "1.0.0", "1.1.0", "1.1.0"]));
}

#[test]
fn promotion_is_by_digest_and_a_catalogs_digest_alone_is_no_update() {
    let registry = Registry::start();
    let project = Project::new();
    let spec = json!({
        "catalogs": [{"name": "c", "image": format!("{}/catalog:latest", registry.host)}],
        "operators": [{"name": "app", "package": "app", "namespace": "ops"}],
    });
    for name in ["dev", "prod"] {
        project.write(&format!("{name}/olmrender.yaml"), stream(&[operator_set(spec.clone())]));
    }
    registry.push_catalog(&line(&["1.0.0"]));
    project.run("render prod").ok();
    registry.push_catalog(&line(&["1.0.0", "1.1.0"]));
    project.run("render dev").ok();

    // The same tags now hold other content, and another package has joined.
    let changed = app("1.1.0").rules("permissions", [rule("get secrets")]);
    registry.push_catalog(&Catalog::of([app("1.0.0"), changed, Bundle::new("other", "1.0.0")]));
    let lock = project.read("dev/olmrender.lock");
    project.run("update dev --exit-code").ok();
    project.run("update --from dev prod").ok();
    assert_eq!([project.read("dev/olmrender.lock"), project.read("prod/olmrender.lock")], [lock.as_str(); 2]);
}

#[test]
fn update_says_what_holds_an_operator_back_and_which_channels_are_newer() {
    let catalog = line(&["1.0.0", "1.1.0"]).add("fast", app("2.0.0"), json!({})).add("old", app("0.9.0"), json!({}));
    let fleet = Clusters::new(&catalog);
    fleet.at("dev", "1.0.0").configure("dev", json!({"version": "1.0.x"}));
    let row = fleet.0.run("update dev --format json --exit-code").ok().json()["operators"][0].clone();
    assert_eq!([&row["heldBy"], &row["newerChannels"]], [&json!("`version: 1.0.x`"), &json!(["fast"])]);
    fleet
        .configure("dev", json!({}))
        .0
        .run("update dev --dry-run --exit-code --format markdown")
        .exits(1)
        .says("### 1 update");
    fleet.publish(&Catalog::of([app("1.0.0"), app("1.1.0").property("olm.deprecated", json!({}))]));
    fleet.0.run("update dev").ok().says("olm.deprecated").never_says("up to date");
}

#[test]
fn update_leaves_out_operators_that_were_not_asked_for() {
    let project = Project::new();
    let operators = ["app", "db"].map(|name| json!({"name": name, "package": name, "namespace": "ops"}));
    project.write_all("c", Catalog::of([app("1.0.0"), Bundle::new("db", "1.0.0")]).files(None));
    project.config(json!({"catalogs": [{"name": "c", "path": "c"}], "operators": operators}), &[]).render();
    project.run("update --operator db").ok().says("db").never_says("app");
}

#[test]
fn a_fleets_diff_lists_a_shared_finding_once() {
    let fleet =
        Clusters::new(&Catalog::of([app("1.0.0"), app("1.1.0").rules("clusterPermissions", [rule("get secrets")])]));
    fleet.at("dev", "1.0.0").at("stage", "1.0.0").at("prod", "1.0.0").0.run("update dev stage").ok();
    let report = fleet.0.run("diff dev stage prod --format json --fail-on escalation").exits(1).json();
    assert_eq!(
        [&report["counts"]["escalation"], &report["findings"][0]["clusters"]],
        [&json!(1), &json!(["dev", "stage"])]
    );
}

#[test]
fn the_look_ahead_says_fine_or_which_version_clears_it_or_that_the_catalog_lacks_it() {
    let until = |version, last: &str| app(version).property("olm.maxOpenShiftVersion", json!(last));
    let needing = app("1.3.0").with("/spec", json!({"minKubeVersion": "1.34.0"}));
    let fleet =
        Clusters::new(&Catalog::of([until("1.0.0", "4.20"), until("1.1.0", "4.20"), until("1.2.0", "4.22"), needing]));
    let ahead = |flags: &str| fleet.0.run(&format!("check dev --format json {flags}")).json()["lookAhead"][0].clone();
    fleet.at("dev", "1.3.0");
    assert_eq!(ahead("--kube-version 1.34")["state"], "fine");
    assert_eq!(ahead("--kube-version 1.33")["clearedBy"], "1.2.0");
    fleet.0.run("check dev --kube-version 1.33").exits(1);
    fleet
        .at("dev", "1.0.0")
        .0
        .run("check dev --openshift-version 4.21")
        .exits(1)
        .says("warning[max-openshift-version]")
        .says("1.2.0 clears it");
    fleet.0.run("check dev --openshift-version 4.20").ok().says("fine").never_says("warning[");
    fleet.0.run("check dev --openshift-version 1.35").exits(2).says("a version of OpenShift");
    fleet
        .0
        .shell("olmrender update dev --latest; olmrender check dev --openshift-version 4.21")
        .exits(1)
        .says("warning[missing-from-target]")
        .says("still holds 1.0.0");

    let registry = Registry::start();
    let project = Project::new();
    registry.push("app:1.0.0", &Image::of(&app("1.0.0")));
    registry.push("redhat/redhat-operator-index:v4.20", &line(&["1.0.0"]).image(Some(&registry.host)));
    registry.push("redhat/redhat-operator-index:v4.21", &Catalog::of([Bundle::new("other", "1.0.0")]).image(None));
    let spec = json!({
        "openshiftVersion": "4.20",
        "mirrors": [{"source": "registry.redhat.io", "mirror": registry.host}],
        "operators": [{"name": "app", "package": "app", "catalog": "redhat-operators", "namespace": "ops"}],
    });
    project.config(spec, &[]).render();
    let before = project.state();
    project.run("check --openshift-version 4.21").warns("missing-from-target").says("has no package app");
    assert_eq!(project.state(), before);
}
