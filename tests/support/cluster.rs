//! A real control plane with no nodes. Its flags keep it from dialling webhooks at cluster addresses.

use std::path::Path;

use super::process::{Server, eventually, free_port};
use super::*;

pub struct Cluster {
    /// Stopped in this order, before their folder goes.
    servers: Vec<Server>,
    /// Of `kubectl proxy`, through which requests need neither TLS nor a process each.
    port: u16,
    pub(super) etcd: Api,
    pub home: Project,
}

impl Cluster {
    pub fn start() -> Self {
        Self::with_flags(
            "--enable-aggregator-routing=true --disable-admission-plugins=ValidatingAdmissionWebhook,MutatingAdmissionWebhook",
        )
    }

    /// `for_webhooks` are the API server's flags that keep its calls on this machine.
    pub fn with_flags(for_webhooks: &str) -> Self {
        let (home, [etcd, peer, api, port]) = (Project::new(), std::array::from_fn(|_| free_port()));
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "c",
            "clusters": [{"name": "c", "cluster": {"server": format!("https://127.0.0.1:{api}"), "insecure-skip-tls-verify": true}}],
            "users": [{"name": "u", "user": {"token": "test"}}],
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        });
        home.write(".home/.kube/config", config.to_string())
            .write("tokens", "test,admin,admin,system:masters\n")
            .shell("openssl genrsa -out key 2048")
            .ok();
        let api_server = format!(
            "kube-apiserver --etcd-servers=http://127.0.0.1:{etcd} --cert-dir=certs --secure-port={api} --authorization-mode=RBAC --allow-privileged
             --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --token-auth-file=tokens
             --service-account-issuer=https://127.0.0.1 --service-account-key-file=key --service-account-signing-key-file=key
             --service-cluster-ip-range=127.77.0.0/16 {for_webhooks}"
        );
        let etcd_server = format!(
            "etcd --listen-client-urls http://127.0.0.1:{etcd} --advertise-client-urls http://127.0.0.1:{etcd} --listen-peer-urls http://127.0.0.1:{peer}"
        );
        let lines = [
            (etcd_server, etcd),
            (api_server, api),
            (format!("kubectl proxy --address=127.0.0.1 --port={port}"), port),
        ];
        let mut servers: Vec<_> = lines.iter().map(|(line, port)| Server::start(&home, line, Some(*port))).collect();
        servers.reverse();
        let mut cluster = Self { servers, port, etcd: Api { port: etcd }, home };
        eventually("the API server", || cluster.request("GET", "/readyz", &Value::Null).0 == 200);
        let controllers = "kube-controller-manager --kubeconfig=.home/.kube/config --secure-port=0 --leader-elect=false --controllers=clusterrole-aggregation,serviceaccount";
        cluster.servers.insert(0, Server::start(&cluster.home, controllers, None));
        cluster.put(&["ops", "team-a", "team-b"].map(|name| object("v1", "Namespace", name, json!({}))));
        cluster
    }

    /// Starts the garbage collector. It learns of new kinds only twice a minute, so their CRDs come first.
    pub fn collect_garbage(&mut self) {
        let line = "kube-controller-manager --kubeconfig=.home/.kube/config --secure-port=0 --leader-elect=false --controllers=garbagecollector";
        self.servers.insert(0, Server::start(&self.home, line, None));
    }

    pub fn api(&self) -> Api {
        Api { port: self.port }
    }

    pub fn request(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        self.api().request(method, path, body)
    }

    pub fn get(&self, path: &str) -> Value {
        let (status, body) = self.request("GET", path, &Value::Null);
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    pub fn kubectl(&self, arguments: &str, stdin: &str) -> Run {
        Run::of(self.home.command("kubectl").args(arguments.split_whitespace()), stdin)
    }

    pub fn put(&self, objects: &[Value]) {
        self.kubectl("apply --server-side --force-conflicts -f -", &stream(objects)).ok();
    }

    pub fn apply(&self, folder: impl AsRef<Path>, flags: &str) -> Run {
        self.kubectl(&format!("apply --server-side --validate=strict -R -f {} {flags}", folder.as_ref().display()), "")
    }

    /// Stands in for the CRDs of other projects that these objects need.
    pub fn stand_in_for<'a>(&self, objects: impl IntoIterator<Item = &'a Value>) {
        let mut crds = std::collections::BTreeMap::new();
        for object in objects {
            let Some((group, version)) = text(&object["apiVersion"]).split_once('/') else { continue };
            if group.contains('.') && !group.ends_with(".k8s.io") {
                let kind = text(&object["kind"]);
                let mut stand_in = crd(
                    text(&object["kind"]),
                    &json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
                );
                stand_in["spec"]["versions"][0]["name"] = version.into();
                let scope = if object["metadata"]["namespace"].is_null() { "Cluster" } else { "Namespaced" };
                let name = format!("{}s.{group}", kind.to_lowercase());
                crds.insert(
                    name.clone(),
                    merged(stand_in, json!({"metadata": {"name": name}, "spec": {"group": group, "scope": scope}})),
                );
            }
        }
        if !crds.is_empty() {
            self.put(&crds.into_values().collect::<Vec<_>>());
            self.kubectl("wait --for=condition=Established crd --all", "").ok();
        }
    }

    pub fn allows(&self, user: &str, groups: &[&str], attributes: &Value) -> bool {
        self.api().allows(user, groups, attributes)
    }

    /// Waits until admin, edit and view hold the rules of just the roles that they select.
    pub fn await_aggregation(&self) {
        eventually("role aggregation", || {
            let roles = self.get("/apis/rbac.authorization.k8s.io/v1/clusterroles");
            let rules = |wanted: &dyn Fn(&Value) -> bool| -> std::collections::BTreeSet<String> {
                items(&roles["items"])
                    .iter()
                    .filter(|role| wanted(&role["metadata"]))
                    .flat_map(|role| items(&role["rules"]))
                    .map(Value::to_string)
                    .collect()
            };
            ["admin", "edit", "view"].iter().all(|level| {
                rules(&|metadata| metadata["name"] == *level)
                    == rules(&|metadata| {
                        metadata["labels"][format!("rbac.authorization.k8s.io/aggregate-to-{level}")] == "true"
                    })
            })
        });
    }
}
