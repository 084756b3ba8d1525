//! The objects that a command printed or wrote.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Value, documents, files, text};

/// Objects by `Kind namespace/name`.
#[derive(Debug, PartialEq)]
pub struct Objects(pub BTreeMap<String, Value>);

impl Objects {
    pub fn parse(stream: &str) -> Self {
        let mut objects = BTreeMap::new();
        for object in documents(stream) {
            let metadata = &object["metadata"];
            let namespace = metadata["namespace"].as_str().map(|namespace| format!("{namespace}/")).unwrap_or_default();
            let key = format!("{} {namespace}{}", text(&object["kind"]), text(&metadata["name"]));
            assert!(objects.insert(key.clone(), object).is_none(), "{key} appears twice");
        }
        Self(objects)
    }

    pub fn in_folder(root: impl AsRef<Path>) -> Self {
        let manifests =
            files(root).into_iter().filter(|(path, _)| Path::new(path).extension().is_some_and(|e| e == "yaml"));
        Self::parse(&manifests.map(|(_, text)| text).collect::<Vec<_>>().join("---\n"))
    }

    #[track_caller]
    pub fn get(&self, key: &str) -> &Value {
        self.0.get(key).unwrap_or_else(|| panic!("no {key} among {:#?}", self.0.keys()))
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn of_kind(&self, kind: &str) -> Vec<&Value> {
        self.0.values().filter(|object| object["kind"] == kind).collect()
    }

    #[track_caller]
    pub fn pod(&self, deployment: &str) -> &Value {
        &self.get(&format!("Deployment {deployment}"))["spec"]["template"]
    }
}
