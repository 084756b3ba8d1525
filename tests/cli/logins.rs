//! Where a login is found, and who gets it.

use crate::registries::setup;
use crate::support::*;

/// `ada:open-sesame`.
const LOGIN: &str = "YWRhOm9wZW4tc2VzYW1l";

#[test]
fn credentials_come_from_docker_podman_or_a_helper_and_go_nowhere_else() {
    for (file, scope) in [
        (".home/.docker/config.json", Some("")),
        (".home/.config/containers/auth.json", Some("/team")),
        (".home/.docker/config.json", None),
    ] {
        let ((registry, project), storage) = (setup(), Registry::start());
        storage.push("team/app:1", &Image::of(&Bundle::app()));
        registry.require_login(LOGIN);
        registry.fail(Fault::Redirect(storage.host.clone()), usize::MAX);
        project.run("render").fails("registry").says("no credentials");
        let config = scope.map_or(
            json!({"credHelpers": {&registry.host: "test"}}),
            |scope| json!({"auths": {format!("{}{scope}", registry.host): {"auth": LOGIN}}}),
        );
        project.write(file, config.to_string()).write(
            "bin/docker-credential-test",
            "#!/bin/sh\ncat >/dev/null; echo '{\"Username\": \"ada\", \"Secret\": \"open-sesame\"}'",
        );
        let run = project.shell("chmod +x bin/*; PATH=$PWD/bin:$PATH olmrender render").ok();
        let redirected = storage.requests();
        assert!(!redirected.is_empty());
        let seen = format!("{run:?}{:?}{redirected:?}{:?}", project.state(), files(project.path(".cache")));
        assert!(["sesame", LOGIN, "granted"].iter().all(|secret| !seen.contains(secret)));
    }
}

#[test]
fn a_refused_login_is_not_echoed() {
    let (registry, project) = setup();
    registry.require_login("another");
    project.write(".home/.docker/config.json", json!({"auths": {&registry.host: {"auth": LOGIN}}}).to_string());
    project.run("render").fails("registry").says("config.json").never_says(LOGIN).never_says("sesame");
}

#[test]
fn a_helper_beats_a_stale_entry_and_empty_fields_are_ignored() {
    let (registry, project) = setup();
    registry.require_login(LOGIN);
    let helper = "#!/bin/sh\ncat >/dev/null; echo '{\"Username\": \"ada\", \"Secret\": \"open-sesame\"}'";
    project.write("bin/docker-credential-test", helper);
    let with = |store: &str, entry: Value| {
        let config = json!({"credsStore": store, "auths": {format!("https://{}/v1/", registry.host): entry}});
        project.write(".home/.docker/config.json", config.to_string());
        project.shell("chmod +x bin/*; PATH=$PWD/bin:$PATH olmrender update")
    };
    with("test", json!({"auth": ""})).ok();
    with("test", json!({"auth": "YWRhOm9sZA=="})).ok();
    with("", json!({"auth": LOGIN, "identitytoken": ""})).ok();
    with("missing", json!({})).fails("registry").says("docker-credential-missing");
}

#[test]
fn an_identity_token_is_traded_by_the_refresh_grant() {
    let (registry, project) = setup();
    registry.require_login("grant_type=refresh_token&refresh_token=long-lived");
    let config = json!({"auths": {&registry.host: {"auth": LOGIN, "identitytoken": "long-lived"}}});
    project.write(".home/.docker/config.json", config.to_string()).render();
}

fn challenge(host: &str, scope: &str) -> (u16, String, &'static str) {
    (401, format!("WWW-Authenticate: Bearer realm=\"http://{host}/token\",scope=\"{scope}\""), "")
}

#[test]
fn a_token_has_every_scope_that_was_named() {
    let (registry, project) = setup();
    let host = registry.host.clone();
    registry.gate(move |request| {
        let has = |words: &[&str]| words.iter().all(|word| request.contains(word));
        let token = |body| Some((200, String::new(), body));
        if has(&["/token", "scope=repository%3Ateam%2Fapp%3Apull", "%3Aupstream%3A", "%3Aother%3A"]) {
            token(if has(&["%3Alayers%3A"]) { r#"{"token": "good-for-layers"}"# } else { r#"{"token": "good"}"# })
        } else if !has(&["Bearer good"]) {
            Some(challenge(&host, "repository:upstream:pull repository:other:pull"))
        } else {
            (has(&["/blobs/"]) && !has(&["for-layers"])).then(|| challenge(&host, "repository:layers:pull"))
        }
    });
    assert!(project.render().has("Deployment ops/app"));
}

#[test]
fn a_registry_behind_a_redirect_gets_its_own_login_and_no_other() {
    let ((front, project), home) = (setup(), Registry::start());
    home.push("team/app:1", &Image::of(&Bundle::app()));
    let (front_host, home_host) = (front.host.clone(), home.host.clone());
    front.gate(move |request| match request.split(' ').nth(1).unwrap() {
        path if path.starts_with("/token") => Some((200, String::new(), r#"{"token": "of-the-front"}"#)),
        _ if !request.contains("Bearer of-the-front") => Some(challenge(&front_host, "")),
        path => Some((307, format!("Location: http://{home_host}{path}"), "")),
    });
    let update =
        |auths: Value| project.write(".home/.docker/config.json", json!({"auths": auths}).to_string()).run("update");
    home.require_login("/token");
    update(json!({&front.host: {"auth": LOGIN}})).ok();
    home.require_login("Ym9iOmhvbWU=");
    update(json!({&front.host: {"auth": LOGIN}})).fails("registry").says(&format!("on to {}, where access", home.host));
    update(json!({&front.host: {"auth": LOGIN}, &home.host: {"auth": "Ym9iOmhvbWU="}})).ok();
    let [at_front, at_home] = [&front, &home].map(|registry| registry.requests().concat());
    assert!(!at_home.contains(LOGIN) && !at_home.contains("of-the-front"));
    assert!(!at_front.contains("Ym9iOmhvbWU=") && !at_front.contains("granted"));
}

/// A second registry stands in for the proxy, so the name of the token service is never looked up.
#[test]
fn a_token_service_without_tls_gets_a_login_only_if_it_is_named() {
    let ((registry, project), service) = (setup(), Registry::start());
    registry.gate(|request| (!request.contains("Bearer good")).then(|| challenge("tokens.invalid", "")));
    let answer_if = |needed: &'static str| {
        service.gate(move |request| {
            Some((if request.contains(needed) { 200 } else { 401 }, String::new(), r#"{"token": "good"}"#))
        });
    };
    let update = |entry: Value| {
        project.write(".home/.docker/config.json", json!({"auths": {&registry.host: entry}}).to_string());
        project.shell(&format!("HTTP_PROXY=http://{} olmrender update", service.host))
    };
    answer_if("/token");
    update(json!({"identitytoken": LOGIN})).ok();
    answer_if(LOGIN);
    update(json!({"auth": LOGIN})).fails("registry").says("tokens.invalid has no TLS");
    assert!(!service.requests().concat().contains(LOGIN));
    let operator = json!({"name": "op", "bundle": format!("oci://{}/team/app:1", registry.host), "namespace": "ops"});
    project
        .config(json!({"operators": [operator], "registries": [{"host": "tokens.invalid", "plainHttp": true}]}), &[]);
    update(json!({"auth": LOGIN})).ok();
}
