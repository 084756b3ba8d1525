//! Podman's `registries.conf`. Where a name is not on loopback, a registry stands in for the proxy, so none is looked up.

use crate::support::*;

const USERS: &str = ".home/.config/containers/registries.conf";
const SYSTEMS: &str = ".etc/containers/registries.conf";

/// A registry with the bundle under each of these names, and a project that wants it under the first.
fn setup(names: &[&str]) -> (Registry, Project) {
    let registry = Registry::start();
    for name in names {
        registry.push(&format!("{name}:1"), &Image::of(&Bundle::app()));
    }
    let project = Project::new();
    project.operator(&format!("oci://{}/{}:1", registry.host, names[0]), json!({}));
    (registry, project)
}

fn moved(prefix: &str, location: &str) -> String {
    format!("[[registry]]\nprefix = '{prefix}'\nlocation = '{location}'\n")
}

/// The repositories that were asked since the last call, in order.
fn asked(registry: &Registry) -> Vec<String> {
    let repository = |request: &String| {
        let path = request.split(' ').nth(1)?.split_once("/v2/")?.1;
        Some(path.split_once("/manifests/").or(path.split_once("/blobs/"))?.0.to_owned())
    };
    let mut names: Vec<String> = registry.requests().iter().filter_map(repository).collect();
    names.dedup();
    names
}

#[test]
fn a_mirror_serves_a_blocked_source_and_changes_no_name() {
    let (registry, project) = setup(&["team/app", "copy/app"]);
    let host = &registry.host;
    project.render();
    let before = project.state();
    asked(&registry);
    let blocked = format!("# Ours.\n[[registry]]\nlocation = '{host}/team'\nblocked = true\n");
    project.write(USERS, &blocked).run("render").ok();
    project.run("update").fails("registry").says("is blocked in").says("registries.conf:2");
    assert_eq!(asked(&registry), [""; 0]);
    project.write(USERS, format!("{blocked}[[registry.mirror]]\nlocation = '{host}/copy/'\n"));
    project.shell("rm -r .cache rendered olmrender.lock; olmrender render").ok();
    assert_eq!(asked(&registry), ["copy/app"]);
    assert_eq!(project.state(), before);
    project.write(USERS, format!("[registries.block]\nregistries = ['{host}']")).run("update").fails("registry");
}

#[test]
fn the_files_are_found_and_merged_as_podman_does() {
    let (registry, project) = setup(&["team/app", "a/app", "b/app", "c/app", "d/app", "e/app", "f/app"]);
    let to = |folder: &str| moved(&format!("{}/team", registry.host), &format!("{}/{folder}", registry.host));
    let expect = |variable: &str, folder: &str| {
        project.shell(&format!("rm -rf .cache; {variable} olmrender update")).ok();
        assert_eq!(asked(&registry), [format!("{folder}/app")]);
    };
    project.write(SYSTEMS, to("a") + &to("b") + &moved(&registry.host, "127.0.0.1:1"));
    expect("", "a");
    project.write("named.conf", to("f"));
    expect("CONTAINERS_REGISTRIES_CONF=named.conf", "f");
    project.write(&format!("{SYSTEMS}.d/1.conf"), to("b")).write(&format!("{SYSTEMS}.d/2.conf"), to("c"));
    project.write(&format!("{SYSTEMS}.d/3.conf.old"), "[");
    expect("", "c");
    project.write(USERS, to("d"));
    expect("", "d");
    expect("CONTAINERS_REGISTRIES_CONF=named.conf", "c");
    project.write(&format!("{USERS}.d/0.conf"), to("e"));
    expect("", "e");
    expect("CONTAINERS_REGISTRIES_CONF=named.conf", "e");
    project.shell("CONTAINERS_REGISTRIES_CONF=absent.conf olmrender update").exits(2).says("absent.conf");
}

