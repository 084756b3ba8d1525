//! Pulling from real registries.

use crate::support::process::{Server, crane_registry, free_port};
use crate::support::*;

fn push(project: &Project, name: &str, image: &Image) {
    project
        .write_all("layout", image.layout())
        .shell(&format!("SSL_CERT_FILE=ca.pem DOCKER_CONFIG=pusher crane push layout {name}"))
        .ok();
}

fn publish(project: &Project, host: &str, catalog: &Catalog) {
    for bundle in catalog.bundles() {
        push(
            project,
            &format!("{host}/{}:{}", bundle.package, bundle.version()),
            &Image::of(bundle).zstd_layer([("metadata/extra.yaml", "")]).behind_index(),
        );
    }
    push(project, &format!("{host}/catalog:latest"), &catalog.image(Some(host)));
}

fn input(host: &str) -> [Value; 3] {
    [
        olm("CatalogSource", "olm/c", json!({"sourceType": "grpc", "image": format!("{host}/catalog:latest")})),
        olm("OperatorGroup", "ops/og", json!({"targetNamespaces": ["ops"]})),
        olm("Subscription", "ops/app", json!({"name": "app", "source": "c", "sourceNamespace": "olm"})),
    ]
}

fn life_cycle(project: &Project, host: &str, server: Server) {
    let app = |version| Bundle::new("app", version).needs_api("Store");
    let first = [app("1.0.0"), Bundle::new("db", "1.0.0").owns("Store")];
    publish(project, host, &Catalog::of(first.clone()));
    let objects = project.render();
    assert!(["ops/app", "ops/db", "olm/c-catalog"].iter().all(|name| objects.has(&format!("Deployment {name}"))));
    let before = project.state();

    publish(project, host, &Catalog::of(first.into_iter().chain([app("1.1.0"), app("1.2.0")])));
    project.shell("olmrender render; rm -r .cache; olmrender render").ok();
    assert_eq!(project.state(), before);
    project.run("update").ok().says("1 more step to 1.2.0");
    assert_eq!(project.locked(), json!({"ops/app": "1.1.0", "ops/db": "1.0.0"}));

    drop(server);
    project.shell("olmrender render --offline --locked; olmrender render --check").ok();
    assert_eq!(project.render().pod("ops/app")["spec"]["containers"][0]["image"], "images.example/app:1.1.0");
}

#[test]
fn subscriptions_render_hold_update_and_work_offline() {
    let project = Project::new();
    let (host, server) = crane_registry(&project);
    life_cycle(project.write("olmrender.yaml", stream(&input(&host))), &host, server);
}

#[test]
fn a_missing_tag_and_a_sqlite_catalog_change_nothing() {
    let project = Project::new();
    let (host, _server) = crane_registry(&project);
    publish(&project, &host, &Catalog::of([Bundle::app()]));
    project.config(json!({}), &input(&host)).render();
    let before = project.state();
    let sqlite = Image::new(json!({"operators.operatorframework.io.index.database.v1": "/database/index.db"}))
        .layer([("database/index.db", "SQLite format 3\0")]);
    push(&project, &format!("{host}/catalog:latest"), &sqlite);
    project.run("update").fails("unsupported-catalog").says("opm migrate").says("v1.73.0");
    project
        .write("olmrender.yaml", project.read("olmrender.yaml").replace(":latest", ":missing"))
        .run("render")
        .fails("registry")
        .says("catalog:missing")
        .says("not found");
    assert_eq!(project.state(), before);
}

#[test]
fn tls_with_a_private_ca_and_a_password() {
    let project = Project::new();
    let port = free_port();
    let host = format!("127.0.0.1:{port}");
    let new_key = "openssl req -x509 -newkey rsa:2048 -nodes -days 2";
    project
        .shell(&format!(
            "{new_key} -subj /CN=ca -keyout ca.key -out ca.pem
             {new_key} -subj /CN=registry -keyout tls.key -out tls.pem -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        ))
        .ok();
    let settings = json!({
        "version": 0.1, "storage": {"inmemory": {}}, "auth": {"htpasswd": {"realm": "test", "path": "passwords"}},
        "http": {"addr": host, "tls": {"certificate": "tls.pem", "key": "tls.key"}},
    });
    // The password is open-sesame.
    project
        .write("passwords", "ada:$2b$05$lSJ55awqrkA7frUcbcQ8POur7rslRTIGo5mch9Xdq4CHmMq96CvdW\n")
        .write("registry.json", settings.to_string());
    let server = Server::start(&project, "docker-registry serve registry.json", Some(port));
    let login = |base64: &str| json!({"auths": {&host: {"auth": base64}}}).to_string();
    project.write("pusher/config.json", login("YWRhOm9wZW4tc2VzYW1l"));

    project.config(json!({}), &input(&host)).run("render").fails("registry").says("caFile");
    let insecure = format!("[[registry]]\nlocation = '{host}'\ninsecure = true");
    project
        .write("insecure.conf", insecure)
        .shell("CONTAINERS_REGISTRIES_CONF=insecure.conf olmrender render")
        .fails("registry")
        .says("401");
    project
        .config(json!({"registries": [{"host": host, "caFile": "ca.pem"}]}), &input(&host))
        .run("render")
        .fails("registry")
        .says("401");
    project
        .write(".home/.docker/config.json", login("YWRhOndyb25n"))
        .run("render")
        .fails("registry")
        .says("config.json")
        .never_says("YWRhOndyb25n");
    life_cycle(project.write(".home/.docker/config.json", project.read("pusher/config.json")), &host, server);
}

