//! A chart of one bundle, and what the real Helm makes of it beside what `render` makes of the bundle.

use std::collections::BTreeSet;

use super::{Objects, Project, Run, Value, documents, json, merged, text};

/// Only its first line matters to Helm.
pub const CA: &str = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";

pub struct Chart {
    pub project: Project,
    bundle: String,
    name: String,
}

impl Chart {
    /// Writes the folder `chart`.
    #[track_caller]
    pub fn new(project: Project, bundle: &str) -> Self {
        project.run(&format!("chart --bundle {bundle} -o chart")).ok();
        let name = text(&documents(&project.read("chart/Chart.yaml"))[0]["name"]).into();
        Self { project, bundle: bundle.into(), name }
    }

    /// No cluster is asked: the project's home has no kubeconfig, and these commands need none.
    fn helm(&self, arguments: &str) -> Run {
        Run::of(self.project.command("helm").args(arguments.split_whitespace()).args(["--kube-version", "1.99.0"]), "")
    }

    #[track_caller]
    pub fn lint(&self) {
        self.helm("lint --strict chart").ok();
    }

    pub fn template(&self, flags: &str, values: &Value) -> Run {
        self.project.write("values.yaml", as_yaml(&values.to_string()));
        self.helm(&format!("template release chart --values values.yaml {flags}"))
    }

    /// Asserts that Helm and `render` give the same objects for these values, or both refuse. Returns whether they gave any.
    #[track_caller]
    pub fn agrees(&self, namespace: &str, values: &Value) -> bool {
        let settings = json!({"name": self.name, "namespace": namespace, "createNamespace": false});
        let config = self.project.operator(&self.bundle, merged(values.clone(), settings)).read("olmrender.yaml");
        let rendered = self.project.write("olmrender.yaml", as_yaml(&config)).run("render -o -");
        let templated = self.template(&format!("--namespace {namespace}"), values);
        let about = format!("{} with {values}", self.bundle);
        assert_eq!(rendered.status == 0, templated.status == 0, "{about}:\n{}{}", rendered.stderr, templated.stderr);
        // Most of the bytes are CRDs whose text is the same, and parsing those would be most of the time.
        let [rendered_texts, templated_texts] = [&rendered, &templated].map(|run| texts(&run.stdout));
        let [only_rendered, only_templated] =
            [(&rendered_texts, &templated_texts), (&templated_texts, &rendered_texts)].map(|(own, other)| {
                Objects::parse(&own.difference(other).cloned().collect::<Vec<_>>().join("---\n")).0
            });
        assert_eq!(only_templated.keys().collect::<Vec<_>>(), only_rendered.keys().collect::<Vec<_>>(), "{about}");
        for (key, object) in &only_rendered {
            assert_eq!(only_templated[key].to_string(), object.to_string(), "{key} of {about}");
        }
        rendered.status == 0
    }

    /// Tries each watch and each provider at least once, in as few calls as that takes, and all but the first with a
    /// `config`. Returns how many of the calls gave objects.
    #[track_caller]
    pub fn agrees_throughout(&self) -> usize {
        let readme = self.project.read("chart/README.md");
        let supported = watches().into_iter().filter(|(row, _)| readme.contains(&format!("\n| `{row}` |")));
        let watches: Vec<Value> = supported.map(|(_, watch)| watch).collect();
        let providers = &providers()[..if readme.contains("- Certificates for") { 4 } else { 1 }];
        let agrees = |call: &usize| {
            let values =
                json!({"watch": watches[call % watches.len()], "certificates": providers[call % providers.len()]});
            self.agrees("ops", &if *call == 0 { values } else { merged(values, pod_settings()) })
        };
        (0..watches.len().max(providers.len()).max(2)).filter(agrees).count()
    }
}

/// JSON leaves a few characters as they are that YAML wants escaped.
fn as_yaml(json: &str) -> String {
    let is_plain = |c: char| !('\u{7f}'..='\u{ffff}').contains(&c);
    json.chars().map(|c| if is_plain(c) { c.to_string() } else { format!("\\u{:04x}", u32::from(c)) }).collect()
}

/// The documents of a stream, less what Helm adds.
fn texts(stream: &str) -> BTreeSet<String> {
    let is_helms = |line: &&str| line.starts_with("# Source: ") || *line == "    helm.sh/resource-policy: keep\n";
    let stream: String = format!("\n{stream}").split_inclusive('\n').filter(|line| !is_helms(line)).collect();
    let texts: Vec<String> = stream.split("\n---\n").map(|text| format!("{}\n", text.trim_matches('\n'))).collect();
    let distinct: BTreeSet<String> = texts.iter().cloned().collect();
    assert_eq!(distinct.len(), texts.len(), "a document is there twice");
    distinct
}

/// Each value of `watch` for an operator in `ops`, after the way that a chart's README spells its mode.
pub fn watches() -> [(&'static str, Value); 5] {
    [
        ("all", json!("all")),
        ("own", json!("own")),
        ("[OTHER]", json!(["team-a"])),
        ("[ONE, ANOTHER]", json!(["team-b", "123", "true"])),
        ("[ONE, ANOTHER]", json!(["team-a", "ops", "a"])),
    ]
}

pub fn providers() -> [Value; 4] {
    [
        json!({"provider": "cert-manager"}),
        json!({"provider": "cert-manager", "issuerRef": {"name": "corporate", "kind": "ClusterIssuer"}}),
        json!({"provider": "service-ca"}),
        json!({"provider": "manual", "caBundle": CA}),
    ]
}

pub fn pod_settings() -> Value {
    let config = json!({
        "env": [{"name": "WATCH_NAMESPACE", "value": "x"}, {"name": "NOTE", "value": "\"{{ .Release.Name }}\"\nnext"}],
        "resources": {"limits": {"cpu": 1, "memory": "1024Mi"}, "requests": {"cpu": 0.25}},
        "tolerations": [{"key": "infra", "operator": "Exists", "tolerationSeconds": 0}],
        "nodeSelector": {"zone": "1"},
        "volumes": [{"name": "extra", "configMap": {"name": "extra", "defaultMode": 420}}],
        "volumeMounts": [{"name": "extra", "mountPath": "/extra", "readOnly": false}],
    });
    json!({"config": config, "imagePullSecrets": ["pull"], "access": {"aggregate": false, "apis": ["made.example.test"]}})
}
