//! `mirrors`, the cluster's mirror sets, and `images`.

use crate::support::*;

fn mirror_set(kind: &str, rules: Value) -> Value {
    let key = if kind == "Digest" { "imageDigestMirrors" } else { "imageTagMirrors" };
    object(
        "config.openshift.io/v1",
        &format!("Image{kind}MirrorSet"),
        "m",
        Value::from_iter([("spec", Value::from_iter([(key, rules)]))]),
    )
}

fn mirrors() -> Value {
    json!({"mirrors": [{"source": "images.example", "mirror": "inside.example/m"}]})
}

fn with_container(settings: Value) -> Bundle {
    Bundle::app()
        .pod(json!({"containers": [merged(json!({"name": "manager", "image": "images.example/app:1"}), settings)]}))
}

#[test]
fn every_reference_in_variables_and_arguments_is_rewritten_and_a_url_is_not() {
    let bundle = with_container(json!({
        "env": [
            {"name": "BROKERS", "value": "3.9=images.example/broker:3.9\n4.0=images.example/broker:4.0\n"},
            {"name": "DOCS", "value": "https://images.example/docs:1"},
            {"name": "OTHER", "value": "images.example.test/a:1"},
        ],
        "command": ["run", "--agent=images.example/agent:1"],
        "args": ["--worker", "images.example/worker:1,images.example/worker:2"],
    }));
    let objects = Project::in_set(&bundle, json!({}), mirrors(), &[]).run("render -o - --deny-warnings").ok().objects();
    let container = &objects.pod("ops/app")["spec"]["containers"][0];
    let values: Value = items(&container["env"])[..3].iter().map(|variable| variable["value"].clone()).collect();
    let brokers = "3.9=inside.example/m/broker:3.9\n4.0=inside.example/m/broker:4.0\n";
    assert_eq!(values, json!([brokers, "https://images.example/docs:1", "images.example.test/a:1"]));
    assert_eq!(container["command"][1], "--agent=inside.example/m/agent:1");
    assert_eq!(container["args"][1], "inside.example/m/worker:1,inside.example/m/worker:2");
}

#[test]
fn what_is_not_rewritten_is_named() {
    let render = |bundle: Bundle| Project::in_set(&bundle, json!({}), mirrors(), &[]).run("render");
    for value in ["images.example", "images.example/team", "images.example/a:$(TAG)"] {
        render(with_container(json!({"env": [{"name": "FROM", "value": value}]})))
            .warns("unmirrored-image")
            .says("in FROM");
    }
    let settings = object("v1", "ConfigMap", "settings", json!({"data": {"worker": "image: images.example/worker:1"}}));
    let values = object(
        "v1",
        "ConfigMap",
        "values",
        json!({"data": {"values.yaml": "repository: images.example/worker\ntag: v1"}}),
    );
    render(Bundle::app().ships(values)).warns("unmirrored-image");
    let mounting =
        Bundle::app().pod(json!({"volumes": [{"name": "v", "image": {"reference": "images.example/data:1"}}]}));
    Project::in_set(&mounting, json!({}), mirrors(), &[]).run("render -o -").ok().says("inside.example/m/data:1");
    render(Bundle::app().ships(settings)).warns("unmirrored-image").says("ConfigMap");
    let related = Bundle::app().with("/spec", json!({"relatedImages": [{"image": "images.example/built-in:1"}]}));
    render(related).ok().says("built-in:1").never_says("warning");
}

#[test]
fn a_tag_that_a_digest_mirror_set_will_not_cover_is_named() {
    let rules = json!([{"source": "*.example", "mirrors": ["inside.test"]}]);
    let render = |bundle: &Bundle, sets: &[Value]| Project::in_set(bundle, json!({}), json!({}), sets).run("render");
    let [digests, tags] = ["Digest", "Tag"].map(|kind| mirror_set(kind, rules.clone()));
    let by_digest = with_container(json!({"image": format!("images.example/app@sha256:{}", "0".repeat(64))}));
    render(&by_digest, std::slice::from_ref(&digests)).ok().never_says("warning");
    render(&Bundle::app(), std::slice::from_ref(&digests)).warns("unmirrored-image").says("images.example/app:1.0.0");
    render(&Bundle::app(), &[digests, tags]).ok().never_says("warning");
}

/// The source has 2.0.0 under the tag that is still 1.0.0 in the mirror.
fn stale_mirror() -> (Registry, Registry) {
    let source = Registry::start();
    let mirror = Registry::start();
    source.push("team/app:1", &Image::of(&Bundle::new("app", "2.0.0")));
    mirror.push("team/app:1", &Image::of(&Bundle::app()));
    (source, mirror)
}

fn pulling(source: &str, sets: &[Value]) -> Project {
    let project = Project::new();
    project.config(
        json!({"operators": [{"name": "op", "bundle": format!("oci://{source}/team/app:1"), "namespace": "ops"}]}),
        sets,
    );
    project
}

#[test]
fn a_digest_mirror_is_the_last_resort_for_a_tag() {
    let (source, mirror) = stale_mirror();
    let rules = json!([{"source": source.host, "mirrors": [mirror.host]}]);
    let version = |kind: &str| {
        let project = pulling(&source.host, &[mirror_set(kind, rules.clone())]);
        let run = project.run("render").ok();
        assert!(!project.read("olmrender.lock").contains(&mirror.host));
        (project.locked()["ops/app"].clone(), run.stderr.contains("unmirrored-image"))
    };
    assert_eq!(version("Digest"), (json!("2.0.0"), false));
    assert_eq!(version("Tag"), (json!("1.0.0"), false));
    source.fail(Fault::Status(404), usize::MAX);
    assert_eq!(version("Digest"), (json!("1.0.0"), true));
}

