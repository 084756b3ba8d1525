//! A slip in the user's own files is an error wherever it could widen rights or move a version, and nowhere else.

use crate::support::*;

const SET: &str = "apiVersion: olmrender.dev/v1\nkind: OperatorSet\nspec:\n  catalogs: [{name: c, path: c}]\n";
const GROUP: &str =
    "---\napiVersion: operators.coreos.com/v1\nkind: OperatorGroup\nmetadata:\n  name: g\n  namespace: ops\n";
const SUBSCRIPTION: &str = "---\napiVersion: operators.coreos.com/v1alpha1\nkind: Subscription\n\
    metadata: {name: app, namespace: ops}\nspec:\n  name: app\n  source: c\n";

fn project(text: &str) -> Project {
    let project = Project::new();
    project.write_all("c", Catalog::of([Bundle::app()]).files(None)).write("olmrender.yaml", text);
    project
}

fn group(rest: &str) -> Project {
    project(&format!("{SET}{SUBSCRIPTION}{GROUP}{rest}\n"))
}

fn subscription(rest: &str) -> Project {
    project(&format!("{SET}{GROUP}{SUBSCRIPTION}  {rest}\n"))
}

fn entry(rest: &str) -> Project {
    project(&format!("{SET}  operators:\n  - name: app\n    package: app\n    namespace: ops\n    {rest}\n"))
}

#[track_caller]
fn assert_refused(project: &Project, id: &str) {
    for command in ["render", "update"] {
        let run = project.run(command).fails(id).says("olmrender.yaml:");
        assert_eq!(run.stderr.matches("error[").count(), 1, "{}", run.stderr);
    }
    assert!(project.state().is_empty());
}

#[test]
fn a_slip_in_a_group_does_not_make_it_watch_everything() {
    let slips = [
        ("spec:\n  targetNamespace: [ops]", "unknown-key"),
        ("spec:\n  targetnamespaces: [ops]", "unknown-key"),
        ("spec:\ntargetNamespaces: [ops]", "unknown-key"),
        ("  targetNamespaces: [ops]", "unknown-key"),
        ("spec:\n  selector: {matchLabel: {team: a}}", "unknown-key"),
        ("spec:\n  targetNamespaces:\n  # - ops", "blank-key"),
        ("spec:\n  targetNamespaces:\n  - # ops", "blank-key"),
        ("spec:\n  selector:\n  #  matchLabels: {team: a}", "blank-key"),
        ("spec:\n  selector:\n    matchLabels:\n    #  team: a", "blank-key"),
        ("spec:\n  targetNamespaces: [ops]\nspec:\n  upgradeStrategy: Default", "duplicate-key"),
    ];
    for (rest, id) in slips {
        assert_refused(&group(rest), id);
    }
    for rest in ["", "spec:", "spec: {}", "spec:\n  targetNamespaces: []", "spec:\n  selector: {}\nstatus: {a: b}"] {
        let project = group(rest);
        project.run("render --deny-warnings").ok();
        assert!(project.read("rendered/app/Kustomization").contains('*'), "{rest}");
    }
    group("spec:\n  targetNamespaces: [ops]\n  selector:").run("render --deny-warnings").ok();
}

#[test]
fn a_slip_in_a_subscription_does_not_choose_a_version() {
    assert_refused(&subscription("chanel: stable"), "unknown-key");
    assert_refused(&subscription("channel:"), "blank-key");
    assert_refused(&subscription("installPlanApproval: manual"), "invalid-config");
    assert_refused(&subscription("installPlanApproval: Manual\n  startingCSV:"), "blank-key");
    assert_refused(&subscription("installPlanApproval:\n  startingCSV: app.v1.0.0"), "blank-key");
    for harmless in ["startingCSV:", "installPlanApproval:", "config:\n    env:", "channel: null"] {
        subscription(harmless).run("render --deny-warnings").ok();
    }
    subscription("config: {env: [{name: PORT, value: 80}]}").run("render").warns("corrected-field");
    project(&format!("{SET}{GROUP}{}", SUBSCRIPTION.replace("Subscription", "Subscripton")))
        .run("render")
        .fails("invalid-object")
        .says("did you mean Subscription?");
}

#[test]
fn a_slip_in_an_entry_is_an_error_that_a_bundles_ignore_does_not_lift() {
    for blank in [
        "watch:\n    # - ops",
        "version:",
        "enabled:",
        "access: {aggregate: }",
        "exclude:\n    - kind: Role\n      name:",
    ] {
        assert_refused(&entry(blank), "blank-key");
    }
    for harmless in ["patches:", "config:", "rbac:\n      drop:", "watch: null", "watch:\n    ignore: [blank-key]"] {
        entry(harmless).run("render --deny-warnings").ok();
    }
    let doubled = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: ops}\ndata: {a: b}\ndata: {c: d}\n";
    let project = entry("watch: own\n  ignore: [duplicate-key]");
    project.write("more.yaml", doubled).run("render --resources more.yaml").fails("duplicate-key");
    entry("patches:\n    - target: {kind: Deployment}\n      patch: |\n        spec: {replicas: 2}\n        spec: {paused: true}")
        .run("render")
        .fails("invalid-patch")
        .says("`spec` is also set");
}

#[test]
fn a_wrong_source_namespace_does_not_lead_to_another_tenants_catalog() {
    let source = "---\napiVersion: operators.coreos.com/v1alpha1\nkind: CatalogSource\n\
        metadata: {name: c, namespace: rival}\nspec: {sourceType: grpc, image: images.example/c:1}";
    assert_refused(&subscription(&format!("sourceNamespace: olm\n{source}")), "invalid-config");
    subscription(&format!("sourceNamespace: rival\n{source}")).run("render").ok();
}
