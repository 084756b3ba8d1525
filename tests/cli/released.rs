//! What an earlier release wrote opens as it is. Nothing here can be blessed.

use crate::support::*;

/// The config, lock and directory that this release wrote, with the config in the project's folder.
pub fn written_by(release: &str) -> Project {
    let project = Project::new();
    let stored = fixture(&format!("formats/{release}"));
    let bundles = fixture("bundles");
    project.shell(&format!("cp -r '{stored}'/. . && sed -i 's|../../bundles|{bundles}|' olmrender.yaml")).ok();
    project
}

/// The oldest, whose folders have no record.
pub fn released() -> Project {
    written_by("cad0b95")
}

#[test]
fn its_files_render_under_locked_with_none_renamed_or_deleted() {
    for release in ["cad0b95", "2c2831c"] {
        let project = written_by(release);
        let before = project.state();
        project.run("status").ok().never_says("not rendered").never_says("not in the config");
        project.run("diff --fail-on operator-removed,object-removed,renamed,watch-scope,immutable-field").ok();
        project.run("render --locked --offline --deny-warnings").ok().says(" 0 deleted");
        let after = project.state();
        let lost: Vec<&String> = before.keys().filter(|path| !after.contains_key(*path)).collect();
        assert!(lost.is_empty(), "{release} loses {lost:?}");
        assert_eq!(after["lock"], before["lock"]);
        project.run("render --locked --check").ok();
    }
}
