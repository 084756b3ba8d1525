//! The embedded tables of built-in kinds and default roles are what the API server says. `make bless-schema` records them.

use std::collections::BTreeMap;

use crate::support::cluster::Cluster;
use crate::support::*;

const HEADER: &str = "# The built-in kinds of Kubernetes 1.34 and their fields. `make bless-schema` writes this file from a running API server.";

fn compare(path: &str, lines: &[String]) {
    let path = format!("{ROOT}/{path}");
    let recorded = lines.join("\n") + "\n";
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(&path, &recorded).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap() == recorded,
        "{path} is not what the API server says; run `make bless-schema`"
    );
}

/// `core.v1.Pod` for `io.k8s.api.core.v1.Pod`.
fn short(name: &str) -> &str {
    &name[name.rmatch_indices('.').nth(2).unwrap().0 + 1..]
}

struct Types<'a> {
    definitions: &'a Value,
    lines: BTreeMap<String, String>,
}

impl Types<'_> {
    fn define(&mut self, name: &str) -> String {
        if !self.lines.contains_key(short(name)) {
            self.lines.insert(short(name).into(), String::new());
            let definition = &self.definitions[name];
            let is_object = definition["x-kubernetes-group-version-kind"].is_array();
            let field = |(field, schema): (&String, &Value)| {
                format!("{field}:{}", if is_object && field == "status" { "any".into() } else { self.notation(schema) })
            };
            let fields: Vec<String> = definition["properties"].as_object().unwrap().iter().map(field).collect();
            self.lines.insert(short(name).into(), format!("type {} {}", short(name), fields.join(" ")));
        }
        short(name).into()
    }

    fn notation(&mut self, schema: &Value) -> String {
        if let Some(name) = text(&schema["$ref"]).strip_prefix("#/definitions/") {
            return match name.rsplit('.').next().unwrap() {
                "Quantity" => "quantity".into(),
                "IntOrString" => "scalar".into(),
                either @ ("JSONSchemaPropsOrArray" | "JSONSchemaPropsOrBool") => {
                    self.define(&name.replace(either, "JSONSchemaProps")) + "?"
                }
                _ if self.definitions[name]["properties"].is_null() => "any".into(),
                _ => self.define(name),
            };
        }
        let merges = text(&schema["x-kubernetes-patch-strategy"]).contains("merge");
        match text(&schema["type"]) {
            "array" => format!(
                "[{}]{}",
                if merges { text(&schema["x-kubernetes-patch-merge-key"]) } else { "" },
                self.notation(&schema["items"])
            ),
            "object" if schema["additionalProperties"].is_object() => {
                format!("{{}}{}", self.notation(&schema["additionalProperties"]))
            }
            "object" => "any".into(),
            "integer" => "int".into(),
            "boolean" => "bool".into(),
            other => other.into(),
        }
    }
}

fn kinds(cluster: &Cluster) -> Vec<String> {
    let openapi = cluster.get("/openapi/v2");
    let mut types = Types { definitions: &openapi["definitions"], lines: BTreeMap::new() };
    let mut kinds = BTreeMap::new();
    for line in cluster.kubectl("api-resources --no-headers", "").ok().stdout.lines() {
        let [resource, .., api_version, namespaced, kind] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let defines = |(_, definition): &(&String, &Value)| {
            items(&definition["x-kubernetes-group-version-kind"])
                .contains(&json!({"group": group, "version": version, "kind": kind}))
        };
        let name = types.define(openapi["definitions"].as_object().unwrap().iter().find(defines).unwrap().0);
        let scope = if namespaced == "true" { "namespaced" } else { "cluster" };
        kinds.insert(
            (api_version.to_owned(), kind.to_owned()),
            format!("kind {api_version} {kind} {resource} {scope} {name}"),
        );
    }
    [HEADER.into()].into_iter().chain(kinds.into_values()).chain(types.lines.into_values()).collect()
}

/// The roles that anyone could be bound to, and the bindings that reach whole groups.
fn defaults(cluster: &Cluster) -> Vec<String> {
    let all = cluster.kubectl("get clusterroles,roles,clusterrolebindings -A -o json", "").ok().json();
    let counts = |object: &&Value| {
        let to_groups = !items(&object["subjects"]).is_empty()
            && items(&object["subjects"]).iter().all(|subject| subject["kind"] == "Group");
        !text(&object["metadata"]["name"]).starts_with("system:controller:")
            && (object["roleRef"].is_null() || to_groups)
    };
    let line = |object: &Value| {
        let metadata = &object["metadata"];
        let kept = json!({"name": metadata["name"], "namespace": metadata["namespace"], "labels": metadata["labels"]});
        let rules = object["aggregationRule"].is_null().then(|| &object["rules"]);
        merged(merged(object.clone(), json!({"metadata": null})), json!({"metadata": kept, "rules": rules})).to_string()
    };
    items(&all["items"]).iter().filter(counts).map(line).collect()
}

#[test]
fn the_tables_are_current() {
    let cluster = Cluster::start();
    compare("src/k8s/builtin.txt", &kinds(&cluster));
    compare("src/k8s/rbac/defaults.jsonl", &defaults(&cluster));
}
