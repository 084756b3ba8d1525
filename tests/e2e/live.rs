//! `diff --context` and `status --context` against a real API server.

use std::collections::BTreeSet;

use crate::support::cluster::Cluster;
use crate::support::process::{Server, eventually, free_port};
use crate::support::*;

/// A value that no report may show.
const HUSH: &str = "hush-hush";
const LIVE_CLASSES: [&str; 5] = ["not-upgradeable", "refused", "stored-object", "stored-version", "version-skipped"];

#[test]
fn a_cluster_is_asked() {
    let cluster = Cluster::start();
    cluster.admit_reader();
    cluster.stand_in_for(&[object("operators.coreos.com/v2", "OperatorCondition", "ops/any", json!({}))]);
    std::thread::scope(|scope| {
        scope.spawn(|| each_class_is_found_and_the_remedy_lets_the_upgrade_apply(&cluster));
        scope.spawn(|| a_field_that_storing_anew_would_lose_is_named(&cluster));
        scope.spawn(|| a_harmless_upgrade_finds_nothing(&cluster));
        scope.spawn(|| edges_are_those_of_the_catalog_and_lead_from_what_runs(&cluster));
        scope.spawn(|| each_state_is_told_apart(&cluster));
        scope.spawn(|| a_shared_crd_counts_for_each_install(&cluster));
    });
    pages_are_read_from_behind_a_gateway(&cluster);
}

/// A CRD whose `spec` has these fields of text, in each of these versions. The first is the stored one.
fn kind(name: &str, versions: &[&str], fields: &[&str]) -> Value {
    let properties: Value = fields.iter().map(|field| (*field, json!({"type": "string"}))).collect();
    let mut crd = crd(name, &json!({"type": "object", "properties": properties}));
    let first = crd["spec"]["versions"][0].take();
    let version = |name: &&str| merged(first.clone(), json!({"name": name, "storage": *name == versions[0]}));
    crd["spec"]["versions"] = versions.iter().map(version).collect();
    crd
}

/// A project whose operator has the name and the namespace of its package, and is synced.
fn installed(cluster: &Cluster, bundle: &Bundle, input: &[Value]) -> Project {
    let project = Project::new();
    cluster.open_to(&project);
    ask_for(&project, bundle, json!({}), input);
    cluster.sync(&project.render());
    project
}

fn ask_for(project: &Project, bundle: &Bundle, spec: Value, input: &[Value]) {
    let name = &bundle.package;
    let operator = json!({"name": name, "bundle": "bundle", "namespace": name, "operatorCondition": true});
    project.bundle("bundle", bundle).config(merged(json!({"operators": [operator]}), spec), input);
}

fn replacing(bundle: Bundle, version: &str) -> Bundle {
    let replaces = format!("{}.v{version}", bundle.package);
    bundle.with("/spec", json!({"replaces": replaces}))
}

/// Each open finding of a live class, as its class, its subject and its detail.
fn live_findings(report: &Value) -> BTreeSet<String> {
    let is_open = |finding: &&Value| LIVE_CLASSES.contains(&text(&finding["class"])) && finding["accepted"] == false;
    let words = |finding: &Value| ["class", "subject", "detail"].map(|key| text(&finding[key])).join(" | ");
    items(&report["findings"]).iter().filter(is_open).map(words).collect()
}

fn diff(project: &Project, context: &str) -> Value {
    project.run(&format!("diff --context {context} --format json")).ok().never_says(HUSH).json()
}

