//! A plain HTTP client for an API server behind `kubectl proxy`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use super::{Value, items, json, text};

#[derive(Clone, Copy)]
pub struct Api {
    pub port: u16,
}

impl Api {
    fn send(self, method: &str, path: &str, body: &Value) -> TcpStream {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let (method, kind) = match method {
            "APPLY" => ("PATCH", "apply-patch+yaml"),
            "PATCH" => (method, "merge-patch+json"),
            _ => (method, "json"),
        };
        let head = format!("Host: 127.0.0.1\r\nContent-Type: application/{kind}\r\nContent-Length: {}", body.len());
        stream.write_all(format!("{method} {path} HTTP/1.0\r\n{head}\r\n\r\n{body}").as_bytes()).unwrap();
        stream
    }

    /// The method `APPLY` stands for a server-side apply.
    pub fn request(self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let mut answer = String::new();
        self.send(method, path, body).read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (head[9..12].parse().unwrap(), serde_json::from_str(body).unwrap_or_default())
    }

    pub fn find(self, path: &str) -> Option<Value> {
        let (status, body) = self.request("GET", path, &Value::Null);
        (status == 200).then_some(body)
    }

    pub fn list(self, path: &str) -> Vec<Value> {
        items(&self.find(path).unwrap_or_default()["items"]).to_vec()
    }

    /// The type and the object of each event, until the server stops. `path` ends in a query.
    pub fn watch(self, path: &str) -> impl Iterator<Item = (String, Value)> + use<> {
        // Without a version, the server waits for its cache to catch up, which it does only when an object changes.
        let lines =
            BufReader::new(self.send("GET", &format!("{path}&watch=1&resourceVersion=0"), &Value::Null)).lines();
        let events = lines.map_while(Result::ok).filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        events.map(|event| (text(&event["type"]).into(), event["object"].clone()))
    }

    /// `attributes` are those of a SubjectAccessReview, with `path` for a URL.
    pub fn allows(self, user: &str, groups: &[&str], attributes: &Value) -> bool {
        let mut groups: Vec<String> =
            groups.iter().chain(&["system:authenticated"]).map(|group| (*group).into()).collect();
        if let Some((namespace, _)) = user.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':'))
        {
            groups.extend(["system:serviceaccounts".into(), format!("system:serviceaccounts:{namespace}")]);
        }
        let key = if attributes["path"].is_null() { "resourceAttributes" } else { "nonResourceAttributes" };
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": {"user": user, "groups": groups, key: attributes}});
        let (status, answer) = self.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", &review);
        assert_eq!(status, 201, "{answer}");
        answer["status"]["allowed"] == true
    }
}
