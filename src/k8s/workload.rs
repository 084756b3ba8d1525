//! Why a workload can never run: the API server refuses it, or no kubelet starts its pods. Names have a rule of their own.

use std::collections::HashSet;

use super::{Object, image, names, pod, quantity, selector};
use crate::diagnostic::listed;
use crate::yaml::Node;

/// One sentence for each fault. `is_settled` says whether a text reaches the cluster as it stands.
pub fn faults(object: &Object, is_settled: impl Fn(&str) -> bool) -> Vec<String> {
    let Some(template) = pod::template(object) else { return Vec::new() };
    let volumes = template["spec"]["volumes"].items().iter().map(|volume| volume["name"].str());
    let claims = object.spec()["volumeClaimTemplates"].items().iter().map(|claim| claim["metadata"]["name"].str());
    let mut faults = Faults { found: Vec::new(), volumes: volumes.chain(claims).collect(), is_settled: &is_settled };
    // A Job's selector is generated, and its pods are meant to end.
    if object.group() == "apps" {
        faults.of_controller(object.spec(), template);
    }
    faults.of_strategy(&object.spec()["strategy"]);
    faults.of_labels(object.labels());
    faults.of_labels(&template["metadata"]["labels"]);
    faults.of_pod(template);
    for container in pod::containers(template) {
        faults.of_container(container, template);
    }
    faults.found
}

struct Faults<'a> {
    found: Vec<String>,
    volumes: HashSet<&'a str>,
    is_settled: &'a dyn Fn(&str) -> bool,
}

fn repeated<'a>(items: impl IntoIterator<Item = &'a Node>, key: &str) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    items.into_iter().filter_map(|item| item[key].text()).filter(|value| !seen.insert(*value)).collect()
}

