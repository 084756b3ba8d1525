//! Changes to built-in objects, and whether the API server refuses each. One suite holds olmrender to these, and
//! another holds these to a real server.

use super::{Value, json, merged, object, rbac};

pub struct Case {
    pub before: Value,
    pub patch: Value,
    /// What the finding names, if the change is refused.
    pub refused: Option<&'static str>,
}

impl Case {
    pub fn after(&self) -> Value {
        merged(self.before.clone(), self.patch.clone())
    }

    /// With a name that no other case has.
    pub fn numbered(mut self, number: usize) -> Self {
        self.before["metadata"]["name"] = format!("case-{number:03}").into();
        self
    }
}

fn with_spec(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    object(api_version, kind, name, Value::from_iter([("spec", spec)]))
}

pub fn all() -> Vec<Case> {
    let cases = |before: Value, changes: Vec<(Value, Option<&'static str>)>| {
        changes.into_iter().map(move |(patch, refused)| Case { before: before.clone(), patch, refused })
    };
    workloads()
        .into_iter()
        .chain(storage())
        .chain(others())
        .flat_map(|(before, changes)| cases(before, changes))
        .collect()
}

type Changes = (Value, Vec<(Value, Option<&'static str>)>);

fn workloads() -> Vec<Changes> {
    let pod = |image, argument| json!({"containers": [{"name": "c", "image": image, "args": [argument]}]});
    let labels = json!({"app": "a", "part": "b"});
    let template = json!({"metadata": {"labels": labels}, "spec": pod("images.example/a:1", "x")});
    let workload = |kind| {
        with_spec("apps/v1", kind, "ops/x", json!({"selector": {"matchLabels": {"app": "a"}}, "template": template}))
    };
    let selector = || (json!({"spec": {"selector": {"matchLabels": labels}}}), Some("spec.selector.matchLabels"));
    let recreate = json!({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}});
    let limits =
        json!({"spec": {"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 1}}}});
    let job = json!({"template": {"spec": merged(pod("images.example/a:1", "x"), json!({"restartPolicy": "Never"}))}});
    vec![
        (workload("Deployment"), vec![selector(), (recreate.clone(), Some("spec.strategy.type"))]),
        (merged(workload("Deployment"), limits), vec![(recreate, None)]),
        (workload("DaemonSet"), vec![selector(), (json!({"spec": {"updateStrategy": {"type": "OnDelete"}}}), None)]),
        (
            merged(workload("StatefulSet"), json!({"spec": {"serviceName": "a"}})),
            vec![
                (json!({"spec": {"serviceName": "b"}}), Some("spec.serviceName")),
                (json!({"spec": {"podManagementPolicy": "Parallel"}}), Some("spec.podManagementPolicy")),
                (json!({"spec": {"podManagementPolicy": "OrderedReady", "replicas": 2}}), None),
                (json!({"spec": {"updateStrategy": {"type": "OnDelete"}}}), Some("spec.updateStrategy.type")),
            ],
        ),
        (
            with_spec("batch/v1", "Job", "ops/x", job),
            vec![
                (json!({"spec": {"template": {"spec": pod("images.example/a:2", "x")}}}), Some("spec.template")),
                (json!({"spec": {"completions": 3}}), Some("spec.completions")),
                (json!({"spec": {"activeDeadlineSeconds": 60}}), None),
            ],
        ),
        (
            with_spec("v1", "Pod", "ops/x", pod("images.example/a:1", "x")),
            vec![
                (json!({"spec": pod("images.example/a:1", "y")}), Some("spec, apart from its images")),
                (json!({"spec": pod("images.example/a:2", "x")}), None),
            ],
        ),
    ]
}

fn storage() -> Vec<Changes> {
    let size = |amount| json!({"spec": {"resources": {"requests": {"storage": amount}}}});
    let claim = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "fast"});
    let volume = json!({"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/a"}});
    vec![
        (
            merged(with_spec("v1", "PersistentVolumeClaim", "ops/x", claim), size("2Gi")),
            vec![
                (json!({"spec": {"storageClassName": "slow"}}), Some("spec.storageClassName")),
                (json!({"spec": {"storageClassName": null}}), Some("spec.storageClassName")),
                (json!({"spec": {"accessModes": ["ReadWriteMany"]}}), Some("spec.accessModes")),
                (size("1Gi"), Some("spec.resources.requests.storage")),
                (json!({"spec": {"volumeMode": "Filesystem", "volumeName": "a"}}), None),
            ],
        ),
        (
            with_spec("v1", "PersistentVolume", "x", volume),
            vec![
                (json!({"spec": {"hostPath": {"path": "/b"}}}), Some("spec.hostPath")),
                (json!({"spec": {"capacity": {"storage": "2Gi"}}}), None),
            ],
        ),
        (
            object("storage.k8s.io/v1", "StorageClass", "x", json!({"provisioner": "disks.example"})),
            vec![
                (json!({"parameters": {"tier": "fast"}}), Some("parameters")),
                (json!({"reclaimPolicy": "Retain"}), Some("reclaimPolicy")),
                (json!({"reclaimPolicy": "Delete", "allowVolumeExpansion": true}), None),
            ],
        ),
        (
            with_spec("storage.k8s.io/v1", "CSIDriver", "x", json!({"podInfoOnMount": false})),
            vec![
                (json!({"spec": {"attachRequired": false}}), Some("spec.attachRequired")),
                (json!({"spec": {"attachRequired": true, "volumeLifecycleModes": ["Persistent"]}}), None),
            ],
        ),
    ]
}

fn others() -> Vec<Changes> {
    let role = json!({"roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "a"}});
    let service =
        |spec| merged(with_spec("v1", "Service", "ops/x", json!({"ports": [{"port": 80}]})), json!({"spec": spec}));
    vec![
        (rbac("RoleBinding", "ops/x", role), vec![(json!({"roleRef": {"kind": "ClusterRole"}}), Some("roleRef.kind"))]),
        (
            service(json!({})),
            vec![
                (json!({"spec": {"clusterIP": "None"}}), Some("spec.clusterIP")),
                (json!({"spec": {"type": "NodePort"}}), None),
            ],
        ),
        (service(json!({"clusterIP": "None"})), vec![(json!({"spec": {"clusterIP": null}}), None)]),
        (
            service(json!({"type": "LoadBalancer", "loadBalancerClass": "a"})),
            vec![(json!({"spec": {"loadBalancerClass": "b"}}), Some("spec.loadBalancerClass"))],
        ),
        (
            object("v1", "Secret", "ops/x", json!({})),
            vec![(json!({"type": "example.test/token"}), Some("type")), (json!({"type": "Opaque"}), None)],
        ),
        (
            object("v1", "ConfigMap", "ops/x", json!({"immutable": true, "data": {"a": "1"}})),
            vec![(json!({"data": {"a": "2"}}), Some("its data, which is marked immutable"))],
        ),
        (
            object("scheduling.k8s.io/v1", "PriorityClass", "x", json!({"value": 1})),
            vec![
                (json!({"value": 2}), Some("value")),
                (json!({"preemptionPolicy": "Never"}), Some("preemptionPolicy")),
            ],
        ),
        (
            object("node.k8s.io/v1", "RuntimeClass", "x", json!({"handler": "a"})),
            vec![(json!({"handler": "b"}), Some("handler"))],
        ),
        (
            with_spec("networking.k8s.io/v1", "IngressClass", "x", json!({"controller": "example.test/a"})),
            vec![(json!({"spec": {"controller": "example.test/b"}}), Some("spec.controller"))],
        ),
        (
            with_spec("v1", "ResourceQuota", "team-a/x", json!({"hard": {"pods": "9"}})),
            vec![(json!({"spec": {"scopes": ["BestEffort"]}}), Some("spec.scopes"))],
        ),
    ]
}
