//! Pulling from a registry that fails, or is reached another way.

use crate::support::*;

pub fn setup() -> (Registry, Project) {
    let registry = Registry::start();
    let project = Project::new();
    registry.push("team/app:1", &Image::of(&Bundle::app()));
    project.operator(&format!("oci://{}/team/app:1", registry.host), json!({}));
    (registry, project)
}

#[test]
fn a_tag_is_locked_and_a_warm_cache_makes_no_request() {
    let (registry, project) = setup();
    project.render();
    let before = project.state();
    registry.push("team/app:1", &Image::of(&Bundle::new("app", "1.0.1")));
    registry.requests();
    project.render();
    assert_eq!(registry.requests(), [""; 0]);
    project.shell("rm -r .cache; olmrender render --offline").fails("offline");
    project.render();
    assert_eq!(project.state(), before);
    project.run("update").ok().says("1.0.0  1.0.1");
}

#[test]
fn a_locked_render_opens_a_catalog_only_for_what_is_embedded() {
    let (registry, project) = setup();
    let source = olm(
        "CatalogSource",
        "olm/c",
        json!({"sourceType": "grpc", "image": format!("{}/catalog:latest", registry.host)}),
    );
    project.config(json!({}), &[source, olm("Subscription", "operators/app", json!({"name": "app", "source": "c"}))]);
    let digest = registry.push_catalog(&Catalog::of([Bundle::app()]));
    assert_eq!(
        project.render().pod("olm/c-catalog")["spec"]["containers"][0]["image"],
        format!("{}/catalog@{digest}", registry.host)
    );
    registry.requests();
    project.shell("rm -r .cache; olmrender render --locked --check").ok();
    assert!(registry.requests().iter().all(|request| !request.contains("/catalog/")));

    registry.push("catalog:latest", &Catalog::of([Bundle::app(), Bundle::new("app", "2.0.0")]).image(None));
    project.shell("olmrender update; olmrender render; rm -r .cache; olmrender render --check; olmrender render --check --offline").ok();
    assert_eq!(project.locked()["operators/app"], "2.0.0");
}

#[test]
fn a_passing_fault_is_retried() {
    for fault in [Fault::Cut, Fault::Corrupt, Fault::Status(429), Fault::Status(503)] {
        let (registry, project) = setup();
        registry.fail(fault, 1);
        assert!(project.render().has("Deployment ops/app"));
    }
}

#[test]
fn a_lasting_fault_is_named_and_changes_nothing() {
    let faults = [
        (Fault::Cut, "registry", "cut short"),
        (Fault::Corrupt, "digest-mismatch", "digest"),
        (Fault::Status(429), "registry", "429"),
        (Fault::Status(401), "registry", "401"),
        (Fault::Status(404), "registry", "not found"),
    ];
    std::thread::scope(|scope| {
        for (fault, id, words) in faults {
            scope.spawn(move || {
                let (registry, project) = setup();
                project.render();
                let before = project.state();
                registry.push("team/app:2", &Image::of(&Bundle::new("app", "2.0.0")));
                registry.fail(fault, usize::MAX);
                registry.requests();
                project
                    .operator(&format!("oci://{}/team/app:2", registry.host), json!({}))
                    .run("render")
                    .fails(id)
                    .says(words)
                    .says("team/app");
                assert!(
                    project.state() == before
                        && registry.requests().len() < 20
                        && files(project.path(".cache/tmp")).is_empty()
                );
            });
        }
    });
}

#[test]
fn a_registry_that_never_answers_times_out() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let project = Project::new();
    project
        .shell(&format!("OLMRENDER_TIMEOUT=0.1 olmrender catalog list oci://{}/c:1", listener.local_addr().unwrap()))
        .fails("registry")
        .says("timed out");
}

#[test]
fn a_damaged_cache_is_pulled_again() {
    let (_registry, project) = setup();
    project.render();
    project
        .shell("for file in .cache/blobs/sha256/*; do echo damage >> $file; done; olmrender render --offline")
        .fails("offline");
    project.shell("olmrender render --check; olmrender render --check --offline").ok();
}

#[test]
fn runs_side_by_side_share_one_cache() {
    let (_registry, project) = setup();
    project.shell("for n in 1 2 3 4 5 6; do olmrender render -o out$n --lock $n.lock & pids+=($!); done; for pid in ${pids[@]}; do wait $pid; done").ok();
    assert!((2..=6).all(|n| files(project.path(&format!("out{n}"))) == files(project.path("out1"))));
}

#[test]
fn a_busy_token_service_is_retried_and_retry_after_is_heeded() {
    let (registry, project) = setup();
    registry.require_login("/token");
    registry.fail(Fault::Status(503), 1);
    project.render();
    registry.fail(Fault::Busy(2), 1);
    let start = std::time::Instant::now();
    project.run("update").ok();
    assert!(start.elapsed().as_secs() >= 2);
    registry.fail(Fault::Busy(3600), 1);
    project.run("update").fails("registry").says("a wait of 3600 s");
}

