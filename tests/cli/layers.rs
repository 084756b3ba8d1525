//! `extends`, `defaults` and `enabled: false`.

use fastrand::Rng;

use crate::support::*;

fn write_set(project: &Project, path: &str, spec: Value) {
    let set = json!({"apiVersion": "olmrender.dev/v1", "kind": "OperatorSet", "metadata": {"name": "test"}});
    // A merge would drop the nulls.
    let mut set = set.as_object().unwrap().clone();
    set.insert("spec".into(), spec);
    project.write(path, format!("{:#}\n", Value::Object(set)));
}

/// The bundles `a` and `b` beside a base in `shared/`, and a config that extends it.
fn layered(base: Value, mut own: Value) -> Project {
    let project = Project::new();
    project.bundle("shared/a", &Bundle::new("a", "1.0.0")).bundle("shared/b", &Bundle::new("b", "1.0.0"));
    write_set(&project, "shared/base.yaml", base);
    own["extends"] = json!(["shared/base.yaml"]);
    write_set(&project, "olmrender.yaml", own);
    project
}

fn a() -> Value {
    json!({"name": "a", "bundle": "a", "namespace": "ops"})
}

/// What the layers so far add up to, kept by plain bookkeeping and not by merging trees.
#[derive(Default)]
struct Model {
    bundle: &'static str,
    variables: Vec<Value>,
    selector: serde_json::Map<String, Value>,
    secrets: Option<Value>,
    patches: Vec<Value>,
    mirror: Option<String>,
    is_enabled: bool,
}

impl Model {
    /// Changes the model at random, and returns the `spec` that says so.
    fn step(&mut self, random: &mut Rng, folder_to_root: &str) -> Value {
        let number = random.u8(..);
        let mut entry = json!({"name": "op", "config": {}});
        if self.bundle.is_empty() || random.bool() {
            self.bundle = random.choice(["a", "b"]).unwrap();
            entry["bundle"] = format!("{folder_to_root}{}", self.bundle).into();
            entry["namespace"] = "ops".into();
        }
        let name = format!("V{}", random.u8(..3));
        let variable = if random.bool() {
            json!({"name": name, "value": number.to_string()})
        } else {
            json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}})
        };
        match self.variables.iter_mut().find(|known| known["name"] == name) {
            Some(known) => known.clone_from(&variable),
            None => self.variables.push(variable.clone()),
        }
        entry["config"]["env"] = json!([variable]);
        let key = format!("k{}", random.u8(..3));
        let value = random.bool().then(|| number.to_string());
        self.selector.remove(&key);
        self.selector.extend(value.clone().map(|value| (key.clone(), value.into())));
        entry["config"]["nodeSelector"] = json!({key: value});
        if random.bool() {
            self.secrets = random.bool().then(|| json!([format!("pull{number}")]));
            entry["imagePullSecrets"] = json!(self.secrets);
        }
        if random.u8(..5) == 0 {
            self.patches.clear();
            entry["patches"] = Value::Null;
        } else {
            let operation = json!({"op": "add", "path": "/spec/minReadySeconds", "value": number});
            self.patches.push(json!({"target": {"kind": "Deployment"}, "patch": [operation]}));
            entry["patches"] = json!([self.patches.last()]);
        }
        self.is_enabled = random.u8(..6) > 0;
        entry["enabled"] = self.is_enabled.into();
        let mut spec = json!({"operators": [entry]});
        if random.bool() {
            self.mirror = Some(format!("inside.example/m{number}"));
            spec["mirrors"] = json!([{"source": "images.example", "mirror": self.mirror}]);
        }
        spec
    }

    fn flattened(&self) -> Value {
        let config = json!({"env": self.variables, "nodeSelector": self.selector});
        let entry = json!({
            "name": "op", "bundle": self.bundle, "namespace": "ops", "config": config,
            "imagePullSecrets": self.secrets, "patches": self.patches,
        });
        let mirrors: Vec<Value> =
            self.mirror.iter().map(|mirror| json!({"source": "images.example", "mirror": mirror})).collect();
        json!({"operators": Vec::from_iter(self.is_enabled.then_some(entry)), "mirrors": mirrors})
    }
}

