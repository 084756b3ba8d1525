//! The forms in which a bundle comes.

use crate::support::*;

fn render(project: &Project, source: &str) -> Run {
    project.run(&format!("render --bundle {source} -n ops"))
}

#[test]
fn every_form_gives_the_same_bytes() {
    let project = Project::new();
    let bundle = Bundle::app().owns("Widget");
    let files = bundle.files();
    let expected = render(project.bundle("folder", &bundle), "folder").ok().stdout;
    assert!(expected.contains("name: app-app-"), "it is named after its package");

    let manifests = files.iter().filter_map(|(path, text)| Some((path.strip_prefix("manifests/")?.to_owned(), text)));
    project
        .write_all("flat", manifests)
        .write("flat/.hidden.yaml", "{")
        .write("flat/tests/x.yaml", "{")
        .write("flat/ci.yaml", "a: b");
    project
        .write("inside.tar", tar(&files))
        .write("above.tar", tar(files.iter().map(|(path, text)| (format!("./app/1.0.0/{path}"), text))));
    project.shell("tar -czf made.tgz flat").ok();
    let hidden = [("manifests/old.yaml", "{"), ("metadata/old.yaml", "dependencies: [{type: olm.package}]")];
    let whiteouts = [("manifests/.wh.old.yaml", ""), ("metadata/.wh..wh..opq", "")]
        .map(|(path, text)| (path.to_owned(), text.to_owned()));
    project.write_all(
        "layout",
        Image::new(json!({}))
            .layer(hidden)
            .zstd_layer(files.clone().into_iter().chain(whiteouts))
            .behind_index()
            .layout(),
    );
    for source in ["flat", "inside.tar", "above.tar", "made.tgz", "oci-layout:layout"] {
        assert_eq!(render(&project, source).ok().never_says("warning").stdout, expected, "{source}");
    }
}

#[test]
fn a_missing_crd_is_an_error_except_for_a_bare_csv() {
    let mut bundle = Bundle::app().owns("Widget");
    bundle.objects.clear();
    let project = Project::with(&bundle, json!({}));
    render(&project, "bundle").fails("missing-crd").says("csv.json:");
    assert!(
        render(&project, "bundle/manifests/csv.json")
            .warns("crd-not-shipped")
            .objects()
            .has("ClusterRole widgets.example.test-v1-admin")
    );
}

#[test]
fn a_folder_needs_exactly_one_csv() {
    let project = Project::new();
    render(project.write("empty/a.yaml", ""), "empty").fails("invalid-bundle");
    render(project.bundle("two", &Bundle::app().ships(Bundle::new("app", "2.0.0").csv)), "two")
        .fails("invalid-bundle")
        .says("more than one");
    render(&project, "missing").fails("io").says("missing");
}

#[test]
fn nothing_in_manifests_is_dropped_in_silence() {
    let project = Project::with(&Bundle::app(), json!({}));
    project.write("bundle/manifests/role.yaml.txt", "kind: Role").run("render").warns("skipped-file");
    project
        .write("bundle/manifests/role.yaml", "\nmetadata: {name: a}")
        .run("render")
        .fails("invalid-object")
        .says("role.yaml:2");
}

#[test]
fn broken_metadata_is_a_warning() {
    Project::with(&Bundle::app(), json!({}))
        .write("bundle/metadata/x.yaml", "a: [")
        .run("render")
        .warns("unreadable-metadata");
}

#[test]
fn a_shipped_object_gets_a_namespace_only_if_its_kind_has_one() {
    let cluster_crd = merged(crd("Zone", &json!({"type": "object"})), json!({"spec": {"scope": "Cluster"}}));
    let bundle = Bundle::app()
        .owns_crd(cluster_crd)
        .ships(object("example.test/v1", "Zone", "x/zone", json!({})))
        .ships(object("console.openshift.io/v1", "ConsoleLink", "x/link", json!({})))
        .ships(object("scheduling.k8s.io/v1beta1", "PriorityClass", "x/high", json!({"value": 1})))
        .ships(object("monitoring.coreos.com/v1", "ServiceMonitor", "x/metrics", json!({})));
    let objects = Project::with(&bundle, json!({})).render();
    assert!(["Zone zone", "ConsoleLink link", "ServiceMonitor ops/metrics"].iter().all(|key| objects.has(key)));
    assert_eq!(objects.get("PriorityClass high")["apiVersion"], "scheduling.k8s.io/v1");
}

