//! The rendered fields that have another value in the cluster. A field that is not rendered never counts.

use crate::k8s::schema::Shape;
use crate::k8s::{Object, stored};
use crate::render::is_substituted;
use crate::yaml::{Node, Value};

/// Lists that have no key, and to which controllers add items of their own.
const SHARED_LISTS: [&str; 2] = [".metadata.finalizers", ".imagePullSecrets"];

/// The path of each such field.
pub fn of(rendered: &Object, live: &Object) -> Vec<String> {
    let mut rendered = rendered.clone();
    stored::normalize(&mut rendered);
    for key in ["apiVersion", "sops", "status"] {
        rendered.body.remove(key);
    }
    let mut comparison = Comparison { is_substituted: is_substituted(&rendered), paths: Vec::new() };
    comparison.compare(&rendered.body, &live.body, &Shape::of(live.api_version(), live.kind()), "");
    comparison.paths
}

/// Whether Flux fills in or decrypts some of it, so that the file is not what reaches the cluster.
pub fn is_template(object: &Object) -> bool {
    object.is_encrypted() || (is_substituted(object) && object.body.any_text(&has_variable))
}

fn has_variable(text: &str) -> bool {
    text.contains("${")
}

/// The server stores `value: ""` as no value, and that is a value all the same.
fn is_empty_variable(variable: &Node) -> bool {
    variable["value"].is_empty() && variable["valueFrom"].is_empty()
}

struct Comparison {
    is_substituted: bool,
    paths: Vec<String>,
}

impl Comparison {
    fn compare(&mut self, rendered: &Node, live: &Node, shape: &Shape, path: &str) {
        if rendered == live || rendered.is_null() || (rendered.is_empty() && live.is_null()) {
            return;
        }
        match &rendered.value {
            Value::Map(_) if live.is_map() || live.is_null() => {
                for (key, value) in rendered.entries() {
                    self.compare(value, &live[key], shape.field(key), &format!("{path}.{key}"));
                }
            }
            Value::List(items) if live.is_list() => self.list(items, live.items(), shape, path),
            Value::Number(_) if rendered.float() == live.float() => {}
            Value::Text(text) if text.starts_with("ENC[") || (self.is_substituted && has_variable(text)) => {}
            _ => self.paths.push(path.into()),
        }
    }

    fn list(&mut self, rendered: &[Node], live: &[Node], shape: &Shape, path: &str) {
        let (key, shape) = match shape {
            Shape::List { merge_key, item } => (*merge_key, &**item),
            _ => ("", &Shape::Any),
        };
        let is_of_variables = path.rsplit('.').next() == Some("env");
        if !key.is_empty() {
            for item in rendered {
                let path = format!("{path}[{key}={}]", item[key].spelling().unwrap_or_default());
                // A port can stand twice, once for each protocol.
                let twins = live.iter().filter(|twin| twin[key] == item[key]);
                let nearest = twins.map(|twin| self.apart(item, twin, shape, &path)).min_by_key(Vec::len);
                let is_filled = |twin: &Node| twin[key] == item[key] && !is_empty_variable(twin);
                if is_of_variables && is_empty_variable(item) && live.iter().any(is_filled) {
                    self.paths.push(format!("{path}.value"));
                }
                self.paths.extend(nearest.unwrap_or_else(|| vec![path]));
            }
        } else if SHARED_LISTS.contains(&path) {
            self.paths.extend(rendered.iter().any(|item| !live.contains(item)).then(|| path.into()));
        } else if rendered.len() == live.len() {
            for (index, (item, twin)) in rendered.iter().zip(live).enumerate() {
                self.compare(item, twin, shape, &format!("{path}[{index}]"));
            }
        } else {
            self.paths.push(path.into());
        }
    }

    fn apart(&self, rendered: &Node, live: &Node, shape: &Shape, path: &str) -> Vec<String> {
        let mut trial = Self { is_substituted: self.is_substituted, paths: Vec::new() };
        trial.compare(rendered, live, shape, path);
        trial.paths
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::diagnostic::Place;

    fn drift(kind: &str, rendered: Value, live: Value) -> Vec<String> {
        let [rendered, live] = [rendered, live].map(|mut body| {
            body["apiVersion"] = "v1".into();
            body["kind"] = kind.into();
            Object::new(serde_json::from_value(body).unwrap(), &Place::default())
        });
        of(&rendered, &live)
    }

    #[test]
    fn items_are_paired_by_their_key() {
        let ports = |ports: Value| json!({"spec": {"ports": ports}});
        let (tcp, udp) = (json!({"port": 53, "protocol": "TCP"}), json!({"port": 53, "protocol": "UDP"}));
        assert!(drift("Service", ports(json!([tcp, udp])), ports(json!([{"port": 1}, udp, tcp]))).is_empty());
        assert_eq!(drift("Service", ports(json!([udp])), ports(json!([tcp]))), [".spec.ports[port=53].protocol"]);
    }

    #[test]
    fn an_empty_variable_that_has_been_filled_is_drift() {
        let pod =
            |value: &str| json!({"spec": {"containers": [{"name": "a", "env": [{"name": "B", "value": value}]}]}});
        assert!(drift("Pod", pod(""), pod("")).is_empty());
        assert_eq!(drift("Pod", pod(""), pod("other")), [".spec.containers[name=a].env[name=B].value"]);
    }

    #[test]
    fn what_flux_or_a_controller_fills_in_is_no_drift() {
        let data = |value: &str| json!({"data": {"region": value}});
        assert!(drift("ConfigMap", data("${REGION}"), data("eu")).is_empty());
        assert_eq!(drift("ConfigMap", data("us"), data("eu")), [".data.region"]);
        let secrets = |names: &[&str]| json!({"imagePullSecrets": names.iter().map(|name| json!({"name": name})).collect::<Value>()});
        assert!(drift("ServiceAccount", secrets(&["ours"]), secrets(&["theirs", "ours"])).is_empty());
        assert_eq!(drift("ServiceAccount", secrets(&["ours"]), secrets(&["theirs"])), [".imagePullSecrets"]);
    }
}