fn each_class_is_found_and_the_remedy_lets_the_upgrade_apply(cluster: &Cluster) {
    let old = Bundle::new("kite", "1.0.0").owns_crd(kind("Kite", &["v1alpha1", "v1"], &["colour", "size"]));
    let project = installed(cluster, &old, &[]);
    for (name, spec) in
        [("red", json!({"colour": HUSH})), ("big", json!({"size": HUSH})), ("fine", json!({"size": "s"}))]
    {
        cluster.create(
            "kites",
            &object("example.test/v1alpha1", "Kite", &format!("team-a/{name}"), json!({"spec": spec})),
        );
    }
    let condition = "/apis/operators.coreos.com/v2/namespaces/kite/operatorconditions/kite.v1.0.0";
    let busy = json!([{"type": "Upgradeable", "status": "False", "reason": "Migrating", "message": HUSH}]);
    assert_eq!(cluster.request("PATCH", condition, &json!({"spec": {"conditions": busy}})).0, 200);

    let mut crd = kind("Kite", &["v1"], &["size"]);
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["size"]["maxLength"] =
        3.into();
    let labels = json!({"generation": "two"});
    let selector = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}});
    let new =
        Bundle::new("kite", "3.0.0").owns_crd(crd.clone()).with("/spec/install/spec/deployments/0/spec", selector);
    let accept = json!({"accept": [{"operator": "kite", "version": "3.0.0", "reason": "Read."}]});
    ask_for(&project, &replacing(new, "2.0.0"), accept, &[]);

    let state = || {
        let rendered = format!("get -R -f {} -o json", project.path("rendered").display());
        [&rendered, "get kites.v1.example.test -A -o json"].map(|call| cluster.kubectl(call, "").ok().stdout)
    };
    let before = state();
    let mut expected = BTreeSet::from(
        [
            "not-upgradeable | kite | 1.0.0 (Migrating)",
            "refused | Deployment kite/kite | spec.selector (immutable)",
            "stored-object | Kite team-a/big | .spec.size is too long for its maxLength of 3",
            "stored-object | Kite team-a/red | .spec.colour",
            "stored-version | kites.example.test | v1alpha1",
            "version-skipped | kite | 1.0.0 -> 3.0.0, past 2.0.0",
        ]
        .map(String::from),
    );
    let report = diff(&project, "c");
    assert_eq!(live_findings(&report), expected);
    assert_eq!(report["live"][0]["storedObjects"], 3);

    let report = diff(&project, "reader");
    expected.retain(|finding| !finding.starts_with("refused"));
    assert_eq!(live_findings(&report), expected);
    assert!(report["live"][0]["notChecked"].to_string().contains("dry run of Deployment kite/kite"), "{report}");

    let report = diff(&project, "stranger");
    assert_eq!(live_findings(&report), BTreeSet::new());
    let not_checked = report["live"][0]["notChecked"].to_string();
    assert!(
        not_checked.contains("stored of kites.example.test") && not_checked.contains("the move of kite"),
        "{report}"
    );

    project.run("status --context c").exits(1).says("Upgradeable=False (Migrating)").never_says(HUSH);
    let text = project.run("diff --context c --fail-on stored-version").exits(1).says("class: stored-version").stdout;
    assert_eq!(state(), before);

    cluster.kubectl("apply --server-side --force-conflicts -f -", &crd.to_string()).exits(1).says("storedVersions");
    let remedy: Vec<&str> =
        text.lines().filter(|line| line.starts_with("    kubectl") || line.starts_with("    sleep")).collect();
    project.shell(&remedy.join("\n")).ok();
    cluster.put(&[crd]);
    // An object that is still stored in the old version would fail the list.
    eventually("the new CRD", || cluster.request("GET", "/apis/example.test/v1alpha1/kites", &Value::Null).0 == 404);
    eventually("the objects", || cluster.api().list("/apis/example.test/v1/kites").len() == 3);

    let overrides = json!({"spec": {"overrides": [{"type": "Upgradeable", "status": "True"}]}});
    assert_eq!(cluster.request("PATCH", condition, &overrides).0, 200);
    expected.retain(|finding| finding.starts_with("version-skipped"));
    assert_eq!(live_findings(&diff(&project, "reader")), expected);
}

fn a_field_that_storing_anew_would_lose_is_named(cluster: &Cluster) {
    let storing = |stored: [&str; 2]| {
        let mut crd = kind("Cleat", &stored, &["size"]);
        let newer = usize::from(stored[1] == "v1");
        crd["spec"]["versions"][newer]["schema"] =
            kind("Cleat", &["v1"], &["other"])["spec"]["versions"][0]["schema"].take();
        crd
    };
    let project = installed(cluster, &Bundle::new("cleat", "1.0.0").owns_crd(storing(["v1beta1", "v1"])), &[]);
    cluster.create("cleats", &object("example.test/v1beta1", "Cleat", "team-a/one", json!({"spec": {"size": HUSH}})));
    let new = Bundle::new("cleat", "1.0.0").owns_crd(kind("Cleat", &["v1"], &["other", "size"]));
    ask_for(&project, &new, json!({}), &[]);
    let loss = "stored-object | Cleat team-a/one | .spec.size";
    assert!(live_findings(&diff(&project, "reader")).contains(loss));

    // The object stays in its old version when the stored one moves on.
    cluster.put(&[storing(["v1", "v1beta1"])]);
    eventually(loss, || live_findings(&diff(&project, "reader")).contains(loss));
}

