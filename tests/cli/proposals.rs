//! The example's scheduled upgrade, with real git and a stand-in for GitHub's client.

use crate::support::*;

struct Repository(Project);

impl Repository {
    /// The clusters `dev` and `prod` are rendered at 1.0.0 and pushed, and the catalog has `next` too.
    fn new(next: Bundle) -> Self {
        let project = Project::new();
        let entry = json!({"name": "app", "package": "app", "namespace": "ops"});
        let set =
            stream(&[operator_set(json!({"catalogs": [{"name": "c", "path": "../../c"}], "operators": [entry]}))]);
        project.write("work/dev/olmrender.yaml", &set).write("work/prod/olmrender.yaml", &set);
        project.write(".home/bin/gh", GH).write_all("c", Catalog::of([Bundle::app()]).files(None));
        project.write(".home/.gitconfig", "[user]\nname = t\nemail = t@example.test\n[init]\ndefaultBranch = main\n");
        let set_up = "chmod +x ~/bin/gh; mkdir ~/pulls; git init -q --bare remote; cd work; olmrender render dev prod
            git init -q; git add -A; git commit -qm start; git remote add origin ../remote; git push -q origin main";
        project.shell(set_up).ok();
        project.write_all("c", Catalog::of([Bundle::app(), next]).files(None));
        Self(project)
    }

    /// In a new shallow clone, as a runner has it.
    fn propose(&self, arguments: &str) -> Run {
        self.0.shell(&format!(
            "rm -rf runner; git clone -q --depth 1 file://$PWD/remote runner; cd runner
             PATH=~/bin:$PATH '{ROOT}/examples/fleet/scripts/propose' up Upgrade {arguments}"
        ))
    }

    fn upgrade(&self) -> Run {
        self.propose("--operator=app dev")
    }

    fn git(&self, arguments: &str) -> String {
        self.0.shell(&format!("git -C remote {arguments}")).ok().stdout
    }

    fn review(&self, script: &str) {
        self.0
            .shell(&format!("rm -rf review; git clone -q -b up remote review; cd review; {script}; git push -qf"))
            .ok();
    }
}

#[test]
fn a_refused_upgrade_is_proposed_with_the_refusal_and_the_report() {
    // The operator could no longer watch all namespaces, which `render` stops and `diff` reports.
    let modes = json!({"installModes": [{"type": "OwnNamespace", "supported": true}]});
    let repository = Repository::new(Bundle::new("app", "2.0.0").with("/spec", modes));
    repository.upgrade().ok();
    let body = repository.0.read(".home/pulls/up");
    for part in ["1 update", "The render was refused", "    error[watch-changed]", "Watched namespaces"] {
        assert!(body.contains(part), "{part}: {body}");
    }
    assert_eq!(repository.git("diff --name-only main up"), "dev/olmrender.lock\n");
}

#[test]
fn a_reviewers_commit_is_never_overwritten() {
    let repository = Repository::new(Bundle::new("app", "2.0.0"));
    let move_main_on =
        || repository.0.shell("cd work; echo >> README; git add -A; git commit -qm on; git push -q origin main").ok();
    move_main_on();
    repository.upgrade().ok();
    move_main_on();
    repository.upgrade().ok();
    assert_eq!(repository.git("log --format=%s up"), "Upgrade\non\non\nstart\n");

    for edit in ["echo >> dev/olmrender.yaml; git commit -qa --amend --no-edit", "git commit -qm Accept --allow-empty"]
    {
        repository.review(edit);
        let tip = repository.git("rev-parse up");
        repository.upgrade().ok().says("left alone");
        assert_eq!(repository.git("rev-parse up"), tip);
    }
    // After a squash, the branch still has the commits.
    repository.0.write(".home/merged", repository.git("rev-parse up"));
    repository.upgrade().ok().never_says("left alone");
    assert_eq!(repository.git("log -1 --format=%s up"), "Upgrade\n");
}

#[test]
fn a_commit_that_arrives_during_the_run_is_kept_too() {
    let repository = Repository::new(Bundle::new("app", "2.0.0"));
    repository.upgrade().ok();
    repository.0.shell("cd work; echo > README; git add -A; git commit -qm on; git push -q origin main").ok();
    repository.0.shell("git clone -q -b up remote review; git -C review commit -qm Accept --allow-empty").ok();
    let racing = format!("#!/bin/sh\ngit -C ../review push -q\nexec '{}' \"$@\"\n", *BINARY);
    repository.0.write(".home/bin/olmrender", racing).shell("chmod +x ~/bin/olmrender").ok();
    repository.upgrade().exits(1);
    assert_eq!(repository.git("log -1 --format=%s up"), "Accept\n");
}

#[test]
fn a_promotion_that_cannot_happen_fails_the_job_and_proposes_nothing() {
    let repository = Repository::new(Bundle::new("app", "2.0.0"));
    repository.propose("--from=dev prod").ok();
    repository
        .0
        .shell("cd work; olmrender update prod; olmrender render prod; git commit -qam on; git push -q origin main")
        .ok();
    repository.propose("--from=dev prod").exits(1).says("downgrade");
    assert_eq!(repository.git("branch --list up"), "");
}