#[test]
fn a_mirror_can_be_for_tags_or_for_digests() {
    let (registry, project) = setup(&["team/app", "copy/app"]);
    let host = &registry.host;
    let cases = [
        ("", "pull-from-mirror = 'tag-only'", ["copy/app"].as_slice(), "team/app"),
        ("", "pull-from-mirror = 'digest-only'", &["team/app", "copy/app"], "copy/app"),
        ("mirror-by-digest-only = true", "", &["team/app", "copy/app"], "copy/app"),
    ];
    for (of_registry, of_mirror, by_tag, by_digest) in cases {
        let mirror = format!("[[registry.mirror]]\nlocation = '{host}/copy'\n{of_mirror}");
        project.write(USERS, format!("[[registry]]\nlocation = '{host}/team'\n{of_registry}\n{mirror}"));
        project.shell("rm -rf .cache rendered olmrender.lock; olmrender render").ok();
        assert_eq!(asked(&registry), by_tag);
        project.shell("rm -r .cache; olmrender render --locked").ok();
        assert_eq!(asked(&registry), [by_digest]);
    }
}

#[test]
fn a_wildcard_covers_subdomains_and_insecure_allows_plain_http() {
    let (registry, project) = setup(&["team/app"]);
    project.operator("oci://eu.images.invalid/team/app:1", json!({}));
    let update = |table: &str| {
        project.write(USERS, format!("[[registry]]\nprefix = '*.images.invalid'\n{table}"));
        project.shell(&format!("HTTP_PROXY=http://{0} HTTPS_PROXY=http://{0} olmrender update", registry.host))
    };
    update("blocked = true").fails("registry").says("is blocked");
    update("Blocked = true").fails("registry").says("is blocked");
    update("insecure = true").ok();
    assert!(registry.requests()[0].starts_with("GET http://eu.images.invalid/v2/team/app/"));
    update(&format!("[[registry.mirror]]\nlocation = '{}'", registry.host)).ok();
    assert!(registry.requests()[0].starts_with("GET /v2/team/app/"));
}

#[test]
fn its_credential_helpers_are_asked() {
    let (registry, project) = setup(&["team/app"]);
    registry.require_login("YWRhOnNlc2FtZQ==");
    project.write(USERS, "credential-helpers = ['containers-auth.json', 'test']").write(
        "bin/docker-credential-test",
        "#!/bin/sh\ncat >/dev/null; echo '{\"Username\": \"ada\", \"Secret\": \"sesame\"}'",
    );
    project.shell("chmod +x bin/*; PATH=$PWD/bin:$PATH olmrender render").ok();
}

#[test]
fn a_faulty_file_stops_a_pull_with_its_line_and_nothing_else() {
    let (registry, project) = setup(&["team/app"]);
    let faults = [
        ("\n[[registry]\n", ":2:"),
        ("[[registry]]\nlocation = 'a.invalid'\nblocked = 'yes'", ":3:"),
        ("[[registry]]\nblocked = true", "has no `location`"),
        ("[[registry]]\nlocation = 'https://a.invalid'", "no scheme"),
        ("[[registry]]\nprefix = '*.a.invalid/team'", "a domain alone"),
        (
            "[[registry]]\nlocation = 'a.invalid'\nmirror = [{location = 'b.invalid', pull-from-mirror = 'tags'}]",
            "tag-only",
        ),
    ];
    for (text, words) in faults {
        project.write(USERS, text).run("render").fails("registry").says("registries.conf").says(words);
    }
    project.write(USERS, "[[registry]]\nlocation = 'a.invalid'\n[[Registry]]\nlocation = 'b.invalid'");
    project.run("render").fails("registry").says("in two ways").says("1 | [[registry]]").says("3 | [[Registry]]");
    assert_eq!(registry.requests(), [""; 0]);
    Project::with(&Bundle::app(), json!({})).write(USERS, "[").render();
    let saved_on_windows = format!("\u{feff}[[registry]]\r\nlocation = \"{}\"\r\nblocked = true\r\n", registry.host);
    project.write(USERS, saved_on_windows).run("render").fails("registry").says("is blocked");
}
