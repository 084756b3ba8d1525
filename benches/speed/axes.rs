//! The ways in which a cluster's input can grow.

use crate::support::*;

pub struct Axis {
    pub name: &'static str,
    /// The smaller of its two sizes.
    pub size: usize,
    pub input: fn(usize) -> Input,
}

pub const AXES: [Axis; 8] = [
    Axis { name: "operators", size: 30, input: operators },
    Axis { name: "tenants", size: 100, input: tenants },
    Axis { name: "watched namespaces", size: 200, input: namespaces },
    Axis { name: "users' objects", size: 300, input: objects },
    Axis { name: "rules and findings", size: 1000, input: findings },
    Axis { name: "`accept` entries", size: 300, input: accepted },
    Axis { name: "operators with three sync units", size: 30, input: units },
    Axis { name: "CRD fields", size: 3000, input: fields },
];

pub struct Input {
    /// Before and after the upgrade, which changes all that the axis counts.
    pub bundles: [Vec<Bundle>; 2],
    pub spec: Value,
    pub objects: Vec<Value>,
}

/// 0 before the upgrade, and 1 after it.
type Release = usize;

fn bundle(package: &str, release: Release) -> Bundle {
    Bundle::new(package, &format!("1.{release}.0"))
}

fn rules(count: usize, release: Release) -> impl Iterator<Item = Value> {
    let verbs = ["get", "get,delete"][release];
    (0..count).map(move |n| rule(&format!("{verbs} things{n}.group{}.example", n % 10)))
}

/// The upgrade makes it stricter.
fn size_field(release: Release) -> Value {
    json!({"type": "integer", "description": "Some words.", "maximum": 9 - release})
}

fn sized(release: Release) -> Value {
    json!({"type": "object", "properties": {"size": size_field(release)}})
}

/// One operator, `app` in `ops`.
fn one(settings: Value, make: impl Fn(Bundle, Release) -> Bundle) -> Input {
    let operator = merged(json!({"name": "app", "package": "app", "namespace": "ops"}), settings);
    let bundles = [0, 1].map(|release| vec![make(bundle("app", release), release)]);
    Input { bundles, spec: json!({"operators": [operator]}), objects: Vec::new() }
}

/// Operators from `op0` up, each in a namespace of its own.
fn many(count: usize, make: impl Fn(Bundle, Release, usize) -> Bundle) -> Input {
    let names = || (0..count).map(|n| format!("op{n}"));
    let operators: Value = names().map(|name| json!({"name": name, "package": name, "namespace": name})).collect();
    let bundles =
        [0, 1].map(|release| names().enumerate().map(|(n, name)| make(bundle(&name, release), release, n)).collect());
    Input { bundles, spec: json!({"operators": operators}), objects: Vec::new() }
}

fn operators(count: usize) -> Input {
    many(count, |bundle, release, n| {
        bundle.owns_crd(crd(&format!("Kind{n}"), &sized(release))).rules("permissions", rules(10, release))
    })
}

/// Each has a Subscription to the same package in its namespace.
fn tenants(count: usize) -> Input {
    let tenant = |n| {
        let subscription = json!({"name": "app", "source": "c", "sourceNamespace": "olm"});
        [
            olm("OperatorGroup", &format!("team{n}/group"), json!({"targetNamespaces": [format!("team{n}")]})),
            olm("Subscription", &format!("team{n}/app{n}"), subscription),
        ]
    };
    let input = one(json!({}), |app, release| app.rules("permissions", rules(2, release)));
    Input { spec: json!({}), objects: (0..count).flat_map(tenant).collect(), ..input }
}

fn namespaces(count: usize) -> Input {
    let watch: Value = (0..count).map(|n| format!("team-{n}")).collect();
    one(json!({"watch": watch}), |app, release| app.rules("permissions", rules(10, release)))
}

/// They meet a pattern and a CEL rule, and the upgrade breaks every other one.
fn objects(count: usize) -> Input {
    let schema = json!({
        "properties": {"host": {"type": "string", "pattern": "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"}},
        "x-kubernetes-validations": [{"rule": "self.host.startsWith('h')"}],
    });
    let input = one(json!({}), |app, release| app.owns_crd(crd("Widget", &merged(sized(release), schema.clone()))));
    let widget = |n: usize| {
        let spec = json!({"size": 8 + n % 2, "host": format!("h{n}")});
        object("example.test/v1", "Widget", &format!("team{}/w{n}", n / 3), json!({"spec": spec}))
    };
    Input { objects: (0..count).map(widget).collect(), ..input }
}

fn findings(count: usize) -> Input {
    one(json!({}), |app, release| app.rules("permissions", rules(count, release)))
}

/// The upgrade brings as many escalations, and each has its entry.
fn accepted(count: usize) -> Input {
    let read = |n| merged(rule("get secrets"), json!({"resourceNames": [format!("s{n}")]}));
    let mut input = one(json!({}), |app, release| app.rules("clusterPermissions", (0..=count * release).map(read)));
    let entry = |n| {
        let detail = format!("get on secrets/s{n}, cluster-wide");
        json!({"class": "escalation", "subject": "ServiceAccount ops/app", "detail": detail, "reason": "It needs that key."})
    };
    input.spec["accept"] = (1..=count).map(entry).collect();
    input
}

/// Each operator has a webhook, an API group with a user's object in it, and an object of another project's kind.
fn units(count: usize) -> Input {
    let group = |n| format!("group{n}.example.test");
    let mut input = many(count, |bundle, release, n| {
        let named = json!({"metadata": {"name": format!("widgets.{}", group(n))}, "spec": {"group": group(n)}});
        let rule =
            json!({"apiGroups": [group(n)], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["*"]});
        bundle
            .owns_crd(merged(crd("Widget", &sized(release)), named))
            .webhook(json!({"generateName": format!("check.{}", group(n)), "rules": [rule]}))
            .ships(object("monitoring.coreos.com/v1", "ServiceMonitor", "metrics", json!({})))
    });
    input.spec["sync"] = json!({"flux": {"source": {"kind": "GitRepository", "name": "fleet"}, "path": "rendered"}});
    let widget = |n| object(&format!("{}/v1", group(n)), "Widget", &format!("op{n}/w"), json!({"spec": {"size": 1}}));
    Input { objects: (0..count).map(widget).collect(), ..input }
}

fn fields(count: usize) -> Input {
    one(json!({}), |app, release| {
        let properties: Value = (0..count).map(|n| (format!("field{n}"), size_field(release))).collect();
        app.owns_crd(crd("Widget", &json!({"type": "object", "properties": properties})))
    })
}
