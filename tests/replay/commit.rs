//! A rendered directory as git would hand it to a tool.

use std::collections::BTreeMap;

use crate::support::*;

#[derive(Default)]
pub struct Commit {
    pub revision: u32,
    /// The text and the content of each file, by its path from the top of the repository.
    files: BTreeMap<String, (String, Value)>,
}

impl Commit {
    pub fn next(&self, project: &Project) -> Self {
        let manifests =
            files(project.path("rendered")).into_iter().map(|(path, text)| (format!("rendered/{path}"), text));
        let read = |(path, text): (String, String)| {
            let known = self.files.get(&path).filter(|(before, _)| *before == text);
            let content = known.map_or_else(|| documents(&text).pop().unwrap_or_default(), |(_, known)| known.clone());
            (path, (text, content))
        };
        Self { revision: self.revision + 1, files: manifests.map(read).collect() }
    }

    pub fn edit(&mut self, change: impl Fn(&mut Value)) {
        for (text, content) in self.files.values_mut() {
            text.clear();
            change(content);
        }
    }

    /// What kustomize makes of this file or folder. Our Kustomizations only list resources.
    pub fn build(&self, path: &str) -> Result<Vec<Value>, String> {
        let mut parts = Vec::new();
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => _ = parts.pop(),
                _ => parts.push(part),
            }
        }
        let path = parts.join("/");
        if let Some((_, object)) = self.files.get(&path) {
            return Ok(vec![object.clone()]);
        }
        let (_, index) = self.files.get(&format!("{path}/Kustomization")).ok_or(format!("{path} is not found"))?;
        let listed = items(&index["resources"]).iter().map(|entry| self.build(&format!("{path}/{}", text(entry))));
        Ok(listed.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }
}
