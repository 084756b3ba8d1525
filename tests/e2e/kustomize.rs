//! Both plugin forms under the real kustomize, from the examples.

use crate::support::*;

const BUILD: &str = "kustomize build --enable-alpha-plugins";

/// A copy of the examples with the legacy link installed, and the command that builds each of two forms.
fn forms(kind: &str) -> [(Project, String, String); 2] {
    [("", "--enable-exec"), ("legacy-", "")].map(|(form, flag)| {
        let project = Project::new();
        project.shell(&format!("cp -r '{ROOT}/examples' '{ROOT}/fixtures' . && olmrender plugin install")).ok();
        (project, format!("examples/kustomize/{form}{kind}"), format!("{BUILD} {flag}"))
    })
}

#[test]
fn a_generator_gives_what_render_does_from_any_folder() {
    for (project, folder, build) in forms("generator") {
        let expected = project.run(&format!("render {folder}/olmrender.yaml -o -")).ok().objects();
        project.write("far/away/kustomization.yaml", format!("resources: [../../{folder}]"));
        let before = files(project.path(""));
        for script in [format!("cd {folder}; {build} ."), format!("{build} far/away")] {
            assert_eq!(project.shell(&script).ok().objects(), expected);
        }
        assert_eq!(files(project.path("")), before);
        if folder.contains("legacy") {
            assert_eq!(project.shell("kubectl kustomize --enable-alpha-plugins far/away").ok().objects(), expected);
        }
    }
}

#[test]
fn a_transformer_expands_subscriptions_and_returns_the_rest_unchanged() {
    let others = "\
apiVersion: dapr.io/v1alpha1
kind: Subscription
metadata:
  name: orders
  namespace: harbour
  annotations: {argocd.argoproj.io/sync-wave: '3', helm.sh/hook: test}
spec: {plain: yes, quoted: 'on', mode: 0644, real: 1.50, sign: '=', script: \"a \\n${X}\", nothing: null, y: n}
status: {kept: true}
";
    for (project, folder, build) in forms("transformer") {
        let rendered = project
            .shell(&format!(
                "cd {folder}; kustomize build ../subscriptions | olmrender render --locked --resources - -o -"
            ))
            .ok()
            .objects();
        project.write("examples/kustomize/subscriptions/others.yaml", others);
        project.write(
            "examples/kustomize/subscriptions/kustomization.yaml",
            "resources: [buoy.yaml, others.yaml]\nconfigMapGenerator: [{name: m, literals: [a=b]}]",
        );
        let input = project.shell("kustomize build examples/kustomize/subscriptions").ok().objects();
        let mut built = project
            .write("far/kustomization.yaml", format!("resources: [../{folder}]"))
            .shell(&format!("{build} far"))
            .ok()
            .objects();
        for (key, object) in input.0.iter().filter(|(key, _)| key.ends_with("orders") || key.starts_with("ConfigMap")) {
            assert_eq!(built.0.remove(key).as_ref(), Some(object), "{key}");
        }
        assert!(built.has("Deployment harbour/buoy") && built.of_kind("Subscription").is_empty());
        assert_eq!(built, rendered);
    }
}

#[test]
fn an_error_fails_the_build_with_our_message() {
    for (project, folder, build) in forms("transformer") {
        project
            .shell(&format!("rm {folder}/olmrender.lock; {build} {folder}"))
            .exits(1)
            .says("error[lock-outdated]")
            .says("olmrender update");
        project.shell(&format!("cd {folder}; kustomize build ../subscriptions | olmrender update olmrender.yaml --lock olmrender.lock --resources -; {build} .")).ok();
        let config = format!("{folder}/olmrender.yaml");
        project
            .write(&config, project.read(&config) + "  kubeVersion: 1.30\n")
            .shell(&format!("{build} {folder}"))
            .exits(1)
            .says("quote it");
    }
}
