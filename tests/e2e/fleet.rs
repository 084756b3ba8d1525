//! Overlays built by the real kustomize, and the example fleet with its workflows.

use crate::support::process::crane_registry;
use crate::support::*;

struct Repository(Project);

impl Repository {
    /// The example, with its catalog in this registry, rendered and pushed to a remote of its own.
    fn new(host: &str) -> Self {
        let project = Project::new();
        let files = files(format!("{ROOT}/examples/fleet/catalog"))
            .into_iter()
            .map(|(path, text)| (format!("configs/{path}"), text));
        let image = Image::new(json!({"operators.operatorframework.io.index.configs.v1": "/configs"})).layer(files);
        project.write_all("layout", image.layout()).write(".home/bin/gh", GH);
        project.write(".home/.gitconfig", "[user]\nname = t\nemail = t@example.test\n[init]\ndefaultBranch = main\n");
        let set_up = format!(
            "chmod +x ~/bin/gh; mkdir ~/pulls; crane push layout {host}/harbour:latest; git init -q --bare remote
             cp -r '{ROOT}/examples/fleet' work; cd work; rm -r catalog
             sed -i 's|path: catalog|image: {host}/harbour:latest|' base.yaml
             olmrender render clusters/* --deny-warnings
             git init -q; git add -A; git commit -qm start; git remote add origin ../remote; git push -q origin main"
        );
        project.shell(&set_up).ok();
        Self(project)
    }

    fn shell(&self, script: &str) -> Run {
        self.0.shell(&format!("export PATH=~/bin:$PATH RUNNER_TEMP=~; cd work\n{script}"))
    }

    fn run_workflow(&self, name: &str, variables: &str) -> Run {
        let workflow = documents(&self.0.read(&format!("work/.github/workflows/{name}.yaml"))).remove(0);
        let commands: Vec<&str> =
            items(&workflow["jobs"][name]["steps"]).iter().map(|step| text(&step["run"])).collect();
        self.shell(&format!("{variables}\n{}", commands.join("\n")))
    }

    fn merge(&self, branch: &str) {
        let pull = branch.replace('/', "-");
        self.shell(&format!(
            "git merge -q --no-edit origin/{branch}; rm ~/pulls/{pull}; olmrender render --check --locked clusters/*"
        ))
        .ok();
    }

    /// In dev, prod-eu, prod-us and stage, as far as they have it.
    fn versions(&self, operator: &str) -> String {
        let status = self.shell("olmrender status clusters/* --format json").ok().json();
        let rows = items(&status["operators"]).iter().filter(|row| row["name"] == operator);
        rows.map(|row| text(&row["rendered"])).collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn the_example_goes_through_upgrade_promotion_rollback_and_removal() {
    let scratch = Project::new();
    let (host, _registry) = crane_registry(&scratch);
    let fleet = Repository::new(&host);
    fleet.shell("actionlint; shellcheck scripts/propose").ok();
    assert_eq!(fleet.versions("gauge"), "1.0.0 1.0.0 1.0.0 1.0.0");

    // A second run refreshes the pull requests of the first.
    fleet.run_workflow("upgrade", "").ok();
    fleet.run_workflow("upgrade", "").ok();
    let pulls = files(fleet.0.path(".home/pulls"));
    assert_eq!(pulls.keys().collect::<Vec<_>>(), ["upgrade-gauge", "upgrade-winch"]);
    assert!(pulls["upgrade-gauge"].contains("get on secrets") && !pulls["upgrade-gauge"].contains("winch"));
    fleet.merge("upgrade/gauge");
    fleet.merge("upgrade/winch");
    fleet.run_workflow("upgrade", "").ok();
    fleet.run_workflow("promote", "TARGET=prod").ok();
    assert!(files(fleet.0.path(".home/pulls")).is_empty());

    fleet.run_workflow("promote", "TARGET=stage").ok();
    fleet.merge("promote/stage");
    assert_eq!(fleet.versions("gauge"), "1.1.0 1.0.0 1.0.0 1.1.0");
    fleet.run_workflow("promote", "TARGET=prod").ok();
    assert_eq!(fleet.0.read(".home/pulls/promote-prod").matches("reads Secrets").count(), 1);
    fleet.merge("promote/prod");
    assert_eq!(fleet.versions("winch"), "2.0.1 2.0.1 2.0.1");

    fleet.shell("git revert --no-edit origin/promote/prod; olmrender render --check --locked clusters/*").ok();
    assert_eq!(fleet.versions("gauge"), "1.1.0 1.0.0 1.0.0 1.1.0");

    fleet
        .shell("echo '  operators: [{name: winch, enabled: false}]' >> base.yaml; olmrender render clusters/*")
        .fails("operator-removal");
    fleet
        .shell(
            "olmrender render clusters/* --allow-removal winch; ! grep -r winch clusters/*/rendered clusters/*/*.lock",
        )
        .ok();
    assert_eq!(fleet.versions("winch"), "");
}

#[test]
fn the_manuals_page_can_be_followed_on_the_example() {
    let script = manual_script("docs/fleet.md", "");
    Project::new()
        .shell(&format!("cp -r '{ROOT}/examples/fleet/.' .\n{script}"))
        .ok()
        .says("1.0.0  1.1.0")
        .says("1.1.0  1.0.0");
}

fn with_overlay(resource: &str) -> Project {
    let project = Project::in_set(&Bundle::app(), json!({}), json!({"kustomizations": ["overlay"]}), &[]);
    project
        .write("overlay/kustomization.yaml", "resources: [object.yaml]\nnamespace: ops\n")
        .write("overlay/object.yaml", resource);
    project
}

#[test]
fn a_failed_or_empty_build_is_an_error_and_changes_nothing() {
    let project = with_overlay(&stream(&[object("v1", "ConfigMap", "kept", json!({}))]));
    assert!(project.render().has("ConfigMap ops/kept"));
    let before = project.state();
    project.write("overlay/kustomization.yaml", "resources: [missing.yaml]\n");
    for command in ["render", "check", "diff", "update"] {
        project.run(command).fails("kustomize").says("missing.yaml").says("olmrender.yaml:");
    }
    project.write("overlay/kustomization.yaml", "resources: []\n").run("render").exits(2);
    project.shell("rm -r overlay; olmrender render").fails("kustomize").says("no folder overlay");
    assert_eq!(project.state(), before);
}

#[test]
fn kubectl_builds_where_there_is_no_kustomize() {
    let project = with_overlay(&stream(&[object("v1", "ConfigMap", "kept", json!({}))]));
    let only = |program: &str| {
        project.shell(&format!(
            "rm -rf bin; mkdir bin; ln -s $(which olmrender {program}) bin; PATH=$PWD/bin olmrender render -o -"
        ))
    };
    assert!(only("kubectl").ok().objects().has("ConfigMap ops/kept"));
    only("").fails("kustomize").says("neither kustomize nor kubectl");
}

#[test]
fn a_channel_that_kustomize_respells_is_refused() {
    let subscription = "{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: a}, spec: {name: a, channel: 4.10}}";
    with_overlay(subscription).run("render").fails("invalid-config").says("quote it");
}
