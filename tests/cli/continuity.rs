//! A version moves only along an edge, when asked, whatever happens to the lock and to names.

use crate::released::released;
use crate::support::*;

fn catalog(versions: &[&str]) -> Catalog {
    let of = |version: &&str| {
        [
            Bundle::new("app", version).needs_api("Store"),
            Bundle::new("db", version).owns("Store"),
            Bundle::new("web", version),
        ]
    };
    Catalog::of(versions.iter().flat_map(of))
}

fn spec(more: Value) -> Value {
    let app = merged(json!({"name": "app", "package": "app", "namespace": "ops", "watch": "own"}), more);
    json!({"catalogs": [{"name": "c", "path": "c"}], "operators": [app]})
}

/// Rendered at 1.0.0, after which the catalog has grown by two steps.
fn behind(more: &[Value]) -> Project {
    let project = Project::new();
    project.write_all("c", catalog(&["1.0.0"]).files(None)).config(spec(json!({})), more).render();
    project.write_all("c", catalog(&["1.0.0", "2.0.0", "3.0.0"]).files(None));
    project
}

#[track_caller]
fn assert_all_at(project: &Project, version: &str) {
    let objects = Objects::in_folder(project.path("rendered"));
    for deployment in objects.of_kind("Deployment") {
        let image = text(&deployment["spec"]["template"]["spec"]["containers"][0]["image"]);
        assert!(image.ends_with(version), "{image}");
    }
}

fn web_subscription() -> Value {
    olm("Subscription", "operators/web", json!({"name": "web", "source": "c"}))
}

#[test]
fn a_lost_lock_or_entry_is_recovered_from_the_directory() {
    for loss in ["rm olmrender.lock", "printf 'formatVersion: 1\noperators: []\n' > olmrender.lock"] {
        let project = behind(&[]);
        let before = project.state();
        project.shell(loss).ok();
        project.run("render --locked").fails("lock-outdated");
        project.run("render").warns("recovered-version").says("app.v1.0.0").says("db.v1.0.0");
        assert_eq!(project.state(), before);
    }
}

#[test]
fn a_directory_with_no_record_recovers_a_lost_lock_too() {
    let project = released();
    let lock = project.read("olmrender.lock");
    project.shell("rm olmrender.lock; olmrender render").warns("recovered-version");
    assert_eq!(project.read("olmrender.lock"), lock);
}

#[test]
fn a_lost_version_that_the_catalog_has_dropped_moves_only_on_request() {
    let project = behind(&[]);
    let pruned = ["app", "db"].into_iter().fold(Catalog::default(), |catalog, package| {
        let bundle = Bundle::new(package, "2.0.0");
        let bundle = if package == "app" { bundle.needs_api("Store") } else { bundle.owns("Store") };
        catalog.add("stable", bundle, json!({"skipRange": "<2.0.0"}))
    });
    project.write_all("c", pruned.files(None)).shell("rm olmrender.lock; olmrender render").fails("no-upgrade-edge");
    project.shell("olmrender update; olmrender render").ok();
    assert_all_at(&project, "2.0.0");
}

#[test]
fn renaming_the_config_a_catalog_or_the_namespace_moves_nothing() {
    let project = behind(&[]);
    project.shell("mv olmrender.yaml prod.yaml; olmrender render prod.yaml; rm prod.*").warns("recovered-version");
    assert_all_at(&project, "1.0.0");

    let renamed = merged(spec(json!({})), json!({"catalogs": [{"name": "renamed", "path": "c"}]}));
    project.config(renamed, &[]).run("render --deny-warnings").ok().says("0 files written");

    project
        .config(spec(json!({"namespace": "moved"})), &[])
        .run("render")
        .warns("object-removed")
        .says("Deployment ops/app");
    assert_eq!(project.locked(), json!({"moved/app": "1.0.0", "moved/db": "1.0.0"}));

    project
        .config(spec(json!({"namespace": "again"})), &[])
        .shell("rm -r rendered; olmrender render -o -")
        .ok()
        .never_says(":3.0.0");
}

#[test]
fn an_operator_that_becomes_a_dependency_keeps_its_version_and_folder() {
    let project = behind(&[]);
    let mut both = spec(json!({}));
    both["operators"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "db", "package": "db", "namespace": "ops", "watch": "own"}));
    project.config(both, &[]).run("render --deny-warnings").ok();
    project.config(spec(json!({})), &[]).run("render --deny-warnings").ok();
    assert_all_at(&project, "1.0.0");
}