#[test]
fn a_config_and_its_flattened_equivalent_give_the_same_bytes() {
    let project = Project::new();
    for name in ["a", "b", "steady"] {
        project.bundle(name, &Bundle::new(name, "1.0.0"));
    }
    let with_steady = |mut spec: Value| {
        spec["operators"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": "steady", "bundle": "steady", "namespace": "other"}));
        spec
    };
    for seed in 0..150 {
        let mut random = Rng::with_seed(seed);
        let mut model = Model::default();
        let mut bases: Vec<String> = Vec::new();
        for number in 0..random.usize(1..4) {
            let mut spec = model.step(&mut random, "../../");
            // A base may extend the earlier ones too, which the config then reaches by two ways.
            if random.bool() {
                spec["extends"] = bases.iter().map(|base| format!("../../{base}")).collect();
            }
            bases.push(format!("bases/{number}/set.yaml"));
            write_set(&project, &bases[number], spec);
        }
        let mut own = with_steady(model.step(&mut random, ""));
        own["extends"] = json!(bases);
        write_set(&project, "layered.yaml", own);
        write_set(&project, "flat.yaml", with_steady(model.flattened()));
        let [layered, flat] =
            ["layered", "flat"].map(|name| project.run(&format!("render {name}.yaml -o -")).ok().stdout);
        assert_eq!(layered, flat, "seed {seed}");
    }
}

#[test]
fn an_error_in_a_base_names_its_line_once_for_the_fleet() {
    let project = Project::new();
    project.bundle("a", &Bundle::app());
    let header = "apiVersion: olmrender.dev/v1\nkind: OperatorSet\nspec:\n";
    project.write(
        "base.yaml",
        format!("{header}  operators:\n    - name: a\n      bundle: a\n      namespace: ops\n      wach: own\n"),
    );
    for cluster in ["dev", "prod"] {
        project.write(&format!("clusters/{cluster}/olmrender.yaml"), format!("{header}  extends: [../../base.yaml]\n"));
    }
    let report = project.run("check clusters/dev clusters/prod --format json").exits(2).json();
    let [error] = items(&report["diagnostics"]) else { panic!("{report:#}") };
    assert_eq!([&error["file"], &error["line"]], [&json!("base.yaml"), &json!(8)]);
    assert_eq!(items(&error["clusters"]).len(), 2);
}

#[test]
fn a_base_gives_its_objects_but_not_its_output_or_lock() {
    let project = layered(json!({"output": "elsewhere", "operators": [a()]}), json!({}));
    let base = project.read("shared/base.yaml") + &stream(&[object("v1", "ConfigMap", "ops/extra", json!({}))]);
    let objects = project.write("shared/base.yaml", base).render();
    assert!(objects.has("Deployment ops/a") && objects.has("ConfigMap ops/extra"));
}

#[test]
fn a_new_source_replaces_the_old_with_what_belonged_to_it() {
    let base = json!({"operators": [{"name": "a", "package": "a", "channel": "stable", "namespace": "ops"}]});
    assert!(
        layered(base, json!({"operators": [{"name": "a", "bundle": "shared/b"}]})).render().has("Deployment ops/b")
    );
}

#[test]
fn a_base_that_cannot_be_used_is_an_error() {
    let failing =
        |base: Value| layered(base, json!({"operators": [merged(a(), json!({"bundle": "shared/a"}))]})).run("render");
    failing(json!({"extends": ["../olmrender.yaml"]})).fails("invalid-config").says("circle").says("shared/base.yaml:");
    failing(json!({"extends": ["missing.yaml"]})).fails("io").says("shared/base.yaml:");
    failing(json!({"extends": ["a"]})).fails("invalid-config").says("is a folder");
    failing(json!({"extends": ["a/metadata/annotations.yaml"]})).fails("invalid-config").says("no OperatorSet");
    failing(json!({"operators": {"name": "b"}})).fails("invalid-config").says("shared/base.yaml:");
}

#[test]
fn defaults_reach_every_operator_and_dependency_under_its_own_settings() {
    let project = Project::new();
    let catalog = Catalog::of([Bundle::app().needs_package("db", ">=1.0.0"), Bundle::new("db", "1.0.0")]);
    let common = json!({"env": [{"name": "A", "value": "all"}], "annotations": {"team": "all"}, "tolerations": [{"key": "infra"}]});
    let own = json!({"env": [{"name": "A", "value": "own"}], "annotations": {"team": "own"}, "tolerations": []});
    let spec = json!({
        "catalogs": [{"name": "c", "path": "c"}],
        "defaults": {"config": common, "imagePullSecrets": ["pull"], "requiredScc": "restricted-v2"},
        "operators": [{"name": "app", "package": "app", "namespace": "ops", "config": own, "imagePullSecrets": ["extra"], "requiredScc": "anyuid"}],
    });
    let objects = project.write_all("c", catalog.files(None)).config(spec, &[]).render();
    let settings = |name: &str| {
        let pod = objects.pod(name);
        let variable =
            items(&pod["spec"]["containers"][0]["env"]).iter().find(|variable| variable["name"] == "A").unwrap();
        let annotations = &pod["metadata"]["annotations"];
        let counts = ["tolerations", "imagePullSecrets"].map(|key| items(&pod["spec"][key]).len());
        json!([variable["value"], annotations["team"], annotations["openshift.io/required-scc"], counts])
    };
    assert_eq!(settings("ops/db"), json!(["all", "all", "restricted-v2", [1, 1]]));
    assert_eq!(settings("ops/app"), json!(["own", "own", "anyuid", [0, 2]]));
}

#[test]
fn enabled_false_leaves_out_an_entry_or_a_subscription_with_its_group() {
    let base = json!({"operators": [a(), {"name": "b", "bundle": "b", "namespace": "ops"}]});
    let objects = layered(base, json!({"operators": [{"name": "b", "enabled": false}]})).render();
    assert!(objects.has("Deployment ops/a") && !objects.has("Deployment ops/b"));

    let project = Project::new();
    let catalog = Catalog::of([
        Bundle::app(),
        Bundle::new("db", "1.0.0"),
        Bundle::new("web", "1.0.0").needs_package("db", ">=1.0.0"),
    ]);
    project.write_all("c", catalog.files(None));
    let without = |name: &str, packages: [&str; 2]| {
        let subscription =
            |package| olm("Subscription", &format!("{package}/{package}"), json!({"name": package, "source": "c"}));
        let group = |package| olm("OperatorGroup", &format!("{package}/group"), json!({}));
        let spec = json!({"catalogs": [{"name": "c", "path": "c"}], "operators": [{"name": name, "enabled": false}]});
        project.config(spec, &[packages.map(subscription), packages.map(group)].concat()).run("render -o -")
    };
    let objects = without("db", ["app", "db"]).ok().never_says("warning").objects();
    assert!(objects.has("Deployment app/app") && !objects.0.keys().any(|key| key.contains("db")));
    without("bd", ["app", "db"]).fails("no-match").says("db/db");
    let piped_elsewhere = json!({"operators": [{"name": "db", "subscription": "db/db"}]});
    project.config(piped_elsewhere, &[]).run("status").fails("invalid-config").says("--resources");
    without("db", ["web", "db"]).fails("disabled-dependency").says("needed by web/web");
    let needing = |db: Value, provided: Value| {
        let operators = json!([{"name": "web", "package": "web", "namespace": "web"}, db]);
        let spec = json!({"catalogs": [{"name": "c", "path": "c"}], "provided": provided, "operators": operators});
        project.config(spec, &[]).run("render -o -")
    };
    let local = json!({"name": "db", "bundle": "db", "namespace": "web", "enabled": false});
    needing(local.clone(), json!([])).fails("disabled-dependency");
    assert!(!needing(local, json!(["db"])).ok().objects().has("Deployment web/db"));
}

#[test]
fn a_blank_key_that_removes_a_bases_setting_is_named() {
    let patch = json!({"target": {"kind": "Deployment"}, "patch": {"spec": {"replicas": 3}}});
    let project = layered(json!({"operators": [merged(a(), json!({"patches": [patch]}))]}), json!({}));
    let render = |extends: &str, settings: &str| {
        let header = "apiVersion: olmrender.dev/v1\nkind: OperatorSet\nspec:\n";
        let text = format!("{header}  extends:{extends}\n  operators:\n  - name: a\n    {settings}\n");
        project.write("olmrender.yaml", text).run("render -o -")
    };
    // A list in brackets takes the file to the other reader.
    for extends in ["\n  - shared/base.yaml", " [shared/base.yaml]"] {
        render(extends, "patches:\n    # - patch: {}").fails("blank-key").says("shared/base.yaml:");
        for deliberate in ["patches: null", "patches: ~", "exclude:", "patches:\n    ignore: [blank-key]"] {
            render(extends, deliberate).ok().never_says("warning");
        }
    }
}

#[test]
fn what_a_base_drops_stays_dropped_unless_a_cluster_writes_null() {
    let dropping =
        |rules: Value| Value::from_iter([("name", json!("a")), ("rbac", Value::from_iter([("drop", rules)]))]);
    let held = |own: Value| {
        let base = merged(a(), dropping(json!([rule("get secrets")])));
        let project = layered(json!({"operators": [base]}), json!({"operators": [dropping(own)]}));
        project.bundle("shared/a", &Bundle::new("a", "1.0.0").rules("permissions", [rule("get secrets,nodes,pods")]));
        let roles = json!(project.render().of_kind("ClusterRole")).to_string();
        ["secrets", "nodes"].map(|resource| roles.contains(resource))
    };
    assert_eq!(held(json!([rule("get nodes")])), [false, false]);
    assert_eq!(held(json!([])), [false, true]);
    assert_eq!(held(Value::Null), [true, true]);
}
