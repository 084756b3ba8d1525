//! A registry on loopback that misbehaves on request, which no real one will. The end-to-end suite has real ones.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{Catalog, Image, text};

#[derive(Clone, PartialEq)]
pub enum Fault {
    /// Closes the connection half-way through a blob.
    Cut,
    /// Changes a byte of a blob.
    Corrupt,
    Status(u16),
    /// Asks the client to wait for this many seconds.
    Busy(u64),
    /// Sends the client to another registry for blobs.
    Redirect(String),
}

/// Answers a request in the registry's place, with a status, a header line or none, and a body.
type Gate = Box<dyn Fn(&str) -> Option<(u16, String, &'static str)> + Send>;

#[derive(Default)]
struct State {
    gate: Option<Gate>,
    /// Blobs by digest, and manifests by `repository/manifests/tag` too.
    content: HashMap<String, Vec<u8>>,
    /// A fault, and how many more requests it hits.
    fault: Option<(Fault, usize)>,
    /// What a request must hold for which `/token` gives a token.
    login: Option<String>,
    requests: Vec<String>,
    latency: Duration,
    in_flight: usize,
    most_in_flight: usize,
}

pub struct Registry {
    pub host: String,
    state: Arc<Mutex<State>>,
}

impl Registry {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let registry = Self { host: listener.local_addr().unwrap().to_string(), state: Arc::default() };
        let host = registry.host.clone();
        let state = registry.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let host = host.clone();
                let state = state.clone();
                std::thread::spawn(move || serve(&stream, &host, &state));
            }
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

    /// `gate` gets the head and the body of each request.
    pub fn gate(&self, gate: impl Fn(&str) -> Option<(u16, String, &'static str)> + Send + 'static) {
        self.state.lock().unwrap().gate = Some(Box::new(gate));
    }

    pub fn delay(&self, latency: Duration) {
        self.state.lock().unwrap().latency = latency;
    }

    /// The most requests that were under way at once since the last call.
    pub fn most_in_flight(&self) -> usize {
        std::mem::take(&mut self.state.lock().unwrap().most_in_flight)
    }

    pub fn require_login(&self, base64: &str) {
        self.state.lock().unwrap().login = Some(base64.into());
    }

    /// The head of each request since the last call.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }
}

fn serve(mut stream: &TcpStream, host: &str, state: &Mutex<State>) {
    let Some(request) = read_request(stream) else { return };
    let latency = {
        let state = &mut *state.lock().unwrap();
        state.in_flight += 1;
        state.most_in_flight = state.most_in_flight.max(state.in_flight);
        state.latency
    };
    std::thread::sleep(latency);
    let answer = {
        let state = &mut *state.lock().unwrap();
        state.in_flight -= 1;
        state.answer(request, host)
    };
    _ = stream.write_all(&answer);
}

/// Its head, and then the body of a form.
fn read_request(stream: &TcpStream) -> Option<String> {
    let mut reader = BufReader::new(stream);
    reader.fill_buf().ok().filter(|start| start.starts_with(b"GET") || start.starts_with(b"POST"))?;
    let lines: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = lines.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let body = std::io::read_to_string(reader.take(length.unwrap_or(0))).ok()?;
    Some(format!("{}\n{body}", lines.join("\n")))
}

impl State {
    fn answer(&mut self, request: String, host: &str) -> Vec<u8> {
        let target = request.split(' ').nth(1).unwrap().to_owned();
        let path = target.split_once("/v2/").map_or(target.as_str(), |(_, path)| path);
        let found = self.content.get(path).or_else(|| self.content.get(path.rsplit('/').next()?)).cloned();
        let (mut status, mut header, mut body) = match (&self.login, found) {
            (Some(login), _) if path.starts_with("/token") && request.contains(login) => {
                (200, String::new(), br#"{"token": "granted"}"#.to_vec())
            }
            (Some(_), _) if !request.contains("Bearer granted") => {
                (401, format!("WWW-Authenticate: Bearer realm=\"http://{host}/token\"\r\n"), request.clone().into())
            }
            (_, Some(bytes)) => (200, String::new(), bytes),
            _ => (if path.is_empty() { 200 } else { 404 }, String::new(), Vec::new()),
        };
        if let Some((code, line, text)) = self.gate.as_ref().and_then(|gate| gate(&request)) {
            (status, header, body) = (code, if line.is_empty() { line } else { line + "\r\n" }, text.into());
        }
        let mut sent = body.len();
        if let Some((fault, times @ 1..)) = &mut self.fault
            && status == 200
            && (path.contains("/blobs/") || (matches!(fault, Fault::Status(_) | Fault::Busy(_)) && !path.is_empty()))
        {
            *times -= 1;
            match fault {
                Fault::Cut => sent /= 2,
                Fault::Corrupt => body[sent / 2] ^= 1,
                Fault::Status(code) => status = *code,
                Fault::Busy(seconds) => (status, header) = (429, format!("Retry-After: {seconds}\r\n")),
                Fault::Redirect(other) => (status, header) = (307, format!("Location: http://{other}/v2/{path}\r\n")),
            }
        }
        self.requests.push(request);
        let head =
            format!("HTTP/1.1 {status} -\r\n{header}Content-Length: {}\r\nConnection: close\r\n\r\n", body.len());
        [head.as_bytes(), &body[..sent]].concat()
    }
}
