//! Small bundles, built to differ in just the way that a test is about.

use std::collections::BTreeMap;

use super::{Value, items, json, merged, object, text};

#[derive(Clone)]
pub struct Bundle {
    pub package: String,
    pub csv: Value,
    pub objects: Vec<Value>,
    /// Entries of `dependencies.yaml`.
    pub dependencies: Vec<Value>,
    /// Further properties of its listing in a catalog.
    pub properties: Vec<Value>,
}

/// From `"get,list pods/log.group"`.
pub fn rule(words: &str) -> Value {
    let (verbs, target) = words.split_once(' ').unwrap();
    let (resource, group) = target.split_once('.').unwrap_or((target, ""));
    json!({"apiGroups": [group], "resources": resource.split(',').collect::<Value>(), "verbs": verbs.split(',').collect::<Value>()})
}

/// The CRD of `Kind` in `example.test`, with this schema for its `spec`.
pub fn crd(kind: &str, spec: &Value) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}});
    let spec = json!({"group": "example.test", "names": {"kind": kind, "plural": plural}, "scope": "Namespaced", "versions": [version]});
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        &format!("{plural}.example.test"),
        json!({"spec": spec}),
    )
}

impl Bundle {
    /// One Deployment and one account, both named after the package, in every install mode.
    pub fn new(package: &str, version: &str) -> Self {
        let modes = ["OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces"]
            .map(|mode| json!({"type": mode, "supported": true}));
        let pod = json!({"serviceAccountName": package, "containers": [{"name": "manager", "image": format!("images.example/{package}:{}", version.replace('+', "_"))}]});
        let deployment = json!({"selector": {"matchLabels": {"app": package}}, "template": {"metadata": {"labels": {"app": package}}, "spec": pod}});
        let strategy = json!({
            "permissions": [{"serviceAccountName": package, "rules": [rule("get configmaps")]}],
            "deployments": [{"name": package, "spec": deployment}],
        });
        let spec =
            json!({"version": version, "installModes": modes, "install": {"strategy": "deployment", "spec": strategy}});
        let csv = object(
            "operators.coreos.com/v1alpha1",
            "ClusterServiceVersion",
            &format!("{package}.v{}", version.replace('+', "-")),
            json!({"spec": spec}),
        );
        Self { package: package.into(), csv, objects: Vec::new(), dependencies: Vec::new(), properties: Vec::new() }
    }

    /// The package `app` at 1.0.0.
    pub fn app() -> Self {
        Self::new("app", "1.0.0")
    }

    pub fn name(&self) -> &str {
        text(&self.csv["metadata"]["name"])
    }

    pub fn version(&self) -> &str {
        text(&self.csv["spec"]["version"])
    }

    /// Merges `patch` into the CSV at this JSON pointer.
    pub fn with(mut self, pointer: &str, patch: Value) -> Self {
        let target = self.csv.pointer_mut(pointer).unwrap();
        *target = merged(target.take(), patch);
        self
    }

    pub fn pod(self, patch: Value) -> Self {
        self.with("/spec/install/spec/deployments/0/spec/template/spec", patch)
    }

    pub fn rules(self, section: &str, rules: impl IntoIterator<Item = Value>) -> Self {
        let entries = json!([{"serviceAccountName": self.package, "rules": Value::from_iter(rules)}]);
        self.with("/spec/install/spec", json!({section: entries}))
    }

    pub fn ships(mut self, object: Value) -> Self {
        self.objects.push(object);
        self
    }

    pub fn owns_crd(self, crd: Value) -> Self {
        let mut owned = items(&self.csv["spec"]["customresourcedefinitions"]["owned"]).to_vec();
        owned.push(json!({"name": crd["metadata"]["name"], "kind": crd["spec"]["names"]["kind"], "version": "v1"}));
        self.with("/spec", json!({"customresourcedefinitions": {"owned": owned}})).ships(crd)
    }

    pub fn owns(self, kind: &str) -> Self {
        self.owns_crd(crd(kind, &json!({"type": "object"})))
    }

    pub fn webhook(self, settings: Value) -> Self {
        let rules = json!([{"apiGroups": ["example.test"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["*"]}]);
        let hook = json!({
            "type": "ValidatingAdmissionWebhook", "generateName": "check.example.test", "rules": rules, "sideEffects": "None",
            "deploymentName": self.csv["spec"]["install"]["spec"]["deployments"][0]["name"], "admissionReviewVersions": ["v1"],
        });
        self.with("/spec", json!({"webhookdefinitions": [merged(hook, settings)]}))
    }

    pub fn needs(mut self, kind: &str, value: Value) -> Self {
        self.dependencies.push(Value::from_iter([("type", kind.into()), ("value", value)]));
        self
    }

    pub fn property(mut self, kind: &str, value: Value) -> Self {
        self.properties.push(Value::from_iter([("type", kind.into()), ("value", value)]));
        self
    }

    pub fn annotated(self, key: &str, value: &str) -> Self {
        self.with("/metadata", json!({"annotations": {key: value}}))
    }

    pub fn needs_package(self, package: &str, range: &str) -> Self {
        self.needs("olm.package", json!({"packageName": package, "version": range}))
    }

    pub fn needs_api(self, kind: &str) -> Self {
        self.needs("olm.gvk", json!({"group": "example.test", "version": "v1", "kind": kind}))
    }

    pub fn files(&self) -> BTreeMap<String, String> {
        let annotations = json!({"annotations": {"operators.operatorframework.io.bundle.package.v1": self.package}});
        let objects =
            self.objects.iter().enumerate().map(|(index, object)| (format!("manifests/{index}.json"), object.clone()));
        let fixed = [
            ("manifests/csv.json", self.csv.clone()),
            ("metadata/annotations.yaml", annotations),
            ("metadata/dependencies.yaml", json!({"dependencies": self.dependencies})),
        ];
        fixed
            .into_iter()
            .map(|(path, value)| (path.into(), value))
            .chain(objects)
            .map(|(path, value)| (path, format!("{value:#}\n")))
            .collect()
    }
}
