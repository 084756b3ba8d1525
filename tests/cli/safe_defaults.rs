//! Settings whose plain use must not widen, lose or move anything.

use std::time::{Duration, SystemTime};

use x509_cert::der::DateTime;

use crate::support::*;

#[test]
fn a_pinned_catalog_is_served_by_fixed_releases() {
    let image = format!("images.example/shelf@sha256:{}", "a".repeat(64));
    let spec = json!({"sourceType": "grpc", "image": image, "grpcPodConfig": {"extractContent": {"catalogDir": "/c"}}});
    let objects = Project::new().config(json!({}), &[olm("CatalogSource", "ops/shelf", spec)]).render();
    let pod = &objects.pod("ops/shelf-catalog")["spec"];
    for container in items(&pod["initContainers"]).iter().chain(items(&pod["containers"])) {
        let image = text(&container["image"]);
        assert!(image.contains("@sha256:") || image.contains(":v"), "{image}");
        assert_ne!(container["imagePullPolicy"], "Always");
    }
}

#[test]
fn a_default_variable_replaces_only_its_namesake_of_the_proxy() {
    let bypassing = |hosts: &str| json!({"config": {"env": [{"name": "NO_PROXY", "value": hosts}]}});
    let proxy = json!({"httpsProxy": "http://proxy.example:3128", "noProxy": ".svc"});
    let variables = |own: Value| {
        let spec = json!({"proxy": proxy, "defaults": bypassing(".inside")});
        let objects = Project::in_set(&Bundle::app(), own, spec, &[]).render();
        let all = items(&objects.pod("ops/app")["spec"]["containers"][0]["env"]).iter();
        let of_proxy = all.filter(|variable| text(&variable["name"]).ends_with("_PROXY"));
        of_proxy.map(|variable| (text(&variable["name"]), variable["value"].clone())).collect::<Value>()
    };
    assert_eq!(variables(json!({})), json!({"HTTPS_PROXY": proxy["httpsProxy"], "NO_PROXY": ".inside"}));
    assert_eq!(variables(bypassing(".own")), json!({"NO_PROXY": ".own"}));
}

/// The fixture's CA with its end moved to this many days from now, and that day. Nothing here checks its signature.
fn ca_ending_in(days: i64) -> (String, String) {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let end = DateTime::from_unix_duration(Duration::from_secs(now.strict_add_signed(days * 86_400))).unwrap();
    let day = end.to_string()[..10].to_owned();
    let mut der = pem::parse(std::fs::read(fixture("ca.crt")).unwrap()).unwrap().into_contents();
    let not_after = memchr::memmem::find_iter(&der, b"\x17\x0d").nth(1).unwrap() + 2;
    der[not_after..not_after + 6].copy_from_slice(day[2..].replace('-', "").as_bytes());
    (pem::encode(&pem::Pem::new("CERTIFICATE", der)), day)
}

#[test]
fn check_fails_on_an_expired_ca_and_warns_before() {
    let trusting = |bundle: &Bundle, ca: &str| {
        Project::with(bundle, json!({"certificates": {"provider": "manual", "caBundle": ca}}))
    };
    let served = Bundle::app().webhook(json!({}));
    let [(expired, day), (near, _), (far, _)] = [-2, 60, 200].map(ca_ending_in);
    let project = trusting(&served, &expired);
    project.run("render --deny-warnings").ok();
    project.run("check").fails("ca-expired").says(&day);
    project.run("status").ok().says("CA EXPIRES").says(&day);
    assert_eq!(project.run("status --format json").json()["operators"][0]["caExpires"], day);
    trusting(&served, &near).run("check").warns("ca-expiring");
    trusting(&served, &format!("{expired}{far}")).run("check --deny-warnings").ok();
    trusting(&Bundle::app(), &expired).run("check --deny-warnings").ok();
}
