//! Checks against real programs that hold for any bundle. `make e2e` runs them on our fixtures, and `make corpus` on
//! published bundles.

mod accepted;
mod authorized;
mod healthy;

use std::collections::BTreeMap;

use crate::SAMPLES;
use crate::support::*;

pub struct Samples {
    /// The `operators` entry for each bundle, under a name that can be a file's.
    pub operators: fn() -> BTreeMap<String, Value>,
    /// Installs to apply for real.
    pub applied: fn() -> Vec<Applied>,
    /// Whether to ask `can-i` about the bundle with this position and name.
    pub is_questioned: fn(usize, &str) -> bool,
    /// The least that the checks must cover, so that none passes on nothing.
    pub least_questions: usize,
    pub least_stored_examples: usize,
}

pub struct Applied {
    pub bundle: String,
    pub namespace: &'static str,
    pub watch: &'static str,
    /// A committed render to apply in place of a fresh one.
    pub committed: Option<String>,
    /// One that the CSV owns, and one that it installs at run time.
    pub apis: [&'static str; 2],
}

/// Renders each sample into `samples/NAME`, and returns the names.
fn render_samples(project: &Project) -> Vec<String> {
    let operators = (SAMPLES.operators)();
    for (name, operator) in &operators {
        let set = operator_set(json!({"output": format!("samples/{name}"), "operators": [operator]}));
        project.write(&format!("{name}.config"), set.to_string());
    }
    project.shell("olmrender render *.config").ok();
    operators.into_keys().collect()
}

#[test]
fn kustomize_builds_every_sample_to_the_same_objects() {
    let project = Project::new();
    for name in render_samples(&project) {
        let built = project.shell(&format!("kustomize build samples/{name}")).ok().objects();
        assert!(built == Objects::in_folder(project.path(&format!("samples/{name}"))), "{name}");
    }
}