impl Faults<'_> {
    fn add(&mut self, fault: impl Into<String>) {
        self.found.push(fault.into());
    }

    /// Whether this is text that is stated, final and not of this form.
    fn breaks(&self, node: &Node, is_valid: impl Fn(&str) -> bool) -> bool {
        node.text().is_some_and(|text| (self.is_settled)(text) && !is_valid(text))
    }

    fn one_of(&mut self, owner: &Node, key: &str, allowed: &[&str]) {
        if self.breaks(&owner[key], |text| allowed.contains(&text)) {
            self.add(format!("`{key}` is {}, and must be one of: {}", owner[key], listed(allowed)));
        }
    }

    fn of_controller(&mut self, spec: &Node, template: &Node) {
        if selector::is_empty(&spec["selector"]) {
            self.add("it has no selector");
        } else if !selector::matches(&spec["selector"], &template["metadata"]["labels"]) {
            self.add("its selector does not match its pod's labels");
        }
        if spec["replicas"].int().is_some_and(i64::is_negative) {
            self.add("`replicas` is negative");
        }
        self.one_of(&template["spec"], "restartPolicy", &["Always"]);
        if !template["spec"]["activeDeadlineSeconds"].is_null() {
            self.add("its pod has `activeDeadlineSeconds`, which is only for pods that end");
        }
    }

    fn of_strategy(&mut self, strategy: &Node) {
        self.one_of(strategy, "type", &["RollingUpdate", "Recreate"]);
        let limits = &strategy["rollingUpdate"];
        let is_zero = |key: &str| limits[key].int() == Some(0) || limits[key].str() == "0%";
        if strategy["type"].str() == "Recreate" && !limits.is_null() {
            self.add("its strategy is Recreate, and has `rollingUpdate`");
        } else if is_zero("maxSurge") && is_zero("maxUnavailable") {
            self.add("`maxSurge` and `maxUnavailable` are both zero");
        }
    }

    fn of_labels(&mut self, labels: &Node) {
        for (key, value) in labels.entries() {
            if self.breaks(&key.into(), names::is_label_key) || self.breaks(value, names::is_label_value) {
                self.add(format!("`{key}: {}` is not a valid label", value.str()));
            }
        }
    }

    fn of_pod(&mut self, template: &Node) {
        if template["spec"]["containers"].is_empty() {
            self.add("its pod has no container");
        }
        for name in repeated(pod::containers(template), "name") {
            self.add(format!("two containers are named {name}"));
        }
        for name in repeated(template["spec"]["volumes"].items(), "name") {
            self.add(format!("two volumes are named {name}"));
        }
    }

    fn of_container(&mut self, container: &Node, template: &Node) {
        let earlier = self.found.len();
        if container["name"].is_empty() {
            self.add("it has no name");
        }
        if container["image"].is_empty() {
            let others = pod::containers(template).filter(|other| !other["image"].is_empty());
            let others: Vec<&str> = others.map(|other| other["name"].str()).collect();
            // A misspelt name in a patch adds a container.
            let hint = if others.is_empty() { String::new() } else { format!(", unlike {}", listed(others)) };
            self.add(format!("it has no image{hint}"));
        } else if self.breaks(&container["image"], image::is_reference) {
            self.add(format!("`{}` is not the name of an image", container["image"].str()));
        }
        self.one_of(container, "imagePullPolicy", &["Always", "IfNotPresent", "Never"]);
        self.of_ports(container["ports"].items());
        self.of_variables(container["env"].items());
        self.of_resources(&container["resources"]);
        self.of_probes(container);
        self.of_security(&container["securityContext"], &template["spec"]["securityContext"]);
        self.of_mounts(container["volumeMounts"].items());
        for fault in &mut self.found[earlier..] {
            *fault = format!("in the container {}, {fault}", container["name"]);
        }
    }

    fn of_ports(&mut self, ports: &[Node]) {
        for port in ports {
            let number = &port["containerPort"];
            if number.is_null() || number.int().is_some_and(|number| !(1..=65535).contains(&number)) {
                self.add("a port has no `containerPort` from 1 to 65535");
            }
            if self.breaks(&port["name"], names::is_port) {
                self.add(format!(
                    "{} is not a port's name, which has at most 15 lower-case letters, digits and `-`",
                    port["name"]
                ));
            }
            self.one_of(port, "protocol", &["TCP", "UDP", "SCTP"]);
        }
        for name in repeated(ports, "name") {
            self.add(format!("two ports are named {name}"));
        }
    }

    fn of_variables(&mut self, variables: &[Node]) {
        for variable in variables {
            if variable["name"].is_empty() {
                self.add("a variable has no name");
            } else if !variable["value"].is_empty() && !variable["valueFrom"].is_null() {
                self.add(format!("the variable {} has both `value` and `valueFrom`", variable["name"].str()));
            }
        }
    }

    fn of_resources(&mut self, resources: &Node) {
        let amount = |node: &Node| quantity::nanos(node.text().or(node.spelling())?);
        for (name, request) in resources["requests"].entries() {
            if amount(request).zip(amount(&resources["limits"][name])).is_some_and(|(request, limit)| request > limit) {
                self.add(format!("the request for {name} is above its limit"));
            }
        }
    }

    fn of_probes(&mut self, container: &Node) {
        for key in ["livenessProbe", "readinessProbe", "startupProbe"] {
            let Some(probe) = container.get(key).filter(|probe| probe.is_map()) else { continue };
            let ways = ["exec", "httpGet", "tcpSocket", "grpc"];
            if ways.iter().filter(|way| probe[**way].is_map()).count() != 1 {
                self.add(format!("`{key}` must have just one of: {}", listed(ways)));
            }
            if key != "readinessProbe" && probe["successThreshold"].int().is_some_and(|count| count > 1) {
                self.add(format!("the `successThreshold` of `{key}` is not 1"));
            }
        }
    }

    fn of_security(&mut self, own: &Node, of_pod: &Node) {
        let setting = |key: &str| own.get(key).filter(|value| !value.is_null()).unwrap_or(&of_pod[key]).clone();
        if setting("runAsNonRoot").is_true() && setting("runAsUser").int() == Some(0) {
            self.add("`runAsNonRoot` forbids its `runAsUser` of 0");
        }
        if own["privileged"].is_true() && own["allowPrivilegeEscalation"].is_false() {
            self.add("`privileged` is set, and `allowPrivilegeEscalation` is false");
        }
    }

    fn of_mounts(&mut self, mounts: &[Node]) {
        for path in repeated(mounts, "mountPath") {
            self.add(format!("two volumes are mounted at {path}"));
        }
        for mount in mounts {
            if !self.volumes.contains(mount["name"].str()) {
                self.add(format!("the mounted volume {} is not among the pod's", mount["name"]));
            } else if mount["mountPath"].is_empty() {
                self.add(format!("the volume {} is mounted at no path", mount["name"]));
            }
        }
    }
}
