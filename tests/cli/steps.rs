//! `diff` asks for a review of a move that goes backwards or passes over a version.

use crate::support::*;

fn app(version: &str) -> Bundle {
    Bundle::new("app", version)
}

/// Each finding about the move itself that needs review, as its class and detail.
fn judged(project: &Project, flags: &str) -> Vec<String> {
    let run = project.run(&format!("diff --format json --fail-on review {flags}"));
    let report = run.json();
    let of_move = items(&report["findings"]).iter().filter(|it| it["change"] == "moves" && it["class"] != "version");
    let found: Vec<_> = of_move.map(|it| format!("{} {}", text(&it["class"]), text(&it["detail"]))).collect();
    run.exits(i32::from(!found.is_empty()));
    found
}

#[test]
fn a_catalogs_edges_say_what_is_passed_over() {
    let project = Project::asking_for(["app".into()], &Catalog::of([app("1.0.0")]));
    project.render();
    let lock = project.read("olmrender.lock");
    let after = |catalog: Catalog, flags: &str| {
        project.write_all("c", catalog.files(None)).write("olmrender.lock", &lock).run(&format!("update {flags}")).ok();
        judged(&project, "")
    };
    let line = || Catalog::of(["1.0.0", "2.0.0", "3.0.0"].map(app));
    assert!(after(line(), "").is_empty());
    assert!(after(line().add("stable", app("4.0.0"), json!({"skipRange": "<4.0.0"})), "--latest").is_empty());
    assert_eq!(after(Catalog::of([app("5.0.0")]), "--force"), ["version-skipped 1.0.0 -> 5.0.0"]);
    assert_eq!(after(line(), "--latest"), ["version-skipped 1.0.0 -> 3.0.0, past 2.0.0"]);

    let accepted = "\"accept\": [{\"operator\": \"app\", \"version\": \"3.0.0\", \"reason\": \"It keeps no state.\"}], \"catalogs\"";
    project.write("olmrender.yaml", project.read("olmrender.yaml").replace("\"catalogs\"", accepted));
    project.run("diff --fail-on review").ok();
}

#[test]
fn a_bundle_has_only_the_edges_of_its_own_csv() {
    let project = Project::with(&app("2.0.0"), json!({}));
    project.render();
    let to = |version, spec: Value| judged(project.bundle("bundle", &app(version).with("/spec", spec)), "");
    assert!(to("4.0.0", json!({})).is_empty());
    assert!(to("3.0.0", json!({"replaces": "app.v2.0.0"})).is_empty());
    assert!(to("3.0.0", json!({"replaces": "app.v1.0.0"})).is_empty());
    assert!(to("4.0.0", json!({"replaces": "app.v3.0.0", "skips": ["app.v2.0.0"]})).is_empty());
    assert_eq!(to("4.0.0", json!({"replaces": "app.v3.0.0"})), ["version-skipped 2.0.0 -> 4.0.0, past 3.0.0"]);
    assert_eq!(to("1.0.0", json!({})), ["downgrade 2.0.0 -> 1.0.0"]);
    project.run("render -o older").ok();
    assert_eq!(judged(&project, "--old rendered --new older"), ["downgrade 2.0.0 -> 1.0.0"]);
}
