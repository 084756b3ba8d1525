//! The user's custom resources, checked against the rendered CRDs.

use crate::support::rules::{RULES, assert_names_broken_rules, ruled_crd, widget};
use crate::support::*;

fn bundle(patch: Value) -> Bundle {
    let fields = json!({
        "size": {"type": "integer", "minimum": 1, "maximum": 5},
        "mode": {"type": "string", "enum": ["a", "b"], "default": "a"},
        "host": {"type": "string", "pattern": "^[a-z]+$", "maxLength": 5},
        "port": {"x-kubernetes-int-or-string": true},
        "tags": {"type": "array", "items": {"type": "string"}, "x-kubernetes-list-type": "set"},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    });
    let schema = json!({"type": "object", "required": ["size", "mode"], "properties": merged(fields, patch)});
    Bundle::app().owns_crd(crd("Widget", &schema))
}

fn with_widget(version: &str, spec: Value) -> Project {
    let widget = object(
        &format!("example.test/{version}"),
        "Widget",
        "ops/db",
        json!({"spec": merged(json!({"size": 3}), spec)}),
    );
    Project::in_set(&bundle(json!({})), json!({}), json!({}), &[widget])
}

#[test]
fn each_kind_of_fault_is_named_with_its_line() {
    let faults = [
        (json!({"size": "3"}), ".spec.size holds text"),
        (json!({"size": null}), ".spec.size is required"),
        (json!({"size": 6}), "maximum of 5"),
        (json!({"sise": 1}), ".spec.sise is not a known field; there is `size`"),
        (json!({"mode": "c"}), "is not one of"),
        (json!({"host": "A"}), "does not match"),
        (json!({"host": "abcdef"}), "maxLength"),
        (json!({"port": true}), "text or a whole number"),
        (json!({"tags": ["a", "a"]}), ".spec.tags[1] repeats"),
    ];
    for (spec, words) in faults {
        with_widget("v1", spec).run("render").warns("invalid-operand").says(words).says("--> olmrender.yaml:");
    }
    with_widget("v2", json!({})).run("check").warns("invalid-operand").says("v2, which is not served");
    let fine = json!({"size": 5.0, "port": "http", "free": {"any": {"thing": 1}}, "tags": ["a", "b"]});
    with_widget("v1", fine).run("check --deny-warnings").ok();
}

#[test]
fn diff_leads_with_the_objects_that_an_upgrade_breaks() {
    let project = with_widget("v1", json!({"host": "A"}));
    project.render();
    project.bundle("bundle", &bundle(json!({"size": {"maximum": 4}}))).run("diff --fail-on operand-broken").ok();
    project.bundle("bundle", &bundle(json!({"size": {"maximum": 2}})).pod(json!({"hostPID": true})));
    let report = project.run("diff --fail-on operand-broken --format json").exits(1).json();
    assert_eq!(report["counts"]["operand-broken"], 1);
    assert_eq!(report["findings"][0]["subject"], "Widget ops/db");
    project.bundle("bundle", &Bundle::app()).run("diff --fail-on operand-broken").exits(1).says("loses its CRD");
}

#[test]
fn the_replicas_of_a_scale_subresource_cannot_be_negative() {
    let mut definition = crd("Widget", &json!({"type": "object", "properties": {"replicas": {"type": "integer"}}}));
    definition["spec"]["versions"][0]["subresources"] = json!({"scale": {"specReplicasPath": ".spec.replicas"}});
    let check = |replicas: i32| {
        let widget = object("example.test/v1", "Widget", "ops/db", json!({"spec": {"replicas": replicas}}));
        Project::in_set(&Bundle::app().owns_crd(definition.clone()), json!({}), json!({}), &[widget]).run("check")
    };
    check(-1).warns("invalid-operand").says(".spec.replicas");
    check(0).ok().never_says("invalid-operand");
}

fn under_rules<'a>(rules: impl IntoIterator<Item = &'a str>) -> Project {
    Project::in_set(&Bundle::app().owns_crd(ruled_crd(rules)), json!({}), json!({}), &[widget()])
}

#[test]
fn rules_get_the_verdict_of_the_api_server() {
    assert_names_broken_rules(&under_rules(RULES.map(|(rule, _)| rule)).run("check").warns("invalid-operand").stdout);
    let met = RULES.iter().filter(|(_, holds)| *holds).map(|(rule, _)| *rule);
    under_rules(met).run("check --deny-warnings").ok();
}

#[test]
fn a_new_rule_breaks_an_object_without_quoting_it() {
    let project = under_rules([]);
    project.render();
    let mut definition = ruled_crd(["self.title == 'tea'"]);
    let spec = "/spec/versions/0/schema/openAPIV3Schema/properties/spec";
    definition.pointer_mut(spec).unwrap()["x-kubernetes-validations"][0]["messageExpression"] = json!("self.title");
    let run = project.bundle("bundle", &Bundle::app().owns_crd(definition)).run("diff --fail-on operand-broken");
    let report = run.exits(1).stdout;
    assert!(report.contains(".spec breaks the rule `self.title == 'tea'`") && !report.contains("café"), "{report}");
}

#[test]
fn a_rule_that_cannot_be_evaluated_is_unchecked_and_breaks_nothing() {
    let endless = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].all(n, ".repeat(12) + "true" + &")".repeat(12);
    let deep = "(".repeat(1000) + "false" + &")".repeat(1000);
    let long = "1+".repeat(2000) + "1 == 0";
    for rule in
        ["self.unset == 'a'", "unheardOf(self)", "self.size", "self.size ==", "Kind{a: 1}", &endless, &deep, &long]
    {
        let project = under_rules([rule]);
        project.run("check").warns("unchecked-operand").never_says("invalid-operand").never_says("panicked");
        project.run("render --deny-warnings").ok();
    }
    under_rules(["self.size > oldSelf.size"]).run("check --deny-warnings").ok();
}

#[test]
fn an_object_that_meets_a_new_format_is_named_as_unchecked() {
    let project = with_widget("v1", json!({"host": "soon"}));
    project.render();
    project.bundle("bundle", &bundle(json!({"host": {"format": "date-time"}})));
    project.run("diff --fail-on operand-unchecked").exits(1).says("Widget ops/db").says("the format date-time");
    project.run("check").ok().never_says("unchecked-operand");
}
