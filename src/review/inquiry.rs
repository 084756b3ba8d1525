//! What was asked of a live cluster for a review, and what came of it besides findings.

use serde::Serialize;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Inquiry {
    pub cluster: String,
    pub context: String,
    /// Why the cluster could not be reached.
    pub error: Option<String>,
    /// How many were held against a CRD that changes.
    pub stored_objects: usize,
    /// How many the server has judged in a dry run.
    pub tried_objects: usize,
    pub not_checked: Vec<String>,
    pub remedies: Vec<Remedy>,
}

#[derive(Serialize)]
pub struct Remedy {
    pub subject: String,
    pub advice: &'static str,
    /// Each is to run only if the one before it has succeeded.
    pub commands: Vec<String>,
}
