//! Answers for the pods that serve webhooks. The API server is told to make every call through one Unix socket, so it
//! dials no address at all, whatever a bundle names.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex};

use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::support::*;

pub type Certificate = Arc<CertifiedKey>;

/// The certificate of the pod behind each host. A call to any other host fails, as it does when no pod runs.
#[derive(Debug, Default)]
struct Hosts(Mutex<BTreeMap<String, Certificate>>);

impl ResolvesServerCert for Hosts {
    fn resolve(&self, hello: ClientHello) -> Option<Certificate> {
        self.0.lock().unwrap().get(hello.server_name()?).cloned()
    }
}

pub struct Webhooks {
    hosts: Arc<Hosts>,
    folder: Project,
}

impl Webhooks {
    pub fn start() -> Self {
        let (hosts, folder) = (Arc::new(Hosts::default()), Project::new());
        let socket = folder.path("socket");
        let connection = json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": socket}}});
        let selections = ["cluster", "controlplane"].map(|name| json!({"name": name, "connection": connection}));
        let egress = json!({"apiVersion": "apiserver.k8s.io/v1beta1", "kind": "EgressSelectorConfiguration", "egressSelections": selections});
        folder.write("egress.json", egress.to_string());
        #[allow(deprecated, reason = "it is the provider that the product has")]
        let tls =
            ServerConfig::builder_with_provider(ring::default_provider().into()).with_safe_default_protocol_versions();
        let tls = Arc::new(tls.unwrap().with_no_client_auth().with_cert_resolver(hosts.clone()));
        let listener = UnixListener::bind(socket).unwrap();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let tls = tls.clone();
                std::thread::spawn(move || serve(stream, tls));
            }
        });
        Self { hosts, folder }
    }

    pub fn server_flag(&self) -> String {
        format!("--egress-selector-config-file={}", self.folder.path("egress.json").display())
    }

    pub fn serve_only(&self, hosts: BTreeMap<String, Certificate>) {
        *self.hosts.0.lock().unwrap() = hosts;
    }
}

pub fn certificate(chain: &[u8], key: &[u8]) -> Option<Certificate> {
    let key = ring::sign::any_supported_type(&PrivateKeyDer::from_pem_slice(key).ok()?).ok()?;
    Some(CertifiedKey::new(vec![CertificateDer::from_pem_slice(chain).ok()?], key).into())
}

fn read_body(stream: impl Read) -> io::Result<Vec<u8>> {
    let mut reader = BufReader::new(stream);
    let mut length = 0;
    for line in reader.by_ref().lines() {
        let line = line?;
        if line.is_empty() {
            break;
        }
        length = line.strip_prefix("Content-Length: ").map_or(length, |number| number.parse().unwrap());
    }
    let mut body = vec![0; length];
    reader.read_exact(&mut body).map(|()| body)
}

/// Admits everything, and converts by changing the version alone.
fn serve(mut stream: UnixStream, tls: Arc<ServerConfig>) -> io::Result<()> {
    read_body(&stream)?;
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let mut stream = StreamOwned::new(ServerConnection::new(tls).unwrap(), stream);
    let review: Value = serde_json::from_slice(&read_body(&mut stream)?)?;
    let request = &review["request"];
    let convert = |object: &Value| merged(object.clone(), json!({"apiVersion": request["desiredAPIVersion"]}));
    let converted = Value::from_iter(items(&request["objects"]).iter().map(convert));
    let response =
        json!({"uid": request["uid"], "allowed": true, "result": {"status": "Success"}, "convertedObjects": converted});
    let body = json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}).to_string();
    // With a connection for each call, a pod that goes is missed at once.
    let head = format!("Connection: close\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
    stream.write_all(format!("HTTP/1.1 200 OK\r\n{head}\r\n\r\n{body}").as_bytes())?;
    stream.flush()
}