#[test]
fn pulls_overlap_eight_at_a_time_whatever_the_cores() {
    let (registry, project) = setup();
    let entry = |number: usize| {
        registry.push(&format!("op{number}:1"), &Image::of(&Bundle::new(&format!("op{number}"), "1.0.0")));
        json!({"name": format!("op{number}"), "bundle": format!("oci://{}/op{number}:1", registry.host), "namespace": "ops"})
    };
    project.config(json!({"operators": (0..12).map(entry).collect::<Value>()}), &[]);
    registry.delay(std::time::Duration::from_millis(400));
    project.shell("OLMRENDER_THREADS=1 olmrender render").ok();
    assert!((5..=8).contains(&registry.most_in_flight()));
}

#[test]
fn links_in_layers_lead_where_they_would_in_a_container() {
    let catalog = |version| Catalog::of([Bundle::new("app", version)]).files(None)["catalog.json"].clone();
    let [one, two] = ["1.0.0", "2.0.0"].map(catalog);
    let list = |layers: &[&[(&str, &str)]]| {
        let empty = Image::new(json!({"operators.operatorframework.io.index.configs.v1": "/configs"}));
        let image = layers.iter().fold(empty, |image, files| image.layer(files.iter().copied()));
        Project::new().write_all("layout", image.layout()).run("catalog list oci-layout:layout app")
    };
    list(&[&[("build/a.json", &one), ("configs/a.json", "=> build/a.json")]]).ok().says("1.0.0");
    list(&[&[("data/a.json", &one), ("configs", "-> data")]]).ok().says("1.0.0");
    list(&[&[("data/a.json", &one)], &[("configs/app", "-> ../data")]]).ok().says("1.0.0");
    list(&[&[("configs/a.json", &one), ("configs/b.json", "=> configs/a.json")], &[("configs/.wh.a.json", "")]])
        .ok()
        .says("1.0.0");
    list(&[&[("configs/app/old.json", &one)], &[("configs/app", &two)]]).ok().says("2.0.0").never_says("1.0.0");
    list(&[&[("configs/a.json", "-> missing.json")]]).fails("unsafe-path").says("leads to no file");
    list(&[&[("configs/a.json", &one), ("configs/again", "-> .")]]).fails("unsafe-path").says("circle");
}

/// The registry stands in for the proxy, so the name is never looked up.
#[test]
fn a_proxy_is_used_except_for_loopback_and_plain_http_only_if_named() {
    let ((registry, project), unused) = (setup(), Registry::start());
    project.shell(&format!("HTTP_PROXY=http://{} olmrender render -o -", unused.host)).ok();
    assert_eq!(unused.requests(), [""; 0]);
    let operators = json!([{"name": "op", "bundle": "oci://registry.invalid/team/app:1", "namespace": "ops"}]);
    let through_proxy = format!(
        "rm -rf .cache olmrender.lock; HTTP_PROXY=http://{0} HTTPS_PROXY=http://{0} olmrender render -o -",
        registry.host
    );
    registry.requests();
    project.config(json!({"operators": operators}), &[]).shell(&through_proxy).fails("registry");
    assert_eq!(registry.requests(), [""; 0]);
    project
        .config(json!({"operators": operators, "registries": [{"host": "registry.invalid", "plainHttp": true}]}), &[])
        .shell(&through_proxy)
        .ok();
    assert!(registry.requests()[0].starts_with("GET http://registry.invalid/v2/"));
}

#[test]
fn a_folder_that_fails_does_not_give_up_its_host() {
    for (status, tries) in [(400, 1), (502, 4)] {
        let (registry, project) = setup();
        let host = &registry.host;
        registry.gate(move |request| request.contains("/v2/old/").then_some((status, String::new(), "")));
        let rule = json!({"source": format!("{host}/team"), "mirrors": [format!("{host}/old")]});
        let set =
            object("config.openshift.io/v1", "ImageTagMirrorSet", "m", json!({"spec": {"imageTagMirrors": [rule]}}));
        let operator = json!({"name": "op", "bundle": format!("oci://{host}/team/app:1"), "namespace": "ops"});
        project.config(json!({"operators": [operator]}), &[set]).render();
        assert_eq!(registry.requests().iter().filter(|request| request.contains("/old/app/manifests/")).count(), tries);
    }
}

#[test]
fn a_bad_request_is_named_as_such() {
    let (registry, project) = setup();
    for refused in ["/v2/team/", "/v2/"] {
        registry.gate(move |request| request.contains(refused).then_some((400, String::new(), "")));
        project.run("render").fails("registry").says("status 400").never_says("TLS").never_says("tried");
    }
}
