//! Operators against clusters.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{JSON_VERSION, markdown, table};

/// One operator in one cluster.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub cluster: String,
    pub name: String,
    pub package: String,
    pub namespace: String,
    /// What the lock has, or the local bundle.
    pub version: Option<String>,
    /// What the output directory has.
    pub rendered: Option<String>,
    pub channel: Option<String>,
    /// The digest of the bundle's files.
    pub content: Option<String>,
    pub dependency: bool,
    /// The day on which the CA of the `manual` provider ends, as `2031-04-09`.
    pub ca_expires: Option<String>,
    /// What is amiss or unusual, for people.
    pub notes: Vec<String>,
    /// Whether another cluster has this operator otherwise, or lacks it.
    pub differs: bool,
}

pub struct Matrix {
    clusters: Vec<String>,
    /// By name, and then in the order of the clusters.
    rows: Vec<Row>,
}

fn are_alike<'a>(mut values: impl Iterator<Item = &'a String>) -> bool {
    values.next().is_none_or(|first| values.all(|other| other == first))
}

impl Matrix {
    pub fn new(clusters: Vec<String>, mut rows: Vec<Row>) -> Self {
        rows.sort_by(|a, b| a.name.cmp(&b.name));
        for operator in rows.chunk_by_mut(|a, b| a.name == b.name) {
            let first = &operator[0];
            let same_version = operator.iter().all(|row| row.version == first.version);
            let same_content = are_alike(operator.iter().filter_map(|row| row.content.as_ref()));
            let same_render = are_alike(operator.iter().filter_map(|row| row.rendered.as_ref()));
            let differs = operator.len() != clusters.len() || !same_version || !same_content || !same_render;
            for row in operator {
                row.differs = differs;
                if let Some(content) = row.content.as_ref().filter(|_| same_version && !same_content) {
                    row.notes.push(format!("content {:.8}", content.trim_start_matches("sha256:")));
                }
            }
        }
        Self { clusters, rows }
    }

    pub fn differing(&self) -> usize {
        self.rows.chunk_by(|a, b| a.name == b.name).filter(|operator| operator[0].differs).count()
    }

    /// The first line is the header.
    fn lines(&self, [first, expiry, last]: [&str; 3]) -> Vec<Vec<String>> {
        let cell = |row: &&Row| {
            let version = row.version.as_deref().unwrap_or("?");
            if row.notes.is_empty() { version.into() } else { format!("{version} ({})", row.notes.join("; ")) }
        };
        let has_expiry = self.rows.iter().any(|row| row.ca_expires.is_some());
        let line = |name: &str, cells: Vec<String>, expiry: &str, mark: &str| {
            let expiry = has_expiry.then(|| expiry.into());
            let mark = (self.clusters.len() > 1).then(|| mark.into());
            [name.into()].into_iter().chain(cells).chain(expiry).chain(mark).collect()
        };
        let mut lines = vec![line(first, self.clusters.clone(), expiry, last)];
        for operator in self.rows.chunk_by(|a, b| a.name == b.name) {
            let by_cluster: BTreeMap<&String, &Row> = operator.iter().map(|row| (&row.cluster, row)).collect();
            let cells = self.clusters.iter().map(|name| by_cluster.get(name).map_or("-".into(), cell)).collect();
            let earliest = operator.iter().filter_map(|row| row.ca_expires.as_deref()).min();
            let mark = if operator[0].differs { "*" } else { "" };
            lines.push(line(&operator[0].name, cells, earliest.unwrap_or("-"), mark));
        }
        lines
    }

    pub fn text(&self) -> String {
        table(self.lines(["OPERATOR", "CA EXPIRES", "DIFFERS"]))
    }

    pub fn markdown(&self) -> String {
        markdown::table(&self.lines(["Operator", "CA expires", "Differs"]))
    }

    pub fn json(&self) -> String {
        super::json(&serde_json::json!({"version": JSON_VERSION, "clusters": self.clusters, "operators": self.rows}))
    }
}
