//! A cluster as `diff --context` and `status --context` meet it.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::cluster::Cluster;
use super::process::eventually;
use super::*;

impl Cluster {
    /// Gives the user `reader` the role of the manual, for the API group of our test bundles.
    pub fn admit_reader(&self) {
        let page = std::fs::read_to_string(format!("{ROOT}/docs/live.md")).unwrap();
        let block = page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
        let role = documents(&block.replace("your-operator.example", "example.test")).remove(0);
        let subject = json!({"kind": "User", "name": "reader"});
        let reference = json!({"kind": "ClusterRole", "name": role["metadata"]["name"]});
        self.put(&[role, rbac("ClusterRoleBinding", "reader", json!({"subjects": [subject], "roleRef": reference}))]);
        let question = json!({"verb": "get", "resource": "namespaces"});
        eventually("the reader's rights", || self.allows("reader", &[], &question));
    }

    /// With the contexts `c` for the administrator, `reader`, and `stranger`, who has no right at all.
    pub fn kubeconfig(&self) -> Value {
        let mut config: Value = serde_json::from_str(&self.home.read(".home/.kube/config")).unwrap();
        for name in ["reader", "stranger"] {
            let user = json!({"name": name, "user": {"token": "test", "as": name}});
            config["users"].as_array_mut().unwrap().push(user);
            let context = json!({"name": name, "context": {"cluster": "c", "user": name}});
            config["contexts"].as_array_mut().unwrap().push(context);
        }
        config
    }

    pub fn open_to(&self, project: &Project) {
        project.write(".home/.kube/config", self.kubeconfig().to_string());
    }

    /// Applies the objects as a GitOps tool would, and waits for their CRDs.
    pub fn sync(&self, objects: &Objects) {
        let mut all: Vec<Value> = objects.0.values().cloned().collect();
        all.sort_by_key(|object| object["kind"] != "Namespace");
        self.kubectl("apply --server-side --force-conflicts --field-manager=gitops -f -", &stream(&all)).ok();
        for crd in objects.of_kind("CustomResourceDefinition") {
            let path =
                format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}", text(&crd["metadata"]["name"]));
            let is_established =
                |condition: &Value| condition["type"] == "Established" && condition["status"] == "True";
            eventually(&path, || items(&self.get(&path)["status"]["conditions"]).iter().any(is_established));
        }
    }

    /// Gives a Deployment the status of a finished rollout, with `otherwise` merged over that.
    pub fn roll_out(&self, namespace: &str, name: &str, otherwise: Value) {
        let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments/{name}");
        let live = self.get(&path);
        let count = &live["spec"]["replicas"];
        let status = json!({
            "observedGeneration": live["metadata"]["generation"],
            "replicas": count, "updatedReplicas": count, "readyReplicas": count, "availableReplicas": count,
            "conditions": [{"type": "Available", "status": "True"}],
        });
        let answer = self.request("PATCH", &format!("{path}/status"), &json!({"status": merged(status, otherwise)}));
        assert_eq!(answer.0, 200, "{}", answer.1);
    }

    /// Stores copies of a live custom resource, named `copy-N`. Through the API server, thousands would take minutes.
    pub fn store_copies(&self, resource: &str, original: &Value, count: usize) {
        let group = text(&original["apiVersion"]).split('/').next().unwrap();
        let folder = format!("/registry/{group}/{resource}/{}", text(&original["metadata"]["namespace"]));
        let put = |number: &usize| {
            let name = format!("copy-{number}");
            let copy =
                merged(original.clone(), json!({"metadata": {"name": name, "uid": name, "resourceVersion": null}}));
            let [key, value] = [format!("{folder}/{name}"), copy.to_string()].map(|text| BASE64_STANDARD.encode(text));
            json!({"requestPut": {"key": key, "value": value}})
        };
        for numbers in (0..count).collect::<Vec<_>>().chunks(128) {
            let puts: Value = numbers.iter().map(put).collect();
            let answer = self.etcd.request("POST", "/v3/kv/txn", &json!({"success": puts}));
            assert_eq!(answer.0, 200, "{}", answer.1);
        }
    }

    /// Makes a custom resource, as soon as the server has taken up its CRD.
    pub fn create(&self, resource: &str, object: &Value) -> Value {
        let path = format!(
            "/apis/{}/namespaces/{}/{resource}",
            text(&object["apiVersion"]),
            text(&object["metadata"]["namespace"])
        );
        let mut answer = (0, Value::Null);
        eventually(&path, || {
            answer = self.request("POST", &path, object);
            !matches!(answer.0, 404 | 405 | 429)
        });
        assert_eq!(answer.0, 201, "{}", answer.1);
        answer.1
    }
}
