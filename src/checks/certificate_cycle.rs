//! A webhook that fails closed must admit something that its own certificate is made from, so it never starts.

use super::RenderedCluster;
use crate::config::Certificates;
use crate::diagnostic::{Diagnostics, Id, listed};
use crate::install::Install;
use crate::k8s::{Object, selector};
use crate::yaml::{Node, map};

/// What each provider must create before the pod can mount its Secret: an API group and a resource.
const SECRET: (&str, &str) = ("", "secrets");
const OF_CERT_MANAGER: [(&str, &str); 4] = [
    ("cert-manager.io", "issuers"),
    ("cert-manager.io", "certificates"),
    ("cert-manager.io", "certificaterequests"),
    SECRET,
];

pub fn check(cluster: &RenderedCluster, install: &Install, found: &mut Diagnostics) {
    let written: &[(&str, &str)] = match &install.certificates {
        Certificates::CertManager(_) => &OF_CERT_MANAGER,
        Certificates::ServiceCa => &[SECRET],
        Certificates::Manual { .. } => return,
    };
    let mut labels = cluster.namespace(install.namespace()).map(Object::labels).cloned().unwrap_or_default();
    labels.set("kubernetes.io/metadata.name", install.namespace());
    let is_own = |hook: &&Node| {
        install.csv().endpoints().any(|own| hook["clientConfig"]["service"]["name"].str() == own.service())
    };
    for configuration in cluster.objects_of(install).filter(|object| object.kind().ends_with("WebhookConfiguration")) {
        for hook in configuration.body["webhooks"].items().iter().filter(is_own) {
            let applies =
                hook["failurePolicy"].str() != "Ignore" && selector::matches(&hook["namespaceSelector"], &labels);
            let blocked: Vec<&str> = written
                .iter()
                .filter(|api| applies && intercepts(hook, **api))
                .map(|(_, resource)| *resource)
                .collect();
            if !blocked.is_empty() {
                let message = format!(
                    "the webhook {} must admit {} before its own certificate can be issued, so {} never starts",
                    hook["name"].str(),
                    listed(blocked),
                    install.name()
                );
                let help = "give this operator `certificates: {provider: manual}`, or patch the webhook to `failurePolicy: Ignore`";
                found.add(Id::CertificateCycle, configuration.place.clone(), message, help);
            }
        }
    }
}

fn intercepts(hook: &Node, (group, resource): (&str, &str)) -> bool {
    let labels = if resource == "secrets" {
        Node::empty_map()
    } else {
        map! { "app.kubernetes.io/managed-by" => "olmrender" }
    };
    let covers = |rule: &Node| {
        let has = |key: &str, wanted: &str| {
            rule[key].strings().any(|listed| listed == wanted || matches!(listed, "*" | "*/*"))
        };
        has("apiGroups", group)
            && has("resources", resource)
            && has("operations", "CREATE")
            && rule["scope"].str() != "Cluster"
    };
    selector::matches(&hook["objectSelector"], &labels) && hook["rules"].items().iter().any(covers)
}