#[test]
fn never_contact_source_has_no_exception() {
    let (source, mirror) = stale_mirror();
    let wide = json!({"source": source.host, "mirrors": [mirror.host], "mirrorSourcePolicy": "NeverContactSource"});
    pulling(&source.host, &[mirror_set("Digest", json!([wide]))]).run("render").warns("unmirrored-image");
    let narrow = json!({"source": format!("{}/team", source.host), "mirrors": [format!("{}/empty", mirror.host)]});
    let project = pulling(&source.host, &[mirror_set("Digest", json!([wide, narrow]))]);
    project.run("render").fails("registry").says(&format!("this is the mirror of {}/team/app", source.host));
    project.run("images").fails("registry");
    let renamed = json!({"mirrors": [{"source": "images.example", "mirror": source.host}]});
    let operators = json!([{"name": "op", "bundle": "oci://images.example/team/app:1", "namespace": "ops"}]);
    project
        .config(merged(renamed, json!({"operators": operators})), &[mirror_set("Tag", json!([wide]))])
        .run("render")
        .ok();
    let slip = merged(wide, json!({"mirrorSourcePolicy": "neverContactSource"}));
    pulling(&source.host, &[mirror_set("Tag", json!([slip]))]).run("render").fails("invalid-config");
    assert_eq!(source.requests(), [""; 0]);
}

#[test]
fn a_dead_mirror_is_given_up_once() {
    let (source, mirror) = stale_mirror();
    mirror.fail(Fault::Status(503), usize::MAX);
    let rules = json!([{"source": source.host, "mirrors": [mirror.host]}]);
    pulling(&source.host, &[mirror_set("Tag", rules)]).render();
    // Four tries, and one at its root to tell whether the whole host is down.
    assert_eq!(mirror.requests().len(), 5);
}

#[test]
fn images_lists_each_kind_in_each_format_before_the_mirror_is_filled() {
    let source = Registry::start();
    let mirror = Registry::start();
    let bundle = with_container(json!({"args": ["--worker=images.example/worker:1"], "env": [{"name": "FROM", "value": "images.example/team"}]}))
        .with("/spec", json!({"relatedImages": [{"name": "tool", "image": "elsewhere.example/tool:1"}]}));
    let catalog = format!("{}/catalog@{}", source.host, source.push_catalog(&Catalog::of([bundle.clone()])));
    let image = format!("{}/app@{}", source.host, source.push("app:1.0.0", &Image::of(&bundle)));
    let project = Project::new();
    let spec = json!({
        "catalogs": [{"name": "c", "image": format!("{}/catalog:latest", source.host)}],
        "mirrors": [{"source": "images.example", "mirror": "inside.example/m"}, {"source": source.host, "mirror": mirror.host}],
        "operators": [{"name": "app", "package": "app", "namespace": "ops"}],
    });
    project.config(spec, &[]);
    let lines =
        |flags: &str| project.run(&format!("images {flags}")).ok().stdout.lines().map(String::from).collect::<Vec<_>>();
    assert_eq!(lines("--kind bundle,catalog"), [image.as_str(), &catalog]);
    assert_eq!(lines("--kind workload"), ["images.example/app:1"]);
    assert_eq!(lines("--kind related"), ["elsewhere.example/tool:1", "images.example/worker:1"]);
    project.run("images").ok().says("images.example/team in FROM").says("does not hold these versions");
    let mapping =
        project.run("images --format mapping").warns("unmirrored-image").says("elsewhere.example/tool:1").stdout;
    assert!(mapping.contains("images.example/app:1=inside.example/m/app:1\n") && mapping.lines().count() == 4);
    let set = documents(&project.run("images --format imageset").ok().stdout).remove(0);
    assert_eq!(
        (&set["apiVersion"], items(&set["mirror"]["additionalImages"]).len()),
        (&json!("mirror.openshift.io/v2alpha1"), 5)
    );
    assert_eq!(project.run("images --format json").ok().json()["images"][0]["kinds"], json!(["bundle"]));
    assert!(project.state().is_empty());
    Project::lighthouse(json!({})).run("images --format mapping").fails("usage");
}

#[test]
fn two_images_cannot_share_a_destination() {
    let rules = ["images.example", "other.example"].map(|source| json!({"source": source, "mirror": "inside.example"}));
    let bundle = with_container(json!({"args": ["other.example/app:1"]}));
    Project::in_set(&bundle, json!({}), json!({"mirrors": rules}), &[])
        .run("images --format mapping")
        .fails("invalid-config")
        .says("both");
}

#[test]
fn an_image_set_gives_an_untagged_name_the_tag_that_a_node_pulls() {
    let container = |name: &str, image: &str| json!({"name": name, "image": image});
    let containers =
        [container("a", "images.invalid:5000/a"), container("b", "images.invalid/b:1"), container("c", "c")];
    let run =
        Project::with(&Bundle::app().pod(json!({"containers": containers})), json!({})).run("images --format imageset");
    let names = ["docker.io/library/c:latest", "images.invalid/b:1", "images.invalid:5000/a:latest"];
    assert_eq!(
        documents(&run.ok().stdout)[0]["mirror"]["additionalImages"],
        json!(names.map(|name| json!({"name": name})))
    );
}