#[test]
fn init_writes_a_config_that_renders_at_once() {
    let project = Project::new();
    project.bundle("bundles/no", &Bundle::new("no", "1.0.0")).run("init bundles/no -o clusters/a/olmrender.yaml").ok();
    project.run("render clusters/a/olmrender.yaml").ok();
    assert!(Objects::in_folder(project.path("clusters/a/rendered")).has("Deployment no/no"));
    project.run(&format!("init --bundle {} -n museum", fixture("bundles/relic"))).ok();
    assert!(project.render().has("Deployment museum/relic"));
    let written = project.read("olmrender.yaml");
    project.run("init").fails("file-in-the-way");
    assert_eq!(project.read("olmrender.yaml"), written);
}

#[test]
fn a_crd_needs_a_scope_that_means_something() {
    let misspelled = merged(crd("Zone", &json!({"type": "object"})), json!({"spec": {"scope": "cluster"}}));
    Project::with(&Bundle::app().owns_crd(misspelled), json!({})).run("render").fails("invalid-object").says("`scope`");
}

#[test]
fn what_the_api_server_would_rewrite_is_written_as_it_stores_it() {
    let zeros = json!({"properties": {}, "required": [], "nullable": false, "description": ""});
    let meant = json!({"type": "integer", "minimum": 0, "default": 0, "enum": [0]});
    let bundle = Bundle::app()
        .owns_crd(crd("Store", &merged(zeros, meant.clone())))
        .ships(object("v1", "Service", "s", json!({"spec": {"ports": [{"port": 80, "targetPort": 0}]}})))
        .ships(object(
            "networking.k8s.io/v1",
            "NetworkPolicy",
            "n",
            json!({"spec": {"podSelector": {}, "ingress": []}}),
        ))
        .pod(json!({"hostNetwork": false, "automountServiceAccountToken": false, "serviceAccount": "old"}));
    let config = json!({"resources": {"limits": {"cpu": 1, "memory": "1024Mi"}, "requests": {"cpu": "0.5"}}});
    let objects = Project::with(&bundle, json!({"config": config})).render();
    let schema = &objects.get("CustomResourceDefinition stores.example.test")["spec"]["versions"][0]["schema"];
    assert_eq!(schema["openAPIV3Schema"]["properties"]["spec"], meant);
    assert_eq!(objects.get("Service ops/s")["spec"], json!({"ports": [{"port": 80}]}));
    assert_eq!(objects.get("NetworkPolicy ops/n")["spec"], json!({"podSelector": {}}));
    let pod = &objects.pod("ops/app")["spec"];
    assert_eq!(
        pod["containers"][0]["resources"],
        json!({"limits": {"cpu": "1", "memory": "1Gi"}, "requests": {"cpu": "500m"}})
    );
    assert_eq!(
        json!([pod["hostNetwork"], pod["automountServiceAccountToken"], pod["serviceAccount"]]),
        json!([null, false, "app"])
    );
}

#[test]
fn a_layout_whose_index_is_not_valid_says_what_is_wrong() {
    let project = Project::new();
    project.write_all("layout", Image::of(&Bundle::app()).layout());
    let index: Value = serde_json::from_str(&project.read("layout/index.json")).unwrap();
    for (patch, fault) in [(json!({"digest": "sha256:../../x"}), "not valid"), (json!({"size": null}), "`size`")] {
        let entry = merged(index["manifests"][0].clone(), patch);
        project.write("layout/index.json", json!({"manifests": [entry]}).to_string());
        project.run("render --bundle oci-layout:layout -n ops").fails("invalid-image").says(fault);
    }
}
