//! Operators against clusters.

use std::collections::BTreeMap;

use serde::Serialize;

use super::health::{Asked, Live, Sheet};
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
    /// The folder that it has in the output directory.
    #[serde(skip)]
    pub folder: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live: Option<Live>,
}

impl Row {
    pub(super) fn cell(&self) -> String {
        let version = self.version.as_deref().unwrap_or("?");
        if self.notes.is_empty() { version.into() } else { format!("{version} ({})", self.notes.join("; ")) }
    }
}

pub struct Matrix {
    clusters: Vec<String>,
    /// By name, and then in the order of the clusters.
    rows: Vec<Row>,
    /// With `--context`, one for each cluster.
    asked: Vec<Asked>,
}

fn are_alike<'a>(mut values: impl Iterator<Item = &'a String>) -> bool {
    values.next().is_none_or(|first| values.all(|other| other == first))
}

impl Matrix {
    pub fn new(clusters: Vec<String>, mut rows: Vec<Row>, asked: Vec<Asked>) -> Self {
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
        Self { clusters, rows, asked }
    }

    pub fn differing(&self) -> usize {
        self.rows.chunk_by(|a, b| a.name == b.name).filter(|operator| operator[0].differs).count()
    }

    /// The first line is the header.
    fn lines(&self, [first, expiry, last]: [&str; 3]) -> Vec<Vec<String>> {
        let has_expiry = self.rows.iter().any(|row| row.ca_expires.is_some());
        let line = |name: &str, cells: Vec<String>, expiry: &str, mark: &str| {
            let expiry = has_expiry.then(|| expiry.into());
            let mark = (self.clusters.len() > 1).then(|| mark.into());
            [name.into()].into_iter().chain(cells).chain(expiry).chain(mark).collect()
        };
        let mut lines = vec![line(first, self.clusters.clone(), expiry, last)];
        for operator in self.rows.chunk_by(|a, b| a.name == b.name) {
            let by_cluster: BTreeMap<&String, &Row> = operator.iter().map(|row| (&row.cluster, row)).collect();
            let cells =
                self.clusters.iter().map(|name| by_cluster.get(name).map_or("-".into(), |row| row.cell())).collect();
            let earliest = operator.iter().filter_map(|row| row.ca_expires.as_deref()).min();
            let mark = if operator[0].differs { "*" } else { "" };
            lines.push(line(&operator[0].name, cells, earliest.unwrap_or("-"), mark));
        }
        lines
    }

    /// What takes the place of the matrix once the clusters have been asked.
    fn sheet(&self) -> Option<Sheet> {
        let mut by_cluster: BTreeMap<&str, Vec<&Row>> = BTreeMap::new();
        for row in &self.rows {
            by_cluster.entry(&row.cluster).or_default().push(row);
        }
        let mut sheet = Sheet::default();
        for asked in &self.asked {
            sheet.add(asked, &by_cluster.remove(asked.cluster.as_str()).unwrap_or_default());
        }
        (!self.asked.is_empty()).then_some(sheet)
    }

    pub fn text(&self) -> String {
        self.sheet().map_or_else(|| table(self.lines(["OPERATOR", "CA EXPIRES", "DIFFERS"])), |sheet| sheet.text())
    }

    pub fn markdown(&self) -> String {
        self.sheet().map_or_else(
            || markdown::table(&self.lines(["Operator", "CA expires", "Differs"])),
            |sheet| sheet.markdown(),
        )
    }

    pub fn json(&self) -> String {
        let mut document =
            serde_json::json!({"version": JSON_VERSION, "clusters": self.clusters, "operators": self.rows});
        if !self.asked.is_empty() {
            document["contexts"] = serde_json::json!(self.asked);
        }
        super::json(&document)
    }
}
