//! Where test input is, and shorthand for reading and writing it. Each suite uses only part of this folder.

#![allow(dead_code, unused_imports)]

mod api;
pub mod broken;
mod bundle;
mod catalog;
pub mod changes;
pub mod cluster;
pub mod helm;
mod image;
mod live;
mod objects;
pub mod olm;
pub mod process;
mod project;
mod registry;
pub mod rules;
mod run;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

pub use api::Api;
pub use bundle::{Bundle, crd, rule};
pub use catalog::Catalog;
pub use image::{Image, tar};
pub use objects::Objects;
pub use project::Project;
pub use registry::{Fault, Registry};
pub use run::Run;
use serde::Deserialize;
pub use serde_json::{Value, json};

/// The slow suites name a release build in `OLMRENDER`.
pub static BINARY: LazyLock<String> =
    LazyLock::new(|| std::env::var("OLMRENDER").unwrap_or_else(|_| env!("CARGO_BIN_EXE_olmrender").into()));
/// The slowest tests take only one in this many of their cases. CI sets it, to stay within its time.
pub static STRIDE: LazyLock<usize> = LazyLock::new(|| std::env::var("STRIDE").map_or(1, |text| text.parse().unwrap()));
pub const GH: &str = include_str!("gh.sh");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The least that a test must cover, if that is `whole` with every case. A sample may be a poor one.
pub fn at_least(whole: usize) -> usize {
    if *STRIDE == 1 { whole } else { (whole / *STRIDE / 4).max(1) }
}

pub fn fixture(path: &str) -> String {
    format!("{ROOT}/fixtures/{path}")
}

/// The `sh` blocks in one section of a page of the manual. An empty heading stands for the whole page.
pub fn manual_script(page: &str, heading: &str) -> String {
    let page = fs::read_to_string(format!("{ROOT}/{page}")).unwrap();
    let sections = page.split("\n## ").filter(|section| section.starts_with(heading));
    let blocks = sections.flat_map(|section| section.split("```sh\n").skip(1));
    let script: String = blocks.filter_map(|rest| rest.split("```").next()).collect();
    assert!(!script.is_empty(), "no commands under {heading}");
    script
}

pub fn corpus(path: &str) -> String {
    let root = std::env::var("CORPUS").expect("CORPUS names the folder of published bundles; use the Makefile");
    format!("{}/{path}", fs::canonicalize(&root).unwrap_or_else(|_| panic!("no corpus at {root}")).display())
}

/// The first recorded install of each corpus bundle: a name, and the `operators` entry for it.
pub fn corpus_operators() -> BTreeMap<String, Value> {
    let cases: Vec<Value> = serde_json::from_slice(&fs::read(corpus("cases.json")).unwrap()).unwrap();
    let entry = |case: &Value| {
        let watch = if case["watch"] == json!([]) { json!("all") } else { case["watch"].clone() };
        let bundle = text(&case["bundle"]);
        (
            bundle.replace('/', "_"),
            json!({"name": "operator", "bundle": corpus(&format!("bundles/{bundle}")), "namespace": "ops", "watch": watch}),
        )
    };
    cases.iter().rev().map(entry).collect()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn documents(text: &str) -> Vec<Value> {
    let all = serde_yaml::Deserializer::from_str(text).map(|document| Value::deserialize(document).unwrap());
    all.filter(|document| !document.is_null()).collect()
}

pub fn stream(documents: &[Value]) -> String {
    documents.iter().map(|document| format!("---\n{document:#}\n")).collect::<Vec<_>>().concat()
}

/// Every file below `root`, by relative path.
pub fn files(root: impl AsRef<Path>) -> BTreeMap<String, String> {
    let entries =
        walkdir::WalkDir::new(&root).into_iter().filter_map(Result::ok).filter(|entry| entry.file_type().is_file());
    let read = |path: &Path| {
        (
            path.strip_prefix(&root).unwrap().display().to_string(),
            String::from_utf8_lossy(&fs::read(path).unwrap()).into(),
        )
    };
    entries.map(|entry| read(entry.path())).collect()
}

pub fn operator_set(spec: Value) -> Value {
    merged(
        json!({"apiVersion": "olmrender.dev/v1", "kind": "OperatorSet", "metadata": {"name": "test"}}),
        Value::from_iter([("spec", spec)]),
    )
}

/// `patch` as a JSON merge patch over `base`.
#[expect(clippy::needless_pass_by_value, reason = "callers write the patch in place")]
pub fn merged(mut base: Value, patch: Value) -> Value {
    json_patch::merge(&mut base, &patch);
    base
}

pub fn object(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    let metadata = name
        .split_once('/')
        .map_or(json!({"name": name}), |(namespace, name)| json!({"namespace": namespace, "name": name}));
    merged(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}), rest)
}

pub fn olm(kind: &str, name: &str, spec: Value) -> Value {
    let version = match kind {
        "OperatorGroup" => "operators.coreos.com/v1",
        "ClusterExtension" | "ClusterCatalog" => "olm.operatorframework.io/v1",
        _ => "operators.coreos.com/v1alpha1",
    };
    object(version, kind, name, Value::from_iter([("spec", spec)]))
}

pub fn rbac(kind: &str, name: &str, rest: Value) -> Value {
    object("rbac.authorization.k8s.io/v1", kind, name, rest)
}
