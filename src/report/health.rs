//! Operators as their clusters have them.

use std::fmt::Write;

use serde::Serialize;

use super::status::Row;
use super::{inert, markdown, table};

/// An operator has the first of these that holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum State {
    Unreachable,
    Missing,
    Unhealthy,
    Drifted,
    Progressing,
    /// The cluster would not show its Deployment.
    Unknown,
    Healthy,
}

impl From<State> for &str {
    fn from(state: State) -> Self {
        match state {
            State::Unreachable => "unreachable",
            State::Missing => "missing",
            State::Unhealthy => "unhealthy",
            State::Drifted => "drifted",
            State::Progressing => "progressing",
            State::Unknown => "unknown",
            State::Healthy => "healthy",
        }
    }
}

#[derive(Clone, Serialize)]
pub struct Live {
    pub state: State,
    /// The one that runs.
    pub version: Option<String>,
    /// Empty exactly when it is healthy.
    pub problems: Vec<String>,
    pub notices: Vec<String>,
}

impl Live {
    pub fn only(state: State, problem: String) -> Self {
        Self { state, version: None, problems: vec![problem], notices: Vec::new() }
    }
}

/// A cluster that was asked.
#[derive(Serialize)]
pub struct Asked {
    pub cluster: String,
    pub context: String,
    /// Why it could not be reached.
    pub error: Option<String>,
    pub notices: Vec<String>,
}

/// One table for all clusters, and below it what is amiss.
#[derive(Default)]
pub struct Sheet {
    lines: Vec<Vec<String>>,
    /// Whom they are about, and the remarks.
    remarks: Vec<(String, Vec<String>)>,
}

fn noticed(notices: &[String]) -> impl Iterator<Item = String> {
    notices.iter().map(|notice| format!("notice: {notice}"))
}

impl Sheet {
    pub fn add(&mut self, asked: &Asked, rows: &[&Row]) {
        let cluster = asked.cluster.as_str();
        self.remark(cluster.into(), asked.error.iter().cloned().chain(noticed(&asked.notices)).collect());
        if asked.error.is_some() {
            return self.lines.push([cluster, "-", "-", "-", State::Unreachable.into()].map(String::from).into());
        }
        for row in rows {
            let running = row.live.as_ref().and_then(|live| live.version.as_deref()).unwrap_or("-");
            let state = row.live.as_ref().map_or("-", |live| live.state.into());
            self.lines.push([cluster, &row.name, &row.cell(), running, state].map(String::from).into());
            let remarks = row.live.iter().flat_map(|live| live.problems.iter().cloned().chain(noticed(&live.notices)));
            self.remark(format!("{} in {cluster}", row.name), remarks.collect());
        }
    }

    fn remark(&mut self, subject: String, remarks: Vec<String>) {
        self.remarks.extend((!remarks.is_empty()).then_some((subject, remarks)));
    }

    fn under(&self, header: [&str; 5]) -> Vec<Vec<String>> {
        [header.map(String::from).into()].into_iter().chain(self.lines.iter().cloned()).collect()
    }

    pub fn text(&self) -> String {
        let mut out = table(self.under(["CLUSTER", "OPERATOR", "VERSION", "RUNS", "STATE"]));
        for (subject, remarks) in &self.remarks {
            _ = writeln!(out, "\n{}", inert(subject));
            for remark in remarks {
                _ = writeln!(out, "  - {}", inert(remark));
            }
        }
        out
    }

    pub fn markdown(&self) -> String {
        let mut out = markdown::table(&self.under(["Cluster", "Operator", "Version", "Runs", "State"]));
        for (subject, remarks) in &self.remarks {
            _ = writeln!(out, "\n{}\n", markdown::code(subject));
            for remark in remarks {
                _ = writeln!(out, "- {}", markdown::code(remark));
            }
        }
        out
    }
}