#[test]
fn a_lock_that_jumps_is_refused_unless_update_made_the_jump() {
    let project = behind(&[]);
    let ahead = behind(&[]);
    ahead.shell("rm -r rendered olmrender.lock; olmrender render").ok();
    let own = project.read("olmrender.lock");
    project.write("olmrender.lock", ahead.read("olmrender.lock"));
    for command in ["render", "render --locked", "render -o -", "check", "update"] {
        project.run(command).fails("no-upgrade-edge").says("holds app.v1.0.0").says("holds db.v1.0.0");
    }
    for steps in ["olmrender update --latest", "olmrender update; olmrender update --latest"] {
        project
            .write("olmrender.lock", &own)
            .shell(&format!("olmrender render --force; {steps}; olmrender render --locked"))
            .ok();
        assert_all_at(&project, "3.0.0");
    }
    project.write("olmrender.lock", &own).run("render").fails("no-upgrade-edge").says("no upgrade");
}

#[test]
fn nothing_moves_again_until_its_last_move_is_rendered() {
    let project = behind(&[]);
    project.run("update").ok();
    project.run("update --exit-code").ok().says("still holds 1.0.0");
    assert_eq!(project.locked(), json!({"ops/app": "2.0.0", "ops/db": "2.0.0"}));
    for command in ["update", "render"] {
        let run = project.config(spec(json!({"version": "3.0.0"})), &[]).run(command);
        run.fails("no-upgrade-edge").says("would pass over app.v2.0.0");
    }
    project.config(spec(json!({})), &[]).shell("olmrender render; olmrender update; olmrender render").ok();
    assert_all_at(&project, "3.0.0");
}

#[test]
fn an_edge_that_cannot_be_confirmed_needs_force() {
    let project = Project::new();
    let registry = Registry::start();
    let web = |versions: &[&str]| Catalog::of(versions.iter().map(|version| Bundle::new("web", version)));
    let catalogs = json!([{"name": "c", "image": format!("{}/catalog:latest", registry.host)}]);
    registry.push_catalog(&web(&["1.0.0"]));
    project.config(json!({"catalogs": catalogs}), &[web_subscription()]).render();
    registry.push_catalog(&web(&["1.0.0", "2.0.0"]));
    project.run("update").ok();
    // The lock still names the bundle's image, but the catalog is not to be had at this digest.
    let digest = documents(&project.read("olmrender.lock"))[0]["catalogs"][0]["digest"].clone();
    project.write(
        "olmrender.lock",
        project.read("olmrender.lock").replace(text(&digest), &format!("sha256:{}", "0".repeat(64))),
    );
    project.run("render --offline").fails("unchecked-move").says("--force");
    project.run("diff --offline --fail-on review").exits(1).says("Versions passed over");
    assert_all_at(&project, "1.0.0");
    project.run("render --offline --force").ok();
    assert_all_at(&project, "2.0.0");
}

#[test]
fn an_edited_or_doubled_entry_is_refused() {
    let edits = [
        "sed -i 's/version: 1.0.0/version: 2.0.0/' olmrender.lock",
        "sed -n '/^- namespace/,$p' olmrender.lock > more; cat more >> olmrender.lock",
    ];
    for edit in edits {
        behind(&[]).shell(&format!("{edit}; olmrender render --check --locked")).fails("invalid-lock");
    }
}

#[test]
fn a_run_that_sees_part_of_the_input_drops_no_entry() {
    let project = behind(&[web_subscription()]);
    let before = project.locked();
    project.config(spec(json!({})), &[]);
    for command in ["render -o -", "render -o preview", "update --operator db --dry-run"] {
        project.run(command).ok();
        assert_eq!(project.locked(), before, "{command}");
    }
    project.run("update --operator db").ok();
    assert_eq!(project.locked(), merged(before, json!({"ops/db": "2.0.0"})));
    project.run("render --allow-removal web").ok();
    assert_eq!(project.locked(), json!({"ops/app": "1.0.0", "ops/db": "2.0.0"}));
}

#[test]
fn two_overlays_share_a_lock() {
    let project = behind(&[]);
    let other = json!({"lock": "olmrender.lock", "output": "other", "catalogs": [{"name": "c", "path": "c"}]});
    project.write("other.yaml", stream(&[operator_set(other), web_subscription()]));
    project.shell("olmrender render other.yaml; olmrender render; olmrender render other.yaml --locked --check").ok();
    assert_eq!(project.locked(), json!({"operators/web": "3.0.0", "ops/app": "1.0.0", "ops/db": "1.0.0"}));
}

#[test]
fn two_updates_at_once_both_land_and_through_a_link() {
    let project = behind(&[web_subscription()]);
    project.shell("mv olmrender.lock start; ln -s real.lock olmrender.lock").ok();
    for _ in 0..10 {
        project
            .shell("cp start real.lock; olmrender update --operator web & olmrender update --operator app; wait $!")
            .ok();
        assert_eq!(project.read("real.lock").matches("version: 2.0.0").count(), 2);
    }
}

