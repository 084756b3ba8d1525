//! A registry on loopback that misbehaves on request, which no real one will. The end-to-end suite has real ones.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use super::{Catalog, Image, text};

#[derive(Clone, PartialEq)]
pub enum Fault {
    /// Closes the connection half-way through a blob.
    Cut,
    /// Changes a byte of a blob.
    Corrupt,
    Status(u16),
    /// Sends the client to another registry for blobs.
    Redirect(String),
}

#[derive(Default)]
struct State {
    /// Blobs by digest, and manifests by `repository/manifests/tag` too.
    content: HashMap<String, Vec<u8>>,
    /// A fault, and how many more requests it hits.
    fault: Option<(Fault, usize)>,
    /// The basic credentials for which `/token` gives a token.
    login: Option<String>,
    requests: Vec<String>,
}

pub struct Registry {
    pub host: String,
    state: Arc<Mutex<State>>,
}

impl Registry {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let registry = Self { host: listener.local_addr().unwrap().to_string(), state: Arc::default() };
        let (host, state) = (registry.host.clone(), registry.state.clone());
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| serve(&stream, &host, &mut state.lock().unwrap()));
        });
        registry
    }

    /// `name` is `repository:tag`. Returns the digest.
    pub fn push(&self, name: &str, image: &Image) -> String {
        let ((top, blobs), state) = (image.blobs(), &mut *self.state.lock().unwrap());
        state.content.insert(name.replace(':', "/manifests/"), blobs[text(&top["digest"])].clone());
        state.content.extend(blobs);
        text(&top["digest"]).into()
    }

    /// Pushes the bundles, and the catalog as `catalog:latest`.
    pub fn push_catalog(&self, catalog: &Catalog) -> String {
        for bundle in catalog.bundles() {
            self.push(&format!("{}:{}", bundle.package, bundle.version()), &Image::of(bundle));
        }
        self.push("catalog:latest", &catalog.image(Some(&self.host)))
    }

    pub fn fail(&self, fault: Fault, times: usize) {
        self.state.lock().unwrap().fault = Some((fault, times));
    }

    pub fn require_login(&self, base64: &str) {
        self.state.lock().unwrap().login = Some(base64.into());
    }

    /// The head of each request since the last call.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }
}

fn serve(mut stream: &TcpStream, host: &str, state: &mut State) {
    let mut reader = BufReader::new(stream);
    if !reader.fill_buf().is_ok_and(|start| start.starts_with(b"GET")) {
        return;
    }
    let head = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    let target = head.split(' ').nth(1).unwrap().to_owned();
    let path = target.split_once("/v2/").map_or(target.as_str(), |(_, path)| path);
    let found = state.content.get(path).or_else(|| state.content.get(path.rsplit('/').next()?)).cloned();
    let (mut status, mut header, mut body) = match (&state.login, found) {
        (Some(login), _) if path.starts_with("/token") && head.contains(login) => {
            (200, String::new(), br#"{"token": "granted"}"#.to_vec())
        }
        (Some(_), _) if !head.contains("Bearer granted") => {
            (401, format!("WWW-Authenticate: Bearer realm=\"http://{host}/token\"\r\n"), head.clone().into())
        }
        (_, Some(bytes)) => (200, String::new(), bytes),
        _ => (if path.is_empty() { 200 } else { 404 }, String::new(), Vec::new()),
    };
    let mut sent = body.len();
    if let Some((fault, times @ 1..)) = &mut state.fault
        && status == 200
        && (path.contains("/blobs/") || (matches!(fault, Fault::Status(_)) && !path.is_empty()))
    {
        *times -= 1;
        match fault {
            Fault::Cut => sent /= 2,
            Fault::Corrupt => body[sent / 2] ^= 1,
            Fault::Status(code) => status = *code,
            Fault::Redirect(other) => (status, header) = (307, format!("Location: http://{other}/v2/{path}\r\n")),
        }
    }
    state.requests.push(head);
    _ = write!(stream, "HTTP/1.1 {status} -\r\n{header}Content-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    _ = stream.write_all(&body[..sent]);
}
