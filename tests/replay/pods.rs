//! A model of the Deployment controller and the kubelet. A Deployment has one pod, which goes before the next one
//! starts, as at worst it does.

use std::collections::BTreeMap;

use super::cert_manager::secret_part;
use super::plane::{Key, Plane};
use super::webhooks::{self, Certificate};
use crate::support::*;

/// A pod whose image has this word never starts.
pub const BROKEN: &str = "broken";

/// After this many rounds with no pod, a Deployment is past its progress deadline.
pub const DEADLINE: u32 = 6;

/// The finalizer that the pod of this Deployment removes.
pub fn finalizer(deployment: &str) -> String {
    format!("replay.test/{deployment}")
}

struct Rollout {
    template: Value,
    failed_starts: u32,
    pod: Option<Pod>,
}

struct Pod {
    /// It is read once, at the start.
    certificate: Option<Certificate>,
}

#[derive(Default)]
pub struct Pods(BTreeMap<Key, Rollout>);

impl Pods {
    fn running(&self, deployment: &str) -> Option<&Rollout> {
        self.0.iter().find(|(key, rollout)| key.name == deployment && rollout.pod.is_some()).map(|(_, rollout)| rollout)
    }

    pub fn is_running(&self, deployment: &str) -> bool {
        self.running(deployment).is_some()
    }

    /// Whether a pod of this Deployment runs an image with this tag.
    pub fn runs(&self, deployment: &str, tag: &str) -> bool {
        let image = self.running(deployment).map(|rollout| text(&rollout.template["spec"]["containers"][0]["image"]));
        image.is_some_and(|image| image.ends_with(&format!(":{tag}")))
    }

    pub fn evict_all(&mut self, plane: &Plane) {
        self.0.clear();
        plane.webhooks.serve_only(BTreeMap::new());
    }

    pub fn step(&mut self, plane: &mut Plane) -> Vec<String> {
        let mut problems = Vec::new();
        let mut before = std::mem::take(&mut self.0);
        for deployment in plane.list("apps/v1", "Deployment") {
            let (key, template) = (Key::of(&deployment), &deployment["spec"]["template"]);
            let kept = before.remove(&key).filter(|rollout| rollout.template == *template);
            let mut rollout =
                kept.unwrap_or_else(|| Rollout { template: template.clone(), failed_starts: 0, pod: None });
            if rollout.pod.is_none() {
                match start(plane, &key, template) {
                    Ok(pod) => rollout.pod = Some(pod),
                    Err(reason) => {
                        rollout.failed_starts += 1;
                        problems.push(format!("{key} has no pod: {reason}"));
                    }
                }
            }
            problems.extend(report(plane, &deployment, &rollout).err());
            self.0.insert(key, rollout);
        }
        self.serve(plane);
        problems.extend(self.finalize(plane));
        problems
    }

    fn serve(&self, plane: &Plane) {
        let mut hosts = BTreeMap::new();
        for service in plane.list("v1", "Service") {
            let Key { namespace, name, .. } = Key::of(&service);
            let Some(selector) = service["spec"]["selector"].as_object() else { continue };
            let selected = self.0.iter().filter(|(key, rollout)| {
                let labels = &rollout.template["metadata"]["labels"];
                key.namespace == namespace && selector.iter().all(|(label, value)| labels[label] == *value)
            });
            let certificates = selected.filter_map(|(_, rollout)| rollout.pod.as_ref()?.certificate.clone());
            hosts.extend(certificates.map(|certificate| (format!("{name}.{namespace}.svc"), certificate)));
        }
        plane.webhooks.serve_only(hosts);
    }

    fn finalize(&self, plane: &mut Plane) -> Vec<String> {
        let mut problems = Vec::new();
        for object in std::mem::take(&mut plane.leaving) {
            let keeper = text(&object["metadata"]["finalizers"][0]).strip_prefix(&finalizer(""));
            let release = json!({"metadata": {"finalizers": null}});
            if keeper.is_some_and(|name| !self.is_running(name) || plane.send("PATCH", &object, "", &release).is_err())
            {
                problems.push(format!("{} is held by its finalizer", Key::of(&object)));
                plane.leaving.push(object);
            }
        }
        problems
    }
}

fn start(plane: &mut Plane, deployment: &Key, template: &Value) -> Result<Pod, String> {
    let spec = &template["spec"];
    let in_namespace = |kind, name: &str, rest| object("v1", kind, &format!("{}/{name}", deployment.namespace), rest);
    let labels = &template["metadata"]["labels"];
    plane.dry_run(&in_namespace("Pod", "pod", json!({"metadata": {"labels": labels}, "spec": spec})))?;
    if text(&spec["containers"][0]["image"]).contains(BROKEN) {
        return Err("it crashes".into());
    }
    // Any other Secret is the user's to supply.
    let name = format!("{}-service-cert", deployment.name.replace('.', "-"));
    if !items(&spec["volumes"]).iter().any(|volume| volume["secret"]["secretName"] == name) {
        return Ok(Pod { certificate: None });
    }
    let secret = plane.get(&in_namespace("Secret", &name, json!({})))?;
    Ok(Pod { certificate: webhooks::certificate(&secret_part(&secret, "tls.crt"), &secret_part(&secret, "tls.key")) })
}

fn report(plane: &mut Plane, deployment: &Value, rollout: &Rollout) -> Result<(), String> {
    let available = match rollout.pod {
        Some(_) => "True",
        None if rollout.failed_starts < DEADLINE => "Unknown",
        None => "False",
    };
    let (status, generation) = (&deployment["status"], &deployment["metadata"]["generation"]);
    if status["observedGeneration"] != *generation || status["conditions"][0]["status"] != available {
        let status =
            json!({"observedGeneration": generation, "conditions": [{"type": "Available", "status": available}]});
        plane.send("PATCH", deployment, "/status", &json!({"status": status}))?;
    }
    Ok(())
}