#[test]
fn a_dependency_is_updated_by_its_own_name() {
    let project = Project::new();
    let operators = ["a", "b"].map(|name| json!({"name": name, "package": "app", "namespace": name, "watch": "own"}));
    project.write_all("c", catalog(&["1.0.0"]).files(None));
    project.config(merged(spec(json!({})), json!({"operators": operators})), &[]).render();
    project.write_all("c", catalog(&["1.0.0", "2.0.0"]).files(None)).run("update --operator b-db").ok();
    assert_eq!(project.locked(), json!({"a/app": "1.0.0", "a/db": "1.0.0", "b/app": "1.0.0", "b/db": "2.0.0"}));
}

#[test]
fn content_of_another_version_or_package_is_refused() {
    for content in [Bundle::new("app", "3.0.0"), Bundle::new("web", "1.0.0")] {
        let project = Project::new();
        let registry = Registry::start();
        project.write_all("c", Catalog::of([Bundle::app()]).files(Some(&registry.host)));
        registry.push("app:1.0.0", &Image::of(&content));
        project.config(spec(json!({})), &[]).run("render").fails("invalid-catalog").says(content.name());
    }
}

#[test]
fn a_tag_that_moved_is_not_followed_when_the_lock_is_lost() {
    let project = Project::new();
    let registry = Registry::start();
    let old = registry.push("app:latest", &Image::of(&Bundle::app()));
    project.operator(&format!("oci://{}/app:latest", registry.host), json!({})).render();
    let new = registry.push("app:latest", &Image::of(&Bundle::new("app", "3.0.0")));
    // The cache has the content that the lock names, but not as the content of this image.
    project
        .write("olmrender.lock", project.read("olmrender.lock").replace(&old, &new))
        .run("render")
        .fails("digest-mismatch");
    project.shell("rm olmrender.lock; olmrender render").fails("no-upgrade-edge");
    project.shell("olmrender update; olmrender render --locked").ok().says("moves from app.v1.0.0 to app.v3.0.0");
}

#[test]
fn a_version_behind_the_locked_digest_points_to_update() {
    let project = Project::new();
    let registry = Registry::start();
    let catalogs = json!({"catalogs": [{"name": "c", "image": format!("{}/catalog:latest", registry.host)}]});
    registry.push_catalog(&catalog(&["1.0.0"]));
    project.config(merged(spec(json!({})), catalogs.clone()), &[]).render();
    registry.push_catalog(&catalog(&["1.0.0", "2.0.0"]));
    project.config(merged(spec(json!({"version": "2.0.0"})), catalogs), &[]);
    project.run("render").fails("not-in-catalog").says("digest in the lock").says("olmrender update");
    project.shell("olmrender update; olmrender render --locked").ok();
}

#[test]
fn an_abandoned_preview_decides_nothing() {
    let project = behind(&[]);
    let before = project.state();
    for preview in ["render -o -", "render -o preview"] {
        project.config(spec(json!({"version": "2.0.0"})), &[]).run(preview).ok().says("preview of a move");
        project.config(spec(json!({})), &[]).run("render").ok();
        assert_eq!(project.state(), before);
    }
    let with_web = |version| {
        let web = json!({"name": "web", "package": "web", "namespace": "web", "version": version});
        project.config(merged(spec(json!({})), json!({"operators": [spec(json!({}))["operators"][0], web]})), &[])
    };
    with_web("1.0.0").run("render -o -").ok();
    with_web("3.0.0").run("render").ok();
}

#[test]
fn update_does_not_follow_a_tag_backwards() {
    let project = Project::new();
    let registry = Registry::start();
    registry.push("app:latest", &Image::of(&Bundle::new("app", "3.0.0")));
    project.operator(&format!("oci://{}/app:latest", registry.host), json!({})).render();
    registry.push("app:latest", &Image::of(&Bundle::app()));
    project.run("update").warns("outdated-choice");
    assert_eq!(project.locked()["ops/app"], "3.0.0");
    project.shell("olmrender update --force; olmrender render --locked").ok();
    assert_eq!(project.locked()["ops/app"], "1.0.0");
}

#[test]
fn a_dependency_that_was_not_asked_for_goes_no_further_than_it_must() {
    let project = behind(&[]);
    let newer =
        catalog(&["1.0.0", "2.0.0", "3.0.0"]).add("stable", Bundle::new("db", "4.0.0").owns("Store"), json!({}));
    let newer = newer.add("stable", Bundle::new("app", "4.0.0").needs_package("db", ">=3.0.0"), json!({}));
    project.write_all("c", newer.files(None)).run("update --operator app --latest").ok();
    assert_eq!(project.locked(), json!({"ops/app": "4.0.0", "ops/db": "3.0.0"}));
}

#[test]
fn a_lock_that_is_behind_a_live_install_is_refused() {
    let project = behind(&[web_subscription()]);
    let export = merged(web_subscription(), json!({"status": {"installedCSV": "web.v3.0.0"}}));
    project
        .config(spec(json!({})), &[export])
        .run("render")
        .fails("live-olm-install")
        .says("OLM runs web.v3.0.0, but olmrender.lock has web.v1.0.0");
}
