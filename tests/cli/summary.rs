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
    let run = project
        .bundle("bundle", &stricter)
        .run(GATE)
        .exits(1)
        .says("Breaking CRD changes (2), Stricter CRD schemas (1)");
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
        let line =
            format!("  - Widget ops/ruled may not fit the new CRD: .spec.a is not checked against the rule `{rule}`");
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
    let run =
        project.bundle("bundle", &next).run(GATE).ok().says("widgets.example.test deprecates the version v1beta1");
    run.says("Widget ops/old is written in the deprecated version v1beta1").never_says("ops/new");
    project.render();
    project.run("diff --fail-on any").ok();
}

#[test]
fn a_report_starts_with_one_row_for_each_operator_that_changes() {
    let project = Project::new();
    let choose = |names: &[&str], accept: Value| {
        let operators: Value =
            names.iter().map(|name| json!({"name": name, "bundle": name, "namespace": "ops"})).collect();
        project.config(json!({"operators": operators, "accept": accept}), &[])
    };
    for name in ["calm", "gone", "idle", "new", "read", "wide"] {
        project.bundle(name, &Bundle::new(name, "1.0.0"));
    }
    choose(&["calm", "gone", "idle", "read", "wide"], json!([])).render();
    let asking =
        |name, words: &[&str]| Bundle::new(name, "2.0.0").rules("clusterPermissions", words.iter().map(|it| rule(it)));
    project.bundle("calm", &asking("calm", &[])).bundle("read", &asking("read", &["get nodes"]));
    project.bundle("wide", &asking("wide", &["get nodes", "get secrets"]));
    choose(
        &["calm", "idle", "new", "read", "wide"],
        json!([{"operator": "read", "version": "2.0.0", "reason": "Read."}]),
    );
    let table = "
Operator  From   To     Verdict            Worst finding
gone      1.0.0  none   needs review       gone is uninstalled gone.v1.0.0
new       none   1.0.0  needs review       ServiceAccount ops/new gains get on configmaps, cluster-wide
wide      1.0.0  2.0.0  needs review       ServiceAccount ops/wide gains get on secrets, cluster-wide
read      1.0.0  2.0.0  accepted           ServiceAccount ops/read gains get on nodes, cluster-wide
calm      1.0.0  2.0.0  nothing to review  calm moves calm.v1.0.0 -> calm.v2.0.0

Escalations
";
    project.run("diff").ok().says(table);
    let markdown =
        project.run("diff --format markdown").says("\n\n| Operator | From | To | Verdict | Worst finding |\n| --- |");
    markdown.says("| `wide` | `1.0.0` | `2.0.0` | needs review | `ServiceAccount ops/wide` gains `get on secrets, cluster-wide` |");
    let row = &project.run("diff --format json").json()["operators"][2];
    assert_eq!([&row["name"], &row["verdict"], &row["worst"]["operator"]], ["wide", "needs-review", "wide"]);
}
