//! A cluster that has answered, and the reading of its collections in pages.

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Seek};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::failure::{Cause, Failure};
use super::kubectl::{Answer, Kubectl};
use crate::diagnostic::{Diagnostic, Place, Result};
use crate::k8s::Object;
use crate::source::program;
use crate::yaml::Node;

const PAGE: i64 = 5000;
/// Each call may log in anew, so a larger collection gets larger pages and no more of them.
const MAX_PAGES: i64 = 4;

pub struct Reader<'a> {
    pub kubectl: &'a Kubectl,
    /// The path in the server's address, if this kubectl drops it from `get --raw`. Behind a gateway, it would then ask
    /// another cluster.
    root: String,
}

pub struct Collection<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub resource: &'a str,
    /// `None` for all.
    pub namespace: Option<&'a str>,
}

/// An error means that the cluster has stopped answering. A cause means that only this request has failed.
pub type Partial = Result<std::result::Result<(), Cause>>;

/// What kubectl ends on, after any number of lines from its log.
pub fn last_words(error: &Diagnostic) -> String {
    error.message.lines().last().unwrap_or_default().into()
}

fn probe(kubectl: &Kubectl) -> Result<()> {
    match kubectl.call(&["get", "namespace", "kube-system", "--ignore-not-found", "--output=name"], &[]) {
        Err(failure) if failure.cause != Cause::Forbidden => Err(failure.into()),
        _ => Ok(()),
    }
}

impl<'a> Reader<'a> {
    pub fn connect(kubectl: &'a Kubectl) -> Result<Self> {
        probe(kubectl)?;
        let server =
            kubectl.call(&["config", "view", "--minify", "--output=jsonpath={.clusters[0].cluster.server}"], &[])?;
        let address = reqwest::Url::parse(&String::from_utf8_lossy(&server));
        let path: String = address.map(|address| address.path().trim_end_matches('/').into()).unwrap_or_default();
        let is_dropped = !path.is_empty() && kubectl.call(&["get", &format!("--raw={path}/version")], &[]).is_ok();
        let root = if is_dropped { path } else { String::new() };
        Ok(Self { kubectl, root })
    }

    /// Tells a request that has failed from a cluster that has gone.
    pub fn cause_of(&self, failure: &Failure) -> Result<Cause> {
        if failure.cause == Cause::NoAnswer {
            probe(self.kubectl)?;
        }
        Ok(failure.cause)
    }

    /// Only one object is in memory at a time. kubectl's own paging would hold them all.
    pub fn each(&self, collection: &Collection, mut visit: impl FnMut(Object)) -> Partial {
        let Collection { api_version, kind, resource, namespace } = *collection;
        let scope = namespace.map(|name| format!("namespaces/{name}/")).unwrap_or_default();
        let path = format!("--raw={}/apis/{api_version}/{scope}{resource}", self.root);
        let mut visit = |mut body: Node| {
            body.set("apiVersion", api_version);
            body.set("kind", kind);
            visit(Object::new(body, &Place::default()));
        };
        let mut query = format!("limit={PAGE}");
        for pages_left in (0..MAX_PAGES).rev() {
            let metadata = match self.page(&format!("{path}?{query}"), &mut visit) {
                Ok(metadata) => metadata,
                Err(failure) => return self.cause_of(&failure).map(Err),
            };
            let Some(token) = metadata["continue"].text() else { return Ok(Ok(())) };
            query = format!("continue={}", utf8_percent_encode(token, NON_ALPHANUMERIC));
            if pages_left > 1 {
                let share = metadata["remainingItemCount"].int().unwrap_or(0) / pages_left;
                query = format!("{query}&limit={}", share.max(PAGE));
            }
        }
        // The last request had no limit, and yet the server has held something back.
        Ok(Err(Cause::Refused))
    }

    /// Returns the list's metadata.
    fn page(&self, flag: &str, visit: &mut dyn FnMut(Node)) -> Answer<Node> {
        let arguments = ["get", flag];
        let broken = |error: io::Error| self.kubectl.failure(Cause::NoAnswer, &format!("cannot read a list: {error}"));
        let mut file: File = tempfile::tempfile().map_err(broken)?;
        let output = program::run_into(self.kubectl.command(&arguments), &[], &file, self.kubectl.limit);
        self.kubectl.judge(&arguments, output)?;
        file.rewind().map_err(broken)?;
        let mut json = serde_json::Deserializer::from_reader(BufReader::new(file));
        json.deserialize_map(List(visit)).map_err(|error| broken(error.into()))
    }
}

struct List<'a>(&'a mut dyn FnMut(Node));

impl<'de> Visitor<'de> for List<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of objects")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> std::result::Result<Node, A::Error> {
        let mut metadata = Node::default();
        let mut items = None;
        while let Some(key) = access.next_key::<String>()? {
            match key.as_str() {
                "items" => items = Some(access.next_value_seed(Items(self.0))?),
                "metadata" => metadata = access.next_value()?,
                _ => _ = access.next_value::<IgnoredAny>()?,
            }
        }
        items.map(|()| metadata).ok_or_else(|| serde::de::Error::missing_field("items"))
    }
}

struct Items<'a>(&'a mut dyn FnMut(Node));

impl<'de> DeserializeSeed<'de> for Items<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> std::result::Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Items<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("objects")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> std::result::Result<(), A::Error> {
        while let Some(item) = access.next_element()? {
            self.0(item);
        }
        Ok(())
    }
}
