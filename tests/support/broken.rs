//! Ways to spoil the Deployment of [`Bundle::app`] so that it can never run.

use super::{Bundle, Value, json, merged};

pub struct Broken {
    /// Words of the message.
    pub says: &'static str,
    pub bundle: Bundle,
    /// Whether the API server takes it, so that only a kubelet finds the fault.
    pub is_stored: bool,
}

fn container(more: Value) -> Value {
    merged(json!({"name": "manager", "image": "images.example/app:1"}), more)
}

pub fn deployments() -> Vec<Broken> {
    let volume = json!({"name": "data", "emptyDir": {}});
    let of_spec = |spec: Value| Bundle::app().with("/spec/install/spec/deployments/0/spec", spec);
    let of_container = |more: Value| Bundle::app().pod(json!({"volumes": [volume], "containers": [container(more)]}));
    let port = |name: &str, number: u32| json!({"name": name, "containerPort": number});
    let mount = |name: &str| json!({"name": name, "mountPath": "/data"});
    let refused = [
        ("selector does not match", of_spec(json!({"selector": {"matchLabels": {"app": "other"}}}))),
        ("no selector", of_spec(json!({"selector": {"matchLabels": {"app": null}}}))),
        ("negative", of_spec(json!({"replicas": -1}))),
        ("`type`", of_spec(json!({"strategy": {"type": "Rolling"}}))),
        ("has `rollingUpdate`", of_spec(json!({"strategy": {"type": "Recreate", "rollingUpdate": {"maxSurge": 1}}}))),
        ("both zero", of_spec(json!({"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": "0%"}}}))),
        ("valid label", of_spec(json!({"template": {"metadata": {"labels": {"version": "1.0+build"}}}}))),
        ("`restartPolicy`", Bundle::app().pod(json!({"restartPolicy": "Never"}))),
        ("`activeDeadlineSeconds`", Bundle::app().pod(json!({"activeDeadlineSeconds": 60}))),
        ("two containers", Bundle::app().pod(json!({"initContainers": [container(json!({}))]}))),
        ("two volumes are named", Bundle::app().pod(json!({"volumes": [volume, volume]}))),
        ("no image", of_container(json!({"image": null}))),
        ("no name", of_container(json!({"name": null}))),
        ("`imagePullPolicy`", of_container(json!({"imagePullPolicy": "always"}))),
        ("65535", of_container(json!({"ports": [port("web", 70000)]}))),
        ("a port's name", of_container(json!({"ports": [port("metrics-of-the-manager", 80)]}))),
        ("two ports", of_container(json!({"ports": [port("web", 80), port("web", 81)]}))),
        (
            "`valueFrom`",
            of_container(
                json!({"env": [{"name": "A", "value": "a", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]}),
            ),
        ),
        ("above its limit", of_container(json!({"resources": {"requests": {"cpu": 1}, "limits": {"cpu": "500m"}}}))),
        ("just one of", of_container(json!({"livenessProbe": {"periodSeconds": 5}}))),
        (
            "`successThreshold`",
            of_container(json!({"startupProbe": {"tcpSocket": {"port": 80}, "successThreshold": 2}})),
        ),
        (
            "`privileged`",
            of_container(json!({"securityContext": {"privileged": true, "allowPrivilegeEscalation": false}})),
        ),
        ("not among the pod's", of_container(json!({"volumeMounts": [mount("other")]}))),
        ("mounted at /data", of_container(json!({"volumeMounts": [mount("data"), mount("data")]}))),
    ];
    let stored = [
        ("not the name of an image", of_container(json!({"image": "images.example/App:1"}))),
        ("not the name of an image", of_container(json!({"image": "${IMAGE}"}))),
        (
            "`runAsNonRoot`",
            of_container(json!({"securityContext": {"runAsUser": 0}}))
                .pod(json!({"securityContext": {"runAsNonRoot": true}})),
        ),
    ];
    let refused = refused.into_iter().map(|(says, bundle)| Broken { says, bundle, is_stored: false });
    refused.chain(stored.into_iter().map(|(says, bundle)| Broken { says, bundle, is_stored: true })).collect()
}
