//! What a report says once: for each operator, and for each CRD whose schema is stricter.

use crate::consent::printed;
use crate::support::*;

const GATE: &str = "diff --fail-on review";

/// Its CRD has two versions, and in each the fields `a` and `b` have this schema.
fn release(version: &str, field: &Value, more: Value) -> Bundle {
    let spec = json!({"type": "object", "properties": {"a": field, "b": field, "old": {"type": "string"}}});
    let mut definition = crd("Widget", &merged(spec, more));
    let versions = definition["spec"]["versions"].as_array_mut().unwrap();
    versions.push(merged(versions[0].clone(), json!({"name": "v1beta1", "storage": false})));
    Bundle::new("app", version).owns_crd(definition)
}

fn widget(name: &str, version: &str, spec: Value) -> Value {
    object(&format!("example.test/{version}"), "Widget", &format!("ops/{name}"), Value::from_iter([("spec", spec)]))
}

fn text_field() -> Value {
    json!({"type": "string"})
}

fn rendered(spec: Value, input: &[Value]) -> Project {
    let project = Project::in_set(&release("1.0.0", &text_field(), json!({})), json!({}), spec, input);
    project.render();
    project
}

/// The lines under one heading of the text report.
fn section<'a>(run: &'a Run, title: &str) -> Vec<&'a str> {
    run.stdout.lines().skip_while(|line| *line != title).skip(1).take_while(|line| !line.is_empty()).collect()
}

#[test]
fn a_stricter_schema_is_one_line_apart_from_a_lost_field() {
    let named = json!({"type": "string", "minLength": 1, "maxLength": 3, "pattern": "^[a-z]+$"});
    let stricter = release("2.0.0", &named, json!({"properties": {"old": null}}));
    let fitting = widget("fits", "v1", json!({"a": "ok"}));
    let project = rendered(json!({}), &[fitting.clone(), widget("long", "v1", json!({"b": "long"}))]);
    let run = project.bundle("bundle", &stricter).run(GATE).exits(1).says("Breaking CRD changes (2), Stricter CRD schemas (1)");
    let line = "  - widgets.example.test is stricter at 2 paths (.spec.a, .spec.b): adds a constraint, narrows a bound; \
                2 of your objects were checked and 1 still fits";
    assert_eq!(section(&run, "Stricter CRD schemas"), [line]);
    assert!(section(&run, "Breaking CRD changes").iter().all(|line| line.contains("removes the field")));
    assert_eq!(section(&project.run("diff --all"), "Stricter CRD schemas").len(), 1 + 12);
    project.run("diff --format markdown").says("Stricter CRD schemas (1)").never_says("maxLength none");
    let report = project.run("diff --format json").json();
    assert_eq!(items(&report["findings"]).iter().filter(|finding| finding["stricter"] == true).count(), 12);
    assert_eq!(report["objectsChecked"], json!({"widgets.example.test": {"checked": 2, "fitting": 1, "unchecked": 0}}));

    let accept = json!({"accept": [printed(&run)[0]]});
    rendered(accept, &[fitting]).bundle("bundle", &stricter).run(GATE).ok();
}

#[test]
fn an_object_that_a_new_rule_was_not_evaluated_on_is_named() {
    let input = [widget("ruled", "v1", json!({"a": "x"})), widget("free", "v1", json!({}))];
    let project = rendered(json!({}), &input);
    for rule in ["self == oldSelf", "self.noSuchFunction()"] {
        let ruled = merged(text_field(), json!({"x-kubernetes-validations": [{"rule": rule}]}));
        project.bundle("bundle", &release("2.0.0", &ruled, json!({})));
        let run = project.run("diff --fail-on operand-broken").ok().says("1 still fits, and 1 could not be checked");
        let line = format!("  - Widget ops/ruled may not fit the new CRD: .spec.a is not checked against the rule `{rule}`");
        assert_eq!(section(&run, "Your objects that were not checked"), [line]);
    }
    project.render();
    project.run("diff --fail-on any").ok();
}

#[test]
fn a_deprecated_version_is_told_with_the_objects_that_are_written_in_it() {
    let project = rendered(json!({}), &[widget("old", "v1beta1", json!({})), widget("new", "v1", json!({}))]);
    let mut next = release("2.0.0", &text_field(), json!({}));
    next.objects[0]["spec"]["versions"][1]["deprecated"] = true.into();
    let run = project.bundle("bundle", &next).run(GATE).ok().says("widgets.example.test deprecates the version v1beta1");
    run.says("Widget ops/old is written in the deprecated version v1beta1").never_says("ops/new");
    project.render();
    project.run("diff --fail-on any").ok();
}