fn a_harmless_upgrade_finds_nothing(cluster: &Cluster) {
    let sail = |spec: Value| object("example.test/v1", "Sail", "team-a/main", json!({"spec": spec}));
    let old = Bundle::new("sail", "1.0.0").owns_crd(kind("Sail", &["v1"], &["area", "cloth"]));
    let project = installed(cluster, &old, &[]);
    let mine = sail(json!({"area": "a", "cloth": "c"}));
    cluster.create("sails", &mine);
    ask_for(&project, &old, json!({}), &[mine]);
    project.render();

    // The field that goes is taken out of the manifest by the same change.
    let new = Bundle::new("sail", "1.1.0").owns_crd(kind("Sail", &["v1"], &["area", "reef"])).owns("Mast");
    let input = [
        sail(json!({"area": "a", "reef": "r"})),
        object("example.test/v1", "Mast", "team-a/fore", json!({})),
        object("v1", "Namespace", "dock", json!({})),
        object("v1", "ConfigMap", "dock/settings", json!({})),
    ];
    ask_for(&project, &replacing(new, "1.0.0"), json!({}), &input);
    let report = diff(&project, "c");
    assert_eq!(live_findings(&report), BTreeSet::new());
    let live = &report["live"][0];
    assert!(live["storedObjects"] == 1 && live["triedObjects"].as_u64() > Some(3), "{live}");
    for untried in ["Sail team-a/main", "Mast team-a/fore", "ConfigMap dock/settings"] {
        assert!(live["notChecked"].to_string().contains(untried), "{live}");
    }
}

fn edges_are_those_of_the_catalog_and_lead_from_what_runs(cluster: &Cluster) {
    let project = Project::new();
    cluster.open_to(&project);
    let catalog = Catalog::of(["1.0.0", "1.1.0", "1.2.0"].map(|version| Bundle::new("rope", version)));
    project.write_all("c", catalog.files(None));
    let at = |version: &str| {
        let operator = json!({"name": "rope", "package": "rope", "namespace": "rope", "version": version});
        project.config(json!({"catalogs": [{"name": "c", "path": "c"}], "operators": [operator]}), &[])
    };
    cluster.sync(&at("1.0.0").render());
    assert_eq!(live_findings(&diff(at("1.1.0"), "reader")), BTreeSet::new());
    project.render();
    let skipped = "version-skipped | rope | 1.0.0 -> 1.2.0, past 1.1.0";
    assert_eq!(live_findings(&diff(at("1.2.0"), "reader")), BTreeSet::from([skipped.into()]));
}

fn each_state_is_told_apart(cluster: &Cluster) {
    let bundle = Bundle::new("buoy", "1.0.0").owns("Buoy");
    let project = Project::new();
    cluster.open_to(&project);
    ask_for(&project, &bundle, json!({}), &[]);
    let objects = project.render();
    let is = |state: &str, words: &str| {
        let run = project.run("status --context reader --format json").exits((state != "healthy").into());
        let live = run.says(words).never_says(HUSH).json()["operators"][0]["live"].take();
        assert!(live["state"] == state && items(&live["problems"]).is_empty() == (state == "healthy"), "{live}");
        live
    };
    assert_eq!(is("missing", "Deployment buoy/buoy")["version"], Value::Null);
    cluster.sync(&objects);
    is("progressing", "has not begun its rollout");

    cluster.kubectl("-n buoy set env deployment/buoy EXTRA=1", "").ok();
    cluster.kubectl("-n buoy label deployment buoy team=a", "").ok();
    cluster.roll_out("buoy", "buoy", json!({}));
    assert_eq!(is("healthy", ""), json!({"state": "healthy", "version": "1.0.0", "problems": [], "notices": []}));
    project.run("status --context stranger").exits(2).says("unknown").says("not checked").never_says("lacks");
    the_ci_example_passes(&project);

    cluster.kubectl(&format!("-n buoy set image deployment/buoy manager={HUSH}"), "").ok();
    is("drifted", "differs in .spec.template.spec.containers[name=manager].image");
    let stuck = json!([{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}]);
    cluster.roll_out("buoy", "buoy", json!({"conditions": stuck}));
    is("unhealthy", "stuck rollout");

    cluster.sync(&objects);
    cluster.roll_out("buoy", "buoy", json!({}));
    let renamed =
        Bundle::new("buoy", "1.1.0").owns("Buoy").with("/spec/install/spec/deployments/0", json!({"name": "two"}));
    ask_for(&project, &replacing(renamed, "1.0.0"), json!({}), &[]);
    let objects = project.render();
    assert_eq!(is("drifted", "the cluster runs buoy.v1.0.0")["version"], "1.0.0");
    cluster.sync(&objects);
    cluster.roll_out("buoy", "two", json!({}));
    assert_eq!(is("healthy", "Deployment buoy/buoy is not in the directory")["version"], "1.1.0");

    cluster.kubectl("-n buoy delete serviceaccount buoy", "").ok();
    is("missing", "ServiceAccount buoy/buoy");
}

