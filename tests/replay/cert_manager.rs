//! A model of cert-manager, which signs real certificates with openssl. Its writes pass admission like any other.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::plane::{Key, Plane, annotation};
use crate::support::*;

/// It works while a Deployment of this name has a pod.
pub const CONTROLLER: &str = "cert-manager";
const API: &str = "cert-manager.io/v1";

pub fn crds() -> [Value; 3] {
    ["Certificate", "CertificateRequest", "Issuer"].map(|kind| {
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let versions = json!([{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}}, "schema": {"openAPIV3Schema": schema}}]);
        let name = format!("{}s.cert-manager.io", kind.to_lowercase());
        merged(crd(kind, &json!({})), json!({"metadata": {"name": name}, "spec": {"group": "cert-manager.io", "versions": versions}}))
    })
}

pub fn secret_part(secret: &Value, key: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(text(&secret["data"][key])).unwrap()
}

/// An object in the namespace of `other`.
fn beside(other: &Value, api_version: &str, kind: &str, name: &Value) -> Value {
    object(api_version, kind, &format!("{}/{}", Key::of(other).namespace, text(name)), json!({}))
}

#[derive(Default)]
pub struct CertManager {
    /// The UID and generation of each Certificate that needs no renewal.
    issued: BTreeSet<String>,
}

impl CertManager {
    pub fn renew_all(&mut self) {
        self.issued.clear();
    }

    pub fn step(&mut self, plane: &mut Plane) -> Vec<String> {
        let of_kind = |kind: &str| -> Vec<Value> {
            plane
                .applied
                .values()
                .filter(|object| object["apiVersion"] == API && object["kind"] == kind)
                .cloned()
                .collect()
        };
        let (certificates, issuers) = (of_kind("Certificate"), of_kind("Issuer"));
        let clients =
            plane.applied.values().filter(|object| !annotation(object, "cert-manager.io/inject-ca-from").is_empty());
        let clients: Vec<Value> = clients.cloned().collect();
        let mut problems = Vec::new();
        problems.extend(certificates.iter().filter_map(|certificate| self.issue(plane, certificate).err()));
        for issuer in &issuers {
            let is_ready = signer(plane, issuer).is_ok();
            problems.extend(set_ready(plane, issuer, is_ready).err());
        }
        problems.extend(clients.iter().filter_map(|client| inject(plane, client).err()));
        problems
    }

    fn issue(&mut self, plane: &mut Plane, certificate: &Value) -> Result<(), String> {
        let metadata = plane.get(certificate)?["metadata"].take();
        let version = format!("{} {}", metadata["uid"], metadata["generation"]);
        if self.issued.contains(&version) {
            return Ok(());
        }
        let spec = &certificate["spec"];
        let issuer = plane.get(&beside(certificate, API, "Issuer", &spec["issuerRef"]["name"]))?;
        let signer = signer(plane, &issuer)?;
        let request = json!({"spec": {"request": "eA==", "issuerRef": spec["issuerRef"]}});
        plane.dry_run(&merged(beside(certificate, API, "CertificateRequest", &metadata["name"]), request))?;
        let secret = beside(certificate, "v1", "Secret", &spec["secretName"]);
        let kept = plane.get(&secret).ok().filter(|_| spec["privateKey"]["rotationPolicy"] == "Never");
        let secret = merged(secret, json!({"data": sign(spec, kept.as_ref(), signer.as_ref())}));
        plane.send("APPLY", &secret, "?fieldManager=cert-manager", &secret)?;
        set_ready(plane, certificate, true)?;
        self.issued.insert(version);
        Ok(())
    }
}

/// The Secret that an Issuer signs with, unless it has certificates sign themselves.
fn signer(plane: &mut Plane, issuer: &Value) -> Result<Option<Value>, String> {
    let Some(authority) = issuer["spec"].get("ca") else { return Ok(None) };
    Ok(Some(plane.get(&beside(issuer, "v1", "Secret", &authority["secretName"]))?))
}

/// The data of a Certificate's Secret. `kept` has the key to use again.
fn sign(spec: &Value, kept: Option<&Value>, signer: Option<&Value>) -> Value {
    let folder = Project::new();
    let mut command = folder.command("openssl");
    command.args("req -x509 -new -config /dev/null -days 2 -noenc -out tls.crt".split(' '));
    command.args(["-subj", &format!("/CN={}", spec["commonName"].as_str().unwrap_or("leaf"))]);
    command.args(["-addext", &format!("basicConstraints=critical,CA:{}", spec["isCA"] == true)]);
    let hosts = Vec::from_iter(items(&spec["dnsNames"]).iter().map(|host| format!("DNS:{}", text(host))));
    if !hosts.is_empty() {
        command.args(["-addext", &format!("subjectAltName={}", hosts.join(","))]);
    }
    if let Some(kept) = kept {
        folder.write("tls.key", secret_part(kept, "tls.key"));
        command.args(["-key", "tls.key"]);
    } else {
        command.args("-newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout tls.key".split(' '));
    }
    if let Some(signer) = signer {
        folder.write("ca.crt", secret_part(signer, "tls.crt")).write("ca.key", secret_part(signer, "tls.key"));
        command.args(["-CA", "ca.crt", "-CAkey", "ca.key"]);
    }
    Run::of(&mut command, "").ok();
    let encoded = |file| BASE64_STANDARD.encode(folder.read(file));
    let authority = if signer.is_some() { "ca.crt" } else { "tls.crt" };
    json!({"tls.crt": encoded("tls.crt"), "tls.key": encoded("tls.key"), "ca.crt": encoded(authority)})
}

fn set_ready(plane: &mut Plane, object: &Value, is_ready: bool) -> Result<(), String> {
    let live = plane.get(object)?;
    let status = if is_ready { "True" } else { "False" };
    let conditions = json!([{"type": "Ready", "status": status, "observedGeneration": live["metadata"]["generation"]}]);
    if live["status"]["conditions"] != conditions {
        plane.send("PATCH", object, "/status", &json!({"status": {"conditions": conditions}}))?;
    }
    Ok(())
}

fn inject(plane: &mut Plane, client: &Value) -> Result<(), String> {
    let source = object(API, "Certificate", annotation(client, "cert-manager.io/inject-ca-from"), json!({}));
    // The annotation outlives the Certificate on a CRD that is kept.
    let Some(source) = plane.applied.get(&Key::of(&source)) else { return Ok(()) };
    let secret = beside(source, "v1", "Secret", &source["spec"]["secretName"]);
    let authority = plane.get(&secret)?["data"]["ca.crt"].take();
    let live = plane.get(client)?;
    let mut injected = live.clone();
    let holders = match text(&live["kind"]) {
        "APIService" => vec!["/spec".into()],
        "CustomResourceDefinition" => vec!["/spec/conversion/webhook/clientConfig".into()],
        _ => Vec::from_iter((0..items(&live["webhooks"]).len()).map(|index| format!("/webhooks/{index}/clientConfig"))),
    };
    for pointer in holders {
        if let Some(holder) = injected.pointer_mut(&pointer) {
            holder["caBundle"] = authority.clone();
        }
    }
    if injected != live {
        plane.send("PUT", client, "?fieldManager=cainjector", &injected)?;
    }
    Ok(())
}