#[test]
fn a_self_signed_certificate_is_trusted_if_it_is_the_very_one_named() {
    let project = Project::new();
    let port = free_port();
    let host = format!("127.0.0.1:{port}");
    let new = |name: &str| {
        format!(
            "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=r -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
        )
    };
    project.shell(&format!("{}; {}", new("ca"), new("other"))).ok();
    let settings = json!({"version": 0.1, "storage": {"inmemory": {}}, "http": {"addr": host, "tls": {"certificate": "ca.pem", "key": "ca.key"}}});
    project.write("registry.json", settings.to_string());
    let _server = Server::start(&project, "docker-registry serve registry.json", Some(port));
    push(&project, &format!("{host}/catalog:1"), &Catalog::of([Bundle::app()]).image(None));
    let list = |host: &str, flags: &str| project.run(&format!("catalog list oci://{host}/catalog:1 {flags}"));
    list(&host, "--ca-file ca.pem").ok().says("app");
    list(&host, "--ca-file other.pem").fails("registry").says("not trusted");
    list(&host, "--ca-file ca.key").fails("registry").says("no certificate in PEM form");
    list(&format!("localhost:{port}"), "--ca-file ca.pem").fails("registry").says("another name");
    project.write(&format!(".home/.config/containers/certs.d/{host}/ca.crt"), project.read("ca.pem"));
    list(&host, "").ok();
}

/// The commands of the manual's page on air gaps that come under this heading.
fn recipe(heading: &str) -> String {
    manual_script("docs/air-gap.md", heading)
}

#[test]
fn what_images_lists_is_enough_to_render_and_run_behind_an_air_gap() {
    let project = Project::new();
    let (outside, first) = crane_registry(&project);
    let (inside, _second) = crane_registry(&project);
    let app = |version: &str| {
        let container = json!({"name": "m", "image": format!("{outside}/manager:1"), "args": [format!("--worker={outside}/worker:1")]});
        Bundle::new("app", version).pod(json!({"containers": [container]}))
    };
    for name in ["manager", "worker"] {
        push(&project, &format!("{outside}/{name}:1"), &Image::new(json!({})).layer([("name", name)]));
    }
    publish(&project, &outside, &Catalog::of([app("1.0.0")]));
    project.config(json!({}), &input(&outside)).render();
    let lock = project.read("olmrender.lock");
    publish(&project, &outside, &Catalog::of([app("1.0.0"), app("1.1.0")]));

    project.config(json!({"mirrors": [{"source": outside, "mirror": format!("{inside}/m")}]}), &input(&outside));
    project.shell(&format!("rm -r .cache\n{}", recipe("Copy the images"))).ok();
    drop(first);
    project.shell("rm -r .cache rendered; olmrender render --locked --deny-warnings").ok();
    assert_eq!(project.read("olmrender.lock"), lock);
    let named = project.shell(r"grep -rhoE '127\.0\.0\.1:[0-9]+/[^ ]+' rendered | sort -u").ok().stdout;
    assert_eq!(named.lines().count(), 3, "{named}");
    for image in named.lines() {
        assert!(image.starts_with(&inside));
        project.shell(&format!("crane validate --remote {image}")).ok();
    }
}

#[test]
fn the_recipe_for_cosign_accepts_what_is_signed_and_refuses_what_is_not() {
    let project = Project::new();
    let (host, _server) = crane_registry(&project);
    publish(&project, &host, &Catalog::of([Bundle::app()]));
    project.config(json!({}), &input(&host)).render();
    // Anything but loopback would go to this proxy, which is not there.
    let cosign = |script: &str| {
        project.shell(&format!(
            "export COSIGN_PASSWORD= HTTPS_PROXY=http://127.0.0.1:1 HTTP_PROXY=http://127.0.0.1:1\n{script}"
        ))
    };
    let sign = |kind: &str| {
        let flags = "--key cosign.key --yes --use-signing-config=false --tlog-upload=false";
        cosign(&format!("cosign sign {flags} $(olmrender images --kind {kind})")).ok();
    };
    cosign("cosign generate-key-pair").ok();
    sign("catalog");
    assert_ne!(cosign(&recipe("Verify signatures")).says("no signatures").status, 0);
    sign("bundle");
    cosign(&recipe("Verify signatures")).ok();
}