fn the_ci_example_passes(project: &Project) {
    let path = format!("{ROOT}/examples/ci/github-cluster.yaml");
    let workflow = documents(&std::fs::read_to_string(&path).unwrap()).remove(0);
    let steps: Vec<&str> = items(&workflow["jobs"]["ask"]["steps"]).iter().map(|step| text(&step["run"])).collect();
    let set_up = format!(
        "actionlint '{path}'; git init -q; git add rendered; git -c user.name=t -c user.email=t@example.test commit -qm x
         export READER_KUBECONFIG=$(sed 's/\"name\":\"reader\"}}/\"name\":\"prod\"}}/' ~/.kube/config) KUBECONFIG=~/kubeconfig
         BASE=HEAD RUNNER_TEMP=~ GITHUB_ENV=~/env GITHUB_STEP_SUMMARY=~/summary"
    );
    project
        .shell(&format!("{set_up}\n{}\ncat ~/summary", steps.join("\n")))
        .ok()
        .says("`healthy`")
        .says("0 stored objects");
}

fn a_shared_crd_counts_for_each_install(cluster: &Cluster) {
    let project = Project::new();
    cluster.open_to(&project);
    let entry = |name: &str| json!({"name": name, "bundle": "bundle", "namespace": name, "watch": "own"});
    project.bundle("bundle", &Bundle::new("oar", "1.0.0").owns("Oar"));
    cluster.sync(&project.config(json!({"operators": [entry("port"), entry("starboard")]}), &[]).render());
    cluster.kubectl("delete crd oars.example.test", "").ok();
    let report = project.run("status --context reader --format json").exits(1).json();
    let states: Vec<&str> = items(&report["operators"]).iter().map(|row| text(&row["live"]["state"])).collect();
    assert_eq!(states, ["missing"; 2]);
}

/// The gateway has a path in its address, as Rancher's does.
fn pages_are_read_from_behind_a_gateway(cluster: &Cluster) {
    let project = installed(cluster, &Bundle::new("knot", "1.0.0").owns_crd(kind("Knot", &["v1"], &["loop"])), &[]);
    let knot =
        cluster.create("knots", &object("example.test/v1", "Knot", "team-a/reef", json!({"spec": {"loop": HUSH}})));
    cluster.store_copies("knots", &knot, 5100);
    let port = free_port();
    let line = format!("kubectl proxy --address=127.0.0.1 --port={port} --api-prefix=/clusters/one/");
    let _gateway = Server::start(&project, &line, Some(port));
    let mut config = cluster.kubeconfig();
    config["clusters"][0]["cluster"] = json!({"server": format!("http://127.0.0.1:{port}/clusters/one")});
    project.write(".home/.kube/config", config.to_string());

    ask_for(&project, &Bundle::new("knot", "1.0.0").owns_crd(kind("Knot", &["v1"], &["end"])), json!({}), &[]);
    let report = diff(&project, "c");
    assert_eq!(report["live"][0]["storedObjects"], 5101, "{}", report["live"]);
    let findings = live_findings(&report);
    assert!(
        findings.len() == 1001 && findings.contains("stored-object | knots.example.test | 4101 more stored objects")
    );
}
